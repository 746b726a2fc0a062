//! What a shader's code expects of the runner: its inputs, and what to do when it stops or escapes.

use hornito_ir::{Op, SiteId, Space, Ty, Value};

/// The key of a region, which is the same for a whole dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Constant(u32),
    Given(Value),
}

/// A value that the interpreter has made in the prologue, and how it keeps that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Given {
    pub value: Value,
    pub ty: Ty,
    pub is_varying: bool,
}

/// Something that the runner puts in the state or in each frame, before the code starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    /// The value in the chunk's first lane, as a scalar.
    First(Given),
    /// That scalar in each word or long of a vector.
    Splat(Given),
    /// The words of a vector of the chunk. Of longs, the low or the high ones.
    Words {
        given: Given,
        vector: u8,
        is_high: bool,
    },
    /// A bit for each lane in which a boolean holds.
    Bits(Value),
    /// The host address of a region. For shared memory it is that of the chunk's first workgroup.
    Start(Space, Key),
    /// How many offsets into a region have so many bytes after them.
    Room(Space, Key, u32),
    /// For each lane of a vector, how far its shared memory is from that of the chunk's first.
    SharedOrigins(u8),
    /// These two change with each batch.
    FirstWorkgroup(u8),
    Active,
}

/// How a value passes between a stop's locations and the interpreter's register.
#[derive(Clone, Debug)]
pub(crate) enum Passing {
    /// One scalar, for a scalar register.
    Scalar,
    /// One scalar with a bit for each lane.
    Bits,
    /// One scalar, to which each lane adds its word.
    Affine(Box<[u32]>),
    /// The chunk's vectors.
    Words,
    /// The vectors of the low words, and then those of the high ones.
    Longs,
}

impl Passing {
    /// How many registers it takes, in a chunk of so many vectors.
    pub fn locations(&self, copies: usize) -> usize {
        match self {
            Self::Scalar | Self::Bits | Self::Affine(_) => 1,
            Self::Words => copies,
            Self::Longs => 2 * copies,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum StopKind {
    /// A loop has run for a while. The input is its lanes.
    Turn(SiteId),
    Meeting,
    Step(Step),
}

/// The interpreter runs an instruction. The stop's inputs are its lanes, and then `args`.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub instruction: Value,
    pub is_meeting: bool,
    pub args: Vec<(Value, Passing)>,
    pub results: Vec<(Value, Passing)>,
    /// For a probe that the watcher may have no use for, the offset in the state of a scalar that
    /// says so. It holds until the next step that has no such flag.
    pub idle_flag: Option<usize>,
}

impl StopKind {
    pub fn is_meeting(&self) -> bool {
        matches!(
            self,
            Self::Meeting
                | Self::Step(Step {
                    is_meeting: true,
                    ..
                })
        )
    }
}

/// A part of a formula for an index, where a guess about that may have failed. An op follows its
/// operands. Each position is one among an escape's inputs.
#[derive(Clone, Debug)]
pub(crate) enum Term {
    /// A scalar, to which each lane adds its word.
    Affine(usize, Box<[u32]>),
    /// A boolean, from a scalar with a bit for each lane.
    Bits(usize),
    /// With its number of operands.
    Op(Op, usize),
}

/// Where the lanes of an access lie.
#[derive(Clone, Debug)]
pub(crate) enum Offsets {
    /// At `(index << shift) + base`, with the base at this position among the inputs. The code
    /// reaches each lane at a constant distance from the address that is its first output.
    Affine {
        index: Vec<Term>,
        shift: u8,
        base: usize,
        distances: Box<[u32]>,
    },
    /// In the vectors that are the outputs after the first, with their shared origins added.
    Varying,
}

/// Bytes that a lane moves, at a displacement from its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Element {
    pub displacement: u32,
    pub size: u8,
}

impl Element {
    /// A word by itself.
    pub const WORD: Self = Self {
        displacement: 0,
        size: 4,
    };
}

/// An access that has failed its test. The inputs start with its lanes and its key.
#[derive(Clone, Debug)]
pub(crate) struct Rescue {
    pub instruction: Value,
    /// Code that knew the access to be a stray would seldom need this.
    pub is_avoidable: bool,
    pub is_in_loop: bool,
    pub space: Space,
    pub offsets: Offsets,
    /// Is added to each offset.
    pub displacement: u32,
    pub elements: Vec<Element>,
    /// For a store, the position among the inputs from which each element has its vectors.
    pub data: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum EscapeKind {
    /// The input is a key that is not the one in the [`KeyCache`] at this offset in the state.
    Key(Space, usize),
    Rescue(Rescue),
}

/// The region that an access has last reached.
#[repr(C)]
pub(crate) struct KeyCache {
    /// Starts as a number that is no key.
    pub key: u64,
    pub start: u64,
    pub size: u64,
}

/// Where in the state the code keeps the [`Counts`] of a block of the shader's outline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counter {
    pub block: u32,
    pub offset: usize,
}

/// Where in the state the code keeps a long that is zero until it has reached a point of coverage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CoverageFlag {
    pub point: u32,
    pub offset: usize,
}

/// How many have entered a block.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Counts {
    pub invocations: u64,
    pub subgroups: u64,
}
