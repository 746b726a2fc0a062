//! Filtering within one mip level: which texels a point touches, and how they are combined.

use super::cube::{CUBE_FACES, Face};
use super::format::Numeric;
use super::lanes::{FLOAT_ONE, Floats, Lanes, Texels, WIDTH, ZERO, active, clamp, each, floor, mask_of};
use super::sample::{Dimension, Lookup};
use super::sampler::{AddressMode, Filter, Sampler};
use super::view::{ImageView, Level};

/// A point on a view in each lane, ready to be filtered at any level.
pub(super) struct Footprint<'a> {
    pub view: &'a ImageView,
    pub sampler: &'a Sampler,
    pub lookup: &'a Lookup<'a>,
    /// The coordinates; for a cube, those on the face.
    pub point: [Floats; 3],
    /// The layer or face. A 3D image has its third coordinate instead.
    pub slice: Lanes,
}

/// The two texels on either side of a point along one axis.
struct Span {
    indices: [Lanes; 2],
    /// The weight of the second.
    weight: Floats,
}

/// Two by two texels, row by row.
type Square = [Texels; 4];

impl Footprint<'_> {
    /// The number of axes along which texels are filtered.
    pub fn axes(&self) -> usize {
        match self.lookup.dimension {
            Dimension::One => 1,
            Dimension::Two | Dimension::Cube => 2,
            Dimension::Three => 3,
        }
    }

    pub fn filter(&self, level: &Level, filter: Filter, mask: u32) -> Texels {
        match filter {
            Filter::Nearest => self.nearest(level, mask),
            Filter::Linear => self.linear(level, mask),
        }
    }

    pub fn gather(&self, level: &Level, mask: u32) -> Square {
        self.square(level, &self.span(level, 0), &self.span(level, 1), &self.slice, mask)
    }

    /// Combines `b`, which has `weight`, into `a`. Components that the format lacks are constants already.
    #[inline(always)]
    pub fn combine(&self, a: &mut Texels, b: &Texels, weight: &Floats) {
        for component in self.components() {
            self.sampler.reduction.combine(&mut a[component], &b[component], weight);
        }
    }

    #[inline(always)]
    fn nearest(&self, level: &Level, mask: u32) -> Texels {
        let mut indices = [ZERO, ZERO, self.slice];
        for (axis, index) in indices.iter_mut().enumerate().take(self.axes()) {
            let mode = if self.is_cube() { AddressMode::ClampToEdge } else { self.sampler.address_modes[axis] };
            *index = mode.wrap(&self.locate(level, axis, 0.0).0, level.extent[axis]);
        }
        self.texels(level, indices.each_ref(), mask)
    }

    #[inline(always)]
    fn linear(&self, level: &Level, mask: u32) -> Texels {
        let x = self.span(level, 0);
        if self.axes() == 1 {
            let [mut left, right] = x.indices.each_ref().map(|x| self.texels(level, [x, &ZERO, &self.slice], mask));
            self.combine(&mut left, &right, &x.weight);
            return left;
        }
        let y = self.span(level, 1);
        if self.axes() == 2 {
            return self.bilinear(level, &x, &y, &self.slice, mask);
        }
        let z = self.span(level, 2);
        let [mut front, back] = z.indices.each_ref().map(|slice| self.bilinear(level, &x, &y, slice, mask));
        self.combine(&mut front, &back, &z.weight);
        front
    }

    fn bilinear(&self, level: &Level, x: &Span, y: &Span, slice: &Lanes, mask: u32) -> Texels {
        let [top, top_right, bottom, bottom_right] = &mut self.square(level, x, y, slice, mask);
        self.combine(top, top_right, &x.weight);
        self.combine(bottom, bottom_right, &x.weight);
        self.combine(top, bottom, &y.weight);
        *top
    }

    #[inline(always)]
    fn square(&self, level: &Level, x: &Span, y: &Span, slice: &Lanes, mask: u32) -> Square {
        let corner = |corner: usize| [&x.indices[corner % 2], &y.indices[corner / 2], slice];
        if self.is_cube() {
            return self.seamless_square(level, [corner(0), corner(1), corner(2), corner(3)], mask);
        }
        let texels = |index| self.texels(level, corner(index), mask);
        [texels(0), texels(1), texels(2), texels(3)]
    }

    /// A square that may reach over the edges of a cube's face.
    fn seamless_square(&self, level: &Level, corners: [[&Lanes; 3]; 4], mask: u32) -> Square {
        let size = level.extent[0];
        // Where three faces meet, the square's fourth texel does not exist.
        let mut missing = [0; 4];
        let mut square: Square = std::array::from_fn(|corner| {
            let [mut x, mut y, mut slice] = corners[corner].map(|lanes| *lanes);
            missing[corner] = mask & mask_of(|lane| x[lane] >= size && y[lane] >= size);
            for lane in active(mask & mask_of(|lane| x[lane] >= size || y[lane] >= size)) {
                let face = Face(slice[lane] % CUBE_FACES);
                let (neighbour, texel) = face.across_edge([x[lane] as i32, y[lane] as i32], size);
                [x[lane], y[lane]] = texel;
                slice[lane] = slice[lane] - face.0 + neighbour.0;
            }
            self.texels(level, [&x, &y, &slice], mask)
        });
        // It is the average of the other three. Integers keep the one of them that `across_edge` chose.
        for (corner, lanes) in missing.into_iter().enumerate().filter(|_| !self.view.format.is_integer()) {
            for (lane, component) in active(lanes).flat_map(|lane| self.components().map(move |c| (lane, c))) {
                let [a, b, c] = [1, 2, 3].map(|other| f32::from_bits(square[corner ^ other][component][lane]));
                let average = if a == b && b == c { a } else { (a + b + c) / 3.0 };
                square[corner][component][lane] = average.to_bits();
            }
        }
        square
    }

    #[inline(always)]
    fn span(&self, level: &Level, axis: usize) -> Span {
        // A cube's indices stay outside the face until `seamless_square` moves them to a neighbour.
        let mode = if self.is_cube() { AddressMode::ClampToBorder } else { self.sampler.address_modes[axis] };
        let (first, weight) = self.locate(level, axis, 0.5);
        let second = each(|lane| first[lane].wrapping_add(1));
        Span { indices: [mode.wrap(&first, level.extent[axis]), mode.wrap(&second, level.extent[axis])], weight }
    }

    /// The texel that lies `shift` texels before the point along `axis`, and how far into it that is.
    #[inline(always)]
    fn locate(&self, level: &Level, axis: usize, shift: f32) -> ([i32; WIDTH], Floats) {
        let scale = if self.sampler.unnormalized { 1.0 } else { level.extent[axis] as f32 };
        let texel = each(|lane| self.point[axis][lane] * scale - shift);
        let index = each(|lane| floor(texel[lane]));
        let fraction = each(|lane| clamp(texel[lane] - index[lane] as f32, 0.0, 1.0));
        let offset = self.lookup.offset.map_or(&ZERO, |offset| offset[axis]);
        (each(|lane| index[lane].wrapping_add_unsigned(offset[lane])), fraction)
    }

    /// Single texels, after border replacement and depth comparison.
    fn texels(&self, level: &Level, indices: [&Lanes; 3], mask: u32) -> Texels {
        let (view, sampler) = (self.view, self.sampler);
        let mut texels = view.format.decode(&view.load(level, indices.into(), mask), view.one);
        if sampler.address_modes.contains(&AddressMode::ClampToBorder) {
            let inside = |lane: usize| (0..3).fold(true, |all, axis| all & (indices[axis][lane] < level.extent[axis]));
            // Texels outside have been read as zero.
            for component in self.components().filter(|&component| sampler.border.is_one(component)) {
                texels[component] = each(|lane| if inside(lane) { texels[component][lane] } else { view.one });
            }
        }
        if let Some(reference) = self.lookup.reference {
            let is_unorm = view.format.numeric() == Numeric::Unorm;
            texels[0] = each(|lane| {
                let reference = f32::from_bits(reference[lane]);
                let reference = if is_unorm { clamp(reference, 0.0, 1.0) } else { reference };
                if sampler.compare.passes(reference, f32::from_bits(texels[0][lane])) { FLOAT_ONE } else { 0 }
            });
        }
        texels
    }

    fn is_cube(&self) -> bool {
        self.lookup.dimension == Dimension::Cube
    }

    /// The components that the format has.
    fn components(&self) -> impl Iterator<Item = usize> + use<> {
        let fields = self.view.format.fields;
        (0..4).filter(move |&component| fields[component].is_some())
    }
}
