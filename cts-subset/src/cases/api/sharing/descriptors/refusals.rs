//! Who owns a descriptor, and imports that must fail.

use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};

use ash::vk;

use super::{
    BINARY, SharedBuffer, TIMELINE, export_fence, export_semaphore, fence, import_fence,
    import_into_semaphore, import_memory, import_semaphore, semaphore,
};
use crate::cases::api::named;
use crate::harness::{Case, Gpu, GpuOptions, Outcome, ensure, ensure_eq};

const INVALID: Option<vk::Result> = Some(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE);
const SIZE: u64 = 4096;

/// How many descriptors and mappings of shared files the process has.
fn shared_files() -> Outcome<usize> {
    let is_shared = |text: &str| text.contains("/memfd:hornito");
    let links = std::fs::read_dir("/proc/self/fd")?.flatten();
    let targets = links.filter_map(|link| link.path().read_link().ok());
    let descriptors = targets.filter(|target| is_shared(&target.to_string_lossy()));
    let maps = std::fs::read_to_string("/proc/self/maps")?;
    Ok(descriptors.count() + maps.lines().filter(|line| is_shared(line)).count())
}

unsafe fn nothing_stays_open(gpu: &Gpu) -> Outcome {
    gpu.with_options(&GpuOptions::default(), |gpu| {
        let memory = SharedBuffer::exportable(gpu, SIZE)?.export(gpu)?;
        let flags = libc::fcntl(memory.as_raw_fd(), libc::F_GETFD);
        ensure_eq!(flags, libc::FD_CLOEXEC);
        SharedBuffer::import(gpu, SIZE, memory)?;
        let timeline = export_semaphore(gpu, semaphore(gpu, TIMELINE)?)?;
        import_semaphore(gpu, TIMELINE, timeline)?;
        let exported = export_fence(gpu, fence(gpu, Default::default())?)?;
        import_fence(gpu, exported, vk::FenceImportFlags::TEMPORARY)?;
        ensure!(shared_files()? > 0, "no shared file is to be seen");
        Ok(())
    })?;
    ensure_eq!(shared_files()?, 0);
    Ok(())
}

unsafe fn a_refused_descriptor_stays_with_the_app(gpu: &Gpu) -> Outcome {
    let memory = SharedBuffer::exportable(gpu, SIZE)?.export(gpu)?;
    let timeline = export_semaphore(gpu, semaphore(gpu, TIMELINE)?)?;
    let other = OwnedFd::from(File::open(std::env::current_exe()?)?);
    let as_memory = |number, size| {
        let info = vk::MemoryAllocateInfo::default().allocation_size(size);
        import_memory(gpu, info, number).err()
    };
    let binary = semaphore(gpu, BINARY)?;
    let as_binary = |number| import_into_semaphore(gpu, binary, number, Default::default()).err();
    for number in [timeline.as_raw_fd(), other.as_raw_fd(), -1] {
        ensure_eq!([as_memory(number, 8), as_binary(number)], [INVALID; 2]);
    }
    ensure_eq!(as_binary(memory.as_raw_fd()), INVALID);
    ensure_eq!(as_memory(memory.as_raw_fd(), SIZE + 1), INVALID);

    other.try_clone()?;
    SharedBuffer::import(gpu, SIZE, memory)?;
    import_semaphore(gpu, TIMELINE, timeline).map(drop)
}

unsafe fn only_what_was_made_for_export_is_exported(gpu: &Gpu) -> Outcome {
    let fence = gpu.fence(Default::default())?;
    ensure!(export_fence(gpu, fence).is_err(), "it was exported");
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let own_process = named!("api.sharing": nothing_stays_open);
    let refused = named!("api.sharing": a_refused_descriptor_stays_with_the_app);
    let unexported = named!("api.sharing": only_what_was_made_for_export_is_exported);
    let message = |case: Case| case.with_message(&["vkGetFenceFdKHR", "not created for export"]);
    (own_process.into_iter().chain(refused).map(Case::isolated))
        .chain(unexported.into_iter().map(message))
        .map(Case::invalid_usage)
        .collect()
}
