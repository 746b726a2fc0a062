//! When the result of an instruction on integers is undefined.

use hornito_base::Result;
use hornito_ir as ir;
use hornito_ir::{Builder, Ty, Value, Values, build};
use hornito_spirv::{Decoration, Instruction, Op};
use rspirv::spirv::GlslStd450Op as Glsl;

use crate::lower::Lowering;
use crate::lower::number::{Sign, resize, sign_bit, to_word};

/// The numbers that an integer type can hold.
#[derive(Clone, Copy)]
struct IntegerRange {
    bits: u32,
    sign: Sign,
}

impl Lowering<'_> {
    /// A condition for each component of the result, or one for all of them.
    pub(super) fn integer_undefined_if(&mut self, i: Instruction<'_>) -> Result<Option<Values>> {
        Ok(Some(match i.op {
            Op::UDiv | Op::UMod => self.zip(i, Sign::Unsigned, |b, [_, y]| is_zero(b, y))?,
            Op::SRem | Op::SMod if !self.options.has_maintenance8 => {
                self.zip(i, Sign::Signed, |b, [x, y]| {
                    let is_either_negative =
                        build!(b, BoolOr({ is_negative(b, x) }, { is_negative(b, y) }));
                    build!(b, BoolOr({ is_zero(b, y) }, is_either_negative))
                })?
            }
            Op::SDiv | Op::SRem | Op::SMod => self.division_fails(i)?,
            Op::ShiftRightLogical | Op::ShiftRightArithmetic => self.shifts_too_far(i)?,
            Op::ShiftLeftLogical => {
                let too_far = self.shifts_too_far(i)?;
                match self.breaks_promise(i, ir::Op::Shl)? {
                    Some(wraps) => either(&mut self.b, &too_far, &wraps),
                    None => too_far,
                }
            }
            Op::BitFieldUExtract | Op::BitFieldSExtract => self.field_leaves(i.skip(1))?,
            Op::BitFieldInsert => self.field_leaves(i.skip(2))?,
            Op::IAdd => return self.breaks_promise(i, ir::Op::IAdd),
            Op::ISub => return self.breaks_promise(i, ir::Op::ISub),
            Op::IMul => return self.breaks_promise(i, ir::Op::IMul),
            Op::SNegate => return self.negation_wraps(i),
            Op::UDotAccSat => return self.dot_overflows(i, [Sign::Unsigned; 2]),
            Op::SDotAccSat => return self.dot_overflows(i, [Sign::Signed; 2]),
            Op::SUDotAccSat => return self.dot_overflows(i, [Sign::Signed, Sign::Unsigned]),
            _ => match self.module.glsl_op(i) {
                Some(Glsl::UClamp) => self.zip(i.skip(3), Sign::Unsigned, |b, [low, high]| {
                    build!(b, ULess(high, low))
                })?,
                Some(Glsl::SClamp) => self.zip(i.skip(3), Sign::Signed, |b, [low, high]| {
                    build!(b, SLess(high, low))
                })?,
                Some(Glsl::SAbs) => return self.negation_wraps(i.skip(2)),
                _ => return Ok(None),
            },
        }))
    }

    fn result_bits(&self, i: Instruction<'_>) -> Result<u32> {
        Ok(self.types.number(i.result_type)?.bits())
    }

    fn division_fails(&mut self, i: Instruction<'_>) -> Result<Values> {
        let bits = self.result_bits(i)?;
        self.zip(i, Sign::Signed, |b, [x, y]| {
            let overflows = build!(
                b,
                BoolAnd({ is_least(b, x, bits) }, IEqual(y, { b.int(y, -1) }))
            );
            build!(b, BoolOr({ is_zero(b, y) }, overflows))
        })
    }

    fn shifts_too_far(&mut self, i: Instruction<'_>) -> Result<Values> {
        let bits = self.result_bits(i)?.into();
        self.zip(i, Sign::Unsigned, |b, [_, count]| {
            let fits = build!(b, ULess(count, { b.int(count, bits) }));
            b.not(fits)
        })
    }

    /// The operands of `field` are its offset and its count.
    fn field_leaves(&mut self, field: Instruction<'_>) -> Result<Values> {
        let bits = self.result_bits(field)?;
        self.zip(field, Sign::Unsigned, |b, [offset, count]| {
            let offset = to_word(b, offset);
            let count = to_word(b, count);
            // The sum alone could wrap around to a small number.
            build!(
                b,
                ULess(
                    { b.word(bits) },
                    UMax(UMax(offset, count), IAdd(offset, count))
                )
            )
        })
    }

    /// Where `op` wraps around, if the instruction is decorated with the promise that it does not.
    fn breaks_promise(&mut self, i: Instruction<'_>, op: ir::Op) -> Result<Option<Values>> {
        let mut broken: Option<Values> = None;
        for (promise, sign) in [
            (Decoration::NoSignedWrap, Sign::Signed),
            (Decoration::NoUnsignedWrap, Sign::Unsigned),
        ] {
            if !self.module.has(i.result, promise) {
                continue;
            }
            let range = IntegerRange {
                bits: self.result_bits(i)?,
                sign,
            };
            let wraps = self.zip(i, sign, |b, [x, y]| {
                let y = if op == ir::Op::Shl { to_word(b, y) } else { y };
                range.is_left_by(b, op, x, y)
            })?;
            broken = Some(broken.map_or(wraps.clone(), |earlier| {
                either(&mut self.b, &earlier, &wraps)
            }));
        }
        Ok(broken)
    }

    fn negation_wraps(&mut self, i: Instruction<'_>) -> Result<Option<Values>> {
        if !self.module.has(i.result, Decoration::NoSignedWrap) {
            return Ok(None);
        }
        let bits = self.result_bits(i)?;
        self.zip(i, Sign::Signed, |b, [x]| is_least(b, x, bits))
            .map(Some)
    }

    /// Only the last addition of a saturating dot product saturates. Nothing before it may
    /// overflow.
    fn dot_overflows(&mut self, i: Instruction<'_>, signs: [Sign; 2]) -> Result<Option<Values>> {
        let range = IntegerRange {
            bits: self.result_bits(i)?,
            sign: signs[0],
        };
        let is_packed = self.scalars(i.operand(0))?.len() == 1;
        let factor_bits = if is_packed {
            8
        } else {
            self.number_of(i.operand(0))?.bits()
        };
        // A sum of four products has at most two bits more than one product.
        if 2 * factor_bits + 2 <= range.bits {
            return Ok(None);
        }
        let xs = self.dot_factors(i, 0, signs[0])?;
        let ys = self.dot_factors(i, 1, signs[1])?;
        let b = &mut self.b;
        let mut sum = b.constant(Ty::Long, 0);
        let mut overflows = b.boolean(false);
        for (x, y) in xs.into_iter().zip(ys) {
            let product = build!(b, IMul(x, y));
            overflows = build!(
                b,
                BoolOr(overflows, { range.is_left_by(b, ir::Op::IMul, x, y) })
            );
            overflows = build!(
                b,
                BoolOr(overflows, {
                    range.is_left_by(b, ir::Op::IAdd, sum, product)
                })
            );
            sum = build!(b, IAdd(sum, product));
        }
        Ok(Some(Values::from_slice(&[overflows])))
    }

    /// The components of an operand of a dot product, as longs. A scalar operand is four packed
    /// bytes.
    fn dot_factors(&mut self, i: Instruction<'_>, operand: usize, sign: Sign) -> Result<Values> {
        let mut factors = self.numbers(i.operand(operand), sign)?;
        let b = &mut self.b;
        if let [packed] = factors[..] {
            factors = [0, 8, 16, 24]
                .into_iter()
                .map(|offset| field(b, packed, offset, 8, sign))
                .collect();
        }
        Ok(factors
            .into_iter()
            .map(|factor| resize(b, factor, Ty::Long, sign))
            .collect())
    }
}

impl IntegerRange {
    /// Whether the exact result of `op` lies outside the range. The operands have been widened with
    /// the range's sign.
    fn is_left_by(self, b: &mut Builder, op: ir::Op, x: Value, y: Value) -> Value {
        let result = b.op(op, &[x, y]);
        // A value that is held in twice its bits, or more, has room for the exact result.
        if self.bits < b.ty(x).bits() {
            return build!(
                b,
                INotEqual(result, { field(b, result, 0, self.bits, self.sign) })
            );
        }
        match (op, self.sign) {
            (ir::Op::IAdd, Sign::Unsigned) => build!(b, ULess(result, x)),
            (ir::Op::ISub, Sign::Unsigned) => build!(b, ULess(x, y)),
            (ir::Op::IMul, Sign::Unsigned) => build!(b, INotEqual(UMulHigh(x, y), { b.int(x, 0) })),
            (_, Sign::Unsigned) => build!(b, INotEqual(UShr(result, y), x)),
            (ir::Op::IAdd, Sign::Signed) => {
                let differs_from_both = build!(b, And(Xor(result, x), Xor(result, y)));
                is_negative(b, differs_from_both)
            }
            (ir::Op::ISub, Sign::Signed) => {
                let differs_from_x = build!(b, And(Xor(y, x), Xor(result, x)));
                is_negative(b, differs_from_x)
            }
            (ir::Op::IMul, Sign::Signed) => {
                let extension = build!(b, SShr(result, { b.word(self.bits - 1) }));
                build!(b, INotEqual(SMulHigh(x, y), extension))
            }
            (_, Sign::Signed) => build!(b, INotEqual(SShr(result, y), x)),
        }
    }
}

fn field(b: &mut Builder, x: Value, offset: u32, count: u32, sign: Sign) -> Value {
    let op = if sign == Sign::Signed {
        ir::Op::SBits
    } else {
        ir::Op::UBits
    };
    let args = [x, b.word(offset), b.word(count)];
    b.op(op, &args)
}

fn is_zero(b: &mut Builder, x: Value) -> Value {
    build!(b, IEqual(x, { b.int(x, 0) }))
}

/// Tests the sign with a mask, which folds away for a value that is known to be small.
fn is_negative(b: &mut Builder, x: Value) -> Value {
    build!(b, INotEqual(And(x, { sign_bit(b, x) }), { b.int(x, 0) }))
}

/// Whether a widened value is the most negative one that so many bits can hold.
fn is_least(b: &mut Builder, x: Value, bits: u32) -> Value {
    build!(b, IEqual(x, { b.int(x, i64::MIN >> (64 - bits)) }))
}

fn either(b: &mut Builder, first: &[Value], second: &[Value]) -> Values {
    first
        .iter()
        .zip(second)
        .map(|(&x, &y)| build!(b, BoolOr(x, y)))
        .collect()
}
