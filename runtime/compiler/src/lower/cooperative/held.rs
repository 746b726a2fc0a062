//! What ordinary instructions do with a held matrix.
//!
//! Such a matrix is one scalar, a constant that names its share. So composites, arguments and
//! copies of it need nothing special. A variable has the components themselves.

use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{Space, Value, Values, build};
use hornito_spirv::{Id, Instruction, Op};

use super::form::{Matrix, common_divisor};
use super::shares::{Array, Share};
use crate::lower::pointer::Pointer;
use crate::lower::types::{Layout, Placed};
use crate::lower::{Lowering, arithmetic, convert};

/// The most components that one iteration of a copy moves.
const COPIED_AT_ONCE: u32 = 4;
/// An observer is shown a value with held matrices only if it has no more parts than this.
const MOST_SHOWN: u64 = 1024;

impl Lowering<'_> {
    /// Lowers an instruction that is not control flow, with what the checks need to know of it.
    pub(in crate::lower) fn operation(&mut self, i: Instruction<'_>) -> Result<()> {
        let lower = |l: &mut Self| l.compute(i).and_then(|()| l.note_undefined(i));
        if !self.matrices.are_declared {
            return lower(self);
        }
        let is_componentwise = arithmetic::handler(i.op)
            .or(convert::handler(i.op))
            .is_some();
        if is_componentwise && self.held(i.result_type).is_some() {
            self.each_component(i, lower)
        } else if i.op == Op::Select && self.types.has_held_matrix(i.result_type) {
            self.select_held(i)
        } else {
            lower(self)?;
            if is_componentwise {
                self.deal_converted(i)
            } else {
                Ok(())
            }
        }
    }

    /// Builds a loop around `lower`. Within it, each held operand of `i` stands for one of its
    /// components, and so does the result.
    pub(in crate::lower) fn each_component(
        &mut self,
        i: Instruction<'_>,
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let result = self.cooperative(i.result_type)?;
        let mut operands = Vec::new();
        for &id in i.operands {
            let Some(matrix) = self.held(self.type_of(id)?) else {
                continue;
            };
            if matrix.form.length() != result.form.length() {
                return Err(invalid!("the operands' dimensions do not match"));
            }
            operands.push((id, self.share(id)?));
        }
        let compute = |l: &mut Self, index| {
            let component = |&(id, share)| (id, l.component(share, index));
            let components: Vec<_> = operands.iter().map(component).collect();
            l.on_components(i, &components, lower)
        };
        let share = if operands
            .iter()
            .all(|(_, share)| matches!(share, Share::Repeated(_)))
        {
            let first = self.b.word(0);
            Share::Repeated(compute(self, first)?)
        } else {
            let array = self.new_share(result)?;
            self.count_to(result.form.length(), |l, index| {
                compute(l, index).map(|value| l.put(array, index, value))
            })?;
            Share::Stored(array)
        };
        self.define_share(i, share)
    }

    /// What `lower` makes the result of `i`, while each of these matrices stands for one component.
    pub(super) fn on_components(
        &mut self,
        i: Instruction<'_>,
        components: &[(Id, Value)],
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Value> {
        let mut matrices = Vec::new();
        for &(id, component) in components {
            let number = self.materialize(id)?;
            let scalars = Values::from_slice(&[component]);
            matrices.push((number, self.objects.replace_scalars(number, scalars)));
        }
        let outcome = lower(self);
        for (number, scalars) in matrices.into_iter().rev() {
            self.objects.replace_scalars(number, scalars);
        }
        // Its factors do not outlast the loop, so no later addition can be fused with it.
        self.products.remove(&i.result);
        outcome.and_then(|()| self.scalar(i.result))
    }

    /// Makes the matrix whose components are all the one operand of `i`.
    pub(in crate::lower) fn fill_held(&mut self, i: Instruction<'_>) -> Result<()> {
        let value = self.scalar(i.operand(0))?;
        self.define_share(i, Share::Repeated(value))
    }

    fn select_held(&mut self, i: Instruction<'_>) -> Result<()> {
        let condition = self.scalar(i.operand(0))?;
        let chosen = self.new_local(i.result, i.result_type)?;
        self.either(condition, |l, holds| {
            l.store_object(&chosen, i.operand(if holds { 1 } else { 2 }))?;
            Ok(Vec::new())
        })?;
        let scalars = self.load(&chosen)?;
        self.define(i, scalars)
    }

    fn copy_share(&mut self, matrix: Matrix, source: Share, target: Array) -> Result<()> {
        let step = common_divisor(matrix.form.length(), COPIED_AT_ONCE);
        self.count_to(matrix.form.length() / step, |l, count| {
            for within in 0..step {
                let [step, within] = [step, within].map(|it| l.b.word(it));
                let index = build!(l.b, IAdd(IMul(count, step), within));
                let value = l.component(source, index);
                l.put(target, index, value);
            }
            Ok(())
        })
    }

    /// The components of the matrix that lies `offset` bytes into the target of `pointer`.
    fn within_variable(&mut self, pointer: &Pointer, offset: u32, matrix: Matrix) -> Result<Array> {
        if pointer.space != Some(Space::Local) {
            return Err(invalid!(
                "a cooperative matrix can lie only in private memory"
            ));
        }
        Ok(Array {
            space: Space::Local,
            key: pointer.key,
            start: build!(self.b, IAdd({ pointer.offset }, { self.b.word(offset) })),
            ty: matrix.number.ty(),
        })
    }

    /// Loads a matrix of type `ty` from a variable.
    pub(in crate::lower) fn load_held(
        &mut self,
        pointer: &Pointer,
        offset: u32,
        ty: Id,
    ) -> Result<Value> {
        let matrix = self.cooperative(ty)?;
        let source = self.within_variable(pointer, offset, matrix)?;
        let copy = self.new_share(matrix)?;
        self.copy_share(matrix, Share::Stored(source), copy)?;
        Ok(self.handle_of(Share::Stored(copy)))
    }

    pub(in crate::lower) fn store_held(
        &mut self,
        pointer: &Pointer,
        offset: u32,
        ty: Id,
        handle: Value,
    ) -> Result<()> {
        let matrix = self.cooperative(ty)?;
        let target = self.within_variable(pointer, offset, matrix)?;
        let share = self.share_behind(handle, matrix)?;
        self.copy_share(matrix, share, target)
    }

    /// The held matrix in `composite` of which a path of literal indices selects a component.
    pub(in crate::lower) fn held_on_path(&self, composite: Id, path: &[u32]) -> Option<Matrix> {
        let (_, to_matrix) = path.split_last().filter(|_| self.matrices.are_declared)?;
        let inner = |ty, &index| self.types.part(ty, index).map(|(inner, _)| inner);
        self.held(
            to_matrix
                .iter()
                .try_fold(self.type_of(composite).ok()?, inner)
                .ok()?,
        )
    }

    /// An `OpCompositeExtract` of a component of `matrix`.
    pub(in crate::lower) fn extract_component(
        &mut self,
        i: Instruction<'_>,
        matrix: Matrix,
    ) -> Result<()> {
        let last = i.operands.len() - 1;
        let place = self.part(i.operand(0), &i.operands[1..last])?.start;
        let handle = self.scalars(i.operand(0))?[place];
        let share = self.share_behind(handle, matrix)?;
        let index = self.b.word(i.operand(last));
        let value = self.component(share, index);
        self.define(i, Values::from_slice(&[value]))
    }

    /// An `OpCompositeInsert` of a component of `matrix`.
    pub(in crate::lower) fn insert_component(
        &mut self,
        i: Instruction<'_>,
        matrix: Matrix,
    ) -> Result<()> {
        if self.module.is_global(self.module.instruction(i.number)) {
            return Err(unsupported!(
                "a constant with different components in so large a matrix"
            ));
        }
        let last = i.operands.len() - 1;
        let place = self.part(i.operand(1), &i.operands[2..last])?.start;
        let mut scalars = self.scalars(i.operand(1))?;
        let old = self.share_behind(scalars[place], matrix)?;
        let new = self.new_share(matrix)?;
        self.copy_share(matrix, old, new)?;
        let index = self.b.word(i.operand(last));
        let value = self.scalar(i.operand(0))?;
        self.put(new, index, value);
        scalars[place] = self.handle_of(Share::Stored(new));
        self.define(i, scalars)
    }

    /// The `scalars` of a value of type `ty`, with the components of each held matrix in its place.
    /// Gives `None` if those are too many for an observer.
    pub(in crate::lower) fn spelt_out(
        &mut self,
        ty: Id,
        scalars: Values,
    ) -> Result<Option<Values>> {
        if !self.types.has_held_matrix(ty) {
            return Ok(Some(scalars));
        }
        if self.types.parts(ty)? > MOST_SHOWN {
            return Ok(None);
        }
        let leaves = self.leaves(Placed {
            ty,
            layout: Layout::Words,
            matrix: None,
        })?;
        let mut all = Values::new();
        for (leaf, scalar) in leaves.into_iter().zip(scalars) {
            let Some(matrix) = leaf.held.and_then(|ty| self.held(ty)) else {
                all.push(scalar);
                continue;
            };
            let share = self.share_behind(scalar, matrix)?;
            all.extend(self.share_values(share, matrix.form.length()));
        }
        Ok(Some(all))
    }
}
