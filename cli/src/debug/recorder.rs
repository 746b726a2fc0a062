//! Writes down every event of a stretch of workgroups, and hands the records over a chunk at a
//! time, when they are asked for.

use std::sync::{Arc, Mutex, PoisonError};

use hornito_runtime::Launch;
use hornito_runtime::check::Finding;
use hornito_runtime::observe::{
    AccessEvent, AccessKind, Detail, Event, Invocations, MemoryName, Observer, Outline, Scope,
    Step, Stretch, Watcher,
};

use super::engine::{Errand, Line, Request, Response, Shared};
use super::record::{InvocationSet, Record, Target, Write};

/// About how many bytes of records make a chunk.
const CHUNK: usize = 1 << 20;

/// A finding, and the invocation and step that showed it.
pub(crate) struct Sighting {
    pub finding: Finding,
    pub workgroup: [u32; 3],
    pub invocation: usize,
    pub step: u32,
    /// How many of its chunk's records came before it.
    pub after: usize,
    /// The same each time that its workgroup is recorded.
    pub serial: Serial,
}

/// The number of the workgroup during which a finding was made, and how many that had made before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Serial {
    workgroup: u64,
    earlier: usize,
}

/// A chunk ends ahead of a step or of a workgroup, so every write that it tells of has happened.
/// Where a workgroup is cut does not depend on what was recorded before that workgroup.
pub(crate) struct Chunk {
    pub outline: Arc<Outline>,
    pub records: Vec<Record>,
    pub sightings: Vec<Sighting>,
}

/// Records one stretch.
pub(crate) struct Source<'a> {
    shared: &'a Shared<'a>,
    line: &'a Line,
    stretch: &'a Stretch,
    /// What has been asked for in place of another chunk.
    errand: Mutex<Option<Errand>>,
}

impl<'a> Source<'a> {
    /// The first chunk has been asked for.
    pub fn new(shared: &'a Shared<'a>, line: &'a Line, stretch: &'a Stretch) -> Self {
        Self {
            shared,
            line,
            stretch,
            errand: Mutex::default(),
        }
    }

    pub fn into_errand(self) -> Option<Errand> {
        let errand = self.errand.into_inner();
        errand.unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives whether another chunk is wanted.
    fn wait(&self) -> bool {
        match self.line.wait() {
            Some(Request::Record) => return true,
            Some(Request::Skip(errand)) => {
                *self.errand.lock().unwrap_or_else(PoisonError::into_inner) = Some(errand);
            }
            None => {}
        }
        self.stretch.cut_short();
        false
    }
}

impl Observer for Source<'_> {
    fn detail(&self) -> Detail {
        Detail::Events
    }

    fn watch<'a>(
        &'a self,
        launch: &'a Launch<'a>,
        outline: &'a Arc<Outline>,
    ) -> Box<dyn Watcher + 'a> {
        let records = Vec::new();
        let sightings = Vec::new();
        Box::new(Recorder {
            source: self,
            launch,
            outline,
            records,
            sightings,
            bytes: 0,
            own_bytes: 0,
            findings: 0,
            is_cut: false,
            is_wanted: true,
            has_stepped: false,
        })
    }
}

struct Recorder<'a> {
    source: &'a Source<'a>,
    launch: &'a Launch<'a>,
    outline: &'a Arc<Outline>,
    records: Vec<Record>,
    sightings: Vec<Sighting>,
    /// Those of the chunk, and those of them that the current workgroup has made.
    bytes: usize,
    own_bytes: usize,
    /// How many the current workgroup has made.
    findings: usize,
    /// Whether the current workgroup has started in an earlier chunk.
    is_cut: bool,
    is_wanted: bool,
    /// Whether the invocations that started last have got past their variables' initialisation.
    has_stepped: bool,
}

impl Recorder<'_> {
    fn send(&mut self) {
        let records = std::mem::take(&mut self.records);
        let sightings = std::mem::take(&mut self.sightings);
        self.source.line.send(Response::Chunk(Chunk {
            outline: self.outline.clone(),
            records,
            sightings,
        }));
        self.bytes = 0;
        self.own_bytes = 0;
    }

    /// Hands the chunk over, and stands still until the debugger asks for something.
    fn pause(&mut self) {
        self.send();
        self.is_wanted = self.source.wait();
    }

    fn sight(&mut self, finding: &Finding, workgroup: [u32; 3], invocation: usize, step: &Step) {
        let shared = self.source.shared;
        shared.distrust(finding, shared.grid.number(workgroup).unwrap_or(0));
        if !shared.filter.suppresses(finding) {
            self.sightings.push(Sighting {
                finding: finding.clone(),
                workgroup,
                invocation,
                step: step.number,
                after: self.records.len(),
                serial: Serial {
                    workgroup: shared.current(),
                    earlier: self.findings,
                },
            });
            self.findings += 1;
        }
    }

    fn end_workgroup(&mut self) {
        self.source.shared.finish_workgroup();
        self.own_bytes = 0;
        self.findings = 0;
        if std::mem::take(&mut self.is_cut) || self.bytes > CHUNK {
            self.pause();
        }
    }

    fn step(&mut self, invocations: Invocations<'_>, step: &Step) -> Record {
        if self.own_bytes > CHUNK && self.has_stepped {
            self.is_cut = true;
            self.pause();
        }
        self.has_stepped = true;
        Record::Step(InvocationSet::of(invocations), step.number)
    }

    fn writes(&self, invocations: Invocations<'_>, access: AccessEvent<'_>) -> Record {
        // Neighbours mostly write one region, so its range is looked up only when it changes.
        let mut last_region = MemoryName::Null;
        let mut range = None;
        let write = |invocation| {
            let (region, offset) = access.place(invocation);
            if region != last_region {
                last_region = region;
                range = region.range(self.launch);
            }
            let target = Target::new(region, range.as_ref(), offset, access.size)?;
            let bits = match (&range, access.kind) {
                (None, _) => access.value(invocation),
                (_, AccessKind::Atomic) => access.old_value(invocation),
                (Some(range), _) => {
                    let mut old = [0; 8];
                    range.read(offset.into(), &mut old);
                    u64::from_le_bytes(old)
                }
            };
            Some(Write {
                invocation: invocation as u32,
                target,
                bits,
            })
        };
        Record::Writes(access.size, invocations.iter().filter_map(write).collect())
    }
}

impl Watcher for Recorder<'_> {
    fn event(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>, event: Event<'_>) {
        let record = match event {
            Event::WorkgroupBegin => Record::Begin(workgroup),
            Event::InvocationsBegin => {
                self.has_stepped = false;
                return;
            }
            Event::Step(step) => self.step(invocations, step),
            Event::Result { id, words } => {
                let mut all = Vec::with_capacity(invocations.count() * words.count());
                invocations
                    .iter()
                    .for_each(|invocation| all.extend(words.of(invocation)));
                Record::Result(InvocationSet::of(invocations), id, all.into())
            }
            Event::Declare(MemoryName::Private { copy, .. }) => {
                Record::Declare(InvocationSet::of(invocations), copy)
            }
            Event::Access(access) if access.kind != AccessKind::Load => {
                self.writes(invocations, access)
            }
            Event::Barrier(scope) if scope >= Scope::Workgroup && self.has_stepped => {
                Record::Barrier(InvocationSet::of(invocations))
            }
            Event::Finding(finding, step) => {
                let invocation = invocations.iter().next().unwrap_or(0);
                return self.sight(finding, workgroup, invocation, step);
            }
            Event::InvocationsEnd => Record::Return(InvocationSet::of(invocations)),
            Event::WorkgroupEnd => Record::End,
            _ => return,
        };
        self.bytes += record.bytes();
        self.own_bytes += record.bytes();
        self.records.push(record);
        if let Event::WorkgroupEnd = event {
            self.end_workgroup();
        }
    }

    fn must_stop(&self) -> bool {
        !self.is_wanted
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        if self.is_wanted {
            self.send();
        }
    }
}
