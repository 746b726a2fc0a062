//! What the workers of one dispatch have seen, and the findings that come of it.

mod describe;
mod fetch;
mod hit;
mod non_finite;
mod print;
mod race;
mod undefined;
mod waiting;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use hornito_base::options::Kind;
use hornito_base::text::printable;
use hornito_engine::{Interruption, Launch, LoopingInvocation};
use hornito_ir::{Context, SiteId};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::describe::describe;
pub(crate) use self::fetch::Fetch;
pub(crate) use self::hit::{Defect, Hit, HitKey, StrayTexel};
pub(crate) use self::non_finite::{NonFinite, Words};
pub(crate) use self::print::Author;
use self::print::Printout;
pub(crate) use self::race::Race;
pub(crate) use self::undefined::use_kind;
pub(crate) use self::waiting::{AwaitedWrite, Waiting};
use crate::finding::Finding;
use crate::hazard::Footprint;
use crate::inspector::Verdicts;
use crate::progress::Waits;
use crate::race::Cast;
use crate::scene::{Scene, Who};

/// What one worker has seen, or all that have finished.
#[derive(Default)]
pub(crate) struct Results {
    pub hits: FxHashMap<HitKey, Hit>,
    pub printout: Printout,
    pub footprint: Footprint,
    /// The reads of descriptors whose bytes the dispatch may write.
    pub fetches: Vec<Fetch>,
    /// Present once there is something to describe.
    pub scene: Option<Scene>,
}

impl Results {
    pub fn has_timed_out(&self) -> bool {
        self.hits.keys().any(|key| key.kind == Kind::Timeout)
    }

    pub fn merge(&mut self, other: Self) {
        for (key, hit) in other.hits {
            self.add(key, hit);
        }
        self.printout.merge(other.printout);
        self.footprint.merge(other.footprint);
        self.fetches.extend(other.fetches);
    }

    /// Keeps the hit of the first invocation, so that a report does not depend on which thread was
    /// quicker.
    fn add(&mut self, key: HitKey, hit: Hit) {
        let Some(known) = self.hits.get_mut(&key) else {
            self.hits.insert(key, hit);
            return;
        };
        let count = known.count + hit.count;
        if hit.who.map(Who::rank) < known.who.map(Who::rank) {
            *known = hit;
        }
        known.count = count;
    }
}

/// Collects the findings and the printed lines of one dispatch.
#[derive(Default)]
pub struct Inspection {
    pub(crate) wants_footprint: bool,
    /// Made by the first worker that needs it. It holds `None` if the dispatch is too large.
    pub(crate) cast: OnceLock<Option<Cast>>,
    pub(crate) waits: Waits,
    structures: Mutex<Verdicts>,
    results: Mutex<Results>,
}

/// What an [`Inspection`] found.
pub struct Outcome {
    /// In the order of their instructions.
    pub findings: Vec<Finding>,
    /// The output of `debugPrintfEXT`: by workgroup, then by invocation, then in the order of
    /// printing.
    pub printed: Vec<String>,
    /// The bytes that the dispatch touched, if they were asked for.
    pub footprint: Footprint,
}

impl Outcome {
    /// What was printed, made harmless to a terminal.
    pub fn printouts(&self) -> impl Iterator<Item = String> {
        self.printed
            .iter()
            .map(|text| text.lines().map(printable).collect::<Vec<_>>().join("\n"))
    }
}

impl Inspection {
    /// An inspection that also records the dispatch's [`Footprint`] if `wants_footprint`.
    pub fn new(wants_footprint: bool) -> Self {
        Self {
            wants_footprint,
            ..Self::default()
        }
    }

    /// The dispatch ran out of time. Each worker says so, and the first that was in a loop is
    /// heard.
    pub fn time_out(&self, launch: &Launch<'_>, context: &Context, interruption: Interruption) {
        let mut results = self.lock();
        results
            .scene
            .get_or_insert_with(|| Scene::new(launch, context));
        let names_a_loop =
            |key: &HitKey| key.kind == Kind::Timeout && key.site != HitKey::WHOLE_DISPATCH;
        if results.hits.keys().any(names_a_loop) {
            return;
        }
        results.hits.retain(|key, _| key.kind != Kind::Timeout);
        let site = interruption.site.unwrap_or(HitKey::WHOLE_DISPATCH);
        let who = interruption
            .invocation
            .map(|LoopingInvocation { workgroup, index }| Who { workgroup, index });
        let hit = Hit {
            defect: Defect::Timeout,
            who,
            count: 1,
        };
        results.add(HitKey::new(Kind::Timeout, site), hit);
    }

    /// Takes what `other` has seen, in another run of the same dispatch, in place of its own.
    pub fn take_over(&self, other: Self) {
        *self.lock() = std::mem::take(&mut *other.lock());
    }

    /// Describes what the dispatch showed.
    pub fn finish(self) -> Outcome {
        let mut results = std::mem::take(&mut *self.lock());
        results.judge_fetches();
        let mut outcome = Outcome {
            findings: Vec::new(),
            printed: Vec::new(),
            footprint: results.footprint,
        };
        if let Some(scene) = results.scene {
            outcome.findings = findings(&scene, &results.hits);
            outcome.printed = results.printout.lines(&scene);
            outcome.footprint.scene = Some(scene);
        }
        outcome
    }

    pub(crate) fn structures(&self) -> MutexGuard<'_, Verdicts> {
        self.structures
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Results> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn findings(scene: &Scene, hits: &FxHashMap<HitKey, Hit>) -> Vec<Finding> {
    // Writes that agree by chance, or in some components, add nothing to a worse race of the same
    // write.
    let worse_races = hits
        .keys()
        .filter(|key| key.kind == Kind::DataRace && !key.same_value);
    let in_worse_race: FxHashSet<SiteId> = worse_races
        .flat_map(|key| key.other_site.into_iter().chain([key.site]))
        .collect();
    let is_needless = |key: &HitKey| key.same_value && in_worse_race.contains(&key.site);

    let mut hits: Vec<_> = hits.iter().filter(|(key, _)| !is_needless(key)).collect();
    hits.sort_by_key(|(key, _)| key.rank());
    hits.into_iter()
        .map(|(&key, hit)| describe(scene, key, hit))
        .collect()
}
