//! Device addresses, and the allocations that they name.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use hornito_base::address::{HIGH_HALF, SLOT_SHIFT};

use super::{Memory, MemoryRange};

/// The address of the first byte of the allocation with the number `slot`.
#[inline]
pub(super) fn start_of(slot: u32) -> u64 {
    u64::from(slot) << SLOT_SHIFT | u64::from(HIGH_HALF) << 32
}

/// The live allocations of one device, by address.
///
/// A device address is never a host pointer, and is resolved in constant time. It has three parts:
///
/// - The top bits are the allocation's number, or *slot*. Number 0 is never given out.
/// - The next two bits start as `01`, so a pointer that strays by up to 4 GiB either way keeps its
///   number. The compiler lets an address reach memory only while they are `01`.
/// - The low 32 bits are the offset into the allocation.
#[derive(Debug, Default)]
pub struct AddressSpace {
    slots: Mutex<SlotTable>,
    /// How many of its allocations have no padding.
    unpadded: AtomicIsize,
}

#[derive(Debug, Default)]
struct SlotTable {
    /// The allocation with each number, from 1 on.
    live: Vec<Weak<Memory>>,
    /// The numbers that can be given out again, oldest first.
    freed: VecDeque<u32>,
    /// The number of the next allocation, if it has been chosen.
    chosen: Option<u32>,
    watchers: Vec<Weak<AddressWatcher>>,
}

/// A callback that is shown an allocation before a device address reaches it.
pub type AddressWatcher = dyn Fn(&MemoryRange) + Send + Sync;

impl AddressSpace {
    /// How many freed numbers stay unused, so that a stale address does not soon name another
    /// allocation.
    const QUARANTINE: usize = 4096;
    /// The greatest number that can be chosen. Each lesser one costs a word.
    const MOST_CHOSEN: usize = 1 << 24;

    /// The allocation with the number `slot`.
    pub fn resolve(&self, slot: u32) -> Option<MemoryRange> {
        let slots = self.lock();
        let whole = slots
            .live
            .get(slot.checked_sub(1)? as usize)?
            .upgrade()?
            .range(0, u64::MAX);
        let watchers: Vec<_> = slots.watchers.iter().filter_map(Weak::upgrade).collect();
        drop(slots);
        watchers.iter().for_each(|watcher| watcher(&whole));
        Some(whole)
    }

    /// The bytes from `address` to the end of its allocation. No watcher hears of them.
    pub fn rest_from(&self, address: u64) -> Option<MemoryRange> {
        let memory = self.allocation_at(address)?;
        Some(memory.range(address - memory.address(), u64::MAX))
    }

    /// The allocation that `address` lies in, or just past the end of. No watcher hears of it.
    pub fn allocation_at(&self, address: u64) -> Option<Arc<Memory>> {
        let slot = (address >> SLOT_SHIFT) as usize;
        let memory = self.lock().live.get(slot.checked_sub(1)?)?.upgrade()?;
        (address.checked_sub(memory.address())? <= memory.size()).then_some(memory)
    }

    /// Tells the watchers that a command is about to write through `address`.
    pub fn announce(&self, address: u64) {
        self.resolve((address >> SLOT_SHIFT) as u32);
    }

    /// Calls `watcher` for as long as the result lives.
    pub fn watch(
        &self,
        watcher: impl Fn(&MemoryRange) + Send + Sync + 'static,
    ) -> Arc<AddressWatcher> {
        let watcher: Arc<AddressWatcher> = Arc::new(watcher);
        let mut slots = self.lock();
        slots.watchers.retain(|watcher| watcher.strong_count() > 0);
        slots.watchers.push(Arc::downgrade(&watcher));
        watcher
    }

    /// Whether anyone is shown the allocations that addresses reach.
    pub fn is_watched(&self) -> bool {
        let slots = self.lock();
        slots.watchers.iter().any(|it| it.strong_count() > 0)
    }

    /// Gives the next allocation this `address`. Returns false if no allocation can start there, or
    /// a live one does.
    pub fn choose_next(&self, address: u64) -> bool {
        let slot = (address >> SLOT_SHIFT) as usize;
        let mut slots = self.lock();
        let is_start = address == start_of(slot as u32) && (1..=Self::MOST_CHOSEN).contains(&slot);
        let is_free = is_start
            && slots
                .live
                .get(slot - 1)
                .is_none_or(|memory| memory.strong_count() == 0);
        slots.chosen = is_free.then_some(slot as u32);
        is_free
    }

    /// Whether some allocation is [borrowed](Memory::borrowed), and so has no padding.
    pub fn has_unpadded(&self) -> bool {
        self.unpadded.load(Ordering::Relaxed) > 0
    }

    pub(super) fn count_unpadded(&self, change: isize) {
        self.unpadded.fetch_add(change, Ordering::Relaxed);
    }

    pub(super) fn insert(&self, memory: &Weak<Memory>) -> u32 {
        let mut slots = self.lock();
        if let Some(slot) = slots.chosen.take() {
            slots.freed.retain(|&freed| freed != slot);
            let count = slots.live.len().max(slot as usize);
            slots.live.resize(count, Weak::new());
            slots.live[slot as usize - 1] = memory.clone();
            return slot;
        }
        if slots.freed.len() > Self::QUARANTINE
            && let Some(slot) = slots.freed.pop_front()
        {
            slots.live[slot as usize - 1] = memory.clone();
            return slot;
        }
        slots.live.push(memory.clone());
        slots.live.len() as u32
    }

    pub(super) fn remove(&self, slot: u32) {
        let mut slots = self.lock();
        slots.live[slot as usize - 1] = Weak::new();
        slots.freed.push_back(slot);
    }

    fn lock(&self) -> MutexGuard<'_, SlotTable> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_live_allocations_share_an_address_even_if_one_chose_a_freed_one() {
        let space = Arc::new(AddressSpace::default());
        let allocate = || Memory::new(&space, 1).unwrap();
        let freed = allocate().address();
        assert!(space.resolve((freed >> SLOT_SHIFT) as u32).is_none() && space.choose_next(freed));
        let chosen = allocate();
        assert!(chosen.address() == freed && !space.choose_next(freed));
        assert!((0..2 * AddressSpace::QUARANTINE).all(|_| allocate().address() != freed));
        assert!(space.lock().live.len() <= AddressSpace::QUARANTINE + 2);
    }
}
