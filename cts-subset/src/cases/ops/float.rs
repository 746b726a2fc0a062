//! Float instructions that have one right result. They run in the modes that round to nearest even
//! and keep signed zeros, infinities and NaNs.

use std::cmp::Ordering;

use super::Expect::{self, Float as Exactly, Int, Within};
use super::{FLOAT_WIDTHS, Op, Type, types};
use crate::harness::Scalar::{self, Bool, Float, Sint};
use crate::harness::Value;

type Model = fn(&[f64]) -> Option<Expect>;

/// Each row has the instruction, its number of operands and its model.
///
/// The models compute in doubles. A double has over twice the digits of the narrower types, so
/// rounding its result once more gives their correct result.
const EXACT: &[(&str, usize, Model)] = &[
    ("FNegate", 1, |x| Some(Exactly(-x[0]))),
    ("FAdd", 2, |x| Some(Exactly(x[0] + x[1]))),
    ("FSub", 2, |x| Some(Exactly(x[0] - x[1]))),
    ("FMul", 2, |x| Some(Exactly(x[0] * x[1]))),
    ("glsl.FAbs", 1, |x| ordered(x, x[0].abs())),
    ("glsl.FSign", 1, |x| {
        ordered(x, if x[0] == 0.0 { 0.0 } else { x[0].signum() })
    }),
    ("glsl.Floor", 1, |x| ordered(x, x[0].floor())),
    ("glsl.Ceil", 1, |x| ordered(x, x[0].ceil())),
    ("glsl.Trunc", 1, |x| ordered(x, x[0].trunc())),
    ("glsl.RoundEven", 1, |x| ordered(x, x[0].round_ties_even())),
    ("glsl.Round", 1, |x| match x[0].fract().abs() {
        0.5 => Some(Within(x[0].floor(), x[0].ceil())),
        _ => ordered(x, x[0].round()),
    }),
    // Just below zero, a driver may round to 1 or stay under it.
    ("glsl.Fract", 1, |x| {
        ordered(x, x[0] - x[0].floor())
            .filter(|_| x[0].is_finite() && !(-0.01..0.0).contains(&x[0]))
    }),
    ("glsl.FMin", 2, |x| ordered(x, x[0].min(x[1]))),
    ("glsl.FMax", 2, |x| ordered(x, x[0].max(x[1]))),
    ("glsl.FClamp", 3, |x| {
        ordered(x, x[0].max(x[1]).min(x[2])).filter(|_| x[1] <= x[2])
    }),
    ("glsl.NMin", 2, |x| Some(either_zero(x[0].min(x[1])))),
    ("glsl.NMax", 2, |x| Some(either_zero(x[0].max(x[1])))),
    ("glsl.NClamp", 3, |x| {
        (x[1] <= x[2]).then(|| either_zero(x[0].max(x[1]).min(x[2])))
    }),
    ("glsl.Step", 2, |x| {
        ordered(x, if x[1] < x[0] { 0.0 } else { 1.0 })
    }),
];

type Relation = fn(Ordering) -> bool;

const RELATIONS: [(&str, Relation); 6] = [
    ("Equal", Ordering::is_eq),
    ("NotEqual", Ordering::is_ne),
    ("LessThan", Ordering::is_lt),
    ("LessThanEqual", Ordering::is_le),
    ("GreaterThan", Ordering::is_gt),
    ("GreaterThanEqual", Ordering::is_ge),
];

fn either_zero(x: f64) -> Expect {
    if x == 0.0 {
        Within(0.0, 0.0)
    } else {
        Exactly(x)
    }
}

/// The result of a GLSL.std.450 instruction, which need not carry NaNs or the sign of a zero.
fn ordered(operands: &[f64], result: f64) -> Option<Expect> {
    operands
        .iter()
        .all(|x| !x.is_nan())
        .then(|| either_zero(result))
}

/// Instructions that take a float apart or put one together.
fn parts(ty: Scalar) -> [Op; 3] {
    let modf = Op::new("glsl.ModfStruct", [ty], Type::pair(ty, ty), |x| {
        let x = x[0].float();
        x.is_finite()
            .then(|| vec![either_zero(x.fract()), either_zero(x.trunc())])
    });
    let frexp = Op::new("glsl.FrexpStruct", [ty], Type::pair(ty, Sint(32)), |x| {
        let mut fraction = Some(x[0].float()).filter(|x| x.is_finite())?;
        let mut exponent = 0;
        while fraction != 0.0 && !(0.5..1.0).contains(&fraction.abs()) {
            let step = if fraction.abs() < 0.5 { -1 } else { 1 };
            fraction *= 2f64.powi(-step);
            exponent += step;
        }
        Some(vec![either_zero(fraction), Int(exponent.into())])
    });
    let ldexp = Op::scalar("glsl.Ldexp", &[ty, Sint(32)], ty, move |x| {
        let scale = 2f64.powi(x[1].signed() as i32);
        let result = x[0].float() * scale;
        let defined = (ty.smallest_normal()..=ty.largest_finite()).contains(&scale)
            && result.abs() <= ty.largest_finite();
        defined.then(|| either_zero(result))
    });
    let exponents = |position, ty| match position {
        0 => types::edge_values(ty),
        _ => types::both_signs(
            ty,
            &[0.0, 1.0, 5.0, 14.0, 15.0, 100.0, 126.0, 127.0, 1000.0],
        ),
    };
    [modf, frexp, ldexp.over(exponents)]
}

pub fn ops() -> Vec<Op> {
    let mut ops = Vec::new();
    for ty in FLOAT_WIDTHS.map(Float) {
        for &(name, count, model) in EXACT {
            let floats = |x: &[Value]| x.iter().map(|x| x.float()).collect::<Vec<_>>();
            ops.push(Op::scalar(name, &vec![ty; count], ty, move |x| {
                model(&floats(x))
            }));
        }
        for (relation, holds) in RELATIONS {
            for (prefix, unordered) in [("FOrd", false), ("FUnord", true)] {
                let model = move |x: &[Value]| {
                    x[0].float()
                        .partial_cmp(&x[1].float())
                        .map_or(unordered, holds)
                };
                ops.push(Op::scalar(
                    &format!("{prefix}{relation}"),
                    &[ty; 2],
                    Bool,
                    move |x| Some(Int(model(x).into())),
                ));
            }
        }
        ops.push(Op::scalar("IsNan", &[ty], Bool, |x| {
            Some(Int(x[0].float().is_nan().into()))
        }));
        ops.push(Op::scalar("IsInf", &[ty], Bool, |x| {
            Some(Int(x[0].float().is_infinite().into()))
        }));
        ops.extend(parts(ty));
    }
    ops
}
