//! What cases need of the operating system. It shares no code with the driver's counterpart.

#[cfg(all(windows, target_env = "gnu"))]
mod mingw;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use os::*;

/// What the process holds at one moment.
#[derive(Debug)]
pub struct Usage {
    pub resident_kib: u64,
    pub threads: u64,
    pub open_files: usize,
}

/// The descriptor of standard error, in the C library.
pub const STDERR: i32 = 2;
