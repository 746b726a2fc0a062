//! A checked way to look at memory that shaders are using.

use std::marker::PhantomData;

use super::{Memory, MemoryRange, RawBytes};

/// Bytes that can be read for as long as `'a` lasts, though shaders may change them in between.
#[derive(Clone, Copy, Debug)]
pub struct ByteView<'a> {
    bytes: RawBytes,
    memory: PhantomData<&'a Memory>,
}

impl ByteView<'_> {
    /// # Safety
    /// The bytes stay readable for as long as the view's lifetime.
    #[inline]
    pub unsafe fn new(bytes: RawBytes) -> Self {
        Self {
            bytes,
            memory: PhantomData,
        }
    }

    /// The host address of the first byte, which tells it apart from all other live memory.
    #[inline]
    pub fn address(self) -> usize {
        self.bytes.start.addr()
    }

    /// In bytes.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.bytes.size as usize
    }

    /// The `size` bytes at `offset`, if all of them are there.
    #[inline(always)]
    pub fn part(self, offset: usize, size: usize) -> Option<Self> {
        let bytes = RawBytes {
            start: self.bytes.start.wrapping_add(offset),
            size: size as u32,
            padded_size: 0,
        };
        (offset.checked_add(size)? <= self.size()).then_some(Self { bytes, ..self })
    }

    /// The `N` words that start at `offset`. Panics unless all of them are there.
    #[inline(always)]
    pub fn words<const N: usize>(self, offset: usize) -> [u32; N] {
        let words = self.part(offset, 4 * N);
        let start = words.expect("a read past the end of memory").bytes.start;
        // SAFETY: `part` has found all the bytes in the view.
        unsafe { start.cast::<[u32; N]>().read_unaligned() }
    }

    /// The word that starts at `offset`. Those of its bytes that lie past the end are zero.
    /// Panics if the first does.
    #[inline]
    pub fn word(self, offset: usize) -> u32 {
        assert!(
            offset < self.bytes.size as usize,
            "a read past the end of memory"
        );
        let left = self.bytes.size as usize - offset;
        // SAFETY: `left` bytes at `offset` are in the view, and no more are read.
        unsafe {
            let start = self.bytes.start.add(offset);
            if left >= 4 {
                return start.cast::<u32>().read_unaligned();
            }
            let mut word = [0; 4];
            start.copy_to_nonoverlapping(word.as_mut_ptr(), left);
            u32::from_ne_bytes(word)
        }
    }
}

impl Memory {
    /// All its bytes. Reading them this way is not a transfer, so no tracker hears of it.
    #[inline]
    pub fn view(&self) -> ByteView<'_> {
        // The limit on an allocation's size is below 4 GiB.
        let bytes = RawBytes {
            start: self.as_ptr(),
            size: self.len as u32,
            padded_size: 0,
        };
        // SAFETY: the bytes stay readable while `self` lives.
        unsafe { ByteView::new(bytes) }
    }
}

impl MemoryRange {
    /// Its bytes, as [`Memory::view`] gives them.
    #[inline]
    pub fn view(&self) -> ByteView<'_> {
        let part = self.memory.view().part(self.offset, self.len);
        part.expect("a range lies in its allocation")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn six_bytes() -> Arc<Memory> {
        let memory = Memory::new(&Arc::default(), 6).unwrap();
        memory.range(0, 6).write(0, &[1, 2, 3, 4, 5, 6]);
        memory
    }

    #[test]
    fn a_word_may_start_at_any_byte() {
        let memory = six_bytes();
        assert_eq!(memory.view().word(1).to_le_bytes(), [2, 3, 4, 5]);
        assert_eq!(memory.view().word(5).to_le_bytes()[0], 6);
    }

    #[test]
    #[should_panic(expected = "past the end")]
    fn a_word_may_not_start_in_the_padding() {
        six_bytes().view().word(6);
    }
}
