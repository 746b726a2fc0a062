//! Carries facts forward through a function until they settle, in time linear in its size.

use crate::function::{Block, BlockId, Function};

/// How many times over a function may be gone through. A chain of a loop's parameters passes news
/// on by one link each time, so it could take as many sweeps as it has links.
const SWEEPS: usize = 32;

/// Calls `visit` for each block in order. If that returns the header of a loop, since the back edge
/// has brought it news, the loop is gone through again.
///
/// Once the second argument is true, a back edge must give its header the most cautious facts, so
/// that it has news at most once more.
pub fn sweep(function: &Function, mut visit: impl FnMut(BlockId, bool) -> Option<BlockId>) {
    let size =
        |block: &Block| 1 + block.params.len() + block.body.len() + block.exit.uses().count();
    let (mut fuel, mut id) = (SWEEPS * function.blocks.iter().map(size).sum::<usize>(), 0);
    while let Some(block) = function.blocks.get(id) {
        fuel = fuel.saturating_sub(size(block));
        id = visit(id, fuel == 0).unwrap_or(id + 1);
    }
}
