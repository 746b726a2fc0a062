//! Reads, writes, atomics and queries by integer coordinates.

use ash::vk::{self, Format, ImageViewType as Kind};
use half::f16;

use super::objects::{Bound, Image, Shape, run, texel_buffer};
use crate::harness::{Case, Gpu, GpuOptions, Kernel, Outcome, ensure_same, noise};

const STORAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::STORAGE;

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("image.storage.mutable_format", mutable_format),
        Case::new("image.storage.part_of_an_image", part_of_an_image),
        Case::new("image.storage.nonuniform_index", nonuniform_index),
        Case::new("image.storage.multisample", multisample),
        Case::new("image.storage.texel_buffers", texel_buffers),
        Case::new("image.storage.divergent_writes", divergent_writes),
        Case::new("image.atomic.integer", integer_atomics),
        Case::new("image.atomic.float", float_atomics),
        Case::new("image.atomic.int64", wide_atomics),
        Case::new("image.robust.outside", |gpu| {
            gpu.with_options(&GpuOptions::ROBUST, outside)
        }),
        Case::new("image.robust.null", |gpu| {
            gpu.with_options(&GpuOptions::ROBUST, null)
        }),
    ];
    // The GLSL type, the coordinates of texel `p`, the size as three numbers, and the shape.
    for (name, at, size, kind, extent) in [
        ("1D", "p.x", "s, 1, 1", Kind::TYPE_1D, [70, 1, 1]),
        (
            "1DArray",
            "p.xz",
            "s.x, 1, s.y",
            Kind::TYPE_1D_ARRAY,
            [7, 1, 5],
        ),
        ("2D", "p.xy", "s, 1", Kind::TYPE_2D, [13, 11, 1]),
        ("2DArray", "p", "s", Kind::TYPE_2D_ARRAY, [5, 4, 3]),
        ("3D", "p", "s", Kind::TYPE_3D, [5, 4, 7]),
        ("Cube", "p", "s, 6", Kind::CUBE, [3, 3, 6]),
        (
            "CubeArray",
            "p",
            "s.xy, s.z * 6",
            Kind::CUBE_ARRAY,
            [3, 3, 12],
        ),
    ] {
        let shape = Shape::new(Format::R32_UINT, kind, extent);
        cases.push(Case::new(
            format!("image.storage.shape.{name}"),
            move |gpu| addressing(gpu, shape, name, at, size),
        ));
    }
    let formats: [(_, _, Decode); 9] = [
        (Format::R8G8B8A8_UNORM, "rgba8", |word| {
            word.to_le_bytes().map(|x| f32::from(x) / 255.0)
        }),
        (Format::R8G8B8A8_SNORM, "rgba8_snorm", |word| {
            word.to_le_bytes()
                .map(|x| (f32::from(x as i8) / 127.0).max(-1.0))
        }),
        (Format::R8G8B8A8_SINT, "rgba8i", |word| {
            word.to_le_bytes().map(|x| f32::from(x as i8))
        }),
        (Format::R8G8B8A8_UINT, "rgba8ui", |word| {
            word.to_le_bytes().map(f32::from)
        }),
        (Format::R16G16_UNORM, "rg16", |word| {
            halves(word, |x| f32::from(x) / 65535.0)
        }),
        (Format::R16G16_SINT, "rg16i", |word| {
            halves(word, |x| f32::from(x as i16))
        }),
        (Format::R16G16_SFLOAT, "rg16f", |word| {
            halves(word, |x| f16::from_bits(x).to_f32())
        }),
        (Format::R32_SFLOAT, "r32f", |word| {
            [f32::from_bits(word), 0.0, 0.0, 1.0]
        }),
        (Format::A2B10G10R10_UINT_PACK32, "rgb10_a2ui", |word| {
            [0, 10, 20, 30].map(|at| (word >> at & 1023) as f32)
        }),
    ];
    for (format, name, decode) in formats {
        cases.push(Case::new(
            format!("image.storage.format.{name}"),
            move |gpu| conversion(gpu, format, name, decode),
        ));
    }
    cases
}

/// The components of a texel of four bytes.
type Decode = fn(u32) -> [f32; 4];

fn halves(word: u32, decode: fn(u16) -> f32) -> [f32; 4] {
    [decode(word as u16), decode((word >> 16) as u16), 0.0, 1.0]
}

/// A square of 8 by 8 words.
fn words<'a>(gpu: &'a Gpu, texels: &[u32]) -> Outcome<Image<'a>> {
    Image::holding(gpu, Shape::flat(Format::R32_UINT, 8, 8), STORAGE, texels)
}

/// A kernel for such a square, in which `p` is the invocation's texel.
fn over_square(declarations: &str, body: &str) -> Outcome<Kernel> {
    Kernel::glsl(
        64,
        &format!("{declarations} void main() {{ ivec2 p = ivec2(lid % 8, lid / 8); {body} }}"),
    )
}

const WORDS: &str = "layout(binding = 2, r32ui) uniform uimage2D image;";

fn addressing(gpu: &Gpu, shape: Shape, name: &str, at: &str, size: &str) -> Outcome {
    let texels = noise(shape.size.iter().product::<u32>() as usize);
    let image = Image::holding(gpu, shape, STORAGE, &texels)?;
    let size = size.replace('s', "imageSize(image)");
    let source = format!(
        "layout(binding = 2, r32ui) uniform uimage{name} image;
        void main() {{
            ivec3 p = ivec3(gl_GlobalInvocationID), size = ivec3({size});
            uint i = (p.z * size.y + p.y) * size.x + p.x;
            dst[i] = imageLoad(image, {at}).x;
            imageStore(image, {at}, uvec4(i));
        }}"
    );
    let read = run(
        gpu,
        &Kernel::glsl_3d(shape.size, &source)?,
        &[Bound::Storage(&[image.view()?])],
        texels.len(),
    )?;
    ensure_same(&read, &texels)?;
    ensure_same(&image.download(0)?, &Vec::from_iter(0..texels.len() as u32))
}

/// Reads texels, and writes them to an image whose format the shader does not name.
fn conversion(gpu: &Gpu, format: Format, name: &str, decode: Decode) -> Outcome {
    // Normal floats, and no byte of -128, so that every texel survives.
    let texels: Vec<u32> = noise(64)
        .into_iter()
        .map(|word| word & 0xbfff_bfff | 0x2101_2101)
        .collect();
    let shape = Shape::flat(format, 8, 8);
    let source = Image::holding(gpu, shape, STORAGE, &texels)?;
    let target = Image::new(gpu, shape, STORAGE)?;
    let prefix = if name.ends_with("ui") {
        "u"
    } else if name.ends_with('i') {
        "i"
    } else {
        ""
    };
    let kernel = over_square(
        &format!(
            "layout(binding = 2, {name}) uniform readonly {prefix}image2D source;
            layout(binding = 3) uniform writeonly {prefix}image2D target;"
        ),
        "imageStore(target, p, imageLoad(source, p));
        for (int c = 0; c < 4; c++) dst[lid * 4 + c] = floatBitsToUint(float(imageLoad(source, p)[c]));",
    )?;
    let read = run(
        gpu,
        &kernel,
        &[
            Bound::Storage(&[source.view()?]),
            Bound::Storage(&[target.view()?]),
        ],
        256,
    )?;
    super::ensure_close(
        &read,
        &Vec::from_iter(texels.iter().flat_map(|&word| decode(word))),
        1e-6,
    )?;
    ensure_same(&target.download(0)?, &texels)
}

fn mutable_format(gpu: &Gpu) -> Outcome {
    let image = words(gpu, &[0; 64])?;
    let bytes = image.view_with(|info| info.format(Format::R8G8B8A8_UNORM))?;
    let body = "imageStore(image, p, vec4(lid / 255.0, -3.0, 7.0, 0.2));";
    run(
        gpu,
        &over_square("layout(binding = 2, rgba8) uniform image2D image;", body)?,
        &[Bound::Storage(&[bytes])],
        0,
    )?;
    ensure_same(
        &image.download(0)?,
        &Vec::from_iter((0..64).map(|i| 0x33ff_0000u32 | i)),
    )
}

fn part_of_an_image(gpu: &Gpu) -> Outcome {
    let shape = Shape {
        levels: 2,
        ..Shape::new(Format::R32_UINT, Kind::TYPE_2D_ARRAY, [17, 16, 3])
    };
    let image = Image::new(gpu, shape, STORAGE)?;
    image.upload(1, &[9u32; 192])?;
    let part = shape
        .whole()
        .base_mip_level(1)
        .base_array_layer(1)
        .layer_count(1);
    let view = image.view_with(|info| info.view_type(Kind::TYPE_2D).subresource_range(part))?;
    let kernel = over_square(
        WORDS,
        "imageStore(image, p, uvec4(lid + imageSize(image).x));",
    )?;
    run(gpu, &kernel, &[Bound::Storage(&[view])], 0)?;
    ensure_same(
        &image.download(1)?,
        &[vec![9u32; 64], (8..72).collect(), vec![9; 64]].concat(),
    )
}

fn nonuniform_index(gpu: &Gpu) -> Outcome {
    gpu.require("shader_storage_image_array_non_uniform_indexing")?;
    let texels = noise(192);
    let views = texels
        .chunks(64)
        .map(|texels| words(gpu, texels)?.view())
        .collect::<Outcome<Vec<_>>>()?;
    let kernel = over_square(
        "layout(binding = 2, r32ui) uniform uimage2D images[3];",
        "dst[lid] = imageLoad(images[nonuniformEXT(lid % 3)], p).x;",
    )?;
    ensure_same(
        &run(gpu, &kernel, &[Bound::Storage(&views)], 64)?,
        &Vec::from_iter((0..64).map(|i| texels[i % 3 * 64 + i])),
    )
}

fn multisample(gpu: &Gpu) -> Outcome {
    let shape = Shape {
        samples: vk::SampleCountFlags::TYPE_4,
        ..Shape::flat(Format::R32_UINT, 8, 8)
    };
    let kernel = over_square(
        "layout(binding = 2, r32ui) uniform uimage2DMS image;",
        "for (int s = 0; s < imageSamples(image); s++) imageStore(image, p, s, uvec4(lid * 10 + s));
        dst[lid] = imageLoad(image, p, int(lid % 4)).x;",
    )?;
    let read = run(
        gpu,
        &kernel,
        &[Bound::Storage(&[Image::new(gpu, shape, STORAGE)?.view()?])],
        64,
    )?;
    ensure_same(&read, &Vec::from_iter((0..64).map(|i| i * 10 + i % 4)))
}

fn texel_buffers(gpu: &Gpu) -> Outcome {
    let bytes: Vec<u8> = (0..=255).cycle().take(512).collect();
    let source = gpu.buffer(&bytes)?;
    let target = gpu.buffer(&[0u32; 64])?;
    let bound = [
        Bound::Texels(
            vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
            texel_buffer(gpu, &source, Format::R8G8_UINT, 256, 140)?,
        ),
        Bound::Texels(
            vk::DescriptorType::STORAGE_TEXEL_BUFFER,
            texel_buffer(gpu, &target, Format::R32_UINT, 0, vk::WHOLE_SIZE)?,
        ),
    ];
    let kernel = over_square(
        "layout(binding = 2) uniform usamplerBuffer source; layout(binding = 3, r32ui) uniform uimageBuffer target;",
        "imageStore(target, int(lid), texelFetch(source, int(lid)).yyyy);
        dst[lid] = textureSize(source) * 1000 + imageSize(target);",
    )?;
    ensure_same(&run(gpu, &kernel, &bound, 64)?, &[70_064; 64])?;
    ensure_same(
        &target.read(),
        &Vec::from_iter((0..64u32).map(|i| i * 2 + 1)),
    )
}

fn divergent_writes(gpu: &Gpu) -> Outcome {
    let image = words(gpu, &[1; 64])?;
    let body = "uint seen = 0;
        for (uint i = 0; i < lid % 5; i++) { seen = imageLoad(image, p).x; imageStore(image, p, uvec4(seen * 2)); }
        dst[lid] = seen;";
    let seen = run(
        gpu,
        &over_square(WORDS, body)?,
        &[Bound::Storage(&[image.view()?])],
        64,
    )?;
    ensure_same(&seen, &Vec::from_iter((0..64).map(|i| (1 << (i % 5)) / 2)))?;
    ensure_same(
        &image.download(0)?,
        &Vec::from_iter((0..64).map(|i| 1u32 << (i % 5))),
    )
}

fn integer_atomics(gpu: &Gpu) -> Outcome {
    let image = words(gpu, &[0; 64])?;
    let body = "imageAtomicAdd(image, ivec2(p.x, 0), 3u);
        imageAtomicMax(image, ivec2(p.x, 1), gid);
        imageAtomicOr(image, ivec2(p.x, 2), 1u << p.y);
        if (imageAtomicCompSwap(image, ivec2(p.x, 3), 0u, 5u) == 0) imageAtomicAdd(image, ivec2(p.x, 4), 1u);";
    run(
        gpu,
        &over_square(WORDS, body)?.groups(100),
        &[Bound::Storage(&[image.view()?])],
        0,
    )?;
    let expected = (0..64).map(|i: u32| [2400, 6392 + i % 8, 255, 5, 1, 0, 0, 0][i as usize / 8]);
    ensure_same(&image.download(0)?, &Vec::from_iter(expected))
}

fn float_atomics(gpu: &Gpu) -> Outcome {
    gpu.require("shader_image_float32_atomic_add")?;
    let image = Image::holding(
        gpu,
        Shape::flat(Format::R32_SFLOAT, 8, 1),
        STORAGE,
        &[1f32; 8],
    )?;
    let kernel = over_square(
        "layout(binding = 2, r32f) uniform image2D image;",
        "imageAtomicAdd(image, ivec2(p.x, 0), 0.25);",
    )?;
    run(
        gpu,
        &kernel.groups(100),
        &[Bound::Storage(&[image.view()?])],
        0,
    )?;
    ensure_same(&image.download(0)?, &[201f32.to_bits(); 8])
}

fn wide_atomics(gpu: &Gpu) -> Outcome {
    gpu.require("shader_image_int64_atomics")?;
    let image = Image::holding(
        gpu,
        Shape::flat(Format::R64_UINT, 8, 8),
        STORAGE,
        &[0x1_ffff_ffffu64; 64],
    )?;
    let kernel = over_square(
        "\n#extension GL_EXT_shader_image_int64 : require\nlayout(binding = 2, r64ui) uniform u64image2D image;",
        "imageAtomicAdd(image, p, uint64_t(lid)); imageStore(image, p, imageLoad(image, p) << 8);",
    )?;
    run(gpu, &kernel, &[Bound::Storage(&[image.view()?])], 0)?;
    ensure_same(
        &image.download(0)?,
        &Vec::from_iter((0..64).map(|i| (0x1_ffff_ffffu64 + i) << 8)),
    )
}

/// Reads, writes and adds at coordinates that no image of 8 by 8 texels has.
const STRAY: &str =
    "ivec2 q = lid % 2 == 0 ? ivec2(8 + p.x * 0x10000000, p.y) : ivec2(p.x, -1 - p.y);
    imageStore(image, q, uvec4(3));
    imageAtomicAdd(image, q, 4u);
    dst[lid] = imageLoad(image, q).x + imageSize(image).y;";

fn outside(gpu: &Gpu) -> Outcome {
    gpu.require("robust_image_access2")?;
    let image = words(gpu, &[100; 64])?;
    ensure_same(
        &run(
            gpu,
            &over_square(WORDS, STRAY)?,
            &[Bound::Storage(&[image.view()?])],
            64,
        )?,
        &[8; 64],
    )?;
    ensure_same(&image.download(0)?, &[100u32; 64])
}

fn null(gpu: &Gpu) -> Outcome {
    gpu.require("null_descriptor")?;
    ensure_same(
        &run(
            gpu,
            &over_square(WORDS, STRAY)?,
            &[Bound::Storage(&[vk::ImageView::null()])],
            64,
        )?,
        &[0; 64],
    )
}
