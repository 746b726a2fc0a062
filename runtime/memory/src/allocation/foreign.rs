//! Allocations whose bytes are not the driver's alone: those of a file, and those of the host
//! program.

use std::fs::File;
use std::ptr::NonNull;
use std::sync::Arc;

use hornito_base::{Error, Result};
use memmap2::MmapOptions;

use super::{AddressSpace, Bytes, Memory, MemoryRange, Pages, TAIL_PADDING, checked_size};

impl Memory {
    /// The bytes that a file needs in order to hold an allocation of `len`.
    pub fn file_size(len: u64) -> u64 {
        len.saturating_add(TAIL_PADDING as u64)
    }

    /// The first `len` bytes of `file`, which whoever else maps the file sees too. A
    /// [`SparseBind`](super::SparseBind) can take blocks from them.
    ///
    /// # Safety
    /// The file has at least [`Self::file_size`] bytes, and never shrinks.
    pub unsafe fn of_file(space: &Arc<AddressSpace>, file: &File, len: u64) -> Result<Arc<Self>> {
        let size = checked_size(len)?;
        let pages = MmapOptions::new().len(size + TAIL_PADDING).map_raw(file);
        let pages = pages.map_err(|_| Error::OutOfMemory(len))?;
        Ok(Self::register(
            space,
            Bytes::mapped(pages),
            size,
            Pages::Shareable,
        ))
    }

    /// The `len` bytes at `start`. Nothing is known of what follows them, so shaders reach the last
    /// [`TAIL_PADDING`] of them by slower paths.
    ///
    /// # Safety
    /// - The bytes can be read whenever the result is read, and written whenever it is written.
    /// - No reference points into them meanwhile.
    pub unsafe fn borrowed(
        space: &Arc<AddressSpace>,
        start: NonNull<u8>,
        len: u64,
    ) -> Result<Arc<Self>> {
        let size = checked_size(len)?;
        let bytes = Bytes {
            start: start.as_ptr(),
            _mapping: None,
        };
        space.count_unpadded(1);
        Ok(Self::register(space, bytes, size, Pages::Borrowed))
    }
}

impl MemoryRange {
    /// How many of its first bytes are followed by [`TAIL_PADDING`] readable ones. That is all of
    /// them, except at the end of [borrowed](Memory::borrowed) memory.
    #[inline]
    pub(crate) fn padded_size(&self) -> u64 {
        if self.memory.kind != Pages::Borrowed {
            return self.size();
        }
        let padded_end = self.memory.len.saturating_sub(TAIL_PADDING);
        padded_end.saturating_sub(self.offset).min(self.len) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn borrowed_memory_is_its_own_padding() {
        let mut bytes = [0; 1000];
        let space = Arc::new(AddressSpace::default());
        // SAFETY: the bytes outlive the memory, and nothing else uses them.
        let memory = unsafe { Memory::borrowed(&space, NonNull::from(&mut bytes).cast(), 1000) };
        let memory = memory.unwrap();
        let padded = |offset, len| memory.range(offset, len).raw().padded_size;
        assert_eq!([padded(0, 1000), padded(800, 100)], [872, 72]);
        assert_eq!([padded(10, 20), padded(900, 100)], [20, 0]);
        assert!(space.has_unpadded());
        drop(memory);
        assert!(!space.has_unpadded());
    }
}
