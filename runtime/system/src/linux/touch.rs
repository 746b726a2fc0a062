//! Seeing which pages the host has touched, without a signal and without its noticing.
//!
//! The host is given a second mapping of an allocation's pages, a [`Window`]. Dropping a page from
//! that mapping keeps its contents. The kernel puts it back at the next access, from any thread or
//! system call, and `/proc/self/pagemap` then shows it as present.
//!
//! On a read, the kernel also maps the aligned block of pages around it. It does not in a mapping
//! that is registered with `userfaultfd`, so windows are registered where that is allowed. No page
//! is ever protected through it. The size of the block is measured and not assumed.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use linux_raw_sys::general as uffd;
use linux_raw_sys::ioctl::{UFFDIO_API, UFFDIO_REGISTER};
use memmap2::{MmapOptions, MmapRaw};
use nix::unistd::{SysconfVar, sysconf};

use super::pages;

/// Whether any machine with this system can make [`Windows`].
pub const CAN_SEE: bool = true;

/// The largest block that is of use. Windows start at a multiple of it.
const LARGEST_BLOCK: u64 = 128 << 10;

/// In an entry of `pagemap`.
const PRESENT: u64 = 1 << 63;

/// The process's page table.
struct PageTable {
    entries: File,
    userfaultfd: Option<OwnedFd>,
    page: u64,
}

/// Makes windows, on a system where they work.
pub struct Windows {
    table: Arc<PageTable>,
    /// The bytes that one access can make present.
    block: u64,
}

impl Windows {
    /// Gives `None` if this machine does not show touched pages.
    pub fn new() -> Option<Self> {
        let with = |userfaultfd| {
            let table = Arc::new(PageTable {
                entries: File::open("/proc/self/pagemap").ok()?,
                userfaultfd,
                page: sysconf(SysconfVar::PAGE_SIZE).ok()?? as u64,
            });
            let block = measure_block(&table)?;
            log::debug!("the host's accesses are seen in blocks of {block} bytes");
            Some(Self { table, block })
        };
        open_userfaultfd()
            .and_then(|it| with(Some(it)))
            .or_else(|| with(None))
    }

    /// A window on the `size` bytes at `start`.
    ///
    /// # Safety
    /// They start a [shareable](pages::make_shareable) mapping that runs past their end. It has not
    /// been accessed.
    pub unsafe fn open(&self, start: *mut u8, size: u64) -> Option<Window> {
        // SAFETY: the duties are the same.
        unsafe {
            keep_pages_small(start, size + 1);
            Window::new(&self.table, start, size + 1, self.block).ok()
        }
    }
}

/// A huge page would be present as a whole. This comes before the first access.
///
/// # Safety
/// The bytes are mapped.
unsafe fn keep_pages_small(start: *mut u8, len: u64) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start.cast(), len as usize, libc::MADV_NOHUGEPAGE) };
}

/// New pages that can have a window.
fn shareable(len: u64) -> io::Result<MmapRaw> {
    let memory = MmapRaw::from(MmapOptions::new().len(len as usize).map_anon()?);
    // SAFETY: the mapping is new, so no reference points into it.
    unsafe {
        pages::make_shareable(&memory)?;
        keep_pages_small(memory.as_mut_ptr(), len);
    }
    Ok(memory)
}

fn open_userfaultfd() -> Option<OwnedFd> {
    let flags = libc::O_CLOEXEC | uffd::UFFD_USER_MODE_ONLY as libc::c_int;
    // SAFETY: the call takes no pointer.
    let number = unsafe { libc::syscall(libc::SYS_userfaultfd, flags) };
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = (number >= 0).then(|| unsafe { OwnedFd::from_raw_fd(number as libc::c_int) })?;
    let mut api = uffd::uffdio_api {
        api: uffd::UFFD_API.into(),
        features: uffd::UFFD_FEATURE_WP_HUGETLBFS_SHMEM.into(),
        ioctls: 0,
    };
    // SAFETY: the structure is the one that the request takes.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), UFFDIO_API as _, &raw mut api) };
    (status == 0).then_some(file)
}

/// Reads one byte through a window. Gives `None` unless that makes just an aligned block present,
/// until it is dropped.
fn measure_block(table: &Arc<PageTable>) -> Option<u64> {
    let size = 2 * LARGEST_BLOCK;
    let memory = shareable(size).ok()?;
    let start = memory.as_mut_ptr();
    for offset in (0..size).step_by(table.page as usize) {
        // SAFETY: the byte lies in the mapping.
        unsafe { start.add(offset as usize).write_volatile(1) };
    }
    // SAFETY: the mapping is shareable, and has that size.
    let window = unsafe { Window::new(table, start, size, table.page) }.ok()?;
    let offset = LARGEST_BLOCK - 1;
    // SAFETY: the byte lies in the window.
    let byte = unsafe { window.as_ptr().add(offset as usize).read_volatile() };
    let pages = window.take_touched(&(0..size))?;
    let block = pages.len() as u64 * table.page;
    let is_block = block.is_power_of_two()
        && pages.first()?.start + block == LARGEST_BLOCK
        && pages.last()?.end == LARGEST_BLOCK;
    (byte == 0 && is_block && window.take_touched(&(0..size))?.is_empty()).then_some(block)
}

/// A second mapping of an allocation, which only the host uses.
pub struct Window {
    table: Arc<PageTable>,
    /// Addresses that the window lies in, and that are unmapped with it.
    room: MmapRaw,
    len: u64,
    block: u64,
}

impl Window {
    /// # Safety
    /// The `len` bytes at `source` start a shareable mapping.
    unsafe fn new(
        table: &Arc<PageTable>,
        source: *mut u8,
        len: u64,
        block: u64,
    ) -> io::Result<Self> {
        let len = len.next_multiple_of(table.page);
        let mut options = MmapOptions::new();
        let room = options.len((len + LARGEST_BLOCK) as usize);
        let window = Self {
            table: table.clone(),
            room: room.no_reserve_swap().map_anon()?.into(),
            len,
            block,
        };
        let start = window.as_ptr();
        // SAFETY: the target lies in `room`, which nothing has used, and the source has these pages.
        unsafe { pages::alias(start, source, len as usize) }?;
        if let Some(file) = &table.userfaultfd {
            let mut request = uffd::uffdio_register {
                range: uffd::uffdio_range {
                    start: start.addr() as u64,
                    len,
                },
                mode: uffd::UFFDIO_REGISTER_MODE_WP.into(),
                ioctls: 0,
            };
            // SAFETY: the structure is the one that the request takes.
            if unsafe { libc::ioctl(file.as_raw_fd(), UFFDIO_REGISTER as _, &raw mut request) } != 0
            {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(window)
    }

    /// The bytes that one access can make present.
    pub fn block(&self) -> u64 {
        self.block
    }

    /// The first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        let room = self.room.as_mut_ptr();
        room.map_addr(|address| address.next_multiple_of(LARGEST_BLOCK as usize))
    }

    /// The blocks around `bytes` that the host has touched since they were last taken. Gives `None`
    /// if the system will not tell, as when the app has locked its pages.
    pub fn take_touched(&self, bytes: &Range<u64>) -> Option<Vec<Range<u64>>> {
        let PageTable { entries, page, .. } = &*self.table;
        let start_of_block = |offset: u64| offset / self.block * self.block;
        let end = bytes.end.next_multiple_of(self.block).min(self.len);
        let mut blocks: Vec<Range<u64>> = Vec::new();
        let mut buffer = [[0; 8]; 1024];
        let mut offset = start_of_block(bytes.start);
        while offset < end {
            let count = buffer.len().min(((end - offset) / page) as usize);
            let position = (self.as_ptr().addr() as u64 + offset) / page * 8;
            let buffer = &mut buffer[..count];
            entries
                .read_exact_at(buffer.as_flattened_mut(), position)
                .ok()?;
            for entry in buffer {
                let is_new = blocks.last().is_none_or(|last| last.end <= offset);
                if u64::from_ne_bytes(*entry) & PRESENT != 0 && is_new {
                    blocks.push(start_of_block(offset)..start_of_block(offset) + self.block);
                }
                offset += page;
            }
        }
        // Only these are dropped, so a first touch of another at this moment is seen next time.
        for run in blocks.chunk_by(|one, next| one.end == next.start) {
            let start = run[0].start;
            let len = (run.len() as u64 * self.block).min(self.len - start);
            let start = self.as_ptr().wrapping_add(start as usize).cast();
            // SAFETY: the pages are the window's, and are shared, so their contents stay.
            if unsafe { libc::madvise(start, len as usize, libc::MADV_DONTNEED) } != 0 {
                return None;
            }
        }
        Some(blocks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Both with and without `userfaultfd`, where the system has it.
    #[test]
    fn a_window_shows_the_blocks_that_were_touched_and_keeps_their_bytes() {
        for userfaultfd in [open_userfaultfd(), None] {
            let table = Arc::new(PageTable {
                entries: File::open("/proc/self/pagemap").unwrap(),
                userfaultfd,
                page: sysconf(SysconfVar::PAGE_SIZE).unwrap().unwrap() as u64,
            });
            let block = measure_block(&table).expect("this system does not show touched pages");
            let memory = shareable(8 * block + 1).unwrap();
            let start = memory.as_mut_ptr();
            // SAFETY: the mapping is new and shareable, and runs past the window's end.
            let window = unsafe { Windows { table, block }.open(start, 8 * block) }.unwrap();
            // SAFETY: the bytes are the mapping's.
            unsafe { start.write_bytes(7, memory.len()) };
            // SAFETY: both bytes lie in the window.
            unsafe {
                assert_eq!(window.as_ptr().add(2 * block as usize).read_volatile(), 7);
                window
                    .as_ptr()
                    .add(6 * block as usize - 1)
                    .write_volatile(9);
            }
            let touched = || window.take_touched(&(0..8 * block)).unwrap();
            assert_eq!(touched(), [2 * block..3 * block, 5 * block..6 * block]);
            assert!(touched().is_empty());
            // SAFETY: both bytes lie in the mapping.
            let bytes: [u8; 2] = unsafe {
                start
                    .add(6 * block as usize - 1)
                    .cast::<[u8; 2]>()
                    .read_volatile()
            };
            assert_eq!(bytes, [9, 7]);
        }
    }
}
