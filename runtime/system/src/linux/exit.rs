//! Having the last word on a process's exit status.
//!
//! The verdict comes after all of the app's exit handlers and destructors, since those may still
//! run shaders. The library is never unloaded, so its destructor runs among those of the other
//! libraries at exit. It registers one more exit handler, which the C library calls once they are
//! done.
//!
//! `_exit` and its like run no handlers, and Python's `multiprocessing` ends every forked child so.
//! Once a process is sure to fail, its calls of those are redirected to this module.

use std::ffi::{c_int, c_void};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::imports::{self, Redirection};
use super::stderr;
use crate::exit::{Judge, LAST_WORDS};

unsafe extern "C" {
    /// glibc's form of `atexit`, whose handler is told the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn quick_exit(status: c_int) -> !;
}

static JUDGE: OnceLock<Judge> = OnceLock::new();

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = register_verdict;

/// Keeps the driver's library mapped until the process ends. Here the linker has seen to that.
pub fn keep_library_loaded() {}

/// Has `handler` called when the process exits, while its other threads still run. The handler that
/// was registered last is called first.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler's code stays mapped.
    unsafe { libc::atexit(handler) };
}

/// Has `judge` decide on the exit status. Only the first call does anything.
pub fn set_judge(judge: Judge) {
    _ = JUDGE.set(judge);
}

extern "C" fn register_verdict() {
    if JUDGE.get().is_some() {
        // SAFETY: the handler's code stays mapped, and it ignores its argument.
        unsafe { on_exit(give_verdict, std::ptr::null_mut()) };
    }
}

extern "C" fn give_verdict(status: c_int, _: *mut c_void) {
    if JUDGE.get().is_some_and(|judge| judge(is_success(status))) {
        // SAFETY: glibc lets a handler call `exit`. It carries on with the remaining handlers and
        // flushes the streams, which `_exit` would not, and then ends the process with the new
        // status.
        unsafe { libc::exit(1) };
    }
}

/// The parent sees only the lowest byte of a status.
fn is_success(status: c_int) -> bool {
    status as u8 == 0
}

/// The process that is sure to fail. A forked child inherits this, and is not to blame.
static FAULTY_PROCESS: AtomicU32 = AtomicU32::new(0);

/// If the process `is_sure_to_fail`, makes it fail on the ways out that pass the judge by, too.
pub fn watch_immediate_exits(is_sure_to_fail: impl FnOnce() -> bool) {
    extern "C" fn exit_now(status: c_int) -> ! {
        // SAFETY: the host program has asked for this call.
        unsafe { libc::_exit(immediate_verdict(status)) }
    }
    extern "C" fn exit_quickly(status: c_int) -> ! {
        // SAFETY: the host program has asked for this call.
        unsafe { quick_exit(immediate_verdict(status)) }
    }
    if FAULTY_PROCESS.load(Relaxed) != process::id() && is_sure_to_fail() {
        FAULTY_PROCESS.store(process::id(), Relaxed);
        imports::redirect(&[
            Redirection {
                name: "_exit",
                replacement: exit_now,
            },
            Redirection {
                name: "_Exit",
                replacement: exit_now,
            },
            Redirection {
                name: "quick_exit",
                replacement: exit_quickly,
            },
        ]);
    }
}

/// This may run in a signal handler, so it cannot build a summary.
fn immediate_verdict(status: c_int) -> c_int {
    if !is_success(status) || FAULTY_PROCESS.load(Relaxed) != process::id() {
        return status;
    }
    stderr::write(LAST_WORDS);
    1
}
