//! The machine instructions for each op. An op with no recipe here is left to the interpreter.

use std::cell::RefCell;

use hornito_ir::formula::{Term, Word};
use hornito_ir::ops::Operation;
use hornito_ir::{Op, transcendental};

use super::{Selector, Values};
use crate::machine::*;
use crate::width::Width;

/// The predicates of `FCOMPARE`. Their low three bits serve for integers, which only AVX-512
/// compares in every way.
const IS_EQUAL: u8 = 0;
const IS_UNORDERED: u8 = 3;
const IS_NOT_EQUAL: u8 = 4;
const IS_LESS: u8 = 0x11;
const IS_LESS_EQUAL: u8 = 0x12;

/// The immediates of `ROUND`. Each has the bit that suppresses the inexact exception.
const TO_NEAREST: u32 = 8;
const DOWNWARD: u32 = 9;
const UPWARD: u32 = 10;
const TOWARD_ZERO: u32 = 11;

impl Selector<'_> {
    pub fn plain(&mut self, opcode: Opcode, args: &[Values]) -> Values {
        self.emit(Kind::Plain(opcode, None), args)
    }

    /// An instruction with an immediate operand.
    pub fn by(&mut self, opcode: Opcode, x: Values, immediate: u32) -> Values {
        self.emit(Kind::Plain(opcode, Some(immediate as u8)), &[x])
    }

    /// An instruction whose second operand is a constant.
    pub fn with(&mut self, opcode: Opcode, x: Values, word: u32) -> Values {
        let word = self.word(word);
        self.plain(opcode, &[x, word])
    }

    fn compare(&mut self, opcode: Opcode, x: Values, y: Values) -> Values {
        self.emit(Kind::Compare(opcode, None), &[x, y])
    }

    fn compare_floats(&mut self, predicate: u8, x: Values, y: Values) -> Values {
        self.emit(Kind::Compare(FCOMPARE, Some(predicate)), &[x, y])
    }

    fn shift(&mut self, variable: Opcode, fixed: Opcode, x: Values, count: Values) -> Values {
        if let Some(count) = self.constant(count) {
            return self.by(fixed, x, count % 32);
        }
        let count = self.with(AND, count, 31);
        self.plain(variable, &[x, count])
    }

    /// The even bytes and the odd bytes, each extended to 16 bits.
    fn bytes(&mut self, x: Values, extend: Opcode) -> [Values; 2] {
        [self.by(SHL_HALVES_BY, x, 8), x].map(|x| self.by(extend, x, 8))
    }

    fn dot(&mut self, x: Values, y: Values, extend: [Opcode; 2]) -> Values {
        let xs = self.bytes(x, extend[0]);
        let ys = self.bytes(y, extend[1]);
        let sums = [0, 1].map(|half| self.plain(DOT_HALVES, &[xs[half], ys[half]]));
        self.plain(ADD, &sums)
    }

    /// Each recipe gives exactly what the op's row in the table does, NaN payloads apart.
    pub(crate) fn recipe(&mut self, op: Op, args: &[Values]) -> Option<Values> {
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
        let fused = |onto_addend, onto_factor| Kind::Fused {
            onto_addend,
            onto_factor,
        };
        Some(match op {
            Op::IAdd => self.plain(ADD, args),
            Op::ISub => self.plain(SUB, args),
            Op::IMul => self.plain(MUL, args),
            Op::UMulHigh => {
                let odd = [a, b].map(|x| self.by(SHR_PAIRS_BY, x, 32));
                let products = [self.plain(MUL_EVEN, args), self.plain(MUL_EVEN, &odd)];
                let highs = self.emit(Kind::Plain(SHUFFLE_TWO, Some(0b11_01_11_01)), &products);
                self.by(SHUFFLE, highs, 0b11_01_10_00)
            }
            Op::SMulHigh => {
                // The unsigned product counts a negative factor as 2^32 more than it is.
                let excesses = [(a, b), (b, a)].map(|(x, y)| {
                    let is_negative = self.by(SAR_BY, x, 31);
                    self.plain(AND, &[is_negative, y])
                });
                let terms = [self.recipe(Op::UMulHigh, args)?, self.plain(ADD, &excesses)];
                self.plain(SUB, &terms)
            }
            Op::SAbs => self.plain(ABS, args),
            Op::UMin => self.plain(UMIN, args),
            Op::UMax => self.plain(UMAX, args),
            Op::SMin => self.plain(SMIN, args),
            Op::SMax => self.plain(SMAX, args),
            Op::UDot4 => self.dot(a, b, [SHR_HALVES_BY; 2]),
            Op::SDot4 => self.dot(a, b, [SAR_HALVES_BY; 2]),
            Op::SUDot4 => self.dot(a, b, [SAR_HALVES_BY, SHR_HALVES_BY]),

            Op::And | Op::BoolAnd => self.plain(AND, args),
            Op::Or | Op::BoolOr => self.plain(OR, args),
            Op::Xor | Op::BoolXor => self.plain(XOR, args),
            Op::Select | Op::BoolSelect if self.constant(c) == Some(0) => self.plain(AND, &[a, b]),
            Op::Select | Op::BoolSelect if self.constant(b) == Some(0) => {
                self.plain(AND_NOT, &[a, c])
            }
            Op::Select | Op::BoolSelect => self.choose(a, b, c),
            Op::Shl => self.shift(SHL, SHL_BY, a, b),
            Op::UShr => self.shift(SHR, SHR_BY, a, b),
            Op::SShr => self.shift(SAR, SAR_BY, a, b),
            Op::BitCount => {
                let mut sums = a;
                for (width, fields) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)] {
                    let halves =
                        [sums, self.by(SHR_BY, sums, width)].map(|x| self.with(AND, x, fields));
                    sums = self.plain(ADD, &halves);
                }
                let total = self.with(MUL, sums, 0x0101_0101);
                self.by(SHR_BY, total, 24)
            }
            Op::BitReverse => (0..5).fold(a, |x, level| {
                let width = 1 << level;
                let fields = u32::MAX / ((1 << (1 << level)) + 1);
                let low = self.with(AND, x, fields);
                let high = self.with(AND, x, !fields);
                let swapped = [self.by(SHL_BY, low, width), self.by(SHR_BY, high, width)];
                self.plain(OR, &swapped)
            }),
            Op::HighestBit => {
                let filled = (0..5).fold(a, |x, level| {
                    let shifted = self.by(SHR_BY, x, 1 << level);
                    self.plain(OR, &[x, shifted])
                });
                let count = self.recipe(Op::BitCount, &[filled])?;
                self.with(SUB, count, 1)
            }
            Op::LowestBit => {
                let less = self.with(SUB, a, 1);
                let lowest = self.plain(AND_NOT, &[less, a]);
                self.recipe(Op::HighestBit, &[lowest])?
            }
            Op::UBits => {
                let count = self.constant(c).filter(|&count| count < 32)?;
                let shifted = self.shift(SHR, SHR_BY, a, b);
                self.with(AND, shifted, (1 << count) - 1)
            }
            Op::SBits => {
                let count = self.constant(c).filter(|count| (1..32).contains(count))?;
                let top = self.by(SHL_BY, a, (32 - count).checked_sub(self.constant(b)?)?);
                self.by(SAR_BY, top, 32 - count)
            }

            Op::INotEqual | Op::ULess | Op::ULessEqual | Op::SLessEqual
                if self.width() == Width::Zmm =>
            {
                let (opcode, predicate) = match op {
                    Op::INotEqual => (COMPARE, IS_NOT_EQUAL),
                    Op::ULess => (UCOMPARE, IS_LESS & 7),
                    Op::ULessEqual => (UCOMPARE, IS_LESS_EQUAL & 7),
                    _ => (COMPARE, IS_LESS_EQUAL & 7),
                };
                self.emit(Kind::Compare(opcode, Some(predicate)), args)
            }
            Op::IEqual => self.compare(EQUAL, a, b),
            Op::SLess => self.compare(GREATER, b, a),
            Op::ULessEqual | Op::SLessEqual => {
                let least = self.plain(if op == Op::ULessEqual { UMIN } else { SMIN }, args);
                self.compare(EQUAL, least, a)
            }
            Op::ULess if self.constant(b).is_some_and(|bound| bound > 0) => {
                let most = self.word(self.constant(b)? - 1);
                self.recipe(Op::ULessEqual, &[a, most])?
            }
            Op::INotEqual | Op::ULess => {
                let opposite = self.recipe(
                    if op == Op::ULess {
                        Op::ULessEqual
                    } else {
                        Op::IEqual
                    },
                    &[b, a],
                )?;
                self.with(XOR, opposite, u32::MAX)
            }
            Op::FEqual => self.compare_floats(IS_EQUAL, a, b),
            Op::FNotEqual => self.compare_floats(IS_NOT_EQUAL, a, b),
            Op::FLess => self.compare_floats(IS_LESS, a, b),
            Op::FLessEqual => self.compare_floats(IS_LESS_EQUAL, a, b),

            Op::FAdd => self.plain(FADD, args),
            Op::FSub => self.plain(FSUB, args),
            Op::FMul => self.plain(FMUL, args),
            Op::FDiv => self.plain(FDIV, args),
            Op::FMulAdd => self.emit(fused(MUL_ADD_231, MUL_ADD_213), args),
            Op::FMulSub => self.emit(fused(MUL_SUB_231, MUL_SUB_213), args),
            Op::FNegMulAdd => self.emit(fused(NEG_MUL_ADD_231, NEG_MUL_ADD_213), args),
            Op::FAtLeast => self.plain(FMAX, &[b, a]),
            Op::FAtMost => self.plain(FMIN, &[b, a]),
            // These instructions give their second operand if either is NaN or both are zero.
            Op::FMin | Op::FMax
                if self
                    .constant(b)
                    .is_some_and(|bits| f32::from_bits(bits).is_normal()) =>
            {
                self.plain(if op == Op::FMin { FMIN } else { FMAX }, args)
            }
            Op::FMin | Op::FMax => {
                let chosen = self.plain(if op == Op::FMin { FMIN } else { FMAX }, &[b, a]);
                let is_nan = self.compare_floats(IS_UNORDERED, a, a);
                self.choose(is_nan, b, chosen)
            }
            Op::Sqrt => self.plain(SQRT, args),
            Op::InverseSqrt => {
                let quotient = [self.word(1f32.to_bits()), self.plain(SQRT, args)];
                self.plain(FDIV, &quotient)
            }
            Op::RoundEven => self.by(ROUND, a, TO_NEAREST),
            Op::Floor => self.by(ROUND, a, DOWNWARD),
            Op::Ceil => self.by(ROUND, a, UPWARD),
            Op::Trunc => self.by(ROUND, a, TOWARD_ZERO),

            Op::SToF32 => self.plain(TO_FLOAT, args),
            Op::UToF32 => {
                let [high, low] = [self.by(SHR_BY, a, 16), self.with(AND, a, 0xffff)]
                    .map(|x| self.plain(TO_FLOAT, &[x]));
                let scale = self.word(65536f32.to_bits());
                self.recipe(Op::FMulAdd, &[high, scale, low])?
            }
            // The instruction gives the least integer for whatever does not fit.
            Op::FToS32 => {
                let exact = self.plain(TO_INTEGER, args);
                let top = self.word(2_147_483_648f32.to_bits());
                let is_large = self.compare_floats(IS_LESS_EQUAL, top, a);
                let is_number = self.compare_floats(IS_EQUAL, a, a);
                let saturated = self.plain(XOR, &[exact, is_large]);
                self.plain(AND, &[saturated, is_number])
            }
            Op::FToU32 => {
                let [zero, top] = [0, 2_147_483_648f32.to_bits()].map(|word| self.word(word));
                let positive = self.plain(FMAX, &[a, zero]);
                let rest = self.plain(FSUB, &[a, top]);
                let low = self.plain(TO_INTEGER, &[positive]);
                let high = self.recipe(Op::FToS32, &[rest])?;
                let is_large = self.by(SAR_BY, low, 31);
                let extra = self.plain(AND, &[high, is_large]);
                self.plain(OR, &[low, extra])
            }
            Op::F16ToF32 => self.emit(Kind::WidenHalves, args),
            Op::F32ToF16 => self.emit(Kind::NarrowToHalves, args),
            Op::RoundToF16 => self.emit(Kind::RoundToHalves, args),

            Op::Exp => self.formula([a, b], |[x, _]| transcendental::exp(x)),
            Op::Exp2 => self.formula([a, b], |[x, _]| transcendental::exp2(x)),
            Op::Log => self.formula([a, b], |[x, _]| transcendental::log(x)),
            Op::Log2 => self.formula([a, b], |[x, _]| transcendental::log2(x)),
            Op::Pow => self.formula([a, b], |[x, y]| transcendental::pow(x, y)),
            Op::Sin => self.formula([a, b], |[x, _]| transcendental::sin(x)),
            Op::Cos => self.formula([a, b], |[x, _]| transcendental::cos(x)),
            Op::Tanh => self.formula([a, b], |[x, _]| transcendental::tanh(x)),
            Op::Atan2 => self.formula([a, b], |[y, x]| transcendental::atan2(y, x)),
            _ => return None,
        })
    }

    fn formula(
        &mut self,
        args: [Values; 2],
        formula: impl for<'b> FnOnce([Word<Emitted<'b>>; 2]) -> Word<Emitted<'b>>,
    ) -> Values {
        let selector = RefCell::new(self);
        let terms = args.map(|values| {
            Word(Emitted {
                selector: &selector,
                values,
            })
        });
        let Word(result) = formula(terms);
        result.values
    }
}

/// A term of a formula, whose instructions have been emitted.
#[derive(Clone, Copy)]
struct Emitted<'b> {
    selector: &'b dyn Emit,
    values: Values,
}

/// Lets the terms of a formula share the selector.
trait Emit {
    fn word(&self, word: u32) -> Values;
    fn op(&self, op: Op, args: &[Values]) -> Values;
}

impl Emit for RefCell<&mut Selector<'_>> {
    fn word(&self, word: u32) -> Values {
        self.borrow_mut().word(word)
    }

    fn op(&self, op: Op, args: &[Values]) -> Values {
        self.borrow_mut()
            .recipe(op, args)
            .expect("formulas are made of ops that have recipes")
    }
}

impl Term for Emitted<'_> {
    fn constant(self, bits: u32) -> Self {
        Self {
            values: self.selector.word(bits),
            ..self
        }
    }

    fn apply<O: Operation>(self, b: Self, c: Self) -> Self {
        let args = [self.values, b.values, c.values];
        let arity = O::OP.signature(false).arity();
        Self {
            values: self.selector.op(O::OP, &args[..arity]),
            ..self
        }
    }
}
