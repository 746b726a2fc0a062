//! Queues, fences, semaphores and events.

use ash::{Device, vk};

use super::{Log, named};
use crate::harness::{Case, Gpu, Outcome, PATIENCE, ensure_eq};

const ALL: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
const MILLISECOND: u64 = 1_000_000;

unsafe fn semaphore(gpu: &Gpu, kind: vk::SemaphoreType, value: u64) -> Outcome<vk::Semaphore> {
    let mut kind = vk::SemaphoreTypeCreateInfo::default()
        .semaphore_type(kind)
        .initial_value(value);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    Ok(gpu.own(
        gpu.device.create_semaphore(&info, None)?,
        Device::destroy_semaphore,
    ))
}

pub unsafe fn timeline(gpu: &Gpu, value: u64) -> Outcome<vk::Semaphore> {
    semaphore(gpu, vk::SemaphoreType::TIMELINE, value)
}

pub unsafe fn signal(gpu: &Gpu, semaphore: vk::Semaphore, value: u64) -> Outcome {
    Ok(gpu.device.signal_semaphore(
        &vk::SemaphoreSignalInfo::default()
            .semaphore(semaphore)
            .value(value),
    )?)
}

pub unsafe fn wait(
    gpu: &Gpu,
    semaphore: vk::Semaphore,
    value: u64,
    timeout: u64,
) -> Result<(), vk::Result> {
    gpu.device.wait_semaphores(
        &vk::SemaphoreWaitInfo::default()
            .semaphores(&[semaphore])
            .values(&[value]),
        timeout,
    )
}

/// Submits commands that wait for `value` on a timeline and then signal the next value.
unsafe fn step(
    gpu: &Gpu,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    semaphore: vk::Semaphore,
    value: u64,
) -> Outcome<vk::Fence> {
    let at = vk::SemaphoreSubmitInfo::default()
        .semaphore(semaphore)
        .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
    let waits = [at.value(value)];
    let signals = [at.value(value + 1)];
    let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
    let fence = gpu.fence(Default::default())?;
    let submit = vk::SubmitInfo2::default()
        .wait_semaphore_infos(&waits)
        .signal_semaphore_infos(&signals);
    gpu.device
        .queue_submit2(queue, &[submit.command_buffer_infos(&commands)], fence)?;
    Ok(fence)
}

unsafe fn fence_states(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let fences = [
        gpu.fence(Default::default())?,
        gpu.fence(vk::FenceCreateFlags::SIGNALED)?,
    ];
    ensure_eq!(
        fences.map(|fence| device.get_fence_status(fence)),
        [Ok(false), Ok(true)]
    );
    ensure_eq!(device.wait_for_fences(&fences, false, u64::MAX), Ok(()));
    ensure_eq!(
        [0, MILLISECOND].map(|timeout| device.wait_for_fences(&fences, true, timeout)),
        [Err(vk::Result::TIMEOUT); 2]
    );
    device.reset_fences(&fences[1..])?;
    device.queue_submit(gpu.queue, &[], fences[0])?;
    gpu.wait(fences[0])?;
    ensure_eq!(
        fences.map(|fence| device.get_fence_status(fence)),
        [Ok(true), Ok(false)]
    );
    Ok(())
}

unsafe fn idle_waits_cover_all_submissions(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    (1..=4).try_for_each(|digit| gpu.submit(&[log.appending(gpu, digit)?]).map(drop))?;
    gpu.device.queue_wait_idle(gpu.queue)?;
    ensure_eq!(log.digits(), 1234);
    gpu.submit(&[log.appending(gpu, 5)?])?;
    gpu.device.device_wait_idle()?;
    ensure_eq!(log.digits(), 12345);
    Ok(())
}

unsafe fn binary_semaphore_is_reused(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let semaphores = [semaphore(gpu, vk::SemaphoreType::BINARY, 0)?];
    let commands = [[log.appending(gpu, 1)?], [log.appending(gpu, 2)?]];
    let first = vk::SubmitInfo::default()
        .command_buffers(&commands[0])
        .signal_semaphores(&semaphores);
    let second = vk::SubmitInfo::default()
        .command_buffers(&commands[1])
        .wait_semaphores(&semaphores)
        .wait_dst_stage_mask(&[ALL]);
    let fence = gpu.fence(Default::default())?;
    gpu.device
        .queue_submit(gpu.queue, &[first, second, first, second], fence)?;
    gpu.wait(fence)?;
    ensure_eq!(log.digits(), 1212);
    Ok(())
}

unsafe fn timeline_on_the_host(gpu: &Gpu) -> Outcome {
    let semaphores = [timeline(gpu, 5)?, timeline(gpu, 0)?];
    let info = vk::SemaphoreWaitInfo::default()
        .semaphores(&semaphores)
        .values(&[4, 1 << 30]);
    ensure_eq!(
        gpu.device
            .wait_semaphores(&info.flags(vk::SemaphoreWaitFlags::ANY), 0),
        Ok(())
    );
    ensure_eq!(
        gpu.device.wait_semaphores(&info, MILLISECOND),
        Err(vk::Result::TIMEOUT)
    );
    std::thread::scope(|scope| {
        let signaller = scope.spawn(|| signal(gpu, semaphores[1], 1 << 30));
        gpu.device.wait_semaphores(&info, PATIENCE)?;
        signaller.join().unwrap()
    })?;
    ensure_eq!(
        semaphores.map(|semaphore| gpu.device.get_semaphore_counter_value(semaphore)),
        [Ok(5), Ok(1 << 30)]
    );
    Ok(())
}

unsafe fn timeline_wait_before_signal(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let semaphore = timeline(gpu, 0)?;
    let fence = step(gpu, gpu.queue, log.appending(gpu, 2)?, semaphore, 3)?;
    signal(gpu, semaphore, 2)?;
    ensure_eq!(
        gpu.device.wait_for_fences(&[fence], true, 20 * MILLISECOND),
        Err(vk::Result::TIMEOUT)
    );
    log.buffer.write(&[1u32]);
    signal(gpu, semaphore, 3)?;
    wait(gpu, semaphore, 4, PATIENCE)?;
    ensure_eq!(log.digits(), 12);
    Ok(())
}

unsafe fn timeline_in_the_first_submit_form(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let semaphores = [timeline(gpu, 1)?];
    let commands = [log.appending(gpu, 8)?];
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[1])
        .signal_semaphore_values(&[9]);
    let submit = vk::SubmitInfo::default()
        .wait_semaphores(&semaphores)
        .wait_dst_stage_mask(&[ALL])
        .signal_semaphores(&semaphores);
    gpu.device.queue_submit(
        gpu.queue,
        &[submit.command_buffers(&commands).push_next(&mut values)],
        vk::Fence::null(),
    )?;
    wait(gpu, semaphores[0], 9, PATIENCE)?;
    ensure_eq!(log.digits(), 8);
    Ok(())
}

/// All of one queue's work is submitted before any of the other's, so each must make progress by
/// itself.
unsafe fn two_queues_take_turns(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let semaphore = timeline(gpu, 1)?;
    for turn in [2, 4, 6, 1, 3, 5] {
        let (_, commands) = gpu.command_buffer(turn % 2, vk::CommandBufferLevel::PRIMARY)?;
        gpu.record_into(commands, |commands| log.append(gpu, commands, turn))?;
        step(
            gpu,
            gpu.device.get_device_queue(turn % 2, 0),
            commands,
            semaphore,
            turn.into(),
        )?;
    }
    wait(gpu, semaphore, 7, PATIENCE)?;
    ensure_eq!(log.digits(), 123456);
    Ok(())
}

unsafe fn events_in_both_forms(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let device = &gpu.device;
    let event = || {
        device
            .create_event(&Default::default(), None)
            .map(|event| gpu.own(event, Device::destroy_event))
    };
    let events @ [from_host, first, second] = [event()?, event()?, event()?];
    let status = || events.map(|event| device.get_event_status(event));
    device.set_event(from_host)?;
    ensure_eq!(status(), [Ok(true), Ok(false), Ok(false)]);

    let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
    let memory = [vk::MemoryBarrier::default()
        .src_access_mask(access)
        .dst_access_mask(access)];
    let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
    let access = vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE;
    let memory2 = [vk::MemoryBarrier2::default()
        .src_stage_mask(stage)
        .src_access_mask(access)
        .dst_stage_mask(stage)
        .dst_access_mask(access)];
    let dependency = vk::DependencyInfo::default().memory_barriers(&memory2);
    gpu.execute(|commands| {
        device.cmd_wait_events(
            commands,
            &[from_host],
            vk::PipelineStageFlags::HOST,
            ALL,
            &[],
            &[],
            &[],
        );
        log.append(gpu, commands, 1);
        device.cmd_set_event(commands, first, ALL);
        device.cmd_wait_events(commands, &[first], ALL, ALL, &memory, &[], &[]);
        log.append(gpu, commands, 2);
        device.cmd_set_event2(commands, second, &dependency);
        device.cmd_wait_events2(commands, &[second], &[dependency]);
        log.append(gpu, commands, 3);
    })?;
    ensure_eq!((log.digits(), status()), (123, [Ok(true); 3]));

    device.reset_event(from_host)?;
    gpu.execute(|commands| {
        device.cmd_reset_event(commands, first, ALL);
        device.cmd_reset_event2(commands, second, stage);
    })?;
    ensure_eq!(status(), [Ok(false); 3]);
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("sync":
        fence_states,
        idle_waits_cover_all_submissions,
        binary_semaphore_is_reused,
        timeline_on_the_host,
        timeline_wait_before_signal,
        timeline_in_the_first_submit_form,
        events_in_both_forms,
    );
    cases.extend(
        named!("sync": two_queues_take_turns)
            .into_iter()
            .map(Case::hornito_only),
    );
    cases
}
