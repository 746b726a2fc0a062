//! Where an image's texels lie in its memory.
//!
//! From the largest unit to the smallest, with no gaps inside a level:
//!
//! ```text
//! aspect (depth, then stencil; or plane) > mip level > slice > row of blocks > block > sample
//! ```
//!
//! A partly resident image has [tiles](super::tiles) in each level that is no smaller than one:
//!
//! ```text
//! mip level > slice of tiles > row of tiles > tile > slice > row of blocks > block > sample
//! ```
//!
//! Its smaller levels have no tiles. They form the aspect's *mip tail*, which is bound as a whole.

use std::ops::Range;

use hornito_base::error::within;
use hornito_base::limits::SPARSE_BLOCK;
use hornito_base::{Error, Result, limits, unsupported};

use super::blocks::{offset, pitches};
use super::format::{Aspect, Format};
use super::tiles::{Tiles, Tiling};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    /// The format of the texels.
    pub format: Format,
    /// The width, height and depth of the first mip level.
    pub extent: [u32; 3],
    /// The number of array layers; six for each cube.
    pub layers: u32,
    /// The number of mip levels.
    pub levels: u32,
    /// The number of samples in a texel.
    pub samples: u32,
    /// The order of the texels in memory.
    pub tiling: Tiling,
}

impl ImageInfo {
    /// The shape of one aspect, as an image of its own.
    pub fn of_aspect(&self, aspect: Aspect) -> Option<Self> {
        Some(Self {
            format: self.format.plane(aspect)?,
            extent: self.format.extent_of(aspect, self.extent),
            ..*self
        })
    }
}

/// The place of one mip level of one aspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelLayout {
    /// The offset of the first block from the start of the image.
    pub offset: u64,
    /// The bytes up to the end of its last block or tile.
    pub size: u64,
    /// Bytes from one block, row and slice to the next; with tiles, within one.
    pub pitch: [u64; 3],
    /// The width and height in texels, and the number of slices.
    pub extent: [u32; 3],
    /// Its tiles, unless it is laid out in rows.
    pub tiles: Option<Tiles>,
    aspect: Aspect,
}

impl LevelLayout {
    /// Lays out a level of `plane`, which has only this aspect, in tiles of this `shape` if it is
    /// large enough for those.
    fn new(plane: &ImageInfo, aspect: Aspect, level: u32, shape: Option<[u32; 3]>) -> Self {
        let [width, height, depth] = plane.extent.map(|side| (side >> level).max(1));
        let extent = [width, height, depth * plane.layers];
        let blocks = plane.format.blocks(extent);
        let shape = shape.filter(|shape| (0..3).all(|axis| blocks[axis] >= shape[axis]));
        let block_bytes = plane.format.block_bytes() * plane.samples;
        let pitch = pitches(block_bytes.into(), shape.unwrap_or(blocks));
        let mut size = pitch[2] * u64::from(blocks[2]);
        let tiles = shape.map(|shape| {
            let count = [0, 1, 2].map(|axis| blocks[axis].div_ceil(shape[axis]));
            let pitch = pitches(SPARSE_BLOCK, count);
            size = pitch[2] * u64::from(count[2]);
            Tiles { shape, pitch }
        });
        Self {
            offset: 0,
            size,
            pitch,
            extent,
            tiles,
            aspect,
        }
    }

    /// The bytes that hold some slices, counted from the level's first. Tiles count whole.
    pub fn slices(&self, slices: Range<u32>) -> Range<u64> {
        let depth = self.tiles.map_or(1, |tiles| tiles.shape[2]);
        let pitch = self.tiles.map_or(self.pitch, |tiles| tiles.pitch)[2];
        u64::from(slices.start / depth) * pitch..u64::from(slices.end.div_ceil(depth)) * pitch
    }
}

/// The levels of an aspect that are too small for tiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MipTail {
    /// The first of them, or the number of levels if there is none.
    pub first_level: u32,
    /// Their bytes, which are whole blocks of sparse memory.
    pub bytes: Range<u64>,
}

/// The places of all of an image's mip levels.
#[derive(Clone, Debug)]
pub struct ImageLayout {
    info: ImageInfo,
    levels: Vec<LevelLayout>,
    size: u64,
}

impl ImageLayout {
    /// The alignment of an image's memory and of each level in it, which suits atomics on any
    /// texel.
    pub const ALIGNMENT: u64 = 16;

    /// Lays out an image, which must not be empty and must fit one allocation.
    pub fn new(info: ImageInfo) -> Result<Self> {
        if info.extent.contains(&0) || [info.layers, info.levels, info.samples].contains(&0) {
            return Err(unsupported!("an image with no texels"));
        }
        let longest = info.extent.into_iter().fold(1, u32::max);
        within(
            "an image's extent",
            longest.into(),
            limits::IMAGE_EXTENT.into(),
        )?;
        within(
            "an image's layer count",
            info.layers.into(),
            limits::IMAGE_LAYERS.into(),
        )?;
        within(
            "an image's level count",
            info.levels.into(),
            (longest.ilog2() + 1).into(),
        )?;
        within(
            "an image's sample count",
            info.samples.into(),
            limits::IMAGE_SAMPLES.into(),
        )?;

        if info.format.is_ycbcr() && (info.levels > 1 || info.samples > 1) {
            return Err(unsupported!(
                "a Y'CbCr image with several levels or samples"
            ));
        }

        let mut levels = Vec::new();
        let mut size: u64 = 0;
        for aspect in info.format.aspects() {
            let plane = info
                .of_aspect(aspect)
                .expect("a format has its own aspects");
            let tile = info.tiling.tile(plane.format, info.samples);
            if tile.is_none() && info.tiling != Tiling::Rows {
                return Err(unsupported!(
                    "a partly resident image with {} samples of {} bytes",
                    info.samples,
                    plane.format.block_bytes()
                ));
            }
            for level in 0..info.levels {
                let level = LevelLayout::new(&plane, aspect, level, tile);
                levels.push(LevelLayout {
                    offset: size,
                    ..level
                });
                size += level.size.next_multiple_of(Self::ALIGNMENT);
            }
            if tile.is_some() {
                size = size.next_multiple_of(SPARSE_BLOCK);
            }
        }
        if size > limits::ALLOCATION_SIZE {
            return Err(Error::OutOfMemory(size));
        }
        Ok(Self { info, levels, size })
    }

    /// The shape that was laid out.
    pub fn info(&self) -> &ImageInfo {
        &self.info
    }

    /// The bytes of memory that the image needs.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The bytes up to the end of the last texel.
    pub fn texel_bytes(&self) -> u64 {
        self.levels.last().map_or(0, |last| last.offset + last.size)
    }

    /// The place of a mip level, if the image has it.
    pub fn level(&self, aspect: Aspect, level: u32) -> Option<LevelLayout> {
        self.levels
            .iter()
            .filter(|layout| layout.aspect == aspect)
            .nth(level as usize)
            .copied()
    }

    /// The bytes of an aspect, up to the start of the next.
    pub fn aspect_bytes(&self, aspect: Aspect) -> Option<Range<u64>> {
        let first = self
            .levels
            .iter()
            .position(|level| level.aspect == aspect)?;
        let next = self.levels.get(first + self.info.levels as usize);
        Some(self.levels[first].offset..next.map_or(self.size, |next| next.offset))
    }

    /// The mip tail of an aspect of a partly resident image.
    pub fn mip_tail(&self, aspect: Aspect) -> Option<MipTail> {
        let end = self.aspect_bytes(aspect)?.end;
        let own = self.levels.iter().filter(|level| level.aspect == aspect);
        let first_level = own.take_while(|level| level.tiles.is_some()).count() as u32;
        let start = self
            .level(aspect, first_level)
            .map_or(end, |level| level.offset);
        Some(MipTail {
            first_level,
            bytes: start..end,
        })
    }

    /// The bytes of the tiles that make up a box of `extent` texels from `first` on, in the order of
    /// their rows. Neighbours in memory are joined.
    pub fn tile_bytes(
        &self,
        aspect: Aspect,
        level: u32,
        first: [u32; 3],
        extent: [u32; 3],
    ) -> Result<Vec<Range<u64>>> {
        let refuse = |reason: &str| {
            Error::Unbindable(format!(
                "{extent:?} texels from {first:?} in level {level} {reason}"
            ))
        };
        let found = self
            .level(aspect, level)
            .zip(self.info.format.plane(aspect));
        let (level, format) = found.ok_or_else(|| refuse("are not in the image"))?;
        let tiles = level
            .tiles
            .ok_or_else(|| refuse("can only be bound opaquely"))?;
        let [across, down] = format.block_extent();
        let mut spans = [0..0, 0..0, 0..0];
        for (axis, block) in [across, down, 1].into_iter().enumerate() {
            let side = tiles.shape[axis] * block;
            let end = first[axis].saturating_add(extent[axis]);
            if end > level.extent[axis] {
                return Err(refuse("are not in the image"));
            }
            let ends_well = end.is_multiple_of(side) || end == level.extent[axis];
            if !first[axis].is_multiple_of(side) || !ends_well {
                return Err(refuse("are not whole sparse blocks"));
            }
            spans[axis] = first[axis] / side..end.div_ceil(side);
        }
        let [columns, rows, slices] = spans;
        let row_bytes = columns.len() as u64 * SPARSE_BLOCK;
        let mut runs: Vec<Range<u64>> = Vec::new();
        for slice in slices {
            for row in rows.clone() {
                let start = level.offset + offset(tiles.pitch, [columns.start, row, slice]);
                match runs.last_mut() {
                    Some(last) if last.end == start => last.end += row_bytes,
                    _ => runs.push(start..start + row_bytes),
                }
            }
        }
        Ok(runs)
    }
}
