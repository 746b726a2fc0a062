//! Redirects a process's calls of a system function, by rewriting the slots that the system has
//! filled in each module's table of imports.

use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use windows_sys::Win32::Foundation::{FreeLibrary, HMODULE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DIRECTORY_ENTRY_IAT, IMAGE_NT_HEADERS64,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GetModuleHandleA, GetModuleHandleExW, GetProcAddress,
};
use windows_sys::Win32::System::Memory::{
    PAGE_EXECUTE_READ, PAGE_EXECUTE_READWRITE, PAGE_READWRITE, VirtualProtect,
};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemServices::IMAGE_DOS_HEADER;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::pages::region_at;

/// A system function, and what is to be called in its place.
pub(super) struct Redirection {
    pub library: &'static CStr,
    pub name: &'static CStr,
    pub replacement: *const (),
    /// Gets the system function's address, before the replacement can be called.
    pub original: &'static AtomicUsize,
}

/// Applies the redirections to every module that is loaded now.
///
/// # Safety
/// Each replacement has its function's signature, and stays mapped.
pub(super) unsafe fn redirect(redirections: &[Redirection]) {
    for Redirection {
        library,
        name,
        original,
        ..
    } in redirections
    {
        // SAFETY: both names are strings.
        let function = unsafe {
            GetProcAddress(
                GetModuleHandleA(library.as_ptr().cast()),
                name.as_ptr().cast(),
            )
        };
        original.store(function.map_or(0, |function| function as usize), SeqCst);
    }
    for address in modules() {
        let mut module = ptr::null_mut();
        let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
        // SAFETY: with this flag the name is an address, which is only looked up. The handle keeps
        // another thread from unloading the module until it is freed here.
        unsafe {
            if GetModuleHandleExW(flags, address.cast(), &mut module) != 0 {
                rewrite_slots(module, redirections);
                FreeLibrary(module);
            }
        }
    }
}

fn modules() -> Vec<HMODULE> {
    let mut modules = Vec::new();
    loop {
        let room = size_of_val(&modules[..]) as u32;
        let mut needed = 0;
        // SAFETY: the list has room for so many bytes.
        unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &mut needed)
        };
        modules.resize(needed as usize / size_of::<HMODULE>(), ptr::null_mut());
        if needed <= room {
            return modules;
        }
    }
}

/// # Safety
/// The module stays loaded, and the duties of [`redirect`] hold.
unsafe fn rewrite_slots(module: HMODULE, redirections: &[Redirection]) {
    /// Marks the header of a 64-bit image. A process may also have mapped others, for .NET.
    const PE32_PLUS: u16 = 0x20b;
    // SAFETY: a module's handle is the address of its image, whose headers the system has checked.
    let header = unsafe {
        let offset = module.cast::<IMAGE_DOS_HEADER>().read_unaligned().e_lfanew;
        let headers = module
            .byte_add(offset as usize)
            .cast::<IMAGE_NT_HEADERS64>();
        headers.read_unaligned().OptionalHeader
    };
    if header.Magic != PE32_PLUS || header.NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_IAT.into() {
        return;
    }
    let table = header.DataDirectory[usize::from(IMAGE_DIRECTORY_ENTRY_IAT)];
    let first = module
        .wrapping_byte_add(table.VirtualAddress as usize)
        .cast::<usize>();
    for slot in (0..table.Size as usize / size_of::<usize>()).map(|index| first.wrapping_add(index))
    {
        // SAFETY: the slot lies in the image.
        let target = unsafe { slot.read_unaligned() };
        let is_wanted = |it: &&Redirection| target != 0 && it.original.load(SeqCst) == target;
        if let Some(redirection) = redirections.iter().find(is_wanted) {
            // SAFETY: the replacement can be called in place of the slot's function.
            unsafe { overwrite(slot, redirection.replacement.addr()) };
        }
    }
}

/// # Safety
/// The slot is mapped, and its users can take the new value.
unsafe fn overwrite(slot: *mut usize, value: usize) {
    // The table may share its page with code that another thread is running.
    let protection = match region_at(slot.cast()).map(|region| region.Protect) {
        Some(PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE) => PAGE_EXECUTE_READWRITE,
        _ => PAGE_READWRITE,
    };
    let mut before = 0;
    // SAFETY: the page only gains a right, and then gets its old ones back.
    unsafe {
        if VirtualProtect(slot.cast(), size_of::<usize>(), protection, &mut before) != 0 {
            slot.write_unaligned(value);
            VirtualProtect(slot.cast(), size_of::<usize>(), before, &mut before);
        }
    }
}
