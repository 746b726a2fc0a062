//! Windows has no file descriptors, so nothing is shared through them.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub const HAS_DESCRIPTORS: bool = false;

fn refuse<T>() -> io::Result<T> {
    Err(io::Error::new(
        ErrorKind::Unsupported,
        "Windows has no file descriptors",
    ))
}

pub fn copy_descriptor(_: c_int) -> io::Result<File> {
    refuse()
}

/// # Safety
/// Always safe here.
pub unsafe fn close(_: c_int) {}

pub fn into_descriptor(_: File) -> io::Result<c_int> {
    refuse()
}

pub fn sealed_file(_: u64, _: &[u8]) -> io::Result<File> {
    refuse()
}

pub fn sealed_size<const N: usize>(_: &File, _: &[u8; N]) -> Option<u64> {
    None
}

pub fn is_sync_file(_: &File) -> bool {
    false
}

pub fn wait_for_sync_file(_: &File, _: Duration) -> bool {
    false
}

/// No word is shared, so nothing could ring it. Waking early is allowed.
pub fn sleep_on(_: &AtomicU32, _: u32, longest: Duration) {
    std::thread::sleep(longest.min(Duration::from_millis(1)));
}

pub fn wake_all(_: &AtomicU32) {}
