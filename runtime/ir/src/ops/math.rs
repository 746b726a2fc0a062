//! The arithmetic behind the op table, written without branches or calls so that loops over it
//! vectorise.
//!
//! Only exactly rounded operations are used, so every processor gives the same bits.

use half::f16;

pub(crate) trait Arithmetic {
    fn multiply_high(self, other: Self) -> Self;
    /// Rounds towards zero. A zero divisor sets every bit, and overflow wraps.
    fn divide(self, divisor: Self) -> Self;
}

/// Adding this to a whole number of at most 51 bits leaves the number in the low bits of the sum.
const INTEGER_BITS_F64: f64 = 1.5 * (1u64 << 52) as f64;

macro_rules! arithmetic {
    ($($int:ty, $double:ty, |$a:ident, $b:ident| $quotient:expr;)*) => {$(
        impl Arithmetic for $int {
            #[inline(always)]
            fn multiply_high(self, other: Self) -> Self {
                ((<$double>::from(self) * <$double>::from(other)) >> Self::BITS) as Self
            }

            #[inline(always)]
            fn divide(self, divisor: Self) -> Self {
let $a = self;
let $b = divisor;
                if divisor == 0 { !0 } else { $quotient }
            }
        }
    )*};
}

// Processors divide vectors of doubles but not of integers, and a double holds a 32-bit quotient
// exactly.
arithmetic! {
    u32, u64, |a, b| low_bits((f64::from(a) / f64::from(b)).trunc());
    i32, i64, |a, b| low_bits((f64::from(a) / f64::from(b)).trunc()) as i32;
    u64, u128, |a, b| a / b;
    i64, i128, |a, b| a.wrapping_div(b);
}

#[inline(always)]
fn low_bits(whole: f64) -> u32 {
    (whole + INTEGER_BITS_F64).to_bits() as u32
}

#[inline(always)]
pub(crate) fn dot_bytes(a: u32, is_a_signed: bool, b: u32, is_b_signed: bool) -> u32 {
    let product = |shift: u32| {
        let byte = |word: u32, is_signed| {
            if is_signed {
                (word << shift) as i32 >> 24
            } else {
                (word << shift >> 24) as i32
            }
        };
        byte(a, is_a_signed) * byte(b, is_b_signed)
    };
    (product(0) + product(8) + product(16) + product(24)) as u32
}

pub(crate) trait Real: Sized {
    fn to_u32(self) -> u32;
    fn to_i32(self) -> i32;
    /// `self * 2^exponent`.
    fn scale(self, exponent: i32) -> Self;
    /// The significand in [0.5, 1) and the exponent.
    fn split(self) -> (Self, i32);
}

/// The whole part of `x` modulo 2^32, for `|x|` up to 2^32. A cast would not vectorise.
///
/// Adding a large constant moves a number into the low bits of the sum. A float has too few bits
/// for 32 at once, so the upper and the lower half are moved apart.
#[inline(always)]
fn wrapping_truncate(x: f32) -> u32 {
    const LOWER: f32 = 1.5 * (1u32 << 23) as f32;
    // What is taken off here cancels the bits of `LOWER` in the final sum.
    const UPPER: f32 = LOWER * 65_536.0 - LOWER.to_bits() as f32;
    let whole = x.trunc();
    let upper = whole + UPPER;
    let lower = whole - (upper - (UPPER + LOWER));
    (upper.to_bits() << 16).wrapping_add(lower.to_bits())
}

impl Real for f32 {
    #[inline(always)]
    fn to_u32(self) -> u32 {
        const END: f32 = 4_294_967_296.0;
        // A NaN fails the comparison, and so becomes 0.
        let positive = if self > 0.0 { self } else { 0.0 };
        let clamped = if positive < END { positive } else { END };
        // `END` wraps to 0, which is one more than the largest result.
        wrapping_truncate(clamped).wrapping_sub((self >= END).into())
    }

    #[inline(always)]
    fn to_i32(self) -> i32 {
        const END: f32 = 2_147_483_648.0;
        let number = if self.is_nan() { 0.0 } else { self };
        let raised = if number > -END { number } else { -END };
        let clamped = if raised < END { raised } else { END };
        // `END` wraps to the least result, which is one more than the largest.
        wrapping_truncate(clamped).wrapping_sub((self >= END).into()) as i32
    }

    #[inline(always)]
    fn scale(self, exponent: i32) -> Self {
        (f64::from(self) * f64::from_bits(((exponent.clamp(-400, 400) + 1023) as u64) << 52)) as f32
    }

    fn split(self) -> (Self, i32) {
        let (significand, exponent) = f64::from(self).split();
        (significand as f32, exponent)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn to_u32(self) -> u32 {
        self as u32
    }

    #[inline(always)]
    fn to_i32(self) -> i32 {
        self as i32
    }

    fn scale(self, exponent: i32) -> Self {
        libm::scalbn(self, exponent)
    }

    fn split(self) -> (Self, i32) {
        // While denormals are flushed they equal zero, and `frexp` must not try to normalise them.
        if self == 0.0 {
            (0f64.copysign(self), 0)
        } else {
            libm::frexp(self)
        }
    }
}

#[inline(always)]
pub(crate) fn from_half(bits: u32) -> f32 {
    f16::from_bits(bits as u16).to_f32_const()
}

#[inline(always)]
pub(crate) fn to_half(value: f32) -> u32 {
    f16::from_f32_const(value).to_bits().into()
}

/// Narrows so that a second rounding, to fewer bits, gives what one rounding would.
#[inline(always)]
pub(crate) fn round_to_odd(value: f64) -> f32 {
    const DROPPED: u64 = (1 << 29) - 1;
    let bits = value.to_bits();
    f64::from_bits(bits & !DROPPED | u64::from(bits & DROPPED != 0) << 29) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_to_integers_saturate_like_casts() {
        for x in (0..=u32::MAX).step_by(65_536).map(f32::from_bits) {
            assert_eq!((x.to_u32(), x.to_i32()), (x as u32, x as i32), "{x}");
        }
    }

    #[test]
    fn conversions_to_integers_keep_the_low_bits() {
        for x in (0..=u32::MAX).step_by(40_009).map(f32::from_bits) {
            assert_eq!((x.to_u32(), x.to_i32()), (x as u32, x as i32), "{x}");
        }
    }

    #[test]
    fn division_through_doubles_is_exact() {
        let edges = [
            1,
            2,
            3,
            7,
            0xffff,
            0x1_0001,
            0x7fff_ffff,
            0x8000_0000,
            0xffff_fffe,
            u32::MAX,
        ];
        for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
            assert_eq!(a.divide(b), a / b);
            assert_eq!(
                (a as i32).divide(b as i32),
                (a as i32).wrapping_div(b as i32)
            );
        }
    }
}
