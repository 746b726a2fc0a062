//! What atomics mean beyond their access: they carry releases, and they may come before a word's
//! first value.

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::{FirstWrite, Handover, Space, Touch};
use smallvec::SmallVec;

use super::Inspector;
use super::access::{BatchAccess, Pointer};
use crate::inspection::{Defect, HitKey};
use crate::race::{Location, Visit};

impl Inspector<'_> {
    /// Comes before an atomic access, and before the shadows learn of it.
    #[inline(never)]
    pub(super) fn before_atomic(&mut self, access: &BatchAccess<'_>) {
        let Some(clocks) = &self.clocks else { return };
        let is_on_device = access.touch.space != Space::Shared;
        // The ledger must hear of the accesses to one atomic in the order in which they happen. So
        // the lock is taken here, and is kept over the access, until `hand_over` is done.
        if is_on_device && clocks.stage.orders.uses_atomics() {
            clocks.stage.desk.open();
        }
        if access.touch.first_write == FirstWrite::Unconcerned {
            return;
        }
        if is_on_device {
            self.swap_first_writes();
            self.follow_first_writes(access);
            self.swap_first_writes();
        } else {
            self.follow_first_writes(access);
        }
    }

    /// Lends the inspector the table of buffers and images in place of that of its shared memory,
    /// or gives it back.
    fn swap_first_writes(&mut self) {
        if let Some(clocks) = &self.clocks {
            let mut ledger = clocks.stage.desk.open();
            std::mem::swap(&mut self.first_writes, &mut ledger.first_writes);
        }
    }

    fn follow_first_writes(&mut self, access: &BatchAccess<'_>) {
        let BatchAccess { touch, site, .. } = *access;
        let track = Touch {
            writes: true,
            ..touch
        }
        .track();
        for lane in access.active.lanes() {
            let pointer = access.pointer(lane);
            let Some(location) = self.locate_atomic(touch.space, lane, pointer, touch.size) else {
                continue;
            };
            let Some(clocks) = &self.clocks else { return };
            let clock = &clocks.workgroups[self.roster.slot(lane)];
            let viewpoint = clock.viewpoint(track, self.roster.index(lane));
            if touch.first_write == FirstWrite::Gives {
                self.first_writes
                    .give(location, site, viewpoint, &clocks.stage);
            } else if let Some(store) = self.first_writes.need(location, viewpoint, &clocks.stage) {
                let defect = Defect::EarlyAtomic {
                    touch,
                    offset: pointer.offset,
                    writer: self.roster.at(store.moment),
                };
                let key = HitKey::new(Kind::Uninitialized, site).with_other(Some(store.site));
                self.hit(key, lane, 1, defect);
            }
        }
    }

    /// Follows an atomic access, whose lanes went in ascending order.
    pub(super) fn hand_over(&mut self, atomic: Handover, event: Event<'_>) {
        let has_written = event.args[2];
        let mut visits = SmallVec::<[Visit; 4]>::new();
        for lane in event.active.lanes() {
            if let Some(location) =
                self.locate_atomic(atomic.space, lane, Pointer::of(event, lane), 1)
            {
                visits.push(Visit {
                    slot: self.roster.slot(lane),
                    index: self.roster.index(lane),
                    location: location.address,
                    has_written: has_written.at(lane) != 0,
                });
            }
        }
        let Some(clocks) = &mut self.clocks else {
            return;
        };
        for of_one_workgroup in visits.chunk_by(|one, other| one.slot == other.slot) {
            clocks.hand_over(atomic, of_one_workgroup);
        }
        let has_failed = atomic.writes && !visits.iter().any(|visit| visit.has_written);
        if has_failed {
            clocks.stage.desk.stand_back();
        }
    }

    /// Gives `None` for an access that is out of bounds.
    fn locate_atomic(
        &mut self,
        space: Space,
        lane: usize,
        pointer: Pointer,
        size: u8,
    ) -> Option<Location> {
        match space {
            Space::Shared => self.shared_location(lane, pointer, size),
            _ => self.device_location(space, pointer, size),
        }
    }
}
