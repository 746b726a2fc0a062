//! One pipeline meets a series of random images and samplers, and must give the same bits however
//! it is run.
//!
//! With the optimiser on, Hornito fits code to the first few of them; with it off, general
//! operations serve all.

use ash::vk::{self, Format, ImageUsageFlags as Usage, ImageViewType as Kind};
use fastrand::Rng;

use super::objects::{Bound, Descriptors, Image, Shape, sampler};
use crate::cases::differential::variants;
use crate::harness::{Case, Gpu, Kernel, Outcome, noise};

const ROUNDS: usize = 20;
const INVOCATIONS: u32 = 96;
/// Each invocation reports this many vectors.
const RESULTS: u32 = 10;

/// Float, unsigned or signed texels.
#[derive(Clone, Copy)]
struct Class {
    /// What the names of GLSL's types start with.
    prefix: &'static str,
    formats: &'static [Format],
}

const CLASSES: [Class; 3] = [
    Class {
        prefix: "",
        formats: &[
            Format::R8_UNORM,
            Format::R8G8_SNORM,
            Format::R8G8B8A8_UNORM,
            Format::R8G8B8A8_SNORM,
            Format::B8G8R8A8_SRGB,
            Format::R5G6B5_UNORM_PACK16,
            Format::A2B10G10R10_UNORM_PACK32,
            Format::B10G11R11_UFLOAT_PACK32,
            Format::E5B9G9R9_UFLOAT_PACK32,
            Format::R16_SFLOAT,
            Format::R16G16_UNORM,
            Format::R16G16B16A16_SNORM,
            Format::R16G16B16A16_SFLOAT,
            Format::R32_SFLOAT,
            Format::R32G32B32_SFLOAT,
            Format::R32G32B32A32_SFLOAT,
        ],
    },
    Class {
        prefix: "u",
        formats: &[
            Format::R8_UINT,
            Format::R8G8B8A8_UINT,
            Format::A2B10G10R10_UINT_PACK32,
            Format::R32G32_UINT,
        ],
    },
    Class {
        prefix: "i",
        formats: &[
            Format::R8G8_SINT,
            Format::R16G16B16A16_SINT,
            Format::R16_SINT,
            Format::R32G32B32A32_SINT,
        ],
    },
];

#[derive(Clone, Copy)]
struct Dimensions {
    kind: Kind,
    /// What the names of GLSL's types end with.
    suffix: &'static str,
    /// The components that a coordinate has.
    axes: &'static str,
}

const KINDS: [Dimensions; 4] = [
    Dimensions {
        kind: Kind::TYPE_2D,
        suffix: "2D",
        axes: "xy",
    },
    Dimensions {
        kind: Kind::TYPE_2D_ARRAY,
        suffix: "2DArray",
        axes: "xyz",
    },
    Dimensions {
        kind: Kind::TYPE_3D,
        suffix: "3D",
        axes: "xyz",
    },
    Dimensions {
        kind: Kind::TYPE_1D_ARRAY,
        suffix: "1DArray",
        axes: "xz",
    },
];

fn source(class: &str, Dimensions { kind, suffix, axes }: Dimensions) -> String {
    let gather = match kind {
        Kind::TYPE_2D | Kind::TYPE_2D_ARRAY => "textureGatherOffset(t, point, ivec2(-2, 1), 1)",
        _ => "textureLod(t, point, 0.5)",
    };
    let (bits, value) = match class {
        "" => (
            "mix(floatBitsToUint(v), uvec4(1), isnan(v))",
            "vec4(random) / 1.5e9",
        ),
        _ => ("uvec4(v)", "random >> lid % 32"),
    };
    // No two invocations own the same texel.
    let width = if axes.contains('y') { 8 } else { 32 };
    let layer = if axes.contains('z') { 0 } else { 4 };
    format!(
        "#extension GL_EXT_shader_image_load_formatted : require
        layout(binding = 2) uniform {class}sampler{suffix} t;
        layout(binding = 3) uniform {class}image{suffix} image;
        uint next = gid * {RESULTS} * 4;
        void report({class}vec4 v) {{ uvec4 bits = {bits}; for (int c = 0; c < 4; c++) dst[next++] = bits[c]; }}
        #define point (lid == 5 ? vec3(1e30, uintBitsToFloat(~0u), -1e9) : vec3(random) / 1e9).{axes}
        #define texel (ivec3(gid % 8, gid / 8 % 4, gid / 32) - ivec3(1, 1, 0)).{axes}
        #define own ivec3(gid % {width}, gid % 32 / {width} + wid * {layer}, gid / 32).{axes}
        void main() {{
            ivec4 random = ivec4((gid + 1) * uvec4(0x9e3779b1u, 0x7feb352du, 0x846ca68bu, 0x2c1b3c6du));
            report(textureLod(t, point, 0.0));
            report(textureLod(t, point, 1.25));
            report(textureLod(t, point, lid / 16.0 - 0.5));
            report({gather});
            report(texelFetch(t, texel, 0));
            report(texelFetch(t, texel, random.w >> 29));
            report({class}vec4(textureSize(t, int(lid % 5)).xy, textureQueryLevels(t), imageSize(image).x));
            report(imageLoad(image, -1 - own));
            report(imageLoad(image, own));
            if (lid % 7 != 3) imageStore(image, own, {class}vec4({value}));
            report(imageLoad(image, own));
        }}"
    )
}

fn random_image<'a>(
    gpu: &'a Gpu,
    random: &mut Rng,
    format: Format,
    kind: Kind,
    usage: Usage,
) -> Outcome<Image<'a>> {
    let height = if kind == Kind::TYPE_1D_ARRAY {
        1
    } else {
        random.u32(1..6)
    };
    let size = [
        random.u32(4..10),
        height,
        if kind == Kind::TYPE_2D {
            1
        } else {
            random.u32(1..4)
        },
    ];
    let levels = if usage == Usage::SAMPLED {
        random.u32(1..4)
    } else {
        1
    };
    let image = Image::new(
        gpu,
        Shape {
            levels,
            ..Shape::new(format, kind, size)
        },
        usage,
    )?;
    (0..levels).try_for_each(|level| image.upload(level, &noise(1024)[level as usize..]))?;
    Ok(image)
}

fn random_sampler(random: &mut Rng, is_float: bool) -> vk::SamplerCreateInfo<'static> {
    let [mag, min, mipmap] = [(); 3].map(|()| i32::from(is_float && random.u32(..4) > 0));
    let [u, v, w] = [(); 3].map(|()| vk::SamplerAddressMode::from_raw(random.i32(0..5)));
    vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::from_raw(mag))
        .min_filter(vk::Filter::from_raw(min))
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(mipmap))
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .border_color(vk::BorderColor::from_raw(
            2 * random.i32(0..3) + i32::from(!is_float),
        ))
        .mip_lod_bias([0.0, 0.0, 0.75][random.usize(..3)])
        .max_lod([0.0, 1.5, vk::LOD_CLAMP_NONE][random.usize(..3)])
}

fn run(gpu: &Gpu, Class { prefix, formats }: Class, dimensions: Dimensions) -> Outcome<Vec<u32>> {
    let kernel = Kernel::glsl(32, &source(prefix, dimensions))?;
    let kind = dimensions.kind;
    let mut random = Rng::with_seed(kind.as_raw() as u64);
    let mut pipeline = None;
    let mut words = Vec::new();
    for round in 0..ROUNDS {
        let format = formats[round % formats.len()];
        let sampled = random_image(gpu, &mut random, format, kind, Usage::SAMPLED)?;
        let is_storable = !matches!(format, Format::B8G8R8A8_SRGB | Format::R32G32B32_SFLOAT);
        let stored = random_image(
            gpu,
            &mut random,
            if is_storable { format } else { formats[0] },
            kind,
            Usage::STORAGE,
        )?;
        let [r, g, b, a] =
            [(); 4].map(|()| vk::ComponentSwizzle::from_raw(random.i32(-7..7).max(0)));
        let view =
            sampled.view_with(|info| info.components(vk::ComponentMapping { r, g, b, a }))?;
        let combined = Bound::Combined(
            view,
            sampler(gpu, &random_sampler(&mut random, prefix.is_empty()))?,
        );
        let count = (INVOCATIONS * RESULTS * 4) as usize;
        let descriptors =
            Descriptors::new(gpu, &[combined, Bound::Storage(&[stored.view()?])], count)?;
        let made = pipeline.map_or_else(
            || gpu.pipeline(&kernel.words, &[descriptors.layout], &kernel.options),
            Ok,
        )?;
        gpu.dispatch(
            *pipeline.insert(made),
            &[descriptors.set],
            &[],
            [INVOCATIONS / 32, 1, 1],
        )?;
        words.extend(descriptors.dst.read::<u32>());
        words.extend(stored.download::<[u32; 4]>(0)?.as_flattened());
    }
    Ok(words)
}

pub fn cases() -> Vec<Case> {
    let case = |class: Class, kind: Dimensions| {
        let name = format!("differential.image.{}sampler{}", class.prefix, kind.suffix);
        Case::compared(name, variants(false), move |gpu| run(gpu, class, kind))
    };
    let floats = KINDS.map(|kind| case(CLASSES[0], kind));
    floats
        .into_iter()
        .chain([case(CLASSES[1], KINDS[0]), case(CLASSES[2], KINDS[2])])
        .collect()
}
