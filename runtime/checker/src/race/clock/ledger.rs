//! What the workers of a dispatch must agree on. Shaders that synchronise by whole barriers alone
//! seldom need it.

use std::cell::{RefCell, RefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use hornito_ir::Track;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cast::Cast;
use super::flush::Flushes;
use super::graph::{Graph, NodeId};
use super::handover::Sequences;
use crate::race::first_write::FirstWrites;
use crate::race::history::Histories;

/// Long enough for another worker to pass through a short critical section.
const PAUSE: Duration = Duration::from_micros(50);

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) graph: Graph,
    /// What has been released to the whole device through each atomic.
    pub(super) sequences: Sequences,
    /// By the number of the workgroup.
    pub(super) flushes: FxHashMap<(u32, Track), Flushes>,
    pub(crate) histories: Histories,
    /// Those of buffers and images.
    pub first_writes: FirstWrites,
    /// The pairs of racers that have been seen to race. More of the same are not worth a long
    /// search.
    pub(crate) refuted: FxHashSet<[u32; 2]>,
}

/// A worker's way to the ledger. It takes the lock at first need, and keeps it until it is closed,
/// so that a probe locks once for all its lanes.
pub(crate) struct Desk<'a> {
    cast: &'a Cast,
    lock: RefCell<Option<MutexGuard<'a, Ledger>>>,
}

impl<'a> Desk<'a> {
    pub(super) fn new(cast: &'a Cast) -> Self {
        Self {
            cast,
            lock: RefCell::new(None),
        }
    }

    /// Panics if an earlier result is still alive.
    pub fn open(&self) -> RefMut<'_, Ledger> {
        let acquire = || {
            self.cast.ledger.try_lock().unwrap_or_else(|_| {
                self.cast.waiting.fetch_add(1, Relaxed);
                let lock = self.cast.ledger.lock();
                self.cast.waiting.fetch_sub(1, Relaxed);
                lock.unwrap_or_else(PoisonError::into_inner)
            })
        };
        RefMut::map(self.lock.borrow_mut(), |lock| {
            &mut **lock.get_or_insert_with(acquire)
        })
    }

    #[inline(always)]
    pub fn close(&mut self) {
        *self.lock.get_mut() = None;
    }

    /// Closes the desk, and leaves the ledger to any worker that waits for it.
    ///
    /// Invocations that spin on an atomic would otherwise keep out the very worker that they wait
    /// for.
    pub fn stand_back(&mut self) {
        self.close();
        if self.cast.waiting.load(Relaxed) > 0 {
            std::thread::sleep(PAUSE);
        }
    }

    /// A node with the facts of both.
    pub(super) fn join(&self, one: NodeId, other: NodeId) -> NodeId {
        if one == other || one.min(other) == NodeId::EMPTY {
            one.max(other)
        } else {
            self.open().graph.join(one, other)
        }
    }
}
