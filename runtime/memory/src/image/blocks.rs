//! A three-dimensional array of texel blocks in memory, with its copies and fills.

use super::format::Format;
use super::tiles::Tiles;
use crate::allocation::MemoryRange;

/// Texel blocks in rows and slices: part of an image, or their counterpart in a buffer.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// From the first block on; with tiles, from the level's first tile on.
    pub(super) memory: MemoryRange,
    /// Blocks along each axis.
    pub(super) count: [u32; 3],
    /// Bytes from one block to the next along each axis. The first covers all samples of a texel.
    /// With tiles, they hold within a tile.
    pub(super) pitch: [u64; 3],
    pub(super) tiled: Option<TiledPart>,
}

/// Where blocks lie among the tiles of their level.
#[derive(Clone, Copy, Debug)]
pub(super) struct TiledPart {
    pub tiles: Tiles,
    /// The level's block that is the first of these.
    pub origin: [u32; 3],
}

/// Blocks of one row that follow each other in memory.
struct Run {
    offset: u64,
    blocks: u32,
}

impl Blocks {
    /// The blocks in a buffer that holds `extent` texels of `format`, with no gaps.
    pub fn in_buffer(memory: MemoryRange, format: Format, extent: [u32; 3]) -> Self {
        let count = format.blocks(extent);
        Self {
            memory,
            count,
            pitch: pitches(format.block_bytes().into(), count),
            tiled: None,
        }
    }

    /// The bytes from the start of such a buffer to the end of its first `count` blocks along each
    /// axis.
    pub fn reach(format: Format, extent: [u32; 3], count: [u32; 3]) -> u64 {
        let pitch = pitches(format.block_bytes().into(), format.blocks(extent));
        offset(pitch, count.map(|count| count.saturating_sub(1))).saturating_add(pitch[0])
    }

    /// Copies `count` blocks along each axis from `source`, or as many as both sides have.
    pub fn copy_from(&self, source: &Self, count: [u32; 3]) {
        let [mut width, mut rows, slices] =
            [0, 1, 2].map(|axis| count[axis].min(self.count[axis]).min(source.count[axis]));
        let mut block_bytes = self.pitch[0].min(source.pitch[0]);
        // Rows with no gaps between them are copied as one block.
        let row_bytes = u64::from(width) * block_bytes;
        let has_no_gaps = |side: &Self| side.tiled.is_none() && side.pitch[1] == row_bytes;
        if has_no_gaps(self) && has_no_gaps(source) {
            block_bytes = row_bytes.saturating_mul(rows.into());
            width = width.min(1);
            rows = rows.min(1);
        }
        for [row, slice] in rows_of(rows, slices) {
            let mut column = 0;
            while column < width {
                let [to, from] = [self, source].map(|side| side.run([column, row, slice]));
                let blocks = to.blocks.min(from.blocks).min(width - column);
                let bytes = u64::from(blocks) * block_bytes;
                self.memory
                    .slice(to.offset, bytes)
                    .copy_from(&source.memory.slice(from.offset, bytes));
                column += blocks;
            }
        }
    }

    /// The blocks from `first` on, at most `count` along each axis.
    pub(super) fn part(&self, first: [u32; 3], count: [u32; 3]) -> Self {
        let mut part = self.clone();
        part.count =
            [0, 1, 2].map(|axis| count[axis].min(self.count[axis].saturating_sub(first[axis])));
        match &mut part.tiled {
            Some(TiledPart { origin, .. }) => {
                *origin = [0, 1, 2].map(|axis| origin[axis].saturating_add(first[axis]));
            }
            None => part.memory = self.memory.slice(offset(self.pitch, first), u64::MAX),
        }
        part
    }

    /// The same bytes, with each block taken for two of half the size.
    pub(super) fn halves(&self) -> Self {
        let mut halves = self.clone();
        halves.count[0] *= 2;
        halves.pitch[0] /= 2;
        if let Some(TiledPart { tiles, origin }) = &mut halves.tiled {
            tiles.shape[0] *= 2;
            origin[0] *= 2;
        }
        halves
    }

    /// The memory that holds all the blocks, if they make up whole slices.
    pub(super) fn slice_bytes(&self) -> MemoryRange {
        let size = match self.tiled {
            Some(TiledPart { tiles, origin }) => {
                let end = origin[2].saturating_add(self.count[2]);
                tiles.pitch[2] * u64::from(end.div_ceil(tiles.shape[2]))
            }
            None => self.pitch[2] * u64::from(self.count[2]),
        };
        self.memory.slice(0, size)
    }

    /// The memory of all the blocks, in pieces that each lie in one row.
    pub(super) fn pieces(self) -> impl Iterator<Item = MemoryRange> {
        let [width, rows, slices] = self.count;
        let mut rows = rows_of(rows, slices).filter(move |_| width > 0);
        let mut next = None;
        std::iter::from_fn(move || {
            let [column, row, slice] = next
                .take()
                .or_else(|| rows.next().map(|[row, slice]| [0, row, slice]))?;
            let run = self.run([column, row, slice]);
            let blocks = run.blocks.min(width - column);
            next = (column + blocks < width).then_some([column + blocks, row, slice]);
            Some(
                self.memory
                    .slice(run.offset, u64::from(blocks) * self.pitch[0]),
            )
        })
    }

    /// Writes `texel` to every sample of every block.
    pub(super) fn fill(&self, texel: &[u8]) {
        /// A texel buffer is one row, which may be too long to make a copy of.
        const LONGEST_RUN: u64 = 1 << 14;
        let bytes = u64::from(self.count[0]) * self.pitch[0];
        let run = texel.repeat((bytes / texel.len() as u64).clamp(1, LONGEST_RUN) as usize);
        for piece in self.clone().pieces() {
            (0..piece.size())
                .step_by(run.len())
                .for_each(|offset| piece.write(offset, &run));
        }
    }

    /// The run that starts at a block which exists. It may reach past the end of the row.
    fn run(&self, block: [u32; 3]) -> Run {
        let Some(TiledPart { tiles, origin }) = self.tiled else {
            return Run {
                offset: offset(self.pitch, block),
                blocks: u32::MAX,
            };
        };
        let place = [0, 1, 2].map(|axis| origin[axis] + block[axis]);
        let tile = [0, 1, 2].map(|axis| place[axis] / tiles.shape[axis]);
        let within = [0, 1, 2].map(|axis| place[axis] % tiles.shape[axis]);
        Run {
            offset: offset(tiles.pitch, tile) + offset(self.pitch, within),
            blocks: tiles.shape[0] - within[0],
        }
    }
}

/// The first `rows` rows of each of the first `slices` slices, as a row and a slice.
fn rows_of(rows: u32, slices: u32) -> impl Iterator<Item = [u32; 2]> {
    (0..slices).flat_map(move |slice| (0..rows).map(move |row| [row, slice]))
}

pub(super) fn offset(pitch: [u64; 3], block: [u32; 3]) -> u64 {
    (0..3).fold(0, |sum, axis| {
        pitch[axis]
            .saturating_mul(block[axis].into())
            .saturating_add(sum)
    })
}

/// The pitches of `count` blocks of `bytes` bytes with no gaps.
pub(super) fn pitches(bytes: u64, count: [u32; 3]) -> [u64; 3] {
    let row = bytes.saturating_mul(count[0].into());
    [bytes, row, row.saturating_mul(count[1].into())]
}
