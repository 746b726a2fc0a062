//! Expected values are worked out by hand from the Vulkan and Khronos Data Format specifications.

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
    }
}

fn whole(info: &ImageInfo) -> ViewInfo {
    let aspect = info.format.aspects().next().unwrap();
    ViewInfo {
        format: info.format,
        aspect,
        levels: 0..u32::MAX,
        slices: 0..u32::MAX,
        swizzle: Swizzle::IDENTITY,
    }
}

fn image(info: ImageInfo, bytes: &[u8]) -> Image {
    let layout = ImageLayout::new(info).unwrap();
    let memory = memory(bytes, layout.size());
    Image::new(layout, &memory)
}

fn view(info: ImageInfo, bytes: &[u8]) -> ImageView {
    ImageView::new(&image(info, bytes), &whole(&info)).unwrap()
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

#[test]
fn components_are_decoded_from_and_encoded_to_their_bits() {
    let cases: [(u32, &[u8], [f32; 4]); 9] = [
        (4, &0xF81Fu16.to_le_bytes(), [1.0, 0.0, 1.0, 1.0]),
        (17, &[0x81, 0x7F], [-1.0, 1.0, 0.0, 1.0]),
        (44, &[0, 51, 255, 102], [1.0, 0.2, 0.0, 0.4]),
        (
            64,
            &0x4000_03FFu32.to_le_bytes(),
            [1.0, 0.0, 0.0, 1.0 / 3.0],
        ),
        (
            83,
            &[0x00, 0x3C, 0x01, 0x80],
            [1.0, -1.0 / 16_777_216.0, 0.0, 1.0],
        ),
        (87, &[0xFF, 0xFF, 2, 0, 0, 0x80], [-1.0, 2.0, -32768.0, 1.0]),
        (
            122,
            &(0x3C0 | 0x7BF << 11 | 1u32 << 22).to_le_bytes(),
            [1.0, 65024.0, 1.0 / 524_288.0, 1.0],
        ),
        (
            123,
            &(256 | 128 << 9 | 1 << 18 | 16u32 << 27).to_le_bytes(),
            [1.0, 0.5, 1.0 / 256.0, 1.0],
        ),
        (1_000_470_001, &[51], [0.0, 0.0, 0.0, 0.2]),
    ];
    for (number, bytes, color) in cases {
        let storage = memory(bytes, bytes.len() as u64);
        let view = ImageView::of_buffer(storage.clone(), format(number)).unwrap();
        assert_eq!(
            read(&view, [0; 3]).map(f32::from_bits),
            color,
            "format {number}"
        );
        let mut written = vec![0; bytes.len()];
        storage.write(0, &written);
        view.clear(color.map(f32::to_bits));
        storage.read(0, &mut written);
        assert_eq!(written, bytes, "format {number}");
    }
}

#[test]
fn every_format_keeps_its_values_through_a_write_and_a_read() {
    let noise: Vec<u8> = (0..WIDTH as u32 * 4)
        .flat_map(|i| i.wrapping_mul(0x9E37_79B9).to_le_bytes())
        .collect();
    let forward = each(|lane| lane as u32);
    let backward = each(|lane| (WIDTH - 1 - lane) as u32);
    let formats = Format::all()
        .filter(|format| !format.is_compressed() && format.component_bits().all(|bits| bits < 64));
    for (format, isa) in
        formats.flat_map(|format| hornito_testing::available_isas().map(move |isa| (format, isa)))
    {
        let info = ImageInfo {
            format,
            ..shape(R8_UINT, [WIDTH as u32, 1, 1])
        };
        let [mut source, mut target] = [view(info, &noise), view(info, &[])];
        target.isa = isa;
        // The portable code reads the source, and the two orders take different paths to memory.
        source.isa = hornito_testing::available_isas().next().unwrap();
        let texels =
            filled(|texels| source.read(&(&[&forward, &ZERO, &ZERO]).into(), u32::MAX, texels));
        let coordinates = [
            if format.is_integer() {
                &forward
            } else {
                &backward
            },
            &ZERO,
            &ZERO,
        ];
        let position = Position::from(&coordinates);
        target.write(&position, &texels.each_ref(), u32::MAX);
        let again = filled(|texels| target.read(&position, u32::MAX, texels));
        for (&a, &b) in texels.as_flattened().iter().zip(again.as_flattened()) {
            let both_nan =
                !format.is_integer() && f32::from_bits(a).is_nan() && f32::from_bits(b).is_nan();
            assert!(a == b || both_nan, "{format:?}: {a:#x} became {b:#x}");
        }
    }
}

#[test]
fn normalised_components_are_correctly_rounded_quotients() {
    for (number, max) in [(9, 255), (10, 127), (70, 65535), (71, 32767)] {
        for start in (0..=max).step_by(WIDTH) {
            let mut texels = [each(|lane| start + lane as u32); 4];
            codec::decode(Isa::best(), &format(number), 0, &mut texels);
            assert_eq!(
                texels[0],
                each(|lane| ((start + lane as u32) as f32 / max as f32).to_bits()),
                "format {number}"
            );
        }
    }
}

#[test]
fn values_out_of_range_saturate() {
    let encode = |number, color: [u32; 4]| {
        filled(|words| {
            codec::encode(
                Isa::best(),
                &format(number),
                &color.map(|c| [c; WIDTH]).each_ref(),
                words,
            )
        })[0][0]
    };
    assert_eq!(
        encode(R8G8B8A8_UNORM, [-1.0, 2.0, f32::NAN, 0.5].map(f32::to_bits)),
        0x8000_FF00
    );
    assert_eq!(
        encode(42, [-200, 200, -5, 5].map(i32::cast_unsigned)),
        0x05FB_7F80
    );
    assert_eq!(
        encode(122, [-1.0, 1e9, f32::INFINITY, 0.0].map(f32::to_bits)),
        0x7BF << 11 | 0x3E0 << 22
    );
    assert_eq!(encode(43, [0.5; 4].map(f32::to_bits)), 0x80BC_BCBC);
}

#[test]
fn levels_and_planes_follow_one_another() {
    let info = ImageInfo {
        layers: 2,
        levels: 2,
        ..shape(D24_UNORM_S8_UINT, [5, 3, 1])
    };
    let layout = ImageLayout::new(info).unwrap();
    let place = |aspect, level| {
        layout
            .level(aspect, level)
            .map(|level| (level.offset, level.pitch))
    };
    assert_eq!(place(Aspect::Depth, 1), Some((128, [4, 8, 8])));
    assert_eq!(place(Aspect::Stencil, 0), Some((144, [1, 5, 15])));
    assert_eq!(
        (
            place(Aspect::Color, 0),
            place(Aspect::Depth, 2),
            layout.size()
        ),
        (None, None, 192)
    );
    assert!(matches!(
        ImageLayout::new(shape(R32_SFLOAT, [16384; 3])),
        Err(hornito_base::Error::OutOfMemory(_))
    ));
}

#[test]
fn access_outside_a_view_reads_zero_and_writes_nothing() {
    let info = ImageInfo {
        layers: 3,
        ..shape(R8_UINT, [2, 2, 1])
    };
    let image = image(info, &[7; 12]);
    let middle = ImageView::new(
        &image,
        &ViewInfo {
            slices: 1..2,
            ..whole(&info)
        },
    )
    .unwrap();
    for at in [
        [2, 0, 0],
        [0, 2, 0],
        [0, 0, 1],
        [u32::MAX, 0, 0],
        [0, 1 << 31, 0],
        [0, 0, u32::MAX],
    ] {
        assert_eq!(read(&middle, at), [0, 0, 0, 1]);
        let lanes = at.map(|x| [x; WIDTH]);
        middle.write(&(&lanes.each_ref()).into(), &[&ZERO; 4], u32::MAX);
        assert_eq!(middle.addresses(&(&lanes.each_ref()).into(), 1)[0], 0);
    }
    let inside = Position::from(&[&ZERO; 3]);
    for beyond in [
        Position {
            level: Some(&[1; WIDTH]),
            ..inside
        },
        Position {
            sample: Some(&[1; WIDTH]),
            ..inside
        },
    ] {
        assert_eq!(
            first(filled(|texels| middle.read(&beyond, 1, texels))),
            [0, 0, 0, 1]
        );
        middle.write(&beyond, &[&ZERO; 4], 1);
    }
    let all = ImageView::new(&image, &whole(&info)).unwrap();
    assert!((0..12).all(|i| read(&all, [i % 2, i / 2 % 2, i / 4])[0] == 7));
}

#[test]
fn an_image_never_reaches_past_memory_that_is_too_short() {
    let info = shape(R32_SFLOAT, [4, 1, 1]);
    let storage = memory(&[1; 16], 16);
    let image = Image::new(ImageLayout::new(info).unwrap(), &storage.slice(0, 7));
    let view = ImageView::new(&image, &whole(&info)).unwrap();
    assert_eq!([0, 1].map(|x| read(&view, [x, 0, 0])[0]), [0x0101_0101, 0]);
    view.write(
        &(&[&each(|lane| lane as u32), &ZERO, &ZERO]).into(),
        &[&ZERO; 4],
        u32::MAX,
    );
    let mut bytes = [0; 8];
    storage.read(0, &mut bytes);
    assert_eq!(bytes, [0, 0, 0, 0, 1, 1, 1, 1]);
}

#[test]
fn wide_components_are_swizzled_a_word_at_a_time() {
    let info = shape(R64_UINT, [1; 3]);
    let swizzle = [Swizzle::A, Swizzle::R, Swizzle::One, Swizzle::G];
    let view = ImageView::new(
        &image(info, &[5, 0, 0, 0, 6]),
        &ViewInfo {
            swizzle,
            ..whole(&info)
        },
    )
    .unwrap();
    assert_eq!(read(&view, [0; 3]), [1, 5, 1, 0]);
    assert_eq!(read(view.high_words().unwrap(), [0; 3]), [0, 6, 0, 0]);
}

#[test]
fn compressed_texels_come_from_their_block() {
    // The second block holds red and blue, and its first row picks red, blue, red, red.
    let blocks = [[0; 8], [0x00, 0xF8, 0x1F, 0x00, 0b0100, 0, 0, 0]];
    let view = view(shape(BC1_RGBA_UNORM, [6, 3, 1]), blocks.as_flattened());
    let color = |x| read(&view, [x, 0, 0]).map(f32::from_bits);
    assert_eq!(
        [4, 5, 6].map(color),
        [[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0], [0.0; 4]]
    );
}

#[test]
fn address_modes_wrap_as_specified() {
    let view = float_view(shape(R32_SFLOAT, [3, 1, 1]), [2.0, 3.0, 4.0]);
    for (mode, expected) in [
        (AddressMode::Repeat, [4, 2, 3, 4, 2, 3, 4, 2, 3, 4, 2]),
        (
            AddressMode::MirroredRepeat,
            [4, 4, 3, 2, 2, 3, 4, 4, 3, 2, 2],
        ),
        (AddressMode::ClampToEdge, [2, 2, 2, 2, 2, 3, 4, 4, 4, 4, 4]),
        (
            AddressMode::ClampToBorder,
            [1, 1, 1, 1, 2, 3, 4, 1, 1, 1, 1],
        ),
        (
            AddressMode::MirrorClampToEdge,
            [4, 4, 3, 2, 2, 3, 4, 4, 4, 4, 4],
        ),
    ] {
        let sampler = Sampler {
            address_modes: [mode; 3],
            border: Border::OpaqueWhite,
            ..Sampler::default()
        };
        let at =
            |i: i32| sample(&view, &sampler, Dimension::One, [(i as f32 + 0.5) / 3.0; 3]) as i32;
        assert_eq!((-4..7).map(at).collect::<Vec<_>>(), expected, "{mode:?}");
        for wild in [f32::NAN, f32::INFINITY, -1e30] {
            assert!((1.0..=4.0).contains(&sample(&view, &sampler, Dimension::One, [wild; 3])));
        }
    }
}

#[test]
fn linear_filters_weigh_each_axis() {
    let view = float_view(shape(R32_SFLOAT, [2; 3]), (0..8).map(|i| i as f32));
    let at = [0.375, 0.5, 0.625];
    let results =
        [Dimension::One, Dimension::Two, Dimension::Three].map(|d| sample(&view, &linear(), d, at));
    assert_eq!(results, [0.25, 1.25, 4.25]);
    let max = Sampler {
        reduction: Reduction::Max,
        ..linear()
    };
    assert_eq!(sample(&view, &max, Dimension::Two, [0.3, 0.25, 0.0]), 1.0);
    let square = view.gather(&linear(), &lookup(Dimension::Two, &at.map(splat)), 0, 1);
    assert_eq!(first(square).map(f32::from_bits), [2.0, 3.0, 1.0, 0.0]);
}

#[test]
fn each_lane_has_its_own_level_of_detail() {
    let values = [[0.0; 16].as_slice(), &[10.0; 4], &[20.0]].concat();
    let view = float_view(
        ImageInfo {
            levels: 3,
            ..shape(R32_SFLOAT, [4, 4, 1])
        },
        values,
    );
    let centre = [splat(0.5); 3];
    let run = |mipmap_filter, lod| {
        let sampler = Sampler {
            mipmap_filter,
            max_lod: 1000.0,
            ..Sampler::default()
        };
        let texels = filled(|texels| {
            view.sample(
                &sampler,
                &lookup(Dimension::Two, &centre),
                lod,
                0b11_1111,
                texels,
            )
        });
        [0, 1, 2, 3, 4, 5].map(|lane| f32::from_bits(texels[0][lane]))
    };
    let lod = each(|lane| (lane as f32 * 0.5).to_bits());
    assert_eq!(
        run(Filter::Nearest, Lod::Explicit(&lod)),
        [0.0, 0.0, 10.0, 10.0, 20.0, 20.0]
    );
    assert_eq!(
        run(Filter::Linear, Lod::Explicit(&lod)),
        [0.0, 5.0, 10.0, 15.0, 20.0, 20.0]
    );
    let step = each(|lane| (lane as f32 * 0.25).to_bits());
    let gradient = Lod::Gradient {
        derivatives: [[&ZERO; 3], [&ZERO, &step, &ZERO]],
        min: None,
    };
    assert_eq!(
        run(Filter::Nearest, gradient),
        [0.0, 0.0, 10.0, 20.0, 20.0, 20.0]
    );
}

#[test]
fn cubes_are_seamless() {
    // Face `f` holds 100f in its first column and row, plus 1 for the second column and 2 for the
    // second row.
    let info = ImageInfo {
        layers: 6,
        ..shape(R32_SFLOAT, [2, 2, 1])
    };
    let view = float_view(info, (0..24).map(|i| (i / 4 * 100 + i % 4) as f32));
    let at = |direction| sample(&view, &linear(), Dimension::Cube, direction);
    assert_eq!(at([-1.0, -0.5, 0.5]), 103.0);
    assert_eq!(at([1.0, 0.5, 1.0]), (0.0 + 401.0) / 2.0);
    assert_eq!(at([-0.5, -1.0, -1.0]), (302.0 + 503.0) / 2.0);
    assert!((at([1.0, 1.0, 1.0]) - (0.0 + 203.0 + 401.0) / 3.0).abs() < 1e-4);
}

#[test]
fn depth_is_compared_before_it_is_filtered() {
    let view = view(shape(D16_UNORM, [2, 1, 1]), &[0, 0, 0xFF, 0xFF]);
    let sampler = Sampler {
        compare: Compare {
            less: true,
            equal: true,
            greater: false,
        },
        ..linear()
    };
    let at = [splat(0.375); 3];
    let reference = splat(7.0);
    let lookup = Lookup {
        reference: Some(&reference),
        ..lookup(Dimension::One, &at)
    };
    assert_eq!(
        f32::from_bits(
            filled(|texels| view.sample(&sampler, &lookup, Lod::Explicit(&ZERO), 1, texels))[0][0]
        ),
        0.25
    );
}

#[test]
fn copies_are_cut_to_the_image() {
    let info = shape(R8_UINT, [3, 2, 1]);
    let image = image(info, &[]);
    let buffer = Blocks::in_buffer(memory(&[1, 2, 3, 4, 5, 6, 7, 8], 8), info.format, [4, 2, 1]);
    image
        .blocks(Aspect::Color, 0, [1, 0, 0])
        .unwrap()
        .copy_from(&buffer, [u32::MAX; 3]);
    let view = ImageView::new(&image, &whole(&info)).unwrap();
    assert_eq!(
        [0, 1, 2, 3, 4, 5].map(|i| read(&view, [i % 3, i / 3, 0])[0]),
        [0, 1, 2, 0, 5, 6]
    );
}

#[test]
fn blits_stretch_and_mirror_and_resolves_average() {
    let target = float_view(shape(R32_SFLOAT, [4, 1, 1]), []);
    let row = || [0, 1, 2, 3].map(|x| f32::from_bits(read(&target, [x, 0, 0])[0]));
    let source = float_view(shape(R32_SFLOAT, [2, 1, 1]), [0.0, 4.0]);
    target.blit(
        [[4, 0, 0], [0, 1, 1]],
        &source,
        [[0; 3], [2, 1, 1]],
        Filter::Linear,
    );
    assert_eq!(row(), [4.0, 3.0, 1.0, 0.0]);
    let samples = float_view(
        ImageInfo {
            samples: 2,
            ..shape(R32_SFLOAT, [2, 1, 1])
        },
        [0.0, 0.0, 5.0, 9.0],
    );
    target.resolve([2, 0, 0], &samples, [1, 0, 0], [1; 3]);
    assert_eq!(row(), [4.0, 3.0, 7.0, 0.0]);
}

#[test]
fn a_long_row_is_cleared_to_its_last_whole_texel() {
    const R8G8B8_UINT: u32 = 27;
    let storage = memory(&[], 100_001);
    let mut bytes = vec![0; 100_001];
    ImageView::of_buffer(storage.clone(), format(R8G8B8_UINT))
        .unwrap()
        .clear([1, 2, 3, 0]);
    storage.read(0, &mut bytes);
    assert_eq!(bytes, [&[1, 2, 3].repeat(33_333)[..], &[0, 0]].concat());
}

/// Small integers, floats near the unit range, the edges of both types, and any bits.
fn wild(random: &mut fastrand::Rng) -> Lanes {
    let edges = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        -0.0,
        4_194_304.5,
    ]
    .map(f32::to_bits);
    std::array::from_fn(|_| match random.u32(..4) {
        0 => random.i32(-2..8) as u32,
        1 => (4.0 * random.f32() - 1.0).to_bits(),
        2 => random.choice(edges).unwrap() - random.u32(..2),
        _ => random.u32(..),
    })
}

fn wild_sampler(random: &mut fastrand::Rng) -> Sampler {
    use AddressMode::*;
    let [lod_bias, min_lod, max_lod, ..] = wild(random).map(f32::from_bits);
    let [mag_filter, min_filter, mipmap_filter] =
        [(); 3].map(|()| random.choice([Filter::Nearest, Filter::Linear]).unwrap());
    let modes = [
        Repeat,
        MirroredRepeat,
        ClampToEdge,
        ClampToBorder,
        MirrorClampToEdge,
    ];
    let address_modes = [(); 3].map(|()| random.choice(modes).unwrap());
    let unnormalized = random.bool();
    Sampler {
        mag_filter,
        min_filter,
        mipmap_filter,
        address_modes,
        unnormalized,
        lod_bias,
        min_lod,
        max_lod,
        ..linear()
    }
}

#[test]
fn no_operands_reach_the_memory_around_an_image() {
    const MARGIN: usize = 256;
    let mut random = fastrand::Rng::with_seed(1);
    for format in Format::all() {
        let extent = [random.u32(4..8), random.u32(1..8), random.u32(1..3)];
        let layers = random.u32(1..8);
        let levels = random.u32(1..4);
        let samples = random.u32(1..3);
        let info = ImageInfo {
            format,
            extent,
            layers,
            levels,
            samples,
        };
        let layout = ImageLayout::new(info).unwrap();
        // Some images lack the memory for their last texels.
        let size = (layout.size() as usize).saturating_sub(random.usize(..2) * random.usize(..64));
        let texels: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
        let operands = [(); 12].map(|()| wild(&mut random));
        let [x, y, z, layer, lod, sample, i, j, k, reference, dx, dy] = operands.each_ref();
        let sampler = wild_sampler(&mut random);
        let mask = random.u32(..);
        let slices = 0..random.u32(1..16);
        let results = [0x00, 0xff].map(|margin| {
            let mut bytes = [&[margin; MARGIN][..], &texels, &[margin; MARGIN]].concat();
            let storage = memory(&bytes, bytes.len() as u64);
            let image = Image::new(layout.clone(), &storage.slice(MARGIN as u64, size as u64));
            let view = ImageView::new(
                &image,
                &ViewInfo {
                    slices: slices.clone(),
                    ..whole(&info)
                },
            )
            .unwrap();
            let near = [x, y, z, lod, sample].map(|lanes| lanes.map(|word| word % 9 / 2));
            let coordinates = [&near[0], &near[1], &near[2]];
            let position = Position {
                coordinates: &coordinates,
                level: Some(&near[3]),
                sample: Some(&near[4]),
            };
            let mut results = vec![filled(|texels| view.read(&position, mask, texels))];
            for (dimension, lod) in [
                (Dimension::One, Lod::Explicit(lod)),
                (
                    Dimension::Two,
                    Lod::Gradient {
                        derivatives: [[dx; 3], [dy; 3]],
                        min: Some(lod),
                    },
                ),
                (Dimension::Three, Lod::Explicit(lod)),
                (
                    Dimension::Cube,
                    Lod::Gradient {
                        derivatives: [[dx, dy, dx], [dy, dx, dy]],
                        min: None,
                    },
                ),
            ] {
                let offset = Some([i, j, k]).filter(|_| mask & 1 == 0);
                let reference = (mask & 2 == 0).then_some(reference);
                let lookup = Lookup {
                    dimension,
                    coordinates: [x, y, z],
                    layer: Some(layer),
                    offset,
                    reference,
                };
                results.push(filled(|texels| {
                    view.sample(&sampler, &lookup, lod, mask, texels)
                }));
                results.push(view.gather(&sampler, &lookup, 0, mask));
            }
            view.write(&position, &[x, y, z, layer], mask);
            view.write(&(&[x, y, z]).into(), &[i, j, k, layer], mask);
            view.blit(
                [[0; 3], [x[0], y[0], z[0]]],
                &view,
                [[i[0], j[0], k[0]], [dx[0], dy[0], 0]],
                sampler.mag_filter,
            );
            view.resolve([0; 3], &view, [i[1], j[1], k[1]], [u32::MAX; 3]);
            view.clear([x[2], y[2], z[2], layer[2]]);
            storage.read(0, &mut bytes);
            assert!(
                bytes[..MARGIN]
                    .iter()
                    .chain(&bytes[MARGIN + size..])
                    .all(|&byte| byte == margin),
                "{info:?}"
            );
            results
                .as_flattened()
                .iter()
                .flat_map(|lanes| active(mask).map(|lane| lanes[lane]))
                .collect::<Vec<_>>()
        });
        assert!(
            results[0] == results[1],
            "what is read of {info:?} depends on the memory around it"
        );
    }
}
