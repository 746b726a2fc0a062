//! Operators on scalars: which types they take and give, and the bits that they compute.
//!
//! Types are settled apart from values, so that one signature can serve many invocations.

use std::cmp::Ordering;

use hornito_spirv::scalar::ScalarType::{self, Bool, Encoded, Float, Signed, Unsigned};

use super::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Negate,
    Plus,
    Not,
    Complement,
    Abs,
    IsNan,
    IsInf,
    Convert(ScalarType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Xor,
    Or,
    LogicalXor,
    Min,
    Max,
}

/// What decides the type in which an operand is taken.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub ty: ScalarType,
    /// Its bits, if it is made of numbers without a suffix.
    pub literal: Option<u64>,
}

/// The types to which the operands are converted, and that of the result.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub left: ScalarType,
    pub right: ScalarType,
    pub result: ScalarType,
}

/// An operation that SPIR-V gives no result for.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    DivisionByZero,
    ShiftTooFar { bits: usize },
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::DivisionByZero => "Division by zero.".into(),
            Fault::ShiftTooFar { bits } => {
                format!("A shift of {bits} bits must be by 0 to {}.", bits - 1)
            }
        }
    }
}

/// As `whatis` names it.
pub(super) fn name(ty: ScalarType) -> String {
    match ty {
        Signed(size) => format!("sint{}", 8 * size),
        Unsigned(size) => format!("int{}", 8 * size),
        Float(size) => format!("float{}", 8 * size),
        Encoded(encoding) => encoding.name().into(),
        Bool => "bool".into(),
    }
}

#[inline]
fn is_float(ty: ScalarType) -> bool {
    matches!(ty, Float(_) | Encoded(_))
}

pub(super) fn is_integer(ty: ScalarType) -> bool {
    matches!(ty, Signed(_) | Unsigned(_))
}

/// Integers wrap. A float loses its fraction, and is clamped to the range of the integer.
#[inline]
pub(super) fn convert(bits: u64, from: ScalarType, to: ScalarType) -> u64 {
    match (from.integer(bits), to) {
        _ if from == to => bits,
        (_, Bool) => (from.float(bits) != 0.0).into(),
        (Some(integer), Signed(_) | Unsigned(_)) => to.cut(integer as u64),
        // By way of a double, it would be rounded twice.
        (Some(integer), Float(4)) => (integer as f32).to_bits().into(),
        (_, Float(_) | Encoded(_)) => to.round(from.float(bits)),
        (None, Signed(_) | Unsigned(_)) => {
            let (least, most) = range(to).into_inner();
            to.cut((from.float(bits) as i128).clamp(least, most) as u64)
        }
    }
}

/// The values of an integer type.
fn range(ty: ScalarType) -> std::ops::RangeInclusive<i128> {
    let half = 1i128 << (8 * ty.size() - 1);
    match ty {
        Signed(_) => -half..=half - 1,
        _ => 0..=2 * half - 1,
    }
}

/// The type of an operation on two numbers that have types. The wider counts, and of two integers
/// of one width the one without a sign.
fn common(left: ScalarType, right: ScalarType) -> ScalarType {
    let size = left.size().max(right.size());
    match (is_float(left), is_float(right)) {
        _ if left == right => left,
        (false, false) if [left, right].contains(&Unsigned(size)) => Unsigned(size),
        (false, false) => Signed(size),
        _ if [left, right].contains(&Float(8)) => Float(8),
        _ => Float(4),
    }
}

/// The type of an operation on a number of the type `ty` and an integer without a suffix.
fn adapted(ty: ScalarType, literal: i128) -> ScalarType {
    // As in the shader, -1 stands for all ones, and so does 0xffffffff.
    let holds = |ty: ScalarType| {
        let least = *range(Signed(ty.size())).start();
        let most = *range(if ty.size() < 4 {
            ty
        } else {
            Unsigned(ty.size())
        })
        .end();
        (least..=most).contains(&literal)
    };
    let candidates = [ty, common(ty, Signed(4)), common(ty, Signed(8))];
    let fitting = candidates.into_iter().find(|&it| is_float(it) || holds(it));
    fitting.unwrap_or(ty)
}

impl Unary {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Plus => "+",
            Self::Not => "!",
            Self::Complement => "~",
            Self::Abs => "abs",
            Self::IsNan => "isnan",
            Self::IsInf => "isinf",
            Self::Convert(_) => "a conversion",
        }
    }

    pub fn keeps_type(self) -> bool {
        matches!(
            self,
            Self::Negate | Self::Plus | Self::Complement | Self::Abs
        )
    }

    /// The type of its result.
    pub fn result(self, ty: ScalarType) -> Result<ScalarType> {
        match self {
            Self::Convert(to) => Ok(to),
            Self::Not => Ok(Bool),
            Self::IsNan | Self::IsInf if is_float(ty) => Ok(Bool),
            Self::Complement if is_integer(ty) => Ok(ty),
            Self::Negate | Self::Plus | Self::Abs if ty != Bool => Ok(ty),
            _ => Err(format!("`{}` cannot take {}.", self.sign(), name(ty))),
        }
    }

    /// [`Self::result`] has accepted the type.
    #[inline]
    pub fn apply(self, ty: ScalarType, bits: u64) -> u64 {
        match (self, ty.integer(bits)) {
            (Self::Convert(to), _) => convert(bits, ty, to),
            (Self::Plus, _) => bits,
            (Self::Not, _) => convert(bits, ty, Bool) ^ 1,
            (Self::Complement, _) => ty.cut(!bits),
            (Self::IsNan, _) => ty.float(bits).is_nan().into(),
            (Self::IsInf, _) => ty.float(bits).is_infinite().into(),
            (Self::Negate, Some(integer)) => ty.cut(-integer as u64),
            (Self::Negate, None) => ty.round(-ty.float(bits)),
            (Self::Abs, Some(integer)) => ty.cut(integer.unsigned_abs() as u64),
            (Self::Abs, None) => ty.round(ty.float(bits).abs()),
        }
    }
}

impl Binary {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::And => "&",
            Self::Xor => "^",
            Self::Or => "|",
            Self::LogicalXor => "^^",
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    pub fn gives_truth(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual | LogicalXor
        )
    }

    pub fn signature(self, left: Side, right: Side) -> Result<Signature> {
        use Binary::*;
        let mismatch = || {
            let [left, right] = [left, right].map(|side| match side.literal {
                Some(_) if is_float(side.ty) => "a float".into(),
                Some(_) => "an integer".into(),
                None => name(side.ty),
            });
            format!("`{}` cannot take {left} and {right}.", self.sign())
        };
        let are_integers = is_integer(left.ty) && is_integer(right.ty);
        let ty = match (self, left.ty, right.ty) {
            (LogicalXor, ..) | (And | Xor | Or, Bool, Bool) => Bool,
            (ShiftLeft | ShiftRight | And | Xor | Or, ..) if !are_integers => {
                return Err(mismatch());
            }
            (ShiftLeft | ShiftRight, ..) => {
                // The count does not lend its type, so `1 << n` has 32 bits.
                let literal = left.literal.filter(|_| right.literal.is_none());
                let literal = literal.and_then(|bits| left.ty.integer(bits));
                let ty = literal.map_or(left.ty, |it| adapted(Signed(4), it));
                return Ok(Signature {
                    left: ty,
                    right: right.ty,
                    result: ty,
                });
            }
            // A boolean compares as 0 or 1.
            (_, Bool, other) | (_, other, Bool) if self.gives_truth() => other,
            (_, Bool, _) | (_, _, Bool) => return Err(mismatch()),
            _ => self.type_of_numbers(left, right),
        };
        Ok(Signature {
            left: ty,
            right: ty,
            result: if self.gives_truth() { Bool } else { ty },
        })
    }

    fn type_of_numbers(self, left: Side, right: Side) -> ScalarType {
        let (typed, literal) = match (left.literal, right.literal) {
            (None, Some(bits)) => (left.ty, right.ty.integer(bits)),
            (Some(bits), None) => (right.ty, left.ty.integer(bits)),
            _ => return common(left.ty, right.ty),
        };
        match literal {
            Some(integer) => adapted(typed, integer),
            None if is_float(typed) => typed,
            None if self.gives_truth() => Float(8),
            None => Float(4),
        }
    }

    /// The operands have the types of the signature.
    #[inline]
    pub fn apply(self, types: Signature, a: u64, b: u64) -> std::result::Result<u64, Fault> {
        let ty = types.left;
        match (ty.integer(a), types.right.integer(b)) {
            (Some(a), Some(b)) => Ok(types.result.cut(self.of_integers(ty, a, b)? as u64)),
            _ => Ok(self.of_floats(ty, ty.float(a), ty.float(b))),
        }
    }

    #[inline]
    fn of_integers(self, ty: ScalarType, a: i128, b: i128) -> std::result::Result<i128, Fault> {
        let bits = 8 * ty.size();
        Ok(match self {
            Self::Divide | Self::Remainder if b == 0 => return Err(Fault::DivisionByZero),
            Self::ShiftLeft | Self::ShiftRight if !(0..bits as i128).contains(&b) => {
                return Err(Fault::ShiftTooFar { bits });
            }
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a / b,
            Self::Remainder => a % b,
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::And => a & b,
            Self::Xor => a ^ b,
            Self::Or => a | b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            _ => self.holds(Some(a.cmp(&b))).into(),
        })
    }

    /// A double has enough digits that rounding its result again is like rounding once.
    #[inline]
    fn of_floats(self, ty: ScalarType, a: f64, b: f64) -> u64 {
        ty.round(match self {
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            _ => return self.holds(a.partial_cmp(&b)).into(),
        })
    }

    /// Whether a comparison holds. A NaN has no order.
    #[inline]
    fn holds(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterEqual => order.is_some_and(Ordering::is_ge),
            Self::Equal => order.is_some_and(Ordering::is_eq),
            _ => !order.is_some_and(Ordering::is_eq),
        }
    }
}
