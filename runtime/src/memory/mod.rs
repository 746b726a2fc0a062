//! Allocations that shaders and the host share, and the device addresses that name them.
//!
//! Shaders race on this memory, so it is reached through raw pointers alone and never through a reference.

pub(crate) mod cells;
mod shadow;
mod sparse;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use memmap2::{MmapOptions, MmapRaw};

use self::shadow::Shadow;
pub use self::shadow::has_unwritten_memory;
pub(crate) use self::shadow::listen_to;
pub use self::sparse::SparseBind;
use crate::error::{Error, Result};
use crate::limits;

/// Readable bytes after the end of every allocation, so that any element can be fetched as part of a whole vector.
pub(crate) const TAIL_PADDING: usize = 128;

/// How far ahead of lanes that go straight through a buffer, in bytes, the cache is asked for more.
pub(crate) const PREFETCH_DISTANCE: u32 = 4096;

/// From this size on, an allocation loses little by being paged in two megabytes at a time.
const LARGE: usize = 8 << 20;

/// The bits of a device address above this many number its allocation.
pub(crate) const SLOT_SHIFT: u32 = 34;

/// The part that an allocation can take in sparse binding.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pages {
    /// None.
    Private,
    /// They can appear in sparse memory too.
    Shareable,
    /// They stand in for blocks that are not bound.
    Sparse,
}

impl Pages {
    fn map(self, size: usize) -> std::io::Result<MmapRaw> {
        let mut options = MmapOptions::new();
        if self == Self::Sparse {
            options.no_reserve_swap();
        }
        let pages = MmapRaw::from(options.len(size + TAIL_PADDING).map_anon()?);
        match self {
            // SAFETY: the pages are new.
            Self::Shareable => unsafe { sparse::replace_pages(pages.as_mut_ptr(), pages.len(), libc::MAP_SHARED) }?,
            // Only a hint: it saves page faults and TLB misses where the system has huge pages to give.
            Self::Private if size >= LARGE => _ = pages.advise(memmap2::Advice::HugePage),
            Self::Private | Self::Sparse => {}
        }
        Ok(pages)
    }
}

/// A zero-filled, page-aligned allocation. Pages cost nothing until they are touched.
#[derive(Debug)]
pub struct Memory {
    pages: MmapRaw,
    kind: Pages,
    len: usize,
    space: Arc<AddressSpace>,
    slot: u32,
    pub(crate) shadow: Shadow,
}

impl Memory {
    /// Allocates `len` bytes, at most [`limits::ALLOCATION_SIZE`], and gives them an address in `space`.
    pub fn new(space: &Arc<AddressSpace>, len: u64) -> Result<Arc<Self>> {
        Self::allocate(space, len, Pages::Private)
    }

    fn allocate(space: &Arc<AddressSpace>, len: u64, kind: Pages) -> Result<Arc<Self>> {
        let size = usize::try_from(len).ok().filter(|_| len <= limits::ALLOCATION_SIZE);
        let size = size.ok_or(Error::OutOfMemory(len))?;
        let pages = kind.map(size).map_err(|_| Error::OutOfMemory(len))?;
        Ok(Arc::new_cyclic(|memory| Self {
            pages,
            kind,
            len: size,
            space: space.clone(),
            slot: space.insert(memory),
            shadow: Shadow::default(),
        }))
    }

    /// The first byte, for mapping into the host program.
    pub fn as_ptr(&self) -> *mut u8 {
        self.pages.as_mut_ptr()
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.len as u64
    }

    /// The device address of the first byte.
    pub fn address(&self) -> u64 {
        u64::from(self.slot) << SLOT_SHIFT | 1 << 32
    }

    /// Fills a new allocation with bytes that depend on `seed` alone.
    pub fn scramble(self: &Arc<Self>, seed: u64) {
        let (mut random, mut block, whole) = (fastrand::Rng::with_seed(seed), [0; 4096], self.range(0, u64::MAX));
        for offset in (0..self.size()).step_by(block.len()) {
            random.fill(&mut block);
            whole.write(offset, &block);
        }
    }

    /// The part of `offset..offset + len` that lies inside this allocation.
    pub fn range(self: &Arc<Self>, offset: u64, len: u64) -> MemoryRange {
        MemoryRange { memory: self.clone(), offset: 0, len: self.len }.slice(offset, len)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.space.remove(self.slot);
    }
}

/// Bytes of an allocation, which they keep alive. No operation reaches outside them.
#[derive(Clone, Debug)]
pub struct MemoryRange {
    memory: Arc<Memory>,
    offset: usize,
    len: usize,
}

impl MemoryRange {
    /// The part of `offset..offset + len` that lies inside this range.
    pub fn slice(&self, offset: u64, len: u64) -> Self {
        let (offset, len) = self.clamp(offset, len);
        Self { memory: self.memory.clone(), offset: self.offset + offset, len }
    }

    /// The first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(self.offset)
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.len as u64
    }

    /// The device address of the first byte.
    pub(crate) fn address(&self) -> u64 {
        self.memory.address() + self.offset as u64
    }

    /// All the bytes of its allocation.
    pub(crate) fn allocation(&self) -> Self {
        self.memory.range(0, u64::MAX)
    }

    /// The allocation, and which of its bytes these are.
    pub(crate) fn place(&self) -> (&Memory, Range<u64>) {
        (&self.memory, self.offset as u64..(self.offset + self.len) as u64)
    }

    /// Copies the bytes at `offset` into `bytes`. Those past the end read as zero.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        let (offset, len) = self.clamp(offset, bytes.len() as u64);
        self.note_transfer(offset, len, false);
        // SAFETY: `clamp` keeps the source inside the allocation, and `len` is at most the length of `bytes`.
        unsafe { self.as_ptr().add(offset).copy_to(bytes.as_mut_ptr(), len) };
        bytes[len..].fill(0);
    }

    /// Copies `bytes` to `offset`. Those past the end are dropped.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        let (offset, len) = self.clamp(offset, bytes.len() as u64);
        self.note_transfer(offset, len, true);
        // SAFETY: `clamp` keeps the target inside the allocation, and `len` is at most the length of `bytes`.
        unsafe { self.as_ptr().add(offset).copy_from(bytes.as_ptr(), len) };
    }

    /// Copies as much of `source` as fits to the start of this range. The two may overlap.
    pub fn copy_from(&self, source: &Self) {
        source.note_transfer(0, self.len, false);
        self.note_transfer(0, source.len, true);
        // SAFETY: both ranges lie inside live allocations, and the count is the shorter of their lengths.
        unsafe { self.as_ptr().copy_from(source.as_ptr(), self.len.min(source.len)) };
    }

    /// Repeats `word` over every whole four bytes.
    pub fn fill(&self, word: u32) {
        self.note_transfer(0, self.len / 4 * 4, true);
        let words = self.as_ptr().cast::<u32>();
        for i in 0..self.len / 4 {
            // SAFETY: word `i` lies inside the range.
            unsafe { words.add(i).write_unaligned(word) };
        }
    }

    fn clamp(&self, offset: u64, len: u64) -> (usize, usize) {
        let offset = offset.min(self.size());
        (offset as usize, len.min(self.size() - offset) as usize)
    }
}

/// Bytes that a shader may access, followed by at least [`TAIL_PADDING`] that may be read. In shared and local
/// memory, it is the part of a batch's first lane.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Region {
    pub start: *mut u8,
    pub size: u32,
}

impl Region {
    pub const EMPTY: Self = Self { start: std::ptr::null_mut(), size: 0 };
}

/// The live allocations of one device, by address.
///
/// The top bits of a device address number the allocation and the low 32 are the offset into it, so an address
/// is resolved in constant time and is never a host pointer. The two bits between start as `01`, so a pointer
/// that strays by up to 4 GiB, either way, keeps its number. Number 0 is never given out.
#[derive(Debug, Default)]
pub struct AddressSpace {
    slots: Mutex<Slots>,
}

#[derive(Debug, Default)]
struct Slots {
    live: Vec<Weak<Memory>>,
    freed: VecDeque<u32>,
    /// The number of the next allocation, if it has been chosen.
    chosen: Option<u32>,
    watchers: Vec<Weak<Watcher>>,
}

/// Is shown an allocation before a device address reaches it.
pub(crate) type Watcher = dyn Fn(&MemoryRange) + Send + Sync;

impl AddressSpace {
    /// How many freed numbers stay unused, so that a stale address does not soon name another allocation.
    const QUARANTINE: usize = 4096;
    /// The greatest number that can be chosen. Each lesser one costs a word.
    const MOST_CHOSEN: usize = 1 << 24;

    /// The allocation with the number `slot`.
    pub(crate) fn resolve(&self, slot: u32) -> Option<MemoryRange> {
        let slots = self.lock();
        let whole = slots.live.get(slot.checked_sub(1)? as usize)?.upgrade()?.range(0, u64::MAX);
        let watchers: Vec<_> = slots.watchers.iter().filter_map(Weak::upgrade).collect();
        drop(slots);
        watchers.iter().for_each(|watcher| watcher(&whole));
        Some(whole)
    }

    /// Calls `watcher` for as long as the result lives.
    pub(crate) fn watch(&self, watcher: impl Fn(&MemoryRange) + Send + Sync + 'static) -> Arc<Watcher> {
        let (watcher, mut slots): (Arc<Watcher>, _) = (Arc::new(watcher), self.lock());
        slots.watchers.retain(|it| it.strong_count() > 0);
        slots.watchers.push(Arc::downgrade(&watcher));
        watcher
    }

    /// Gives the next allocation this `address`, if one can have it and none has. No allocation may have been freed.
    pub(crate) fn choose_next(&self, address: u64) -> bool {
        let (slot, mut slots) = ((address >> SLOT_SHIFT) as usize, self.lock());
        let is_start = address % (1 << SLOT_SHIFT) == 1 << 32 && (1..=Self::MOST_CHOSEN).contains(&slot);
        let is_free = is_start && slots.live.get(slot - 1).is_none_or(|memory| memory.strong_count() == 0);
        slots.chosen = is_free.then_some(slot as u32);
        is_free
    }

    fn insert(&self, memory: &Weak<Memory>) -> u32 {
        let mut slots = self.lock();
        if let Some(slot) = slots.chosen.take() {
            let count = slots.live.len().max(slot as usize);
            slots.live.resize(count, Weak::new());
            slots.live[slot as usize - 1] = memory.clone();
            return slot;
        }
        if slots.freed.len() > Self::QUARANTINE
            && let Some(slot) = slots.freed.pop_front()
        {
            slots.live[slot as usize - 1] = memory.clone();
            return slot;
        }
        slots.live.push(memory.clone());
        slots.live.len() as u32
    }

    fn remove(&self, slot: u32) {
        let mut slots = self.lock();
        slots.live[slot as usize - 1] = Weak::new();
        slots.freed.push_back(slot);
    }

    fn lock(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
