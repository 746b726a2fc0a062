//! One worker's share of the checking: it takes each probe to the state that judges it.

use std::sync::atomic::AtomicU64;

use super::clock::{Cast, Clocks};
use super::describe::{Scene, origin_kind};
use super::device::Targets;
use super::inspection::{Defect, Hit, Inspection, Results};
use super::race::{Gap, Party, Record};
use super::roster::{Active, Layout, Roster};
use super::shared::SharedShadow;
use crate::Launch;
use crate::image::lanes::{WIDTH, active, each};
use crate::ir::{Barrier, Context, Origin, Plan, Probe, Scope, SiteId, Space, Touch};
use crate::options::{Checks, Kind};
use crate::simd::Simd;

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
    pub(super) launch: &'a Launch<'a>,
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
    /// Gives `None` unless the shader has probes.
    pub fn new(
        launch: &'a Launch<'a>,
        inspection: &'a Inspection,
        context: &'a Context,
        layout: Layout,
    ) -> Option<Box<Self>> {
        let (plan, checks) = (context.plan.as_deref()?, launch.options.checks);
        let roster = Roster::new(layout, context.invocations(), launch.base_workgroup, launch.workgroup_count);
        let cast = || Cast::new(launch.workgroup_count, context.invocations(), plan.releases);
        let cast = checks.has(Kind::DataRace).then(|| inspection.cast.get_or_init(cast).as_ref()).flatten();
        Some(Box::new(Self {
            launch,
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

    /// Whether an access to the memory of `key` can tell nothing, whatever its offsets.
    #[inline(always)]
    pub fn is_idle(&mut self, touch: Touch, key: u32) -> bool {
        let is_plain_read = !touch.writes && touch.atomic.is_none();
        touch.space == Space::Shared && touch.racer == Touch::HARMLESS && is_plain_read && self.shared.is_defined(key)
    }

    /// `result` starts as [`Origin::DEFINED`], and the offsets are varying.
    #[inline(always)]
    pub fn access<S: Simd>(&mut self, simd: S, touch: Touch, event: Event<'_>, result: &mut [u32]) {
        if touch.space == Space::Shared {
            self.access_shared(simd, touch, event, result);
        } else {
            self.access_device(simd, touch, event, result);
        }
        if touch.atomic.is_some() {
            self.synchronize(touch, event.active);
        }
    }

    /// Takes any probe but an access.
    pub fn observe(&mut self, probe: Probe, event: Event<'_>) {
        let Event { site, active, args } = event;
        let Some(first) = active.lanes().next() else { return };
        let arg = |position: usize| args[position].at(first);
        match probe {
            Probe::Rule(rule) => {
                let defect = Defect::Rule(rule, (0..args.len()).map(arg).collect());
                self.hit(rule.kind(), (site, None), first, active.count(), defect);
            }
            Probe::Use(sink) => {
                for lane in active.lanes() {
                    let origin = Origin(args[0].at(lane));
                    let kind = origin_kind(self.launch.module, &self.context.sites, origin);
                    self.hit(kind, (site, origin.site()), lane, 1, Defect::Use(sink));
                }
            }
            Probe::Begin => self.begin([0, 1, 2].map(arg)),
            Probe::Barrier(barrier) => self.barrier(barrier, event),
            Probe::Clear(size) => self.clear_shared(size, event),
            Probe::Texel(call, touch) => self.access_texels(call, touch, event),
            Probe::Print => self.results.printout.add(&self.roster, event),
            Probe::Access(_) | Probe::Limit { .. } | Probe::Read | Probe::Result | Probe::Observe(_) => {}
        }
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

    /// Looks for a race on each cell that one lane's access covers.
    pub(super) fn race(&mut self, touch: Touch, event: Event<'_>, lane: usize, place: Place<'_>, offset: u32) {
        let Some(clocks) = &self.clocks else { return };
        let ((firsts, seconds), (slot, index)) = (place.cells.split_at(place.cells.len() / 2), self.roster.seats[lane]);
        let (party, at) = (Party::new(clocks, slot.into(), touch), place.at(slot.into(), offset));
        let cells = at >> place.grain..=(at + usize::from(touch.size) - 1) >> place.grain;
        let races = cells.filter_map(|cell| party.access([&firsts[cell], &seconds[cell]], index.into()));
        if let Some(earlier) = races.last() {
            self.report_race(touch, event, lane, place, earlier);
        }
    }

    /// As [`Self::race`], for all lanes, whose offsets are in bounds.
    #[inline(always)]
    pub(super) fn race_vectors<S: Simd>(&mut self, simd: S, touch: Touch, event: Event<'_>, place: Place<'_>) {
        let Some(clocks) = &self.clocks else { return };
        let ((firsts, seconds), mut races) = (place.cells.split_at(place.cells.len() / 2), Vec::new());
        for (word, mut rest, offsets) in event.active.vectors(event.args[1].words()) {
            while rest != 0 {
                let (slot, mask) = self.roster.first_slot(word, rest);
                let (party, mut reported) = (Party::new(clocks, slot, touch), 0);
                let first = (word * WIDTH).wrapping_sub(self.roster.lanes(slot).start) as u32;
                for part in 0..u32::from(touch.size).div_ceil(1 << place.grain) {
                    let start = place.at(slot, part << place.grain) as u32;
                    let cells = each(|lane| offsets[lane].wrapping_add(start) >> place.grain);
                    for bit in active(party.access_vector(simd, place.cells, &cells, mask, first)) {
                        let cell = [&firsts[cells[bit] as usize], &seconds[cells[bit] as usize]];
                        let race =
                            party.access(cell, first.wrapping_add(bit as u32)).filter(|_| reported >> bit & 1 == 0);
                        reported |= u32::from(race.is_some()) << bit;
                        races.extend(race.map(|earlier| (word * WIDTH + bit, earlier)));
                    }
                }
                rest &= !mask;
            }
        }
        races.into_iter().for_each(|(lane, earlier)| self.report_race(touch, event, lane, place, earlier));
    }

    #[cold]
    fn report_race(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        (earlier, gap): (Record, Gap),
    ) {
        let Some(clocks) = &self.clocks else { return };
        let (other, other_site) =
            (self.roster.numbered(earlier.actor() - clocks.cast.base), self.plan.racers[earlier.racer()]);
        let offset = event.args[1].at(lane);
        let same_value =
            touch.writes && earlier.writes() && touch.atomic.is_none() && !earlier.is_atomic() && !touch.is_texel && {
                let at = place.at(self.roster.slot(lane), offset);
                // SAFETY: the access lies in the memory, which is followed by padding.
                let peek = || unsafe { place.memory.add(at).cast::<u32>().read_unaligned() };
                // A lane of the same step has not stored its word yet.
                let is_alongside =
                    |&other: &usize| other_site == event.site && other < lane && event.args[1].at(other) == offset;
                let stored =
                    self.roster.lane(other).filter(is_alongside).map_or_else(peek, |other| event.args[2].at(other));
                (stored ^ event.args[2].at(lane)) << (32 - 8 * touch.size.min(4)) == 0
            };
        let defect = Defect::Race { touch, offset, earlier, gap, other, same_value };
        self.hit(Kind::DataRace, (event.site, Some(other_site)), lane, 1, defect);
    }

    #[inline(never)]
    fn synchronize(&mut self, touch: Touch, active: Active<'_>) {
        let Some((clocks, ordering)) = self.clocks.as_mut().filter(|it| it.can_release()).zip(touch.atomic) else {
            return;
        };
        for slot in 0..self.roster.layout.workgroups {
            let lanes = self.roster.lanes(slot);
            if active.count_in(lanes.clone()) > 0 {
                clocks.synchronize(touch, ordering, slot, lanes.start, active);
            }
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
            let lanes = self.roster.lanes(slot);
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
                clocks.barrier(barrier, slot, lanes.start, active);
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

/// A variable or a descriptor's range, in memory that has records.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub memory: *const u8,
    /// The first record of every cell of the memory, and then the second.
    pub cells: &'a [AtomicU64],
    pub grain: u32,
    /// Where it starts for the batch's first workgroup, and how much later for each next one.
    pub start: usize,
    pub stride: usize,
}

impl Place<'_> {
    #[inline(always)]
    fn at(&self, slot: usize, offset: u32) -> usize {
        self.start + slot * self.stride + offset as usize
    }
}

impl Drop for Inspector<'_> {
    fn drop(&mut self) {
        // Invocations that were interrupted might still have come.
        if !self.inspection.lock().hits.keys().any(|key| key.2 == Kind::Timeout) {
            (0..self.arrivals.len()).for_each(|slot| self.settle(slot));
        }
        let (own, mut all) = (std::mem::take(&mut self.results), self.inspection.lock());
        if !own.hits.is_empty() || self.inspection.wants_footprint || self.launch.module.prints() {
            all.scene.get_or_insert_with(|| Scene::new(self.launch, self.context));
        }
        own.hits.into_iter().for_each(|(key, hit)| all.add(key, hit));
        all.printout.merge(own.printout);
        all.footprint.merge(own.footprint);
    }
}
