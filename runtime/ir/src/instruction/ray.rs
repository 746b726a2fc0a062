//! Ray queries in the IR. A query is a local variable of [`RayQuery::WORDS`] words, and only the
//! instructions that read an acceleration structure are calls.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayOp {
    /// `(key)`. Yields the low and high words of the address in a structure's descriptor.
    Address,
    /// Takes the words of a [`RayQuery`]. Yields those of its next candidate, and then those of its
    /// committed intersection.
    Proceed,
    /// `(low, high, instance, primitive, x, y, z)`. Yields a detail of an [`Intersection`] in the
    /// structure at that address. Only the details in object space use the vector.
    Fetch(RayDetail),
}

/// What the acceleration structure knows of an intersection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayDetail {
    CustomIndex,
    InstanceIndex,
    RecordOffset,
    GeometryIndex,
    PrimitiveIndex,
    /// The given point, in the instance's space.
    ObjectPoint,
    /// The given direction, in the instance's space.
    ObjectDirection,
    /// Four columns of three.
    ObjectToWorld,
    WorldToObject,
    /// The three corners of a triangle, and then whether its structure was built to give them.
    Vertices,
}

impl RayOp {
    pub const MOST_RESULTS: usize = 12;

    /// The number of words that it takes.
    pub fn operands(self) -> usize {
        match self {
            Self::Address => 1,
            Self::Proceed => RayQuery::<()>::WORDS,
            Self::Fetch(_) => 7,
        }
    }

    /// The number of words that it yields.
    pub fn results(self) -> u32 {
        match self {
            Self::Address => 2,
            Self::Proceed => 2 * Intersection::<()>::WORDS as u32,
            Self::Fetch(RayDetail::ObjectPoint | RayDetail::ObjectDirection) => 3,
            Self::Fetch(RayDetail::ObjectToWorld | RayDetail::WorldToObject) => 12,
            Self::Fetch(RayDetail::Vertices) => 10,
            Self::Fetch(_) => 1,
        }
    }
}

/// The bits of [`Intersection::state`].
pub mod ray_state {
    /// These two hold the kind, numbered as SPIR-V numbers those of committed intersections.
    pub const KIND: u32 = 3;
    pub const NONE: u32 = 0;
    pub const TRIANGLE: u32 = 1;
    pub const BOX: u32 = 2;
    pub const FRONT_FACE: u32 = 1 << 2;
    pub const OPAQUE: u32 = 1 << 3;
    /// In a candidate: the shader has terminated the query.
    pub const TERMINATED: u32 = 1 << 4;
    /// In a candidate: the query has said that there are no more.
    pub const FINISHED: u32 = 1 << 5;
}

/// A place where a ray meets a primitive. `W` stands for a word.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Intersection<W> {
    /// See [`ray_state`].
    pub state: W,
    /// Where the instance and the primitive lie in their structures. A query resumes from those of
    /// its candidate, so it needs no stack.
    pub instance: W,
    pub primitive: W,
    /// A committed intersection of no kind has the ray's greatest `t` here.
    pub t: W,
    pub barycentrics: [W; 2],
}

impl<W: Copy> Intersection<W> {
    pub const WORDS: usize = 6;

    /// Asks for each word by its position.
    #[inline(always)]
    pub fn from_words(mut word: impl FnMut(usize) -> W) -> Self {
        Self {
            state: word(0),
            instance: word(1),
            primitive: word(2),
            t: word(3),
            barycentrics: [word(4), word(5)],
        }
    }

    #[inline(always)]
    pub fn words(&self) -> [W; 6] {
        let [u, v] = self.barycentrics;
        [self.state, self.instance, self.primitive, self.t, u, v]
    }
}

/// All the state of a ray query, in the order of its words. `W` stands for a word.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RayQuery<W> {
    pub candidate: Intersection<W>,
    pub committed: Intersection<W>,
    /// The low and high words of the top-level structure's address.
    pub structure: [W; 2],
    pub flags: W,
    pub cull_mask: W,
    pub origin: [W; 3],
    pub t_min: W,
    pub direction: [W; 3],
}

impl<W: Copy> RayQuery<W> {
    pub const WORDS: usize = 23;

    /// Asks for each word by its position.
    #[inline(always)]
    pub fn from_words(mut word: impl FnMut(usize) -> W) -> Self {
        Self {
            candidate: Intersection::from_words(&mut word),
            committed: Intersection::from_words(|at| word(6 + at)),
            structure: [word(12), word(13)],
            flags: word(14),
            cull_mask: word(15),
            origin: [word(16), word(17), word(18)],
            t_min: word(19),
            direction: [word(20), word(21), word(22)],
        }
    }

    pub fn words(&self) -> Vec<W> {
        [
            &self.candidate.words()[..],
            &self.committed.words(),
            &self.structure,
            &[self.flags, self.cull_mask],
            &self.origin,
            &[self.t_min],
            &self.direction,
        ]
        .concat()
    }
}

/// SPIR-V's ray flags.
pub mod ray_flags {
    pub const OPAQUE: u32 = 1;
    pub const NO_OPAQUE: u32 = 2;
    pub const TERMINATE_ON_FIRST_HIT: u32 = 4;
    pub const CULL_BACK_FACING: u32 = 16;
    pub const CULL_FRONT_FACING: u32 = 32;
    pub const CULL_OPAQUE: u32 = 64;
    pub const CULL_NO_OPAQUE: u32 = 128;
    pub const SKIP_TRIANGLES: u32 = 256;
    pub const SKIP_BOXES: u32 = 512;

    /// A ray may have at most one flag of each of these sets.
    pub const EXCLUSIVE: [u32; 3] = [
        OPAQUE | NO_OPAQUE | CULL_OPAQUE | CULL_NO_OPAQUE,
        SKIP_TRIANGLES | CULL_BACK_FACING | CULL_FRONT_FACING,
        SKIP_TRIANGLES | SKIP_BOXES,
    ];
}
