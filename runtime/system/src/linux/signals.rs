//! Keeping clear of the host program's signals, and changing what a signal does to the command.

use std::ffi::c_int;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nix::sys::signal::{
    SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, raise, sigaction,
};

/// The exit code of a command whose output's reader has left.
pub const BROKEN_PIPE_CODE: u8 = exit_code(Signal::SIGPIPE as i32);

/// What a signal did before it was changed. Dropping this brings that back.
#[must_use]
pub struct Change {
    signal: Signal,
    before: SigAction,
}

impl Change {
    /// # Safety
    /// A function in `handler` must be async-signal-safe.
    unsafe fn new(signal: Signal, handler: SigHandler) -> Self {
        let action = SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty());
        // SAFETY: the handler is async-signal-safe. The old one is only put back, never called.
        let before = unsafe { sigaction(signal, &action) }.expect("the signal can be caught");
        Self { signal, before }
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        // SAFETY: the action was in force before, for this same signal.
        _ = unsafe { sigaction(self.signal, &self.before) };
    }
}

/// Has `handler` called on a signal. Gives `None` for a signal that is being ignored, as under
/// `nohup`: that one stays ignored, for the app too.
///
/// # Safety
/// A function in `handler` must be async-signal-safe.
pub(super) unsafe fn catch(signal: Signal, handler: SigHandler) -> Option<Change> {
    // SAFETY: the handler is async-signal-safe.
    let change = unsafe { Change::new(signal, handler) };
    (!matches!(change.before.handler(), SigHandler::SigIgn)).then_some(change)
}

/// Gives a signal its default effect.
pub(super) fn reset(signal: Signal) -> Change {
    // SAFETY: the default action has no function.
    unsafe { Change::new(signal, SigHandler::SigDfl) }
}

/// The exit code by which a shell says that a signal ended a process.
pub(super) const fn exit_code(signal: i32) -> u8 {
    (128 + signal) as u8
}

/// Makes Ctrl-C set `flag`, until the result is dropped. Every call must give the same flag.
pub fn catch_interrupts(flag: &'static AtomicBool) -> Option<Change> {
    static FLAG: OnceLock<&AtomicBool> = OnceLock::new();
    extern "C" fn interrupt(_: c_int) {
        if let Some(flag) = FLAG.get() {
            flag.store(true, Relaxed);
        }
    }
    _ = FLAG.set(flag);
    // SAFETY: the handler only uses atomics, which is async-signal-safe.
    unsafe { catch(Signal::SIGINT, SigHandler::Handler(interrupt)) }
}

/// The signals that a thread raises by its own doing, and a profiler's. They stay deliverable.
const OWN: [Signal; 7] = [
    Signal::SIGSEGV,
    Signal::SIGBUS,
    Signal::SIGFPE,
    Signal::SIGILL,
    Signal::SIGTRAP,
    Signal::SIGSYS,
    Signal::SIGPROF,
];

/// Gives the thread its signal mask back when dropped.
struct RestoreMask(SigSet);

impl Drop for RestoreMask {
    fn drop(&mut self) {
        _ = self.0.thread_set_mask();
    }
}

/// Runs `body` with the host's signals blocked. A thread that it starts keeps them blocked.
///
/// A program that waits for a signal blocks it in the threads that it knows of. It would be ended
/// by one that reached a thread of the driver.
pub fn blocked<T>(body: impl FnOnce() -> T) -> T {
    let mut others = SigSet::all();
    for signal in OWN {
        others.remove(signal);
    }
    let _restore = others
        .thread_swap_mask(SigmaskHow::SIG_BLOCK)
        .map(RestoreMask);
    body()
}

/// Runs a write that may meet a broken pipe, and discards the `SIGPIPE` that would end the program.
pub(super) fn without_sigpipe(write: impl FnOnce() -> io::Result<()>) {
    blocked(|| {
        let is_broken = write().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        // Not every broken pipe raises the signal. Raising it once more makes sure that the wait
        // ends, and a pending signal absorbs a second one.
        if is_broken && raise(Signal::SIGPIPE).is_ok() {
            _ = SigSet::from(Signal::SIGPIPE).wait();
        }
    });
}
