//! The flags from which coverage is worked out.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Which of a module's *points* some invocation has passed. All shaders of the module share one.
///
/// A point is an edge of a branch, or the start of a function. Its number is the position of a word
/// in the module: the operand that names the edge's target, or the first word of the `OpFunction`.
///
/// A flag is never cleared. So any stage may leave out the probe of a point that has been reached,
/// whatever other threads do meanwhile.
pub struct Reached {
    flags: Box<[AtomicBool]>,
    has_news: AtomicBool,
}

impl Reached {
    /// Stands where there is no point to reach. It counts as reached from the start.
    pub const NO_POINT: u32 = 0;

    /// For a module of so many words. That nothing has been reached is its first news.
    pub fn new(words: usize) -> Self {
        let flag = |point| AtomicBool::new(point == Self::NO_POINT as usize);
        Self {
            flags: (0..words).map(flag).collect(),
            has_news: true.into(),
        }
    }

    /// Whether `point` has been reached.
    #[inline]
    pub fn has(&self, point: u32) -> bool {
        self.flags[point as usize].load(Relaxed)
    }

    /// Takes note that `point` has been reached.
    #[inline]
    pub fn set(&self, point: u32) {
        // Reading first keeps threads from taking the cache line from each other.
        if !self.has(point) {
            self.flags[point as usize].store(true, Relaxed);
            self.has_news.store(true, Release);
        }
    }

    /// Whether anything has changed since the last call.
    pub fn take_news(&self) -> bool {
        self.has_news.load(Relaxed) && self.has_news.swap(false, Acquire)
    }
}

impl fmt::Debug for Reached {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Reached").finish_non_exhaustive()
    }
}
