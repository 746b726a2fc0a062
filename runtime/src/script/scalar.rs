//! The types of a script's values. A value is its bits.

use half::f16;

use super::words::Table;
use crate::Module;
use crate::spirv::{Id, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    /// Each with its size in bytes.
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    /// Only a specialisation constant can have this type.
    Bool,
}

pub(super) const SCALARS: &Table<Scalar> = &[
    ("BOOL", Scalar::Bool),
    ("INT8", Scalar::Signed(1)),
    ("INT16", Scalar::Signed(2)),
    ("INT32", Scalar::Signed(4)),
    ("INT64", Scalar::Signed(8)),
    ("UINT8", Scalar::Unsigned(1)),
    ("UINT16", Scalar::Unsigned(2)),
    ("UINT32", Scalar::Unsigned(4)),
    ("UINT64", Scalar::Unsigned(8)),
    ("HALF", Scalar::Float(2)),
    ("FLOAT", Scalar::Float(4)),
    ("DOUBLE", Scalar::Float(8)),
];

/// The types that memory can hold.
pub(super) const NUMBERS: &Table<Scalar> = SCALARS.split_at(1).1;

/// Decimal, or hexadecimal after `0x`.
pub(super) fn integer(word: &str) -> Option<i128> {
    word.strip_prefix("0x").map_or(word.parse(), |digits| i128::from_str_radix(digits, 16)).ok()
}

impl Scalar {
    /// The scalar that a module's type is.
    pub fn of(module: &Module, ty: Id) -> Option<Self> {
        let ty = module.definition(ty).ok()?;
        let bytes = ty.operand(0) as usize / 8;
        match (ty.op, bytes) {
            (Op::TypeBool, _) => Some(Self::Bool),
            (Op::TypeInt, 1 | 2 | 4 | 8) if ty.operand(1) != 0 => Some(Self::Signed(bytes)),
            (Op::TypeFloat, 2 | 4 | 8) if ty.operands.len() == 1 => Some(Self::Float(bytes)),
            (Op::TypeInt | Op::TypeFloat, 1 | 2 | 4 | 8) => Some(Self::Unsigned(bytes)),
            _ => None,
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size,
            Self::Bool => 1,
        }
    }

    /// `bits` without those that the type has no room for.
    pub fn cut(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - 8 * self.size())
    }

    /// Hexadecimal digits give the bits of any type. An unsigned type takes negative numbers too, as in C.
    pub fn parse(self, word: &str) -> Option<u64> {
        let half = 1i128 << (8 * self.size() - 1);
        let range = match self {
            Self::Bool => 0..2,
            _ if word.starts_with("0x") => 0..2 * half,
            Self::Signed(_) => -half..half,
            Self::Unsigned(_) => -half..2 * half,
            Self::Float(size) => {
                let value = if size == 4 { word.parse::<f32>().map(f64::from) } else { word.parse() };
                let bits = self.round(value.ok()?);
                let overflows = self.float(bits).is_infinite() && word.contains(|it: char| it.is_ascii_digit());
                return (!overflows).then_some(bits);
            }
        };
        integer(word).filter(|value| range.contains(value)).map(|value| self.cut(value as u64))
    }

    /// A narrow float's sum is rounded twice, which gives the same as rounding once.
    pub fn add(self, a: u64, b: u64) -> u64 {
        match self {
            Self::Float(_) => self.round(self.float(a) + self.float(b)),
            _ => self.cut(a.wrapping_add(b)),
        }
    }

    /// As C++ streams print it.
    pub fn show(self, bits: u64) -> String {
        let spare = 64 - 8 * self.size();
        match self {
            Self::Signed(_) => ((bits as i64) << spare >> spare).to_string(),
            Self::Unsigned(_) | Self::Bool => bits.to_string(),
            Self::Float(_) => general(self.float(bits)),
        }
    }

    /// A word that is read back as these very bits.
    pub fn spell(self, bits: u64) -> String {
        Some(self.show(bits)).filter(|word| self.parse(word) == Some(bits)).unwrap_or_else(|| format!("{bits:#x}"))
    }

    fn float(self, bits: u64) -> f64 {
        match self.size() {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn round(self, value: f64) -> u64 {
        match self.size() {
            2 => f16::from_f64(value).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

/// C's `%g`: six significant digits, without trailing zeros.
fn general(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    let Some((digits, exponent)) = scientific.split_once('e').and_then(|it| Some((it.0, it.1.parse::<i32>().ok()?)))
    else {
        return format!("{}{}", if value.is_sign_negative() { "-" } else { "" }, value.abs()).to_lowercase();
    };
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent {
        5 => format!("{value:.0}"),
        -4..5 => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", trim(digits)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_shown_as_printf_shows_them() {
        let values = [0.0, -0.0, 100.0, 100000.0, 999999.5, 1234567.0, 0.0001, 0.00001234, 1.0 / 3.0, 1e100, -2.5];
        let expected = "0 -0 100 100000 1e+06 1.23457e+06 0.0001 1.234e-05 0.333333 1e+100 -2.5";
        assert_eq!(values.map(general).join(" "), expected);
        assert_eq!([f64::NAN, -f64::NAN, f64::NEG_INFINITY].map(general), ["nan", "-nan", "-inf"]);
    }

    #[test]
    fn a_value_must_fit_its_type() {
        let [byte, unsigned, float] = [Scalar::Signed(1), Scalar::Unsigned(2), Scalar::Float(4)];
        assert_eq!(["-128", "0xff", "128", "1.0"].map(|it| byte.parse(it)), [Some(0x80), Some(0xff), None, None]);
        assert_eq!(["-1", "010", "65536"].map(|it| unsigned.parse(it)), [Some(0xffff), Some(10), None]);
        assert_eq!(["inf", "1e39", "1,5"].map(|it| float.parse(it)), [Some(0x7f80_0000), None, None]);
        assert_eq!([0x3fc0_0000, 0x3f80_0001].map(|bits| float.spell(bits)), ["1.5", "0x3f800001"]);
    }
}
