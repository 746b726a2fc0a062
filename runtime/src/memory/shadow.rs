//! What the checker remembers of an allocation.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::cells::{Cells, masks, set_bits};
use super::{Memory, MemoryRange};

/// The allocations of the process whose written bytes are being tracked.
static TRACKED: AtomicUsize = AtomicUsize::new(0);

/// Whether a buffer may have bytes that count as unwritten.
pub fn has_unwritten_memory() -> bool {
    TRACKED.load(Relaxed) > 0
}

/// Is told the addresses of each access by a transfer, and whether it writes.
type Listener = Box<dyn FnMut(Range<u64>, bool)>;

thread_local! {
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
}

/// Runs `transfer`, and tells `listener` of the watched memory that it reaches through any [`MemoryRange`].
pub(crate) fn listen_to<T>(transfer: impl FnOnce() -> T, listener: Listener) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            LISTENER.set(None);
        }
    }
    LISTENER.set(Some(listener));
    let _leave = Leave;
    transfer()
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
    pub(crate) fn written(&self) -> Option<&[AtomicU64]> {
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

    /// So many planes of one word for every `1 << grain` bytes.
    pub(crate) fn records(&self, planes: usize, grain: u32, generation: u32) -> Option<Arc<Cells>> {
        let slot = &mut self.shadow.records.lock().unwrap_or_else(PoisonError::into_inner)[grain as usize];
        if slot.as_ref().is_none_or(|(current, _)| *current != generation) {
            *slot = Some((generation, Cells::new(planes as u64 * self.size().div_ceil(1 << grain))?.into()));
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
        // Room for as many again keeps the sweeps rare, however few of the buffers have died.
        if buffers.len() == buffers.capacity() {
            buffers.retain(|it| it.1.strong_count() > 0);
            let live = buffers.len();
            buffers.reserve(live);
        }
        buffers.push((bytes, token));
    }

    pub(crate) fn addresses(&self) -> Range<u64> {
        self.address()..self.address() + self.size()
    }

    /// Tells the checker that these bytes may be written without its seeing it.
    pub(crate) fn assume_written(&self) {
        let (memory, bytes) = self.place();
        memory.shadow.written().into_iter().for_each(|bits| set_bits(bits, bytes.clone()));
    }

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

    /// Tells the checker of a transfer's access to `len` bytes at `offset`.
    #[inline]
    pub(crate) fn note_transfer(&self, offset: usize, len: usize, writes: bool) {
        if self.place().0.shadow.is_watched.load(Relaxed) {
            let part = self.slice(offset as u64, len as u64);
            if writes {
                part.assume_written();
            }
            LISTENER.with_borrow_mut(|listener| listener.as_mut().map(|it| it(part.addresses(), writes)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dead_buffers_are_forgotten_and_live_ones_are_merged() {
        let (memory, life) = (Memory::new(&Arc::default(), 64).unwrap(), Arc::new(()));
        [8, 0, 32].into_iter().for_each(|offset| memory.range(offset, 8).note_buffer(Arc::downgrade(&life)));
        (0..1000).for_each(|_| memory.range(16, 8).note_buffer(Weak::new()));
        assert_eq!(memory.buffers(), [0..16, 32..40]);
        assert!(memory.shadow.buffers.lock().unwrap().len() <= 16);
    }

    #[test]
    fn a_listener_hears_nothing_after_its_transfer_has_panicked() {
        let (memory, (sender, heard)) = (Memory::new(&Arc::default(), 64).unwrap(), std::sync::mpsc::channel());
        memory.watch(false);
        let transfer = || {
            memory.range(4, 8).fill(0);
            panic!("on purpose")
        };
        let listener = Box::new(move |addresses, writes| sender.send((addresses, writes)).unwrap());
        assert!(crate::error::guard::<()>(|| listen_to(transfer, listener)).is_err());
        memory.range(0, 4).fill(0);
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), [(memory.range(4, 8).addresses(), true)]);
    }
}
