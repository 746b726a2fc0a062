//! The tiles that a partly resident image is cut into.
//!
//! A *tile* is what Vulkan calls a sparse image block: a box of texel blocks that fills one block
//! of sparse memory. So the page tables can put any memory behind it.

use hornito_base::limits::SPARSE_BLOCK;

use super::format::Format;

/// The largest texel block for which Vulkan has a standard shape of tile.
const LARGEST_BLOCK: u32 = 16;

/// How an image's texels are ordered in its memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tiling {
    /// Row after row. Such an image is always resident.
    #[default]
    Rows,
    /// In tiles that are one slice deep.
    Flat,
    /// In tiles that are several slices deep, for a 3D image.
    Solid,
}

impl Tiling {
    /// The texel blocks along each axis of a tile, if `format` has tiles. These are Vulkan's
    /// standard shapes: as near to a square or a cube as can be, with the longer sides first.
    pub fn tile(self, format: Format, samples: u32) -> Option<[u32; 3]> {
        let bytes = format.block_bytes();
        if !bytes.is_power_of_two() || bytes > LARGEST_BLOCK {
            return None;
        }
        let bits = SPARSE_BLOCK.ilog2() - bytes.ilog2();
        // Samples take their room from the width and the height in turn.
        let sides = match (self, samples) {
            (Self::Flat, 1 | 2 | 4 | 8) => {
                let taken = samples.ilog2();
                [
                    bits.div_ceil(2) - taken.div_ceil(2),
                    bits / 2 - taken / 2,
                    0,
                ]
            }
            (Self::Solid, 1) => [bits.div_ceil(3), (bits + 1) / 3, bits / 3],
            _ => return None,
        };
        Some(sides.map(|bits| 1 << bits))
    }
}

/// The tiles of a mip level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// The texel blocks along each axis of a tile. Each is a power of two.
    pub shape: [u32; 3],
    /// Bytes from one tile to the next along each axis.
    pub pitch: [u64; 3],
}
