//! The one heap, which is the host's, and its two types, which are everything at once. The second
//! is for sparse resources, so that no other allocation pays for pages that can be mapped twice.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::abi::{Out, Output};
use crate::error::{Error, Result};
use crate::physical_device::PhysicalDevice;

pub(super) const ORDINARY_TYPE: u32 = 0;
pub(super) const SPARSE_TYPE: u32 = 1;

/// The bytes allocated on all devices of the process.
static USAGE: AtomicU64 = AtomicU64::new(0);

/// Bytes that count as in use for as long as this lives.
pub(super) struct Share(u64);

impl Share {
    /// Pages are lent on first touch, so the system would agree to far more than it has, and kill
    /// the app later.
    pub(super) fn take(size: u64) -> Result<Self> {
        let heap = heap_size();
        let add = |used: u64| used.checked_add(size).filter(|&total| total <= heap);
        USAGE
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .map(|_| Self(size))
            .map_err(|used| {
                let message =
                    format!("cannot allocate {size} bytes: {used} of the heap's {heap} are in use");
                Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message)
            })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        USAGE.fetch_sub(self.0, Ordering::Relaxed);
    }
}

fn heap_size() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, page_size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u64 * page_size.max(0) as u64
}

/// What the system could still hand out, counting the caches that it would drop.
fn available_memory() -> Option<u64> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = report
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}

pub(crate) fn get_properties2(
    _: &PhysicalDevice,
    out: &mut Output<vk::PhysicalDeviceMemoryProperties2>,
) {
    use vk::MemoryPropertyFlags as Flags;
    let size = heap_size();
    let property_flags =
        Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    out.memory_properties = vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[vk::MemoryHeap {
            size,
            flags: vk::MemoryHeapFlags::DEVICE_LOCAL,
        }])
        .memory_types(
            &[vk::MemoryType {
                property_flags,
                heap_index: 0,
            }; 2],
        );
    if let Some(budget) = out.next::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>() {
        let usage = USAGE.load(Ordering::Relaxed);
        (budget.heap_usage, budget.heap_budget) = Default::default();
        budget.heap_usage[0] = usage;
        budget.heap_budget[0] =
            available_memory().map_or(size, |available| size.min(usage + available));
    }
}

pub(crate) fn get_properties(
    device: &PhysicalDevice,
    out: Out<vk::PhysicalDeviceMemoryProperties>,
) {
    let mut all = Output::default();
    get_properties2(device, &mut all);
    out.set(all.memory_properties);
}
