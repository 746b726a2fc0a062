//! The types of numbers and booleans. A value is its bits.

use half::f16;
use hornito_base::encoding::Encoding;
use hornito_base::printf::general;

use rspirv::spirv::Op;

use crate::instruction::Id;
use crate::module::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    /// Each with its size in bytes.
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    /// A float that is none of IEEE 754's.
    Encoded(Encoding),
    /// No buffer can hold one.
    Bool,
}

/// Decimal, or hexadecimal after `0x`.
pub fn integer(word: &str) -> Option<i128> {
    let (sign, size) = word.strip_prefix('-').map_or((1, word), |size| (-1, size));
    let size = size
        .strip_prefix("0x")
        .map_or_else(|| size.parse(), |digits| u64::from_str_radix(digits, 16));
    Some(sign * i128::from(size.ok()?))
}

impl ScalarType {
    /// The scalar that a module's type is.
    pub fn of(module: &Module, ty: Id) -> Option<Self> {
        let ty = module.definition(ty).ok()?;
        if let Some(encoding) = ty.encoding() {
            return Some(Self::Encoded(encoding));
        }
        let bytes = ty.operand(0) as usize / 8;
        match (ty.op, bytes) {
            (Op::TypeBool, _) => Some(Self::Bool),
            (Op::TypeInt, 1 | 2 | 4 | 8) if ty.operand(1) != 0 => Some(Self::Signed(bytes)),
            (Op::TypeFloat, 2 | 4 | 8) if ty.operands.len() == 1 => Some(Self::Float(bytes)),
            (Op::TypeInt | Op::TypeFloat, 1 | 2 | 4 | 8) => Some(Self::Unsigned(bytes)),
            _ => None,
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size,
            Self::Encoded(encoding) => encoding.bits() as usize / 8,
            Self::Bool => 1,
        }
    }

    /// `bits` without those that the type has no room for.
    #[inline]
    pub fn cut(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - 8 * self.size())
    }

    /// Hexadecimal digits give the bits of any type. An unsigned type takes negative numbers too,
    /// as in C.
    pub fn parse(self, word: &str) -> Option<u64> {
        let half = 1i128 << (8 * self.size() - 1);
        let range = match self {
            Self::Bool if word.parse::<bool>().is_ok() => return Some((word == "true").into()),
            Self::Bool => 0..2,
            _ if word.starts_with("0x") => 0..2 * half,
            Self::Signed(_) => -half..half,
            Self::Unsigned(_) => -half..2 * half,
            Self::Float(_) | Self::Encoded(_) => {
                let value = if self.size() == 4 {
                    word.parse::<f32>().map(f64::from)
                } else {
                    word.parse()
                };
                let value = value.ok()?;
                let bits = self.round(value);
                let rounded = self.float(bits);
                let has_digits = word.contains(|it: char| it.is_ascii_digit());
                // A type with no infinity overflows to NaN.
                let overflows =
                    rounded.is_infinite() && has_digits || rounded.is_nan() && !value.is_nan();
                return (!overflows).then_some(bits);
            }
        };
        integer(word)
            .filter(|value| range.contains(value))
            .map(|value| self.cut(value as u64))
    }

    /// A narrow float's sum is rounded twice, which gives the same as rounding once.
    pub fn add(self, a: u64, b: u64) -> u64 {
        match self {
            Self::Float(_) | Self::Encoded(_) => self.round(self.float(a) + self.float(b)),
            _ => self.cut(a.wrapping_add(b)),
        }
    }

    /// As C++ streams print it.
    pub fn show(self, bits: u64) -> String {
        self.integer(bits)
            .map_or_else(|| general(self.float(bits)), |integer| integer.to_string())
    }

    /// A word that is read back as these very bits.
    pub fn spell(self, bits: u64) -> String {
        Some(self.show(bits))
            .filter(|word| self.parse(word) == Some(bits))
            .unwrap_or_else(|| format!("{bits:#x}"))
    }

    /// The value, unless the type is a float.
    #[inline]
    pub fn integer(self, bits: u64) -> Option<i128> {
        let spare = 64 - 8 * self.size();
        match self {
            Self::Signed(_) => Some(((bits as i64) << spare >> spare).into()),
            Self::Unsigned(_) | Self::Bool => Some(bits.into()),
            Self::Float(_) | Self::Encoded(_) => None,
        }
    }

    /// The value, or the nearest double.
    #[inline]
    pub fn float(self, bits: u64) -> f64 {
        match (self.integer(bits), self) {
            (Some(integer), _) => integer as f64,
            (_, Self::Encoded(encoding)) => encoding.decode(bits as u32),
            (_, Self::Float(2)) => f16::from_bits(bits as u16).into(),
            (_, Self::Float(4)) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The nearest value of a float type.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        match self {
            Self::Encoded(encoding) => encoding.encode(value).into(),
            Self::Float(2) => f16::from_f64(value).to_bits().into(),
            Self::Float(4) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_must_fit_its_type() {
        let [byte, unsigned, float] = [
            ScalarType::Signed(1),
            ScalarType::Unsigned(2),
            ScalarType::Float(4),
        ];
        assert_eq!(
            ["-128", "0xff", "128", "1.0"].map(|it| byte.parse(it)),
            [Some(0x80), Some(0xff), None, None]
        );
        assert_eq!(
            ["-1", "010", "65536"].map(|it| unsigned.parse(it)),
            [Some(0xffff), Some(10), None]
        );
        assert_eq!(
            ["inf", "1e39", "1,5"].map(|it| float.parse(it)),
            [Some(0x7f80_0000), None, None]
        );
        assert_eq!(
            [0x3fc0_0000, 0x3f80_0001].map(|bits| float.spell(bits)),
            ["1.5", "0x3f800001"]
        );
    }

    #[test]
    fn a_float_with_no_infinity_refuses_what_overflows() {
        let ty = ScalarType::Encoded(Encoding::E4M3);
        assert_eq!(
            ["-448", "0.3", "nan", "500", "inf"].map(|it| ty.parse(it)),
            [Some(0xfe), Some(0x2a), Some(0x7f), None, None]
        );
        assert_eq!(ty.show(0x2a), "0.3125");
    }
}
