//! Pipelines, and what their shaders need.
//!
//! A real driver may fail when the pipeline is created, so that is when its shader is judged. It
//! does not matter whether the pipeline is ever dispatched.

use ash::vk::{self, PipelineCreateFlags as Flags};
use hornito_runtime::check::{Finding, Kind};
use hornito_runtime::needs::Condition::{Extension, Feature, Version};
use hornito_runtime::needs::{Limits, Needs, TexelUse};
use hornito_runtime::{Module, Shader, ShaderOptions};
use hornito_tools::policy;
use parking_lot::Mutex;

use super::{Audit, report};
use crate::abi::Valid;
use crate::error::Result;
use crate::objects::pipeline::stage::Subgroups;

/// What is left to judge when a pipeline is dispatched.
#[derive(Default)]
pub(crate) struct PipelineNotes {
    pub(super) texel_uses: Vec<TexelUse>,
    /// Findings that wait for the pipeline's name, by which the settings may yet choose it.
    pub(super) held: Mutex<Vec<Finding>>,
}

impl Audit {
    pub(crate) fn pipeline(&self, info: &Valid<vk::ComputePipelineCreateInfo>) {
        let review = self.review("vkCreateComputePipelines");
        let stage = info.stage();
        let wide = info.next::<vk::PipelineCreateFlags2CreateInfoKHR>();
        if wide.is_some() {
            let what = "VkPipelineCreateFlags2CreateInfo";
            review.require(what, &[Version(4), Extension("VK_KHR_maintenance5")]);
        }
        // The newer flags have the older ones in their low bits.
        let flags = wide.map_or(info.flags, |it| Flags::from_raw(it.flags.as_raw() as u32));
        for flag in [
            Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED,
            Flags::EARLY_RETURN_ON_FAILURE,
        ] {
            let what = format_args!("a pipeline with the flag {flag:?}");
            review.feature(flags.contains(flag), what, "pipelineCreationCacheControl");
        }
        self.subgroups(review.command, Subgroups::of_stage(stage));
        let has_own_code = stage.module().optional().is_none()
            && stage.next::<vk::ShaderModuleCreateInfo>().is_some();
        review.feature(
            has_own_code,
            "a stage that has no shader module",
            "maintenance5",
        );

        let robustness = [info.next(), stage.next()];
        let is_robust = robustness.into_iter().flatten().any(chooses_robustness);
        review.feature(
            is_robust,
            "a pipeline's own robustness",
            "pipelineRobustness",
        );
    }

    pub(crate) fn subgroups(&self, command: &str, subgroups: Subgroups) {
        let review = self.review(command);
        let what = "a stage with the flag ALLOW_VARYING_SUBGROUP_SIZE";
        review.feature(subgroups.may_vary, what, "subgroupSizeControl");
        let what = "a stage with the flag REQUIRE_FULL_SUBGROUPS";
        review.feature(subgroups.are_full, what, "computeFullSubgroups");
        if subgroups.required_size.is_some() {
            let what = "a required subgroup size";
            review.require(what, &[Feature("subgroupSizeControl")]);
            let stages = self.description.properties.required_subgroup_size_stages;
            if self.enabled.features.subgroup_size_control
                && !stages.contains(vk::ShaderStageFlags::COMPUTE)
            {
                let message = format!(
                    "{what} needs COMPUTE in requiredSubgroupSizeStages, which the device does not offer"
                );
                review.report(Kind::Feature, message);
            }
        }
    }

    pub(crate) fn pipeline_cache(&self, info: &vk::PipelineCacheCreateInfo) {
        let flag = vk::PipelineCacheCreateFlags::EXTERNALLY_SYNCHRONIZED;
        self.review("vkCreatePipelineCache").feature(
            info.flags.contains(flag),
            format_args!("a cache with the flag {flag:?}"),
            "pipelineCreationCacheControl",
        );
    }

    /// Judges a shader, which the runtime has `made` or refused.
    pub(crate) fn shader(
        &self,
        subgroups: Subgroups,
        module: &Module,
        options: &ShaderOptions,
        made: &mut Result<Shader>,
    ) -> PipelineNotes {
        let needs = Needs::new(module, options);
        let mut findings = needs.past(&self.shader_limits(subgroups));
        if let Err(error) = made
            && !findings.is_empty()
        {
            // These findings give the cause of the refusal, and with its line.
            error.defect = None;
        }
        findings.extend(needs.lacking(self));
        let may_be_left_out = |shader: &Shader| !policy::is_chosen(shader, None);
        if !made.as_ref().is_ok_and(may_be_left_out) {
            for finding in findings.drain(..) {
                report(&self.messengers, &finding);
            }
        }
        PipelineNotes {
            texel_uses: needs.texel_uses(),
            held: findings.into(),
        }
    }

    fn shader_limits(&self, subgroups: Subgroups) -> Limits {
        let limits = self.description.limits();
        let properties = &self.description.properties;
        let required_subgroup_size = subgroups.required_size;
        let unrequired_size = if subgroups.may_vary {
            properties.max_subgroup_size
        } else {
            properties.subgroup_size
        };

        Limits {
            shared_memory: limits.max_compute_shared_memory_size,
            reserved_shared_memory: properties
                .cooperative_matrix_workgroup_scope_reserved_shared_memory,
            workgroup_size: limits.max_compute_work_group_size,
            invocations: limits.max_compute_work_group_invocations,
            push_constants: limits.max_push_constants_size,
            texel_offsets: limits.min_texel_offset..=limits.max_texel_offset as i32,
            gather_offsets: limits.min_texel_gather_offset..=limits.max_texel_gather_offset as i32,
            required_subgroup_size,
            subgroups: properties.max_compute_workgroup_subgroups,
            full_subgroup_size: subgroups
                .are_full
                .then(|| required_subgroup_size.unwrap_or(unrequired_size)),
        }
    }
}

fn chooses_robustness(info: &Valid<vk::PipelineRobustnessCreateInfoEXT>) -> bool {
    let buffers = [
        info.storage_buffers,
        info.uniform_buffers,
        info.vertex_inputs,
    ];
    buffers != [vk::PipelineRobustnessBufferBehaviorEXT::DEVICE_DEFAULT; 3]
        || info.images != vk::PipelineRobustnessImageBehaviorEXT::DEVICE_DEFAULT
}
