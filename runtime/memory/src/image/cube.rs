//! The geometry of cube maps.

use hornito_ir::CUBE_FACES;

/// A face of a cube: its layer, from 0 (+X) to 5 (-Z).
#[derive(Clone, Copy, Default)]
pub(super) struct Face(pub u32);

/// For each face, the axis and sign of its s direction, its t direction and its outward normal.
const AXES: [[(usize, f32); 3]; CUBE_FACES as usize] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

impl Face {
    /// The face that `direction` points at. On an edge, Z wins over Y and Y over X.
    pub(crate) fn toward(direction: [f32; 3]) -> Self {
        let [x, y, z] = direction.map(f32::abs);
        let axis = if z >= x && z >= y {
            2
        } else if y >= x {
            1
        } else {
            0
        };
        // Each axis has its positive face, and then its negative one.
        Self(axis as u32 * 2 + u32::from(direction[axis] < 0.0))
    }

    /// Where `direction` meets this face, from 0 to 1 along s and t.
    pub(crate) fn project(self, direction: [f32; 3]) -> [f32; 2] {
        let [s, t, normal] = self.local(direction);
        [s, t].map(|x| 0.5 * x / normal + 0.5)
    }

    /// The derivative of [`Self::project`], given that of `direction`.
    pub(crate) fn project_derivative(self, direction: [f32; 3], derivative: [f32; 3]) -> [f32; 2] {
        let [s, t, normal] = self.local(direction);
        let [ds, dt, dnormal] = self.local(derivative);
        [(s, ds), (t, dt)].map(|(x, dx)| 0.5 * (normal * dx - x * dnormal) / (normal * normal))
    }

    /// The texel of the neighbouring face that stands for `texel`, which lies one step beyond an
    /// edge of this one.
    pub(crate) fn across_edge(self, texel: [i32; 2], size: u32) -> (Self, [u32; 2]) {
        // In half texels from the cube's centre, every number here is a small integer.
        let side = size as f32;
        let [s, t] = texel.map(|index| 2.0 * index as f32 + 1.0 - side);
        let mut direction = [0.0; 3];
        for ((axis, sign), value) in AXES[self.0 as usize].into_iter().zip([s, t, side]) {
            direction[axis] = sign * value;
        }
        let face = Self::toward(direction);
        let [s, t, _] = face.local(direction);
        (
            face,
            [s, t].map(|x| (((x + side) / 2.0) as u32).min(size.saturating_sub(1))),
        )
    }

    /// `vector` along this face's s, t and normal.
    fn local(self, vector: [f32; 3]) -> [f32; 3] {
        AXES[self.0 as usize].map(|(axis, sign)| sign * vector[axis])
    }
}
