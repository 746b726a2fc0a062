//! The commands of `VK_EXT_debug_utils`: messengers, and the names that apps give to objects.

use ash::vk;

use crate::abi::{Allocator, New, Parent, Tags, Valid, field, object};
use crate::device::Device;
use crate::error::Result;
use crate::host_memory;
use crate::instance::Instance;
use crate::messengers::{MessageType, Messenger, Severity};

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
    severity: Valid<Severity>,
    types: Valid<MessageType>,
    data: &Valid<vk::DebugUtilsMessengerCallbackDataEXT>,
) {
    instance.messengers().send(*severity, *types, data);
}

pub(crate) fn set_object_name(_: &Device, info: &Valid<vk::DebugUtilsObjectNameInfoEXT>) -> Result {
    use vk::ObjectType as Type;
    // The loader has handles of its own for these, and not every version of it unwraps them.
    if let Type::UNKNOWN
    | Type::INSTANCE
    | Type::PHYSICAL_DEVICE
    | Type::SURFACE_KHR
    | Type::DEBUG_UTILS_MESSENGER_EXT
    | Type::DEBUG_REPORT_CALLBACK_EXT = info.object_type
    {
        return Ok(());
    }
    // SAFETY: handles of every other type come from this driver.
    let tags = unsafe { Tags::of(info.object_handle) }?;
    let name = field!(info.p_object_name).text();
    let name = (!name.is_empty()).then(|| name.into());
    host_memory::check()?;
    *tags.name.lock() = name;
    Ok(())
}
