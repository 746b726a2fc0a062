//! Numbers and booleans that know their type: how they are printed, read and compared.

use std::cmp::Ordering;

use half::f16;

use crate::Module;
use crate::lower::{Number, Shape, Types};
use crate::spirv::Id;

/// How to print a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// Floats to six significant digits.
    #[default]
    Short,
    /// Floats to as many digits as tell them from their neighbours.
    Exact,
    /// The bits.
    Hexadecimal,
}

/// A boolean, an integer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    number: Number,
    is_signed: bool,
    bits: u64,
}

impl Scalar {
    /// A value of the scalar type `ty`.
    pub(super) fn new(module: &Module, ty: Id, number: Number, bits: u64) -> Self {
        let is_signed = matches!(number, Number::Int(_)) && module.definition(ty).is_ok_and(|ty| ty.operand(1) != 0);
        Self { number, is_signed, bits: bits & number.ones() }
    }

    /// The integer 0, of 8, 16, 32 or 64 bits.
    pub fn integer_zero(bits: u8, is_signed: bool) -> Self {
        Self { number: Number::Int(bits), is_signed, bits: 0 }
    }

    /// The float 0, of 16, 32 or 64 bits.
    pub fn float_zero(bits: u8) -> Self {
        Self { number: Number::Float(bits), is_signed: false, bits: 0 }
    }

    /// The value of this one's type that has the lowest of these bits.
    pub fn with_bits(self, bits: u64) -> Self {
        Self { bits: bits & self.number.ones(), ..self }
    }

    /// Its size in bytes.
    pub fn size(self) -> u8 {
        self.number.bytes()
    }

    /// A zero for each scalar of a type, if it is made of nothing else.
    pub(crate) fn all_of(module: &Module, types: &Types, ty: Id) -> Option<Vec<Self>> {
        let (mut scalars, mut stack) = (Vec::with_capacity(types.scalar_types(ty).ok()?.len()), vec![ty]);
        while let Some(ty) = stack.pop() {
            let whole = types.get(ty).ok()?;
            match &whole.shape {
                _ if whole.scalars == 0 => {}
                &Shape::Scalar(number) => scalars.push(Self::new(module, ty, number, 0)),
                &Shape::Sequence { element, length, .. } => stack.extend((0..length).map(|_| element)),
                Shape::Struct(members) => stack.extend(members.iter().rev().map(|member| member.ty)),
                _ => return None,
            }
        }
        Some(scalars)
    }

    /// Reads `true`, `false`, an integer in decimal or with `0x`, or a float.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
        let integer = magnitude.ok().map(|it| sign * i128::from(it)).filter(|&it| it >= i64::MIN.into());
        let (number, bits) = match (text.parse::<bool>(), integer) {
            (Ok(truth), _) => (Number::Bool, truth.into()),
            (_, Some(integer)) => (Number::Int(64), integer as u64),
            _ => (Number::Float(64), text.parse::<f64>().ok()?.to_bits()),
        };
        Some(Self { number, is_signed: sign < 0 && integer.is_some(), bits })
    }

    /// Reads a value of this one's type.
    pub fn parse_like(self, text: &str) -> Option<Self> {
        Self::parse(text)?.convert(self)
    }

    /// This value in the type of `like`: rounded if that is a float, and otherwise only if it fits, signed or not.
    fn convert(self, like: Self) -> Option<Self> {
        let bits = match like.number {
            Number::Float(_) if self.is_bool() => return None,
            Number::Float(16) => f16::from_f64(self.float()).to_bits().into(),
            Number::Float(32) => (self.float() as f32).to_bits().into(),
            Number::Float(_) => self.float().to_bits(),
            Number::Bool => self.integer().filter(|it| (0..=1).contains(it))? as u64,
            Number::Int(bits) => self.integer().filter(|it| (-1 << (bits - 1)..1 << bits).contains(it))? as u64,
        };
        Some(like.with_bits(bits))
    }

    /// Whether `text` reads as this value. Every NaN is `nan`, and the two zeros are equal.
    pub fn is(self, text: &str) -> bool {
        self.parse_like(text).is_some_and(|other| {
            self.compare(other) == Some(Ordering::Equal) || (self.float().is_nan() && other.float().is_nan())
        })
    }

    /// Compares by value. Two floats are compared at the precision of this one.
    pub(super) fn compare(self, other: Self) -> Option<Ordering> {
        match (self.integer(), other.integer()) {
            (Some(own), Some(other)) => Some(own.cmp(&other)),
            (Some(_), None) => self.float().partial_cmp(&other.float()),
            (None, _) => self.float().partial_cmp(&other.convert(self)?.float()),
        }
    }

    pub(crate) fn is_bool(self) -> bool {
        self.number == Number::Bool
    }

    pub(crate) fn bits(self) -> u64 {
        self.bits
    }

    pub(super) fn integer(self) -> Option<i128> {
        let unused = 64 - self.number.bits();
        match self.number {
            Number::Float(_) => None,
            Number::Bool => Some((self.bits != 0).into()),
            _ if self.is_signed => Some((((self.bits << unused) as i64) >> unused).into()),
            _ => Some(self.bits.into()),
        }
    }

    fn float(self) -> f64 {
        match (self.integer(), self.number.bits()) {
            (Some(integer), _) => integer as f64,
            (_, 16) => f16::from_bits(self.bits as u16).into(),
            (_, 32) => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// The value as text.
    pub fn show(self, notation: Notation) -> String {
        let float = match (self.integer(), notation) {
            _ if self.is_bool() => return (self.bits != 0).to_string(),
            (_, Notation::Hexadecimal) => return format!("{:#01$x}", self.bits, 2 + 2 * self.number.bytes() as usize),
            (Some(integer), _) => return integer.to_string(),
            (_, Notation::Short) => format!("{:?}", format!("{:.5e}", self.float()).parse().unwrap_or(f64::NAN)),
            _ if self.number.bits() < 64 => format!("{:?}", self.float() as f32),
            _ => format!("{:?}", self.float()),
        };
        float.strip_suffix(".0").unwrap_or(&float).to_lowercase()
    }
}
