//! The two vector widths of x86-64 that code is made for.

use hornito_base::options::Vectors;
use hornito_simd::Isa;

/// The vectors that code is generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Needs AVX2.
    Ymm,
    /// Needs AVX-512.
    Zmm,
}

impl Width {
    /// None where no code can be generated. The code follows Unix's calling convention.
    pub fn of(isa: Isa) -> Option<Self> {
        match isa.vectors() {
            Vectors::Avx2 if cfg!(unix) => Some(Self::Ymm),
            Vectors::Avx512 if cfg!(unix) => Some(Self::Zmm),
            _ => None,
        }
    }

    pub(crate) fn lanes(self) -> u32 {
        match self {
            Self::Ymm => 8,
            Self::Zmm => 16,
        }
    }
}
