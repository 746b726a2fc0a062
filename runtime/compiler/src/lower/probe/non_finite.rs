//! Judges each instruction on floats by its own operands and result, whatever it is lowered to.
//!
//! The result gets a mark with its [`Blame`]. `check_non_finite` carries that through everything
//! which only moves bits.

mod products;
mod subgroups;

use hornito_base::Result;
use hornito_base::options::Kind as Check;
use hornito_ir::{Blame, Builder, Numeral, Value, Values, build};
use hornito_spirv::{Decoration, Id, Instruction, Op};
use rspirv::spirv::GlslStd450Op as Glsl;

pub(in crate::lower) use self::products::Extremes;
use crate::blame::{Computed, Operand, raised};
use crate::lower::Lowering;
use crate::lower::convert::regroup;
use crate::lower::number::{Number, Sign};

/// The most components of an operand: those of the largest matrix.
const MOST_COMPONENTS: usize = 16;

/// Which components of the operands make each component of the result.
#[derive(Clone, Copy)]
enum Reach {
    /// Those in its own place. A scalar stands for every component.
    Own,
    All,
    /// A row of the first operand, which has so many rows, and a column of the second.
    RowAndColumn {
        rows: usize,
    },
}

/// What an instruction can do to bring about a result that is not finite.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Computes,
    /// It gives one only for such an operand.
    Passes,
    /// The same, and the result is one of the operands.
    Chooses,
}

impl Lowering<'_> {
    /// Marks the result of `i`, if it computes floats.
    pub(super) fn note_non_finite(&mut self, i: Instruction<'_>) -> Result<()> {
        if let Some(op) = self.module.glsl_op(i) {
            return self.judge_extended(i.skip(2), op);
        }
        if i.op == Op::BitFieldInsert {
            return self.follow_insertion(i);
        }
        if i.op == Op::Bitcast {
            return self.follow_bytes(i);
        }
        let Some(number) = self
            .types
            .number(i.result_type)
            .ok()
            .filter(|it| it.is_float())
        else {
            return Ok(());
        };
        let role = match i.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => Role::Computes,
            Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::QuantizeToF16 => Role::Computes,
            Op::FConvert if largest(self.number_of(i.operand(0))?) > largest(number) => {
                Role::Computes
            }
            Op::FConvert | Op::FNegate => Role::Passes,
            Op::ConvertUToF | Op::ConvertSToF if number.bits() <= 16 || self.is_relaxed(i) => {
                Role::Computes
            }
            Op::Dot | Op::VectorTimesMatrix => return self.judge_product(i, 1),
            Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct => {
                // The first operand has as many rows as the result.
                let (element, length) = self.types.sequence(i.result_type)?;
                let (_, rows) = self.types.sequence(element).unwrap_or((element, length));
                return self.judge_product(i, rows as usize);
            }
            op if hornito_spirv::is_derivative(op) => return self.judge_derivative(i),
            Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul => {
                return self.judge_scan(i, Role::Computes);
            }
            Op::GroupNonUniformFMin | Op::GroupNonUniformFMax => {
                return self.judge_scan(i, Role::Chooses);
            }
            Op::CooperativeMatrixMulAddKHR => return self.judge_cooperative_product(i),
            _ => return Ok(()),
        };
        self.judge(i, Reach::Own, role)
    }

    /// Gives what stands for `rounded`, which is the float `exact` cut down to relaxed precision.
    /// That may happen wherever it is moved, as by a load, a store or a call.
    pub(in crate::lower) fn note_relaxing(&mut self, exact: Value, rounded: Value) -> Value {
        if !self.options.checks.has(Check::NonFinite) {
            return rounded;
        }
        let exact = Operand::scalar(Numeral::Float, exact);
        mark_rounding(&mut self.b, exact, Numeral::Float, rounded)
    }

    /// `i` is without its set and number.
    fn judge_extended(&mut self, i: Instruction<'_>, op: Glsl) -> Result<()> {
        use Glsl::*;
        match op {
            PackHalf2x16 => self.judge_pack(i),
            FAbs | Floor | Ceil | Trunc | Round | RoundEven => {
                self.judge(i, Reach::Own, Role::Passes)
            }
            FMin | FMax | FClamp | NMin | NMax | NClamp => self.judge(i, Reach::Own, Role::Chooses),
            Length | Distance | Normalize | Cross | FaceForward | Reflect | Refract
            | Determinant | MatrixInverse => self.judge(i, Reach::All, Role::Computes),
            // These only move bits or take them apart.
            Modf | Frexp | PackDouble2x32 | UnpackHalf2x16 => Ok(()),
            UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackSnorm4x8 | UnpackUnorm4x8 => Ok(()),
            _ => match self.types.number(i.result_type) {
                Ok(Number::Float(_)) => self.judge(i, Reach::Own, Role::Computes),
                _ => Ok(()),
            },
        }
    }

    fn judge_product(&mut self, i: Instruction<'_>, rows: usize) -> Result<()> {
        self.judge(i, Reach::RowAndColumn { rows }, Role::Computes)
    }

    fn judge(&mut self, i: Instruction<'_>, reach: Reach, role: Role) -> Result<()> {
        let sign = if i.op == Op::ConvertUToF {
            Sign::Unsigned
        } else {
            Sign::Signed
        };
        let operands = i.operands.iter().take(3);
        let operands = operands
            .map(|&id| self.judged_operand(id, sign))
            .collect::<Result<Vec<_>>>()?;
        let Operand { numeral, scalars } = self.judged_operand(i.result, sign)?;
        let may_cause = role == Role::Computes || self.is_relaxed(i);
        let b = &mut self.b;
        let mut marked = Values::new();
        for (place, &result) in scalars.iter().enumerate() {
            let operands = reach.pick(&operands, place, scalars.len());
            let chosen = (role == Role::Chooses).then_some(result);
            let inherited = inherited(b, &operands, chosen);
            let computed = Computed {
                numeral,
                result,
                operands: &operands,
                inherited,
                may_cause,
            };
            marked.push(mark(b, &computed));
        }
        self.define(i, marked)
    }

    fn judge_pack(&mut self, i: Instruction<'_>) -> Result<()> {
        let floats = self.judged_operand(i.operand(0), Sign::Signed)?;
        let packed = self.scalars(i.result)?;
        let b = &mut self.b;
        let mut halves = regroup(b, packed, 32, 16);
        for (half, &float) in halves.iter_mut().zip(&floats.scalars) {
            *half = mark_rounding(
                b,
                Operand::scalar(floats.numeral, float),
                Numeral::Half,
                *half,
            );
        }
        let packed = regroup(b, halves, 16, 32);
        self.define(i, packed)
    }

    /// The ops that insert a field scramble its bits on the way, which would lose a float's blame.
    fn follow_insertion(&mut self, i: Instruction<'_>) -> Result<()> {
        let offset = self.word(i.operand(2), Sign::Unsigned)?;
        let count = self.word(i.operand(3), Sign::Unsigned)?;
        let bases = self.scalars(i.operand(0))?;
        let fields = self.scalars(i.operand(1))?;
        let mut results = self.scalars(i.result)?;
        let b = &mut self.b;
        let is_whole = build!(b, IEqual(And(Or(offset, count), 15), 0));
        for (result, (base, field)) in results.iter_mut().zip(bases.into_iter().zip(fields)) {
            if b.function.constant(*result).is_some() {
                continue;
            }
            let [base, field] = [base, field].map(|it| b.emit(Blame::Get.into(), b.ty(it), &[it]));
            let ones = b.int(base, -1);
            let mask = build!(b, Shl(UBits(ones, 0, Select(is_whole, count, 0)), offset));
            let blames = build!(
                b,
                Or(And(base, Xor(mask, ones)), And(Shl(field, offset), mask))
            );
            *result = b.emit(Blame::Set.into(), b.ty(*result), &[*result, blames]);
        }
        self.define(i, results)
    }

    /// A cast between 8-bit floats and wider numbers would lose the blames. The two floats of a
    /// half-word share the one of the earlier cause.
    fn follow_bytes(&mut self, i: Instruction<'_>) -> Result<()> {
        let is_byte = |number: Number| number.is_float() && number.bits() == 8;
        let (Ok(from), Ok(to)) = (
            self.number_of(i.operand(0)),
            self.types.number(i.result_type),
        ) else {
            return Ok(());
        };
        if from.bits() == to.bits() || !(is_byte(from) || is_byte(to)) {
            return Ok(());
        }
        let operand = self.scalars(i.operand(0))?;
        let mut results = self.scalars(i.result)?;
        let b = &mut self.b;
        let given: Values = operand
            .iter()
            .map(|&it| b.emit(Blame::Get.into(), b.ty(it), &[it]))
            .collect();
        let blames = if is_byte(from) {
            let pairs = given.as_chunks().0.iter();
            let halves = pairs
                .map(|&[low, high]| build!(b, UMax(low, high)))
                .collect();
            regroup(b, halves, 16, to.bits())
        } else {
            let halves = regroup(b, given, from.bits(), 16);
            halves.into_iter().flat_map(|blame| [blame; 2]).collect()
        };
        for (result, blames) in results.iter_mut().zip(blames) {
            if b.function.constant(*result).is_none() {
                *result = b.emit(Blame::Set.into(), b.ty(*result), &[*result, blames]);
            }
        }
        self.define(i, results)
    }

    /// Any instruction may overflow if it is allowed to work in 16 bits.
    fn is_relaxed(&self, i: Instruction<'_>) -> bool {
        self.module.has(i.result, Decoration::RelaxedPrecision)
    }

    /// The floats of `id` as they are stored, or its integers widened.
    fn judged_operand(&mut self, id: Id, sign: Sign) -> Result<Operand> {
        let number = self.number_of(id)?;
        let scalars = match number {
            Number::Float(_) | Number::Encoded(_) => self.scalars(id)?,
            _ => self.numbers(id, sign)?,
        };
        // Taichi declares some doubles to be floats, so the width is that of the values.
        let numeral = match (number, sign, self.b.function.is_wide(&scalars)) {
            (Number::Float(_), _, true) => Numeral::Double,
            (Number::Float(_) | Number::Encoded(_), ..) => narrow_numeral(number),
            (_, Sign::Signed, true) => Numeral::SignedLong,
            (_, Sign::Signed, false) => Numeral::Signed,
            (_, Sign::Unsigned, true) => Numeral::UnsignedLong,
            (_, Sign::Unsigned, false) => Numeral::Unsigned,
        };
        Ok(Operand { numeral, scalars })
    }
}

impl Reach {
    /// What the result's component at `place`, of `count`, is made from.
    fn pick(self, operands: &[Operand], place: usize, count: usize) -> Vec<Operand> {
        let pick = |(position, operand): (usize, &Operand)| {
            let all = operand.scalars.iter().copied();
            let scalars: Values = match self {
                Self::Own => all.skip(place % operand.scalars.len()).take(1).collect(),
                Self::All => all.collect(),
                Self::RowAndColumn { rows } if position == 0 => {
                    all.skip(place % rows).step_by(rows).collect()
                }
                Self::RowAndColumn { rows } => {
                    let depth = operand.scalars.len() / count.div_ceil(rows);
                    all.skip(place / rows * depth).take(depth).collect()
                }
            };
            Operand {
                numeral: operand.numeral,
                scalars: scalars.into_iter().take(MOST_COMPONENTS).collect(),
            }
        };
        operands.iter().enumerate().map(pick).collect()
    }
}

/// How a float of at most 32 bits is read.
fn narrow_numeral(float: Number) -> Numeral {
    match float {
        Number::Encoded(encoding) => Numeral::Encoded(encoding),
        Number::Float(16) => Numeral::Half,
        _ => Numeral::Float,
    }
}

/// The largest finite value of a float type.
fn largest(float: Number) -> f64 {
    match float {
        Number::Encoded(encoding) => encoding.decode(encoding.overflow() - 1),
        Number::Float(16) => 65504.0,
        Number::Float(64) => f64::MAX,
        _ => f32::MAX.into(),
    }
}

/// Gives what stands for the result from now on.
fn mark(b: &mut Builder, computed: &Computed<'_>) -> Value {
    // Later instructions may be lowered in another way for a constant, which has no blame anyway.
    if b.function.constant(computed.result).is_some() {
        return computed.result;
    }
    let args = [computed.result, computed.blames(b)];
    b.emit(Blame::Set.into(), b.ty(computed.result), &args)
}

/// Marks `result`, which is the scalar `exact` rounded to fewer bits.
fn mark_rounding(b: &mut Builder, exact: Operand, numeral: Numeral, result: Value) -> Value {
    let operands = &[exact];
    let computed = Computed {
        numeral,
        result,
        operands,
        inherited: inherited(b, operands, None),
        may_cause: true,
    };
    mark(b, &computed)
}

/// The raised blame of the earliest cause among `operands`. If one of them was `chosen`, the others
/// were discarded.
fn inherited(b: &mut Builder, operands: &[Operand], chosen: Option<Value>) -> Value {
    let mut earliest = b.word(0);
    for Operand { numeral, scalars } in operands {
        for &scalar in scalars {
            let blame = blame_of(b, *numeral, scalar, chosen);
            earliest = build!(b, UMax(earliest, blame));
        }
    }
    earliest
}

/// The raised blame of `scalar`, unless another value was `chosen`.
fn blame_of(b: &mut Builder, numeral: Numeral, scalar: Value, chosen: Option<Value>) -> Value {
    if numeral.infinity().is_none() || b.function.constant(scalar).is_some() {
        return b.word(0);
    }
    let blames = b.emit(Blame::Get.into(), b.ty(scalar), &[scalar]);
    let blame = raised(b, numeral, blames);
    let Some(chosen) = chosen.filter(|&it| b.ty(it) == b.ty(scalar)) else {
        return blame;
    };
    let number = match numeral {
        Numeral::Encoded(encoding) => Number::Encoded(encoding),
        _ => Number::Float(numeral.bits()),
    };
    let [scalar, chosen] = [scalar, chosen].map(|it| number.widen(b, it, Sign::Unsigned));
    let may_be_chosen = build!(b, BoolOr(FEqual(scalar, chosen), FNotEqual(chosen, chosen)));
    build!(b, Select(may_be_chosen, blame, 0))
}
