//! The scalar types of shaders, and their values on the host.

use std::fmt;

use half::f16;

/// A type and its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Uint(u32),
    Sint(u32),
    Float(u32),
}

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Uint(width) | Self::Sint(width) | Self::Float(width) => width,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// The value with the low bits of `bits`.
    pub fn wrap(self, bits: u64) -> Value {
        Value {
            ty: self,
            bits: bits & u64::MAX >> (64 - self.width()),
        }
    }

    /// The value nearest to `x`, with ties to even. For an integer type, `x` is a whole number.
    pub fn number(self, x: f64) -> Value {
        self.wrap(match self {
            Self::Float(64) => x.to_bits(),
            Self::Float(32) => (x as f32).to_bits().into(),
            // Rounded here, because `half` may round twice.
            Self::Float(_) => f16::from_f64(self.quantize(x, f64::round_ties_even))
                .to_bits()
                .into(),
            _ => x as i64 as u64,
        })
    }

    /// The values that these bytes hold in memory.
    pub fn decode(self, bytes: &[u8]) -> Vec<Value> {
        let bits = |bytes: &[u8]| {
            bytes
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        bytes
            .chunks(self.width() as usize / 8)
            .map(|bytes| self.wrap(bits(bytes)))
            .collect()
    }

    /// The number of a float type's bits that come after the point.
    fn fraction_bits(self) -> i32 {
        match self.width() {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    fn largest_exponent(self) -> i32 {
        match self.width() {
            16 => 15,
            32 => 127,
            _ => 1023,
        }
    }

    pub fn smallest_normal(self) -> f64 {
        2f64.powi(1 - self.largest_exponent())
    }

    pub fn largest_finite(self) -> f64 {
        (2.0 - 2f64.powi(-self.fraction_bits())) * 2f64.powi(self.largest_exponent())
    }

    /// The distance between neighbouring floats at `x`.
    pub fn ulp(self, x: f64) -> f64 {
        const EXPONENT_BITS: u64 = 0x7ff << 52;
        let magnitude = x.abs().max(self.smallest_normal());
        let power_of_two = f64::from_bits(magnitude.to_bits() & EXPONENT_BITS);
        power_of_two * 2f64.powi(-self.fraction_bits())
    }

    /// Rounds `x` to this float type's precision, in the direction in which `round` rounds to a
    /// whole number.
    pub fn quantize(self, x: f64, round: fn(f64) -> f64) -> f64 {
        if x.is_finite() {
            round(x / self.ulp(x)) * self.ulp(x)
        } else {
            x
        }
    }

    /// The type's name in GLSL.
    pub fn glsl(self) -> String {
        match self {
            Self::Bool => "bool".into(),
            Self::Uint(width) => format!("uint{width}_t"),
            Self::Sint(width) => format!("int{width}_t"),
            Self::Float(width) => format!("float{width}_t"),
        }
    }

    /// GLSL for the value of this type that has the low bits of the integer `bits`.
    pub fn glsl_from_bits(self, bits: &str) -> String {
        match self {
            Self::Bool => format!("(({bits} & 1) != 0)"),
            Self::Float(16) => format!("uint16BitsToFloat16(uint16_t({bits}))"),
            Self::Float(32) => format!("uintBitsToFloat(uint({bits}))"),
            Self::Float(_) => format!("uint64BitsToDouble(uint64_t({bits}))"),
            _ => format!("{}({bits})", self.glsl()),
        }
    }

    /// GLSL for the bits of `value`, as a `uint64_t`.
    pub fn glsl_to_bits(self, value: &str) -> String {
        let function = match self {
            Self::Bool => "uint",
            Self::Float(16) => "float16BitsToUint16",
            Self::Float(32) => "floatBitsToUint",
            Self::Float(_) => "doubleBitsToUint64",
            _ => &Self::Uint(self.width()).glsl(),
        };
        format!("uint64_t({function}({value}))")
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Uint(width) => write!(f, "u{width}"),
            Self::Sint(width) => write!(f, "i{width}"),
            Self::Float(width) => write!(f, "f{width}"),
        }
    }
}

/// A scalar's bits, extended with zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub ty: Scalar,
    pub bits: u64,
}

impl Value {
    pub fn unsigned(self) -> i128 {
        self.bits.into()
    }

    pub fn signed(self) -> i128 {
        let spare = 128 - self.ty.width();
        self.unsigned() << spare >> spare
    }

    /// The integer, read with its type's signedness.
    pub fn integer(self) -> i128 {
        if matches!(self.ty, Scalar::Sint(_)) {
            self.signed()
        } else {
            self.unsigned()
        }
    }

    pub fn float(self) -> f64 {
        match self.ty.width() {
            16 => f16::from_bits(self.bits as u16).to_f64(),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    pub fn is_denormal(self) -> bool {
        self.ty.is_float() && self.float() != 0.0 && self.float().abs() < self.ty.smallest_normal()
    }

    /// The bytes that hold the value in memory.
    pub fn bytes(self) -> Vec<u8> {
        let width = if self.ty == Scalar::Bool {
            32
        } else {
            self.ty.width()
        };
        self.bits.to_le_bytes()[..width as usize / 8].to_vec()
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.ty.is_float() {
            write!(f, "{:?} ({:#x})", self.float(), self.bits)
        } else {
            write!(f, "{:#x}", self.bits)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Scalar::{Float, Uint};

    #[test]
    fn halves_are_rounded_once() {
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(Float(16).number(tie).bits, 0x3c00);
        assert_eq!(Float(16).number(tie.next_up()).bits, 0x3c01);
        assert_eq!(Float(16).number(65520.0).bits, 0x7c00);
    }

    #[test]
    fn narrow_integers_wrap_and_extend() {
        let value = Uint(8).wrap(0x1ff);
        assert_eq!((value.unsigned(), value.signed()), (255, -1));
    }
}
