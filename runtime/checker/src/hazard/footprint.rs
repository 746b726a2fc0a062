//! The bytes that a command touches, as a set of bits for each page and instruction.
//!
//! A command mostly treats many pages alike: it touches them whole, or at one stride. So equal sets
//! are merged whenever their number has doubled, and a page then costs only its mark.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use hornito_ir::{SiteId, Touch};
use hornito_memory::DescriptorHome;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::stages::Stages;
use crate::scene::Scene;
use crate::shadow::{listen_to, masks};

/// The bytes that one set of bits covers.
pub(crate) const PAGE: u64 = 4096;
/// The most marks of a command. They take 2 GiB, and cover 128 GiB of accesses.
const MOST_MARKS: usize = if cfg!(test) { 1 << 12 } else { 1 << 25 };
/// The most sets of bits that differ, which take 1 GiB.
const MOST_SETS: usize = if cfg!(test) { 64 } else { 1 << 21 };
/// Fewer sets than this are not worth merging.
const FEW_SETS: usize = if cfg!(test) { 8 } else { 1 << 13 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    /// By a transfer, or through a storage descriptor or a device address.
    Read,
    UniformRead,
    /// Of a sampled image or a uniform texel buffer.
    SampledRead,
    /// Of the bytes of a descriptor, or of data that stands in its place.
    Fetch(DescriptorHome),
    /// Of an acceleration structure.
    StructureRead,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Mode {
    /// `read` is the mode of a plain read of that memory.
    pub fn of(touch: Touch, read: Self) -> Self {
        match (touch.writes, touch.atomic) {
            (false, None) => read,
            (true, None) => Self::Write,
            (false, Some(_)) => Self::AtomicRead,
            (true, Some(_)) => Self::AtomicWrite,
        }
    }

    /// What a barrier must show a write to, before a command of `stage` reads it in this way.
    pub fn reader(self, stage: Stages) -> Stages {
        match self {
            Self::UniformRead => Stages::UNIFORM_READS,
            Self::SampledRead => Stages::SAMPLED_READS,
            Self::Fetch(home) => Stages::fetching(home),
            Self::StructureRead if stage == Stages::COMPUTE => Stages::STRUCTURE_READS,
            Self::Read if stage == Stages::BUILD => Stages::BUILD_INPUTS,
            _ => stage,
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn conflicts(self, other: Self) -> bool {
        let is_atomic = |mode| matches!(mode, Self::AtomicRead | Self::AtomicWrite);
        (self.writes() || other.writes()) && !(is_atomic(self) && is_atomic(other))
    }
}

/// Some bytes of a page.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Bits([u64; PAGE as usize / 64]);

impl Bits {
    pub const NONE: Self = Self([0; _]);

    /// The part of `addresses` that lies in a page, if any does.
    pub fn of(page: u64, addresses: &Range<u64>) -> Option<Self> {
        (!addresses.is_empty()
            && addresses.start < (page + 1) * PAGE
            && page * PAGE < addresses.end)
            .then(|| {
                let mut bits = Self::NONE;
                bits.add(page, addresses);
                bits
            })
    }

    #[inline(always)]
    fn add(&mut self, page: u64, addresses: &Range<u64>) {
        let clamp = |address: u64| address.saturating_sub(page * PAGE).min(PAGE);
        masks(clamp(addresses.start)..clamp(addresses.end))
            .for_each(|(word, mask)| self.0[word] |= mask);
    }

    /// The bytes in which two states of a page differ.
    pub fn differing(old: &[u8], new: &[u8]) -> Self {
        let mut bits = Self::NONE;
        for (word, (old, new)) in bits.0.iter_mut().zip(old.chunks(64).zip(new.chunks(64))) {
            let bytes = old.iter().zip(new).rev();
            *word = bytes.fold(0, |word, (old, new)| word << 1 | u64::from(old != new));
        }
        bits
    }

    /// The offsets from its first byte to the end of its last, unless it is empty.
    pub fn extent(&self) -> Option<Range<u64>> {
        let first = self.0.iter().position(|&word| word != 0)?;
        let last = self.0.iter().rposition(|&word| word != 0)?;
        let start = first as u64 * 64 + u64::from(self.0[first].trailing_zeros());
        Some(start..(last as u64 + 1) * 64 - u64::from(self.0[last].leading_zeros()))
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub page: u64,
    pub mode: Mode,
    pub site: Option<SiteId>,
}

/// The bytes of a page that one instruction touched in one way.
struct Mark {
    key: Key,
    /// The position of its bits among the footprint's sets.
    set: u32,
    /// Other marks may have the same set, so it must be copied before it is changed.
    is_shared: bool,
}

/// A mark of a finished footprint.
pub(crate) struct TouchedPage {
    pub(crate) page: u64,
    pub mode: Mode,
    pub site: Option<SiteId>,
    pub bits: Arc<Bits>,
}

/// The bytes that a command touched.
#[derive(Default)]
pub struct Footprint {
    marks: Vec<Mark>,
    sets: Vec<Bits>,
    positions: FxHashMap<Key, u32>,
    /// The position of the mark that was used last.
    last: usize,
    /// How many sets were left when they were last merged.
    distinct_sets: usize,
    /// Some accesses were left out for lack of room.
    is_incomplete: bool,
    pub(crate) scene: Option<Scene>,
}

impl Footprint {
    /// Runs `transfer`, and gives the watched memory that it reads and writes through any
    /// [`hornito_memory::MemoryRange`].
    pub fn of<T>(transfer: impl FnOnce() -> T) -> (T, Self) {
        let footprint = Rc::new(RefCell::new(Self::default()));
        let shared = footprint.clone();
        let note = move |addresses, mode| shared.borrow_mut().add(addresses, mode, None);
        (listen_to(transfer, Box::new(note)), footprint.take())
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, addresses: Range<u64>, mode: Mode, site: Option<SiteId>) {
        let page = addresses.start / PAGE;
        let bit = addresses.start % PAGE;
        let size = addresses.end - addresses.start;
        if size == 0 {
            return;
        }
        if bit % 64 + size <= 64 {
            if let Some(bits) = self.bits(Key { page, mode, site }) {
                bits.0[bit as usize / 64] |= u64::MAX >> (64 - size) << (bit % 64);
            }
            return;
        }
        for page in page..addresses.end.div_ceil(PAGE) {
            if let Some(bits) = self.bits(Key { page, mode, site }) {
                bits.add(page, &addresses);
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        let is_incomplete = self.is_incomplete || other.is_incomplete;
        if self.marks.is_empty() {
            *self = Self {
                scene: self.scene.take(),
                ..other
            };
        } else {
            for mark in &other.marks {
                if let Some(own) = self.bits(mark.key) {
                    *own = own.or(&other.sets[mark.set as usize]);
                }
            }
        }
        self.is_incomplete |= is_incomplete;
    }

    pub(crate) fn is_incomplete(&self) -> bool {
        self.is_incomplete
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = (Key, &Bits)> {
        let bits = |mark: &Mark| &self.sets[mark.set as usize];
        self.marks.iter().map(move |mark| (mark.key, bits(mark)))
    }

    pub(crate) fn into_pages(mut self) -> Vec<TouchedPage> {
        self.merge_sets();
        let sets: Vec<Arc<Bits>> = self.sets.into_iter().map(Arc::new).collect();
        let finish = |Mark { key, set, .. }| TouchedPage {
            page: key.page,
            mode: key.mode,
            site: key.site,
            bits: sets[set as usize].clone(),
        };
        self.marks.into_iter().map(finish).collect()
    }

    /// The bits of a mark, to be changed. Gives `None` if there is no room for them.
    #[inline(always)]
    fn bits(&mut self, key: Key) -> Option<&mut Bits> {
        if self.marks.get(self.last).is_none_or(|last| last.key != key) {
            self.last = self
                .positions
                .get(&key)
                .map(|&position| position as usize)
                .or_else(|| self.push_mark(key))?;
        }
        if self.marks[self.last].is_shared {
            self.unshare_last()?;
        }
        Some(&mut self.sets[self.marks[self.last].set as usize])
    }

    #[inline(never)]
    fn push_mark(&mut self, key: Key) -> Option<usize> {
        let position = self.marks.len();
        if position == MOST_MARKS
            || self.marks.try_reserve(1).is_err()
            || self.positions.try_reserve(1).is_err()
        {
            self.is_incomplete = true;
            return None;
        }
        let set = self.push_set(Bits::NONE)?;
        self.marks.push(Mark {
            key,
            set,
            is_shared: false,
        });
        self.positions.insert(key, position as u32);
        Some(position)
    }

    #[inline(never)]
    fn unshare_last(&mut self) -> Option<()> {
        let set = self.push_set(self.sets[self.marks[self.last].set as usize])?;
        let mark = &mut self.marks[self.last];
        mark.set = set;
        mark.is_shared = false;
        Some(())
    }

    fn push_set(&mut self, bits: Bits) -> Option<u32> {
        // Merging visits every mark and every set, so enough new sets must have come to pay for it.
        let new_sets = self.sets.len() - self.distinct_sets;
        if new_sets >= FEW_SETS.max(self.distinct_sets).max(self.marks.len() / 64) {
            self.merge_sets();
        }
        if self.sets.len() == MOST_SETS || self.sets.try_reserve(1).is_err() {
            self.is_incomplete = true;
            return None;
        }
        self.sets.push(bits);
        Some(self.sets.len() as u32 - 1)
    }

    /// Keeps one of each set of bits that some mark has.
    fn merge_sets(&mut self) {
        let mut is_used = vec![false; self.sets.len()];
        self.marks
            .iter()
            .for_each(|mark| is_used[mark.set as usize] = true);
        // Only hashes are kept. Sets that differ and have one hash are left apart, which is
        // harmless.
        let mut by_hash: FxHashMap<u64, usize> = FxHashMap::default();
        let mut moved_to = vec![0; self.sets.len()];
        let mut kept = 0;
        for old in (0..self.sets.len()).filter(|&old| is_used[old]) {
            let bits = self.sets[old];
            let first = *by_hash.entry(FxBuildHasher.hash_one(bits)).or_insert(kept);
            if first < kept && self.sets[first] == bits {
                moved_to[old] = first;
            } else {
                self.sets[kept] = bits;
                moved_to[old] = kept;
                kept += 1;
            }
        }
        self.sets.truncate(kept);
        self.distinct_sets = kept;
        for mark in &mut self.marks {
            mark.set = moved_to[mark.set as usize] as u32;
            mark.is_shared = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Touches other bytes in each page.
    fn scattered(pages: u64) -> Footprint {
        let mut footprint = Footprint::default();
        (0..pages)
            .for_each(|page| footprint.add(page * PAGE..page * PAGE + page + 1, Mode::Read, None));
        footprint
    }

    #[test]
    fn pages_that_are_touched_alike_share_their_bits_and_do_not_fill_a_footprint() {
        let pages = 16 * MOST_SETS as u64;
        let mut footprint = Footprint::default();
        footprint.add(0..pages * PAGE, Mode::Read, None);
        // A stride of 768 bytes gives three kinds of page.
        for address in (0..pages * PAGE).step_by(768) {
            footprint.add(address..address + 4, Mode::Write, None);
        }
        assert!(!footprint.is_incomplete());
        let touched = footprint.into_pages();
        assert_eq!(touched.len() as u64, 2 * pages);
        for TouchedPage {
            page, mode, bits, ..
        } in touched
        {
            for byte in 0..PAGE {
                let expected = mode == Mode::Read || (page * PAGE + byte) % 768 < 4;
                assert_eq!(
                    bits.0[byte as usize / 64] >> (byte % 64) & 1 == 1,
                    expected,
                    "{page}, {byte}"
                );
            }
        }
    }

    #[test]
    fn adding_to_a_page_leaves_those_that_shared_its_bits_alone() {
        let mut footprint = Footprint::default();
        (0..4 * FEW_SETS as u64)
            .for_each(|page| footprint.add(page * PAGE..page * PAGE + 4, Mode::Read, None));
        footprint.add(4..8, Mode::Read, None);
        let first_words: Vec<u64> = footprint
            .into_pages()
            .iter()
            .take(2)
            .map(|page| page.bits.0[0])
            .collect();
        assert_eq!(first_words, [0xff, 0xf]);
    }

    #[test]
    fn a_footprint_knows_that_it_was_full_even_after_a_merge() {
        assert!(!scattered(MOST_SETS as u64).is_incomplete());
        for mut merged in [Footprint::default(), scattered(1)] {
            merged.merge(scattered(MOST_SETS as u64 + 1));
            assert!(merged.is_incomplete());
        }
    }
}
