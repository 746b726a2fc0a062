//! Copies, blits, resolves and clears.

use super::*;

#[test]
fn copies_are_cut_to_the_image() {
    let info = shape(R8_UINT, [3, 2, 1]);
    let image = image(info, &[]);
    let buffer = Blocks::in_buffer(memory(&[1, 2, 3, 4, 5, 6, 7, 8], 8), info.format, [4, 2, 1]);
    image
        .blocks(Aspect::Color, 0, [1, 0, 0])
        .unwrap()
        .copy_from(&buffer, [u32::MAX; 3]);
    let view = ImageView::new(&image, &ViewInfo::whole(&info)).unwrap();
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

#[test]
fn a_clear_sets_two_64_bit_components_and_zeroes_any_others() {
    const R64G64_UINT: u32 = 113;
    const R64G64B64A64_UINT: u32 = 119;
    for (number, texel) in [
        (R64G64_UINT, &[1, 2, 3, 4][..]),
        (R64G64B64A64_UINT, &[1, 2, 3, 4, 0, 0, 0, 0]),
    ] {
        let info = shape(number, [2, 1, 1]);
        let image = image(info, &[0xff; 64]);
        ImageView::new(&image, &ViewInfo::whole(&info))
            .unwrap()
            .clear([1, 2, 3, 4]);
        let mut bytes = vec![0; 8 * texel.len()];
        image.texels().read(0, &mut bytes);
        let words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word));
        assert_eq!(Vec::from_iter(words), texel.repeat(2));
    }
}
