//! What one run of a probe sees.

use super::roster::Active;
use crate::ir::SiteId;

/// A word for each lane.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    Uniform(u32),
    Varying(&'a [u32]),
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn at(self, lane: usize) -> u32 {
        match self {
            Self::Uniform(word) => word,
            Self::Varying(words) => words[lane],
        }
    }

    /// The words of an operand that is always varying.
    pub(super) fn words(self) -> &'a [u32] {
        if let Self::Varying(words) = self { words } else { &[] }
    }
}

/// One run of a probe. Of a conditional one, only the lanes that fail are active, and the condition is left out.
#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub site: SiteId,
    pub active: Active<'a>,
    pub args: &'a [Operand<'a>],
}
