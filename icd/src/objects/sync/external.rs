//! Exporting and importing fences and semaphores as opaque file descriptors.
//!
//! Sync files are not offered: only the kernel's own drivers can make one.

use std::ffi::c_int;

use ash::khr;
use ash::vk::{
    self, ExternalFenceHandleTypeFlags as FenceType,
    ExternalSemaphoreHandleTypeFlags as SemaphoreType,
};

use crate::abi::{Out, Output, Valid};
use crate::error::{Result, refusal};
use crate::host::sharing::invalid_handle;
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
    if info.handle_type == FenceType::OPAQUE_FD
        && description.has_extension(khr::external_fence_fd::NAME)
    {
        properties.export_from_imported_handle_types = info.handle_type;
        properties.compatible_handle_types = info.handle_type;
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
    if info.handle_type == SemaphoreType::OPAQUE_FD
        && description.has_extension(khr::external_semaphore_fd::NAME)
    {
        properties.export_from_imported_handle_types = info.handle_type;
        properties.compatible_handle_types = info.handle_type;
        properties.external_semaphore_features = Features::EXPORTABLE | Features::IMPORTABLE;
    }
    out.edit(|out| *out = properties);
}

pub(crate) fn export_fence(
    _: &Device,
    info: &Valid<vk::FenceGetFdInfoKHR>,
    out: Out<c_int>,
) -> Result {
    if info.handle_type != FenceType::OPAQUE_FD {
        return Err(refusal!("{}", unsupported(info.handle_type)));
    }
    let fence = info.fence().get()?;
    out.set(
        fence
            .payloads
            .export()
            .map_err(|error| error.about(fence))?,
    );
    Ok(())
}

pub(crate) fn export_semaphore(
    _: &Device,
    info: &Valid<vk::SemaphoreGetFdInfoKHR>,
    out: Out<c_int>,
) -> Result {
    if info.handle_type != SemaphoreType::OPAQUE_FD {
        return Err(refusal!("{}", unsupported(info.handle_type)));
    }
    let semaphore = info.semaphore().get()?;
    let exported = semaphore.payloads.export();
    out.set(exported.map_err(|error| error.about(semaphore))?);
    Ok(())
}

pub(crate) fn import_fence(_: &Device, info: &Valid<vk::ImportFenceFdInfoKHR>) -> Result {
    if info.handle_type != FenceType::OPAQUE_FD {
        return Err(invalid_handle(unsupported(info.handle_type)));
    }
    let fence = info.fence().get()?;
    let is_temporary = info.flags.contains(vk::FenceImportFlags::TEMPORARY);
    // SAFETY: a valid import hands its descriptor over.
    unsafe { fence.payloads.import(info.fd, is_temporary) }.map_err(|error| error.about(fence))
}

pub(crate) fn import_semaphore(_: &Device, info: &Valid<vk::ImportSemaphoreFdInfoKHR>) -> Result {
    if info.handle_type != SemaphoreType::OPAQUE_FD {
        return Err(invalid_handle(unsupported(info.handle_type)));
    }
    let semaphore = info.semaphore().get()?;
    let is_temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    if is_temporary && !semaphore.payloads.current().is_binary() {
        let message = "a timeline semaphore cannot be imported temporarily";
        return Err(invalid_handle(message).about(semaphore));
    }
    // SAFETY: a valid import hands its descriptor over.
    unsafe { semaphore.payloads.import(info.fd, is_temporary) }
        .map_err(|error| error.about(semaphore))
}
