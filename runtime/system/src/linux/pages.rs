//! Pages that have several addresses, and how much memory there is.

use std::ffi::{c_int, c_void};
use std::io;

use memmap2::MmapRaw;
use nix::unistd::{SysconfVar, sysconf};

/// Whether [`alias`] works.
pub const CAN_ALIAS: bool = true;

/// The bytes of memory that the machine has.
pub fn total() -> u64 {
    let query = |name| sysconf(name).ok().flatten().unwrap_or(0) as u64;
    query(SysconfVar::_PHYS_PAGES) * query(SysconfVar::PAGE_SIZE)
}

/// What the system could still hand out, counting the caches that it would drop.
pub fn available() -> Option<u64> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = report
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let kibibytes: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes * 1024)
}

/// Whether the process has pages at all of the `len` bytes from `start`.
pub fn is_mapped(start: *mut c_void, len: usize) -> bool {
    let skipped = start.addr() % rustix::param::page_size();
    let first_page = start.wrapping_byte_sub(skipped);
    // SAFETY: with this flag Linux only looks the pages up, and fails if one is missing.
    unsafe { libc::msync(first_page, skipped.saturating_add(len), libc::MS_ASYNC) == 0 }
}

/// Only a hint: it saves page faults and TLB misses where the system has huge pages to give.
pub fn prefer_huge(pages: &MmapRaw) {
    _ = pages.advise(memmap2::Advice::HugePage);
}

/// Lets new, zeroed pages be the source of an [`alias`].
///
/// # Safety
/// No reference points into the pages.
pub unsafe fn make_shareable(pages: &MmapRaw) -> io::Result<()> {
    // SAFETY: the pages are those of a live mapping, and no reference points into them.
    unsafe { replace(pages.as_mut_ptr(), pages.len(), libc::MAP_SHARED) }
}

/// Makes the `len` bytes at `target` show the pages at `source`. Another thread finds either the
/// old pages there or the new.
///
/// # Safety
/// - Both ranges start on a page, and belong to mappings that the caller keeps alive.
/// - No reference points into the target.
pub unsafe fn alias(target: *mut u8, source: *mut u8, len: usize) -> io::Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: only the caller's own pages are replaced. With an old size of 0, the source's shared
    // pages stay where they are, and get a second address.
    let mapping = unsafe { libc::mremap(source.cast(), 0, len, flags, target) };
    // A call that fails may have removed the old pages already.
    // SAFETY: the caller has the same duties for the target.
    checked(mapping).inspect_err(|_| _ = unsafe { unalias(target, len) })
}

/// Gives the `len` bytes at `target` zeroed pages of their own.
///
/// # Safety
/// As for the target of [`alias`].
pub unsafe fn unalias(target: *mut u8, len: usize) -> io::Result<()> {
    // SAFETY: the duties are the same.
    unsafe { replace(target, len, libc::MAP_PRIVATE) }
}

/// Puts zeroed pages, which are `MAP_SHARED` or `MAP_PRIVATE`, in place of those that hold `len`
/// bytes at `start`.
///
/// # Safety
/// - The pages belong to a mapping that the caller keeps alive.
/// - No reference points into them.
unsafe fn replace(start: *mut u8, len: usize, sharing: c_int) -> io::Result<()> {
    let flags = sharing | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_NORESERVE;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: `MAP_FIXED` replaces only the caller's own pages, and no reference sees them change.
    checked(unsafe { libc::mmap(start.cast(), len, access, flags, -1, 0) })
}

fn checked(mapping: *mut c_void) -> io::Result<()> {
    if mapping == libc::MAP_FAILED {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
