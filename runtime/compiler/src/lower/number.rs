//! Arithmetic on scalars of every width, with an IR that has only 32 and 64 bits.
//!
//! A narrow value is stored as its bits, zero-extended. An instruction widens its operands,
//! computes in 32 bits, and narrows the result; folding removes the conversions that cancel.

use hornito_base::encoding::Encoding;
use hornito_base::{Result, invalid};
use hornito_ir::{Builder, Op, Ty, Value, Values, build};
use hornito_spirv::{Id, Instruction};

use super::Lowering;
use super::encoded::{Rounding, decode, encode};

/// A scalar type, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Bool,
    Int(u8),
    Float(u8),
    /// A float that is none of IEEE 754's.
    Encoded(Encoding),
}

/// How an instruction reads its integer operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Unsigned,
    Signed,
}

impl Number {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Float(bits) => bits.into(),
            Self::Encoded(encoding) => encoding.bits(),
        }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::Encoded(_))
    }

    pub fn bytes(self) -> u8 {
        (self.bits() / 8) as u8
    }

    /// A value with every bit of this width set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn ty(self) -> Ty {
        match self {
            Self::Bool => Ty::Bool,
            _ if self.bits() == 64 => Ty::Long,
            _ => Ty::Word,
        }
    }

    /// From the stored form to the one that ops compute with.
    pub(super) fn widen(self, b: &mut Builder, value: Value, sign: Sign) -> Value {
        match self {
            Self::Int(bits @ ..32) if sign == Sign::Signed => {
                build!(b, SBits(value, 0, { b.word(bits.into()) }))
            }
            Self::Float(16) => build!(b, F16ToF32(value)),
            Self::Encoded(encoding) => decode(b, encoding, value),
            _ => value,
        }
    }

    /// From the form that ops compute with to the stored one.
    pub fn narrow(self, b: &mut Builder, value: Value) -> Value {
        match self {
            Self::Int(..32) => build!(b, And(value, { b.word(self.ones() as u32) })),
            Self::Float(16) => build!(b, F32ToF16(value)),
            Self::Encoded(encoding) => encode(b, encoding, value, Rounding::default()),
            _ => value,
        }
    }
}

/// Extends or truncates a widened integer to `ty`.
pub(super) fn resize(b: &mut Builder, value: Value, ty: Ty, sign: Sign) -> Value {
    match (b.ty(value), ty, sign) {
        (Ty::Long, Ty::Word, _) => build!(b, Low(value)),
        (Ty::Word, Ty::Long, Sign::Signed) => build!(b, SExtend(value)),
        (Ty::Word, Ty::Long, Sign::Unsigned) => build!(b, Pack(value, 0)),
        _ => value,
    }
}

pub(super) fn to_word(b: &mut Builder, value: Value) -> Value {
    resize(b, value, Ty::Word, Sign::Unsigned)
}

pub(super) fn select(b: &mut Builder, condition: Value, yes: Value, no: Value) -> Value {
    let op = if b.ty(yes) == Ty::Bool {
        Op::BoolSelect
    } else {
        Op::Select
    };
    b.op(op, &[condition, yes, no])
}

/// A constant with only the top bit set, as wide as `like`.
pub(super) fn sign_bit(b: &mut Builder, like: Value) -> Value {
    b.int(like, 1 << (b.ty(like).bits() - 1))
}

pub(super) fn negate(b: &mut Builder, float: Value) -> Value {
    build!(b, Xor(float, { sign_bit(b, float) }))
}

pub(super) fn magnitude(b: &mut Builder, float: Value) -> Value {
    build!(
        b,
        And(float, { b.int(float, !(1 << (b.ty(float).bits() - 1))) })
    )
}

/// Combines `values` from left to right.
pub(super) fn reduce(b: &mut Builder, op: Op, values: &[Value]) -> Result<Value> {
    values
        .iter()
        .copied()
        .reduce(|sum, value| b.op(op, &[sum, value]))
        .ok_or_else(|| invalid!("a vector is empty"))
}

impl Lowering<'_> {
    pub(super) fn number_of(&self, id: Id) -> Result<Number> {
        self.types.number(self.type_of(id)?)
    }

    /// The components of a scalar, vector or matrix, widened. There is at least one.
    pub(super) fn numbers(&mut self, id: Id, sign: Sign) -> Result<Values> {
        let number = self.number_of(id)?;
        Ok(self
            .scalars(id)?
            .into_iter()
            .map(|value| {
                let widened = number.widen(&mut self.b, value, sign);
                self.read_operand(number, widened)
            })
            .collect())
    }

    pub(super) fn floats(&mut self, id: Id) -> Result<Values> {
        self.numbers(id, Sign::Unsigned)
    }

    /// A scalar integer of any width, as a word.
    pub(super) fn word(&mut self, id: Id, sign: Sign) -> Result<Value> {
        let value = self.numbers(id, sign)?[0];
        Ok(to_word(&mut self.b, value))
    }

    /// Narrows `values` to the result type, and makes them the result.
    pub(super) fn define_numbers(
        &mut self,
        i: Instruction<'_>,
        values: impl AsRef<[Value]>,
    ) -> Result<()> {
        let number = self.types.number(i.result_type)?;
        let scalars = values
            .as_ref()
            .iter()
            .map(|&value| number.narrow(&mut self.b, value))
            .collect();
        self.define(i, scalars)
    }

    /// Applies `f` to each component of the first `N` operands, widened. A scalar stands for every
    /// component.
    pub(super) fn zip<const N: usize>(
        &mut self,
        i: Instruction<'_>,
        sign: Sign,
        mut f: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Result<Values> {
        let columns = self.columns::<N>(i, sign)?;
        Ok(columns
            .into_iter()
            .map(|column| f(&mut self.b, column))
            .collect())
    }

    /// The part of [`Self::zip`] that is compiled once for each `N`, rather than for each
    /// instruction.
    pub(super) fn columns<const N: usize>(
        &mut self,
        i: Instruction<'_>,
        sign: Sign,
    ) -> Result<Vec<[Value; N]>> {
        let mut operands: [Values; N] = std::array::from_fn(|_| Values::new());
        for (index, operand) in operands.iter_mut().enumerate() {
            *operand = self.numbers(i.operand(index), sign)?;
        }
        let length = operands.iter().map(Values::len).max().unwrap_or(0);
        if operands
            .iter()
            .any(|operand| operand.len() != length && operand.len() != 1)
        {
            return Err(invalid!(
                "the operands have different numbers of components"
            ));
        }
        Ok((0..length)
            .map(|index| {
                operands
                    .each_ref()
                    .map(|operand| operand[index % operand.len()])
            })
            .collect())
    }

    /// Lowers an instruction that works on each component alone.
    pub(super) fn map<const N: usize>(
        &mut self,
        i: Instruction<'_>,
        sign: Sign,
        f: fn(&mut Builder, [Value; N]) -> Value,
    ) -> Result<()> {
        let values = self.zip(i, sign, f)?;
        self.define_numbers(i, values)
    }

    /// Lowers an instruction that is one op on each component.
    pub(super) fn map_op(&mut self, i: Instruction<'_>, sign: Sign, op: Op) -> Result<()> {
        let values = match op.signature(false).arity() {
            1 => self.zip::<1>(i, sign, |b, args| b.op(op, &args)),
            2 => self.zip::<2>(i, sign, |b, args| b.op(op, &args)),
            _ => self.zip::<3>(i, sign, |b, args| b.op(op, &args)),
        }?;
        self.define_numbers(i, values)
    }
}

/// A [`Handler`](super::Handler) for an instruction that works on each component: either one op, or
/// an expression of the builder and the operands. `signed` makes it sign-extend narrow integers.
macro_rules! each {
    (signed, $($rest:tt)*) => { each!(@ Signed, $($rest)*) };
    (@ $sign:ident, $op:ident) => {
        |l, i| l.map_op(i, $crate::lower::number::Sign::$sign, hornito_ir::Op::$op)
    };
    (@ $sign:ident, |$b:ident, $($operand:ident),+| $body:expr) => {
        |l, i| l.map(i, $crate::lower::number::Sign::$sign, |$b, [$($operand),+]| $body)
    };
    ($($rest:tt)*) => { each!(@ Unsigned, $($rest)*) };
}

pub(super) use each;
