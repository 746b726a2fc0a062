//! Which payload a fence or a semaphore has after an import.

use std::time::Duration;

use ash::vk;

use super::super::{named, sync};
use super::{
    BINARY, Batch, TIMELINE, export_fence, export_semaphore, fence, hand_over, import_fence,
    import_into_semaphore, import_semaphore, semaphore,
};
use crate::harness::{Case, Gpu, GpuOptions, Outcome, PATIENCE, ensure_eq};

unsafe fn a_fence_is_reset_for_all_who_share_it(gpu: &Gpu) -> Outcome {
    let original = fence(gpu, vk::FenceCreateFlags::SIGNALED)?;
    let twin = import_fence(gpu, export_fence(gpu, original)?, Default::default())?;
    ensure_eq!(gpu.device.get_fence_status(twin)?, true);
    gpu.device.reset_fences(&[twin])?;
    ensure_eq!(gpu.device.get_fence_status(original)?, false);
    gpu.device.queue_submit(gpu.queue, &[], twin)?;
    gpu.wait(original)
}

unsafe fn a_reset_ends_a_temporary_import(gpu: &Gpu) -> Outcome {
    let original = fence(gpu, vk::FenceCreateFlags::SIGNALED)?;
    let descriptor = export_fence(gpu, original)?;
    let borrower = import_fence(gpu, descriptor, vk::FenceImportFlags::TEMPORARY)?;
    let states = || [original, borrower].map(|fence| gpu.device.get_fence_status(fence));
    ensure_eq!(states(), [Ok(true), Ok(true)]);
    gpu.device.reset_fences(&[borrower])?;
    ensure_eq!(states(), [Ok(true), Ok(false)]);
    Ok(())
}

/// The borrower has two signals to use up: the temporary payload's, and then its own.
unsafe fn a_wait_ends_a_temporary_import(gpu: &Gpu) -> Outcome {
    let [original, borrower] = [semaphore(gpu, BINARY)?, semaphore(gpu, BINARY)?];
    for semaphore in [original, borrower] {
        Batch {
            signal: Some((semaphore, 0)),
            ..Batch::default()
        }
        .submit(gpu)?;
    }
    gpu.device.queue_wait_idle(gpu.queue)?;
    hand_over(export_semaphore(gpu, original)?, |number| {
        import_into_semaphore(gpu, borrower, number, vk::SemaphoreImportFlags::TEMPORARY)
    })?;
    for _ in 0..2 {
        let fence = gpu.fence(Default::default())?;
        Batch {
            wait: Some((borrower, 0)),
            fence,
            ..Batch::default()
        }
        .submit(gpu)?;
        gpu.wait(fence)?;
    }
    Ok(())
}

unsafe fn a_payload_outlives_its_device(gpu: &Gpu) -> Outcome {
    let descriptor = gpu.with_options(&GpuOptions::default(), |other| {
        let timeline = semaphore(other, TIMELINE)?;
        sync::signal(other, timeline, 5)?;
        export_semaphore(other, timeline)
    })?;
    let timeline = import_semaphore(gpu, TIMELINE, descriptor)?;
    ensure_eq!(gpu.device.get_semaphore_counter_value(timeline)?, 5);
    let too_late = sync::wait(gpu, timeline, 6, 1_000_000);
    ensure_eq!(too_late, Err(vk::Result::TIMEOUT));
    Ok(())
}

/// Each of an ordinary semaphore and two shared ones ends a wait for any of them.
unsafe fn any_of_several_ends_a_wait(gpu: &Gpu) -> Outcome {
    let all = [
        semaphore(gpu, TIMELINE)?,
        sync::timeline(gpu, 0)?,
        semaphore(gpu, TIMELINE)?,
    ];
    for (value, signalled) in (1..).zip(all) {
        let values = [value; 3];
        let info = vk::SemaphoreWaitInfo::default()
            .flags(vk::SemaphoreWaitFlags::ANY)
            .semaphores(&all)
            .values(&values);
        std::thread::scope(|scope| {
            let signaller = scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(5));
                sync::signal(gpu, signalled, value)
            });
            gpu.device.wait_semaphores(&info, PATIENCE)?;
            signaller.join().unwrap()
        })?;
    }
    Ok(())
}

pub fn cases() -> Vec<Case> {
    named!("api.sharing":
        a_fence_is_reset_for_all_who_share_it,
        a_reset_ends_a_temporary_import,
        a_wait_ends_a_temporary_import,
        a_payload_outlives_its_device,
        any_of_several_ends_a_wait,
    )
}
