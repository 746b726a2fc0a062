//! What a caller asks the engine to run.

use std::time::Duration;

use crate::launch::Launch;
use crate::watcher::Watcher;

/// A launch, with its time limit and those who watch it.
pub struct Job<'a> {
    pub launch: Launch<'a>,
    pub timeout: Option<Duration>,
    /// Without one, the program's probes do nothing.
    pub watcher: Option<&'a dyn Watcher>,
}
