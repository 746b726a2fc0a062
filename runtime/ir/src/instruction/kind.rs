//! The kinds of instruction, their operands and their effects.

use super::{ImageCall, Probe, Product, RayOp};
use crate::ops::Op;

/// What an instruction does. Each variant lists its operands in parentheses.
///
/// Memory is named by a key, which picks a region of a [`Space`], and a byte offset into that
/// region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Const(u64),
    /// Runs as zero, but is never folded as one.
    Undef,
    Input(Input),
    /// A block's parameter.
    Param,
    /// A row of the op table.
    Op(Op),
    /// `(key, index, base)`. Bytes outside the region read as zero.
    Load(Access),
    /// `(key, index, base, values...)`. Writes outside the region are dropped.
    Store(Access),
    /// `(key, offset, operand, comparator)`. Yields the old value.
    Atomic(Atomic),
    /// `(key)`. The size in bytes of a buffer.
    BufferSize,
    /// `(key, offset)`. Zeroes so many bytes of shared memory.
    Clear(u32),
    /// Makes the contents of a local variable undefined.
    Declare(u32),
    /// `(index, bound)`. Records that an array index should be below its own bound. Does nothing.
    Bound,
    Barrier(Barrier),
    Subgroup(Subgroup),
    /// An operation on many words that runs outside the interpreter's own loops. Yields parts.
    Call(Call),
    /// `(parent)`. Picks one of the parent's results. A parent's parts follow it directly.
    Part(u32),
}

/// Values that the dispatch supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The invocation's lane in its workgroup, which is its index unless quads are
    /// [square](crate::Quads).
    LocalInvocationIndex,
    /// The id of the batch's first workgroup, along an axis.
    FirstWorkgroup(u8),
    /// How far the invocation's workgroup is from the batch's first, along an axis.
    WorkgroupOffset(u8),
    WorkgroupCount(u8),
}

/// A kind of memory, with keys of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Keyed by [`descriptor_key`], like `Uniform`.
    Storage,
    Uniform,
    /// Keyed by the allocation that a device address lies in.
    Address,
    PushConstant,
    Shared,
    /// An invocation's own variables. The key is always a constant.
    Local,
    /// Local variables that only ever hold one set of constants.
    Table,
}

/// Bits of a descriptor's key that hold its array element. The largest element stands for all
/// larger ones.
pub const ELEMENT_BITS: u32 = 20;

/// The key of element 0 of the shader's binding number `binding`. Key 0 is left for null pointers.
pub fn descriptor_key(binding: usize) -> u32 {
    (binding as u32 + 1) << ELEMENT_BITS
}

/// The binding and the element that a key names.
pub fn descriptor_of(key: u32) -> Option<(usize, u32)> {
    let binding = ((key >> ELEMENT_BITS) as usize).checked_sub(1)?;
    let element = key & ((1 << ELEMENT_BITS) - 1);
    Some((binding, element))
}

/// A set of the memories that can change during a dispatch. Spaces that may overlap share a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memories(u8);

impl Memories {
    pub const NONE: Self = Self(0);
    pub const DEVICE: Self = Self(1);
    pub(crate) const SHARED: Self = Self(2);
    pub const LOCAL: Self = Self(4);
    pub(crate) const EACH: [Self; 3] = [Self::DEVICE, Self::SHARED, Self::LOCAL];

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Space {
    pub fn memory(self) -> Memories {
        match self {
            Self::Storage | Self::Address => Memories::DEVICE,
            Self::Shared => Memories::SHARED,
            Self::Local => Memories::LOCAL,
            Self::Uniform | Self::PushConstant | Self::Table => Memories::NONE,
        }
    }
}

/// A load or store at offset `(index << shift) + base + displacement`, where `base` is uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// Bytes: 1, 2, 4 or 8 for one value, or 8, 12 or 16 for a run of words.
    pub size: u8,
    /// Another invocation may change the memory at any time.
    pub volatile: bool,
    pub shift: u8,
    pub displacement: u32,
}

impl Access {
    pub fn new(space: Space, size: u8) -> Self {
        Self {
            space,
            size,
            volatile: false,
            shift: 0,
            displacement: 0,
        }
    }
}

/// Replaces a value in memory by `op(old, operand, comparator)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub space: Space,
    pub size: u8,
    /// [`Op::Copy`] only loads.
    pub op: Op,
    pub ordering: Ordering,
}

/// A set of invocations around one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// Itself alone.
    #[default]
    Invocation,
    /// Its subgroup.
    Subgroup,
    /// Its workgroup.
    Workgroup,
    /// All that the device runs.
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ordering {
    pub scope: Scope,
    /// SPIR-V's memory semantics.
    pub semantics: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// Who waits for whom; [`Scope::Invocation`] for a memory barrier.
    pub execution: Scope,
    pub ordering: Ordering,
}

/// Operations across the active invocations of a subgroup. Lowering builds all others from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subgroup {
    /// `(predicate)`. One 32-bit word of the ballot.
    Ballot(u8),
    /// The lowest active invocation.
    First,
    /// `(word, invocation)`.
    Shuffle,
    /// `(value, identity)`. Combines clusters of the given size.
    Reduce(Op, u8),
    /// `(value, identity)`.
    InclusiveScan(Op),
    /// `(value, identity)`.
    ExclusiveScan(Op),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    /// Yields the low and high words of a clock that never runs backwards.
    Clock,
    Image(ImageCall),
    /// Has operands of any type, and yields its result itself.
    Probe(Probe),
    Product(Product),
    Ray(RayOp),
}

/// What a pass must respect when it moves, merges or removes an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// The result depends only on the operands and on `reads`, so the instruction may run anywhere.
    pub movable: bool,
    pub reads: Memories,
    /// What may have changed afterwards, by this invocation's doing or by another's.
    pub clobbers: Memories,
    /// The instruction must run even if nothing uses its result.
    pub essential: bool,
}

impl Kind {
    /// Whether it belongs to no block, and so is available everywhere.
    pub fn is_floating(self) -> bool {
        matches!(self, Self::Const(_) | Self::Undef | Self::Input(_))
    }

    pub fn effects(self) -> Effects {
        // The instruction stays where it is, and goes if nothing uses its result.
        let pinned = Effects::default();
        let writes = |clobbers| Effects {
            clobbers,
            essential: true,
            ..pinned
        };
        let common = Memories::DEVICE.with(Memories::SHARED);
        match self {
            Self::Const(_) | Self::Undef | Self::Input(_) | Self::Op(_) | Self::BufferSize => {
                Effects {
                    movable: true,
                    ..pinned
                }
            }
            Self::Load(Access { volatile: true, .. }) => Effects {
                clobbers: common,
                ..pinned
            },
            Self::Load(access) => Effects {
                movable: true,
                reads: access.space.memory(),
                ..pinned
            },
            Self::Store(access) => writes(access.space.memory()),
            Self::Clear(_) => writes(Memories::SHARED),
            Self::Declare(_) => writes(Memories::LOCAL),
            Self::Atomic(_) | Self::Barrier(_) => writes(common),
            Self::Call(Call::Image(call)) => call.effects(),
            Self::Call(Call::Probe(probe)) => probe.effects(),
            Self::Param | Self::Bound | Self::Subgroup(_) | Self::Part(_) | Self::Call(_) => pinned,
        }
    }

    /// Whether the instruction can see another invocation's progress, so that a loop around it may
    /// be waiting.
    pub fn polls(self) -> bool {
        matches!(
            self,
            Self::Atomic(_) | Self::Load(Access { volatile: true, .. })
        ) || matches!(self, Self::Call(Call::Image(call)) if call.is_volatile())
    }

    /// Whether the instruction is a probe of coverage, which should sway no decision about others.
    pub fn is_cover(self) -> bool {
        matches!(self, Self::Call(Call::Probe(Probe::Cover(_))))
    }

    /// Whether the instruction can tell which invocations of its subgroup run with it.
    pub fn sees_subgroup(self) -> bool {
        matches!(
            self,
            Self::Subgroup(_)
                | Self::Barrier(Barrier {
                    execution: Scope::Subgroup,
                    ..
                })
        ) || matches!(self, Self::Call(Call::Product(_)))
    }
}
