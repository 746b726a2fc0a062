//! The interpreter's instructions.
//!
//! A kernel does not check its registers, since that would cost as much as its work. Whoever runs
//! one has three duties, which the comments in this module cite by name:
//!
//! - *Emitted*: the step was emitted for this kernel, as part of the environment's program. So each
//!   register that it names has the class that the kernel reads or writes.
//! - *Set up*: the registers are those of a file that was set up for that program, and nothing else
//!   uses the file. So each register lies in the file, and each preset holds its value.
//! - *Live*: `live` holds exactly the granules that have an active lane, and the program has each
//!   of those granules.
//!
//! Memory needs no such trust. Each kernel checks every offset against its region, which the
//! environment keeps alive.

pub(crate) mod arithmetic;
pub(crate) mod atomic;
pub(crate) mod call;
mod cooperative;
mod image;
mod lanes;
pub(crate) mod load;
mod local;
mod locate;
pub(crate) mod probe;
mod ray;
pub(crate) mod store;
pub(crate) mod subgroup;

/// Implements [`Kernel`](hornito_simd::Kernel) for a type. The body is one unsafe block, in which
/// a comment gives the reason for whatever needs more than the three duties.
macro_rules! kernel {
    (
        [$($generics:tt)*] $ty:ty,
        |$simd:tt: $S:ident, $step:tt, $registers:tt, $live:tt, $environment:tt| $body:expr
    ) => {
        impl<$($generics)*> hornito_simd::Kernel for $ty {
            type Step = $crate::program::ProgramStep;
            type Registers = $crate::registers::Registers;
            type Environment<'a> = $crate::program::Environment<'a>;

            #[inline(always)]
            unsafe fn run<$S: hornito_simd::Simd>(
                $simd: $S,
                $step: &$crate::program::ProgramStep,
                $registers: $crate::registers::Registers,
                $live: u32,
                $environment: &mut $crate::program::Environment<'_>,
            ) {
                // SAFETY: the body uses the step's registers in their own classes (emitted, set
                // up), and only in the granules of `live` (live).
                unsafe { $body }
            }
        }
    };
}

use kernel;
