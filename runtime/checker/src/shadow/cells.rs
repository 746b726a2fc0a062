//! Arrays of atomic words that are mapped whole and cost only the pages that are touched, and sets
//! of bits in them.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

/// An atomic integer.
///
/// # Safety
/// Any bits must be a value of it.
pub unsafe trait Word {}
// SAFETY: it is an atomic integer.
unsafe impl Word for AtomicU16 {}
// SAFETY: it is an atomic integer.
unsafe impl Word for AtomicU64 {}

/// Words that start as zero.
#[derive(Debug)]
pub struct Cells<T = AtomicU64>(MmapRaw, PhantomData<T>);

impl<T: Word> Cells<T> {
    /// Gives `None` if the system has no room. The caller must report what then goes unchecked.
    pub fn new(count: u64) -> Option<Self> {
        let size = usize::try_from(count.max(1))
            .ok()?
            .checked_mul(size_of::<T>())?;
        let pages = MmapOptions::new().len(size).no_reserve_swap().map_anon();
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
pub fn masks(bits: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |word| {
        let below = |bit: u64| {
            u64::MAX
                .checked_shr(64 - bit.saturating_sub(word * 64).min(64) as u32)
                .unwrap_or(0)
        };
        (word as usize, below(bits.end) & !below(bits.start))
    })
}

#[inline(always)]
pub(crate) fn has_all_bits(words: &[AtomicU64], bits: Range<u64>) -> bool {
    masks(bits).all(|(word, mask)| words[word].load(Relaxed) & mask == mask)
}

#[inline(always)]
pub(crate) fn set_bits(words: &[AtomicU64], bits: Range<u64>) {
    for (word, mask) in masks(bits).filter(|&(word, mask)| words[word].load(Relaxed) & mask != mask)
    {
        words[word].fetch_or(mask, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_cover_exactly_their_bits() {
        assert_eq!(masks(4..8).collect::<Vec<_>>(), [(0, 0xf0)]);
        assert_eq!(
            masks(63..129).collect::<Vec<_>>(),
            [(0, 1 << 63), (1, u64::MAX), (2, 1)]
        );
        assert_eq!(masks(64..64).count(), 0);
    }
}
