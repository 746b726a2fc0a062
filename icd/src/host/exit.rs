//! Fails a process that would exit with 0, if it had findings that nobody collects or a setting was
//! not honoured.

use hornito_system::exit;
use hornito_tools::policy;

use super::messengers::Messengers;
use super::stderr;

/// To be called before anything can happen that must fail the process.
pub(super) fn prepare_verdict() {
    exit::set_judge(must_fail);
}

/// To be called after a finding or a failure. If that must fail the process, `_exit(0)` will too.
pub(super) fn note_fault() {
    prepare_verdict();
    exit::watch_immediate_exits(|| policy::lasting_fault().is_some());
}

fn must_fail(is_success: bool) -> bool {
    let judge = || {
        // Many apps exit without destroying their device.
        policy::summarize(&Messengers::default());
        let reason = policy::reason_to_fail().filter(|_| is_success);
        if let Some(reason) = &reason {
            stderr::show(format_args!("error: exiting with 1 instead of 0: {reason}"));
        }
        reason.is_some()
    };
    policy::has_verdict() && std::panic::catch_unwind(judge).unwrap_or(false)
}
