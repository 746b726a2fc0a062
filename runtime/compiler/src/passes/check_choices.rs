//! Finds the branches that only choose between values, as a select does.
//!
//! An undefined condition does no harm there by itself: the chosen values are undefined, and may
//! never be used. The upper lanes of a reduction by shuffles take such branches all the time.

use std::collections::BTreeSet;

use hornito_ir::{BlockId, Call, Cfg, Function, Kind, Probe, Rule, Value};

/// The most blocks between a branch and the place where its paths meet.
const LONGEST: usize = 16;

pub(super) struct Choices {
    /// For each block, whether it ends in such a branch.
    pub(crate) is_choice: Vec<bool>,
    /// For each block, the choices that it lies within.
    around: Vec<Vec<Choice>>,
}

#[derive(Clone, Copy)]
struct Choice {
    condition: Value,
    /// The block at which the paths meet.
    meeting: BlockId,
}

impl Choices {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let count = function.blocks.len();
        let mut choices = Self {
            is_choice: vec![false; count],
            around: vec![Vec::new(); count],
        };
        for (id, block) in function.blocks.iter().enumerate() {
            if let Some(condition) = block.exit.condition()
                && let Some((blocks, meeting)) = region(function, &cfg, id)
            {
                choices.is_choice[id] = true;
                for block in blocks {
                    choices.around[block].push(Choice { condition, meeting });
                }
            }
        }
        choices
    }

    /// The conditions that decide whether the edge from `source` to `target` is taken.
    pub(crate) fn of_edge(&self, source: BlockId, target: BlockId) -> impl Iterator<Item = Value> {
        self.around[source]
            .iter()
            .filter(move |choice| choice.meeting == target)
            .map(|choice| choice.condition)
    }
}

/// The blocks from `start` to where its paths meet, and that block, unless they loop or do more
/// than compute.
fn region(function: &Function, cfg: &Cfg, start: BlockId) -> Option<(Vec<BlockId>, BlockId)> {
    let only_computes = |&value: &Value| match function[value].kind {
        Kind::Call(Call::Probe(Probe::Blame(blame))) => blame.only_yields(),
        Kind::Call(Call::Probe(probe)) => {
            matches!(
                probe,
                Probe::Read
                    | Probe::Result
                    | Probe::Cover(_)
                    | Probe::Rule(Rule::Index | Rule::Wrap | Rule::Unused | Rule::Diverted)
            )
        }
        kind => kind.effects().movable,
    };
    let mut blocks = Vec::new();
    let mut frontier = BTreeSet::new();
    let mut id = start;
    while blocks.len() < LONGEST {
        let edges = function.blocks[id].exit.edges();
        if edges.is_empty() || edges.iter().any(|edge| edge.target <= id) {
            return None;
        }
        blocks.push(id);
        frontier.extend(edges.iter().map(|edge| edge.target));
        id = frontier.pop_first()?;
        if frontier.is_empty() {
            return Some((blocks, id));
        }
        let is_inside = cfg.predecessors[id]
            .iter()
            .all(|(source, _)| blocks.contains(source));
        if !is_inside || !function.blocks[id].body.iter().all(only_computes) {
            return None;
        }
    }
    None
}
