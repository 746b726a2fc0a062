//! The choices that decide how a shader is compiled.

mod checks;
mod push_words;
mod reached;

use std::sync::Arc;

pub use self::checks::{Checks, Kind};
pub use self::push_words::PushWords;
pub use self::reached::Reached;

/// What runs a shader. Both engines give the same bits, apart from the payloads of NaNs, wherever
/// the result does not depend on the schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The interpreter, with machine code for the shaders that turn out to be hot.
    #[default]
    Auto,
    /// The interpreter alone.
    Interpreter,
    /// Machine code for every shader that can have it, hot or not.
    Native,
}

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vectors {
    /// What every processor of the target has. Only on AArch64 is machine code generated for it.
    Portable,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512.
    Avx512,
}

/// How close float results are to the exact ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// As close as is cheap.
    #[default]
    Default,
    /// As far off as Vulkan allows, in a way that the seed picks.
    Worst,
}

/// How to make a shader from a module.
#[derive(Clone, Debug)]
pub struct ShaderOptions {
    /// The name of a `GLCompute` entry point.
    pub entry_point: String,
    /// Specialisation constants: the `SpecId`, and the value's bytes as a little-endian number.
    pub specialization: Vec<(u32, u64)>,
    /// One of [`SUBGROUP_SIZES`](crate::limits::SUBGROUP_SIZES).
    pub subgroup_size: u32,
    /// Whether the optimising passes run. A shader means the same without them.
    pub optimize: bool,
    /// Where machine code cannot be had, every choice means the interpreter.
    pub engine: Engine,
    /// The widest vectors to use, if the processor has them.
    pub vectors: Vectors,
    /// The defects to look for, in dispatches that have an inspection.
    pub checks: Checks,
    /// Shuffles the order of workgroups and subgroups, and fills undefined memory.
    pub seed: Option<u64>,
    /// How close float results are to the exact ones.
    pub precision: Precision,
    /// The device has `maintenance8` enabled, which defines a signed remainder of negative
    /// operands.
    pub has_maintenance8: bool,
    /// Its bindings are mapped to descriptor heaps, where variables with one set and binding may
    /// get different descriptors.
    pub has_heap_mappings: bool,
    /// Where its dispatches note what they reach. It must have been made for the same module.
    pub coverage: Option<Arc<Reached>>,
}

impl Default for ShaderOptions {
    fn default() -> Self {
        Self {
            entry_point: "main".into(),
            specialization: Vec::new(),
            subgroup_size: 32,
            optimize: true,
            engine: Engine::Auto,
            vectors: Vectors::Avx512,
            checks: Checks::default(),
            seed: None,
            precision: Precision::Default,
            has_maintenance8: false,
            has_heap_mappings: false,
            coverage: None,
        }
    }
}

/// How much an observer sees. Each level includes the one before, and is slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Commands alone. Shaders run as they do unobserved.
    Commands,
    /// How many invocations run each block. Shaders are still optimised.
    Blocks,
    /// Every event. Shaders run as they are written, one workgroup at a time on each thread.
    Events,
}
