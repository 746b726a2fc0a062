//! The arithmetic behind the op table, written without branches or calls so that loops over it vectorise.
//!
//! Only exactly rounded operations are used, so every processor gives the same bits.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, LN_2, LOG2_E, PI};

use half::f16;

pub(super) trait Arithmetic {
    fn multiply_high(self, other: Self) -> Self;
    /// Rounds towards zero. A zero divisor sets every bit, and overflow wraps.
    fn divide(self, divisor: Self) -> Self;
}

/// Adding this to a whole number of at most 51 bits leaves the number in the low bits of the sum.
const INTEGER_BITS_F64: f64 = 1.5 * (1u64 << 52) as f64;
const INTEGER_BITS_F32: f32 = 1.5 * (1u32 << 23) as f32;

macro_rules! arithmetic {
    ($($int:ty, $double:ty, |$a:ident, $b:ident| $quotient:expr;)*) => {$(
        impl Arithmetic for $int {
            #[inline(always)]
            fn multiply_high(self, other: Self) -> Self {
                ((<$double>::from(self) * <$double>::from(other)) >> Self::BITS) as Self
            }

            #[inline(always)]
            fn divide(self, divisor: Self) -> Self {
                let ($a, $b) = (self, divisor);
                if divisor == 0 { !0 } else { $quotient }
            }
        }
    )*};
}

// Processors divide vectors of doubles but not of integers, and a double holds a 32-bit quotient exactly.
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
pub(super) fn dot_bytes(a: u32, is_a_signed: bool, b: u32, is_b_signed: bool) -> u32 {
    let product = |shift: u32| {
        let byte =
            |word: u32, is_signed| if is_signed { (word << shift) as i32 >> 24 } else { (word << shift >> 24) as i32 };
        byte(a, is_a_signed) * byte(b, is_b_signed)
    };
    (product(0) + product(8) + product(16) + product(24)) as u32
}

pub(super) trait Real: Sized {
    fn to_u32(self) -> u32;
    fn to_i32(self) -> i32;
    /// `self * 2^exponent`.
    fn scale(self, exponent: i32) -> Self;
    /// The significand in [0.5, 1) and the exponent.
    fn split(self) -> (Self, i32);
}

impl Real for f32 {
    #[inline(always)]
    fn to_u32(self) -> u32 {
        const TOP: f32 = 2_147_483_648.0;
        let low = if self >= TOP { self - TOP } else { self }.to_i32().max(0) as u32;
        if self >= TOP { low | 1 << 31 } else { low }
    }

    #[inline(always)]
    fn to_i32(self) -> i32 {
        let fits = self.abs() < 2_147_483_648.0;
        // SAFETY: the operand is finite and within the range of `i32`. A plain cast would not vectorise.
        let exact = unsafe { if fits { self } else { 0.0 }.to_int_unchecked::<i32>() };
        let limit = if self > 0.0 { i32::MAX } else { 0 } | if self < 0.0 { i32::MIN } else { 0 };
        if fits { exact } else { limit }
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
        if self == 0.0 { (0f64.copysign(self), 0) } else { libm::frexp(self) }
    }
}

#[inline(always)]
pub(super) fn from_half(bits: u32) -> f32 {
    f16::from_bits(bits as u16).to_f32_const()
}

#[inline(always)]
pub(super) fn to_half(value: f32) -> u32 {
    f16::from_f32_const(value).to_bits().into()
}

/// Narrows so that a second rounding, to fewer bits, gives what one rounding would.
#[inline(always)]
pub(super) fn round_to_odd(value: f64) -> f32 {
    const DROPPED: u64 = (1 << 29) - 1;
    let bits = value.to_bits();
    f64::from_bits(bits & !DROPPED | u64::from(bits & DROPPED != 0) << 29) as f32
}

/// Evaluates a polynomial whose coefficients start with the highest power's.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    let mut next = 1;
    while next < N {
        sum = sum.mul_add(x, coefficients[next]);
        next += 1;
    }
    sum
}

/// `x * factor` rounded to a whole number, as a float and as an integer.
#[inline(always)]
fn nearest(x: f32, factor: f32) -> (f32, i32) {
    let biased = x.mul_add(factor, INTEGER_BITS_F32);
    (biased - INTEGER_BITS_F32, biased.to_bits().wrapping_sub(INTEGER_BITS_F32.to_bits()) as i32)
}

/// `(e^r - 1) / r` for `|r| <= ln(2) / 2`, from the Taylor series.
#[inline(always)]
fn exp_slope(r: f32) -> f32 {
    polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0])
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

/// `e^r * 2^n`. The scaling takes two steps, so that it overflows and underflows properly.
#[inline(always)]
fn scaled_exp(r: f32, n: i32) -> f32 {
    exp_slope(r).mul_add(r, 1.0) * power_of_two(n >> 1) * power_of_two(n.wrapping_sub(n >> 1))
}

/// What `LN_2` lacks of the true value.
const LN_2_REST: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;

/// Splits `x` into `r + n * ln(2)`.
#[inline(always)]
fn reduce_by_ln_2(x: f32) -> (f32, i32) {
    let (whole, n) = nearest(x, LOG2_E);
    (whole.mul_add(-LN_2_REST, whole.mul_add(-LN_2, x)), n)
}

#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    let (r, n) = reduce_by_ln_2(x.clamp(-110.0, 90.0));
    scaled_exp(r, n)
}

#[inline(always)]
pub(super) fn exp2(x: f32) -> f32 {
    let x = x.clamp(-160.0, 130.0);
    let (whole, n) = nearest(x, 1.0);
    scaled_exp((x - whole) * LN_2, n)
}

#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    // Through e^2x - 1, which loses nothing near zero.
    let (r, n) = reduce_by_ln_2((2.0 * x).clamp(-20.0, 20.0));
    let scale = power_of_two(n);
    let grown = (exp_slope(r) * r).mul_add(scale, scale - 1.0);
    (grown / (grown + 2.0)).copysign(x)
}

/// For a positive finite `x = m * 2^e` with `m` near 1: `ln(m)` and `e`.
#[inline(always)]
fn log_parts(x: f32) -> (f32, f32) {
    let tiny = x < f32::MIN_POSITIVE;
    let bits = if tiny { x * 16_777_216.0 } else { x }.to_bits();
    let exponent = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let f = f32::from_bits(bits.wrapping_sub((exponent << 23) as u32)) - 1.0;
    // ln(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f.
    let s = f / (2.0 + f);
    let tail = polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0]).mul_add(s * s, -f);
    (s.mul_add(tail, f), (exponent - if tiny { 24 } else { 0 }) as f32)
}

#[inline(always)]
fn with_log_limits(x: f32, logarithm: f32) -> f32 {
    let limit = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    let finite = if x > 0.0 { logarithm } else { limit };
    if x == f32::INFINITY { x } else { finite }
}

#[inline(always)]
pub(super) fn log(x: f32) -> f32 {
    let (fraction, exponent) = log_parts(x);
    with_log_limits(x, exponent.mul_add(LN_2, exponent.mul_add(LN_2_REST, fraction)))
}

#[inline(always)]
pub(super) fn log2(x: f32) -> f32 {
    let (fraction, exponent) = log_parts(x);
    with_log_limits(x, fraction.mul_add(LOG2_E, exponent))
}

/// A negative base is undefined in SPIR-V, and gives NaN as it does on GPUs.
#[inline(always)]
pub(super) fn pow(x: f32, y: f32) -> f32 {
    let power = exp2(y * log2(x));
    if y == 0.0 { 1.0 } else { power }
}

/// `sin(x - half_turns * pi)`, negated if `n` is odd. Accurate while `|x|` is below a million or so.
#[inline(always)]
fn reduced_sin(x: f32, half_turns: f32, n: i32) -> f32 {
    const PI_REST: f64 = std::f64::consts::PI - PI as f64;
    const PI_LAST: f32 = (PI_REST - PI_REST as f32 as f64) as f32;
    let r = half_turns.mul_add(-PI_LAST, half_turns.mul_add(-PI_REST as f32, half_turns.mul_add(-PI, x)));
    let r = r.clamp(-2.0, 2.0);
    let series = [1.0 / 6_227_020_800.0, -1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0];
    let sine = (polynomial(r * r, series) * (r * r)).mul_add(r, r).clamp(-1.0, 1.0);
    f32::from_bits(sine.to_bits() ^ (n as u32) << 31)
}

#[inline(always)]
pub(super) fn sin(x: f32) -> f32 {
    let (whole, n) = nearest(x, FRAC_1_PI);
    reduced_sin(x, whole, n)
}

#[inline(always)]
pub(super) fn cos(x: f32) -> f32 {
    let (whole, n) = nearest(x.mul_add(FRAC_1_PI, 0.5), 1.0);
    reduced_sin(x, whole - 0.5, n)
}

#[inline(always)]
pub(super) fn atan2(y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let equal = if small == 0.0 { 0.0 } else { 1.0 };
    let t = if small == large { equal } else { small / large };
    // Above tan(pi / 8), turn by pi / 4, so that the Taylor series converges quickly.
    let turned = t > std::f32::consts::SQRT_2 - 1.0;
    let t = if turned { (t - 1.0) / (t + 1.0) } else { t };
    let series = [1.0 / 17.0, -1.0 / 15.0, 1.0 / 13.0, -1.0 / 11.0, 1.0 / 9.0, -1.0 / 7.0, 1.0 / 5.0, -1.0 / 3.0];
    let angle = (polynomial(t * t, series) * (t * t)).mul_add(t, t) + if turned { PI / 4.0 } else { 0.0 };
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    if x.is_sign_negative() { PI - angle } else { angle }.copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The largest error, in units in the last place, over a sweep of the floats within `limit`.
    fn worst_error(ours: fn(f32) -> f32, exact: fn(f64) -> f64, limit: f32) -> f64 {
        let inputs = (0..=u32::MAX).step_by(40_009).map(f32::from_bits).filter(|x| x.abs() <= limit);
        let errors = inputs.map(|x| {
            let (got, want) = (ours(x), exact(x.into()));
            let rounded = want as f32;
            if !rounded.is_finite() {
                return if got == rounded || (got.is_nan() && rounded.is_nan()) { 0.0 } else { f64::MAX };
            }
            let ulp = f64::from(rounded.abs().next_up()) - f64::from(rounded.abs());
            if got.is_nan() { f64::MAX } else { (f64::from(got) - want).abs() / ulp }
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn transcendentals_stay_within_three_units_in_the_last_place() {
        type Case = (&'static str, fn(f32) -> f32, fn(f64) -> f64, f32);
        let cases: [Case; 9] = [
            ("exp", exp, f64::exp, f32::MAX),
            ("exp2", exp2, f64::exp2, f32::MAX),
            ("log", log, f64::ln, f32::MAX),
            ("log2", log2, f64::log2, f32::MAX),
            ("sin", sin, f64::sin, 1e5),
            ("cos", cos, f64::cos, 1e5),
            ("tanh", tanh, f64::tanh, f32::MAX),
            ("atan", |y| atan2(y, 1.0), f64::atan, f32::MAX),
            ("atan2", |x| atan2(-3.0, x), |x| (-3f64).atan2(x), f32::MAX),
        ];
        for (name, ours, exact, limit) in cases {
            let error = worst_error(ours, exact, limit);
            assert!(error <= 3.0, "{name} is off by {error}");
        }
    }

    #[test]
    fn conversions_to_integers_saturate_like_casts() {
        for x in (0..=u32::MAX).step_by(65_536).map(f32::from_bits) {
            assert_eq!((x.to_u32(), x.to_i32()), (x as u32, x as i32), "{x}");
        }
    }

    #[test]
    fn division_through_doubles_is_exact() {
        let edges = [1, 2, 3, 7, 0xffff, 0x1_0001, 0x7fff_ffff, 0x8000_0000, 0xffff_fffe, u32::MAX];
        for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
            assert_eq!(a.divide(b), a / b);
            assert_eq!((a as i32).divide(b as i32), (a as i32).wrapping_div(b as i32));
        }
    }
}
