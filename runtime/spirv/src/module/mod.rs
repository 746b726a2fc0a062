//! A checked module, and what can be asked of it.

mod debug;
mod disassembly;
mod parse;
mod symbols;
#[cfg(test)]
mod tests;
mod unused;
mod wgsl;

use std::ops::Range;
use std::sync::OnceLock;

use hornito_base::{Result, invalid};
use rspirv::spirv::{Decoration, GlslStd450Op, Op};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::debug::{SourceLine, SourceText};
pub use self::symbols::{Assignment, Home, Path, Symbol, Symbols};
pub use self::unused::Usage;
use crate::assemble;
use crate::instruction::{Id, Instruction};

/// A parsed and checked SPIR-V module.
#[derive(Debug, Default)]
pub struct Module {
    words: Vec<u32>,
    /// By the instruction's number.
    index: Vec<Header>,
    /// For each id, one more than the number of the instruction that defines it. Zeros take no
    /// memory.
    definitions: Vec<u32>,
    decorations: Decorations,
    instruction_sets: FxHashMap<Id, InstructionSet>,
    has_ray_queries: bool,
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

/// Where an instruction lies.
#[derive(Clone, Copy, Debug)]
struct Header {
    op: Op,
    /// The position of its first word.
    start: u32,
}

/// The first literal of each decoration, or 0 where it has none.
type Decorations = FxHashMap<Decorated, u32>;

/// An id or a member of a struct, with one of its decorations.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Decorated {
    id: Id,
    member: Option<u32>,
    decoration: u32,
}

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

    /// The size of its binary in bytes.
    pub fn size(&self) -> usize {
        size_of_val(&self.words[..])
    }

    /// The module as a little-endian binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    /// The minor version of SPIR-V that the module is written in. The major one is 1.
    pub fn minor_version(&self) -> u32 {
        (self.words[1] >> 8) & 0xff
    }

    /// One more than the largest id.
    pub fn id_bound(&self) -> usize {
        self.definitions.len()
    }

    /// The instruction at position `number`. Panics if there are fewer.
    pub fn instruction(&self, number: u32) -> Instruction<'_> {
        let Header { op, start } = self.index[number as usize];
        Instruction::new(op, number, &self.words[start as usize..])
    }

    /// The position of an instruction's first word among those of the module.
    pub fn start(&self, instruction: Instruction<'_>) -> u32 {
        self.index[instruction.number as usize].start
    }

    /// The position of one of an instruction's operands among the module's words.
    pub fn operand_position(&self, instruction: Instruction<'_>, operand: usize) -> u32 {
        let results = u32::from(instruction.result_type != 0) + u32::from(instruction.result != 0);
        self.start(instruction) + 1 + results + operand as u32
    }

    pub fn instructions(&self, numbers: Range<u32>) -> impl Iterator<Item = Instruction<'_>> {
        numbers.map(|number| self.instruction(number))
    }

    /// The instructions that precede the functions.
    pub fn globals(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions(self.globals.clone())
    }

    /// The instruction whose result is `id`.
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

    /// The instructions of a function's blocks, in the module's order.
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

    /// Whether the module declares the type of ray queries.
    pub fn has_ray_queries(&self) -> bool {
        self.has_ray_queries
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

    /// The first literal of a decoration of `id`, or 0 if the decoration takes none.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        let key = Decorated {
            id,
            member: None,
            decoration: decoration as u32,
        };
        self.decorations.get(&key).copied()
    }

    /// Whether `id` has the decoration.
    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// Whether a type is the struct of a buffer, of push constants or of explicitly laid out shared
    /// memory.
    pub fn is_block(&self, ty: Id) -> bool {
        self.has(ty, Decoration::Block) || self.has(ty, Decoration::BufferBlock)
    }

    /// Whether a variable is declared `NonWritable`. Compilers decorate either the variable, or
    /// each member of its block.
    pub fn is_read_only(&self, variable: Instruction<'_>) -> bool {
        let has_read_only_members = || {
            let pointer = self.definition(variable.result_type).ok();
            let pointer = pointer.filter(|pointer| pointer.op == Op::TypePointer)?;
            let mut block = self.definition(pointer.operand(1)).ok()?;
            if matches!(block.op, Op::TypeArray | Op::TypeRuntimeArray) {
                block = self.definition(block.operand(0)).ok()?;
            }
            let is_read_only = |member| {
                let decoration =
                    self.member_decoration(block.result, member, Decoration::NonWritable);
                decoration.is_some()
            };
            Some(block.op == Op::TypeStruct && (0..block.operands.len() as u32).all(is_read_only))
        };
        self.has(variable.result, Decoration::NonWritable) || has_read_only_members() == Some(true)
    }

    pub fn member_decoration(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        let key = Decorated {
            id,
            member: Some(member),
            decoration: decoration as u32,
        };
        self.decorations.get(&key).copied()
    }
}
