//! What a compute-only device makes of graphics and presentation: a surface can be made, and does
//! nothing; whatever would draw or present is refused.

use ash::vk;

use crate::abi::{
    Allocator, Capacity, Count, List, New, NewArray, Out, Output, Unused, Valid, object,
};
use crate::error::{Error, Result, refusal};
use crate::objects::device::Device;
use crate::objects::instance::Instance;
use crate::objects::physical_device::PhysicalDevice;

pub(crate) struct Surface;

object!(Surface, vk::SurfaceKHR);

pub(crate) fn cannot_draw() -> Result {
    Err(refusal!("Hornito is compute-only and cannot draw"))
}

pub(crate) fn cannot_present() -> Result {
    Err(Error::new(
        vk::Result::ERROR_SURFACE_LOST_KHR,
        "Hornito is compute-only and cannot present",
    ))
}

pub(crate) fn create_surface<Info>(
    _: &Instance,
    _: Unused<*const Info>,
    allocator: Allocator,
    out: New<Surface>,
) -> Result {
    out.create(allocator, Surface)
}

pub(crate) fn create_pipelines(
    _: &Device,
    _: Unused<vk::PipelineCache>,
    _: Count,
    _: &[Valid<vk::GraphicsPipelineCreateInfo>],
    _: Allocator,
    _: NewArray<vk::Pipeline>,
) -> Result {
    cannot_draw()
}

pub(crate) fn get_granularity<T>(_: &Device, _: Unused<T>, granularity: Out<vk::Extent2D>) {
    granularity.set(vk::Extent2D {
        width: 1,
        height: 1,
    });
}

pub(crate) fn get_surface_support(
    _: &PhysicalDevice,
    _: u32,
    _: Unused<vk::SurfaceKHR>,
    out: Out<vk::Bool32>,
) {
    out.set(vk::FALSE);
}

/// The formats, present modes or rectangles of a surface, of which there are none.
pub(crate) fn enumerate_for_surface<T>(
    _: &PhysicalDevice,
    _: Unused<vk::SurfaceKHR>,
    _: Capacity,
    list: List<T>,
) -> vk::Result {
    list.set([])
}

pub(crate) fn get_group_present_capabilities(
    _: &Device,
    out: &mut Output<vk::DeviceGroupPresentCapabilitiesKHR>,
) {
    out.edit(|out| {
        out.present_mask = Default::default();
        // Vulkan requires this mode even of a group in which no device presents.
        out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    });
}
