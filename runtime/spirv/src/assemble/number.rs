//! Literal numbers, with the bits that `spirv-as` gives them.

use std::fmt;

use rspirv::spirv::FPEncoding;

/// The type that a literal is read as.
#[derive(Clone, Copy, Debug)]
pub(super) enum LiteralType {
    Integer {
        width: u32,
        signed: bool,
    },
    /// The widths of the fields.
    Float {
        exponent: u32,
        fraction: u32,
    },
}

impl LiteralType {
    pub(crate) const WORD: Self = Self::Integer {
        width: 32,
        signed: false,
    };
    pub(crate) const SINGLE: Self = Self::Float {
        exponent: 8,
        fraction: 23,
    };

    /// The type that `OpTypeInt` declares with these operands.
    pub fn integer(operands: &[u32]) -> Option<Self> {
        let &[width @ 1..=64, signed] = operands else {
            return None;
        };
        Some(Self::Integer {
            width,
            signed: signed != 0,
        })
    }

    /// The type that `OpTypeFloat` declares with these operands.
    pub fn float(operands: &[u32]) -> Option<Self> {
        let width = *operands.first()?;
        let exponent = match (
            width,
            operands.get(1).and_then(|&it| FPEncoding::from_u32(it)),
        ) {
            (8, Some(FPEncoding::Float8E4M3EXT)) => 4,
            (8, Some(FPEncoding::Float8E5M2EXT)) | (16, None) => 5,
            (16, Some(FPEncoding::BFloat16KHR)) | (32, None) => 8,
            (64, None) => 11,
            _ => return None,
        };
        Some(Self::Float {
            exponent,
            fraction: width - exponent - 1,
        })
    }

    /// The type of a literal that has no context.
    pub(crate) fn guess(text: &str) -> Self {
        if text.contains('.') {
            Self::SINGLE
        } else {
            Self::Integer {
                width: 32,
                signed: text.starts_with('-'),
            }
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Integer { width, .. } => width,
            Self::Float { exponent, fraction } => 1 + exponent + fraction,
        }
    }

    /// The bits of `text`, sign-extended if the type is a signed integer.
    pub fn parse(self, text: &str) -> Option<u64> {
        let negative = text.starts_with('-');
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        digits
            .starts_with(|it: char| it.is_ascii_digit() || it == '.')
            .then_some(())?;
        let hexadecimal = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
        match self {
            Self::Integer { width, signed } => {
                let radix = if hexadecimal.is_some() {
                    16
                } else if digits.starts_with('0') {
                    8
                } else {
                    10
                };
                let size =
                    i128::from(u64::from_str_radix(hexadecimal.unwrap_or(digits), radix).ok()?);
                let value = if negative { -size } else { size };
                let half = 1 << (width - 1);
                // Hexadecimal digits give a signed integer's bits.
                let wraps = signed && hexadecimal.is_some() && (half..2 * half).contains(&value);
                let value = if wraps { value - 2 * half } else { value };
                (if signed { -half..half } else { 0..2 * half })
                    .contains(&value)
                    .then_some(value as u64)
            }
            Self::Float { exponent, fraction } => {
                let size = match hexadecimal {
                    Some(digits) => truncate(hexadecimal_float(digits)?, exponent, fraction),
                    None => decimal_float(digits, exponent, fraction)?,
                };
                Some(u64::from(negative) << (exponent + fraction) | size)
            }
        }
    }
}

impl fmt::Display for LiteralType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer {
                width,
                signed: true,
            } => write!(out, "a signed integer of {width} bits"),
            Self::Integer {
                width,
                signed: false,
            } => write!(out, "an unsigned integer of {width} bits"),
            Self::Float { .. } => write!(out, "a float of {} bits", self.width()),
        }
    }
}

/// A significand, and the power of two that it is multiplied by.
struct Scaled {
    significand: u64,
    power: i64,
}

fn hexadecimal_float(text: &str) -> Option<Scaled> {
    let (digits, power) = text.split_once(['p', 'P'])?;
    let (whole, part) = digits.split_once('.').unwrap_or((digits, ""));
    let mut significand = 0u64;
    let mut power = i64::from(power.parse::<i32>().ok()?) - 4 * part.len() as i64;
    for digit in whole.chars().chain(part.chars()) {
        match (significand >> 60, digit.to_digit(16)?) {
            (0, digit) => significand = significand << 4 | u64::from(digit),
            _ => power += 4,
        }
    }
    (whole.len() + part.len() > 0).then_some(Scaled { significand, power })
}

/// Floats narrower than 32 bits are rounded to 32 and then towards zero. One that is too large is
/// refused.
fn decimal_float(text: &str, exponent: u32, fraction: u32) -> Option<u64> {
    if exponent == 11 {
        return text
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite())
            .map(f64::to_bits);
    }
    let (significand, power) = libm::frexpf(text.parse().ok().filter(|it: &f32| it.is_finite())?);
    let scaled = Scaled {
        significand: libm::ldexpf(significand, 24) as u64,
        power: i64::from(power) - 24,
    };
    let bits = truncate(scaled, exponent, fraction);
    let infinity = ((1 << exponent) - 1) << fraction;
    // The format with four bits of exponent has no infinity, and only its last value is a NaN.
    let is_finite = if exponent == 4 {
        power <= 9 && bits < 0x7f
    } else {
        bits < infinity
    };
    is_finite.then_some(bits)
}

/// Rounds towards zero. The exponent past the greatest one spells infinities and NaNs, and any
/// beyond it infinity.
fn truncate(Scaled { significand, power }: Scaled, exponent: u32, fraction: u32) -> u64 {
    let Some(top) = significand.checked_ilog2() else {
        return 0;
    };
    let greatest = (1i64 << exponent) - 1;
    let biased = power + i64::from(top) + greatest / 2;
    if biased > greatest {
        return (greatest as u64) << fraction;
    }
    let normal = significand << (63 - top) >> (63 - fraction);
    // A normal number's leading 1 is added to its exponent field.
    if biased > 0 {
        ((biased as u64 - 1) << fraction) + normal
    } else {
        normal >> (1 - biased).min(63)
    }
}
