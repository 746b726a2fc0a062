//! Keeps what device memory held before a dispatch, so that the dispatch can start again.
//!
//! Only memory that the shader may write is copied, when the dispatch first reaches it.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hornito_runtime::check::{DescriptorFault, DescriptorsInMemory, ShadowedMemory, ShadowedRange};
use hornito_runtime::{Descriptor, Error, Memory, MemoryRange, PushWords, Resources};
use rustc_hash::FxHashSet;

/// A tiny dispatch on a huge buffer is quicker to record than the buffer is to copy. So a backup
/// may have so many bytes, and so many more for each invocation.
const ALLOWANCE: u64 = 8 << 20;
const ALLOWANCE_PER_INVOCATION: u64 = 16 << 10;

pub(crate) struct Backup(Mutex<Copies>);

struct Copies {
    /// In the order in which they were made. One may hold what the shader has written through an
    /// earlier one that overlaps it.
    all: Vec<Original>,
    /// The device addresses of each.
    known: FxHashSet<Range<u64>>,
    /// How many more bytes may be copied.
    room: u64,
    /// The size of some memory that has not been copied. The others are then of no use.
    lack: Option<u64>,
}

struct Original {
    home: MemoryRange,
    copy: MemoryRange,
}

impl Backup {
    /// For a dispatch of so many invocations.
    pub fn new(invocations: u64) -> Self {
        let room = invocations.saturating_mul(ALLOWANCE_PER_INVOCATION);
        Self(Mutex::new(Copies {
            all: Vec::new(),
            known: FxHashSet::default(),
            room: room.saturating_add(ALLOWANCE),
            lack: None,
        }))
    }

    pub fn keep(&self, home: &MemoryRange) {
        let mut copies = self.lock();
        if copies.lack.is_some() || !copies.known.insert(home.addresses()) {
            return;
        }
        let size = home.size();
        let room = copies.room.checked_sub(size);
        let memory = room.and_then(|_| Memory::new(&Arc::default(), size).ok());
        let (Some(room), Some(memory)) = (room, memory) else {
            copies.all.clear();
            copies.lack = Some(size);
            return;
        };
        // The checker's note of which bytes have been written goes along with them.
        if home.has_unwritten() {
            memory.watch(true);
        }
        let copy = memory.range(0, size);
        copy.copy_from(home);
        copies.room = room;
        copies.all.push(Original {
            home: home.clone(),
            copy,
        });
    }

    /// Whether it has all the memory that the dispatch has reached so far.
    pub fn is_complete(&self) -> bool {
        self.lock().lack.is_none()
    }

    /// From now on it is relied on, so it copies whatever that costs.
    pub fn commit(&self) {
        self.lock().room = u64::MAX;
    }

    pub fn restore(&self) -> Result<(), Error> {
        let copies = self.lock();
        for Original { home, copy } in copies.all.iter().rev() {
            home.copy_from(copy);
        }
        copies
            .lack
            .map_or(Ok(()), |size| Err(Error::OutOfMemory(size)))
    }

    fn lock(&self) -> MutexGuard<'_, Copies> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A dispatch's descriptors, whose memory is backed up before the engine gets it.
pub(crate) struct BackedUp<'a> {
    pub resources: &'a dyn Resources,
    /// For each binding, whether to do that.
    pub is_written: &'a [bool],
    pub backup: &'a Backup,
}

impl Resources for BackedUp<'_> {
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor {
        let descriptor = self.resources.descriptor(binding, element);
        if self.is_written.get(binding) == Some(&true) {
            descriptor.memories().for_each(|it| self.backup.keep(it));
        }
        descriptor
    }

    fn fault(&self, binding: usize, element: u32) -> Option<DescriptorFault> {
        self.resources.fault(binding, element)
    }

    fn unpushed(&self) -> PushWords {
        self.resources.unpushed()
    }

    fn in_memory(&self) -> Option<&dyn DescriptorsInMemory> {
        self.resources.in_memory()
    }
}
