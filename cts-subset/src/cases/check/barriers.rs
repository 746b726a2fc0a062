//! Commands on buffers that race because a barrier is missing or wrong.

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};

use super::commands::copier;
use super::{BarrierScope, Sequences, pair, scope};
use crate::harness::{Case, Gpu, Outcome, Pipeline};

const FILL: BarrierScope = scope(Stage::CLEAR, Access::TRANSFER_WRITE);
const READ: BarrierScope = scope(Stage::COMPUTE_SHADER, Access::SHADER_READ);
const WRITE: BarrierScope = scope(Stage::COMPUTE_SHADER, Access::SHADER_WRITE);
const WAIT: BarrierScope = scope(Stage::ALL_COMMANDS, Access::NONE);

/// A command or a call. Each works on the first of two buffers, unless it says otherwise.
#[derive(Clone, Copy)]
enum BufferStep {
    Fill,
    /// A dispatch copies the first buffer to the second.
    Read,
    /// A dispatch copies the second buffer to the first.
    Write,
    /// A dispatch reads its numbers of workgroups from the first buffer.
    Indirect,
    Barrier(BarrierScope, BarrierScope),
    /// A barrier for one of the buffers, from a transfer's write to a shader's read.
    BufferBarrier(usize),
    /// Submits what has been recorded, with no fence.
    Submit,
    WaitIdle,
}

pub fn cases() -> Vec<Case> {
    use BufferStep::*;
    const COUNTS: BarrierScope = scope(Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ);
    const PAIRS: &[Sequences<BufferStep>] = &[
        Sequences {
            name: "missing_barrier.after_a_fill",
            defective: &[Fill, Read],
            corrected: &[Fill, Barrier(FILL, READ), Read],
        },
        Sequences {
            name: "missing_barrier.for_another_buffer",
            defective: &[Fill, BufferBarrier(1), Read],
            corrected: &[Fill, BufferBarrier(0), Read],
        },
        Sequences {
            name: "missing_barrier.wrong_stage",
            defective: &[Fill, Barrier(WRITE, READ), Read],
            corrected: &[Fill, Barrier(FILL, WAIT), Barrier(WAIT, READ), Read],
        },
        Sequences {
            name: "missing_barrier.no_access",
            defective: &[Fill, Barrier(WAIT, WAIT), Read],
            corrected: &[Read, Barrier(WAIT, WAIT), Fill],
        },
        Sequences {
            name: "missing_barrier.before_a_fill",
            defective: &[Read, Barrier(WRITE, READ), Fill],
            corrected: &[Read, Barrier(scope(READ.stage, Access::NONE), FILL), Fill],
        },
        Sequences {
            name: "missing_barrier.counts",
            defective: &[Write, Barrier(WRITE, READ), Indirect],
            corrected: &[Write, Barrier(WRITE, COUNTS), Indirect],
        },
        Sequences {
            name: "missing_barrier.between_submissions",
            defective: &[Fill, Submit, Read],
            corrected: &[Fill, Submit, WaitIdle, Read],
        },
        Sequences {
            name: "missing_barrier.in_the_next_submission",
            defective: &[Write, Submit, Submit, Fill],
            corrected: &[Write, Submit, Barrier(WRITE, FILL), Fill],
        },
    ];
    let listed = PAIRS.iter().map(|pair| pair.case(take));
    listed
        .chain([pair(
            "missing_barrier.between_dispatches",
            between_dispatches,
        )])
        .collect()
}

fn take(gpu: &Gpu, steps: &[BufferStep]) -> Outcome {
    let ones = || gpu.buffer(&[1u32; 64]).map(|buffer| buffer.whole());
    let device = &gpu.device;
    let buffers = [ones()?, ones()?];
    let reader = copier(gpu, c"reader", buffers)?;
    let writer = copier(gpu, c"writer", [buffers[1], buffers[0]])?;
    let bystander = copier(gpu, c"bystander", [ones()?, ones()?])?;
    for part in steps.split_inclusive(|step| matches!(step, BufferStep::Submit)) {
        let (_, commands) = gpu.command_buffer(0, vk::CommandBufferLevel::PRIMARY)?;
        // SAFETY: the commands are being recorded, and what they name lasts until the case ends.
        unsafe {
            let bind = |(pipeline, set): &(Pipeline, _)| pipeline.bind(device, commands, &[*set]);
            let info = vk::DependencyInfo::default();
            device.begin_command_buffer(commands, &Default::default())?;
            for &step in part {
                match step {
                    BufferStep::Fill => {
                        device.cmd_fill_buffer(commands, buffers[0].buffer, 0, 256, 1)
                    }
                    BufferStep::Read | BufferStep::Write => {
                        bind(if matches!(step, BufferStep::Read) {
                            &reader
                        } else {
                            &writer
                        });
                        device.cmd_dispatch(commands, 1, 1, 1);
                    }
                    BufferStep::Indirect => {
                        bind(&bystander);
                        device.cmd_dispatch_indirect(commands, buffers[0].buffer, 0);
                    }
                    BufferStep::Barrier(from, to) => {
                        let barrier = vk::MemoryBarrier2::default()
                            .src_stage_mask(from.stage)
                            .src_access_mask(from.access);
                        let barrier = [barrier.dst_stage_mask(to.stage).dst_access_mask(to.access)];
                        device.cmd_pipeline_barrier2(commands, &info.memory_barriers(&barrier));
                    }
                    BufferStep::BufferBarrier(number) => {
                        let barrier = vk::BufferMemoryBarrier::default()
                            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                            .dst_access_mask(vk::AccessFlags::SHADER_READ)
                            .buffer(buffers[number].buffer)
                            .size(vk::WHOLE_SIZE);
                        let from = vk::PipelineStageFlags::TRANSFER;
                        let to = vk::PipelineStageFlags::COMPUTE_SHADER;
                        device.cmd_pipeline_barrier(
                            commands,
                            from,
                            to,
                            Default::default(),
                            &[],
                            &[barrier],
                            &[],
                        );
                    }
                    BufferStep::Submit => {}
                    BufferStep::WaitIdle => device.queue_wait_idle(gpu.queue)?,
                }
            }
            device.end_command_buffer(commands)?;
            device.queue_submit(
                gpu.queue,
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                vk::Fence::null(),
            )?;
        }
    }
    // SAFETY: a case submits from one thread.
    Ok(unsafe { device.queue_wait_idle(gpu.queue) }?)
}

/// Both dispatches bind the whole of one buffer. The second reads the half that the first writes,
/// or the other.
fn between_dispatches(gpu: &Gpu, is_bad: bool) -> Outcome {
    let [src, middle, dst] = [
        gpu.buffer(&[0u32; 64])?,
        gpu.buffer(&[0u32; 128])?,
        gpu.buffer(&[0u32; 64])?,
    ];
    let producer = copier(gpu, c"producer", [src.whole(), middle.whole()])?;
    let consumer = copier(
        gpu,
        c"consumer",
        [
            middle.range(if is_bad { 192 } else { 256 }, 256),
            dst.whole(),
        ],
    )?;
    // SAFETY: the commands are being recorded.
    gpu.execute(|commands| unsafe {
        for (pipeline, set) in [producer, consumer] {
            pipeline.bind(&gpu.device, commands, &[set]);
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
        }
    })
}
