//! Pipeline stages, the scopes of a barrier, and a quick test of whether barriers order a command
//! before all others.

use hornito_base::BindingKind;
use hornito_base::heap::Heap;
use hornito_memory::DescriptorHome;

bitflags::bitflags! {
    /// The pipeline stages that the checker tells apart.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Stages: u32 {
        /// Copies, including those of query results.
        const COPY = 1;
        /// Blits.
        const BLIT = 1 << 1;
        /// Resolves.
        const RESOLVE = 1 << 2;
        /// Clears, fills and updates.
        const CLEAR = 1 << 3;
        /// The read of an indirect dispatch's counts, or of generated commands.
        const INDIRECT = 1 << 4;
        /// Shaders.
        const COMPUTE = 1 << 5;
        /// Image layout transitions. Only a mask for all commands names them, and those of one
        /// queue run in order.
        const TRANSITION = 1 << 6;
        /// The top of the pipe, which comes before every other stage. It accesses nothing.
        const TOP = 1 << 7;
        /// The bottom of the pipe, which comes after every other stage. It accesses nothing.
        const BOTTOM = 1 << 8;
        /// Drawing and the host. Nothing runs in them here, but barriers can chain through them.
        const OTHER = 1 << 9;
        /// Shaders' reads of uniform buffers. They are part of `COMPUTE`, but a barrier shows
        /// writes to them apart.
        const UNIFORM_READS = 1 << 10;
        /// The same for sampled images and uniform texel buffers.
        const SAMPLED_READS = 1 << 11;
        /// The read of the predicate of conditional rendering.
        const PREDICATE = 1 << 12;
        /// The preprocessing of generated commands.
        const PREPROCESS = 1 << 13;
        /// The read of an indirect copy's regions.
        const COPY_INDIRECT = 1 << 14;
        /// Shaders' reads of descriptor buffers, which a barrier also shows writes to apart.
        const DESCRIPTOR_BUFFER_READS = 1 << 15;
        /// The same for the resource heap.
        const RESOURCE_HEAP_READS = 1 << 16;
        /// The same for the sampler heap.
        const SAMPLER_HEAP_READS = 1 << 17;
        /// A render pass's accesses to depth and stencil, in the early and the late tests alike.
        const FRAGMENT_TESTS = 1 << 18;
        /// A render pass's accesses to colours, and to the targets of its resolves.
        const COLOR_OUTPUT = 1 << 19;
        /// Ray queries' reads of acceleration structures.
        const STRUCTURE_READS = 1 << 20;
        /// Builds of acceleration structures.
        const BUILD = 1 << 21;
        /// Their reads of the app's geometry. They are part of `BUILD`, but a barrier shows writes
        /// to them apart.
        const BUILD_INPUTS = 1 << 22;
        /// Copies of acceleration structures, and queries of their properties.
        const STRUCTURE_COPY = 1 << 23;
    }
}

impl Stages {
    /// How many stages there are.
    pub const COUNT: usize = Self::all().bits().count_ones() as usize;
    /// The stages of all transfer commands.
    pub const TRANSFER: Self = Self::COPY
        .union(Self::BLIT)
        .union(Self::RESOLVE)
        .union(Self::CLEAR)
        .union(Self::STRUCTURE_COPY);
    /// Builds, with all their kinds of read.
    pub const BUILDS: Self = Self::BUILD.union(Self::BUILD_INPUTS);
    /// Shaders, with all their kinds of read.
    pub const SHADERS: Self = Self::COMPUTE
        .union(Self::DESCRIPTOR_BUFFER_READS)
        .union(Self::RESOURCE_HEAP_READS)
        .union(Self::SAMPLER_HEAP_READS)
        .union(Self::UNIFORM_READS)
        .union(Self::SAMPLED_READS)
        .union(Self::STRUCTURE_READS);
    /// The stages of a render pass.
    pub const ATTACHMENTS: Self = Self::FRAGMENT_TESTS.union(Self::COLOR_OUTPUT);
    /// The stages that access memory.
    pub const ACCESSING: Self = Self::TRANSFER
        .union(Self::ATTACHMENTS)
        .union(Self::INDIRECT)
        .union(Self::PREDICATE)
        .union(Self::PREPROCESS)
        .union(Self::COPY_INDIRECT)
        .union(Self::SHADERS)
        .union(Self::BUILDS)
        .union(Self::TRANSITION);

    /// What reads a descriptor of this kind.
    pub fn reading(kind: BindingKind) -> Self {
        match kind {
            BindingKind::UniformBuffer => Self::UNIFORM_READS,
            BindingKind::SampledImage
            | BindingKind::CombinedImageSampler
            | BindingKind::UniformTexelBuffer => Self::SAMPLED_READS,
            _ => Self::COMPUTE,
        }
    }

    /// What reads the descriptors in `home`.
    pub fn fetching(home: DescriptorHome) -> Self {
        match home {
            DescriptorHome::Buffer => Self::DESCRIPTOR_BUFFER_READS,
            DescriptorHome::Heap(Heap::Resource) => Self::RESOURCE_HEAP_READS,
            DescriptorHome::Heap(Heap::Sampler) => Self::SAMPLER_HEAP_READS,
            DescriptorHome::Indirection => Self::UNIFORM_READS,
        }
    }

    /// A number below [`Self::COUNT`] for each stage in the set.
    pub fn indices(self) -> impl Iterator<Item = usize> + Clone {
        let without_lowest = |bits: &u32| Some(bits & bits.wrapping_sub(1));
        let remainders = std::iter::successors(Some(self.bits()), without_lowest);
        remainders
            .take_while(|&bits| bits != 0)
            .map(|bits| bits.trailing_zeros() as usize)
    }

    /// The number of a single stage.
    pub fn index(self) -> usize {
        self.bits().trailing_zeros() as usize
    }
}

/// The scopes of one memory barrier.
#[derive(Clone, Copy, Debug)]
pub struct Dependency {
    /// The stages of earlier commands that it waits for.
    pub waits_for: Stages,
    /// Those of them whose writes it makes available.
    pub flushes: Stages,
    /// The stages of later commands that wait for it.
    pub blocks: Stages,
    /// Those of them whose reads it makes writes visible to.
    pub shows: Stages,
}

impl Dependency {
    /// The part that is not about memory.
    pub fn execution_only(self) -> Self {
        Self {
            flushes: Stages::empty(),
            shows: Stages::empty(),
            ..self
        }
    }
}

/// How far the barriers after a command have ordered it, whatever bytes it touches.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    stage: Stages,
    /// The stages that start after its writes have been made available.
    after_flush: Stages,
    /// The stages that can read its writes.
    shown: Stages,
}

impl Progress {
    /// Right after a command of one `stage`.
    pub fn new(stage: Stages) -> Self {
        Self {
            stage,
            after_flush: Stages::empty(),
            shown: Stages::empty(),
        }
    }

    /// Passes the barriers of one command, each of which covers all the bytes touched. They do not
    /// chain.
    pub fn pass(&mut self, dependencies: impl Iterator<Item = Dependency>) {
        let after_flush = self.after_flush;
        for dependency in dependencies {
            if dependency.flushes.contains(self.stage)
                || dependency.waits_for.intersects(after_flush)
            {
                self.after_flush |= dependency.blocks;
                self.shown |= dependency.shows;
            }
        }
        // Whatever its own barrier waits for, a transition starts after the top of the pipe.
        if self.after_flush.contains(Stages::TOP) {
            self.shown |= Stages::TRANSITION;
        }
    }

    /// Whether commands of `stages` cannot conflict with the command.
    pub fn precedes(self, stages: Stages) -> bool {
        self.shown.contains(stages)
    }
}
