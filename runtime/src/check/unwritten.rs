//! Saving and restoring which bytes have never been written.

use std::sync::atomic::Ordering::Relaxed;

use super::shadow::masks;
use crate::MemoryRange;

impl MemoryRange {
    /// Tells the checker that nothing has written these bytes. The allocation must never have been mapped.
    pub(crate) fn assume_unwritten(&self) {
        let (memory, bytes) = self.place();
        if memory.shadow.written().is_none() {
            memory.watch(true);
            self.allocation().assume_written();
        }
        if let Some(words) = memory.shadow.written() {
            masks(bytes).for_each(|(word, mask)| _ = words[word].fetch_and(!mask, Relaxed));
        }
    }

    /// A bit for each byte, set if it counts as unwritten; or nothing, if none can. The range starts at a multiple of 64.
    pub(crate) fn unwritten_bits(&self) -> Vec<u8> {
        let (memory, bytes) = self.place();
        let Some(words) = memory.shadow.written() else { return Vec::new() };
        masks(bytes).flat_map(|(word, mask)| (!words[word].load(Relaxed) & mask).to_le_bytes()).collect()
    }
}
