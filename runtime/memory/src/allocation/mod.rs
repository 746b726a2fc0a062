//! Allocations that shaders and the host share, and the device addresses that name them.
//!
//! Shaders race on this memory, so it is reached through raw pointers alone and never through a
//! reference.

mod address;
mod foreign;
mod sparse;
mod tracker;
mod view;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hornito_base::{Error, Result, limits};
use hornito_system::pages;
use memmap2::{MmapOptions, MmapRaw};

pub use self::address::{AddressSpace, AddressWatcher};
pub use self::sparse::SparseBind;
pub use self::tracker::Tracker;
pub use self::view::ByteView;

/// Readable bytes after the end of an allocation, so that any element can be fetched as part of a
/// whole vector. Only [borrowed](Memory::borrowed) memory lacks them.
pub const TAIL_PADDING: usize = 128;

/// How far ahead of lanes that go straight through a buffer, in bytes, the cache is asked for more.
pub const PREFETCH_DISTANCE: u32 = 4096;

/// From this size on, an allocation loses little by being paged in two megabytes at a time.
const LARGE: usize = 8 << 20;

/// Whose an allocation's pages are, and their role in sparse binding.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pages {
    /// It takes no part.
    Private,
    /// Its pages can appear in sparse memory too.
    Shareable,
    /// It is sparse memory. Its own pages stand in for the blocks that are not bound.
    Sparse,
    /// They are the host program's, and take no part.
    Borrowed,
}

impl Pages {
    fn map(self, size: usize) -> std::io::Result<MmapRaw> {
        let mut options = MmapOptions::new();
        if self == Self::Sparse {
            options.no_reserve_swap();
        }
        let mapping = MmapRaw::from(options.len(size + TAIL_PADDING).map_anon()?);
        match self {
            // SAFETY: the pages are new, so no reference points into them.
            Self::Shareable => unsafe { pages::make_shareable(&mapping) }?,
            Self::Private if size >= LARGE => pages::prefer_huge(&mapping),
            Self::Private | Self::Sparse | Self::Borrowed => {}
        }
        Ok(mapping)
    }
}

/// Where an allocation lies.
#[derive(Debug)]
struct Bytes {
    start: *mut u8,
    /// Absent if the bytes are borrowed.
    _mapping: Option<MmapRaw>,
}

// SAFETY: the bytes belong to no thread, and are reached through raw pointers alone.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

impl Bytes {
    fn mapped(pages: MmapRaw) -> Self {
        Self {
            start: pages.as_mut_ptr(),
            _mapping: Some(pages),
        }
    }
}

fn checked_size(len: u64) -> Result<usize> {
    let size = usize::try_from(len).ok();
    size.filter(|_| len <= limits::ALLOCATION_SIZE)
        .ok_or(Error::OutOfMemory(len))
}

/// An allocation. A new one is zero-filled and page-aligned, and its pages cost nothing until they
/// are touched.
#[derive(Debug)]
pub struct Memory {
    bytes: Bytes,
    kind: Pages,
    len: usize,
    space: Arc<AddressSpace>,
    slot: u32,
    tracker: OnceLock<Arc<dyn Tracker>>,
}

impl Memory {
    /// Allocates `len` bytes, at most [`limits::ALLOCATION_SIZE`], and gives them an address in
    /// `space`.
    pub fn new(space: &Arc<AddressSpace>, len: u64) -> Result<Arc<Self>> {
        Self::allocate(space, len, Pages::Private)
    }

    fn allocate(space: &Arc<AddressSpace>, len: u64, kind: Pages) -> Result<Arc<Self>> {
        let size = checked_size(len)?;
        let pages = kind.map(size).map_err(|_| Error::OutOfMemory(len))?;
        Ok(Self::register(space, Bytes::mapped(pages), size, kind))
    }

    fn register(space: &Arc<AddressSpace>, bytes: Bytes, len: usize, kind: Pages) -> Arc<Self> {
        Arc::new_cyclic(|memory| Self {
            bytes,
            kind,
            len,
            space: space.clone(),
            slot: space.insert(memory),
            tracker: OnceLock::new(),
        })
    }

    /// The first byte, for mapping into the host program.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.bytes.start
    }

    /// The size in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.len as u64
    }

    /// The device address of the first byte.
    #[inline]
    pub fn address(&self) -> u64 {
        address::start_of(self.slot)
    }

    /// Fills a new allocation with bytes that depend on `seed` alone.
    pub fn scramble(self: &Arc<Self>, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut block = [0; 4096];
        let whole = self.range(0, u64::MAX);
        for offset in (0..self.size()).step_by(block.len()) {
            random.fill(&mut block);
            whole.write(offset, &block);
        }
    }

    /// The part of `offset..offset + len` that lies inside this allocation.
    pub fn range(self: &Arc<Self>, offset: u64, len: u64) -> MemoryRange {
        MemoryRange {
            memory: self.clone(),
            offset: 0,
            len: self.len,
        }
        .slice(offset, len)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.space.remove(self.slot);
        if self.kind == Pages::Borrowed {
            self.space.count_unpadded(-1);
        }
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
    #[inline]
    pub fn slice(&self, offset: u64, len: u64) -> Self {
        let (offset, len) = self.clamp(offset, len);
        Self {
            memory: self.memory.clone(),
            offset: self.offset + offset,
            len,
        }
    }

    /// The first byte.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(self.offset)
    }

    /// The size in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.len as u64
    }

    /// The device address of the first byte.
    #[inline]
    pub fn address(&self) -> u64 {
        self.memory.address() + self.offset as u64
    }

    /// The device addresses of its bytes.
    #[inline]
    pub fn addresses(&self) -> Range<u64> {
        self.address()..self.address() + self.size()
    }

    /// Where its bytes lie, for a shader.
    #[inline]
    pub fn raw(&self) -> RawBytes {
        // The limit on an allocation's size is below 4 GiB.
        RawBytes {
            start: self.as_ptr(),
            size: self.len as u32,
            padded_size: self.padded_size() as u32,
        }
    }

    /// All the bytes of its allocation.
    pub fn allocation(&self) -> Self {
        self.memory.range(0, u64::MAX)
    }

    /// The allocation, and which of its bytes these are.
    #[inline]
    pub fn place(&self) -> (&Memory, Range<u64>) {
        (
            &self.memory,
            self.offset as u64..(self.offset + self.len) as u64,
        )
    }

    /// Copies the bytes at `offset` into `bytes`. Those past the end read as zero.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        let (offset, len) = self.clamp(offset, bytes.len() as u64);
        self.note_transfer(offset, len, false);
        // SAFETY: `clamp` keeps the source inside the allocation, and `len` is at most the length
        // of `bytes`.
        unsafe { self.as_ptr().add(offset).copy_to(bytes.as_mut_ptr(), len) };
        bytes[len..].fill(0);
    }

    /// Copies `bytes` to `offset`. Those past the end are dropped.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        let (offset, len) = self.clamp(offset, bytes.len() as u64);
        self.note_transfer(offset, len, true);
        // SAFETY: `clamp` keeps the target inside the allocation, and `len` is at most the length
        // of `bytes`.
        unsafe { self.as_ptr().add(offset).copy_from(bytes.as_ptr(), len) };
    }

    /// Copies as much of `source` as fits to the start of this range. The two may overlap.
    pub fn copy_from(&self, source: &Self) {
        self.note_copy(source);
        // SAFETY: both ranges lie inside live allocations, and the count is the shorter of their
        // lengths.
        unsafe {
            self.as_ptr()
                .copy_from(source.as_ptr(), self.len.min(source.len))
        };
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

    /// The offset and the length of the part of `offset..offset + len` that lies in this range.
    #[inline]
    fn clamp(&self, offset: u64, len: u64) -> (usize, usize) {
        let offset = offset.min(self.size());
        (offset as usize, len.min(self.size() - offset) as usize)
    }
}

/// Where some bytes lie, in the form that kernels and machine code read.
///
/// This is only a description: it owns nothing, and has no safe way to reach the bytes. Whoever
/// hands one to a shader must keep the bytes alive, with their padding.
/// In shared and local memory, it describes the part of a batch's first lane.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RawBytes {
    pub start: *mut u8,
    pub size: u32,
    /// How many of the first bytes are followed by [`TAIL_PADDING`] readable ones. Nothing may be
    /// read past an element that lies further on.
    pub padded_size: u32,
}

impl RawBytes {
    pub const EMPTY: Self = Self::padded(std::ptr::null_mut(), 0);

    /// Bytes that [`TAIL_PADDING`] readable ones follow.
    #[inline]
    pub const fn padded(start: *mut u8, size: u32) -> Self {
        Self {
            start,
            size,
            padded_size: size,
        }
    }

    /// The part that padding follows, which is all of it as a rule.
    #[inline]
    pub const fn padded_part(self) -> Self {
        Self::padded(self.start, self.padded_size)
    }
}
