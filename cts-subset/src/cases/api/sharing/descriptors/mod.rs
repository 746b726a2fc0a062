//! Sharing through file descriptors.

mod refusals;
mod relay;
mod signals;

use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};

use ash::{Device, khr, vk};

use super::{SharedBuffer, without_findings};
use crate::harness::{Case, Gpu, Outcome, Stop};

const OPAQUE_MEMORY: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const OPAQUE_SEMAPHORE: vk::ExternalSemaphoreHandleTypeFlags =
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
const OPAQUE_FENCE: vk::ExternalFenceHandleTypeFlags = vk::ExternalFenceHandleTypeFlags::OPAQUE_FD;

const BINARY: vk::SemaphoreType = vk::SemaphoreType::BINARY;
const TIMELINE: vk::SemaphoreType = vk::SemaphoreType::TIMELINE;

pub fn cases() -> Vec<Case> {
    [refusals::cases, relay::cases, signals::cases]
        .into_iter()
        .flat_map(|area| area())
        .collect()
}

/// Runs `import` on the number of a descriptor, which passes to the driver if that succeeds.
fn hand_over<T>(
    descriptor: OwnedFd,
    import: impl FnOnce(i32) -> Result<T, vk::Result>,
) -> Outcome<T> {
    let imported = import(descriptor.as_raw_fd())?;
    _ = descriptor.into_raw_fd();
    Ok(imported)
}

impl SharedBuffer {
    unsafe fn exportable(gpu: &Gpu, size: u64) -> Outcome<Self> {
        gpu.require("VK_KHR_external_memory_fd")?;
        Self::new(gpu, size, OPAQUE_MEMORY, |info| {
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(OPAQUE_MEMORY);
            Ok(gpu
                .device
                .allocate_memory(&info.push_next(&mut export), None)?)
        })
    }

    unsafe fn export(&self, gpu: &Gpu) -> Outcome<OwnedFd> {
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(self.memory)
            .handle_type(OPAQUE_MEMORY);
        let commands = khr::external_memory_fd::Device::new(&gpu.instance, &gpu.device);
        Ok(OwnedFd::from_raw_fd(commands.get_memory_fd(&info)?))
    }

    unsafe fn import(gpu: &Gpu, size: u64, descriptor: OwnedFd) -> Outcome<Self> {
        Self::new(gpu, size, OPAQUE_MEMORY, |info| {
            hand_over(descriptor, |number| import_memory(gpu, info, number))
        })
    }
}

unsafe fn import_memory(
    gpu: &Gpu,
    info: vk::MemoryAllocateInfo<'_>,
    descriptor: i32,
) -> Result<vk::DeviceMemory, vk::Result> {
    let mut import = vk::ImportMemoryFdInfoKHR::default()
        .handle_type(OPAQUE_MEMORY)
        .fd(descriptor);
    gpu.device
        .allocate_memory(&info.push_next(&mut import), None)
}

/// A semaphore that can be exported. Skips the case if the device has none of this kind.
unsafe fn semaphore(gpu: &Gpu, kind: vk::SemaphoreType) -> Outcome<vk::Semaphore> {
    gpu.require("VK_KHR_external_semaphore_fd")?;
    let kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
    let [mut asked, mut created] = [kind; 2];
    let query = vk::PhysicalDeviceExternalSemaphoreInfo::default()
        .handle_type(OPAQUE_SEMAPHORE)
        .push_next(&mut asked);
    let mut offer = vk::ExternalSemaphoreProperties::default();
    gpu.instance
        .get_physical_device_external_semaphore_properties(gpu.physical, &query, &mut offer);
    if offer.external_semaphore_features.is_empty() {
        return Err(Stop::Lacks("opaque descriptors of semaphores".into()));
    }
    let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(OPAQUE_SEMAPHORE);
    let info = vk::SemaphoreCreateInfo::default()
        .push_next(&mut created)
        .push_next(&mut export);
    Ok(gpu.own(
        gpu.device.create_semaphore(&info, None)?,
        Device::destroy_semaphore,
    ))
}

unsafe fn export_semaphore(gpu: &Gpu, semaphore: vk::Semaphore) -> Outcome<OwnedFd> {
    let info = vk::SemaphoreGetFdInfoKHR::default()
        .semaphore(semaphore)
        .handle_type(OPAQUE_SEMAPHORE);
    let commands = khr::external_semaphore_fd::Device::new(&gpu.instance, &gpu.device);
    Ok(OwnedFd::from_raw_fd(commands.get_semaphore_fd(&info)?))
}

unsafe fn import_into_semaphore(
    gpu: &Gpu,
    semaphore: vk::Semaphore,
    descriptor: i32,
    flags: vk::SemaphoreImportFlags,
) -> Result<(), vk::Result> {
    let info = vk::ImportSemaphoreFdInfoKHR::default()
        .semaphore(semaphore)
        .flags(flags)
        .handle_type(OPAQUE_SEMAPHORE)
        .fd(descriptor);
    khr::external_semaphore_fd::Device::new(&gpu.instance, &gpu.device).import_semaphore_fd(&info)
}

/// A new semaphore, which has the payload behind `descriptor` for good.
unsafe fn import_semaphore(
    gpu: &Gpu,
    kind: vk::SemaphoreType,
    descriptor: OwnedFd,
) -> Outcome<vk::Semaphore> {
    let semaphore = semaphore(gpu, kind)?;
    hand_over(descriptor, |number| {
        import_into_semaphore(gpu, semaphore, number, Default::default())
    })?;
    Ok(semaphore)
}

/// A fence that can be exported. Skips the case if the device has none.
unsafe fn fence(gpu: &Gpu, flags: vk::FenceCreateFlags) -> Outcome<vk::Fence> {
    gpu.require("VK_KHR_external_fence_fd")?;
    let query = vk::PhysicalDeviceExternalFenceInfo::default().handle_type(OPAQUE_FENCE);
    let mut offer = vk::ExternalFenceProperties::default();
    gpu.instance
        .get_physical_device_external_fence_properties(gpu.physical, &query, &mut offer);
    if offer.external_fence_features.is_empty() {
        return Err(Stop::Lacks("opaque descriptors of fences".into()));
    }
    let mut export = vk::ExportFenceCreateInfo::default().handle_types(OPAQUE_FENCE);
    let info = vk::FenceCreateInfo::default()
        .flags(flags)
        .push_next(&mut export);
    Ok(gpu.own(gpu.device.create_fence(&info, None)?, Device::destroy_fence))
}

unsafe fn export_fence(gpu: &Gpu, fence: vk::Fence) -> Outcome<OwnedFd> {
    let info = vk::FenceGetFdInfoKHR::default()
        .fence(fence)
        .handle_type(OPAQUE_FENCE);
    let commands = khr::external_fence_fd::Device::new(&gpu.instance, &gpu.device);
    Ok(OwnedFd::from_raw_fd(commands.get_fence_fd(&info)?))
}

/// A new, unsignalled fence that has imported `descriptor`.
unsafe fn import_fence(
    gpu: &Gpu,
    descriptor: OwnedFd,
    flags: vk::FenceImportFlags,
) -> Outcome<vk::Fence> {
    let fence = gpu.fence(Default::default())?;
    let info = vk::ImportFenceFdInfoKHR::default()
        .fence(fence)
        .flags(flags)
        .handle_type(OPAQUE_FENCE);
    let commands = khr::external_fence_fd::Device::new(&gpu.instance, &gpu.device);
    hand_over(descriptor, |number| {
        commands.import_fence_fd(&info.fd(number))
    })?;
    Ok(fence)
}

/// One batch. A binary semaphore ignores its value.
#[derive(Default)]
struct Batch {
    wait: Option<(vk::Semaphore, u64)>,
    commands: Option<vk::CommandBuffer>,
    signal: Option<(vk::Semaphore, u64)>,
    fence: vk::Fence,
}

impl Batch {
    unsafe fn submit(self, gpu: &Gpu) -> Outcome {
        let operation = |(semaphore, value)| {
            vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(value)
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        };
        let wait = self.wait.map(operation);
        let signal = self.signal.map(operation);
        let commands = self
            .commands
            .map(|commands| vk::CommandBufferSubmitInfo::default().command_buffer(commands));
        let batch = vk::SubmitInfo2::default()
            .wait_semaphore_infos(wait.as_slice())
            .command_buffer_infos(commands.as_slice())
            .signal_semaphore_infos(signal.as_slice());
        Ok(gpu.device.queue_submit2(gpu.queue, &[batch], self.fence)?)
    }
}
