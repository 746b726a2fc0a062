//! The operations that each instruction set provides.

use std::sync::atomic::AtomicU64;

use crate::bits::Bits;

/// The lanes of the widest vector.
pub const MOST_LANES: usize = 16;

/// Keeps other crates from implementing [`Simd`]. Its safe methods rely on a vector being exactly
/// `LANES` words, and on `LANES` being at most [`MOST_LANES`].
pub trait Sealed {}

/// Vector operations. A value of an implementing type proves that the processor has the instruction
/// set. Integer arithmetic wraps.
pub trait Simd: Copy + Sealed {
    /// [`Self::LANES`] words.
    type Vector: Copy;
    const LANES: usize;
    /// The mask of all lanes.
    const ALL: u32 = (1 << Self::LANES) - 1;

    /// `word` in every lane.
    fn splat(self, word: u32) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b + c` on floats, rounded once.
    fn float_mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Shift counts are below 32.
    fn shl(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    fn shr(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    /// Where `a > b`, unsigned.
    fn above(self, a: Self::Vector, b: Self::Vector) -> u32;
    /// Where `a` has any of `bits`.
    fn test(self, a: Self::Vector, bits: u32) -> u32;
    /// All ones in the lanes of `mask`, and zero in the others.
    fn expand(self, mask: u32) -> Self::Vector;
    /// The top bit of each lane.
    fn compress(self, a: Self::Vector) -> u32;
    /// `yes` in the lanes of `mask`, and `no` in the others.
    fn blend(self, mask: u32, yes: Self::Vector, no: Self::Vector) -> Self::Vector;
    /// The lane of `table` that each index names. Indices are taken modulo the number of lanes.
    fn permute(self, table: Self::Vector, indices: Self::Vector) -> Self::Vector;
    /// Within each group of four lanes, transposes the 4 by 4 matrix whose rows are in the four
    /// vectors.
    fn transpose(self, rows: [Self::Vector; 4]) -> [Self::Vector; 4];
    /// Converts the 16-bit float in the low half of each lane to a 32-bit one.
    fn widen_halves(self, a: Self::Vector) -> Self::Vector;
    /// The reverse of [`Self::widen_halves`], rounding to nearest.
    fn narrow_to_halves(self, a: Self::Vector) -> Self::Vector;

    /// Loads the first `LANES / 2` of `cells`, each as one relaxed atomic load. A cell fills two
    /// lanes, low word first. Panics if there are fewer.
    fn load_atomics(self, cells: &[AtomicU64]) -> Self::Vector;

    /// Stores to the first `LANES / 2` of `cells`, each as one relaxed atomic store. A cell takes
    /// two lanes, low word first. Panics if there are fewer.
    fn store_atomics(self, cells: &[AtomicU64], a: Self::Vector);

    /// Loads the first `LANES` words of `words`. Panics if there are fewer.
    #[inline(always)]
    fn load_words(self, words: &[u32]) -> Self::Vector {
        let words = &words[..Self::LANES];
        // SAFETY: `words` has exactly `LANES` elements, which is the size of a `Vector`, and `load`
        // needs no alignment.
        unsafe { self.load(words.as_ptr().cast()) }
    }

    /// Stores to the first `LANES` words of `words`. Panics if there are fewer.
    #[inline(always)]
    fn store_words(self, words: &mut [u32], a: Self::Vector) {
        let words = &mut words[..Self::LANES];
        // SAFETY: `words` has exactly `LANES` elements, which is the size of a `Vector`, and
        // `store` needs no alignment.
        unsafe { self.store(words.as_mut_ptr().cast(), a) }
    }

    /// Loads the first `LANES / 2` of `values`, each into two lanes. Panics if there are fewer.
    #[inline(always)]
    fn load_double_words(self, values: &[u64]) -> Self::Vector {
        let values = &values[..Self::LANES / 2];
        // SAFETY: `values` has exactly the size of a `Vector`, and `load` needs no alignment.
        unsafe { self.load(values.as_ptr().cast()) }
    }

    /// Stores the lanes of `mask`, and does not touch the memory of the others.
    ///
    /// # Safety
    /// For each lane in `mask`, the word at `target + 4 * lane` must be writable.
    unsafe fn store_masked(self, target: *mut u8, mask: u32, a: Self::Vector);

    /// Fills each group of four lanes with 16 bytes, from `base` plus every fourth of `offsets`.
    ///
    /// # Safety
    /// - `offsets[0]`, `offsets[4]` and so on, one for each group, must be readable.
    /// - The 16 bytes at `base` plus each of them must be readable.
    unsafe fn load_quads(self, base: *const u8, offsets: *const u32) -> Self::Vector;

    /// Loads a vector from any alignment.
    ///
    /// # Safety
    /// The `4 * LANES` bytes at `source` must be readable.
    #[inline(always)]
    unsafe fn load(self, source: *const u8) -> Self::Vector {
        // SAFETY: the `4 * LANES` readable bytes are one `Vector`, for which all bits are valid.
        unsafe { source.cast::<Self::Vector>().read_unaligned() }
    }

    /// Stores a vector at any alignment.
    ///
    /// # Safety
    /// The `4 * LANES` bytes at `target` must be writable.
    #[inline(always)]
    unsafe fn store(self, target: *mut u8, a: Self::Vector) {
        // SAFETY: the `4 * LANES` writable bytes are the size of a `Vector`.
        unsafe { target.cast::<Self::Vector>().write_unaligned(a) }
    }

    /// The word at `base` plus each offset, or zero outside `mask`. Scalar loads beat the gather
    /// instruction of most processors.
    ///
    /// # Safety
    /// The words of the lanes in `mask` must be readable.
    #[inline(always)]
    unsafe fn gather(self, base: *const u8, offsets: Self::Vector, mask: u32) -> Self::Vector {
        let mut lanes = [0u32; MOST_LANES];
        self.store_words(&mut lanes, self.and(offsets, self.expand(mask)));
        for lane in Bits(mask) {
            let address = base.wrapping_add(lanes[lane] as usize).cast::<u32>();
            // SAFETY: the lane is in `mask`, so its word is readable.
            lanes[lane] = unsafe { address.read_unaligned() };
        }
        self.load_words(&lanes)
    }

    /// Asks for the cache line at any address, which need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every such processor has the instruction, and it never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
        }
    }

    /// Each lane's own number.
    #[inline(always)]
    fn iota(self) -> Self::Vector {
        const NUMBERS: [u32; MOST_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        self.load_words(&NUMBERS)
    }
}
