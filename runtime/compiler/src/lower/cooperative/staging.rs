//! The shared memory through which the invocations of a scope exchange components.
//!
//! Each use is a meeting, writes, a meeting, and reads. The meetings are barriers with no memory
//! semantics, so the checker takes them to order none of the shader's own accesses. It does not
//! look for races in a stage, and neither does an observer see one.

use hornito_base::error::within;
use hornito_base::{Result, limits};
use hornito_ir::{Barrier, Input, Kind, Ordering, Scope, Space, Ty, Value, Variable, build};

use super::form::{Form, Matrix};
use super::shares::{Array, Share};
use crate::lower::Lowering;

/// A stage starts on a cache line.
const ALIGNMENT: u64 = 64;

/// A shared variable with a part for each instance of a scope. Subgroups need not be at the same
/// instruction, so the parts never move.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    key: u32,
    spans_workgroup: bool,
    part_bytes: u64,
}

impl Lowering<'_> {
    /// Waits for all invocations that hold a matrix of this form.
    pub(in crate::lower) fn meet(&mut self, form: Form) {
        let barrier = Barrier {
            execution: if form.spans_workgroup {
                Scope::Workgroup
            } else {
                Scope::Subgroup
            },
            ordering: Ordering {
                scope: Scope::Invocation,
                semantics: 0,
            },
        };
        self.b.emit(Kind::Barrier(barrier), Ty::Void, &[]);
    }

    /// Gives room for `length` values of type `ty`, once no invocation needs what it held before.
    pub(super) fn take_stage(&mut self, form: Form, ty: Ty, length: u32) -> Result<Array> {
        let bytes = u64::from(length) * u64::from(ty.bits() / 8);
        let suits = |stage: &&Stage| {
            stage.spans_workgroup == form.spans_workgroup && stage.part_bytes >= bytes
        };
        let stage = match self.matrices.stages.iter().find(suits) {
            Some(&stage) => stage,
            None => self.new_stage(form, bytes.next_power_of_two())?,
        };
        self.meet(form);
        let b = &mut self.b;
        let index = b.emit(Kind::Input(Input::LocalInvocationIndex), Ty::Word, &[]);
        let part = match form.spans_workgroup {
            true => b.word(0),
            false => build!(b, UDiv(index, { b.word(form.holders) })),
        };
        Ok(Array {
            space: Space::Shared,
            key: b.word(stage.key),
            start: build!(b, IMul(part, { b.word(stage.part_bytes as u32) })),
            ty,
        })
    }

    fn new_stage(&mut self, form: Form, part_bytes: u64) -> Result<Stage> {
        let context = &mut self.b.function.context;
        let size = part_bytes * u64::from(context.invocations().div_ceil(form.holders));
        let offset = context.shared_size().next_multiple_of(ALIGNMENT);
        within(
            "the memory for exchanging a workgroup's cooperative matrices in bytes",
            offset + size,
            limits::STAGING_MEMORY.into(),
        )?;
        let stage = Stage {
            key: context.shared.len() as u32,
            spans_workgroup: form.spans_workgroup,
            part_bytes,
        };
        context.shared.push(Variable {
            size: size as u32,
            offset: offset as u32,
            is_staging: true,
            ..Variable::default()
        });
        self.matrices.stages.push(stage);
        Ok(stage)
    }

    /// The part of `array` from its element number `first` on.
    pub(super) fn skipping(&mut self, array: Array, first: u32) -> Array {
        let bytes = self.b.word(first * (array.ty.bits() / 8));
        Array {
            start: build!(self.b, IAdd({ array.start }, bytes)),
            ..array
        }
    }

    /// The place of an element in a matrix that lies row by row.
    pub(super) fn row_major(&mut self, form: Form, row: Value, column: Value) -> Value {
        build!(
            self.b,
            IAdd(IMul(row, { self.b.word(form.columns) }), column)
        )
    }

    /// Writes a matrix to `stage`, row by row, with each component as `prepare` gives it.
    pub(super) fn stage_matrix(
        &mut self,
        matrix: Matrix,
        share: Share,
        stage: Array,
        prepare: impl Fn(&mut Self, Value) -> Value,
    ) -> Result<()> {
        self.each_element(matrix, |l, index, element| {
            l.only_if(element.is_own, |l| {
                let component = l.component(share, index);
                let value = prepare(l, component);
                let place = l.row_major(matrix.form, element.row, element.column);
                l.put(stage, place, value);
                Ok(())
            })
        })
    }

    /// The `word` of the first invocation in the scope of a matrix.
    pub(in crate::lower) fn first_holders_word(
        &mut self,
        form: Form,
        word: Value,
    ) -> Result<Value> {
        let stage = self.take_stage(form, Ty::Word, 1)?;
        let place = self.b.word(0);
        let is_first = build!(self.b, IEqual({ form.holder(&mut self.b) }, 0));
        self.only_if(is_first, |l| {
            l.put(stage, place, word);
            Ok(())
        })?;
        self.meet(form);
        Ok(self.get(stage, place))
    }
}
