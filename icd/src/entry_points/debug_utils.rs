//! The commands of `VK_EXT_debug_utils`: messengers, and the names that apps give to objects.

use ash::vk;

use crate::abi::{Allocator, New, Parent, Tags, Valid, object};
use crate::error::Result;
use crate::host;
use crate::host::messengers::{MessageType, Messenger, Severity};
use crate::objects::device::Device;
use crate::objects::instance::Instance;

object!(Messenger, vk::DebugUtilsMessengerEXT);

pub(crate) fn create_messenger(
    instance: &Instance,
    info: &Valid<vk::DebugUtilsMessengerCreateInfoEXT>,
    allocator: Allocator,
    messenger: New<Messenger>,
) -> Result {
    // SAFETY: the app keeps its callback valid until it destroys the messenger.
    messenger.create(allocator, unsafe { instance.messengers().add(info) })
}

pub(crate) fn submit_message(
    instance: &Instance,
    severity: Severity,
    types: MessageType,
    data: &Valid<vk::DebugUtilsMessengerCallbackDataEXT>,
) {
    // SAFETY: `data` is valid.
    unsafe { instance.messengers().send(severity, types, data) };
}

pub(crate) fn set_object_name(_: &Device, info: &Valid<vk::DebugUtilsObjectNameInfoEXT>) -> Result {
    rename(info.object_tags()?, &info.p_object_name().text())
}

/// An empty name takes the old one away.
pub(super) fn rename(tags: Option<&Tags>, name: &str) -> Result {
    let Some(tags) = tags else {
        return Ok(());
    };
    let name = (!name.is_empty()).then(|| name.into());
    host::memory::check()?;
    *tags.name.lock() = name;
    Ok(())
}
