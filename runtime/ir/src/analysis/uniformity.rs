//! Finds the values that are the same for all invocations of a batch that compute them together.
//!
//! It needs loop exits in the form that `lower_loop_exits` gives them. A branch on a varying
//! condition is open until the first block that all its paths lead to. A parameter varies if its
//! block joins paths of a branch that is still open, and a loop is divergent if such a branch stays
//! open beyond its latch.

use super::{Cfg, Tree, sweep};
use crate::function::{BlockId, Function, Value};
use crate::instruction::{Call, Input, Kind, Probe, Space};

/// The axis along which a batch holds several neighbouring workgroups, or `None` if it holds just
/// one.
pub type Packing = Option<u8>;

/// Which values of a function are *uniform*, the same throughout a batch, and which are *varying*.
#[derive(Debug)]
pub struct Uniformity {
    varying: Vec<bool>,
    /// For each header, whether invocations may leave its loop at different times.
    divergent: Vec<bool>,
}

impl Uniformity {
    pub fn new(function: &Function, packing: Packing) -> Self {
        let varying = function
            .values()
            .map(|value| is_source(function[value].kind, packing))
            .collect();
        let mut this = Self {
            varying,
            divergent: vec![false; function.blocks.len()],
        };
        this.propagate(function);
        this
    }

    /// Takes in the values that have been added since, none of which may be a parameter or come
    /// before its operands.
    pub fn extend(&mut self, function: &Function, packing: Packing) {
        for value in function.values().skip(self.varying.len()) {
            self.varying
                .push(self.follows_from_operands(function, packing, value));
        }
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.varying[value.index()]
    }

    pub fn is_divergent(&self, header: BlockId) -> bool {
        self.divergent[header]
    }

    /// Whether there is an answer for each value and each block of `function`.
    pub(crate) fn covers(&self, function: &Function) -> bool {
        self.varying.len() == function.value_count()
            && self.divergent.len() == function.blocks.len()
    }

    /// Whether `value`, which is not a parameter, varies by its nature or because an operand does.
    pub(crate) fn follows_from_operands(
        &self,
        function: &Function,
        packing: Packing,
        value: Value,
    ) -> bool {
        let inst = &function[value];
        is_source(inst.kind, packing) || inst.args.iter().any(|&arg| self.is_varying(arg))
    }

    fn propagate(&mut self, function: &Function) {
        let cfg = Cfg::new(function);
        let dominators = cfg.dominators();
        let meetings = meetings(function, &cfg);
        // The blocks whose varying branches have not met again yet.
        let mut open: Vec<BlockId> = Vec::new();
        sweep(function, |id, must_settle| {
            let block = &function.blocks[id];
            let mut again = None;
            while open
                .pop_if(|branch| *branch >= id || meetings[*branch] < id)
                .is_some()
            {}
            if cfg.loop_at(id).is_none()
                && open.last().is_some_and(|&branch| branch >= dominators[id])
            {
                for param in &block.params {
                    self.varying[param.index()] = true;
                }
            }
            for &value in &block.body {
                self.varying[value.index()] |=
                    function[value].args.iter().any(|&arg| self.is_varying(arg));
            }
            if block
                .exit
                .condition()
                .is_some_and(|condition| self.is_varying(condition))
            {
                open.push(id);
                for left in cfg.loops_left(id, meetings[id]) {
                    self.divergent[left.header] = true;
                }
            }
            for edge in block.exit.edges() {
                let is_back_edge = edge.target <= id;
                // The latch of a divergent loop stands for all the ways out of it.
                if is_back_edge && self.divergent[edge.target] {
                    open.push(id);
                }
                for (param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let varies = self.is_varying(arg) || (is_back_edge && must_settle);
                    let is_news = varies && !self.is_varying(*param);
                    self.varying[param.index()] |= varies;
                    if is_news && is_back_edge {
                        again = Some(edge.target);
                    }
                }
            }
            again
        });
    }
}

/// Whether an instruction varies whatever its operands are.
fn is_source(kind: Kind, packing: Packing) -> bool {
    match kind {
        Kind::Input(Input::LocalInvocationIndex) => true,
        Kind::Input(Input::WorkgroupOffset(axis)) => packing == Some(axis),
        Kind::Load(access) => {
            access.space == Space::Local || (access.space == Space::Shared && packing.is_some())
        }
        Kind::Call(Call::Probe(Probe::Limit { .. })) => false,
        Kind::Atomic(_) | Kind::Subgroup(_) | Kind::Call(_) => true,
        _ => false,
    }
}

/// For each block, the first block that all paths from it lead to, or the number of blocks if there
/// is none. A latch counts as leading to its loop's exits.
fn meetings(function: &Function, cfg: &Cfg) -> Vec<BlockId> {
    let end = function.blocks.len();
    let mut targets: Vec<Vec<BlockId>> = vec![Vec::new(); end];
    for (id, block) in function.blocks.iter().enumerate() {
        for edge in block.exit.edges().iter().filter(|edge| edge.target > id) {
            targets[id].push(edge.target);
            for left in cfg.loops_left(id, edge.target) {
                targets[left.latch].push(edge.target);
            }
        }
    }
    // Numbered from the end, the meeting places form a tree.
    let mut tree = Tree::default();
    tree.push(0);
    for targets in targets.iter().rev() {
        tree.push(tree.common_ancestor(targets.iter().map(|target| end - target)));
    }
    (0..end).map(|id| end - tree[end - id]).collect()
}
