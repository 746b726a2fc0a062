//! Interval arithmetic with the errors that Vulkan's "Precision of Individual Operations" allows.
//!
//! Doubles are held to the same number of units in the last place as singles, which is more than
//! Vulkan asks.

use std::f64::consts::PI;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::Expect;
use crate::harness::{Scalar, Value};

/// Every value that a calculation may give. The bounds are NaN where Vulkan promises nothing.
#[derive(Clone, Copy)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    ty: Scalar,
}

impl From<Value> for Interval {
    fn from(value: Value) -> Self {
        Self {
            low: value.float(),
            high: value.float(),
            ty: value.ty,
        }
    }
}

impl Interval {
    /// A correctly rounded constant of the same type.
    pub fn constant(self, x: f64) -> Self {
        self.spanning([x], 0.0, 0.0)
    }

    /// The interval that holds every value of `exact`, widened by `ulps` units in the last place
    /// and by `absolute`, and rounded outwards. If it reaches the denormals it also holds zero,
    /// since a driver may flush them.
    fn spanning(self, exact: impl IntoIterator<Item = f64>, ulps: f64, absolute: f64) -> Self {
        let ty = self.ty;
        // The host rounds doubles too.
        let ulps = if ty.width() == 64 { ulps + 1.0 } else { ulps };
        let mut low = f64::INFINITY;
        let mut high = f64::NEG_INFINITY;
        for x in exact {
            let error = ulps * ty.ulp(x) + absolute;
            if x.is_nan() || x.abs() + error > ty.largest_finite() {
                return self.only_if(false);
            }
            low = low.min(ty.quantize(x - error, f64::floor));
            high = high.max(ty.quantize(x + error, f64::ceil));
        }
        if low < ty.smallest_normal() && high > -ty.smallest_normal() {
            low = low.min(0.0);
            high = high.max(0.0);
        }
        Self { low, high, ty }
    }

    pub fn only_if(self, defined: bool) -> Self {
        if defined {
            self
        } else {
            Self {
                low: f64::NAN,
                high: f64::NAN,
                ..self
            }
        }
    }

    /// Applies a monotonic function that has the given error.
    pub fn map(self, function: impl Fn(f64) -> f64, ulps: f64) -> Self {
        self.spanning([function(self.low), function(self.high)], ulps, 0.0)
    }

    fn combine(self, other: Self, function: fn(f64, f64) -> f64, ulps: f64) -> Self {
        let corners = [self.low, self.high]
            .into_iter()
            .flat_map(|a| [function(a, other.low), function(a, other.high)]);
        self.spanning(corners, ulps, 0.0)
    }

    pub fn union(self, other: Self) -> Self {
        self.spanning([self.low, self.high, other.low, other.high], 0.0, 0.0)
    }

    fn by_width(self, half: f64, single: f64) -> f64 {
        if self.ty.width() == 16 { half } else { single }
    }

    fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn exponential(self, function: fn(f64) -> f64) -> Self {
        self.map(function, self.by_width(1.0, 3.0) + 2.0 * self.magnitude())
    }

    pub fn exp(self) -> Self {
        self.exponential(f64::exp)
    }

    pub fn logarithm(self, function: fn(f64) -> f64) -> Self {
        let near_one = self.high >= 0.5 && self.low <= 2.0;
        let (ulps, absolute) = if near_one {
            (0.0, self.by_width(-7.0, -21.0).exp2())
        } else {
            (3.0, 0.0)
        };
        self.spanning([function(self.low), function(self.high)], ulps, absolute)
    }

    pub fn ln(self) -> Self {
        self.logarithm(f64::ln)
    }

    pub fn inverse_sqrt(self) -> Self {
        self.map(|x| 1.0 / x.sqrt(), 2.0)
    }

    pub fn sqrt(self) -> Self {
        self.constant(1.0) / self.inverse_sqrt()
    }

    /// The sine or cosine of a single value.
    pub fn wave(self, function: fn(f64) -> f64) -> Self {
        self.spanning([function(self.low)], 0.0, self.by_width(-7.0, -11.0).exp2())
            .only_if(self.magnitude() <= PI)
    }

    pub fn atan2(self, x: Self) -> Self {
        let off_the_axes = x.low * x.high > 0.0 && (x.low > 0.0 || self.low * self.high > 0.0);
        self.combine(x, f64::atan2, self.by_width(5.0, 4096.0))
            .only_if(off_the_axes)
    }

    /// The range with `slack` times its width added on each side, or `None` if the result may be
    /// anything.
    pub fn expect(self, slack: f64) -> Option<Expect> {
        let margin = slack * (self.high - self.low);
        margin
            .is_finite()
            .then_some(Expect::Within(self.low - margin, self.high + margin))
    }
}

impl Neg for Interval {
    type Output = Self;
    fn neg(self) -> Self {
        Self {
            low: -self.high,
            high: -self.low,
            ..self
        }
    }
}

macro_rules! correctly_rounded {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for Interval {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.combine(other, f64::$method, 0.0)
            }
        }
    )*};
}

correctly_rounded!(Add::add, Sub::sub, Mul::mul);

impl Div for Interval {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let tiny = self.ty.smallest_normal();
        let in_range =
            (other.low >= tiny || other.high <= -tiny) && other.magnitude() <= tiny.recip();
        self.combine(other, f64::div, 2.5).only_if(in_range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn single(x: f64) -> Interval {
        Scalar::Float(32).number(x).into()
    }

    #[test]
    fn an_inexact_sum_may_round_either_way() {
        let sum = single(1.0) + single(1e-10);
        assert_eq!((sum.low, sum.high), (1.0, 1f32.next_up().into()));
    }

    #[test]
    fn nothing_is_expected_after_an_undefined_step() {
        assert!(
            (single(1.0) / single(0.0) + single(1.0))
                .expect(0.0)
                .is_none()
        );
    }
}
