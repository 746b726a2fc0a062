//! Float instructions whose precision Vulkan gives as an error bound or inherits from a formula.

use std::f64::consts::PI;

use super::interval::Interval;
use super::{Expect, FLOAT_WIDTHS, Op, Type, types};
use crate::harness::Scalar::{self, Float};
use crate::harness::Value;

/// Where precision is inherited from a formula, a driver may use any equivalent formula. To allow
/// for that, the result's interval is widened on each side by this many times its width.
const REARRANGEMENT: f64 = 1.0;

type Formula = fn(&[Interval]) -> Interval;

/// The instruction, its number of operands, whether it takes doubles, its slack and its formula.
const SCALAR: &[(&str, usize, bool, f64, Formula)] = &[
    ("FDiv", 2, true, 0.0, |x| x[0] / x[1]),
    ("FRem", 2, true, REARRANGEMENT, |x| {
        x[0] - x[1] * (x[0] / x[1]).map(f64::trunc, 0.0)
    }),
    ("FMod", 2, true, REARRANGEMENT, |x| {
        x[0] - x[1] * (x[0] / x[1]).map(f64::floor, 0.0)
    }),
    ("glsl.Fma", 3, true, 0.0, |x| x[0] * x[1] + x[2]),
    ("glsl.Sqrt", 1, true, 0.0, |x| x[0].sqrt()),
    ("glsl.InverseSqrt", 1, true, 0.0, |x| x[0].inverse_sqrt()),
    ("glsl.FMix", 3, true, REARRANGEMENT, |x| {
        (x[0] * (one(x) - x[2]) + x[1] * x[2]).union(x[0] + (x[1] - x[0]) * x[2])
    }),
    ("glsl.SmoothStep", 3, true, REARRANGEMENT, |x| {
        let t = ((x[2] - x[0]) / (x[1] - x[0])).map(|t| t.clamp(0.0, 1.0), 0.0);
        (t * t * (t.constant(3.0) - t.constant(2.0) * t)).only_if(x[0].low < x[1].low)
    }),
    ("glsl.Radians", 1, false, 0.0, |x| {
        x[0] * x[0].constant(PI / 180.0)
    }),
    ("glsl.Degrees", 1, false, 0.0, |x| {
        x[0] * x[0].constant(180.0 / PI)
    }),
    ("glsl.Exp", 1, false, 0.0, |x| x[0].exp()),
    ("glsl.Exp2", 1, false, 0.0, |x| x[0].exponential(f64::exp2)),
    ("glsl.Log", 1, false, 0.0, |x| x[0].ln()),
    ("glsl.Log2", 1, false, 0.0, |x| x[0].logarithm(f64::log2)),
    ("glsl.Pow", 2, false, 0.0, |x| {
        (x[1] * x[0].logarithm(f64::log2)).exponential(f64::exp2)
    }),
    ("glsl.Sin", 1, false, 0.0, |x| x[0].wave(f64::sin)),
    ("glsl.Cos", 1, false, 0.0, |x| x[0].wave(f64::cos)),
    ("glsl.Tan", 1, false, 0.0, |x| {
        x[0].wave(f64::sin) / x[0].wave(f64::cos)
    }),
    ("glsl.Asin", 1, false, REARRANGEMENT, |x| {
        x[0].atan2((one(x) - x[0] * x[0]).sqrt())
    }),
    ("glsl.Acos", 1, false, REARRANGEMENT, |x| {
        (one(x) - x[0] * x[0]).sqrt().atan2(x[0])
    }),
    ("glsl.Atan", 1, false, 0.0, |x| x[0].atan2(one(x))),
    ("glsl.Atan2", 2, false, 0.0, |x| x[0].atan2(x[1])),
    ("glsl.Sinh", 1, false, REARRANGEMENT, |x| sinh(x[0])),
    ("glsl.Cosh", 1, false, REARRANGEMENT, |x| cosh(x[0])),
    ("glsl.Tanh", 1, false, REARRANGEMENT, |x| {
        sinh(x[0]) / cosh(x[0])
    }),
    ("glsl.Asinh", 1, false, REARRANGEMENT, |x| {
        (x[0] + (x[0] * x[0] + one(x)).sqrt()).ln()
    }),
    ("glsl.Acosh", 1, false, REARRANGEMENT, |x| {
        (x[0] + (x[0] * x[0] - one(x)).sqrt()).ln()
    }),
    ("glsl.Atanh", 1, false, REARRANGEMENT, |x| {
        ((one(x) + x[0]) / (one(x) - x[0])).ln() * x[0].constant(0.5)
    }),
];

fn one(x: &[Interval]) -> Interval {
    x[0].constant(1.0)
}

fn sinh(x: Interval) -> Interval {
    (x.exp() - (-x).exp()) * x.constant(0.5)
}

fn cosh(x: Interval) -> Interval {
    (x.exp() + (-x).exp()) * x.constant(0.5)
}

/// A sum of products, which may be added in any order: each step may lose a unit of the largest
/// partial sum.
fn dot(a: &[Interval], b: &[Interval]) -> Interval {
    let products: Vec<Interval> = a.iter().zip(b).map(|(&a, &b)| a * b).collect();
    let sum_from = |first: usize| {
        (1..products.len()).fold(products[first], |sum, i| {
            sum + products[(first + i) % products.len()]
        })
    };
    (1..products.len())
        .map(sum_from)
        .fold(sum_from(0), Interval::union)
}

fn length(x: &[Interval]) -> Interval {
    dot(x, x).sqrt()
}

fn each(
    a: &[Interval],
    b: &[Interval],
    function: impl Fn(Interval, Interval) -> Interval,
) -> Vec<Interval> {
    a.iter().zip(b).map(|(&a, &b)| function(a, b)).collect()
}

/// Several hundred values across the type's range, dense near zero.
fn sweep(_: usize, ty: Scalar) -> Vec<Value> {
    let near = (0..130).map(|i| f64::from(i) / 41.0);
    let middle = (1..60).map(|i| f64::from(i) * 1.47);
    let scaled = (-60..=60).map(|i| ty.largest_finite().powf(f64::from(i) / 61.0));
    let close_to_one = (1..12).flat_map(|i| [1.0 - 0.25f64.powi(i), 1.0 + 0.25f64.powi(i)]);
    let values: Vec<f64> = near
        .chain(middle)
        .chain(scaled)
        .chain(close_to_one)
        .collect();
    types::both_signs(ty, &values)
        .into_iter()
        .filter(|value| !value.is_denormal())
        .collect()
}

fn moderate(_: usize, ty: Scalar) -> Vec<Value> {
    types::both_signs(
        ty,
        &[
            0.0,
            0.01,
            0.1,
            1.0 / 3.0,
            0.5,
            0.9,
            1.0,
            1.7,
            2.0,
            3.0,
            7.3,
            41.5,
        ],
    )
}

fn intervals(x: &[Value]) -> Vec<Interval> {
    x.iter().map(|&x| x.into()).collect()
}

fn geometry(ty: Scalar, n: usize) -> Vec<Op> {
    let vector = Type::vector(ty, n);
    let scalar = Type::from(ty);
    let op =
        |name, operands: &[&Type], result: &Type, formula: fn(&[&[Interval]]) -> Vec<Interval>| {
            let model = move |x: &[Value]| {
                let x = intervals(x);
                formula(&x.chunks(n).collect::<Vec<_>>())
                    .iter()
                    .map(|result| result.expect(2.0 * REARRANGEMENT))
                    .collect()
            };
            Op::new(
                name,
                operands.iter().copied().cloned(),
                result.clone(),
                model,
            )
            .over(moderate)
        };
    let mut ops = vec![
        op("glsl.Length", &[&vector], &scalar, |x| vec![length(x[0])]),
        op("glsl.Distance", &[&vector; 2], &scalar, |x| {
            vec![length(&each(x[0], x[1], |a, b| a - b))]
        }),
        op("glsl.Normalize", &[&vector], &vector, |x| {
            x[0].iter()
                .map(|&a| a * dot(x[0], x[0]).inverse_sqrt())
                .collect()
        }),
        op("glsl.FaceForward", &[&vector; 3], &vector, |x| {
            let side = dot(x[2], x[1]);
            x[0].iter()
                .map(|&n| {
                    if side.high < 0.0 {
                        n
                    } else {
                        (-n).only_if(side.low >= 0.0)
                    }
                })
                .collect()
        }),
        op("glsl.Reflect", &[&vector; 2], &vector, |x| {
            each(x[0], x[1], |i, n| i - i.constant(2.0) * dot(x[1], x[0]) * n)
        }),
        op("glsl.Refract", &[&vector, &vector, &scalar], &vector, |x| {
            let eta = x[2][0];
            let cosine = dot(x[1], x[0]);
            let one = one(x[0]);
            let k = one - eta * eta * (one - cosine * cosine);
            each(x[0], x[1], |i, n| {
                if k.high < 0.0 {
                    k.constant(0.0)
                } else {
                    eta * i - (eta * cosine + k.sqrt()) * n
                }
            })
        }),
    ];
    if n > 1 {
        ops.push(op("Dot", &[&vector; 2], &scalar, |x| vec![dot(x[0], x[1])]));
    }
    if n == 3 {
        ops.push(op("glsl.Cross", &[&vector; 2], &vector, |x| {
            [(1, 2), (2, 0), (0, 1)]
                .map(|(i, j)| x[0][i] * x[1][j] - x[1][i] * x[0][j])
                .to_vec()
        }));
    }
    ops
}

/// The determinant of the `n` by `n` matrix that is left without one column and one row, with its
/// sign.
fn cofactor(matrix: &[f64], n: usize, column: usize, row: usize) -> f64 {
    let rest: Vec<f64> = (0..n * n)
        .filter(|i| i / n != column && i % n != row)
        .map(|i| matrix[i])
        .collect();
    determinant(&rest, n - 1)
        * if (column + row).is_multiple_of(2) {
            1.0
        } else {
            -1.0
        }
}

fn determinant(matrix: &[f64], n: usize) -> f64 {
    if n == 0 {
        1.0
    } else {
        (0..n)
            .map(|row| matrix[row] * cofactor(matrix, n, 0, row))
            .sum()
    }
}

/// Vulkan gives these no precision. On small whole numbers, only the final division of an inverse
/// is inexact.
fn square_matrices(ty: Scalar, n: usize) -> [Op; 2] {
    let matrix = Type::Matrix(ty, n, n);
    let floats = |x: &[Value]| x.iter().map(|x| x.float()).collect::<Vec<_>>();
    let near = move |x: f64| {
        Expect::Within(
            x - 8.0 * ty.ulp(x.abs().max(1.0)),
            x + 8.0 * ty.ulp(x.abs().max(1.0)),
        )
    };
    let inverse = Op::new(
        "glsl.MatrixInverse",
        [matrix.clone()],
        matrix.clone(),
        move |x| {
            let x = floats(x);
            let whole = determinant(&x, n);
            (whole != 0.0).then(|| {
                (0..n * n)
                    .map(|i| near(cofactor(&x, n, i % n, i / n) / whole))
                    .collect()
            })
        },
    );
    let determinant = Op::new("glsl.Determinant", [matrix], ty, move |x| {
        Some(vec![near(determinant(&floats(x), n))])
    });
    [inverse, determinant]
        .map(|op| op.over(|_, ty| types::numbers(ty, &[-2.0, -1.0, 0.0, 1.0, 2.0, 3.0])))
}

pub fn ops() -> Vec<Op> {
    let mut ops = Vec::new();
    for ty in FLOAT_WIDTHS.map(Float) {
        for &(name, count, takes_doubles, slack, formula) in SCALAR {
            if ty == Float(64) && !takes_doubles {
                continue;
            }
            let op = Op::scalar(name, &vec![ty; count], ty, move |x| {
                formula(&intervals(x)).expect(slack)
            });
            ops.push(op.over(if count == 1 || name == "FDiv" {
                sweep
            } else {
                moderate
            }));
        }
        ops.extend(
            (1..=4)
                .filter(|&n| n == 3 || ty == Float(32))
                .flat_map(|n| geometry(ty, n)),
        );
        ops.extend((2..=4).flat_map(|n| square_matrices(ty, n)));
    }
    ops
}
