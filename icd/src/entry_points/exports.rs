//! The three symbols of the loader's driver interface, which are all that the library exports.

use std::ffi::{c_char, c_void};

use ash::vk;

use super::lookup;
use crate::abi::Valid;

/// From version 5 the loader checks the app's API version, and version 7 is the newest.
const INTERFACE_VERSIONS: std::ops::RangeInclusive<u32> = 5..=7;

#[unsafe(export_name = "vk_icdNegotiateLoaderICDInterfaceVersion")]
extern "system" fn negotiate_interface_version(version: Option<&mut u32>) -> vk::Result {
    let Some(version) = version.filter(|version| **version >= *INTERFACE_VERSIONS.start()) else {
        return vk::Result::ERROR_INCOMPATIBLE_DRIVER;
    };
    *version = (*version).min(*INTERFACE_VERSIONS.end());
    vk::Result::SUCCESS
}

/// Finds a command by its name: `vk_icdGetInstanceProcAddr` of the loader's driver interface.
///
/// # Safety
/// `instance` is null or a live instance of this driver. `name` is null or a C string.
#[unsafe(export_name = "vk_icdGetInstanceProcAddr")]
pub unsafe extern "system" fn instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the instance is null or live.
    let instance = unsafe { Valid::new(instance) };
    // SAFETY: the name is null or a C string.
    let name = unsafe { Valid::new(name) };
    let name = name.text();
    // From version 7 the loader may ask for the other two symbols here.
    let export = match &*name {
        "vk_icdNegotiateLoaderICDInterfaceVersion" => negotiate_interface_version as *const c_void,
        "vk_icdGetPhysicalDeviceProcAddr" => physical_device_proc_addr as *const c_void,
        _ => std::ptr::null(),
    };
    // SAFETY: this is null or a function, which the loader casts back to its type before a call.
    let export = unsafe { std::mem::transmute::<*const c_void, vk::PFN_vkVoidFunction>(export) };
    export.or_else(|| lookup::for_instance(instance.optional(), name))
}

/// # Safety
/// `name` is null or a C string.
#[unsafe(export_name = "vk_icdGetPhysicalDeviceProcAddr")]
unsafe extern "system" fn physical_device_proc_addr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is null or a C string.
    lookup::for_physical_device(unsafe { Valid::new(name) }.text())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negotiation_settles_on_the_newest_common_version() {
        let negotiate = |mut version| {
            negotiate_interface_version(Some(&mut version)).result_with_success(version)
        };
        assert_eq!(
            [4, 5, 7, 8].map(negotiate),
            [
                Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER),
                Ok(5),
                Ok(7),
                Ok(7)
            ]
        );
    }
}
