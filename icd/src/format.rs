//! What each format can be used for.

use ash::vk;

use crate::abi::{Out, Output, Unused, Valid};
use crate::physical_device::PhysicalDevice;

pub(crate) fn get_properties2(_: &PhysicalDevice, _: vk::Format, out: &mut Output<vk::FormatProperties2>) {
    out.format_properties = vk::FormatProperties::default();
    if let Some(wide) = out.next::<vk::FormatProperties3>() {
        *wide = vk::FormatProperties3 { p_next: wide.p_next, ..Default::default() };
    }
}

pub(crate) fn get_properties(device: &PhysicalDevice, format: vk::Format, out: Out<vk::FormatProperties>) {
    let mut all = Output::default();
    get_properties2(device, format, &mut all);
    out.set(all.format_properties);
}

pub(crate) fn get_image_properties2(
    _: &PhysicalDevice,
    _: &Valid<vk::PhysicalDeviceImageFormatInfo2>,
    out: &mut Output<vk::ImageFormatProperties2>,
) -> vk::Result {
    out.image_format_properties = vk::ImageFormatProperties::default();
    vk::Result::ERROR_FORMAT_NOT_SUPPORTED
}

pub(crate) fn get_image_properties(
    _: &PhysicalDevice,
    _: vk::Format,
    _: Unused<vk::ImageType>,
    _: Unused<vk::ImageTiling>,
    _: Unused<vk::ImageUsageFlags>,
    _: Unused<vk::ImageCreateFlags>,
    out: Out<vk::ImageFormatProperties>,
) -> vk::Result {
    out.set(vk::ImageFormatProperties::default());
    vk::Result::ERROR_FORMAT_NOT_SUPPORTED
}
