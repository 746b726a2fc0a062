//! Linux.

use std::ffi::{CStr, c_void};
use std::fs::{self, File};
use std::os::fd::{IntoRawFd, OwnedFd};

use ash::{khr, vk};

use super::Usage;
use crate::harness::{Outcome, Stop, ensure, ensure_eq};

pub const LOADER: &str = "libvulkan.so.1";
pub const SURFACE: &CStr = khr::xlib_surface::NAME;
pub const NULL_DEVICE: &str = "/dev/null";
/// A path at which nothing can be made.
pub const IMPOSSIBLE_PATH: &str = "/dev/null/absent";
/// The domain of [`clock`].
pub const CLOCK: vk::TimeDomainEXT = vk::TimeDomainEXT::CLOCK_MONOTONIC;

pub fn clock() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes one structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// A number from the kernel's account of this process. Sizes are in KiB.
pub fn status(field: &str) -> Outcome<u64> {
    let text = fs::read_to_string("/proc/self/status")?;
    let value = text.lines().find_map(|line| {
        line.strip_prefix(field)?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    });
    value.ok_or_else(|| Stop::Failed(format!("the process's status lacks {field}")))
}

pub fn usage() -> Outcome<Usage> {
    Ok(Usage {
        resident_kib: status("VmRSS")?,
        threads: status("Threads")?,
        open_files: fs::read_dir("/proc/self/fd")?.count(),
    })
}

/// `size` bytes, and as many after them that cannot be read. The size is a multiple of a page.
pub fn guarded_pages(size: usize) -> Outcome<*mut c_void> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and only its own pages are changed.
    unsafe {
        let start = libc::mmap(
            std::ptr::null_mut(),
            2 * size,
            libc::PROT_NONE,
            flags,
            -1,
            0,
        );
        ensure!(start != libc::MAP_FAILED, "cannot map pages");
        ensure_eq!(
            libc::mprotect(start, size, libc::PROT_READ | libc::PROT_WRITE),
            0
        );
        Ok(start)
    }
}

/// The first `size` bytes of [`guarded_pages`], with no memory at all after them.
pub fn pages_before_a_hole(size: usize) -> Outcome<*mut c_void> {
    let start = guarded_pages(size)?;
    // SAFETY: nothing uses the second half.
    ensure_eq!(unsafe { libc::munmap(start.byte_add(size), size) }, 0);
    Ok(start)
}

/// The C library's descriptor for a file.
pub fn into_descriptor(file: File) -> i32 {
    file.into_raw_fd()
}

/// The descriptor of a pipe that nobody reads. A write to it ends the process, as in most programs.
pub fn fatal_pipe() -> Outcome<i32> {
    let (_, writer) = std::io::pipe()?;
    // SAFETY: the default action has no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    Ok(OwnedFd::from(writer).into_raw_fd())
}
