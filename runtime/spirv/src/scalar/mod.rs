//! Numbers and booleans that know their type: how they are printed, read and compared, in scripts,
//! in the debugger and in the simulator. SPIR-V text has rules of its own, in
//! `assemble/number.rs`.

mod ty;

use std::cmp::Ordering;

pub use self::ty::{ScalarType, integer};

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
    ty: ScalarType,
    bits: u64,
}

impl Scalar {
    pub fn new(ty: ScalarType, bits: u64) -> Self {
        Self {
            ty,
            bits: if ty == ScalarType::Bool {
                (bits != 0).into()
            } else {
                ty.cut(bits)
            },
        }
    }

    /// The integer 0, of 8, 16, 32 or 64 bits.
    pub fn integer_zero(bits: u8, is_signed: bool) -> Self {
        let size = usize::from(bits / 8);
        Self::new(
            if is_signed {
                ScalarType::Signed(size)
            } else {
                ScalarType::Unsigned(size)
            },
            0,
        )
    }

    /// The float 0, of 16, 32 or 64 bits.
    pub fn float_zero(bits: u8) -> Self {
        Self::new(ScalarType::Float(usize::from(bits / 8)), 0)
    }

    /// The value of this one's type that has the lowest of these bits.
    pub fn with_bits(self, bits: u64) -> Self {
        Self::new(self.ty, bits)
    }

    /// Its size in bytes.
    pub fn size(self) -> u8 {
        self.ty.size() as u8
    }

    /// Reads `true`, `false`, an integer in decimal or with `0x`, or a float.
    pub fn parse(text: &str) -> Option<Self> {
        let integer = if text.starts_with('-') {
            ScalarType::Signed(8)
        } else {
            ScalarType::Unsigned(8)
        };
        [integer, ScalarType::Bool, ScalarType::Float(8)]
            .into_iter()
            .find_map(|ty| Self::parse_as(ty, text))
    }

    /// Reads a value of the type `ty`. An integer may be written signed or not, since compilers mix
    /// the two.
    pub fn parse_as(ty: ScalarType, text: &str) -> Option<Self> {
        let widest = if let ScalarType::Signed(size) = ty {
            ScalarType::Unsigned(size)
        } else {
            ty
        };
        Some(Self::new(ty, widest.parse(text)?))
    }

    /// Whether `text` reads as this value. Every NaN is `nan`, and the two zeros are equal.
    pub fn is(self, text: &str) -> bool {
        Self::parse_as(self.ty, text).is_some_and(|other| {
            self.compare(other) == Some(Ordering::Equal)
                || (self.float().is_nan() && other.float().is_nan())
        })
    }

    /// Compares by value. If this one is a float, that is done at its precision.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self.integer(), other.integer()) {
            (Some(own), Some(other)) => Some(own.cmp(&other)),
            (Some(_), None) => self.float().partial_cmp(&other.float()),
            (None, _) => self
                .float()
                .partial_cmp(&self.ty.float(self.ty.round(other.float()))),
        }
    }

    pub fn ty(self) -> ScalarType {
        self.ty
    }

    pub fn bits(self) -> u64 {
        self.bits
    }

    pub fn integer(self) -> Option<i128> {
        self.ty.integer(self.bits)
    }

    fn float(self) -> f64 {
        self.ty.float(self.bits)
    }

    /// The value as text.
    pub fn show(self, notation: Notation) -> String {
        let float = match (self.integer(), notation) {
            _ if self.ty == ScalarType::Bool => return (self.bits != 0).to_string(),
            (_, Notation::Hexadecimal) => {
                return format!("{:#01$x}", self.bits, 2 + 2 * self.ty.size());
            }
            (Some(integer), _) => return integer.to_string(),
            (_, Notation::Short) => format!(
                "{:?}",
                format!("{:.5e}", self.float()).parse().unwrap_or(f64::NAN)
            ),
            _ if self.size() < 8 => format!("{:?}", self.float() as f32),
            _ => format!("{:?}", self.float()),
        };
        float.strip_suffix(".0").unwrap_or(&float).to_lowercase()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_without_a_type_gets_the_widest_that_holds_it() {
        let shown = |text| Scalar::parse(text).map(|it| it.show(Notation::Exact));
        for text in [
            "1",
            "true",
            "-9223372036854775808",
            "18446744073709551615",
            "0.1",
            "nan",
        ] {
            assert_eq!(shown(text).as_deref(), Some(text));
        }
        assert_eq!(
            ["-0x10", "--1", "0x", "x"].map(shown),
            [Some("-16".into()), None, None, None]
        );
    }

    #[test]
    fn a_value_is_any_text_that_reads_as_it() {
        let minus_one = Scalar::integer_zero(8, true).with_bits(0xff);
        let tenth = 0.1f32.to_bits().into();
        assert_eq!(
            ["-1", "255", "0xff", "511", "-1.0"].map(|it| minus_one.is(it)),
            [true, true, true, false, false]
        );
        let tenth = Scalar::float_zero(32).with_bits(tenth);
        assert!(
            tenth.is("0.1")
                && tenth.is(&tenth.show(Notation::Hexadecimal))
                && !tenth.is("0.1000001")
        );
        assert_eq!(
            tenth.compare(Scalar::parse("0.1").unwrap()),
            Some(Ordering::Equal)
        );
    }
}
