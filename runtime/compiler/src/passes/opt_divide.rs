//! Turns a varying word's division by a uniform one into a multiplication (Granlund and Montgomery,
//! 1994).
//!
//! The factor is scalar work, which usually moves to the prologue. What is left for the lanes is
//! cheaper than a division, and can be compiled.

use hornito_ir::{Builder, Function, Kind, Op, Ty, Uniformity, Value, build};

use super::rewrite::{copy, rewrite};

/// Returns whether it changed anything.
pub(super) fn run(function: &mut Function, uniformity: &Uniformity) -> bool {
    let mut is_chosen = vec![false; function.value_count()];
    for value in function.body() {
        let inst = &function[value];
        is_chosen[value.index()] = matches!(
            inst.kind,
            Kind::Op(Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod)
        ) && inst.ty == Ty::Word
            && uniformity.is_varying(inst.args[0])
            && !uniformity.is_varying(inst.args[1]);
    }
    if !is_chosen.contains(&true) {
        return false;
    }
    rewrite(function, &[], |b, old, inst| {
        match (inst.kind, &inst.args[..]) {
            (Kind::Op(op), &[x, divisor]) if is_chosen[old.index()] => divide(b, op, x, divisor),
            _ => copy(b, old, inst),
        }
    });
    true
}

fn divide(b: &mut Builder, op: Op, x: Value, divisor: Value) -> Value {
    let quotient = if let Op::UDiv | Op::UMod = op {
        unsigned_quotient(b, x, divisor)
    } else {
        let sizes = [build!(b, SAbs(x)), build!(b, SAbs(divisor))];
        let is_negative = build!(b, SShr(Xor(x, divisor), 31));
        build!(
            b,
            ISub(
                Xor({ unsigned_quotient(b, sizes[0], sizes[1]) }, is_negative),
                is_negative
            )
        )
    };
    let quotient = build!(b, Or(quotient, Select(IEqual(divisor, 0), 0xffff_ffff, 0)));
    if let Op::UDiv | Op::SDiv = op {
        return quotient;
    }
    let remainder = build!(b, ISub(x, IMul(quotient, divisor)));
    if op != Op::SMod {
        return remainder;
    }
    let has_other_sign = build!(
        b,
        BoolAnd(INotEqual(remainder, 0), SLess(Xor(remainder, divisor), 0))
    );
    build!(
        b,
        Select(has_other_sign, IAdd(remainder, divisor), remainder)
    )
}

/// Gives anything for a zero divisor.
fn unsigned_quotient(b: &mut Builder, x: Value, divisor: Value) -> Value {
    // The divisor's logarithm, rounded up, and what the divisor lacks of that power of two.
    let log = build!(b, IAdd(HighestBit(ISub(divisor, 1)), 1));
    let lack = build!(b, ISub(Low(Shl({ b.constant(Ty::Long, 1) }, log)), divisor));
    let factor = build!(b, IAdd(Low(UDiv(Pack(0, lack), Pack(divisor, 0))), 1));
    let high = build!(b, UMulHigh(x, factor));
    let first_shift = build!(b, UMin(log, 1));
    build!(
        b,
        UShr(
            IAdd(UShr(ISub(x, high), first_shift), high),
            ISub(log, first_shift)
        )
    )
}
