//! Who runs in each lane of a batch.

use std::ops::Range;

use hornito_engine::probe::Layout;
use hornito_simd::lanes::WIDTH;

use crate::race::Moment;
use crate::scene::Who;

/// The place of a lane's invocation.
#[derive(Clone, Copy)]
struct Seat {
    /// Its workgroup's position in the batch.
    slot: u16,
    /// Its local invocation index.
    index: u16,
}

pub(super) struct Roster<'a> {
    pub layout: Layout<'a>,
    pub invocations: u32,
    /// One for each lane.
    seats: Vec<Seat>,
    /// The id of the batch's first workgroup.
    pub first: Option<[u32; 3]>,
    /// The dispatch's first workgroup, and how many it has along each axis.
    base: [u32; 3],
    count: [u32; 3],
}

impl<'a> Roster<'a> {
    pub fn new(layout: Layout<'a>, invocations: u32, base: [u32; 3], count: [u32; 3]) -> Self {
        let mut seats = Vec::with_capacity(layout.lanes + layout.stride);
        for slot in 0..layout.lanes.div_ceil(layout.stride) {
            // The lanes after the last workgroup never run.
            let slot = slot.min(layout.workgroups - 1) as u16;
            seats.extend((0..layout.stride as u16).map(|index| Seat { slot, index }));
        }
        Self {
            layout,
            invocations,
            seats,
            first: None,
            base,
            count,
        }
    }

    /// The position in the batch of the lane's workgroup.
    #[inline(always)]
    pub fn slot(&self, lane: usize) -> usize {
        self.seats[lane].slot.into()
    }

    /// The local invocation index.
    #[inline(always)]
    pub fn index(&self, lane: usize) -> u32 {
        self.seats[lane].index.into()
    }

    /// The lanes of the workgroup at `slot`.
    #[inline(always)]
    pub fn lanes(&self, slot: usize) -> Range<usize> {
        slot * self.layout.stride..slot * self.layout.stride + self.invocations as usize
    }

    /// The slot of the first lane in `mask`, of the vector at `word`, and the lanes of the mask
    /// that share it.
    #[inline(always)]
    pub fn first_slot(&self, word: usize, mask: u32) -> (usize, u32) {
        let slot = self.slot(word * WIDTH + mask.trailing_zeros() as usize);
        let end = (slot + 1) * self.layout.stride - word * WIDTH;
        (
            slot,
            if end < WIDTH {
                mask & ((1 << end) - 1)
            } else {
                mask
            },
        )
    }

    pub fn who(&self, lane: usize) -> Who {
        Who {
            workgroup: self.workgroup(self.slot(lane)),
            index: self.index(lane),
        }
    }

    /// The lane of an invocation, if it is in this batch.
    pub fn lane(&self, who: Who) -> Option<usize> {
        let slot =
            who.workgroup[self.layout.axis].wrapping_sub(self.first?[self.layout.axis]) as usize;
        (slot < self.layout.workgroups && self.workgroup(slot) == who.workgroup)
            .then(|| slot * self.layout.stride + who.index as usize)
    }

    /// The number in the dispatch of the workgroup at `slot`.
    pub fn number(&self, slot: usize) -> u64 {
        let id = self.workgroup(slot);
        let within = |axis: usize| u64::from(id[axis].wrapping_sub(self.base[axis]));
        (0..3).rev().fold(0, |number: u64, axis: usize| {
            number
                .wrapping_mul(self.count[axis].into())
                .wrapping_add(within(axis))
        })
    }

    /// The invocation of a moment.
    pub fn at(&self, moment: Moment) -> Who {
        let mut rest = moment.workgroup;
        let workgroup = [0, 1, 2].map(|axis: usize| {
            let within = rest % self.count[axis];
            rest /= self.count[axis];
            self.base[axis].wrapping_add(within)
        });
        Who {
            workgroup,
            index: moment.index,
        }
    }

    fn workgroup(&self, slot: usize) -> [u32; 3] {
        let mut id = self.first.unwrap_or_default();
        id[self.layout.axis] = id[self.layout.axis].wrapping_add(slot as u32);
        id
    }
}
