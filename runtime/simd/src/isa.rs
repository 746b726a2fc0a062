//! Chooses an instruction set, and runs generic code with it.

use hornito_base::options::Vectors;

use crate::generic::{Kernel, Task};
use crate::portable;
#[cfg(target_arch = "x86_64")]
use crate::x86::{avx2, avx512};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Vectors);

impl Isa {
    /// The widest that the processor has.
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

    #[inline]
    pub fn vectors(self) -> Vectors {
        self.0
    }

    /// [`Kernel::run`], compiled for this instruction set. A caller has the duties listed there.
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

    /// Runs `task`, compiled for this instruction set.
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
