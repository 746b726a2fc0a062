//! From words to a checked module.
//!
//! A [`Module`] guarantees that every instruction is whole and known, that every id an instruction
//! needs is defined exactly once, and that functions consist of terminated blocks. Types are
//! checked when it is lowered.
#![forbid(unsafe_code)]

mod assemble;
mod debug;
mod grammar;
mod instruction;
mod parse;
pub mod scalar;
mod symbols;
mod unused;
mod wgsl;

use std::ops::Range;
use std::sync::OnceLock;

use hornito_base::{Result, invalid};
pub use rspirv::spirv::{Decoration, ExecutionMode, Op};
use rspirv::spirv::{GlslStd450Op, MemoryAccess};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::debug::SourceLine;
pub use self::instruction::{Id, Instruction};
pub use self::symbols::{Assignment, Home, Path, Symbol, Symbols};
pub use self::unused::Usage;

/// A parsed and checked SPIR-V module.
#[derive(Debug, Default)]
pub struct Module {
    words: Vec<u32>,
    /// The opcode and first word of each instruction.
    index: Vec<(Op, u32)>,
    /// For each id, one more than the number of the instruction that defines it. Zeros take no
    /// memory.
    definitions: Vec<u32>,
    decorations: Decorations,
    instruction_sets: FxHashMap<Id, InstructionSet>,
    functions: FxHashMap<Id, Function>,
    /// The instructions before the first function.
    globals: Range<u32>,
    debug: debug::DebugInfo,
    /// Present if the module was read from assembly.
    listing: Option<assemble::Listing>,
    /// The results that clamp an index, and that a WGSL compiler put in. Found when a check first
    /// asks.
    clamps: OnceLock<FxHashSet<Id>>,
}

/// The first literal of each decoration, or 0 where it has none, by target, member and kind.
type Decorations = FxHashMap<(Id, Option<u32>, u32), u32>;

/// What an `OpExtInstImport` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Glsl,
    ShaderDebugInfo,
    DebugPrintf,
    /// Any other set whose instructions may be dropped.
    NonSemantic,
    Unknown,
}

/// A function, as ranges of instruction numbers.
#[derive(Debug, Default)]
pub struct Function {
    pub parameters: Vec<Id>,
    /// Each range runs from the `OpLabel` to the terminator, inclusive.
    pub blocks: Vec<Range<u32>>,
}

/// Whether an instruction is a reduction or a scan across a subgroup. Their opcodes are
/// consecutive.
pub fn is_subgroup_arithmetic(op: Op) -> bool {
    (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(op as u32))
}

/// The `Aligned` among an access's memory operands, which start with their mask.
pub fn declared_alignment(memory_operands: &[u32]) -> Option<u32> {
    let &[mask, alignment, ..] = memory_operands else {
        return None;
    };
    (mask & MemoryAccess::ALIGNED.bits() != 0 && alignment.is_power_of_two()).then_some(alignment)
}

impl Module {
    /// Reads a binary module in either byte order.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        parse::parse(bytes)
    }

    /// Reads the contents of the file `name`: a binary module, or assembly as `spirv-as` reads it.
    /// Messages about assembly use its names for ids, and its lines unless it has debug
    /// information.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        parse::read(name, bytes)
    }

    /// The module as a little-endian binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    /// One more than the largest id.
    pub fn id_bound(&self) -> usize {
        self.definitions.len()
    }

    pub fn instruction(&self, number: u32) -> Instruction<'_> {
        let (op, start) = self.index[number as usize];
        Instruction::new(op, number, &self.words[start as usize..])
    }

    pub fn instructions(&self, numbers: Range<u32>) -> impl Iterator<Item = Instruction<'_>> {
        numbers.map(|number| self.instruction(number))
    }

    /// The instructions that precede the functions.
    pub fn globals(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions(self.globals.clone())
    }

    pub fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        self.position(id).map(|number| self.instruction(number))
    }

    /// The number of the instruction that defines `id`.
    pub fn position(&self, id: Id) -> Result<u32> {
        let number = self
            .definitions
            .get(id as usize)
            .and_then(|number| number.checked_sub(1));
        number.ok_or_else(|| invalid!("%{id} is used but never defined"))
    }

    pub fn instruction_count(&self) -> u32 {
        self.index.len() as u32
    }

    pub fn body<'m>(&'m self, function: &'m Function) -> impl Iterator<Item = Instruction<'m>> {
        function
            .blocks
            .iter()
            .flat_map(|block| self.instructions(block.clone()))
    }

    pub fn is_global(&self, instruction: Instruction<'_>) -> bool {
        self.globals.contains(&instruction.number)
    }

    pub fn function(&self, id: Id) -> Result<&Function> {
        let function = self
            .functions
            .get(&id)
            .filter(|function| !function.blocks.is_empty());
        function.ok_or_else(|| invalid!("{} is not a function with a body", self.name(id)))
    }

    pub fn instruction_set(&self, id: Id) -> InstructionSet {
        self.instruction_sets
            .get(&id)
            .copied()
            .unwrap_or(InstructionSet::Unknown)
    }

    /// Which instruction of `GLSL.std.450` this is, if any. Its own operands start at position 2.
    pub fn glsl_op(&self, instruction: Instruction<'_>) -> Option<GlslStd450Op> {
        let is_glsl = instruction.op == Op::ExtInst
            && self.instruction_set(instruction.operand(0)) == InstructionSet::Glsl;
        GlslStd450Op::from_u32(instruction.operand(1)).filter(|_| is_glsl)
    }

    /// Whether the module imports `NonSemantic.DebugPrintf`.
    pub fn prints(&self) -> bool {
        self.instruction_sets
            .values()
            .any(|&set| set == InstructionSet::DebugPrintf)
    }

    pub fn type_op(&self, ty: Id) -> Option<Op> {
        self.definition(ty).ok().map(|ty| ty.op)
    }

    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations
            .get(&(id, None, decoration as u32))
            .copied()
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// Whether a type is the struct of a buffer, of push constants or of explicitly laid out shared
    /// memory.
    pub fn is_block(&self, ty: Id) -> bool {
        self.has(ty, Decoration::Block) || self.has(ty, Decoration::BufferBlock)
    }

    pub fn member_decoration(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.decorations
            .get(&(id, Some(member), decoration as u32))
            .copied()
    }
}
