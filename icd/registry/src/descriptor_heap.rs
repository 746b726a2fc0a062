//! `VK_EXT_descriptor_heap`.

use std::ffi::c_void;

use crate::vk::*;

constants! {
    BUFFER_USAGE_DESCRIPTOR_HEAP_BIT_EXT: BufferUsageFlags = 1 << 28;
    BUFFER_USAGE_2_DESCRIPTOR_HEAP_BIT_EXT: BufferUsageFlags2KHR = 1 << 28;
    PIPELINE_CREATE_2_DESCRIPTOR_HEAP_BIT_EXT: PipelineCreateFlags2KHR = 1 << 36;
    ACCESS_2_SAMPLER_HEAP_READ_BIT_EXT: AccessFlags2 = 1 << 57;
    ACCESS_2_RESOURCE_HEAP_READ_BIT_EXT: AccessFlags2 = 1 << 58;
    INDIRECT_COMMANDS_TOKEN_TYPE_PUSH_DATA_EXT: IndirectCommandsTokenTypeEXT = 1_000_135_000;
    INDIRECT_COMMANDS_TOKEN_TYPE_PUSH_DATA_SEQUENCE_INDEX_EXT: IndirectCommandsTokenTypeEXT = 1_000_135_001;
    SHADER_CREATE_DESCRIPTOR_HEAP_BIT_EXT: ShaderCreateFlagsEXT = 1 << 10;
    DESCRIPTOR_MAPPING_SOURCE_HEAP_WITH_SHADER_RECORD_INDEX_EXT: DescriptorMappingSourceEXT = 8;
    DESCRIPTOR_MAPPING_SOURCE_SHADER_RECORD_DATA_EXT: DescriptorMappingSourceEXT = 9;
    DESCRIPTOR_MAPPING_SOURCE_SHADER_RECORD_ADDRESS_EXT: DescriptorMappingSourceEXT = 10;
    SPIRV_RESOURCE_TYPE_ACCELERATION_STRUCTURE_BIT_EXT: SpirvResourceTypeFlagsEXT = 1 << 8;
}

handles! {
    TensorARM = 1_000_460_000;
}

enumerations! {
    DescriptorMappingSourceEXT: i32 {
        HEAP_WITH_CONSTANT_OFFSET = 0,
        HEAP_WITH_PUSH_INDEX = 1,
        HEAP_WITH_INDIRECT_INDEX = 2,
        HEAP_WITH_INDIRECT_INDEX_ARRAY = 3,
        RESOURCE_HEAP_DATA = 4,
        PUSH_DATA = 5,
        PUSH_ADDRESS = 6,
        INDIRECT_ADDRESS = 7,
    }
}

flags! {
    SpirvResourceTypeFlagsEXT: u32 {
        ALL = 0x7FFFFFFF,
        SAMPLER = 1 << 0,
        SAMPLED_IMAGE = 1 << 1,
        READ_ONLY_IMAGE = 1 << 2,
        READ_WRITE_IMAGE = 1 << 3,
        COMBINED_SAMPLED_IMAGE = 1 << 4,
        UNIFORM_BUFFER = 1 << 5,
        READ_ONLY_STORAGE_BUFFER = 1 << 6,
        READ_WRITE_STORAGE_BUFFER = 1 << 7,
    }
    TensorViewCreateFlagsARM: u64 {}
}

structures! {
    HostAddressRangeEXT { address: *mut c_void, size: usize }
    HostAddressRangeConstEXT { address: *const c_void, size: usize }
    DeviceAddressRangeKHR { address: DeviceAddress, size: DeviceSize }
    DescriptorMappingSourceConstantOffsetEXT<'a> {
        heap_offset: u32,
        heap_array_stride: u32,
        p_embedded_sampler: *const SamplerCreateInfo<'a>,
        sampler_heap_offset: u32,
        sampler_heap_array_stride: u32,
    }
    DescriptorMappingSourcePushIndexEXT<'a> {
        heap_offset: u32,
        push_offset: u32,
        heap_index_stride: u32,
        heap_array_stride: u32,
        p_embedded_sampler: *const SamplerCreateInfo<'a>,
        use_combined_image_sampler_index: Bool32,
        sampler_heap_offset: u32,
        sampler_push_offset: u32,
        sampler_heap_index_stride: u32,
        sampler_heap_array_stride: u32,
    }
    DescriptorMappingSourceIndirectIndexEXT<'a> {
        heap_offset: u32,
        push_offset: u32,
        address_offset: u32,
        heap_index_stride: u32,
        heap_array_stride: u32,
        p_embedded_sampler: *const SamplerCreateInfo<'a>,
        use_combined_image_sampler_index: Bool32,
        sampler_heap_offset: u32,
        sampler_push_offset: u32,
        sampler_address_offset: u32,
        sampler_heap_index_stride: u32,
        sampler_heap_array_stride: u32,
    }
    DescriptorMappingSourceHeapDataEXT { heap_offset: u32, push_offset: u32 }
    DescriptorMappingSourceIndirectAddressEXT { push_offset: u32, address_offset: u32 }
    DescriptorMappingSourceShaderRecordIndexEXT<'a> {
        heap_offset: u32,
        shader_record_offset: u32,
        heap_index_stride: u32,
        heap_array_stride: u32,
        p_embedded_sampler: *const SamplerCreateInfo<'a>,
        use_combined_image_sampler_index: Bool32,
        sampler_heap_offset: u32,
        sampler_shader_record_offset: u32,
        sampler_heap_index_stride: u32,
        sampler_heap_array_stride: u32,
    }
    DescriptorMappingSourceIndirectIndexArrayEXT<'a> {
        heap_offset: u32,
        push_offset: u32,
        address_offset: u32,
        heap_index_stride: u32,
        p_embedded_sampler: *const SamplerCreateInfo<'a>,
        use_combined_image_sampler_index: Bool32,
        sampler_heap_offset: u32,
        sampler_push_offset: u32,
        sampler_address_offset: u32,
        sampler_heap_index_stride: u32,
    }
}

tagged_structures! {
    TexelBufferDescriptorInfoEXT = 1_000_135_000 {
        format: Format,
        address_range: DeviceAddressRangeKHR,
    }
    ImageDescriptorInfoEXT = 1_000_135_001 {
        p_view: *const ImageViewCreateInfo<'a>,
        layout: ImageLayout,
    }
    ResourceDescriptorInfoEXT = 1_000_135_002 {
        ty: DescriptorType,
        data: ResourceDescriptorDataEXT<'a>,
    }
    BindHeapInfoEXT = 1_000_135_003 {
        heap_range: DeviceAddressRangeKHR,
        reserved_range_offset: DeviceSize,
        reserved_range_size: DeviceSize,
    }
    PushDataInfoEXT = 1_000_135_004 { offset: u32, data: HostAddressRangeConstEXT }
    DescriptorSetAndBindingMappingEXT = 1_000_135_005 {
        descriptor_set: u32,
        first_binding: u32,
        binding_count: u32,
        resource_mask: SpirvResourceTypeFlagsEXT,
        source: DescriptorMappingSourceEXT,
        source_data: DescriptorMappingSourceDataEXT<'a>,
    }
    ShaderDescriptorSetAndBindingMappingInfoEXT = 1_000_135_006, ExtendsPipelineShaderStageCreateInfo, ExtendsShaderCreateInfoEXT {
        mapping_count: u32,
        p_mappings: *const DescriptorSetAndBindingMappingEXT<'a>,
    }
    OpaqueCaptureDataCreateInfoEXT = 1_000_135_007, ExtendsImageCreateInfo {
        p_data: *const HostAddressRangeConstEXT,
    }
    PhysicalDeviceDescriptorHeapFeaturesEXT = 1_000_135_009, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        descriptor_heap: Bool32,
        descriptor_heap_capture_replay: Bool32,
    }
    PhysicalDeviceDescriptorHeapPropertiesEXT = 1_000_135_008, ExtendsPhysicalDeviceProperties2 {
        sampler_heap_alignment: DeviceSize,
        resource_heap_alignment: DeviceSize,
        max_sampler_heap_size: DeviceSize,
        max_resource_heap_size: DeviceSize,
        min_sampler_heap_reserved_range: DeviceSize,
        min_sampler_heap_reserved_range_with_embedded: DeviceSize,
        min_resource_heap_reserved_range: DeviceSize,
        sampler_descriptor_size: DeviceSize,
        image_descriptor_size: DeviceSize,
        buffer_descriptor_size: DeviceSize,
        sampler_descriptor_alignment: DeviceSize,
        image_descriptor_alignment: DeviceSize,
        buffer_descriptor_alignment: DeviceSize,
        max_push_data_size: DeviceSize,
        image_capture_replay_opaque_data_size: usize,
        max_descriptor_heap_embedded_samplers: u32,
        sampler_ycbcr_conversion_count: u32,
        sparse_descriptor_heaps: Bool32,
        protected_descriptor_heaps: Bool32,
    }
    CommandBufferInheritanceDescriptorHeapInfoEXT = 1_000_135_010, ExtendsCommandBufferInheritanceInfo {
        p_sampler_heap_bind_info: *const BindHeapInfoEXT<'a>,
        p_resource_heap_bind_info: *const BindHeapInfoEXT<'a>,
    }
    SamplerCustomBorderColorIndexCreateInfoEXT = 1_000_135_011, ExtendsSamplerCreateInfo {
        index: u32,
    }
    TensorViewCreateInfoARM = 1_000_460_001 {
        flags: TensorViewCreateFlagsARM,
        tensor: TensorARM,
        format: Format,
    }
}

unions! {
    ResourceDescriptorDataEXT<'a> {
        p_image: *const ImageDescriptorInfoEXT<'a>,
        p_texel_buffer: *const TexelBufferDescriptorInfoEXT<'a>,
        p_address_range: *const DeviceAddressRangeKHR,
        p_tensor_arm: *const TensorViewCreateInfoARM<'a>,
    }
    DescriptorMappingSourceDataEXT<'a> {
        constant_offset: DescriptorMappingSourceConstantOffsetEXT<'a>,
        push_index: DescriptorMappingSourcePushIndexEXT<'a>,
        indirect_index: DescriptorMappingSourceIndirectIndexEXT<'a>,
        indirect_index_array: DescriptorMappingSourceIndirectIndexArrayEXT<'a>,
        heap_data: DescriptorMappingSourceHeapDataEXT,
        push_data_offset: u32,
        push_address_offset: u32,
        indirect_address: DescriptorMappingSourceIndirectAddressEXT,
        shader_record_index: DescriptorMappingSourceShaderRecordIndexEXT<'a>,
        shader_record_data_offset: u32,
        shader_record_address_offset: u32,
    }
}

commands! {
    PFN_vkWriteSamplerDescriptorsEXT(
        device: Device,
        sampler_count: u32,
        p_samplers: *const SamplerCreateInfo<'_>,
        p_descriptors: *const HostAddressRangeEXT,
    ) -> Result;
    PFN_vkWriteResourceDescriptorsEXT(
        device: Device,
        resource_count: u32,
        p_resources: *const ResourceDescriptorInfoEXT<'_>,
        p_descriptors: *const HostAddressRangeEXT,
    ) -> Result;
    PFN_vkCmdBindSamplerHeapEXT(
        command_buffer: CommandBuffer,
        p_bind_info: *const BindHeapInfoEXT<'_>,
    );
    PFN_vkCmdBindResourceHeapEXT(
        command_buffer: CommandBuffer,
        p_bind_info: *const BindHeapInfoEXT<'_>,
    );
    PFN_vkCmdPushDataEXT(
        command_buffer: CommandBuffer,
        p_push_data_info: *const PushDataInfoEXT<'_>,
    );
    PFN_vkGetImageOpaqueCaptureDataEXT(
        device: Device,
        image_count: u32,
        p_images: *const Image,
        p_datas: *mut HostAddressRangeEXT,
    ) -> Result;
    PFN_vkGetPhysicalDeviceDescriptorSizeEXT(
        physical_device: PhysicalDevice,
        descriptor_type: DescriptorType,
    ) -> DeviceSize;
    PFN_vkRegisterCustomBorderColorEXT(
        device: Device,
        p_border_color: *const SamplerCustomBorderColorCreateInfoEXT<'_>,
        request_index: Bool32,
        p_index: *mut u32,
    ) -> Result;
    PFN_vkUnregisterCustomBorderColorEXT(device: Device, index: u32);
}
