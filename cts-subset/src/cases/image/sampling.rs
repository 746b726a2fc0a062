//! Sampling, gathering and fetching. Each case evaluates GLSL expressions whose values follow from
//! its texels.

use ash::vk::{self, Filter, Format, ImageViewType as Kind, SamplerAddressMode as Mode};

use super::ensure_close;
use super::objects::{Bound, Image, Shape, run, sampler};
use crate::harness::{Case, Gpu, Kernel, Outcome};

pub(super) const SAMPLED: vk::ImageUsageFlags = vk::ImageUsageFlags::SAMPLED;

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("image.sample.linear", linear),
        Case::new("image.sample.volume", volume),
        Case::new("image.sample.layers", layers),
        Case::new("image.sample.levels", levels),
        Case::new("image.sample.unnormalized", unnormalized),
        Case::new("image.sample.gather", gather),
        Case::new("image.sample.cube", cube),
        Case::new("image.sample.depth_compare", depth_compare),
        Case::new("image.sample.swizzled_srgb", swizzled_srgb),
        Case::new("image.sample.compressed", compressed),
        Case::new("image.sample.descriptor_kinds", descriptor_kinds),
    ];
    for (mode, expected) in [
        (Mode::REPEAT, [4, 2, 3, 4, 2, 3, 4, 2, 3, 4, 2]),
        (Mode::MIRRORED_REPEAT, [4, 4, 3, 2, 2, 3, 4, 4, 3, 2, 2]),
        (Mode::CLAMP_TO_EDGE, [2, 2, 2, 2, 2, 3, 4, 4, 4, 4, 4]),
        (Mode::CLAMP_TO_BORDER, [1, 1, 1, 1, 2, 3, 4, 1, 1, 1, 1]),
        (
            Mode::MIRROR_CLAMP_TO_EDGE,
            [4, 4, 3, 2, 2, 3, 4, 4, 4, 4, 4],
        ),
    ] {
        let name = format!("image.sample.address_mode.{mode:?}").to_lowercase();
        cases.push(Case::new(name, move |gpu| {
            address_mode(gpu, mode, expected)
        }));
    }
    cases
}

/// A sampler with `filter` within and between levels, which clamps to the edge.
pub(super) fn filtered(filter: Filter) -> vk::SamplerCreateInfo<'static> {
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(filter.as_raw()))
        .address_mode_u(Mode::CLAMP_TO_EDGE)
        .address_mode_v(Mode::CLAMP_TO_EDGE)
        .address_mode_w(Mode::CLAMP_TO_EDGE)
        .max_lod(vk::LOD_CLAMP_NONE)
}

/// An image of floats that count up from 0.
pub(super) fn ramp(gpu: &Gpu, kind: Kind, size: [u32; 3]) -> Outcome<Image<'_>> {
    let texels: Vec<f32> = (0..size.iter().product()).map(|i: u32| i as f32).collect();
    Image::holding(
        gpu,
        Shape::new(Format::R32_SFLOAT, kind, size),
        SAMPLED,
        &texels,
    )
}

/// Has one invocation evaluate each expression, and checks the results to within what filters may
/// round away.
pub(super) fn evaluate(
    gpu: &Gpu,
    declarations: &str,
    bound: &[Bound<'_>],
    expected: &[(&str, f32)],
) -> Outcome {
    let arms = expected
        .iter()
        .enumerate()
        .map(|(lid, (text, _))| format!("case {lid}: x = float({text}); break;\n"));
    let arms: String = arms.collect();
    let source = format!(
        "{declarations} void main() {{ float x; switch (lid) {{ {arms} }} dst[lid] = floatBitsToUint(x); }}"
    );
    let results = run(
        gpu,
        &Kernel::glsl(expected.len() as u32, &source)?,
        bound,
        expected.len(),
    )?;
    ensure_close(
        &results,
        &Vec::from_iter(expected.iter().map(|&(_, value)| value)),
        0.02,
    )
}

/// As [`evaluate`], with `view` and a sampler in the variable `t` of type `ty`.
pub(super) fn check(
    gpu: &Gpu,
    ty: &str,
    view: vk::ImageView,
    info: vk::SamplerCreateInfo<'_>,
    expected: &[(&str, f32)],
) -> Outcome {
    let bound = [Bound::Combined(view, sampler(gpu, &info)?)];
    evaluate(
        gpu,
        &format!("layout(binding = 2) uniform {ty} t;"),
        &bound,
        expected,
    )
}

fn address_mode(gpu: &Gpu, mode: Mode, expected: [u8; 11]) -> Outcome {
    let image = Image::holding(
        gpu,
        Shape::new(Format::R32_SFLOAT, Kind::TYPE_1D, [3, 1, 1]),
        SAMPLED,
        &[2f32, 3.0, 4.0],
    )?;
    let info = filtered(Filter::NEAREST)
        .address_mode_u(mode)
        .border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE);
    let expected = expected.map(|value| ("textureLod(t, (lid - 3.5) / 3.0, 0.0).x", value.into()));
    check(gpu, "sampler1D", image.view()?, info, &expected)
}

fn linear(gpu: &Gpu) -> Outcome {
    let expected = [
        ("textureLod(t, vec2(0.4375, 0.5), 0.0).x", 7.25),
        ("textureLod(t, vec2(0.0, 1.0), 0.0).x", 12.0),
        ("textureLodOffset(t, vec2(0.25), 0.0, ivec2(2, 1)).x", 8.5),
        ("textureProjLod(t, vec3(0.875, 1.0, 2.0), 0.0).x", 7.25),
        ("textureProjLod(t, vec4(0.875, 1.0, 9.0, 2.0), 0.0).x", 7.25),
        ("textureLod(t, vec2(0.3), 0.0).w", 1.0),
        ("texelFetchOffset(t, ivec2(3, 1), 0, ivec2(-1, 2)).x", 14.0),
    ];
    check(
        gpu,
        "sampler2D",
        ramp(gpu, Kind::TYPE_2D, [4, 4, 1])?.view()?,
        filtered(Filter::LINEAR),
        &expected,
    )
}

fn volume(gpu: &Gpu) -> Outcome {
    let expected = [
        ("textureLod(t, vec3(0.375, 0.5, 0.625), 0.0).x", 4.25),
        ("texelFetch(t, ivec3(0, 1, 1), 0).x", 6.0),
    ];
    check(
        gpu,
        "sampler3D",
        ramp(gpu, Kind::TYPE_3D, [2; 3])?.view()?,
        filtered(Filter::LINEAR),
        &expected,
    )
}

fn layers(gpu: &Gpu) -> Outcome {
    let expected = [0.5, 0.5, 0.5, 2.5, 4.5, 4.5, 4.5]
        .map(|value| ("textureLod(t, vec2(0.5, lid * 0.7 - 1.1), 0.0).x", value));
    check(
        gpu,
        "sampler1DArray",
        ramp(gpu, Kind::TYPE_1D_ARRAY, [2, 1, 3])?.view()?,
        filtered(Filter::LINEAR),
        &expected,
    )
}

fn levels(gpu: &Gpu) -> Outcome {
    let image = Image::new(
        gpu,
        Shape {
            levels: 4,
            ..Shape::flat(Format::R32_SFLOAT, 8, 8)
        },
        SAMPLED,
    )?;
    (0..4).try_for_each(|level| image.upload(level, &[level as f32; 64]))?;
    let view =
        image.view_with(|info| info.subresource_range(image.shape.whole().base_mip_level(1)))?;
    let expected = [
        ("textureLod(t, vec2(0.5), -1.0).x", 1.0),
        ("textureLod(t, vec2(0.5), 0.5).x", 1.5),
        ("textureLod(t, vec2(0.5), 9.0).x", 3.0),
        (
            "textureGrad(t, vec2(0.5), vec2(0.0), vec2(0.0, 0.5)).x",
            2.0,
        ),
        ("texelFetch(t, ivec2(0), int(lid) - 2).x", 3.0),
        ("textureSize(t, int(lid) - 4).y", 2.0),
        ("textureQueryLevels(t)", 3.0),
    ];
    check(gpu, "sampler2D", view, filtered(Filter::LINEAR), &expected)?;
    let expected =
        [1.0, 1.0, 2.0, 2.0, 2.0].map(|value| ("textureLod(t, vec2(0.5), lid - 2.0).x", value));
    check(
        gpu,
        "sampler2D",
        view,
        filtered(Filter::NEAREST).mip_lod_bias(0.8).max_lod(1.0),
        &expected,
    )
}

fn unnormalized(gpu: &Gpu) -> Outcome {
    let info = filtered(Filter::LINEAR)
        .mipmap_mode(vk::SamplerMipmapMode::NEAREST)
        .max_lod(0.0);
    let expected = [
        ("textureLod(t, vec2(2.0, 1.5), 0.0).x", 5.5),
        ("textureLod(t, vec2(99.0, -3.0), 0.0).x", 3.0),
    ];
    check(
        gpu,
        "sampler2D",
        ramp(gpu, Kind::TYPE_2D, [4, 4, 1])?.view()?,
        info.unnormalized_coordinates(true),
        &expected,
    )
}

fn gather(gpu: &Gpu) -> Outcome {
    let four = "textureGatherOffsets(t, vec2(0.5), ivec2[](ivec2(0), ivec2(2, 0), ivec2(-1, 1), ivec2(1, -1)))[lid % 4]";
    let expected = [
        [9.0, 10.0, 6.0, 5.0].map(|value| ("textureGather(t, vec2(0.5))[lid]", value)),
        [5.0, 7.0, 8.0, 2.0].map(|value| (four, value)),
        [4.0, 5.0, 6.0, 7.0].map(|value| {
            (
                "textureGatherOffset(t, vec2(0.5), ivec2(lid - 9, 0)).w",
                value,
            )
        }),
        [1.0; 4].map(|value| ("textureGather(t, vec2(0.5), 3)[lid % 4]", value)),
    ];
    let view = ramp(gpu, Kind::TYPE_2D, [4, 4, 1])?.view()?;
    check(
        gpu,
        "sampler2D",
        view,
        filtered(Filter::NEAREST),
        expected.as_flattened(),
    )
}

fn cube(gpu: &Gpu) -> Outcome {
    let expected = [
        ("textureLod(t, vec4(-1.0, -0.5, 0.5, 0.0), 0.0).x", 7.0),
        ("textureLod(t, vec4(0.5, 1.0, -0.5, 1.0), 0.0).x", 33.0),
        // Half way between texel 0 of +X and texel 1 of +Z, and between texel 2 of -Y and texel 3
        // of -Z.
        ("textureLod(t, vec4(1.0, 0.5, 1.0, 0.0), 0.0).x", 8.5),
        ("textureLod(t, vec4(-0.5, -1.0, -1.0, 0.0), 0.0).x", 18.5),
        ("textureSize(t, 0).z", 2.0),
    ];
    let view = ramp(gpu, Kind::CUBE_ARRAY, [2, 2, 12])?.view()?;
    check(
        gpu,
        "samplerCubeArray",
        view,
        filtered(Filter::LINEAR),
        &expected,
    )
}

fn depth_compare(gpu: &Gpu) -> Outcome {
    let image = Image::holding(
        gpu,
        Shape::flat(Format::D16_UNORM, 2, 2),
        SAMPLED,
        &[0u16, 0x4000, 0xc000, 0xffff],
    )?;
    let expected = [
        ("textureLod(t, vec3(0.75, 0.25, 0.2), 0.0)", 1.0),
        ("textureLod(t, vec3(0.75, 0.25, 0.3), 0.0)", 0.0),
        ("textureLod(t, vec3(0.75, 0.75, 5.0), 0.0)", 1.0),
        ("textureProjLod(t, vec4(1.5, 0.5, 0.4, 2.0), 0.0)", 1.0),
        (
            "dot(textureGather(t, vec2(0.5), 0.5), vec4(1, 2, 4, 8))",
            3.0,
        ),
    ];
    let info = filtered(Filter::NEAREST)
        .compare_enable(true)
        .compare_op(vk::CompareOp::LESS_OR_EQUAL);
    check(gpu, "sampler2DShadow", image.view()?, info, &expected)
}

fn swizzled_srgb(gpu: &Gpu) -> Outcome {
    use vk::ComponentSwizzle as From;
    let image = Image::holding(
        gpu,
        Shape::flat(Format::B8G8R8A8_SRGB, 1, 1),
        SAMPLED,
        &[188u8, 0, 255, 188],
    )?;
    let mapping = vk::ComponentMapping {
        r: From::B,
        g: From::A,
        b: From::ZERO,
        a: From::R,
    };
    let expected =
        [0.503, 0.737, 0.0, 1.0].map(|value| ("textureLod(t, vec2(0.5), 0.0)[lid]", value));
    check(
        gpu,
        "sampler2D",
        image.view_with(|info| info.components(mapping))?,
        filtered(Filter::LINEAR),
        &expected,
    )
}

fn compressed(gpu: &Gpu) -> Outcome {
    // The second block runs from red to blue, and its last row takes each of the four colours in
    // turn.
    let blocks = [[0u8; 8], [0x00, 0xf8, 0x1f, 0x00, 0, 0, 0, 0b1110_0100]];
    let image = Image::holding(
        gpu,
        Shape::flat(Format::BC1_RGB_UNORM_BLOCK, 8, 4),
        SAMPLED,
        &blocks,
    )?;
    let expected =
        [0.0, 1.0, 0.0, 0.667, 0.333].map(|value| ("texelFetch(t, ivec2(lid + 3, 3), 0).x", value));
    check(
        gpu,
        "sampler2D",
        image.view()?,
        filtered(Filter::NEAREST),
        &expected,
    )
}

fn descriptor_kinds(gpu: &Gpu) -> Outcome {
    let views = [
        ramp(gpu, Kind::TYPE_2D, [2, 1, 1])?.view()?,
        ramp(gpu, Kind::TYPE_2D, [4, 1, 1])?.view()?,
    ];
    let linear = sampler(gpu, &filtered(Filter::LINEAR))?;
    let nearest = sampler(gpu, &filtered(Filter::NEAREST))?;
    let declarations = "layout(binding = 2) uniform texture2D images[2]; layout(binding = 3) uniform sampler nearest;
        layout(binding = 4) uniform sampler2D fixed_linear;
        float at(texture2D image, sampler how) { return textureLod(sampler2D(image, how), vec2(0.5625), 0.0).x; }";
    let expected = [
        ("at(images[0], nearest)", 1.0),
        ("at(images[1], nearest)", 2.0),
        ("textureLod(fixed_linear, vec2(0.5625), 0.0).x", 1.75),
    ];
    evaluate(
        gpu,
        declarations,
        &[
            Bound::Sampled(&views),
            Bound::Sampler(nearest),
            Bound::Immutable(views[1], linear),
        ],
        &expected,
    )
}
