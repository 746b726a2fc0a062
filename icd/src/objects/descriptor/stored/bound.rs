//! The addresses of the descriptor buffers and heaps that a command buffer has bound.

use std::ops::Range;

use ash::vk;
use hornito_runtime::heap::Heap;

use crate::description::limits::BOUND_DESCRIPTOR_SETS;

bitflags::bitflags! {
    /// Kinds of binding state. A command that sets one kind invalidates some of the others.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct StateKinds: u8 {
        /// Descriptor sets that were allocated from a pool.
        const SETS = 1;
        /// The offsets of sets in descriptor buffers.
        const BUFFERS = 1 << 1;
        /// Pushed descriptors, embedded samplers and push constants.
        const PUSHES = 1 << 2;
        /// Heaps and push data.
        const HEAPS = 1 << 3;
    }
}

#[derive(Clone, Default)]
pub(crate) struct BoundHeap {
    pub(crate) address: vk::DeviceAddress,
    pub(crate) size: u64,
    /// The offsets that the app has left to the driver.
    pub(crate) reserved: Range<u64>,
}

/// What a recorded command does to the bound addresses.
pub(crate) enum Rebinding {
    Set {
        number: usize,
        address: vk::DeviceAddress,
    },
    Heap(Heap, Box<BoundHeap>),
}

/// State that has been invalidated goes on working, as it does on most GPUs. Only the checker
/// minds.
#[derive(Clone, Default)]
pub(super) struct Bound<T> {
    pub(super) value: T,
    pub(super) is_invalidated: bool,
}

#[derive(Clone, Default)]
pub(crate) struct BoundAddresses {
    /// 0 for a set that has none.
    pub(super) sets: [Bound<vk::DeviceAddress>; BOUND_DESCRIPTOR_SETS],
    heaps: [Bound<BoundHeap>; 2],
}

impl<T> Bound<T> {
    fn new(value: T) -> Self {
        Self {
            value,
            is_invalidated: false,
        }
    }
}

impl BoundAddresses {
    pub(crate) fn apply(&mut self, rebinding: &Rebinding) {
        match rebinding {
            Rebinding::Set { number, address } => self.sets[*number] = Bound::new(*address),
            Rebinding::Heap(heap, bound) => {
                self.heaps[*heap as usize] = Bound::new((**bound).clone())
            }
        }
    }

    pub(crate) fn invalidate(&mut self, kinds: StateKinds) {
        for set in &mut self.sets {
            set.is_invalidated |= kinds.contains(StateKinds::BUFFERS);
        }
        for heap in &mut self.heaps {
            heap.is_invalidated |= kinds.contains(StateKinds::HEAPS);
        }
    }

    pub(super) fn heap(&self, heap: Heap) -> &Bound<BoundHeap> {
        &self.heaps[heap as usize]
    }
}
