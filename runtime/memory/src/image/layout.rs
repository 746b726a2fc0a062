//! Where an image's texels lie in its memory.
//!
//! There is one layout, whatever the tiling. From the largest unit to the smallest, with no gaps
//! inside a level:
//!
//! ```text
//! aspect (depth, then stencil) > mip level > slice > row of blocks > block > sample
//! ```

use hornito_base::error::within;
use hornito_base::{Error, Result, limits, unsupported};

use super::blocks::{Blocks, pitches};
use super::format::{Aspect, Format};
use crate::allocation::MemoryRange;

/// The shape of an image.
#[derive(Clone, Copy, Debug)]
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
}

/// The place of one mip level of one aspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelLayout {
    /// The offset of the first block from the start of the image.
    pub offset: u64,
    /// Bytes from one block, row and slice to the next.
    pub pitch: [u64; 3],
    /// The width and height in texels, and the number of slices.
    pub extent: [u32; 3],
    aspect: Aspect,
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

        let mut levels = Vec::new();
        let mut size = 0;
        for (aspect, format) in info
            .format
            .aspects()
            .filter_map(|aspect| Some((aspect, info.format.plane(aspect)?)))
        {
            for level in 0..info.levels {
                let [width, height, depth] = info.extent.map(|side| (side >> level).max(1));
                let extent = [width, height, depth * info.layers];
                let pitch = pitches(
                    (format.block_bytes() * info.samples).into(),
                    format.blocks(extent),
                );
                levels.push(LevelLayout {
                    offset: size,
                    pitch,
                    extent,
                    aspect,
                });
                size = (size + pitch[2] * u64::from(extent[2])).next_multiple_of(Self::ALIGNMENT);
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
        self.levels.last().map_or(0, |last| {
            last.offset + last.pitch[2] * u64::from(last.extent[2])
        })
    }

    /// The place of a mip level, if the image has it.
    pub fn level(&self, aspect: Aspect, level: u32) -> Option<LevelLayout> {
        self.levels
            .iter()
            .filter(|layout| layout.aspect == aspect)
            .nth(level as usize)
            .copied()
    }
}

/// An image in memory. Texels that the memory is too short for read as zero.
#[derive(Clone, Debug)]
pub struct Image {
    pub(super) layout: ImageLayout,
    memory: MemoryRange,
}

impl Image {
    /// The image whose first byte is the first of `memory`.
    pub fn new(layout: ImageLayout, memory: &MemoryRange) -> Self {
        Self {
            memory: memory.slice(0, layout.size),
            layout,
        }
    }

    pub fn info(&self) -> &ImageInfo {
        &self.layout.info
    }

    /// The memory up to the end of the last texel.
    pub fn texels(&self) -> MemoryRange {
        self.memory.slice(0, self.layout.texel_bytes())
    }

    /// The blocks of a mip level from the texel `first` on, if the image has that level.
    pub fn blocks(&self, aspect: Aspect, level: u32, first: [u32; 3]) -> Option<Blocks> {
        let format = self.layout.info.format;
        let level = self.layout.level(aspect, level)?;
        let memory = self.memory.slice(level.offset, u64::MAX);
        let whole = Blocks {
            memory,
            count: format.blocks(level.extent),
            pitch: level.pitch,
        };
        Some(whole.part(format.blocks(first), whole.count))
    }
}
