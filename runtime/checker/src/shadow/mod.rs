//! What the checker remembers of an allocation.

mod buffers;
mod cells;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use hornito_memory::{Memory, MemoryRange, Tracker};

use self::buffers::Buffers;
pub(crate) use self::cells::{Cells, has_all_bits, masks, set_bits};
use crate::hazard::Mode;

/// The allocations of the process whose written bytes are being tracked.
static TRACKED: AtomicUsize = AtomicUsize::new(0);

/// Whether a buffer or an image may have bytes that count as unwritten.
pub fn has_unwritten_memory() -> bool {
    TRACKED.load(Relaxed) > 0
}

/// Is told the addresses of each access by a transfer, and its kind.
type Listener = Box<dyn FnMut(Range<u64>, Mode)>;

thread_local! {
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
}

/// Runs `transfer`, and tells `listener` of the watched memory that it reaches through any
/// [`MemoryRange`].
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
pub struct Shadow {
    /// Unless this is set, transfers tell the checker nothing.
    is_watched: AtomicBool,
    /// Written bytes are tracked, which ends once the host has had a pointer.
    is_tracked: AtomicBool,
    /// A bit for each byte that has been written, if that is tracked.
    written: OnceLock<Option<Cells>>,
    /// One for each grain.
    records: Mutex<[Option<Records>; 3]>,
    buffers: Mutex<Buffers>,
}

impl Shadow {
    /// The bits of the written bytes, unless all count as written.
    #[inline]
    pub fn written(&self) -> Option<&[AtomicU64]> {
        self.written
            .get()?
            .as_deref()
            .filter(|_| self.is_tracked.load(Relaxed))
    }

    /// Whether written bytes should be tracked, but there was no room for their bits.
    pub(crate) fn lacks_written_bits(&self) -> bool {
        matches!(self.written.get(), Some(None)) && self.is_tracked.load(Relaxed)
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

impl Shadow {
    /// So many planes of one word for every `1 << grain` bytes of an allocation of `size` bytes.
    pub fn records(
        &self,
        size: u64,
        planes: usize,
        grain: u32,
        generation: u32,
    ) -> Option<Arc<Cells>> {
        let slot = &mut self.records.lock().unwrap_or_else(PoisonError::into_inner)[grain as usize];
        if slot
            .as_ref()
            .is_none_or(|(current, _)| *current != generation)
        {
            *slot = Some((
                generation,
                Cells::new(planes as u64 * size.div_ceil(1 << grain))?.into(),
            ));
        }
        slot.as_ref().map(|(_, cells)| cells.clone())
    }

    /// The bytes that live buffers cover, in order, with those that overlap or adjoin merged.
    pub fn buffers(&self) -> Vec<Range<u64>> {
        self.lock_buffers().covered()
    }

    fn lock_buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The shadow of the allocation that `range` lies in.
    pub fn of(range: &MemoryRange) -> Arc<Self> {
        range.place().0.tracker()
    }

    fn set_written(&self, range: &MemoryRange) {
        self.written()
            .into_iter()
            .for_each(|bits| set_bits(bits, range.place().1));
    }

    fn set_unwritten(&self, range: &MemoryRange) {
        if let Some(words) = self.written() {
            masks(range.place().1).for_each(|(word, mask)| store_bits(&words[word], mask, 0));
        }
    }
}

impl Tracker for Shadow {
    fn transfer(&self, bytes: &MemoryRange, writes: bool) {
        if self.is_watched.load(Relaxed) {
            if writes {
                self.set_written(bytes);
            }
            tell_listener(bytes, if writes { Mode::Write } else { Mode::Read });
        }
    }

    /// Each byte stays written or unwritten.
    fn copy(&self, target: &MemoryRange, source: &MemoryRange) {
        if !self.is_watched.load(Relaxed) {
            return;
        }
        tell_listener(target, Mode::Write);
        let source_shadow = Self::of(source);
        let Some((from, to)) = source_shadow.written().zip(self.written()) else {
            return self.set_written(target);
        };
        let distance = source.place().1.start as i64 - target.place().1.start as i64;
        for (word, mask) in masks(target.place().1) {
            store_bits(
                &to[word],
                mask,
                bits_from(from, word as i64 * 64 + distance),
            );
        }
    }

    fn follows(&self, bytes: &MemoryRange) -> bool {
        self.written()
            .is_some_and(|words| !has_all_bits(words, bytes.place().1))
    }

    fn derive(&self, target: &MemoryRange, source: &MemoryRange) {
        if source.is_unwritten() {
            self.set_unwritten(target);
        }
    }
}

fn tell_listener(range: &MemoryRange, mode: Mode) {
    // An exit handler may reach memory after its thread's data has been destroyed.
    _ = LISTENER.try_with(|listener| {
        if let Some(listener) = &mut *listener.borrow_mut() {
            listener(range.addresses(), mode);
        }
    });
}

/// What the checker must be told of an allocation.
pub trait ShadowedMemory {
    /// Lets the checker see transfers, and if `tracks_writes`, which bytes nothing has written yet.
    fn watch(&self, tracks_writes: bool);

    /// Tells the checker that the host may write any byte from now on.
    fn note_mapped(&self);

    /// The bytes that live buffers cover, in order, with those that overlap or adjoin merged.
    fn buffers(&self) -> Vec<Range<u64>>;
}

impl ShadowedMemory for Memory {
    fn watch(&self, tracks_writes: bool) {
        let shadow = self.tracker::<Shadow>();
        shadow.is_watched.store(true, Relaxed);
        if tracks_writes
            && shadow
                .written
                .set(Cells::new(self.size().div_ceil(64)))
                .is_ok()
        {
            TRACKED.fetch_add(1, Relaxed);
            shadow.is_tracked.store(true, Relaxed);
        }
    }

    fn note_mapped(&self) {
        self.tracker::<Shadow>().stop_tracking();
    }

    fn buffers(&self) -> Vec<Range<u64>> {
        self.tracker::<Shadow>().buffers()
    }
}

/// What the checker must be told of some bytes, and what it knows of them.
pub trait ShadowedRange {
    /// Tells the checker that these bytes are a buffer for as long as `token` lives.
    fn note_buffer(&self, token: Weak<()>);

    /// As many of these bytes, from the first on, as lie in one live buffer.
    fn within_buffer(&self) -> Self;

    /// Tells the checker that these bytes may be written without its seeing it.
    fn assume_written(&self);

    /// Tells the checker that nothing has written these bytes. The allocation must never have been
    /// mapped.
    fn assume_unwritten(&self);

    /// Tells the checker that the contents of these bytes are lost, if it follows which have been
    /// written.
    fn note_discarded(&self);

    /// Adds these bytes to the footprint of the running command. Which of them count as written
    /// stays as it is.
    fn note_accessed(&self, writes: bool);

    /// Tells the checker that the command of this thread reads these bytes as an acceleration
    /// structure.
    fn note_structure_read(&self);

    /// Whether any of these bytes counts as unwritten.
    fn has_unwritten(&self) -> bool;

    /// Whether all of these bytes count as unwritten.
    fn is_unwritten(&self) -> bool;

    /// A bit for each byte, set if it counts as unwritten; or nothing, if none can. The range
    /// starts at a multiple of 64.
    fn unwritten_bits(&self) -> Vec<u8>;
}

impl ShadowedRange for MemoryRange {
    fn note_buffer(&self, token: Weak<()>) {
        Shadow::of(self).lock_buffers().add(self.place().1, token);
    }

    fn within_buffer(&self) -> Self {
        self.slice(0, Shadow::of(self).lock_buffers().held_of(self.place().1))
    }

    fn assume_written(&self) {
        Shadow::of(self).set_written(self);
    }

    fn assume_unwritten(&self) {
        if Shadow::of(self).written().is_none() {
            self.place().0.watch(true);
            self.allocation().assume_written();
        }
        self.note_discarded();
    }

    fn note_discarded(&self) {
        Shadow::of(self).set_unwritten(self);
    }

    fn note_accessed(&self, writes: bool) {
        tell_listener(self, if writes { Mode::Write } else { Mode::Read });
    }

    fn note_structure_read(&self) {
        tell_listener(self, Mode::StructureRead);
    }

    fn has_unwritten(&self) -> bool {
        Shadow::of(self).follows(self)
    }

    fn is_unwritten(&self) -> bool {
        let is_clear = |words: &[AtomicU64]| {
            masks(self.place().1).all(|(word, mask)| words[word].load(Relaxed) & mask == 0)
        };
        Shadow::of(self).written().is_some_and(is_clear)
    }

    fn unwritten_bits(&self) -> Vec<u8> {
        let shadow = Shadow::of(self);
        let Some(words) = shadow.written() else {
            return Vec::new();
        };
        masks(self.place().1)
            .flat_map(|(word, mask)| (!words[word].load(Relaxed) & mask).to_le_bytes())
            .collect()
    }
}

/// The 64 bits from the bit `first` on. Those that lie outside `words` are zero.
fn bits_from(words: &[AtomicU64], first: i64) -> u64 {
    let load = |word: i64| {
        usize::try_from(word)
            .ok()
            .and_then(|word| words.get(word))
            .map_or(0, |it| it.load(Relaxed))
    };
    let word = first.div_euclid(64);
    let pair = u128::from(load(word + 1)) << 64 | u128::from(load(word));
    (pair >> first.rem_euclid(64)) as u64
}

/// Sets the bits of `mask` to those of `bits`. A word that is right already is not written, so its
/// page stays unused.
fn store_bits(word: &AtomicU64, mask: u64, bits: u64) {
    let wrong = (word.load(Relaxed) ^ bits) & mask;
    if wrong & bits != 0 {
        word.fetch_or(wrong & bits, Relaxed);
    }
    if wrong & !bits != 0 {
        word.fetch_and(!(wrong & !bits), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_each_byte_written_or_unwritten_at_any_alignment() {
        let is_written_at_first = |byte: u64| byte % 7 < 3;
        for (from, to, size) in [(0, 0, 256), (3, 70, 150), (129, 1, 127), (5, 9, 2)] {
            let [source, target] = [(); 2].map(|()| Memory::new(&Arc::default(), 256).unwrap());
            source.watch(true);
            target.watch(true);
            (0..256)
                .filter(|&byte| is_written_at_first(byte))
                .for_each(|byte| source.range(byte, 1).write(0, &[1]));
            target.range(0, 100).fill(0);
            target.range(to, size).copy_from(&source.range(from, size));
            for byte in 0..256 {
                let is_copied = (to..to + size).contains(&byte);
                let expected = if is_copied {
                    is_written_at_first(byte - to + from)
                } else {
                    byte < 100
                };
                assert_eq!(
                    !target.range(byte, 1).is_unwritten(),
                    expected,
                    "byte {byte} of {from}, {to}, {size}"
                );
            }
        }
    }

    #[test]
    fn a_listener_hears_nothing_after_its_transfer_has_panicked() {
        let memory = Memory::new(&Arc::default(), 64).unwrap();
        let (sender, heard) = std::sync::mpsc::channel();
        memory.watch(false);
        let transfer = || {
            memory.range(4, 8).fill(0);
            panic!("on purpose")
        };
        let listener = Box::new(move |addresses, mode| sender.send((addresses, mode)).unwrap());
        assert!(hornito_base::error::guard::<()>(|| listen_to(transfer, listener)).is_err());
        memory.range(0, 4).fill(0);
        assert_eq!(
            heard.try_iter().collect::<Vec<_>>(),
            [(memory.range(4, 8).addresses(), Mode::Write)]
        );
    }
}
