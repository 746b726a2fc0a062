//! Compute pipelines. Making one finds all that can refuse its shader, which is optimised when it
//! is first dispatched.

pub(crate) mod cache;
pub(crate) mod layout;
pub(crate) mod shader_module;

use std::sync::OnceLock;
use std::time::Instant;

use ash::vk;
use hornito_runtime::{PushWords, Shader, ShaderOptions};
use hornito_tools::settings::Settings;

use crate::abi::{Allocator, Count, NewArray, Owned, Parent, Unused, Valid, field, object};
use crate::descriptor::BindingLayout;
use crate::device::Device;
use crate::error::{Result, refusal};
use crate::host_memory;
use crate::profile::Profile;

pub(crate) struct Pipeline {
    pub(crate) shader: Shader,
    /// The shader with its checks, if it is to have any. That depends on the name that the app
    /// gives the pipeline. The second is for dispatches that cannot meet unwritten memory.
    pub(crate) checked: [OnceLock<Option<Shader>>; 2],
    pub(crate) prints: bool,
    /// For each of the shader's bindings, the number of its set and its place there.
    pub(crate) bindings: Vec<(usize, BindingLayout)>,
    /// The push constants that its layout lets it read.
    pub(crate) push_constants: PushWords,
}

object!(Pipeline, vk::Pipeline);

impl Pipeline {
    fn new(device: &Device, info: &Valid<vk::ComputePipelineCreateInfo>) -> Result<Self> {
        let (stage, settings) = (field!(info.stage), Settings::get());
        let options = ShaderOptions {
            entry_point: field!(stage.p_name).text().into(),
            specialization: field!(stage.p_specialization_info)
                .pointee()
                .map_or(Ok(Vec::new()), specialization)?,
            subgroup_size: subgroup_size(&device.profile, stage)?,
            engine: settings.engine,
            vectors: settings.vectors,
            optimize: settings.optimize,
            checks: Default::default(),
            seed: settings.seed,
            has_maintenance8: device.has_maintenance8,
        };
        let shader = shader_module::shader(stage, options)?;
        let layout = field!(info.layout).get()?;
        let bindings = shader
            .bindings()
            .iter()
            .map(|binding| layout.locate(binding))
            .collect::<Result<_>>()?;
        let push_constants = layout.push_constants;
        Ok(Self {
            checked: Default::default(),
            prints: shader.prints(),
            shader,
            bindings,
            push_constants,
        })
    }
}

fn specialization(info: &Valid<vk::SpecializationInfo>) -> Result<Vec<(u32, u64)>> {
    let data = field!(info.p_data[data_size] as bytes)?;
    let constant = |entry: &Valid<vk::SpecializationMapEntry>| {
        let vk::SpecializationMapEntry {
            constant_id: id,
            offset,
            size,
        } = **entry;
        let bytes = data.get(offset as usize..).and_then(|rest| rest.get(..size)).ok_or_else(|| {
            refusal!(
                "specialization constant {id}, {size} bytes at offset {offset}, is outside its {} bytes of data",
                data.len()
            )
        })?;
        Ok((
            id,
            bytes
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte)),
        ))
    };
    host_memory::collect(
        field!(info.p_map_entries[map_entry_count])?
            .iter()
            .map(constant),
    )
}

fn subgroup_size(
    profile: &Profile,
    stage: &Valid<vk::PipelineShaderStageCreateInfo>,
) -> Result<u32> {
    let required = stage.next::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>();
    let size = required.map_or(profile.subgroup_size, |required| {
        required.required_subgroup_size
    });
    if !size.is_power_of_two() || !profile.subgroup_sizes.contains(&size) {
        let offered = &profile.subgroup_sizes;
        return Err(refusal!(
            "subgroup size {size} is not among the powers of two in {offered:?}"
        ));
    }
    Ok(size)
}

fn give_feedback(info: &Valid<vk::ComputePipelineCreateInfo>, start: Instant) {
    let Some(request) = info.next::<vk::PipelineCreationFeedbackCreateInfo>() else {
        return;
    };
    let duration = start.elapsed().as_nanos() as u64;
    let stage = (request.pipeline_stage_creation_feedback_count > 0)
        .then_some(request.p_pipeline_stage_creation_feedbacks);
    for out in stage
        .into_iter()
        .chain([request.p_pipeline_creation_feedback])
        .filter(|out| !out.is_null())
    {
        // SAFETY: a valid request points to writable feedback, for the pipeline and for each stage
        // that it counts.
        unsafe {
            out.write(vk::PipelineCreationFeedback {
                flags: vk::PipelineCreationFeedbackFlags::VALID,
                duration,
            })
        };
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
                device
                    .messengers()
                    .report(error.about("vkCreateComputePipelines"));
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
