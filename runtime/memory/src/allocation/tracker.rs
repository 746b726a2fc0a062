//! Lets someone, such as the checker, keep state with an allocation and hear of the transfers that
//! reach it.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::{Memory, MemoryRange};

/// Follows one allocation, and is dropped with it. Shaders' accesses are not transfers.
pub trait Tracker: Any + Debug + Send + Sync {
    /// A transfer reads or writes `bytes`.
    fn transfer(&self, bytes: &MemoryRange, writes: bool);

    /// A transfer overwrites `target` with as many bytes of `source`, which may be of another
    /// allocation.
    fn copy(&self, target: &MemoryRange, source: &MemoryRange);

    /// Whether it must hear through [`Self::derive`] of what a transfer computes from `bytes`.
    fn follows(&self, bytes: &MemoryRange) -> bool;

    /// A transfer has computed the texel `target` from the texel `source`, which may be of another
    /// allocation.
    fn derive(&self, target: &MemoryRange, source: &MemoryRange);
}

impl Memory {
    /// The allocation's tracker, which is made on first use. Panics if it has one of another type.
    pub fn tracker<T: Tracker + Default>(&self) -> Arc<T> {
        let tracker: Arc<dyn Any + Send + Sync> =
            self.tracker.get_or_init(|| Arc::new(T::default())).clone();
        tracker
            .downcast()
            .expect("an allocation has one type of tracker")
    }
}

impl MemoryRange {
    /// The tracker of its allocation, if that has one.
    #[inline]
    pub(crate) fn tracker(&self) -> Option<&dyn Tracker> {
        self.memory.tracker.get().map(|tracker| &**tracker)
    }

    /// Tells the tracker of a transfer's access to `len` bytes at `offset`.
    #[inline]
    pub(crate) fn note_transfer(&self, offset: usize, len: usize, writes: bool) {
        if let Some(tracker) = self.tracker() {
            tracker.transfer(&self.slice(offset as u64, len as u64), writes);
        }
    }

    /// Tells both trackers that as much of `source` as fits is copied here.
    #[inline]
    pub(super) fn note_copy(&self, source: &Self) {
        source.note_transfer(0, self.len, false);
        if let Some(tracker) = self.tracker() {
            tracker.copy(&self.slice(0, source.size()), source);
        }
    }
}
