//! Commands that take device addresses in place of buffers.

use std::ffi::c_void;

use crate::vk::*;

constants! {
    PIPELINE_STAGE_2_COPY_INDIRECT_BIT_KHR: PipelineStageFlags2 = 1 << 46;
    FORMAT_FEATURE_2_COPY_IMAGE_INDIRECT_DST_BIT_KHR: FormatFeatureFlags2 = 1 << 59;
    ADDRESS_COMMAND_TRANSFORM_FEEDBACK_BUFFER_USAGE_BIT_KHR: AddressCommandFlagsKHR = 1 << 4;
    ADDRESS_COMMAND_UNKNOWN_TRANSFORM_FEEDBACK_BUFFER_USAGE_BIT_KHR: AddressCommandFlagsKHR = 1 << 5;
}

flags! {
    AddressCopyFlagsKHR: u32 { DEVICE_LOCAL = 1 << 0, SPARSE = 1 << 1, PROTECTED = 1 << 2 }
    AddressCommandFlagsKHR: u32 {
        PROTECTED = 1 << 0,
        FULLY_BOUND = 1 << 1,
        STORAGE_BUFFER_USAGE = 1 << 2,
        UNKNOWN_STORAGE_BUFFER_USAGE = 1 << 3,
    }
}

structures! {
    StridedDeviceAddressRangeKHR { address: DeviceAddress, size: DeviceSize, stride: DeviceSize }
}

tagged_structures! {
    CopyMemoryIndirectInfoKHR = 1_000_549_002 {
        src_copy_flags: AddressCopyFlagsKHR,
        dst_copy_flags: AddressCopyFlagsKHR,
        copy_count: u32,
        copy_address_range: StridedDeviceAddressRangeKHR,
    }
    CopyMemoryToImageIndirectInfoKHR = 1_000_549_003 {
        src_copy_flags: AddressCopyFlagsKHR,
        copy_count: u32,
        copy_address_range: StridedDeviceAddressRangeKHR,
        dst_image: Image,
        dst_image_layout: ImageLayout,
        p_image_subresources: *const ImageSubresourceLayers,
    }
    PhysicalDeviceCopyMemoryIndirectFeaturesKHR = 1_000_549_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        indirect_memory_copy: Bool32,
        indirect_memory_to_image_copy: Bool32,
    }
    DeviceMemoryCopyKHR = 1_000_318_000 {
        src_range: DeviceAddressRangeKHR,
        src_flags: AddressCommandFlagsKHR,
        dst_range: DeviceAddressRangeKHR,
        dst_flags: AddressCommandFlagsKHR,
    }
    CopyDeviceMemoryInfoKHR = 1_000_318_001 {
        region_count: u32,
        p_regions: *const DeviceMemoryCopyKHR<'a>,
    }
    DeviceMemoryImageCopyKHR = 1_000_318_002 {
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
        address_row_length: u32,
        address_image_height: u32,
        image_subresource: ImageSubresourceLayers,
        image_layout: ImageLayout,
        image_offset: Offset3D,
        image_extent: Extent3D,
    }
    CopyDeviceMemoryImageInfoKHR = 1_000_318_003 {
        image: Image,
        region_count: u32,
        p_regions: *const DeviceMemoryImageCopyKHR<'a>,
    }
    MemoryRangeBarriersInfoKHR = 1_000_318_004 {
        memory_range_barrier_count: u32,
        p_memory_range_barriers: *const MemoryRangeBarrierKHR<'a>,
    }
    MemoryRangeBarrierKHR = 1_000_318_005 {
        src_stage_mask: PipelineStageFlags2,
        src_access_mask: AccessFlags2,
        dst_stage_mask: PipelineStageFlags2,
        dst_access_mask: AccessFlags2,
        src_queue_family_index: u32,
        dst_queue_family_index: u32,
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
    }
    PhysicalDeviceDeviceAddressCommandsFeaturesKHR = 1_000_318_006, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        device_address_commands: Bool32,
    }
    BindIndexBuffer3InfoKHR = 1_000_318_007 {
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
        index_type: IndexType,
    }
    BindVertexBuffer3InfoKHR = 1_000_318_008 {
        set_stride: Bool32,
        address_range: StridedDeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
    }
    DrawIndirect2InfoKHR = 1_000_318_009 {
        address_range: StridedDeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
        draw_count: u32,
    }
    DrawIndirectCount2InfoKHR = 1_000_318_010 {
        address_range: StridedDeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
        count_address_range: DeviceAddressRangeKHR,
        count_address_flags: AddressCommandFlagsKHR,
        max_draw_count: u32,
    }
    DispatchIndirect2InfoKHR = 1_000_318_011 {
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
    }
    ConditionalRenderingBeginInfo2EXT = 1_000_318_012 {
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
        flags: ConditionalRenderingFlagsEXT,
    }
    BindTransformFeedbackBuffer2InfoEXT = 1_000_318_013 {
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
    }
    AccelerationStructureCreateInfo2KHR = 1_000_318_015 {
        create_flags: AccelerationStructureCreateFlagsKHR,
        address_range: DeviceAddressRangeKHR,
        address_flags: AddressCommandFlagsKHR,
        ty: AccelerationStructureTypeKHR,
    }
}

commands! {
    PFN_vkCmdCopyMemoryIndirectKHR(
        command_buffer: CommandBuffer,
        p_copy_memory_indirect_info: *const CopyMemoryIndirectInfoKHR<'_>,
    );
    PFN_vkCmdCopyMemoryToImageIndirectKHR(
        command_buffer: CommandBuffer,
        p_copy_memory_to_image_indirect_info: *const CopyMemoryToImageIndirectInfoKHR<'_>,
    );
    PFN_vkCmdBindIndexBuffer3KHR(
        command_buffer: CommandBuffer,
        p_info: *const BindIndexBuffer3InfoKHR<'_>,
    );
    PFN_vkCmdBindVertexBuffers3KHR(
        command_buffer: CommandBuffer,
        first_binding: u32,
        binding_count: u32,
        p_binding_infos: *const BindVertexBuffer3InfoKHR<'_>,
    );
    PFN_vkCmdDrawIndirect2KHR(
        command_buffer: CommandBuffer,
        p_info: *const DrawIndirect2InfoKHR<'_>,
    );
    PFN_vkCmdDrawIndexedIndirect2KHR(
        command_buffer: CommandBuffer,
        p_info: *const DrawIndirect2InfoKHR<'_>,
    );
    PFN_vkCmdDispatchIndirect2KHR(
        command_buffer: CommandBuffer,
        p_info: *const DispatchIndirect2InfoKHR<'_>,
    );
    PFN_vkCmdCopyMemoryKHR(
        command_buffer: CommandBuffer,
        p_copy_memory_info: *const CopyDeviceMemoryInfoKHR<'_>,
    );
    PFN_vkCmdCopyMemoryToImageKHR(
        command_buffer: CommandBuffer,
        p_copy_memory_info: *const CopyDeviceMemoryImageInfoKHR<'_>,
    );
    PFN_vkCmdCopyImageToMemoryKHR(
        command_buffer: CommandBuffer,
        p_copy_memory_info: *const CopyDeviceMemoryImageInfoKHR<'_>,
    );
    PFN_vkCmdUpdateMemoryKHR(
        command_buffer: CommandBuffer,
        p_dst_range: *const DeviceAddressRangeKHR,
        dst_flags: AddressCommandFlagsKHR,
        data_size: DeviceSize,
        p_data: *const c_void,
    );
    PFN_vkCmdFillMemoryKHR(
        command_buffer: CommandBuffer,
        p_dst_range: *const DeviceAddressRangeKHR,
        dst_flags: AddressCommandFlagsKHR,
        data: u32,
    );
    PFN_vkCmdCopyQueryPoolResultsToMemoryKHR(
        command_buffer: CommandBuffer,
        query_pool: QueryPool,
        first_query: u32,
        query_count: u32,
        p_dst_range: *const StridedDeviceAddressRangeKHR,
        dst_flags: AddressCommandFlagsKHR,
        query_result_flags: QueryResultFlags,
    );
    PFN_vkCmdDrawIndirectCount2KHR(
        command_buffer: CommandBuffer,
        p_info: *const DrawIndirectCount2InfoKHR<'_>,
    );
    PFN_vkCmdDrawIndexedIndirectCount2KHR(
        command_buffer: CommandBuffer,
        p_info: *const DrawIndirectCount2InfoKHR<'_>,
    );
    PFN_vkCmdBeginConditionalRendering2EXT(
        command_buffer: CommandBuffer,
        p_conditional_rendering_begin: *const ConditionalRenderingBeginInfo2EXT<'_>,
    );
    PFN_vkCmdBindTransformFeedbackBuffers2EXT(
        command_buffer: CommandBuffer,
        first_binding: u32,
        binding_count: u32,
        p_binding_infos: *const BindTransformFeedbackBuffer2InfoEXT<'_>,
    );
    PFN_vkCmdBeginTransformFeedback2EXT(
        command_buffer: CommandBuffer,
        first_counter_range: u32,
        counter_range_count: u32,
        p_counter_infos: *const BindTransformFeedbackBuffer2InfoEXT<'_>,
    );
    PFN_vkCmdEndTransformFeedback2EXT(
        command_buffer: CommandBuffer,
        first_counter_range: u32,
        counter_range_count: u32,
        p_counter_infos: *const BindTransformFeedbackBuffer2InfoEXT<'_>,
    );
    PFN_vkCmdDrawIndirectByteCount2EXT(
        command_buffer: CommandBuffer,
        instance_count: u32,
        first_instance: u32,
        p_counter_info: *const BindTransformFeedbackBuffer2InfoEXT<'_>,
        counter_offset: u32,
        vertex_stride: u32,
    );
    PFN_vkCmdDrawMeshTasksIndirect2EXT(
        command_buffer: CommandBuffer,
        p_info: *const DrawIndirect2InfoKHR<'_>,
    );
    PFN_vkCmdDrawMeshTasksIndirectCount2EXT(
        command_buffer: CommandBuffer,
        p_info: *const DrawIndirectCount2InfoKHR<'_>,
    );
    PFN_vkCreateAccelerationStructure2KHR(
        device: Device,
        p_create_info: *const AccelerationStructureCreateInfo2KHR<'_>,
        p_allocator: *const AllocationCallbacks<'_>,
        p_acceleration_structure: *mut AccelerationStructureKHR,
    ) -> Result;
}
