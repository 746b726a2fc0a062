//! The bytes that a command touches, as a set of bits for each page and instruction.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Once;

use rustc_hash::FxHashMap;

use super::describe::Scene;
use crate::ir::{SiteId, Touch};
use crate::memory::cells::masks;
use crate::memory::listen_to;

/// The bytes that one set of bits covers.
const PAGE: u64 = 4096;
/// The most marks of a command, which take about 1 GiB. Leaving out the rest can hide a hazard, and cannot invent one.
const MOST_MARKS: usize = if cfg!(test) { 64 } else { 1 << 21 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Mode {
    pub fn of(touch: Touch) -> Self {
        [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite]
            [usize::from(touch.writes) + 2 * usize::from(touch.atomic.is_some())]
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn conflicts(self, other: Self) -> bool {
        (self.writes() || other.writes()) && [self, other].iter().any(|it| matches!(it, Self::Read | Self::Write))
    }
}

/// Some bytes of a page.
#[derive(Clone, Copy)]
pub(super) struct Bits([u64; PAGE as usize / 64]);

impl Bits {
    pub const NONE: Self = Self([0; _]);
    pub const ALL: Self = Self([u64::MAX; _]);

    /// The part of `addresses` that lies in a page, if any does.
    pub fn of(page: u64, addresses: &Range<u64>) -> Option<Self> {
        (addresses.start < (page + 1) * PAGE && page * PAGE < addresses.end).then(|| {
            let mut bits = Self::NONE;
            bits.add(page, addresses);
            bits
        })
    }

    #[inline(always)]
    fn add(&mut self, page: u64, addresses: &Range<u64>) {
        let clamp = |address: u64| address.saturating_sub(page * PAGE).min(PAGE);
        masks(clamp(addresses.start)..clamp(addresses.end)).for_each(|(word, mask)| self.0[word] |= mask);
    }

    pub fn is_empty(&self) -> bool {
        self.0 == Self::NONE.0
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub fn or(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

/// The bytes of a page that one instruction touched in one way.
pub(super) struct Mark {
    pub page: u64,
    pub mode: Mode,
    pub site: Option<SiteId>,
    pub bits: Bits,
}

type MarkKey = (u64, Mode, Option<SiteId>);

/// The bytes that a command touched.
#[derive(Default)]
pub struct Footprint {
    pub(super) marks: Vec<Mark>,
    positions: FxHashMap<MarkKey, usize>,
    last: usize,
    pub(super) scene: Option<Scene>,
}

impl Footprint {
    /// Runs `transfer`, and gives the watched memory that it reads and writes through any [`crate::MemoryRange`].
    pub fn of<T>(transfer: impl FnOnce() -> T) -> (T, Self) {
        let footprint = Rc::new(RefCell::new(Self::default()));
        let shared = footprint.clone();
        let note = move |addresses, writes| {
            shared.borrow_mut().add(addresses, if writes { Mode::Write } else { Mode::Read }, None);
        };
        (listen_to(transfer, Box::new(note)), footprint.take())
    }

    #[inline(always)]
    pub(super) fn add(&mut self, addresses: Range<u64>, mode: Mode, site: Option<SiteId>) {
        let (page, bit, size) = (addresses.start / PAGE, addresses.start % PAGE, addresses.end - addresses.start);
        if size > 0 && bit % 64 + size <= 64 {
            if let Some(bits) = self.bits((page, mode, site)) {
                bits.0[bit as usize / 64] |= u64::MAX >> (64 - size) << (bit % 64);
            }
            return;
        }
        for page in page..addresses.end.div_ceil(PAGE) {
            if let Some(bits) = self.bits((page, mode, site)) {
                bits.add(page, &addresses);
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        if self.marks.is_empty() {
            (self.marks, self.positions) = (other.marks, other.positions);
            return;
        }
        for Mark { page, mode, site, bits } in other.marks {
            if let Some(own) = self.bits((page, mode, site)) {
                *own = own.or(&bits);
            }
        }
    }

    /// Gives `None` if there is no room for another mark.
    #[inline(always)]
    fn bits(&mut self, key: MarkKey) -> Option<&mut Bits> {
        if self.marks.get(self.last).is_none_or(|last| (last.page, last.mode, last.site) != key) {
            self.last = self.positions.get(&key).copied().or_else(|| self.push(key))?;
        }
        Some(&mut self.marks[self.last].bits)
    }

    #[inline(never)]
    fn push(&mut self, key @ (page, mode, site): MarkKey) -> Option<usize> {
        let position = self.marks.len();
        if position == MOST_MARKS || self.marks.try_reserve(1).is_err() || self.positions.try_reserve(1).is_err() {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| log::warn!("some accesses go unchecked for missing barriers: no room to record them"));
            return None;
        }
        self.marks.push(Mark { page, mode, site, bits: Bits::NONE });
        self.positions.insert(key, position);
        Some(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_footprint_takes_no_more_pages_and_still_adds_to_those_that_it_has() {
        let (mut footprint, mut other, end) = (Footprint::default(), Footprint::default(), MOST_MARKS as u64 * PAGE);
        footprint.add(8..2 * end, Mode::Read, None);
        other.add(end..end + 8, Mode::Write, None);
        other.add(0..8, Mode::Read, None);
        footprint.merge(other);
        assert_eq!(footprint.marks.len(), MOST_MARKS);
        assert!(footprint.marks.iter().all(|mark| mark.mode == Mode::Read && mark.bits.0 == Bits::ALL.0));
    }
}
