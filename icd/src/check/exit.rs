//! Fails a process that would exit with 0, if it had findings that nobody collects or a setting was
//! not honoured.
//!
//! The verdict comes after all of the app's exit handlers and destructors, since those may still
//! run shaders. The library is never unloaded, so its destructor runs among those of the other
//! libraries at exit. It registers one more exit handler, which the C library calls once they are
//! done.
//!
//! `_exit` and its like run no handlers, and Python's `multiprocessing` ends every forked child so.
//! Once a process is sure to fail, its calls of those are led here.

use std::ffi::{c_int, c_void};
use std::process;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hornito_runtime::check::counted;
use hornito_tools::settings::Settings;
use hornito_tools::{Reporter, session};

use super::summary::{has_command, summarize};
use super::{imports, opened_reporter};
use crate::stderr::{
    show, {self},
};

unsafe extern "C" {
    /// glibc's form of `atexit`, whose handler is told the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn quick_exit(status: c_int) -> !;
}

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = register_verdict;

extern "C" fn register_verdict() {
    if opened_reporter().is_some() || session::failure().is_some() {
        // SAFETY: the handler's code stays mapped, and it ignores its argument.
        unsafe { on_exit(give_verdict, std::ptr::null_mut()) };
    }
}

extern "C" fn give_verdict(status: c_int, _: *mut c_void) {
    let must_fail = std::panic::catch_unwind(|| {
        // Many apps exit without destroying their device.
        summarize();
        // The parent sees only the lowest byte.
        let reason = lasting_fault()
            .or_else(idleness)
            .filter(|_| status as u8 == 0);
        reason
            .inspect(|reason| show(format_args!("error: exiting with 1 instead of 0: {reason}")))
            .is_some()
    });
    if must_fail.unwrap_or(false) {
        // SAFETY: glibc lets a handler call `exit`. It carries on with the remaining handlers and
        // flushes the streams, which `_exit` would not, and then ends the process with the new
        // status.
        unsafe { libc::exit(1) };
    }
}

/// Why the process must fail, whatever it does from now on.
fn lasting_fault() -> Option<String> {
    let settings = Settings::get();
    if has_command() {
        return None;
    }
    if let Some(message) = session::failure() {
        return Some(message);
    }
    let totals = opened_reporter()
        .filter(|_| settings.asks_for_checks)
        .map(Reporter::totals)?;
    // With `HORNITO_MAX_FINDINGS=0`, the report stays empty.
    let is_reported = settings.report.is_some() && totals.shown > 0;
    (totals.findings > 0 && !is_reported).then(|| {
        format!(
            "the process had {}",
            counted(totals.findings as u64, "finding", "findings")
        )
    })
}

/// Says so if the process ran dispatches and none was chosen for checking. The command and a report
/// gather several processes, and then another may have run the chosen pipeline.
fn idleness() -> Option<String> {
    let totals = opened_reporter().map(Reporter::totals)?;
    let is_idle = totals.checked == 0
        && totals.passed_over > 0
        && Settings::get().report.is_none()
        && !has_command();
    is_idle
        .then(|| "nothing was checked, since no pipeline answers to HORNITO_CHECK_PIPELINES".into())
}

/// The process that is sure to fail. A forked child inherits this, and is not to blame.
static FAULTY_PROCESS: AtomicU32 = AtomicU32::new(0);

/// To be called after a finding or a failure. If that must fail the process, `_exit(0)` will too.
pub(crate) fn watch_immediate_exits() {
    extern "C" fn exit_now(status: c_int) -> ! {
        // SAFETY: the host program has asked for this call.
        unsafe { libc::_exit(immediate_verdict(status)) }
    }
    extern "C" fn exit_quickly(status: c_int) -> ! {
        // SAFETY: as above.
        unsafe { quick_exit(immediate_verdict(status)) }
    }
    if FAULTY_PROCESS.load(Relaxed) != process::id() && lasting_fault().is_some() {
        FAULTY_PROCESS.store(process::id(), Relaxed);
        imports::redirect(&[
            ("_exit", exit_now),
            ("_Exit", exit_now),
            ("quick_exit", exit_quickly),
        ]);
    }
}

/// This may run in a signal handler, so it cannot build a summary.
fn immediate_verdict(status: c_int) -> c_int {
    if status as u8 != 0 || FAULTY_PROCESS.load(Relaxed) != process::id() {
        return status;
    }
    stderr::write(
        "hornito: error: exiting with 1 instead of 0: the process had findings or errors\n",
    );
    1
}
