//! Commands that nothing orders.

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};

use super::commands::copier;
use super::pair;
use crate::harness::{Case, Gpu, Outcome, Pipeline};

type Scope = (Stage, Access);

const FILL: Scope = (Stage::CLEAR, Access::TRANSFER_WRITE);
const READ: Scope = (Stage::COMPUTE_SHADER, Access::SHADER_READ);
const WRITE: Scope = (Stage::COMPUTE_SHADER, Access::SHADER_WRITE);
const WAIT: Scope = (Stage::ALL_COMMANDS, Access::NONE);

/// Everything concerns the first of two buffers, unless it says otherwise.
#[derive(Clone, Copy)]
enum Step {
    Fill,
    /// A dispatch copies it to the second.
    Read,
    /// A dispatch copies the second to it.
    Write,
    /// A dispatch takes its counts from it.
    Indirect,
    Barrier(Scope, Scope),
    /// A barrier for one of the buffers, from a transfer's write to a shader's read.
    BufferBarrier(usize),
    /// Submits what has been recorded, with no fence.
    Submit,
    WaitIdle,
}

pub fn cases() -> Vec<Case> {
    use Step::*;
    const COUNTS: Scope = (Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ);
    #[rustfmt::skip]
    const PAIRS: &[(&str, [&[Step]; 2])] = &[
        ("missing_barrier.after_a_fill", [&[Fill, Read], &[Fill, Barrier(FILL, READ), Read]]),
        ("missing_barrier.for_another_buffer", [&[Fill, BufferBarrier(1), Read], &[Fill, BufferBarrier(0), Read]]),
        ("missing_barrier.wrong_stage", [&[Fill, Barrier(WRITE, READ), Read], &[Fill, Barrier(FILL, WAIT), Barrier(WAIT, READ), Read]]),
        ("missing_barrier.no_access", [&[Fill, Barrier(WAIT, WAIT), Read], &[Read, Barrier(WAIT, WAIT), Fill]]),
        ("missing_barrier.before_a_fill", [&[Read, Barrier(WRITE, READ), Fill], &[Read, Barrier((READ.0, Access::NONE), FILL), Fill]]),
        ("missing_barrier.counts", [&[Write, Barrier(WRITE, READ), Indirect], &[Write, Barrier(WRITE, COUNTS), Indirect]]),
        ("missing_barrier.between_submissions", [&[Fill, Submit, Read], &[Fill, Submit, WaitIdle, Read]]),
        ("missing_barrier.in_the_next_submission", [&[Write, Submit, Submit, Fill], &[Write, Submit, Barrier(WRITE, FILL), Fill]]),
    ];
    let listed = PAIRS.iter().map(|&(name, [bad, good])| {
        pair(name, move |gpu, is_bad| {
            take(gpu, if is_bad { bad } else { good })
        })
    });
    listed
        .chain([pair(
            "missing_barrier.between_dispatches",
            between_dispatches,
        )])
        .collect()
}

fn take(gpu: &Gpu, steps: &[Step]) -> Outcome {
    let ones = || gpu.buffer(&[1u32; 64]).map(|buffer| buffer.whole());
    let device = &gpu.device;
    let buffers = [ones()?, ones()?];
    let reader = copier(gpu, c"reader", buffers)?;
    let writer = copier(gpu, c"writer", [buffers[1], buffers[0]])?;
    let bystander = copier(gpu, c"bystander", [ones()?, ones()?])?;
    for part in steps.split_inclusive(|step| matches!(step, Step::Submit)) {
        let (_, commands) = gpu.command_buffer(0, vk::CommandBufferLevel::PRIMARY)?;
        // SAFETY: the commands are being recorded, and what they name lasts until the case ends.
        unsafe {
            let bind = |(pipeline, set): &(Pipeline, _)| pipeline.bind(device, commands, &[*set]);
            let info = vk::DependencyInfo::default();
            device.begin_command_buffer(commands, &Default::default())?;
            for &step in part {
                match step {
                    Step::Fill => device.cmd_fill_buffer(commands, buffers[0].buffer, 0, 256, 1),
                    Step::Read | Step::Write => {
                        bind(if matches!(step, Step::Read) {
                            &reader
                        } else {
                            &writer
                        });
                        device.cmd_dispatch(commands, 1, 1, 1);
                    }
                    Step::Indirect => {
                        bind(&bystander);
                        device.cmd_dispatch_indirect(commands, buffers[0].buffer, 0);
                    }
                    Step::Barrier(from, to) => {
                        let barrier = vk::MemoryBarrier2::default()
                            .src_stage_mask(from.0)
                            .src_access_mask(from.1);
                        let barrier = [barrier.dst_stage_mask(to.0).dst_access_mask(to.1)];
                        device.cmd_pipeline_barrier2(commands, &info.memory_barriers(&barrier));
                    }
                    Step::BufferBarrier(number) => {
                        let barrier = vk::BufferMemoryBarrier::default()
                            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                            .dst_access_mask(vk::AccessFlags::SHADER_READ)
                            .buffer(buffers[number].buffer)
                            .size(vk::WHOLE_SIZE);
                        let [from, to] = [
                            vk::PipelineStageFlags::TRANSFER,
                            vk::PipelineStageFlags::COMPUTE_SHADER,
                        ];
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
                    Step::Submit => {}
                    Step::WaitIdle => device.queue_wait_idle(gpu.queue)?,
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
