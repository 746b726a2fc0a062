//! Logging to the host program's standard error.
//!
//! Nothing here is thread-local: the C library aborts if it cannot allocate a thread's copy, and
//! one of the messages is that memory has run out.

use std::fmt::Display;
use std::sync::Once;

use hornito_system::{exit, stderr};
use hornito_tools::settings::Settings;

/// Writes a message under Hornito's name, or drops it if it cannot be written.
pub(super) fn show(message: impl Display) {
    stderr::write(&format!("hornito: {message}\n"));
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
        // The logger, the settings and later the threads live as long as the process.
        exit::keep_library_loaded();
        stderr::remember();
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
