//! Names and source lines, from the core debug instructions and from `NonSemantic.Shader.DebugInfo`.

use rspirv::spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use rustc_hash::FxHashMap;

use super::{Id, Instruction, InstructionSet, Module, Op};

#[derive(Debug, Default)]
pub(super) struct DebugInfo {
    /// The `OpName` of each named id.
    names: FxHashMap<Id, u32>,
}

/// A line of a shader's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl DebugInfo {
    pub fn new(module: &Module) -> Self {
        let names = module.globals().filter(|instruction| instruction.op == Op::Name);
        Self { names: names.map(|name| (name.operand(0), name.number)).collect() }
    }
}

impl Module {
    /// The name of `id`, or else its number as a disassembler prints it.
    pub(crate) fn name(&self, id: Id) -> String {
        let name = self.debug.names.get(&id).map(|&number| self.instruction(number).string(1));
        name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("%{id}"))
    }

    /// The line that instruction `number` was compiled from. A line holds until the end of its block.
    pub(crate) fn source_line(&self, number: u32) -> Option<SourceLine> {
        for instruction in (0..number).rev().map(|number| self.instruction(number)) {
            let (file, line) = match (instruction.op, self.debug_op(instruction)) {
                (Op::Line, _) => (instruction.operand(0), instruction.operand(1)),
                (_, Some(DebugOp::DebugLine)) => {
                    let source = self.definition(instruction.operand(2)).ok()?;
                    (source.operand(2), self.definition(instruction.operand(3)).ok()?.operand(0))
                }
                (Op::NoLine | Op::Label, _) | (_, Some(DebugOp::DebugNoLine)) => return None,
                _ => continue,
            };
            return Some(SourceLine { file: self.definition(file).ok()?.string(0), line });
        }
        None
    }

    /// Names instruction `number` for a message: by its source line if it has one, and by its text.
    pub(crate) fn describe(&self, number: u32) -> String {
        let instruction = self.instruction(number);
        match self.source_line(number) {
            Some(SourceLine { file, line }) => format!("{}:{line} (`{instruction}`)", file.escape_debug()),
            None => format!("`{instruction}`"),
        }
    }

    fn debug_op(&self, instruction: Instruction<'_>) -> Option<DebugOp> {
        let is_debug = instruction.op == Op::ExtInst
            && self.instruction_set(instruction.operand(0)) == InstructionSet::ShaderDebugInfo;
        DebugOp::from_u32(instruction.operand(1)).filter(|_| is_debug)
    }
}
