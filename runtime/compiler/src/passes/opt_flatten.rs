//! Removes blocks that cost more to enter than to run: empty ones, and short arms without side
//! effects.

use hornito_ir::{BlockId, Cfg, Edge, Exit, Function, Kind, Op, Ty};

/// The most instructions, selects included, that are run for everyone to save a branch.
const COST: usize = 8;
/// Each edge that skips an empty block gets a copy of its arguments. Copies may double the
/// arguments that there are, and add this many for each block.
const COPIES: usize = 16;

/// Returns whether it changed anything.
pub(super) fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut budget: usize = function
        .blocks
        .iter()
        .map(|block| COPIES + block.exit.uses().count())
        .sum();
    let mut changed = false;
    for id in (1..function.blocks.len()).rev() {
        for number in 0..function.blocks[id].exit.edges().len() {
            let target = function.blocks[id].exit.edges()[number].target;
            let is_empty = function.blocks[target].body.is_empty()
                && function.blocks[target].params.is_empty();
            if let Some(onward) = onward(function, &cfg, target).filter(|_| is_empty && target > id)
                && onward.args.len() <= budget
            {
                budget -= onward.args.len();
                let onward = onward.clone();
                function.blocks[id].exit.edges_mut()[number] = onward;
                changed = true;
            }
        }
        changed |= flatten(function, &cfg, id).is_some();
    }
    if changed {
        // This drops the blocks that nothing leads to any more.
        super::simplify(function);
    }
    changed
}

/// The only way out of `block`, unless the shape of a loop depends on the block.
fn onward<'a>(function: &'a Function, cfg: &Cfg, block: BlockId) -> Option<&'a Edge> {
    let Exit::Jump(edge) = &function.blocks[block].exit else {
        return None;
    };
    (cfg.loop_at(edge.target).is_none() && cfg.loop_at(block).is_none()).then_some(edge)
}

fn flatten(function: &mut Function, cfg: &Cfg, id: BlockId) -> Option<()> {
    let Exit::Branch(condition, edges) = &function.blocks[id].exit else {
        return None;
    };
    let is_arm = |target: BlockId| {
        let block = &function.blocks[target];
        matches!(cfg.predecessors[target][..], [(source, _)] if source == id)
            && block.params.is_empty()
            && block.body.len() <= COST
            && block
                .body
                .iter()
                .all(|&value| matches!(function[value].kind, Kind::Op(_)))
    };
    let [(yes_arm, yes), (no_arm, no)] = edges.each_ref().map(|edge| {
        let onward = onward(function, cfg, edge.target).filter(|_| is_arm(edge.target));
        onward.map_or((None, edge), |onward| (Some(edge.target), onward))
    });
    let arms = [yes_arm, no_arm].into_iter().flatten();
    let selects = yes
        .args
        .iter()
        .zip(&no.args)
        .filter(|(yes, no)| yes != no)
        .count();
    if yes.target != no.target
        || arms
            .clone()
            .map(|arm| function.blocks[arm].body.len())
            .sum::<usize>()
            + selects
            > COST
    {
        return None;
    }
    let condition = *condition;
    let mut merged = yes.clone();
    let no = no.clone();
    for arm in arms {
        let body = std::mem::take(&mut function.blocks[arm]).body;
        function.blocks[id].body.extend(body);
    }
    for (yes, no) in merged
        .args
        .iter_mut()
        .zip(no.args)
        .filter(|(yes, no)| **yes != *no)
    {
        let ty = function[no].ty;
        let op = if ty == Ty::Bool {
            Op::BoolSelect
        } else {
            Op::Select
        };
        *yes = function.add(
            Kind::Op(op),
            ty,
            &[condition, *yes, no],
            function.blocks[id].site,
        );
        function.blocks[id].body.push(*yes);
    }
    function.blocks[id].exit = Exit::Jump(merged);
    Some(())
}
