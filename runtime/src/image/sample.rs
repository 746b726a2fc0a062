//! Sampling and gathering: from an instruction's operands to a point on the image and its mip levels.

use super::cube::{CUBE_FACES, Face};
use super::filter::Footprint;
use super::lanes::{Floats, Lanes, Texels, WIDTH, ZERO, by_key, clamp, each, floor, mask_of, round};
use super::sampler::{Filter, Sampler};
use super::view::ImageView;

/// How an instruction's coordinates span the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dimension {
    One,
    Two,
    Three,
    /// The coordinates are a direction.
    Cube,
}

/// Where to sample, in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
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
pub(crate) enum Lod<'a> {
    Explicit(&'a Lanes),
    Gradient {
        /// The derivatives of the coordinates along x and along y.
        derivatives: [[&'a Lanes; 3]; 2],
        /// A lower bound on the level of detail.
        min: Option<&'a Lanes>,
    },
}

#[inline(always)]
fn vector(components: [&Lanes; 3], lane: usize) -> [f32; 3] {
    components.map(|lanes| f32::from_bits(lanes[lane]))
}

impl ImageView {
    /// The filtered texels at `lookup`. Lanes outside `mask` hold anything.
    #[inline(always)]
    pub(crate) fn sample(&self, sampler: &Sampler, lookup: &Lookup<'_>, lod: Lod<'_>, mask: u32) -> Texels {
        let footprint = self.footprint(sampler, lookup);
        let mut texels = if self.levels.len() == 1 && sampler.min_filter == sampler.mag_filter {
            footprint.filter(&self.levels[0], sampler.mag_filter, mask)
        } else {
            self.filter_levels(&footprint, &self.level_of_detail(&footprint, lod), mask)
        };
        self.apply_swizzle(&mut texels);
        texels
    }

    /// One component of each of the four texels that a linear filter would take from the first level.
    #[inline(always)]
    pub(crate) fn gather(&self, sampler: &Sampler, lookup: &Lookup<'_>, component: usize, mask: u32) -> Texels {
        let square = self.footprint(sampler, lookup).gather(&self.levels[0], mask);
        [2, 3, 1, 0].map(|corner| self.component(&square[corner], self.swizzle[component % 4]))
    }

    #[inline(always)]
    fn footprint<'a>(&'a self, sampler: &'a Sampler, lookup: &'a Lookup<'a>) -> Footprint<'a> {
        let is_cube = lookup.dimension == Dimension::Cube;
        let layers = self.levels[0].extent[2] / if is_cube { CUBE_FACES } else { 1 };
        let last = layers.saturating_sub(1) as f32;
        let mut slice = match lookup.layer {
            Some(layer) => each(|lane| round(clamp(f32::from_bits(layer[lane]), 0.0, last)) as u32),
            None => ZERO,
        };
        let mut point = lookup.coordinates.map(|lanes| each(|lane| f32::from_bits(lanes[lane])));
        if is_cube {
            for lane in 0..WIDTH {
                let direction = vector(lookup.coordinates, lane);
                let face = Face::toward(direction);
                [point[0][lane], point[1][lane]] = face.project(direction).map(|x| clamp(x, 0.0, 1.0));
                slice[lane] = slice[lane] * CUBE_FACES + face.0;
            }
        }
        Footprint { view: self, sampler, lookup, point, slice }
    }

    /// The level of detail, with the sampler's bias and bounds.
    #[inline(always)]
    fn level_of_detail(&self, footprint: &Footprint<'_>, lod: Lod<'_>) -> Floats {
        let (base, min) = match lod {
            Lod::Explicit(lod) => (each(|lane| f32::from_bits(lod[lane])), None),
            Lod::Gradient { derivatives, min } => {
                let [x, y] = derivatives.map(|derivative| self.squared_scale(footprint, derivative));
                (each(|lane| 0.5 * libm::log2f(x[lane].max(y[lane]))), min)
            }
        };
        let (sampler, min) = (footprint.sampler, min.unwrap_or(&ZERO));
        each(|lane| {
            clamp(base[lane] + sampler.lod_bias, sampler.min_lod.max(f32::from_bits(min[lane])), sampler.max_lod)
        })
    }

    /// The squared length, in texels of the first level, of a step by `derivative`.
    fn squared_scale(&self, footprint: &Footprint<'_>, derivative: [&Lanes; 3]) -> Floats {
        let (lookup, extent) = (footprint.lookup, self.levels[0].extent);
        each(|lane| {
            let mut step = vector(derivative, lane);
            if lookup.dimension == Dimension::Cube {
                let face = Face(footprint.slice[lane] % CUBE_FACES);
                [step[0], step[1]] = face.project_derivative(vector(lookup.coordinates, lane), step);
            }
            (0..footprint.axes()).map(|axis| step[axis] * extent[axis] as f32).map(|texels| texels * texels).sum()
        })
    }

    /// Filters within and between the levels that `lod` selects.
    #[inline(always)]
    fn filter_levels(&self, footprint: &Footprint<'_>, lod: &Floats, mask: u32) -> Texels {
        let (sampler, last) = (footprint.sampler, self.level_count() - 1);
        let level = each(|lane| clamp(lod[lane], 0.0, last as f32));
        // A lane's key is its level, with whether it is minified in the lowest bit.
        let key = |lane: usize, level: i32| (level as u32) << 1 | u32::from(lod[lane] > 0.0);
        let filter = |keys: &Lanes, mask| {
            by_key(keys, mask, |key, mask| {
                let filter = if key & 1 == 1 { sampler.min_filter } else { sampler.mag_filter };
                footprint.filter(&self.levels[(key >> 1) as usize], filter, mask)
            })
        };
        if sampler.mipmap_filter == Filter::Nearest {
            // Halves round down.
            return filter(&each(|lane| key(lane, -floor(0.5 - level[lane]))), mask);
        }
        let mut texels = filter(&each(|lane| key(lane, floor(level[lane]))), mask);
        let weight = each(|lane| level[lane] - floor(level[lane]) as f32);
        let between = mask & mask_of(|lane| weight[lane] > 0.0);
        if between != 0 {
            let smaller = filter(&each(|lane| key(lane, floor(level[lane]) + 1)), between);
            footprint.combine(&mut texels, &smaller, &weight);
        }
        texels
    }
}
