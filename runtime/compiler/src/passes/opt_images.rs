//! Replaces image instructions by ordinary code, once the styles of the descriptors that they name
//! are known.

use hornito_ir::{Call, Function, ImageOperand, Kind, Values};

use super::SpellOut;
use super::rewrite::{copy, rewrite};

/// Each instruction may become hundreds, so a function with more than this is left as it is.
const MOST_INSTRUCTIONS: usize = 512;

/// The keys of the descriptors whose styles matter, in order: those that are constants.
pub fn image_keys(function: &Function) -> Vec<u32> {
    let mut keys = Vec::new();
    let mut count = 0;
    for inst in function.body().map(|value| &function[value]) {
        let Kind::Call(Call::Image(call)) = inst.kind else {
            continue;
        };
        let operands =
            [ImageOperand::Image, ImageOperand::Sampler].map(|role| call.position(role as usize));
        keys.extend(
            operands
                .iter()
                .filter_map(|&at| Some(function.constant(inst.args[usize::from(at?)])? as u32)),
        );
        count += 1;
    }
    keys.sort_unstable();
    keys.dedup();
    if count <= MOST_INSTRUCTIONS {
        keys
    } else {
        Vec::new()
    }
}

pub(super) fn run(function: &mut Function, spell_out: SpellOut<'_>) {
    // What the last instruction yields, if it was replaced. Its parts follow it directly.
    let mut results: Option<Values> = None;
    rewrite(function, &[], |b, value, inst| {
        match (inst.kind, &results) {
            (Kind::Part(part), Some(results)) => return results[part as usize],
            (Kind::Call(Call::Image(call)), _) => results = spell_out(b, call, &inst.args),
            _ => results = None,
        }
        if results.is_some() {
            b.word(0)
        } else {
            copy(b, value, inst)
        }
    });
}
