//! Finding an entry point by name.

use std::borrow::Cow;
use std::sync::LazyLock;

use ash::vk::{self, ObjectType};
use rustc_hash::FxHashMap;

use super::row::Row;
use super::tables::all_rows;
use crate::abi::{Erased, Need, Shared};
use crate::objects::device::Device;
use crate::objects::instance::Instance;

/// The loader asks for many hundreds of names for each instance and device.
fn row(name: &str) -> Option<&'static Row> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Row>> =
        LazyLock::new(|| all_rows().map(|row| ((row.name)(), row)).collect());
    let names = [
        Some(name),
        name.strip_suffix("KHR"),
        name.strip_suffix("EXT"),
    ];
    names
        .into_iter()
        .find_map(|name| BY_NAME.get(name?).copied())
}

/// The command called `name`, if the app `has` what it needs, and if it `is_called_on` a suitable
/// type of handle.
fn find(
    name: &str,
    has: impl Fn(Need) -> bool,
    is_called_on: impl Fn(ObjectType) -> bool,
) -> vk::PFN_vkVoidFunction {
    let row = row(name)?;
    let is_enabled = row
        .needs(name)
        .any(|needs| needs.iter().all(|&need| has(need)));
    let Erased { function, parent } = (row.function)();
    function.filter(|_| is_enabled && is_called_on(parent))
}

/// The loader's interface has the global commands found with an instance too.
pub(super) fn for_instance(
    instance: Option<&Shared<Instance>>,
    name: Cow<str>,
) -> vk::PFN_vkVoidFunction {
    let Some(instance) = instance else {
        return find(&name, |_| true, |parent| parent == ObjectType::UNKNOWN);
    };
    let physical = &instance.physical_device;
    let has = |need| match need {
        Need::Version(_) => true,
        Need::Extension(wanted) => {
            physical.instance_extensions.contains(&wanted)
                || physical.description.has_extension(wanted)
        }
    };
    find(&name, has, |_| true)
}

pub(super) fn for_physical_device(name: Cow<str>) -> vk::PFN_vkVoidFunction {
    find(
        &name,
        |_| true,
        |parent| parent == ObjectType::PHYSICAL_DEVICE,
    )
}

pub(super) fn for_device(device: &Device, name: Cow<str>) -> vk::PFN_vkVoidFunction {
    let has = |need| match need {
        Need::Version(version) => version <= device.enabled.api_version,
        Need::Extension(extension) => device.enabled.extensions.contains(&extension),
    };
    find(&name, has, |parent| {
        [
            ObjectType::DEVICE,
            ObjectType::QUEUE,
            ObjectType::COMMAND_BUFFER,
        ]
        .contains(&parent)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_promoted_command_answers_to_its_core_name_and_to_its_own_suffix() {
        let need = |name| Some(row(name)?.needs(name).next()?[0]);
        assert_eq!(
            need("vkResetQueryPool"),
            Some(Need::Version(vk::API_VERSION_1_2))
        );
        assert_eq!(
            need("vkResetQueryPoolEXT"),
            Some(Need::Extension(c"VK_EXT_host_query_reset"))
        );
        assert_eq!(need("vkResetQueryPoolKHR"), None);
        assert_eq!(need("vkCmdPushDescriptorSetKHRKHR"), None);
        assert_eq!(
            need("vkGetImageSubresourceLayout2EXT"),
            Some(Need::Extension(c"VK_EXT_host_image_copy"))
        );
    }

    #[test]
    fn no_command_is_listed_twice() {
        for listed in all_rows() {
            assert!(
                std::ptr::eq(row((listed.name)()).unwrap(), listed),
                "{}",
                (listed.name)()
            );
        }
    }
}
