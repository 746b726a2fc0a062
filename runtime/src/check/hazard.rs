//! Missing barriers: commands that touch the same bytes with no dependency between them.
//!
//! A read must be waited for before a write. A write must be made available before any access, and visible before a
//! read. One barrier may do the first half and a later one the second; whether their stages chain is not looked at,
//! which can hide a hazard and cannot invent one.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::describe::Scene;
use super::finding::{Finding, Site};
use super::footprint::{Bits, Footprint, Mark, Mode};
use crate::MemoryRange;
use crate::options::Kind;

bitflags::bitflags! {
    /// The parts of the device that access memory.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Stages: u8 {
        /// Copies, fills and clears.
        const TRANSFER = 1;
        /// The read of an indirect dispatch's counts.
        const INDIRECT = 2;
        /// Shaders.
        const COMPUTE = 4;
    }
}

/// The scopes of one barrier.
#[derive(Clone, Copy, Debug)]
pub struct Dependency {
    /// The earlier commands that it waits for.
    pub waits_for: Stages,
    /// Those of them whose writes it makes available.
    pub flushes: Stages,
    /// The later commands that wait for it.
    pub blocks: Stages,
    /// Those of them whose reads it makes writes visible to.
    pub shows: Stages,
}

impl Dependency {
    /// Orders everything.
    pub const FULL: Self =
        Self { waits_for: Stages::all(), flushes: Stages::all(), blocks: Stages::all(), shows: Stages::all() };
}

/// How far barriers for all memory have ordered some commands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The stages of the commands.
    stages: Stages,
    flushed: Stages,
    shown: Stages,
}

impl Progress {
    /// Right after a command of `stages`.
    pub fn new(stages: Stages) -> Self {
        // Counts are only read, and waiting for a dispatch waits for them.
        Self { stages: if stages.contains(Stages::INDIRECT) { Stages::COMPUTE } else { stages }, ..Self::default() }
    }

    /// Passes a barrier for all memory.
    pub fn pass(&mut self, dependency: Dependency) {
        self.flushed |= dependency.flushes;
        if self.flushed.contains(self.stages) {
            self.shown |= dependency.shows;
        }
    }

    /// Whether commands of `stages` cannot conflict with them.
    pub fn precedes(self, stages: Stages) -> bool {
        self.stages.is_empty() || self.shown.contains(stages)
    }
}

struct Command {
    name: String,
    stage: Stages,
    scene: Option<Scene>,
    /// The number of barriers before it.
    barriers: usize,
}

/// The accesses that a later command may still conflict with.
#[derive(Default)]
pub struct Hazards {
    commands: Vec<Command>,
    /// With the addresses that each is for.
    barriers: Vec<(Dependency, Range<u64>)>,
    /// The marks on each page, with their commands. A byte keeps its last write, and the reads since.
    pages: FxHashMap<u64, Vec<(usize, Mark)>>,
    progress: Progress,
}

impl Hazards {
    /// Whether a command of `stages` cannot conflict with any so far.
    pub fn precedes(&self, stages: Stages) -> bool {
        self.progress.precedes(stages)
    }

    /// Forgets every command.
    pub fn clear(&mut self) {
        if !self.commands.is_empty() {
            *self = Self::default();
        }
    }

    /// A barrier for the bytes of `range`, or for all memory.
    pub fn barrier(&mut self, dependency: Dependency, range: Option<&MemoryRange>) {
        if range.is_none() {
            self.progress.pass(dependency);
        }
        if !self.commands.is_empty() {
            self.barriers.push((dependency, range.map_or(0..u64::MAX, MemoryRange::addresses)));
        }
    }

    /// Adds the next command, which is of one stage, and gives its conflicts with the earlier ones.
    pub fn add(&mut self, name: String, stage: Stages, Footprint { marks, scene, .. }: Footprint) -> Vec<Finding> {
        if marks.is_empty() {
            return Vec::new();
        }
        let command = self.commands.len();
        self.commands.push(Command { name, stage, scene, barriers: self.barriers.len() });
        self.progress = Progress::new(Progress::new(stage).stages | self.progress.stages);
        let (mut findings, mut known) = (Vec::<Finding>::new(), FxHashMap::default());
        for mark in &marks {
            for (other_command, other) in self.pages.get(&mark.page).into_iter().flatten() {
                let parties = [(command, mark), (*other_command, other)];
                if other.mode.conflicts(mark.mode) && self.is_unordered(parties) {
                    let pair = (mark.site, *other_command, other.site);
                    known.entry(pair).or_insert_with(|| findings.push(self.finding(parties)));
                }
            }
        }
        for mark in &marks {
            let Some(earlier) = self.pages.get_mut(&mark.page) else { continue };
            earlier.retain_mut(|(other_command, other)| {
                if mark.mode == Mode::Write || (mark.mode == other.mode && self.commands[*other_command].stage == stage)
                {
                    other.bits = other.bits.without(&mark.bits);
                }
                !other.bits.is_empty()
            });
        }
        marks.into_iter().for_each(|mark| self.pages.entry(mark.page).or_default().push((command, mark)));
        findings
    }

    /// Whether the barriers between a later and an earlier mark leave any byte of both unordered.
    fn is_unordered(&self, [(later, mark), (earlier, other)]: [(usize, &Mark); 2]) -> bool {
        let (is_next, later, earlier) = (later == earlier + 1, &self.commands[later], &self.commands[earlier]);
        // An indirect dispatch reads its counts before it starts.
        if is_next && earlier.stage == Stages::INDIRECT && later.stage == Stages::COMPUTE {
            return false;
        }
        let (mut left, mut released) = (mark.bits.and(&other.bits), Bits::NONE);
        for (dependency, addresses) in &self.barriers[earlier.barriers..] {
            if left.is_empty() {
                break;
            }
            // Waiting concerns all memory, whatever the barrier names.
            let covered = |is_for_memory: bool, waiting: Stages, memory: Stages, stage: Stages| match is_for_memory {
                true => memory.contains(stage).then(|| Bits::of(mark.page, addresses)).flatten(),
                false => waiting.contains(stage).then_some(Bits::ALL),
            };
            let is_after_write = other.mode.writes();
            if let Some(bits) = covered(is_after_write, dependency.waits_for, dependency.flushes, earlier.stage) {
                released = released.or(&bits);
            }
            if let Some(bits) = covered(!mark.mode.writes(), dependency.blocks, dependency.shows, later.stage) {
                left = left.without(&released.and(&bits));
            }
        }
        !left.is_empty()
    }

    fn finding(&self, parties: [(usize, &Mark); 2]) -> Finding {
        let sites = parties.map(|(command, mark)| {
            let Command { name, scene, .. } = &self.commands[command];
            let verb = if mark.mode.writes() { "written" } else { "read" };
            match scene.as_ref().zip(mark.site) {
                Some((scene, site)) => scene.site(site, None, format!("{verb} in {name}")),
                None => Site { instruction: name.clone(), action: verb.into(), ..Site::default() },
            }
        });
        let [(later, mark), (earlier, other)] = parties.map(|(command, mark)| (&self.commands[command], mark));
        let has_barrier = earlier.barriers < later.barriers;
        let message = format!(
            "{} {} bytes that {} {}, {}",
            later.name,
            if mark.mode.writes() { "writes" } else { "reads" },
            earlier.name,
            if other.mode.writes() { "wrote" } else { "read" },
            if has_barrier {
                "and no barrier in between has the stages, accesses and memory for that"
            } else {
                "with no barrier in between"
            },
        );
        let mut finding = Finding::new(Kind::MissingBarrier, message, sites.into());
        let mut shaders = [(later, mark), (earlier, other)]
            .into_iter()
            .filter_map(|it| Some((it.0.scene.as_ref()?, it.1.site?, it.1.mode)));
        if let Some((scene, site, mode)) = shaders.next() {
            (finding.memory, finding.module) =
                (scene.subject(site, mode.writes(), None).1, Some(scene.module.fingerprint()));
        }
        finding
    }
}
