//! The limits of Vulkan 1.0. Those of drawing are a desktop GPU's, since wgpu derives its compute
//! limits from them.

use ash::vk;
use hornito_runtime::limits;
use hornito_tools::device::Result;

use super::profile::member::{Reader, take};

/// No description offers more, so a queue keeps its bound sets in an array of this length.
pub(crate) const BOUND_DESCRIPTOR_SETS: usize = 32;
const WORKGROUP_COUNT: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// Descriptors of any kind, in a set or in a pipeline layout.
pub(crate) const DESCRIPTORS: u32 = 1 << 20;
/// Descriptors of all kinds together, in a stage.
pub(super) const RESOURCES: u32 = 8 * DESCRIPTORS;
pub(super) const DYNAMIC_DESCRIPTORS: u32 = 256;
pub(super) const INLINE_UNIFORM_BLOCK_SIZE: u32 = 4096;
pub(super) const INPUT_ATTACHMENTS: u32 = 8;
/// What one acceleration structure can number.
pub(crate) const GEOMETRIES: u64 = (1 << 24) - 1;
pub(crate) const INSTANCES: u64 = (1 << 24) - 1;
pub(crate) const PRIMITIVES: u64 = (1 << 29) - 1;
/// Of the offset of any buffer descriptor or buffer view.
pub(super) const OFFSET_ALIGNMENT: u64 = 16;
const SAMPLER_LOD_BIAS: f32 = hornito_runtime::limits::LOD_BIAS;

const FRAMEBUFFER_SIZE: u32 = limits::IMAGE_EXTENT;
pub(super) const REQUIRED_SAMPLES: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(1 | 4);
/// Each power of two up to the largest.
const IMAGE_SAMPLES: vk::SampleCountFlags =
    vk::SampleCountFlags::from_raw(2 * limits::IMAGE_SAMPLES - 1);

/// Makes Hornito's limits, and the function that takes another GPU's. A row may end in the rule for
/// that, which is a method of [`Reader`].
macro_rules! limits {
    ($($name:ident: $value:expr $(=> $rule:ident)?,)*) => {
        pub(super) fn vulkan_1_0() -> vk::PhysicalDeviceLimits {
            vk::PhysicalDeviceLimits {
                $($name: $value,)*
                ..Default::default()
            }
        }

        pub(super) fn take(limits: &mut vk::PhysicalDeviceLimits, reader: &mut Reader) -> Result {
            $(take!(reader, limits.$name $(=> $rule)?);)*
            Ok(())
        }
    };
}

limits! {
    max_compute_shared_memory_size: limits::SHARED_MEMORY => positive,
    max_compute_work_group_count: WORKGROUP_COUNT => positive,
    max_compute_work_group_invocations: limits::WORKGROUP_INVOCATIONS => positive,
    max_compute_work_group_size: [limits::WORKGROUP_INVOCATIONS; 3] => positive,
    max_push_constants_size: limits::PUSH_CONSTANTS,
    timestamp_compute_and_graphics: vk::TRUE => ability,
    timestamp_period: 1.0 => own,
    discrete_queue_priorities: 2 => quiet,

    max_uniform_buffer_range: 1 << 16,
    max_storage_buffer_range: limits::ALLOCATION_SIZE as u32 => positive,
    max_memory_allocation_count: 1 << 20,
    buffer_image_granularity: 1 => told,
    sparse_address_space_size: 1 << 40,
    min_memory_map_alignment: 4096,
    min_texel_buffer_offset_alignment: OFFSET_ALIGNMENT => alignment,
    min_uniform_buffer_offset_alignment: OFFSET_ALIGNMENT => alignment,
    min_storage_buffer_offset_alignment: OFFSET_ALIGNMENT => alignment,
    optimal_buffer_copy_offset_alignment: 1 => alignment,
    optimal_buffer_copy_row_pitch_alignment: 1 => alignment,
    non_coherent_atom_size: 64 => alignment,

    max_bound_descriptor_sets: BOUND_DESCRIPTOR_SETS as u32 => positive,
    max_per_stage_descriptor_samplers: DESCRIPTORS,
    max_per_stage_descriptor_uniform_buffers: DESCRIPTORS,
    max_per_stage_descriptor_storage_buffers: DESCRIPTORS,
    max_per_stage_descriptor_sampled_images: DESCRIPTORS,
    max_per_stage_descriptor_storage_images: DESCRIPTORS,
    max_per_stage_descriptor_input_attachments: INPUT_ATTACHMENTS => quiet,
    max_per_stage_resources: RESOURCES,
    max_descriptor_set_samplers: DESCRIPTORS,
    max_descriptor_set_uniform_buffers: DESCRIPTORS,
    max_descriptor_set_uniform_buffers_dynamic: DYNAMIC_DESCRIPTORS,
    max_descriptor_set_storage_buffers: DESCRIPTORS,
    max_descriptor_set_storage_buffers_dynamic: DYNAMIC_DESCRIPTORS,
    max_descriptor_set_sampled_images: DESCRIPTORS,
    max_descriptor_set_storage_images: DESCRIPTORS,
    max_descriptor_set_input_attachments: INPUT_ATTACHMENTS => quiet,

    max_image_dimension1_d: limits::IMAGE_EXTENT => positive,
    max_image_dimension2_d: limits::IMAGE_EXTENT => positive,
    max_image_dimension3_d: 4096 => positive,
    max_image_dimension_cube: limits::IMAGE_EXTENT => positive,
    max_image_array_layers: limits::IMAGE_LAYERS => positive,
    max_texel_buffer_elements: 1 << 27,
    max_sampler_allocation_count: 1 << 20,
    sub_texel_precision_bits: 8,
    mipmap_precision_bits: 8,
    max_sampler_lod_bias: SAMPLER_LOD_BIAS,
    max_sampler_anisotropy: hornito_runtime::image::Sampler::MOST_ANISOTROPY,
    min_texel_offset: -8,
    max_texel_offset: 7,
    min_texel_gather_offset: -32,
    max_texel_gather_offset: 31,
    sampled_image_color_sample_counts: IMAGE_SAMPLES,
    sampled_image_integer_sample_counts: IMAGE_SAMPLES,
    sampled_image_depth_sample_counts: IMAGE_SAMPLES,
    sampled_image_stencil_sample_counts: IMAGE_SAMPLES,
    storage_image_sample_counts: IMAGE_SAMPLES,

    max_vertex_input_attributes: 16 => quiet,
    max_vertex_input_bindings: 16 => quiet,
    max_vertex_input_attribute_offset: 2047 => quiet,
    max_vertex_input_binding_stride: 2048 => quiet,
    max_vertex_output_components: 128 => quiet,
    max_fragment_input_components: 128 => quiet,
    max_fragment_output_attachments: 8 => quiet,
    max_fragment_combined_output_resources: 4 * DESCRIPTORS => quiet,
    sub_pixel_precision_bits: 4 => quiet,
    max_draw_indexed_index_value: u32::MAX => quiet,
    max_draw_indirect_count: 1 => quiet,
    max_viewports: 1 => quiet,
    max_viewport_dimensions: [FRAMEBUFFER_SIZE; 2] => quiet,
    viewport_bounds_range: [-2.0 * FRAMEBUFFER_SIZE as f32, 2.0 * FRAMEBUFFER_SIZE as f32 - 1.0] => own,
    max_framebuffer_width: FRAMEBUFFER_SIZE => quiet,
    max_framebuffer_height: FRAMEBUFFER_SIZE => quiet,
    max_framebuffer_layers: limits::IMAGE_LAYERS => quiet,
    framebuffer_color_sample_counts: REQUIRED_SAMPLES => quiet,
    framebuffer_depth_sample_counts: REQUIRED_SAMPLES => quiet,
    framebuffer_stencil_sample_counts: REQUIRED_SAMPLES => quiet,
    framebuffer_no_attachments_sample_counts: REQUIRED_SAMPLES => quiet,
    max_color_attachments: 8 => quiet,
    max_sample_mask_words: 1 => quiet,
    standard_sample_locations: vk::TRUE => own,
    sub_pixel_interpolation_offset_bits: 4 => own,
    min_interpolation_offset: -0.5 => own,
    max_interpolation_offset: 0.4375 => own,
    point_size_range: [1.0, 256.0] => own,
    point_size_granularity: 0.125 => own,
    line_width_range: [1.0; 2] => own,
}
