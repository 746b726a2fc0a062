//! Conversions and bit casts.

use hornito_base::{Result, invalid};
use hornito_ir as ir;
use hornito_ir::{Builder, Ty, Value, Values, build};
use hornito_spirv::{Decoration, Id, Instruction, Op};
use rspirv::spirv::{FPRoundingMode, StorageClass};

use super::address::physical_pointer;
use super::number::{Number, Sign, each, magnitude, resize};
use super::{Handler, Lowering};

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::ConvertFToU => |l, i| l.convert(i, Sign::Unsigned, [ir::Op::FToU32, ir::Op::FToU64]),
        Op::ConvertFToS => |l, i| l.convert(i, Sign::Signed, [ir::Op::FToS32, ir::Op::FToS64]),
        Op::ConvertUToF => |l, i| l.convert(i, Sign::Unsigned, [ir::Op::UToF32, ir::Op::UToF64]),
        Op::ConvertSToF => |l, i| l.convert(i, Sign::Signed, [ir::Op::SToF32, ir::Op::SToF64]),
        Op::UConvert | Op::SConvert => |l, i| {
            let sign = if i.op == Op::SConvert {
                Sign::Signed
            } else {
                Sign::Unsigned
            };
            let values = l.numbers(i.operand(0), sign)?;
            l.define_integers(i, sign, &values)
        },
        Op::FConvert => |l, i| l.convert_float(i),
        Op::QuantizeToF16 => each!(|b, x| quantize(b, x)),
        Op::ConvertPtrToU => |l, i| {
            let (address, _) = l.raw_bits(i.operand(0))?;
            l.define_integers(i, Sign::Unsigned, &address)
        },
        Op::ConvertUToPtr => |l, i| {
            let integer = l.scalar(i.operand(0))?;
            let address = resize(&mut l.b, integer, Ty::Long, Sign::Unsigned);
            let pointer = physical_pointer(&mut l.b, address);
            l.define(i, pointer)
        },
        Op::Bitcast => |l, i| l.bitcast(i),
        _ => return None,
    })
}

/// The nearest value that is zero or a normal 16-bit float.
pub(super) fn quantize(b: &mut Builder, x: Value) -> Value {
    let rounded = build!(b, RoundToF16(x));
    let is_tiny = build!(
        b,
        FLess({ magnitude(b, rounded) }, { b.float(x, 1.0 / 16384.0) })
    );
    build!(b, Select(is_tiny, And(x, 0x8000_0000), rounded))
}

impl Lowering<'_> {
    /// `ops` holds the conversion to 32 bits and the one to 64.
    fn convert(&mut self, i: Instruction<'_>, sign: Sign, ops: [ir::Op; 2]) -> Result<()> {
        let [to_word, to_long] = ops;
        let number = self.types.number(i.result_type)?;
        if let Number::Encoded(encoding) = number {
            return self.convert_to_encoded(i, encoding);
        }
        let is_long = number.bits() == 64;
        self.map_op(i, sign, if is_long { to_long } else { to_word })
    }

    fn convert_float(&mut self, i: Instruction<'_>) -> Result<()> {
        let bits = match self.types.number(i.result_type)? {
            Number::Encoded(encoding) => return self.convert_to_encoded(i, encoding),
            number => number.bits(),
        };
        let truncates = self.module.decoration(i.result, Decoration::FPRoundingMode)
            == Some(FPRoundingMode::RTZ as u32);
        let values = self.zip(i, Sign::Unsigned, |b, [x]| {
            let nearest = match (b.ty(x), bits) {
                (Ty::Long, 16) => build!(b, F64ToF16(x)),
                (_, 16) => build!(b, F32ToF16(x)),
                (Ty::Long, 32) => build!(b, F64ToF32(x)),
                (Ty::Word, 64) => return build!(b, F32ToF64(x)),
                _ => return x,
            };
            if !truncates {
                return nearest;
            }
            let back = Number::Float(bits as u8).widen(b, nearest, Sign::Unsigned);
            let back = if b.ty(x) == Ty::Long {
                build!(b, F32ToF64(back))
            } else {
                back
            };
            let grew = build!(b, FLess({ magnitude(b, x) }, { magnitude(b, back) }));
            build!(b, Select(grew, ISub(nearest, 1), nearest))
        })?;
        self.define(i, values)
    }

    fn is_physical_pointer(&self, ty: Id) -> bool {
        matches!(
            self.types.pointer(ty),
            Ok((StorageClass::PhysicalStorageBuffer, _))
        )
    }

    /// The components of a number or of a physical pointer, and the width of each.
    fn raw_bits(&mut self, id: Id) -> Result<(Values, u32)> {
        if self.is_physical_pointer(self.type_of(id)?) {
            let [_, _, address] = self.array(id)?;
            return Ok((Values::from_slice(&[address]), 64));
        }
        // Taichi declares the minimum of two doubles to be a float. What it computes is a double.
        let bits = self.number_of(id)?.bits();
        let scalars = self.scalars(id)?;
        let bits = if self.b.function.is_wide(&scalars) {
            64
        } else {
            bits
        };
        Ok((scalars, bits))
    }

    fn bitcast(&mut self, i: Instruction<'_>) -> Result<()> {
        if self.types.pointer(i.result_type).is_ok() && !self.is_physical_pointer(i.result_type) {
            self.pointer(i.operand(0))?;
            let object = self.object(i.operand(0))?.clone();
            return self.define_object(i, object);
        }
        let (values, from) = self.raw_bits(i.operand(0))?;
        if !self.is_physical_pointer(i.result_type) {
            let values = regroup(
                &mut self.b,
                values,
                from,
                self.types.number(i.result_type)?.bits(),
            );
            return self.define(i, values);
        }
        let [address] = regroup(&mut self.b, values, from, 64)[..] else {
            return Err(invalid!("a pointer is 64 bits wide"));
        };
        let pointer = physical_pointer(&mut self.b, address);
        self.define(i, pointer)
    }
}

/// Reads components of `from` bits as components of `to` bits, lowest bits first.
pub(super) fn regroup(b: &mut Builder, values: Values, from: u32, to: u32) -> Values {
    let fields = (from.max(to) / from.min(to)) as usize;
    match (from, to) {
        _ if from == to => values,
        (64, _) => {
            let words = values
                .into_iter()
                .flat_map(|x| [build!(b, Low(x)), build!(b, High(x))])
                .collect();
            regroup(b, words, 32, to)
        }
        (_, 64) => {
            let words = regroup(b, values, from, 32);
            words
                .as_chunks()
                .0
                .iter()
                .map(|&[low, high]| build!(b, Pack(low, high)))
                .collect()
        }
        _ if from > to => {
            let positions = values
                .into_iter()
                .flat_map(|x| (0..fields as u32).map(move |index| (x, index * to)));
            positions
                .map(|(x, at)| build!(b, UBits(x, { b.word(at) }, { b.word(to) })))
                .collect()
        }
        _ => values
            .chunks_exact(fields)
            .map(|group| join(b, group, from))
            .collect(),
    }
}

fn join(b: &mut Builder, fields: &[Value], bits: u32) -> Value {
    let zero = b.word(0);
    fields.iter().zip(0..).fold(zero, |word, (&field, index)| {
        build!(b, Or(word, Shl(field, { b.word(index * bits) })))
    })
}
