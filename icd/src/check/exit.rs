//! Fails a process that would exit with 0, if it had findings that nobody collects or a setting was not honoured.
//!
//! The verdict comes after all of the app's exit handlers and destructors, since those may still run shaders. The
//! library is never unloaded, so its destructor runs among those of the other libraries at exit. It registers one more
//! exit handler, which the C library calls once they are done.

use std::ffi::{c_int, c_void};

use hornito_runtime::check::{Reporter, counted};
use hornito_runtime::session;
use hornito_runtime::settings::Settings;

use super::opened_reporter;
use super::summary::{has_command, summarize};
use crate::stderr::show;

unsafe extern "C" {
    /// glibc's form of `atexit`, whose handler is told the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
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
        let reason = reason_to_fail().filter(|_| status as u8 == 0);
        reason.inspect(|reason| show(format_args!("error: exiting with 1 instead of 0: {reason}"))).is_some()
    });
    if must_fail.unwrap_or(false) {
        // SAFETY: glibc lets a handler call `exit`. It carries on with the remaining handlers and flushes the streams,
        // which `_exit` would not, and then ends the process with the new status.
        unsafe { libc::exit(1) };
    }
}

fn reason_to_fail() -> Option<String> {
    let settings = Settings::get();
    if has_command() {
        return None;
    }
    if let Some(message) = session::failure() {
        return Some(message);
    }
    let totals = opened_reporter().filter(|_| settings.asks_for_checks).map(Reporter::totals)?;
    let has_report = settings.report.is_some();
    // With `HORNITO_MAX_FINDINGS=0`, the report stays empty.
    if totals.findings > 0 && !(has_report && totals.shown > 0) {
        return Some(format!("the process had {}", counted(totals.findings as u64, "finding", "findings")));
    }
    let is_idle = !has_report && totals.checked == 0 && totals.passed_over > 0;
    is_idle.then(|| "nothing was checked, since no pipeline answers to HORNITO_CHECK_PIPELINES".into())
}
