//! Finding an entry point by name.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use ash::vk;

use super::{Unused, Valid};
use crate::device::Device;
use crate::entry_points::ENTRY_POINTS;

/// A command's name, as a type, so that its C function can know it.
pub(crate) trait Name {
    /// The name of the command's type in ash.
    const PFN: &str;

    fn name() -> &'static str {
        &Self::PFN["PFN_".len()..]
    }
}

pub(crate) struct EntryPoint {
    pub(crate) name: fn() -> &'static str,
    /// The version of Vulkan that has the command.
    pub(crate) core: Option<u32>,
    /// The extension that has it. Where the core has it too, the extension's name for it has a vendor's suffix.
    pub(crate) extension: Option<&'static CStr>,
    /// The C function, and the type of handle that it is called on.
    pub(crate) function: fn() -> (vk::PFN_vkVoidFunction, vk::ObjectType),
}

/// Makes a list of [`EntryPoint`]s from sections of the form `[version, extension] { PFN => function; }`, where
/// either the version or the extension may be `-`.
macro_rules! entry_points {
    (@some -) => { None };
    (@some $version:ident) => { Some(ash::vk::$version) };
    (@some ($extension:ident :: $name:ident)) => { Some(ash::$extension::$name::NAME) };
    ($([$core:tt, $extension:tt] { $($pfn:ident => $function:expr;)* })*) => {
        &[$($({
            struct This;
            impl $crate::abi::Name for This {
                const PFN: &str = stringify!($pfn);
            }
            $crate::abi::EntryPoint {
                name: <This as $crate::abi::Name>::name,
                core: entry_points!(@some $core),
                extension: entry_points!(@some $extension),
                function: || $crate::abi::thunk::<This, _, _, _>($function).erase(None::<ash::vk::$pfn>),
            }
        },)*)*]
    };
}
pub(crate) use entry_points;

/// What an app must have asked for to use a command under one of its names.
#[derive(Debug, PartialEq)]
enum Requirement {
    Version(u32),
    Extension(&'static CStr),
}

impl EntryPoint {
    /// `None` unless the command answers to `name`.
    fn requirement(&self, name: &str) -> Option<Requirement> {
        match (name.strip_prefix((self.name)())?, self.core) {
            ("", Some(version)) => Some(Requirement::Version(version)),
            ("", None) => self.extension.map(Requirement::Extension),
            (suffix, core) => {
                let extension = core.and(self.extension)?;
                (extension.to_str().ok()?.split('_').nth(1)? == suffix).then_some(Requirement::Extension(extension))
            }
        }
    }
}

/// The loader asks for many hundreds of names for each instance and device.
fn find(name: &str) -> Option<(&'static EntryPoint, Requirement)> {
    static BY_NAME: LazyLock<HashMap<&str, &EntryPoint>> =
        LazyLock::new(|| ENTRY_POINTS.iter().map(|entry| ((entry.name)(), entry)).collect());
    let names = [Some(name), name.strip_suffix("KHR"), name.strip_suffix("EXT")];
    let entry = names.into_iter().find_map(|name| BY_NAME.get(name?))?;
    Some((entry, entry.requirement(name)?))
}

/// The command called `name`, if `accept` takes the type of handle that it is called on.
pub(super) fn lookup(name: &str, accept: impl Fn(vk::ObjectType) -> bool) -> vk::PFN_vkVoidFunction {
    let (function, parent) = (find(name)?.0.function)();
    function.filter(|_| accept(parent))
}

pub(crate) fn get_instance_proc_addr(
    instance: Unused<vk::Instance>,
    name: Valid<*const c_char>,
) -> vk::PFN_vkVoidFunction {
    lookup(&name.text(), |parent| *instance != vk::Instance::null() || parent == vk::ObjectType::UNKNOWN)
}

pub(crate) fn get_device_proc_addr(device: &Device, name: Valid<*const c_char>) -> vk::PFN_vkVoidFunction {
    let (entry, requirement) = find(&name.text())?;
    let enabled = match requirement {
        Requirement::Version(version) => version <= device.api_version,
        Requirement::Extension(extension) => device.extensions.contains(&extension),
    };
    let (function, parent) = (entry.function)();
    let on_device = matches!(parent, vk::ObjectType::DEVICE | vk::ObjectType::QUEUE | vk::ObjectType::COMMAND_BUFFER);
    function.filter(|_| enabled && on_device)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirement(name: &str) -> Option<Requirement> {
        find(name).map(|(_, requirement)| requirement)
    }

    #[test]
    fn a_promoted_command_answers_to_its_core_name_and_to_its_own_suffix() {
        assert_eq!(requirement("vkResetQueryPool"), Some(Requirement::Version(vk::API_VERSION_1_2)));
        assert_eq!(requirement("vkResetQueryPoolEXT"), Some(Requirement::Extension(c"VK_EXT_host_query_reset")));
        assert_eq!(requirement("vkResetQueryPoolKHR"), None);
        assert_eq!(requirement("vkCmdPushDescriptorSetKHRKHR"), None);
    }

    #[test]
    fn no_command_is_listed_twice() {
        for entry in ENTRY_POINTS {
            assert!(std::ptr::eq(find((entry.name)()).unwrap().0, entry), "{}", (entry.name)());
        }
    }
}
