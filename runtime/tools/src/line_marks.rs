//! Gives source lines to the modules of Dawn, whose compiler, Tint, writes none.
//!
//! The npm package marks the WGSL before Dawn sees it, in `packaging/npm/line-marks.js`. The marks
//! are ordinary code, so they come through Tint:
//!
//! - Each statement follows a call `hornito_line(LINE, true)`, which returns its second argument.
//! - That function has unused variables, whose names hold the file's name and text in hexadecimal:
//!   `hornito_file_HEX`, and `hornito_text_PART_HEX` for each part.
//!
//! This module turns them into `OpLine` and `OpSource`. What comes after it, captures included,
//! sees ordinary debug information.

use std::collections::BTreeMap;

use hornito_base::Result;
use hornito_spirv::{Id, Instruction, Module, Op};
use rspirv::spirv::SourceLanguage;
use rustc_hash::FxHashMap;

const MARKER: &str = "hornito_line";
const FILE_PREFIX: &str = "hornito_file_";
const TEXT_PREFIX: &str = "hornito_text_";
const HEADER_WORDS: usize = 5;
/// The header's word that holds one more than the largest id.
const BOUND: usize = 3;
/// So many characters fit in one instruction, at four bytes each.
const PART_CHARACTERS: usize = 60_000;

/// The module with lines in place of its marks, or as it is if it has none.
pub fn resolve(module: Module) -> Result<Module> {
    match Marks::find(&module) {
        Some(marks) => Module::parse(&marks.rewrite(&module)),
        None => Ok(module),
    }
}

struct Marks {
    /// The function whose calls are the marks.
    marker: Id,
    file: String,
    text: String,
}

impl Marks {
    fn find(module: &Module) -> Option<Self> {
        let mut marker = None;
        let mut file = None;
        let mut parts = BTreeMap::<u32, Vec<u8>>::new();
        for instruction in module.globals().filter(is_own_name) {
            let name = instruction.string(1);
            if name == MARKER {
                marker = Some(instruction.operand(0));
            } else if let Some(digits) = name.strip_prefix(FILE_PREFIX) {
                file = Some(from_hexadecimal(digits)?);
            } else if let Some(rest) = name.strip_prefix(TEXT_PREFIX) {
                let (number, digits) = rest.split_once('_')?;
                parts.insert(number.parse().ok()?, from_hexadecimal(digits)?);
            }
        }
        let readable = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\0', " ");
        Some(Self {
            marker: marker?,
            file: readable(&file?).chars().take(PART_CHARACTERS).collect(),
            text: readable(&Vec::from_iter(parts.into_values().flatten())),
        })
    }

    /// The line that `instruction` marks, if it is a mark.
    fn line(&self, module: &Module, instruction: Instruction<'_>) -> Option<u32> {
        let (Op::FunctionCall, &[callee, line, _]) = (instruction.op, instruction.operands) else {
            return None;
        };
        let line = module.definition(line).ok()?;
        (callee == self.marker && line.op == Op::Constant).then(|| line.operand(0))
    }

    /// The line of each function that has marks, which is that of its first.
    fn lines_of_functions(&self, module: &Module) -> FxHashMap<Id, u32> {
        let mut lines = FxHashMap::default();
        let mut function = 0;
        for instruction in module.instructions(0..module.instruction_count()) {
            if instruction.op == Op::Function {
                function = instruction.result;
            } else if let Some(line) = self.line(module, instruction) {
                lines.entry(function).or_insert(line);
            }
        }
        lines
    }

    fn rewrite(&self, module: &Module) -> Vec<u8> {
        let mut output = Output::with_header_of(module);
        let file = output.new_id();
        let functions = self.lines_of_functions(module);
        // A line ends with its block. A block that a statement makes, such as a loop's condition
        // or the right side of `&&`, takes the line of the first instruction that names it.
        let mut blocks = FxHashMap::<Id, u32>::default();
        let mut current = None;
        for instruction in module.instructions(0..module.instruction_count()) {
            if let Some(line) = self.line(module, instruction) {
                current = Some(line);
                output.add(Op::Line, &[file, line, 0]);
                let value = instruction.operand(2);
                output.add(
                    Op::CopyObject,
                    &[instruction.result_type, instruction.result, value],
                );
                continue;
            }
            match instruction.op {
                // Sources come before all names.
                Op::Name | Op::MemberName if !output.has_source => {
                    output.add_source(file, &self.file, &self.text);
                }
                Op::Branch | Op::BranchConditional | Op::SelectionMerge | Op::LoopMerge => {
                    for target in instruction.id_operands() {
                        if let Some(line) = current {
                            blocks.entry(target).or_insert(line);
                        }
                    }
                }
                // Tint calls the entry point from a function of its own.
                Op::FunctionCall if current.is_none() => {
                    if let Some(&line) = functions.get(&instruction.operand(0)) {
                        output.add(Op::Line, &[file, line, 0]);
                    }
                }
                _ => {}
            }
            if !is_own_name(&instruction) {
                output.copy(instruction);
            }
            if instruction.op == Op::Label {
                current = blocks.get(&instruction.result).copied();
                if let Some(line) = current {
                    output.add(Op::Line, &[file, line, 0]);
                }
            }
        }
        output
            .words
            .into_iter()
            .flat_map(u32::to_le_bytes)
            .collect()
    }
}

fn is_own_name(instruction: &Instruction<'_>) -> bool {
    // Most names differ in their first word, and are then not copied.
    instruction.op == Op::Name && instruction.operand(1) == u32::from_le_bytes(*b"horn") && {
        let name = instruction.string(1);
        name == MARKER || name.starts_with(FILE_PREFIX) || name.starts_with(TEXT_PREFIX)
    }
}

fn from_hexadecimal(digits: &str) -> Option<Vec<u8>> {
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.as_bytes().chunks(2).map(byte).collect()
}

/// The words of `bytes`, the last filled up with zeros.
fn words_of(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.chunks(4).map(|chunk| {
        let mut word = [0; 4];
        word[..chunk.len()].copy_from_slice(chunk);
        u32::from_le_bytes(word)
    })
}

/// A module that is being written.
struct Output {
    words: Vec<u32>,
    has_source: bool,
}

impl Output {
    fn with_header_of(module: &Module) -> Self {
        Self {
            words: words_of(&module.to_bytes()).take(HEADER_WORDS).collect(),
            has_source: false,
        }
    }

    fn new_id(&mut self) -> Id {
        self.words[BOUND] += 1;
        self.words[BOUND] - 1
    }

    fn add(&mut self, op: Op, operands: &[u32]) {
        let length = operands.len() as u32 + 1;
        self.words.push((length << 16) | op as u32);
        self.words.extend(operands);
    }

    fn add_with_string(&mut self, op: Op, operands: &[u32], string: &str) {
        let terminated = [string.as_bytes(), b"\0"].concat();
        let all = operands.iter().copied().chain(words_of(&terminated));
        self.add(op, &Vec::from_iter(all));
    }

    fn copy(&mut self, instruction: Instruction<'_>) {
        let results = [instruction.result_type, instruction.result];
        let results = results.iter().filter(|&&id| id != 0);
        let all = results.chain(instruction.operands).copied();
        self.add(instruction.op, &Vec::from_iter(all));
    }

    fn add_source(&mut self, id: Id, file: &str, text: &str) {
        self.add_with_string(Op::String, &[id], file);
        let characters = Vec::from_iter(text.chars());
        let mut parts = characters.chunks(PART_CHARACTERS).map(String::from_iter);
        let version = 0;
        let operands = [SourceLanguage::WGSL as u32, version, id];
        self.add_with_string(Op::Source, &operands, &parts.next().unwrap_or_default());
        for part in parts {
            self.add_with_string(Op::SourceContinued, &[], &part);
        }
        self.has_source = true;
    }
}

#[cfg(test)]
mod tests {
    use hornito_spirv::SourceLine;

    use super::*;

    /// A module as Tint writes it, in which `names` name the marker's variables.
    fn module(names: [&str; 3]) -> Module {
        let [first, second, third] = names;
        let text = format!(
            r#"OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %wrapper "main"
            OpExecutionMode %wrapper LocalSize 1 1 1
            OpName %marker "hornito_line"
            OpName %first "{first}"
            OpName %second "{second}"
            OpName %third "{third}"
            %void = OpTypeVoid
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %pointer = OpTypePointer Function %uint
            %procedure = OpTypeFunction %void
            %marking = OpTypeFunction %bool %uint %bool
            %true = OpConstantTrue %bool
            %one = OpConstant %uint 1
            %two = OpConstant %uint 2
            %marker = OpFunction %bool None %marking
            %line = OpFunctionParameter %uint
            %value = OpFunctionParameter %bool
            %marker_entry = OpLabel
            %first = OpVariable %pointer Function
            %second = OpVariable %pointer Function
            %third = OpVariable %pointer Function
            OpReturnValue %value
            OpFunctionEnd
            %main = OpFunction %void None %procedure
            %entry = OpLabel
            %condition = OpFunctionCall %bool %marker %one %true
            OpSelectionMerge %merge None
            OpBranchConditional %condition %then %merge
            %then = OpLabel
            %unused = OpFunctionCall %bool %marker %two %true
            %sum = OpIAdd %uint %one %two
            OpBranch %merge
            %merge = OpLabel
            %product = OpIMul %uint %one %two
            OpReturn
            OpFunctionEnd
            %wrapper = OpFunction %void None %procedure
            %wrapper_entry = OpLabel
            %call = OpFunctionCall %void %main
            OpReturn
            OpFunctionEnd"#
        );
        let assembled = Module::read("marked.spvasm", text.as_bytes()).unwrap();
        Module::parse(&assembled.to_bytes()).unwrap()
    }

    fn line_of_only(module: &Module, op: Op) -> SourceLine {
        let all = module.instructions(0..module.instruction_count());
        let found = Vec::from_iter(all.filter(|it| it.op == op));
        assert_eq!(found.len(), 1);
        module.source_line(found[0].number).unwrap()
    }

    #[test]
    fn marks_become_lines_and_names_become_the_source() {
        // The text is "a\né", and the parts divide the last letter.
        let names = [
            "hornito_text_1_a9",
            "hornito_text_0_610ac3",
            "hornito_file_662e77",
        ];
        let module = resolve(module(names)).unwrap();
        let sum = line_of_only(&module, Op::IAdd);
        assert_eq!(sum.file, "f.w");
        assert_eq!(sum.line, 2);
        assert_eq!(module.source_text(&sum).unwrap(), "é");
        // The merge block belongs to the `if`, and the one call that is left to the function.
        assert_eq!(line_of_only(&module, Op::IMul).line, 1);
        assert_eq!(line_of_only(&module, Op::FunctionCall).line, 1);
    }

    #[test]
    fn a_text_too_long_for_one_instruction_is_continued() {
        let part = |number| format!("hornito_text_{number}_{}", "f09f988e0a".repeat(20_000));
        let module = resolve(module([&part(0), &part(1), "hornito_file_66"])).unwrap();
        assert_eq!(module.source_lines("f").len(), 40_000);
    }

    #[test]
    fn a_module_whose_names_only_look_like_marks_is_left_alone() {
        for names in [["a", "b", "c"], ["a", "b", "hornito_file_name"]] {
            let resolved = resolve(module(names)).unwrap();
            assert_eq!(resolved.to_bytes(), module(names).to_bytes());
        }
    }
}
