//! Stores. They write exactly the bytes of the active lanes; where lanes collide, the last one
//! wins.

use std::mem::MaybeUninit;

use hornito_ir::Space;
use hornito_memory::RawBytes;
use hornito_simd::{Isa, Simd};

use super::lanes::{ActiveVector, ActiveVectors, active_lanes, each_lane, spill};
use super::locate::{Dense, Locator, Offsets, partly_outside, scattered};
use super::{kernel, local};
use crate::mask::GRANULE;
use crate::program::Environment;
use crate::program::{AccessOperands, ProgramStep, StepFn};
use crate::registers::Registers;

/// The kernel for a store.
pub(crate) fn kernel(isa: Isa, access: &AccessOperands, has_uniform_offset: bool) -> StepFn {
    match access.size {
        _ if access.space == Space::Local && has_uniform_offset => isa.kernel::<local::StoreRow>(),
        1 => isa.kernel::<Store<1>>(),
        2 => isa.kernel::<Store<2>>(),
        4 => isa.kernel::<Store<4>>(),
        8 => isa.kernel::<Store<8>>(),
        12 => isa.kernel::<Store<12>>(),
        _ => isa.kernel::<Store<16>>(),
    }
}

/// A store of `SIZE` bytes.
struct Store<const SIZE: u32>;

kernel!([const SIZE: u32] Store<SIZE>, |simd: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let region = at.common_region(simd, live, environment);
    let Some(region) = region.filter(|region| region.size >= SIZE) else {
        // The slow paths get a locator of their own, so that `at` can stay in registers.
        return scattered(one_lane, Locator::new(step, registers, environment), live, environment);
    };
    let sources = [at.data(0, 0), at.data(1, 0), at.data(2, 0), at.data(3, 0)];
    let rest = at.dense::<S, SIZE>(simd, region, live, SourceRegisters(sources));
    for lanes in ActiveVectors::<S>::new(registers, rest) {
        // The limit keeps all bytes of each active lane in the region.
        let Some(offsets) = at.offsets(simd, lanes, region.size - SIZE) else {
            partly_outside(one_lane, Locator::new(step, registers, environment), region, lanes);
            continue;
        };
        match rows::<S, SIZE>(simd, &at, region.start, &offsets, lanes, &sources) {
            0 => {}
            rest if SIZE <= 4 => {
                let source = sources[0].add(lanes.lane);
                elements::<S, SIZE>(simd, region.start, offsets.all, rest, source)
            }
            rest => runs::<S, SIZE>(simd, region.start, offsets.all, rest, &sources, lanes.lane),
        }
    }
});

/// The register for each word.
#[derive(Clone, Copy)]
struct SourceRegisters([*mut u32; 4]);

impl Dense for SourceRegisters {
    #[inline(always)]
    unsafe fn granule<S: Simd, const SIZE: u32>(
        self,
        simd: S,
        first: usize,
        active: u32,
        start: *mut u8,
    ) {
        for lane in (0..GRANULE).step_by(S::LANES) {
            let target = start.wrapping_add(lane * SIZE as usize);
            let own = active >> lane & S::ALL;
            // SAFETY: the elements of the active lanes are in the region, and all lanes are active
            // unless `SIZE` is 4. The program has the granule.
            unsafe { consecutive::<S, SIZE>(simd, target, own, &self.0, first + lane) };
        }
    }
}

/// Writes the low `size` bytes of `word`.
///
/// # Safety
/// `size` is 1, 2 or 4, and so many bytes are writable at `address`.
#[inline(always)]
unsafe fn write(address: *mut u8, size: u32, word: u32) {
    // SAFETY: each arm writes `size` bytes, which are writable.
    unsafe {
        match size {
            1 => address.write(word as u8),
            2 => address.cast::<u16>().write_unaligned(word as u16),
            _ => address.cast::<u32>().write_unaligned(word),
        }
    }
}

/// Stores a vector's elements one after the other.
///
/// # Safety
/// - Each source that `SIZE` needs has a vector of words at `lane`.
/// - The element of each lane in `active` is writable, at `target + SIZE * lane`.
/// - Unless `SIZE` is 4, all lanes are in `active`.
#[inline(always)]
unsafe fn consecutive<S: Simd, const SIZE: u32>(
    simd: S,
    target: *mut u8,
    active: u32,
    sources: &[*mut u32; 4],
    lane: usize,
) {
    // SAFETY: each source has a vector at `lane`. Single words are written under the mask, and
    // other elements for all lanes, which are then all active.
    unsafe {
        if SIZE == 4 {
            return simd.store_masked(target, active, simd.load(sources[0].add(lane).cast()));
        }
        if SIZE < 4 {
            let mut words = [0; GRANULE];
            simd.store_words(&mut words, simd.load(sources[0].add(lane).cast()));
            for (lane, &word) in words.iter().enumerate().take(S::LANES) {
                write(target.add(lane * SIZE as usize), SIZE, word);
            }
            return;
        }
        let words = SIZE / 4;
        for part in (0..words).map(|part| part * S::LANES as u32) {
            // Position `n` takes word `n % words` of lane `n / words`. The quotient is exact for
            // such small numbers.
            let positions = simd.add(simd.iota(), simd.splat(part));
            let lanes = simd.shr(
                simd.mul(positions, simd.splat(256u32.div_ceil(words))),
                simd.splat(8),
            );
            let numbers = simd.sub(positions, simd.mul(lanes, simd.splat(words)));
            let mut woven = lanes;
            for (word, source) in (0..words).zip(sources) {
                let own = simd.permute(simd.load(source.add(lane).cast()), lanes);
                woven = simd.blend(simd.above(simd.splat(word), numbers), woven, own);
            }
            simd.store(target.add(4 * part as usize), woven);
        }
    }
}

/// Stores the leading runs of consecutive elements, such as the rows of a tile, and gives the lanes
/// that remain.
///
/// # Safety
/// - `offsets` are what `at` gave for `lanes`, with a limit that keeps `SIZE` bytes in the region
///   at `start`.
/// - `sources` are the data registers of the access.
#[inline(always)]
unsafe fn rows<S: Simd, const SIZE: u32>(
    simd: S,
    at: &Locator<'_>,
    start: *mut u8,
    offsets: &Offsets<S>,
    lanes: ActiveVector,
    sources: &[*mut u32; 4],
) -> u32 {
    /// A shorter run is cheaper to store lane by lane.
    const SHORTEST: u32 = 4;
    let ActiveVector { lane, mut active } = lanes;
    let mut first = offsets.first;
    let mut anchor = offsets.anchor;
    while SIZE == 4 || active == S::ALL {
        // Where lane 0 would lie if the elements were consecutive.
        let lead = SIZE * first as u32;
        let expected = simd.add(
            simd.mul(simd.iota(), simd.splat(SIZE)),
            simd.splat(anchor.wrapping_sub(lead)),
        );
        let strays = simd.test(simd.sub(offsets.all, expected), u32::MAX) & active;
        // The active lanes before the first that strays.
        let run = active & strays.wrapping_sub(1) & !strays;
        if strays != 0 && (SIZE != 4 || run.count_ones() < SHORTEST) {
            break;
        }
        // SAFETY: the lanes of `run` are active, so they are in bounds, and they are consecutive.
        // Unless `SIZE` is 4, the tests above have found that they are all lanes.
        unsafe {
            let target = start.add(anchor as usize).wrapping_sub(lead as usize);
            consecutive::<S, SIZE>(simd, target, run, sources, lane);
            active &= !run;
            if active == 0 {
                break;
            }
            first = active.trailing_zeros() as usize;
            anchor = at.placed(lane + first);
        }
    }
    active
}

/// Stores an element of up to a word for each lane in `active`, which is not empty.
///
/// # Safety
/// - `SIZE` bytes are writable at `start` plus the offset of each lane in `active`.
/// - A vector is readable at `source`.
#[inline(always)]
unsafe fn elements<S: Simd, const SIZE: u32>(
    simd: S,
    start: *mut u8,
    offsets: S::Vector,
    active: u32,
    source: *const u32,
) {
    // SAFETY: the active lanes are in bounds, and only they are written.
    unsafe {
        // Idle lanes repeat the last active one, which saves a branch that could not be predicted.
        let lanes = simd.blend(active, simd.iota(), simd.splat(active.ilog2()));
        let mut spilled = MaybeUninit::uninit();
        let mut words = MaybeUninit::uninit();
        let offsets = spill::<S>(simd.permute(offsets, lanes), &mut spilled);
        let words = spill::<S>(simd.permute(simd.load(source.cast()), lanes), &mut words);
        each_lane!(lane in active, or all if active.count_ones() as usize > S::LANES / 4 => {
            write(start.add(offsets[lane] as usize), SIZE, words[lane]);
        });
    }
}

/// Stores a run of words for each lane, by transposing them so that each lane's run is in one
/// piece.
///
/// # Safety
/// - `SIZE` bytes are writable at `start` plus the offset of each lane in `active`.
/// - Each source that `SIZE` needs has a vector of words at `lane`.
#[inline(always)]
unsafe fn runs<S: Simd, const SIZE: u32>(
    simd: S,
    start: *mut u8,
    offsets: S::Vector,
    active: u32,
    sources: &[*mut u32; 4],
    lane: usize,
) {
    let mut spilled = MaybeUninit::uninit();
    let spilled = spill::<S>(offsets, &mut spilled);
    // SAFETY: the active lanes are in bounds, and only they are written.
    unsafe {
        let mut words = [offsets; 4];
        for (word, source) in words.iter_mut().zip(sources).take(SIZE as usize / 4) {
            *word = simd.load(source.add(lane).cast());
        }
        let rows = simd.transpose(words);
        let rows = std::hint::black_box(&rows);
        each_lane!(lane in active, or all if active == S::ALL => {
            let run = (&raw const rows[lane % 4]).cast::<u8>().add(lane / 4 * 16);
            start.add(spilled[lane] as usize).copy_from_nonoverlapping(run, SIZE as usize);
        });
    }
}

/// # Safety
/// The duties of [`OneLane`](super::locate::OneLane) hold, for a store.
unsafe fn one_lane(at: &Locator<'_>, region: RawBytes, lane: usize) {
    let size = at.access.size.min(4);
    for word in 0..at.access.size.div_ceil(4) {
        // SAFETY: the index and the data are vectors that have the lane. `address` has checked the
        // bounds.
        unsafe {
            if let Some(address) =
                at.address(region, at.offset(lane).wrapping_add(4 * word), size, lane)
            {
                write(address, size, at.data(word as usize, lane).read());
            }
        }
    }
}

/// Zeroes a stretch of shared memory, once for each run of lanes that name the same one.
///
/// # Safety
/// The three duties of a kernel hold.
pub(crate) unsafe fn clear(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: the index is a vector (emitted, set up), and is read only in live granules. `address`
    // has checked the bounds.
    unsafe {
        let at = Locator::new(step, registers, environment);
        let mut last = None;
        for lane in active_lanes(registers, live) {
            let address = at.address(
                at.region(lane, environment),
                at.offset(lane),
                at.access.size,
                lane,
            );
            if let Some(address) = address.filter(|_| address != last) {
                address.write_bytes(0, at.access.size as usize);
            }
            last = address;
        }
    }
}
