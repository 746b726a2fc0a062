//! Image instructions. Each granule's lanes are grouped by descriptor and handed to the view.

use super::call::Lanes as Operands;
use crate::Descriptor;
use crate::exec::environment::Environment;
use crate::image::lanes::{Lanes, Scratch, Texels, WIDTH, ZERO, by_key, each};
use crate::image::{ImageView, Lod, Lookup, Position, Sampler};
use crate::ir::{ImageCall, ImageOp, ImageOperand as Role};

pub(super) fn perform(call: ImageCall, operands: Operands<'_, '_>, environment: &mut Environment<'_>) {
    let positions = &std::array::from_fn(|place| call.position(place));
    let words = &mut Scratch::default().0;
    let granules = operands.args[0].len() / WIDTH;
    for (index, &mask) in operands.active.0[..granules].iter().enumerate().filter(|&(_, &mask)| mask != 0) {
        let granule = Granule { call, args: operands.args, positions, index };
        by_key(granule.or_zero(Role::Image, 0), mask, words, |image, mask, words| {
            let Some(samplers) = granule.get(Role::Sampler, 0) else {
                return granule.run(environment.image_descriptor(image), &Sampler::default(), mask, words);
            };
            by_key(samplers, mask, words, |sampler, mask, words| {
                let sampler = environment.image_descriptor(sampler).sampler();
                granule.run(environment.image_descriptor(image), &sampler, mask, words);
            });
        });
        for (result, words) in operands.results.iter_mut().zip(&*words) {
            result.as_chunks_mut().0[index] = *words;
        }
    }
}

/// One granule of an instruction's operands.
struct Granule<'a> {
    call: ImageCall,
    args: &'a [&'a [u32]],
    /// Where the operand for each place is among `args`.
    positions: &'a [Option<u8>; Role::PLACES],
    index: usize,
}

impl Granule<'_> {
    /// A descriptor that holds no image has a size of zero, and reads as zero.
    fn run(&self, image: &Descriptor, sampler: &Sampler, mask: u32, words: &mut Texels) {
        let view = if self.call.high_words { image.view().and_then(ImageView::high_words) } else { image.view() };
        let Some(view) = view else { return words.fill(ZERO) };
        let coordinates = &self.vector(Role::Coordinates);
        let position = &Position { coordinates, level: self.get(Role::Lod, 0), sample: self.get(Role::Sample, 0) };
        let lookup = |dimension| Lookup {
            dimension,
            coordinates: *coordinates,
            layer: self.get(Role::Layer, 0),
            offset: self.get(Role::Offset, 0).map(|_| self.vector(Role::Offset)),
            reference: self.get(Role::Reference, 0),
        };
        match self.call.op {
            ImageOp::Read { .. } => view.read(position, mask, words),
            ImageOp::Write => view.write(position, &self.vector(Role::Texel), mask),
            ImageOp::Address(bytes) => {
                let addresses = view.addresses(position, bytes.into());
                (words[0], words[1]) =
                    (each(|lane| addresses[lane] as u32), each(|lane| (addresses[lane] >> 32) as u32));
            }
            ImageOp::Sample(dimension) => view.sample(sampler, &lookup(dimension), self.lod(), mask, words),
            ImageOp::Gather(dimension, component) => {
                *words = view.gather(sampler, &lookup(dimension), component.into(), mask);
            }
            ImageOp::Extent => by_key(self.or_zero(Role::Lod, 0), mask, words, |level, _, words| {
                words.iter_mut().zip(view.extent(level)).for_each(|(word, side)| word.fill(side));
            }),
            ImageOp::Counts => (words[0], words[1]) = ([view.level_count(); WIDTH], [view.sample_count(); WIDTH]),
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
        self.positions[role as usize + component].map(|at| &self.args[usize::from(at)].as_chunks().0[self.index])
    }

    #[inline(always)]
    fn or_zero(&self, role: Role, component: usize) -> &Lanes {
        self.get(role, component).unwrap_or(&ZERO)
    }

    #[inline(always)]
    fn vector<const N: usize>(&self, role: Role) -> [&Lanes; N] {
        let mut vector = [&ZERO; N];
        (0..N).for_each(|component| vector[component] = self.or_zero(role, component));
        vector
    }
}
