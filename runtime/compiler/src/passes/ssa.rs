//! Connects a variable's reads to its writes, adding block parameters where paths bring different
//! values.
//!
//! A block sees what its dominator does, unless a write lies between them. So a variable costs time
//! only for the blocks that follow its writes and lead to where their paths join, however long it
//! lives.

use hornito_ir::{BlockId, Cfg, Function, Kind, Tree, Ty, Value};

/// A value of a variable, and the block that gives it that value.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub block: BlockId,
    pub value: Value,
}

/// The value that each of some blocks leaves in a variable, in the order of the blocks.
type Writes = [Definition];

pub(super) struct Connector<'a> {
    cfg: &'a Cfg,
    dominators: Tree,
    /// Whether a value that leaves the loop that made it must do so as an edge's argument.
    closes_loops: bool,
    /// By block.
    entries: Vec<Entry>,
    /// Numbers the variables, which saves clearing `entries` for each.
    stamp: u32,
    /// The edges that have been followed so far. Many variables times many joins can far exceed a
    /// function's size.
    pub work: u64,
}

/// What reaches the start of a block. It counts only if its stamp is the current variable's.
#[derive(Clone, Copy, Default)]
struct Entry {
    stamp: u32,
    reaching: Option<Definition>,
}

impl<'a> Connector<'a> {
    pub fn new(cfg: &'a Cfg, closes_loops: bool) -> Self {
        let entries = vec![Entry::default(); cfg.predecessors.len()];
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
        let ty = function[undefined].ty;
        let undefined = Definition {
            value: undefined,
            block: 0,
        };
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
                Some(enclosing) => writes
                    .get(writes.partition_point(|write| write.block < block))
                    .is_some_and(|write| write.block <= enclosing.latch),
                None => incoming.any(|(source, reaching)| {
                    let escapes = || {
                        self.cfg
                            .loops_left(source, block)
                            .any(|enclosing| enclosing.contains(first.block))
                    };
                    reaching.map(|other| other.value) != Some(first.value)
                        || (self.closes_loops && escapes())
                }),
            };
            self.entries[block].reaching = Some(if is_join {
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
            .map(|block| self.entries[block].reaching.unwrap_or(undefined).value)
            .collect()
    }

    /// The *proxy* of `block`: its earliest dominator that is sure to be entered with the same
    /// value.
    fn proxy(&self, writes: &Writes, block: BlockId) -> BlockId {
        let (before, after) = writes.split_at(writes.partition_point(|write| write.block < block));
        let nearest = [before.last(), after.first()].into_iter().flatten();
        let rewriting = self
            .cfg
            .loops_around(block)
            .find(|enclosing| nearest.clone().any(|write| enclosing.contains(write.block)));
        let settled = before.last().map_or(0, |&Definition { block: write, .. }| {
            let left = self
                .closes_loops
                .then(|| self.cfg.loops_left(write, block).last())
                .flatten();
            left.map_or(write, |enclosing| enclosing.latch) + 1
        });
        self.dominators.highest(
            block,
            settled.max(rewriting.map_or(0, |enclosing| enclosing.header)),
        )
    }

    /// The proxies on which those in `stack` depend, and those themselves, in order.
    fn needed(&mut self, writes: &Writes, mut stack: Vec<BlockId>) -> Vec<BlockId> {
        let mut needed = Vec::new();
        while let Some(block) = stack.pop() {
            if self.entries[block].stamp != self.stamp {
                self.entries[block] = Entry {
                    stamp: self.stamp,
                    reaching: None,
                };
                self.work += self.cfg.predecessors[block].len() as u64;
                needed.push(block);
                let sources = self.cfg.predecessors[block]
                    .iter()
                    .map(|&(source, _)| source);
                stack.extend(
                    sources
                        .filter(|&source| written(writes, source).is_none())
                        .map(|source| self.proxy(writes, source)),
                );
            }
        }
        needed.sort_unstable();
        needed
    }

    fn on_exit(&self, writes: &Writes, block: BlockId) -> Option<Definition> {
        written(writes, block).or_else(|| self.entries[self.proxy(writes, block)].reaching)
    }

    fn add_param(function: &mut Function, block: BlockId, ty: Ty) -> Definition {
        let value = function.add(Kind::Param, ty, &[], function.blocks[block].site);
        function.blocks[block].params.push(value);
        Definition { value, block }
    }
}

fn written(writes: &Writes, block: BlockId) -> Option<Definition> {
    let position = writes
        .binary_search_by_key(&block, |write| write.block)
        .ok()?;
    Some(writes[position])
}
