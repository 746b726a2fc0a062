//! What the workers of one dispatch have seen.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use hornito_base::options::Kind;
use hornito_engine::{Interruption, Launch};
use hornito_ir::{Context, Rule, Sink, Touch};
use hornito_memory::DescriptorFault;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::clock::Cast;
use super::describe::Scene;
use super::finding::Finding;
use super::footprint::Footprint;
use super::print::Printout;
use super::race::Gap;
use super::roster::Who;

#[derive(Clone)]
pub(crate) enum Defect {
    /// With its operands.
    Rule(Rule, SmallVec<[u32; 4]>),
    Buffer {
        touch: Touch,
        offset: u32,
        size: u32,
    },
    /// The size is that of the allocation, if there is one.
    Address {
        touch: Touch,
        slot: u32,
        offset: u32,
        size: Option<u32>,
    },
    Texel {
        writes: bool,
        coordinates: [u32; 3],
        extent: [u32; 3],
        level: u32,
        sample: u32,
    },
    Descriptor {
        key: u32,
        fault: DescriptorFault,
    },
    Race(Race),
    /// An atomic access that may come before the atomic store by `writer`, which first defines the
    /// memory.
    EarlyAtomic {
        touch: Touch,
        offset: u32,
        writer: Who,
    },
    /// Says what goes unchecked in the whole dispatch, and why.
    Unchecked(String),
    Use(Sink),
    Divergence {
        arrived: u32,
        absent: Who,
    },
    Timeout,
}

#[derive(Clone, Copy)]
pub(crate) struct Race {
    pub touch: Touch,
    pub offset: u32,
    pub earlier: Touch,
    /// Who made the earlier access.
    pub other: Who,
    pub gap: Gap,
    /// Both store one value.
    pub same_value: bool,
}

/// The first time that a defect showed at a site or pair of sites, and how often it has.
pub(crate) struct Hit {
    pub defect: Defect,
    pub who: Option<Who>,
    pub count: u64,
}

/// The site, the other site if there is one, the kind, and whether racing writes agree.
pub(crate) type HitKey = (u32, Option<u32>, Kind, bool);

#[derive(Default)]
pub(crate) struct Results {
    pub hits: FxHashMap<HitKey, Hit>,
    pub(crate) printout: Printout,
    pub footprint: Footprint,
    pub scene: Option<Scene>,
}

/// Collects the findings and the printed lines of one dispatch.
#[derive(Default)]
pub struct Inspection {
    pub(crate) wants_footprint: bool,
    pub(crate) cast: OnceLock<Option<Cast>>,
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
        self.printed.iter().map(|text| {
            text.lines()
                .map(hornito_base::text::printable)
                .collect::<Vec<_>>()
                .join("\n")
        })
    }
}

impl Results {
    /// Keeps the hit of the first invocation, so that a report does not depend on which thread was
    /// quicker.
    pub fn add(&mut self, key: HitKey, hit: Hit) {
        let rank = |hit: &Hit| {
            hit.who.map(
                |Who {
                     workgroup: [x, y, z],
                     index,
                 }| [z, y, x, index],
            )
        };
        let count = hit.count + self.hits.get(&key).map_or(0, |known| known.count);
        let first = self
            .hits
            .remove(&key)
            .filter(|known| rank(known) <= rank(&hit))
            .unwrap_or(hit);
        self.hits.insert(key, Hit { count, ..first });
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

    /// The dispatch ran out of time.
    pub fn time_out(
        &self,
        launch: &Launch<'_>,
        context: &Context,
        Interruption { site, invocation }: Interruption,
    ) {
        let mut results = self.lock();
        results
            .scene
            .get_or_insert_with(|| Scene::new(launch, context));
        if !results
            .hits
            .keys()
            .any(|key| key.2 == Kind::Timeout && key.0 != u32::MAX)
        {
            results.hits.retain(|key, _| key.2 != Kind::Timeout);
            let who = invocation.map(|(workgroup, index)| Who { workgroup, index });
            let key = (
                site.map_or(u32::MAX, |site| site.0),
                None,
                Kind::Timeout,
                false,
            );
            results.add(
                key,
                Hit {
                    defect: Defect::Timeout,
                    who,
                    count: 1,
                },
            );
        }
    }

    /// Describes what the dispatch showed.
    pub fn finish(self) -> Outcome {
        let Results {
            hits,
            printout,
            mut footprint,
            scene,
        } = std::mem::take(&mut *self.lock());
        let Some(scene) = scene else {
            return Outcome {
                findings: Vec::new(),
                printed: Vec::new(),
                footprint,
            };
        };
        // Writes that agree by chance, or in some components, add nothing to the worse race of the
        // same write.
        let worse = hits.keys().filter(|key| key.2 == Kind::DataRace && !key.3);
        let worse: FxHashSet<u32> = worse
            .flat_map(|key| key.1.into_iter().chain([key.0]))
            .collect();
        let has_worse = |&(site, _, _, same_value): &HitKey| same_value && worse.contains(&site);
        let mut hits: Vec<_> = hits.iter().filter(|(key, _)| !has_worse(key)).collect();
        hits.sort_by_key(|(key, _)| (key.2 == Kind::Timeout, **key));
        let findings = hits
            .into_iter()
            .map(|(&key, hit)| scene.finding(key, hit))
            .collect();
        let printed = printout.lines(&scene);
        footprint.scene = Some(scene);
        Outcome {
            findings,
            printed,
            footprint,
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Results> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
