//! Heaps and memory types. Profiles do not list them, so they follow from the vendor and the type.
//!
//! Sparse resources have a type of their own, so that no other allocation pays for pages that can
//! be mapped twice. It repeats the type before it, and is known by that.
//!
//! The sources are named at each table. Types that only repeat another, and those for protected or
//! lazily allocated memory, are left out.

use ash::vk::{self, MemoryPropertyFlags as Flags, PhysicalDeviceType as DeviceType};
use hornito_system::pages;
use hornito_tools::device::vendor::{AMD, APPLE, ARM, INTEL, NVIDIA};

const GOOGLE: u32 = 0x1AE0;
const QUALCOMM: u32 = 0x5143;
const MESA: u32 = 0x1_0005;

const LOCAL: u32 = Flags::DEVICE_LOCAL.as_raw();
const VISIBLE: u32 = Flags::HOST_VISIBLE.as_raw();
const COHERENT: u32 = Flags::HOST_COHERENT.as_raw();
const CACHED: u32 = Flags::HOST_CACHED.as_raw();

#[derive(Clone, Copy, PartialEq)]
enum Heap {
    /// The host's memory, where the device has no other.
    Unified,
    /// The memory on a card.
    Card,
    /// The host's memory, as a card reaches it.
    System,
    /// The part of a card's memory that the host can reach without a resizable BAR.
    Bar,
}

impl Heap {
    /// No heap is larger than the host's memory, which stands in for all of them.
    fn describe(self) -> vk::MemoryHeap {
        let size = match self {
            Self::Unified | Self::System => u64::MAX,
            Self::Card => 8 << 30,
            Self::Bar => 256 << 20,
        };
        let mut heap = vk::MemoryHeap::default().size(size.min(pages::total()));
        if self != Self::System {
            heap.flags = vk::MemoryHeapFlags::DEVICE_LOCAL;
        }
        heap
    }
}

/// A memory type's heap, and its property flags.
struct Type(Heap, u32);

const HOST: &[Type] = &[Type(Heap::Unified, LOCAL | VISIBLE | COHERENT | CACHED)];

/// From published `vulkaninfo` output of NVIDIA's own driver.
const NVIDIA_CARD: &[Type] = &[
    Type(Heap::System, 0),
    Type(Heap::Card, LOCAL),
    Type(Heap::System, VISIBLE | COHERENT),
    Type(Heap::System, VISIBLE | COHERENT | CACHED),
    Type(Heap::Bar, LOCAL | VISIBLE | COHERENT),
];

/// From Mesa's `radv_physical_device.c`, as is the next.
const AMD_CARD: &[Type] = &[
    Type(Heap::Card, LOCAL),
    Type(Heap::System, VISIBLE | COHERENT),
    Type(Heap::Bar, LOCAL | VISIBLE | COHERENT),
    Type(Heap::System, VISIBLE | COHERENT | CACHED),
];

const AMD_INTEGRATED: &[Type] = &[
    Type(Heap::Unified, LOCAL),
    Type(Heap::System, VISIBLE | COHERENT),
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT),
    Type(Heap::System, VISIBLE | COHERENT | CACHED),
];

/// From Mesa's `anv_i915_physical_device_init_memory_types`, as is the next. The card has a
/// resizable BAR, so the host can reach all its memory.
const INTEL_CARD: &[Type] = &[
    Type(Heap::Card, LOCAL),
    Type(Heap::System, VISIBLE | COHERENT | CACHED),
    Type(Heap::Card, LOCAL | VISIBLE | COHERENT),
];

const INTEL_INTEGRATED: &[Type] = &[
    Type(Heap::Unified, LOCAL),
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT),
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT | CACHED),
];

/// Metal's private, managed and shared storage, from MoltenVK's `MVKDevice.mm`. It lists the last
/// two the other way round, which Vulkan forbids.
const MOLTEN_VK: &[Type] = &[
    Type(Heap::Unified, LOCAL),
    Type(Heap::Unified, LOCAL | VISIBLE | CACHED),
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT | CACHED),
];

/// From Mesa's `tu_device.cc`, which also lists its last two against Vulkan's order.
const ADRENO: &[Type] = &[
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT),
    Type(Heap::Unified, LOCAL | VISIBLE | CACHED),
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT | CACHED),
];

/// From Mesa's `panvk_physical_device.c`, for a system without coherent caches.
const MALI: &[Type] = &[
    Type(Heap::Unified, LOCAL),
    Type(Heap::Unified, LOCAL | VISIBLE | COHERENT),
    Type(Heap::Unified, LOCAL | VISIBLE | CACHED),
];

/// What Vulkan allows: no device-local type can be mapped, no cached one is coherent, and neither is
/// the first that can be mapped.
const UNKIND: &[Type] = &[
    Type(Heap::Card, LOCAL),
    Type(Heap::System, VISIBLE | CACHED),
    Type(Heap::System, VISIBLE | COHERENT),
];

/// The heaps and types of a GPU.
pub(super) fn of_gpu(
    vendor_id: u32,
    device_type: DeviceType,
) -> vk::PhysicalDeviceMemoryProperties {
    describe(match (vendor_id, device_type) {
        (NVIDIA, DeviceType::DISCRETE_GPU) => NVIDIA_CARD,
        (AMD, DeviceType::INTEGRATED_GPU) => AMD_INTEGRATED,
        (AMD, _) => AMD_CARD,
        (INTEL, DeviceType::DISCRETE_GPU) => INTEL_CARD,
        (INTEL, _) => INTEL_INTEGRATED,
        (APPLE, _) => MOLTEN_VK,
        (QUALCOMM, _) => ADRENO,
        (ARM, _) => MALI,
        // These are lavapipe and SwiftShader.
        (MESA | GOOGLE, DeviceType::CPU) => HOST,
        _ => UNKIND,
    })
}

pub(super) fn of_host() -> vk::PhysicalDeviceMemoryProperties {
    describe(HOST)
}

/// Repeats the first device-local type, for sparse resources if the system can have those.
fn describe(table: &[Type]) -> vk::PhysicalDeviceMemoryProperties {
    let heaps: Vec<Heap> = [Heap::Unified, Heap::Card, Heap::System, Heap::Bar]
        .into_iter()
        .filter(|&heap| table.iter().any(|it| it.0 == heap))
        .collect();
    let mut types: Vec<_> = table
        .iter()
        .map(|&Type(heap, flags)| vk::MemoryType {
            property_flags: Flags::from_raw(flags),
            heap_index: heaps.iter().take_while(|&&it| it != heap).count() as u32,
        })
        .collect();
    if let Some(local) = table.iter().position(|it| it.1 & LOCAL != 0)
        && pages::CAN_ALIAS
    {
        types.insert(local, types[local]);
    }
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&heaps.into_iter().map(Heap::describe).collect::<Vec<_>>())
        .memory_types(&types)
}

/// Whether the type with this index is the one for sparse resources.
pub(crate) fn is_sparse(memory: &vk::PhysicalDeviceMemoryProperties, index: usize) -> bool {
    let key = |index: usize| {
        let it = memory.memory_types[index];
        (it.heap_index, it.property_flags)
    };
    index > 0 && key(index) == key(index - 1)
}

/// Whether the host's accesses to memory with these flags need flushing and invalidating.
pub(crate) fn is_non_coherent(flags: Flags) -> bool {
    flags.as_raw() & (VISIBLE | COHERENT) == VISIBLE
}

/// The kinds of resource that differ in the memory types that they take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resource {
    /// A buffer, or an image with linear tiling.
    Linear,
    /// An image with any other tiling.
    Tiled,
    Sparse,
}

impl super::Description {
    /// A bit for each memory type that a resource can be bound to.
    pub(crate) fn memory_type_bits(&self, resource: Resource) -> u32 {
        // NVIDIA's driver does not tile images in the host's mapped memory, and Vulkan does not
        // ask that of any. The other tables with such memory are AMD's and Intel's.
        let tiles_anywhere = matches!(self.core.vendor_id, AMD | INTEL);
        let suits = |&(index, it): &(usize, &vk::MemoryType)| {
            let is_of_host = it.property_flags.as_raw() & (LOCAL | VISIBLE) == VISIBLE;
            is_sparse(&self.memory, index) == (resource == Resource::Sparse)
                && (resource != Resource::Tiled || tiles_anywhere || !is_of_host)
        };
        let types = self.memory.memory_types_as_slice().iter().enumerate();
        types.filter(suits).map(|(index, _)| 1u32 << index).sum()
    }

    pub(crate) fn has_non_coherent_memory(&self) -> bool {
        let types = self.memory.memory_types_as_slice();
        types.iter().any(|it| is_non_coherent(it.property_flags))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::description::Description;

    fn every_device() -> impl Iterator<Item = Description> {
        let vendors = [AMD, APPLE, NVIDIA, ARM, QUALCOMM, INTEL, MESA, 0];
        vendors.into_iter().flat_map(|vendor_id| {
            (0..=DeviceType::CPU.as_raw()).map(move |device_type| {
                let mut device = Description::strict();
                device.core.vendor_id = vendor_id;
                device.memory = of_gpu(vendor_id, DeviceType::from_raw(device_type));
                device
            })
        })
    }

    #[test]
    fn a_type_comes_before_those_with_more_flags_and_is_local_if_its_heap_is() {
        for Description { memory, .. } in every_device() {
            let types = memory.memory_types_as_slice();
            for (index, it) in types.iter().enumerate() {
                let flags = it.property_flags;
                let mut earlier = types[..index].iter().map(|it| it.property_flags);
                assert!(
                    !earlier.any(|it| it != flags && it.contains(flags)),
                    "{memory:?}"
                );
                let heap = memory.memory_heaps_as_slice()[it.heap_index as usize];
                assert_eq!(!heap.flags.is_empty(), flags.contains(Flags::DEVICE_LOCAL));
            }
        }
    }

    #[test]
    fn every_resource_can_have_local_memory_and_a_linear_one_coherent_memory() {
        for device in every_device() {
            let can_have = |resource, flags: u32| {
                let bits = device.memory_type_bits(resource);
                (0..)
                    .zip(device.memory.memory_types_as_slice())
                    .any(|(index, it)| {
                        bits >> index & 1 == 1 && it.property_flags.contains(Flags::from_raw(flags))
                    })
            };
            assert!(can_have(Resource::Linear, VISIBLE | COHERENT));
            for resource in [Resource::Linear, Resource::Tiled, Resource::Sparse] {
                assert!(can_have(resource, LOCAL));
            }
            assert_eq!(device.memory_type_bits(Resource::Sparse).count_ones(), 1);
        }
    }
}
