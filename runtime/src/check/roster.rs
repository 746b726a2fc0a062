//! Who runs in each lane of a batch.

use std::ops::Range;

use super::clock::Moment;
use crate::image::lanes::{Lanes, WIDTH, active};
use crate::memory::cells::masks;
use crate::simd::Simd;

/// A set of lanes, with a word for each [`WIDTH`] of them.
#[derive(Clone, Copy)]
pub(crate) struct Active<'a>(pub &'a [u32]);

impl Active<'_> {
    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(word, &mask)| active(mask).map(move |bit| word * WIDTH + bit))
    }

    /// The position, the mask and the words of each vector that has a lane in the set.
    #[inline(always)]
    pub(super) fn vectors(self, words: &[u32]) -> impl Iterator<Item = (usize, u32, &Lanes)> {
        let vectors = self.0.iter().zip(words.as_chunks::<WIDTH>().0).enumerate();
        vectors.map(|(word, (&mask, words))| (word, mask, words)).filter(|it| it.1 != 0)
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

    /// Whether the word of any lane in the set is outside `first..=first + distance`.
    #[inline(always)]
    pub(super) fn any_outside<S: Simd>(self, simd: S, words: &[u32], (first, distance): (u32, u32)) -> bool {
        let mut found = 0;
        for (_, mask, words) in self.vectors(words) {
            for lane in (0..WIDTH).step_by(S::LANES) {
                // SAFETY: a vector's lanes follow.
                let words = unsafe { simd.load(words[lane..][..S::LANES].as_ptr().cast()) };
                found |= simd.above(simd.sub(words, simd.splat(first)), simd.splat(distance)) << lane & mask;
            }
        }
        found != 0
    }
}

/// The bytes that the lanes of a mask access.
#[derive(Clone, Copy)]
pub(super) struct Spread {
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
        Self { least, length: u64::from(most - least) + u64::from(size), is_dense: is_run || least == most }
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

    /// The lanes of the workgroup at `slot`.
    #[inline(always)]
    pub fn lanes(&self, slot: usize) -> Range<usize> {
        slot * self.layout.stride..slot * self.layout.stride + self.invocations as usize
    }

    /// The slot of the first lane in `mask`, of the vector at `word`, and the lanes of the mask that share it.
    #[inline(always)]
    pub fn first_slot(&self, word: usize, mask: u32) -> (usize, u32) {
        let slot = self.slot(word * WIDTH + mask.trailing_zeros() as usize);
        let end = (slot + 1) * self.layout.stride - word * WIDTH;
        (slot, if end < WIDTH { mask & ((1 << end) - 1) } else { mask })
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

    /// The invocation of a moment.
    pub fn at(&self, moment: Moment) -> Who {
        let mut rest = moment.workgroup;
        let workgroup = [0, 1, 2].map(|axis: usize| {
            let within = rest % self.count[axis];
            rest /= self.count[axis];
            self.base[axis].wrapping_add(within)
        });
        Who { workgroup, index: moment.index }
    }

    fn workgroup(&self, slot: usize) -> [u32; 3] {
        let mut id = self.first.unwrap_or_default();
        id[self.layout.axis] = id[self.layout.axis].wrapping_add(slot as u32);
        id
    }
}
