//! Sampling and gathering: from an instruction's operands to a point on the image and its mip
//! levels.

use hornito_base::limits::LOD_BIAS;
use hornito_ir::{CUBE_FACES, Dimension};
use hornito_simd::lanes::{
    Floats, Lanes, Texels, WIDTH, ZERO, by_key, clamp, each, floor, mask_of, round,
};

use super::cube::Face;
use super::filter::{FilterPoint, TexelVisitor};
use super::sampler::{Filter, Sampler};
use super::view::ImageView;
use super::ycbcr;

/// Where to sample, in each lane.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub dimension: Dimension,
    /// Floats. Those that the dimension does not have are ignored.
    pub coordinates: [&'a Lanes; 3],
    /// The array layer, or the cube of a cube array, as a float.
    pub layer: Option<&'a Lanes>,
    /// Texels to move by along each axis.
    pub offset: Option<[&'a Lanes; 3]>,
    /// The float to compare each texel's depth with.
    pub reference: Option<&'a Lanes>,
}

/// The source of the level of detail. All operands are floats.
#[derive(Clone, Copy)]
pub enum Lod<'a> {
    Explicit(&'a Lanes),
    Gradient {
        /// The derivatives of the coordinates along x and along y.
        derivatives: [[&'a Lanes; 3]; 2],
        /// A lower bound on the level of detail.
        min: Option<&'a Lanes>,
        /// Is added to the sampler's bias.
        bias: Option<&'a Lanes>,
    },
}

#[inline(always)]
fn vector(components: [&Lanes; 3], lane: usize) -> [f32; 3] {
    components.map(|lanes| f32::from_bits(lanes[lane]))
}

impl ImageView {
    /// Filters the texels at `lookup`. Lanes outside `mask` get anything.
    pub fn sample(
        &self,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
        lod: Lod<'_>,
        mask: u32,
        texels: &mut Texels,
    ) {
        self.with_point(sampler, lookup, None, |point| {
            self.filter_footprint(point, lod, mask, texels)
        });
        self.apply_swizzle(texels);
        if let Some(converter) = &self.converter {
            ycbcr::convert(self.isa, converter, texels);
        }
    }

    /// One component of each of the four texels that a linear filter would take from the first
    /// level.
    pub fn gather(
        &self,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
        component: usize,
        mask: u32,
    ) -> Texels {
        if !self.shows(0) {
            return [ZERO; 4];
        }
        let square = self.with_point(sampler, lookup, None, |point| {
            point.gather(&self.levels[0], mask)
        });
        // A gather starts with the lower row, and comes back along the upper one.
        [2, 3, 1, 0].map(|corner| self.component(&square[corner], self.swizzle[component % 4]))
    }

    /// Tells `visit` of the texels that count in the result of [`Self::sample`].
    pub fn visit_sample(
        &self,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
        lod: Lod<'_>,
        mask: u32,
        visit: TexelVisitor<'_>,
    ) {
        self.with_point(sampler, lookup, Some(visit), |point| {
            self.filter_footprint(point, lod, mask, &mut [ZERO; 4])
        });
    }

    /// Tells `visit` of the texels that [`Self::gather`] takes.
    pub fn visit_gather(
        &self,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
        mask: u32,
        visit: TexelVisitor<'_>,
    ) {
        if self.shows(0) {
            self.with_point(sampler, lookup, Some(visit), |point| {
                point.gather(&self.levels[0], mask)
            });
        }
    }

    #[inline(always)]
    fn filter_footprint(
        &self,
        point: &FilterPoint<'_>,
        lod: Lod<'_>,
        mask: u32,
        texels: &mut Texels,
    ) {
        if point.sampler.is_anisotropic(self.format) && matches!(lod, Lod::Gradient { .. }) {
            self.filter_anisotropically(point, lod, mask, texels);
        } else {
            self.filter(point, lod, mask, texels);
        }
    }

    /// Filters at one point.
    #[inline(always)]
    pub(super) fn filter(
        &self,
        point: &FilterPoint<'_>,
        lod: Lod<'_>,
        mask: u32,
        texels: &mut Texels,
    ) {
        let sampler = point.sampler;
        if self.levels.len() == 1 && sampler.min_filter == sampler.mag_filter {
            point.filter(&self.levels[0], sampler.mag_filter, mask, texels);
        } else {
            self.filter_levels(point, &self.level_of_detail(point, lod), mask, texels);
        }
        if !self.parts.is_empty() {
            point.reconstruct_chroma(mask, texels);
        }
    }

    /// Selects the layer and the cube's face.
    #[inline(always)]
    pub(super) fn with_point<R>(
        &self,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
        visitor: Option<TexelVisitor<'_>>,
        then: impl FnOnce(&FilterPoint<'_>) -> R,
    ) -> R {
        let is_cube = lookup.dimension == Dimension::Cube;
        let layers = self.levels[0].extent[2] / if is_cube { CUBE_FACES } else { 1 };
        let last = layers.saturating_sub(1) as f32;
        let mut slice = match lookup.layer {
            Some(layer) => each(|lane| round(clamp(f32::from_bits(layer[lane]), 0.0, last)) as u32),
            None => ZERO,
        };
        if !is_cube {
            return then(&FilterPoint {
                view: self,
                sampler,
                lookup,
                coordinates: lookup.coordinates,
                slice: &slice,
                visitor,
            });
        }
        let mut s = ZERO;
        let mut t = ZERO;
        for lane in 0..WIDTH {
            let direction = vector(lookup.coordinates, lane);
            let face = Face::toward(direction);
            [s[lane], t[lane]] = face
                .project(direction)
                .map(|x| clamp(x, 0.0, 1.0).to_bits());
            slice[lane] = slice[lane] * CUBE_FACES + face.0;
        }
        then(&FilterPoint {
            view: self,
            sampler,
            lookup,
            coordinates: [&s, &t, &ZERO],
            slice: &slice,
            visitor,
        })
    }

    /// The level of detail, with the sampler's bias and bounds.
    pub(super) fn level_of_detail(&self, point: &FilterPoint<'_>, lod: Lod<'_>) -> Floats {
        let (base, min, bias) = match lod {
            Lod::Explicit(lod) => (each(|lane| f32::from_bits(lod[lane])), None, None),
            Lod::Gradient {
                derivatives,
                min,
                bias,
            } => {
                let [x, y] = derivatives.map(|derivative| self.squared_scale(point, derivative));
                (
                    each(|lane| 0.5 * libm::log2f(x[lane].max(y[lane]))),
                    min,
                    bias,
                )
            }
        };
        let sampler = point.sampler;
        let min = min.unwrap_or(&ZERO);
        let bias = bias.unwrap_or(&ZERO);
        each(|lane| {
            let bias = sampler.lod_bias + f32::from_bits(bias[lane]);
            clamp(
                base[lane] + clamp(bias, -LOD_BIAS, LOD_BIAS),
                sampler.min_lod.max(f32::from_bits(min[lane])),
                sampler.max_lod,
            )
        })
    }

    /// The squared length, in texels of the first level, of a step by `derivative`.
    pub(super) fn squared_scale(&self, point: &FilterPoint<'_>, derivative: [&Lanes; 3]) -> Floats {
        let lookup = point.lookup;
        let extent = self.levels[0].extent;
        each(|lane| {
            let mut step = vector(derivative, lane);
            if lookup.dimension == Dimension::Cube {
                let face = Face(point.slice[lane] % CUBE_FACES);
                [step[0], step[1]] =
                    face.project_derivative(vector(lookup.coordinates, lane), step);
            }
            (0..point.axes())
                .map(|axis| step[axis] * extent[axis] as f32)
                .map(|texels| texels * texels)
                .sum()
        })
    }

    /// Filters within and between the levels that `lod` selects.
    fn filter_levels(&self, point: &FilterPoint<'_>, lod: &Floats, mask: u32, texels: &mut Texels) {
        let sampler = point.sampler;
        let last = self.level_count() - 1;
        let level = each(|lane| clamp(lod[lane], self.min_lod, last as f32));
        // A lane's key is its level, with whether it is minified in the lowest bit.
        let key = |lane: usize, level: i32| (level as u32) << 1 | u32::from(lod[lane] > 0.0);
        let filter = |keys: &Lanes, mask, texels: &mut Texels| {
            by_key(keys, mask, texels, |key, mask, texels| {
                let filter = if key & 1 == 1 {
                    sampler.min_filter
                } else {
                    sampler.mag_filter
                };
                point.filter(&self.levels[(key >> 1) as usize], filter, mask, texels);
            })
        };
        if sampler.mipmap_filter == Filter::Nearest {
            // Halves round down.
            return filter(
                &each(|lane| key(lane, -floor(0.5 - level[lane]))),
                mask,
                texels,
            );
        }
        let weight = each(|lane| level[lane] - floor(level[lane]) as f32);
        let [in_larger, in_smaller] = point.split(mask, &weight);
        filter(
            &each(|lane| key(lane, floor(level[lane]))),
            in_larger,
            texels,
        );
        let between = in_smaller & mask_of(|lane| weight[lane] > 0.0);
        if between != 0 {
            let mut smaller = [ZERO; 4];
            filter(
                &each(|lane| key(lane, floor(level[lane]) + 1)),
                between,
                &mut smaller,
            );
            point.combine(texels, &smaller, &weight);
        }
    }
}
