//! Runs an app so that signals reach it as if the command were not in between.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use crate::signals;

const ENDING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The app's process, or 0.
static APP: AtomicI32 = AtomicI32::new(0);
/// The last signal that asked the command to end, or 0.
static RECEIVED: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if ENDING.contains(&signal) {
        RECEIVED.store(signal, SeqCst);
    }
    // SAFETY: the kernel passes a valid description.
    let is_from_terminal = unsafe { (*info).si_code } == libc::SI_KERNEL && signal != libc::SIGHUP;
    // The terminal signals the app itself.
    if !is_from_terminal {
        signal_app(signal);
    }
}

fn signal_app(signal: c_int) {
    let app = APP.load(SeqCst);
    if app > 0 {
        // SAFETY: `kill` has no preconditions, and may be called from a handler.
        unsafe { libc::kill(app, signal) };
    }
}

/// Until the result is dropped, signals go to the app, and the command lives on to give its
/// summary.
pub(super) fn pass_signals_on() -> Vec<signals::Change> {
    // SAFETY: the handler only uses atomics and `kill`.
    let catch = |signal| unsafe { signals::catch(signal, pass_on) };
    let caught = ENDING
        .into_iter()
        .chain([libc::SIGUSR1, libc::SIGUSR2])
        .map(catch);
    // While SIGCHLD is ignored, as some supervisors leave it, the kernel throws the app's exit
    // status away.
    caught.chain([signals::reset(libc::SIGCHLD)]).collect()
}

/// Starts the app, calls `attend` with it, and waits for its end.
pub(super) fn run(app: &mut Command, attend: impl FnOnce(&mut Child)) -> io::Result<ExitStatus> {
    // SIGKILL cannot be passed on, so the app is told to follow the command in death.
    // SAFETY: `prctl` is a bare system call, which a forked process may make.
    unsafe { app.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
    let mut child = app.spawn()?;
    APP.store(child.id() as i32, SeqCst);
    interruption().into_iter().for_each(signal_app);
    attend(&mut child);
    let status = child.wait();
    APP.store(0, SeqCst);
    status
}

/// The signal that has asked the command to end, if one has.
pub(super) fn interruption() -> Option<c_int> {
    Some(RECEIVED.load(SeqCst)).filter(|&signal| signal != 0)
}

/// The exit code that a shell would give.
pub(super) fn code(status: ExitStatus) -> u8 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1) as u8
}

/// Dies of the signal that both the command got and the app died of. A shell stops its loop only if
/// it sees that.
pub(super) fn share_fate(status: ExitStatus) {
    if let Some(signal) =
        interruption().filter(|&signal| status.signal() == Some(signal) && signal != libc::SIGQUIT)
    {
        let _fatal = signals::reset(signal);
        // SAFETY: `raise` has no preconditions.
        unsafe { libc::raise(signal) };
    }
}
