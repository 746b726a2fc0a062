//! The physical device, and the queries that copy from its description.

use std::borrow::Cow;
use std::ffi::CStr;
use std::sync::Arc;

use hornito_registry::vk;

use super::memory::{external, heap};
use crate::abi::{Allocator, Capacity, List, Out, Output, Parent, Valid, object};
use crate::description::memory::Resource;
use crate::description::{Description, extensions};
use crate::host::messengers::Messengers;

/// An instance has one, which holds the instance's state: a device is made from it alone.
pub(crate) struct PhysicalDevice {
    pub(crate) description: Arc<Description>,
    /// The highest version of Vulkan that the app means to use.
    pub(crate) requested_version: u32,
    pub(crate) instance_extensions: Vec<&'static CStr>,
    pub(crate) messengers: Messengers,
    pub(crate) allocator: Allocator,
}

object!(PhysicalDevice, vk::PhysicalDevice as Parent);

impl Parent for PhysicalDevice {
    fn messengers(&self) -> &Messengers {
        &self.messengers
    }

    fn allocator(&self) -> Allocator {
        self.allocator
    }
}

pub(crate) fn enumerate_extensions(
    device: &PhysicalDevice,
    layer: Cow<str>,
    _: Capacity,
    list: List<vk::ExtensionProperties>,
) -> vk::Result {
    extensions::enumerate(&device.description.extensions, &layer, list)
}

/// Any enumeration that has no items on this device: layers and tools.
pub(crate) fn enumerate_none<T>(_: &PhysicalDevice, _: Capacity, list: List<T>) -> vk::Result {
    list.set([])
}

pub(crate) fn get_features(device: &PhysicalDevice, out: Out<vk::PhysicalDeviceFeatures>) {
    out.set(device.description.features.vulkan_1_0());
}

pub(crate) fn get_features2(
    device: &PhysicalDevice,
    out: &mut Output<vk::PhysicalDeviceFeatures2>,
) {
    let features = &device.description.features;
    out.edit(|out| out.features = features.vulkan_1_0());
    features.describe_chain(out);
}

pub(crate) fn get_properties(device: &PhysicalDevice, out: Out<vk::PhysicalDeviceProperties>) {
    out.set(device.description.core);
}

pub(crate) fn get_properties2(
    device: &PhysicalDevice,
    out: &mut Output<vk::PhysicalDeviceProperties2>,
) {
    out.edit(|out| out.properties = device.description.core);
    device.description.properties.describe_chain(out);
    // No other driver lies under this one.
    out.edit_next::<vk::PhysicalDeviceLayeredApiPropertiesListKHR>(|layers| {
        layers.layered_api_count = 0;
    });
}

pub(crate) fn get_queue_families(
    device: &PhysicalDevice,
    _: Capacity,
    list: List<vk::QueueFamilyProperties>,
) {
    _ = list.set(device.description.queue_families.iter().copied());
}

pub(crate) fn get_queue_families2(
    device: &PhysicalDevice,
    _: Capacity,
    list: List<vk::QueueFamilyProperties2>,
) {
    let families = &device.description.queue_families;
    _ = list.fill(families, |out, &family| {
        out.edit(|out| out.queue_family_properties = family);
        // No queue family owns anything, so each can hand an image to every other.
        out.edit_next::<vk::QueueFamilyOwnershipTransferPropertiesKHR>(|transfers| {
            transfers.optimal_image_transfer_to_queue_families = (1 << families.len()) - 1;
        });
        out.edit_next::<vk::QueueFamilyOptimalImageTransferGranularityPropertiesKHR>(|copies| {
            copies.optimal_image_transfer_granularity = family.min_image_transfer_granularity;
        });
        // Every priority is accepted, and none has an effect.
        out.edit_next::<vk::QueueFamilyGlobalPriorityPropertiesKHR>(|offered| {
            use vk::QueueGlobalPriorityKHR as Priority;
            *offered = offered.priorities(&[
                Priority::LOW,
                Priority::MEDIUM,
                Priority::HIGH,
                Priority::REALTIME,
            ]);
        });
    });
}

pub(crate) fn get_memory_properties(
    device: &PhysicalDevice,
    out: Out<vk::PhysicalDeviceMemoryProperties>,
) {
    out.set(device.description.memory);
}

pub(crate) fn get_memory_properties2(
    device: &PhysicalDevice,
    out: &mut Output<vk::PhysicalDeviceMemoryProperties2>,
) {
    out.edit(|out| out.memory_properties = device.description.memory);
    out.edit_next(|budget| *budget = heap::budget(&device.description));
}

pub(crate) fn get_matrix_products(
    device: &PhysicalDevice,
    _: Capacity,
    list: List<vk::CooperativeMatrixPropertiesKHR>,
) -> vk::Result {
    list.fill(&device.description.matrix_products, |out, &product| {
        out.edit(|out| *out = product)
    })
}

pub(crate) fn get_flexible_matrix_products(
    device: &PhysicalDevice,
    _: Capacity,
    list: List<vk::CooperativeMatrixFlexibleDimensionsPropertiesNV>,
) -> vk::Result {
    list.fill(&device.description.flexible_products, |out, product| {
        out.edit(|out| *out = product.properties())
    })
}

fn format_features(device: &PhysicalDevice, format: vk::Format) -> vk::FormatProperties3<'static> {
    let Some(support) = device.description.formats.support(format) else {
        return Default::default();
    };
    vk::FormatProperties3::default()
        .linear_tiling_features(support.linear)
        .optimal_tiling_features(support.image)
        .buffer_features(support.buffer)
}

/// The same features in the older flags, which are the low 31 bits of the newer.
fn narrow(wide: vk::FormatProperties3) -> vk::FormatProperties {
    const OLDER_BITS: u64 = (1 << 31) - 1;
    let narrow = |features: vk::FormatFeatureFlags2| {
        vk::FormatFeatureFlags::from_raw((features.as_raw() & OLDER_BITS) as u32)
    };
    vk::FormatProperties {
        linear_tiling_features: narrow(wide.linear_tiling_features),
        optimal_tiling_features: narrow(wide.optimal_tiling_features),
        buffer_features: narrow(wide.buffer_features),
    }
}

pub(crate) fn get_format_properties(
    device: &PhysicalDevice,
    format: vk::Format,
    out: Out<vk::FormatProperties>,
) {
    out.set(narrow(format_features(device, format)));
}

pub(crate) fn get_format_properties2(
    device: &PhysicalDevice,
    format: vk::Format,
    out: &mut Output<vk::FormatProperties2>,
) {
    let features = format_features(device, format);
    out.edit(|out| out.format_properties = narrow(features));
    out.edit_next(|wide| *wide = features);
}

fn image_status(properties: Option<vk::ImageFormatProperties>) -> vk::Result {
    match properties {
        Some(_) => vk::Result::SUCCESS,
        None => vk::Result::ERROR_FORMAT_NOT_SUPPORTED,
    }
}

pub(crate) fn get_image_format_properties(
    device: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: Out<vk::ImageFormatProperties>,
) -> vk::Result {
    let info = vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    };
    let properties = device.description.image_properties(&info);
    out.set(properties.unwrap_or_default());
    image_status(properties)
}

pub(crate) fn get_image_format_properties2(
    device: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceImageFormatInfo2>,
    out: &mut Output<vk::ImageFormatProperties2>,
) -> vk::Result {
    let resource = if info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
        Resource::Sparse
    } else if info.tiling == vk::ImageTiling::LINEAR {
        Resource::Linear
    } else {
        Resource::Tiled
    };
    let sharing = info
        .next::<vk::PhysicalDeviceExternalImageFormatInfo>()
        .filter(|wanted| !wanted.handle_type.is_empty())
        .map(|wanted| external::properties(&device.description, wanted.handle_type, resource));
    let stencil_usage = info
        .next::<vk::ImageStencilUsageCreateInfo>()
        .map(|stencil| stencil.stencil_usage);
    let info = info.usage(info.usage | stencil_usage.unwrap_or_default());
    let properties = device
        .description
        .image_properties(&info)
        .filter(|_| sharing.is_none_or(|it| !it.external_memory_features.is_empty()));
    out.edit(|out| out.image_format_properties = properties.unwrap_or_default());
    out.edit_next::<vk::ExternalImageFormatProperties>(|external| {
        external.external_memory_properties =
            sharing.filter(|_| properties.is_some()).unwrap_or_default();
    });
    out.edit_next::<vk::HostImageCopyDevicePerformanceQueryEXT>(|performance| {
        performance.optimal_device_access = vk::TRUE;
        performance.identical_memory_layout = vk::TRUE;
    });
    out.edit_next::<vk::SamplerYcbcrConversionImageFormatProperties>(|conversion| {
        conversion.combined_image_sampler_descriptor_count = 1;
    });
    image_status(properties)
}

pub(crate) fn get_external_buffer_properties(
    device: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceExternalBufferInfo>,
    out: &mut Output<vk::ExternalBufferProperties>,
) {
    let resource = if info.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING) {
        Resource::Sparse
    } else {
        Resource::Linear
    };
    let properties = external::properties(&device.description, info.handle_type, resource);
    out.edit(|out| out.external_memory_properties = properties);
}
