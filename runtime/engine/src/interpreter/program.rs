//! What the interpreter runs: blocks of steps on registers.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use hornito_ir as ir;
use hornito_ir::{Call, Input, Packing, SiteId, Space};
use hornito_simd::Isa;

use super::environment::Environment;
use super::hot::Hot;
use super::kernels::probe::ProbeOperands;
use super::mask::Mask;
use super::registers::{Register, Registers};

/// See [`Kernel::run`](hornito_simd::Kernel::run).
pub(super) type StepFn = unsafe fn(&Step, Registers, u32, &mut Environment<'_>);

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub run: StepFn,
    pub result: Register,
    pub args: [Register; 3],
    /// Its meaning depends on the kernel: a small constant, or a position in one of the program's
    /// tables.
    pub detail: u32,
}

#[derive(Debug)]
pub(super) struct Block {
    pub steps: Range<usize>,
    pub exit: Exit,
}

#[derive(Debug)]
pub(super) enum Exit {
    Return,
    Jump(Edge),
    /// On a scalar.
    UniformBranch(Register, [Edge; 2]),
    /// On a mask.
    Branch(Register, [Edge; 2]),
    /// A loop's back edge. If the loop `polls`, it may be waiting for other invocations.
    Repeat {
        edge: Edge,
        polls: bool,
        site: SiteId,
    },
    /// A workgroup barrier, after which the next block follows. Only programs that poll or have a
    /// seed have these: in any other, the invocations of a workgroup are never apart when they
    /// reach a barrier.
    Barrier,
    /// Stands before the header of a loop in [`Program::loops`], which follows if the loop is not
    /// compiled.
    Loop(usize),
}

/// A loop that is compiled whole once it is hot.
#[derive(Debug)]
pub(super) struct NativeLoop {
    pub(crate) hot: Hot,
    /// Each mask register in which the code hands back lanes, and the block that they go to. The
    /// last is for those that are still in the loop.
    pub exits: Vec<(Register, usize)>,
    pub site: SiteId,
}

#[derive(Debug)]
pub(super) struct Edge {
    pub target: usize,
    /// The steps that give the target's parameters their values.
    pub moves: Range<usize>,
}

/// Where an access finds the key of its region.
#[derive(Clone, Copy, Debug)]
pub(super) enum Key {
    /// A position in [`Program::regions`].
    Fixed(usize),
    Uniform(Register),
    Varying(Register),
}

/// The operands of a load, store or atomic.
///
/// A lane's offset is `(index << shift) + base + displacement`. It is checked against the region's
/// size, and then moved to the lane's own part of the memory by `spread`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub space: Space,
    pub key: Key,
    pub index: Register,
    pub shift: u32,
    pub base: Register,
    pub displacement: u32,
    pub spread: Option<Spread>,
    pub size: u32,
    /// One register for each word, or an atomic's operand and comparator.
    pub data: [Register; 4],
}

/// Turns an offset into `(offset << shift) + origins[lane]`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spread {
    pub shift: u32,
    pub origins: Register,
}

#[derive(Debug)]
pub(super) struct CallOperands {
    pub call: Call,
    pub args: Vec<Register>,
    pub results: Vec<Register>,
}

/// A register that is filled from outside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Preset {
    Scalar(u64),
    Input(Input),
    /// A vector of zeros.
    Zeros,
    /// Where each lane's workgroup has its shared memory.
    SharedOrigins,
    /// Where each lane has its local memory, which is laid out as `[granule][word][lane]`.
    LocalOrigins,
}

/// How invocations map to lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub packing: Packing,
    /// The most workgroups in a batch.
    pub workgroups: usize,
    pub invocations: usize,
    /// The lanes from one workgroup to the next: a whole number of subgroups, if the shader can
    /// tell.
    pub stride: usize,
    /// A whole number of granules.
    pub lanes: usize,
    /// The lanes that must stay together when a batch is split.
    pub(crate) inseparable: usize,
    /// Bytes of shared memory for a workgroup.
    pub shared_size: usize,
    /// Bytes of local memory for a lane.
    pub(crate) local_size: usize,
}

impl Shape {
    /// The lanes of the first `workgroups` workgroups.
    pub fn mask(&self, workgroups: usize) -> Mask {
        if self.stride == self.invocations {
            return Mask::of(0..workgroups * self.stride);
        }
        let mut mask = Mask::default();
        (0..workgroups).for_each(|slot| {
            mask.insert(slot * self.stride..slot * self.stride + self.invocations)
        });
        mask
    }
}

#[derive(Debug)]
pub struct Program {
    /// Unique in the process, so that a worker can tell that its registers still hold this
    /// program's presets.
    pub(super) id: u64,
    pub(super) isa: Isa,
    pub(super) shape: Shape,
    pub(super) context: ir::Context,
    /// Block 0 is the prologue, which returns. A batch starts at block 1.
    pub(super) blocks: Vec<Block>,
    pub(super) steps: Vec<Step>,
    pub(super) accesses: Vec<Access>,
    pub(super) calls: Vec<CallOperands>,
    pub(super) segments: Vec<Hot>,
    pub(super) loops: Vec<NativeLoop>,
    /// Whether they are compiled before their first run.
    pub(super) is_eager: bool,
    pub(super) probes: Vec<ProbeOperands>,
    pub(super) presets: Vec<(Preset, Register)>,
    /// The regions that constant keys name.
    pub(super) regions: Vec<(Space, u32)>,
    /// The tables, one after the other. Their variables in `context` hold the offsets, as do the
    /// local ones.
    pub(super) tables: Vec<u8>,
    pub(super) register_file_size: u32,
    /// Whether any loop may be waiting for other invocations.
    pub(super) polls: bool,
    /// Nanoseconds that a batch took when last measured, or 0.
    pub(super) batch_time: AtomicU32,
}

impl Program {
    /// Whether a batch may run as several strands, which then meet at barriers.
    pub(super) fn may_split(&self) -> bool {
        self.polls || self.context.seed.is_some()
    }
}
