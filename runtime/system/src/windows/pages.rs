//! How much memory there is, and what is mapped.

use std::ffi::c_void;
use std::io;

use memmap2::MmapRaw;
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEMORY_BASIC_INFORMATION, VirtualQuery};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

/// Windows replaces a view in two steps, between which a shader's access would end the process.
pub const CAN_ALIAS: bool = false;

fn status() -> MEMORYSTATUSEX {
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the structure has its size filled in.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status
}

pub fn total() -> u64 {
    status().ullTotalPhys
}

/// Windows also counts pages that were never touched against what it can promise.
pub fn available() -> Option<u64> {
    let status = status();
    Some(status.ullAvailPhys.min(status.ullAvailPageFile))
}

/// The run of like pages that starts at the page of `address`.
pub(super) fn region_at(address: *const c_void) -> Option<MEMORY_BASIC_INFORMATION> {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the address is only looked up, and the structure has that size.
    let written = unsafe { VirtualQuery(address, &mut region, size_of_val(&region)) };
    (written != 0).then_some(region)
}

pub fn is_mapped(start: *mut c_void, len: usize) -> bool {
    let end = start.addr().saturating_add(len);
    let mut next = start;
    while next.addr() < end {
        match region_at(next) {
            Some(region) if region.State == MEM_COMMIT => {
                next = region.BaseAddress.wrapping_byte_add(region.RegionSize);
            }
            _ => return false,
        }
    }
    true
}

/// Large pages need a privilege.
pub fn prefer_huge(_: &MmapRaw) {}

/// # Safety
/// Always safe here.
pub unsafe fn make_shareable(_: &MmapRaw) -> io::Result<()> {
    Ok(())
}

/// # Safety
/// Always safe here.
pub unsafe fn alias(_: *mut u8, _: *mut u8, _: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// # Safety
/// Always safe here.
pub unsafe fn unalias(_: *mut u8, _: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
