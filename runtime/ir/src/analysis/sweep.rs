//! Carries facts forward through a function until they settle, in time linear in its size.

use crate::function::{Block, BlockId, Function};

/// How many times over a function may be gone through. A loop whose parameters are copied to each
/// other in a chain could otherwise take one sweep for each of them.
const SWEEPS: usize = 32;

/// Calls `visit(block, must_settle)` for each block in order.
///
/// When a back edge changes the facts at its loop's header, `visit` returns that header, and the
/// loop is gone through again. `must_settle` becomes true when the budget is spent. From then on a
/// back edge must give its header the most cautious facts, so that they change at most once more.
pub fn sweep(function: &Function, mut visit: impl FnMut(BlockId, bool) -> Option<BlockId>) {
    let size =
        |block: &Block| 1 + block.params.len() + block.body.len() + block.exit.uses().count();
    let mut fuel = SWEEPS * function.blocks.iter().map(size).sum::<usize>();
    let mut id = 0;
    while let Some(block) = function.blocks.get(id) {
        fuel = fuel.saturating_sub(size(block));
        id = visit(id, fuel == 0).unwrap_or(id + 1);
    }
}
