//! Runs an app in the command's [job](super::job). The console tells both of Ctrl-C by itself.

use std::ffi::OsStr;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::process::{self, Child, ChildStdout, Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_SUSPEND_RESUME};
use windows_sys::core::BOOL;

pub use super::job::ProcessTree;
use super::signals::Change;
use super::{job, owned};

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtSuspendProcess(process: HANDLE) -> NTSTATUS;
    pub(super) fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// As on Linux, where it stands for `SIGINT`.
const INTERRUPTED_CODE: u8 = 130;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[must_use]
pub struct SignalsPassedOn {
    _change: Change,
}

pub fn pass_signals_on() -> SignalsPassedOn {
    extern "system" fn live_on(event: u32) -> BOOL {
        let is_key = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
        IS_INTERRUPTED.fetch_or(is_key, SeqCst);
        is_key.into()
    }
    SignalsPassedOn {
        _change: Change::new(live_on),
    }
}

/// The system itself tries only `.exe`, and `npm` is `npm.cmd`. The working directory comes after
/// `PATH`, so that a file there cannot stand in for an installed program.
pub fn command(program: &OsStr) -> Command {
    let found = which::which(program).or_else(|_| which::which(Path::new(".").join(program)));
    Command::new(found.as_deref().map_or(program, Path::as_os_str))
}

pub fn run(app: &mut Command, attend: impl FnOnce(&mut Child)) -> io::Result<ExitStatus> {
    job::tie_to_command(true);
    let status = app.spawn().and_then(|mut child| {
        attend(&mut child);
        child.wait()
    });
    // What the app has left running, such as a build server, may live on.
    job::tie_to_command(false);
    status
}

pub fn interruption() -> Option<u8> {
    IS_INTERRUPTED.load(SeqCst).then_some(INTERRUPTED_CODE)
}

pub fn violent_end(status: ExitStatus) -> Option<String> {
    /// The codes of the system's own exceptions, such as an access violation.
    const EXCEPTIONS: std::ops::Range<u32> = 0xc000_0000..0xc001_0000;
    let code = status
        .code()
        .filter(|&code| code != STATUS_CONTROL_C_EXIT)? as u32;
    EXCEPTIONS
        .contains(&code)
        .then(|| format!("exception {code:#010X}"))
}

/// A code has 32 bits here. Its lowest byte could be 0, so one that does not fit becomes 1.
pub fn code(status: ExitStatus) -> u8 {
    status
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1)
}

/// Exits with the app's code, if [`code`] could not hold that.
pub fn share_fate(status: ExitStatus) {
    if let Some(code) = status.code().filter(|&code| u8::try_from(code).is_err()) {
        process::exit(code);
    }
}

#[must_use]
pub struct Paused<'a> {
    _app: &'a mut Child,
    processes: Vec<OwnedHandle>,
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        for process in &self.processes {
            // SAFETY: the handle is open.
            unsafe { NtResumeProcess(process.as_raw_handle()) };
        }
    }
}

pub fn pause(app: &mut Child) -> Paused<'_> {
    // SAFETY: the handle is new.
    let suspend = |id| unsafe {
        let process = owned(OpenProcess(PROCESS_SUSPEND_RESUME, 0, id)).ok()?;
        (NtSuspendProcess(process.as_raw_handle()) == 0).then_some(process)
    };
    Paused {
        _app: app,
        processes: job::descendants().into_iter().filter_map(suspend).collect(),
    }
}

/// The bytes that wait in a pipe, or `None` if it has ended.
fn peek(pipe: &ChildStdout) -> Option<usize> {
    let mut bytes = 0;
    let none: *mut u32 = ptr::null_mut();
    // SAFETY: the call is given no buffer, and writes one number.
    let is_open =
        unsafe { PeekNamedPipe(pipe.as_raw_handle(), none.cast(), 0, none, &mut bytes, none) };
    (is_open != 0).then_some(bytes as usize)
}

/// A pipe can be waited for only by reading it.
pub fn has_output(pipe: &ChildStdout, longest: Duration) -> bool {
    let start = Instant::now();
    while peek(pipe) == Some(0) {
        if start.elapsed() >= longest {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}

pub fn unread_output(pipe: &ChildStdout) -> usize {
    peek(pipe).unwrap_or(0)
}
