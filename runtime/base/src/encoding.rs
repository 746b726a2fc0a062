//! The floats of machine learning, which are none of IEEE 754's formats.

/// What `OpTypeFloat` calls an encoding. Each has a sign, a biased exponent and a fraction, with
/// denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The upper half of a 32-bit float.
    BFloat16,
    /// It has no infinity. Only the magnitude with all bits set is a NaN.
    E4M3,
    /// The upper half of a 16-bit float.
    E5M2,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::BFloat16 => "bfloat16",
            Self::E4M3 => "float8e4m3",
            Self::E5M2 => "float8e5m2",
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::BFloat16 => 16,
            Self::E4M3 | Self::E5M2 => 8,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::BFloat16 => 7,
            Self::E4M3 => 3,
            Self::E5M2 => 2,
        }
    }

    /// The exponent field of 1.0.
    pub fn bias(self) -> u32 {
        (1 << (self.bits() - self.fraction_bits() - 2)) - 1
    }

    pub fn sign_bit(self) -> u32 {
        1 << (self.bits() - 1)
    }

    /// The bits of what a value that is too large becomes: infinity, or else NaN. Every smaller
    /// magnitude is finite.
    pub fn overflow(self) -> u32 {
        match self {
            Self::BFloat16 => 0x7f80,
            Self::E4M3 => 0x7f,
            Self::E5M2 => 0x7c,
        }
    }

    /// The bits of a quiet NaN.
    pub fn nan(self) -> u32 {
        self.overflow() | 1 << (self.fraction_bits() - 1)
    }

    /// The value with these bits.
    pub fn decode(self, bits: u32) -> f64 {
        let size = bits & (self.sign_bit() - 1);
        let magnitude = if size < self.overflow() {
            // A denormal has the scale of the least normal exponent, and no leading 1.
            let exponent = (size >> self.fraction_bits()).max(1);
            let significand = size - ((exponent - 1) << self.fraction_bits());
            f64::from(significand) * self.unit(exponent)
        } else if size == self.overflow() && self != Self::E4M3 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign_bit() == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    /// The bits of the nearest value, with ties to even.
    pub fn encode(self, value: f64) -> u32 {
        let sign = u32::from(value.is_sign_negative()) * self.sign_bit();
        if value.is_nan() {
            return sign | self.nan();
        }
        let magnitude = value.abs().min(2.0 * f64::from(f32::MAX));
        let power = (magnitude.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - (f64::MAX_EXP - 1);
        let exponent = (power + self.bias() as i32).max(1) as u32;
        let significand = (magnitude / self.unit(exponent)).round_ties_even() as u32;
        sign | (((exponent - 1) << self.fraction_bits()) + significand).min(self.overflow())
    }

    /// The distance between the values that have this exponent field.
    fn unit(self, exponent: u32) -> f64 {
        2f64.powi(exponent as i32 - (self.bias() + self.fraction_bits()) as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::Encoding::{self, BFloat16, E4M3, E5M2};

    #[test]
    fn two_encodings_are_the_upper_halves_of_wider_floats() {
        let is_same = |x: f64, y: f64| x.to_bits() == y.to_bits() || x.is_nan() && y.is_nan();
        for bits in 0..=0xffff {
            let wide = f32::from_bits(bits << 16);
            assert!(is_same(BFloat16.decode(bits), wide.into()), "{bits:#x}");
        }
        for bits in 0..=0xff {
            let wide = half::f16::from_bits(bits << 8);
            assert!(is_same(E5M2.decode(bits.into()), wide.into()), "{bits:#x}");
        }
    }

    #[test]
    fn e4m3_reaches_448_and_has_no_infinity() {
        let values = [0x01, 0x08, 0x38, 0x78, 0xfe].map(|bits| E4M3.decode(bits));
        assert_eq!(values, [1.0 / 512.0, 1.0 / 64.0, 1.0, 256.0, -448.0]);
        assert!(E4M3.decode(0x7f).is_nan());
        let bits = [464.0, 464.5, f64::NEG_INFINITY].map(|value| E4M3.encode(value));
        assert_eq!(bits, [0x7e, 0x7f, 0xff]);
    }

    #[test]
    fn encoding_rounds_to_the_nearest_and_ties_to_even() {
        for encoding in [BFloat16, E4M3, E5M2] {
            for bits in 1..Encoding::overflow(encoding) {
                let middle = (encoding.decode(bits - 1) + encoding.decode(bits)) / 2.0;
                let values = [middle.next_down(), middle, middle.next_up()];
                assert_eq!(
                    values.map(|it| encoding.encode(it)),
                    [bits - 1, bits & !1, bits]
                );
            }
        }
    }
}
