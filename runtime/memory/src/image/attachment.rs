//! What a render pass does to a box of texels in the first level of a view. The box starts at the
//! texel `first`, and is cut to what the view has.

use super::blocks::Blocks;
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

    /// The bytes of a box with all samples, in pieces that each lie in one row.
    pub fn box_rows(&self, first: [u32; 3], extent: [u32; 3]) -> impl Iterator<Item = MemoryRange> {
        self.levels[0].blocks.part(first, extent).pieces()
    }

    /// Gives each texel of a box the bits of the first sample of the same texel of `source`.
    pub fn copy_first_samples(&self, source: &Self, first: [u32; 3], extent: [u32; 3]) {
        let to = self.levels[0].blocks.part(first, extent);
        let from = source.levels[0].blocks.part(first, extent);
        let size = u64::from(self.format.block_bytes());
        // The two may be cut into pieces at different columns.
        let texels = |blocks: Blocks| {
            let step = blocks.pitch[0] as usize;
            blocks.pieces().flat_map(move |piece| {
                (0..piece.size())
                    .step_by(step)
                    .map(move |at| piece.slice(at, size))
            })
        };
        let both = [0, 1, 2].map(|axis| to.count[axis].min(from.count[axis]));
        for (to, from) in texels(to.part([0; 3], both)).zip(texels(from.part([0; 3], both))) {
            to.copy_from(&from);
        }
    }
}
