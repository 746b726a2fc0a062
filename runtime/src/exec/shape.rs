//! Decides how many workgroups run as one batch.
//!
//! A wide batch spreads the cost of each step over many lanes, as long as its registers stay in the cache.

use super::mask::{GRANULE, LANES};
use super::program::Shape;
use crate::ir::{Cfg, Function, Loop};
use crate::passes::Packing;

/// A workgroup of more lanes than this is a batch on its own.
const LARGEST_PACKED: u32 = 128;
const LEAST_LANES: usize = 128;
const MOST_LANES: usize = 512;
/// What a batch's registers may take of the first-level cache.
const REGISTER_BYTES: usize = 24 << 10;
/// What its shared and local memory may take of the second-level cache.
const MEMORY_BYTES: usize = 256 << 10;

const _: () = assert!(MOST_LANES <= LANES && crate::limits::WORKGROUP_INVOCATIONS as usize <= LANES);

/// Whether a loop may be waiting for another invocation to write memory.
pub(super) fn polls(function: &Function, it: Loop) -> bool {
    function.blocks[it.header..=it.latch]
        .iter()
        .flat_map(|block| &block.body)
        .any(|&value| function[value].kind.polls())
}

/// What is known of a shader before it is specialised for a packing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    invocations: u32,
    polls: bool,
}

impl Traits {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        Self { invocations: function.context.invocations(), polls: cfg.loops().any(|it| polls(function, it)) }
    }

    /// Packs along the first axis that fills a batch, or else the longest.
    pub(super) fn packing(self, workgroups: [u32; 3]) -> Packing {
        // Workgroups that wait for earlier ones must start in order.
        let axes = if self.polls { 1 } else { 3 };
        let enough = (2 * LEAST_LANES as u32).div_ceil(self.invocations);
        let axis = (0..axes).rev().max_by_key(|&axis| workgroups[axis].min(enough))?;
        (self.invocations <= LARGEST_PACKED && workgroups[axis] > 1).then_some(axis as u8)
    }
}

impl Shape {
    /// `register_bytes` and `local_size` are for one lane.
    pub(super) fn new(function: &Function, packing: Packing, register_bytes: usize, local_size: usize) -> Self {
        let context = &function.context;
        let sees_subgroups = function.body().any(|value| function[value].kind.sees_subgroup());
        let inseparable = if sees_subgroups { context.subgroup_size as usize } else { 1 };
        let invocations = context.invocations() as usize;
        let stride = invocations.next_multiple_of(inseparable);
        // Each workgroup's memory starts on a cache line of its own, unless it is much smaller than one.
        let shared_size = context.shared_size() as usize;
        let shared_size = shared_size.next_multiple_of(shared_size.next_power_of_two().clamp(8, 64));
        let lanes = 1 << (REGISTER_BYTES / register_bytes.max(1)).clamp(LEAST_LANES, MOST_LANES).ilog2();
        let fitting = (lanes / stride).min(MEMORY_BYTES / (shared_size + local_size * stride).max(1));
        let workgroups = if packing.is_some() { fitting.max(GRANULE / stride).max(1) } else { 1 };
        let lanes = (workgroups * stride).next_multiple_of(GRANULE);
        Self { packing, workgroups, invocations, stride, lanes, inseparable, shared_size, local_size }
    }
}
