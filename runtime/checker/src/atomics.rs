//! What atomics mean beyond their access: they carry releases, and they may come before a word's
//! first value.
//!
//! Atomics do not race with each other. Yet if an atomic store is what first defines a word, an
//! update that nothing orders after that store may find the word undefined. That it came later in
//! this run is luck.

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::{FirstWrite, Handover, SiteId, Space, Touch};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clock::{Answer, Moment, Stage, Viewpoint, Visit};
use super::inspection::Defect;
use super::inspector::Inspector;

/// The bytes of one atomic access.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    /// Where the host has them.
    pub address: usize,
    pub is_unwritten: bool,
}

/// The atomic stores that may have been the first write to each address.
#[derive(Default)]
pub(crate) struct FirstWrites(FxHashMap<usize, SmallVec<[Store; 1]>>);

#[derive(Clone, Copy)]
struct Store {
    site: SiteId,
    moment: Moment,
}

impl FirstWrites {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn give(&mut self, location: Location, site: SiteId, viewpoint: Viewpoint, stage: &Stage<'_>) {
        let store = Store {
            site,
            moment: viewpoint.moment,
        };
        if location.is_unwritten {
            self.0.entry(location.address).or_default().push(store);
        } else if let Some(stores) = self.0.get_mut(&location.address) {
            let mut recent = stores.iter().rev().take(stage.invocations as usize);
            if !recent.any(|earlier| stage.plainly_precedes(earlier.moment, viewpoint)) {
                stores.push(store);
            }
        }
    }

    /// The first store, if neither it nor another happens before the viewpoint. An address is
    /// reported once.
    fn need(
        &mut self,
        location: Location,
        viewpoint: Viewpoint,
        stage: &Stage<'_>,
    ) -> Option<Store> {
        let stores = self.0.get(&location.address)?;
        let precedes =
            |store: &Store| stage.precedes(store.moment, viewpoint, usize::MAX) != Some(Answer::No);
        if precedes(&stores[0]) || stores[1..].iter().rev().any(precedes) {
            return None;
        }
        Some(self.0.remove(&location.address)?[0])
    }
}

impl Inspector<'_> {
    /// Comes before an atomic access, and before the shadows learn of it.
    #[inline(never)]
    pub(crate) fn before_atomic(&mut self, touch: Touch, event: Event<'_>) {
        let Some(clocks) = &self.clocks else { return };
        // The ledger must hear of the accesses to one atomic in the order in which they happen. So
        // the lock is taken here, and is kept over the access, until `hand_over` is done.
        if touch.space != Space::Shared && clocks.stage.orders.uses_atomics() {
            clocks.stage.desk.open();
        }
        if touch.first_write != FirstWrite::Unconcerned {
            self.follow_first_writes(touch, event);
        }
    }

    fn follow_first_writes(&mut self, touch: Touch, event: Event<'_>) {
        let is_shared = touch.space == Space::Shared;
        self.swap_first_writes(is_shared);
        for lane in event.active.lanes() {
            let Some(location) = self.locate_atomic(touch.space, touch.size, event, lane) else {
                continue;
            };
            let Some(clocks) = &self.clocks else { break };
            let (slot, index) = self.roster.seats[lane];
            let track = Touch {
                writes: true,
                ..touch
            }
            .track();
            let viewpoint = clocks.workgroups[usize::from(slot)].viewpoint(track, index.into());
            if touch.first_write == FirstWrite::Gives {
                self.first_writes
                    .give(location, event.site, viewpoint, &clocks.stage);
            } else if let Some(store) = self.first_writes.need(location, viewpoint, &clocks.stage) {
                let offset = event.args[1].at(lane);
                let defect = Defect::EarlyAtomic {
                    touch,
                    offset,
                    writer: self.roster.at(store.moment),
                };
                self.hit(
                    Kind::Uninitialized,
                    (event.site, Some(store.site)),
                    lane,
                    1,
                    defect,
                );
            }
        }
        self.swap_first_writes(is_shared);
    }

    /// Lends the inspector the device's table, in place of that of its shared memory, or gives it
    /// back.
    fn swap_first_writes(&mut self, is_shared: bool) {
        if let Some(clocks) = self.clocks.as_ref().filter(|_| !is_shared) {
            std::mem::swap(
                &mut self.first_writes,
                &mut clocks.stage.desk.open().first_writes,
            );
        }
    }

    /// Follows an atomic access, whose lanes went in ascending order.
    pub(crate) fn hand_over(&mut self, atomic: Handover, event: Event<'_>) {
        let mut visits = SmallVec::<[(usize, Visit); 4]>::new();
        for lane in event.active.lanes() {
            if let Some(Location { address, .. }) = self.locate_atomic(atomic.space, 1, event, lane)
            {
                let (slot, index) = self.roster.seats[lane];
                let has_written = event.args[2].at(lane) != 0;
                visits.push((
                    slot.into(),
                    Visit {
                        index: index.into(),
                        location: address,
                        has_written,
                    },
                ));
            }
        }
        let Some(clocks) = &mut self.clocks else {
            return;
        };
        for visits in visits.chunk_by(|one, other| one.0 == other.0) {
            clocks.hand_over(atomic, visits[0].0, visits.iter().map(|it| it.1));
        }
    }

    /// Gives `None` for an access that is out of bounds.
    fn locate_atomic(
        &mut self,
        space: Space,
        size: u8,
        event: Event<'_>,
        lane: usize,
    ) -> Option<Location> {
        match space {
            Space::Shared => self.shared_location(event, lane, size),
            _ => self.device_location(space, event, lane, size),
        }
    }
}
