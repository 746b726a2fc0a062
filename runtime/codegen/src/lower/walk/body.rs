//! The instructions of one lane's loop. A value is a scalar, or a vector with the same word in
//! every lane.

use hornito_ir::{Access, Cover, Op, Ty, Value};

use super::Walk;
use crate::lower::Lowering;
use crate::lower::access::Region;
use crate::lower::control::relation;
use crate::machine::{Class, Condition, MachineOp, Reg, Regs, Relation, Size};
use crate::recipes;

/// The registers that hold a value of the current lane. It has at least one.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub scalar: Option<Reg>,
    /// For a boolean, a mask.
    pub vector: Option<Reg>,
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn hold(&mut self, value: Value, reg: Reg) {
        let is_scalar = self.lowering.b.class(reg) == Class::Scalar;
        let held = Held {
            scalar: is_scalar.then_some(reg),
            vector: (!is_scalar).then_some(reg),
        };
        self.values.insert(value, held);
    }

    pub(super) fn scalar(&mut self, value: Value) -> Reg {
        let Held { scalar, vector } = self.values[&value];
        scalar.unwrap_or_else(|| {
            let ty = self.lowering.setting.function[value].ty;
            self.lowering
                .first_lane(vector.expect("a value has some register"), ty)
        })
    }

    pub(super) fn vector(&mut self, value: Value) -> Reg {
        if let Some(vector) = self.values[&value].vector {
            return vector;
        }
        let scalar = self.scalar(value);
        let this = &mut *self.lowering;
        match this.setting.function[value].ty {
            Ty::Bool => this.bits_to_mask(scalar, 0),
            _ => this.splat(scalar),
        }
    }

    pub(super) fn op(&mut self, op: Op, value: Value) {
        let args = &self.lowering.setting.function[value].args;
        let chosen = if op == Op::Select {
            &args[1..]
        } else {
            &args[..]
        };
        let is_scalar = recipes::has_scalar(op, false)
            && chosen.iter().all(|arg| self.values[arg].scalar.is_some());
        let result = if is_scalar {
            let args: Regs = args.iter().map(|&arg| self.scalar(arg)).collect();
            recipes::scalar(&mut self.lowering.b, op, false, &args).expect("it has a scalar form")
        } else {
            let args: Regs = args.iter().map(|&arg| self.vector(arg)).collect();
            self.lowering.vector_op(op, &args)
        };
        self.hold(value, result);
    }

    pub(super) fn cover(&mut self, cover: Cover, probe: Value) {
        let holds = self.scalar(self.lowering.setting.function[probe].args[0]);
        let fails = self.lowering.word_op_with(Op::Xor, holds, u32::MAX);
        self.lowering.flag(cover.yes, holds);
        self.lowering.flag(cover.no, fails);
    }

    pub(super) fn condition(&mut self, value: Value) -> Condition {
        let inst = &self.lowering.setting.function[value];
        match relation(inst.kind).filter(|_| self.is_inside(value)) {
            Some(relation) => {
                let args = [inst.args[0], inst.args[1]].map(|arg| self.scalar(arg));
                self.lowering.comparison(args, relation, Size::Word)
            }
            None => {
                let args = [self.scalar(value), self.lowering.b.number(0u32)];
                self.lowering
                    .comparison(args, Relation::NotEqual, Size::Word)
            }
        }
    }

    /// Does `inside` with the address of one word of an access, or `outside` if it is out of bounds.
    fn reach(
        &mut self,
        access: Access,
        instruction: Value,
        word: usize,
        inside: impl FnOnce(&mut Lowering<'a>, [Reg; 2]),
        outside: impl FnOnce(&mut Lowering<'a>),
    ) {
        let args = &self.lowering.setting.function[instruction].args;
        let [index, base] = [args[1], args[2]].map(|arg| self.scalar(arg));
        let Region { start, room } = self.regions[&instruction];
        let this = &mut *self.lowering;
        let scaled = this.word_op_with(Op::Shl, index, access.shift.into());
        let sum = this.word_op(Op::IAdd, scaled, base);
        let offset = this.word_op_with(
            Op::IAdd,
            sum,
            access.displacement.wrapping_add(4 * word as u32),
        );
        let is_inside = this.comparison([offset, room], Relation::Below, Size::Word);
        let rare = |this: &mut Lowering<'a>| {
            this.b.cool();
            outside(this);
        };
        this.either(is_inside, |this| inside(this, [start, offset]), rare);
    }

    /// `rest` starts with the load's parts. What is out of bounds reads as zero.
    pub(super) fn load(&mut self, access: Access, instruction: Value, rest: &[Value]) {
        let words = match self.lowering.setting.function[instruction].ty {
            Ty::Void => self.lowering.parts(rest),
            _ => vec![(0, instruction)],
        };
        let size = Size::of_bytes(access.size.min(4));
        for (word, value) in words {
            // Whichever is not used goes with the dead code.
            let scalar = self.lowering.b.variable(Class::Scalar);
            let vector = (size == Size::Word).then(|| self.lowering.b.variable(Class::Vector));
            let read = |this: &mut Lowering<'a>, [start, offset]: [Reg; 2]| {
                this.update(scalar, MachineOp::ScalarLoad(size, 0, 0), &[start, offset]);
                if let Some(vector) = vector {
                    let address = this.long_op(Op::IAdd, start, offset);
                    this.update(vector, MachineOp::LoadSplat(0), &[address]);
                }
            };
            let clear = |this: &mut Lowering<'a>| {
                let zeros = [this.b.number(0u32), this.b.word(0)];
                for (variable, zero) in [scalar].into_iter().chain(vector).zip(zeros) {
                    this.b.assign(variable, zero);
                }
            };
            self.reach(access, instruction, word, read, clear);
            self.values.insert(
                value,
                Held {
                    scalar: Some(scalar),
                    vector,
                },
            );
        }
    }

    pub(super) fn store(&mut self, access: Access, instruction: Value) {
        let store = MachineOp::ScalarStore(Size::of_bytes(access.size.min(4)), 0, 0);
        for (word, &value) in self.lowering.setting.function[instruction].args[3..]
            .iter()
            .enumerate()
        {
            let data = self.scalar(value);
            let write = |this: &mut Lowering<'a>, [start, offset]: [Reg; 2]| {
                this.b.effect(store, &[data, start, offset]);
            };
            self.reach(access, instruction, word, write, |_| {});
        }
    }
}
