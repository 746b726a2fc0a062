//! Keeping clear of the host program's signals.

use std::io;

use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};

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
pub(crate) fn blocked<T>(body: impl FnOnce() -> T) -> T {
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
