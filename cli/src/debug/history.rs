//! The records of some consecutive workgroups, in one line of time. A position counts all the
//! records that have been made for the dispatch.
//!
//! The oldest are forgotten when they outgrow a budget, and all are when the engine skips. Device
//! memory at any position that remains follows from what the engine holds now, since every later
//! write is on record with what it overwrote.
//!
//! A workgroup has the same records each time that it is recorded. So what must outlast them is
//! kept as the workgroup's number, and an *offset* from its first record.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use hornito_runtime::check::{Finding, printable};
use hornito_runtime::observe::Outline;
use rustc_hash::{FxHashMap, FxHashSet};

use super::engine::PausedDispatch;
use super::record::Record;
use super::recorder::{Chunk, Serial, Sighting};
use super::snapshot::Snapshot;

/// Bytes of records that are kept.
pub(crate) const BUDGET: usize = 256 << 20;

/// A workgroup that has started, and where the user has left it.
pub(crate) struct Workgroup {
    pub id: [u32; 3],
    /// How many run before it.
    pub number: u64,
    /// The position of its first record, which may have been forgotten.
    start: usize,
    /// The positions of its records that have been made and not forgotten.
    pub span: Range<usize>,
    /// Where it was last looked at.
    pub moment: usize,
    /// For each invocation, the first position at which a breakpoint stops it. Empty until one has.
    pub resume: Vec<usize>,
}

/// Where the user has left a workgroup that is no longer on record, as offsets.
#[derive(Default)]
struct Bookmark {
    moment: usize,
    resume: Vec<usize>,
}

/// A finding, at the place in the history where the debugger stops for it.
pub(crate) struct FindingStop {
    pub finding: Finding,
    /// That of the step that showed it, when its workgroup was last recorded.
    pub position: usize,
    /// The number of that workgroup, and the step's offset in it.
    pub workgroup: u64,
    pub offset: usize,
    serial: Serial,
    pub invocation: usize,
    pub is_shown: bool,
}

impl FindingStop {
    /// The first line of the finding's text.
    pub fn headline(&self) -> String {
        printable(&self.finding.headline())
    }
}

pub(crate) struct History<'a> {
    pub outline: Arc<Outline>,
    pub workgroups: VecDeque<Workgroup>,
    pub findings: Vec<FindingStop>,
    pub engine: PausedDispatch<'a>,
    records: VecDeque<Record>,
    /// The state ahead of the first record that is kept.
    base: Snapshot,
    /// The engine has skipped since the last record. They all go when the next comes.
    has_expired: bool,
    bookmarks: FxHashMap<u64, Bookmark>,
    /// The workgroups that are gone for good, since the engine cannot skip back.
    lost: FxHashSet<[u32; 3]>,
    /// `continue` has been through the workgroups before this one, and through those in `passed`.
    first_open: u64,
    passed: BTreeSet<u64>,
    bytes: usize,
    budget: usize,
}

impl<'a> History<'a> {
    /// Gives `None` if the dispatch ends before any workgroup starts.
    pub fn new(engine: PausedDispatch<'a>, budget: usize) -> Option<Self> {
        let chunk = engine
            .next_chunk()
            .filter(|chunk| !chunk.records.is_empty())?;
        let mut history = Self {
            outline: chunk.outline.clone(),
            workgroups: VecDeque::new(),
            findings: Vec::new(),
            engine,
            records: VecDeque::new(),
            base: Snapshot::empty(0, chunk.outline.invocations()),
            has_expired: false,
            bookmarks: FxHashMap::default(),
            lost: FxHashSet::default(),
            first_open: 0,
            passed: BTreeSet::new(),
            bytes: 0,
            budget,
        };
        history.add(chunk, 0);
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
        let next = self.engine.current() + u64::from(self.is_under_way());
        let Some(chunk) = self.engine.next_chunk().filter(|it| !it.records.is_empty()) else {
            return false;
        };
        while self.has_expired && !self.workgroups.is_empty() {
            self.forget_workgroup();
        }
        self.has_expired = false;
        self.forget();
        self.add(chunk, next);
        true
    }

    /// Takes note that the engine has skipped.
    pub fn expire(&mut self) {
        self.has_expired = true;
    }

    /// Whether the engine is in the middle of the last workgroup on record.
    pub fn is_under_way(&self) -> bool {
        !self.has_expired && !matches!(self.records.back(), Some(Record::End))
    }

    /// The index of a workgroup, if that is on record and has not forgotten `offset`.
    pub fn holds(&self, workgroup: u64, offset: Option<usize>) -> Option<usize> {
        let index = workgroup.checked_sub(self.workgroups.front()?.number)?;
        let index = usize::try_from(index).ok().filter(|_| !self.has_expired)?;
        let Workgroup { start, span, .. } = self.workgroups.get(index)?;
        (offset.is_none_or(|offset| start + offset >= span.start)).then_some(index)
    }

    /// Whether the records of the workgroup with an index go as far as `offset`, or else as far as
    /// where it was left.
    pub fn has_reached(&self, index: usize, offset: Option<usize>) -> bool {
        let workgroup = &self.workgroups[index];
        let position = offset.map_or(workgroup.moment, |offset| workgroup.start + offset);
        position < workgroup.span.end || index + 1 < self.workgroups.len() || !self.is_under_way()
    }

    /// The index of the workgroup that a position belongs to. A forgotten position counts as the
    /// first.
    pub fn workgroup_at(&self, position: usize) -> usize {
        self.workgroups
            .partition_point(|workgroup| workgroup.span.start <= position)
            .saturating_sub(1)
    }

    /// The number of the first workgroup that `continue` has not been through, and can still visit.
    pub fn first_open(&mut self) -> u64 {
        if !self.engine.can_skip() {
            self.pass_all_before(self.workgroups[0].number);
        }
        self.first_open
    }

    /// The later workgroups that `continue` has been through.
    pub fn passed(&self) -> &BTreeSet<u64> {
        &self.passed
    }

    pub fn pass(&mut self, workgroup: u64) {
        self.passed.insert(workgroup);
        self.pass_all_before(self.first_open);
    }

    pub fn pass_all_before(&mut self, workgroup: u64) {
        self.first_open = self.first_open.max(workgroup);
        while let Some(&first) = self.passed.first().filter(|&&it| it <= self.first_open) {
            self.first_open = self.first_open.max(first + 1);
            self.passed.pop_first();
        }
    }

    /// The first workgroup from `first` on that is open and has a finding still to be shown.
    pub fn next_finding_from(&self, first: u64) -> Option<u64> {
        let unshown = self.findings.iter().filter(|stop| !stop.is_shown);
        let workgroups = unshown.map(|stop| stop.workgroup);
        (workgroups.filter(|it| *it >= first && !self.passed.contains(it))).min()
    }

    pub fn has_lost(&self, workgroup: [u32; 3]) -> bool {
        self.lost.contains(&workgroup)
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

    /// `next` is the number of the first workgroup that starts in the chunk.
    fn add(&mut self, chunk: Chunk, mut next: u64) {
        let start = self.span().end;
        for (position, record) in (start..).zip(chunk.records) {
            if let Record::Begin(id) = record {
                self.begin(id, next, position);
                next += 1;
            }
            self.workgroups
                .back_mut()
                .expect("a workgroup's first record is its start")
                .span
                .end += 1;
            self.bytes += record.bytes();
            self.records.push_back(record);
        }
        for sighting in chunk.sightings {
            if self.findings.iter().all(|it| it.serial != sighting.serial) {
                self.add_finding(sighting, start);
            }
        }
    }

    fn begin(&mut self, id: [u32; 3], number: u64, start: usize) {
        let Bookmark { moment, resume } = self.bookmarks.remove(&number).unwrap_or_default();
        self.workgroups.push_back(Workgroup {
            id,
            number,
            start,
            span: start..start,
            moment: start + moment,
            resume: resume.into_iter().map(|offset| start + offset).collect(),
        });
        for stop in self.findings.iter_mut().filter(|it| it.workgroup == number) {
            stop.position = start + stop.offset;
        }
    }

    /// The sighting's chunk starts at the position `start`.
    fn add_finding(&mut self, sighting: Sighting, start: usize) {
        let Sighting {
            workgroup: id,
            invocation,
            ..
        } = sighting;
        let workgroup = self.workgroups.iter().rfind(|started| started.id == id);
        let span = workgroup.map_or(0..0, |it| it.span.clone());
        let is_its_step = |record: &Record| match record {
            Record::Step(set, number) => *number == sighting.step && set.members().has(invocation),
            _ => false,
        };
        let found = self
            .recorded(span.start..span.end.min(start + sighting.after))
            .rfind(|(_, record)| is_its_step(record));
        let position = found.map_or(span.start, |(position, _)| position);
        let number = workgroup.map(|it| it.number);
        self.findings.push(FindingStop {
            finding: sighting.finding,
            position,
            workgroup: number.or(self.engine.grid().number(id)).unwrap_or(0),
            offset: workgroup.map_or(0, |it| position - it.start),
            serial: sighting.serial,
            invocation,
            is_shown: false,
        });
    }

    /// Drops the oldest records until the rest fit the budget. Whole workgroups go first. The last
    /// workgroup loses one record at a time, and always keeps one.
    fn forget(&mut self) {
        while self.bytes > self.budget && self.workgroups.len() > 1 {
            self.forget_workgroup();
        }
        while self.bytes > self.budget
            && self.records.len() > 1
            && let Some(record) = self.records.pop_front()
        {
            self.bytes -= record.bytes();
            self.base.apply(&record);
            self.workgroups[0].span.start += 1;
        }
    }

    fn forget_workgroup(&mut self) {
        let Some(first) = self.workgroups.pop_front() else {
            return;
        };
        let records = self.records.drain(..first.span.len());
        self.bytes -= records.map(|record| record.bytes()).sum::<usize>();
        self.base = Snapshot::empty(first.span.end, self.outline.invocations());
        let offset = |position: usize| position.saturating_sub(first.start);
        if !self.engine.can_skip() {
            self.lost.insert(first.id);
        } else if first.moment != first.start || !first.resume.is_empty() {
            let bookmark = Bookmark {
                moment: offset(first.moment),
                resume: first.resume.into_iter().map(offset).collect(),
            };
            self.bookmarks.insert(first.number, bookmark);
        }
    }
}
