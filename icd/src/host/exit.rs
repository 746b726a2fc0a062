//! Fails a process that would exit with 0, if it had findings that nobody collects or a setting was
//! not honoured.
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
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hornito_tools::policy;

use super::imports::{self, Redirection};
use super::messengers::Messengers;
use super::stderr;

unsafe extern "C" {
    /// glibc's form of `atexit`, whose handler is told the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn quick_exit(status: c_int) -> !;
}

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = register_verdict;

extern "C" fn register_verdict() {
    if policy::has_verdict() {
        // SAFETY: the handler's code stays mapped, and it ignores its argument.
        unsafe { on_exit(give_verdict, std::ptr::null_mut()) };
    }
}

extern "C" fn give_verdict(status: c_int, _: *mut c_void) {
    let must_fail = std::panic::catch_unwind(|| {
        // Many apps exit without destroying their device.
        policy::summarize(&Messengers::default());
        let reason = policy::reason_to_fail().filter(|_| is_success(status));
        if let Some(reason) = &reason {
            stderr::show(format_args!("error: exiting with 1 instead of 0: {reason}"));
        }
        reason.is_some()
    });
    if must_fail.unwrap_or(false) {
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

/// To be called after a finding or a failure. If that must fail the process, `_exit(0)` will too.
pub(super) fn watch_immediate_exits() {
    extern "C" fn exit_now(status: c_int) -> ! {
        // SAFETY: the host program has asked for this call.
        unsafe { libc::_exit(immediate_verdict(status)) }
    }
    extern "C" fn exit_quickly(status: c_int) -> ! {
        // SAFETY: the host program has asked for this call.
        unsafe { quick_exit(immediate_verdict(status)) }
    }
    if FAULTY_PROCESS.load(Relaxed) != process::id() && policy::lasting_fault().is_some() {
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
    stderr::write(
        "hornito: error: exiting with 1 instead of 0: the process had findings or errors\n",
    );
    1
}
