//! Views that differ from their image: a least level of detail, slices of a 3D image, and blocks as
//! texels.

use ash::vk::{self, Filter, Format, ImageViewType as Kind};

use super::objects::{Bound, Image, Shape, run, sampler};
use super::sampling::{SAMPLED, check, evaluate, filtered};
use crate::harness::{Case, Gpu, Kernel, Outcome, ensure_same};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("image.view.least_level", least_level),
        Case::new("image.view.flat_of_volume", flat_of_volume),
        Case::new("image.view.sliced_volume", sliced_volume).newer_than_layer(),
        Case::new("image.view.layers_of_blocks", layers_of_blocks).newer_than_layer(),
    ]
}

/// An image of 16 by 16 floats, each of whose five levels is filled with its number.
pub(super) fn numbered_levels(gpu: &Gpu) -> Outcome<Image<'_>> {
    let shape = Shape {
        levels: 5,
        ..Shape::flat(Format::R32_SFLOAT, 16, 16)
    };
    let image = Image::new(gpu, shape, SAMPLED)?;
    (0..shape.levels).try_for_each(|level| image.upload(level, &[level as f32; 256]))?;
    Ok(image)
}

fn least_level(gpu: &Gpu) -> Outcome {
    gpu.require("min_lod")?;
    let image = numbered_levels(gpu)?;
    // The least level counts from the image's first, and the shader's from the view's.
    let mut least = vk::ImageViewMinLodCreateInfoEXT::default().min_lod(2.0);
    let levels = image.shape.whole().base_mip_level(1);
    let view = image.view_with(|info| info.subresource_range(levels).push_next(&mut least))?;
    let expected = [
        ("textureLod(t, vec2(0.5), 0.0).x", 2.0),
        ("textureLod(t, vec2(0.5), 1.5).x", 2.5),
        ("textureGrad(t, vec2(0.5), vec2(0.0), vec2(0.0)).x", 2.0),
        ("texelFetch(t, ivec2(0), 1).x", 2.0),
        ("textureSize(t, 0).x", 8.0),
        ("textureQueryLevels(t)", 4.0),
    ];
    check(gpu, "sampler2D", view, filtered(Filter::LINEAR), &expected)
}

/// An image of 2 by 1 by 4 floats that count up from 0.
fn volume(gpu: &Gpu, flags: vk::ImageCreateFlags) -> Outcome<Image<'_>> {
    let shape = Shape {
        flags,
        ..Shape::new(Format::R32_SFLOAT, Kind::TYPE_3D, [2, 1, 4])
    };
    let texels: [f32; 8] = std::array::from_fn(|at| at as f32);
    Image::holding(gpu, shape, SAMPLED | vk::ImageUsageFlags::STORAGE, &texels)
}

fn flat_of_volume(gpu: &Gpu) -> Outcome {
    gpu.require("sampler2_d_view_of3_d")?;
    let image = volume(gpu, vk::ImageCreateFlags::TYPE_2D_VIEW_COMPATIBLE_EXT)?;
    let slice = |number| {
        let level = image.shape.whole().level_count(1);
        let part = level.base_array_layer(number).layer_count(1);
        image.view_with(|info| info.view_type(Kind::TYPE_2D).subresource_range(part))
    };
    let kernel = Kernel::glsl(
        2,
        "layout(binding = 2) uniform sampler2D from; layout(binding = 3, r32f) uniform image2D to;
        void main() { imageStore(to, ivec2(lid, 0), textureLod(from, vec2(0.25 + 0.25 * lid), 0.0)); }",
    )?;
    let source = Bound::Combined(slice(3)?, sampler(gpu, &filtered(Filter::LINEAR))?);
    run(gpu, &kernel, &[source, Bound::Storage(&[slice(1)?])], 0)?;
    let expected = [0f32, 1.0, 6.0, 6.5, 4.0, 5.0, 6.0, 7.0];
    ensure_same(&image.download::<u32>(0)?, &expected.map(f32::to_bits))
}

fn sliced_volume(gpu: &Gpu) -> Outcome {
    gpu.require("image_sliced_view_of3_d")?;
    let image = volume(gpu, Default::default())?;
    let mut slices = vk::ImageViewSlicedCreateInfoEXT::default()
        .slice_offset(1)
        .slice_count(2);
    let view = image.view_with(|info| info.push_next(&mut slices))?;
    let bound = [
        Bound::Storage(&[view]),
        Bound::Combined(view, sampler(gpu, &filtered(Filter::NEAREST))?),
    ];
    // Only a storage image is sliced.
    let expected = [
        ("imageSize(storage).z", 2.0),
        ("imageLoad(storage, ivec3(1, 0, 1)).x", 5.0),
        ("textureSize(sampled, 0).z", 4.0),
        ("texelFetch(sampled, ivec3(1, 0, 1), 0).x", 3.0),
    ];
    let declarations = "layout(binding = 2, r32f) uniform image3D storage; layout(binding = 3) uniform sampler3D sampled;";
    evaluate(gpu, declarations, &bound, &expected)
}

/// Each of three layers has 2 by 2 compressed blocks of two words, which count up from 0.
fn layers_of_blocks(gpu: &Gpu) -> Outcome {
    use vk::ImageCreateFlags as Flags;
    gpu.require("maintenance6")?;
    let shape = Shape {
        flags: Flags::MUTABLE_FORMAT | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE,
        ..Shape::new(Format::BC1_RGB_UNORM_BLOCK, Kind::TYPE_2D_ARRAY, [8, 8, 3])
    };
    let words: Vec<u32> = (0..24).collect();
    let image = Image::holding(gpu, shape, SAMPLED, &words)?;
    let view = image.view_with(|info| info.format(Format::R32G32_UINT))?;
    let expected = [
        ("textureSize(t, 0).x", 2.0),
        ("textureSize(t, 0).z", 3.0),
        ("texelFetch(t, ivec3(1, 0, 1), 0).x", 10.0),
        ("texelFetch(t, ivec3(0, 1, 2), 0).y", 21.0),
    ];
    check(
        gpu,
        "usampler2DArray",
        view,
        filtered(Filter::NEAREST),
        &expected,
    )
}
