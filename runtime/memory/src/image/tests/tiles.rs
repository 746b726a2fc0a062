//! The layout of partly resident images.

use hornito_base::limits::SPARSE_BLOCK;

use super::*;

const R16_UINT: u32 = 74;
const R32G32B32A32_UINT: u32 = 107;

#[test]
fn tiles_have_the_standard_shapes() {
    for (number, tiling, samples, expected) in [
        (R8_UINT, Tiling::Flat, 1, [256, 256, 1]),
        (R16_UINT, Tiling::Flat, 1, [256, 128, 1]),
        (BC1_RGBA_UNORM, Tiling::Flat, 1, [128, 64, 1]),
        (R8_UINT, Tiling::Flat, 2, [128, 256, 1]),
        (R16_UINT, Tiling::Flat, 4, [128, 64, 1]),
        (R32G32B32A32_UINT, Tiling::Flat, 8, [16, 32, 1]),
        (R8_UINT, Tiling::Solid, 1, [64, 32, 32]),
        (R32_SFLOAT, Tiling::Solid, 1, [32, 32, 16]),
        (R64_UINT, Tiling::Solid, 1, [32, 16, 16]),
    ] {
        assert_eq!(tiling.tile(format(number), samples), Some(expected));
    }
}

#[test]
fn depth_and_stencil_have_tiles_and_tails_of_their_own() {
    let layout = ImageLayout::new(ImageInfo {
        levels: 3,
        layers: 2,
        tiling: Tiling::Flat,
        ..shape(D24_UNORM_S8_UINT, [300, 256, 1])
    })
    .unwrap();
    let tail = |first_level, first, end| MipTail {
        first_level,
        bytes: first * SPARSE_BLOCK..end * SPARSE_BLOCK,
    };
    // A layer of depth has 3 by 2 tiles and then 2 by 1. One of stencil has 2 by 1.
    assert_eq!(layout.mip_tail(Aspect::Depth), Some(tail(2, 16, 17)));
    assert_eq!(layout.mip_tail(Aspect::Stencil), Some(tail(1, 21, 22)));
    let right = layout.tile_bytes(Aspect::Depth, 0, [128, 0, 1], [172, 256, 1]);
    let expected = [7..9, 10..12].map(|run| run.start * SPARSE_BLOCK..run.end * SPARSE_BLOCK);
    assert_eq!(right.unwrap(), expected);
}

#[test]
fn a_view_of_a_slice_starts_inside_its_tile() {
    let rows = shape(R8_UINT, [70, 40, 40]);
    let bytes: Vec<u8> = (0..70 * 40 * 40).map(|at| (at % 251) as u8).collect();
    let source = image(rows, &bytes);
    let tiled = image(
        ImageInfo {
            tiling: Tiling::Solid,
            ..rows
        },
        &[],
    );
    let [to, from] = [&tiled, &source].map(|it| it.blocks(Aspect::Color, 0, [0; 3]).unwrap());
    to.copy_from(&from, rows.extent);
    let info = ViewInfo {
        slices: 31..34,
        ..ViewInfo::whole(&rows)
    };
    let view = ImageView::new(&tiled, &info).unwrap();
    for [x, y, slice] in [[0, 0, 0], [63, 31, 1], [64, 32, 2], [69, 39, 0]] {
        let expected = (((31 + slice) * 40 + y) * 70 + x) % 251;
        assert_eq!(read(&view, [x, y, slice])[0], expected);
    }
    assert_eq!(read(&view, [1, 1, 3])[0], 0);
}
