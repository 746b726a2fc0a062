//! What the checker remembers of an allocation. Shadows are mapped whole, and cost only the pages that are touched.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use memmap2::{MmapOptions, MmapRaw};

use super::footprint;
use crate::{Memory, MemoryRange};

/// The allocations of the process whose written bytes are being tracked.
static TRACKED: AtomicUsize = AtomicUsize::new(0);

/// Whether a buffer may have bytes that count as unwritten.
pub fn has_unwritten_memory() -> bool {
    TRACKED.load(Relaxed) > 0
}

/// An atomic integer.
///
/// # Safety
/// Any bits must be a value of it.
pub(super) unsafe trait Word {}
// SAFETY: it is an atomic integer.
unsafe impl Word for AtomicU16 {}
// SAFETY: it is an atomic integer.
unsafe impl Word for AtomicU64 {}

/// Words that start as zero.
#[derive(Debug)]
pub(super) struct Cells<T = AtomicU64>(MmapRaw, PhantomData<T>);

impl<T: Word> Cells<T> {
    pub fn new(count: u64) -> Option<Self> {
        let size = usize::try_from(count.max(1)).ok()?.checked_mul(size_of::<T>())?;
        let pages = MmapOptions::new().len(size).no_reserve_swap().map_anon();
        let pages =
            pages.inspect_err(|error| log::warn!("some memory goes unchecked: no room for its shadow: {error}"));
        Some(Self(pages.ok()?.into(), PhantomData))
    }
}

impl<T: Word> Deref for Cells<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the pages are aligned and initialised, and are only ever reached as atomics.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / size_of::<T>()) }
    }
}

/// The words of a set of bits that hold `bits`, each with the mask of them.
#[inline(always)]
pub(super) fn masks(bits: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |word| {
        let below = |bit: u64| u64::MAX.checked_shr(64 - bit.saturating_sub(word * 64).min(64) as u32).unwrap_or(0);
        (word as usize, below(bits.end) & !below(bits.start))
    })
}

/// The generation of the actors, and the records of their accesses.
type Records = (u32, Arc<Cells>);

#[derive(Debug, Default)]
pub(crate) struct Shadow {
    /// Unless this is set, transfers tell the checker nothing.
    is_watched: AtomicBool,
    /// Written bytes are tracked, which ends once the host has had a pointer.
    is_tracked: AtomicBool,
    /// A bit for each byte that has been written, if that is tracked.
    written: OnceLock<Option<Cells>>,
    /// One for each grain.
    records: Mutex<[Option<Records>; 3]>,
    /// The bytes of each buffer, for as long as its token lives.
    buffers: Mutex<Vec<(Range<u64>, Weak<()>)>>,
}

impl Shadow {
    /// The bits of the written bytes, unless all count as written.
    #[inline]
    pub(super) fn written(&self) -> Option<&[AtomicU64]> {
        self.written.get()?.as_deref().filter(|_| self.is_tracked.load(Relaxed))
    }

    fn stop_tracking(&self) {
        if self.is_tracked.swap(false, Relaxed) {
            TRACKED.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        self.stop_tracking();
    }
}

#[inline(always)]
pub(super) fn has_all_bits(words: &[AtomicU64], bits: Range<u64>) -> bool {
    masks(bits).all(|(word, mask)| words[word].load(Relaxed) & mask == mask)
}

#[inline(always)]
pub(super) fn set_bits(words: &[AtomicU64], bits: Range<u64>) {
    for (word, mask) in masks(bits).filter(|&(word, mask)| words[word].load(Relaxed) & mask != mask) {
        words[word].fetch_or(mask, Relaxed);
    }
}

impl Memory {
    /// Lets the checker see transfers, and if `tracks_writes`, which bytes nothing has written yet.
    pub fn watch(&self, tracks_writes: bool) {
        self.shadow.is_watched.store(true, Relaxed);
        if tracks_writes && self.shadow.written.set(Cells::new(self.size().div_ceil(64))).is_ok() {
            TRACKED.fetch_add(1, Relaxed);
            self.shadow.is_tracked.store(true, Relaxed);
        }
    }

    /// Tells the checker that the host may write any byte from now on.
    pub fn note_mapped(&self) {
        self.shadow.stop_tracking();
    }

    /// Two cells for every `1 << grain` bytes.
    pub(super) fn records(&self, grain: u32, generation: u32) -> Option<Arc<Cells>> {
        let slot = &mut self.shadow.records.lock().unwrap_or_else(PoisonError::into_inner)[grain as usize];
        if slot.as_ref().is_none_or(|(current, _)| *current != generation) {
            *slot = Some((generation, Cells::new(2 * self.size().div_ceil(1 << grain))?.into()));
        }
        slot.as_ref().map(|(_, cells)| cells.clone())
    }

    /// The bytes that live buffers cover, in order, with those that overlap or adjoin merged.
    pub(crate) fn buffers(&self) -> Vec<Range<u64>> {
        let buffers = self.shadow.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut ranges: Vec<_> = buffers.iter().filter(|it| it.1.strong_count() > 0).map(|it| it.0.clone()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            last.end = if joins { last.end.max(next.end) } else { last.end };
            joins
        });
        ranges
    }
}

impl MemoryRange {
    /// Tells the checker that these bytes are a buffer for as long as `token` lives.
    pub fn note_buffer(&self, token: Weak<()>) {
        let (memory, bytes) = self.place();
        let mut buffers = memory.shadow.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        if buffers.len().is_power_of_two() {
            buffers.retain(|it| it.1.strong_count() > 0);
        }
        buffers.push((bytes, token));
    }

    pub(super) fn addresses(&self) -> Range<u64> {
        self.address()..self.address() + self.size()
    }

    /// Tells the checker that these bytes may be written without its seeing it.
    pub(crate) fn assume_written(&self) {
        let (memory, bytes) = self.place();
        memory.shadow.written().into_iter().for_each(|bits| set_bits(bits, bytes.clone()));
    }

    /// Tells the checker of a transfer's access to `len` bytes at `offset`.
    #[inline]
    pub(crate) fn note_transfer(&self, offset: usize, len: usize, writes: bool) {
        if self.place().0.shadow.is_watched.load(Relaxed) {
            let part = self.slice(offset as u64, len as u64);
            if writes {
                part.assume_written();
            }
            footprint::note_transfer(part.addresses(), writes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_cover_exactly_their_bits() {
        assert_eq!(masks(4..8).collect::<Vec<_>>(), [(0, 0xf0)]);
        assert_eq!(masks(63..129).collect::<Vec<_>>(), [(0, 1 << 63), (1, u64::MAX), (2, 1)]);
        assert_eq!(masks(64..64).count(), 0);
    }
}
