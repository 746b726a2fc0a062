//! A second copy of a block, for when only the chunk's first vector has lanes in it.
//!
//! That is how a loop over a row ends if the row is no multiple of the workgroup, and how a tree
//! reduction does. The copy is lowered like the block itself, but only its first vector's results
//! are kept. The work for the other vectors then goes with the dead code.

use hornito_ir::{BlockId, Function, Kind, Ty, Value};

use super::Lowering;
use super::forms::Forms;
use crate::analysis::{BlockLanes, Handling};
use crate::machine::{Class, Condition, Reg, Regs, Relation};

/// A shorter block saves less than its test costs, and a longer one is slow to compile twice.
const INSTRUCTIONS: std::ops::RangeInclusive<usize> = 20..=200;

/// For each value, whether anything but its own block's instructions uses it.
pub(super) fn outliving(function: &Function, homes: &[BlockId]) -> Vec<bool> {
    let mut outlives = vec![false; function.value_count()];
    for (id, block) in function.blocks.iter().enumerate() {
        for arg in block.body.iter().flat_map(|&value| &function[value].args) {
            outlives[arg.index()] |= homes[arg.index()] != id;
        }
        block.exit.uses().for_each(|it| outlives[it.index()] = true);
    }
    outlives
}

/// A value that the block makes for later ones.
struct Output {
    value: Value,
    /// One scalar, or a vector for each of the chunk's.
    variables: Regs,
}

impl Lowering<'_> {
    /// Whether the current block is worth a copy. Its lanes must be picked by their ids, in a loop.
    pub fn has_tail(&self) -> bool {
        let setting = self.setting;
        let function = setting.function;
        let body = &function.blocks[self.block].body;
        let is_picked_by_ids = || {
            let (source, _) = setting.cfg.predecessors[self.block][0];
            let condition = function.blocks[source].exit.condition();
            condition.is_some_and(|it| !self.shapes.is_data(it))
        };
        let only_computes = |&value: &Value| {
            let inst = &function[value];
            let is_mergeable =
                inst.ty == Ty::Word && self.shapes.of(value) == self.shapes.sure(value);
            (matches!(inst.kind, Kind::Op(_) | Kind::Load(_) | Kind::Part(_))
                || inst.kind.is_cover())
                && self.handling(value) == Handling::Code
                && (is_mergeable || !self.outlives_block[value.index()])
        };
        self.copies > 1
            && self.flow.lanes[self.block] == Some(BlockLanes::Sent)
            && setting.cfg.loops_around(self.block).next().is_some()
            && INSTRUCTIONS.contains(&body.len())
            && is_picked_by_ids()
            && body.iter().all(only_computes)
    }

    /// Lowers the current block's instructions twice.
    pub fn instructions_with_tail(&mut self) {
        log::debug!("block {} has a copy for the first vector", self.block);
        let body = &self.setting.function.blocks[self.block].body;
        let outlives = |value: &&Value| self.outlives_block[value.index()];
        let values: Vec<Value> = body.iter().filter(outlives).copied().collect();
        let outputs: Vec<Output> = values.into_iter().map(|it| self.output(it)).collect();
        let first_vector = self.b.number((1u64 << self.vector_lanes()) - 1);
        let copies = self.copies;
        self.either(
            Condition::longs(self.active, Relation::Above, first_vector),
            |this| this.copy_of_block(&outputs, copies),
            |this| this.copy_of_block(&outputs, 1),
        );
        for Output { value, variables } in outputs {
            match self.shapes.of(value) {
                Some(_) => self.forms[value.index()].scalar = Some(variables[0]),
                None => self.set_vectors(value, &variables),
            }
            self.prepare_for_loops(value);
        }
    }

    fn output(&mut self, value: Value) -> Output {
        let (class, count) = match self.shapes.of(value) {
            Some(_) => (Class::Scalar, 1),
            None => (Class::Vector, self.copies),
        };
        let variables = (0..count).map(|_| self.b.variable(class)).collect();
        Output { value, variables }
    }

    /// Runs the block's instructions, and keeps the results of so many `vectors`.
    fn copy_of_block(&mut self, outputs: &[Output], vectors: usize) {
        self.instructions();
        if self.is_too_large() {
            return;
        }
        let zero = self.b.word(0);
        for &Output {
            value,
            ref variables,
        } in outputs
        {
            let results: Vec<Reg> = match self.shapes.of(value) {
                Some(_) => vec![self.scalar(value)],
                None => self.vectors(value)[..vectors].to_vec(),
            };
            for (number, &variable) in variables.iter().enumerate() {
                self.b
                    .assign(variable, *results.get(number).unwrap_or(&zero));
            }
        }
        for value in &self.setting.function.blocks[self.block].body {
            self.forms[value.index()] = Forms::default();
        }
    }
}
