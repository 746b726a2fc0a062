//! What a caller asks the engine to run.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::launch::Launch;
use crate::watcher::Watcher;

/// A launch, with its time limit and those who watch it.
pub struct Job<'a> {
    pub launch: Launch<'a>,
    pub timeout: Option<Duration>,
    /// Without one, the program's probes do nothing.
    pub watcher: Option<&'a dyn Watcher>,
    /// Without one, all batches run.
    pub stretch: Option<&'a Stretch>,
}

/// Some consecutive batches of a dispatch, by their numbers in the order in which they start.
#[derive(Debug)]
pub struct Stretch {
    start: u64,
    end: AtomicU64,
}

impl Stretch {
    pub fn new(batches: Range<u64>) -> Self {
        Self {
            start: batches.start,
            end: batches.end.into(),
        }
    }

    /// Lets the batches that are running finish, and no other start.
    pub fn cut_short(&self) {
        self.end.store(self.start, Relaxed);
    }

    pub(crate) fn batches(&self) -> Range<u64> {
        self.start..self.end.load(Relaxed)
    }
}
