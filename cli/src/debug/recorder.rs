//! Runs a dispatch on a thread of its own, and hands over its events a chunk at a time, when they
//! are asked for.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use hornito_runtime::check::Finding;
use hornito_runtime::observe::{
    AccessEvent, AccessKind, Detail, Event, Invocations, MemoryName, Observer, Outline, Scope,
    Step, Watcher,
};
use hornito_runtime::{Dispatch, Error, Executor, Launch, MemoryRange, WorkerPool};
use hornito_tools::Reporter;
use smallvec::SmallVec;

/// About how many bytes of records make a chunk.
const CHUNK: usize = 1 << 20;

/// Some of a workgroup's invocations.
pub(crate) struct InvocationSet(SmallVec<[u32; 4]>);

impl InvocationSet {
    fn of(invocations: Invocations<'_>) -> Self {
        Self(invocations.bits().into())
    }

    pub fn members(&self) -> Invocations<'_> {
        Invocations::new(&self.0)
    }
}

/// One event of a dispatch, as the debugger keeps it.
pub(crate) enum Record {
    /// A workgroup starts. Its records follow, up to an `End`.
    Begin([u32; 3]),
    /// The invocations are about to take the step with this number.
    Step(InvocationSet, u32),
    /// An id gets a value, whose words follow for each invocation in turn.
    Result(InvocationSet, u32, Box<[u32]>),
    /// The invocations' copies of a private variable become undefined.
    Declare(InvocationSet, u32),
    /// Writes of so many bytes each.
    Writes(u32, Box<[Write]>),
    /// The invocations arrive at a workgroup barrier.
    Barrier(InvocationSet),
    Return(InvocationSet),
    End,
}

/// One invocation's write, inside its region.
pub(crate) struct Write {
    pub invocation: u32,
    pub target: Target,
    /// What it leaves in the workgroup's own memory, or what it overwrites in the device's.
    pub bits: u64,
}

/// A byte, by a name that is the same however it is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Private {
        copy: u32,
        offset: u32,
    },
    Shared(u32),
    /// By its address in this process.
    Device(usize),
}

impl Target {
    /// Where `size` bytes at `offset` start, if they lie inside `region`. `range` is the region's,
    /// if it has one.
    pub fn new(
        region: MemoryName,
        range: Option<&MemoryRange>,
        offset: u32,
        size: u32,
    ) -> Option<Self> {
        let (target, length) = match (region, range) {
            (MemoryName::Private { copy, size, .. }, _) => {
                (Self::Private { copy, offset }, size.into())
            }
            (MemoryName::Shared { start, size, .. }, _) => {
                (Self::Shared(start.checked_add(offset)?), size.into())
            }
            (_, range) => (
                Self::Device(range?.as_ptr().addr().wrapping_add(offset as usize)),
                range?.size(),
            ),
        };
        (u64::from(offset) + u64::from(size) <= length).then_some(target)
    }

    /// Whether `other` is among the `size` bytes that start here.
    pub fn covers(self, size: u32, other: Self) -> bool {
        let distance = match (self, other) {
            (
                Self::Private { copy, offset },
                Self::Private {
                    copy: same,
                    offset: at,
                },
            ) if copy == same => at.wrapping_sub(offset) as usize,
            (Self::Shared(start), Self::Shared(at)) => at.wrapping_sub(start) as usize,
            (Self::Device(start), Self::Device(at)) => at.wrapping_sub(start),
            _ => return false,
        };
        distance < size as usize
    }
}

impl Record {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Step(set, _)
                | Self::Declare(set, _)
                | Self::Barrier(set)
                | Self::Return(set) => 4 * set.0.len(),
                Self::Result(set, _, words) => 4 * (set.0.len() + words.len()),
                Self::Writes(_, writes) => size_of_val(&**writes),
                Self::Begin(_) | Self::End => 0,
            }
    }
}

/// A finding, and the invocation and step that showed it.
pub(crate) struct Sighting {
    pub finding: Finding,
    pub workgroup: [u32; 3],
    pub invocation: usize,
    pub step: u32,
    /// How many of its chunk's records came before it.
    pub after: usize,
}

/// A chunk ends ahead of a step, so every write that it tells of has happened.
pub(crate) struct Chunk {
    pub outline: Arc<Outline>,
    pub records: Vec<Record>,
    pub sightings: Vec<Sighting>,
}

/// A dispatch that stands still unless a chunk is being asked for. Dropping it gives the dispatch
/// up.
pub(crate) struct PausedDispatch {
    requests: Sender<()>,
    chunks: Receiver<Chunk>,
}

impl PausedDispatch {
    /// Gives `None` once the dispatch is over.
    pub fn next_chunk(&self) -> Option<Chunk> {
        self.requests.send(()).ok()?;
        self.chunks.recv().ok()
    }
}

/// Gives `consumer` an engine for the dispatch. Returns what that gives, and how the dispatch
/// ended.
pub(crate) fn record<T>(
    dispatch: &Dispatch<'_>,
    filter: &Reporter,
    consumer: impl FnOnce(PausedDispatch) -> T,
) -> (T, Result<(), Error>) {
    let (requests, requested) = mpsc::channel();
    let (sender, chunks) = mpsc::channel();
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let source = Source {
                requests: Mutex::new(requested),
                chunks: sender,
                filter,
            };
            // Time stands still at the prompt, but a deadline would not.
            Executor::new(WorkerPool::new(1)).dispatch(&Dispatch {
                timeout: None,
                observer: Some(&source),
                ..*dispatch
            })
        });
        let outcome = consumer(PausedDispatch { requests, chunks });
        (
            outcome,
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })
}

/// The engine's ends of the channels.
struct Source<'a> {
    requests: Mutex<Receiver<()>>,
    chunks: Sender<Chunk>,
    /// Knows the suppressions.
    filter: &'a Reporter,
}

impl Source<'_> {
    /// Gives whether another chunk is wanted.
    fn wait(&self) -> bool {
        self.requests
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .recv()
            .is_ok()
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
        let is_wanted = self.wait();
        Box::new(Recorder {
            source: self,
            launch,
            outline,
            records,
            sightings,
            bytes: 0,
            is_wanted,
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
    bytes: usize,
    is_wanted: bool,
    /// Whether the invocations that started last have got past their variables' initialisation.
    has_stepped: bool,
}

impl Recorder<'_> {
    fn send(&mut self) {
        let records = std::mem::take(&mut self.records);
        let sightings = std::mem::take(&mut self.sightings);
        _ = self.source.chunks.send(Chunk {
            outline: self.outline.clone(),
            records,
            sightings,
        });
        self.bytes = 0;
    }

    fn step(&mut self, invocations: Invocations<'_>, step: &Step) -> Record {
        if self.bytes > CHUNK && self.has_stepped {
            self.send();
            self.is_wanted = self.source.wait();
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
            Event::Finding(finding, step) if !self.source.filter.suppresses(finding) => {
                let invocation = invocations.iter().next().unwrap_or(0);
                let after = self.records.len();

                return self.sightings.push(Sighting {
                    finding: finding.clone(),
                    workgroup,
                    invocation,
                    step: step.number,
                    after,
                });
            }
            Event::InvocationsEnd => Record::Return(InvocationSet::of(invocations)),
            Event::WorkgroupEnd => Record::End,
            _ => return,
        };
        self.bytes += record.bytes();
        self.records.push(record);
    }

    fn must_stop(&self) -> bool {
        !self.is_wanted
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        self.send();
    }
}
