//! Sets of lanes.

use std::ops::Range;

use hornito_simd::{Bits, Simd};

/// Lanes are skipped in groups of this many when all of them are idle. One mask word covers one
/// granule.
pub(crate) const GRANULE: usize = 32;
/// The most lanes in a batch.
pub(crate) const LANES: usize = GRANULE * 32;

/// A bit for each lane of a batch. A varying boolean is one of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Mask(pub [u32; LANES / GRANULE]);

impl Mask {
    pub fn insert(&mut self, lanes: Range<usize>) {
        for granule in lanes.start / GRANULE..lanes.end.div_ceil(GRANULE) {
            // The mask of the granule's lanes that come before `lane`.
            let below = |lane: usize| {
                ((1u64 << lane.saturating_sub(granule * GRANULE).min(GRANULE)) - 1) as u32
            };
            self.0[granule] |= below(lanes.end) & !below(lanes.start);
        }
    }

    pub fn of(lanes: Range<usize>) -> Self {
        let mut mask = Self::default();
        mask.insert(lanes);
        mask
    }

    pub fn lanes(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(granule, &word)| Bits(word).map(move |bit| granule * GRANULE + bit))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    #[inline(always)]
    pub fn and(mut self, other: &Self) -> Self {
        (0..self.0.len()).for_each(|at| self.0[at] &= other.0[at]);
        self
    }

    #[inline(always)]
    pub fn without(mut self, other: &Self) -> Self {
        (0..self.0.len()).for_each(|at| self.0[at] &= !other.0[at]);
        self
    }

    #[inline(always)]
    pub fn or(mut self, other: &Self) -> Self {
        (0..self.0.len()).for_each(|at| self.0[at] |= other.0[at]);
        self
    }

    /// A bit for each granule that has a lane in the set.
    #[inline(always)]
    pub fn granules<S: Simd>(&self, simd: S) -> u32 {
        let mut granules = 0;
        for piece in 0..self.0.len() / S::LANES {
            let words = simd.load_words(&self.0[piece * S::LANES..]);
            granules |= simd.test(words, u32::MAX) << (piece * S::LANES);
        }
        granules
    }
}
