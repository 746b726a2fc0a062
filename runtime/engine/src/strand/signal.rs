//! Tells running batches when to give up.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// The reasons for which a dispatch ends early. All its threads share one.
#[derive(Debug)]
pub(crate) struct StopSignal {
    has_failed: AtomicBool,
    is_halted: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl StopSignal {
    /// `is_halted` is the pool's flag, which ends all of its dispatches.
    pub fn new(is_halted: Arc<AtomicBool>, deadline: Option<Instant>) -> Self {
        Self {
            has_failed: false.into(),
            is_halted,
            deadline,
        }
    }

    /// Stops the other threads, because one has failed.
    pub fn fail(&self) {
        self.has_failed.store(true, Relaxed);
    }

    pub fn must_stop(&self) -> bool {
        self.has_failed.load(Relaxed) || self.is_halted.load(Relaxed) || self.is_late()
    }

    pub fn is_late(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }
}
