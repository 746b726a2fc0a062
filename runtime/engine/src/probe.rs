//! What one run of a probe sees. Probes are the instructions with which a `Watcher` follows a
//! shader.

use std::ops::Range;

use hornito_ir::SiteId;
use hornito_memory::ByteView;
use hornito_simd::lanes::{Lanes, WIDTH, active};
use hornito_simd::{Isa, Simd};

/// A word for each lane.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Uniform(u32),
    Varying(&'a [u32]),
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn at(self, lane: usize) -> u32 {
        match self {
            Self::Uniform(word) => word,
            Self::Varying(words) => words[lane],
        }
    }

    /// The words of a varying operand. A uniform one gives none.
    #[inline]
    pub fn words(self) -> &'a [u32] {
        if let Self::Varying(words) = self {
            words
        } else {
            &[]
        }
    }
}

/// One run of a probe, for a whole batch.
///
/// A conditional probe shows only the lanes that fail its condition. The condition is not among its
/// `args`.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub site: SiteId,
    pub active: Active<'a>,
    pub args: &'a [Operand<'a>],
}

/// A set of lanes, with a word for each [`WIDTH`] of them.
#[derive(Clone, Copy)]
pub struct Active<'a>(pub &'a [u32]);

impl Active<'_> {
    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(word, &mask)| active(mask).map(move |bit| word * WIDTH + bit))
    }

    /// Each run of [`WIDTH`] lanes that has one in the set, with its part of `words`.
    #[inline(always)]
    pub fn vectors(self, words: &[u32]) -> impl Iterator<Item = LaneRun<'_>> {
        let runs = self.0.iter().zip(words.as_chunks::<WIDTH>().0).enumerate();
        runs.map(|(index, (&mask, words))| LaneRun { index, mask, words })
            .filter(|run| run.mask != 0)
    }

    #[inline]
    pub fn has(self, lane: usize) -> bool {
        self.0
            .get(lane / WIDTH)
            .is_some_and(|mask| mask >> (lane % WIDTH) & 1 != 0)
    }

    #[inline]
    pub fn count(self) -> u64 {
        self.0.iter().map(|mask| u64::from(mask.count_ones())).sum()
    }

    #[inline]
    pub fn count_in(self, lanes: Range<usize>) -> usize {
        let words = lanes.start / WIDTH..lanes.end.div_ceil(WIDTH);
        if self.0[words.clone()].iter().all(|&mask| mask == u32::MAX) {
            return lanes.len();
        }
        let count = |word: usize| {
            let below = |lane: usize| (1u64 << lane.saturating_sub(word * WIDTH).min(WIDTH)) - 1;
            (u64::from(self.0[word]) & below(lanes.end) & !below(lanes.start)).count_ones() as usize
        };
        words.map(count).sum()
    }

    /// Whether the word of any lane in the set is outside `first..=first + distance`.
    #[inline(always)]
    pub fn any_outside<S: Simd>(self, simd: S, words: &[u32], first: u32, distance: u32) -> bool {
        let mut found = 0;
        for LaneRun { mask, words, .. } in self.vectors(words) {
            for lane in (0..WIDTH).step_by(S::LANES) {
                // A word below `first` wraps to a large number, so one comparison tests both ends.
                let from_first = simd.sub(simd.load_words(&words[lane..]), simd.splat(first));
                let outside = simd.above(from_first, simd.splat(distance));
                found |= (outside << lane) & mask;
            }
        }
        found != 0
    }
}

/// An aligned run of [`WIDTH`] lanes.
#[derive(Clone, Copy)]
pub struct LaneRun<'a> {
    /// How many runs come before it.
    pub index: usize,
    /// Those of its lanes that are in the set.
    pub mask: u32,
    pub words: &'a Lanes,
}

/// How a program lays its batches out.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// The axis along which a batch's workgroups are neighbours.
    pub axis: usize,
    /// The most workgroups in a batch.
    pub workgroups: usize,
    /// The lanes from one workgroup to the next.
    pub stride: usize,
    /// The lanes of a batch, which are a multiple of [`WIDTH`].
    pub lanes: usize,
    /// The shared memory of all the batch's workgroups.
    pub shared: ByteView<'a>,
    /// The bytes from one workgroup's shared memory to the next.
    pub shared_size: usize,
    /// Whether a workgroup's invocations may pass a barrier in turns.
    pub may_split: bool,
    /// The vector instructions that the program runs with.
    pub isa: Isa,
}
