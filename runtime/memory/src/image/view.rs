//! Views of images and buffers, and access to their texels by integer coordinates.

use hornito_simd::Isa;
use hornito_simd::lanes::{Lanes, Scratch, Texels, WIDTH, ZERO, active, by_key, each, groups};

use super::access::{self, OUTSIDE, TexelPlaces};
use super::blocks::Blocks;
use super::codec;
use super::compressed::Compression;
use super::format::Format;
use super::inline::Facts;
use super::view_info::{Swizzle, ViewInfo};
use super::ycbcr::Converter;
use super::{Image, Residency};
use crate::allocation::MemoryRange;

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
    pub(super) samples: u32,
    /// The least level that is used, which may lie between two.
    pub(super) min_lod: f32,
    pub(super) residency: Option<Residency>,
    /// Views that each read some of the components: luma, and then chroma. There are none unless
    /// those are stored apart. Each has one level, as this view then has.
    pub(super) parts: Vec<Self>,
    pub(super) converter: Option<Box<Converter>>,
    /// See [`Self::high_words`].
    pub(super) high_words: Option<Box<Self>>,
    /// See [`Self::origin`].
    pub(super) origin: Option<Box<(Image, ViewInfo)>>,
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

    /// Whether integer coordinates and gathers reach a level. Those below the least do not.
    #[inline]
    pub fn shows(&self, level: u32) -> bool {
        (self.min_lod as u32..self.level_count()).contains(&level)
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
        let load = |level: u32, mask, words: &mut Texels| {
            if self.shows(level) {
                self.load(&self.levels[level as usize], position, mask, words)
            } else {
                *words = [ZERO; 4]
            }
        };
        match position.level {
            Some(levels) => by_key(levels, mask, texels, load),
            None => load(0, mask, texels),
        }
        self.decode(texels);
        self.apply_swizzle(texels);
    }

    /// Writes `texels` in the lanes of `mask`; where lanes collide, the highest wins. A 64-bit
    /// component is taken from R and G, and a second from B and A.
    pub fn write(&self, position: &Position<'_>, texels: &[&Lanes; 4], mask: u32) {
        if self.format.is_compressed() {
            return;
        }
        let words = &mut Scratch::default().0;
        codec::encode(self.isa, &self.format, texels, words);
        let store = |(level, mask): (u32, u32)| {
            if self.shows(level) {
                let level = &self.levels[level as usize];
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

    /// The view that reads a *surface*, and the level that the surface is there. The surfaces of a
    /// view are its mip levels, or its luma and its chroma if those are stored apart.
    #[inline]
    pub(super) fn surface(&self, number: usize) -> (&Self, &Level) {
        match self.parts.get(number) {
            Some(part) => (part, &part.levels[0]),
            None => (self, &self.levels[number]),
        }
    }

    fn surfaces(&self) -> impl Iterator<Item = &Level> {
        (0..self.levels.len().max(self.parts.len())).map(|number| self.surface(number).1)
    }

    /// For each level or plane, the memory that [`Self::block_offsets`] count from.
    pub fn level_memories(&self) -> impl Iterator<Item = &MemoryRange> {
        self.surfaces().map(|level| &level.blocks.memory)
    }

    /// For each level or plane, the memory of its texels.
    pub fn level_texels(&self) -> impl Iterator<Item = MemoryRange> {
        self.surfaces().map(|level| level.blocks.slice_bytes())
    }

    /// The size of the blocks in a level or plane that the view has.
    #[inline]
    pub fn block_bytes(&self, level: usize) -> u8 {
        self.surface(level).0.texel_bytes()
    }

    /// Where the blocks that hold texels lie in the memory of a level or plane that the view has. A
    /// texel that does not exist gets an offset beyond all memory.
    pub fn block_offsets(&self, level: usize, position: &Position<'_>) -> Lanes {
        let (view, level) = self.surface(level);
        match view.format.compression {
            Some(compression) => level.compressed_offsets(compression, *position.coordinates),
            None => view.places(level, position).offsets(),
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
