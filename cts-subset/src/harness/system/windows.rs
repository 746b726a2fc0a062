//! Windows. Each item is what its counterpart for Linux is.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::os::windows::io::{IntoRawHandle, OwnedHandle};

use ash::{khr, vk};
use windows_sys::Win32::Foundation::{CloseHandle, GetHandleInformation};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc,
};
use windows_sys::Win32::System::Performance::QueryPerformanceCounter;
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::Usage;
use crate::harness::{Outcome, ensure};

pub const LOADER: &str = "vulkan-1.dll";
pub const SURFACE: &CStr = khr::win32_surface::NAME;
pub const NULL_DEVICE: &str = "NUL";
pub const IMPOSSIBLE_PATH: &str = r"C:\no<such\absent";
pub const CLOCK: vk::TimeDomainEXT = vk::TimeDomainEXT::QUERY_PERFORMANCE_COUNTER;

pub fn clock() -> u64 {
    let mut ticks = 0;
    // SAFETY: the call writes one number.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    ticks as u64
}

pub fn usage() -> Outcome<Usage> {
    let mut memory = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&memory) as u32;
    // SAFETY: the structure has that size.
    let is_read = unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut memory, size) };
    ensure!(is_read != 0, "cannot read the process's memory counters");
    // Wine does not count handles. Their values are small multiples of four.
    // SAFETY: the call fails for a handle that is not open.
    let is_open = |&value: &usize| unsafe { GetHandleInformation(value as _, &mut 0) } != 0;
    Ok(Usage {
        resident_kib: memory.WorkingSetSize as u64 >> 10,
        threads: threads(),
        open_files: (4..1 << 14).step_by(4).filter(is_open).count(),
    })
}

fn threads() -> u64 {
    let mut thread = THREADENTRY32 {
        dwSize: size_of::<THREADENTRY32>() as u32,
        ..Default::default()
    };
    let mut count = 0;
    // SAFETY: the structure has its size filled in, and the snapshot is closed after its last use.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
        let mut is_found = Thread32First(snapshot, &mut thread);
        while is_found != 0 {
            count += u64::from(thread.th32OwnerProcessID == std::process::id());
            is_found = Thread32Next(snapshot, &mut thread);
        }
        CloseHandle(snapshot);
    }
    count
}

pub fn guarded_pages(size: usize) -> Outcome<*mut c_void> {
    // SAFETY: the addresses are new, and only those get pages.
    let start = unsafe {
        let room = VirtualAlloc(std::ptr::null(), 2 * size, MEM_RESERVE, PAGE_NOACCESS);
        ensure!(!room.is_null(), "cannot reserve addresses");
        VirtualAlloc(room, size, MEM_COMMIT, PAGE_READWRITE)
    };
    ensure!(!start.is_null(), "cannot commit pages");
    Ok(start)
}

/// Addresses that are only reserved have no memory.
pub fn pages_before_a_hole(size: usize) -> Outcome<*mut c_void> {
    guarded_pages(size)
}

pub fn into_descriptor(file: File) -> i32 {
    // SAFETY: the C library takes the handle over.
    unsafe { libc::open_osfhandle(file.into_raw_handle() as isize, 0) }
}

pub fn fatal_pipe() -> Outcome<i32> {
    let (_, writer) = std::io::pipe()?;
    Ok(into_descriptor(OwnedHandle::from(writer).into()))
}
