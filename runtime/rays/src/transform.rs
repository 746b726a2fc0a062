//! Affine maps, as Vulkan gives them.

use std::array::from_fn;

use crate::bounds::{Bounds, Vector};

/// Three rows, each of which ends in its translation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transform(pub [[f32; 4]; 3]);

pub(crate) fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|axis| {
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        a[next] * b[last] - a[last] * b[next]
    })
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Transform {
    #[inline(always)]
    pub fn from_words(words: [u32; 12]) -> Self {
        Self(bytemuck::cast(words))
    }

    pub fn words(self) -> [u32; 12] {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> Vector {
        [self.0[0][column], self.0[1][column], self.0[2][column]]
    }

    #[inline(always)]
    pub fn translation(&self) -> Vector {
        self.column(3)
    }

    #[inline(always)]
    pub fn direction(&self, [x, y, z]: Vector) -> Vector {
        let along = |row: &[f32; 4]| row[0] * x + row[1] * y + row[2] * z;
        [along(&self.0[0]), along(&self.0[1]), along(&self.0[2])]
    }

    /// Rounds only once.
    pub fn point(&self, point: Vector) -> Vector {
        self.0.map(|row| {
            let [x, y, z, translation] = row.map(f64::from);
            (dot([x, y, z], point.map(f64::from)) + translation) as f32
        })
    }

    /// The box around the image of `bounds`.
    pub fn bounds(&self, bounds: &Bounds) -> Bounds {
        let sides = [bounds.low, bounds.high];
        let corner = |number: usize| from_fn(|axis| sides[number >> axis & 1][axis]);
        Bounds::around((0..8).map(|number| self.point(corner(number))))
    }

    /// Gives `None` unless there is an inverse, and it is finite.
    pub fn inverse(&self) -> Option<Self> {
        let [x, y, z, translation] = from_fn(|column| self.column(column).map(f64::from));
        let determinant = dot(cross(x, y), z);
        let rows = [cross(y, z), cross(z, x), cross(x, y)].map(|row| {
            let [a, b, c] = row.map(|it| it / determinant);
            [a, b, c, -dot([a, b, c], translation)].map(|it| it as f32)
        });
        let is_finite = rows.as_flattened().iter().all(|it| it.is_finite());
        is_finite.then_some(Self(rows))
    }
}
