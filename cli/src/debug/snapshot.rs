//! What a workgroup holds at one moment, and the view of that which one invocation has.

use std::cell::{OnceCell, RefCell};

use hornito_runtime::observe::{AccessEvent, Event, Invocations, MemoryName};
use hornito_runtime::{Dispatch, Launch, MemoryRange};
use hornito_tools::{Computed, Seat, State};
use rustc_hash::FxHashMap;

use super::history::History;
use super::record::{Record, Target};

/// A workgroup's ids and its own memory, after all the records before `position`.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub position: usize,
    workgroup: [u32; 3],
    invocations: usize,
    results: FxHashMap<u32, Results>,
    /// For each `copy` of [`MemoryName::Private`]: its first word in each invocation, then its second,
    /// and so on. `None` for a word that has not been written, as are those past the end.
    private: Vec<Vec<Option<u32>>>,
    /// The same for bytes.
    shared: Vec<Option<u8>>,
}

/// Each invocation's latest value of an id.
#[derive(Clone)]
struct Results {
    positions: Vec<Option<usize>>,
    /// How many words each has.
    length: usize,
    words: Vec<u32>,
}

impl Snapshot {
    /// Before the first record of a workgroup.
    pub fn empty(position: usize, invocations: usize) -> Self {
        Self {
            position,
            invocations,
            ..Self::default()
        }
    }

    pub fn begin(&mut self, workgroup: [u32; 3]) {
        self.workgroup = workgroup;
        self.results.clear();
        self.private.iter_mut().for_each(Vec::clear);
        self.shared.clear();
    }

    /// Moves past the record at its position.
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Begin(workgroup) => self.begin(*workgroup),
            Record::Result(set, id, words) => {
                let length = words.len() / set.members().count();
                let mut words = words.iter().copied();
                self.set_results(*id, set.members(), length, |_, slots| {
                    std::iter::zip(slots, &mut words).for_each(|(slot, word)| *slot = word);
                });
            }
            Record::Declare(set, copy) => self.declare(*copy, set.members()),
            Record::Writes(size, writes) => {
                for write in writes {
                    self.write(write.invocation as usize, write.target, *size, write.bits);
                }
            }
            _ => {}
        }
        self.position += 1;
    }

    /// The same, for an event within a workgroup that is not recorded.
    pub fn follow(&mut self, invocations: Invocations<'_>, event: Event<'_>) {
        match event {
            Event::Result { id, words } => {
                self.set_results(id, invocations, words.count(), |invocation, slots| {
                    std::iter::zip(slots, words.of(invocation)).for_each(|(to, word)| *to = word);
                });
            }
            Event::Declare(MemoryName::Private { copy, .. }) => self.declare(copy, invocations),
            Event::Access(access) => self.follow_writes(invocations, access),
            _ => {}
        }
        self.position += 1;
    }

    fn follow_writes(&mut self, invocations: Invocations<'_>, access: AccessEvent<'_>) {
        let mut private = None;
        invocations.iter().for_each(|invocation| {
            // All invocations reach the same private variable, but each may pick a shared one.
            let region = private.unwrap_or_else(|| access.place(invocation).0);
            private = matches!(region, MemoryName::Private { .. }).then_some(region);
            if let Some(target) = Target::new(region, None, access.offset(invocation), access.size)
            {
                self.write(invocation, target, access.size, access.value(invocation));
            }
        });
    }

    /// `fill` gives an invocation its `length` words.
    fn set_results(
        &mut self,
        id: u32,
        invocations: Invocations<'_>,
        length: usize,
        mut fill: impl FnMut(usize, &mut [u32]),
    ) {
        if length == 0 {
            return;
        }
        let results = self.results.entry(id).or_insert_with(|| Results {
            positions: vec![None; self.invocations],
            length,
            words: vec![0; self.invocations * length],
        });
        invocations.iter().for_each(|invocation| {
            results.positions[invocation] = Some(self.position);
            fill(
                invocation,
                &mut results.words[invocation * length..][..length],
            );
        });
    }

    fn declare(&mut self, copy: u32, invocations: Invocations<'_>) {
        let words = self.private.get_mut(copy as usize).into_iter();
        for row in words.flat_map(|words| words.chunks_mut(self.invocations)) {
            invocations.iter().for_each(|it| row[it] = None);
        }
    }

    #[inline]
    fn write(&mut self, invocation: usize, target: Target, size: u32, bits: u64) {
        match target {
            Target::Private { copy, offset } => {
                let first = offset as usize / 4;
                let end = first + size.div_ceil(4).min(2) as usize;
                if self.private.len() <= copy as usize {
                    self.private.resize(copy as usize + 1, Vec::new());
                }
                let words = &mut self.private[copy as usize];
                if words.len() < end * self.invocations {
                    words.resize(end * self.invocations, None);
                }
                for row in first..end {
                    let word = (bits >> (32 * (row - first))) as u32;
                    words[row * self.invocations + invocation] = Some(word);
                }
            }
            Target::Shared(start) => {
                let bytes = start as usize..(start + size) as usize;
                self.shared.resize(self.shared.len().max(bytes.end), None);
                let values = bits.to_le_bytes().into_iter().chain(std::iter::repeat(0));
                self.shared[bytes]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(byte, value)| *byte = Some(value));
            }
            Target::Device(_) => {}
        }
    }
}

/// All that can be seen at one moment.
pub(crate) struct Scene<'a> {
    launch: Launch<'a>,
    /// Absent if the engine is at that very moment.
    history: Option<&'a History<'a>>,
    snapshot: &'a Snapshot,
    /// The bytes of device memory that the engine has overwritten since.
    undone: OnceCell<FxHashMap<usize, u8>>,
    /// The device memory that was looked at last.
    last: RefCell<(MemoryName, Option<MemoryRange>)>,
}

impl<'a> Scene<'a> {
    pub fn new(dispatch: &Dispatch<'a>, history: &'a History<'a>, snapshot: &'a Snapshot) -> Self {
        Self {
            history: Some(history),
            ..Self::live(dispatch.launch(), snapshot)
        }
    }

    /// What the engine holds now.
    pub fn live(launch: Launch<'a>, snapshot: &'a Snapshot) -> Self {
        Self {
            launch,
            history: None,
            snapshot,
            undone: OnceCell::new(),
            last: (MemoryName::Null, None).into(),
        }
    }

    #[inline]
    pub fn seen_by(&self, invocation: usize) -> impl State {
        Viewpoint {
            scene: self,
            invocation,
        }
    }

    fn with_range<T>(&self, region: MemoryName, look: impl FnOnce(&MemoryRange) -> T) -> Option<T> {
        let (known, range) = &mut *self.last.borrow_mut();
        if std::mem::replace(known, region) != region {
            *range = region.range(&self.launch);
        }
        range.as_ref().map(look)
    }

    fn read_device(&self, range: &MemoryRange, offset: u32, size: u8) -> u64 {
        let mut bytes = [0; 8];
        range.read(offset.into(), &mut bytes[..size.into()]);
        if let Some(history) = self.history {
            let undone = self.undone.get_or_init(|| self.undo(history));
            let start = range.as_ptr().addr() + offset as usize;
            for (address, byte) in (start..).zip(&mut bytes[..size.into()]) {
                *byte = undone.get(&address).copied().unwrap_or(*byte);
            }
        }
        u64::from_le_bytes(bytes)
    }

    /// What each byte of device memory that was written after the snapshot held at that moment.
    fn undo(&self, history: &History<'_>) -> FxHashMap<usize, u8> {
        let mut bytes = FxHashMap::default();
        for (_, record) in history.recorded(self.snapshot.position..usize::MAX).rev() {
            let Record::Writes(size, writes) = record else {
                continue;
            };
            for write in writes.iter().rev() {
                let Target::Device(start) = write.target else {
                    break;
                };
                bytes.extend((start..start + *size as usize).zip(write.bits.to_le_bytes()));
            }
        }
        bytes
    }
}

struct Viewpoint<'a, 'b> {
    scene: &'a Scene<'b>,
    invocation: usize,
}

impl State for Viewpoint<'_, '_> {
    #[inline]
    fn result(&self, id: u32) -> Option<Computed<'_>> {
        let results = self.scene.snapshot.results.get(&id)?;
        Some(Computed {
            time: results.positions[self.invocation]?,
            words: &results.words[self.invocation * results.length..][..results.length],
        })
    }

    #[inline]
    fn read(&self, region: MemoryName, offset: u32, size: u8) -> Option<u64> {
        let Scene {
            launch, snapshot, ..
        } = self.scene;
        let bytes = offset as usize..offset as usize + usize::from(size);
        let number = |byte: &dyn Fn(usize) -> Option<u8>| {
            (bytes.clone().rev()).try_fold(0, |bits, at| Some(bits << 8 | u64::from(byte(at)?)))
        };
        match region {
            MemoryName::Private { copy, .. } => {
                let words = snapshot.private.get(copy as usize)?;
                let word =
                    |at: usize| *words.get(at / 4 * snapshot.invocations + self.invocation)?;
                match (offset % 4, size) {
                    (0, 4) => word(bytes.start).map(u64::from),
                    _ => number(&|at| Some(word(at)?.to_le_bytes()[at % 4])),
                }
            }
            MemoryName::Shared { start, .. } => {
                number(&|at| *snapshot.shared.get(start as usize + at)?)
            }
            MemoryName::PushConstants => number(&|at| launch.push_constants.get(at).copied()),
            _ => (self.scene).with_range(region, |it| self.scene.read_device(it, offset, size)),
        }
    }

    fn size(&self, region: MemoryName) -> u64 {
        match region {
            MemoryName::Shared { size, .. } | MemoryName::Private { size, .. } => size.into(),
            MemoryName::PushConstants => self.scene.launch.push_constants.len() as u64,
            _ => (self.scene.with_range(region, MemoryRange::size)).unwrap_or(0),
        }
    }

    #[inline]
    fn seat(&self) -> Option<Seat> {
        Some(Seat {
            workgroup_count: self.scene.launch.workgroup_count,
            workgroup: self.scene.snapshot.workgroup,
            invocation: self.invocation,
        })
    }
}
