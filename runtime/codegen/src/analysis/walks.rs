//! Finds the loops that are better run for one lane at a time.
//!
//! In a *walk*, each invocation goes through its own run of memory, such as a row of a sparse
//! matrix. In vectors, each access of such a loop is a gather, and the chunk keeps iterating until
//! its longest run is over. One lane at a time reads consecutive words, and wastes no iteration.

use hornito_ir::{Edge, Kind, Loop, Space, Ty, Value};
use rustc_hash::FxHashSet;

use super::{Handling, Setting, Shapes};

/// A longer loop computes enough to pay for its gathers.
const LONGEST: usize = 64;

/// What an iteration costs in instructions, apart from its ops: with one lane, and for each lane of
/// a vector.
const ITERATION: usize = 3;
const SCALAR_ACCESS: usize = 3;
const GATHER: usize = 4;
const SCATTER: usize = 8;
/// So many lanes share the cost of an op. Wider vectors gain little, since their gathers are no faster.
const SHARING: usize = 8;
/// Lanes are taken to be idle in every second iteration.
const WASTE: usize = 2;

impl Setting<'_> {
    pub fn is_walk(&self, shapes: &Shapes, cycle: Loop) -> bool {
        let blocks = &self.function.blocks[cycle.header..=cycle.latch];
        let is_short = || blocks.iter().map(|it| it.body.len()).sum::<usize>() <= LONGEST;
        if !shapes.is_divergent(cycle.header) || blocks.len() > LONGEST || !is_short() {
            return false;
        }
        let walk = Candidate {
            setting: *self,
            shapes,
            cycle,
            body: blocks.iter().flat_map(|it| &it.body).copied().collect(),
        };
        walk.is_chain()
            && walk.body.iter().all(|&it| walk.is_simple(it))
            && walk.is_cheaper()
            && !walk.chases_pointers()
    }
}

struct Candidate<'a> {
    setting: Setting<'a>,
    shapes: &'a Shapes,
    cycle: Loop,
    body: Vec<Value>,
}

impl Candidate<'_> {
    fn is_inside(&self, value: Value) -> bool {
        (self.cycle.header..=self.cycle.latch).contains(&self.setting.homes[value.index()])
    }

    /// Whether each block leads to the next one or out of the loop. Any other branch would be
    /// mispredicted too often.
    fn is_chain(&self) -> bool {
        let function = self.setting.function;
        let Loop { header, latch } = self.cycle;
        // What leaves the loop goes through an array of words.
        let passes_words = |edge: &Edge| {
            let mut pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            pairs.all(|(&param, &arg)| {
                let is_word = function[arg].ty == Ty::Word && self.shapes.of(param).is_none();
                is_word || !self.is_inside(arg)
            })
        };
        (header..=latch).all(|id| {
            let next = if id == latch { header } else { id + 1 };
            let edges = self.shapes.edges(function, id);
            let stays = |edge: &&Edge| edge.target == next;
            let leaves = |edge: &Edge| edge.target > latch && passes_words(edge);
            edges.iter().filter(stays).count() == 1
                && edges.iter().all(|edge| stays(&edge) || leaves(edge))
                && function.blocks[id]
                    .params
                    .iter()
                    .all(|&it| function[it].ty != Ty::Long)
        })
    }

    fn is_simple(&self, value: Value) -> bool {
        let setting = self.setting;
        let inst = &setting.function[value];
        let is_narrow = inst.ty != Ty::Long && !setting.function.is_wide(&inst.args);
        match (setting.handling(value), inst.kind) {
            (Handling::Nothing, Kind::Declare(_) | Kind::Bound) => true,
            (Handling::Code, kind) if kind.is_cover() => true,
            (Handling::Code, Kind::Op(_) | Kind::Part(_)) => is_narrow,
            (Handling::Code, Kind::Load(access) | Kind::Store(access)) => {
                let key = inst.args[0];
                let has_one_region = match access.space {
                    Space::Local => false,
                    Space::Shared => setting.chunk_has_one_workgroup(),
                    _ => true,
                };
                is_narrow && has_one_region && self.shapes.is_uniform(key) && !self.is_inside(key)
            }
            _ => false,
        }
    }

    fn is_cheaper(&self) -> bool {
        let function = self.setting.function;
        let mut alone = ITERATION;
        let mut lane_by_lane = 0;
        for inst in self.body.iter().map(|&it| &function[it]) {
            let (Kind::Load(access) | Kind::Store(access)) = inst.kind else {
                alone += usize::from(!inst.kind.is_cover());
                continue;
            };
            alone += SCALAR_ACCESS * usize::from(access.size.div_ceil(4));
            if self.shapes.is_data(inst.args[1]) {
                let is_load = matches!(inst.kind, Kind::Load(_));
                lane_by_lane += if is_load { GATHER } else { SCATTER };
            }
        }
        let in_vectors = lane_by_lane + alone / SHARING;
        alone <= WASTE * in_vectors
    }

    /// Whether an iteration's offsets depend on what an earlier one has loaded. One lane would then
    /// wait for each load, where a vector waits for all of its lanes' at once.
    fn chases_pointers(&self) -> bool {
        let function = self.setting.function;
        let Loop { header, latch } = self.cycle;
        let is_load = |&value: &Value| matches!(function[value].kind, Kind::Load(_));
        let loaded = self.spread(self.body.iter().copied().filter(is_load).collect());
        let back_edge = &function.blocks[latch].exit.edges()[0];
        let params = function.blocks[header].params.iter().zip(&back_edge.args);
        let carried = params.filter(|(_, arg)| loaded.contains(arg));
        let chased = self.spread(carried.map(|(&param, _)| param).collect());
        let mut loads = self.body.iter().filter(|it| is_load(it));
        loads.any(|&it| function[it].args.iter().any(|arg| chased.contains(arg)))
    }

    /// Adds all that one iteration makes of `values`.
    fn spread(&self, mut values: FxHashSet<Value>) -> FxHashSet<Value> {
        for &value in &self.body {
            if self.setting.function[value]
                .args
                .iter()
                .any(|it| values.contains(it))
            {
                values.insert(value);
            }
        }
        values
    }
}
