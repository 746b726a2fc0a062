//! Spells an instruction without its ids, for shaders that have no source text.
//!
//! An edit renumbers a module's ids. What an instruction computes from which variables stays, so a
//! baseline knows a finding by that. Baselines store the result, which must therefore not change.

use hornito_spirv::{Instruction, Module, Op};
use rspirv::spirv::Decoration;

/// These two bound an expression's length, which could otherwise double with each instruction.
const DEPTH: u32 = 4;
const OPERANDS: usize = 4;

/// Such as `Store(AccessChain(dst, 0, Load(index)), 7)`.
pub(crate) fn expression(module: &Module, instruction: Instruction<'_>) -> String {
    spell(module, instruction, DEPTH)
}

fn spell(module: &Module, instruction: Instruction<'_>, depth: u32) -> String {
    let Instruction { op, result, .. } = instruction;
    let name = || module.given_name(result);
    let binding = || {
        let number = module.decoration(result, Decoration::Binding)?;
        Some(format!("binding {number}"))
    };
    let leaf = match op {
        Op::Constant => Some(instruction.operand(0).to_string()),
        Op::Variable | Op::UntypedVariableKHR => name().or_else(binding),
        Op::FunctionParameter | Op::Function => name(),
        _ => None,
    };
    if let Some(leaf) = leaf {
        return leaf;
    }
    let operands: Vec<_> = instruction
        .id_operands()
        .take(if depth == 0 { 0 } else { OPERANDS })
        .filter_map(|id| module.definition(id).ok())
        .map(|operand| spell(module, operand, depth - 1))
        .collect();
    if operands.is_empty() {
        format!("{op:?}")
    } else {
        format!("{op:?}({})", operands.join(", "))
    }
}
