//! Redirects the host program's calls of a C library function to another function.
//!
//! A driver is loaded too late to interpose a symbol, so this rewrites the slots that the dynamic
//! linker has filled.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;

use plt_rs::{DynamicLibrary, LoadedLibrary};

/// A function that ends the process, and what is to be called in its place.
pub(super) struct Redirection {
    pub name: &'static str,
    pub replacement: extern "C" fn(c_int) -> !,
}

/// Applies the redirections to every object that is loaded now, except the driver itself. Where the
/// system does not let a process write to its own `/proc/self/mem`, nothing changes.
pub(super) fn redirect(redirections: &[Redirection]) {
    extern "C" fn once(_: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: `data` points at the argument of `redirect`, which has not returned.
        let redirections = unsafe { *data.cast::<&[Redirection]>() };
        _ = std::panic::catch_unwind(|| rewrite_slots(redirections));
        1
    }
    // No object is unloaded while a callback of this function runs.
    // SAFETY: `once` reads `data` as the type that it has here.
    unsafe { libc::dl_iterate_phdr(Some(once), (&raw const redirections).cast_mut().cast()) };
}

fn rewrite_slots(redirections: &[Redirection]) {
    // Most slots are read-only. This file reaches them with no change of protection, which other
    // threads would notice.
    let Ok(memory) = File::options().write(true).open("/proc/self/mem") else {
        return;
    };
    let others = plt_rs::collect_modules()
        .into_iter()
        .filter(|object| !is_driver(object));
    for object in others.filter_map(|object| DynamicLibrary::initialize(object).ok()) {
        let tables = [object.addend_relocs(), object.plt_rela()];
        let relocations = tables
            .into_iter()
            .flatten()
            .flat_map(|table| table.entries());
        for relocation in relocations.filter(|relocation| relocation.symbol_index() != 0) {
            let symbol = relocation.symbol_index() as usize;
            let name = object
                .symbols()
                .and_then(|symbols| symbols.resolve_name(symbol, object.string_table()));
            let is_wanted = |redirection: &&Redirection| name.as_deref() == Some(redirection.name);
            if let Some(redirection) = redirections.iter().find(is_wanted) {
                let slot = object.base_addr() as u64 + relocation.r_offset;
                _ = memory.write_all_at(&(redirection.replacement as usize).to_ne_bytes(), slot);
            }
        }
    }
}

fn is_driver(object: &LoadedLibrary<'_>) -> bool {
    let own_code = is_driver as *const () as usize;
    object.load_headers().any(|segment| {
        let start = object.addr().wrapping_add(segment.virtual_addr());
        (start..start + segment.memory_size()).contains(&own_code)
    })
}
