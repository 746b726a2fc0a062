//! Folds an offset's constant, uniform part and shift into its access, where they cost no
//! instruction.

use hornito_ir::{Function, Kind, Op, Uniformity, Value};

/// Splits an offset into a value and a constant that is added to it. The value is `None` for a
/// constant offset.
pub(super) fn displacement(function: &Function, offset: Value) -> (Option<Value>, u32) {
    match (
        function.constant(offset),
        function.with_constant(offset, Op::IAdd),
    ) {
        (Some(constant), _) => (None, constant as u32),
        (_, Some((rest, constant))) => (Some(rest), constant as u32),
        _ => (Some(offset), 0),
    }
}

pub(super) fn run(function: &mut Function, uniformity: &Uniformity) {
    let zero = function.add_word(0);
    for value in function.body().collect::<Vec<_>>() {
        if !matches!(function[value].kind, Kind::Load(_) | Kind::Store(_)) {
            continue;
        }
        let (rest, constant) = displacement(function, function[value].args[1]);
        let (index, base) = match rest.map(|rest| (rest, function.operands(rest, Op::IAdd))) {
            None => (zero, zero),
            Some((rest, _)) if !uniformity.is_varying(rest) => (zero, rest),
            Some((_, Some([x, y]))) if !uniformity.is_varying(y) => (x, y),
            Some((_, Some([x, y]))) if !uniformity.is_varying(x) => (y, x),
            Some((rest, _)) => (rest, zero),
        };
        let (index, shift) = function.with_constant(index, Op::Shl).unwrap_or((index, 0));
        let inst = &mut function[value];
        if let Kind::Load(access) | Kind::Store(access) = &mut inst.kind {
            access.shift = shift as u8 % 32;
            access.displacement = constant;
            inst.args[1] = index;
            inst.args[2] = base;
        }
    }
}
