//! The host program's standard error, which it may have closed, or piped to a reader that has gone.

use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

/// Drops what cannot be written.
pub(crate) struct Stderr;

impl Stderr {
    /// The answer is fixed by the first call, which must precede the opening of any file: a new file would take the
    /// closed descriptor's number, and then get the messages.
    pub fn is_open() -> bool {
        // SAFETY: this only reads the descriptor's flags.
        static IS_OPEN: LazyLock<bool> =
            LazyLock::new(|| unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } >= 0);
        *IS_OPEN
    }
}

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if Self::is_open() {
            without_sigpipe(|| io::stderr().write_all(bytes));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A write to a broken pipe raises a signal that ends most programs. This holds it back, and then discards it.
fn without_sigpipe(write: impl FnOnce() -> io::Result<()>) {
    let [mut pipe, mut old, mut pending] = [MaybeUninit::<libc::sigset_t>::zeroed(); 3];
    // SAFETY: the sets are initialised before they are read, and the thread's mask is restored. The signal is only
    // waited for when it is pending.
    unsafe {
        libc::sigemptyset(pipe.as_mut_ptr());
        libc::sigaddset(pipe.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, pipe.as_ptr(), old.as_mut_ptr());
        if write().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
            && libc::sigpending(pending.as_mut_ptr()) == 0
            && libc::sigismember(pending.as_ptr(), libc::SIGPIPE) == 1
        {
            libc::sigwait(pipe.as_ptr(), &mut 0);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), std::ptr::null_mut());
    }
}
