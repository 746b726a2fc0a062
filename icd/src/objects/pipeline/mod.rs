//! Compute pipelines.
//!
//! Creating a pipeline finds every reason to refuse its shader. Optimising the shader waits for its
//! first dispatch.

pub(crate) mod cache;
pub(crate) mod layout;
pub(crate) mod shader_module;

use std::sync::OnceLock;
use std::time::Instant;

use ash::vk;
use hornito_runtime::check::DeclaredUse;
use hornito_runtime::{PushWords, Shader, ShaderOptions};
use hornito_tools::policy;
use hornito_tools::settings::Settings;

use self::layout::BindingPlace;
use self::shader_module::Judged;
use crate::abi::{Allocator, Count, NewArray, Owned, Parent, Unused, Valid, object};
use crate::description::Description;
use crate::error::{Result, defect, refusal};
use crate::host;
use crate::host::tools::show_finding;
use crate::objects::audit::PipelineNotes;
use crate::objects::device::Device;

pub(crate) struct Pipeline {
    /// The shader, with the copies that the checker needs.
    pub(crate) code: policy::Pipeline,
    /// One for each of the shader's bindings.
    pub(crate) bindings: Vec<BindingPlace>,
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
        let settings = Settings::get();
        let options = ShaderOptions {
            entry_point: stage.p_name().text().into(),
            specialization: stage
                .p_specialization_info()
                .map_or(Ok(Vec::new()), specialization)?,
            subgroup_size: subgroup_size(device.description(), stage)?,
            engine: settings.engine,
            vectors: settings.vectors,
            optimize: settings.optimize,
            checks: Default::default(),
            seed: settings.seed,
            precision: settings.precision,
            has_maintenance8: device.enabled.features.maintenance8,
            has_heap_mappings: false,
        };
        let Judged { shader, notes } = shader_module::shader(device, stage, options)?;
        let layout = info.layout().get()?;
        let bindings = shader
            .bindings()
            .iter()
            .map(|binding| layout.locate(binding))
            .collect::<Result<_>>()?;
        Ok(Self {
            declared_use: OnceLock::new(),
            code: policy::Pipeline::new(shader),
            bindings,
            push_constants: layout.push_constants,
            notes,
        })
    }
}

/// The id and the value of each constant.
fn specialization(info: &Valid<vk::SpecializationInfo>) -> Result<Vec<(u32, u64)>> {
    let data = info.p_data()?;
    let constant = |entry: &Valid<vk::SpecializationMapEntry>| {
        let vk::SpecializationMapEntry {
            constant_id: id,
            offset,
            size,
        } = **entry;
        let Some(bytes) = data
            .get(offset as usize..)
            .and_then(|rest| rest.get(..size))
        else {
            return Err(refusal!(
                "specialization constant {id}, {size} bytes at offset {offset}, is outside its {} \
                 bytes of data",
                data.len()
            ));
        };
        let most_significant_first = bytes.iter().rev();
        let value = most_significant_first.fold(0, |value, &byte| value << 8 | u64::from(byte));
        Ok((id, value))
    };
    host::memory::collect(info.p_map_entries()?.iter().map(constant))
}

fn subgroup_size(
    description: &Description,
    stage: &Valid<vk::PipelineShaderStageCreateInfo>,
) -> Result<u32> {
    let required = stage.next::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>();
    let size = required.map_or(description.properties.subgroup_size, |required| {
        required.required_subgroup_size
    });
    let offered = description.subgroup_sizes();
    if !size.is_power_of_two() || !offered.contains(&size) {
        return Err(defect!(
            Limit,
            "subgroup size {size} is not among the powers of two in {offered:?}"
        ));
    }
    Ok(size)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn constants(entries: &[(u32, usize)]) -> Result<Vec<(u32, u64)>> {
        let entry = |&(offset, size)| vk::SpecializationMapEntry {
            constant_id: 5,
            offset,
            size,
        };
        let entries: Vec<_> = entries.iter().map(entry).collect();
        let info = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&[1, 2, 3, 4, 5, 6, 7, 8, 9]);
        // SAFETY: the structure points to data that outlives it.
        specialization(&unsafe { Valid::new(info) })
    }

    #[test]
    fn constants_are_little_endian_at_any_offset_and_size() {
        assert_eq!(
            constants(&[(3, 2), (1, 8)]).unwrap(),
            [(5, 0x0504), (5, 0x0908_0706_0504_0302)]
        );
    }

    #[test]
    fn a_constant_outside_the_data_is_refused() {
        assert!(constants(&[(6, 4)]).is_err());
        assert!(constants(&[(u32::MAX, usize::MAX)]).is_err());
    }
}
