//! Decides how many workgroups run as one batch. To put several in one is to *pack* them.
//!
//! A wide batch spreads the cost of each step over many lanes, as long as its registers stay in the
//! cache. But a value that is uniform in one workgroup may vary in a packed batch, which turns
//! scalar work into vector work.

use std::sync::OnceLock;

use hornito_ir::{Cfg, Function, Kind, Loop, Op, Packing, Space, Uniformity};
use rustc_hash::FxHashSet;

use crate::mask::{GRANULE, LANES};
use crate::program::BatchShape;

/// A workgroup of up to so many lanes is always packed with others.
const ALWAYS_PACKED: u32 = 64;
/// A workgroup of more than so many lanes never is.
const LARGEST_PACKED: u32 = 512;
/// Between those, it is packed if at most this share of its work changes from scalar to vector.
const PACKING_TOLL: f64 = 0.15;
/// Packing may cost more if it saves steps. Starting a step takes as long as an operation on so
/// many lanes.
const STEP_LANES: f64 = 64.0;
/// The fewest lanes that a packed batch aims for.
const LEAST_LANES: usize = 128;
/// What a batch's registers and private arrays may take of the first-level cache.
const REGISTER_BYTES: usize = 24 << 10;
/// They may be larger with machine code, which keeps most of them out of that cache.
const REGISTER_BYTES_WITH_CODE: usize = 48 << 10;
/// What a lane is reckoned to keep in that cache for each array that it walks.
const STREAM_BYTES: usize = 32;
/// What a batch's shared and local memory may take of the second-level cache.
const MEMORY_BYTES: usize = 256 << 10;

const _: () = assert!(hornito_base::limits::WORKGROUP_INVOCATIONS as usize <= LANES);

/// Whether a loop may be waiting for another invocation to write memory.
pub(super) fn polls(function: &Function, cycle: Loop) -> bool {
    function.blocks[cycle.header..=cycle.latch]
        .iter()
        .flat_map(|block| &block.body)
        .any(|&value| function[value].kind.polls())
}

/// What is known of a shader before it is specialised for a packing.
#[derive(Debug)]
pub struct Traits {
    polls: bool,
    /// Whether packing along each axis pays.
    pays: [OnceLock<bool>; 3],
}

impl Traits {
    pub fn new(function: &Function) -> Self {
        Self {
            polls: Cfg::new(function).loops().any(|it| polls(function, it)),
            pays: Default::default(),
        }
    }

    /// Packs along the first axis that fills a batch, or else the longest.
    pub fn packing(&self, function: &Function, workgroups: [u32; 3]) -> Packing {
        // Workgroups that wait for earlier ones must start in order.
        let axes = if self.polls { 1 } else { 3 };
        let invocations = function.context.invocations();
        let enough = (2 * LEAST_LANES as u32).div_ceil(invocations).max(4);
        let axis = (0..axes)
            .rev()
            .max_by_key(|&axis| workgroups[axis].min(enough))
            .filter(|&axis| workgroups[axis] > 1)?;
        let pays = || {
            let alone = work(function, None);
            let packed = work(function, Some(axis as u8));
            // Computing an invocation's global id becomes vector work, but goes into the prologue.
            let added = packed.operations - alone.operations - 4.0;
            added
                <= PACKING_TOLL * alone.operations
                    + STEP_LANES * alone.steps / f64::from(invocations)
        };
        let is_packed = invocations <= ALWAYS_PACKED
            || (invocations <= LARGEST_PACKED && *self.pays[axis].get_or_init(pays));
        is_packed.then_some(axis as u8)
    }
}

/// Rough counts of what an invocation does.
struct WorkEstimate {
    /// Operations on vectors.
    operations: f64,
    /// Steps that machine code does not absorb.
    steps: f64,
}

/// Estimates a function's work, supposing that each loop runs eight times.
fn work(function: &Function, packing: Packing) -> WorkEstimate {
    let cfg = Cfg::new(function);
    let uniformity = Uniformity::new(function, packing);
    let mut operations = 0.0;
    let mut steps = 0.0;
    for (id, block) in function.blocks.iter().enumerate() {
        let weight = 8f64.powi(cfg.loops_around(id).take(8).count() as i32);
        steps += 3.0 * weight;
        for &value in &block.body {
            let (cost, is_step) = match function[value].kind {
                _ if !uniformity.is_varying(value) => (0.0, true),
                Kind::Op(Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem) => (16.0, true),
                Kind::Op(_) => (1.0, false),
                kind => (3.0, !matches!(kind, Kind::Load(_) | Kind::Part(_))),
            };
            operations += weight * cost;
            if is_step {
                steps += weight;
            }
        }
    }
    WorkEstimate { operations, steps }
}

/// The most buffers that one loop reads at indices which it changes. Each lane may have a cache
/// line of its own in each, and wants to find it there in the next iteration.
fn streams(function: &Function) -> usize {
    let cfg = Cfg::new(function);
    let homes = function.homes();
    let mut streams = FxHashSet::default();
    for value in function.body() {
        if let (Kind::Load(access), &[key, index, _]) =
            (function[value].kind, &function[value].args[..])
            && matches!(access.space, Space::Storage | Space::Address)
        {
            streams.extend(
                cfg.loops_around(homes[index.index()])
                    .next()
                    .map(|it| (it.header, key)),
            );
        }
    }
    let mut headers: Vec<_> = streams.into_iter().map(|(header, _)| header).collect();
    headers.sort_unstable();
    headers
        .chunk_by(|a, b| a == b)
        .map(<[_]>::len)
        .max()
        .unwrap_or(0)
}

impl BatchShape {
    /// `register_bytes` and `local_size` are for one lane.
    pub(super) fn new(
        function: &Function,
        packing: Packing,
        register_bytes: usize,
        local_size: usize,
        has_code: bool,
    ) -> Self {
        let context = &function.context;
        let sees_subgroups = function
            .body()
            .any(|value| function[value].kind.sees_subgroup());
        let inseparable = if sees_subgroups {
            context.subgroup_size as usize
        } else {
            1
        };
        let invocations = context.invocations() as usize;
        let stride = invocations.next_multiple_of(inseparable);
        // Each workgroup's memory starts on a cache line of its own, unless it is much smaller than
        // one.
        let shared_size = context.shared_size() as usize;
        let shared_size =
            shared_size.next_multiple_of(shared_size.next_power_of_two().clamp(8, 64));
        let budget = if has_code {
            REGISTER_BYTES_WITH_CODE
        } else {
            REGISTER_BYTES
        };
        let lane_bytes = register_bytes + local_size + STREAM_BYTES * streams(function);
        let lanes = 1
            << (budget / lane_bytes.max(1))
                .clamp(LEAST_LANES, LANES)
                .ilog2();
        let fitting =
            (lanes / stride).min(MEMORY_BYTES / (shared_size + local_size * stride).max(1));
        let workgroups = if packing.is_some() {
            fitting.max(GRANULE / stride).max(1)
        } else {
            1
        };
        let lanes = (workgroups * stride).next_multiple_of(GRANULE);
        Self {
            packing,
            workgroups,
            invocations,
            stride,
            lanes,
            inseparable,
            shared_size,
            local_size,
        }
    }
}
