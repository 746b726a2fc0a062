//! Unrolls loops that run a small constant number of times.

use hornito_base::Result;
use hornito_ir::{Block, BlockId, Cfg, Exit, Function, Kind, Loop, Tree, Value};

use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};

const MOST_TRIPS: u32 = 256;
/// The most instructions that a loop may unroll to.
const SIZE: usize = 768;
/// The same for a loop that indexes a local array, which can become registers if its indices become
/// constant.
const SIZE_WITH_ARRAYS: usize = 12_000;
/// One round may multiply a function's size by this much, beyond one loop of the largest size.
const GROWTH: usize = 8;
/// No function grows past this size, where compiling would take longer than most shaders run.
const LARGEST: usize = 1 << 18;
/// The most operations between a loop's parameters and the condition that counts its trips.
const DEPTH: u32 = 6;

/// Returns whether it unrolled anything.
pub(super) fn run(function: &mut Function) -> Result<bool> {
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let mut peels = vec![0; function.blocks.len()];
    // Each header takes on the size of its whole loop, as it will be after unrolling.
    // Arguments mostly vanish, but copying them takes a little time.
    let size = |block: &Block| block.body.len() + 1 + block.exit.uses().count() / 16;
    let mut sizes: Vec<usize> = function.blocks.iter().map(size).collect();
    let indexes_array = |&value: &Value| {
        local_key(function, value).is_some()
            && function[value]
                .args
                .get(1)
                .is_some_and(|&at| function.constant(at).is_none())
    };
    let mut has_arrays: Vec<bool> = function
        .blocks
        .iter()
        .map(|block| block.body.iter().any(indexes_array))
        .collect();
    let whole: usize = sizes.iter().sum();
    let mut budget = (SIZE_WITH_ARRAYS + GROWTH * whole).min(LARGEST.saturating_sub(whole));
    for it in cfg.loops().rev() {
        let size: usize = sizes[it.header..=it.latch].iter().sum();
        has_arrays[it.header] = has_arrays[it.header..=it.latch].contains(&true);
        let limit = if has_arrays[it.header] {
            SIZE_WITH_ARRAYS
        } else {
            SIZE
        }
        .min(budget);
        let most = ((limit / size) as u32).clamp(1, MOST_TRIPS);
        let mut growth = 0;
        if let Some((trips, last)) = trip_count(function, &dominators, it, most) {
            let unrolled = size * trips as usize + sizes[it.header..=last].iter().sum::<usize>();
            if unrolled <= size + budget {
                (peels[it.header], growth) = (trips + 1, unrolled.saturating_sub(size));
            }
        }
        sizes[it.header..=it.latch].fill(0);
        sizes[it.header] = size + growth;
        budget -= growth;
    }
    if peels.iter().all(|&peels| peels == 0) {
        return Ok(false);
    }
    super::lower_loop_exits::run(function)?;
    rewrite(function, &peels, copy);
    Ok(true)
}

/// How many times the back edge is taken at most, if constants show that it is no more than `most`,
/// and the block that then leaves the loop.
fn trip_count(
    function: &Function,
    dominators: &Tree,
    it: Loop,
    most: u32,
) -> Option<(u32, BlockId)> {
    let [initial, next] =
        [it.header - 1, it.latch].map(|source| &function.blocks[source].exit.edges()[0].args);
    let params = &function.blocks[it.header].params;
    let mut state: Vec<(Value, Value, u64)> = (0..params.len())
        .filter_map(|at| Some((params[at], next[at], function.constant(initial[at])?)))
        .collect();
    state.sort_unstable();
    // The branches that every iteration passes, with the condition's value that leaves the loop.
    let passed = std::iter::successors(Some(it.latch), |&block| {
        (block != it.header).then(|| dominators[block])
    });
    let mut exits: Vec<(BlockId, Value, bool)> = Vec::new();
    for block in passed {
        if let Exit::Branch(condition, edges) = &function.blocks[block].exit {
            exits.extend(
                edges
                    .iter()
                    .position(|edge| !it.contains(edge.target))
                    .map(|at| (block, *condition, at == 0)),
            );
        }
    }
    for trips in 0..=most {
        exits.retain(|&(_, condition, _)| evaluate(function, &state, condition, DEPTH).is_some());
        exits.first()?;
        let leaves =
            |condition, when| (evaluate(function, &state, condition, DEPTH) != Some(0)) == when;
        if let Some(&(block, ..)) = exits
            .iter()
            .rfind(|&&(_, condition, when)| leaves(condition, when))
        {
            return Some((trips, block));
        }
        state = state
            .iter()
            .filter_map(|&(param, next, _)| {
                Some((param, next, evaluate(function, &state, next, DEPTH)?))
            })
            .collect();
    }
    None
}

fn evaluate(
    function: &Function,
    state: &[(Value, Value, u64)],
    value: Value,
    depth: u32,
) -> Option<u64> {
    let inst = &function[value];
    match inst.kind {
        Kind::Const(bits) => Some(bits),
        Kind::Param => state
            .binary_search_by_key(&value, |entry| entry.0)
            .ok()
            .map(|at| state[at].2),
        Kind::Op(op) if depth > 0 => {
            let mut operands = [0; 3];
            for (operand, &arg) in operands.iter_mut().zip(&inst.args) {
                *operand = evaluate(function, state, arg, depth - 1)?;
            }
            Some(op.evaluate(function.is_wide(&inst.args), operands))
        }
        _ => None,
    }
}
