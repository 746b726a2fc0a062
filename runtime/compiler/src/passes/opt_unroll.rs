//! Unrolls loops that run a small constant number of times.

use hornito_base::Result;
use hornito_ir::{Block, BlockId, Cfg, Exit, Function, Kind, Loop, Tree, Value, Variable};

use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};

const MOST_TRIPS: u32 = 256;
/// The most instructions that a loop may unroll to.
const SIZE: usize = 768;
/// The same for a loop that counts through a local array, which can become registers if its indices become
/// constant.
const SIZE_WITH_ARRAYS: usize = 12_000;
/// The same for a loop that counts through a matrix which stays in memory.
const SIZE_WITH_MATRICES: usize = 64;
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
    // For each header, how many iterations of its loop are copied out.
    let mut peels = vec![0; function.blocks.len()];
    // Each header takes on the size of its whole loop, as it will be after unrolling.
    // Arguments mostly vanish, but copying them takes a little time.
    let size = |block: &Block| {
        let body = block
            .body
            .iter()
            .filter(|&&it| !function[it].kind.is_cover());
        body.count() + 1 + block.exit.uses().count() / 16
    };
    let mut sizes: Vec<usize> = function.blocks.iter().map(size).collect();
    let has_arrays = counts_through(function, &cfg, |_| true);
    let has_matrices = (function.context.locals.iter().any(|it| it.holds_matrix))
        .then(|| counts_through(function, &cfg, |variable| variable.holds_matrix));
    let whole: usize = sizes.iter().sum();
    let mut budget = (SIZE_WITH_ARRAYS + GROWTH * whole).min(LARGEST.saturating_sub(whole));
    for candidate in cfg.loops().rev() {
        let size: usize = sizes[candidate.header..=candidate.latch].iter().sum();
        let limit = if has_matrices.as_ref().is_some_and(|it| it[candidate.header]) {
            SIZE_WITH_MATRICES
        } else if has_arrays[candidate.header] {
            SIZE_WITH_ARRAYS
        } else {
            SIZE
        }
        .min(budget);
        let most = ((limit / size) as u32).clamp(1, MOST_TRIPS);
        let mut growth = 0;
        if let Some((trips, last)) = trip_count(function, &dominators, candidate, most) {
            let unrolled =
                size * trips as usize + sizes[candidate.header..=last].iter().sum::<usize>();
            if unrolled <= size + budget {
                peels[candidate.header] = trips + 1;
                growth = unrolled.saturating_sub(size);
            }
        }
        sizes[candidate.header..=candidate.latch].fill(0);
        sizes[candidate.header] = size + growth;
        budget -= growth;
    }
    if peels.iter().all(|&peels| peels == 0) {
        return Ok(false);
    }
    super::lower_loop_exits::run(function)?;
    rewrite(function, &peels, copy);
    Ok(true)
}

/// For each block, whether an index depends on one of its parameters that goes into a local array
/// which `is_wanted`.
fn counts_through(function: &Function, cfg: &Cfg, is_wanted: fn(&Variable) -> bool) -> Vec<bool> {
    let homes = function.homes();
    // For each parameter, its position in its block.
    let mut positions = vec![0; function.value_count()];
    for block in &function.blocks {
        for (position, param) in block.params.iter().enumerate() {
            positions[param.index()] = position;
        }
    }
    let accesses = function.body().filter(|&value| {
        local_key(function, value).is_some_and(|key| is_wanted(&function.context.locals[key]))
    });
    let mut sources: Vec<Value> = accesses
        .filter_map(|it| function[it].args.get(1).copied())
        .collect();
    let mut is_seen = vec![false; function.value_count()];
    let mut counts = vec![false; function.blocks.len()];
    while let Some(value) = sources.pop() {
        let home = homes[value.index()];
        match function[value].kind {
            _ if std::mem::replace(&mut is_seen[value.index()], true) => {}
            Kind::Op(_) => sources.extend(&function[value].args),
            Kind::Param => {
                counts[home] = true;
                sources.extend(cfg.predecessors[home].iter().map(|&(source, number)| {
                    function.blocks[source].exit.edges()[number].args[positions[value.index()]]
                }));
            }
            _ => {}
        }
    }
    counts
}

/// A loop's parameter whose value in some iteration is known.
#[derive(Clone, Copy)]
struct Counter {
    param: Value,
    /// The back edge's argument for it.
    next: Value,
    bits: u64,
}

/// A branch that every iteration passes, and that may leave the loop.
struct Test {
    block: BlockId,
    condition: Value,
    leaves_if: bool,
}

/// How many times the back edge is taken at most, if constants show that it is no more than `most`,
/// and the block that then leaves the loop.
fn trip_count(
    function: &Function,
    dominators: &Tree,
    candidate: Loop,
    most: u32,
) -> Option<(u32, BlockId)> {
    let [initial, next] = [candidate.header - 1, candidate.latch]
        .map(|source| &function.blocks[source].exit.edges()[0].args);
    let params = &function.blocks[candidate.header].params;
    let counter = |at: usize| {
        Some(Counter {
            param: params[at],
            next: next[at],
            bits: function.constant(initial[at])?,
        })
    };
    let mut state: Vec<Counter> = (0..params.len()).filter_map(counter).collect();
    state.sort_unstable_by_key(|counter| counter.param);
    let passed = std::iter::successors(Some(candidate.latch), |&block| {
        (block != candidate.header).then(|| dominators[block])
    });
    let mut tests = Vec::new();
    for block in passed {
        if let Exit::Branch(condition, edges) = &function.blocks[block].exit
            && let Some(leaving) = edges
                .iter()
                .position(|edge| !candidate.contains(edge.target))
        {
            tests.push(Test {
                block,
                condition: *condition,
                leaves_if: leaving == 0,
            });
        }
    }
    for trips in 0..=most {
        let value_of = |value| evaluate(function, &state, value, DEPTH);
        tests.retain(|test| value_of(test.condition).is_some());
        if tests.is_empty() {
            return None;
        }
        let leaves = |test: &&Test| (value_of(test.condition) != Some(0)) == test.leaves_if;
        if let Some(test) = tests.iter().rfind(leaves) {
            return Some((trips, test.block));
        }
        let advance = |&counter: &Counter| {
            Some(Counter {
                bits: value_of(counter.next)?,
                ..counter
            })
        };
        state = state.iter().filter_map(advance).collect();
    }
    None
}

/// The bits of `value`, if constants and the counters decide them. `state` is sorted by parameter.
fn evaluate(function: &Function, state: &[Counter], value: Value, depth: u32) -> Option<u64> {
    let inst = &function[value];
    match inst.kind {
        Kind::Const(bits) => Some(bits),
        Kind::Param => state
            .binary_search_by_key(&value, |counter| counter.param)
            .ok()
            .map(|at| state[at].bits),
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
