//! Layouts, and access by integer coordinates.

use super::*;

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
            ..ViewInfo::whole(&info)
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
    let all = ImageView::new(&image, &ViewInfo::whole(&info)).unwrap();
    assert!((0..12).all(|i| read(&all, [i % 2, i / 2 % 2, i / 4])[0] == 7));
}

#[test]
fn an_image_never_reaches_past_memory_that_is_too_short() {
    let info = shape(R32_SFLOAT, [4, 1, 1]);
    let storage = memory(&[1; 16], 16);
    let image = Image::new(ImageLayout::new(info).unwrap(), &storage.slice(0, 7));
    let view = ImageView::new(&image, &ViewInfo::whole(&info)).unwrap();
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
            ..ViewInfo::whole(&info)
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
