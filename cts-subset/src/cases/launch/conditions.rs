//! Conditional rendering, and command buffers within others.

use hornito_registry::vk;

use super::rig::{Rig, command};
use crate::harness::{Case, Gpu, Outcome, barrier, ensure, ensure_eq, ensure_same};

const SECONDARY: vk::CommandBufferLevel = vk::CommandBufferLevel::SECONDARY;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "launch.condition.discards_dispatches_alone",
            dispatches_alone,
        ),
        Case::new("launch.condition.is_inherited", inherited),
        Case::new("launch.nested.runs_each_level_in_order", |gpu| {
            let rig = Rig::new(gpu)?;
            let outermost = nest(&rig, 3)?;
            // SAFETY: the buffer is being recorded, and the other has ended.
            gpu.execute(|commands| unsafe {
                gpu.device.cmd_execute_commands(commands, &[outermost])
            })?;
            ensure_same(&rig.counters()[..4], &[1, 1, 1, 1])?;
            Ok(())
        })
        .newer_than_layer(),
        Case::new("bad_input.nesting_past_the_limit", |gpu| {
            let limit = gpu
                .query::<vk::PhysicalDeviceNestedCommandBufferPropertiesEXT<'_>>()
                .max_command_buffer_nesting_level;
            let rig = Rig::new(gpu)?;
            nest(&rig, limit)?;
            ensure!(nest(&rig, limit + 1).is_err(), "one more level is accepted");
            Ok(())
        })
        .invalid_usage()
        .with_message(&["vkCmdExecuteCommands", "maxCommandBufferNestingLevel"]),
    ]
}

/// A secondary command buffer with so many `levels` of others within it. Each counts itself.
fn nest(rig: &Rig<'_>, levels: u32) -> Outcome<vk::CommandBuffer> {
    let gpu = rig.gpu;
    gpu.require("nested_command_buffer_simultaneous_use")?;
    let mut inner = Vec::new();
    for level in 0..=levels {
        let (_, outer) = gpu.command_buffer(0, SECONDARY)?;
        // SAFETY: the buffer is being recorded, and the inner one has ended.
        gpu.record_into(outer, |commands| unsafe {
            if !inner.is_empty() {
                gpu.device.cmd_execute_commands(commands, &inner);
            }
            rig.count(commands, level);
        })?;
        inner = vec![outer];
    }
    Ok(inner[0])
}

/// Submits `body` four times: under a zero and under a word with one high bit, and then under the
/// same two inverted. `body` is given a number from 0 to 3.
fn under_each_condition(gpu: &Gpu, body: impl Fn(vk::CommandBuffer, u32)) -> Outcome {
    let begin = command!(gpu, PFN_vkCmdBeginConditionalRenderingEXT);
    let end = command!(gpu, PFN_vkCmdEndConditionalRenderingEXT);
    let predicates = gpu.buffer(&[0u32, 1 << 31])?;
    // SAFETY: the buffer is being recorded, and each condition ends in it.
    gpu.execute(|commands| unsafe {
        for number in 0..4 {
            let info = vk::ConditionalRenderingBeginInfoEXT::default()
                .buffer(predicates.handle)
                .offset(u64::from(number % 2 * 4))
                .flags(vk::ConditionalRenderingFlagsEXT::from_raw(number / 2));
            begin(commands, &info);
            body(commands, number);
            end(commands);
        }
    })
}

fn dispatches_alone(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    let workgroups = gpu.buffer(&[10u32, 1, 1])?;
    let filled = gpu.buffer(&[0u32; 4])?;
    // SAFETY: the buffer is being recorded, and each command stays within its buffer.
    under_each_condition(gpu, |commands, number| unsafe {
        rig.count(commands, number);
        gpu.device
            .cmd_dispatch_indirect(commands, workgroups.handle, 0);
        gpu.device
            .cmd_fill_buffer(commands, filled.handle, (number * 4).into(), 4, 7);
        barrier(&gpu.device, commands);
    })?;
    ensure_same(&rig.counters()[..4], &[0, 11, 11, 0])?;
    ensure_eq!(filled.read::<u32>(), [7; 4]);
    Ok(())
}

fn inherited(gpu: &Gpu) -> Outcome {
    gpu.require("inherited_conditional_rendering")?;
    let rig = Rig::new(gpu)?;
    let mut secondaries = Vec::new();
    for slot in 0..4 {
        let (_, commands) = gpu.command_buffer(0, SECONDARY)?;
        let mut conditional = vk::CommandBufferInheritanceConditionalRenderingInfoEXT::default()
            .conditional_rendering_enable(true);
        let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut conditional);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inheritance);
        // SAFETY: the buffer is new, and is recorded between its beginning and its end.
        unsafe {
            gpu.device.begin_command_buffer(commands, &info)?;
            rig.count(commands, slot);
            gpu.device.end_command_buffer(commands)?;
        }
        secondaries.push(commands);
    }
    // SAFETY: the buffer is being recorded, and the others have ended.
    under_each_condition(gpu, |commands, number| unsafe {
        gpu.device
            .cmd_execute_commands(commands, &[secondaries[number as usize]]);
    })?;
    ensure_same(&rig.counters()[..4], &[0, 1, 1, 0])?;
    Ok(())
}
