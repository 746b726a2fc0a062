//! What a watcher is told.

use hornito_checker::Finding;
use hornito_engine::Launch;
use hornito_engine::probe::{Active, Operand};
use hornito_ir::{AccessKind, Space};
use hornito_memory::{Descriptor, MemoryRange};

use super::{Outline, Scope, Step};

/// Something that happens to the invocations that it comes with.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// Their workgroup starts.
    WorkgroupBegin,
    /// They start.
    InvocationsBegin,
    /// They are about to run an instruction. Its accesses and its result follow.
    Step(&'a Step),
    /// An id gets a value. That of a call comes when the call returns, and its parameters' when it
    /// starts. A `DebugValue` gives its own id the value that it names.
    Result {
        /// The id.
        id: u32,
        /// Its scalars in order: one word each, or two for 64 bits. A pointer is two words, or four
        /// if physical.
        words: Words<'a>,
    },
    /// A private variable starts its life, with nothing in it.
    Declare(MemoryName),
    /// One scalar in memory is accessed. A store is announced before it happens, and other accesses
    /// after.
    Access(AccessEvent<'a>),
    /// They arrive at a barrier of this execution scope, which is [`Scope::Invocation`] for a
    /// memory barrier.
    Barrier(Scope),
    /// The checker has found a defect for the first time, in the one invocation. It usually follows
    /// its step at once, but a divergent barrier may show only when its workgroup ends.
    Finding(&'a Finding, &'a Step),
    /// They return from the entry point.
    InvocationsEnd,
    /// They were the last of their workgroup.
    WorkgroupEnd,
}

/// A set of a workgroup's invocations, by their local indices.
#[derive(Clone, Copy)]
pub struct Invocations<'a>(pub(super) Active<'a>);

impl<'a> Invocations<'a> {
    /// Bit `i % 32` of word `i / 32` stands for invocation `i`.
    pub fn new(bits: &'a [u32]) -> Self {
        Self(Active(bits))
    }

    /// The set as [`Self::new`] takes it.
    pub fn bits(self) -> &'a [u32] {
        self.0.0
    }

    /// The members, from the lowest.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.0.lanes()
    }

    /// The number of members.
    pub fn count(self) -> usize {
        self.0.count() as usize
    }

    /// Whether `invocation` is a member.
    pub fn has(self, invocation: usize) -> bool {
        self.0.has(invocation)
    }
}

/// Some words for each invocation.
#[derive(Clone, Copy)]
pub struct Words<'a>(pub(super) &'a [Operand<'a>]);

impl<'a> Words<'a> {
    /// The words of one invocation.
    #[inline]
    pub fn of(self, invocation: usize) -> impl Iterator<Item = u32> {
        self.0.iter().map(move |word| word.at(invocation))
    }

    /// How many words each invocation has.
    pub fn count(self) -> usize {
        self.0.len()
    }
}

/// The memory that an offset counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryName {
    /// Where a null pointer points.
    Null,
    /// The range of a buffer's descriptor.
    Descriptor {
        /// A position in [`Shader::bindings`](crate::Shader::bindings).
        binding: usize,
        /// The array element.
        element: u32,
    },
    /// The allocation with this number, reached through a device address or a pointer to a texel.
    Allocation(u32),
    /// The push constants.
    PushConstants,
    /// A variable that a workgroup shares. Explicitly laid out ones overlap.
    Shared {
        /// Its id.
        variable: u32,
        /// Where it starts in the workgroup's memory.
        start: u32,
        /// In bytes.
        size: u32,
    },
    /// A variable of an invocation's own, in which each scalar takes one or two whole words.
    Private {
        /// Its id.
        variable: u32,
        /// Tells apart the copies that different calls of its function have.
        copy: u32,
        /// In bytes.
        size: u32,
    },
}

impl MemoryName {
    /// The bytes behind a descriptor or an allocation, if there are any.
    pub fn range(self, launch: &Launch<'_>) -> Option<MemoryRange> {
        match self {
            Self::Descriptor { binding, element } => {
                match launch.resources.descriptor(binding, element) {
                    Descriptor::Buffer(range) => Some(range),
                    _ => None,
                }
            }
            Self::Allocation(slot) => launch.address_space.resolve(slot),
            _ => None,
        }
    }
}

/// An access by each of some invocations. It may lie outside its region, and then reads zero or is
/// dropped.
#[derive(Clone, Copy)]
pub struct AccessEvent<'a> {
    /// What it does.
    pub kind: AccessKind,
    /// In bytes: 1, 2, 4 or 8, or any number for a store that zeroes shared memory.
    pub size: u32,
    pub(super) space: Space,
    pub(super) outline: &'a Outline,
    /// The key, the offset, the value, and then an atomic's old value.
    pub(super) operands: &'a [Operand<'a>],
}

impl AccessEvent<'_> {
    /// The region and the offset into it.
    pub fn place(&self, invocation: usize) -> (MemoryName, u32) {
        (
            self.outline
                .region(self.space, self.operands[0].at(invocation)),
            self.operands[1].at(invocation),
        )
    }

    /// Only the offset.
    #[inline]
    pub fn offset(&self, invocation: usize) -> u32 {
        self.operands[1].at(invocation)
    }

    /// What was loaded, or what the access leaves in memory.
    #[inline]
    pub fn value(&self, invocation: usize) -> u64 {
        self.operand(0, invocation)
    }

    /// What an atomic found in memory.
    pub fn old_value(&self, invocation: usize) -> u64 {
        self.operand(1, invocation)
    }

    #[inline]
    fn operand(&self, position: usize, invocation: usize) -> u64 {
        let words = self.size.div_ceil(4).max(1) as usize;
        let word = |index: usize| {
            let operand = self.operands.get(2 + position * words + index);
            operand.map_or(0, |it| u64::from(it.at(invocation)))
        };
        let high = if words > 1 { word(1) << 32 } else { 0 };
        (high | word(0)) & u64::MAX >> (64 - 8 * self.size.clamp(1, 8))
    }
}
