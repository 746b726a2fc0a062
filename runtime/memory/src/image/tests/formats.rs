//! Components and their bits.

use super::*;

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
        .filter(|format| !format.is_ycbcr())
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
