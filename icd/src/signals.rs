//! Keeping clear of the host program's signals.

use std::io;
use std::mem::MaybeUninit;

use libc::{c_int, sigset_t};

/// Those that a thread raises by its own doing, and a profiler's.
const OWN: [c_int; 7] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGSYS,
    libc::SIGPROF,
];

/// The set that `fill` makes.
fn set(fill: unsafe extern "C" fn(*mut sigset_t) -> c_int) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: a set is plain data, and each caller passes a function that only writes one.
    unsafe {
        fill(set.as_mut_ptr());
        set.assume_init()
    }
}

/// Runs `body`, and any thread that it starts, where the host's signals are not delivered. A
/// program that waits for a signal blocks it in the threads that it knows of, and would be ended by
/// one that reached the driver's.
pub(crate) fn blocked<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(sigset_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: this is the mask that the thread had.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
        }
    }
    let (mut others, mut old) = (set(libc::sigfillset), Restore(set(libc::sigemptyset)));
    // SAFETY: both sets are initialised.
    unsafe {
        OWN.into_iter()
            .for_each(|signal| _ = libc::sigdelset(&mut others, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &others, &mut old.0);
    }
    body()
}

/// A write to a broken pipe raises a signal that ends most programs. This holds it back, and then
/// discards it.
pub(crate) fn without_sigpipe(write: impl FnOnce() -> io::Result<()>) {
    blocked(|| {
        if write().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            let (mut pipe, pending) = (set(libc::sigemptyset), set(libc::sigpending));
            // SAFETY: both sets are initialised, and the signal is only waited for when it is
            // pending.
            unsafe {
                if libc::sigismember(&pending, libc::SIGPIPE) == 1 {
                    libc::sigaddset(&mut pipe, libc::SIGPIPE);
                    libc::sigwait(&pipe, &mut 0);
                }
            }
        }
    });
}
