//! Views of images and buffers, and access to their texels by integer coordinates.

use std::ops::Range;

use hornito_base::{Result, unsupported};
use hornito_simd::Isa;
use hornito_simd::lanes::{
    FLOAT_ONE, Lanes, Scratch, Texels, WIDTH, ZERO, active, by_key, each, groups,
};

use super::access::{self, OUTSIDE, TexelPlaces};
use super::blocks::Blocks;
use super::codec;
use super::compressed::Compression;
use super::format::{Aspect, Field, Format};
use super::inline::Facts;
use super::layout::Image;
use crate::allocation::MemoryRange;

/// Where a view takes a component from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Swizzle {
    /// The image's R component.
    R,
    /// The image's G component.
    G,
    /// The image's B component.
    B,
    /// The image's A component.
    A,
    /// The constant 0.
    Zero,
    /// The constant 1.
    One,
}

impl Swizzle {
    /// Leaves every component in its place.
    pub const IDENTITY: [Self; 4] = [Self::R, Self::G, Self::B, Self::A];
}

/// The part of an image that a view shows, and how. Ranges are cut to what the image has.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewInfo {
    /// The image's format, or another with blocks of the same size.
    pub format: Format,
    /// The aspect.
    pub aspect: Aspect,
    /// The mip levels.
    pub levels: Range<u32>,
    /// The array layers, or the depth slices of a 3D image.
    pub slices: Range<u32>,
    /// The sources of R, G, B and A when the view is read.
    pub swizzle: [Swizzle; 4],
}

/// A mip level as a view sees it.
#[derive(Clone, Debug)]
pub(super) struct Level {
    pub blocks: Blocks,
    /// The width and height in texels, and the number of slices.
    pub extent: [u32; 3],
}

/// An image view or a texel buffer, which is a single row of texels.
#[derive(Clone, Debug)]
pub struct ImageView {
    pub(super) format: Format,
    /// Never empty.
    pub(super) levels: Vec<Level>,
    pub(super) swizzle: [Swizzle; 4],
    /// The bits of a component that is 1.
    pub(super) one: u32,
    pub(super) isa: Isa,
    pub(super) facts: Facts,
    samples: u32,
    /// See [`Self::high_words`].
    high_words: Option<Box<Self>>,
    /// See [`Self::origin`].
    origin: Option<Box<(Image, ViewInfo)>>,
}

/// The integer coordinates of a texel in each lane.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// The column, row and slice.
    pub coordinates: &'a [&'a Lanes; 3],
    pub level: Option<&'a Lanes>,
    pub sample: Option<&'a Lanes>,
}

impl<'a> From<&'a [&'a Lanes; 3]> for Position<'a> {
    fn from(coordinates: &'a [&'a Lanes; 3]) -> Self {
        Self {
            coordinates,
            level: None,
            sample: None,
        }
    }
}

impl ImageView {
    /// A view of `image`. An uncompressed view of a compressed image has a texel for each block.
    pub fn new(image: &Image, info: &ViewInfo) -> Result<Self> {
        let shape = image.layout.info();
        let formats = info
            .format
            .plane(info.aspect)
            .zip(shape.format.plane(info.aspect));
        let (format, stored) = formats.ok_or_else(|| {
            unsupported!(
                "a view of an aspect that the format lacks ({:?})",
                info.aspect
            )
        })?;
        if format.block_bytes() != stored.block_bytes()
            || (format.is_compressed() && !stored.is_compressed())
        {
            return Err(unsupported!(
                "a view whose format has other texel blocks than its image's"
            ));
        }
        let level = |level| {
            let slices = [u32::MAX, u32::MAX, info.slices.len() as u32];
            let blocks = image
                .blocks(info.aspect, level, [0; 3])?
                .part([0, 0, info.slices.start], slices);
            let [width, height, _] = image.layout.level(info.aspect, level)?.extent;
            let extent = if format.is_compressed() {
                [width, height, blocks.count[2]]
            } else {
                blocks.count
            };
            (extent[2] > 0).then_some(Level { blocks, extent })
        };
        let levels: Vec<_> = info.levels.clone().map_while(level).collect();
        if levels.is_empty() {
            return Err(unsupported!(
                "a view with none of its image's levels or layers"
            ));
        }
        let origin = Some(Box::new((image.clone(), info.clone())));
        Ok(Self {
            origin,
            ..Self::of_levels(format, levels, info.swizzle, shape.samples)
        })
    }

    /// A texel buffer over the whole texels in `memory`.
    pub fn of_buffer(memory: MemoryRange, format: Format) -> Result<Self> {
        if format.is_compressed() || format.plane(Aspect::Color).is_none() {
            return Err(unsupported!(
                "a texel buffer with a compressed, depth or stencil format"
            ));
        }
        let extent = [
            (memory.size() / u64::from(format.block_bytes())) as u32,
            1,
            1,
        ];
        let level = Level {
            blocks: Blocks::in_buffer(memory, format, extent),
            extent,
        };
        Ok(Self::of_levels(format, vec![level], Swizzle::IDENTITY, 1))
    }

    fn of_levels(format: Format, levels: Vec<Level>, swizzle: [Swizzle; 4], samples: u32) -> Self {
        let one = if format.is_integer() { 1 } else { FLOAT_ONE };
        let facts = Facts::new(format, &levels);
        let mut view = Self {
            format,
            levels,
            swizzle,
            one,
            isa: Isa::best(),
            facts,
            samples,
            high_words: None,
            origin: None,
        };
        if format.component_bits().eq([64]) {
            let mut high = Self {
                one: 0,
                ..view.clone()
            };
            high.format.fields[0] = Some(Field {
                offset: 32,
                width: 32,
            });
            view.high_words = Some(Box::new(high));
        }
        view
    }

    /// What the view was made from, unless it is a texel buffer.
    pub fn origin(&self) -> Option<&(Image, ViewInfo)> {
        self.origin.as_deref()
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.format
    }

    /// A view of a 64-bit format reads the low word of each component; this one reads the high
    /// word.
    #[inline]
    pub fn high_words(&self) -> Option<&Self> {
        self.high_words.as_deref()
    }

    /// The width, height and number of slices of a mip level; zeros if there is no such level.
    #[inline]
    pub fn extent(&self, level: u32) -> [u32; 3] {
        self.levels
            .get(level as usize)
            .map_or([0; 3], |level| level.extent)
    }

    #[inline]
    pub fn level_count(&self) -> u32 {
        self.levels.len() as u32
    }

    #[inline]
    pub fn sample_count(&self) -> u32 {
        self.samples
    }

    /// Reads the texels at `position`. Lanes outside `mask` get anything.
    pub fn read(&self, position: &Position<'_>, mask: u32, texels: &mut Texels) {
        let load = |level: u32, mask, words: &mut Texels| match self.levels.get(level as usize) {
            Some(level) => self.load(level, position, mask, words),
            None => *words = [ZERO; 4],
        };
        match position.level {
            Some(levels) => by_key(levels, mask, texels, load),
            None => load(0, mask, texels),
        }
        self.decode(texels);
        self.apply_swizzle(texels);
    }

    /// Writes `texels` in the lanes of `mask`; where lanes collide, the highest wins. A 64-bit
    /// component is taken from R and G.
    pub fn write(&self, position: &Position<'_>, texels: &[&Lanes; 4], mask: u32) {
        if self.format.is_compressed() {
            return;
        }
        let words = &mut Scratch::default().0;
        codec::encode(self.isa, &self.format, texels, words);
        let store = |(level, mask): (u32, u32)| {
            if let Some(level) = self.levels.get(level as usize) {
                access::store(self.isa, &self.places(level, position), mask, words);
            }
        };
        match position.level {
            Some(levels) => groups(levels, mask).for_each(store),
            None => store((0, mask)),
        }
    }

    /// The device addresses of texels in the first level, for atomics on `bytes` bytes. Texels that
    /// do not exist or have another size get address 0, which names no memory.
    pub fn addresses(&self, position: &Position<'_>, bytes: u32) -> [u64; WIDTH] {
        let level = &self.levels[0];
        let start = level.blocks.memory.address();
        let offsets = self.places(level, position).offsets();
        let fits = bytes == self.format.block_bytes() && !self.format.is_compressed();
        each(|lane| {
            if fits && offsets[lane] != OUTSIDE {
                start + u64::from(offsets[lane])
            } else {
                0
            }
        })
    }

    #[inline]
    pub fn texel_bytes(&self) -> u8 {
        self.format.block_bytes() as u8
    }

    /// For each level, the memory from its first texel on.
    pub fn level_memories(&self) -> impl Iterator<Item = &MemoryRange> {
        self.levels.iter().map(|level| &level.blocks.memory)
    }

    /// For each level, the memory of its texels alone.
    pub fn level_texels(&self) -> impl Iterator<Item = MemoryRange> {
        self.levels.iter().map(|Level { blocks, .. }| {
            blocks
                .memory
                .slice(0, blocks.pitch[2] * u64::from(blocks.count[2]))
        })
    }

    /// Where the blocks that hold texels lie in the memory of a level that the view has. A texel
    /// that does not exist gets an offset beyond all memory.
    pub fn block_offsets(&self, level: usize, position: &Position<'_>) -> Lanes {
        let level = &self.levels[level];
        match self.format.compression {
            Some(compression) => level.compressed_offsets(compression, *position.coordinates),
            None => self.places(level, position).offsets(),
        }
    }

    /// Reads the raw words of texels in `level`.
    #[inline(always)]
    pub(super) fn load(
        &self,
        level: &Level,
        position: &Position<'_>,
        mask: u32,
        words: &mut Texels,
    ) {
        match self.format.compression {
            Some(compression) => *words = level.unpack(compression, *position.coordinates, mask),
            None => access::load(self.isa, &self.places(level, position), mask, words),
        }
    }

    #[inline(always)]
    pub(super) fn decode(&self, texels: &mut Texels) {
        codec::decode(self.isa, &self.format, self.one, texels);
    }

    #[inline(always)]
    pub(super) fn apply_swizzle(&self, texels: &mut Texels) {
        if self.swizzle != Swizzle::IDENTITY {
            *texels = self.swizzle.map(|source| self.component(texels, source));
        }
    }

    #[inline(always)]
    pub(super) fn component(&self, texels: &Texels, source: Swizzle) -> Lanes {
        match source {
            Swizzle::Zero => ZERO,
            Swizzle::One => [self.one; WIDTH],
            component => texels[component as usize],
        }
    }

    #[inline(always)]
    fn places<'a>(&self, level: &'a Level, position: &Position<'a>) -> TexelPlaces<'a> {
        let Position {
            coordinates,
            sample,
            ..
        } = *position;
        TexelPlaces {
            blocks: &level.blocks,
            coordinates,
            sample,
            bytes: self.format.block_bytes(),
        }
    }
}

impl Level {
    fn compressed_offsets(&self, compression: Compression, [x, y, slice]: [&Lanes; 3]) -> Lanes {
        let coordinates = &[
            &x.map(|x| x / Compression::SIDE),
            &y.map(|y| y / Compression::SIDE),
            slice,
        ];
        TexelPlaces {
            blocks: &self.blocks,
            coordinates,
            sample: None,
            bytes: compression.block_bytes().into(),
        }
        .offsets()
    }

    /// The raw words of compressed texels. Neighbouring lanes mostly share a block, which is
    /// unpacked once.
    fn unpack(&self, compression: Compression, [x, y, slice]: [&Lanes; 3], mask: u32) -> Texels {
        const SIDE: u32 = Compression::SIDE;
        let bytes = compression.block_bytes();
        let offsets = self.compressed_offsets(compression, [x, y, slice]);
        let mut words = [ZERO; 4];
        for (offset, lanes) in groups(&offsets, mask).filter(|&(offset, _)| offset != OUTSIDE) {
            let mut block = [0; 16];
            self.blocks
                .memory
                .read(offset.into(), &mut block[..bytes as usize]);
            let texels = compression.unpack(&block);
            for lane in
                active(lanes).filter(|&lane| x[lane] < self.extent[0] && y[lane] < self.extent[1])
            {
                let texel = texels[(y[lane] % SIDE * SIDE + x[lane] % SIDE) as usize];
                (0..4).for_each(|word| words[word][lane] = texel[word]);
            }
        }
        words
    }
}
