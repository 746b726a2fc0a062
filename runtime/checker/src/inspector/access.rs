//! The operands of an access's probe, by name.

use hornito_engine::probe::{Active, Event, Operand};
use hornito_ir::{SiteId, Touch};
use hornito_simd::lanes::{Lanes, WIDTH};

/// One load, store or atomic, as the active lanes of a batch are about to run it.
#[derive(Clone, Copy)]
pub(super) struct BatchAccess<'a> {
    pub touch: Touch,
    pub site: SiteId,
    pub active: Active<'a>,
    /// Name each lane's variable, descriptor or allocation.
    pub keys: Operand<'a>,
    pub offsets: &'a [u32],
    /// The low word of the value that each lane stores.
    pub stored_words: Operand<'a>,
    /// Where each of those values became undefined, as an [`Origin`](hornito_ir::Origin).
    pub stored_origins: Operand<'a>,
}

impl<'a> BatchAccess<'a> {
    #[inline(always)]
    pub fn new(touch: Touch, event: Event<'a>) -> Self {
        Self {
            touch,
            site: event.site,
            active: event.active,
            keys: event.args[0],
            offsets: event.args[1].words(),
            stored_words: event.args[2],
            stored_origins: event.args[3],
        }
    }

    #[inline(always)]
    pub fn pointer(&self, lane: usize) -> Pointer {
        Pointer {
            key: self.keys.at(lane),
            offset: self.offsets[lane],
        }
    }
}

/// Where one lane's access goes.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub key: u32,
    pub offset: u32,
}

impl Pointer {
    /// For a probe whose first two operands are a key and an offset.
    pub fn of(event: Event<'_>, lane: usize) -> Self {
        Self {
            key: event.args[0].at(lane),
            offset: event.args[1].at(lane),
        }
    }
}

/// The bytes that the lanes of a mask access.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub least: u32,
    /// From the least offset to the end of the last access.
    pub length: u64,
    /// No byte in between is left out.
    pub is_dense: bool,
}

impl Spread {
    /// `mask` is not empty.
    #[inline(always)]
    pub fn new(offsets: &Lanes, mask: u32, size: u8) -> Self {
        let first = mask.trailing_zeros();
        let size = u32::from(size);
        // The offset that lane 0 would have, if the lanes went straight through memory.
        let start = offsets[first as usize % WIDTH].wrapping_sub(first * size);
        let mut least = u32::MAX;
        let mut most = 0;
        let mut strays = 0;
        for (lane, &offset) in (0..).zip(offsets) {
            let is_active = (mask >> lane & 1u32).wrapping_neg();
            least = least.min(offset | !is_active);
            most = most.max(offset & is_active);
            strays |= (offset ^ start.wrapping_add(lane * size)) & is_active;
        }
        let is_run = strays == 0 && most - least == (mask.count_ones() - 1) * size;
        Self {
            least,
            length: u64::from(most - least) + u64::from(size),
            is_dense: is_run || least == most,
        }
    }
}
