//! The physical device, and what it says about itself.

pub(crate) mod cooperative_matrix;
pub(crate) mod extensions;
pub(crate) mod features;
pub(crate) mod limits;
pub(crate) mod properties;

use std::ffi::{CStr, c_char};

use crate::abi::{Allocator, Capacity, List, Output, Parent, Valid, object};
use crate::messengers::Messengers;
use crate::profile::Profile;
use crate::registry as vk;

pub(crate) struct PhysicalDevice {
    pub(crate) profile: Profile,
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

impl PhysicalDevice {
    pub(crate) fn queue_families(&self) -> [vk::QueueFamilyProperties; 2] {
        let graphics = if self.profile.claims_graphics {
            vk::QueueFlags::GRAPHICS
        } else {
            vk::QueueFlags::empty()
        };
        [graphics, vk::QueueFlags::empty()].map(|extra| vk::QueueFamilyProperties {
            queue_flags: vk::QueueFlags::COMPUTE
                | vk::QueueFlags::TRANSFER
                | vk::QueueFlags::SPARSE_BINDING
                | extra,
            queue_count: 2,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D {
                width: 1,
                height: 1,
                depth: 1,
            },
        })
    }
}

/// `text` in a fixed-size C string, cut to fit.
fn c_array<const N: usize>(text: &[u8]) -> [c_char; N] {
    std::array::from_fn(|index| {
        text.get(index)
            .filter(|_| index + 1 < N)
            .map_or(0, |&byte| byte as c_char)
    })
}

pub(crate) fn get_queue_families(
    device: &PhysicalDevice,
    _: Capacity,
    families: List<vk::QueueFamilyProperties>,
) {
    let _ = families.set(device.queue_families());
}

pub(crate) fn get_queue_families2(
    device: &PhysicalDevice,
    _: Capacity,
    families: List<vk::QueueFamilyProperties2>,
) {
    let _ = families.fill(device.queue_families(), |out, family| {
        out.queue_family_properties = family;
        // No queue family owns anything.
        if let Some(transfers) = out.next::<vk::QueueFamilyOwnershipTransferPropertiesKHR>() {
            transfers.optimal_image_transfer_to_queue_families =
                (1 << device.queue_families().len()) - 1;
        }
    });
}

/// Any enumeration that has no items on this device: layers and tools.
pub(crate) fn enumerate_none<T>(_: &PhysicalDevice, _: Capacity, list: List<T>) -> vk::Result {
    list.set([])
}

pub(crate) fn get_external_buffer_properties(
    _: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceExternalBufferInfo>,
    properties: &mut Output<vk::ExternalBufferProperties>,
) {
    // Vulkan counts a type of handle as compatible with itself even where it can be neither
    // imported nor exported.
    properties.external_memory_properties =
        vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
}

pub(crate) fn get_external_fence_properties(
    _: &PhysicalDevice,
    _: &Valid<vk::PhysicalDeviceExternalFenceInfo>,
    properties: &mut Output<vk::ExternalFenceProperties>,
) {
    **properties = vk::ExternalFenceProperties {
        p_next: properties.p_next,
        ..Default::default()
    };
}

pub(crate) fn get_external_semaphore_properties(
    _: &PhysicalDevice,
    _: &Valid<vk::PhysicalDeviceExternalSemaphoreInfo>,
    properties: &mut Output<vk::ExternalSemaphoreProperties>,
) {
    **properties = vk::ExternalSemaphoreProperties {
        p_next: properties.p_next,
        ..Default::default()
    };
}
