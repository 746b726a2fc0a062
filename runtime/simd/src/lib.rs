//! The few vector operations that the compiler cannot find on its own, for each instruction set.
//!
//! Everything else is plain Rust, which is vectorised because it is inlined into a function that
//! has the instruction set enabled. Code that is generic over [`Simd`] must therefore be
//! `#[inline(always)]`.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod float_mode;
pub mod lanes;
mod portable;

use std::sync::atomic::AtomicU64;

use hornito_base::options::Vectors;

pub use self::float_mode::FloatMode;

/// A value of an implementing type proves that the processor has the instruction set. Masks have a
/// bit per lane.
pub trait Simd: Copy {
    /// [`Self::LANES`] words.
    type Vector: Copy;
    const LANES: usize;
    /// The mask of all lanes.
    const ALL: u32 = (1 << Self::LANES) - 1;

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
    fn blend(self, mask: u32, yes: Self::Vector, no: Self::Vector) -> Self::Vector;
    /// Indices are taken modulo the number of lanes.
    fn permute(self, table: Self::Vector, indices: Self::Vector) -> Self::Vector;
    /// Within each group of four lanes, transposes the 4 by 4 matrix whose rows are in the four
    /// vectors.
    fn transpose(self, rows: [Self::Vector; 4]) -> [Self::Vector; 4];
    fn widen_halves(self, a: Self::Vector) -> Self::Vector;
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

    /// # Safety
    /// The lanes of `mask` must be writable. The others are not touched.
    unsafe fn store_masked(self, target: *mut u8, mask: u32, a: Self::Vector);

    /// Fills each group of four lanes with 16 bytes, from `base` plus every fourth of `offsets`.
    ///
    /// # Safety
    /// Those bytes and those offsets must be readable.
    unsafe fn load_quads(self, base: *const u8, offsets: *const u32) -> Self::Vector;

    /// # Safety
    /// A vector's worth of bytes must be readable.
    #[inline(always)]
    unsafe fn load(self, source: *const u8) -> Self::Vector {
        // SAFETY: passed on to the caller.
        unsafe { source.cast::<Self::Vector>().read_unaligned() }
    }

    /// # Safety
    /// A vector's worth of bytes must be writable.
    #[inline(always)]
    unsafe fn store(self, target: *mut u8, a: Self::Vector) {
        // SAFETY: passed on to the caller.
        unsafe { target.cast::<Self::Vector>().write_unaligned(a) }
    }

    /// The word at `base` plus each offset, or zero outside `mask`. Scalar loads beat the gather
    /// instruction of most processors.
    ///
    /// # Safety
    /// The words of the lanes in `mask` must be readable.
    #[inline(always)]
    unsafe fn gather(self, base: *const u8, offsets: Self::Vector, mask: u32) -> Self::Vector {
        let mut lanes = [0u32; 16];
        // SAFETY: no vector has more than 16 lanes, and the caller vouches for the memory.
        unsafe {
            self.store(
                lanes.as_mut_ptr().cast(),
                self.and(offsets, self.expand(mask)),
            );
            for lane in Bits(mask) {
                lanes[lane] = base
                    .wrapping_add(lanes[lane] as usize)
                    .cast::<u32>()
                    .read_unaligned();
            }
            self.load(lanes.as_ptr().cast())
        }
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
        const NUMBERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        // SAFETY: no vector has more than 16 lanes.
        unsafe { self.load(NUMBERS.as_ptr().cast()) }
    }
}

/// The positions of the set bits of a word, from the lowest.
#[derive(Clone, Copy)]
pub struct Bits(pub u32);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let position = self.0.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(position as usize)
    }
}

/// One instruction of an interpreter, to be compiled for each instruction set. Its arguments stay
/// apart so that they are passed in registers.
pub trait Kernel {
    type Step;
    type Registers;
    type Environment<'a>;

    /// Runs `step` on the granules in `live`.
    ///
    /// # Safety
    /// `step` must have been emitted for this kernel, as part of the program that `registers` and
    /// `environment` were set up for, and `live` must hold the granules of the active mask.
    unsafe fn run<S: Simd>(
        simd: S,
        step: &Self::Step,
        registers: Self::Registers,
        live: u32,
        environment: &mut Self::Environment<'_>,
    );
}

/// Any other code that is to be compiled for each instruction set.
pub trait Task {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Defines a module's `kernel` and `task`, which run generic code with `$features` enabled.
macro_rules! entries {
    ($simd:expr $(, $features:literal)?) => {
        /// # Safety
        /// As for [`Kernel::run`](super::Kernel::run), and the processor must have the instruction
        /// set.
        $(#[target_feature(enable = $features)])?
        pub(super) unsafe fn kernel<K: super::Kernel>(
            step: &K::Step,
            registers: K::Registers,
            live: u32,
            environment: &mut K::Environment<'_>,
        ) {
            // SAFETY: passed on to the caller.
            unsafe { K::run($simd, step, registers, live, environment) }
        }

        /// # Safety
        /// The processor must have the instruction set.
        $(#[target_feature(enable = $features)])?
        pub(super) unsafe fn task<T: super::Task>(task: T) -> T::Output {
            task.run($simd)
        }
    };
}

use entries;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Vectors);

impl Isa {
    pub fn best() -> Self {
        Self::up_to(Vectors::Avx512)
    }

    /// The widest that the processor has, up to `limit`.
    pub fn up_to(limit: Vectors) -> Self {
        Self(match limit {
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 if avx512::is_available() => Vectors::Avx512,
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 | Vectors::Avx2 if avx2::is_available() => Vectors::Avx2,
            _ => Vectors::Portable,
        })
    }

    pub fn vectors(self) -> Vectors {
        self.0
    }

    pub fn kernel<K: Kernel>(
        self,
    ) -> unsafe fn(&K::Step, K::Registers, u32, &mut K::Environment<'_>) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2 => avx2::kernel::<K>,
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 => avx512::kernel::<K>,
            _ => portable::kernel::<K>,
        }
    }

    pub fn run<T: Task>(self, task: T) -> T::Output {
        // SAFETY: an `Isa` is only made for an instruction set that the processor has.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Vectors::Avx2 => avx2::task(task),
                #[cfg(target_arch = "x86_64")]
                Vectors::Avx512 => avx512::task(task),
                _ => portable::task(task),
            }
        }
    }
}

/// Defines methods of [`Simd`] whose bodies are intrinsics, each as one row.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($($($safety:ident)? [$name:ident($($arg:ident: $ty:ty),*)] $(-> $result:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        $($safety)? fn $name(self, $($arg: $ty),*) $(-> $result)? {
            // SAFETY: `self` proves that the instruction set is there, and memory is the caller's
            // concern.
            unsafe { $body }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
use intrinsics;

/// Defines [`Simd::load_atomics`] and [`Simd::store_atomics`] as one vector move each.
///
/// Rust has no atomic vector access, and a plain one that meets another thread's store is a data
/// race. The compiler cannot see into assembly, so it must allow for anything that Rust code could
/// do in its place, such as a relaxed access to each cell. The move behaves as those accesses do:
/// processors may split it, but not within an aligned group of eight bytes.
#[cfg(target_arch = "x86_64")]
macro_rules! atomic_moves {
    ($vector:ty, $register:ident, $feature:literal) => {
        #[inline(always)]
        fn load_atomics(self, cells: &[std::sync::atomic::AtomicU64]) -> $vector {
            #[inline]
            #[target_feature(enable = $feature)]
            fn load(cells: &[std::sync::atomic::AtomicU64]) -> $vector {
                let cells = &cells[..size_of::<$vector>() / size_of::<u64>()];
                let vector;
                // SAFETY: the move reads exactly `cells`, as relaxed loads would.
                unsafe {
                    std::arch::asm!(
                        "vmovups {vector}, [{cells}]",
                        vector = out($register) vector,
                        cells = in(reg) cells.as_ptr(),
                        options(readonly, nostack, preserves_flags),
                    );
                }
                vector
            }
            // SAFETY: `self` proves that the processor has the instruction set.
            unsafe { load(cells) }
        }

        #[inline(always)]
        fn store_atomics(self, cells: &[std::sync::atomic::AtomicU64], a: $vector) {
            #[inline]
            #[target_feature(enable = $feature)]
            fn store(cells: &[std::sync::atomic::AtomicU64], vector: $vector) {
                let cells = &cells[..size_of::<$vector>() / size_of::<u64>()];
                // SAFETY: the move writes exactly `cells`, as relaxed stores would.
                unsafe {
                    std::arch::asm!(
                        "vmovups [{cells}], {vector}",
                        vector = in($register) vector,
                        cells = in(reg) cells.as_ptr(),
                        options(nostack, preserves_flags),
                    );
                }
            }
            // SAFETY: `self` proves that the processor has the instruction set.
            unsafe { store(cells, a) }
        }
    };
}

#[cfg(target_arch = "x86_64")]
use atomic_moves;
