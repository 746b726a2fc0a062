//! One worker's share of the checking: it takes each probe to the state that judges it.

mod access;
mod atomics;
mod barrier;
mod causes;
mod claims;
mod device;
mod fetches;
mod handler;
mod news;
mod races;
mod roster;
mod shared;
mod structures;
mod targets;
mod texels;
mod waits;

use hornito_base::options::{Checks, Kind};
use hornito_engine::Launch;
use hornito_engine::probe::{Event, Layout};
use hornito_ir::{Context, Origin, Plan, Probe, Sink, Space, Touch};
use hornito_simd::Simd;

use self::access::BatchAccess;
use self::barrier::Arrival;
use self::causes::Causes;
use self::fetches::Fetches;
pub use self::news::News;
use self::roster::Roster;
use self::shared::SharedShadow;
pub(crate) use self::structures::Verdicts;
use self::targets::Targets;
use self::waits::NearWaits;
use crate::inspection::{Author, Defect, Hit, HitKey, Inspection, Results, use_kind};
use crate::race::{Cast, Clocks, FirstWrites, Format, MOST_INVOCATIONS, Stage};
use crate::scene::{Scene, Who};

/// Judges the probes that one thread runs of a dispatch. When it is dropped, it adds what it has
/// seen to the dispatch's [`Inspection`].
pub struct Inspector<'a> {
    launch: &'a Launch<'a>,
    inspection: &'a Inspection,
    context: &'a Context,
    plan: &'a Plan,
    checks: Checks,
    roster: Roster<'a>,
    /// Absent unless the order of some accesses is judged.
    clocks: Option<Clocks<'a>>,
    format: Format,
    /// Those of the batch's shared memory.
    first_writes: FirstWrites,
    shared: SharedShadow,
    targets: Targets,
    /// Present if the bytes of descriptors in device memory are followed.
    fetches: Option<Fetches<'a>>,
    causes: Causes,
    waits: NearWaits,
    results: Results,
    /// For each workgroup of the batch, the barrier that only some of its invocations have passed.
    arrivals: Vec<Option<Arrival>>,
}

impl<'a> Inspector<'a> {
    /// Gives `None` unless the shader has probes.
    pub fn new(
        launch: &'a Launch<'a>,
        inspection: &'a Inspection,
        context: &'a Context,
        layout: Layout<'a>,
    ) -> Option<Box<Self>> {
        let plan = context.plan.as_deref()?;
        let checks = launch.options.checks;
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
            let stage = Stage::new(
                cast,
                &plan.orders,
                context.subgroup_size,
                format.longest_shift(),
            );
            Clocks::new(stage, layout.workgroups)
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
            fetches: None,
            causes: Causes::default(),
            waits: NearWaits::default(),
            results: Results::default(),
            arrivals: (0..layout.workgroups).map(|_| None).collect(),
        });
        inspector.fetches = inspector.plan_fetches();
        if checks.has(Kind::ForwardProgress) {
            inspection.waits.standstill.join();
        }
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
    fn can_skip(&mut self, touch: Touch, key: u32) -> bool {
        let is_plain_read = !touch.writes && touch.atomic.is_none();
        touch.space == Space::Shared
            && touch.racer == Touch::HARMLESS
            && is_plain_read
            && self.shared.is_defined(key)
    }

    /// `origins` is empty, or starts as [`Origin::DEFINED`] and gets the origin of what each lane
    /// reads.
    #[inline(always)]
    fn judge_access<S: Simd>(&mut self, simd: S, access: &BatchAccess<'_>, origins: &mut [u32]) {
        let touch = access.touch;
        if touch.atomic.is_some() {
            self.before_atomic(access);
        }
        if touch.space == Space::Shared {
            self.access_shared(simd, access, origins);
        } else {
            self.access_device(simd, access, origins);
        }
        let awaits_handover = touch.atomic.is_some() && self.plan.orders.uses_atomics();
        if !awaits_handover {
            self.release_ledger();
        }
    }

    /// Takes any probe but an access or an image instruction.
    fn observe(&mut self, probe: Probe, event: Event<'_>) {
        let Event { site, active, args } = event;
        let Some(first) = active.lanes().next() else {
            return;
        };
        let arg = |position: usize| args[position].at(first);
        match probe {
            Probe::Rule(rule) => {
                let defect = Defect::Rule(rule, (0..args.len()).map(arg).collect());
                let key = HitKey::new(rule.kind(), site);
                self.hit(key, first, active.count(), defect);
            }
            Probe::Use(sink) => self.use_undefined(sink, event),
            Probe::Begin => self.begin([0, 1, 2].map(arg)),
            Probe::Barrier(barrier) => self.barrier(barrier, event),
            Probe::Handover(atomic) => self.hand_over(atomic, event),
            Probe::Clear(size) => self.clear_shared(size, event),
            Probe::Print => self.print(event),
            Probe::Structure => self.use_structure(event),
            Probe::Access(_)
            | Probe::Texel(..)
            | Probe::Limit { .. }
            | Probe::Read
            | Probe::Result
            | Probe::Blame(_)
            | Probe::Progress(_)
            | Probe::Observe(_)
            | Probe::Cover(_) => {}
        }
        self.release_ledger();
    }

    /// The active lanes use an undefined value, whose origin is the probe's operand.
    fn use_undefined(&mut self, sink: Sink, event: Event<'_>) {
        for lane in event.active.lanes() {
            let origin = Origin(event.args[0].at(lane));
            if let Some(kind) = use_kind(self.launch.module, &self.context.sites, origin, sink) {
                let key = HitKey::new(kind, event.site).with_other(origin.site());
                self.hit(key, lane, 1, Defect::Use(sink));
            }
        }
    }

    fn print(&mut self, event: Event<'_>) {
        let author = |lane| Author {
            workgroup: self.roster.number(self.roster.slot(lane)),
            index: self.roster.index(lane),
        };
        self.results.printout.add(event, author);
    }

    /// Notes a defect that `count` lanes have, of which `lane` is the first.
    fn hit(&mut self, key: HitKey, lane: usize, count: u64, defect: Defect) {
        self.hit_by(key, Some(self.roster.who(lane)), count, defect);
    }

    fn hit_by(&mut self, key: HitKey, who: Option<Who>, count: u64, defect: Defect) {
        // Once waits have been cut short, other defects may be no more than their sequel.
        if self.inspection.waits.standstill.is_reached() && key.kind != Kind::ForwardProgress {
            return;
        }
        if let Some(known) = self.results.hits.get_mut(&key) {
            known.count += count;
        } else if self.checks.has(key.kind) {
            self.results.hits.insert(key, Hit { defect, who, count });
        }
    }

    /// Reports that something goes unchecked in the whole dispatch.
    fn leave_unchecked(&mut self, message: String) {
        let key = HitKey::new(Kind::Unchecked, HitKey::WHOLE_DISPATCH);
        let hit = Hit {
            defect: Defect::Unchecked(message),
            who: None,
            count: 1,
        };
        self.results.hits.entry(key).or_insert(hit);
    }

    /// Lets other workers at the ledger, and stops following the order of accesses if that has run
    /// out of room.
    #[inline(always)]
    fn release_ledger(&mut self) {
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

    /// A batch starts with the workgroup `first`. If it has been split, each part comes through
    /// here.
    fn begin(&mut self, first: [u32; 3]) {
        if self.roster.first == Some(first) {
            return;
        }
        self.settle_all();
        self.roster.first = Some(first);
        if let Some(clocks) = &mut self.clocks {
            clocks.begin(|slot| self.roster.number(slot) as u32);
        }
        self.shared.begin();
        self.first_writes.clear();
        self.causes.clear();
        self.waits.begin();
    }

    /// No more invocations of the batch will come to any barrier.
    pub fn settle_all(&mut self) {
        (0..self.arrivals.len()).for_each(|slot| self.settle(slot));
    }
}

impl Drop for Inspector<'_> {
    fn drop(&mut self) {
        self.release_ledger();
        if self.checks.has(Kind::ForwardProgress) {
            self.inspection.waits.standstill.leave();
        }
        // Invocations that were interrupted might still have come to their barrier.
        let has_timed_out = self.inspection.lock().has_timed_out();
        if !has_timed_out {
            self.settle_all();
        }
        let own = std::mem::take(&mut self.results);
        let mut all = self.inspection.lock();
        let may_have_hits = !own.hits.is_empty() || !own.fetches.is_empty();
        if may_have_hits || self.inspection.wants_footprint || self.launch.module.prints() {
            all.scene
                .get_or_insert_with(|| Scene::new(self.launch, self.context));
        }
        all.merge(own);
    }
}
