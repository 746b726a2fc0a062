//! Code that is written once, and compiled for each instruction set.

use crate::vector::Simd;

/// One instruction of an interpreter, to be compiled for each instruction set. Its arguments stay
/// apart so that they are passed in registers.
pub trait Kernel {
    /// The instruction's operands.
    type Step;
    /// Where the interpreter keeps its values.
    type Registers;
    /// All else that an instruction can reach.
    type Environment<'a>;

    /// Runs `step`. `live` has a bit for each *granule*, or run of 32 lanes, that has work to do.
    ///
    /// # Safety
    /// - `step` was emitted for this kernel, as part of the program of `environment`.
    /// - `registers` were set up for that program.
    /// - `live` holds exactly the granules that have an active lane.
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
        /// - The processor has the instruction set.
        /// - The arguments are as `Kernel::run` needs them.
        $(#[target_feature(enable = $features)])?
        pub(crate) unsafe fn kernel<K: crate::generic::Kernel>(
            step: &K::Step,
            registers: K::Registers,
            live: u32,
            environment: &mut K::Environment<'_>,
        ) {
            // SAFETY: the arguments are those of this function, whose second duty is the same.
            unsafe { K::run($simd, step, registers, live, environment) }
        }

        /// # Safety
        /// The processor must have the instruction set.
        $(#[target_feature(enable = $features)])?
        pub(crate) unsafe fn task<T: crate::generic::Task>(task: T) -> T::Output {
            task.run($simd)
        }
    };
}

pub(crate) use entries;
