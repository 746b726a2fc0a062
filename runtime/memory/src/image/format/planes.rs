//! Where the Y'CbCr formats keep their luma and their chroma.

use super::{Aspect, Format};

const RED: usize = 0;
const GREEN: usize = 1;
const BLUE: usize = 2;

/// How many chroma samples an image has, against its luma samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::image) enum Subsampling {
    /// As many: 4:4:4.
    Full,
    /// Half as many in each row: 4:2:2.
    HalfWidth,
    /// That, and half as many rows: 4:2:0.
    Quarter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::image) struct Arrangement {
    pub planes: u8,
    pub subsampling: Subsampling,
}

impl Format {
    /// Whether Vulkan samples it only through a Y'CbCr conversion.
    pub fn is_ycbcr(self) -> bool {
        self.arrangement.is_some()
    }

    /// The number of planes. Depth and stencil count as one.
    pub fn plane_count(self) -> u8 {
        self.arrangement.map_or(1, |it| it.planes)
    }

    /// Whether it has several planes.
    pub fn is_planar(self) -> bool {
        self.plane_count() > 1
    }

    /// Whether a block holds two texels, which share their chroma.
    pub(in crate::image) fn has_pairs(self) -> bool {
        !self.is_planar() && self.halved_axes()[0]
    }

    /// Whether chroma has half the resolution of luma along x, and along y.
    pub fn halved_axes(self) -> [bool; 2] {
        match self.arrangement.map(|it| it.subsampling) {
            None | Some(Subsampling::Full) => [false, false],
            Some(Subsampling::HalfWidth) => [true, false],
            Some(Subsampling::Quarter) => [true, true],
        }
    }

    /// The texels that `aspect` has in an image of this `extent`.
    pub fn extent_of(self, aspect: Aspect, mut extent: [u32; 3]) -> [u32; 3] {
        if matches!(aspect, Aspect::Plane(1..)) {
            for (side, is_halved) in extent.iter_mut().zip(self.halved_axes()) {
                *side = side.div_ceil(1 << u32::from(is_halved));
            }
        }
        extent
    }

    /// The groups of components that are stored together: luma, and then chroma in one group or
    /// two. There are none if a block is one whole texel.
    fn groups(self) -> &'static [&'static [usize]] {
        match self.plane_count() {
            3 => &[&[GREEN], &[BLUE], &[RED]],
            1 if !self.has_pairs() => &[],
            _ => &[&[GREEN], &[BLUE, RED]],
        }
    }

    /// For each of those groups, an ordinary format that reads just its components.
    pub(in crate::image) fn parts(self) -> impl Iterator<Item = Self> {
        self.groups().iter().map(move |group| Self {
            fields: std::array::from_fn(|at| self.fields[at].filter(|_| group.contains(&at))),
            // A pair is two lumas with a byte or a word of chroma beside each.
            bytes: self.bytes * group.len() as u8 / (1 + u8::from(self.has_pairs())),
            arrangement: None,
            ..self
        })
    }

    /// The ordinary format of a plane, whose components are called R and G.
    pub(super) fn plain_plane(self, number: u8) -> Option<Self> {
        let part = self
            .parts()
            .nth(number.into())
            .filter(|_| self.is_planar())?;
        let group = self.groups()[usize::from(number)];
        Some(Self {
            fields: std::array::from_fn(|at| self.fields[*group.get(at)?]),
            ..part
        })
    }
}
