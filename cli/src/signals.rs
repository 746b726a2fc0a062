//! Changes what a signal does to the command, for as long as a guard lives.

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

/// What a signal did before it was changed. Dropping this brings that back.
#[must_use]
pub(crate) struct Change {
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
pub(crate) unsafe fn catch(signal: Signal, handler: SigHandler) -> Option<Change> {
    // SAFETY: the handler is async-signal-safe.
    let change = unsafe { Change::new(signal, handler) };
    (!matches!(change.before.handler(), SigHandler::SigIgn)).then_some(change)
}

/// Gives a signal its default effect.
pub(crate) fn reset(signal: Signal) -> Change {
    // SAFETY: the default action has no function.
    unsafe { Change::new(signal, SigHandler::SigDfl) }
}

/// The exit code by which a shell says that a signal ended a process.
pub(crate) fn exit_code(signal: i32) -> u8 {
    (128 + signal) as u8
}
