//! The level of detail that a sample would use.

use hornito_simd::lanes::{Lanes, WIDTH, clamp, each, floor};

use super::sample::{Lod, Lookup};
use super::sampler::{Filter, Sampler};
use super::view::ImageView;

/// Bounds the computed level, which is minus infinity where the coordinates do not change.
const EXTREME_LEVEL: f32 = 32.0;

impl ImageView {
    /// Two floats: the level of the view that would be read, and the level of detail before any
    /// bound is applied.
    pub fn query_lod(&self, sampler: &Sampler, lookup: &Lookup<'_>, lod: Lod<'_>) -> [Lanes; 2] {
        let bounded = self.with_point(sampler, lookup, None, |point| {
            self.level_of_detail(point, lod)
        });
        let last = (self.level_count() - 1) as f32;
        let read = |lane: usize| {
            let level = clamp(bounded[lane], self.min_lod, last);
            match sampler.mipmap_filter {
                // Halves round down.
                Filter::Nearest => -floor(0.5 - level) as f32,
                Filter::Linear => level,
            }
        };

        let least = [(-EXTREME_LEVEL).to_bits(); WIDTH];
        let mut lod = lod;
        if let Lod::Gradient { min, .. } = &mut lod {
            *min = Some(&least);
        }
        let lenient = Sampler {
            min_lod: -EXTREME_LEVEL,
            max_lod: EXTREME_LEVEL,
            ..*sampler
        };
        let computed = self.with_point(&lenient, lookup, None, |point| {
            self.level_of_detail(point, lod)
        });
        [
            each(|lane| read(lane).to_bits()),
            each(|lane| computed[lane].to_bits()),
        ]
    }
}
