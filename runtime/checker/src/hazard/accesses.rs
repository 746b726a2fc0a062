//! The accesses that a later command may still conflict with, by page.

use std::sync::Arc;

use hornito_ir::SiteId;
use rustc_hash::FxHashMap;

use super::clock::Stamp;
use super::footprint::{Bits, Mode};
use super::stages::Stages;
use crate::scene::Scene;

/// A command, or the part of one that runs in one stage.
#[derive(Clone, Debug)]
pub struct Command {
    /// What findings call it.
    pub name: String,
    /// The number of its queue, below [`MOST_QUEUES`](super::MOST_QUEUES).
    pub queue: usize,
    /// The number of its submission, among all those of the device.
    pub submission: u64,
    /// A single stage.
    pub stage: Stages,
}

/// A command that has run.
pub(super) struct Actor {
    pub command: Command,
    pub stamp: Stamp,
    pub scene: Option<Scene>,
}

/// The bytes of a page that one instruction of a command touched in one way.
pub(super) struct PageAccess {
    pub(crate) actor: Arc<Actor>,
    pub mode: Mode,
    pub site: Option<SiteId>,
    pub bits: Arc<Bits>,
}

impl PageAccess {
    /// Whether a command that conflicts with `earlier` and is ordered after this access needs no
    /// look at `earlier`.
    fn supersedes(&self, earlier: &Self) -> bool {
        let own = &self.actor.command;
        let other = &earlier.actor.command;
        self.mode == Mode::Write
            || (self.mode == earlier.mode && own.queue == other.queue && own.stage == other.stage)
    }
}

/// A byte keeps its last write, and since then the last read of each queue and stage.
#[derive(Default)]
pub(super) struct Accesses(FxHashMap<u64, Vec<PageAccess>>);

impl Accesses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn on_page(&self, page: u64) -> &[PageAccess] {
        self.0.get(&page).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = &PageAccess> {
        self.0.values().flatten()
    }

    pub fn insert(&mut self, page: u64, access: PageAccess) {
        let accesses = self.0.entry(page).or_default();
        accesses.retain_mut(|earlier| {
            if Arc::ptr_eq(&earlier.actor, &access.actor) || !access.supersedes(earlier) {
                return true;
            }
            let rest = earlier.bits.without(&access.bits);
            if rest.is_empty() {
                return false;
            }
            if rest != *earlier.bits {
                *Arc::make_mut(&mut earlier.bits) = rest;
            }
            true
        });
        accesses.push(access);
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Actor) -> bool) {
        self.0.retain(|_, accesses| {
            accesses.retain(|access| is_kept(&access.actor));
            !accesses.is_empty()
        });
    }
}
