//! A lost device: every wait returns, every command that can tell of the loss does, and everything
//! can be destroyed.

use ash::{Device, vk};

use super::sync::{timeline, wait};
use super::threads::together;
use super::{ENDLESS, Log, named};
use crate::harness::{Case, Gpu, GpuOptions, Outcome, PATIENCE, compile, ensure_eq};

const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;

/// Submits a dispatch that only a time limit ends.
unsafe fn start_endless(gpu: &Gpu, source: &str) -> Outcome<(Log, vk::Fence)> {
    let log = Log::with(gpu, &compile::glsl(source)?, &Default::default())?;
    let fence = gpu.submit(&[log.appending(gpu, 0)?])?;
    Ok((log, fence))
}

/// Returns while such a dispatch is running.
pub unsafe fn run_endless(gpu: &Gpu) -> Outcome {
    let (log, _) = start_endless(gpu, ENDLESS)?;
    while log.digits() == 0 {
        std::thread::yield_now();
    }
    Ok(())
}

unsafe fn timestamp_pool(gpu: &Gpu) -> Outcome<vk::QueryPool> {
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(1);
    super::objects::query_pool(gpu, info)
}

unsafe fn a_lost_device_wakes_every_waiter(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let other_queue = gpu.device.get_device_queue(1, 0);
    let never = timeline(gpu, 0)?;
    let unsubmitted = gpu.fence(Default::default())?;
    let queries = timestamp_pool(gpu)?;
    let waits = [vk::SemaphoreSubmitInfo::default().semaphore(never).value(1)];
    device.queue_submit2(
        other_queue,
        &[vk::SubmitInfo2::default().wait_semaphore_infos(&waits)],
        vk::Fence::null(),
    )?;
    let (_, fence) = start_endless(gpu, ENDLESS)?;
    together(6, |waiter| {
        let waited = match waiter {
            0 => device.wait_for_fences(&[fence], true, PATIENCE),
            1 => device.wait_for_fences(&[unsubmitted], true, PATIENCE),
            2 => wait(gpu, never, 1, PATIENCE),
            3 => device.get_query_pool_results(queries, 0, &mut [0u32], vk::QueryResultFlags::WAIT),
            4 => device.queue_wait_idle(other_queue),
            _ => device.queue_wait_idle(gpu.queue),
        };
        ensure_eq!(waited, Err(LOST));
        Ok(())
    })
}

/// `maintenance5` demands that a command reports the loss even if it could give its usual answer.
unsafe fn a_lost_device_stays_lost(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let signaled = gpu.fence(vk::FenceCreateFlags::SIGNALED)?;
    let reached = timeline(gpu, 1)?;
    let event = gpu.own(
        device.create_event(&Default::default(), None)?,
        Device::destroy_event,
    );
    let (log, fence) = start_endless(gpu, ENDLESS)?;
    ensure_eq!(device.wait_for_fences(&[fence], true, PATIENCE), Err(LOST));
    let results = [
        device.wait_for_fences(&[signaled], true, 0),
        device.get_fence_status(signaled).map(drop),
        wait(gpu, reached, 1, PATIENCE),
        device.get_semaphore_counter_value(reached).map(drop),
        device.get_event_status(event).map(drop),
        device.get_query_pool_results(timestamp_pool(gpu)?, 0, &mut [0u32], Default::default()),
        device.queue_submit(gpu.queue, &[], vk::Fence::null()),
        device.queue_bind_sparse(gpu.queue, &[], vk::Fence::null()),
        device.queue_wait_idle(device.get_device_queue(1, 0)),
        device.device_wait_idle(),
    ];
    ensure_eq!(results, [Err(LOST); 10]);
    // Mappings stay, objects can be made, and a new device is whole.
    log.buffer.write(&[7u32]);
    ensure_eq!(log.digits(), 7);
    Log::new(gpu)?.appending(gpu, 1)?;
    gpu.with_options(&GpuOptions::default(), |gpu| Log::new(gpu)?.check_runs(gpu))
}

/// The time limit must also stop invocations that take turns at each barrier. They do that once
/// they have waited for each other, or if `HORNITO_SEED` has shuffled them.
unsafe fn a_loop_of_barriers_times_out(gpu: &Gpu) -> Outcome {
    let source =
        "layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint x; }; shared uint flag;
        void main() {
            if (lid == 0) flag = 0;
            barrier();
            if (lid == 0) while (atomicOr(flag, 0) == 0) {}
            if (lid == 63) atomicExchange(flag, 1);
            for (uint left = x | 1; left != 0; left -= 2) barrier();
        }";
    let (_, fence) = start_endless(gpu, source)?;
    ensure_eq!(
        gpu.device.wait_for_fences(&[fence], true, PATIENCE),
        Err(LOST)
    );
    Ok(())
}

/// An app that has given up waiting destroys its device. This case sets no time limit, so only the
/// destruction can end the dispatch.
unsafe fn destroying_a_device_stops_its_dispatch(gpu: &Gpu) -> Outcome {
    run_endless(gpu)?;
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_nanos(PATIENCE));
        std::process::abort()
    });
    gpu.device.destroy_device(None);
    // The runner would destroy it again.
    std::process::exit(0)
}

pub fn cases() -> Vec<Case> {
    let limited = named!("host":
        a_lost_device_wakes_every_waiter,
        a_lost_device_stays_lost,
        a_loop_of_barriers_times_out,
    );
    let seeded = named!("host.seeded": a_loop_of_barriers_times_out)
        .into_iter()
        .map(|case| case.with_setting("HORNITO_SEED", "1"));
    let limited = limited
        .into_iter()
        .chain(seeded)
        .map(|case| case.with_setting("HORNITO_TIMEOUT", "0.3"));
    limited
        .chain(named!("host": destroying_a_device_stops_its_dispatch))
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
