//! Emits the code that finds the [`Blame`] for one float that an instruction has computed.
//!
//! Floats are taken as they are stored. A blame is *raised* if it has been moved to the upper half
//! of a word, where those of all widths can be compared.

use hornito_ir::{Blame, Builder, Cause, Components, Numeral, Ty, Value, Values, build};

/// The components of one operand on which a result depends.
#[derive(Clone)]
pub(crate) struct Operand {
    pub numeral: Numeral,
    pub scalars: Values,
}

impl Operand {
    pub fn scalar(numeral: Numeral, scalar: Value) -> Self {
        Self {
            numeral,
            scalars: Values::from_slice(&[scalar]),
        }
    }
}

/// One component of an instruction's result, and what it was computed from.
pub(crate) struct Computed<'a> {
    pub numeral: Numeral,
    pub result: Value,
    /// At most three.
    pub operands: &'a [Operand],
    /// The raised blame of the earliest cause among the operands.
    pub inherited: Value,
    /// Whether finite operands can give a result that is not finite.
    pub may_cause: bool,
}

impl Computed<'_> {
    /// The blames of the result. A finite one has none. Nor does one that only comes of a NaN or an
    /// infinity which has none, since that is there on purpose.
    pub fn blames(&self, b: &mut Builder) -> Value {
        let is_spoilt = is_non_finite(b, self.numeral, self.result);
        let mut has_spoilt_operand = b.boolean(false);
        for Operand { numeral, scalars } in self.operands {
            for &scalar in scalars {
                let is_spoilt = is_non_finite(b, *numeral, scalar);
                has_spoilt_operand = build!(b, BoolOr(has_spoilt_operand, is_spoilt));
            }
        }
        let inherits = build!(b, BoolAnd(is_spoilt, has_spoilt_operand));
        let own = if self.may_cause {
            let is_cause = build!(b, BoolXor(is_spoilt, inherits));
            self.cause(b, is_cause)
        } else {
            b.word(0)
        };
        let blame = build!(b, Or(Select(inherits, { self.inherited }, 0), own));
        match self.numeral {
            Numeral::Half | Numeral::Encoded(_) => build!(b, UShr(blame, 16)),
            Numeral::Double => build!(b, Pack(0, blame)),
            _ => blame,
        }
    }

    fn cause(&self, b: &mut Builder, is_cause: Value) -> Value {
        let mut cause = Cause {
            result: self.numeral,
            ..Cause::default()
        };
        let mut args = Values::from_slice(&[is_cause]);
        args.extend(b.words(&[self.result]));
        for (components, operand) in cause.operands.iter_mut().zip(self.operands) {
            *components = Components {
                numeral: operand.numeral,
                count: operand.scalars.len() as u8,
            };
            args.extend(b.words(&operand.scalars));
        }
        b.emit(Blame::Cause(cause).into(), Ty::Word, &args)
    }
}

/// Never true of an integer.
pub(crate) fn is_non_finite(b: &mut Builder, numeral: Numeral, value: Value) -> Value {
    let Some(infinity) = numeral.infinity() else {
        return b.boolean(false);
    };
    let exponent = b.constant(b.ty(value), infinity);
    build!(b, IEqual(And(value, exponent), exponent))
}

/// The raised blame of a float that has these `blames`.
pub(crate) fn raised(b: &mut Builder, numeral: Numeral, blames: Value) -> Value {
    match numeral {
        Numeral::Half | Numeral::Encoded(_) => build!(b, Shl(blames, 16)),
        Numeral::Double => build!(b, High(blames)),
        _ => blames,
    }
}
