//! Instructions that only rearrange scalars, and constants.

use std::ops::Range;

use hornito_base::heap::DESCRIPTOR_BYTES;
use hornito_base::{Result, invalid};
use hornito_ir::{Kind, Values, build};
use hornito_spirv::{Decoration, Id, Instruction, Op};

use super::number::{Number, Sign, select};
use super::pointer::saturated_index;
use super::{Handler, Lowering, Object};

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        // Made when first used.
        Op::Undef | Op::ConstantNull => |_, _| Ok(()),
        Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => |l, i| {
            let object = l.object(i.operand(0))?.clone();
            l.define_object(i, object)
        },
        Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => |l, i| {
            if l.held(i.result_type).is_some() {
                return l.fill_held(i);
            }
            let mut scalars = Values::new();
            for &part in i.operands {
                scalars.extend_from_slice(&l.object(part)?.scalars);
            }
            if let [scalar] = scalars[..]
                && let Ok(matrix) = l.cooperative(i.result_type)
            {
                scalars.resize(matrix.form.length() as usize, scalar);
            }
            l.define(i, scalars)
        },
        Op::CompositeConstructReplicateEXT
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT => |l, i| {
            if l.held(i.result_type).is_some() {
                return l.fill_held(i);
            }
            let part = l.scalars(i.operand(0))?;
            let count = l.scalar_types(i.result_type)?.len();
            l.define(i, part.iter().copied().cycle().take(count).collect())
        },
        Op::CompositeExtract => |l, i| {
            if let Some(matrix) = l.held_on_path(i.operand(0), i.operands_from(1)) {
                return l.extract_component(i, matrix);
            }
            let part = l.part(i.operand(0), i.operands_from(1))?;
            l.spend(part.len() as u64)?;
            let whole = l.materialize(i.operand(0))?;
            let scalars = Values::from_slice(&l.objects[whole].scalars[part]);
            l.define(i, scalars)
        },
        Op::CompositeInsert => |l, i| {
            if let Some(matrix) = l.held_on_path(i.operand(1), i.operands_from(2)) {
                return l.insert_component(i, matrix);
            }
            let part = l.part(i.operand(1), i.operands_from(2))?;
            let mut scalars = l.scalars(i.operand(1))?;
            let new = &l.object(i.operand(0))?.scalars;
            if new.len() != part.len() {
                return Err(invalid!(
                    "the object does not fit its place in the composite"
                ));
            }
            scalars[part].copy_from_slice(new);
            l.define(i, scalars)
        },
        Op::VectorShuffle => |l, i| {
            let mut both = l.scalars(i.operand(0))?;
            both.extend(l.scalars(i.operand(1))?);
            let undefined =
                l.b.emit(Kind::Undef, l.types.number(i.result_type)?.ty(), &[]);
            l.define(
                i,
                i.operands_from(2)
                    .iter()
                    .map(|&at| both.get(at as usize).map_or(undefined, |&it| it))
                    .collect(),
            )
        },
        Op::VectorExtractDynamic => |l, i| {
            let vector = l.scalars(i.operand(0))?;
            let conditions = l.is_component(i.operand(0), i.operand(1))?;
            let pick =
                |other, (&condition, &component)| select(&mut l.b, condition, component, other);
            let value = conditions.iter().zip(&vector).skip(1).fold(vector[0], pick);
            l.define(i, Values::from_slice(&[value]))
        },
        Op::VectorInsertDynamic => |l, i| {
            let vector = l.scalars(i.operand(0))?;
            let conditions = l.is_component(i.operand(0), i.operand(2))?;
            let new = l.scalar(i.operand(1))?;
            let scalars = conditions
                .into_iter()
                .zip(vector)
                .map(|(condition, old)| select(&mut l.b, condition, new, old));
            let scalars = scalars.collect();
            l.define(i, scalars)
        },
        Op::Select => |l, i| {
            let conditions = l.numbers(i.operand(0), Sign::Unsigned)?;
            let no = l.scalars(i.operand(2))?;
            let Object {
                scalars: yes,
                provenance,
            } = l.object(i.operand(1))?.clone();
            l.expect_operations(yes.len())?;
            let operands = conditions.iter().cycle().zip(yes.into_iter().zip(no));
            let scalars = operands
                .map(|(&condition, (yes, no))| select(&mut l.b, condition, yes, no))
                .collect();
            l.define_object(
                i,
                Object {
                    scalars,
                    provenance,
                },
            )
        },
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Evaluates an instruction that stands before the functions, if it is a type or a constant.
    pub(super) fn global(&mut self, i: Instruction<'_>) -> Result<()> {
        let default = match i.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::ConstantSizeOfEXT => DESCRIPTOR_BYTES.into(),
            Op::Constant | Op::SpecConstant => {
                u64::from(i.operand(1)) << 32 | u64::from(i.operand(0))
            }
            Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => {
                return super::handler(self.module, i)?(self, i);
            }
            Op::SpecConstantOp => return self.specialization_op(i),
            _ => return self.declare_type(i),
        };
        let id = self.module.decoration(i.result, Decoration::SpecId);
        let chosen = id.and_then(|id| self.specialization.get(&id).copied());
        let number = self.types.number(i.result_type)?;
        let bits = chosen.unwrap_or(default);
        let value = match number {
            Number::Bool => self.b.boolean(bits != 0),
            _ => self.b.constant(number.ty(), bits & number.ones()),
        };
        self.define(i, Values::from_slice(&[value]))
    }

    /// Lowers the wrapped instruction, which the builder folds.
    fn specialization_op(&mut self, i: Instruction<'_>) -> Result<()> {
        let op = Op::from_u32(i.operand(0)).unwrap_or(Op::Nop);
        let wrapped = Instruction { op, ..i.skip(1) };
        if op == Op::CooperativeMatrixLengthKHR {
            return self.matrix_length(wrapped);
        }
        let computes = super::arithmetic::handler(op).or(super::convert::handler(op));
        match (computes, handler(op)) {
            (Some(lower), _) if self.held(i.result_type).is_some() => {
                self.each_component(wrapped, |l| lower(l, wrapped))
            }
            (Some(lower), _) | (_, Some(lower)) => lower(self, wrapped),
            _ => Err(invalid!("opcode {} cannot make a constant", i.operand(0))),
        }
    }

    /// The scalars of `composite` that a path of literal indices selects.
    pub(super) fn part(&mut self, composite: Id, path: &[u32]) -> Result<Range<usize>> {
        let mut ty = self.type_of(composite)?;
        let mut start = 0;
        // Making the object checks that its size, and so every position within it, is small.
        self.materialize(composite)?;
        for &index in path {
            let (inner, first) = self.types.part(ty, index)?;
            ty = inner;
            start += first as usize;
        }
        Ok(start..start + self.types.get(ty)?.scalars as usize)
    }

    /// For each component of `vector`, whether `index` picks it.
    fn is_component(&mut self, vector: Id, index: Id) -> Result<Values> {
        let length = self.numbers(vector, Sign::Unsigned)?.len() as u32;
        let index = self.numbers(index, Sign::Signed)?[0];
        let index = saturated_index(&mut self.b, index);
        self.note_bound(index, length);
        Ok((0..length)
            .map(|at| build!(self.b, IEqual(index, { self.b.word(at) })))
            .collect())
    }
}
