//! Copies a function through the builder, which simplifies it. Most passes that add instructions
//! are hooks here.

use hornito_ir::{BlockId, Builder, Cfg, Edge, Exit, Function, Inst, Label, Value};

pub(super) fn simplify(function: &mut Function) {
    rewrite(function, &[], copy);
}

/// The hook that changes nothing.
pub(super) fn copy(b: &mut Builder, _: Value, inst: &Inst) -> Value {
    b.emit(inst.kind, inst.ty, &inst.args)
}

/// Rebuilds `function`, with what `hook` builds in place of each instruction. The hook gets the old
/// value, and the instruction with new operands.
///
/// The first `peels[header]` iterations of a loop are copied out in front of it. If the last of
/// them always leaves the loop, no loop remains. Peeling needs loop exits in the form that
/// `lower_loop_exits` gives them.
pub(super) fn rewrite(
    function: &mut Function,
    peels: &[u32],
    mut hook: impl FnMut(&mut Builder, Value, &Inst) -> Value,
) {
    let mut b = Builder::new(std::mem::take(&mut function.context));
    b.reserve(function.value_count());
    let old = &*function;
    let cfg = Cfg::new(function);
    let labels = old.blocks.iter().map(|_| b.label()).collect();
    let mut copier = Copier {
        old,
        b,
        values: vec![None; old.value_count()],
        labels,
        loops: Vec::new(),
    };
    let mut id = 0;
    while let Some(block) = old.blocks.get(id) {
        while copier
            .loops
            .pop_if(|enclosing| enclosing.latch < id)
            .is_some()
        {}
        if id > 0 && !copier.enter(id, &cfg, peels.get(id).copied().unwrap_or(0)) {
            id += 1;
            continue;
        }
        for &value in &block.body {
            let inst = &old[value];
            let args = inst.args.iter().map(|&arg| copier.get(arg)).collect();
            copier.b.site = inst.site;
            copier.values[value.index()] =
                Some(hook(&mut copier.b, value, &Inst { args, ..*inst }));
        }
        id = copier.leave(id);
    }
    *function = copier.b.function;
}

struct Copier<'a> {
    old: &'a Function,
    b: Builder,
    /// For each old value, the new one.
    values: Vec<Option<Value>>,
    /// For each old block, the label of its copy.
    labels: Vec<Label>,
    /// The loops around the current block.
    loops: Vec<OpenLoop>,
}

struct OpenLoop {
    header: BlockId,
    latch: BlockId,
    peeled: u32,
    /// Present once peeling is over.
    copy: Option<LoopCopy>,
}

/// A loop of the new function.
struct LoopCopy {
    header: BlockId,
    /// The positions of the old parameters that the loop changes. Only those are kept.
    carried: Vec<usize>,
}

impl Copier<'_> {
    /// The copy of `value`. A floating value is copied when it is first used.
    fn get(&mut self, value: Value) -> Value {
        let inst = &self.old[value];
        *self.values[value.index()].get_or_insert_with(|| self.b.emit(inst.kind, inst.ty, &[]))
    }

    /// Starts the copy of a block, unless nothing leads there.
    fn enter(&mut self, id: BlockId, cfg: &Cfg, peels: u32) -> bool {
        let Some(mut values) = self.b.enter(self.labels[id]) else {
            return false;
        };
        let params = &self.old.blocks[id].params;
        if let Some(enclosing) = cfg.loop_at(id) {
            let peeled = self
                .loops
                .pop_if(|open| open.header == id)
                .map_or(0, |open| open.peeled + 1);
            let copy = (peeled >= peels).then(|| {
                let [initial, next] = [id - 1, enclosing.latch]
                    .map(|source| &self.old.blocks[source].exit.edges()[0].args);
                let changes = |&at: &usize| next[at] != params[at] && next[at] != initial[at];
                let carried: Vec<usize> = (0..params.len()).filter(changes).collect();
                let (header, new) = self
                    .b
                    .enter_loop(carried.iter().map(|&at| values[at]).collect());
                for (&at, param) in carried.iter().zip(new) {
                    values[at] = param;
                }
                LoopCopy { header, carried }
            });
            self.loops.push(OpenLoop {
                header: id,
                latch: enclosing.latch,
                peeled,
                copy,
            });
        }
        for (param, value) in params.iter().zip(values) {
            self.values[param.index()] = Some(value);
        }
        true
    }

    /// Copies a block's exit, and gives the block to copy next.
    fn leave(&mut self, id: BlockId) -> BlockId {
        let block = &self.old.blocks[id];
        self.b.site = block.site;
        match &block.exit {
            Exit::Return => self.b.exit(),
            Exit::Branch(condition, [yes, no]) => {
                let condition = self.get(*condition);
                let yes = self.edge(yes);
                let no = self.edge(no);
                self.b.branch(condition, yes, no);
            }
            Exit::Jump(edge) => {
                let (label, args) = self.edge(edge);
                match self.loops.last().filter(|open| open.header == edge.target) {
                    Some(OpenLoop {
                        copy: Some(LoopCopy { header, carried }),
                        ..
                    }) => {
                        self.b
                            .repeat(*header, carried.iter().map(|&at| args[at]).collect());
                    }
                    _ => {
                        self.b.jump(label, args);
                        return edge.target.min(id + 1);
                    }
                }
            }
        }
        id + 1
    }

    fn edge(&mut self, edge: &Edge) -> (Label, Vec<Value>) {
        (
            self.labels[edge.target],
            edge.args.iter().map(|&arg| self.get(arg)).collect(),
        )
    }
}
