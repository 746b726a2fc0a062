//! Exporting and importing fences and semaphores as file descriptors.
//!
//! An opaque descriptor shares a payload. A sync file is a copy of one signal. Only the kernel's own
//! drivers can make a sync file, so an export waits for the signal, and gives the descriptor that
//! Vulkan sets aside for one that has been made.

use std::ffi::c_int;

use ash::khr;
use ash::vk::{
    self, ExternalFenceHandleTypeFlags as FenceType,
    ExternalSemaphoreHandleTypeFlags as SemaphoreType,
};

use crate::abi::{Out, Output, Valid};
use crate::error::{Error, Result, refusal};
use crate::host::sharing::{SyncFile, invalid_handle};
use crate::objects::device::Device;
use crate::objects::physical_device::PhysicalDevice;

fn unsupported(handle_type: impl std::fmt::Debug) -> String {
    format!("handles of type {handle_type:?} are not supported")
}

pub(crate) fn get_fence_properties(
    device: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceExternalFenceInfo>,
    out: &mut Output<vk::ExternalFenceProperties>,
) {
    use vk::ExternalFenceFeatureFlags as Features;
    let mut properties = vk::ExternalFenceProperties::default();
    let description = &device.description;
    let types = FenceType::OPAQUE_FD | FenceType::SYNC_FD;
    if types.intersects(info.handle_type) && description.has_extension(khr::external_fence_fd::NAME)
    {
        properties.export_from_imported_handle_types = info.handle_type;
        properties.compatible_handle_types = types;
        properties.external_fence_features = Features::EXPORTABLE | Features::IMPORTABLE;
    }
    out.edit(|out| *out = properties);
}

pub(crate) fn get_semaphore_properties(
    device: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceExternalSemaphoreInfo>,
    out: &mut Output<vk::ExternalSemaphoreProperties>,
) {
    use vk::ExternalSemaphoreFeatureFlags as Features;
    let mut properties = vk::ExternalSemaphoreProperties::default();
    let description = &device.description;
    let kind = info.next::<vk::SemaphoreTypeCreateInfo>();
    let types = if kind.is_some_and(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE) {
        SemaphoreType::OPAQUE_FD
    } else {
        SemaphoreType::OPAQUE_FD | SemaphoreType::SYNC_FD
    };
    if types.intersects(info.handle_type)
        && description.has_extension(khr::external_semaphore_fd::NAME)
    {
        properties.export_from_imported_handle_types = info.handle_type;
        properties.compatible_handle_types = types;
        properties.external_semaphore_features = Features::EXPORTABLE | Features::IMPORTABLE;
    }
    out.edit(|out| *out = properties);
}

fn lacks_signal() -> Error {
    refusal!("a sync file needs a signal that has been made or submitted")
}

pub(crate) fn export_fence(
    device: &Device,
    info: &Valid<vk::FenceGetFdInfoKHR>,
    out: Out<c_int>,
) -> Result {
    let fence = info.fence().get()?;
    let exported = match info.handle_type {
        FenceType::OPAQUE_FD => fence.payloads.export(&device.context),
        FenceType::SYNC_FD if !fence.payloads.current().has_signal() => Err(lacks_signal()),
        FenceType::SYNC_FD => fence.goal().wait(&device.context).map(|()| {
            fence.reset();
            SyncFile::SIGNALED
        }),
        other => Err(refusal!("{}", unsupported(other))),
    };
    out.set(exported.map_err(|error| error.about(fence))?);
    Ok(())
}

pub(crate) fn export_semaphore(
    device: &Device,
    info: &Valid<vk::SemaphoreGetFdInfoKHR>,
    out: Out<c_int>,
) -> Result {
    let semaphore = info.semaphore().get()?;
    let exported = match info.handle_type {
        SemaphoreType::OPAQUE_FD => semaphore.payloads.export(&device.context),
        SemaphoreType::SYNC_FD if !semaphore.payloads.current().has_signal() => Err(lacks_signal()),
        SemaphoreType::SYNC_FD => {
            let goal = semaphore.enqueue_wait(0);
            goal.wait(&device.context).map(|()| SyncFile::SIGNALED)
        }
        other => Err(refusal!("{}", unsupported(other))),
    };
    out.set(exported.map_err(|error| error.about(semaphore))?);
    Ok(())
}

pub(crate) fn import_fence(_: &Device, info: &Valid<vk::ImportFenceFdInfoKHR>) -> Result {
    let fence = info.fence().get()?;
    let payloads = &fence.payloads;
    let is_temporary = info.flags.contains(vk::FenceImportFlags::TEMPORARY);
    // SAFETY: a valid import hands its descriptor over.
    let outcome = unsafe {
        match info.handle_type {
            FenceType::OPAQUE_FD => payloads.import(info.fd, is_temporary),
            FenceType::SYNC_FD => payloads.import_sync_file(info.fd),
            other => Err(invalid_handle(unsupported(other))),
        }
    };
    outcome.map_err(|error| error.about(fence))
}

pub(crate) fn import_semaphore(_: &Device, info: &Valid<vk::ImportSemaphoreFdInfoKHR>) -> Result {
    let semaphore = info.semaphore().get()?;
    let payloads = &semaphore.payloads;
    let is_temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    let is_binary = payloads.current().is_binary();
    // SAFETY: a valid import hands its descriptor over.
    let outcome = unsafe {
        match info.handle_type {
            SemaphoreType::OPAQUE_FD if is_binary || !is_temporary => {
                payloads.import(info.fd, is_temporary)
            }
            SemaphoreType::SYNC_FD if is_binary => payloads.import_sync_file(info.fd),
            SemaphoreType::OPAQUE_FD | SemaphoreType::SYNC_FD => Err(invalid_handle(
                "a timeline semaphore cannot be imported temporarily",
            )),
            other => Err(invalid_handle(unsupported(other))),
        }
    };
    outcome.map_err(|error| error.about(semaphore))
}
