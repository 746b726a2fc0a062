//! Image instructions. Each granule's lanes are grouped by descriptor and handed to the view.

use super::call::Lanes as Operands;
use crate::Descriptor;
use crate::exec::environment::Environment;
use crate::image::lanes::{Lanes, Texels, WIDTH, ZERO, by_key, each};
use crate::image::{ImageView, Lod, Lookup, Position, Sampler};
use crate::ir::{ImageCall, ImageOp, ImageOperand as Role};

pub(super) fn perform(call: ImageCall, operands: Operands<'_, '_>, environment: &mut Environment<'_>) {
    for (index, &mask) in operands.active.0.iter().enumerate().filter(|&(_, &mask)| mask != 0) {
        let granule = Granule { call, args: operands.args, index };
        let words = by_key(granule.or_zero(Role::Image, 0), mask, |image, mask| match granule.get(Role::Sampler, 0) {
            Some(samplers) => by_key(samplers, mask, |sampler, mask| {
                let sampler = match environment.image_descriptor(sampler) {
                    Descriptor::Sampler(sampler) | Descriptor::CombinedImageSampler(_, sampler) => *sampler,
                    _ => Sampler::default(),
                };
                granule.run(environment.image_descriptor(image), &sampler, mask)
            }),
            None => granule.run(environment.image_descriptor(image), &Sampler::default(), mask),
        });
        for (result, words) in operands.results.iter_mut().zip(&words) {
            result.as_chunks_mut().0[index] = *words;
        }
    }
}

/// One granule of an instruction's operands.
struct Granule<'a> {
    call: ImageCall,
    args: &'a [&'a [u32]],
    index: usize,
}

impl Granule<'_> {
    /// A descriptor that holds no image has a size of zero, and reads as zero.
    fn run(&self, image: &Descriptor, sampler: &Sampler, mask: u32) -> Texels {
        let view = match image {
            Descriptor::Image(view) | Descriptor::CombinedImageSampler(view, _) => Some(&**view),
            _ => None,
        };
        let view = if self.call.high_words { view.and_then(ImageView::high_words) } else { view };
        let Some(view) = view else { return [ZERO; 4] };
        let coordinates = self.vector(Role::Coordinates);
        let position = Position { coordinates, level: self.get(Role::Lod, 0), sample: self.get(Role::Sample, 0) };
        let lookup = |dimension| Lookup {
            dimension,
            coordinates,
            layer: self.get(Role::Layer, 0),
            offset: self.get(Role::Offset, 0).map(|_| self.vector(Role::Offset)),
            reference: self.get(Role::Reference, 0),
        };
        match self.call.op {
            ImageOp::Read { .. } => view.read(position, mask),
            ImageOp::Write => {
                view.write(position, self.vector(Role::Texel), mask);
                [ZERO; 4]
            }
            ImageOp::Address(bytes) => {
                let addresses = view.addresses(position, bytes.into());
                [each(|lane| addresses[lane] as u32), each(|lane| (addresses[lane] >> 32) as u32), ZERO, ZERO]
            }
            ImageOp::Sample(dimension) => view.sample(sampler, &lookup(dimension), self.lod(), mask),
            ImageOp::Gather(dimension, component) => view.gather(sampler, &lookup(dimension), component.into(), mask),
            ImageOp::Extent => by_key(self.or_zero(Role::Lod, 0), mask, |level, _| {
                let [width, height, slices] = view.extent(level);
                [[width; WIDTH], [height; WIDTH], [slices; WIDTH], ZERO]
            }),
            ImageOp::Counts => [[view.level_count(); WIDTH], [view.sample_count(); WIDTH], ZERO, ZERO],
        }
    }

    fn lod(&self) -> Lod<'_> {
        self.get(Role::Lod, 0).map(Lod::Explicit).unwrap_or_else(|| Lod::Gradient {
            derivatives: [self.vector(Role::GradientX), self.vector(Role::GradientY)],
            min: self.get(Role::MinLod, 0),
        })
    }

    #[inline(always)]
    fn get(&self, role: Role, component: usize) -> Option<&Lanes> {
        self.call.position(role as usize + component).map(|position| &self.args[position].as_chunks().0[self.index])
    }

    #[inline(always)]
    fn or_zero(&self, role: Role, component: usize) -> &Lanes {
        self.get(role, component).unwrap_or(&ZERO)
    }

    #[inline(always)]
    fn vector<const N: usize>(&self, role: Role) -> [&Lanes; N] {
        std::array::from_fn(|component| self.or_zero(role, component))
    }
}
