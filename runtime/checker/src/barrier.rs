//! Barriers: whether a whole workgroup reaches one, and the tick that it gives the clocks.

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::{Barrier, Scope, SiteId};

use super::clock::Attendance;
use super::inspection::Defect;
use super::inspector::Inspector;

/// The invocations of a workgroup that have passed a barrier while others have yet to.
pub(crate) struct Arrival {
    site: SiteId,
    indices: Vec<bool>,
    count: u32,
}

impl Inspector<'_> {
    pub(crate) fn barrier(&mut self, barrier: Barrier, Event { site, active, .. }: Event<'_>) {
        let (layout, invocations) = (self.roster.layout, self.roster.invocations as usize);
        for slot in 0..layout.workgroups {
            let lanes = self.roster.lanes(slot);
            let count = active.count_in(lanes.clone());
            if count == 0 {
                continue;
            }
            let mut is_first = true;
            if barrier.execution >= Scope::Workgroup
                && (count < invocations || self.arrivals[slot].is_some())
            {
                let here = || lanes.clone().map(|lane| active.has(lane));
                let is_another = |it: &Arrival| {
                    it.site != site || here().zip(&it.indices).any(|(now, before)| now && *before)
                };
                if self.arrivals[slot].as_ref().is_some_and(is_another) {
                    self.settle(slot);
                }
                is_first = self.arrivals[slot].is_none();
                let arrival = self.arrivals[slot].get_or_insert_with(|| Arrival {
                    site,
                    indices: vec![false; invocations],
                    count: 0,
                });
                arrival
                    .indices
                    .iter_mut()
                    .zip(here())
                    .for_each(|(before, now)| *before |= now);
                arrival.count += count as u32;
                if arrival.count as usize == invocations || !layout.may_split {
                    self.settle(slot);
                }
            }
            if let Some(clocks) = self.clocks.as_mut().filter(|_| is_first) {
                clocks.barrier(
                    barrier,
                    Attendance {
                        slot,
                        first: lanes.start,
                        lanes: active,
                    },
                );
            }
        }
    }

    /// No more invocations will come to the barrier that some of a workgroup's have passed.
    pub(crate) fn settle(&mut self, slot: usize) {
        let Some(Arrival {
            site,
            indices,
            count,
        }) = self.arrivals[slot].take()
        else {
            return;
        };
        let lane = |has_arrived| {
            Some(
                slot * self.roster.layout.stride
                    + indices.iter().position(|&it| it == has_arrived)?,
            )
        };
        if let (Some(present), Some(absent)) = (lane(true), lane(false)) {
            let defect = Defect::Divergence {
                arrived: count,
                absent: self.roster.who(absent),
            };
            self.hit(Kind::BarrierDivergence, (site, None), present, 1, defect);
        }
    }
}
