//! The instruction sets of x86-64, and the macros that they share.

pub(crate) mod avx2;
pub(crate) mod avx512;

/// Defines methods of `Simd` whose bodies are intrinsics, each as one row.
macro_rules! intrinsics {
    ($(
        $($safety:ident)? [$name:ident($($arg:ident: $ty:ty),*)] $(-> $result:ty)? = $body:expr;
    )*) => {$(
        #[inline(always)]
        $($safety)? fn $name(self, $($arg: $ty),*) $(-> $result)? {
            // SAFETY: `self` proves that the processor has the instruction set. Only the unsafe
            // rows touch memory, and only the bytes that `Simd` lists in their duties.
            unsafe { $body }
        }
    )*};
}

use intrinsics;

/// Defines `load_atomics` and `store_atomics` as one vector move each.
///
/// Rust has no atomic vector access, and a plain one that meets another thread's store is a data
/// race. The compiler cannot see into assembly, so it must allow for anything that Rust code could
/// do in its place, such as a relaxed access to each cell. The move behaves as those accesses do:
/// processors may split it, but not within an aligned group of eight bytes.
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

use atomic_moves;
