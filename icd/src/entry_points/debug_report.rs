//! The commands of `VK_EXT_debug_report` and `VK_EXT_debug_marker`, which `VK_EXT_debug_utils` has
//! replaced.

use std::borrow::Cow;
use std::ffi::CString;

use ash::vk;

use super::debug_utils::rename;
use crate::abi::{Allocator, New, Parent, Valid, object};
use crate::error::Result;
use crate::host::messengers::{Messenger, Report};
use crate::objects::device::Device;
use crate::objects::instance::Instance;

pub(crate) struct Callback {
    _messenger: Messenger,
}

object!(Callback, vk::DebugReportCallbackEXT);

pub(crate) fn create_callback(
    instance: &Instance,
    info: &Valid<vk::DebugReportCallbackCreateInfoEXT>,
    allocator: Allocator,
    out: New<Callback>,
) -> Result {
    // SAFETY: the app keeps its callback valid until it destroys the handle.
    let messenger = unsafe { instance.messengers().add_report(info) };
    out.create(
        allocator,
        Callback {
            _messenger: messenger,
        },
    )
}

pub(crate) fn submit_message(
    instance: &Instance,
    flags: vk::DebugReportFlagsEXT,
    object_type: vk::DebugReportObjectTypeEXT,
    object: u64,
    location: usize,
    code: i32,
    prefix: Cow<str>,
    text: Cow<str>,
) {
    let [prefix, text] = [prefix, text].map(|text| CString::new(&*text).unwrap_or_default());
    instance.messengers().send_report(&Report {
        flags,
        object_type,
        object,
        location,
        code,
        prefix: &prefix,
        text: &text,
    });
}

pub(crate) fn set_object_name(
    _: &Device,
    info: &Valid<vk::DebugMarkerObjectNameInfoEXT>,
) -> Result {
    rename(info.object_tags()?, &info.p_object_name().text())
}
