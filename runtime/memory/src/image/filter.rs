//! Filtering within one mip level: which texels a point touches, and how they are combined.

use hornito_ir::{CUBE_FACES, Dimension};
use hornito_simd::lanes::{
    FLOAT_ONE, Floats, Lanes, Scratch, Texels, ZERO, active, clamp, each, floor, mask_of, select,
};
use hornito_simd::vectorised;

use super::cube::Face;
use super::format::Numeric;
use super::sample::Lookup;
use super::sampler::{AddressMode, Filter, Sampler};
use super::view::{ImageView, Level, Position};

/// A callback that takes the number of a level or plane, the texels that are used there, and the mask of the
/// lanes that use them.
pub type TexelVisitor<'a> = &'a dyn Fn(usize, &Position<'_>, u32);

/// GPUs keep 8 bits of a filter's weights, so a texel with less weight than this plays no part
/// there.
const LEAST_WEIGHT: f32 = 1.0 / 512.0;

/// A point on a view in each lane, ready to be filtered at any level.
pub(super) struct FilterPoint<'a> {
    pub view: &'a ImageView,
    pub sampler: &'a Sampler,
    pub lookup: &'a Lookup<'a>,
    /// The coordinates, as floats; for a cube, those on the face.
    pub coordinates: [&'a Lanes; 3],
    /// The layer or face. A 3D image has its third coordinate instead.
    pub slice: &'a Lanes,
    /// If present, it is told of the texels, and none is read.
    pub visitor: Option<TexelVisitor<'a>>,
}

/// The two texels on either side of a point along one axis.
#[derive(Default)]
#[repr(align(64))]
struct Span {
    indices: [Lanes; 2],
    /// The weight of the second.
    weight: Floats,
}

vectorised! {
    /// Finds the span along `axis`. For a nearest filter, only its first index is set.
    fn locate(
        _: S,
        point: &'a FilterPoint<'a>,
        level: &'a Level,
        axis: usize,
        filter: Filter,
        span: &'a mut Span,
    ) {
        let sampler = point.sampler;
        let size = level.extent[axis];
        let (mode, shift) = match (point.is_seamless(), filter) {
            (true, Filter::Nearest) => (AddressMode::ClampToEdge, 0.0),
            // These indices stay outside the face until `seamless_square` moves them to a
            // neighbour.
            (true, Filter::Linear) => (AddressMode::ClampToBorder, 0.5),
            (false, Filter::Nearest) => (sampler.address_modes[axis], 0.0),
            (false, Filter::Linear) => (sampler.address_modes[axis], 0.5),
        };
        let coordinate = point.coordinates[axis];
        let scale = if sampler.unnormalized { 1.0 } else { size as f32 };
        let offset = point.lookup.offset.map_or(&ZERO, |offset| offset[axis]);
        let texel = each(|lane| f32::from_bits(coordinate[lane]) * scale - shift);
        let index = each(|lane| floor(texel[lane]));
        let first = each(|lane| index[lane].wrapping_add_unsigned(offset[lane]));
        span.indices[0] = mode.wrap(&first, size);
        if filter == Filter::Linear {
            span.indices[1] = mode.wrap(&each(|lane| first[lane].wrapping_add(1)), size);
            span.weight = each(|lane| clamp(texel[lane] - index[lane] as f32, 0.0, 1.0));
        }
    }
}

vectorised! {
    /// Combines `b`, which has `weight`, into `a`.
    fn combine(
        _: S,
        point: &'a FilterPoint<'a>,
        a: &'a mut Texels,
        b: &'a Texels,
        weight: &'a Floats,
    ) {
        // Components that the format lacks are constants already.
        for (component, field) in point.view.format.fields.iter().enumerate() {
            if field.is_some() {
                point.sampler.reduction.combine(&mut a[component], &b[component], weight);
            }
        }
    }
}

vectorised! {
    /// Border replacement, then depth comparison.
    fn replace(
        _: S,
        point: &'a FilterPoint<'a>,
        level: &'a Level,
        indices: &'a [&'a Lanes; 3],
        texels: &'a mut Texels,
    ) {
        let FilterPoint { view, sampler, lookup, .. } = point;
        let [x, y, slice] = indices;
        let size = level.extent;
        // Texels outside have been read as zero.
        for component in point.components() {
            let border = sampler.border.component(component, view.format, view.one);
            if border == 0 {
                continue;
            }
            texels[component] = each(|lane| {
                let inside = (x[lane] < size[0]) & (y[lane] < size[1]) & (slice[lane] < size[2]);
                select(inside, texels[component][lane], border)
            });
        }
        if let Some(reference) = lookup.reference {
            let is_unorm = view.format.numeric() == Numeric::Unorm;
            texels[0] = each(|lane| {
                let reference = f32::from_bits(reference[lane]);
                let reference = select(is_unorm, clamp(reference, 0.0, 1.0), reference);
                let passes = sampler.compare.passes(reference, f32::from_bits(texels[0][lane]));
                select(passes, FLOAT_ONE, 0)
            });
        }
    }
}

/// Two by two texels, row by row.
type Square = [Texels; 4];

impl FilterPoint<'_> {
    pub fn axes(&self) -> usize {
        self.lookup.dimension.axes()
    }

    pub fn filter(&self, level: &Level, filter: Filter, mask: u32, texels: &mut Texels) {
        let mut spans: [Span; 3] = Default::default();
        for (axis, span) in spans.iter_mut().enumerate().take(self.axes()) {
            locate(self.view.isa, self, level, axis, filter, span);
        }
        let [x, y, z] = &spans;
        let slice = if self.axes() == 3 {
            &z.indices[0]
        } else {
            self.slice
        };
        if filter == Filter::Nearest {
            return self.texels(level, &[&x.indices[0], &y.indices[0], slice], mask, texels);
        }
        if self.is_seamless() {
            let [columns, rows] = [x, y].map(|span| self.split(mask, &span.weight));
            let masks = [0, 1, 2, 3].map(|corner| columns[corner % 2] & rows[corner / 2]);
            let [top, top_right, bottom, bottom_right] =
                &mut self.seamless_square(level, x, y, masks);
            self.combine(top, top_right, &x.weight);
            self.combine(bottom, bottom_right, &x.weight);
            self.combine(top, bottom, &y.weight);
            *texels = *top;
            return;
        }
        self.linear(
            level,
            &spans[..self.axes()],
            &mut [&ZERO, &ZERO, slice],
            mask,
            texels,
        );
    }

    pub fn gather(&self, level: &Level, mask: u32) -> Square {
        let (mut x, mut y) = Default::default();
        locate(self.view.isa, self, level, 0, Filter::Linear, &mut x);
        locate(self.view.isa, self, level, 1, Filter::Linear, &mut y);
        if self.is_seamless() {
            return self.seamless_square(level, &x, &y, [mask; 4]);
        }
        let mut square = [[ZERO; 4]; 4];
        for (corner, texels) in square.iter_mut().enumerate() {
            self.texels(
                level,
                &[&x.indices[corner % 2], &y.indices[corner / 2], self.slice],
                mask,
                texels,
            );
        }
        square
    }

    /// Of two neighbours, the second has `weight`. Gives the lanes of `mask` that need the first,
    /// and the second.
    pub fn split(&self, mask: u32, weight: &Floats) -> [u32; 2] {
        if self.visitor.is_none() {
            return [mask; 2];
        }
        [
            mask & mask_of(|lane| weight[lane] < 1.0 - LEAST_WEIGHT),
            mask & mask_of(|lane| weight[lane] > LEAST_WEIGHT),
        ]
    }

    /// Combines `b`, which has `weight`, into `a`.
    pub fn combine(&self, a: &mut Texels, b: &Texels, weight: &Floats) {
        if self.visitor.is_none() {
            combine(self.view.isa, self, a, b, weight);
        }
    }

    /// Filters along the axes of `spans`, at `indices` along the later ones.
    fn linear<'a>(
        &self,
        level: &Level,
        spans: &'a [Span],
        indices: &mut [&'a Lanes; 3],
        mask: u32,
        texels: &mut Texels,
    ) {
        let Some((span, earlier)) = spans.split_last() else {
            return self.texels(level, indices, mask, texels);
        };
        let second = &mut Scratch::default().0;
        let masks = self.split(mask, &span.weight);
        for ((index, mask), texels) in span
            .indices
            .iter()
            .zip(masks)
            .zip([&mut *texels, &mut *second])
        {
            indices[earlier.len()] = index;
            self.linear(level, earlier, indices, mask, texels);
        }
        self.combine(texels, second, &span.weight);
    }

    /// A square that may reach over the edges of a cube's face. Each corner has a mask of its own.
    fn seamless_square(&self, level: &Level, x: &Span, y: &Span, masks: [u32; 4]) -> Square {
        let size = level.extent[0];
        // Where three faces meet, the square's fourth texel does not exist.
        let mut missing = [0; 4];
        let mut square: Square = std::array::from_fn(|corner| {
            let [mut x, mut y, mut slice] =
                [x.indices[corner % 2], y.indices[corner / 2], *self.slice];
            let mask = masks[corner];
            missing[corner] = mask & mask_of(|lane| x[lane] >= size && y[lane] >= size);
            for lane in active(mask & mask_of(|lane| x[lane] >= size || y[lane] >= size)) {
                let face = Face(slice[lane] % CUBE_FACES);
                let (neighbour, texel) = face.across_edge([x[lane] as i32, y[lane] as i32], size);
                [x[lane], y[lane]] = texel;
                slice[lane] = slice[lane] - face.0 + neighbour.0;
            }
            let mut texels = [ZERO; 4];
            self.texels(level, &[&x, &y, &slice], mask, &mut texels);
            texels
        });
        // Integers keep the one of the other three that `across_edge` chose.
        if self.view.format.is_integer() {
            return square;
        }
        // A missing float is the average of the other three.
        for (corner, lanes) in missing.into_iter().enumerate() {
            for (lane, component) in
                active(lanes).flat_map(|lane| self.components().map(move |c| (lane, c)))
            {
                let [a, b, c] =
                    [1, 2, 3].map(|other| f32::from_bits(square[corner ^ other][component][lane]));
                let average = if a == b && b == c {
                    a
                } else {
                    (a + b + c) / 3.0
                };
                square[corner][component][lane] = average.to_bits();
            }
        }
        square
    }

    /// Single texels, after border replacement and depth comparison.
    fn texels(&self, level: &Level, indices: &[&Lanes; 3], mask: u32, texels: &mut Texels) {
        let view = self.view;
        let sampler = self.sampler;
        if !view.parts.is_empty() {
            return self.texels_of_parts(indices, mask, texels);
        }
        if let Some(visit) = self.visitor {
            let number = view.levels.iter().position(|own| std::ptr::eq(own, level));
            return visit(
                number.expect("only a view's own levels are filtered"),
                &indices.into(),
                mask,
            );
        }
        view.load(level, &indices.into(), mask, texels);
        view.decode(texels);
        if self.lookup.reference.is_some()
            || sampler.address_modes[..self.axes()].contains(&AddressMode::ClampToBorder)
        {
            replace(view.isa, self, level, indices, texels);
        }
    }

    /// Whether filters cross the edges of a cube's faces.
    fn is_seamless(&self) -> bool {
        self.lookup.dimension == Dimension::Cube && !self.sampler.has_seams
    }

    /// The components that the format has.
    fn components(&self) -> impl Iterator<Item = usize> + use<> {
        let fields = self.view.format.fields;
        (0..4).filter(move |&component| fields[component].is_some())
    }
}
