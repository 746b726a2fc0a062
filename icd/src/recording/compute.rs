//! Recording dispatches and their state. State for the graphics bind point is dropped, since
//! nothing can use it.

use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, PipelineBindPoint};
use hornito_runtime::check::Stages;

use super::buffer::{PushedSet, State};
use super::command::{Command, append};
use super::{CommandBuffer, stages};
use crate::abi::{Count, Shared, Template, TemplateData, Unused, Valid};
use crate::error::{Result, defect};
use crate::host;
use crate::objects::audit::refusal_past;
use crate::objects::buffer::{Buffer, bytes_of};
use crate::objects::descriptor::stored::StateKinds;
use crate::objects::descriptor::{Write, template};

use crate::objects::memory::Span;
use crate::objects::pipeline::Pipeline;
use crate::objects::pipeline::layout::PipelineLayout;

pub(crate) fn bind_pipeline(
    commands: &CommandBuffer,
    point: PipelineBindPoint,
    pipeline: &Shared<Pipeline>,
) -> Result {
    if point != PipelineBindPoint::COMPUTE {
        return Ok(());
    }
    commands.edit(|state| {
        let fetching = pipeline.routes.iter().map(|routes| routes.stages).collect();
        state.dispatch_stages = Some(stages::of_shader(pipeline.shader()).union(fetching));
        state
            .recording
            .push(Command::BindPipeline(pipeline.clone()))
    })
}

/// A null shader unbinds its stage, and no `shaders` at all unbind every one of `stages`.
pub(crate) fn bind_shaders(
    commands: &CommandBuffer,
    _: Count,
    stages: &[Valid<vk::ShaderStageFlags>],
    shaders: Option<&[Valid<vk::ShaderEXT>]>,
) -> Result {
    let is_compute = |stage: &Valid<_>| **stage == vk::ShaderStageFlags::COMPUTE;
    let Some(position) = stages.iter().position(is_compute) else {
        return Ok(());
    };
    match shaders.and_then(|shaders| shaders[position].optional()) {
        Some(shader) => bind_pipeline(commands, PipelineBindPoint::COMPUTE, &shader.pipeline),
        None => commands.edit(|state| {
            state.dispatch_stages = None;
            Ok(())
        }),
    }
}

/// The numbers of `count` sets, if the device has them all.
pub(super) fn set_numbers(
    commands: &CommandBuffer,
    first: u32,
    count: usize,
) -> Result<Range<usize>> {
    let numbers = first as usize..first as usize + count;
    let limit = commands.description.limits().max_bound_descriptor_sets as usize;
    if numbers.end > limit {
        let what = format_args!("a total of {} bound sets", numbers.end);
        return Err(refusal_past(
            vk::Result::ERROR_UNKNOWN,
            what,
            "maxBoundDescriptorSets",
            limit,
        ));
    }
    Ok(numbers)
}

pub(crate) fn bind_descriptor_sets(
    commands: &CommandBuffer,
    point: PipelineBindPoint,
    _: Unused<vk::PipelineLayout>,
    first: u32,
    _: Count,
    sets: &[Valid<vk::DescriptorSet>],
    _: Count,
    dynamic_offsets: &[Valid<u32>],
) -> Result {
    if point != PipelineBindPoint::COMPUTE {
        return Ok(());
    }
    let numbers = set_numbers(commands, first, sets.len())?;
    let needed: usize = sets
        .iter()
        .filter_map(Valid::optional)
        .map(|set| set.layout.extent(0).dynamic_offsets)
        .sum();
    if dynamic_offsets.len() != needed {
        let given = dynamic_offsets.len();
        return Err(defect!(
            Descriptor,
            "the number of dynamic offsets is {given}, but the sets take {needed}"
        ));
    }
    if let Some(audit) = commands.audit() {
        audit.dynamic_offsets(sets, dynamic_offsets);
    }
    commands.edit(|state| {
        state.displace(StateKinds::BUFFERS | StateKinds::HEAPS, StateKinds::SETS)?;
        let recording = &mut state.recording;
        let mut offsets = dynamic_offsets.iter().map(|offset| **offset);
        for (number, set) in numbers.zip(sets) {
            let Some(set) = set.optional().cloned() else {
                continue;
            };
            let own_offsets = offsets.by_ref().take(set.layout.extent(0).dynamic_offsets);
            let dynamic_offsets = append(&mut recording.dynamic_offsets, own_offsets)?;
            recording.push(Command::BindSet {
                number,
                set,
                dynamic_offsets,
            })?;
        }
        Ok(())
    })
}

/// Records a whole new set: the one last pushed with this number, with `writes` applied.
pub(super) fn push_set<'a>(
    commands: &CommandBuffer,
    layout: &PipelineLayout,
    number: u32,
    mut writes: impl Iterator<Item = Write<'a>> + Clone,
) -> Result {
    let layout = layout
        .set(number)
        .ok_or_else(|| defect!(Descriptor, "the pipeline layout has no set {number}"))?;
    if let Some(audit) = commands.audit() {
        for write in writes.clone() {
            audit.descriptor_write("vkCmdPushDescriptorSet", layout, &write);
        }
    }
    commands.edit(|state| {
        state.displace(StateKinds::HEAPS, StateKinds::PUSHES)?;
        let State {
            recording,
            pushed_sets,
            ..
        } = state;
        let previous = pushed_sets
            .iter()
            .position(|set| set.number == number)
            .map(|index| pushed_sets.swap_remove(index));
        let start = recording.pushed_slots.len();
        let is_compatible = |previous: &PushedSet| {
            Arc::ptr_eq(&previous.layout, layout) || **previous.layout == ***layout
        };
        match previous.filter(is_compatible) {
            Some(previous) => {
                host::memory::grow(&mut recording.pushed_slots, previous.slots.len())?;
                recording.pushed_slots.extend_from_within(previous.slots);
            }
            None => layout.append_slots(0, &mut recording.pushed_slots)?,
        }
        writes.try_for_each(|write| write.apply(layout, &mut recording.pushed_slots[start..]))?;
        let slots = start..recording.pushed_slots.len();
        pushed_sets.push(PushedSet {
            number,
            layout: layout.clone(),
            slots: slots.clone(),
        });
        recording.push(Command::PushSet {
            number: number as usize,
            slots,
        })
    })
}

pub(crate) fn push_descriptor_set(
    commands: &CommandBuffer,
    point: PipelineBindPoint,
    layout: &PipelineLayout,
    number: u32,
    _: Count,
    writes: &[Valid<vk::WriteDescriptorSet>],
) -> Result {
    if point != PipelineBindPoint::COMPUTE {
        return Ok(());
    }
    push_set(commands, layout, number, writes.iter().map(Write::new))
}

pub(crate) fn push_descriptor_set_with_template(
    commands: &CommandBuffer,
    _: Template,
    layout: &PipelineLayout,
    number: u32,
    data: TemplateData,
) -> Result {
    if data.template().get()?.for_graphics {
        Ok(())
    } else {
        push_set(commands, layout, number, template::writes(&data)?)
    }
}

pub(crate) fn push_constants(
    commands: &CommandBuffer,
    _: Unused<vk::PipelineLayout>,
    stages: vk::ShaderStageFlags,
    offset: u32,
    _: Count,
    values: &[u8],
) -> Result {
    let offset = offset as usize;
    let size = values.len();
    let limit = commands.description.limits().max_push_constants_size as usize;
    if offset + size > limit {
        let what = format_args!("a push of {size} bytes at offset {offset}");
        return Err(refusal_past(
            vk::Result::ERROR_UNKNOWN,
            what,
            "maxPushConstantsSize",
            limit,
        ));
    }
    if !stages.contains(vk::ShaderStageFlags::COMPUTE) {
        return Ok(());
    }
    commands.edit(|state| {
        state.displace(StateKinds::HEAPS, StateKinds::PUSHES)?;
        record_push(state, offset, values)
    })
}

/// Records push constants or push data, which are within the limit.
pub(super) fn record_push(state: &mut State, offset: usize, values: &[u8]) -> Result {
    let recording = &mut state.recording;
    let bytes = append(&mut recording.push_constants, values.iter().copied())?;
    recording.push(Command::PushConstants { offset, bytes })
}

fn record_dispatch(commands: &CommandBuffer, dispatch: impl FnOnce(Stages) -> Command) -> Result {
    commands.edit(|state| {
        let stages = state.bound_stages()?;
        state.recording.push(dispatch(stages))
    })
}

pub(crate) fn dispatch_base(
    commands: &CommandBuffer,
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) -> Result {
    record_dispatch(commands, |stages| Command::Dispatch {
        base: [base_x, base_y, base_z],
        count: [x, y, z],
        stages,
    })
}

pub(crate) fn dispatch(commands: &CommandBuffer, x: u32, y: u32, z: u32) -> Result {
    dispatch_base(commands, 0, 0, 0, x, y, z)
}

pub(crate) fn dispatch_indirect(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    offset: u64,
) -> Result {
    let counts = bytes_of(
        buffer,
        offset,
        size_of::<vk::DispatchIndirectCommand>() as u64,
    )?;
    record_indirect(commands, counts)
}

pub(super) fn record_indirect(commands: &CommandBuffer, counts: Span) -> Result {
    record_dispatch(commands, |stages| Command::DispatchIndirect {
        counts,
        stages,
    })
}

/// The bind point that matters among those of `stages`.
pub(super) fn bind_point(stages: vk::ShaderStageFlags) -> PipelineBindPoint {
    if stages.contains(vk::ShaderStageFlags::COMPUTE) {
        PipelineBindPoint::COMPUTE
    } else {
        PipelineBindPoint::GRAPHICS
    }
}

pub(crate) fn bind_descriptor_sets2(
    commands: &CommandBuffer,
    info: &Valid<vk::BindDescriptorSetsInfoKHR>,
) -> Result {
    let sets = info.p_descriptor_sets()?;
    let offsets = info.p_dynamic_offsets()?;
    bind_descriptor_sets(
        commands,
        bind_point(info.stage_flags),
        Unused::default(),
        info.first_set,
        Count::default(),
        sets,
        Count::default(),
        offsets,
    )
}

pub(crate) fn push_descriptor_set2(
    commands: &CommandBuffer,
    info: &Valid<vk::PushDescriptorSetInfoKHR>,
) -> Result {
    let layout = info.layout().get()?;
    let writes = info.p_descriptor_writes()?;
    push_descriptor_set(
        commands,
        bind_point(info.stage_flags),
        layout,
        info.set,
        Count::default(),
        writes,
    )
}

pub(crate) fn push_descriptor_set_with_template2(
    commands: &CommandBuffer,
    info: &Valid<vk::PushDescriptorSetWithTemplateInfoKHR>,
) -> Result {
    let layout = info.layout().get()?;
    push_descriptor_set_with_template(
        commands,
        Template::default(),
        layout,
        info.set,
        info.p_data(),
    )
}

pub(crate) fn push_constants2(
    commands: &CommandBuffer,
    info: &Valid<vk::PushConstantsInfoKHR>,
) -> Result {
    let values = info.p_values()?;
    push_constants(
        commands,
        Unused::default(),
        info.stage_flags,
        info.offset,
        Count::default(),
        values,
    )
}
