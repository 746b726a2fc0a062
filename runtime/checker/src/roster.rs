//! Who runs in each lane of a batch.

use std::ops::Range;

use hornito_engine::probe::Layout;
use hornito_simd::lanes::{Lanes, WIDTH};

use super::clock::Moment;

/// The bytes that the lanes of a mask access.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub least: u32,
    /// From the least offset to the end of the last access.
    pub length: u64,
    /// No byte in between is left out.
    pub is_dense: bool,
}

impl Spread {
    /// `mask` is not empty.
    #[inline(always)]
    pub fn new(offsets: &Lanes, mask: u32, size: u8) -> Self {
        let (first, size) = (mask.trailing_zeros(), u32::from(size));
        let start = offsets[first as usize % WIDTH].wrapping_sub(first * size);
        let (mut least, mut most, mut strays) = (u32::MAX, 0, 0);
        for (lane, &offset) in (0..).zip(offsets) {
            let is_active = (mask >> lane & 1u32).wrapping_neg();
            least = least.min(offset | !is_active);
            most = most.max(offset & is_active);
            strays |= (offset ^ start.wrapping_add(lane * size)) & is_active;
        }
        let is_run = strays == 0 && most - least == (mask.count_ones() - 1) * size;
        Self {
            least,
            length: u64::from(most - least) + u64::from(size),
            is_dense: is_run || least == most,
        }
    }
}

/// An invocation, as its workgroup's id and its local index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Who {
    pub workgroup: [u32; 3],
    pub index: u32,
}

pub(crate) struct Roster {
    pub layout: Layout,
    pub invocations: u32,
    /// For each lane, its workgroup's position in the batch and its local index.
    pub(crate) seats: Vec<(u16, u16)>,
    /// The id of the batch's first workgroup.
    pub first: Option<[u32; 3]>,
    base: [u32; 3],
    count: [u32; 3],
}

impl Roster {
    pub fn new(layout: Layout, invocations: u32, base: [u32; 3], count: [u32; 3]) -> Self {
        let seat = |lane: usize| {
            (
                (lane / layout.stride).min(layout.workgroups - 1) as u16,
                (lane % layout.stride) as u16,
            )
        };
        Self {
            layout,
            invocations,
            seats: (0..layout.lanes).map(seat).collect(),
            first: None,
            base,
            count,
        }
    }

    #[inline(always)]
    pub fn slot(&self, lane: usize) -> usize {
        self.seats[lane].0.into()
    }

    /// The lanes of the workgroup at `slot`.
    #[inline(always)]
    pub fn lanes(&self, slot: usize) -> Range<usize> {
        slot * self.layout.stride..slot * self.layout.stride + self.invocations as usize
    }

    /// The slot of the first lane in `mask`, of the vector at `word`, and the lanes of the mask
    /// that share it.
    #[inline(always)]
    pub(crate) fn first_slot(&self, word: usize, mask: u32) -> (usize, u32) {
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
            index: self.seats[lane].1.into(),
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
