//! Counting how much of each heap is in use.

use ash::vk;
use hornito_system::pages;
use parking_lot::Mutex;

use crate::description::Description;
use crate::error::{Error, Result};

/// For each heap, the bytes allocated on all devices of the process.
static USAGE: Mutex<[u64; vk::MAX_MEMORY_HEAPS]> = Mutex::new([0; _]);

/// Bytes that count as in use for as long as this lives.
pub(super) struct Share {
    heap: usize,
    size: u64,
}

impl Share {
    /// Fails if the heap has no room, or the host's memory, which all heaps lie in. The system
    /// provides pages only when they are first touched, so it would agree to far more than it has,
    /// and kill the app later.
    pub(super) fn take(description: &Description, heap: u32, size: u64) -> Result<Self> {
        let heap = heap as usize;
        let fit = |used: u64, owner: &str, room: u64| {
            if used.saturating_add(size) <= room {
                return Ok(());
            }
            let message =
                format!("cannot allocate {size} bytes: {used} of the {owner}'s {room} are in use");
            Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message))
        };
        let mut usage = USAGE.lock();
        fit(
            usage[heap],
            "heap",
            description.memory.memory_heaps[heap].size,
        )?;
        if description.memory.memory_heap_count > 1 {
            fit(usage.iter().sum(), "host", pages::total())?;
        }
        usage[heap] += size;
        Ok(Self { heap, size })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        USAGE.lock()[self.heap] -= self.size;
    }
}

/// How much of each heap the process uses, and how much it could.
pub(crate) fn budget(
    description: &Description,
) -> vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'static> {
    let usage = *USAGE.lock();
    let available = pages::available().unwrap_or(u64::MAX);
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    for (index, heap) in description
        .memory
        .memory_heaps_as_slice()
        .iter()
        .enumerate()
    {
        budget.heap_usage[index] = usage[index];
        budget.heap_budget[index] = heap.size.min(usage[index].saturating_add(available));
    }
    budget
}
