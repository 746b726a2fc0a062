//! Arbitrary operands stay inside the image.

use super::*;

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
    let [lod_bias, min_lod, max_lod, max_anisotropy, ..] = wild(random).map(f32::from_bits);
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
        max_anisotropy,
        has_seams: random.bool(),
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
        let is_plain = !format.is_ycbcr();
        let levels = if is_plain { random.u32(1..4) } else { 1 };
        let samples = if is_plain { random.u32(1..3) } else { 1 };
        let info = ImageInfo {
            format,
            extent,
            layers,
            levels,
            samples,
            tiling: Tiling::Rows,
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
        let min_lod = f32::from_bits(wild(&mut random)[0]);
        let conversion = Conversion {
            chroma_filter: sampler.min_filter,
            ..Conversion::default()
        };
        let results = [0x00, 0xff].map(|margin| {
            let mut bytes = [&[margin; MARGIN][..], &texels, &[margin; MARGIN]].concat();
            let storage = memory(&bytes, bytes.len() as u64);
            let image = Image::new(layout.clone(), &storage.slice(MARGIN as u64, size as u64));
            let view = ImageView::new(
                &image,
                &ViewInfo {
                    slices: slices.clone(),
                    min_lod,
                    conversion,
                    ..ViewInfo::whole(&info)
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
                        bias: Some(lod),
                    },
                ),
                (Dimension::Three, Lod::Explicit(lod)),
                (
                    Dimension::Cube,
                    Lod::Gradient {
                        derivatives: [[dx, dy, dx], [dy, dx, dy]],
                        min: None,
                        bias: None,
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
