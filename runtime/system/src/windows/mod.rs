//! Windows 10 and later, on x86-64. Each function promises what its counterpart for Linux does.

pub mod child;
pub mod clock;
pub mod exit;
pub mod files;
mod imports;
mod job;
pub mod loader;
#[cfg(target_env = "gnu")]
mod math;
pub mod pages;
pub mod process;
pub mod sharing;
pub mod signals;
pub mod stderr;
pub mod touch;

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::HANDLE;

/// Takes over what a call has just returned, which is null if it failed.
///
/// # Safety
/// Nothing else owns the handle.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is open, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Text as the system takes it.
fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}
