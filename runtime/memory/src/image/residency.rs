//! Which texels of a partly resident image have memory.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hornito_base::limits::SPARSE_BLOCK;
use hornito_ir::{ImageOp, ImageOperand as Role, RESIDENT};
use hornito_simd::lanes::{Lanes, each, groups, mask_of};

use super::access::OUTSIDE;
use super::operands::Granule;
use super::sampler::Sampler;
use super::view::{ImageView, Position};
use crate::allocation::MemoryRange;

/// Which blocks of an image's memory are bound. Clones share that state.
#[derive(Clone, Debug)]
pub struct Residency {
    /// The device address of the first block.
    start: u64,
    bound: Arc<[AtomicBool]>,
}

impl Residency {
    /// No block of `memory` is bound.
    pub fn new(memory: &MemoryRange) -> Self {
        let blocks = memory.size().div_ceil(SPARSE_BLOCK);
        Self {
            start: memory.address(),
            bound: (0..blocks).map(|_| AtomicBool::new(false)).collect(),
        }
    }

    /// Marks the blocks of `bytes`, which start on one.
    pub fn set(&self, bytes: &MemoryRange, is_bound: bool) {
        let addresses = bytes.addresses().step_by(SPARSE_BLOCK as usize);
        // The queue's semaphores order a bind before the work that relies on it.
        for block in addresses.filter_map(|address| self.block(address)) {
            block.store(is_bound, Relaxed);
        }
    }

    /// Whether the byte at this device address is bound.
    pub fn has(&self, address: u64) -> bool {
        self.block(address).is_some_and(|block| block.load(Relaxed))
    }

    fn block(&self, address: u64) -> Option<&AtomicBool> {
        let number = address.checked_sub(self.start)? / SPARSE_BLOCK;
        self.bound.get(number as usize)
    }
}

impl ImageView {
    /// For each lane of `mask`, whether all the texels that `op` reads are resident. A texel outside
    /// the image needs no memory, and so counts as resident.
    pub fn residency_codes(
        &self,
        op: ImageOp,
        operands: Granule<'_>,
        sampler: &Sampler,
        mask: u32,
    ) -> Lanes {
        let absent = Cell::new(0);
        let visit = |surface, position: &Position<'_>, mask| {
            absent.set(absent.get() | self.absent(surface, position, mask));
        };
        match op {
            ImageOp::Sample(dimension) => {
                let lookup = operands.lookup(dimension);
                self.visit_sample(sampler, &lookup, operands.lod(), mask, &visit);
            }
            ImageOp::Gather(dimension, _) => {
                self.visit_gather(sampler, &operands.lookup(dimension), mask, &visit);
            }
            _ => {
                let position = Position {
                    coordinates: &operands.vector(Role::Coordinates),
                    level: None,
                    sample: operands.get(Role::Sample, 0),
                };
                groups(operands.or_zero(Role::Lod, 0), mask)
                    .filter(|&(level, _)| self.shows(level))
                    .for_each(|(level, mask)| visit(level as usize, &position, mask));
            }
        }
        each(|lane| RESIDENT | absent.get() >> lane & 1)
    }

    /// The lanes of `mask` whose texels exist, and are not resident.
    fn absent(&self, surface: usize, position: &Position<'_>, mask: u32) -> u32 {
        let (view, level) = self.surface(surface);
        let Some(residency) = &view.residency else {
            return 0;
        };
        let start = level.blocks.memory.address();
        let offsets = self.block_offsets(surface, position);
        mask & mask_of(|lane| {
            offsets[lane] != OUTSIDE && !residency.has(start + u64::from(offsets[lane]))
        })
    }
}
