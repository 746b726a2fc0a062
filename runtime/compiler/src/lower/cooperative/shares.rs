//! An invocation's share of a matrix in private memory, and the loops over it.
//!
//! A share is written by the one instruction that makes it, and is only read from then on. A tile
//! is copied to a share where an instruction has no form for values. The optimiser unrolls the
//! loops over those, and makes values of them again.

use hornito_base::error::within;
use hornito_base::{Result, invalid, limits};
use hornito_ir::{Access, Kind, Space, Ty, Value, Values, Variable, build};
use hornito_spirv::{Id, Instruction};

use super::form::{Element, Matrix};
use crate::lower::Lowering;
use crate::lower::budget::LOOP_NESTING;
use crate::lower::number::Number;

/// Sets the ids of these variables apart, since variables with one id share their place. No module
/// has ids this large.
const OWN_ID: u32 = 1 << 29;

#[derive(Clone, Copy)]
pub(super) enum Share {
    /// Every component is this value.
    Repeated(Value),
    Stored(Array),
}

/// Numbers in private memory, or in shared memory that holds them as private memory does.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub space: Space,
    pub key: Value,
    /// The offset of the first, in bytes.
    pub start: Value,
    pub ty: Ty,
}

impl Array {
    fn access(self) -> Access {
        Access::new(self.space, (self.ty.bits() / 8) as u8)
    }
}

impl Lowering<'_> {
    fn offset_in(&mut self, array: Array, index: Value) -> Value {
        let size = self.b.word(array.access().size.into());
        build!(self.b, IAdd({ array.start }, IMul(index, size)))
    }

    pub(super) fn get(&mut self, array: Array, index: Value) -> Value {
        let args = [array.key, self.offset_in(array, index), self.b.word(0)];
        self.b.emit(Kind::Load(array.access()), array.ty, &args)
    }

    pub(super) fn put(&mut self, array: Array, index: Value, value: Value) {
        let args = [
            array.key,
            self.offset_in(array, index),
            self.b.word(0),
            value,
        ];
        self.b.emit(Kind::Store(array.access()), Ty::Void, &args);
    }

    pub(super) fn component(&mut self, share: Share, index: Value) -> Value {
        match share {
            Share::Repeated(value) => value,
            Share::Stored(array) => self.get(array, index),
        }
    }

    /// Makes a variable for `length` numbers.
    pub(super) fn new_array(
        &mut self,
        number: Number,
        length: u32,
        holds_matrix: bool,
    ) -> Result<Array> {
        let size = u64::from(length) * u64::from(number.ty().bits() / 8);
        within(
            "an invocation's share of a cooperative matrix in bytes",
            size,
            limits::PRIVATE_MEMORY.into(),
        )?;
        let locals = &mut self.b.function.context.locals;
        let key = locals.len() as u32;
        locals.push(Variable {
            id: OWN_ID | key,
            size: size as u32,
            is_staging: true,
            holds_matrix,
            ..Variable::default()
        });
        Ok(Array {
            space: Space::Local,
            key: self.b.word(key),
            start: self.b.word(0),
            ty: number.ty(),
        })
    }

    pub(super) fn new_share(&mut self, matrix: Matrix) -> Result<Array> {
        self.new_array(matrix.number, matrix.form.length(), !matrix.form.is_tile())
    }

    /// The scalar that stands for a held matrix.
    pub(super) fn handle_of(&mut self, share: Share) -> Value {
        self.matrices.shares.push(share);
        self.b.word(self.matrices.shares.len() as u32)
    }

    /// The inverse of [`Self::handle_of`]. A null or undefined matrix has such a scalar itself.
    pub(super) fn share_behind(&mut self, handle: Value, matrix: Matrix) -> Result<Share> {
        let share = match self.b.function[handle].kind {
            kind @ (Kind::Const(0) | Kind::Undef) => {
                Some(Share::Repeated(self.b.emit(kind, matrix.number.ty(), &[])))
            }
            Kind::Const(number) => self.matrices.shares.get(number as usize - 1).copied(),
            _ => None,
        };
        share.ok_or_else(|| invalid!("an operand should be a cooperative matrix"))
    }

    /// The share of the matrix `id`.
    pub(super) fn share(&mut self, id: Id) -> Result<Share> {
        let matrix = self.cooperative_of(id)?;
        let scalars = self.scalars(id)?;
        if !matrix.form.is_tile() {
            return self.share_behind(scalars[0], matrix);
        }
        let array = self.new_share(matrix)?;
        for (index, value) in (0..).zip(scalars) {
            let index = self.b.word(index);
            self.put(array, index, value);
        }
        Ok(Share::Stored(array))
    }

    /// Makes `share` the result of `i`.
    pub(super) fn define_share(&mut self, i: Instruction<'_>, share: Share) -> Result<()> {
        let form = self.cooperative(i.result_type)?.form;
        let scalars = if form.is_tile() {
            self.share_values(share, form.length())
        } else {
            Values::from_slice(&[self.handle_of(share)])
        };
        self.define(i, scalars)
    }

    pub(super) fn share_values(&mut self, share: Share, length: u32) -> Values {
        let component = |index| {
            let index = self.b.word(index);
            self.component(share, index)
        };
        (0..length).map(component).collect()
    }

    /// Builds a loop that counts from 0 to `trips`. `body` takes the count and the values that are
    /// carried round the loop, and gives their next ones.
    pub(super) fn fold_loop(
        &mut self,
        trips: u32,
        mut carried: Vec<Value>,
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let zero = self.b.word(0);
        match trips {
            0 => return Ok(carried),
            1 => return body(self, zero, &carried),
            _ => {}
        }
        self.open_loops += 1;
        within("the nesting of loops", self.open_loops, LOOP_NESTING)?;
        carried.insert(0, zero);
        let (header, params) = self.b.enter_loop(carried);
        // The mask changes nothing, and tells the optimiser how small the count is.
        let mask = self.b.word(trips.next_power_of_two() - 1);
        let count = build!(self.b, And({ params[0] }, mask));
        let results = body(self, count, &params[1..])?;
        let b = &mut self.b;
        let next = build!(b, IAdd({ params[0] }, 1));
        let has_more = build!(b, ULess(next, { b.word(trips) }));
        let [again, done] = [b.label(), b.label()];
        b.branch(has_more, (again, Vec::new()), (done, Vec::new()));
        b.enter(again);
        b.repeat(header, [&[next][..], &results].concat());
        b.enter(done);
        self.open_loops -= 1;
        self.spend(1)?;
        Ok(results)
    }

    /// Builds a loop that counts from 0 to `trips`.
    pub(super) fn count_to(
        &mut self,
        trips: u32,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let body = |l: &mut Self, count, _: &[Value]| body(l, count).map(|()| Vec::new());
        self.fold_loop(trips, Vec::new(), body).map(drop)
    }

    /// Builds a loop over the components of a share, with the element that each is.
    pub(super) fn each_element(
        &mut self,
        matrix: Matrix,
        body: impl FnOnce(&mut Self, Value, Element) -> Result<()>,
    ) -> Result<()> {
        self.count_to(matrix.form.length(), |l, index| {
            let element = matrix.form.element(&mut l.b, index);
            body(l, index, element)
        })
    }

    /// Builds a conditional. `arm` builds each side that can be reached, and is told which. Gives
    /// the values of the side that is taken.
    pub(super) fn either(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        if let Some(known) = self.b.function.constant(condition) {
            return arm(self, known != 0);
        }
        let [yes, no, after] = [(); 3].map(|()| self.b.label());
        self.b
            .branch(condition, (yes, Vec::new()), (no, Vec::new()));
        for (label, holds) in [(yes, true), (no, false)] {
            if self.b.enter(label).is_some() {
                let values = arm(self, holds)?;
                self.b.jump(after, values);
            }
        }
        Ok(self.b.enter(after).unwrap_or_default())
    }

    /// Builds code that runs only where `condition` holds.
    pub(super) fn only_if(
        &mut self,
        condition: Value,
        mut body: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let arm = |l: &mut Self, holds| if holds { body(l) } else { Ok(()) }.map(|()| Vec::new());
        self.either(condition, arm).map(drop)
    }
}
