//! Stores. They write exactly the bytes of the active lanes; where lanes collide, the last one
//! wins.

use std::mem::MaybeUninit;

use hornito_ir::Space;
use hornito_memory::RawBytes;
use hornito_simd::{Isa, Simd};

use super::locate::{
    Dense, Locator, Offsets, Vectors, active_lanes, each_lane, partly_outside, scattered, spill,
};
use super::{kernel, local};
use crate::interpreter::environment::Environment;
use crate::interpreter::mask::GRANULE;
use crate::interpreter::program::{Access, Step, StepFn};
use crate::interpreter::registers::Registers;

pub(in crate::interpreter) fn kernel(
    isa: Isa,
    access: &Access,
    has_uniform_offset: bool,
) -> StepFn {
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

struct Store<const SIZE: u32>;

kernel!([const SIZE: u32] Store<SIZE>, |simd: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let Some(region) = at.common_region(simd, live, environment).filter(|region| region.size >= SIZE) else {
        return scattered(one_lane, Locator::new(step, registers, environment), live, environment);
    };
    let sources = [at.data(0, 0), at.data(1, 0), at.data(2, 0), at.data(3, 0)];
    let rest = at.dense::<S, SIZE>(simd, region, live, Sources(sources));
    for (lane, active) in Vectors::<S>::new(registers, rest) {
        let Some(offsets) = at.offsets(simd, lane, active, region.size - SIZE) else {
            partly_outside(one_lane, Locator::new(step, registers, environment), region, lane, active);
            continue;
        };
        match rows::<S, SIZE>(simd, &at, region.start, &offsets, (lane, active), &sources) {
            0 => {}
            rest if SIZE <= 4 => elements::<S, SIZE>(simd, region.start, offsets.all, rest, sources[0].add(lane)),
            rest => runs::<S, SIZE>(simd, region.start, offsets.all, rest, &sources, lane),
        }
    }
});

/// The register for each word.
#[derive(Clone, Copy)]
struct Sources([*mut u32; 4]);

impl Dense for Sources {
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
            // SAFETY: passed on to the caller.
            unsafe {
                consecutive::<S, SIZE>(simd, target, active >> lane & S::ALL, &self.0, first + lane)
            };
        }
    }
}

/// Writes the low `size` bytes of `word`.
#[inline(always)]
unsafe fn write(address: *mut u8, size: u32, word: u32) {
    // SAFETY: passed on to the caller.
    unsafe {
        match size {
            1 => address.write(word as u8),
            2 => address.cast::<u16>().write_unaligned(word as u16),
            _ => address.cast::<u32>().write_unaligned(word),
        }
    }
}

/// Stores a vector's elements one after the other. Unless they are single words, all lanes must be
/// active.
#[inline(always)]
unsafe fn consecutive<S: Simd, const SIZE: u32>(
    simd: S,
    target: *mut u8,
    active: u32,
    sources: &[*mut u32; 4],
    lane: usize,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        if SIZE == 4 {
            return simd.store_masked(target, active, simd.load(sources[0].add(lane).cast()));
        }
        if SIZE < 4 {
            let mut words = [0; GRANULE];
            simd.store(
                words.as_mut_ptr().cast(),
                simd.load(sources[0].add(lane).cast()),
            );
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
#[inline(always)]
unsafe fn rows<S: Simd, const SIZE: u32>(
    simd: S,
    at: &Locator<'_>,
    start: *mut u8,
    offsets: &Offsets<S>,
    (lane, mut active): (usize, u32),
    sources: &[*mut u32; 4],
) -> u32 {
    const SHORTEST: u32 = 4;
    let (mut first, mut anchor) = (offsets.first, offsets.anchor);
    while SIZE == 4 || active == S::ALL {
        // Where lane 0 would lie if the elements were consecutive.
        let lead = SIZE * first as u32;
        let expected = simd.add(
            simd.mul(simd.iota(), simd.splat(SIZE)),
            simd.splat(anchor.wrapping_sub(lead)),
        );
        let strays = simd.test(simd.sub(offsets.all, expected), u32::MAX) & active;
        let run = active & strays.wrapping_sub(1) & !strays;
        if strays != 0 && (SIZE != 4 || run.count_ones() < SHORTEST) {
            break;
        }
        // SAFETY: the active lanes are in bounds, and only they are written.
        unsafe {
            consecutive::<S, SIZE>(
                simd,
                start.add(anchor as usize).wrapping_sub(lead as usize),
                run,
                sources,
                lane,
            );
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
        let (mut spilled, mut words) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let offsets = spill::<S>(simd.permute(offsets, lanes), &mut spilled);
        let words = spill::<S>(simd.permute(simd.load(source.cast()), lanes), &mut words);
        each_lane!(lane in active, or all if active.count_ones() as usize > S::LANES / 4 => {
            write(start.add(offsets[lane] as usize), SIZE, words[lane]);
        });
    }
}

/// Stores a run of words for each lane, by transposing them so that each lane's run is in one
/// piece.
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

unsafe fn one_lane(at: &Locator<'_>, region: RawBytes, lane: usize) {
    let size = at.access.size.min(4);
    for word in 0..at.access.size.div_ceil(4) {
        // SAFETY: `address` has checked the bounds.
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
pub(in crate::interpreter) unsafe fn clear(
    step: &Step,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: see the parent module; `address` has checked the bounds.
    unsafe {
        let (at, mut last) = (Locator::new(step, registers, environment), None);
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
