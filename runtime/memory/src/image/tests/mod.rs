//! Expected values are worked out by hand from the Vulkan and Khronos Data Format specifications.

mod bounds;
mod formats;
mod sampling;
mod tiles;
mod transfers;
mod views;

use std::sync::Arc;

use hornito_ir::Dimension;
use hornito_simd::Isa;
use hornito_simd::lanes::{Lanes, Texels, WIDTH, ZERO, active, each};

use super::sample::{Lod, Lookup};
use super::*;
use crate::allocation::{Memory, MemoryRange};

const R8_UINT: u32 = 13;
const R8G8B8A8_UNORM: u32 = 37;
const R32_SFLOAT: u32 = 100;
const R64_UINT: u32 = 110;
const D16_UNORM: u32 = 124;
const D24_UNORM_S8_UINT: u32 = 129;
const BC1_RGBA_UNORM: u32 = 133;

fn format(number: u32) -> Format {
    Format::from_vulkan(number).unwrap()
}

fn memory(bytes: &[u8], size: u64) -> MemoryRange {
    let memory = Memory::new(&Arc::default(), size).unwrap().range(0, size);
    memory.write(0, bytes);
    memory
}

fn shape(number: u32, extent: [u32; 3]) -> ImageInfo {
    ImageInfo {
        format: format(number),
        extent,
        layers: 1,
        levels: 1,
        samples: 1,
        tiling: Tiling::Rows,
    }
}

fn image(info: ImageInfo, bytes: &[u8]) -> Image {
    let layout = ImageLayout::new(info).unwrap();
    let memory = memory(bytes, layout.size());
    Image::new(layout, &memory)
}

fn view(info: ImageInfo, bytes: &[u8]) -> ImageView {
    ImageView::new(&image(info, bytes), &ViewInfo::whole(&info)).unwrap()
}

fn float_view(info: ImageInfo, values: impl IntoIterator<Item = f32>) -> ImageView {
    view(
        info,
        &values
            .into_iter()
            .flat_map(f32::to_le_bytes)
            .collect::<Vec<_>>(),
    )
}

fn splat(value: f32) -> Lanes {
    [value.to_bits(); WIDTH]
}

fn first(texels: Texels) -> [u32; 4] {
    texels.map(|lanes| lanes[0])
}

/// What `fill` leaves in texels that start as garbage.
fn filled(fill: impl FnOnce(&mut Texels)) -> Texels {
    let mut texels = [[0xdead_beef; WIDTH]; 4];
    fill(&mut texels);
    texels
}

fn read(view: &ImageView, at: [u32; 3]) -> [u32; 4] {
    first(filled(|texels| {
        view.read(&(&at.map(|x| [x; WIDTH]).each_ref()).into(), 1, texels)
    }))
}

fn lookup<'a>(dimension: Dimension, coordinates: &'a [Lanes; 3]) -> Lookup<'a> {
    Lookup {
        dimension,
        coordinates: coordinates.each_ref(),
        layer: None,
        offset: None,
        reference: None,
    }
}

fn sample(view: &ImageView, sampler: &Sampler, dimension: Dimension, at: [f32; 3]) -> f32 {
    f32::from_bits(
        filled(|texels| {
            view.sample(
                sampler,
                &lookup(dimension, &at.map(splat)),
                Lod::Explicit(&ZERO),
                1,
                texels,
            )
        })[0][0],
    )
}

fn linear() -> Sampler {
    Sampler {
        mag_filter: Filter::Linear,
        min_filter: Filter::Linear,
        ..Sampler::default()
    }
}
