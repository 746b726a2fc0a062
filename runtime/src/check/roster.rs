//! Who runs in each lane of a batch.
//!
//! An actor is an invocation's number in its dispatch, plus a base that sets it apart from earlier dispatches.

use std::ops::Range;

use super::shadow::masks;
use crate::image::lanes::{WIDTH, active};

/// A set of lanes, with a word for each [`WIDTH`] of them.
#[derive(Clone, Copy)]
pub(crate) struct Active<'a>(pub &'a [u32]);

impl Active<'_> {
    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(word, &mask)| active(mask).map(move |bit| word * WIDTH + bit))
    }

    pub fn has(self, lane: usize) -> bool {
        self.0.get(lane / WIDTH).is_some_and(|mask| mask >> (lane % WIDTH) & 1 != 0)
    }

    pub fn count(self) -> u64 {
        self.0.iter().map(|mask| u64::from(mask.count_ones())).sum()
    }

    pub(super) fn count_in(self, lanes: Range<usize>) -> usize {
        let pair =
            |word: usize| u64::from(self.0[2 * word]) | self.0.get(2 * word + 1).map_or(0, |&it| u64::from(it) << 32);
        masks(lanes.start as u64..lanes.end as u64).map(|(word, mask)| (pair(word) & mask).count_ones() as usize).sum()
    }

    /// Whether `test` holds for the word of any lane in the set. It is written to be vectorised.
    #[inline(always)]
    pub(super) fn any(self, words: &[u32], test: impl Fn(u32) -> bool) -> bool {
        let mut found = 0;
        for (&mask, words) in self.0.iter().zip(words.as_chunks::<WIDTH>().0).filter(|(mask, _)| **mask != 0) {
            let mut hits = 0;
            for (bit, &word) in words.iter().enumerate() {
                hits |= if test(word) { 1 << bit } else { 0 };
            }
            found |= hits & mask;
        }
        found != 0
    }
}

/// How a program lays its batches out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The axis along which a batch's workgroups are neighbours.
    pub axis: usize,
    pub workgroups: usize,
    /// The lanes from one workgroup to the next.
    pub stride: usize,
    pub lanes: usize,
    /// The first workgroup's shared memory, and the bytes from one to the next.
    pub shared: *const u8,
    pub shared_size: usize,
    /// Whether a workgroup's invocations may pass a barrier in turns.
    pub may_split: bool,
}

/// An invocation, as its workgroup's id and its local index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Who {
    pub workgroup: [u32; 3],
    pub index: u32,
}

pub(super) struct Roster {
    pub layout: Layout,
    pub invocations: u32,
    /// For each lane, its workgroup's position in the batch and its local index.
    pub seats: Vec<(u16, u16)>,
    /// The id of the batch's first workgroup.
    pub first: Option<[u32; 3]>,
    base: [u32; 3],
    count: [u32; 3],
}

impl Roster {
    pub fn new(layout: Layout, invocations: u32, base: [u32; 3], count: [u32; 3]) -> Self {
        let seat =
            |lane: usize| ((lane / layout.stride).min(layout.workgroups - 1) as u16, (lane % layout.stride) as u16);
        Self { layout, invocations, seats: (0..layout.lanes).map(seat).collect(), first: None, base, count }
    }

    #[inline(always)]
    pub fn slot(&self, lane: usize) -> usize {
        self.seats[lane].0.into()
    }

    pub fn who(&self, lane: usize) -> Who {
        Who { workgroup: self.workgroup(self.slot(lane)), index: self.seats[lane].1.into() }
    }

    /// The lane of an invocation, if it is in this batch.
    pub fn lane(&self, who: Who) -> Option<usize> {
        let slot = who.workgroup[self.layout.axis].wrapping_sub(self.first?[self.layout.axis]) as usize;
        (slot < self.layout.workgroups && self.workgroup(slot) == who.workgroup)
            .then(|| slot * self.layout.stride + who.index as usize)
    }

    /// The number in the dispatch of the workgroup at `slot`.
    pub fn number(&self, slot: usize) -> u64 {
        let id = self.workgroup(slot);
        let within = |axis: usize| u64::from(id[axis].wrapping_sub(self.base[axis]));
        (0..3)
            .rev()
            .fold(0, |number: u64, axis: usize| number.wrapping_mul(self.count[axis].into()).wrapping_add(within(axis)))
    }

    /// The invocation with this number in the dispatch.
    pub fn numbered(&self, number: u32) -> Who {
        let mut rest = number / self.invocations;
        let workgroup = [0, 1, 2].map(|axis: usize| {
            let within = rest % self.count[axis];
            rest /= self.count[axis];
            self.base[axis].wrapping_add(within)
        });
        Who { workgroup, index: number % self.invocations }
    }

    fn workgroup(&self, slot: usize) -> [u32; 3] {
        let mut id = self.first.unwrap_or_default();
        id[self.layout.axis] = id[self.layout.axis].wrapping_add(slot as u32);
        id
    }
}
