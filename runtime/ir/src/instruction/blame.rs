//! The probes that follow a NaN or an infinity from the instruction that made it to a store.
//!
//! A *cause* is one invocation's making of such a value from finite operands. The checker records
//! it, and gives it a number of 16 bits: its *blame*. An earlier cause has a larger number, and 0
//! stands for none.
//!
//! The blames of a value are laid out like the value. Each lies in the 16 bits that hold the
//! exponent of its float. So whatever moves floats, or packs and unpacks them, moves their blames
//! in the same way. An 8-bit float has the blame of the 16 bits that it lies in.

use hornito_base::encoding::Encoding;

use super::{Access, Atomic, Call, Kind, Probe, Space};
use crate::ty::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blame {
    /// `(fails, result..., operand...)`. Records a cause, and yields its blame in the upper half.
    Cause(Cause),
    /// `(fails, key, offset, word, blames)`. The word is stored to a buffer, in an access of `size`
    /// bytes.
    Stored { space: Space, size: u8 },
    /// `(fails, key, x, y, z, level, word, blames, ...)`, with a word and its blames for each
    /// component. A texel is written.
    Written,
    /// `(value)`. Yields the value's blames. `check_non_finite` takes it out.
    Get,
    /// `(value, blames)`. Yields the value, with these blames. `check_non_finite` takes it out.
    Set,
    /// An access to the blames of shared memory, with that access's operands. It hides the access
    /// from the other checks, until `check_non_finite` takes it out.
    Hidden(Hidden),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hidden {
    Load(Access),
    Store(Access),
    Atomic(Atomic),
    Clear(u32),
}

/// How the bits of a number are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Numeral {
    Half,
    #[default]
    Float,
    Double,
    Encoded(Encoding),
    Signed,
    Unsigned,
    SignedLong,
    UnsignedLong,
}

/// What the words of a [`Blame::Cause`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cause {
    pub result: Numeral,
    /// The instruction's operands. Those that it lacks have no components.
    pub operands: [Components; 3],
}

/// The components of an operand on which a result depends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Components {
    pub numeral: Numeral,
    pub count: u8,
}

impl Numeral {
    pub fn bits(self) -> u8 {
        match self {
            Self::Half => 16,
            Self::Encoded(encoding) => encoding.bits() as u8,
            Self::Float | Self::Signed | Self::Unsigned => 32,
            Self::Double | Self::SignedLong | Self::UnsignedLong => 64,
        }
    }

    pub fn words(self) -> usize {
        self.bits().div_ceil(32).into()
    }

    /// The bits of a float's infinity, or else of its NaN. They are set in all that is not finite.
    pub fn infinity(self) -> Option<u64> {
        match self {
            Self::Half => Some(0x7c00),
            Self::Encoded(encoding) => Some(encoding.overflow().into()),
            Self::Float => Some(f32::INFINITY.to_bits().into()),
            Self::Double => Some(f64::INFINITY.to_bits()),
            _ => None,
        }
    }
}

impl Cause {
    /// The words of the result and of all operands.
    fn words(self) -> usize {
        let words = |it: &Components| usize::from(it.count) * it.numeral.words();
        self.result.words() + self.operands.iter().map(words).sum::<usize>()
    }
}

impl Blame {
    /// The operands of [`Self::Written`] between its condition and its components.
    pub const TEXEL_PLACE: usize = 5;

    /// Whether it only stands between two passes, and never runs.
    pub fn is_mark(self) -> bool {
        matches!(self, Self::Get | Self::Set | Self::Hidden(_))
    }

    /// Whether it may go if nothing uses its result.
    pub fn only_yields(self) -> bool {
        matches!(
            self,
            Self::Cause(_) | Self::Get | Self::Set | Self::Hidden(Hidden::Load(_))
        )
    }

    pub(super) fn fits(self, operands: &[Ty], result: Ty) -> bool {
        let words = match (self, operands) {
            (Self::Get, [value]) => return *value == result,
            (Self::Set, [value, blames]) => return [*value, *blames] == [result; 2],
            (Self::Hidden(_), _) => return true,
            (_, [Ty::Bool, words @ ..]) if words.iter().all(|&ty| ty == Ty::Word) => words.len(),
            _ => return false,
        };
        match self {
            Self::Cause(cause) => words == cause.words() && result == Ty::Word,
            Self::Stored { .. } => words == 4 && result == Ty::Void,
            Self::Written => words > Self::TEXEL_PLACE && result == Ty::Void,
            Self::Get | Self::Set | Self::Hidden(_) => false,
        }
    }
}

impl From<Blame> for Kind {
    fn from(blame: Blame) -> Self {
        Self::Call(Call::Probe(Probe::Blame(blame)))
    }
}

impl From<Hidden> for Kind {
    fn from(hidden: Hidden) -> Self {
        match hidden {
            Hidden::Load(access) => Self::Load(access),
            Hidden::Store(access) => Self::Store(access),
            Hidden::Atomic(atomic) => Self::Atomic(atomic),
            Hidden::Clear(size) => Self::Clear(size),
        }
    }
}
