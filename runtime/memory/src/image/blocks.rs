//! A three-dimensional array of texel blocks in memory, with its copies and fills.

use super::format::Format;
use crate::allocation::MemoryRange;

/// Texel blocks in rows and slices: part of an image, or their counterpart in a buffer.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub(super) memory: MemoryRange,
    /// Blocks along each axis.
    pub(super) count: [u32; 3],
    /// Bytes from one block to the next along each axis. The first covers all samples of a texel.
    pub(super) pitch: [u64; 3],
}

impl Blocks {
    /// The blocks in a buffer that holds `extent` texels of `format`, with no gaps.
    pub fn in_buffer(memory: MemoryRange, format: Format, extent: [u32; 3]) -> Self {
        let count = format.blocks(extent);
        Self {
            memory,
            count,
            pitch: pitches(format.block_bytes().into(), count),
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
        let [width, mut rows, slices] =
            [0, 1, 2].map(|axis| count[axis].min(self.count[axis]).min(source.count[axis]));
        let mut bytes = u64::from(width) * self.pitch[0].min(source.pitch[0]);
        // Rows with no gaps between them are copied as one.
        if bytes == self.pitch[1] && bytes == source.pitch[1] {
            bytes = bytes.saturating_mul(rows.into());
            rows = rows.min(1);
        }
        for (to, from) in self.rows(rows, slices).zip(source.rows(rows, slices)) {
            self.memory
                .slice(to, bytes)
                .copy_from(&source.memory.slice(from, bytes));
        }
    }

    /// The blocks from `first` on, at most `count` along each axis.
    pub(super) fn part(&self, first: [u32; 3], count: [u32; 3]) -> Self {
        let count =
            [0, 1, 2].map(|axis| count[axis].min(self.count[axis].saturating_sub(first[axis])));
        Self {
            memory: self.memory.slice(offset(self.pitch, first), u64::MAX),
            count,
            pitch: self.pitch,
        }
    }

    /// Writes `texel` to every sample of every block.
    pub(super) fn fill(&self, texel: &[u8]) {
        /// A texel buffer is one row, which may be too long to make a copy of.
        const LONGEST_RUN: u64 = 1 << 14;
        let bytes = u64::from(self.count[0]) * self.pitch[0];
        let run = texel.repeat((bytes / texel.len() as u64).clamp(1, LONGEST_RUN) as usize);
        for offset in self.rows(self.count[1], self.count[2]) {
            let row = self.memory.slice(offset, bytes);
            (0..bytes)
                .step_by(run.len())
                .for_each(|offset| row.write(offset, &run));
        }
    }

    /// The offsets of the first `rows` rows in each of the first `slices` slices.
    fn rows(&self, rows: u32, slices: u32) -> impl Iterator<Item = u64> {
        (0..slices)
            .flat_map(move |slice| (0..rows).map(move |row| offset(self.pitch, [0, row, slice])))
    }
}

fn offset(pitch: [u64; 3], block: [u32; 3]) -> u64 {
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
