//! The `GLSL.std.450` instruction set.

use std::f64::consts::PI;

use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{Builder, Op, Ty, Value, Values, build};
use hornito_spirv::Instruction;
use rspirv::spirv::{FPFastMathMode, GlslStd450Op as Glsl};

use super::convert::regroup;
use super::matrix::dot;
use super::number::{Number, Sign, each, magnitude, negate, sign_bit};
use super::{Handler, Lowering};

pub(super) fn handler(number: u32) -> Result<Handler> {
    match Glsl::from_u32(number) {
        Some(op) if extended(op).is_none() => {
            Err(unsupported!("the GLSL.std.450 instruction {op:?}"))
        }
        Some(_) => Ok(|l, i| {
            Glsl::from_u32(i.operand(1))
                .and_then(extended)
                .map_or(Ok(()), |lower| lower(l, i.skip(2)))
        }),
        None => Err(unsupported!(
            "the unknown GLSL.std.450 instruction {number}"
        )),
    }
}

/// The handlers here see an instruction without its set and number.
fn extended(op: Glsl) -> Option<Handler> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => each!(RoundEven),
        Glsl::Trunc => each!(Trunc),
        Glsl::Floor => each!(Floor),
        Glsl::Ceil => each!(Ceil),
        Glsl::Fract => each!(|b, x| build!(b, FSub(x, Floor(x)))),
        Glsl::FAbs => each!(|b, x| magnitude(b, x)),
        Glsl::SAbs => each!(signed, SAbs),
        Glsl::FSign => each!(|b, x| {
            let unit = build!(b, Or(And(x, { sign_bit(b, x) }), { b.float(x, 1.0) }));
            build!(
                b,
                Select(FLess({ b.float(x, 0.0) }, { magnitude(b, x) }), unit, {
                    b.float(x, 0.0)
                })
            )
        }),
        Glsl::SSign => each!(signed, |b, x| build!(
            b,
            SMax(SMin(x, { b.int(x, 1) }), { b.int(x, -1) })
        )),
        Glsl::Radians => |l, i| l.scale_angle(i, PI / 180.0),
        Glsl::Degrees => |l, i| l.scale_angle(i, 180.0 / PI),
        Glsl::Sin => each!(Sin),
        Glsl::Cos => each!(Cos),
        Glsl::Tan => each!(|b, x| build!(b, FDiv(Sin(x), Cos(x)))),
        Glsl::Asin => each!(|b, x| build!(b, Atan2(x, { other_side(b, x) }))),
        Glsl::Acos => each!(|b, x| build!(b, Atan2({ other_side(b, x) }, x))),
        Glsl::Atan => each!(|b, x| build!(b, Atan2(x, { b.float(x, 1.0) }))),
        Glsl::Atan2 => each!(Atan2),
        Glsl::Sinh => each!(Sinh),
        Glsl::Cosh => each!(|b, x| build!(
            b,
            FMul(FAdd(Exp(x), Exp({ negate(b, x) })), { b.float(x, 0.5) })
        )),
        Glsl::Tanh => each!(Tanh),
        Glsl::Asinh => each!(Asinh),
        Glsl::Acosh => each!(Acosh),
        Glsl::Atanh => each!(Atanh),
        Glsl::Pow => each!(|b, x, y| power(b, x, y)),
        Glsl::Exp => each!(Exp),
        Glsl::Log => each!(Log),
        Glsl::Exp2 => each!(Exp2),
        Glsl::Log2 => each!(Log2),
        Glsl::Sqrt => each!(Sqrt),
        Glsl::InverseSqrt => each!(InverseSqrt),

        Glsl::FMin | Glsl::NMin => |l, i| l.extreme(i, &[Op::FMin]),
        Glsl::FMax | Glsl::NMax => |l, i| l.extreme(i, &[Op::FMax]),
        Glsl::UMin => each!(UMin),
        Glsl::UMax => each!(UMax),
        Glsl::SMin => each!(signed, SMin),
        Glsl::SMax => each!(signed, SMax),
        Glsl::FClamp | Glsl::NClamp => |l, i| l.extreme(i, &[Op::FMax, Op::FMin]),
        Glsl::UClamp => each!(|b, x, low, high| build!(b, UMin(UMax(x, low), high))),
        Glsl::SClamp => each!(signed, |b, x, low, high| build!(
            b,
            SMin(SMax(x, low), high)
        )),
        Glsl::FMix => {
            each!(|b, x, y, a| build!(b, FMulAdd(y, a, FMul(x, FSub({ b.float(a, 1.0) }, a)))))
        }
        Glsl::Step => each!(|b, edge, x| build!(
            b,
            Select(FLess(x, edge), { b.float(x, 0.0) }, { b.float(x, 1.0) })
        )),
        Glsl::SmoothStep => each!(|b, low, high, x| {
            let t = build!(b, FDiv(FSub(x, low), FSub(high, low)));
            let t = clamp(b, t, 0.0);
            build!(
                b,
                FMul(
                    FMul(t, t),
                    FMulAdd(t, { b.float(t, -2.0) }, { b.float(t, 3.0) })
                )
            )
        }),
        Glsl::Fma => each!(FMulAdd),
        Glsl::Ldexp => each!(signed, |b, x, exponent| build!(
            b,
            Ldexp(x, { clamp_to_word(b, exponent) })
        )),
        Glsl::Modf | Glsl::ModfStruct => |l, i| {
            let whole = l.zip(i, Sign::Unsigned, |b, [x]| build!(b, Trunc(x)))?;
            let fraction = l.zip(i, Sign::Unsigned, |b, [x]| {
                let is_whole = build!(b, FEqual(x, Trunc(x)));
                build!(
                    b,
                    Select(is_whole, And(x, { sign_bit(b, x) }), FSub(x, Trunc(x)))
                )
            })?;
            l.define_pair(i, fraction, whole)
        },
        Glsl::Frexp | Glsl::FrexpStruct => |l, i| {
            let significand = l.zip(i, Sign::Unsigned, |b, [x]| build!(b, Significand(x)))?;
            let exponent = l.zip(i, Sign::Unsigned, |b, [x]| build!(b, Exponent(x)))?;
            l.define_pair(i, significand, exponent)
        },
        Glsl::FindILsb => |l, i| l.find_bit(i, Sign::Unsigned, Op::LowestBit),
        Glsl::FindUMsb => |l, i| l.find_bit(i, Sign::Unsigned, Op::HighestBit),
        Glsl::FindSMsb => |l, i| l.find_bit(i, Sign::Signed, Op::HighestBit),

        Glsl::PackSnorm4x8 => |l, i| l.pack(i, 8, Sign::Signed),
        Glsl::PackUnorm4x8 => |l, i| l.pack(i, 8, Sign::Unsigned),
        Glsl::PackSnorm2x16 => |l, i| l.pack(i, 16, Sign::Signed),
        Glsl::PackUnorm2x16 => |l, i| l.pack(i, 16, Sign::Unsigned),
        Glsl::UnpackSnorm4x8 => |l, i| l.unpack(i, 8, Sign::Signed),
        Glsl::UnpackUnorm4x8 => |l, i| l.unpack(i, 8, Sign::Unsigned),
        Glsl::UnpackSnorm2x16 => |l, i| l.unpack(i, 16, Sign::Signed),
        Glsl::UnpackUnorm2x16 => |l, i| l.unpack(i, 16, Sign::Unsigned),
        Glsl::PackHalf2x16 => |l, i| {
            l.whole(i, |b, [v]| {
                let halves = v.iter().map(|&x| build!(b, F32ToF16(x))).collect();
                regroup(b, halves, 16, 32)
            })
        },
        Glsl::UnpackHalf2x16 => |l, i| {
            l.whole(i, |b, [v]| {
                regroup(b, v, 32, 16)
                    .iter()
                    .map(|&x| build!(b, F16ToF32(x)))
                    .collect()
            })
        },
        Glsl::PackDouble2x32 => |l, i| l.whole(i, |b, [v]| regroup(b, v, 32, 64)),
        Glsl::UnpackDouble2x32 => |l, i| l.whole(i, |b, [v]| regroup(b, v, 64, 32)),

        Glsl::Length => |l, i| l.whole(i, |b, [v]| length(b, &v)),
        Glsl::Distance => |l, i| {
            l.whole(i, |b, [u, v]| {
                let difference: Values = u
                    .into_iter()
                    .zip(v)
                    .map(|(x, y)| build!(b, FSub(x, y)))
                    .collect();
                length(b, &difference)
            })
        },
        Glsl::Normalize => |l, i| {
            l.whole(i, |b, [v]| {
                let scale = build!(b, InverseSqrt({ inner(b, &v, &v) }));
                v.into_iter().map(|x| build!(b, FMul(x, scale))).collect()
            })
        },
        Glsl::Cross => |l, i| {
            l.whole(i, |b, [u, v]| {
                let at = |vector: &Values, index: usize| vector[index % vector.len()];
                let term = |b: &mut Builder, j, k| build!(b, FMul({ at(&u, j) }, { at(&v, k) }));
                (0..3)
                    .map(|k| {
                        build!(
                            b,
                            FSub({ term(b, k + 1, k + 2) }, { term(b, k + 2, k + 1) })
                        )
                    })
                    .collect()
            })
        },
        Glsl::FaceForward => |l, i| {
            l.whole(i, |b, [normal, incident, reference]| {
                let faces = build!(
                    b,
                    FLess({ inner(b, &reference, &incident) }, {
                        b.float(normal[0], 0.0)
                    })
                );
                normal
                    .into_iter()
                    .map(|n| build!(b, Select(faces, n, { negate(b, n) })))
                    .collect()
            })
        },
        Glsl::Reflect => |l, i| {
            l.whole(i, |b, [incident, normal]| {
                let cosine = inner(b, &normal, &incident);
                let twice = build!(b, FAdd(cosine, cosine));
                incident
                    .into_iter()
                    .zip(normal)
                    .map(|(x, n)| build!(b, FNegMulAdd(twice, n, x)))
                    .collect()
            })
        },
        Glsl::Refract => |l, i| l.whole(i, refract),
        Glsl::Determinant => |l, i| {
            let determinant = l.square_matrix(i.operand(0))?.determinant(&mut l.b);
            l.define_numbers(i, [determinant])
        },
        Glsl::MatrixInverse => |l, i| {
            let inverse = l.square_matrix(i.operand(0))?.inverse(&mut l.b);
            l.define_numbers(i, inverse)
        },
        Glsl::IMix
        | Glsl::InterpolateAtCentroid
        | Glsl::InterpolateAtSample
        | Glsl::InterpolateAtOffset => {
            return None;
        }
    })
}

/// `sqrt(1 - x * x)`.
fn other_side(b: &mut Builder, x: Value) -> Value {
    build!(b, Sqrt(FNegMulAdd(x, x, { b.float(x, 1.0) })))
}

/// GPU compilers multiply out small constant powers, and shaders rely on that to square negative
/// numbers.
fn power(b: &mut Builder, x: Value, y: Value) -> Value {
    match b
        .function
        .constant(y)
        .map(|bits| f32::from_bits(bits as u32))
    {
        Some(1.0) => x,
        Some(2.0) => build!(b, FMul(x, x)),
        Some(3.0) => build!(b, FMul(FMul(x, x), x)),
        Some(4.0) => build!(b, FMul(FMul(x, x), FMul(x, x))),
        _ => build!(b, Pow(x, y)),
    }
}

/// Clamps between `low` and 1.
fn clamp(b: &mut Builder, x: Value, low: f64) -> Value {
    build!(b, FMin(FMax(x, { b.float(x, low) }), { b.float(x, 1.0) }))
}

fn clamp_to_word(b: &mut Builder, signed: Value) -> Value {
    if b.ty(signed) != Ty::Long {
        return signed;
    }
    build!(
        b,
        Low(SMin(SMax(signed, { b.int(signed, i32::MIN.into()) }), {
            b.int(signed, i32::MAX.into())
        }))
    )
}

fn inner(b: &mut Builder, u: &[Value], v: &[Value]) -> Value {
    dot(b, u.iter().copied().zip(v.iter().copied()), true)
}

fn length(b: &mut Builder, v: &[Value]) -> Values {
    Values::from_slice(&[if let &[x] = v {
        magnitude(b, x)
    } else {
        build!(b, Sqrt({ inner(b, v, v) }))
    }])
}

fn refract(b: &mut Builder, [incident, normal, eta]: [Values; 3]) -> Values {
    let cosine = inner(b, &normal, &incident);
    let eta = match (b.ty(eta[0]), b.ty(cosine)) {
        (Ty::Word, Ty::Long) => build!(b, F32ToF64({ eta[0] })),
        _ => eta[0],
    };
    let zero = b.float(cosine, 0.0);
    let one = b.float(cosine, 1.0);
    let k = build!(
        b,
        FNegMulAdd(FMul(eta, eta), FNegMulAdd(cosine, cosine, one), one)
    );
    let is_reflected = build!(b, FLess(k, zero));
    let scale = build!(b, FMulAdd(eta, cosine, Sqrt(k)));
    let component = |(x, n)| {
        build!(
            b,
            Select(is_reflected, zero, FNegMulAdd(scale, n, FMul(eta, x)))
        )
    };
    incident.into_iter().zip(normal).map(component).collect()
}

/// The integer that stands for 1 in a normalised field.
fn unit(b: &mut Builder, bits: u32, sign: Sign) -> Value {
    b.word((((1u32 << (bits - u32::from(sign == Sign::Signed))) - 1) as f32).to_bits())
}

impl Lowering<'_> {
    /// Vulkan's formula rounds `factor` to the operand's type before it multiplies.
    fn scale_angle(&mut self, i: Instruction<'_>, factor: f64) -> Result<()> {
        let number = self.types.number(i.result_type)?;
        let products = self.zip(i, Sign::Unsigned, |b, [angle]| {
            let factor = b.float(angle, factor);
            let rounded = number.narrow(b, factor);
            let factor = number.widen(b, rounded, Sign::Unsigned);
            build!(b, FMul(angle, factor))
        })?;
        self.define_numbers(i, products)
    }

    /// Limits the first operand by each of the others in turn, with a minimum or a maximum.
    fn extreme(&mut self, i: Instruction<'_>, ops: &[Op]) -> Result<()> {
        let orders_zeros = !self.allows(i, FPFastMathMode::NSZ);
        let limit = |b: &mut Builder, op: Op, x: Value, y: Value| {
            let extreme = b.op(op, &[x, y]);
            if !orders_zeros {
                return extreme;
            }
            // Equal floats differ at most in the sign of a zero.
            let tie = b.op(if op == Op::FMin { Op::Or } else { Op::And }, &[x, y]);
            build!(b, Select(FEqual(x, y), tie, extreme))
        };
        let values = match *ops {
            [first, second] => self.zip(i, Sign::Unsigned, |b, [x, y, z]| {
                let limited = limit(b, first, x, y);
                limit(b, second, limited, z)
            }),
            _ => self.zip(i, Sign::Unsigned, |b, [x, y]| limit(b, ops[0], x, y)),
        }?;
        self.define_numbers(i, values)
    }

    /// Lowers an instruction that works on whole vectors.
    fn whole<const N: usize>(
        &mut self,
        i: Instruction<'_>,
        f: fn(&mut Builder, [Values; N]) -> Values,
    ) -> Result<()> {
        let operands = (0..N)
            .map(|index| self.floats(i.operand(index)))
            .collect::<Result<Vec<_>>>()?;
        let values = f(
            &mut self.b,
            operands
                .try_into()
                .map_err(|_| invalid!("an operand is missing"))?,
        );
        self.define_numbers(i, values)
    }

    /// Yields two results: as a struct, or else with the second stored through a pointer operand.
    fn define_pair(&mut self, i: Instruction<'_>, first: Values, second: Values) -> Result<()> {
        let pointer = i.operands.get(1).copied();
        let second_type = match pointer {
            Some(pointer) => self.types.pointee(self.type_of(pointer)?)?,
            None => self.types.part(i.result_type, 1)?.0,
        };
        let first_number = self.number_of(i.operand(0))?;
        let number = self.types.number(second_type)?;
        let b = &mut self.b;
        let mut first: Values = first
            .into_iter()
            .map(|value| first_number.narrow(b, value))
            .collect();
        let finish = |value| {
            let value = super::number::resize(b, value, number.ty(), Sign::Signed);
            number.narrow(b, value)
        };
        let second: Values = second.into_iter().map(finish).collect();
        match pointer {
            Some(pointer) => {
                let pointer = self.pointer(pointer)?;
                self.store(&pointer, &second)?;
            }
            None => first.extend(second),
        }
        self.define(i, first)
    }

    fn find_bit(&mut self, i: Instruction<'_>, sign: Sign, op: Op) -> Result<()> {
        let positions = self.zip(i, sign, |b, [x]| {
            // The highest bit of a signed number is the highest that differs from its sign.
            let x = if sign == Sign::Signed {
                build!(b, Xor(x, SShr(x, { b.word(b.ty(x).bits() - 1) })))
            } else {
                x
            };
            b.op(op, &[x])
        })?;
        self.define_integers(i, Sign::Signed, &positions)
    }

    fn pack(&mut self, i: Instruction<'_>, bits: u32, sign: Sign) -> Result<()> {
        let fields = self.zip(i, sign, |b, [x]| {
            let clamped = clamp(b, x, if sign == Sign::Signed { -1.0 } else { 0.0 });
            let field = build!(b, FToS32(RoundEven(FMul(clamped, { unit(b, bits, sign) }))));
            Number::Int(bits as u8).narrow(b, field)
        })?;
        let packed = regroup(&mut self.b, fields, bits, 32);
        self.define(i, packed)
    }

    fn unpack(&mut self, i: Instruction<'_>, bits: u32, sign: Sign) -> Result<()> {
        let packed = self.scalars(i.operand(0))?;
        let b = &mut self.b;
        let fields = regroup(b, packed, 32, bits);
        let scale = |field| {
            let x = build!(
                b,
                FDiv(SToF32({ Number::Int(bits as u8).widen(b, field, sign) }), {
                    unit(b, bits, sign)
                })
            );
            if sign == Sign::Signed {
                build!(b, FMax(x, { b.float(x, -1.0) }))
            } else {
                x
            }
        };
        let values = fields.into_iter().map(scale).collect();
        self.define(i, values)
    }
}
