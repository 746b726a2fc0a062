//! Boxes whose sides are parallel to the axes.

use std::array::from_fn;

pub(crate) type Vector = [f32; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub low: Vector,
    pub high: Vector,
}

impl Bounds {
    /// No ray meets it, and joining it changes nothing.
    pub const EMPTY: Self = Self {
        low: [f32::INFINITY; 3],
        high: [f32::NEG_INFINITY; 3],
    };

    /// The triangle test moves a corner by a few rounding errors of the triangle's size. A box is
    /// widened by this share of its size, so that it holds all that the test could hit.
    const MARGIN: f32 = 8.0 * f32::EPSILON;

    #[inline(always)]
    pub fn of_point(point: Vector) -> Self {
        Self {
            low: point,
            high: point,
        }
    }

    pub fn around(points: impl IntoIterator<Item = Vector>) -> Self {
        let boxes = points.into_iter().map(Self::of_point);
        boxes.fold(Self::EMPTY, Self::join)
    }

    /// Keeps its own side where the other's is NaN.
    #[inline(always)]
    pub fn join(mut self, other: Self) -> Self {
        for axis in 0..3 {
            let (low, high) = (&mut self.low[axis], &mut self.high[axis]);
            *low = if other.low[axis] < *low {
                other.low[axis]
            } else {
                *low
            };
            *high = if other.high[axis] > *high {
                other.high[axis]
            } else {
                *high
            };
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        !(0..3).all(|axis| self.low[axis] <= self.high[axis])
    }

    #[inline(always)]
    pub fn extent(&self) -> Vector {
        from_fn(|axis| self.high[axis] - self.low[axis])
    }

    #[inline(always)]
    pub fn centre(&self) -> Vector {
        from_fn(|axis| self.low[axis] * 0.5 + self.high[axis] * 0.5)
    }

    /// Half of its surface, which is proportional to the chance that a ray meets it.
    #[inline(always)]
    pub fn area(&self) -> f32 {
        let [x, y, z] = self.extent();
        x * y + y * z + z * x
    }

    /// A finite box that has all of this one inside it, and none of it on a side.
    pub fn widened(&self) -> Self {
        let size = self.extent().into_iter().fold(0.0, f32::max);
        let margin = (size * Self::MARGIN).clamp(2.0 * f32::MIN_POSITIVE, f32::MAX);
        let finite = |side: f32| side.clamp(f32::MIN, f32::MAX);
        Self {
            low: self.low.map(|low| finite((low - margin).next_down())),
            high: self.high.map(|high| finite((high + margin).next_up())),
        }
    }
}
