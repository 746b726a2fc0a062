//! Local simplifications, applied to each instruction as it is built. None changes a result, NaN
//! payloads apart.

use super::Builder;
use crate::build;
use crate::function::Value;
use crate::instruction::{Access, Call, Input, Kind, Origin, Probe, Space};
use crate::ops::Op;
use crate::ty::Ty;

/// Rules build further instructions, which are folded in turn. This bounds the recursion.
const DEPTH: u32 = 12;

/// A simpler value that equals the instruction, if there is one.
pub(crate) fn fold(b: &mut Builder, kind: Kind, ty: Ty, args: &[Value]) -> Option<Value> {
    let op = match kind {
        Kind::Op(op) => op,
        Kind::Load(
            access @ Access {
                space: Space::Table,
                ..
            },
        ) => return table_entry(b, access, ty, args),
        Kind::Call(Call::Probe(Probe::Cover(cover))) => {
            let is_known = |point| b.function.context.has_reached(point);
            let is_idle = match b.function.constant(args[0]) {
                Some(0) => is_known(cover.no),
                Some(_) => is_known(cover.yes),
                None => is_known(cover.yes) && is_known(cover.no),
            };
            return is_idle.then_some(args[0]);
        }
        Kind::Call(Call::Probe(probe)) if probe.is_conditional() => {
            // One that concerns no invocation yields what it does for those that it leaves out: a
            // defined origin.
            return (b.function.constant(args[0]) == Some(0)).then(|| b.word(Origin::DEFINED.0));
        }
        _ => return None,
    };
    let constants = [0, 1, 2].map(|index| {
        args.get(index)
            .map_or(Some(0), |&arg| b.function.constant(arg))
    });
    if let [Some(x), Some(y), Some(z)] = constants {
        return Some(b.constant(ty, op.evaluate(b.function.is_wide(args), [x, y, z])));
    }
    if b.fold_depth == DEPTH {
        return None;
    }
    b.fold_depth += 1;
    let folded = match (args, constants) {
        (&[x], _) => unary(b, op, x),
        (&[x, y], [Some(_), ..]) if commutes(op) => Some(b.op(op, &[y, x])),
        (&[x, _], [_, Some(constant), _]) => with_constant(b, op, x, constant),
        (&[x, y], _) => binary(b, op, x, y),
        (&[x, y, z], _) => ternary(b, op, [x, y, z], constants),
        _ => None,
    };
    b.fold_depth -= 1;
    folded
}

fn commutes(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        IAdd | IMul | And | Or | Xor | UMin | UMax | SMin | SMax | IEqual | INotEqual | FAdd | FMul
    ) || matches!(op, BoolAnd | BoolOr | BoolXor)
}

/// Folds a load from a table at a constant offset.
fn table_entry(b: &mut Builder, access: Access, ty: Ty, args: &[Value]) -> Option<Value> {
    let key = b.function.constant(args[0])? as usize;
    let offset = b.function.constant(args[1])? as usize;
    let contents = b.function.context.locals[key].contents.as_ref()?;
    let mut bytes = [0; 8];
    bytes[..access.size.into()]
        .copy_from_slice(contents.get(offset..offset + usize::from(access.size))?);
    Some(b.constant(ty, u64::from_le_bytes(bytes)))
}

fn unary(b: &mut Builder, op: Op, x: Value) -> Option<Value> {
    let Kind::Op(inner) = b.function[x].kind else {
        return None;
    };
    let args = b.function[x].args.clone();
    Some(match (op, inner, &args[..]) {
        (Op::Low, Op::Pack | Op::SExtend, &[low, ..]) => low,
        (Op::High, Op::Pack, &[_, high]) => high,
        // 64-bit index arithmetic, of which an offset needs only the low half.
        (Op::Low, Op::IAdd | Op::ISub | Op::IMul | Op::And | Op::Or, &[y, z])
            if b.fold_depth < DEPTH / 2 =>
        {
            let halves = [build!(b, Low(y)), build!(b, Low(z))];
            b.op(inner, &halves)
        }
        (Op::Low, Op::Shl, &[y, count]) if b.function.constant(count)? < 32 => {
            build!(b, Shl(Low(y), count))
        }
        (Op::F16ToF32, Op::F32ToF16, &[y]) => build!(b, RoundToF16(y)),
        (Op::F16ToF32, Op::And, &[y, mask]) if b.function.constant(mask)? == 0xffff => {
            build!(b, F16ToF32(y))
        }
        (Op::F32ToF16 | Op::RoundToF16, Op::RoundToF16, &[y]) => b.op(op, &[y]),
        (Op::F32ToF16, Op::F16ToF32, &[y]) => build!(b, And(y, 0xffff)),
        (Op::RoundToF16, Op::F16ToF32, _) => x,
        (Op::UToF32, ..) if b.possible_bits(x) >> 31 == 0 => build!(b, SToF32(x)),
        _ => return None,
    })
}

/// If `x` equals `whole & mask` for a constant mask, gives `whole` and the mask.
fn masked(b: &Builder, x: Value) -> Option<(Value, u64)> {
    let Some((field, shift)) = b.function.with_constant(x, Op::Shl) else {
        return b.function.with_constant(x, Op::And);
    };
    let (whole, offset, count) = match b.function.operands(field, Op::UBits) {
        Some([whole, offset, count]) => (
            whole,
            b.function.constant(offset)?,
            b.function.constant(count)?,
        ),
        None => b
            .function
            .with_constant(field, Op::UShr)
            .map(|(whole, offset)| (whole, offset, 32))?,
    };
    (b.ty(x) == Ty::Word && offset == shift && offset < 32 && count <= 32)
        .then(|| (whole, ((1 << count) - 1) << offset))
}

fn binary(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    // Putting back together the fields of a word that was taken apart.
    if op == Op::Or
        && let (Some((whole, first)), Some((other, second))) = (masked(b, x), masked(b, y))
        && whole == other
    {
        return Some(build!(
            b,
            And(whole, { b.constant(b.ty(x), first | second) })
        ));
    }
    Some(match op {
        Op::Pack => {
            let [low] = b.function.operands(x, Op::Low)?;
            let [high] = b.function.operands(y, Op::High)?;
            (low == high).then_some(low)?
        }
        Op::And | Op::Or | Op::BoolAnd | Op::BoolOr | Op::UMin | Op::UMax | Op::SMin | Op::SMax
            if x == y =>
        {
            x
        }
        Op::ISub | Op::Xor if x == y => b.int(x, 0),
        Op::IEqual | Op::ULessEqual | Op::SLessEqual if x == y => b.boolean(true),
        Op::INotEqual | Op::ULess | Op::SLess if x == y => b.boolean(false),
        _ if commutes(op) && x > y && b.function.constant(x).is_none() => b.op(op, &[y, x]),
        _ => return None,
    })
}

/// Folds an op whose right operand is `constant`.
fn with_constant(b: &mut Builder, op: Op, x: Value, constant: u64) -> Option<Value> {
    let ty = b.ty(x);
    let bits = b.possible_bits(x);
    let ones = ty.ones();
    let sign = 1 << (ty.bits() - 1);
    let like = |b: &mut Builder, value: u64| b.constant(ty, value);
    let is_positive = constant != 0 && constant & sign == 0;
    let inner = b.function.with_constant(x, op);
    Some(match (op, constant) {
        (
            Op::IAdd
            | Op::Or
            | Op::Xor
            | Op::Shl
            | Op::UShr
            | Op::SShr
            | Op::BoolOr
            | Op::BoolXor
            | Op::UMax,
            0,
        ) => x,
        (Op::BoolAnd, 0) | (Op::BoolOr, _) => like(b, constant),
        (Op::BoolAnd, _) => x,
        (Op::ISub, _) => build!(b, IAdd(x, { like(b, constant.wrapping_neg()) })),
        (Op::IMul, 0) => like(b, 0),
        (Op::IMul, _) if constant.is_power_of_two() => {
            build!(b, Shl(x, { b.word(constant.ilog2()) }))
        }
        (Op::And, _) if bits & constant == 0 => like(b, 0),
        (Op::And, _) if bits & !constant & ones == 0 => x,
        (Op::UMin, _) if bits <= constant => x,
        (Op::UShr, _) if constant < ty.bits().into() && bits >> constant == 0 => like(b, 0),
        (Op::SShr, _) if bits & sign == 0 => build!(b, UShr(x, { b.word(constant as u32) })),
        (Op::ULess, _) if bits < constant || constant == 0 => b.boolean(constant != 0),
        (Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor | Op::BoolXor, _) => {
            let (y, first) = inner?;
            let both = like(b, op.evaluate(ty == Ty::Long, [first, constant, 0]));
            b.op(op, &[y, both])
        }
        (Op::Shl | Op::UShr, _) => {
            let (y, first) =
                inner.filter(|&(_, first)| first.saturating_add(constant) < ty.bits().into())?;
            let both = b.word((first + constant) as u32);
            b.op(op, &[y, both])
        }
        (Op::UDiv, 1..) => divide(b, x, constant)?,
        (Op::UMod | Op::SMod, _) if is_positive && constant.is_power_of_two() => {
            build!(b, And(x, { like(b, constant - 1) }))
        }
        (Op::SDiv, _) if is_positive && bits & sign == 0 => {
            build!(b, UDiv(x, { like(b, constant) }))
        }
        (Op::SRem | Op::SMod, _) if is_positive && bits & sign == 0 => {
            build!(b, UMod(x, { like(b, constant) }))
        }
        (Op::SDiv, _) if is_positive => {
            let negative = build!(b, SShr(x, { b.word(ty.bits() - 1) }));
            build!(
                b,
                ISub(
                    Xor(UDiv(SAbs(x), { like(b, constant) }), negative),
                    negative
                )
            )
        }
        (Op::UMod | Op::SRem, _) if is_positive => {
            let divisor = like(b, constant);
            let quotient = b.op(
                if op == Op::UMod { Op::UDiv } else { Op::SDiv },
                &[x, divisor],
            );
            build!(b, ISub(x, IMul(quotient, divisor)))
        }
        (Op::INotEqual, 0) => {
            let [condition, yes, no] = b.function.operands(x, Op::Select)?;
            (b.function.constant(yes)? != 0 && b.function.constant(no)? == 0)
                .then_some(condition)?
        }
        (Op::FMul | Op::FDiv, _) if ty == Ty::Word && constant == u64::from(1f32.to_bits()) => x,
        // The reciprocal of a power of two is exact.
        (Op::FDiv, _)
            if ty == Ty::Word
                && constant & 0x7f_ffff == 0
                && (2..253).contains(&(constant >> 23 & 0xff)) =>
        {
            build!(
                b,
                FMul(x, {
                    b.word(f32::from_bits(constant as u32).recip().to_bits())
                })
            )
        }
        _ => return None,
    })
}

/// Unsigned division by a constant, as a multiplication (Granlund and Montgomery, 1994).
fn divide(b: &mut Builder, x: Value, divisor: u64) -> Option<Value> {
    let largest = b.possible_bits(x);
    let shift = divisor.ilog2();
    if largest < divisor {
        return Some(b.int(x, 0));
    }
    if divisor.is_power_of_two() {
        return Some(build!(b, UShr(x, { b.word(shift) })));
    }
    if b.ty(x) != Ty::Word || shift >= 31 {
        return None;
    }
    let scale = 1u64 << (32 + shift);
    let factor = scale.div_ceil(divisor);
    let shift = b.word(shift);
    if (factor * divisor - scale) * largest < scale {
        return Some(build!(
            b,
            UShr(UMulHigh(x, { b.word(factor as u32) }), shift)
        ));
    }
    // The factor needs 33 bits; the top one is added by hand.
    let high = build!(
        b,
        UMulHigh(x, {
            b.word((u128::from(scale) * 2).div_ceil(divisor.into()) as u32)
        })
    );
    Some(build!(b, UShr(IAdd(UShr(ISub(x, high), 1), high), shift)))
}

fn ternary(
    b: &mut Builder,
    op: Op,
    [x, y, z]: [Value; 3],
    constants: [Option<u64>; 3],
) -> Option<Value> {
    Some(match (op, constants) {
        (Op::Select | Op::BoolSelect, [Some(0), ..]) => z,
        (Op::Select | Op::BoolSelect, [Some(_), ..]) => y,
        (Op::Select | Op::BoolSelect, _) if y == z => y,
        (Op::BoolSelect, [_, _, Some(0)]) => build!(b, BoolAnd(x, y)),
        (Op::BoolSelect, [_, Some(1..), _]) => build!(b, BoolOr(x, z)),
        (Op::BoolSelect, _) if x == z => build!(b, BoolAnd(x, y)),
        (Op::Select | Op::BoolSelect, _) => {
            let (negated, _) = b
                .function
                .with_constant(x, Op::BoolXor)
                .filter(|&(_, mask)| mask != 0)?;
            b.op(op, &[negated, z, y])
        }
        (Op::UBits, [_, Some(0), Some(count @ 1..32)]) => {
            build!(b, And(x, { b.int(x, (1 << count) - 1) }))
        }
        (Op::UBits, [_, Some(offset), Some(count @ 1..)])
            if offset + count == u64::from(b.ty(x).bits()) =>
        {
            build!(b, UShr(x, y))
        }
        // Sign-extending a field that was just extracted.
        (Op::SBits, [_, Some(0), Some(count @ 1..32)]) => {
            if b.possible_bits(x) >> (count - 1) == 0 {
                return Some(x);
            }
            let (whole, offset) = match (b.function[x].kind, &b.function[x].args[..]) {
                (Kind::Op(Op::UBits), &[whole, offset, length]) if length == z => {
                    (whole, b.function.constant(offset)?)
                }
                (Kind::Op(Op::UShr), &[whole, offset]) => (whole, b.function.constant(offset)?),
                (Kind::Op(Op::And), &[whole, mask])
                    if !b.function.constant(mask)? << (64 - count) == 0 =>
                {
                    (whole, 0)
                }
                _ => return None,
            };
            (offset + count <= b.ty(x).bits().into()).then_some(())?;
            build!(b, SBits(whole, { b.word(offset as u32) }, z))
        }
        _ => return None,
    })
}

/// The bits that may be set in an instruction's result, for the invocations that run it.
pub(crate) fn possible_bits(b: &Builder, kind: Kind, args: &[Value]) -> u64 {
    let up_to = |largest: u64| u64::MAX.checked_shr(largest.leading_zeros()).unwrap_or(0);
    let bits = |index: usize| {
        args.get(index)
            .map_or(u64::MAX, |&arg| b.possible_bits(arg))
    };
    let count = |index: usize| {
        args.get(index)
            .and_then(|&arg| b.function.constant(arg))
            .filter(|&count| count < 32)
    };
    match kind {
        Kind::Const(bits) => bits,
        Kind::Input(Input::LocalInvocationIndex) => {
            up_to(u64::from(b.function.context.invocations()) - 1)
        }
        Kind::Load(Access {
            size: size @ (1 | 2),
            ..
        }) => (1 << (8 * size)) - 1,
        Kind::Op(op) => match op {
            Op::And => bits(0) & bits(1),
            Op::Or | Op::Xor => bits(0) | bits(1),
            Op::Select => bits(1) | bits(2),
            Op::IAdd => up_to(bits(0).saturating_add(bits(1))),
            Op::IMul => up_to(bits(0).saturating_mul(bits(1))),
            Op::UMin => up_to(bits(0).min(bits(1))),
            Op::UMulHigh | Op::UMod => up_to(bits(0)),
            Op::Shl => count(1).map_or(u64::MAX, |count| bits(0) << count),
            Op::UShr => count(1).map_or(up_to(bits(0)), |count| bits(0) >> count),
            Op::UBits => count(2).map_or(u64::MAX, |count| (1 << count) - 1),
            Op::Low => bits(0),
            Op::Pack => bits(1) << 32 | bits(0),
            Op::F32ToF16 | Op::F64ToF16 => 0xffff,
            _ => u64::MAX,
        },
        _ => u64::MAX,
    }
}
