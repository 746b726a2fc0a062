//! One worker's share of the checking: it takes each probe to the state that judges it.

use super::barrier::Arrival;
use super::clock::{Cast, Clocks};
use super::describe::Scene;
use super::device::Targets;
use super::event::Event;
use super::inspection::{Defect, Hit, Inspection, Results};
use super::roster::{Active, Layout, Roster};
use super::shared::SharedShadow;
use super::undefined::origin_kind;
use crate::Launch;
use crate::ir::{Context, Origin, Plan, Probe, SiteId, Space, Touch};
use crate::options::{Checks, Kind};
use crate::simd::Simd;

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
    pub(super) arrivals: Vec<Option<Arrival>>,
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
