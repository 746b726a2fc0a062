//! Submissions that nothing orders: fences, semaphores, events and the host's waits order just what
//! they name.

use ash::Device;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};

use super::commands::copier;
use super::pair;
use crate::harness::{Case, Gpu, Outcome, PATIENCE, Pipeline, barrier};

const ALL: Stage = Stage::ALL_COMMANDS;
const COMPUTE: Stage = Stage::COMPUTE_SHADER;

/// The steps up to `Submit` make one batch. All commands concern one buffer.
#[derive(Clone, Copy)]
enum Step {
    Fill,
    /// A dispatch reads it.
    Read,
    /// A barrier for all stages and all memory.
    Barrier,
    /// Sets the event after this stage.
    SetEvent(Stage),
    /// Waits for the event, with a barrier from that stage's writes to a shader's reads.
    WaitEvent(Stage),
    /// The timeline semaphore, with a value and a stage mask.
    Wait(u64, Stage),
    Signal(u64, Stage),
    WaitBinary,
    SignalBinary,
    /// One of two fences.
    SignalFence(usize),
    /// Submits the batch to the first queue of this family.
    Submit(u32),
    HostWaitsForFence(usize),
    HostPollsFence(usize),
    HostWaitsForValue(u64),
    HostSignals(u64),
    HostWaitsForQueue(u32),
    /// The host sees the buffer's first word change, which orders nothing.
    HostWatchesMemory,
}

pub fn cases() -> Vec<Case> {
    use Step::*;
    #[rustfmt::skip]
    const PAIRS: &[(&str, [&[Step]; 2])] = &[
        ("missing_barrier.between_queues", [
            &[Fill, Barrier, Submit(0), Barrier, Read, Submit(1)],
            &[Fill, SignalBinary, Submit(0), WaitBinary, Read, Submit(1)]]),
        ("missing_barrier.after_the_other_queue_has_finished", [
            &[Fill, Barrier, Submit(0), HostWatchesMemory, Read, Submit(1)],
            &[Fill, Submit(0), HostWaitsForQueue(0), Read, Submit(1)]]),
        ("missing_barrier.other_queue_idle", [
            &[Fill, Submit(0), HostWaitsForQueue(1), Read, Submit(1)],
            &[Fill, SignalBinary, Submit(0), WaitBinary, Submit(1), HostWaitsForQueue(1), Read, Submit(0)]]),
        ("missing_barrier.fence_not_awaited", [
            &[Fill, SignalFence(0), Submit(0), Read, Submit(0)],
            &[Fill, SignalFence(0), Submit(0), HostPollsFence(0), Read, Submit(0)]]),
        ("missing_barrier.earlier_fence", [
            &[SignalFence(0), Submit(0), Fill, SignalFence(1), Submit(0), HostWaitsForFence(0), Read, Submit(1)],
            &[Fill, Submit(0), SignalFence(1), Submit(0), HostWaitsForFence(1), Read, Submit(1)]]),
        ("missing_barrier.semaphore_not_awaited", [
            &[Fill, Signal(1, ALL), Submit(0), Read, Submit(0)],
            &[Fill, Signal(1, ALL), Submit(0), HostWaitsForValue(1), Read, Submit(0)]]),
        ("missing_barrier.earlier_value", [
            &[Signal(1, ALL), Submit(0), Fill, Signal(3, ALL), Submit(0), HostWatchesMemory, Wait(1, ALL), Read, Submit(1)],
            &[Signal(1, ALL), Submit(0), Fill, Signal(3, ALL), Submit(0), HostWatchesMemory, Wait(2, ALL), Read, Submit(1)]]),
        ("missing_barrier.wait_at_another_stage", [
            &[Fill, Signal(1, ALL), Submit(0), Wait(1, Stage::COPY), Read, Submit(1)],
            &[Wait(1, COMPUTE), Read, Submit(1), Fill, Signal(1, ALL), Submit(0)]]),
        ("missing_barrier.signal_after_another_stage", [
            &[Fill, Signal(1, COMPUTE), Submit(0), Wait(1, ALL), Read, Submit(1)],
            &[Fill, Signal(1, Stage::CLEAR), Submit(0), Wait(1, ALL), Read, Submit(1)]]),
        ("missing_barrier.signal_of_the_host", [
            &[Fill, Submit(0), Wait(1, ALL), Read, Submit(1), HostSignals(1)],
            &[Fill, Submit(0), Wait(1, ALL), Read, Submit(1), HostWaitsForQueue(0), HostSignals(1)]]),
        ("missing_barrier.event_set_too_early", [
            &[SetEvent(ALL), Fill, WaitEvent(ALL), Read, Submit(0)],
            &[Fill, SetEvent(ALL), Submit(0), WaitEvent(ALL), Read, Submit(0)]]),
        ("missing_barrier.event_of_another_stage", [
            &[Fill, SetEvent(COMPUTE), WaitEvent(COMPUTE), Read, Submit(0)],
            &[Fill, SetEvent(Stage::CLEAR), WaitEvent(Stage::CLEAR), Read, Submit(0)]]),
    ];
    let case = |&(name, [bad, good]): &(_, [&'static [Step]; 2])| {
        // SAFETY: each list waits only for what it signals.
        pair(name, move |gpu, is_bad| unsafe {
            take(gpu, if is_bad { bad } else { good })
        })
    };
    PAIRS.iter().map(case).collect()
}

/// What the steps so far will submit.
#[derive(Default)]
struct Batch {
    commands: Vec<Step>,
    waits: Vec<vk::SemaphoreSubmitInfo<'static>>,
    signals: Vec<vk::SemaphoreSubmitInfo<'static>>,
    fence: vk::Fence,
}

/// # Safety
/// The steps signal all that they wait for, and the device is idle.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe fn take(gpu: &Gpu, steps: &[Step]) -> Outcome {
    let device = &gpu.device;
    let buffer = gpu.buffer(&[0u32; 64])?;
    let reader = copier(
        gpu,
        c"reader",
        [buffer.whole(), gpu.buffer(&[0u32; 64])?.whole()],
    )?;
    let semaphore = |kind| {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let made = device.create_semaphore(
            &vk::SemaphoreCreateInfo::default().push_next(&mut kind),
            None,
        );
        made.map(|semaphore| gpu.own(semaphore, Device::destroy_semaphore))
    };
    let timeline = semaphore(vk::SemaphoreType::TIMELINE)?;
    let binary = semaphore(vk::SemaphoreType::BINARY)?;
    let fences = [
        gpu.fence(Default::default())?,
        gpu.fence(Default::default())?,
    ];
    let event = gpu.own(
        device.create_event(&Default::default(), None)?,
        Device::destroy_event,
    );
    let info = |semaphore, value, stages| {
        vk::SemaphoreSubmitInfo::default()
            .semaphore(semaphore)
            .value(value)
            .stage_mask(stages)
    };
    let mut batch = Batch::default();
    for &step in steps {
        match step {
            Step::Wait(value, stages) => batch.waits.push(info(timeline, value, stages)),
            Step::Signal(value, stages) => batch.signals.push(info(timeline, value, stages)),
            Step::WaitBinary => batch.waits.push(info(binary, 0, ALL)),
            Step::SignalBinary => batch.signals.push(info(binary, 0, ALL)),
            Step::SignalFence(number) => batch.fence = fences[number],
            Step::Submit(family) => {
                let Batch {
                    commands: steps,
                    waits,
                    signals,
                    fence,
                } = std::mem::take(&mut batch);
                let (_, commands) = gpu.command_buffer(family, vk::CommandBufferLevel::PRIMARY)?;
                device.begin_command_buffer(commands, &Default::default())?;
                steps
                    .into_iter()
                    .for_each(|step| record(device, commands, step, buffer.handle, reader, event));
                device.end_command_buffer(commands)?;
                let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
                let info = vk::SubmitInfo2::default()
                    .wait_semaphore_infos(&waits)
                    .signal_semaphore_infos(&signals);
                device.queue_submit2(
                    device.get_device_queue(family, 0),
                    &[info.command_buffer_infos(&commands)],
                    fence,
                )?;
            }
            Step::HostWaitsForFence(number) => gpu.wait(fences[number])?,
            Step::HostPollsFence(number) => while !device.get_fence_status(fences[number])? {},
            Step::HostWaitsForValue(value) => {
                device.wait_semaphores(
                    &vk::SemaphoreWaitInfo::default()
                        .semaphores(&[timeline])
                        .values(&[value]),
                    PATIENCE,
                )?;
            }
            Step::HostSignals(value) => {
                device.signal_semaphore(
                    &vk::SemaphoreSignalInfo::default()
                        .semaphore(timeline)
                        .value(value),
                )?;
            }
            Step::HostWaitsForQueue(family) => {
                device.queue_wait_idle(device.get_device_queue(family, 0))?
            }
            Step::HostWatchesMemory => {
                while buffer.read::<u32>()[0] == 0 {
                    std::thread::yield_now();
                }
            }
            command => batch.commands.push(command),
        }
    }
    Ok(device.device_wait_idle()?)
}

/// # Safety
/// `commands` is being recorded.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe fn record(
    device: &Device,
    commands: vk::CommandBuffer,
    step: Step,
    buffer: vk::Buffer,
    (reader, set): (Pipeline, vk::DescriptorSet),
    event: vk::Event,
) {
    let after = |stages| {
        let barrier = vk::MemoryBarrier2::default()
            .src_stage_mask(stages)
            .src_access_mask(Access::MEMORY_WRITE);
        [barrier
            .dst_stage_mask(COMPUTE)
            .dst_access_mask(Access::SHADER_READ)]
    };
    let info = vk::DependencyInfo::default();
    match step {
        Step::Fill => device.cmd_fill_buffer(commands, buffer, 0, vk::WHOLE_SIZE, 1),
        Step::Read => {
            reader.bind(device, commands, &[set]);
            device.cmd_dispatch(commands, 1, 1, 1);
        }
        Step::Barrier => barrier(device, commands),
        Step::SetEvent(stages) => {
            device.cmd_set_event2(commands, event, &info.memory_barriers(&after(stages)))
        }
        Step::WaitEvent(stages) => {
            device.cmd_wait_events2(commands, &[event], &[info.memory_barriers(&after(stages))])
        }
        _ => unreachable!("the other steps are not commands"),
    }
}
