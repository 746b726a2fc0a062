//! Compute pipelines.
//!
//! Creating a pipeline finds every reason to refuse its shader. Optimising the shader waits for its
//! first dispatch.

mod binary;
pub(crate) mod cache;
pub(crate) mod layout;
pub(crate) mod shader_module;
pub(crate) mod shader_object;
pub(crate) mod stage;

use std::sync::OnceLock;
use std::time::Instant;

use hornito_registry::vk;
use hornito_runtime::check::DeclaredUse;
use hornito_runtime::{PushWords, Shader};
use hornito_tools::policy;

use self::layout::{BindingPlace, PipelineLayout};
use self::shader_module::Judged;
use self::stage::{Choices, Subgroups};
use crate::abi::{Allocator, Count, NewArray, Owned, Parent, Unused, Valid, object};
use crate::error::Result;
use crate::host::tools::show_finding;
use crate::objects::audit::PipelineNotes;
use crate::objects::descriptor::stored::{Mapping, Routes};
use crate::objects::device::Device;

pub(crate) struct Pipeline {
    /// The shader, with the copies that the checker needs.
    pub(crate) code: policy::Pipeline,
    /// One for each of the shader's bindings, or none if it uses heaps.
    pub(crate) bindings: Vec<BindingPlace>,
    /// Present if it finds descriptors in device memory.
    pub(crate) routes: Option<Routes>,
    /// The push constants that its layout lets it read.
    pub(crate) push_constants: PushWords,
    pub(crate) notes: PipelineNotes,
    declared_use: OnceLock<DeclaredUse>,
}

object!(Pipeline, vk::Pipeline);

impl Pipeline {
    pub(crate) fn shader(&self) -> &Shader {
        self.code.shader()
    }

    pub(crate) fn declared_use(&self) -> &DeclaredUse {
        self.declared_use
            .get_or_init(|| DeclaredUse::of(self.shader().module()))
    }

    fn new(device: &Device, info: &Valid<vk::ComputePipelineCreateInfo>) -> Result<Self> {
        if let Some(audit) = device.audit() {
            audit.pipeline(info);
        }
        let stage = info.stage();
        let subgroups = Subgroups::of_stage(stage);
        let flags = info.next::<vk::PipelineCreateFlags2CreateInfoKHR>();
        let uses_heaps = flags.is_some_and(|it| {
            it.flags
                .contains(vk::PIPELINE_CREATE_2_DESCRIPTOR_HEAP_BIT_EXT)
        });
        let mappings =
            uses_heaps.then(|| Mapping::all_of(device, "vkCreateComputePipelines", stage));
        let constants = stage.p_specialization_info();
        let choices = Choices::new(stage.p_name(), constants, subgroups, mappings.transpose()?)?;
        let judged = shader_module::shader(device, stage, &choices)?;
        match &choices.heap_mappings {
            Some(mappings) => Self::map(device, judged, mappings),
            None => Self::link(device, judged, info.layout().get()?),
        }
    }

    /// Finds the shader's bindings in `layout`.
    fn link(
        device: &Device,
        Judged { shader, notes }: Judged,
        layout: &PipelineLayout,
    ) -> Result<Self> {
        let bindings = shader
            .bindings()
            .iter()
            .map(|binding| layout.locate(binding))
            .collect::<Result<_>>()?;
        Ok(Self {
            declared_use: OnceLock::new(),
            routes: Routes::to_buffers(device, &shader, layout),
            code: policy::Pipeline::new(shader),
            bindings,
            push_constants: layout.push_constants,
            notes,
        })
    }

    /// Finds the shader's bindings in heaps.
    fn map(
        device: &Device,
        Judged { shader, notes }: Judged,
        mappings: &[Mapping],
    ) -> Result<Self> {
        Ok(Self {
            declared_use: OnceLock::new(),
            routes: Some(Routes::to_heaps(device, &shader, mappings)?),
            code: policy::Pipeline::new(shader),
            bindings: Vec::new(),
            push_constants: PushWords::ALL,
            notes,
        })
    }
}

fn give_feedback(info: &Valid<vk::ComputePipelineCreateInfo>, start: Instant) {
    if let Some(request) = info.next::<vk::PipelineCreationFeedbackCreateInfo>() {
        request.set_feedback(vk::PipelineCreationFeedback {
            flags: vk::PipelineCreationFeedbackFlags::VALID,
            duration: start.elapsed().as_nanos() as u64,
        });
    }
}

fn returns_early(info: &Valid<vk::ComputePipelineCreateInfo>) -> bool {
    match info.next::<vk::PipelineCreateFlags2CreateInfoKHR>() {
        Some(wide) => wide
            .flags
            .contains(vk::PipelineCreateFlags2KHR::EARLY_RETURN_ON_FAILURE),
        None => info
            .flags
            .contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE),
    }
}

/// Each pipeline that fails gets its own message and a null handle; the others are made.
pub(crate) fn create_compute(
    device: &Device,
    _: Unused<vk::PipelineCache>,
    _: Count,
    infos: &[Valid<vk::ComputePipelineCreateInfo>],
    allocator: Allocator,
    NewArray(handles): NewArray<vk::Pipeline>,
) -> vk::Result {
    let mut status = vk::Result::SUCCESS;
    for (info, handle) in infos.iter().zip(handles) {
        let start = Instant::now();
        match Pipeline::new(device, info).and_then(|pipeline| Owned::new(allocator, pipeline)) {
            Ok(pipeline) => {
                *handle = pipeline.into_handle();
                give_feedback(info, start);
            }
            Err(error) => {
                status = error.code;
                let command = "vkCreateComputePipelines";
                if !show_finding(device.messengers(), command, &error) {
                    device.messengers().report(error.about(command));
                }
                if returns_early(info) {
                    break;
                }
            }
        }
    }
    status
}
