//! The fields that are valid only in some cases, and those through which the driver answers.

use hornito_registry::vk::{self, *};

use super::{array, missing};
use crate::abi::{Tags, TemplateData, Valid};
use crate::error::Result;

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
