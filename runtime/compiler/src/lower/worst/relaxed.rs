//! Cuts the values that `RelaxedPrecision` refers to down to 16 bits.
//!
//! Those are the results of decorated instructions, parameters and functions, and what is loaded
//! from or stored to a decorated variable or member. They keep their 32-bit types. An integer keeps
//! its low half, and is extended as its type's signedness says.

use hornito_base::Result;
use hornito_ir::{Ty, Value, build};
use hornito_spirv::{Decoration, Id, Instruction, Op};
use rspirv::spirv::GlslStd450Op as Glsl;

use crate::lower::number::{Number, Sign};
use crate::lower::types::Shape;
use crate::lower::{Lowering, atomic, handler};

impl Lowering<'_> {
    /// Cuts down the result of `i`, which has just been defined.
    pub(in crate::lower) fn relax_result(&mut self, i: Instruction<'_>) -> Result<()> {
        if self.worst.is_none() || self.keeps_bits(i) {
            return Ok(());
        }
        // The object of an `OpUndef` is made once, for all the copies of its function.
        if i.op == Op::Undef || self.objects.get(i.number).is_none() {
            return Ok(());
        }
        let is_relaxed = self.is_decorated(i.result)
            || match i.op {
                Op::Load => self.points_to_relaxed(i.operand(0))?,
                Op::FunctionCall => self.is_decorated(i.operand(0)),
                _ => false,
            };
        // Only a load heeds the decorations of members.
        if is_relaxed || i.op == Op::Load {
            let mut object = self.objects[i.number].clone();
            self.relax(i.result_type, is_relaxed, &mut object.scalars)?;
            self.objects.set(i.number, object, self.b.current());
        }
        Ok(())
    }

    /// `OpStore`.
    pub(super) fn store_relaxed(&mut self, i: Instruction<'_>) -> Result<()> {
        let object = i.operand(1);
        // Zeros lose nothing, and there may be very many of them.
        if self.module.definition(object)?.op == Op::ConstantNull {
            return handler(self.module, i)?(self, i);
        }
        let ty = self.type_of(object)?;
        let pointer = self.accessed(i.operand(0), i.operand(2))?.or_typed(ty);
        let is_relaxed = self.points_to_relaxed(i.operand(0))?;
        let mut scalars = self.scalars(object)?;
        self.relax(ty, is_relaxed, &mut scalars)?;
        self.store(&pointer, &scalars)
    }

    /// Whether the result is a pattern of bits, or an atomic's. Compilers decorate those after their
    /// operands, although the source language gives them full precision.
    fn keeps_bits(&self, i: Instruction<'_>) -> bool {
        use Glsl::*;
        let packs = matches!(
            self.module.glsl_op(i),
            Some(PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16)
        );
        packs || matches!(i.op, Op::Bitcast | Op::BitReverse) || atomic::handler(i.op).is_some()
    }

    fn is_decorated(&self, id: Id) -> bool {
        self.module.has(id, Decoration::RelaxedPrecision)
    }

    fn points_to_relaxed(&mut self, pointer: Id) -> Result<bool> {
        Ok(self.is_decorated(pointer) || self.object(pointer)?.provenance.is_relaxed)
    }

    /// Cuts down the `scalars` of an object: all if `is_relaxed`, and otherwise those of decorated
    /// members. It recurses on types, whose depth is limited.
    fn relax(&mut self, ty: Id, is_relaxed: bool, scalars: &mut [Value]) -> Result<()> {
        if scalars.is_empty() || scalars.len() as u64 != self.types.get(ty)?.scalars {
            return Ok(());
        }
        match self.types.get(ty)?.shape {
            Shape::Scalar(number) if is_relaxed => {
                scalars[0] = self.relax_scalar(ty, number, scalars[0])?;
            }
            Shape::Sequence { kind, element, .. } if !kind.is_held() => {
                let each = self.types.get(element)?.scalars as usize;
                for part in scalars.chunks_mut(each) {
                    self.relax(element, is_relaxed, part)?;
                }
            }
            Shape::Struct(ref members) => {
                for member in 0..members.len() as u32 {
                    let (inner, first) = self.types.part(ty, member)?;
                    let count = self.types.get(inner)?.scalars as usize;
                    let decoration =
                        self.module
                            .member_decoration(ty, member, Decoration::RelaxedPrecision);
                    let part = &mut scalars[first as usize..][..count];
                    self.relax(inner, decoration.is_some(), part)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn relax_scalar(&mut self, ty: Id, number: Number, value: Value) -> Result<Value> {
        const SHORT: Number = Number::Int(16);
        let b = &mut self.b;
        Ok(match number {
            _ if b.ty(value) != Ty::Word => value,
            Number::Float(32) => {
                let rounded = build!(b, RoundToF16(value));
                self.note_relaxing(value, rounded)
            }
            Number::Int(32) => match self.module.definition(ty)?.operand(1) {
                0 => SHORT.narrow(b, value),
                _ => SHORT.widen(b, value, Sign::Signed),
            },
            _ => value,
        })
    }
}
