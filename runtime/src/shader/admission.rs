//! Holds a shader to the limits on what it needs to run, without compiling it.
//!
//! The limits apply to the IR as it is lowered, with no checks. So they are the same whatever the
//! settings, and a few sweeps decide them. The engine accepts several times as much, which leaves
//! room for checks, observers and packing.

use hornito_base::Result;
use hornito_base::error::within;
use hornito_base::limits::{CARRIED_VALUES, PRIVATE_MEMORY, PRIVATE_VARIABLES, REGISTER_BYTES};
use hornito_compiler::passes;
use hornito_engine::Program;
use hornito_ir::{Cfg, Function, Kind, Loop, Space, Ty};
use rustc_hash::FxHashSet;

/// A batch whose registers are near their limit has no more lanes than this, or than one workgroup
/// needs.
const FEWEST_LANES: u32 = 128;

/// Refuses a function that is past a limit.
pub(super) fn judge(function: &Function) -> Result<()> {
    judge_private_memory(function)?;
    judge_registers(function)?;
    judge_loop_exits(function)
}

/// What a function does with one of its local variables.
#[derive(Clone, Copy, Default)]
struct Usage {
    is_read: bool,
    /// An access has an offset that is not constant, so the variable cannot become registers.
    is_indexed: bool,
}

fn judge_private_memory(function: &Function) -> Result<()> {
    let locals = &function.context.locals;
    if locals
        .iter()
        .map(|variable| u64::from(variable.size))
        .sum::<u64>()
        <= PRIVATE_MEMORY.into()
    {
        return Ok(());
    }
    let mut usages = vec![Usage::default(); locals.len()];
    for inst in function.body().map(|value| &function[value]) {
        if let Kind::Load(access) | Kind::Store(access) = inst.kind
            && access.space == Space::Local
            && let Some(key) = function.constant(inst.args[0])
        {
            let usage = &mut usages[key as usize];
            usage.is_read |= matches!(inst.kind, Kind::Load(_));
            usage.is_indexed |= function.constant(inst.args[1]).is_none();
        }
    }
    let is_table = passes::table_variables(function);
    let total = |counts: fn(Usage) -> bool| -> u64 {
        // The optimiser removes what is never read, and all invocations share a table.
        let own = (0..locals.len())
            .filter(|&key| usages[key].is_read && !is_table[key] && counts(usages[key]));
        // The inlined copies of a variable share one place.
        let places: FxHashSet<_> = own.map(|key| (locals[key].id, locals[key].size)).collect();
        places.into_iter().map(|(_, size)| u64::from(size)).sum()
    };
    let indexed = total(|usage| usage.is_indexed);
    within(
        "the private memory of an invocation in bytes",
        indexed,
        PRIVATE_MEMORY.into(),
    )?;
    within(
        "the size of an invocation's private variables in bytes",
        total(|_| true),
        PRIVATE_VARIABLES,
    )
}

/// Counts as if every value differed between invocations.
fn judge_registers(function: &Function) -> Result<()> {
    let lanes = function
        .context
        .invocations()
        .next_multiple_of(FEWEST_LANES);
    let register_bytes = |ty: Ty| Program::register_bytes(ty, lanes as usize);
    if function.value_count() as u64 * register_bytes(Ty::Long) <= REGISTER_BYTES {
        return Ok(());
    }
    let ends = ends_of_lives(function);
    // For each position, the bytes that are free again from there on.
    let mut freed = vec![0; function.value_count() + 1];
    let mut live_bytes = 0;
    for (position, value) in function.body().enumerate() {
        live_bytes -= freed[position];
        let end = ends[value.index()] as usize;
        if end > position {
            let bytes = register_bytes(function[value].ty);
            live_bytes += bytes;
            freed[end] += bytes;
        }
        within(
            "the size of the registers in bytes",
            live_bytes,
            REGISTER_BYTES,
        )?;
    }
    Ok(())
}

/// For each value, the position in [`Function::body`] from which its register is free. A value that
/// a loop reads, and does not make, lives until that loop ends.
fn ends_of_lives(function: &Function) -> Vec<u32> {
    let cfg = Cfg::new(function);
    let mut starts = vec![0];
    for block in &function.blocks {
        starts.push(starts[starts.len() - 1] + block.body.len() as u32);
    }
    let homes = function.homes();
    let mut ends = vec![0; function.value_count()];
    // From the outermost inwards.
    let mut open_loops: Vec<Loop> = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        while open_loops.pop_if(|open| open.latch < id).is_some() {}
        open_loops.extend(cfg.loop_at(id));
        for (&value, position) in block.body.iter().zip(starts[id]..) {
            for arg in function[value].args.iter().map(|arg| arg.index()) {
                let outermost =
                    open_loops.get(open_loops.partition_point(|open| open.header <= homes[arg]));
                ends[arg] =
                    ends[arg].max(outermost.map_or(position, |open| starts[open.latch + 1]));
            }
        }
    }
    ends
}

/// A value that is used after its loop is copied on each exit of that loop.
fn judge_loop_exits(function: &Function) -> Result<()> {
    let cfg = Cfg::new(function);
    if cfg.loops().next().is_none() {
        return Ok(());
    }
    // By the loop's header.
    let mut exits = vec![0; function.blocks.len()];
    // For each value, the last block that uses it, which lies outside the most loops.
    let mut last_users = vec![0; function.value_count()];
    for (id, block) in function.blocks.iter().enumerate() {
        for left in block
            .exit
            .edges()
            .iter()
            .flat_map(|edge| cfg.loops_left(id, edge.target))
        {
            exits[left.header] += 1;
        }
        let operands = block
            .body
            .iter()
            .flat_map(|&value| function[value].args.iter().copied());
        for used in operands.chain(block.exit.uses()) {
            last_users[used.index()] = id;
        }
    }
    let mut copies = 0;
    for (home, last_user) in function
        .homes()
        .into_iter()
        .zip(last_users)
        .filter(|(home, last_user)| home < last_user)
    {
        copies += cfg
            .loops_left(home, last_user)
            .map(|left| exits[left.header])
            .sum::<u64>();
        within(
            "the number of values that are carried out of loops, over all their exits",
            copies,
            CARRIED_VALUES,
        )?;
    }
    Ok(())
}
