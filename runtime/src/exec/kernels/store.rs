//! Stores. They write exactly the bytes of the active lanes; where lanes collide, the last one wins.

use super::kernel;
use super::locate::{Locator, Offsets, Vectors, active_lanes, spill};
use crate::exec::environment::Environment;
use crate::exec::mask::{Bits, GRANULE};
use crate::exec::program::{Access, Step, StepFn};
use crate::exec::registers::Registers;
use crate::exec::simd::{Isa, Simd};
use crate::ir::Space;
use crate::memory::Region;

pub(in crate::exec) fn kernel(isa: Isa, access: &Access, has_uniform_offset: bool) -> StepFn {
    match access.size {
        _ if access.space == Space::Local && has_uniform_offset => isa.kernel::<LocalRow>(),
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
        return scattered(step, registers, live, environment);
    };
    let sources = [at.data(0, 0), at.data(1, 0), at.data(2, 0), at.data(3, 0)];
    for (lane, active) in Vectors::<S>::new(registers, live) {
        match at.offsets(simd, lane, active, region.size - SIZE) {
            Some(offsets) if SIZE <= 4 => elements::<S, SIZE>(simd, region.start, &offsets, active, sources[0].add(lane)),
            Some(offsets) => runs::<S, SIZE>(simd, region.start, &offsets, active, &sources, lane),
            None => partly_outside(step, registers, environment, region, lane, active),
        }
    }
});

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

#[inline(always)]
unsafe fn elements<S: Simd, const SIZE: u32>(
    simd: S,
    start: *mut u8,
    offsets: &Offsets<S>,
    active: u32,
    source: *const u32,
) {
    // Where lane 0 would lie if the elements were consecutive.
    let lead = SIZE * offsets.first as u32;
    let consecutive =
        simd.add(simd.shl(simd.iota(), simd.splat(SIZE.ilog2())), simd.splat(offsets.anchor.wrapping_sub(lead)));
    let is_consecutive = simd.test(simd.sub(offsets.all, consecutive), u32::MAX) & active == 0;
    // SAFETY: the active lanes are in bounds, and only they are written.
    unsafe {
        let target = start.add(offsets.anchor as usize).wrapping_sub(lead as usize);
        if is_consecutive && SIZE == 4 {
            simd.store_masked(target, active, simd.load(source.cast()));
        } else if is_consecutive && active == S::ALL {
            let mut words = [0; GRANULE];
            simd.store(words.as_mut_ptr().cast(), simd.load(source.cast()));
            for (lane, &word) in words.iter().enumerate().take(S::LANES) {
                write(target.add(lane * SIZE as usize), SIZE, word);
            }
        } else {
            let mut spilled = [0; GRANULE];
            let spilled = spill(simd, offsets.all, &mut spilled);
            for lane in Bits(active) {
                write(start.add(spilled[lane] as usize), SIZE, source.add(lane).read());
            }
        }
    }
}

/// Stores a run of words for each lane, by transposing them so that each lane's run is in one piece.
#[inline(always)]
unsafe fn runs<S: Simd, const SIZE: u32>(
    simd: S,
    start: *mut u8,
    offsets: &Offsets<S>,
    active: u32,
    sources: &[*mut u32; 4],
    lane: usize,
) {
    let mut spilled = [0; GRANULE];
    let spilled = spill(simd, offsets.all, &mut spilled);
    // SAFETY: the active lanes are in bounds, and only they are written.
    unsafe {
        let mut words = [offsets.all; 4];
        for (word, source) in words.iter_mut().zip(sources).take(SIZE as usize / 4) {
            *word = simd.load(source.add(lane).cast());
        }
        let rows = simd.transpose(words);
        let rows = std::hint::black_box(&rows);
        for lane in Bits(active) {
            let run = (&raw const rows[lane % 4]).cast::<u8>().add(lane / 4 * 16);
            start.add(spilled[lane] as usize).copy_from_nonoverlapping(run, SIZE as usize);
        }
    }
}

unsafe fn one_lane(at: &Locator<'_>, region: Region, lane: usize) {
    let size = at.access.size.min(4);
    for word in 0..at.access.size.div_ceil(4) {
        // SAFETY: `address` has checked the bounds.
        unsafe {
            if let Some(address) = at.address(region, at.offset(lane).wrapping_add(4 * word), size, lane) {
                write(address, size, at.data(word as usize, lane).read());
            }
        }
    }
}

#[cold]
unsafe fn partly_outside(
    step: &Step,
    registers: Registers,
    environment: &Environment<'_>,
    region: Region,
    first: usize,
    active: u32,
) {
    // SAFETY: see the parent module.
    unsafe {
        let at = Locator::new(step, registers, environment);
        Bits(active).for_each(|bit| one_lane(&at, region, first + bit));
    }
}

/// For lanes that name different regions.
#[inline(never)]
unsafe fn scattered(step: &Step, registers: Registers, live: u32, environment: &mut Environment<'_>) {
    // SAFETY: see the parent module.
    unsafe {
        let at = Locator::new(step, registers, environment);
        active_lanes(registers, live).for_each(|lane| one_lane(&at, at.region(lane, environment), lane));
    }
}

/// Local memory at a uniform offset, where the lanes of a granule lie side by side.
struct LocalRow;

kernel!([] LocalRow, |simd: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let (region, offset) = (at.region(0, environment), at.offset(0));
    for (lane, active) in Vectors::<S>::new(registers, live) {
        if let Some(address) = at.address(region, offset, 4, lane) {
            simd.store_masked(address, active, simd.load(at.data(0, lane).cast()));
        }
    }
});

/// Zeroes a stretch of shared memory, once for each run of lanes that name the same one.
pub(in crate::exec) unsafe fn clear(step: &Step, registers: Registers, live: u32, environment: &mut Environment<'_>) {
    // SAFETY: see the parent module; `address` has checked the bounds.
    unsafe {
        let (at, mut last) = (Locator::new(step, registers, environment), None);
        for lane in active_lanes(registers, live) {
            let address = at.address(at.region(lane, environment), at.offset(lane), at.access.size, lane);
            if let Some(address) = address.filter(|_| address != last) {
                address.write_bytes(0, at.access.size as usize);
            }
            last = address;
        }
    }
}
