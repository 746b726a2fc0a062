//! Exponentials, logarithms and trigonometry, as formulas without branches.
//!
//! Only exactly rounded operations are used, so every processor and both engines give the same
//! bits.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI, SQRT_2};

use super::formula::{Term, Word};
use super::narrow::{FNegMulAdd, IAdd, ISub, SLess, SShr, SToF32, Shl, Xor};

/// Adding this to a whole number of at most 22 bits leaves the number in the low bits of the sum.
const INTEGER_BITS: f32 = 1.5 * (1u32 << 23) as f32;
/// What `LN_2` lacks of the true value.
const LN_2_REST: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;

/// Evaluates a polynomial whose coefficients start with the highest power's.
#[inline(always)]
fn polynomial<T: Term, const N: usize>(x: Word<T>, coefficients: [f32; N]) -> Word<T> {
    let mut sum = x.constant(coefficients[0]);
    let mut next = 1;
    while next < N {
        sum = sum.mul_add(x, coefficients[next]);
        next += 1;
    }
    sum
}

/// `x * factor` rounded to a whole number, as a float and as an integer.
#[inline(always)]
fn nearest<T: Term>(x: Word<T>, factor: f32) -> (Word<T>, Word<T>) {
    let biased = x.mul_add(factor, INTEGER_BITS);
    (biased - INTEGER_BITS, biased.binary::<ISub>(INTEGER_BITS))
}

/// `(e^r - 1) / r` for `|r| <= ln(2) / 2`, from the Taylor series.
#[inline(always)]
fn exp_slope<T: Term>(r: Word<T>) -> Word<T> {
    polynomial(
        r,
        [
            1.0 / 5040.0,
            1.0 / 720.0,
            1.0 / 120.0,
            1.0 / 24.0,
            1.0 / 6.0,
            0.5,
            1.0,
        ],
    )
}

#[inline(always)]
fn power_of_two<T: Term>(exponent: Word<T>) -> Word<T> {
    exponent.binary::<IAdd>(127).binary::<Shl>(23)
}

/// `e^r * 2^n`. The scaling takes two steps, so that it overflows and underflows properly.
#[inline(always)]
fn scaled_exp<T: Term>(r: Word<T>, n: Word<T>) -> Word<T> {
    let half = n.binary::<SShr>(1);
    exp_slope(r).mul_add(r, 1.0) * power_of_two(half) * power_of_two(n.binary::<ISub>(half))
}

/// Splits `x` into `r + n * ln(2)`.
#[inline(always)]
fn reduce_by_ln_2<T: Term>(x: Word<T>) -> (Word<T>, Word<T>) {
    let (whole, n) = nearest(x, LOG2_E);
    (whole.mul_add(-LN_2_REST, whole.mul_add(-LN_2, x)), n)
}

#[inline(always)]
pub fn exp<T: Term>(x: Word<T>) -> Word<T> {
    let (r, n) = reduce_by_ln_2(x.clamp(-110.0, 90.0));
    scaled_exp(r, n)
}

#[inline(always)]
pub fn exp2<T: Term>(x: Word<T>) -> Word<T> {
    let x = x.clamp(-160.0, 130.0);
    let (whole, n) = nearest(x, 1.0);
    scaled_exp((x - whole) * LN_2, n)
}

#[inline(always)]
pub fn tanh<T: Term>(x: Word<T>) -> Word<T> {
    // Through e^2x - 1, which loses nothing near zero.
    let (r, n) = reduce_by_ln_2((x * 2.0).clamp(-20.0, 20.0));
    let scale = power_of_two(n);
    let grown = (exp_slope(r) * r).mul_add(scale, scale - 1.0);
    (grown / (grown + 2.0)).copysign(x)
}

/// For a positive finite `x = m * 2^e` with `m` near 1: `ln(m)` and `e`.
#[inline(always)]
fn log_parts<T: Term>(x: Word<T>) -> (Word<T>, Word<T>) {
    let is_tiny = x.constant(f32::MIN_POSITIVE).exceeds(x);
    let normal = is_tiny.select(x * 16_777_216.0, x);
    let exponent = normal.binary::<ISub>(FRAC_1_SQRT_2).binary::<SShr>(23);
    let f = normal.binary::<ISub>(exponent.binary::<Shl>(23)) - 1.0;
    // ln(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f.
    let s = f / (f + 2.0);
    let square = s * s;
    let series = polynomial(square, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0]);
    let tail = series.ternary::<FNegMulAdd>(square, f);
    (
        s.ternary::<FNegMulAdd>(tail, f),
        exponent
            .binary::<ISub>(is_tiny.select(24, 0))
            .unary::<SToF32>(),
    )
}

#[inline(always)]
fn with_log_limits<T: Term>(x: Word<T>, logarithm: Word<T>) -> Word<T> {
    let finite = x
        .exceeds(0.0)
        .select(logarithm, x.equals(0.0).select(f32::NEG_INFINITY, f32::NAN));
    x.equals(f32::INFINITY).select(x, finite)
}

#[inline(always)]
pub fn log<T: Term>(x: Word<T>) -> Word<T> {
    let (fraction, exponent) = log_parts(x);
    with_log_limits(
        x,
        exponent.mul_add(LN_2, exponent.mul_add(LN_2_REST, fraction)),
    )
}

#[inline(always)]
pub fn log2<T: Term>(x: Word<T>) -> Word<T> {
    let (fraction, exponent) = log_parts(x);
    with_log_limits(x, fraction.mul_add(LOG2_E, exponent))
}

/// A negative base is undefined in SPIR-V, and gives NaN as it does on GPUs.
#[inline(always)]
pub fn pow<T: Term>(x: Word<T>, y: Word<T>) -> Word<T> {
    let power = exp2(y * log2(x));
    y.equals(0.0).select(1.0, power)
}

/// `sin(x - half_turns * pi)`, negated if `n` is odd. Accurate while `|x|` is below a million or
/// so.
#[inline(always)]
fn reduced_sin<T: Term>(x: Word<T>, half_turns: Word<T>, n: Word<T>) -> Word<T> {
    const PI_REST: f64 = std::f64::consts::PI - PI as f64;
    const PI_LAST: f32 = (PI_REST - PI_REST as f32 as f64) as f32;
    let r = half_turns.mul_add(
        -PI_LAST,
        half_turns.mul_add(-PI_REST as f32, half_turns.mul_add(-PI, x)),
    );
    let r = r.clamp(-2.0, 2.0);
    let square = r * r;
    let series = [
        1.0 / 6_227_020_800.0,
        -1.0 / 39_916_800.0,
        1.0 / 362_880.0,
        -1.0 / 5040.0,
        1.0 / 120.0,
        -1.0 / 6.0,
    ];
    (polynomial(square, series) * square)
        .mul_add(r, r)
        .clamp(-1.0, 1.0)
        .binary::<Xor>(n.binary::<Shl>(31))
}

#[inline(always)]
pub fn sin<T: Term>(x: Word<T>) -> Word<T> {
    let (whole, n) = nearest(x, FRAC_1_PI);
    reduced_sin(x, whole, n)
}

#[inline(always)]
pub fn cos<T: Term>(x: Word<T>) -> Word<T> {
    let (whole, n) = nearest(x.mul_add(FRAC_1_PI, 0.5), 1.0);
    reduced_sin(x, whole - 0.5, n)
}

#[inline(always)]
pub fn atan2<T: Term>(y: Word<T>, x: Word<T>) -> Word<T> {
    let rise = y.abs();
    let run = x.abs();
    let is_steep = rise.exceeds(run);
    let small = is_steep.select(run, rise);
    let large = is_steep.select(rise, run);
    let t = small
        .equals(large)
        .select(small.equals(0.0).select(0.0, 1.0), small / large);
    // Above tan(pi / 8), turn by pi / 4, so that the Taylor series converges quickly.
    let is_turned = t.exceeds(SQRT_2 - 1.0);
    let t = is_turned.select((t - 1.0) / (t + 1.0), t);
    let square = t * t;
    let series = [
        1.0 / 17.0,
        -1.0 / 15.0,
        1.0 / 13.0,
        -1.0 / 11.0,
        1.0 / 9.0,
        -1.0 / 7.0,
        1.0 / 5.0,
        -1.0 / 3.0,
    ];
    let angle =
        (polynomial(square, series) * square).mul_add(t, t) + is_turned.select(PI / 4.0, 0.0);
    let angle = is_steep.select(x.constant(FRAC_PI_2) - angle, angle);
    x.binary::<SLess>(0)
        .select(x.constant(PI) - angle, angle)
        .copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Function = fn(Word<u32>) -> Word<u32>;

    /// The largest error, in units in the last place, over a sweep of the floats within `limit`.
    fn worst_error(ours: Function, exact: fn(f64) -> f64, limit: f32) -> f64 {
        let inputs = (0..=u32::MAX)
            .step_by(40_009)
            .map(f32::from_bits)
            .filter(|x| x.abs() <= limit);
        let errors = inputs.map(|x| {
            let got = f32::from_bits(ours(Word(x.to_bits())).0);
            let want = exact(x.into());
            let rounded = want as f32;
            if !rounded.is_finite() {
                return if got == rounded || (got.is_nan() && rounded.is_nan()) {
                    0.0
                } else {
                    f64::MAX
                };
            }
            let ulp = f64::from(rounded.abs().next_up()) - f64::from(rounded.abs());
            if got.is_nan() {
                f64::MAX
            } else {
                (f64::from(got) - want).abs() / ulp
            }
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn transcendentals_stay_within_three_units_in_the_last_place() {
        type Case = (&'static str, Function, fn(f64) -> f64, f32);
        let cases: [Case; 9] = [
            ("exp", exp, f64::exp, f32::MAX),
            ("exp2", exp2, f64::exp2, f32::MAX),
            ("log", log, f64::ln, f32::MAX),
            ("log2", log2, f64::log2, f32::MAX),
            ("sin", sin, f64::sin, 1e5),
            ("cos", cos, f64::cos, 1e5),
            ("tanh", tanh, f64::tanh, f32::MAX),
            ("atan", |y| atan2(y, y.constant(1.0)), f64::atan, f32::MAX),
            (
                "atan2",
                |x| atan2(x.constant(-3.0), x),
                |x| (-3f64).atan2(x),
                f32::MAX,
            ),
        ];
        for (name, ours, exact, limit) in cases {
            let error = worst_error(ours, exact, limit);
            assert!(error <= 3.0, "{name} is off by {error}");
        }
    }
}
