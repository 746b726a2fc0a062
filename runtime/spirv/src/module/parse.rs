//! Splits words into instructions and checks the module's structure, in time linear in its size.

use hornito_base::error::within;
use hornito_base::limits::MODULE_BYTES;
use hornito_base::{Result, invalid, unsupported};
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::MAGIC_NUMBER;
use rustc_hash::FxHashMap;

use super::{Decorated, Decorations, Function, Header, InstructionSet, Module, Op};
use crate::assemble::{Listing, Mistake, assemble};
use crate::grammar;
use crate::instruction::{ID_BOUND, Id, Instruction};

const HEADER_WORDS: usize = 5;

pub(crate) fn parse(bytes: &[u8]) -> Result<Module> {
    check(words(bytes)?, None)
}

pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Module> {
    within(
        "the module's size in bytes",
        bytes.len() as u64,
        MODULE_BYTES,
    )?;
    let is_binary = [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()]
        .iter()
        .any(|it| bytes.starts_with(it));
    let text = (!is_binary).then(|| hornito_base::text::decode(bytes));
    let Some(text) = text.filter(|text| !text.is_empty() && !text.contains('\0')) else {
        return parse(bytes);
    };
    let (words, listing) = assemble(name, text)
        .map_err(|Mistake { line, message }| invalid!("{name}:{line}: {message}"))?;
    check(words, Some(listing))
}

/// `words` has at least a header.
fn check(words: Vec<u32>, listing: Option<Listing>) -> Result<Module> {
    let major = words[1] >> 16 & 0xff;
    let minor = words[1] >> 8 & 0xff;
    if major != 1 || minor > 6 {
        return Err(unsupported!("SPIR-V version {major}.{minor}"));
    }
    within("the id bound", words[3].into(), ID_BOUND)?;
    let mut module = Module {
        definitions: vec![0; words[3] as usize],
        listing,
        ..Module::default()
    };
    split(&mut module, &words)?;
    module.words = words;
    module.functions = functions(&module)?;
    check_ids(&module)?;
    if !module
        .globals()
        .any(|instruction| instruction.op == Op::MemoryModel)
    {
        return Err(invalid!("the module is cut short: it has no OpMemoryModel"));
    }
    if module.functions.is_empty() {
        return Err(invalid!("the module is cut short: it has no function"));
    }
    module.decorations = decorations(&module)?;
    module.debug = super::debug::DebugInfo::new(&module);
    Ok(module)
}

/// The words of a binary module in either byte order.
fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    within(
        "the module's size in bytes",
        bytes.len() as u64,
        MODULE_BYTES,
    )?;
    let (chunks, rest) = bytes.as_chunks::<4>();
    let mut words: Vec<u32> = chunks
        .iter()
        .map(|&chunk| u32::from_le_bytes(chunk))
        .collect();
    match words.first() {
        None if bytes.is_empty() => return Err(invalid!("the module is empty")),
        None | Some(&MAGIC_NUMBER) => {}
        Some(magic) if magic.swap_bytes() == MAGIC_NUMBER => {
            words.iter_mut().for_each(|w| *w = w.swap_bytes())
        }
        Some(other) => {
            return Err(invalid!(
                "this is not SPIR-V: it starts with {other:#010x}, not the magic number 0x07230203"
            ));
        }
    }
    if !rest.is_empty() {
        return Err(invalid!(
            "the module is cut short: its size, {} bytes, is not a multiple of 4",
            bytes.len()
        ));
    }
    if words.len() < HEADER_WORDS {
        return Err(invalid!("the module is cut short in its header"));
    }
    Ok(words)
}

/// Indexes the instructions and the ids that they define.
fn split(module: &mut Module, words: &[u32]) -> Result<()> {
    let mut start = HEADER_WORDS;
    while let Some(&first) = words.get(start) {
        let opcode = first & 0xffff;
        let length = (first >> 16) as usize;
        let op = Op::from_u32(opcode)
            .ok_or_else(|| unsupported!("the unknown opcode {opcode}, at word {start},"))?;
        let shape = grammar::shape(op);
        if length < usize::from(shape.least_words.max(1)) {
            return Err(invalid!(
                "Op{op:?} at word {start} has {length} words, too few for its operands"
            ));
        }
        if start + length > words.len() {
            return Err(invalid!(
                "the module is cut short inside Op{op:?} at word {start}"
            ));
        }
        let number = module.instruction_count();
        let instruction = Instruction::new(op, number, &words[start..]);
        if shape.has_result {
            let id = instruction.result;
            match module.definitions.get_mut(id as usize).filter(|_| id != 0) {
                Some(slot @ 0) => *slot = number + 1,
                Some(_) => return Err(invalid!("%{id} is defined twice")),
                None => return Err(invalid!("%{id} is outside the module's id bound")),
            }
        }
        module.has_ray_queries |= op == Op::TypeRayQueryKHR;
        if op == Op::ExtInstImport {
            module
                .instruction_sets
                .insert(instruction.result, instruction_set(&instruction.string(0)));
        }
        if op != Op::Function && module.globals.end == number {
            module.globals.end += 1;
        }
        module.index.push(Header {
            op,
            start: start as u32,
        });
        start += length;
    }
    Ok(())
}

fn instruction_set(name: &str) -> InstructionSet {
    match name {
        "GLSL.std.450" => InstructionSet::Glsl,
        "NonSemantic.DebugPrintf" => InstructionSet::DebugPrintf,
        "DebugInfo" | "OpenCL.DebugInfo.100" => InstructionSet::NonSemantic,
        _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => InstructionSet::ShaderDebugInfo,
        _ if name.starts_with("NonSemantic.") => InstructionSet::NonSemantic,
        _ => InstructionSet::Unknown,
    }
}

/// Finds each function's parameters and blocks.
fn functions(module: &Module) -> Result<FxHashMap<Id, Function>> {
    let mut functions = FxHashMap::default();
    let mut open: Option<(Id, Function)> = None;
    let mut label = None;
    for instruction in module.instructions(module.globals.end..module.instruction_count()) {
        match (instruction.op, &mut open, label) {
            (Op::Function, None, _) => open = Some((instruction.result, Function::default())),
            (Op::FunctionParameter, Some((_, function)), None) => {
                function.parameters.push(instruction.result)
            }
            (Op::Label, Some(_), None) => label = Some(instruction.number),
            (Op::FunctionEnd, Some(_), None) => functions.extend(open.take()),
            (op, Some((_, function)), Some(start)) if is_block_terminator(op) => {
                function.blocks.push(start..instruction.number + 1);
                label = None;
            }
            (Op::Function | Op::Label | Op::FunctionEnd, _, Some(start)) => {
                let label = module.name(module.instruction(start).result);
                return Err(module.invalid_at(start, format!("block {label} has no terminator")));
            }
            (_, _, Some(_))
            | (Op::Line | Op::NoLine | Op::Nop | Op::ExtInst | Op::ExtInstWithForwardRefsKHR, ..) =>
                {}
            _ => {
                return Err(module.invalid_at(
                    instruction.number,
                    format!("`{instruction}` stands outside any block"),
                ));
            }
        }
    }
    match open {
        Some((id, _)) => Err(invalid!(
            "the module is cut short inside function {}",
            module.name(id)
        )),
        None => Ok(functions),
    }
}

/// Names and decorations of ids that an optimiser has removed mean nothing, so they are let
/// through.
fn check_ids(module: &Module) -> Result<()> {
    for instruction in module.instructions(0..module.instruction_count()) {
        match instruction.op {
            Op::Name
            | Op::MemberName
            | Op::Decorate
            | Op::MemberDecorate
            | Op::DecorateId
            | Op::DecorateString
            | Op::MemberDecorateString
            | Op::Line
            | Op::Source => continue,
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                if module.instruction_set(instruction.operand(0)) != InstructionSet::Glsl =>
            {
                continue;
            }
            _ => {}
        }
        let mut ids = instruction
            .id_operands()
            .chain(Some(instruction.result_type).filter(|&id| id != 0));
        if let Some(id) = ids.find(|&id| module.position(id).is_err()) {
            let op = instruction.op;
            let id = module.name(id);
            let message =
                format!("Op{op:?} uses {id}, which is never defined: the module may be cut short");
            return Err(module.invalid_at(instruction.number, message));
        }
    }
    Ok(())
}

fn decorations(module: &Module) -> Result<Decorations> {
    /// A decoration of a group, which other instructions then apply.
    struct Grouped {
        decoration: u32,
        literal: u32,
    }

    let mut all = Decorations::default();
    let mut applied = 0;
    let mut groups: FxHashMap<Id, Vec<Grouped>> = FxHashMap::default();
    for instruction in module.globals() {
        let target = instruction.operand(0);
        let mut decorate = |id, member, decoration, literal| {
            all.insert(
                Decorated {
                    id,
                    member,
                    decoration,
                },
                literal,
            );
        };
        match instruction.op {
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let Some(group) = groups.get(&target) else {
                    continue;
                };
                applied += group.len() as u64 * instruction.operands.len() as u64;
                within(
                    "the number of decorations that groups apply",
                    applied,
                    ID_BOUND,
                )?;
                // Each target is an id, or an id and a member.
                let words = if instruction.op == Op::GroupDecorate {
                    1
                } else {
                    2
                };
                for target in instruction.operands_from(1).chunks_exact(words) {
                    for &Grouped {
                        decoration,
                        literal,
                    } in group
                    {
                        decorate(target[0], target.get(1).copied(), decoration, literal);
                    }
                }
            }
            Op::Decorate | Op::DecorateId => {
                let decoration = instruction.operand(1);
                let literal = instruction.operand(2);
                if module.type_op(target) == Some(Op::DecorationGroup) {
                    groups.entry(target).or_default().push(Grouped {
                        decoration,
                        literal,
                    });
                } else {
                    decorate(target, None, decoration, literal);
                }
            }
            Op::MemberDecorate | Op::MemberDecorateIdEXT => {
                let member = Some(instruction.operand(1));
                decorate(
                    target,
                    member,
                    instruction.operand(2),
                    instruction.operand(3),
                );
            }
            _ => {}
        }
    }
    Ok(all)
}
