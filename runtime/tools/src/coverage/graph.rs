//! Works out all that has run from the edges of branches that were taken.

use hornito_base::options::Reached;
use hornito_spirv::{Id, Instruction, Module, Op};
use rustc_hash::FxHashMap;

/// Something that is reached or not: a stretch of a block between calls, a way of a branch, or the
/// return from a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node(u32);

/// Every function can be entered from here.
const ROOT: Node = Node(0);

/// Leads on if its point has been reached. One without a point always does.
struct Arc {
    from: Node,
    to: Node,
    point: u32,
}

pub(super) struct Graph {
    /// For each node, how many arcs must lead to it. What follows a call needs both the call and
    /// the callee's return.
    needs: Vec<u8>,
    /// In the order of the nodes that they come from.
    arcs: Vec<Arc>,
}

/// Where a module's code lies in its graph.
pub(super) struct Layout {
    /// For each instruction of a block.
    pub nodes: Vec<Node>,
    /// For each branch, by the number of its instruction, one for each of its different targets.
    pub ways: FxHashMap<u32, Vec<Node>>,
}

/// Which nodes have been reached.
pub(super) struct Progress(Vec<bool>);

impl Progress {
    pub fn has(&self, node: Node) -> bool {
        self.0[node.0 as usize]
    }
}

impl Graph {
    /// `functions` are those that have a body. Ones that no entry point uses have not been checked.
    pub fn new(module: &Module, functions: &[Id]) -> (Self, Layout) {
        let mut builder = Builder {
            module,
            graph: Self {
                needs: vec![0],
                arcs: Vec::new(),
            },
            layout: Layout {
                nodes: vec![ROOT; module.instruction_count() as usize],
                ways: FxHashMap::default(),
            },
            starts: FxHashMap::default(),
            returns: FxHashMap::default(),
        };
        functions.iter().for_each(|&id| builder.function(id));
        builder.graph.arcs.sort_by_key(|arc| arc.from.0);
        (builder.graph, builder.layout)
    }

    /// What has run, if `is_reached` says which points have been passed.
    pub fn progress(&self, is_reached: impl Fn(u32) -> bool) -> Progress {
        let mut needs = self.needs.clone();
        let mut pending = vec![ROOT];
        while let Some(node) = pending.pop() {
            let later = &self.arcs[self.arcs.partition_point(|arc| arc.from.0 < node.0)..];
            for arc in later.iter().take_while(|arc| arc.from == node) {
                let needed = &mut needs[arc.to.0 as usize];
                if *needed > 0 && is_reached(arc.point) {
                    *needed -= 1;
                    pending.extend((*needed == 0).then_some(arc.to));
                }
            }
        }
        Progress(needs.into_iter().map(|needed| needed == 0).collect())
    }
}

struct Builder<'m> {
    module: &'m Module,
    graph: Graph,
    layout: Layout,
    /// The node at which each label or function starts.
    starts: FxHashMap<Id, Node>,
    /// The node that the returns of each function lead to.
    returns: FxHashMap<Id, Node>,
}

impl Builder<'_> {
    fn function(&mut self, id: Id) {
        let module = self.module;
        let (Ok(definition), Ok(function)) = (module.definition(id), module.function(id)) else {
            return;
        };
        let start = self.start(id);
        self.gate(ROOT, start, module.start(definition));
        let entry = self.start(module.instruction(function.blocks[0].start).result);
        self.link(start, entry);

        let mut current = entry;
        for instruction in module.body(function) {
            if instruction.op == Op::Label {
                current = self.start(instruction.result);
            }
            self.layout.nodes[instruction.number as usize] = current;
            match instruction.op {
                Op::FunctionCall => current = self.call(current, instruction.operand(0)),
                Op::Branch => {
                    let target = self.start(instruction.operand(0));
                    self.link(current, target);
                }
                Op::BranchConditional => self.branch(current, instruction, [1, 2]),
                Op::Switch => self.branch(current, instruction, targets(module, instruction)),
                Op::Return | Op::ReturnValue => {
                    let returned = self.returned(id);
                    self.link(current, returned);
                }
                _ => {}
            }
        }
    }

    /// Gives the node that follows the call.
    fn call(&mut self, from: Node, callee: Id) -> Node {
        let start = self.start(callee);
        let returned = self.returned(callee);
        let after = self.graph.add(2);
        self.link(from, start);
        self.link(from, after);
        self.link(returned, after);
        after
    }

    /// The `operands` of the `branch` name its targets.
    fn branch(
        &mut self,
        from: Node,
        branch: Instruction<'_>,
        operands: impl IntoIterator<Item = usize>,
    ) {
        let mut by_target = FxHashMap::default();
        let mut ways = Vec::new();
        for operand in operands {
            let target = self.start(branch.operand(operand));
            let way = *by_target.entry(target.0).or_insert_with(|| {
                let way = self.graph.add(1);
                self.link(way, target);
                ways.push(way);
                way
            });
            self.gate(from, way, self.module.operand_position(branch, operand));
        }
        self.layout.ways.insert(branch.number, ways);
    }

    fn start(&mut self, id: Id) -> Node {
        *self.starts.entry(id).or_insert_with(|| self.graph.add(1))
    }

    fn returned(&mut self, id: Id) -> Node {
        *self.returns.entry(id).or_insert_with(|| self.graph.add(1))
    }

    fn link(&mut self, from: Node, to: Node) {
        self.gate(from, to, Reached::NO_POINT);
    }

    fn gate(&mut self, from: Node, to: Node, point: u32) {
        self.graph.arcs.push(Arc { from, to, point });
    }
}

impl Graph {
    fn add(&mut self, needs: u8) -> Node {
        self.needs.push(needs);
        Node(self.needs.len() as u32 - 1)
    }
}

/// The operands of a switch that name its cases' targets, and then the one for its default.
fn targets(module: &Module, switch: Instruction<'_>) -> impl Iterator<Item = usize> + use<> {
    let selector = module.definition(switch.operand(0));
    let ty = selector.and_then(|selector| module.definition(selector.result_type));
    let case_words = if ty.is_ok_and(|ty| ty.operand(0) == 64) {
        3
    } else {
        2
    };
    let cases = (1 + case_words..switch.operands.len()).step_by(case_words);
    cases.chain([1])
}
