//! The fields that are valid in every valid structure.

use std::ffi::c_char;

use hornito_registry::vk::*;

use super::{array, missing};
use crate::abi::Valid;
use crate::abi::valid::slice;
use crate::error::Result;

// SAFETY: each count is the `len` that Vulkan's registry gives the pointer, and no field here is
// ever ignored.
unsafe_fields! {
    AccelerationStructureBuildGeometryInfoKHR<'_> {
        dst_acceleration_structure: value AccelerationStructureKHR,
    }
    AccelerationStructureCreateInfoKHR<'_> { buffer: value Buffer }
    AccelerationStructureDeviceAddressInfoKHR<'_> {
        acceleration_structure: value AccelerationStructureKHR,
    }
    CopyAccelerationStructureInfoKHR<'_> {
        src: value AccelerationStructureKHR,
        dst: value AccelerationStructureKHR,
    }
    CopyAccelerationStructureToMemoryInfoKHR<'_> { src: value AccelerationStructureKHR }
    CopyMemoryToAccelerationStructureInfoKHR<'_> { dst: value AccelerationStructureKHR }

    ApplicationInfo<'_> {
        p_application_name: value *const c_char,
        p_engine_name: value *const c_char,
    }
    BindBufferMemoryInfo<'_> { buffer: value Buffer, memory: value DeviceMemory }
    BindDescriptorSetsInfoKHR<'_> {
        p_descriptor_sets[descriptor_set_count]: array DescriptorSet,
        p_dynamic_offsets[dynamic_offset_count]: array u32,
    }
    BindImageMemoryInfo<'_> { image: value Image, memory: value DeviceMemory }
    BindSparseInfo<'_> {
        p_wait_semaphores[wait_semaphore_count]: array Semaphore,
        p_buffer_binds[buffer_bind_count]: array SparseBufferMemoryBindInfo<'_>,
        p_image_opaque_binds[image_opaque_bind_count]: array SparseImageOpaqueMemoryBindInfo<'_>,
        p_image_binds[image_bind_count]: array SparseImageMemoryBindInfo<'_>,
        p_signal_semaphores[signal_semaphore_count]: array Semaphore,
    }
    BlitImageInfo2<'_> {
        src_image: value Image,
        dst_image: value Image,
        p_regions[region_count]: array ImageBlit2<'_>,
    }
    BufferDeviceAddressInfo<'_> { buffer: value Buffer }
    BufferMemoryBarrier<'_> { buffer: value Buffer }
    BufferMemoryBarrier2<'_> { buffer: value Buffer }
    BufferMemoryRequirementsInfo2<'_> { buffer: value Buffer }
    BufferViewCreateInfo<'_> { buffer: value Buffer }
    CommandBufferAllocateInfo<'_> { command_pool: value CommandPool }
    CommandBufferSubmitInfo<'_> { command_buffer: value CommandBuffer }
    ComputePipelineCreateInfo<'_> {
        stage: value PipelineShaderStageCreateInfo<'_>,
        layout: value PipelineLayout,
    }
    ConditionalRenderingBeginInfoEXT<'_> { buffer: value Buffer }
    CopyBufferInfo2<'_> {
        src_buffer: value Buffer,
        dst_buffer: value Buffer,
        p_regions[region_count]: array BufferCopy2<'_>,
    }
    CopyBufferToImageInfo2<'_> {
        src_buffer: value Buffer,
        dst_image: value Image,
        p_regions[region_count]: array BufferImageCopy2<'_>,
    }
    CopyDescriptorSet<'_> { src_set: value DescriptorSet, dst_set: value DescriptorSet }
    CopyDeviceMemoryImageInfoKHR<'_> {
        image: value Image,
        p_regions[region_count]: array DeviceMemoryImageCopyKHR<'_>,
    }
    CopyDeviceMemoryInfoKHR<'_> { p_regions[region_count]: array DeviceMemoryCopyKHR<'_> }
    CopyImageToImageInfoEXT<'_> {
        src_image: value Image,
        dst_image: value Image,
        p_regions[region_count]: array ImageCopy2<'_>,
    }
    CopyImageToMemoryInfoEXT<'_> {
        src_image: value Image,
        p_regions[region_count]: array ImageToMemoryCopyEXT<'_>,
    }
    CopyMemoryToImageInfoEXT<'_> {
        dst_image: value Image,
        p_regions[region_count]: array MemoryToImageCopyEXT<'_>,
    }
    CopyImageInfo2<'_> {
        src_image: value Image,
        dst_image: value Image,
        p_regions[region_count]: array ImageCopy2<'_>,
    }
    CopyImageToBufferInfo2<'_> {
        src_image: value Image,
        dst_buffer: value Buffer,
        p_regions[region_count]: array BufferImageCopy2<'_>,
    }
    CopyMemoryToImageIndirectInfoKHR<'_> {
        dst_image: value Image,
        p_image_subresources[copy_count]: array ImageSubresourceLayers,
    }
    DebugMarkerObjectNameInfoEXT<'_> { p_object_name: value *const c_char }
    DebugUtilsObjectNameInfoEXT<'_> { p_object_name: value *const c_char }
    DependencyInfo<'_> {
        p_memory_barriers[memory_barrier_count]: array MemoryBarrier2<'_>,
        p_buffer_memory_barriers[buffer_memory_barrier_count]: array BufferMemoryBarrier2<'_>,
        p_image_memory_barriers[image_memory_barrier_count]: array ImageMemoryBarrier2<'_>,
    }
    BindDescriptorBufferEmbeddedSamplersInfoEXT<'_> { layout: value PipelineLayout }
    CommandBufferInheritanceDescriptorHeapInfoEXT<'_> {
        p_sampler_heap_bind_info: optional_pointer BindHeapInfoEXT<'_>,
        p_resource_heap_bind_info: optional_pointer BindHeapInfoEXT<'_>,
    }
    SetDescriptorBufferOffsetsInfoEXT<'_> {
        p_buffer_indices[set_count]: array u32,
        p_offsets[set_count]: array DeviceSize,
    }
    ShaderDescriptorSetAndBindingMappingInfoEXT<'_> {
        p_mappings[mapping_count]: array DescriptorSetAndBindingMappingEXT<'_>,
    }
    DescriptorBufferInfo { buffer: value Buffer }
    DescriptorPoolCreateInfo<'_> { p_pool_sizes[pool_size_count]: array DescriptorPoolSize }
    DescriptorSetAllocateInfo<'_> {
        descriptor_pool: value DescriptorPool,
        p_set_layouts[descriptor_set_count]: array DescriptorSetLayout,
    }
    DescriptorSetLayoutBindingFlagsCreateInfo<'_> {
        p_binding_flags[binding_count]: array DescriptorBindingFlags,
    }
    DescriptorSetLayoutCreateInfo<'_> {
        p_bindings[binding_count]: array DescriptorSetLayoutBinding<'_>,
    }
    DescriptorSetVariableDescriptorCountAllocateInfo<'_> {
        p_descriptor_counts[descriptor_set_count]: array u32,
    }
    DescriptorUpdateTemplateCreateInfo<'_> {
        p_descriptor_update_entries[descriptor_update_entry_count]: array DescriptorUpdateTemplateEntry,
    }
    DeviceBufferMemoryRequirements<'_> { p_create_info: pointer BufferCreateInfo<'_> }
    DeviceCreateInfo<'_> {
        p_queue_create_infos[queue_create_info_count]: array DeviceQueueCreateInfo<'_>,
        pp_enabled_extension_names[enabled_extension_count]: array *const c_char,
        p_enabled_features: optional_pointer PhysicalDeviceFeatures,
    }
    DeviceGroupRenderPassBeginInfo<'_> {
        p_device_render_areas[device_render_area_count]: array Rect2D,
    }
    DeviceImageMemoryRequirements<'_> { p_create_info: pointer ImageCreateInfo<'_> }
    DeviceImageSubresourceInfoKHR<'_> {
        p_create_info: pointer ImageCreateInfo<'_>,
        p_subresource: pointer ImageSubresource2KHR<'_>,
    }
    GeneratedCommandsInfoEXT<'_> {
        indirect_execution_set: value IndirectExecutionSetEXT,
        indirect_commands_layout: value IndirectCommandsLayoutEXT,
    }
    GeneratedCommandsMemoryRequirementsInfoEXT<'_> {
        indirect_commands_layout: value IndirectCommandsLayoutEXT,
    }
    FenceGetFdInfoKHR<'_> { fence: value Fence }
    HostImageLayoutTransitionInfoEXT<'_> { image: value Image }
    ImageMemoryBarrier<'_> { image: value Image }
    ImageMemoryBarrier2<'_> { image: value Image }
    ImageMemoryRequirementsInfo2<'_> { image: value Image }
    ImageSparseMemoryRequirementsInfo2<'_> { image: value Image }
    ImageViewCreateInfo<'_> { image: value Image }
    IndirectCommandsLayoutCreateInfoEXT<'_> {
        p_tokens[token_count]: array IndirectCommandsLayoutTokenEXT<'_>,
    }
    IndirectExecutionSetPipelineInfoEXT<'_> { initial_pipeline: value Pipeline }
    IndirectExecutionSetShaderInfoEXT<'_> { p_initial_shaders[shader_count]: array ShaderEXT }
    ImportFenceFdInfoKHR<'_> { fence: value Fence }
    ImportSemaphoreFdInfoKHR<'_> { semaphore: value Semaphore }
    InstanceCreateInfo<'_> {
        p_application_info: optional_pointer ApplicationInfo<'_>,
        pp_enabled_layer_names[enabled_layer_count]: array *const c_char,
        pp_enabled_extension_names[enabled_extension_count]: array *const c_char,
    }
    MappedMemoryRange<'_> { memory: value DeviceMemory }
    MemoryGetFdInfoKHR<'_> { memory: value DeviceMemory }
    MemoryMapInfoKHR<'_> { memory: value DeviceMemory }
    MemoryRangeBarriersInfoKHR<'_> {
        p_memory_range_barriers[memory_range_barrier_count]: array MemoryRangeBarrierKHR<'_>,
    }
    MemoryUnmapInfoKHR<'_> { memory: value DeviceMemory }
    PipelineLayoutCreateInfo<'_> {
        p_set_layouts[set_layout_count]: array DescriptorSetLayout,
        p_push_constant_ranges[push_constant_range_count]: array PushConstantRange,
    }
    PipelineShaderStageCreateInfo<'_> {
        module: value ShaderModule,
        p_name: value *const c_char,
        p_specialization_info: optional_pointer SpecializationInfo<'_>,
    }
    PushConstantsInfoKHR<'_> { p_values[size]: bytes u8 }
    PushDescriptorSetInfoKHR<'_> {
        layout: value PipelineLayout,
        p_descriptor_writes[descriptor_write_count]: array WriteDescriptorSet<'_>,
    }
    PushDescriptorSetWithTemplateInfoKHR<'_> { layout: value PipelineLayout }
    RenderingAttachmentInfo<'_> { image_view: value ImageView }
    RenderingInfo<'_> {
        p_color_attachments[color_attachment_count]: array RenderingAttachmentInfo<'_>,
        p_depth_attachment: optional_pointer RenderingAttachmentInfo<'_>,
        p_stencil_attachment: optional_pointer RenderingAttachmentInfo<'_>,
    }
    RenderPassAttachmentBeginInfo<'_> { p_attachments[attachment_count]: array ImageView }
    RenderPassBeginInfo<'_> {
        render_pass: value RenderPass,
        framebuffer: value Framebuffer,
        p_clear_values[clear_value_count]: optional_array ClearValue,
    }
    RenderPassCreateInfo<'_> {
        p_attachments[attachment_count]: array AttachmentDescription,
        p_subpasses[subpass_count]: array SubpassDescription<'_>,
        p_dependencies[dependency_count]: array SubpassDependency,
    }
    RenderPassCreateInfo2<'_> {
        p_attachments[attachment_count]: array AttachmentDescription2<'_>,
        p_subpasses[subpass_count]: array SubpassDescription2<'_>,
        p_dependencies[dependency_count]: array SubpassDependency2<'_>,
    }
    RenderPassMultiviewCreateInfo<'_> { p_view_masks[subpass_count]: array u32 }
    ResolveImageInfo2<'_> {
        src_image: value Image,
        dst_image: value Image,
        p_regions[region_count]: array ImageResolve2<'_>,
    }
    SamplerYcbcrConversionInfo<'_> { conversion: value SamplerYcbcrConversion }
    SemaphoreGetFdInfoKHR<'_> { semaphore: value Semaphore }
    SemaphoreSignalInfo<'_> { semaphore: value Semaphore }
    SemaphoreSubmitInfo<'_> { semaphore: value Semaphore }
    SemaphoreWaitInfo<'_> {
        p_semaphores[semaphore_count]: array Semaphore,
        p_values[semaphore_count]: array u64,
    }
    ShaderCreateInfoEXT<'_> {
        p_code[code_size]: bytes u8,
        p_name: value *const c_char,
        p_set_layouts[set_layout_count]: array DescriptorSetLayout,
        p_push_constant_ranges[push_constant_range_count]: array PushConstantRange,
        p_specialization_info: optional_pointer SpecializationInfo<'_>,
    }
    ShaderModuleCreateInfo<'_> { p_code[code_size]: bytes u8 }
    SparseBufferMemoryBindInfo<'_> {
        buffer: value Buffer,
        p_binds[bind_count]: array SparseMemoryBind,
    }
    SparseImageMemoryBind { memory: value DeviceMemory }
    SparseImageMemoryBindInfo<'_> {
        image: value Image,
        p_binds[bind_count]: array SparseImageMemoryBind,
    }
    SparseImageOpaqueMemoryBindInfo<'_> {
        image: value Image,
        p_binds[bind_count]: array SparseMemoryBind,
    }
    SparseMemoryBind { memory: value DeviceMemory }
    SpecializationInfo<'_> {
        p_map_entries[map_entry_count]: array SpecializationMapEntry,
        p_data[data_size]: bytes u8,
    }
    SubmitInfo<'_> {
        p_wait_semaphores[wait_semaphore_count]: array Semaphore,
        p_wait_dst_stage_mask[wait_semaphore_count]: optional_array PipelineStageFlags,
        p_command_buffers[command_buffer_count]: array CommandBuffer,
        p_signal_semaphores[signal_semaphore_count]: array Semaphore,
    }
    SubmitInfo2<'_> {
        p_wait_semaphore_infos[wait_semaphore_info_count]: array SemaphoreSubmitInfo<'_>,
        p_command_buffer_infos[command_buffer_info_count]: array CommandBufferSubmitInfo<'_>,
        p_signal_semaphore_infos[signal_semaphore_info_count]: array SemaphoreSubmitInfo<'_>,
    }
    SubpassDescription<'_> {
        p_input_attachments[input_attachment_count]: array AttachmentReference,
        p_color_attachments[color_attachment_count]: array AttachmentReference,
        p_resolve_attachments[color_attachment_count]: optional_array AttachmentReference,
        p_depth_stencil_attachment: optional_pointer AttachmentReference,
    }
    SubpassDescription2<'_> {
        p_input_attachments[input_attachment_count]: array AttachmentReference2<'_>,
        p_color_attachments[color_attachment_count]: array AttachmentReference2<'_>,
        p_resolve_attachments[color_attachment_count]: optional_array AttachmentReference2<'_>,
        p_depth_stencil_attachment: optional_pointer AttachmentReference2<'_>,
    }
    SubpassDescriptionDepthStencilResolve<'_> {
        p_depth_stencil_resolve_attachment: optional_pointer AttachmentReference2<'_>,
    }
    TimelineSemaphoreSubmitInfo<'_> {
        p_wait_semaphore_values[wait_semaphore_value_count]: optional_array u64,
        p_signal_semaphore_values[signal_semaphore_value_count]: optional_array u64,
    }
    WriteDescriptorSet<'_> { dst_set: value DescriptorSet }
    WriteIndirectExecutionSetPipelineEXT<'_> { pipeline: value Pipeline }
    WriteIndirectExecutionSetShaderEXT<'_> { shader: value ShaderEXT }
}
