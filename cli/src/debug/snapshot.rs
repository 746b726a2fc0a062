//! What a workgroup holds at one moment, and the view of that which one invocation has.

use std::cell::OnceCell;

use hornito_runtime::Dispatch;
use hornito_runtime::observe::MemoryName;
use hornito_tools::{Computed, State};
use rustc_hash::FxHashMap;

use super::history::History;
use super::recorder::{Record, Target};

/// A workgroup's ids and its own memory, after all the records before `position`.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub position: usize,
    invocations: usize,
    results: FxHashMap<u32, Results>,
    /// The words that have been written to each private variable, by their index.
    private: FxHashMap<PrivateVariable, FxHashMap<u32, u32>>,
    /// `None` for a byte that has not been written.
    shared: Vec<Option<u8>>,
}

/// One invocation's instance of a variable.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PrivateVariable {
    /// As in [`MemoryName::Private`].
    copy: u32,
    invocation: u32,
}

/// Each invocation's latest value of an id.
#[derive(Clone)]
struct Results {
    positions: Vec<Option<usize>>,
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

    /// Moves past the record at its position.
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Begin(_) => *self = Self::empty(self.position, self.invocations),
            Record::Result(set, id, words) if !words.is_empty() => {
                let count = self.invocations;
                let each = words.len() / set.members().count();
                let new = || Results {
                    positions: vec![None; count],
                    words: vec![0; count * each],
                };
                let results = self.results.entry(*id).or_insert_with(new);
                for (invocation, words) in set.members().iter().zip(words.chunks(each)) {
                    results.positions[invocation] = Some(self.position);
                    results.words[invocation * each..][..each].copy_from_slice(words);
                }
            }
            Record::Declare(set, copy) => {
                for invocation in set.members().iter() {
                    self.private.remove(&PrivateVariable {
                        copy: *copy,
                        invocation: invocation as u32,
                    });
                }
            }
            Record::Writes(size, writes) => {
                for write in writes {
                    self.write(write.invocation, write.target, *size, write.bits);
                }
            }
            _ => {}
        }
        self.position += 1;
    }

    fn write(&mut self, invocation: u32, target: Target, size: u32, bits: u64) {
        match target {
            Target::Private { copy, offset } => {
                let words = (offset / 4..)
                    .zip([bits as u32, (bits >> 32) as u32])
                    .take(size.div_ceil(4) as usize);
                self.private
                    .entry(PrivateVariable { copy, invocation })
                    .or_default()
                    .extend(words);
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
    dispatch: &'a Dispatch<'a>,
    history: &'a History,
    snapshot: &'a Snapshot,
    /// The bytes of device memory that the engine has overwritten since.
    undone: OnceCell<FxHashMap<usize, u8>>,
}

impl<'a> Scene<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, history: &'a History, snapshot: &'a Snapshot) -> Self {
        Self {
            dispatch,
            history,
            snapshot,
            undone: OnceCell::new(),
        }
    }

    pub fn seen_by(&self, invocation: usize) -> impl State {
        Viewpoint {
            scene: self,
            invocation,
        }
    }

    /// What each byte of device memory that was written after the snapshot held at that moment.
    fn undo(&self) -> FxHashMap<usize, u8> {
        let mut bytes = FxHashMap::default();
        for (_, record) in self
            .history
            .recorded(self.snapshot.position..usize::MAX)
            .rev()
        {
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

impl Viewpoint<'_, '_> {
    fn byte(&self, region: MemoryName, offset: u32) -> Option<u8> {
        let Scene {
            dispatch,
            snapshot,
            undone,
            ..
        } = self.scene;
        if region == MemoryName::PushConstants {
            return dispatch.push_constants.get(offset as usize).copied();
        }
        let range = region.range(&dispatch.launch());
        match Target::new(region, range.as_ref(), offset, 1)? {
            Target::Private { copy, offset } => {
                let variable = PrivateVariable {
                    copy,
                    invocation: self.invocation as u32,
                };
                let word = snapshot.private.get(&variable)?.get(&(offset / 4))?;
                Some(word.to_le_bytes()[offset as usize % 4])
            }
            Target::Shared(at) => *snapshot.shared.get(at as usize)?,
            Target::Device(address) => {
                let mut now = [0];
                range?.read(offset.into(), &mut now);
                Some(
                    undone
                        .get_or_init(|| self.scene.undo())
                        .get(&address)
                        .copied()
                        .unwrap_or(now[0]),
                )
            }
        }
    }
}

impl State for Viewpoint<'_, '_> {
    fn result(&self, id: u32) -> Option<Computed> {
        let Results { positions, words } = self.scene.snapshot.results.get(&id)?;
        let each = words.len() / positions.len();
        Some(Computed {
            time: positions[self.invocation]?,
            words: words[self.invocation * each..][..each].to_vec(),
        })
    }

    fn read(&self, region: MemoryName, offset: u32, size: u8) -> Option<u64> {
        let mut offsets = (0..size).rev().map(|byte| offset.checked_add(byte.into()));
        offsets.try_fold(0, |bits, offset| {
            Some(bits << 8 | u64::from(self.byte(region, offset?)?))
        })
    }

    fn size(&self, region: MemoryName) -> u64 {
        match region {
            MemoryName::Shared { size, .. } | MemoryName::Private { size, .. } => size.into(),
            MemoryName::PushConstants => self.scene.dispatch.push_constants.len() as u64,
            _ => region
                .range(&self.scene.dispatch.launch())
                .map_or(0, |range| range.size()),
        }
    }
}
