//! What a render pass does to a box of texels in the first level of a view. The box starts at the
//! texel `first`, and is cut to what the view has.

use super::view::{ImageView, Level};
use crate::allocation::MemoryRange;

impl ImageView {
    /// As [`Self::clear`], for a box alone.
    pub fn clear_box(&self, first: [u32; 3], extent: [u32; 3], color: [u32; 4]) {
        let blocks = self.levels[0].blocks.part(first, extent);
        let mut part = self.clone();
        part.levels = vec![Level {
            extent: blocks.count,
            blocks,
        }];
        part.clear(color);
    }

    /// The bytes of each row of a box, with all samples.
    pub fn box_rows(&self, first: [u32; 3], extent: [u32; 3]) -> impl Iterator<Item = MemoryRange> {
        let blocks = self.levels[0].blocks.part(first, extent);
        let [columns, rows, slices] = blocks.count;
        let bytes = u64::from(columns) * blocks.pitch[0];
        let starts = (0..slices).flat_map(move |slice| (0..rows).map(move |row| [0, row, slice]));
        starts.map(move |start| blocks.part(start, [columns, 1, 1]).memory.slice(0, bytes))
    }

    /// Gives each texel of a box the bits of the first sample of the same texel of `source`.
    pub fn copy_first_samples(&self, source: &Self, first: [u32; 3], extent: [u32; 3]) {
        let size = u64::from(self.format.block_bytes());
        let source_pitch = source.levels[0].blocks.pitch[0];
        for (to, from) in self
            .box_rows(first, extent)
            .zip(source.box_rows(first, extent))
        {
            for column in 0..to.size() / size {
                to.slice(column * size, size)
                    .copy_from(&from.slice(column * source_pitch, size));
            }
        }
    }
}
