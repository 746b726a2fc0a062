//! Runs an app so that signals reach it as if the command were not in between.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use nix::libc::{SI_KERNEL, siginfo_t};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigHandler, kill, raise};
use nix::unistd::Pid;

use crate::signals;

/// The signals that ask the command to end.
const ENDING: [Signal; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// The app's process, or 0.
static APP: AtomicI32 = AtomicI32::new(0);
/// The last signal that asked the command to end, or 0.
static RECEIVED: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(number: c_int, info: *mut siginfo_t, _: *mut c_void) {
    let Ok(signal) = Signal::try_from(number) else {
        return;
    };
    if ENDING.contains(&signal) {
        RECEIVED.store(number, SeqCst);
    }
    // SAFETY: only the kernel calls this function, and it passes a valid description.
    let sender = unsafe { (*info).si_code };
    // The terminal signals the app itself, except when it hangs up.
    let is_from_terminal = sender == SI_KERNEL && signal != SIGHUP;
    if !is_from_terminal {
        signal_app(signal);
    }
}

fn signal_app(signal: Signal) {
    let app = APP.load(SeqCst);
    if app > 0 {
        _ = kill(Pid::from_raw(app), signal);
    }
}

/// Until the result is dropped, signals go to the app, and the command lives on to give its
/// summary.
pub(super) fn pass_signals_on() -> Vec<signals::Change> {
    let mut changes = Vec::new();
    for signal in ENDING.into_iter().chain([SIGUSR1, SIGUSR2]) {
        // SAFETY: the handler only uses atomics and `kill`, which are async-signal-safe.
        changes.extend(unsafe { signals::catch(signal, SigHandler::SigAction(pass_on)) });
    }
    // While SIGCHLD is ignored, as some supervisors leave it, the kernel throws the app's exit
    // status away.
    changes.push(signals::reset(SIGCHLD));
    changes
}

/// Starts the app, calls `attend` with it, and waits for its end.
pub(super) fn run(app: &mut Command, attend: impl FnOnce(&mut Child)) -> io::Result<ExitStatus> {
    // SIGKILL cannot be passed on, so the kernel is told to kill the app when the command dies.
    // SAFETY: this is a bare system call, which a forked process may make.
    unsafe { app.pre_exec(|| Ok(_ = set_pdeathsig(SIGKILL))) };
    let mut child = app.spawn()?;
    APP.store(child.id() as i32, SeqCst);
    // A signal may have come while the app was starting.
    if let Some(signal) = interruption() {
        signal_app(signal);
    }
    attend(&mut child);
    let status = child.wait();
    APP.store(0, SeqCst);
    status
}

/// The signal that has asked the command to end, if one has.
pub(super) fn interruption() -> Option<Signal> {
    Signal::try_from(RECEIVED.load(SeqCst)).ok()
}

/// Whether the app died of the signal that asked the command to end.
pub(super) fn was_interrupted(status: ExitStatus) -> bool {
    interruption().is_some_and(|signal| status.signal() == Some(signal as c_int))
}

/// The exit code that a shell would give.
pub(super) fn code(status: ExitStatus) -> u8 {
    let own = status.code().map(|code| code as u8);
    own.or(status.signal().map(signals::exit_code)).unwrap_or(1)
}

/// Dies of the signal that the command got, if the app died of it too. A shell stops its loop only
/// if it sees that. SIGQUIT is left out, since it would dump the command's core.
pub(super) fn share_fate(status: ExitStatus) {
    if let Some(signal) = interruption()
        && was_interrupted(status)
        && signal != SIGQUIT
    {
        let _fatal = signals::reset(signal);
        _ = raise(signal);
    }
}
