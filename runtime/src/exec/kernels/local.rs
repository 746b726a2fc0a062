//! An invocation's own arrays. They are accessed in whole words, and the same word of a granule's lanes is a row.

use std::marker::PhantomData;

use super::kernel;
use super::locate::{Locator, Vectors};
use crate::exec::mask::{Bits, GRANULE};
use crate::exec::simd::Kernel;

/// A load from a uniform offset.
pub(super) struct LoadRow;

kernel!([] LoadRow, |_: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let (region, offset) = (at.region(0, environment), at.offset(0));
    for lane in Bits(live).map(|granule| granule * GRANULE) {
        let row = at.data(0, lane).cast::<[u32; GRANULE]>();
        match at.address(region, offset, 4, lane) {
            Some(address) => row.write(address.cast::<[u32; GRANULE]>().read_unaligned()),
            None => row.write([0; GRANULE]),
        }
    }
});

/// A store to a uniform offset.
pub(super) struct StoreRow;

kernel!([] StoreRow, |simd: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let (region, offset) = (at.region(0, environment), at.offset(0));
    for (lane, active) in Vectors::<S>::new(registers, live) {
        if let Some(address) = at.address(region, offset, 4, lane) {
            simd.store_masked(address, active, simd.load(at.data(0, lane).cast()));
        }
    }
});

/// An access at varying offsets. With wide vectors, going through all rows of a short array beats going through
/// all lanes, which `ByLane` does.
pub(super) struct Indexed<ByLane, const STORES: bool>(PhantomData<ByLane>);

kernel!([ByLane: Kernel, const STORES: bool] Indexed<ByLane, STORES>, |simd: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let region = at.region(0, environment);
    if S::LANES < 16 || region.size as usize > 4 * S::LANES {
        return ByLane::run(simd, step, registers, live, environment);
    }
    for (lane, active) in Vectors::<S>::new(registers, live) {
        let Some(rows) = at.address(region, 0, 4, lane) else { continue };
        let (offsets, data) = (at.raw_offsets(simd, lane), at.data(0, lane).cast());
        // An idle lane names no row.
        let offsets = simd.blend(active, offsets, simd.splat(u32::MAX));
        let mut value = if STORES { simd.load(data) } else { simd.splat(0) };
        let mut own = simd.splat(0);
        for row in (0..region.size as usize / 4).map(|word| rows.add(4 * GRANULE * word)) {
            let others = simd.test(simd.sub(offsets, own), u32::MAX);
            if STORES {
                simd.store(row, simd.blend(others, simd.load(row), value));
            } else {
                value = simd.blend(others, value, simd.load(row));
            }
            own = simd.add(own, simd.splat(4));
        }
        if !STORES {
            simd.store(data, value);
        }
    }
});
