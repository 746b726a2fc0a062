//! Descriptor 2.
//!
//! Nothing here is thread-local: the C library aborts if it cannot allocate a thread's copy, and
//! one of the messages is that memory has run out.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use super::signals::without_sigpipe;
use crate::stderr::Destination;

/// Whether standard error was open before the driver opened any file. Such a file would take a
/// closed descriptor's number, and then get the messages.
// SAFETY: this only reads the descriptor's flags.
static IS_OPEN: LazyLock<bool> =
    LazyLock::new(|| unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } >= 0);

/// To be called before the driver opens any file.
pub fn remember() {
    LazyLock::force(&IS_OPEN);
}

/// Writes text, or drops it if it cannot be written. This takes no lock and no memory, so a signal
/// handler may call it.
pub fn write(text: &str) {
    if let Some(mut stderr) = borrow() {
        without_sigpipe(|| stderr.write_all(text.as_bytes()));
    }
}

/// Where standard error leads now, unless it is closed.
pub fn destination() -> Option<Destination> {
    let metadata = borrow()?.metadata().ok()?;
    Some(Destination {
        device: metadata.dev(),
        file: metadata.ino(),
    })
}

fn borrow() -> Option<ManuallyDrop<File>> {
    // SAFETY: the descriptor is only borrowed, and any use of a closed one just fails.
    IS_OPEN.then(|| ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }))
}
