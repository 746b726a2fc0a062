//! Accesses to an invocation's own arrays, where all lanes have the same offset.
//!
//! These arrays are accessed in whole words. The same word of a granule's lanes lies side by side,
//! and is called a *row*. So an address that is in bounds for one lane has the rest of its row
//! after it.

use hornito_simd::Bits;

use super::kernel;
use super::lanes::{ActiveVector, ActiveVectors};
use super::locate::Locator;
use crate::mask::GRANULE;

/// A load from a uniform offset.
pub(super) struct LoadRow;

kernel!([] LoadRow, |_: S, step, registers, live, environment| {
    let at = Locator::new(step, registers, environment);
    let region = at.region(0, environment);
    let offset = at.offset(0);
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
    let region = at.region(0, environment);
    let offset = at.offset(0);
    for ActiveVector { lane, active } in ActiveVectors::<S>::new(registers, live) {
        if let Some(address) = at.address(region, offset, 4, lane) {
            simd.store_masked(address, active, simd.load(at.data(0, lane).cast()));
        }
    }
});
