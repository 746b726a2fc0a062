//! An invocation's own arrays. They are accessed in whole words, and the same word of a granule's
//! lanes is a row.

use hornito_simd::Bits;

use super::kernel;
use super::locate::{Locator, Vectors};
use crate::interpreter::mask::GRANULE;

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
