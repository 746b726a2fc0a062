//! The pointers and handles in the app's structures that the driver follows.
//!
//! This is the one place that says which count belongs to which pointer. Each row gives a
//! [`Valid`] structure a method with the name of its field:
//!
//! | Row | The method gives |
//! |---|---|
//! | `layout: value T` | `&Valid<T>`, for a handle, a string or an inner structure |
//! | `p_info: pointer T` | `Result<&Valid<T>>`, which fails if the pointer is null |
//! | `p_info: optional_pointer T` | `Option<&Valid<T>>` |
//! | `p_items[count]: array T` | `Result<&[Valid<T>]>`, which fails if elements are missing |
//! | `p_items[count]: optional_array T` | `&[Valid<T>]`, which is empty if the pointer is null |
//! | `p_data[size]: bytes u8` | `Result<&[u8]>` |
//!
//! A field that Vulkan ignores in some cases may hold anything then, so it has no row. Its method
//! is written out below the table, and tests for those cases.

use std::ffi::c_char;

use hornito_registry::vk::{self, *};

use super::valid::slice;
use super::{Tags, TemplateData, Valid};
use crate::error::{Error, Result, refusal};

/// The error for a pointer that must not be null. It is named as in C, where ash calls it `field`.
#[cold]
fn missing(field: &str) -> Error {
    let mut words = field.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        name += &word[..1].to_uppercase();
        name += &word[1..];
    }
    refusal!("{name} is null")
}

/// Makes the methods of the table's rows.
///
/// # Safety
/// For each row, Vulkan requires in every valid structure that the field is null or valid, and that
/// an array has as many elements as its count says.
macro_rules! unsafe_fields {
    ($($structure:ty { $($field:ident $([$count:ident])?: $form:ident $type:ty),* $(,)? })*) => {
        $(impl Valid<$structure> { $(unsafe_fields!(@$form $field $($count)?: $type);)* })*
    };
    (@value $field:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> &Valid<$type> {
            // SAFETY: by its row, the field is valid.
            unsafe { Valid::from_ref(&self.$field) }
        }
    };
    (@pointer $field:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Result<&Valid<$type>> {
            // SAFETY: by its row, the pointer is null or valid.
            unsafe { array(self.$field, 1) }
                .and_then(<[_]>::first)
                .ok_or_else(|| missing(stringify!($field)))
        }
    };
    (@optional_pointer $field:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Option<&Valid<$type>> {
            // SAFETY: by its row, the pointer is null or valid.
            unsafe { array(self.$field, 1) }?.first()
        }
    };
    (@array $field:ident $count:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Result<&[Valid<$type>]> {
            // SAFETY: by its row, the array is null or as long as its count says.
            unsafe { array(self.$field, self.$count) }.ok_or_else(|| missing(stringify!($field)))
        }
    };
    (@optional_array $field:ident $count:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> &[Valid<$type>] {
            // SAFETY: by its row, the array is null or as long as its count says.
            unsafe { array(self.$field, self.$count) }.unwrap_or_default()
        }
    };
    (@bytes $field:ident $size:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Result<&[$type]> {
            // SAFETY: by its row, the data is null or as long as its size says.
            unsafe { slice(self.$field.cast(), self.$size as usize) }
                .ok_or_else(|| missing(stringify!($field)))
        }
    };
}

/// # Safety
/// `start` is null, or points to `count` valid values that outlive `'a`, or `count` is zero.
unsafe fn array<'a, T>(start: *const T, count: u32) -> Option<&'a [Valid<T>]> {
    // SAFETY: `slice` requires the same, and `Valid` is transparent.
    unsafe { slice(start.cast(), count as usize) }
}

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

fn takes_sampler(ty: DescriptorType) -> bool {
    matches!(
        ty,
        DescriptorType::SAMPLER | DescriptorType::COMBINED_IMAGE_SAMPLER
    )
}

impl Valid<DescriptorSetLayoutBinding<'_>> {
    /// Empty if the binding has none, or is of a type that takes no sampler.
    pub(crate) fn p_immutable_samplers(&self) -> &[Valid<Sampler>] {
        if !takes_sampler(self.descriptor_type) {
            return &[];
        }
        // SAFETY: for these types, the pointer is null or there is a sampler for each descriptor.
        unsafe { array(self.p_immutable_samplers, self.descriptor_count) }.unwrap_or_default()
    }
}

impl Valid<FramebufferCreateInfo<'_>> {
    /// Empty if the framebuffer is imageless.
    pub(crate) fn p_attachments(&self) -> Result<&[Valid<ImageView>]> {
        if self.flags.contains(FramebufferCreateFlags::IMAGELESS) {
            return Ok(&[]);
        }
        // SAFETY: without that flag, the array is null or as long as its count says.
        unsafe { array(self.p_attachments, self.attachment_count) }
            .ok_or_else(|| missing("p_attachments"))
    }
}

impl Valid<RenderingAttachmentInfo<'_>> {
    /// The view that the attachment is resolved into, if any.
    pub(crate) fn resolve_image_view(&self) -> Option<&Valid<ImageView>> {
        let is_used = self.resolve_mode != ResolveModeFlags::NONE
            && self.image_view != ImageView::null()
            && self.resolve_image_view != ImageView::null();
        // SAFETY: the handle is valid if there is a resolve.
        is_used.then(|| unsafe { Valid::from_ref(&self.resolve_image_view) })
    }
}

impl Valid<PushDescriptorSetWithTemplateInfoKHR<'_>> {
    pub(crate) fn p_data(&self) -> TemplateData<'_> {
        // SAFETY: in a valid structure, the data is laid out as its template says.
        unsafe { TemplateData::new(self.descriptor_update_template, self.p_data) }
    }
}

impl Valid<DebugUtilsObjectNameInfoEXT<'_>> {
    /// The tags of the object, unless its handle may be the loader's.
    pub(crate) fn object_tags(&self) -> Result<Option<&Tags>> {
        match self.object_type {
            // The loader has handles of its own for these, and not all its versions unwrap them.
            ObjectType::UNKNOWN
            | ObjectType::INSTANCE
            | ObjectType::PHYSICAL_DEVICE
            | ObjectType::SURFACE_KHR
            | ObjectType::DEBUG_UTILS_MESSENGER_EXT
            | ObjectType::DEBUG_REPORT_CALLBACK_EXT => Ok(None),
            // SAFETY: a valid handle of any other type comes from this driver.
            _ => unsafe { Tags::of(self.object_handle) }.map(Some),
        }
    }
}

impl<'a> Valid<IndirectExecutionSetCreateInfoEXT<'a>> {
    pub(crate) fn p_pipeline_info(
        &self,
    ) -> Option<&Valid<IndirectExecutionSetPipelineInfoEXT<'a>>> {
        let has_it = self.ty == IndirectExecutionSetInfoTypeEXT::PIPELINES;
        // SAFETY: every member of the union is a pointer, and this one is followed only if the type selects it.
        unsafe { array(self.info.p_pipeline_info, has_it.into()) }?.first()
    }

    pub(crate) fn p_shader_info(&self) -> Option<&Valid<IndirectExecutionSetShaderInfoEXT<'a>>> {
        let has_it = self.ty == IndirectExecutionSetInfoTypeEXT::SHADER_OBJECTS;
        // SAFETY: as above.
        unsafe { array(self.info.p_shader_info, has_it.into()) }?.first()
    }
}

impl Valid<IndirectCommandsLayoutTokenEXT<'_>> {
    pub(crate) fn p_push_constant(&self) -> Option<&Valid<IndirectCommandsPushConstantTokenEXT>> {
        let has_it = matches!(
            self.ty,
            IndirectCommandsTokenTypeEXT::PUSH_CONSTANT
                | IndirectCommandsTokenTypeEXT::SEQUENCE_INDEX
                | INDIRECT_COMMANDS_TOKEN_TYPE_PUSH_DATA_EXT
                | INDIRECT_COMMANDS_TOKEN_TYPE_PUSH_DATA_SEQUENCE_INDEX_EXT
        );
        // SAFETY: every member of the union is a pointer, and this one is followed only if the type selects it.
        unsafe { array(self.data.p_push_constant, has_it.into()) }?.first()
    }
}

impl Valid<DebugMarkerObjectNameInfoEXT<'_>> {
    /// The tags of the object, unless its handle may be the loader's.
    pub(crate) fn object_tags(&self) -> Result<Option<&Tags>> {
        use DebugReportObjectTypeEXT as Type;
        match self.object_type {
            Type::UNKNOWN
            | Type::INSTANCE
            | Type::PHYSICAL_DEVICE
            | Type::SURFACE_KHR
            | Type::DEBUG_REPORT_CALLBACK_EXT => Ok(None),
            // SAFETY: a valid handle of any other type comes from this driver.
            _ => unsafe { Tags::of(self.object) }.map(Some),
        }
    }
}

impl Valid<BindMemoryStatusKHR<'_>> {
    /// Tells the app how its bind went.
    pub(crate) fn set_result(&self, result: vk::Result) {
        if !self.p_result.is_null() {
            // SAFETY: a valid status points to a writable result.
            unsafe { self.p_result.write(result) };
        }
    }
}

impl Valid<PipelineCreationFeedbackCreateInfo<'_>> {
    /// Gives the same feedback for the pipeline and for its one stage.
    pub(crate) fn set_feedback(&self, feedback: PipelineCreationFeedback) {
        let has_stage = self.pipeline_stage_creation_feedback_count > 0;
        let stage = has_stage.then_some(self.p_pipeline_stage_creation_feedbacks);
        for out in stage.into_iter().chain([self.p_pipeline_creation_feedback]) {
            if !out.is_null() {
                // SAFETY: a valid request points to writable feedback, for the pipeline and for
                // each stage that it counts.
                unsafe { out.write(feedback) };
            }
        }
    }
}
