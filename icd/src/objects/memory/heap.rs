//! Counting how much of the heap is in use.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::description::Description;
use crate::error::{Error, Result};

/// The bytes allocated on all devices of the process.
static USAGE: AtomicU64 = AtomicU64::new(0);

/// Bytes that count as in use for as long as this lives.
pub(super) struct Share(u64);

impl Share {
    /// Fails if the heap has no room. The system provides pages only when they are first touched,
    /// so it would agree to far more than it has, and kill the app later.
    pub(super) fn take(description: &Description, size: u64) -> Result<Self> {
        let heap = heap_size(description);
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

fn heap_size(description: &Description) -> u64 {
    description.memory.memory_heaps[0].size
}

/// What the system could still hand out, counting the caches that it would drop.
fn available_memory() -> Option<u64> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = report
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let kibibytes: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes * 1024)
}

/// How much of the heap the process uses, and how much it could.
pub(crate) fn budget(
    description: &Description,
) -> vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'static> {
    let size = heap_size(description);
    let usage = USAGE.load(Ordering::Relaxed);
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    budget.heap_usage[0] = usage;
    budget.heap_budget[0] =
        available_memory().map_or(size, |available| size.min(usage + available));
    budget
}
