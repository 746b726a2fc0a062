//! Ctrl-C. Windows gives each such event a thread of its own, so the driver's threads get none.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use windows_sys::Win32::System::Console::{CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

/// As on Linux, where it stands for `SIGPIPE`.
pub const BROKEN_PIPE_CODE: u8 = 141;

/// Gives whether it has dealt with an event. If not, the handler before it is asked.
type Handler = extern "system" fn(event: u32) -> BOOL;

/// A handler of the console's events, which is removed when this is dropped.
#[must_use]
pub struct Change(Handler);

impl Change {
    pub(super) fn new(handler: Handler) -> Self {
        // SAFETY: the handler is a safe function.
        unsafe { SetConsoleCtrlHandler(Some(handler), true.into()) };
        Self(handler)
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        // SAFETY: this only removes the handler.
        unsafe { SetConsoleCtrlHandler(Some(self.0), false.into()) };
    }
}

pub fn catch_interrupts(flag: &'static AtomicBool) -> Option<Change> {
    static FLAG: OnceLock<&AtomicBool> = OnceLock::new();
    extern "system" fn interrupt(event: u32) -> BOOL {
        let flag = FLAG.get().filter(|_| event == CTRL_C_EVENT);
        flag.inspect(|flag| flag.store(true, Relaxed))
            .is_some()
            .into()
    }
    _ = FLAG.set(flag);
    Some(Change::new(interrupt))
}

pub fn blocked<T>(body: impl FnOnce() -> T) -> T {
    body()
}
