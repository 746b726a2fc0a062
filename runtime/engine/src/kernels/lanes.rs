//! Ways to go through the active lanes.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use hornito_simd::{Bits, Simd};

use crate::mask::GRANULE;
use crate::registers::Registers;

/// A vector's worth of lanes, of which at least one is active.
#[derive(Clone, Copy)]
pub(super) struct ActiveVector {
    /// The first lane, which is a multiple of a vector's length.
    pub lane: usize,
    /// A bit for each active lane, counted from that one.
    pub active: u32,
}

/// The vectors that have an active lane, in order.
pub(super) struct ActiveVectors<S> {
    registers: Registers,
    granules: Bits,
    lane: usize,
    /// The active lanes of the current granule, from `lane` on.
    remaining: u32,
    simd: PhantomData<S>,
}

impl<S: Simd> ActiveVectors<S> {
    /// Goes through the granules in `live`.
    ///
    /// # Safety
    /// The file of `registers` must outlive the iterator.
    #[inline(always)]
    pub unsafe fn new(registers: Registers, live: u32) -> Self {
        Self {
            registers,
            granules: Bits(live),
            lane: 0,
            remaining: 0,
            simd: PhantomData,
        }
    }
}

impl<S: Simd> Iterator for ActiveVectors<S> {
    type Item = ActiveVector;

    #[inline(always)]
    fn next(&mut self) -> Option<ActiveVector> {
        loop {
            if self.remaining == 0 {
                let granule = self.granules.next()?;
                self.lane = granule * GRANULE;
                // SAFETY: the file outlives this iterator, and a bit's position is below 32.
                self.remaining = unsafe { self.registers.active(granule) };
            }
            let vector = ActiveVector {
                lane: self.lane,
                active: self.remaining & S::ALL,
            };
            self.lane += S::LANES;
            self.remaining >>= S::LANES;
            if vector.active != 0 {
                return Some(vector);
            }
        }
    }
}

/// Each active lane of the granules in `live`, in order.
///
/// # Safety
/// The file of `registers` must outlive the iterator.
#[inline(always)]
pub(super) unsafe fn active_lanes(registers: Registers, live: u32) -> impl Iterator<Item = usize> {
    Bits(live).flat_map(move |granule| {
        // SAFETY: the file outlives the iterator, and a bit's position is below 32.
        let active = unsafe { registers.active(granule) };
        Bits(active).map(move |bit| granule * GRANULE + bit)
    })
}

/// Runs `$body` for the lanes of a vector that are in `$active`, or unrolled for all of them if
/// `$all` holds. With a closure, the compiler would not inline it.
macro_rules! each_lane {
    ($lane:ident in $active:expr, or all if $all:expr => $body:block) => {
        if $all {
            #[allow(clippy::needless_range_loop, reason = "the other loop has the same body")]
            for $lane in 0..S::LANES $body
        } else {
            for $lane in hornito_simd::Bits($active) $body
        }
    };
}

pub(super) use each_lane;

/// Puts a vector in memory, from where its lanes are cheaper to take one by one.
#[inline(always)]
pub(super) fn spill<S: Simd>(vector: S::Vector, spilled: &mut MaybeUninit<S::Vector>) -> &[u32] {
    let words = std::ptr::from_mut(std::hint::black_box(spilled.write(vector)));
    // SAFETY: a vector is `LANES` words, and this one has just been written.
    unsafe { std::slice::from_raw_parts(words.cast(), S::LANES) }
}
