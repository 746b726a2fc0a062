//! Finds an atomic that may come before its word has a value.
//!
//! Atomics do not race with each other. Yet if an atomic store is what first defines a word, an
//! update that nothing orders after that store may find the word undefined. That it came later in
//! this run is luck.

use hornito_ir::SiteId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clock::{Answer, Moment, Stage, Viewpoint};

/// The bytes of one atomic access.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    /// Where the host has them.
    pub address: usize,
    pub is_unwritten: bool,
}

/// The atomic stores that may have been the first write to each address.
#[derive(Default)]
pub(crate) struct FirstWrites(FxHashMap<usize, SmallVec<[FirstStore; 1]>>);

#[derive(Clone, Copy)]
pub(crate) struct FirstStore {
    pub site: SiteId,
    pub moment: Moment,
}

impl FirstWrites {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// An invocation stores a value that does not depend on the old one.
    pub fn give(
        &mut self,
        location: Location,
        site: SiteId,
        viewpoint: Viewpoint,
        stage: &Stage<'_>,
    ) {
        let store = FirstStore {
            site,
            moment: viewpoint.moment,
        };
        if location.is_unwritten {
            self.0.entry(location.address).or_default().push(store);
        } else if let Some(stores) = self.0.get_mut(&location.address) {
            // A store that follows another is never the first.
            let mut recent = stores.iter().rev().take(stage.invocations as usize);
            if !recent.any(|earlier| stage.plainly_precedes(earlier.moment, viewpoint)) {
                stores.push(store);
            }
        }
    }

    /// An invocation loads or updates the value. Gives the first store, unless it or another
    /// happens before the viewpoint. An address is reported once.
    pub fn need(
        &mut self,
        location: Location,
        viewpoint: Viewpoint,
        stage: &Stage<'_>,
    ) -> Option<FirstStore> {
        let (&first, others) = self.0.get(&location.address)?.split_first()?;
        let precedes = |store: &FirstStore| {
            stage.precedes(store.moment, viewpoint, usize::MAX) != Some(Answer::No)
        };
        if precedes(&first) || others.iter().rev().any(precedes) {
            return None;
        }
        self.0.remove(&location.address);
        Some(first)
    }
}
