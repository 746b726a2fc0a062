//! The events of a dispatch, as the debugger keeps them.

use hornito_runtime::MemoryRange;
use hornito_runtime::observe::{Invocations, MemoryName};
use smallvec::SmallVec;

/// Some of a workgroup's invocations.
pub(crate) struct InvocationSet(SmallVec<[u32; 4]>);

impl InvocationSet {
    pub fn of(invocations: Invocations<'_>) -> Self {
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
