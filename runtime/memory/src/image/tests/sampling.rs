//! Filters, address modes and levels of detail.

use super::*;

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
        bias: None,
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
