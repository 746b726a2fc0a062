//! One worker's share of the checking: it takes each probe to the state that judges it.

use std::sync::atomic::AtomicU64;

use super::describe::{Scene, origin_kind};
use super::device::Targets;
use super::finding::{Checks, Kind};
use super::inspection::{Defect, Hit, Inspection, Results};
use super::race::{Cast, Clocks, Reach, Record};
use super::roster::{Active, Layout, Roster};
use super::shared::SharedShadow;
use crate::Dispatch;
use crate::image::lanes::{WIDTH, each};
use crate::ir::{Barrier, Context, Origin, Plan, Probe, Scope, SiteId, Space, Touch};

/// A word for each lane.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    Uniform(u32),
    Varying(&'a [u32]),
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn at(self, lane: usize) -> u32 {
        match self {
            Self::Uniform(word) => word,
            Self::Varying(words) => words[lane],
        }
    }

    /// The words of an operand that is always varying.
    pub(super) fn words(self) -> &'a [u32] {
        if let Self::Varying(words) = self { words } else { &[] }
    }
}

/// One run of a probe. Of a conditional one, only the lanes that fail are active, and the condition is left out.
#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub site: SiteId,
    pub active: Active<'a>,
    pub args: &'a [Operand<'a>],
}

/// The invocations of a workgroup that have passed a barrier while others have yet to.
struct Arrival {
    site: SiteId,
    indices: Vec<bool>,
    count: u32,
}

pub(crate) struct Inspector<'a> {
    pub(super) dispatch: &'a Dispatch<'a>,
    pub(super) inspection: &'a Inspection,
    pub(super) context: &'a Context,
    pub(super) plan: &'a Plan,
    pub(super) checks: Checks,
    pub(super) roster: Roster,
    /// Absent unless races are looked for.
    pub(super) clocks: Option<Clocks<'a>>,
    pub(super) shared: SharedShadow,
    pub(super) targets: Targets,
    pub(super) results: Results,
    arrivals: Vec<Option<Arrival>>,
}

impl<'a> Inspector<'a> {
    /// Gives `None` unless the shader has probes and the dispatch an inspection.
    pub fn new(dispatch: &'a Dispatch<'a>, context: &'a Context, layout: Layout) -> Option<Box<Self>> {
        let (plan, inspection, checks) = (context.plan.as_deref()?, dispatch.inspection?, dispatch.shader.checks());
        let roster = Roster::new(layout, context.invocations(), dispatch.base_workgroup, dispatch.workgroup_count);
        let cast = || Cast::new(dispatch.workgroup_count, context.invocations(), plan.releases);
        let cast = checks.has(Kind::DataRace).then(|| inspection.cast.get_or_init(cast).as_ref()).flatten();
        Some(Box::new(Self {
            dispatch,
            inspection,
            context,
            plan,
            checks,
            clocks: cast.map(|cast| Clocks::new(cast, &roster, context.subgroup_size)),
            shared: SharedShadow::new(context, plan, layout, checks),
            roster,
            targets: Targets::default(),
            results: Results::default(),
            arrivals: (0..layout.workgroups).map(|_| None).collect(),
        }))
    }

    #[inline(always)]
    pub fn observe(&mut self, probe: Probe, event: Event<'_>, result: &mut [u32]) {
        let Probe::Access(touch) = probe else { return self.observe_other(probe, event) };
        if touch.reads {
            result.fill(Origin::DEFINED.0);
        }
        if touch.space == Space::Shared {
            self.access_shared(touch, event, result);
        } else {
            self.access_device(touch, event, result);
        }
        if touch.atomic.is_some() {
            self.synchronize(touch, event.active);
        }
    }

    #[inline(never)]
    fn observe_other(&mut self, probe: Probe, event: Event<'_>) {
        let Event { site, active, args } = event;
        let Some(first) = active.lanes().next() else { return };
        let arg = |position: usize| args[position].at(first);
        let (kind, defect) = match probe {
            Probe::Bound => (Kind::OutOfBounds, Defect::Index { index: arg(0), bound: arg(1) }),
            Probe::Alignment => (Kind::Misaligned, Defect::Misaligned { offset: arg(0), alignment: arg(1) }),
            Probe::Unreachable => (Kind::UndefinedOperation, Defect::Unreachable),
            Probe::Use(sink) => {
                for lane in active.lanes() {
                    let origin = Origin(args[0].at(lane));
                    let kind = origin_kind(self.dispatch.shader.module(), &self.context.sites, origin);
                    self.hit(kind, (site, origin.site()), lane, 1, Defect::Use(sink));
                }
                return;
            }
            Probe::Begin => return self.begin([0, 1, 2].map(arg)),
            Probe::Barrier(barrier) => return self.barrier(barrier, event),
            Probe::Clear(size) => return self.clear_shared(size, event),
            Probe::Texel(call, touch) => return self.access_texels(call, touch, event),
            Probe::Print => return self.results.printout.add(&self.roster, event),
            Probe::Access(_) | Probe::Read | Probe::Result | Probe::Observe(_) => return,
        };
        self.hit(kind, (site, None), first, active.count(), defect);
    }

    pub(super) fn hit(&mut self, kind: Kind, sites: (SiteId, Option<SiteId>), lane: usize, count: u64, defect: Defect) {
        let same_value = matches!(defect, Defect::Race { same_value: true, .. });
        let key = (sites.0.0, sites.1.map(|site| site.0), kind, same_value);
        if let Some(known) = self.results.hits.get_mut(&key) {
            known.count += count;
        } else if self.checks.has(kind) {
            self.results.hits.insert(key, Hit { defect, who: Some(self.roster.who(lane)), count });
        }
    }

    /// Looks for a race on each cell that one lane's access covers. `cells` holds all the writes and then all the
    /// reads, and `at` is the access's place in the memory that they shadow. `peek` reads the memory.
    #[inline(always)]
    pub(super) fn race(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        peek: impl Fn() -> u32,
    ) {
        let Some(clocks) = &self.clocks else { return };
        let (writes, reads) = place.cells.split_at(place.cells.len() / 2);
        let reach = Reach::of(touch);
        let (mut cell, last) = (place.at >> place.grain, (place.at + usize::from(touch.size) - 1) >> place.grain);
        let mut earlier = None;
        while cell <= last {
            earlier = clocks
                .access([&writes[cell], &reads[cell]], Record::of(touch), self.roster.seats[lane], reach)
                .or(earlier);
            cell += 1;
        }
        if let Some(earlier) = earlier {
            self.report_race(touch, event, lane, earlier, &peek);
        }
    }

    /// Records the accesses that plainly do not race, a vector at a time, and gives the lanes that are left for
    /// [`Self::race`]. Every lane's offset is in bounds, and counts from `place` plus `stride` for each workgroup.
    #[inline(always)]
    pub(super) fn race_vectors(&self, touch: Touch, event: Event<'_>, place: Place<'_>, stride: usize) -> [u32; WIDTH] {
        let mut left = [0; WIDTH];
        let Some(clocks) = &self.clocks else { return left };
        let vectors = event.active.0.iter().zip(event.args[1].words().as_chunks::<WIDTH>().0);
        for (word, (&mask, offsets)) in vectors.enumerate().filter(|(_, (mask, _))| **mask != 0) {
            let (seat, last) =
                (self.roster.seats[word * WIDTH], self.roster.slot(word * WIDTH + mask.ilog2() as usize));
            left[word] = if usize::from(seat.0) == last && u32::from(touch.size) <= 1 << place.grain {
                let start = (place.at + last * stride) as u32;
                let cells = each(|lane| offsets[lane].wrapping_add(start) >> place.grain);
                clocks.access_run(place.cells, &cells, mask, Record::of(touch), seat, Reach::of(touch))
            } else {
                mask
            };
        }
        left
    }

    #[cold]
    fn report_race(&mut self, touch: Touch, event: Event<'_>, lane: usize, earlier: Record, peek: &dyn Fn() -> u32) {
        let Some(clocks) = &self.clocks else { return };
        let (other, other_site) =
            (self.roster.numbered(earlier.actor() - clocks.cast.base), self.plan.racers[earlier.racer()]);
        let offset = event.args[1].at(lane);
        let same_value =
            touch.writes && earlier.writes() && touch.atomic.is_none() && !earlier.is_atomic() && !touch.is_texel && {
                // A lane of the same step has not stored its word yet.
                let is_alongside =
                    |&other: &usize| other_site == event.site && other < lane && event.args[1].at(other) == offset;
                let stored =
                    self.roster.lane(other).filter(is_alongside).map_or_else(peek, |other| event.args[2].at(other));
                (stored ^ event.args[2].at(lane)) << (32 - 8 * touch.size.min(4)) == 0
            };
        let defect = Defect::Race { touch, offset, earlier, other, same_value };
        self.hit(Kind::DataRace, (event.site, Some(other_site)), lane, 1, defect);
    }

    #[inline(never)]
    fn synchronize(&mut self, touch: Touch, active: Active<'_>) {
        let (Some(clocks), Some(ordering), mut last) = (&mut self.clocks, touch.atomic, None) else { return };
        for slot in active.lanes().map(|lane| self.roster.slot(lane)).filter(|&slot| last.replace(slot) != Some(slot)) {
            clocks.synchronize(touch, ordering, slot);
        }
    }

    /// Each strand of a batch that has been split comes through here.
    fn begin(&mut self, first: [u32; 3]) {
        if self.roster.first != Some(first) {
            (0..self.arrivals.len()).for_each(|slot| self.settle(slot));
            self.roster.first = Some(first);
            self.clocks.iter_mut().for_each(|clocks| clocks.begin(&self.roster));
            self.shared.begin();
        }
    }

    fn barrier(&mut self, barrier: Barrier, Event { site, active, .. }: Event<'_>) {
        let (layout, invocations) = (self.roster.layout, self.roster.invocations as usize);
        for slot in 0..layout.workgroups {
            let lanes = slot * layout.stride..slot * layout.stride + invocations;
            let count = active.count_in(lanes.clone());
            if count == 0 {
                continue;
            }
            let mut is_first = true;
            if barrier.execution >= Scope::Workgroup && (count < invocations || self.arrivals[slot].is_some()) {
                let here = || lanes.clone().map(|lane| active.has(lane));
                let is_another =
                    |it: &Arrival| it.site != site || here().zip(&it.indices).any(|(now, before)| now && *before);
                if self.arrivals[slot].as_ref().is_some_and(is_another) {
                    self.settle(slot);
                }
                is_first = self.arrivals[slot].is_none();
                let arrival =
                    self.arrivals[slot].get_or_insert(Arrival { site, indices: vec![false; invocations], count: 0 });
                arrival.indices.iter_mut().zip(here()).for_each(|(before, now)| *before |= now);
                arrival.count += count as u32;
                if arrival.count as usize == invocations || !layout.may_split {
                    self.settle(slot);
                }
            }
            if let Some(clocks) = self.clocks.as_mut().filter(|_| is_first) {
                clocks.barrier(barrier, slot, &self.roster, active);
            }
        }
    }

    /// No more invocations will come to the barrier that some of a workgroup's have passed.
    fn settle(&mut self, slot: usize) {
        let Some(Arrival { site, indices, count }) = self.arrivals[slot].take() else { return };
        let lane =
            |has_arrived| Some(slot * self.roster.layout.stride + indices.iter().position(|&it| it == has_arrived)?);
        if let (Some(present), Some(absent)) = (lane(true), lane(false)) {
            let defect = Defect::Divergence { arrived: count, absent: self.roster.who(absent) };
            self.hit(Kind::BarrierDivergence, (site, None), present, 1, defect);
        }
    }
}

/// Where an access lies in memory that has records.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub cells: &'a [AtomicU64],
    pub grain: u32,
    pub at: usize,
}

impl Drop for Inspector<'_> {
    fn drop(&mut self) {
        // Invocations that were interrupted might still have come.
        if !self.inspection.lock().hits.keys().any(|key| key.2 == Kind::Timeout) {
            (0..self.arrivals.len()).for_each(|slot| self.settle(slot));
        }
        let (own, mut all) = (std::mem::take(&mut self.results), self.inspection.lock());
        if !own.hits.is_empty() || self.inspection.wants_footprint || self.dispatch.shader.prints() {
            all.scene.get_or_insert_with(|| Scene::new(self.dispatch.shader, self.context));
        }
        own.hits.into_iter().for_each(|(key, hit)| all.add(key, hit));
        all.printout.merge(own.printout);
        all.footprint.merge(own.footprint);
    }
}
