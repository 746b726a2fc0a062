//! Generated, nested and conditional commands, and indirect copies.

use hornito_registry::vk;

use super::Audit;
use crate::abi::Valid;

impl Audit {
    pub(crate) fn commands_layout(
        &self,
        info: &Valid<vk::IndirectCommandsLayoutCreateInfoEXT>,
        tokens: &[Valid<vk::IndirectCommandsLayoutTokenEXT>],
    ) {
        let review = self.review("vkCreateIndirectCommandsLayoutEXT");
        let properties = &self.description.properties;
        review.at_most(
            format_args!("a layout of {} tokens", info.token_count),
            info.token_count,
            "maxIndirectCommandsTokenCount",
            properties.max_indirect_commands_token_count,
        );
        review.at_most(
            format_args!("a stride of {} bytes", info.indirect_stride),
            info.indirect_stride,
            "maxIndirectCommandsIndirectStride",
            properties.max_indirect_commands_indirect_stride,
        );
        let offset = tokens.iter().map(|it| it.offset).max().unwrap_or(0);
        review.at_most(
            format_args!("a token at offset {offset}"),
            offset,
            "maxIndirectCommandsTokenOffset",
            properties.max_indirect_commands_token_offset,
        );
        review.feature(
            info.next::<vk::PipelineLayoutCreateInfo>().is_some(),
            "a chained pipeline layout",
            "dynamicGeneratedPipelineLayout",
        );
    }

    pub(crate) fn execution_set(&self, ty: vk::IndirectExecutionSetInfoTypeEXT, capacity: u32) {
        let review = self.review("vkCreateIndirectExecutionSetEXT");
        let properties = &self.description.properties;
        let what = format_args!("an execution set of {capacity} entries");
        if ty == vk::IndirectExecutionSetInfoTypeEXT::PIPELINES {
            let limit = properties.max_indirect_pipeline_count;
            review.at_most(what, capacity, "maxIndirectPipelineCount", limit);
        } else {
            let limit = properties.max_indirect_shader_object_count;
            review.at_most(what, capacity, "maxIndirectShaderObjectCount", limit);
        }
    }

    /// The command buffer that executes others `is_secondary`, and `is_conditional` at this point.
    pub(crate) fn executed_commands(&self, is_secondary: bool, is_conditional: bool) {
        let review = self.review("vkCmdExecuteCommands");
        let what = "a secondary command buffer that executes others";
        review.feature(is_secondary, what, "nestedCommandBuffer");
        let what = "a secondary command buffer under a condition";
        review.feature(is_conditional, what, "inheritedConditionalRendering");
    }

    pub(crate) fn indirect_copy(&self, command: &str, feature: &'static str) {
        self.review(command).feature(true, command, feature);
    }
}
