//! Runs an app so that signals reach it as if the command were not in between.

use std::ffi::{OsStr, c_int, c_void};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, ExitStatus};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use nix::libc::{SI_KERNEL, siginfo_t};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigHandler, kill, killpg, raise};
use nix::unistd::Pid;
use rustix::event::{PollFd, PollFlags, poll};

use super::signals;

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

/// Signals have their earlier effects again once this is dropped.
#[must_use]
pub struct SignalsPassedOn {
    _changes: Vec<signals::Change>,
}

/// Until the result is dropped, signals go to the app, and the command lives on to give its
/// summary.
pub fn pass_signals_on() -> SignalsPassedOn {
    let mut changes = Vec::new();
    for signal in ENDING.into_iter().chain([SIGUSR1, SIGUSR2]) {
        // SAFETY: the handler only uses atomics and `kill`, which are async-signal-safe.
        changes.extend(unsafe { signals::catch(signal, SigHandler::SigAction(pass_on)) });
    }
    // While SIGCHLD is ignored, as some supervisors leave it, the kernel throws the app's exit
    // status away.
    changes.push(signals::reset(SIGCHLD));
    SignalsPassedOn { _changes: changes }
}

/// The program that a shell would start for this name.
pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// Starts the app, calls `attend` with it, and waits for its end.
pub fn run(app: &mut Command, attend: impl FnOnce(&mut Child)) -> io::Result<ExitStatus> {
    // SIGKILL cannot be passed on, so the kernel is told to kill the app when the command dies.
    // SAFETY: this is a bare system call, which a forked process may make.
    unsafe { app.pre_exec(|| Ok(_ = set_pdeathsig(SIGKILL))) };
    let mut child = app.spawn()?;
    APP.store(child.id() as i32, SeqCst);
    // A signal may have come while the app was starting.
    if let Some(signal) = received() {
        signal_app(signal);
    }
    attend(&mut child);
    let status = child.wait();
    APP.store(0, SeqCst);
    status
}

/// The signal that has asked the command to end, if one has.
fn received() -> Option<Signal> {
    Signal::try_from(RECEIVED.load(SeqCst)).ok()
}

/// If the command has been asked to end, the exit code that says so.
pub fn interruption() -> Option<u8> {
    received().map(|signal| signals::exit_code(signal as i32))
}

/// What ended the app, such as `signal 11 (SIGSEGV)`, unless it exited or the user knows already.
pub fn violent_end(status: ExitStatus) -> Option<String> {
    let is_news = status.signal()? != SIGPIPE as i32 && !was_interrupted(status);
    is_news.then(|| status.to_string().replace(':', ""))
}

/// Whether the app died of the signal that asked the command to end.
fn was_interrupted(status: ExitStatus) -> bool {
    received().is_some_and(|signal| status.signal() == Some(signal as c_int))
}

/// The exit code that a shell would give.
pub fn code(status: ExitStatus) -> u8 {
    let own = status.code().map(|code| code as u8);
    own.or(status.signal().map(signals::exit_code)).unwrap_or(1)
}

/// Dies of the signal that the command got, if the app died of it too. A shell stops its loop only
/// if it sees that. SIGQUIT is left out, since it would dump the command's core.
pub fn share_fate(status: ExitStatus) {
    if let Some(signal) = received()
        && was_interrupted(status)
        && signal != SIGQUIT
    {
        let _fatal = signals::reset(signal);
        _ = raise(signal);
    }
}

/// The app goes on once this is dropped.
#[must_use]
pub struct Paused<'a> {
    app: &'a mut Child,
    _fatal: signals::Change,
}

impl Paused<'_> {
    fn signal(&mut self, signal: Signal) {
        // Once the app has been waited for, its id may be another's.
        if matches!(self.app.try_wait(), Ok(None)) {
            _ = kill(Pid::from_raw(self.app.id() as i32), signal);
        }
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.signal(SIGCONT);
    }
}

/// Stops the app, if it still runs.
pub fn pause(app: &mut Child) -> Paused<'_> {
    let mut paused = Paused {
        app,
        // A paused app cannot answer a request to end, so the command must.
        _fatal: signals::reset(SIGTERM),
    };
    paused.signal(SIGSTOP);
    paused
}

/// Whether a read would return at once, now or within `longest`.
pub fn has_output(pipe: &ChildStdout, longest: Duration) -> bool {
    let mut pipes = [PollFd::new(pipe, PollFlags::IN)];
    poll(&mut pipes, longest.try_into().ok().as_ref()) == Ok(1)
}

/// The bytes that wait in a pipe.
pub fn unread_output(pipe: &ChildStdout) -> usize {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize
}

/// An app and all that it starts, apart from the command's other processes.
pub struct ProcessTree(Pid);

impl ProcessTree {
    /// To be called before the app is started.
    pub fn prepare(app: &mut Command) {
        app.process_group(0);
    }

    /// To be called right after it has been started.
    pub fn of(app: &Child) -> io::Result<Self> {
        Ok(Self(Pid::from_raw(app.id() as i32)))
    }

    /// Ends all of the processes at once.
    pub fn kill(&self) {
        _ = killpg(self.0, SIGKILL);
    }
}
