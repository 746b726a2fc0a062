//! Predecessors, loops and dominators, which the order of the blocks makes cheap to find.

use smallvec::SmallVec;

use super::Tree;
use crate::function::{BlockId, Function};

/// The control-flow graph of a function whose blocks are in structured order.
pub struct Cfg {
    /// For each block, the edges into it, in order. Each is its source, and its position among the
    /// source's edges. A back edge comes last.
    pub predecessors: Vec<SmallVec<[(BlockId, usize); 2]>>,
    /// For each loop's header, its latch.
    latches: Vec<Option<BlockId>>,
    /// For each block, the header of the innermost loop around it. A header's own loop does not
    /// count.
    parents: Vec<Option<BlockId>>,
}

/// A run of blocks that repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The first block, through which the loop is entered.
    pub header: BlockId,
    /// The last block, which jumps back to the header.
    pub latch: BlockId,
}

impl Loop {
    pub fn contains(self, block: BlockId) -> bool {
        (self.header..=self.latch).contains(&block)
    }
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut predecessors = vec![SmallVec::new(); count];
        let mut latches = vec![None; count];
        for (id, block) in function.blocks.iter().enumerate() {
            for (number, edge) in block.exit.edges().iter().enumerate() {
                predecessors[edge.target].push((id, number));
                if edge.target <= id {
                    latches[edge.target] = Some(id);
                }
            }
        }
        let mut open: Vec<Loop> = Vec::new();
        let parents = (0..count).map(|id| {
            while open.pop_if(|innermost| innermost.latch < id).is_some() {}
            let parent = open.last().map(|innermost| innermost.header);
            open.extend(latches[id].map(|latch| Loop { header: id, latch }));
            parent
        });
        Self {
            parents: parents.collect(),
            predecessors,
            latches,
        }
    }

    /// The loop that starts at `header`, if one does.
    pub fn loop_at(&self, header: BlockId) -> Option<Loop> {
        self.latches[header].map(|latch| Loop { header, latch })
    }

    /// Every loop, outer ones before those that they contain.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> {
        (0..self.latches.len()).filter_map(|header| self.loop_at(header))
    }

    /// The loops that contain `block`, from the innermost outwards.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = Loop> {
        std::iter::successors(Some(block), |&id| self.parents[id]).filter_map(|id| self.loop_at(id))
    }

    /// The loops that contain `from` but not `to`, from the innermost outwards.
    pub fn loops_left(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = Loop> {
        self.loops_around(from)
            .take_while(move |enclosing| !enclosing.contains(to))
    }

    /// The tree of dominators, in which a block that no edge reaches hangs from block 0.
    pub fn dominators(&self) -> Tree {
        let mut tree = Tree::default();
        for (id, edges) in self.predecessors.iter().enumerate() {
            let sources = edges.iter().map(|&(source, _)| source);
            let dominator = tree.common_ancestor(sources.filter(|&source| source < id));
            tree.push(dominator);
        }
        tree
    }
}
