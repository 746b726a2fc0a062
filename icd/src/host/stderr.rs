//! Logging to the host program's standard error, which it may have closed, or piped to a reader
//! that has gone.
//!
//! Nothing here is thread-local: the C library aborts if it cannot allocate a thread's copy, and
//! one of the messages is that memory has run out.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::{LazyLock, Once};

use hornito_tools::policy::Destination;
use hornito_tools::settings::Settings;

use super::signals::without_sigpipe;

/// Whether standard error was open before the driver opened any file. Such a file would take a
/// closed descriptor's number, and then get the messages.
// SAFETY: this only reads the descriptor's flags.
static IS_OPEN: LazyLock<bool> =
    LazyLock::new(|| unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } >= 0);

/// Writes a message under Hornito's name, or drops it if it cannot be written.
pub(super) fn show(message: impl Display) {
    write(&format!("hornito: {message}\n"));
}

/// Writes text as it is. This takes no lock and no memory, so a signal handler may call it.
pub(super) fn write(text: &str) {
    if let Some(mut stderr) = borrow() {
        without_sigpipe(|| stderr.write_all(text.as_bytes()));
    }
}

/// The file, pipe or terminal that standard error leads to.
pub(super) fn destination() -> Option<Destination> {
    let metadata = borrow()?.metadata().ok()?;
    Some(Destination {
        device: metadata.dev(),
        inode: metadata.ino(),
    })
}

fn borrow() -> Option<ManuallyDrop<File>> {
    // SAFETY: the descriptor is only borrowed, and any use of a closed one just fails.
    IS_OPEN.then(|| ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }))
}

struct Logger(env_filter::Filter);

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        self.0.enabled(metadata)
    }

    fn log(&self, record: &log::Record) {
        if self.0.matches(record) {
            let level = if record.level() == log::Level::Warn {
                "warning"
            } else {
                record.level().as_str()
            };
            show(format_args!("{}: {}", level.to_lowercase(), record.args()));
        }
    }

    fn flush(&self) {}
}

/// Starts the logger, on the first call.
pub(crate) fn init_logging() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        LazyLock::force(&IS_OPEN);
        let filter = env_filter::Builder::new()
            .filter_level(log::LevelFilter::Warn)
            .parse(&Settings::get().log)
            .build();
        let level = filter.filter();
        // This fails only where the library is linked into a program with a logger, which then gets
        // the messages.
        if log::set_logger(Box::leak(Box::new(Logger(filter)))).is_ok() {
            log::set_max_level(level);
        }
    });
}
