//! Image instructions. Each granule's lanes are grouped by descriptor and handed to the view.

use hornito_ir::{ImageCall, ImageOp, ImageOperand as Role};
use hornito_memory::Descriptor;
use hornito_memory::image::{Granule, ImageView, Position, Positions, Sampler};
use hornito_simd::lanes::{Scratch, Texels, WIDTH, ZERO, by_key, each};

use super::call::CallLanes;
use crate::program::Environment;

pub(super) fn perform(
    call: ImageCall,
    operands: CallLanes<'_, '_>,
    environment: &mut Environment<'_>,
) {
    let positions = &Positions::new(call);
    let words = &mut Scratch::default().0;
    let granules = operands.args[0].len() / WIDTH;
    for (index, &mask) in operands.active.0[..granules].iter().enumerate() {
        if mask == 0 {
            continue;
        }
        let granule = Granule {
            args: operands.args,
            positions,
            index,
        };
        let images = granule.or_zero(Role::Image, 0);
        by_key(images, mask, words, |image, mask, words| {
            let Some(samplers) = granule.get(Role::Sampler, 0) else {
                let image = environment.image_descriptor(image);
                return run(call, granule, image, &Sampler::default(), mask, words);
            };
            by_key(samplers, mask, words, |sampler, mask, words| {
                let sampler = environment.image_descriptor(sampler).sampler();
                let image = environment.image_descriptor(image);
                run(call, granule, image, &sampler, mask, words);
            });
        });
        for (result, words) in operands.results.iter_mut().zip(&*words) {
            result.as_chunks_mut().0[index] = *words;
        }
    }
}

/// A descriptor that holds no image has a size of zero, and reads as zero.
fn run(
    call: ImageCall,
    granule: Granule<'_>,
    image: &Descriptor,
    sampler: &Sampler,
    mask: u32,
    words: &mut Texels,
) {
    let view = if call.high_words {
        image.view().and_then(ImageView::high_words)
    } else {
        image.view()
    };
    let Some(view) = view else {
        return words.fill(ZERO);
    };
    if call.residency {
        words[0] = view.residency_codes(call.op, granule, sampler, mask);
        return;
    }
    let coordinates = &granule.vector(Role::Coordinates);
    let position = &Position {
        coordinates,
        level: granule.get(Role::Lod, 0),
        sample: granule.get(Role::Sample, 0),
    };
    match call.op {
        ImageOp::Read { .. } => view.read(position, mask, words),
        ImageOp::Write => view.write(position, &granule.vector(Role::Texel), mask),
        ImageOp::Address(bytes) => {
            let addresses = view.addresses(position, bytes.into());
            words[0] = each(|lane| addresses[lane] as u32);
            words[1] = each(|lane| (addresses[lane] >> 32) as u32);
        }
        ImageOp::Sample(dimension) => view.sample(
            sampler,
            &granule.lookup(dimension),
            granule.lod(),
            mask,
            words,
        ),
        ImageOp::Gather(dimension, component) => {
            *words = view.gather(sampler, &granule.lookup(dimension), component.into(), mask);
        }
        ImageOp::Lod(dimension) => {
            [words[0], words[1]] =
                view.query_lod(sampler, &granule.lookup(dimension), granule.lod());
        }
        ImageOp::Extent => {
            let levels = granule.or_zero(Role::Lod, 0);
            by_key(levels, mask, words, |level, _, words| {
                for (word, side) in words.iter_mut().zip(view.extent(level)) {
                    word.fill(side);
                }
            });
        }
        ImageOp::Counts => {
            words[0] = [view.level_count(); WIDTH];
            words[1] = [view.sample_count(); WIDTH];
        }
    }
}
