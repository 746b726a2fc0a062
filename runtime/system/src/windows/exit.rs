//! Having the last word on a process's exit status.
//!
//! A library's own exit handlers come too late: by then Windows has killed the other threads, with
//! whatever locks they held, and it does not tell the status. So the process's calls of
//! `ExitProcess` are redirected to this module. `exit`, `_exit` and a return from `main` all end in
//! one, after the app's exit handlers and before the C library flushes its streams.
//!
//! Once a process is sure to fail, two more ways out are closed: `TerminateProcess` on itself, and
//! an exit that has passed the redirection by.

use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::{mem, process, ptr};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessId, TerminateProcess};

use super::imports::Redirection;
use super::stderr;
use crate::exit::{Judge, LAST_WORDS};

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

static JUDGE: OnceLock<Judge> = OnceLock::new();
static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
static HAS_JUDGED: AtomicBool = AtomicBool::new(false);
static IS_SURE_TO_FAIL: AtomicBool = AtomicBool::new(false);

// Each way out is redirected twice. The function of `ntdll` is what the one of `kernel32` calls, so
// it also catches libraries that are loaded later, and programs that look the function up.
static EXIT: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static TERMINATE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn keep_library_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is an address, which is only looked up.
    unsafe { GetModuleHandleExW(flags, (&raw const JUDGE).cast(), &mut ptr::null_mut()) };
}

pub fn at_exit(handler: extern "C" fn()) {
    let mut handlers = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
    handlers.push(handler);
    drop(handlers);
    watch_exits();
}

pub fn set_judge(judge: Judge) {
    _ = JUDGE.set(judge);
    watch_exits();
}

fn watch_exits() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        keep_library_loaded();
        let redirections = [
            Redirection {
                library: c"kernel32.dll",
                name: c"ExitProcess",
                replacement: exit::<0> as *const (),
                original: &EXIT[0],
            },
            Redirection {
                library: c"ntdll.dll",
                name: c"RtlExitUserProcess",
                replacement: exit::<1> as *const (),
                original: &EXIT[1],
            },
        ];
        // SAFETY: both functions take a status and do not return, and the library is pinned.
        unsafe { super::imports::redirect(&redirections) };
    });
}

extern "system" fn exit<const WAY: usize>(status: u32) -> ! {
    let status = if HAS_JUDGED.swap(true, SeqCst) {
        immediate_verdict(status)
    } else {
        verdict(status)
    };
    // SAFETY: this is called only in place of that function, whose address was stored before.
    unsafe { mem::transmute::<usize, extern "system" fn(u32) -> !>(EXIT[WAY].load(SeqCst))(status) }
}

fn verdict(status: u32) -> u32 {
    let handlers = mem::take(&mut *HANDLERS.lock().unwrap_or_else(PoisonError::into_inner));
    handlers.into_iter().rev().for_each(|handler| handler());
    let must_fail = JUDGE.get().is_some_and(|judge| judge(status == 0));
    if must_fail { 1 } else { status }
}

pub fn watch_immediate_exits(is_sure_to_fail: impl FnOnce() -> bool) {
    if IS_SURE_TO_FAIL.load(SeqCst) || !is_sure_to_fail() || IS_SURE_TO_FAIL.swap(true, SeqCst) {
        return;
    }
    keep_library_loaded();
    let redirections = [
        Redirection {
            library: c"kernel32.dll",
            name: c"TerminateProcess",
            replacement: terminate::<0> as *const (),
            original: &TERMINATE[0],
        },
        Redirection {
            library: c"ntdll.dll",
            name: c"NtTerminateProcess",
            replacement: terminate::<1> as *const (),
            original: &TERMINATE[1],
        },
    ];
    // SAFETY: both functions take a process and a status and give 32 bits. The library is pinned,
    // so its code stays mapped.
    unsafe {
        super::imports::redirect(&redirections);
        atexit(fail_if_unjudged);
    }
}

extern "system" fn terminate<const WAY: usize>(target: HANDLE, status: u32) -> i32 {
    // SAFETY: the call fails for a handle that is no process.
    let is_own = unsafe { GetProcessId(target) } == process::id();
    let status = if is_own {
        immediate_verdict(status)
    } else {
        status
    };
    let original = TERMINATE[WAY].load(SeqCst);
    // SAFETY: this is called only in place of that function, whose address was stored before.
    unsafe {
        mem::transmute::<usize, extern "system" fn(HANDLE, u32) -> i32>(original)(target, status)
    }
}

/// Runs when Windows detaches the library. The status is unknown, so it might be 0.
extern "C" fn fail_if_unjudged() {
    if !HAS_JUDGED.load(SeqCst) {
        // SAFETY: the process is ending already.
        unsafe { TerminateProcess(GetCurrentProcess(), immediate_verdict(0)) };
    }
}

/// Other threads may have died with their locks, so this cannot build a summary.
fn immediate_verdict(status: u32) -> u32 {
    if status != 0 || !IS_SURE_TO_FAIL.load(SeqCst) {
        return status;
    }
    stderr::write_bytes(LAST_WORDS);
    1
}
