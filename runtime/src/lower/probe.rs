//! What only lowering can tell the checker: where SPIR-V leaves a result undefined. Also `DebugPrintf`.

use super::Lowering;
use super::number::{Number, Sign, to_word};
use crate::error::Result;
use crate::ir::{self, Builder, Call, Kind, Probe, Rule, Ty, Value, Values, build};
use crate::options::Kind as Check;
use crate::spirv::{Instruction, Op};

impl Lowering<'_> {
    pub(super) fn print(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut words = Values::new();
        for &argument in i.operands_from(3) {
            // The last scalar of a physical pointer is its address.
            let is_pointer = self.types.pointer(self.type_of(argument)?).is_ok();
            let scalars = self.scalars(argument)?;
            words.extend(self.b.words(&scalars[if is_pointer { scalars.len() - 1 } else { 0 }..]));
        }
        self.b.emit(Kind::Call(Call::Probe(Probe::Print)), Ty::Void, &words);
        Ok(())
    }

    pub(super) fn note_unreachable(&mut self) {
        if self.options.checks.has(Check::UndefinedOperation) {
            let fails = self.b.boolean(true);
            self.b.check(Rule::Unreachable, fails, &[]);
        }
    }

    /// Marks the components of the result of `i`, which has just been lowered, that may be undefined.
    pub(super) fn note_undefined(&mut self, i: Instruction<'_>) -> Result<()> {
        if !self.options.checks.has(Check::UndefinedOperation) {
            return Ok(());
        }
        let Some(conditions) = self.undefined_if(i)? else { return Ok(()) };
        let mut scalars = self.scalars(i.result)?;
        for (scalar, &condition) in scalars.iter_mut().zip(conditions.iter().cycle()) {
            if self.b.function.constant(condition) != Some(0) {
                let ty = self.b.ty(*scalar);
                *scalar = self.b.emit(Kind::Call(Call::Probe(Probe::Result)), ty, &[*scalar, condition]);
            }
        }
        self.define(i, scalars)
    }

    fn undefined_if(&mut self, i: Instruction<'_>) -> Result<Option<Values>> {
        let number = |this: &Self| this.types.number(i.result_type);
        Ok(Some(match i.op {
            Op::UDiv | Op::UMod => self.zip(i, Sign::Unsigned, |b, [_, y]| build!(b, IEqual(y, { b.int(y, 0) })))?,
            Op::SDiv | Op::SRem | Op::SMod => {
                let least = i64::MIN >> (64 - number(self)?.bits());
                self.zip(i, Sign::Signed, |b, [x, y]| {
                    let overflows = build!(b, BoolAnd(IEqual(x, { b.int(x, least) }), IEqual(y, { b.int(y, -1) })));
                    build!(b, BoolOr(IEqual(y, { b.int(y, 0) }), overflows))
                })?
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let bits = number(self)?.bits().into();
                self.zip(i, Sign::Unsigned, |b, [_, count]| {
                    let fits = build!(b, ULess(count, { b.int(count, bits) }));
                    b.not(fits)
                })?
            }
            Op::BitFieldUExtract | Op::BitFieldSExtract | Op::BitFieldInsert => {
                let (bits, field) = (number(self)?.bits(), i.skip(if i.op == Op::BitFieldInsert { 2 } else { 1 }));
                self.zip(field, Sign::Unsigned, |b, [offset, count]| {
                    let (offset, count, bits) = (to_word(b, offset), to_word(b, count), b.word(bits));
                    build!(b, ULess(bits, UMax(UMax(offset, count), IAdd(offset, count))))
                })?
            }
            Op::ConvertFToU | Op::ConvertFToS => {
                let number = number(self)?;
                self.zip(i, Sign::Unsigned, |b, [x]| exceeds(b, x, number, i.op == Op::ConvertFToS))?
            }
            _ => return Ok(None),
        }))
    }
}

/// Whether the float `x` is NaN, or has a whole part that the integer type cannot hold.
fn exceeds(b: &mut Builder, x: Value, number: Number, is_signed: bool) -> Value {
    let end = f64::from(number.bits() - u32::from(is_signed)).exp2();
    let (whole, start) = (b.op(ir::Op::Trunc, &[x]), b.float(x, if is_signed { -end } else { 0.0 }));
    let fits = build!(b, BoolAnd(FLessEqual(start, whole), FLess(whole, { b.float(x, end) })));
    b.not(fits)
}
