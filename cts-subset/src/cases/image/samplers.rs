//! The optional settings of samplers: custom borders, seams in cubes, and anisotropy.

use ash::vk::{self, Filter, Format, ImageViewType as Kind, SamplerAddressMode as Mode};

use super::objects::{Image, Shape};
use super::sampling::{SAMPLED, check, filtered, ramp};
use super::views::numbered_levels;
use crate::harness::{Case, Gpu, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("image.sampler.float_border", float_border),
        Case::new("image.sampler.integer_border", integer_border),
        Case::new("image.sampler.cube_with_seams", cube_with_seams),
        Case::new(
            "image.sampler.anisotropy_keeps_detail",
            anisotropy_keeps_detail,
        ),
        Case::new(
            "image.sampler.anisotropy_averages_along_one_axis",
            anisotropy_averages_along_one_axis,
        )
        .hornito_only(),
    ]
}

fn float_border(gpu: &Gpu) -> Outcome {
    gpu.require("custom_border_color_without_format")?;
    gpu.require("border_color_swizzle_from_image")?;
    let image = Image::holding(
        gpu,
        Shape::flat(Format::R8G8B8A8_UNORM, 1, 1),
        SAMPLED,
        &[[255u8, 0, 0, 255]],
    )?;
    let swapped = vk::ComponentMapping::default()
        .r(vk::ComponentSwizzle::G)
        .g(vk::ComponentSwizzle::R);
    let float32 = [0.25, 0.5, 2.0, 0.75];
    let mut color = vk::SamplerCustomBorderColorCreateInfoEXT::default()
        .custom_border_color(vk::ClearColorValue { float32 });
    let info = filtered(Filter::LINEAR)
        .address_mode_u(Mode::CLAMP_TO_BORDER)
        .border_color(vk::BorderColor::FLOAT_CUSTOM_EXT)
        .push_next(&mut color);
    let expected = [
        ("textureLod(t, vec2(-1.0, 0.5), 0.0).x", 0.5),
        ("textureLod(t, vec2(-1.0, 0.5), 0.0).y", 0.25),
        // The format holds no more than 1.
        ("textureLod(t, vec2(-1.0, 0.5), 0.0).z", 1.0),
        ("textureLod(t, vec2(2.0, 0.5), 0.0).w", 0.75),
        ("textureLod(t, vec2(0.0, 0.5), 0.0).y", 0.625),
        ("textureGather(t, vec2(0.25, 0.5), 1).x", 0.25),
    ];
    let view = image.view_with(|info| info.components(swapped))?;
    check(gpu, "sampler2D", view, info, &expected)
}

fn integer_border(gpu: &Gpu) -> Outcome {
    gpu.require("custom_border_color_without_format")?;
    let image = Image::holding(gpu, Shape::flat(Format::R32_SINT, 1, 1), SAMPLED, &[3])?;
    let mut color = vk::SamplerCustomBorderColorCreateInfoEXT::default().custom_border_color(
        vk::ClearColorValue {
            int32: [-700, 5, 6, 7],
        },
    );
    let info = filtered(Filter::NEAREST)
        .address_mode_v(Mode::CLAMP_TO_BORDER)
        .border_color(vk::BorderColor::INT_CUSTOM_EXT)
        .push_next(&mut color);
    let expected = [
        ("textureLod(t, vec2(9.0, 0.5), 0.0).x", 3.0),
        ("textureLod(t, vec2(0.5, 1.5), 0.0).x", -700.0),
        // Only the components that the format has are replaced.
        ("textureLod(t, vec2(0.5, 1.5), 0.0).y", 0.0),
        ("textureLod(t, vec2(0.5, 1.5), 0.0).w", 1.0),
    ];
    check(gpu, "isampler2D", image.view()?, info, &expected)
}

fn cube_with_seams(gpu: &Gpu) -> Outcome {
    gpu.require("non_seamless_cube_map")?;
    let view = ramp(gpu, Kind::CUBE, [2, 2, 6])?.view()?;
    // This is the middle of the right edge of a face that holds 0 and 1 above 2 and 3.
    let edge = "textureLod(t, vec3(1.0, 0.0, -0.9999), 0.0).x";
    for (mode, expected) in [
        (Mode::CLAMP_TO_EDGE, 2.0),
        (Mode::REPEAT, 1.5),
        (Mode::CLAMP_TO_BORDER, 1.0),
    ] {
        let info = filtered(Filter::LINEAR)
            .flags(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT)
            .address_mode_u(mode);
        check(gpu, "samplerCube", view, info, &[(edge, expected)])?;
    }
    Ok(())
}

fn anisotropic(most: f32) -> vk::SamplerCreateInfo<'static> {
    filtered(Filter::LINEAR)
        .anisotropy_enable(true)
        .max_anisotropy(most)
}

fn anisotropy_keeps_detail(gpu: &Gpu) -> Outcome {
    gpu.require("sampler_anisotropy")?;
    let view = numbered_levels(gpu)?.view()?;
    // The first two footprints are 8 texels by 1.
    for (most, level) in [(1.0, 3.0), (2.0, 2.0), (16.0, 0.0)] {
        let expected = [
            (
                "textureGrad(t, vec2(0.5), vec2(0.5, 0.0), vec2(0.0, 0.0625)).x",
                level,
            ),
            (
                "textureGrad(t, vec2(0.5), vec2(0.0625, 0.0), vec2(0.0, 0.5)).x",
                level,
            ),
            (
                "textureGrad(t, vec2(0.5), vec2(0.25, 0.0), vec2(0.0, 0.25)).x",
                2.0,
            ),
            ("textureLod(t, vec2(0.5), 1.0).x", 1.0),
        ];
        check(gpu, "sampler2D", view, anisotropic(most), &expected)?;
    }
    Ok(())
}

fn anisotropy_averages_along_one_axis(gpu: &Gpu) -> Outcome {
    gpu.require("sampler_anisotropy")?;
    // Only the middle column is 1.
    let texels = [[0f32, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]; 9];
    let image = Image::holding(gpu, Shape::flat(Format::R32_SFLOAT, 9, 9), SAMPLED, &texels)?;
    let expected = [
        (
            "textureGrad(t, vec2(0.5), vec2(0.1, 0.0), vec2(0.0, 0.8)).x",
            1.0,
        ),
        // The footprint is 7 texels wide, so the column is only a part of it.
        (
            "abs(textureGrad(t, vec2(0.5), vec2(0.8, 0.0), vec2(0.0, 0.1)).x - 0.25) < 0.2",
            1.0,
        ),
    ];
    check(
        gpu,
        "sampler2D",
        image.view()?,
        anisotropic(16.0),
        &expected,
    )
}
