//! What is compiled: straight-line code without side effects, which may be the body of a loop.

use hornito_ir::Op;
use smallvec::SmallVec;

/// A register of the interpreter by its offset, a constant, or a value that the region makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Words(u32),
    Mask(u32),
    Scalar(u32),
    Constant(u32),
    Made(u32),
}

/// A run of instructions, with the families of its loads.
#[derive(Debug, Default)]
pub struct CodeRegion {
    pub instructions: Vec<Instruction>,
    pub families: Vec<Family>,
    pub repeat: Option<Repeat>,
}

#[derive(Debug)]
pub enum Instruction {
    Op {
        op: Op,
        args: SmallVec<[Operand; 3]>,
        result: Operand,
    },
    /// Gives a result for each word that is used. `displacement` counts from the family's.
    Load {
        family: usize,
        displacement: u32,
        size: u32,
        results: [Option<Operand>; 4],
    },
    /// Writes a value to a register of the interpreter.
    Keep { home: Operand, value: Operand },
    /// The lanes in which `condition` equals `when` leave the loop.
    Leave {
        condition: Operand,
        when: bool,
        exit: LoopExit,
    },
}

/// A way back to the interpreter.
#[derive(Clone, Debug)]
pub struct LoopExit {
    /// The mask register that the leaving lanes are added to.
    pub lanes: u32,
    pub moves: Vec<ExitMove>,
}

/// A value that the leaving lanes write to a register of the interpreter.
#[derive(Clone, Copy, Debug)]
pub struct ExitMove {
    pub home: Operand,
    pub value: Operand,
}

/// What makes a region a loop.
#[derive(Debug)]
pub struct Repeat {
    /// The values that change from one iteration to the next, in the order of the moves of `pause`.
    pub carried: Vec<Operand>,
    /// Taken after a number of iterations that is the same for all lanes. Its moves name the
    /// register that each carried value starts from, and the value for the next iteration.
    pub pause: LoopExit,
}

/// Loads whose offsets differ only in a constant. They are examined and bounded together.
///
/// The lowest offset is `(index << shift) + base + displacement`, where `base` is uniform.
#[derive(Clone, Debug)]
pub struct Family {
    /// A position in the table of memory regions.
    pub region: u32,
    pub index: Operand,
    pub shift: u32,
    pub base: Operand,
    pub displacement: u32,
    /// The bytes from the lowest offset to the end of the highest load.
    pub extent: u32,
    /// The size of each load. Either all are whole words, or all are equal.
    pub sizes: SmallVec<[u8; 8]>,
    pub memory: Sharing,
    /// The lanes that need the loads, if not all do.
    pub predicate: Option<Operand>,
}

/// How the lanes share a family's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// All lanes read the same element, and the results are uniform.
    Uniform,
    /// All lanes have the same memory. A buffer may be too large for the cache.
    Common { is_buffer: bool },
    /// The register `origins` says where each lane's part starts. Aligned runs of `run` lanes have
    /// the same part.
    Parts { origins: u32, run: u32 },
    /// The offset is uniform, and the words of a granule's lanes lie side by side, from where
    /// `origins` says.
    Rows { origins: u32 },
}

impl Family {
    /// The size of the pieces that must not be split.
    pub fn element(&self) -> u32 {
        u32::from(self.sizes[0]).min(4)
    }

    /// The register that says where each lane's part of the memory starts, if lanes have parts.
    pub fn origins(&self) -> Option<u32> {
        match self.memory {
            Sharing::Parts { origins, .. } | Sharing::Rows { origins } => Some(origins),
            Sharing::Uniform | Sharing::Common { .. } => None,
        }
    }
}
