//! The maintenance extensions, and other small ones.

use std::ffi::c_char;

use crate::vk::*;

constants! {
    DEPENDENCY_QUEUE_FAMILY_OWNERSHIP_TRANSFER_USE_ALL_STAGES_BIT_KHR: DependencyFlags = 1 << 5;
    DEPENDENCY_ASYMMETRIC_EVENT_BIT_KHR: DependencyFlags = 1 << 6;
    QUERY_POOL_CREATE_RESET_BIT_KHR: QueryPoolCreateFlags = 1 << 0;
    ATTACHMENT_DESCRIPTION_RESOLVE_SKIP_TRANSFER_FUNCTION_BIT_KHR: AttachmentDescriptionFlags = 1 << 1;
    ATTACHMENT_DESCRIPTION_RESOLVE_ENABLE_TRANSFER_FUNCTION_BIT_KHR: AttachmentDescriptionFlags = 1 << 2;
    RENDERING_LOCAL_READ_CONCURRENT_ACCESS_CONTROL_BIT_KHR: RenderingFlags = 1 << 8;
    RENDERING_ATTACHMENT_INPUT_ATTACHMENT_FEEDBACK_BIT_KHR: RenderingAttachmentFlagsKHR = 1 << 0;
    FORMAT_FEATURE_2_DEPTH_COPY_ON_COMPUTE_QUEUE_BIT_KHR: FormatFeatureFlags2 = 1 << 52;
    FORMAT_FEATURE_2_DEPTH_COPY_ON_TRANSFER_QUEUE_BIT_KHR: FormatFeatureFlags2 = 1 << 53;
    FORMAT_FEATURE_2_STENCIL_COPY_ON_COMPUTE_QUEUE_BIT_KHR: FormatFeatureFlags2 = 1 << 54;
    FORMAT_FEATURE_2_STENCIL_COPY_ON_TRANSFER_QUEUE_BIT_KHR: FormatFeatureFlags2 = 1 << 55;
    RENDERING_ATTACHMENT_RESOLVE_SKIP_TRANSFER_FUNCTION_BIT_KHR: RenderingAttachmentFlagsKHR = 1 << 1;
    RENDERING_ATTACHMENT_RESOLVE_ENABLE_TRANSFER_FUNCTION_BIT_KHR: RenderingAttachmentFlagsKHR = 1 << 2;
    RESOLVE_IMAGE_SKIP_TRANSFER_FUNCTION_BIT_KHR: ResolveImageFlagsKHR = 1 << 0;
    RESOLVE_IMAGE_ENABLE_TRANSFER_FUNCTION_BIT_KHR: ResolveImageFlagsKHR = 1 << 1;
    IMAGE_CREATE_ALIAS_SINGLE_LAYER_DESCRIPTOR_BIT_KHR: ImageCreateFlags = 1 << 22;
    SHADER_CREATE_INDEPENDENT_SETS_BIT_KHR: ShaderCreateFlagsEXT = 1 << 18;
    PIPELINE_LAYOUT_CREATE_NO_TASK_SHADER_BIT_KHR: PipelineLayoutCreateFlags = 1 << 2;
    MEMORY_ALLOCATE_ZERO_INITIALIZE_BIT_EXT: MemoryAllocateFlags = 1 << 3;
    IMAGE_LAYOUT_ZERO_INITIALIZED_EXT: ImageLayout = 1_000_620_000;
}

enumerations! {
    PhysicalDeviceLayeredApiKHR: i32 { VULKAN = 0, D3D12 = 1, METAL = 2, OPENGL = 3, OPENGLES = 4 }
    DefaultVertexAttributeValueKHR: i32 { ZERO_ZERO_ZERO_ZERO = 0, ZERO_ZERO_ZERO_ONE = 1 }
}

flags! {
    AccessFlags3KHR: u64 { NONE = 0 }
    RenderingAttachmentFlagsKHR: u32 {}
    ResolveImageFlagsKHR: u32 {}
}

tagged_structures! {
    PhysicalDeviceMaintenance7FeaturesKHR = 1_000_562_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        maintenance7: Bool32,
    }
    PhysicalDeviceMaintenance7PropertiesKHR = 1_000_562_001, ExtendsPhysicalDeviceProperties2 {
        robust_fragment_shading_rate_attachment_access: Bool32,
        separate_depth_stencil_attachment_access: Bool32,
        max_descriptor_set_total_uniform_buffers_dynamic: u32,
        max_descriptor_set_total_storage_buffers_dynamic: u32,
        max_descriptor_set_total_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: u32,
    }
    PhysicalDeviceLayeredApiPropertiesListKHR = 1_000_562_002, ExtendsPhysicalDeviceProperties2 {
        layered_api_count: u32,
        p_layered_apis: *mut PhysicalDeviceLayeredApiPropertiesKHR<'a>,
    }
    PhysicalDeviceLayeredApiPropertiesKHR = 1_000_562_003 {
        vendor_id: u32,
        device_id: u32,
        layered_api: PhysicalDeviceLayeredApiKHR,
        device_name: [c_char; MAX_PHYSICAL_DEVICE_NAME_SIZE],
    }
    PhysicalDeviceLayeredApiVulkanPropertiesKHR = 1_000_562_004 {
        properties: PhysicalDeviceProperties2<'a>,
    }
    MemoryBarrierAccessFlags3KHR = 1_000_574_002, ExtendsSubpassDependency2, ExtendsBufferMemoryBarrier2, ExtendsImageMemoryBarrier2 {
        src_access_mask3: AccessFlags3KHR,
        dst_access_mask3: AccessFlags3KHR,
    }
    PhysicalDeviceMaintenance8FeaturesKHR = 1_000_574_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        maintenance8: Bool32,
    }
    PhysicalDeviceMaintenance9FeaturesKHR = 1_000_584_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        maintenance9: Bool32,
    }
    PhysicalDeviceMaintenance9PropertiesKHR = 1_000_584_001, ExtendsPhysicalDeviceProperties2 {
        image2_d_view_of3_d_sparse: Bool32,
        default_vertex_attribute_value: DefaultVertexAttributeValueKHR,
    }
    QueueFamilyOwnershipTransferPropertiesKHR = 1_000_584_002, ExtendsQueueFamilyProperties2 {
        optimal_image_transfer_to_queue_families: u32,
    }
    PhysicalDeviceMaintenance10FeaturesKHR = 1_000_630_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        maintenance10: Bool32,
    }
    PhysicalDeviceMaintenance10PropertiesKHR = 1_000_630_001, ExtendsPhysicalDeviceProperties2 {
        rgba4_opaque_black_swizzled: Bool32,
        resolve_srgb_format_applies_transfer_function: Bool32,
        resolve_srgb_format_supports_transfer_function_control: Bool32,
    }
    RenderingEndInfoKHR = 1_000_619_003 {}
    RenderingAttachmentFlagsInfoKHR = 1_000_630_002 { flags: RenderingAttachmentFlagsKHR }
    ResolveImageModeInfoKHR = 1_000_630_004 {
        flags: ResolveImageFlagsKHR,
        resolve_mode: ResolveModeFlags,
        stencil_resolve_mode: ResolveModeFlags,
    }
    PhysicalDeviceMaintenance11FeaturesKHR = 1_000_657_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        maintenance11: Bool32,
    }
    QueueFamilyOptimalImageTransferGranularityPropertiesKHR = 1_000_657_001, ExtendsQueueFamilyProperties2 {
        optimal_image_transfer_granularity: Extent3D,
    }
    PhysicalDeviceUnifiedImageLayoutsFeaturesKHR = 1_000_527_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        unified_image_layouts: Bool32,
        unified_image_layouts_video: Bool32,
    }
    AttachmentFeedbackLoopInfoEXT = 1_000_527_001 { feedback_loop_enable: Bool32 }
    PhysicalDeviceZeroInitializeDeviceMemoryFeaturesEXT = 1_000_620_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        zero_initialize_device_memory: Bool32,
    }
}

commands! {
    PFN_vkCmdEndRendering2KHR(
        command_buffer: CommandBuffer,
        p_rendering_end_info: *const RenderingEndInfoKHR<'_>,
    );
}

pub type PFN_vkGetCalibratedTimestampsEXT = PFN_vkGetCalibratedTimestampsKHR;
pub type PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT =
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR;
