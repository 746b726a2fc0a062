//! What the interpreter has seen a region do, which guides how it is compiled.

use crate::width::Width;

/// The lanes of a sample, and of the widest chunk.
pub const SAMPLE_LANES: usize = 64;

/// A family's operands in an aligned run of lanes.
#[derive(Clone, Debug)]
pub struct Sample {
    pub indices: [u32; SAMPLE_LANES],
    pub active: u64,
    pub base: u32,
    /// The size of the memory region.
    pub size: u32,
}

/// What a region has been seen to do.
#[derive(Debug, Default)]
pub struct LoadProfile {
    /// For some aligned runs of [`SAMPLE_LANES`] lanes, a bit for each active one.
    pub masks: Vec<u64>,
    /// For each family. Empty if its index is uniform.
    pub samples: Vec<Vec<Sample>>,
}

impl LoadProfile {
    /// Keeps a few of the samples, from all times.
    pub fn thin_out(&mut self) {
        fn thin<T: Clone>(all: &mut Vec<T>) {
            const KEPT: usize = 12;
            *all = all
                .iter()
                .step_by(all.len().div_ceil(KEPT).max(1))
                .cloned()
                .collect();
        }
        thin(&mut self.masks);
        self.samples.iter_mut().for_each(thin);
    }

    /// Whether most vectors of the chunks that run have an active lane.
    pub(crate) fn fills(&self, chunk: u32, width: Width) -> bool {
        // The lanes that run if all runs of `lanes` do that have an active one.
        let busy = |lanes: u32| -> u32 {
            let runs = |mask: u64| {
                let firsts = (0..u64::BITS).step_by(lanes as usize);
                firsts.map(move |first| mask >> first << (64 - lanes))
            };
            let runs = self.masks.iter().flat_map(|&mask| runs(mask));
            runs.filter(|&run| run != 0).count() as u32 * lanes
        };
        3 * busy(width.lanes()) >= 2 * busy(chunk)
    }
}
