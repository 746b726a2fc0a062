//! Barriers: whether a whole workgroup reaches one, and the tick that it gives the clocks.

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::{Barrier, Scope, SiteId};

use super::Inspector;
use crate::inspection::{Defect, HitKey};
use crate::race::Attendance;

/// The invocations of a workgroup that have passed a barrier while others have yet to.
pub(super) struct Arrival {
    site: SiteId,
    /// By local index.
    has_arrived: Vec<bool>,
    count: u32,
}

impl Inspector<'_> {
    pub(super) fn barrier(&mut self, barrier: Barrier, event: Event<'_>) {
        for slot in 0..self.roster.layout.workgroups {
            let lanes = self.roster.lanes(slot);
            let count = event.active.count_in(lanes.clone());
            if count == 0 {
                continue;
            }
            let comes_in_parts = barrier.execution >= Scope::Workgroup
                && (count < lanes.len() || self.arrivals[slot].is_some());
            // The clock ticks once for a barrier, when its first part passes it.
            let is_first = !comes_in_parts || self.arrive(slot, event, count as u32);
            if is_first && let Some(clocks) = &mut self.clocks {
                let attendance = Attendance {
                    slot,
                    first: lanes.start,
                    lanes: event.active,
                };
                clocks.barrier(barrier, attendance);
            }
        }
    }

    /// Notes that `count` invocations of a workgroup pass a barrier. Gives whether they are the
    /// first.
    fn arrive(&mut self, slot: usize, event: Event<'_>, count: u32) -> bool {
        let lanes = self.roster.lanes(slot);
        let are_here = || lanes.clone().map(|lane| event.active.has(lane));
        let is_for_another_barrier = |arrival: &Arrival| {
            let mut pairs = are_here().zip(&arrival.has_arrived);
            arrival.site != event.site || pairs.any(|(now, &before)| now && before)
        };
        if self.arrivals[slot]
            .as_ref()
            .is_some_and(is_for_another_barrier)
        {
            self.settle(slot);
        }
        let is_first = self.arrivals[slot].is_none();
        let arrival = self.arrivals[slot].get_or_insert_with(|| Arrival {
            site: event.site,
            has_arrived: vec![false; lanes.len()],
            count: 0,
        });
        for (before, now) in arrival.has_arrived.iter_mut().zip(are_here()) {
            *before |= now;
        }
        arrival.count += count;
        if arrival.count == self.roster.invocations || !self.roster.layout.may_split {
            self.settle(slot);
        }
        is_first
    }

    /// No more invocations will come to the barrier that some of a workgroup's have passed.
    pub(super) fn settle(&mut self, slot: usize) {
        let Some(arrival) = self.arrivals[slot].take() else {
            return;
        };
        let first_lane = |has_arrived: bool| {
            let index = arrival
                .has_arrived
                .iter()
                .position(|&each| each == has_arrived)?;
            Some(self.roster.lanes(slot).start + index)
        };
        if let (Some(present), Some(absent)) = (first_lane(true), first_lane(false)) {
            let defect = Defect::Divergence {
                arrived: arrival.count,
                absent: self.roster.who(absent),
            };
            let key = HitKey::new(Kind::BarrierDivergence, arrival.site);
            self.hit(key, present, 1, defect);
        }
    }
}
