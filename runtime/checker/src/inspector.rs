//! One worker's share of the checking: it takes each probe to the state that judges it.

use hornito_base::options::{Checks, Kind};
use hornito_engine::Launch;
use hornito_engine::probe::{Event, Layout};
use hornito_ir::{Context, Origin, Plan, Probe, SiteId, Space, Touch};
use hornito_simd::Simd;

use super::atomics::FirstWrites;
use super::barrier::Arrival;
use super::clock::{Cast, Clocks, MOST_INVOCATIONS};
use super::describe::Scene;
use super::device::Targets;
use super::inspection::{Defect, Hit, Inspection, Race, Results};
use super::race::Format;
use super::roster::Roster;
use super::shared::SharedShadow;
use super::undefined::use_kind;

pub struct Inspector<'a> {
    pub(crate) launch: &'a Launch<'a>,
    pub(crate) inspection: &'a Inspection,
    pub(crate) context: &'a Context,
    pub(crate) plan: &'a Plan,
    pub(crate) checks: Checks,
    pub(crate) roster: Roster,
    /// Absent unless the order of some accesses is judged.
    pub(crate) clocks: Option<Clocks<'a>>,
    pub(crate) format: Format,
    /// Those of the batch's shared memory.
    pub(crate) first_writes: FirstWrites,
    pub(crate) shared: SharedShadow,
    pub(crate) targets: Targets,
    pub(crate) results: Results,
    pub(crate) arrivals: Vec<Option<Arrival>>,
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
        let roster = Roster::new(
            layout,
            context.invocations(),
            launch.base_workgroup,
            launch.workgroup_count,
        );
        let format = Format::new(plan);
        let needs_clocks = plan.orders.tracks().next().is_some();
        let cast = || Cast::new(launch.workgroup_count, context.invocations());
        let cast = needs_clocks
            .then(|| inspection.cast.get_or_init(cast).as_ref())
            .flatten();
        let clocks = cast.map(|cast| {
            Clocks::new(
                cast,
                &plan.orders,
                &roster,
                context.subgroup_size,
                format.longest_shift(),
            )
        });
        let mut inspector = Box::new(Self {
            launch,
            inspection,
            context,
            plan,
            checks,
            clocks,
            format,
            first_writes: FirstWrites::default(),
            shared: SharedShadow::new(context, plan, layout, checks),
            roster,
            targets: Targets::default(),
            results: Results::default(),
            arrivals: (0..layout.workgroups).map(|_| None).collect(),
        });
        if needs_clocks && cast.is_none() {
            let limit = MOST_INVOCATIONS;
            inspector.leave_unchecked(format!(
                "races were not looked for: the dispatch has more than {limit} invocations"
            ));
        }
        Some(inspector)
    }

    /// Whether an access to the memory of `key` can tell nothing, whatever its offsets.
    #[inline(always)]
    pub(crate) fn can_skip(&mut self, touch: Touch, key: u32) -> bool {
        let is_plain_read = !touch.writes && touch.atomic.is_none();
        touch.space == Space::Shared
            && touch.racer == Touch::HARMLESS
            && is_plain_read
            && self.shared.is_defined(key)
    }

    /// `result` starts as [`Origin::DEFINED`], and the offsets are varying.
    #[inline(always)]
    pub(crate) fn access_with<S: Simd>(
        &mut self,
        simd: S,
        touch: Touch,
        event: Event<'_>,
        result: &mut [u32],
    ) {
        if touch.atomic.is_some() {
            self.before_atomic(touch, event);
        }
        if touch.space == Space::Shared {
            self.access_shared(simd, touch, event, result);
        } else {
            self.access_device(simd, touch, event, result);
        }
        let awaits_handover = touch.atomic.is_some() && self.plan.orders.uses_atomics();
        if !awaits_handover {
            self.release_ledger();
        }
    }

    /// Takes any probe but an access or an image instruction.
    pub(crate) fn observe(&mut self, probe: Probe, event: Event<'_>) {
        let Event { site, active, args } = event;
        let Some(first) = active.lanes().next() else {
            return;
        };
        let arg = |position: usize| args[position].at(first);
        match probe {
            Probe::Rule(rule) => {
                let defect = Defect::Rule(rule, (0..args.len()).map(arg).collect());
                self.hit(rule.kind(), (site, None), first, active.count(), defect);
            }
            Probe::Use(sink) => {
                for lane in active.lanes() {
                    let origin = Origin(args[0].at(lane));
                    if let Some(kind) =
                        use_kind(self.launch.module, &self.context.sites, origin, sink)
                    {
                        self.hit(kind, (site, origin.site()), lane, 1, Defect::Use(sink));
                    }
                }
            }
            Probe::Begin => self.begin([0, 1, 2].map(arg)),
            Probe::Barrier(barrier) => self.barrier(barrier, event),
            Probe::Handover(atomic) => self.hand_over(atomic, event),
            Probe::Clear(size) => self.clear_shared(size, event),
            Probe::Print => self.results.printout.add(&self.roster, event),
            Probe::Access(_)
            | Probe::Texel(..)
            | Probe::Limit { .. }
            | Probe::Read
            | Probe::Result
            | Probe::Observe(_) => {}
        }
        self.release_ledger();
    }

    pub(crate) fn hit(
        &mut self,
        kind: Kind,
        sites: (SiteId, Option<SiteId>),
        lane: usize,
        count: u64,
        defect: Defect,
    ) {
        let same_value = matches!(
            defect,
            Defect::Race(Race {
                same_value: true,
                ..
            })
        );
        let key = (sites.0.0, sites.1.map(|site| site.0), kind, same_value);
        if let Some(known) = self.results.hits.get_mut(&key) {
            known.count += count;
        } else if self.checks.has(kind) {
            self.results.hits.insert(
                key,
                Hit {
                    defect,
                    who: Some(self.roster.who(lane)),
                    count,
                },
            );
        }
    }

    /// Reports that something goes unchecked in the whole dispatch.
    pub(crate) fn leave_unchecked(&mut self, message: String) {
        let hit = Hit {
            defect: Defect::Unchecked(message),
            who: None,
            count: 1,
        };
        self.results
            .hits
            .entry((u32::MAX, None, Kind::Unchecked, false))
            .or_insert(hit);
    }

    /// Lets other workers at the ledger, and stops following the order of accesses if that has run
    /// out of room.
    #[inline(always)]
    pub(crate) fn release_ledger(&mut self) {
        let Some(clocks) = &mut self.clocks else {
            return;
        };
        clocks.stage.desk.close();
        if clocks.stage.cast.is_exhausted() {
            self.clocks = None;
            self.leave_unchecked(
                "races were not looked for to the end: there was no room for more records".into(),
            );
        }
    }

    /// Each strand of a batch that has been split comes through here.
    fn begin(&mut self, first: [u32; 3]) {
        if self.roster.first != Some(first) {
            (0..self.arrivals.len()).for_each(|slot| self.settle(slot));
            self.roster.first = Some(first);
            self.clocks
                .iter_mut()
                .for_each(|clocks| clocks.begin(&self.roster));
            self.shared.begin();
            self.first_writes.clear();
        }
    }
}

impl Drop for Inspector<'_> {
    fn drop(&mut self) {
        self.release_ledger();
        // Invocations that were interrupted might still have come.
        if !self
            .inspection
            .lock()
            .hits
            .keys()
            .any(|key| key.2 == Kind::Timeout)
        {
            (0..self.arrivals.len()).for_each(|slot| self.settle(slot));
        }
        let (own, mut all) = (std::mem::take(&mut self.results), self.inspection.lock());
        if !own.hits.is_empty() || self.inspection.wants_footprint || self.launch.module.prints() {
            all.scene
                .get_or_insert_with(|| Scene::new(self.launch, self.context));
        }
        own.hits
            .into_iter()
            .for_each(|(key, hit)| all.add(key, hit));
        all.printout.merge(own.printout);
        all.footprint.merge(own.footprint);
    }
}
