//! `VK_EXT_device_generated_commands`.

use crate::vk::*;

constants! {
    SHADER_CREATE_INDIRECT_BINDABLE_BIT_EXT: ShaderCreateFlagsEXT = 1 << 7;
    BUFFER_USAGE_2_PREPROCESS_BUFFER_BIT_EXT: BufferUsageFlags2KHR = 1 << 31;
    OBJECT_TYPE_INDIRECT_COMMANDS_LAYOUT_EXT: ObjectType = 1_000_572_000;
    OBJECT_TYPE_INDIRECT_EXECUTION_SET_EXT: ObjectType = 1_000_572_001;
    PIPELINE_CREATE_2_INDIRECT_BINDABLE_BIT_EXT: PipelineCreateFlags2KHR = 1 << 38;
}

handles! {
    IndirectCommandsLayoutEXT = 1_000_572_000;
    IndirectExecutionSetEXT = 1_000_572_001;
}

enumerations! {
    IndirectCommandsTokenTypeEXT: i32 {
        EXECUTION_SET = 0,
        PUSH_CONSTANT = 1,
        SEQUENCE_INDEX = 2,
        INDEX_BUFFER = 3,
        VERTEX_BUFFER = 4,
        DRAW_INDEXED = 5,
        DRAW = 6,
        DRAW_INDEXED_COUNT = 7,
        DRAW_COUNT = 8,
        DISPATCH = 9,
    }
    IndirectExecutionSetInfoTypeEXT: i32 { PIPELINES = 0, SHADER_OBJECTS = 1 }
}

flags! {
    IndirectCommandsLayoutUsageFlagsEXT: u32 {
        EXPLICIT_PREPROCESS = 1 << 0,
        UNORDERED_SEQUENCES = 1 << 1,
    }
    IndirectCommandsInputModeFlagsEXT: u32 {
        VULKAN_INDEX_BUFFER = 1 << 0,
        DXGI_INDEX_BUFFER = 1 << 1,
    }
}

structures! {
    DrawIndirectCountIndirectCommandEXT {
        buffer_address: DeviceAddress,
        stride: u32,
        command_count: u32,
    }
    IndirectCommandsVertexBufferTokenEXT { vertex_binding_unit: u32 }
    BindVertexBufferIndirectCommandEXT { buffer_address: DeviceAddress, size: u32, stride: u32 }
    IndirectCommandsIndexBufferTokenEXT { mode: IndirectCommandsInputModeFlagsEXT }
    BindIndexBufferIndirectCommandEXT {
        buffer_address: DeviceAddress,
        size: u32,
        index_type: IndexType,
    }
    IndirectCommandsPushConstantTokenEXT { update_range: PushConstantRange }
    IndirectCommandsExecutionSetTokenEXT {
        ty: IndirectExecutionSetInfoTypeEXT,
        shader_stages: ShaderStageFlags,
    }
}

tagged_structures! {
    PhysicalDeviceDeviceGeneratedCommandsFeaturesEXT = 1_000_572_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        device_generated_commands: Bool32,
        dynamic_generated_pipeline_layout: Bool32,
    }
    PhysicalDeviceDeviceGeneratedCommandsPropertiesEXT = 1_000_572_001, ExtendsPhysicalDeviceProperties2 {
        max_indirect_pipeline_count: u32,
        max_indirect_shader_object_count: u32,
        max_indirect_sequence_count: u32,
        max_indirect_commands_token_count: u32,
        max_indirect_commands_token_offset: u32,
        max_indirect_commands_indirect_stride: u32,
        supported_indirect_commands_input_modes: IndirectCommandsInputModeFlagsEXT,
        supported_indirect_commands_shader_stages: ShaderStageFlags,
        supported_indirect_commands_shader_stages_pipeline_binding: ShaderStageFlags,
        supported_indirect_commands_shader_stages_shader_binding: ShaderStageFlags,
        device_generated_commands_transform_feedback: Bool32,
        device_generated_commands_multi_draw_indirect_count: Bool32,
    }
    GeneratedCommandsMemoryRequirementsInfoEXT = 1_000_572_002 {
        indirect_execution_set: IndirectExecutionSetEXT,
        indirect_commands_layout: IndirectCommandsLayoutEXT,
        max_sequence_count: u32,
        max_draw_count: u32,
    }
    IndirectExecutionSetCreateInfoEXT = 1_000_572_003 {
        ty: IndirectExecutionSetInfoTypeEXT,
        info: IndirectExecutionSetInfoEXT<'a>,
    }
    IndirectExecutionSetPipelineInfoEXT = 1_000_572_010 {
        initial_pipeline: Pipeline,
        max_pipeline_count: u32,
    }
    IndirectExecutionSetShaderInfoEXT = 1_000_572_011 {
        shader_count: u32,
        p_initial_shaders: *const ShaderEXT,
        p_set_layout_infos: *const IndirectExecutionSetShaderLayoutInfoEXT<'a>,
        max_shader_count: u32,
        push_constant_range_count: u32,
        p_push_constant_ranges: *const PushConstantRange,
    }
    GeneratedCommandsInfoEXT = 1_000_572_004 {
        shader_stages: ShaderStageFlags,
        indirect_execution_set: IndirectExecutionSetEXT,
        indirect_commands_layout: IndirectCommandsLayoutEXT,
        indirect_address: DeviceAddress,
        indirect_address_size: DeviceSize,
        preprocess_address: DeviceAddress,
        preprocess_size: DeviceSize,
        max_sequence_count: u32,
        sequence_count_address: DeviceAddress,
        max_draw_count: u32,
    }
    WriteIndirectExecutionSetPipelineEXT = 1_000_572_008 { index: u32, pipeline: Pipeline }
    IndirectCommandsLayoutCreateInfoEXT = 1_000_572_006 {
        flags: IndirectCommandsLayoutUsageFlagsEXT,
        shader_stages: ShaderStageFlags,
        indirect_stride: u32,
        pipeline_layout: PipelineLayout,
        token_count: u32,
        p_tokens: *const IndirectCommandsLayoutTokenEXT<'a>,
    }
    IndirectCommandsLayoutTokenEXT = 1_000_572_007 {
        ty: IndirectCommandsTokenTypeEXT,
        data: IndirectCommandsTokenDataEXT,
        offset: u32,
    }
    IndirectExecutionSetShaderLayoutInfoEXT = 1_000_572_012 {
        set_layout_count: u32,
        p_set_layouts: *const DescriptorSetLayout,
    }
    GeneratedCommandsPipelineInfoEXT = 1_000_572_013 { pipeline: Pipeline }
    GeneratedCommandsShaderInfoEXT = 1_000_572_014 {
        shader_count: u32,
        p_shaders: *const ShaderEXT,
    }
    WriteIndirectExecutionSetShaderEXT = 1_000_572_009 { index: u32, shader: ShaderEXT }
}

unions! {
    IndirectExecutionSetInfoEXT<'a> {
        p_pipeline_info: *const IndirectExecutionSetPipelineInfoEXT<'a>,
        p_shader_info: *const IndirectExecutionSetShaderInfoEXT<'a>,
    }
    IndirectCommandsTokenDataEXT {
        p_push_constant: *const IndirectCommandsPushConstantTokenEXT,
        p_vertex_buffer: *const IndirectCommandsVertexBufferTokenEXT,
        p_index_buffer: *const IndirectCommandsIndexBufferTokenEXT,
        p_execution_set: *const IndirectCommandsExecutionSetTokenEXT,
    }
}

commands! {
    PFN_vkGetGeneratedCommandsMemoryRequirementsEXT(
        device: Device,
        p_info: *const GeneratedCommandsMemoryRequirementsInfoEXT<'_>,
        p_memory_requirements: *mut MemoryRequirements2<'_>,
    );
    PFN_vkCmdPreprocessGeneratedCommandsEXT(
        command_buffer: CommandBuffer,
        p_generated_commands_info: *const GeneratedCommandsInfoEXT<'_>,
        state_command_buffer: CommandBuffer,
    );
    PFN_vkCmdExecuteGeneratedCommandsEXT(
        command_buffer: CommandBuffer,
        is_preprocessed: Bool32,
        p_generated_commands_info: *const GeneratedCommandsInfoEXT<'_>,
    );
    PFN_vkCreateIndirectCommandsLayoutEXT(
        device: Device,
        p_create_info: *const IndirectCommandsLayoutCreateInfoEXT<'_>,
        p_allocator: *const AllocationCallbacks<'_>,
        p_indirect_commands_layout: *mut IndirectCommandsLayoutEXT,
    ) -> Result;
    PFN_vkDestroyIndirectCommandsLayoutEXT(
        device: Device,
        indirect_commands_layout: IndirectCommandsLayoutEXT,
        p_allocator: *const AllocationCallbacks<'_>,
    );
    PFN_vkCreateIndirectExecutionSetEXT(
        device: Device,
        p_create_info: *const IndirectExecutionSetCreateInfoEXT<'_>,
        p_allocator: *const AllocationCallbacks<'_>,
        p_indirect_execution_set: *mut IndirectExecutionSetEXT,
    ) -> Result;
    PFN_vkDestroyIndirectExecutionSetEXT(
        device: Device,
        indirect_execution_set: IndirectExecutionSetEXT,
        p_allocator: *const AllocationCallbacks<'_>,
    );
    PFN_vkUpdateIndirectExecutionSetPipelineEXT(
        device: Device,
        indirect_execution_set: IndirectExecutionSetEXT,
        execution_set_write_count: u32,
        p_execution_set_writes: *const WriteIndirectExecutionSetPipelineEXT<'_>,
    );
    PFN_vkUpdateIndirectExecutionSetShaderEXT(
        device: Device,
        indirect_execution_set: IndirectExecutionSetEXT,
        execution_set_write_count: u32,
        p_execution_set_writes: *const WriteIndirectExecutionSetShaderEXT<'_>,
    );
}
