//! Conversions of `bfloat16` and the 8-bit floats, built from ordinary ops.
//!
//! Such a value is held as its bits, and computed with as a 32-bit float. No step here makes or
//! reads a 32-bit denormal with a float op, so the processor's mode changes no result.

use hornito_base::Result;
use hornito_base::encoding::Encoding;
use hornito_ir::{self as ir, Builder, Ty, Value, Values, build};
use hornito_spirv::{Decoration, Instruction, Op};
use rspirv::spirv::FPRoundingMode;

use super::Lowering;
use super::number::{Sign, magnitude};

const SINGLE_FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const SINGLE_BIAS: u32 = 127;
const SINGLE_INFINITY: u32 = f32::INFINITY.to_bits();

/// How a value that the encoding lacks is converted. The default is to the nearest, ties to even.
#[derive(Clone, Copy, Default)]
pub(super) struct Rounding {
    /// Towards zero.
    truncates: bool,
    /// What is too large, infinity included, becomes the largest finite value.
    saturates: bool,
}

/// The 32-bit float that `bits` stand for.
pub(super) fn decode(b: &mut Builder, encoding: Encoding, bits: Value) -> Value {
    match encoding {
        Encoding::BFloat16 => build!(b, Shl(bits, 16)),
        Encoding::E5M2 => build!(b, F16ToF32(Shl(bits, 8))),
        Encoding::E4M3 => {
            // In a 16-bit float, whose bias is 8 more, the same fields give a 256th of the value.
            let size = build!(b, And(bits, 0x7f));
            let half = build!(b, Or(Shl(And(bits, 0x80), 8), Shl(size, 7)));
            let half = build!(b, Select(IEqual(size, 0x7f), Or(half, 0x4000), half));
            build!(b, FMul(F16ToF32(half), { b.word(256f32.to_bits()) }))
        }
    }
}

/// The bits that stand for the 32-bit float `x`.
pub(super) fn encode(b: &mut Builder, encoding: Encoding, x: Value, rounding: Rounding) -> Value {
    let size = magnitude(b, x);
    let infinity = b.word(SINGLE_INFINITY);
    let largest = b.word(encoding.overflow() - 1);
    let overflow = b.word(encoding.overflow());
    let most = match rounding {
        Rounding {
            saturates: true, ..
        } => largest,
        Rounding {
            truncates: true, ..
        } => build!(b, Select(ULess(size, infinity), largest, overflow)),
        _ => overflow,
    };
    let rounded = round_magnitude(b, encoding, size, rounding);
    let nan = b.word(encoding.nan());
    let bits = build!(b, Select(ULess(infinity, size), nan, UMin(rounded, most)));
    let sign = build!(b, Shl(UShr(x, 31), { b.word(encoding.bits() - 1) }));
    build!(
        b,
        And(Or(sign, bits), { b.word(2 * encoding.sign_bit() - 1) })
    )
}

/// The exponent and the fraction for the positive float `size`. They may be past the largest.
fn round_magnitude(b: &mut Builder, encoding: Encoding, size: Value, rounding: Rounding) -> Value {
    let dropped = SINGLE_FRACTION_BITS - encoding.fraction_bits();
    let shift = b.word(dropped);
    let extra_bias = SINGLE_BIAS - encoding.bias();
    let mut moved = build!(
        b,
        ISub(size, { b.word(extra_bias << SINGLE_FRACTION_BITS) })
    );
    if !rounding.truncates {
        // A carry out of the fraction goes into the exponent, as it should.
        let below_half = b.word((1 << (dropped - 1)) - 1);
        moved = build!(b, IAdd(IAdd(moved, below_half), And(UShr(size, shift), 1)));
    }
    let normal = build!(b, UShr(moved, shift));
    if extra_bias == 0 {
        return normal;
    }
    // A denormal is a whole number of the least one.
    let scale = b.float(size, encoding.decode(1).recip());
    let whole = if rounding.truncates {
        ir::Op::Trunc
    } else {
        ir::Op::RoundEven
    };
    let units = build!(b, FMul(size, scale));
    let denormal = build!(b, FToS32({ b.op(whole, &[units]) }));
    let least_normal = b.word((extra_bias + 1) << SINGLE_FRACTION_BITS);
    build!(b, Select(ULess(size, least_normal), denormal, normal))
}

/// Narrows a double so that a second rounding, to fewer bits, gives what one rounding would.
fn round_to_odd(b: &mut Builder, double: Value) -> Value {
    const KEPT: u32 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);
    let low = build!(b, Low(double));
    let dropped = build!(b, And(low, { b.word(KEPT - 1) }));
    let sticky = build!(b, Select(IEqual(dropped, 0), 0, { b.word(KEPT) }));
    build!(
        b,
        F64ToF32(Pack(Or(Xor(low, dropped), sticky), High(double)))
    )
}

impl Lowering<'_> {
    /// `OpFConvert`, `OpConvertSToF` or `OpConvertUToF`, with a result of this encoding.
    pub(super) fn convert_to_encoded(
        &mut self,
        i: Instruction<'_>,
        encoding: Encoding,
    ) -> Result<()> {
        let mode = self.module.decoration(i.result, Decoration::FPRoundingMode);
        let saturation = Decoration::SaturatedToLargestFloat8NormalConversionEXT;
        let rounding = Rounding {
            // SPIR-V lets a device round a `bfloat16` towards zero.
            truncates: mode == Some(FPRoundingMode::RTZ as u32)
                || mode.is_none() && encoding == Encoding::BFloat16 && self.worst.is_some(),
            saturates: self.module.has(i.result, saturation),
        };
        let sign = if i.op == Op::ConvertSToF {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        let values: Values = self.zip(i, sign, |b, [x]| {
            let single = match (i.op, b.ty(x)) {
                (Op::ConvertSToF, _) => build!(b, SToF32(x)),
                (Op::ConvertUToF, _) => build!(b, UToF32(x)),
                // SPIR-V defines this one by way of a 32-bit float.
                (_, Ty::Long) if encoding == Encoding::BFloat16 => build!(b, F64ToF32(x)),
                (_, Ty::Long) => round_to_odd(b, x),
                _ => x,
            };
            encode(b, encoding, single, rounding)
        })?;
        self.define(i, values)
    }
}
