//! How the invocations of a batch map to lanes.

use hornito_ir::Packing;

use crate::mask::Mask;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchShape {
    pub packing: Packing,
    /// The most workgroups in a batch.
    pub workgroups: usize,
    /// The invocations of a workgroup.
    pub invocations: usize,
    /// The lanes from one workgroup to the next: a whole number of subgroups, if the shader can
    /// tell.
    pub stride: usize,
    /// A whole number of granules.
    pub lanes: usize,
    /// The lanes that must stay together when a batch is split.
    pub inseparable: usize,
    /// Bytes of shared memory for a workgroup.
    pub shared_size: usize,
    /// Bytes of local memory for a lane.
    pub local_size: usize,
}

impl BatchShape {
    /// The axis along which a batch's workgroups are neighbours.
    pub fn axis(&self) -> usize {
        self.packing.unwrap_or(0).into()
    }

    /// The lanes of the first `workgroups` workgroups.
    pub fn mask(&self, workgroups: usize) -> Mask {
        if self.stride == self.invocations {
            return Mask::of(0..workgroups * self.stride);
        }
        let mut mask = Mask::default();
        for slot in 0..workgroups {
            let first = slot * self.stride;
            mask.insert(first..first + self.invocations);
        }
        mask
    }
}
