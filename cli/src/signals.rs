//! What the command does when it gets a signal.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

pub(crate) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What a signal did before it was changed. Dropping this brings that back.
#[must_use]
pub(crate) struct Change(c_int, libc::sigaction);

/// Has `handler` called on a signal. One that is being ignored stays so, for the app too.
///
/// # Safety
/// The handler must do nothing that a signal's handler must not.
pub(crate) unsafe fn catch(signal: c_int, handler: Handler) -> Change {
    let change = remember(signal);
    if change.1.sa_sigaction != libc::SIG_IGN {
        let mut action = change.1;
        (action.sa_sigaction, action.sa_flags) =
            (handler as usize, libc::SA_SIGINFO | libc::SA_RESTART);
        // SAFETY: the flags suit the handler's type, and the caller vouches for the handler.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }
    change
}

/// Gives a signal its usual effect.
pub(crate) fn reset(signal: c_int) -> Change {
    let change = remember(signal);
    // SAFETY: no handler is involved.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    change
}

fn remember(signal: c_int) -> Change {
    // SAFETY: all zeros are a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        Change(signal, action)
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        // SAFETY: the action came from `sigaction`.
        unsafe { libc::sigaction(self.0, &self.1, ptr::null_mut()) };
    }
}
