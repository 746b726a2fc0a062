//! Names and source lines, from the core debug instructions and from
//! `NonSemantic.Shader.DebugInfo`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use hornito_base::Error;
use rspirv::spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use rustc_hash::FxHashMap;

use super::{Id, Instruction, InstructionSet, Module, Op};

/// Names are cut to so many words, since a long one may be copied for each of many variables.
const NAME_WORDS: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct DebugInfo {
    /// The `OpName` of each named id.
    names: FxHashMap<Id, u32>,
    /// The `OpMemberName` of each named member.
    member_names: OnceLock<FxHashMap<[u32; 2], u32>>,
    /// The instructions at which the source line may change, in order.
    line_marks: OnceLock<Vec<u32>>,
    fingerprint: OnceLock<u32>,
    has_lines: OnceLock<bool>,
}

/// A line of a shader's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

/// A source file that a module holds, as its compiler has put it there.
#[derive(Clone, Debug)]
pub struct SourceText {
    pub file: String,
    pub text: String,
}

impl DebugInfo {
    pub fn new(module: &Module) -> Self {
        let names = module
            .globals()
            .filter(|instruction| instruction.op == Op::Name);
        Self {
            names: names.map(|name| (name.operand(0), name.number)).collect(),
            ..Self::default()
        }
    }
}

impl Module {
    /// The name of `id`, or else its number as a disassembler prints it.
    pub fn name(&self, id: Id) -> String {
        self.given_name(id).unwrap_or_else(|| self.written_name(id))
    }

    /// `%name` as the module's assembly has it, or else `%number`.
    pub fn written_name(&self, id: Id) -> String {
        let name = self
            .listing
            .as_ref()
            .and_then(|listing| listing.names.get(&id));
        name.map_or_else(|| format!("%{id}"), |name| name.to_string())
    }

    /// Where instruction `number` stands in the module's assembly, if it was read from any.
    pub(crate) fn written_line(&self, number: u32) -> Option<SourceLine> {
        let listing = self.listing.as_ref()?;
        let start = self.index.get(number as usize)?.start;
        let count = listing
            .lines
            .partition_point(|written| written.start <= start);
        let line = listing.lines[..count].last()?.line;
        Some(SourceLine {
            file: listing.file.clone(),
            line,
        })
    }

    pub(crate) fn invalid_at(&self, number: u32, message: String) -> Error {
        let place = self
            .written_line(number)
            .map(|it| format!("{}:{}: ", it.file, it.line));
        Error::Invalid(place.unwrap_or_default() + &message)
    }

    /// Whether any instruction names a source line.
    pub fn has_lines(&self) -> bool {
        let is_line = |instruction: Instruction<'_>| {
            instruction.op == Op::Line || self.debug_op(instruction) == Some(DebugOp::DebugLine)
        };
        *self
            .debug
            .has_lines
            .get_or_init(|| self.instructions(0..self.instruction_count()).any(is_line))
    }

    /// The name that an `OpName` gives `id`.
    pub fn given_name(&self, id: Id) -> Option<String> {
        self.name_in(*self.debug.names.get(&id)?, 1)
    }

    pub fn member_name(&self, ty: Id, member: u32) -> Option<String> {
        let names = self.debug.member_names.get_or_init(|| {
            let names = self.globals().filter(|it| it.op == Op::MemberName);
            names
                .map(|name| ([name.operand(0), name.operand(1)], name.number))
                .collect()
        });
        self.name_in(*names.get(&[ty, member])?, 2)
    }

    /// The name that starts at `operand` of instruction `number`, unless it is empty.
    fn name_in(&self, number: u32, operand: usize) -> Option<String> {
        let name = self.instruction(number).skip(operand);
        let operands = &name.operands[..name.operands.len().min(NAME_WORDS)];
        Some(Instruction { operands, ..name }.string(0)).filter(|name| !name.is_empty())
    }

    /// Eight hexadecimal digits that tell this module from others: its CRC-32. Users store them in
    /// suppression files.
    pub fn fingerprint(&self) -> String {
        format!(
            "{:08x}",
            self.debug
                .fingerprint
                .get_or_init(|| crc32fast::hash(&self.to_bytes()))
        )
    }

    pub fn source_files(&self) -> impl Iterator<Item = String> {
        let sources = self
            .globals()
            .filter(|&it| it.op == Op::Source || self.debug_op(it) == Some(DebugOp::DebugSource));
        sources.filter_map(|source| self.file_name(source.operand(2)))
    }

    /// The name of a source file, from its `OpString`. wgpu leaves that empty for a module without
    /// a label, and the fingerprint then stands in.
    fn file_name(&self, string: Id) -> Option<String> {
        let name = self
            .definition(string)
            .ok()
            .filter(|it| it.op == Op::String)?
            .string(0);
        Some(if name.trim().is_empty() {
            self.fingerprint()
        } else {
            name
        })
    }

    /// The text of a line, if the module holds its file.
    pub fn source_text(&self, wanted: &SourceLine) -> Option<String> {
        self.source_lines(&wanted.file)
            .get(&wanted.line)
            .map(|text| text.trim().into())
    }

    /// The files whose text the module holds.
    pub fn source_texts(&self) -> Vec<SourceText> {
        let string = |id| {
            self.definition(id)
                .ok()
                .filter(|it| it.op == Op::String)
                .map(|it| it.string(0))
        };
        let mut sources = Vec::new();
        for instruction in self.globals() {
            let debug_op = self.debug_op(instruction);
            if instruction.op == Op::Source || debug_op == Some(DebugOp::DebugSource) {
                sources.push(SourceText {
                    file: self.file_name(instruction.operand(2)).unwrap_or_default(),
                    text: String::new(),
                });
            }
            let part = match (instruction.op, debug_op) {
                (Op::Source, _) => Some(instruction.string(3)),
                (Op::SourceContinued, _) => Some(instruction.string(0)),
                (_, Some(DebugOp::DebugSource)) => string(instruction.operand(3)),
                (_, Some(DebugOp::DebugSourceContinued)) => string(instruction.operand(2)),
                _ => None,
            };
            if let Some(source) = sources.last_mut() {
                source.text.extend(part);
            }
        }
        sources.retain(|source| !source.file.is_empty() && !source.text.is_empty());
        sources.extend(self.listing.iter().map(|listing| SourceText {
            file: listing.file.clone(),
            text: listing.text.clone(),
        }));
        sources
    }

    /// The lines of a file by their numbers, if the module holds it.
    pub fn source_lines(&self, file: &str) -> BTreeMap<u32, String> {
        if let Some(listing) = self.listing.as_ref().filter(|it| it.file == file) {
            return (1..).zip(listing.text.lines().map(Into::into)).collect();
        }
        let source = self.source_texts().into_iter().find(|it| it.file == file);
        let source = source.map(|it| it.text).unwrap_or_default();
        // A `#line` directive renumbers what follows it. glslang starts the text with one.
        let mut next = 1u32;
        let numbered = source.lines().filter_map(|text| {
            let directive = text
                .strip_prefix("#line ")
                .and_then(|rest| rest.split_whitespace().next()?.parse().ok());
            let number = next;
            next = directive.unwrap_or(number.wrapping_add(1));
            directive.is_none().then(|| (number, text.into()))
        });
        numbered.collect()
    }

    /// The line that instruction `number` was compiled from. A line holds until the end of its
    /// block. Assembly that names no lines is its own source.
    pub fn source_line(&self, number: u32) -> Option<SourceLine> {
        if self.listing.is_some() && !self.has_lines() {
            return self.written_line(number);
        }
        let marks = self.debug.line_marks.get_or_init(|| {
            let is_mark = |&instruction: &Instruction<'_>| {
                matches!(instruction.op, Op::Line | Op::NoLine | Op::Label)
                    || matches!(
                        self.debug_op(instruction),
                        Some(DebugOp::DebugLine | DebugOp::DebugNoLine)
                    )
            };
            self.instructions(0..self.instruction_count())
                .filter(is_mark)
                .map(|it| it.number)
                .collect()
        });
        let mark = self.instruction(*marks[..marks.partition_point(|&mark| mark < number)].last()?);
        let (file, line) = match (mark.op, self.debug_op(mark)) {
            (Op::Line, _) => (mark.operand(0), mark.operand(1)),
            (_, Some(DebugOp::DebugLine)) => (
                self.definition(mark.operand(2)).ok()?.operand(2),
                self.definition(mark.operand(3)).ok()?.operand(0),
            ),
            _ => return None,
        };
        Some(SourceLine {
            file: self.file_name(file)?,
            line,
        })
    }

    /// The line that declares a function, if the module says so.
    pub fn function_line(&self, function: Id) -> Option<SourceLine> {
        let mut first_block = self.instructions(self.function(function).ok()?.blocks[0].clone());
        let link =
            first_block.find(|&it| self.debug_op(it) == Some(DebugOp::DebugFunctionDefinition));
        if let Some(link) = link {
            let description = self.definition(link.operand(2)).ok()?;
            return Some(SourceLine {
                file: self.file_name(self.definition(description.operand(4)).ok()?.operand(2))?,
                line: self.definition(description.operand(5)).ok()?.operand(0),
            });
        }
        let number = self.position(function).ok()?;
        // Any line that is further away is one of the function before.
        let has_line = self.instruction(number.checked_sub(1)?).op == Op::Line;
        self.source_line(number)
            .filter(|_| has_line || !self.has_lines())
    }

    /// Names instruction `number` for a message: by its source line if it has one, and by its text.
    pub fn describe(&self, number: u32) -> String {
        let instruction = self.instruction(number);
        match self.source_line(number) {
            Some(SourceLine { file, line }) => {
                format!("{}:{line} (`{instruction}`)", file.escape_debug())
            }
            None => format!("`{instruction}`"),
        }
    }

    pub(crate) fn debug_op(&self, instruction: Instruction<'_>) -> Option<DebugOp> {
        let is_debug = instruction.op == Op::ExtInst
            && self.instruction_set(instruction.operand(0)) == InstructionSet::ShaderDebugInfo;
        DebugOp::from_u32(instruction.operand(1)).filter(|_| is_debug)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_fingerprint_is_the_crc_that_zlib_gives() {
        assert_eq!(
            super::Module::parse(include_bytes!("../../../tests/double.spv"))
                .unwrap()
                .fingerprint(),
            "5aeb1111"
        );
    }
}
