//! A module's instructions as rows of text, and the addresses by which an editor knows them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use hornito_runtime::observe::{Outline, Step};
use hornito_spirv::{Instruction, InstructionSet, Module, Op};
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::State;
use super::wire::{Answer, Request};

/// The most instructions of one request.
const MOST: i64 = 1 << 16;

/// The instructions of a module that are worth showing: types, constants, variables and code.
pub(super) struct Listing {
    /// For each row, the instruction's position in the module.
    instructions: Vec<u32>,
}

/// Each row is one byte long. The upper half of the number tells the modules apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address(i64);

impl Address {
    pub fn new(module: usize, row: u32) -> Self {
        Self((module as i64 + 1) << 32 | i64::from(row))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let number = match text.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        number
            .map(Self)
            .map_err(|_| format!("`{text}` is not an instruction's address."))
    }

    pub fn offset(self, rows: i64) -> Self {
        Self(self.0.saturating_add(rows).max(0))
    }

    /// The index of its module.
    pub fn module(self) -> Option<usize> {
        ((self.0 >> 32) - 1).try_into().ok()
    }

    pub fn row(self) -> u32 {
        self.0 as u32
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:#012x}", self.0)
    }
}

fn is_shown(module: &Module, instruction: Instruction<'_>) -> bool {
    match instruction.op {
        Op::Line | Op::NoLine | Op::String | Op::ExtInstImport => false,
        Op::ExtInst => {
            module.instruction_set(instruction.operand(0)) != InstructionSet::ShaderDebugInfo
        }
        _ => instruction.result != 0 || !module.is_global(instruction),
    }
}

/// Whether an instruction is work that an invocation does, as opposed to a declaration.
fn is_code(module: &Module, instruction: Instruction<'_>) -> bool {
    use Op::*;
    !module.is_global(instruction)
        && !matches!(
            instruction.op,
            Function
                | FunctionParameter
                | FunctionEnd
                | Label
                | Variable
                | Phi
                | Undef
                | SelectionMerge
                | LoopMerge
                | Unreachable
                | Nop
        )
}

impl Listing {
    pub fn new(outline: &Outline) -> Self {
        let module = &outline.module;
        let all = module.instructions(0..module.instruction_count());
        let shown = all.filter(|&instruction| is_shown(module, instruction));
        Self {
            instructions: shown.map(|instruction| instruction.number).collect(),
        }
    }

    /// The row of an instruction, counted from 0. One that is not shown has the row of the next.
    pub fn row_of(&self, instruction: u32) -> u32 {
        self.instructions
            .partition_point(|&shown| shown < instruction) as u32
    }

    pub fn rows(&self, outline: &Outline) -> impl Iterator<Item = String> {
        self.instructions.iter().map(|&number| {
            let instruction = outline.module.instruction(number);
            let text = outline.disassemble(number);
            match instruction.op {
                Op::Function => format!("{text} ; {}", outline.function_name(instruction.result)),
                Op::Label | Op::FunctionEnd => text,
                _ if outline.module.is_global(instruction) => text,
                _ => format!("  {text}"),
            }
        })
    }

    /// The instructions from a row on that are code, whether or not this dispatch can reach them.
    pub fn code_from(&self, outline: &Outline, row: u32) -> impl Iterator<Item = u32> {
        let module = &outline.module;
        let rest = self.instructions.iter().skip(row as usize).copied();
        rest.filter(|&number| is_code(module, module.instruction(number)))
    }

    /// The lines that have code, in order, by the names of their files.
    pub fn code_lines(&self, outline: &Outline) -> BTreeMap<String, Vec<u32>> {
        let mut files: BTreeMap<String, BTreeSet<u32>> = BTreeMap::new();
        for number in self.code_from(outline, 0) {
            if let Some(place) = outline.module.source_line(number) {
                files.entry(place.file).or_default().insert(place.line);
            }
        }
        for (file, line) in outline.steps().iter().filter_map(Step::line) {
            files.entry(file.into()).or_default().insert(line);
        }
        let in_order = |(file, lines)| (file, Vec::from_iter(lines));
        files.into_iter().map(in_order).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
    #[serde(default)]
    instruction_offset: i64,
    instruction_count: i64,
}

impl State {
    pub fn disassemble(&mut self, request: &Request) -> Answer {
        let arguments: Arguments = request.arguments()?;
        if !(0..=MOST).contains(&arguments.instruction_count) {
            return Err(format!(
                "At most {MOST} instructions can be shown at a time."
            ));
        }
        let first = Address::parse(&arguments.memory_reference)?
            .offset(arguments.offset)
            .offset(arguments.instruction_offset);
        let instructions: Vec<_> = (0..arguments.instruction_count)
            .map(|index| {
                let address = first.offset(index);
                let filler = || json!({"instruction": "", "presentationHint": "invalid"});
                let mut instruction = self.instruction_at(address).unwrap_or_else(filler);
                instruction["address"] = address.to_string().into();
                instruction
            })
            .collect();
        Ok(json!({"instructions": instructions}))
    }

    fn instruction_at(&mut self, address: Address) -> Option<Value> {
        let index = address.module()?;
        let module = self.sources.modules.get(index)?;
        let number = *module.listing.instructions.get(address.row() as usize)?;
        let outline = module.outline.clone();
        let mut instruction = json!({"instruction": outline.disassemble(number)});
        if let Some(place) = outline.module.source_line(number)
            && let Some(source) = self.sources.source(index, &place.file, self.conventions)
        {
            instruction["location"] = source;
            instruction["line"] = self.conventions.write_line(place.line).into();
        }
        Some(instruction)
    }
}
