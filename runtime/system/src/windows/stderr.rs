//! The process's standard error handle. The C library keeps that in step with its descriptor 2.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_TYPE_DISK, FILE_TYPE_UNKNOWN, GetFileInformationByHandle,
    GetFileType,
};

use crate::stderr::Destination;

/// No file becomes standard error just by being opened.
pub fn remember() {}

pub fn write(text: &str) {
    // A console would take bytes in its own code page. The standard library gives it UTF-16.
    _ = io::stderr().write_all(text.as_bytes());
}

/// Takes no lock and no memory. The text should be ASCII.
pub(super) fn write_bytes(text: &str) {
    let handle = io::stderr().as_raw_handle();
    if !handle.is_null() {
        // SAFETY: the handle is only borrowed, and any use of a closed one just fails.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_handle(handle) });
        _ = file.write_all(text.as_bytes());
    }
}

/// Only files have numbers, so all pipes count as one.
pub fn destination() -> Option<Destination> {
    let handle = io::stderr().as_raw_handle();
    let mut file = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the call fails for a handle that is not open.
    let kind = unsafe { GetFileType(handle) };
    // SAFETY: so does this one, which writes one structure.
    let is_numbered =
        kind == FILE_TYPE_DISK && unsafe { GetFileInformationByHandle(handle, &mut file) } != 0;
    match kind {
        FILE_TYPE_UNKNOWN => None,
        _ if is_numbered => Some(Destination {
            device: file.dwVolumeSerialNumber.into(),
            file: u64::from(file.nFileIndexHigh) << 32 | u64::from(file.nFileIndexLow),
        }),
        _ => Some(Destination {
            device: u64::MAX - u64::from(kind),
            file: io::stderr().is_terminal().into(),
        }),
    }
}
