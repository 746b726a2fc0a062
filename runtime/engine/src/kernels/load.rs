//! Loads.
//!
//! A granule of consecutive elements is read whole. Otherwise each vector of lanes takes the best
//! path that its offsets allow:
//!
//! 1. All lie in one vector's worth of memory: a load and a permutation. This covers a common
//!    address, consecutive and reversed elements, and elements narrower than a word.
//! 2. They lie in two such windows, as the rows of a small tile or every second word do.
//! 3. Anywhere in bounds: a scalar load for each lane, which beats the gather instruction of most
//!    processors. For a run of words, 16 bytes from each lane and a transposition.
//! 4. Otherwise one lane at a time, with zeros for the bytes that are out of bounds.
//!
//! The first three read a little past what they need, so they serve only the part of a region
//! that padding follows.

use std::mem::MaybeUninit;

use hornito_ir::Space;
use hornito_memory::RawBytes;
use hornito_simd::{Isa, Simd};

use super::lanes::{ActiveVector, ActiveVectors, active_lanes, each_lane, spill};
use super::locate::{Dense, Locator, Offsets, partly_outside, scattered};
use super::{kernel, local};
use crate::mask::GRANULE;
use crate::program::Environment;
use crate::program::{AccessOperands, KeySource, ProgramStep, StepFn};
use crate::registers::Registers;

/// The kernel for a load whose results are vectors.
pub(crate) fn varying(isa: Isa, access: &AccessOperands, has_uniform_offset: bool) -> StepFn {
    fn pick<const SPREAD: bool>(isa: Isa, size: u32) -> StepFn {
        match size {
            1 => isa.kernel::<Load<1, SPREAD>>(),
            2 => isa.kernel::<Load<2, SPREAD>>(),
            4 => isa.kernel::<Load<4, SPREAD>>(),
            8 => isa.kernel::<Load<8, SPREAD>>(),
            12 => isa.kernel::<Load<12, SPREAD>>(),
            _ => isa.kernel::<Load<16, SPREAD>>(),
        }
    }
    match access.spread {
        Some(_) if access.space == Space::Local && has_uniform_offset => {
            isa.kernel::<local::LoadRow>()
        }
        Some(_) => pick::<true>(isa, access.size),
        None => pick::<false>(isa, access.size),
    }
}

/// A load of `SIZE` bytes. `SPREAD` says whether lanes have their own parts of the memory.
struct Load<const SIZE: u32, const SPREAD: bool>;

kernel!(
    [const SIZE: u32, const SPREAD: bool] Load<SIZE, SPREAD>,
    |simd: S, step, registers, live, environment| {
        let at = Locator::new(step, registers, environment).assume::<SPREAD>();
        let region = at.common_region(simd, live, environment);
        let Some(region) = region.filter(|region| region.padded_size >= SIZE) else {
            // The slow paths get a locator of their own, so that `at` can stay in registers.
            let at = Locator::new(step, registers, environment);
            return scattered(one_lane, at, live, environment);
        };
        let results = [at.data(0, 0), at.data(1, 0), at.data(2, 0), at.data(3, 0)];
        let rest = if SIZE < 4 {
            live
        } else {
            at.dense::<S, SIZE>(simd, region.padded_part(), live, ResultRegisters(results))
        };
        for lanes in ActiveVectors::<S>::new(registers, rest) {
            match at.offsets(simd, lanes, region.padded_size - SIZE) {
                // The limit keeps all bytes of each active lane in the region.
                Some(offsets) => {
                    vector::<S, SIZE>(simd, &at, region.start, &offsets, lanes, &results)
                }
                None => {
                    let at = Locator::new(step, registers, environment);
                    partly_outside(one_lane, at, region, lanes)
                }
            }
        }
    }
);

/// The register for each word.
#[derive(Clone, Copy)]
struct ResultRegisters([*mut u32; 4]);

impl Dense for ResultRegisters {
    #[inline(always)]
    unsafe fn granule<S: Simd, const SIZE: u32>(
        self,
        simd: S,
        first: usize,
        _: u32,
        start: *mut u8,
    ) {
        let words = SIZE as usize / 4;
        for lane in (0..GRANULE).step_by(S::LANES) {
            for (word, result) in self.0.iter().enumerate().take(words) {
                let sources = simd.add(
                    simd.mul(simd.iota(), simd.splat(words as u32)),
                    simd.splat(word as u32),
                );
                let mut dealt = sources;
                for part in (0..words).map(|part| part * S::LANES) {
                    // SAFETY: this is within the granule's elements. Those of idle lanes may lie
                    // past the region, but then they are single words, and the padding holds 32.
                    let elements = unsafe { simd.load(start.add(4 * (lane * words + part))) };
                    let is_earlier = simd.above(simd.splat(part as u32), sources);
                    dealt = simd.blend(is_earlier, dealt, simd.permute(elements, sources));
                }
                // SAFETY: the result is a vector of words, and the program has the granule.
                unsafe { simd.store(result.add(first + lane).cast(), dealt) };
            }
        }
    }
}

/// Loads one vector of lanes, by the first three paths.
///
/// # Safety
/// - `offsets` are what `at` gave for `lanes`, with a limit that keeps `SIZE` bytes in the region
///   at `start`.
/// - `results` are the data registers of the access.
#[inline(always)]
unsafe fn vector<S: Simd, const SIZE: u32>(
    simd: S,
    at: &Locator<'_>,
    start: *const u8,
    offsets: &Offsets<S>,
    lanes: ActiveVector,
    results: &[*mut u32; 4],
) {
    let ActiveVector { lane, active } = lanes;
    // SAFETY: the active lanes are in bounds, and the others are given the offset of one of those.
    // The padding holds what is read past an element. The results have these lanes.
    unsafe {
        let words = match windows::<S, SIZE>(simd, at, start, offsets, lane, active) {
            Some(words) => words,
            None => {
                let mut spilled = MaybeUninit::uninit();
                let spilled = spill::<S>(
                    simd.blend(active, offsets.all, simd.splat(offsets.anchor)),
                    &mut spilled,
                );
                if SIZE <= 4 {
                    return gather::<S, SIZE>(start, spilled, active, results[0].add(lane));
                }
                let mut rows = [offsets.all; 4];
                for (index, row) in rows.iter_mut().enumerate() {
                    *row = simd.load_quads(start, spilled.as_ptr().add(index));
                }
                simd.transpose(rows)
            }
        };
        for word in 0..SIZE.div_ceil(4) as usize {
            simd.store(
                results[word].add(lane).cast(),
                simd.and(words[word], simd.splat(element_mask(SIZE))),
            );
        }
    }
}

/// The bits of a word that an access of `size` bytes fills.
#[inline(always)]
fn element_mask(size: u32) -> u32 {
    u32::MAX >> (32 - 8 * size.min(4))
}

/// Loads an element of up to a word for each lane in `active`, and maybe for the others.
///
/// # Safety
/// - A word is readable at `start` plus each of `offsets`, whether its lane is active or not.
/// - A vector is writable at `results`.
#[inline(always)]
unsafe fn gather<S: Simd, const SIZE: u32>(
    start: *const u8,
    offsets: &[u32],
    active: u32,
    results: *mut u32,
) {
    // SAFETY: a word is readable at every offset, and `results` has every lane. The write is
    // volatile so that the compiler makes no gather of the loop.
    unsafe {
        each_lane!(lane in active, or all if active.count_ones() as usize > S::LANES / 4 => {
            let word = start.add(offsets[lane] as usize).cast::<u32>().read_unaligned();
            results.add(lane).write_volatile(word & element_mask(SIZE));
        });
    }
}

/// The words of one vector of lanes, if they lie in one or two windows. A narrow element comes with
/// whatever lies above it.
///
/// # Safety
/// `offsets` are what `at` gave for these lanes, with a limit that keeps `SIZE` bytes in the region
/// at `start`.
#[inline(always)]
unsafe fn windows<S: Simd, const SIZE: u32>(
    simd: S,
    at: &Locator<'_>,
    start: *const u8,
    offsets: &Offsets<S>,
    lane: usize,
    active: u32,
) -> Option<[S::Vector; 4]> {
    // SAFETY: each anchor is the offset of an active lane, so it is in bounds, and padding follows
    // the region.
    unsafe {
        let missed = beyond::<S, SIZE>(simd, offsets.all, offsets.anchor) & active;
        if missed == 0 {
            return Some(window::<S, SIZE>(simd, start, offsets.all, offsets.anchor));
        }
        let anchor = at.placed(lane + missed.trailing_zeros() as usize);
        if beyond::<S, SIZE>(simd, offsets.all, anchor) & missed != 0 {
            return None;
        }
        let mut words = window::<S, SIZE>(simd, start, offsets.all, offsets.anchor);
        let others = window::<S, SIZE>(simd, start, offsets.all, anchor);
        for word in 0..SIZE.div_ceil(4) as usize {
            words[word] = simd.blend(missed, others[word], words[word]);
        }
        Some(words)
    }
}

/// The lanes whose elements are not in the vector at `anchor`.
#[inline(always)]
fn beyond<S: Simd, const SIZE: u32>(simd: S, offsets: S::Vector, anchor: u32) -> u32 {
    simd.test(
        simd.sub(offsets, simd.splat(anchor)),
        !(4 * S::LANES as u32 - SIZE.min(4)),
    )
}

/// The words of the lanes that lie in the vector at `anchor`.
///
/// # Safety
/// The `SIZE` bytes at `anchor` lie in the region at `start`.
#[inline(always)]
unsafe fn window<S: Simd, const SIZE: u32>(
    simd: S,
    start: *const u8,
    offsets: S::Vector,
    anchor: u32,
) -> [S::Vector; 4] {
    let distances = simd.sub(offsets, simd.splat(anchor));
    let indices = simd.shr(distances, simd.splat(2));
    let mut words = [indices; 4];
    for (index, word) in words.iter_mut().enumerate().take(SIZE.div_ceil(4) as usize) {
        // SAFETY: this word of the element at `anchor` is in the region, and the padding holds a
        // vector.
        let table = unsafe { simd.load(start.add(anchor as usize + 4 * index)) };
        *word = simd.permute(table, indices);
    }
    if SIZE < 4 {
        words[0] = simd.shr(
            words[0],
            simd.shl(simd.and(distances, simd.splat(3)), simd.splat(3)),
        );
    }
    words
}

/// One word of a load, or one narrower element.
///
/// # Safety
/// `region` is a region of the access, and the program has the lane.
#[inline(always)]
unsafe fn element(at: &Locator<'_>, region: RawBytes, offset: u32, lane: usize) -> u32 {
    let size = at.access.size.min(4);
    // SAFETY: `address` has checked the bounds. Where a whole word is read, the padding holds the
    // rest of a narrow element's.
    unsafe {
        if let Some(address) = at.address(region.padded_part(), offset, size, lane) {
            return address.cast::<u32>().read_unaligned() & element_mask(size);
        }
        let byte = |index| {
            at.address(region, offset.wrapping_add(index), 1, lane)
                .map_or(0, |address| address.read())
        };
        (0..size)
            .map(|index| u32::from(byte(index)) << (8 * index))
            .sum()
    }
}

/// # Safety
/// The duties of [`OneLane`](super::locate::OneLane) hold, for a load.
unsafe fn one_lane(at: &Locator<'_>, region: RawBytes, lane: usize) {
    for word in 0..at.access.size.div_ceil(4) {
        // SAFETY: the index and the data are vectors that have the lane, and the region is the
        // lane's.
        unsafe {
            let offset = at.offset(lane).wrapping_add(4 * word);
            at.data(word as usize, lane)
                .write(element(at, region, offset, lane));
        }
    }
}

/// A load whose operands and results are all scalars.
///
/// # Safety
/// The three duties of a kernel hold.
pub(crate) unsafe fn uniform(
    step: &ProgramStep,
    registers: Registers,
    _: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: the index and each result are scalars (emitted, set up). Every program has lane 0.
    unsafe {
        let at = Locator::new(step, registers, environment).assume::<false>();
        let region = at.region(0, environment);
        let offset = at.uniform_offset();
        let words = at.access.size.div_ceil(4) as usize;
        for (word, &result) in at.access.data.iter().enumerate().take(words) {
            let value = element(&at, region, offset.wrapping_add(4 * word as u32), 0);
            registers.set(result, 0, u64::from(value));
        }
    }
}

/// Gives the size of the region that a key names.
///
/// # Safety
/// The three duties of a kernel hold.
pub(crate) unsafe fn buffer_size(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: the result is a vector if the key is, and otherwise a scalar (emitted, set up). Only
    // lanes of live granules are written.
    unsafe {
        let at = Locator::new(step, registers, environment);
        if let KeySource::Varying(_) = at.access.key {
            active_lanes(registers, live).for_each(|lane| {
                registers.set(step.result, lane, at.region(lane, environment).size)
            });
        } else {
            registers.set(step.result, 0, u64::from(at.region(0, environment).size));
        }
    }
}
