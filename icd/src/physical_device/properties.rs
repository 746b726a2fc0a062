//! The device's identity, and its properties beyond Vulkan 1.0. Each is stated once, after the
//! structures that hold it.

use hornito_runtime::limits::{ALLOCATION_SIZE, WORKGROUP_INVOCATIONS};

use super::limits::{
    DESCRIPTORS, DYNAMIC_DESCRIPTORS, INLINE_UNIFORM_BLOCK_SIZE, INPUT_ATTACHMENTS,
    OFFSET_ALIGNMENT, {self},
};
use super::{PhysicalDevice, c_array};
use crate::abi::{Out, Output};
use crate::profile::Profile;
use crate::registry as vk;

/// Khronos has given Hornito no vendor id. This one is past those of PCI and far past those that
/// Khronos has given.
pub(crate) const VENDOR_ID: u32 = 0x1_484F;
pub(crate) const DEVICE_ID: u32 = 1;
/// Names the format of a pipeline cache's data. The last two characters are its version.
pub(crate) const CACHE_UUID: [u8; vk::UUID_SIZE] = *b"Hornito cache 01";

const INLINE_UNIFORM_BLOCKS: u32 = 32;

/// Fills in the structures of a chain. A property that is not listed is zero or false.
macro_rules! describe {
    (@assign $properties:ident { $($name:ident: $value:expr,)* }) => { $($properties.$name = $value;)* };
    ($out:ident; $($($structure:ident)|+: $values:tt)*) => {
        $($(if let Some(properties) = $out.next::<vk::$structure>() {
            *properties = vk::$structure { p_next: properties.p_next, ..Default::default() };
        })+)*
        $($(if let Some(_properties) = $out.next::<vk::$structure>() {
            describe!(@assign _properties $values);
        })+)*
    };
}

fn describe_chain(profile: &Profile, out: &mut Output<vk::PhysicalDeviceProperties2>) {
    use vk::SubgroupFeatureFlags as Ops;
    // wgpu offers subgroups only where fragment shaders have them too.
    let drawing = if profile.claims_graphics {
        vk::ShaderStageFlags::FRAGMENT
    } else {
        vk::ShaderStageFlags::empty()
    };
    let stages = vk::ShaderStageFlags::COMPUTE | drawing;
    let operations = (Ops::BASIC
        | Ops::VOTE
        | Ops::ARITHMETIC
        | Ops::BALLOT
        | Ops::SHUFFLE
        | Ops::SHUFFLE_RELATIVE)
        | (Ops::CLUSTERED | Ops::QUAD | Ops::ROTATE_KHR | Ops::ROTATE_CLUSTERED_KHR);
    let robust_buffers = vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2;
    describe! { out;
        PhysicalDeviceVulkan11Properties | PhysicalDeviceIDProperties: {
            device_uuid: *b"Hornito device\0\0",
            driver_uuid: *b"Hornito driver\0\0",
        }
        PhysicalDeviceVulkan11Properties | PhysicalDeviceSubgroupProperties: { subgroup_size: profile.subgroup_size, }
        PhysicalDeviceVulkan11Properties: {
            subgroup_supported_stages: stages,
            subgroup_supported_operations: operations,
        }
        PhysicalDeviceSubgroupProperties: { supported_stages: stages, supported_operations: operations, }
        PhysicalDeviceVulkan11Properties | PhysicalDeviceMultiviewProperties: {
            max_multiview_view_count: 6,
            max_multiview_instance_index: (1 << 27) - 1,
        }
        PhysicalDeviceVulkan11Properties | PhysicalDeviceMaintenance3Properties: {
            max_per_set_descriptors: DESCRIPTORS,
            max_memory_allocation_size: ALLOCATION_SIZE,
        }
        PhysicalDevicePointClippingProperties | PhysicalDeviceProtectedMemoryProperties: {}

        // The driver id and conformance version stay zero: Hornito is neither registered nor
        // certified.
        PhysicalDeviceVulkan12Properties | PhysicalDeviceDriverProperties: {
            driver_name: c_array(b"Hornito"),
            driver_info: c_array(concat!("Hornito ", env!("CARGO_PKG_VERSION")).as_bytes()),
        }
        PhysicalDeviceVulkan12Properties | PhysicalDeviceFloatControlsProperties: {
            denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
            rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
            shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
            shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
            shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
            shader_denorm_preserve_float16: vk::TRUE,
            shader_denorm_preserve_float32: vk::TRUE,
            shader_denorm_preserve_float64: vk::TRUE,
            shader_rounding_mode_rte_float16: vk::TRUE,
            shader_rounding_mode_rte_float32: vk::TRUE,
            shader_rounding_mode_rte_float64: vk::TRUE,
        }
        PhysicalDeviceVulkan12Properties | PhysicalDeviceDescriptorIndexingProperties: {
            robust_buffer_access_update_after_bind: vk::TRUE,
            max_update_after_bind_descriptors_in_all_pools: u32::MAX,
            max_per_stage_descriptor_update_after_bind_samplers: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_uniform_buffers: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_buffers: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_sampled_images: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_images: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_input_attachments: INPUT_ATTACHMENTS,
            max_per_stage_update_after_bind_resources: limits::RESOURCES,
            max_descriptor_set_update_after_bind_samplers: DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers: DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic: DYNAMIC_DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_buffers: DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic: DYNAMIC_DESCRIPTORS,
            max_descriptor_set_update_after_bind_sampled_images: DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_images: DESCRIPTORS,
            max_descriptor_set_update_after_bind_input_attachments: INPUT_ATTACHMENTS,
        }
        PhysicalDeviceVulkan12Properties | PhysicalDeviceDepthStencilResolveProperties: {
            supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        }
        PhysicalDeviceVulkan12Properties | PhysicalDeviceSamplerFilterMinmaxProperties: {
            filter_minmax_single_component_formats: vk::TRUE,
            filter_minmax_image_component_mapping: vk::TRUE,
        }
        PhysicalDeviceVulkan12Properties | PhysicalDeviceTimelineSemaphoreProperties: {
            max_timeline_semaphore_value_difference: u64::MAX,
        }
        PhysicalDeviceVulkan12Properties: { framebuffer_integer_color_sample_counts: vk::SampleCountFlags::TYPE_1, }

        PhysicalDeviceVulkan13Properties | PhysicalDeviceSubgroupSizeControlProperties: {
            min_subgroup_size: *profile.subgroup_sizes.start(),
            max_subgroup_size: *profile.subgroup_sizes.end(),
            max_compute_workgroup_subgroups: WORKGROUP_INVOCATIONS / profile.subgroup_sizes.start(),
            required_subgroup_size_stages: vk::ShaderStageFlags::COMPUTE,
        }
        PhysicalDeviceVulkan13Properties | PhysicalDeviceInlineUniformBlockProperties: {
            max_inline_uniform_block_size: INLINE_UNIFORM_BLOCK_SIZE,
            max_per_stage_descriptor_inline_uniform_blocks: INLINE_UNIFORM_BLOCKS,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: INLINE_UNIFORM_BLOCKS,
            max_descriptor_set_inline_uniform_blocks: INLINE_UNIFORM_BLOCKS,
            max_descriptor_set_update_after_bind_inline_uniform_blocks: INLINE_UNIFORM_BLOCKS,
        }
        PhysicalDeviceVulkan13Properties: {
            max_inline_uniform_total_size: INLINE_UNIFORM_BLOCKS * INLINE_UNIFORM_BLOCK_SIZE,
        }
        // One instruction in place of the dozen that would unpack, multiply and add.
        PhysicalDeviceVulkan13Properties | PhysicalDeviceShaderIntegerDotProductProperties: {
            integer_dot_product4x8_bit_packed_unsigned_accelerated: vk::TRUE,
            integer_dot_product4x8_bit_packed_signed_accelerated: vk::TRUE,
            integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: vk::TRUE,
        }
        PhysicalDeviceVulkan13Properties | PhysicalDeviceTexelBufferAlignmentProperties: {
            storage_texel_buffer_offset_alignment_bytes: OFFSET_ALIGNMENT,
            storage_texel_buffer_offset_single_texel_alignment: vk::TRUE,
            uniform_texel_buffer_offset_alignment_bytes: OFFSET_ALIGNMENT,
            uniform_texel_buffer_offset_single_texel_alignment: vk::TRUE,
        }
        PhysicalDeviceVulkan13Properties | PhysicalDeviceMaintenance4Properties: { max_buffer_size: ALLOCATION_SIZE, }

        PhysicalDeviceCooperativeMatrixPropertiesKHR: { cooperative_matrix_supported_stages: stages, }
        PhysicalDeviceMaintenance5PropertiesKHR: { depth_stencil_swizzle_one_support: vk::TRUE, }
        PhysicalDeviceMaintenance6PropertiesKHR: { max_combined_image_sampler_descriptor_count: 1, }
        PhysicalDeviceMaintenance9PropertiesKHR: {
            default_vertex_attribute_value: vk::DEFAULT_VERTEX_ATTRIBUTE_ZERO_ZERO_ZERO_ONE,
        }
        PhysicalDevicePipelineRobustnessPropertiesEXT: {
            default_robustness_storage_buffers: robust_buffers,
            default_robustness_uniform_buffers: robust_buffers,
            default_robustness_vertex_inputs: robust_buffers,
            default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT::ROBUST_IMAGE_ACCESS_2,
        }
        PhysicalDevicePushDescriptorPropertiesKHR: { max_push_descriptors: 32, }
        PhysicalDeviceRobustness2PropertiesEXT: {
            robust_storage_buffer_access_size_alignment: 1,
            robust_uniform_buffer_access_size_alignment: 1,
        }
    }
}

pub(crate) fn get2(device: &PhysicalDevice, out: &mut Output<vk::PhysicalDeviceProperties2>) {
    let version = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    let [major, minor, patch] = version.map(|number| number.parse().unwrap_or_default());
    out.properties = vk::PhysicalDeviceProperties {
        api_version: device.profile.api_version,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: device.profile.device_type,
        device_name: c_array(b"Hornito"),
        pipeline_cache_uuid: CACHE_UUID,
        limits: limits::vulkan_1_0(),
        sparse_properties: Default::default(),
    };
    describe_chain(&device.profile, out);
}

pub(crate) fn get(device: &PhysicalDevice, out: Out<vk::PhysicalDeviceProperties>) {
    let mut all = Output::default();
    get2(device, &mut all);
    out.set(all.properties);
}
