//! Where a ray meets one triangle or one box.
//!
//! The test for triangles is watertight. It follows Woop, Benthin and Wald (2013): the corners are
//! sheared so that the ray becomes an axis, and a shared corner lands on the same point for each of
//! its triangles. The side of an edge on which the ray passes is then found exactly. A ray that is
//! on the edge counts as slightly moved, so exactly one of the triangles around it is hit.

use wide::f32x4;

use crate::bounds::Vector;
use crate::layout::{Instance, Primitive, instance, primitive};
use crate::transform::Transform;

/// A box counts as met if the ray enters it by this multiple of the `t` at which it leaves. That
/// covers the rounding errors that grow with the distance.
pub(super) const SLACK: f32 = 1.0 + 16.0 * f32::EPSILON;

/// A ray in the space of one structure.
pub(super) struct Ray {
    pub origin: Vector,
    pub direction: Vector,
    /// One over each component of the direction.
    pub inverse: Vector,
    pub t_min: f32,
}

/// A point of the world, in the space of an instance. Taking the translation off first keeps the
/// digits of an instance that is far from the world's origin.
#[inline(always)]
pub(super) fn object_point(item: Instance<'_>, [x, y, z]: Vector) -> Vector {
    let centre = Transform::from_words(item.words(instance::TRANSFORM)).translation();
    object_direction(item, [x - centre[0], y - centre[1], z - centre[2]])
}

#[inline(always)]
pub(super) fn object_direction(item: Instance<'_>, direction: Vector) -> Vector {
    Transform::from_words(item.words(instance::INVERSE)).direction(direction)
}

impl Ray {
    /// Gives `None` unless it is finite. Such a ray meets nothing, but could visit every node.
    #[inline(always)]
    pub fn new(origin: Vector, direction: Vector, t_min: f32) -> Option<Self> {
        let is_finite = |[x, y, z]: Vector| x.is_finite() & y.is_finite() & z.is_finite();
        let [x, y, z] = direction;
        (is_finite(origin) && is_finite(direction)).then_some(Self {
            origin,
            direction,
            inverse: [1.0 / x, 1.0 / y, 1.0 / z],
            t_min,
        })
    }

    #[inline(always)]
    pub fn in_instance(&self, item: Instance<'_>) -> Option<Self> {
        let origin = object_point(item, self.origin);
        Self::new(origin, object_direction(item, self.direction), self.t_min)
    }

    /// Whether some point of the ray up to `t_max` is in the box, or on one of its sides.
    pub fn meets_box(&self, item: Primitive<'_>, t_max: f32) -> bool {
        let mut near = self.t_min;
        let mut far = t_max;
        for axis in 0..3 {
            let mut sides = item.words::<2>(primitive::coordinates(axis));
            if self.inverse[axis] < 0.0 {
                sides.reverse();
            }
            let [first, last] =
                sides.map(|side| (f32::from_bits(side) - self.origin[axis]) * self.inverse[axis]);
            // A ray that runs along a side gives NaN, which these two ignore.
            near = near.max(first);
            far = far.min(last);
        }
        near <= far * SLACK && near < f32::INFINITY
    }
}

/// Where a ray meets a triangle.
pub(super) struct Crossing {
    pub t: f32,
    pub barycentrics: [f32; 2],
    /// The corners run counter-clockwise as the ray sees them, in a right-handed space.
    pub is_front: bool,
}

/// The map that takes a ray to the third axis.
pub(super) struct Shear {
    /// The last is the one along which the ray moves fastest.
    axes: [usize; 3],
    /// In the order of `axes`.
    origin: Vector,
    slopes: [f32; 2],
    speed: f32,
}

/// A corner, as seen along the ray. The coordinates are singles, so their products are exact.
#[derive(Clone, Copy)]
struct Corner {
    x: f64,
    y: f64,
}

/// Twice the signed area between the ray and an edge, and whether that counts as negative.
#[inline(always)]
fn edge(from: Corner, to: Corner) -> (f64, bool) {
    let area = from.x * to.y - from.y * to.x;
    if area != 0.0 {
        return (area, area < 0.0);
    }
    // The sign if the ray moves a little along x, and far less along y.
    (
        area,
        if from.y != to.y {
            from.y < to.y
        } else {
            to.x < from.x
        },
    )
}

impl Shear {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let [x, y, z] = ray.direction;
        let axes = match (x.abs(), y.abs(), z.abs()) {
            (x, y, z) if x > y && x > z => [1, 2, 0],
            (_, y, z) if y > z => [2, 0, 1],
            _ => [0, 1, 2],
        };
        let [first, second, along] = axes;
        let speed = ray.direction[along];
        Self {
            axes,
            origin: [ray.origin[first], ray.origin[second], ray.origin[along]],
            slopes: [ray.direction[first] / speed, ray.direction[second] / speed],
            speed,
        }
    }

    /// Where the ray's line meets a triangle, at any `t`. That may be NaN.
    #[inline(always)]
    pub fn cross(&self, item: Primitive<'_>) -> Option<Crossing> {
        // The fourth lane holds another field of the item, and is ignored.
        let along = |axis: usize| {
            let row: f32x4 =
                bytemuck::cast(item.words::<4>(primitive::coordinates(self.axes[axis])));
            row - f32x4::splat(self.origin[axis])
        };
        let z = along(2);
        let x = (along(0) - z * f32x4::splat(self.slopes[0])).to_array();
        let y = (along(1) - z * f32x4::splat(self.slopes[1])).to_array();
        let corner = |number: usize| Corner {
            x: x[number].into(),
            y: y[number].into(),
        };
        let (weight_0, is_negative) = edge(corner(1), corner(2));
        let (weight_1, is_second_negative) = edge(corner(2), corner(0));
        let (weight_2, is_third_negative) = edge(corner(0), corner(1));
        if (is_negative != is_second_negative) | (is_negative != is_third_negative) {
            return None;
        }
        let z = z.to_array();
        let sum = weight_0 + weight_1 + weight_2;
        let depth =
            weight_0 * f64::from(z[0]) + weight_1 * f64::from(z[1]) + weight_2 * f64::from(z[2]);
        Some(Crossing {
            t: (depth / (sum * f64::from(self.speed))) as f32,
            barycentrics: [(weight_1 / sum).abs() as f32, (weight_2 / sum).abs() as f32],
            is_front: is_negative != (self.speed < 0.0),
        })
    }
}
