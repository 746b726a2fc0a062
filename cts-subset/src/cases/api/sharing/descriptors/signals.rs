//! Which payload a fence or a semaphore has after an import.

use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Duration;

use ash::{Device, khr, vk};

use super::{
    BINARY, Batch, TIMELINE, export_fence, export_semaphore, fence, hand_over, import_fence,
    import_into_semaphore, import_semaphore, semaphore, without_findings,
};
use crate::cases::api::{Log, named, sync};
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

unsafe fn import_sync_file(
    gpu: &Gpu,
    semaphore: vk::Semaphore,
    descriptor: i32,
) -> Result<(), vk::Result> {
    let info = vk::ImportSemaphoreFdInfoKHR::default()
        .semaphore(semaphore)
        .flags(vk::SemaphoreImportFlags::TEMPORARY)
        .handle_type(vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD)
        .fd(descriptor);
    khr::external_semaphore_fd::Device::new(&gpu.instance, &gpu.device).import_semaphore_fd(&info)
}

/// An `eventfd` stands in for a file of the kernel's: each can be read once it is signalled.
unsafe fn a_sync_file_holds_work_up(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let semaphore = semaphore(gpu, BINARY)?;
    let ordinary = File::open(std::env::current_exe()?)?;
    let refused = hand_over(ordinary.into(), |number| {
        import_sync_file(gpu, semaphore, number)
    });
    ensure_eq!(refused.is_err(), true);
    let event = OwnedFd::from_raw_fd(libc::eventfd(0, libc::EFD_CLOEXEC));
    hand_over(event.try_clone()?, |number| {
        import_sync_file(gpu, semaphore, number)
    })?;
    let fence = gpu.fence(Default::default())?;
    Batch {
        wait: Some((semaphore, 0)),
        commands: Some(log.appending(gpu, 2)?),
        fence,
        ..Batch::default()
    }
    .submit(gpu)?;
    let too_soon = gpu.device.wait_for_fences(&[fence], true, 30_000_000);
    ensure_eq!(too_soon, Err(vk::Result::TIMEOUT));
    log.buffer.write(&[4u32]);
    File::from(event).write_all(&1u64.to_ne_bytes())?;
    gpu.wait(fence)?;
    ensure_eq!(log.digits(), 42);
    Ok(())
}

/// The export resets the fence, and whoever waits for the file finds the work done.
unsafe fn a_sync_file_takes_the_signal_of_a_fence(gpu: &Gpu) -> Outcome {
    gpu.require("VK_KHR_external_fence_fd")?;
    let kind = vk::ExternalFenceHandleTypeFlags::SYNC_FD;
    let mut export = vk::ExportFenceCreateInfo::default().handle_types(kind);
    let info = vk::FenceCreateInfo::default().push_next(&mut export);
    let fence = gpu.own(gpu.device.create_fence(&info, None)?, Device::destroy_fence);
    let log = Log::new(gpu)?;
    Batch {
        commands: Some(log.appending(gpu, 2)?),
        fence,
        ..Batch::default()
    }
    .submit(gpu)?;
    let commands = khr::external_fence_fd::Device::new(&gpu.instance, &gpu.device);
    let info = vk::FenceGetFdInfoKHR::default()
        .fence(fence)
        .handle_type(kind);
    let descriptor = commands.get_fence_fd(&info)?;
    ensure_eq!(gpu.device.get_fence_status(fence)?, false);
    let receiver = gpu.fence(Default::default())?;
    let info = vk::ImportFenceFdInfoKHR::default()
        .fence(receiver)
        .flags(vk::FenceImportFlags::TEMPORARY)
        .handle_type(kind)
        .fd(descriptor);
    commands.import_fence_fd(&info)?;
    gpu.wait(receiver)?;
    ensure_eq!(log.digits(), 2);
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let stand_in = |name| {
        Case::raw(name, a_sync_file_holds_work_up)
            .invalid_usage()
            .isolated()
    };
    let mut cases = named!("api.sharing":
        a_fence_is_reset_for_all_who_share_it,
        a_reset_ends_a_temporary_import,
        a_wait_ends_a_temporary_import,
        a_payload_outlives_its_device,
        any_of_several_ends_a_wait,
        a_sync_file_takes_the_signal_of_a_fence,
    );
    cases.extend([
        stand_in("api.sharing.a_sync_file_holds_work_up"),
        without_findings(stand_in("api.sharing.checked.a_sync_file_holds_work_up")),
    ]);
    cases
}
