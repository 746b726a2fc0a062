//! The properties beyond Vulkan 1.0. Each is stated once, after the structures that hold it. A
//! property that is not listed is zero or false.

use std::ffi::c_char;

use hornito_registry::vk;
use hornito_runtime::ShaderOptions;
use hornito_runtime::heap::{self, DESCRIPTOR_BYTES};
use hornito_runtime::limits::{
    ALLOCATION_SIZE, PUSH_CONSTANTS, SUBGROUP_SIZES, WORKGROUP_INVOCATIONS,
};
use hornito_tools::device::Result;

use super::limits::{
    self, BOUND_DESCRIPTOR_SETS, DESCRIPTORS, DYNAMIC_DESCRIPTORS, INLINE_UNIFORM_BLOCK_SIZE,
    INPUT_ATTACHMENTS, OFFSET_ALIGNMENT,
};
use super::profile::member::{Reader, take};
use super::{c_array, copies};
use crate::abi::Output;

/// Starts the binary of every shader object. It changes if older binaries can no longer be read.
pub(crate) const SHADER_BINARY_UUID: [u8; vk::UUID_SIZE] = *b"Hornito shader\0\0";
pub(crate) const SHADER_BINARY_VERSION: u32 = 1;

/// The size and the alignment of every descriptor in device memory.
const STORED_DESCRIPTOR: u64 = DESCRIPTOR_BYTES as u64;
const HEAP_BYTES: u64 = heap::DESCRIPTORS as u64 * STORED_DESCRIPTOR;
const INLINE_UNIFORM_BLOCKS: u32 = 32;
const SMALLEST_SUBGROUP: u32 = SUBGROUP_SIZES[0];
const LARGEST_SUBGROUP: u32 = SUBGROUP_SIZES[SUBGROUP_SIZES.len() - 1];
const ROBUST_BUFFERS: vk::PipelineRobustnessBufferBehaviorEXT =
    vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2;

fn subgroup_operations() -> vk::SubgroupFeatureFlags {
    use vk::SubgroupFeatureFlags as Ops;
    Ops::BASIC
        | Ops::VOTE
        | Ops::ARITHMETIC
        | Ops::BALLOT
        | Ops::SHUFFLE
        | Ops::SHUFFLE_RELATIVE
        | Ops::CLUSTERED
        | Ops::QUAD
        | Ops::ROTATE_KHR
        | Ops::ROTATE_CLUSTERED_KHR
}

/// Makes [`Properties`], and its conversion to Vulkan's structures. A row may end in the rule for
/// taking another GPU's value, which is a method of [`Reader`].
macro_rules! properties {
    (@write $from:ident $to:ident { $($name:ident: $type:ty = $value:expr $(=> $rule:ident)?,)* }) => {
        $($to.$name = $from.$name;)*
    };
    (@declare $({ $($name:ident: $type:ty = $value:expr $(=> $rule:ident)?,)* })*) => {
        /// Each is under the name of its field in ash.
        #[derive(Clone, Debug)]
        pub(crate) struct Properties {
            $($(pub(crate) $name: $type,)*)*
        }

        impl Properties {
            pub(super) fn implemented() -> Self {
                Self { $($($name: $value,)*)* }
            }

            /// Takes another GPU's properties.
            pub(super) fn take(&mut self, reader: &mut Reader) -> Result {
                $($(take!(reader, self.$name $(=> $rule)?);)*)*
                Ok(())
            }
        }
    };
    ($($($structure:ident)|+: $members:tt)*) => {
        properties!(@declare $($members)*);

        impl Properties {
            fn write_members(&self, out: &mut Output<vk::PhysicalDeviceProperties2>) {
                // A structure may be in several rows, so all are cleared before any is written.
                $($(out.edit_next::<vk::$structure>(|structure| {
                    *structure = Default::default();
                });)+)*
                $($(out.edit_next::<vk::$structure>(|_structure| {
                    properties!(@write self _structure $members);
                });)+)*
            }
        }
    };
}

properties! {
    PhysicalDeviceVulkan11Properties | PhysicalDeviceIDProperties: {
        device_uuid: [u8; vk::UUID_SIZE] = *b"Hornito device\0\0" => own,
        driver_uuid: [u8; vk::UUID_SIZE] = *b"Hornito driver\0\0" => own,
    }
    PhysicalDeviceVulkan11Properties | PhysicalDeviceSubgroupProperties: {
        subgroup_size: u32 = ShaderOptions::default().subgroup_size => own,
    }
    PhysicalDeviceVulkan11Properties: {
        // Vulkan 1.4 requires fragment shaders here, and so does wgpu.
        subgroup_supported_stages: vk::ShaderStageFlags =
            vk::ShaderStageFlags::COMPUTE | vk::ShaderStageFlags::FRAGMENT => quiet,
        subgroup_supported_operations: vk::SubgroupFeatureFlags = subgroup_operations(),
    }
    PhysicalDeviceVulkan11Properties | PhysicalDeviceMultiviewProperties: {
        max_multiview_view_count: u32 = 6 => quiet,
        max_multiview_instance_index: u32 = (1 << 27) - 1 => quiet,
    }
    PhysicalDeviceVulkan11Properties | PhysicalDeviceMaintenance3Properties: {
        max_per_set_descriptors: u32 = DESCRIPTORS,
        max_memory_allocation_size: vk::DeviceSize = ALLOCATION_SIZE,
    }
    PhysicalDevicePointClippingProperties | PhysicalDeviceProtectedMemoryProperties: {}

    // Hornito is not certified, so the conformance version stays zero. It has no driver id of its own.
    PhysicalDeviceVulkan12Properties | PhysicalDeviceDriverProperties: {
        driver_id: vk::DriverId = vk::DriverId::default() => told,
        driver_name: [c_char; vk::MAX_DRIVER_NAME_SIZE] = c_array(b"Hornito") => own,
        driver_info: [c_char; vk::MAX_DRIVER_INFO_SIZE] =
            c_array(concat!("Hornito ", env!("CARGO_PKG_VERSION")).as_bytes()) => own,
    }
    PhysicalDeviceVulkan12Properties | PhysicalDeviceFloatControlsProperties: {
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence =
            vk::ShaderFloatControlsIndependence::ALL => told,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence =
            vk::ShaderFloatControlsIndependence::ALL => told,
        shader_signed_zero_inf_nan_preserve_float16: vk::Bool32 = vk::TRUE => ability,
        shader_signed_zero_inf_nan_preserve_float32: vk::Bool32 = vk::TRUE => ability,
        shader_signed_zero_inf_nan_preserve_float64: vk::Bool32 = vk::TRUE => ability,
        shader_denorm_preserve_float16: vk::Bool32 = vk::TRUE => ability,
        shader_denorm_preserve_float32: vk::Bool32 = vk::TRUE => ability,
        shader_denorm_preserve_float64: vk::Bool32 = vk::TRUE => ability,
        shader_rounding_mode_rte_float16: vk::Bool32 = vk::TRUE => ability,
        shader_rounding_mode_rte_float32: vk::Bool32 = vk::TRUE => ability,
        shader_rounding_mode_rte_float64: vk::Bool32 = vk::TRUE => ability,
        shader_denorm_flush_to_zero_float16: vk::Bool32 = vk::FALSE => ability,
        shader_denorm_flush_to_zero_float32: vk::Bool32 = vk::FALSE => ability,
        shader_denorm_flush_to_zero_float64: vk::Bool32 = vk::FALSE => ability,
        shader_rounding_mode_rtz_float16: vk::Bool32 = vk::FALSE => ability,
        shader_rounding_mode_rtz_float32: vk::Bool32 = vk::FALSE => ability,
        shader_rounding_mode_rtz_float64: vk::Bool32 = vk::FALSE => ability,
    }
    PhysicalDeviceVulkan12Properties | PhysicalDeviceDescriptorIndexingProperties: {
        robust_buffer_access_update_after_bind: vk::Bool32 = vk::TRUE => ability,
        max_update_after_bind_descriptors_in_all_pools: u32 = u32::MAX,
        max_per_stage_descriptor_update_after_bind_samplers: u32 = DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: u32 = DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: u32 = DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: u32 = DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: u32 = DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: u32 = INPUT_ATTACHMENTS => quiet,
        max_per_stage_update_after_bind_resources: u32 = limits::RESOURCES,
        max_descriptor_set_update_after_bind_samplers: u32 = DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: u32 = DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: u32 = DYNAMIC_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers: u32 = DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: u32 = DYNAMIC_DESCRIPTORS,
        max_descriptor_set_update_after_bind_sampled_images: u32 = DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: u32 = DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: u32 = INPUT_ATTACHMENTS => quiet,
    }
    PhysicalDeviceVulkan12Properties | PhysicalDeviceDepthStencilResolveProperties: {
        supported_depth_resolve_modes: vk::ResolveModeFlags = vk::ResolveModeFlags::SAMPLE_ZERO => own,
        supported_stencil_resolve_modes: vk::ResolveModeFlags = vk::ResolveModeFlags::SAMPLE_ZERO => own,
    }
    PhysicalDeviceVulkan12Properties | PhysicalDeviceSamplerFilterMinmaxProperties: {
        filter_minmax_single_component_formats: vk::Bool32 = vk::TRUE => ability,
        filter_minmax_image_component_mapping: vk::Bool32 = vk::TRUE => ability,
    }
    PhysicalDeviceVulkan12Properties | PhysicalDeviceTimelineSemaphoreProperties: {
        max_timeline_semaphore_value_difference: u64 = u64::MAX,
    }
    PhysicalDeviceVulkan12Properties: {
        framebuffer_integer_color_sample_counts: vk::SampleCountFlags =
            limits::REQUIRED_SAMPLES => quiet,
    }

    PhysicalDeviceVulkan13Properties | PhysicalDeviceSubgroupSizeControlProperties: {
        min_subgroup_size: u32 = SMALLEST_SUBGROUP => own,
        max_subgroup_size: u32 = LARGEST_SUBGROUP => own,
        max_compute_workgroup_subgroups: u32 = WORKGROUP_INVOCATIONS / SMALLEST_SUBGROUP => quiet,
        required_subgroup_size_stages: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE => quiet,
    }
    PhysicalDeviceVulkan13Properties | PhysicalDeviceInlineUniformBlockProperties: {
        max_inline_uniform_block_size: u32 = INLINE_UNIFORM_BLOCK_SIZE,
        max_per_stage_descriptor_inline_uniform_blocks: u32 = INLINE_UNIFORM_BLOCKS,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: u32 =
            INLINE_UNIFORM_BLOCKS,
        max_descriptor_set_inline_uniform_blocks: u32 = INLINE_UNIFORM_BLOCKS,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: u32 = INLINE_UNIFORM_BLOCKS,
    }
    PhysicalDeviceVulkan13Properties: {
        max_inline_uniform_total_size: u32 = INLINE_UNIFORM_BLOCKS * INLINE_UNIFORM_BLOCK_SIZE,
    }
    // One instruction in place of the dozen that would unpack, multiply and add.
    PhysicalDeviceVulkan13Properties | PhysicalDeviceShaderIntegerDotProductProperties: {
        integer_dot_product4x8_bit_packed_unsigned_accelerated: vk::Bool32 = vk::TRUE => hint,
        integer_dot_product4x8_bit_packed_signed_accelerated: vk::Bool32 = vk::TRUE => hint,
        integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: vk::Bool32 = vk::TRUE => hint,
        integer_dot_product8_bit_unsigned_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product8_bit_signed_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product8_bit_mixed_signedness_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product_accumulating_saturating8_bit_unsigned_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product_accumulating_saturating8_bit_signed_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product_accumulating_saturating8_bit_mixed_signedness_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product_accumulating_saturating4x8_bit_packed_unsigned_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product_accumulating_saturating4x8_bit_packed_signed_accelerated: vk::Bool32 = vk::FALSE => hint,
        integer_dot_product_accumulating_saturating4x8_bit_packed_mixed_signedness_accelerated: vk::Bool32 = vk::FALSE => hint,
    }
    PhysicalDeviceVulkan13Properties | PhysicalDeviceTexelBufferAlignmentProperties: {
        storage_texel_buffer_offset_alignment_bytes: vk::DeviceSize = OFFSET_ALIGNMENT => alignment,
        storage_texel_buffer_offset_single_texel_alignment: vk::Bool32 = vk::TRUE => hint,
        uniform_texel_buffer_offset_alignment_bytes: vk::DeviceSize = OFFSET_ALIGNMENT => alignment,
        uniform_texel_buffer_offset_single_texel_alignment: vk::Bool32 = vk::TRUE => hint,
    }
    PhysicalDeviceVulkan13Properties | PhysicalDeviceMaintenance4Properties: {
        max_buffer_size: vk::DeviceSize = ALLOCATION_SIZE,
    }

    PhysicalDeviceVulkan14Properties | PhysicalDeviceHostImageCopyPropertiesEXT: {
        optimal_tiling_layout_uuid: [u8; vk::UUID_SIZE] = copies::TILING_UUID => own,
        identical_memory_type_requirements: vk::Bool32 = vk::TRUE => own,
    }
    PhysicalDeviceVulkan14Properties | PhysicalDeviceLineRasterizationPropertiesKHR: {
        line_sub_pixel_precision_bits: u32 = 4 => own,
    }
    PhysicalDeviceVulkan14Properties
    | PhysicalDeviceVertexAttributeDivisorPropertiesKHR
    | PhysicalDeviceVertexAttributeDivisorPropertiesEXT: {
        max_vertex_attrib_divisor: u32 = (1 << 16) - 1 => own,
    }
    // The extension promises both.
    PhysicalDeviceVulkan14Properties: {
        dynamic_rendering_local_read_depth_stencil_attachments: vk::Bool32 = vk::TRUE => own,
        dynamic_rendering_local_read_multisampled_attachments: vk::Bool32 = vk::TRUE => own,
    }
    PhysicalDeviceExternalMemoryHostPropertiesEXT: {
        min_imported_host_pointer_alignment: vk::DeviceSize = 4096 => alignment,
    }
    PhysicalDeviceMaintenance7PropertiesKHR: {
        separate_depth_stencil_attachment_access: vk::Bool32 = vk::TRUE => own,
        max_descriptor_set_total_uniform_buffers_dynamic: u32 = DYNAMIC_DESCRIPTORS,
        max_descriptor_set_total_storage_buffers_dynamic: u32 = DYNAMIC_DESCRIPTORS,
        max_descriptor_set_total_buffers_dynamic: u32 = 2 * DYNAMIC_DESCRIPTORS,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: u32 = DYNAMIC_DESCRIPTORS,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: u32 = DYNAMIC_DESCRIPTORS,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: u32 = 2 * DYNAMIC_DESCRIPTORS,
    }
    PhysicalDeviceMaintenance10PropertiesKHR: {
        rgba4_opaque_black_swizzled: vk::Bool32 = vk::TRUE => own,
        resolve_srgb_format_applies_transfer_function: vk::Bool32 = vk::TRUE => own,
    }

    PhysicalDeviceCooperativeMatrixPropertiesKHR: {
        cooperative_matrix_supported_stages: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE => quiet,
    }
    PhysicalDeviceCooperativeMatrix2PropertiesNV: {
        cooperative_matrix_workgroup_scope_max_workgroup_size: u32 = super::matrices::LARGEST_WORKGROUP,
        cooperative_matrix_flexible_dimensions_max_dimension: u32 = hornito_runtime::limits::MATRIX_SIDE,
        cooperative_matrix_workgroup_scope_reserved_shared_memory: u32 = 0 => told,
    }
    PhysicalDeviceCustomBorderColorPropertiesEXT: {
        max_custom_border_color_samplers: u32 = 1 << 20,
    }
    PhysicalDeviceVulkan14Properties | PhysicalDeviceMaintenance5PropertiesKHR: {
        depth_stencil_swizzle_one_support: vk::Bool32 = vk::TRUE => own,
    }
    PhysicalDeviceVulkan14Properties | PhysicalDeviceMaintenance6PropertiesKHR: {
        block_texel_view_compatible_multiple_layers: vk::Bool32 = vk::TRUE => ability,
        max_combined_image_sampler_descriptor_count: u32 = 1 => own,
    }
    PhysicalDeviceMaintenance9PropertiesKHR: {
        image2_d_view_of3_d_sparse: vk::Bool32 = vk::TRUE => ability,
        default_vertex_attribute_value: vk::DefaultVertexAttributeValueKHR
            = vk::DefaultVertexAttributeValueKHR::ZERO_ZERO_ZERO_ONE => own,
    }
    PhysicalDeviceVulkan14Properties | PhysicalDevicePipelineRobustnessPropertiesEXT: {
        default_robustness_storage_buffers: vk::PipelineRobustnessBufferBehaviorEXT =
            ROBUST_BUFFERS => own,
        default_robustness_uniform_buffers: vk::PipelineRobustnessBufferBehaviorEXT =
            ROBUST_BUFFERS => own,
        default_robustness_vertex_inputs: vk::PipelineRobustnessBufferBehaviorEXT = ROBUST_BUFFERS => own,
        default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT =
            vk::PipelineRobustnessImageBehaviorEXT::ROBUST_IMAGE_ACCESS_2 => own,
    }
    PhysicalDeviceDescriptorBufferPropertiesEXT: {
        combined_image_sampler_descriptor_single_array: vk::Bool32 = vk::TRUE => own,
        bufferless_push_descriptors: vk::Bool32 = vk::TRUE => own,
        descriptor_buffer_offset_alignment: vk::DeviceSize = STORED_DESCRIPTOR => own,
        max_descriptor_buffer_bindings: u32 = BOUND_DESCRIPTOR_SETS as u32,
        max_resource_descriptor_buffer_bindings: u32 = BOUND_DESCRIPTOR_SETS as u32,
        max_sampler_descriptor_buffer_bindings: u32 = BOUND_DESCRIPTOR_SETS as u32,
        max_embedded_immutable_sampler_bindings: u32 = BOUND_DESCRIPTOR_SETS as u32,
        max_embedded_immutable_samplers: u32 = DESCRIPTORS,
        combined_image_sampler_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        sampled_image_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        storage_image_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        uniform_texel_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        robust_uniform_texel_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        storage_texel_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        robust_storage_texel_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        uniform_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        robust_uniform_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        storage_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        robust_storage_buffer_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        input_attachment_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        acceleration_structure_descriptor_size: usize = DESCRIPTOR_BYTES as usize => own,
        max_sampler_descriptor_buffer_range: vk::DeviceSize = ALLOCATION_SIZE => own,
        max_resource_descriptor_buffer_range: vk::DeviceSize = ALLOCATION_SIZE => own,
        sampler_descriptor_buffer_address_space_size: vk::DeviceSize = 1 << 40 => own,
        resource_descriptor_buffer_address_space_size: vk::DeviceSize = 1 << 40 => own,
        descriptor_buffer_address_space_size: vk::DeviceSize = 1 << 40 => own,
    }
    PhysicalDeviceDescriptorHeapPropertiesEXT: {
        sampler_heap_alignment: vk::DeviceSize = STORED_DESCRIPTOR => own,
        resource_heap_alignment: vk::DeviceSize = STORED_DESCRIPTOR => own,
        sampler_descriptor_size: vk::DeviceSize = STORED_DESCRIPTOR => own,
        image_descriptor_size: vk::DeviceSize = STORED_DESCRIPTOR => own,
        buffer_descriptor_size: vk::DeviceSize = STORED_DESCRIPTOR => own,
        sampler_descriptor_alignment: vk::DeviceSize = STORED_DESCRIPTOR => own,
        image_descriptor_alignment: vk::DeviceSize = STORED_DESCRIPTOR => own,
        buffer_descriptor_alignment: vk::DeviceSize = STORED_DESCRIPTOR => own,
        max_sampler_heap_size: vk::DeviceSize = HEAP_BYTES => own,
        max_resource_heap_size: vk::DeviceSize = HEAP_BYTES => own,
        max_push_data_size: vk::DeviceSize = PUSH_CONSTANTS as u64 => own,
        max_descriptor_heap_embedded_samplers: u32 = DESCRIPTORS => own,
        sampler_ycbcr_conversion_count: u32 = 1 => own,
        sparse_descriptor_heaps: vk::Bool32 = vk::TRUE => own,
    }
    PhysicalDeviceVulkan14Properties | PhysicalDevicePushDescriptorPropertiesKHR: {
        max_push_descriptors: u32 = 32,
    }
    PhysicalDeviceAccelerationStructurePropertiesKHR: {
        max_geometry_count: u64 = limits::GEOMETRIES,
        max_instance_count: u64 = limits::INSTANCES,
        max_primitive_count: u64 = limits::PRIMITIVES,
        max_per_stage_descriptor_acceleration_structures: u32 = DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_acceleration_structures: u32 = DESCRIPTORS,
        max_descriptor_set_acceleration_structures: u32 = DESCRIPTORS,
        max_descriptor_set_update_after_bind_acceleration_structures: u32 = DESCRIPTORS,
        min_acceleration_structure_scratch_offset_alignment: u32 = 8 => told,
    }
    PhysicalDeviceRobustness2PropertiesEXT: {
        robust_storage_buffer_access_size_alignment: vk::DeviceSize = 1 => own,
        robust_uniform_buffer_access_size_alignment: vk::DeviceSize = 1 => own,
    }

    PhysicalDeviceComputeShaderDerivativesPropertiesKHR: {}
    PhysicalDeviceCopyMemoryIndirectPropertiesNV: {
        supported_queues: vk::QueueFlags =
            vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER => quiet,
    }
    // Vulkan requires the stages and the input mode of drawing, whose tokens are refused.
    PhysicalDeviceDeviceGeneratedCommandsPropertiesEXT: {
        max_indirect_pipeline_count: u32 = 1 << 12 => quiet,
        max_indirect_shader_object_count: u32 = 1 << 12 => quiet,
        max_indirect_sequence_count: u32 = 1 << 22,
        max_indirect_commands_token_count: u32 = 16 => quiet,
        max_indirect_commands_token_offset: u32 = 2047 => quiet,
        max_indirect_commands_indirect_stride: u32 = 2048 => quiet,
        supported_indirect_commands_input_modes: vk::IndirectCommandsInputModeFlagsEXT =
            vk::IndirectCommandsInputModeFlagsEXT::VULKAN_INDEX_BUFFER => own,
        supported_indirect_commands_shader_stages: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE
            | vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT => quiet,
        supported_indirect_commands_shader_stages_pipeline_binding: vk::ShaderStageFlags =
            vk::ShaderStageFlags::COMPUTE => quiet,
        supported_indirect_commands_shader_stages_shader_binding: vk::ShaderStageFlags =
            vk::ShaderStageFlags::COMPUTE => quiet,
    }
    PhysicalDeviceNestedCommandBufferPropertiesEXT: {
        max_command_buffer_nesting_level: u32 = 64,
    }
    PhysicalDeviceShaderObjectPropertiesEXT: {
        shader_binary_uuid: [u8; vk::UUID_SIZE] = SHADER_BINARY_UUID => own,
        shader_binary_version: u32 = SHADER_BINARY_VERSION => own,
    }

    // Only an AMD GPU lists these extensions. Apps tell its generation by them.
    PhysicalDeviceShaderCorePropertiesAMD: {
        shader_engine_count: u32 = 0 => told,
        shader_arrays_per_engine_count: u32 = 0 => told,
        compute_units_per_shader_array: u32 = 0 => told,
        simd_per_compute_unit: u32 = 0 => told,
        wavefronts_per_simd: u32 = 0 => told,
        wavefront_size: u32 = 0 => told,
        sgprs_per_simd: u32 = 0 => told,
        min_sgpr_allocation: u32 = 0 => told,
        max_sgpr_allocation: u32 = 0 => told,
        sgpr_allocation_granularity: u32 = 0 => told,
        vgprs_per_simd: u32 = 0 => told,
        min_vgpr_allocation: u32 = 0 => told,
        max_vgpr_allocation: u32 = 0 => told,
        vgpr_allocation_granularity: u32 = 0 => told,
    }
    PhysicalDeviceShaderCoreProperties2AMD: {
        active_compute_unit_count: u32 = 0 => told,
    }
}

impl Properties {
    /// Fills in the structures that are chained to `out`.
    pub(crate) fn describe_chain(&self, out: &mut Output<vk::PhysicalDeviceProperties2>) {
        out.edit_with_layouts(&copies::HOST_COPY_LAYOUTS, |out| self.write_members(out));
        // The structure for heaps has a member of this name too, with another type.
        out.edit_next::<vk::PhysicalDeviceDescriptorBufferPropertiesEXT>(|buffers| {
            buffers.sampler_descriptor_size = DESCRIPTOR_BYTES as usize;
        });
        // These two have other names here than in the structure of Vulkan 1.1.
        out.edit_next::<vk::PhysicalDeviceSubgroupProperties>(|subgroups| {
            subgroups.supported_stages = self.subgroup_supported_stages;
            subgroups.supported_operations = self.subgroup_supported_operations;
        });
    }

    pub(super) fn offer_only_subgroup_size(&mut self, size: u32, invocations: u32) {
        self.subgroup_size = size;
        self.min_subgroup_size = size;
        self.max_subgroup_size = size;
        self.max_compute_workgroup_subgroups = invocations.div_ceil(size);
    }
}
