//! The interpreter's instructions.
//!
//! Every function here that takes a step is unsafe on the terms of
//! [`Kernel::run`](hornito_simd::Kernel::run): `select` has given the step registers of the classes
//! that the kernel reads and writes. Access to memory needs no trust in the program, since each
//! kernel checks every offset against its region.

pub(super) mod arithmetic;
pub(super) mod atomic;
pub(super) mod call;
mod cooperative;
mod image;
pub(super) mod load;
mod local;
mod locate;
pub(super) mod probe;
pub(super) mod segment;
pub(super) mod store;
pub(super) mod subgroup;

/// Implements [`Kernel`](hornito_simd::Kernel) for a type, with a body that is one unsafe block.
macro_rules! kernel {
    ([$($generics:tt)*] $ty:ty, |$simd:tt: $S:ident, $step:tt, $registers:tt, $live:tt, $environment:tt| $body:expr) => {
        impl<$($generics)*> hornito_simd::Kernel for $ty {
            type Step = $crate::interpreter::program::Step;
            type Registers = $crate::interpreter::registers::Registers;
            type Environment<'a> = $crate::interpreter::environment::Environment<'a>;

            #[inline(always)]
            unsafe fn run<$S: hornito_simd::Simd>(
                $simd: $S,
                $step: &$crate::interpreter::program::Step,
                $registers: $crate::interpreter::registers::Registers,
                $live: u32,
                $environment: &mut $crate::interpreter::environment::Environment<'_>,
            ) {
                // SAFETY: see the module's documentation.
                unsafe { $body }
            }
        }
    };
}

use kernel;
