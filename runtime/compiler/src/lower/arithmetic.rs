//! Arithmetic, bit, logical and relational instructions.

use hornito_base::{Result, invalid};
use hornito_ir as ir;
use hornito_ir::{Builder, Ty, Value, Values, build};
use hornito_spirv::{Decoration, Instruction, Op};
use rspirv::spirv::FPFastMathMode;

use super::number::{Number, Sign, each, magnitude, negate, reduce, resize, sign_bit, to_word};
use super::{Handler, Lowering};

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::SNegate => each!(|b, x| build!(b, ISub({ b.int(x, 0) }, x))),
        Op::IAdd => each!(IAdd),
        Op::ISub => each!(ISub),
        Op::IMul => each!(IMul),
        Op::UDiv => each!(UDiv),
        Op::UMod => each!(UMod),
        Op::SDiv => each!(signed, SDiv),
        Op::SRem => each!(signed, SRem),
        Op::SMod => each!(signed, SMod),
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
            |l, i| l.extended(i)
        }
        Op::UDot | Op::SDot | Op::SUDot | Op::UDotAccSat | Op::SDotAccSat | Op::SUDotAccSat => {
            |l, i| l.integer_dot(i)
        }

        Op::FNegate => each!(|b, x| negate(b, x)),
        Op::FAdd => |l, i| l.sum(i, ir::Op::FAdd, [ir::Op::FMulAdd; 2]),
        Op::FSub => |l, i| l.sum(i, ir::Op::FSub, [ir::Op::FMulSub, ir::Op::FNegMulAdd]),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => |l, i| l.product(i),
        Op::FDiv => each!(FDiv),
        Op::FRem => each!(|b, x, y| {
            let rest = build!(b, FNegMulAdd(y, Trunc(FDiv(x, y)), x));
            // A zero has the sign of the dividend, as in C. Any other value must stay what Vulkan's
            // formula gives.
            build!(
                b,
                Select(
                    FEqual(rest, { b.float(x, 0.0) }),
                    And(x, { sign_bit(b, x) }),
                    rest
                )
            )
        }),
        Op::FMod => each!(|b, x, y| build!(b, FSub(x, FMul(y, Floor(FDiv(x, y)))))),

        Op::ShiftLeftLogical => each!(|b, x, count| build!(b, Shl(x, { to_word(b, count) }))),
        Op::ShiftRightLogical => each!(|b, x, count| build!(b, UShr(x, { to_word(b, count) }))),
        Op::ShiftRightArithmetic => each!(signed, |b, x, count| build!(
            b,
            SShr(x, { to_word(b, count) })
        )),
        Op::BitwiseAnd => |l, i| l.bitwise(i, ir::Op::And, ir::Op::BoolAnd),
        Op::BitwiseOr => |l, i| l.bitwise(i, ir::Op::Or, ir::Op::BoolOr),
        Op::BitwiseXor => |l, i| l.bitwise(i, ir::Op::Xor, ir::Op::BoolXor),
        Op::Not => each!(|b, x| if b.ty(x) == Ty::Bool {
            b.not(x)
        } else {
            build!(b, Xor(x, { b.int(x, -1) }))
        }),
        Op::BitFieldUExtract => {
            each!(|b, x, at, count| build!(b, UBits(x, { to_word(b, at) }, { to_word(b, count) })))
        }
        Op::BitFieldSExtract => {
            each!(|b, x, at, count| build!(b, SBits(x, { to_word(b, at) }, { to_word(b, count) })))
        }
        Op::BitFieldInsert => each!(|b, x, field, at, count| {
            let at = to_word(b, at);
            let mask = build!(
                b,
                Shl(UBits({ b.int(x, -1) }, 0, { to_word(b, count) }), at)
            );
            build!(b, Xor(x, And(Xor(x, Shl(field, at)), mask)))
        }),
        Op::BitReverse => |l, i| {
            let number = l.types.number(i.result_type)?;
            let spare = l.b.word(number.ty().bits() - number.bits());
            let values = l.zip(i, Sign::Unsigned, |b, [x]| {
                build!(b, UShr(BitReverse(x), spare))
            })?;
            l.define(i, values)
        },
        Op::BitCount => |l, i| {
            let values = l.zip(i, Sign::Unsigned, |b, [x]| build!(b, BitCount(x)))?;
            l.define_integers(i, Sign::Unsigned, &values)
        },

        Op::LogicalAnd => each!(BoolAnd),
        Op::LogicalOr => each!(BoolOr),
        Op::LogicalNotEqual => each!(BoolXor),
        Op::LogicalEqual => each!(|b, x, y| negated(b, ir::Op::BoolXor, x, y)),
        Op::LogicalNot => each!(|b, x| b.not(x)),
        Op::Any | Op::All => |l, i| {
            let values = l.scalars(i.operand(0))?;
            let op = if i.op == Op::Any {
                ir::Op::BoolOr
            } else {
                ir::Op::BoolAnd
            };
            let result = reduce(&mut l.b, op, &values)?;
            l.define_numbers(i, [result])
        },

        Op::IEqual => each!(IEqual),
        Op::INotEqual => each!(INotEqual),
        Op::ULessThan => each!(ULess),
        Op::ULessThanEqual => each!(ULessEqual),
        Op::UGreaterThan => each!(|b, x, y| build!(b, ULess(y, x))),
        Op::UGreaterThanEqual => each!(|b, x, y| build!(b, ULessEqual(y, x))),
        Op::SLessThan => each!(signed, SLess),
        Op::SLessThanEqual => each!(signed, SLessEqual),
        Op::SGreaterThan => each!(signed, |b, x, y| build!(b, SLess(y, x))),
        Op::SGreaterThanEqual => each!(signed, |b, x, y| build!(b, SLessEqual(y, x))),
        Op::FOrdEqual => each!(FEqual),
        Op::FOrdNotEqual => each!(|b, x, y| build!(b, BoolOr(FLess(x, y), FLess(y, x)))),
        Op::FOrdLessThan => each!(FLess),
        Op::FOrdLessThanEqual => each!(FLessEqual),
        Op::FOrdGreaterThan => each!(|b, x, y| build!(b, FLess(y, x))),
        Op::FOrdGreaterThanEqual => each!(|b, x, y| build!(b, FLessEqual(y, x))),
        Op::FUnordEqual => each!(|b, x, y| build!(
            b,
            BoolXor(BoolOr(FLess(x, y), FLess(y, x)), { b.boolean(true) })
        )),
        Op::FUnordNotEqual => each!(FNotEqual),
        Op::FUnordLessThan => each!(|b, x, y| negated(b, ir::Op::FLessEqual, y, x)),
        Op::FUnordLessThanEqual => each!(|b, x, y| negated(b, ir::Op::FLess, y, x)),
        Op::FUnordGreaterThan => each!(|b, x, y| negated(b, ir::Op::FLessEqual, x, y)),
        Op::FUnordGreaterThanEqual => each!(|b, x, y| negated(b, ir::Op::FLess, x, y)),
        Op::IsNan => each!(|b, x| build!(b, FNotEqual(x, x))),
        Op::IsInf => each!(|b, x| build!(
            b,
            IEqual({ magnitude(b, x) }, { b.float(x, f64::INFINITY) })
        )),
        _ => return None,
    })
}

fn negated(b: &mut Builder, op: ir::Op, x: Value, y: Value) -> Value {
    let condition = b.op(op, &[x, y]);
    b.not(condition)
}

impl Lowering<'_> {
    /// Whether the instruction may be fused with its neighbours. Fusing is decided here rather than
    /// by a pass, so that results do not depend on which passes run.
    pub(super) fn may_fuse(&self, i: Instruction<'_>) -> bool {
        self.allows(i, FPFastMathMode::ALLOW_CONTRACT)
            && !self.module.has(i.result, Decoration::NoContraction)
    }

    /// Whether the instruction may take a liberty with floats.
    pub(super) fn allows(&self, i: Instruction<'_>, liberty: FPFastMathMode) -> bool {
        let own = self.module.decoration(i.result, Decoration::FPFastMathMode);
        own.unwrap_or(self.fast_math) & liberty.bits() != 0
    }

    /// Makes widened integers of any width the result.
    pub(super) fn define_integers(
        &mut self,
        i: Instruction<'_>,
        sign: Sign,
        values: &[Value],
    ) -> Result<()> {
        let ty = self.types.number(i.result_type)?.ty();
        let values: Values = values
            .iter()
            .map(|&value| resize(&mut self.b, value, ty, sign))
            .collect();
        self.define_numbers(i, values)
    }

    fn product(&mut self, i: Instruction<'_>) -> Result<()> {
        // A cooperative matrix of integers can be scaled too.
        if matches!(self.types.number(i.result_type)?, Number::Int(_)) {
            return self.map_op(i, Sign::Unsigned, ir::Op::IMul);
        }
        let mut factors = [Values::new(), Values::new()];
        let values = self.zip(i, Sign::Unsigned, |b, [x, y]| {
            factors[0].push(x);
            factors[1].push(y);
            build!(b, FMul(x, y))
        })?;
        if self.may_fuse(i) {
            self.products.insert(i.result, factors);
        }
        self.define_numbers(i, values)
    }

    /// `fused` holds the op to use when the left operand is a product, and the one for the right
    /// operand.
    fn sum(&mut self, i: Instruction<'_>, plain: ir::Op, fused: [ir::Op; 2]) -> Result<()> {
        let side = [1, 0]
            .into_iter()
            .find(|&side| self.products.contains_key(&i.operand(side)));
        let Some(side) = side.filter(|_| self.may_fuse(i)) else {
            return self.map_op(i, Sign::Unsigned, plain);
        };
        let [xs, ys] = self.products[&i.operand(side)].clone();
        let terms = xs
            .into_iter()
            .zip(ys)
            .zip(self.floats(i.operand(1 - side))?);
        let values: Values = terms
            .map(|((x, y), z)| self.b.op(fused[side], &[x, y, z]))
            .collect();
        self.define_numbers(i, values)
    }

    /// The instructions that yield a struct of the result and what overflowed from it.
    fn extended(&mut self, i: Instruction<'_>) -> Result<()> {
        let number = self.number_of(i.operand(0))?;
        let sign = if i.op == Op::SMulExtended {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        let mut overflows = Values::new();
        let mut results = self.zip(i, sign, |b, [x, y]| {
            let op = match i.op {
                Op::IAddCarry => ir::Op::IAdd,
                Op::ISubBorrow => ir::Op::ISub,
                _ => ir::Op::IMul,
            };
            let whole = b.op(op, &[x, y]);
            let low = number.narrow(b, whole);
            let overflow = match i.op {
                Op::IAddCarry => build!(b, Select(ULess(low, x), { b.int(x, 1) }, { b.int(x, 0) })),
                Op::ISubBorrow => build!(b, Select(ULess(x, y), { b.int(x, 1) }, { b.int(x, 0) })),
                _ if number.bits() < 32 => build!(b, UShr(whole, { b.word(number.bits()) })),
                Op::UMulExtended => build!(b, UMulHigh(x, y)),
                _ => build!(b, SMulHigh(x, y)),
            };
            overflows.push(number.narrow(b, overflow));
            low
        })?;
        results.extend(overflows);
        self.define(i, results)
    }

    fn integer_dot(&mut self, i: Instruction<'_>) -> Result<()> {
        let (signs, packed_op) = match i.op {
            Op::UDot | Op::UDotAccSat => ([Sign::Unsigned; 2], ir::Op::UDot4),
            Op::SDot | Op::SDotAccSat => ([Sign::Signed; 2], ir::Op::SDot4),
            _ => ([Sign::Signed, Sign::Unsigned], ir::Op::SUDot4),
        };
        let number = self.types.number(i.result_type)?;
        let xs = self.numbers(i.operand(0), signs[0])?;
        let ys = self.numbers(i.operand(1), signs[1])?;
        let b = &mut self.b;
        let ty = number.ty();
        let mut sum = match (&xs[..], &ys[..]) {
            // A scalar operand is four packed bytes.
            (&[x], &[y]) => {
                let sum = b.op(packed_op, &[x, y]);
                resize(b, sum, ty, signs[0])
            }
            _ if xs.len() == ys.len() => {
                let multiply = |(x, y)| {
                    build!(
                        b,
                        IMul({ resize(b, x, ty, signs[0]) }, {
                            resize(b, y, ty, signs[1])
                        })
                    )
                };
                let products: Values = xs.into_iter().zip(ys).map(multiply).collect();
                reduce(b, ir::Op::IAdd, &products)?
            }
            _ => {
                return Err(invalid!(
                    "the operands have different numbers of components"
                ));
            }
        };
        if matches!(i.op, Op::UDotAccSat | Op::SDotAccSat | Op::SUDotAccSat) {
            let accumulator = self.numbers(i.operand(2), signs[0])?[0];
            sum = saturating_add(&mut self.b, number, signs[0], sum, accumulator);
        }
        self.define_numbers(i, [sum])
    }

    /// Taichi applies the bitwise instructions to booleans, which is invalid but has an obvious
    /// meaning.
    fn bitwise(&mut self, i: Instruction<'_>, op: ir::Op, on_booleans: ir::Op) -> Result<()> {
        let is_boolean = self.types.number(i.result_type)? == Number::Bool;
        self.map_op(i, Sign::Unsigned, if is_boolean { on_booleans } else { op })
    }
}

/// Adds widened integers, and clamps the sum to the range of `number`.
pub(super) fn saturating_add(
    b: &mut Builder,
    number: Number,
    sign: Sign,
    x: Value,
    y: Value,
) -> Value {
    let sum = build!(b, IAdd(x, y));
    let largest = b.constant(
        number.ty(),
        number.ones() >> u32::from(sign == Sign::Signed),
    );
    let is_narrow = number.ty() == Ty::Word && number.bits() < 32;
    match sign {
        Sign::Unsigned if is_narrow => build!(b, UMin(sum, largest)),
        Sign::Unsigned => build!(b, Select(ULess(sum, x), largest, sum)),
        Sign::Signed if is_narrow => {
            build!(b, SMax(SMin(sum, largest), Xor(largest, { b.int(x, -1) })))
        }
        Sign::Signed => {
            // A sum overflows if its sign differs from that of both operands.
            let overflows = build!(b, SLess(And(Xor(sum, x), Xor(sum, y)), { b.int(x, 0) }));
            let sign_of_x = build!(b, SShr(x, { b.word(number.bits() - 1) }));
            build!(b, Select(overflows, Xor(sign_of_x, largest), sum))
        }
    }
}
