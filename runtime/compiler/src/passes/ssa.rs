//! Connects a variable's reads to its writes, adding block parameters where paths bring different
//! values.
//!
//! A block sees what its dominator does, unless a write lies between them. So a variable costs time
//! only for the blocks that follow its writes and lead to where their paths join, however long it
//! lives.

use hornito_ir::{BlockId, Cfg, Function, Kind, Tree, Ty, Value};

/// The value that each of some blocks leaves in a variable, in order.
type Writes = [(BlockId, Value)];

pub(super) struct Connector<'a> {
    cfg: &'a Cfg,
    dominators: Tree,
    /// Whether a value that leaves the loop that made it must do so as an edge's argument.
    closes_loops: bool,
    /// For each block, the variable's value on entry. An entry counts only if its stamp is the
    /// current variable's.
    entries: Vec<(u32, Option<Reaching>)>,
    stamp: u32,
    /// The edges that have been followed so far. Many variables times many joins can far exceed a
    /// function's size.
    pub work: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Reaching {
    value: Value,
    home: BlockId,
}

impl<'a> Connector<'a> {
    pub fn new(cfg: &'a Cfg, closes_loops: bool) -> Self {
        let entries = vec![(0, None); cfg.predecessors.len()];
        Self {
            cfg,
            dominators: cfg.dominators(),
            closes_loops,
            entries,
            stamp: 0,
            work: 0,
        }
    }

    /// Gives the variable's value on entry to each of `readers`.
    pub(crate) fn connect(
        &mut self,
        function: &mut Function,
        undefined: Value,
        writes: &Writes,
        readers: impl Iterator<Item = BlockId>,
    ) -> Vec<Value> {
        self.stamp += 1;
        let readers: Vec<BlockId> = readers.map(|block| self.proxy(writes, block)).collect();
        let (ty, undefined) = (
            function[undefined].ty,
            Reaching {
                value: undefined,
                home: 0,
            },
        );
        let mut joins = Vec::new();
        for block in self.needed(writes, readers.clone()) {
            let sources = self.cfg.predecessors[block].iter();
            let mut incoming = sources.map(|&(source, _)| (source, self.on_exit(writes, source)));
            let first = incoming
                .clone()
                .next()
                .and_then(|(_, reaching)| reaching)
                .unwrap_or(undefined);
            let is_join = match self.cfg.loop_at(block) {
                Some(it) => writes
                    .get(writes.partition_point(|w| w.0 < block))
                    .is_some_and(|w| w.0 <= it.latch),
                None => incoming.any(|(source, reaching)| {
                    let escapes = || {
                        self.cfg
                            .loops_left(source, block)
                            .any(|it| it.contains(first.home))
                    };
                    reaching.map(|it| it.value) != Some(first.value)
                        || (self.closes_loops && escapes())
                }),
            };
            self.entries[block].1 = Some(if is_join {
                Self::add_param(function, block, ty)
            } else {
                first
            });
            joins.extend(is_join.then_some(block));
        }
        for &(source, edge) in joins
            .iter()
            .flat_map(|&block| &self.cfg.predecessors[block])
        {
            let arg = self.on_exit(writes, source).unwrap_or(undefined).value;
            function.blocks[source].exit.edges_mut()[edge]
                .args
                .push(arg);
        }
        readers
            .into_iter()
            .map(|block| self.entries[block].1.unwrap_or(undefined).value)
            .collect()
    }

    /// The earliest dominator of `block` that is sure to be entered with the same value.
    fn proxy(&self, writes: &Writes, block: BlockId) -> BlockId {
        let (before, after) = writes.split_at(writes.partition_point(|w| w.0 < block));
        let nearest = [before.last(), after.first()].into_iter().flatten();
        let rewriting = self
            .cfg
            .loops_around(block)
            .find(|it| nearest.clone().any(|w| it.contains(w.0)));
        let settled = before.last().map_or(0, |&(write, _)| {
            let left = self
                .closes_loops
                .then(|| self.cfg.loops_left(write, block).last())
                .flatten();
            left.map_or(write, |it| it.latch) + 1
        });
        self.dominators
            .highest(block, settled.max(rewriting.map_or(0, |it| it.header)))
    }

    /// The proxies on which those in `stack` depend, and those themselves, in order.
    fn needed(&mut self, writes: &Writes, mut stack: Vec<BlockId>) -> Vec<BlockId> {
        let mut needed = Vec::new();
        while let Some(block) = stack.pop() {
            if self.entries[block].0 != self.stamp {
                self.entries[block] = (self.stamp, None);
                self.work += self.cfg.predecessors[block].len() as u64;
                needed.push(block);
                let sources = self.cfg.predecessors[block]
                    .iter()
                    .map(|&(source, _)| source);
                stack.extend(
                    sources
                        .filter(|&it| written(writes, it).is_none())
                        .map(|it| self.proxy(writes, it)),
                );
            }
        }
        needed.sort_unstable();
        needed
    }

    fn on_exit(&self, writes: &Writes, block: BlockId) -> Option<Reaching> {
        written(writes, block).or_else(|| self.entries[self.proxy(writes, block)].1)
    }

    fn add_param(function: &mut Function, block: BlockId, ty: Ty) -> Reaching {
        let value = function.add(Kind::Param, ty, &[], function.blocks[block].site);
        function.blocks[block].params.push(value);
        Reaching { value, home: block }
    }
}

fn written(writes: &Writes, block: BlockId) -> Option<Reaching> {
    let position = writes.binary_search_by_key(&block, |w| w.0).ok()?;
    Some(Reaching {
        value: writes[position].1,
        home: block,
    })
}
