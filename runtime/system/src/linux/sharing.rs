//! Files that live in memory, sleeping until a word of one changes, and the kernel's sync files.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{
    FsWord, MemfdFlags, SealFlags, fcntl_add_seals, fcntl_get_seals, fstatfs, memfd_create,
};
use rustix::thread::futex;

/// Whether the system has file descriptors. If not, no function of this module succeeds.
pub const HAS_DESCRIPTORS: bool = true;

/// The type of the file system that sync files are in.
const ANONYMOUS_INODES: FsWord = linux_raw_sys::general::ANON_INODE_FS_MAGIC as FsWord;

/// The file behind a descriptor, which stays open itself.
pub fn copy_descriptor(descriptor: c_int) -> io::Result<File> {
    // SAFETY: the call takes no pointer, and fails for a descriptor that is not open.
    let copy = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) };
    if copy < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the copy is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// Closes a descriptor.
///
/// # Safety
/// It is open, and the caller owns it.
pub unsafe fn close(descriptor: c_int) {
    // SAFETY: the caller owns the open descriptor.
    drop(unsafe { File::from_raw_fd(descriptor) });
}

/// The descriptor of a file, which the caller then owns.
pub fn into_descriptor(file: File) -> io::Result<c_int> {
    Ok(file.into_raw_fd())
}

/// A file in memory with `size` zeros and then `tag`, whose size nobody can change.
pub fn sealed_file(size: u64, tag: &[u8]) -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = File::from(memfd_create(c"hornito", flags)?);
    file.write_all_at(tag, size)?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

/// The bytes before the tag, if this is a [`sealed_file`] with that tag.
pub fn sealed_size<const N: usize>(file: &File, tag: &[u8; N]) -> Option<u64> {
    let is_sealed = fcntl_get_seals(file).ok()?.contains(SealFlags::SHRINK);
    let size = file.metadata().ok()?.len().checked_sub(N as u64)?;
    let mut found = [0; N];
    file.read_exact_at(&mut found, size).ok()?;
    (is_sealed && found == *tag).then_some(size)
}

/// Whether a file can be a fence of the kernel's.
pub fn is_sync_file(file: &File) -> bool {
    fstatfs(file).is_ok_and(|system| system.f_type == ANONYMOUS_INODES)
}

/// Whether a sync file is signalled, now or within `longest`. The wait may end early.
pub fn wait_for_sync_file(file: &File, longest: Duration) -> bool {
    let mut files = [PollFd::new(file, PollFlags::IN)];
    poll(&mut files, longest.try_into().ok().as_ref()) == Ok(1)
}

/// Sleeps while `word` holds `seen`, for at most `longest`. It may wake early.
pub fn sleep_on(word: &AtomicU32, seen: u32, longest: Duration) {
    let timeout = longest.try_into().ok();
    _ = futex::wait(word, futex::Flags::empty(), seen, timeout.as_ref());
}

/// Wakes all that sleep on `word`, in any process.
pub fn wake_all(word: &AtomicU32) {
    _ = futex::wake(word, futex::Flags::empty(), i32::MAX as u32);
}
