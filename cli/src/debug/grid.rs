//! Numbers the workgroups of a dispatch in the order in which they run without a seed.

use hornito_runtime::Dispatch;

#[derive(Clone, Copy)]
pub(crate) struct Grid {
    base: [u32; 3],
    count: [u32; 3],
}

impl Grid {
    pub fn of(dispatch: &Dispatch<'_>) -> Self {
        Self {
            base: dispatch.base_workgroup,
            count: dispatch.workgroup_count,
        }
    }

    /// How many workgroups there are.
    pub fn total(self) -> u64 {
        (self.count.into_iter().map(u64::from)).fold(1, u64::saturating_mul)
    }

    /// Gives `None` for a workgroup outside the dispatch.
    pub fn number(self, id: [u32; 3]) -> Option<u64> {
        (0..3).rev().try_fold(0u64, |number, axis| {
            let offset = id[axis].wrapping_sub(self.base[axis]);
            let number = number.saturating_mul(self.count[axis].into());
            (offset < self.count[axis]).then(|| number.saturating_add(offset.into()))
        })
    }

    pub fn id(self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.count.map(u64::from);
        let offsets = [
            number % width,
            number / width % height,
            number / width / height,
        ];
        [0, 1, 2].map(|axis| self.base[axis].wrapping_add(offsets[axis] as u32))
    }
}
