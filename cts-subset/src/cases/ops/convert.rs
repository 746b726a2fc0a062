//! Conversions, bitcasts, and packing.

use super::Expect::{self, Float as Exactly, Int, Within};
use super::{FLOAT_WIDTHS, INT_WIDTHS, Op, Type, types};
use crate::harness::Scalar::{self, Float, Sint, Uint};
use crate::harness::Value;

/// Edge values, and the neighbours of each type's limits and rounding ties.
fn boundaries(_: usize, ty: Scalar) -> Vec<Value> {
    let powers = [7, 8, 11, 15, 16, 24, 25, 31, 32, 53, 54, 62, 63, 64];
    let mut centres = Vec::new();
    for digits in [11, 24, 53] {
        if ty.is_float() {
            centres.extend(types::both_signs(
                ty,
                &[1.0, 3.0].map(|odd| 1.0 + odd * 2f64.powi(-digits)),
            ));
        } else {
            let ties = [digits, ty.width() as i32 - 2, ty.width() as i32 - 1]
                .into_iter()
                .filter(|&top| top >= digits);
            centres.extend(
                ties.flat_map(|top| [1, 3].map(|odd| ty.wrap(1 << top | odd << (top - digits)))),
            );
        }
    }
    centres.extend(types::both_signs(ty, &powers.map(|power| 2f64.powi(power))));
    centres.extend(types::both_signs(
        ty,
        &[
            0.99, 127.5, 255.5, 65504.0, 65520.0, 1e-5, 1e-7, 1e-40, 1e39,
        ],
    ));
    let around = centres
        .iter()
        .flat_map(|centre| [!0, 0, 1].map(|step| ty.wrap(centre.bits.wrapping_add(step))));
    around
        .filter(|value| !ty.is_float() || !value.float().is_nan())
        .chain(types::edge_values(ty))
        .collect()
}

fn int_to_float(x: i128, to: Scalar) -> Option<Expect> {
    // Going through a double would round a 64-bit integer twice.
    let x = if to == Float(32) {
        (x as f32).into()
    } else {
        x as f64
    };
    (x.abs() <= to.largest_finite()).then_some(Exactly(x))
}

fn float_to_int(x: Value, range: std::ops::Range<i128>) -> Option<Expect> {
    (x.float().is_finite() && range.contains(&(x.float() as i128))).then(|| Int(x.float() as i128))
}

fn conversions() -> Vec<Op> {
    let mut ops = Vec::new();
    for from in INT_WIDTHS {
        for to in INT_WIDTHS.into_iter().filter(|&to| to != from) {
            ops.push(Op::scalar("UConvert", &[Uint(from)], Uint(to), |x| {
                Some(Int(x[0].unsigned()))
            }));
            ops.push(Op::scalar("SConvert", &[Sint(from)], Sint(to), |x| {
                Some(Int(x[0].signed()))
            }));
        }
    }
    for float in FLOAT_WIDTHS.map(Float) {
        for to in FLOAT_WIDTHS
            .map(Float)
            .into_iter()
            .filter(|&to| to != float)
        {
            ops.push(Op::scalar("FConvert", &[float], to, |x| {
                Some(Exactly(x[0].float()))
            }));
        }
        for width in INT_WIDTHS {
            let half = 1 << (width - 1);
            ops.push(Op::scalar("ConvertUToF", &[Uint(width)], float, move |x| {
                int_to_float(x[0].unsigned(), float)
            }));
            ops.push(Op::scalar("ConvertSToF", &[Sint(width)], float, move |x| {
                int_to_float(x[0].signed(), float)
            }));
            ops.push(Op::scalar("ConvertFToU", &[float], Uint(width), move |x| {
                float_to_int(x[0], 0..2 * half)
            }));
            ops.push(Op::scalar("ConvertFToS", &[float], Sint(width), move |x| {
                float_to_int(x[0], -half..half)
            }));
        }
    }
    ops.push(Op::scalar("QuantizeToF16", &[Float(32)], Float(32), |x| {
        let x = x[0].float();
        let half = Float(16);
        match x.abs() {
            size if size < half.smallest_normal() => Some(Within(0.0, 0.0)).filter(|_| size < 6e-5),
            size if size <= half.largest_finite() => Some(Within(
                half.quantize(x, f64::floor),
                half.quantize(x, f64::ceil),
            )),
            size if size < 65536.0 => None,
            _ => Some(Exactly(x * f64::INFINITY)),
        }
    }));
    ops.into_iter().map(|op| op.over(boundaries)).collect()
}

/// An instruction that keeps the bits, with the first component lowest. The bits of a NaN may
/// change.
fn reinterpretation(name: &str, from: Type, to: Type) -> Op {
    let scalars = to.scalars();
    Op::new(name, [from], to, move |x| {
        let bytes: Vec<u8> = x.iter().flat_map(|x| x.bytes()).collect();
        let result = scalars[0].decode(&bytes);
        let has_nan = x
            .iter()
            .chain(&result)
            .any(|x| x.ty.is_float() && x.float().is_nan());
        (!has_nan).then(|| result.iter().map(|x| Int(x.unsigned())).collect())
    })
}

fn bitcasts() -> Vec<Op> {
    let pairs = [
        ((Uint(16), 1), (Float(16), 1)),
        ((Sint(32), 1), (Float(32), 1)),
        ((Uint(64), 1), (Float(64), 1)),
        ((Uint(32), 3), (Sint(32), 3)),
        ((Uint(8), 2), (Uint(16), 1)),
        ((Sint(8), 4), (Uint(32), 1)),
        ((Uint(8), 4), (Float(16), 2)),
        ((Float(16), 2), (Uint(32), 1)),
        ((Sint(16), 4), (Uint(64), 1)),
        ((Uint(16), 4), (Float(32), 2)),
        ((Uint(32), 2), (Uint(64), 1)),
        ((Uint(32), 4), (Float(64), 2)),
    ];
    let vector = |(scalar, count)| Type::vector(scalar, count);
    let both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    let mut ops: Vec<Op> = both_ways
        .map(|(from, to)| reinterpretation("Bitcast", vector(from), vector(to)))
        .collect();
    ops.push(reinterpretation(
        "glsl.PackDouble2x32",
        Type::Vector(Uint(32), 2),
        Float(64).into(),
    ));
    ops.push(reinterpretation(
        "glsl.UnpackDouble2x32",
        Float(64).into(),
        Type::Vector(Uint(32), 2),
    ));
    ops
}

/// `Pack` and `Unpack` of one format, given how a field is encoded (where that is certain) and
/// decoded.
fn packing(
    format: &str,
    field: Scalar,
    encode: fn(f64, Scalar) -> Option<Value>,
    decode: fn(Value) -> Option<Expect>,
) -> [Op; 2] {
    let width = field.width();
    let vector = Type::Vector(Float(32), 32 / width as usize);
    let pack = Op::new(
        &format!("glsl.Pack{format}"),
        [vector.clone()],
        Uint(32),
        move |x| {
            let word = x.iter().rev().try_fold(0, |word, x| {
                Some(word << width | encode(x.float(), field)?.unsigned())
            })?;
            Some(vec![Int(word)])
        },
    );
    let unpack = Op::new(
        &format!("glsl.Unpack{format}"),
        [Uint(32)],
        vector,
        move |x| {
            (0..32 / width)
                .map(|i| decode(field.wrap(x[0].bits >> (i * width))))
                .collect()
        },
    );
    [
        pack.over(|_, ty| {
            types::both_signs(
                ty,
                &[0.0, 0.003, 0.125, 0.2, 0.25, 0.75, 0.999, 1.0, 1.5, 2048.0],
            )
        }),
        unpack,
    ]
}

fn packings() -> Vec<Op> {
    fn scale(field: Scalar) -> f64 {
        f64::from((1 << (field.width() - u32::from(matches!(field, Sint(_))))) - 1)
    }
    let encode = |x: f64, field| {
        let scaled = x.clamp(if matches!(field, Sint(_)) { -1.0 } else { 0.0 }, 1.0) * scale(field);
        ((scaled.fract().abs() - 0.5).abs() > 0.01).then(|| field.number(scaled.round()))
    };
    let decode = |field: Value| {
        let x = (field.integer() as f64 / scale(field.ty)).max(-1.0);
        let error = 2.5 * Float(32).ulp(x);
        Some(if x == 0.0 {
            Exactly(0.0)
        } else {
            Within(x - error, x + error)
        })
    };
    let exact_half = |x, field: Scalar| Some(field.number(x)).filter(|half| half.float() == x);
    let normal_half = |half: Value| {
        (half.float().is_finite() && !half.is_denormal()).then(|| Exactly(half.float()))
    };
    let formats = [
        ("Unorm4x8", Uint(8)),
        ("Snorm4x8", Sint(8)),
        ("Unorm2x16", Uint(16)),
        ("Snorm2x16", Sint(16)),
    ];
    let normalized = formats
        .into_iter()
        .flat_map(|(format, field)| packing(format, field, encode, decode));
    normalized
        .chain(packing("Half2x16", Float(16), exact_half, normal_half))
        .collect()
}

pub fn ops() -> Vec<Op> {
    [conversions(), bitcasts(), packings()].concat()
}
