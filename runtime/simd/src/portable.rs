//! Plain Rust, for any processor.

use std::array::from_fn;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use half::f16;

use crate::bits::Bits;
use crate::generic::entries;
use crate::vector::{Sealed, Simd};

const LANES: usize = 8;
type Vector = [u32; LANES];

#[derive(Clone, Copy)]
struct Portable;

entries!(Portable);

#[inline(always)]
fn mask_of(holds: impl Fn(usize) -> bool) -> u32 {
    (0..LANES).fold(0, |mask, lane| mask | u32::from(holds(lane)) << lane)
}

macro_rules! rows {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: $ty),*) -> $result {
            $body
        }
    )*};
}

impl Sealed for Portable {}

impl Simd for Portable {
    type Vector = Vector;
    const LANES: usize = LANES;

    rows! {
        splat(word: u32) -> Vector = [word; LANES];
        add(a: Vector, b: Vector) -> Vector = from_fn(|lane| a[lane].wrapping_add(b[lane]));
        sub(a: Vector, b: Vector) -> Vector = from_fn(|lane| a[lane].wrapping_sub(b[lane]));
        mul(a: Vector, b: Vector) -> Vector = from_fn(|lane| a[lane].wrapping_mul(b[lane]));
        float_mul_add(a: Vector, b: Vector, c: Vector) -> Vector = from_fn(|lane| {
            let factor = f32::from_bits(a[lane]);
            factor.mul_add(f32::from_bits(b[lane]), f32::from_bits(c[lane])).to_bits()
        });
        and(a: Vector, b: Vector) -> Vector = from_fn(|lane| a[lane] & b[lane]);
        shl(a: Vector, counts: Vector) -> Vector =
            from_fn(|lane| a[lane].wrapping_shl(counts[lane]));
        shr(a: Vector, counts: Vector) -> Vector =
            from_fn(|lane| a[lane].wrapping_shr(counts[lane]));
        above(a: Vector, b: Vector) -> u32 = mask_of(|lane| a[lane] > b[lane]);
        test(a: Vector, bits: u32) -> u32 = mask_of(|lane| a[lane] & bits != 0);
        expand(mask: u32) -> Vector =
            from_fn(|lane| if mask & 1 << lane != 0 { u32::MAX } else { 0 });
        compress(a: Vector) -> u32 = mask_of(|lane| a[lane] >> 31 != 0);
        blend(mask: u32, yes: Vector, no: Vector) -> Vector =
            from_fn(|lane| if mask & 1 << lane != 0 { yes[lane] } else { no[lane] });
        permute(table: Vector, indices: Vector) -> Vector =
            indices.map(|index| table[index as usize % LANES]);
        transpose(rows: [Vector; 4]) -> [Vector; 4] =
            from_fn(|row| from_fn(|lane| rows[lane % 4][lane / 4 * 4 + row]));
        widen_halves(a: Vector) -> Vector =
            a.map(|half| f16::from_bits(half as u16).to_f32_const().to_bits());
        narrow_to_halves(a: Vector) -> Vector =
            a.map(|bits| f16::from_f32_const(f32::from_bits(bits)).to_bits().into());
    }

    #[inline(always)]
    fn load_atomics(self, cells: &[AtomicU64]) -> Vector {
        let cells = &cells[..LANES / 2];
        let values: [u64; LANES / 2] = from_fn(|cell| cells[cell].load(Relaxed));
        from_fn(|lane| (values[lane / 2] >> (lane % 2 * 32)) as u32)
    }

    #[inline(always)]
    fn store_atomics(self, cells: &[AtomicU64], a: Vector) {
        for (cell, &[low, high]) in cells[..LANES / 2].iter().zip(a.as_chunks().0) {
            cell.store(u64::from(high) << 32 | u64::from(low), Relaxed);
        }
    }

    #[inline(always)]
    unsafe fn store_masked(self, target: *mut u8, mask: u32, a: Vector) {
        for lane in Bits(mask) {
            let address = target.wrapping_add(4 * lane).cast::<u32>();
            // SAFETY: the lane is in `mask`, so its word is writable.
            unsafe { address.write_unaligned(a[lane]) };
        }
    }

    #[inline(always)]
    unsafe fn load_quads(self, base: *const u8, offsets: *const u32) -> Vector {
        from_fn(|lane| {
            // SAFETY: this is the offset of the lane's group, which is readable.
            let offset = unsafe { offsets.add(lane / 4 * 4).read() };
            // SAFETY: this is one of the four readable words at that offset.
            unsafe {
                base.add(offset as usize + lane % 4 * 4)
                    .cast::<u32>()
                    .read_unaligned()
            }
        })
    }
}
