//! Connects a variable's reads to its writes, adding block parameters where paths bring different values.
//!
//! Each variable costs time in proportion to the number of blocks in which it is live.

use crate::ir::{BlockId, Cfg, Function, Kind, Ty, Value};

pub(super) struct Connector<'a> {
    cfg: &'a Cfg,
    /// Whether a value that leaves the loop that made it must do so as an edge's argument.
    closes_loops: bool,
    /// For each block, the variable's value on entry, and the last write and the block that made its value.
    /// Entries count only if their stamp is the current variable's.
    entries: Vec<(u32, Option<Reaching>)>,
    writes: Vec<(u32, Option<Value>)>,
    stamp: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Reaching {
    value: Value,
    home: BlockId,
}

impl<'a> Connector<'a> {
    pub fn new(cfg: &'a Cfg, closes_loops: bool) -> Self {
        let count = cfg.predecessors.len();
        Self { cfg, closes_loops, entries: vec![(0, None); count], writes: vec![(0, None); count], stamp: 0 }
    }

    /// `writes` holds, in order, the value that each block leaves in the variable. `readers` are the blocks that
    /// read it before they write it. Afterwards [`Self::on_entry`] gives what those blocks read.
    pub fn connect(
        &mut self,
        function: &mut Function,
        undefined: Value,
        writes: &[(BlockId, Value)],
        readers: &[BlockId],
    ) {
        self.stamp += 1;
        writes.iter().for_each(|&(block, value)| self.writes[block] = (self.stamp, Some(value)));
        let (ty, undefined) = (function[undefined].ty, Reaching { value: undefined, home: 0 });
        let mut joins = Vec::new();
        for block in self.live_blocks(readers) {
            let mut incoming = self.cfg.predecessors[block].iter().map(|&(source, _)| (source, self.on_exit(source)));
            let first = incoming.clone().next().and_then(|(_, reaching)| reaching).unwrap_or(undefined);
            let is_join = match self.cfg.loop_at(block) {
                Some(it) => writes.get(writes.partition_point(|w| w.0 < block)).is_some_and(|w| w.0 <= it.latch),
                None => incoming.any(|(source, reaching)| {
                    let escapes = || self.cfg.loops_left(source, block).any(|it| it.contains(first.home));
                    reaching.map(|it| it.value) != Some(first.value) || (self.closes_loops && escapes())
                }),
            };
            self.entries[block].1 = Some(if is_join { Self::add_param(function, block, ty) } else { first });
            joins.extend(is_join.then_some(block));
        }
        for &(source, edge) in joins.iter().flat_map(|&block| &self.cfg.predecessors[block]) {
            function.blocks[source].exit.edges_mut()[edge].args.push(self.on_exit(source).unwrap_or(undefined).value);
        }
    }

    pub fn on_entry(&self, block: BlockId) -> Option<Value> {
        self.entries[block].1.map(|reaching| reaching.value)
    }

    /// The blocks on whose entry the variable is live, in order.
    fn live_blocks(&mut self, readers: &[BlockId]) -> Vec<BlockId> {
        let (mut live, mut stack) = (Vec::new(), readers.to_vec());
        while let Some(block) = stack.pop() {
            if self.entries[block].0 != self.stamp {
                self.entries[block] = (self.stamp, None);
                live.push(block);
                let sources = self.cfg.predecessors[block].iter().map(|&(source, _)| source);
                stack.extend(sources.filter(|&source| self.writes[source].0 != self.stamp));
            }
        }
        live.sort_unstable();
        live
    }

    fn on_exit(&self, block: BlockId) -> Option<Reaching> {
        match self.writes[block] {
            (stamp, Some(value)) if stamp == self.stamp => Some(Reaching { value, home: block }),
            _ => self.entries[block].1,
        }
    }

    fn add_param(function: &mut Function, block: BlockId, ty: Ty) -> Reaching {
        let value = function.add(Kind::Param, ty, &[], function.blocks[block].site);
        function.blocks[block].params.push(value);
        Reaching { value, home: block }
    }
}
