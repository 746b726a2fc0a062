//! The records of a dispatch so far, in one line of time. A position counts them from the
//! dispatch's start.
//!
//! The oldest are forgotten when they outgrow a budget. Device memory at any position that remains
//! follows from what the engine holds now, since every later write is on record with what it
//! overwrote.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use hornito_runtime::check::{Finding, printable};
use hornito_runtime::observe::Outline;
use rustc_hash::FxHashSet;

use super::recorder::{Chunk, PausedDispatch, Record, Sighting};
use super::snapshot::Snapshot;

/// Bytes of records that are kept.
pub(crate) const BUDGET: usize = 256 << 20;

/// A workgroup that has started, and where the user has left it.
pub(crate) struct Workgroup {
    pub id: [u32; 3],
    /// The positions of its records that have been made and not forgotten.
    pub span: Range<usize>,
    /// Where it was last looked at.
    pub moment: usize,
    /// For each invocation, the first position at which a breakpoint stops it. Empty until one has.
    pub resume: Vec<usize>,
    /// Whether `continue` has been through it.
    is_passed: bool,
}

/// A finding, at the place in the history where the debugger stops for it.
pub(crate) struct FindingStop {
    pub finding: Finding,
    /// That of the step that showed it.
    pub position: usize,
    pub invocation: usize,
    pub is_shown: bool,
}

impl FindingStop {
    /// The first line of the finding's text.
    pub fn headline(&self) -> String {
        printable(&self.finding.headline())
    }
}

pub(crate) struct History {
    pub outline: Arc<Outline>,
    pub workgroups: VecDeque<Workgroup>,
    pub findings: Vec<FindingStop>,
    engine: PausedDispatch,
    records: VecDeque<Record>,
    /// The state ahead of the first record that is kept.
    base: Snapshot,
    forgotten: FxHashSet<[u32; 3]>,
    /// How many of the first workgroups are known to have been passed.
    passed: usize,
    bytes: usize,
    budget: usize,
}

impl History {
    /// Gives `None` if the dispatch ends before any workgroup starts.
    pub fn new(engine: PausedDispatch, budget: usize) -> Option<Self> {
        let chunk = engine
            .next_chunk()
            .filter(|chunk| !chunk.records.is_empty())?;
        let outline = chunk.outline.clone();
        let base = Snapshot::empty(0, chunk.outline.invocations());

        let mut history = Self {
            outline,
            workgroups: VecDeque::new(),
            findings: Vec::new(),
            engine,
            records: VecDeque::new(),
            base,
            forgotten: FxHashSet::default(),
            passed: 0,
            bytes: 0,
            budget,
        };
        history.add(chunk);
        Some(history)
    }

    /// The positions that are on record.
    pub fn span(&self) -> Range<usize> {
        self.base.position..self.base.position + self.records.len()
    }

    pub fn get(&self, position: usize) -> Option<&Record> {
        self.records.get(position.checked_sub(self.base.position)?)
    }

    /// Those of some positions that are on record, with their records.
    pub fn recorded(
        &self,
        positions: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, &Record)> {
        let span = self.span();
        let first = self.base.position;
        let start = positions.start.clamp(span.start, span.end);
        let end = positions.end.clamp(start, span.end);
        (start..end).zip(self.records.range(start - first..end - first))
    }

    /// Lets the engine run on, and gives whether it had more to do. Old records may be forgotten.
    pub fn extend(&mut self) -> bool {
        let Some(chunk) = self.engine.next_chunk() else {
            return false;
        };
        self.forget();
        self.add(chunk);
        true
    }

    /// The index of the workgroup that a position belongs to. A forgotten position counts as the
    /// first.
    pub fn workgroup_at(&self, position: usize) -> usize {
        self.workgroups
            .partition_point(|workgroup| workgroup.span.start <= position)
            .saturating_sub(1)
    }

    /// Notes that `continue` has been through a workgroup, and gives the first that it has not, if
    /// one is left.
    pub fn pass(&mut self, workgroup: usize) -> Option<usize> {
        self.workgroups[workgroup].is_passed = true;
        loop {
            match self
                .workgroups
                .get(self.passed)
                .map(|workgroup| workgroup.is_passed)
            {
                Some(true) => self.passed += 1,
                Some(false) => return Some(self.passed),
                None => self.extend().then_some(())?,
            }
        }
    }

    pub fn has_forgotten(&self, workgroup: [u32; 3]) -> bool {
        self.forgotten.contains(&workgroup)
    }

    /// Brings a snapshot to a position that is on record.
    pub fn replay(&self, snapshot: &mut Snapshot, position: usize) {
        let start = self.workgroups[self.workgroup_at(position)].span.start;
        if !(start + 1..=position).contains(&snapshot.position) {
            let is_first = start == self.base.position;
            *snapshot = if is_first {
                self.base.clone()
            } else {
                Snapshot::empty(start, self.outline.invocations())
            };
        }
        self.recorded(snapshot.position..position)
            .for_each(|(_, record)| snapshot.apply(record));
    }

    fn add(&mut self, chunk: Chunk) {
        let start = self.span().end;
        for (position, record) in (start..).zip(chunk.records) {
            if let Record::Begin(id) = record {
                let span = position..position;
                self.workgroups.push_back(Workgroup {
                    id,
                    span,
                    moment: position,
                    resume: Vec::new(),
                    is_passed: false,
                });
            }
            self.workgroups
                .back_mut()
                .expect("a workgroup's first record is its start")
                .span
                .end += 1;
            self.bytes += record.bytes();
            self.records.push_back(record);
        }
        for Sighting {
            finding,
            workgroup,
            invocation,
            step,
            after,
        } in chunk.sightings
        {
            let span = self
                .workgroups
                .iter()
                .rfind(|started| started.id == workgroup)
                .map_or(0..0, |started| started.span.clone());
            let is_its_step = |record: &Record| match record {
                Record::Step(set, number) => *number == step && set.members().has(invocation),
                _ => false,
            };
            let found = self
                .recorded(span.start..span.end.min(start + after))
                .rfind(|(_, record)| is_its_step(record));
            let position = found.map_or(span.start, |(position, _)| position);
            self.findings.push(FindingStop {
                finding,
                position,
                invocation,
                is_shown: false,
            });
        }
    }

    /// Drops the oldest records until the rest fit the budget. Whole workgroups go first. The last
    /// workgroup loses one record at a time, and always keeps one.
    fn forget(&mut self) {
        while self.bytes > self.budget && self.records.len() > 1 {
            let is_whole = self.workgroups.len() > 1;
            let first = &mut self.workgroups[0];
            let count = if is_whole { first.span.len() } else { 1 };
            for record in self.records.drain(..count) {
                self.bytes -= record.bytes();
                if !is_whole {
                    self.base.apply(&record);
                }
            }
            first.span.start += count;
            if is_whole {
                self.forgotten.insert(first.id);
                self.base = Snapshot::empty(first.span.end, self.outline.invocations());
                self.workgroups.pop_front();
                self.passed = self.passed.saturating_sub(1);
            }
        }
    }
}
