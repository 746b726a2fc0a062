//! Anisotropic filtering: several samples of a finer level, along the longer side of a footprint.

use hornito_simd::lanes::{Floats, Lanes, Texels, ZERO, each, mask_of, select};

use super::filter::FilterPoint;
use super::format::Format;
use super::sample::{Lod, Lookup};
use super::sampler::{Filter, Sampler};
use super::view::ImageView;

impl Sampler {
    /// The greatest anisotropy that has an effect.
    pub const MOST_ANISOTROPY: f32 = 16.0;

    /// Whether gradients make it take several samples. A nearest filter blends no texels, so it
    /// takes one.
    pub(super) fn is_anisotropic(&self, format: Format) -> bool {
        self.max_anisotropy > 1.0 && self.min_filter == Filter::Linear && !format.is_integer()
    }
}

impl ImageView {
    #[inline(never)]
    pub(super) fn filter_anisotropically(
        &self,
        point: &FilterPoint<'_>,
        lod: Lod<'_>,
        mask: u32,
        texels: &mut Texels,
    ) {
        let mut lod = lod;
        let Lod::Gradient { derivatives, .. } = &mut lod else {
            return self.filter(point, lod, mask, texels);
        };
        let [along_x, along_y] = *derivatives;
        let [x, y] = derivatives.map(|it| self.squared_scale(point, it).map(f32::sqrt));
        let most = point.sampler.max_anisotropy.min(Sampler::MOST_ANISOTROPY);
        let ratio: Floats = each(|lane| {
            let longer = x[lane].max(y[lane]);
            // Samples less than a texel apart would add nothing.
            let ratio = longer / x[lane].min(y[lane]).max(1.0);
            ratio.max(1.0).min(most)
        });
        let counts = ratio.map(f32::ceil);
        let major: [Floats; 3] = [0, 1, 2].map(|axis| {
            each(|lane| {
                f32::from_bits(select(
                    x[lane] > y[lane],
                    along_x[axis][lane],
                    along_y[axis][lane],
                ))
            })
        });
        let shrunk: [Lanes; 3] =
            major.map(|major| each(|lane| (major[lane] / ratio[lane]).to_bits()));
        *derivatives = [shrunk.each_ref(); 2];

        for nth in 1..=most.ceil() as u32 {
            let nth = nth as f32;
            let lanes = mask & mask_of(|lane| nth <= counts[lane]);
            if lanes == 0 {
                break;
            }
            let moved = [0, 1, 2].map(|axis| {
                each(|lane| {
                    let centre = f32::from_bits(point.lookup.coordinates[axis][lane]);
                    let step = major[axis][lane] * (nth / (counts[lane] + 1.0) - 0.5);
                    select(counts[lane] > 1.0, centre + step, centre).to_bits()
                })
            });
            let lookup = Lookup {
                coordinates: moved.each_ref(),
                ..*point.lookup
            };
            let mut next = [ZERO; 4];
            self.with_point(point.sampler, &lookup, point.visitor, |point| {
                self.filter(point, lod, lanes, &mut next)
            });
            if nth == 1.0 {
                *texels = next;
            } else {
                // This keeps the mean of the samples so far.
                let weight = each(|lane| select(nth <= counts[lane], 1.0 / nth, 0.0));
                point.combine(texels, &next, &weight);
            }
        }
    }
}
