//! Integer, bit and logical instructions. Models compute in 128 bits, and the result is wrapped
//! afterwards.

use super::{Expect, INT_WIDTHS, Op, Type, types};
use crate::harness::Scalar::{self, Bool, Sint, Uint};
use crate::harness::Value;

type Model = fn(&[i128], u32) -> Option<i128>;
type Reading = fn(Value) -> i128;

const UNSIGNED: Reading = Value::unsigned;
const SIGNED: Reading = Value::signed;

/// The instruction, its number of operands, how it reads them, and its model given the width.
const ARITHMETIC: &[(&str, usize, Reading, Model)] = &[
    ("SNegate", 1, SIGNED, |x, _| Some(-x[0])),
    ("Not", 1, UNSIGNED, |x, _| Some(!x[0])),
    ("IAdd", 2, UNSIGNED, |x, _| Some(x[0] + x[1])),
    ("ISub", 2, UNSIGNED, |x, _| Some(x[0] - x[1])),
    ("IMul", 2, SIGNED, |x, _| Some(x[0] * x[1])),
    ("UDiv", 2, UNSIGNED, |x, _| x[0].checked_div(x[1])),
    ("UMod", 2, UNSIGNED, |x, _| x[0].checked_rem(x[1])),
    ("SDiv", 2, SIGNED, quotient),
    // Vulkan 1.3 defines neither remainder for a negative operand.
    ("SRem", 2, SIGNED, |x, _| {
        (x[0] >= 0 && x[1] > 0).then(|| x[0] % x[1])
    }),
    ("SMod", 2, SIGNED, |x, _| {
        (x[0] >= 0 && x[1] > 0).then(|| x[0] % x[1])
    }),
    ("BitwiseAnd", 2, UNSIGNED, |x, _| Some(x[0] & x[1])),
    ("BitwiseOr", 2, UNSIGNED, |x, _| Some(x[0] | x[1])),
    ("BitwiseXor", 2, UNSIGNED, |x, _| Some(x[0] ^ x[1])),
    ("glsl.SAbs", 1, SIGNED, |x, _| Some(x[0].abs())),
    ("glsl.SSign", 1, SIGNED, |x, _| Some(x[0].signum())),
    ("glsl.UMin", 2, UNSIGNED, |x, _| Some(x[0].min(x[1]))),
    ("glsl.SMin", 2, SIGNED, |x, _| Some(x[0].min(x[1]))),
    ("glsl.UMax", 2, UNSIGNED, |x, _| Some(x[0].max(x[1]))),
    ("glsl.SMax", 2, SIGNED, |x, _| Some(x[0].max(x[1]))),
    ("glsl.UClamp", 3, UNSIGNED, clamp),
    ("glsl.SClamp", 3, SIGNED, clamp),
];

/// Vulkan 1.3 has these at 32 bits only.
const WORD_ARITHMETIC: &[(&str, usize, Reading, Model)] = &[
    ("BitCount", 1, UNSIGNED, |x, _| {
        Some(x[0].count_ones().into())
    }),
    ("BitReverse", 1, UNSIGNED, |x, _| {
        Some((x[0] as u32).reverse_bits().into())
    }),
    ("glsl.FindILsb", 1, UNSIGNED, |x, _| {
        Some(if x[0] == 0 {
            -1
        } else {
            x[0].trailing_zeros().into()
        })
    }),
    ("glsl.FindUMsb", 1, UNSIGNED, |x, _| {
        Some(x[0].checked_ilog2().map_or(-1, i128::from))
    }),
    ("glsl.FindSMsb", 1, SIGNED, |x, _| {
        Some(x[0].max(!x[0]).checked_ilog2().map_or(-1, i128::from))
    }),
];

type Comparison = fn(&i128, &i128) -> bool;

const COMPARISONS: &[(&str, Reading, Comparison)] = &[
    ("IEqual", UNSIGNED, i128::eq),
    ("INotEqual", UNSIGNED, i128::ne),
    ("ULessThan", UNSIGNED, i128::lt),
    ("SLessThan", SIGNED, i128::lt),
    ("ULessThanEqual", UNSIGNED, i128::le),
    ("SLessThanEqual", SIGNED, i128::le),
    ("UGreaterThan", UNSIGNED, i128::gt),
    ("SGreaterThan", SIGNED, i128::gt),
    ("UGreaterThanEqual", UNSIGNED, i128::ge),
    ("SGreaterThanEqual", SIGNED, i128::ge),
];

fn quotient(x: &[i128], width: u32) -> Option<i128> {
    x[0].checked_div(x[1])
        .filter(|&quotient| quotient != 1 << (width - 1))
}

fn clamp(x: &[i128], _: u32) -> Option<i128> {
    (x[1] <= x[2]).then(|| x[0].clamp(x[1], x[2]))
}

fn arithmetic(&(name, count, read, model): &(&str, usize, Reading, Model), width: u32) -> Op {
    // The instruction decides how its operands are read, whatever their type says, so the `S` ones
    // get signed types.
    let ty = if name.trim_start_matches("glsl.").starts_with('S') {
        Sint(width)
    } else {
        Uint(width)
    };
    Op::scalar(name, &vec![ty; count], ty, move |x| {
        model(&x.iter().copied().map(read).collect::<Vec<_>>(), width).map(Expect::Int)
    })
}

fn shifts(width: u32) -> Vec<Op> {
    let amounts = |position, ty| match position {
        0 => types::edge_values(ty),
        _ => types::numbers(
            ty,
            &[
                0.0, 1.0, 2.0, 7.0, 8.0, 15.0, 16.0, 24.0, 31.0, 32.0, 33.0, 63.0,
            ],
        ),
    };
    let shift = |name, amount_width, model: fn(Value, u64) -> i128| {
        let model = move |x: &[Value]| {
            (x[1].bits < width.into()).then(|| Expect::Int(model(x[0], x[1].bits)))
        };
        Op::scalar(name, &[Uint(width), Uint(amount_width)], Uint(width), model).over(amounts)
    };
    let at = |amount_width| {
        [
            shift("ShiftLeftLogical", amount_width, |x, n| x.unsigned() << n),
            shift("ShiftRightLogical", amount_width, |x, n| x.unsigned() >> n),
            shift("ShiftRightArithmetic", amount_width, |x, n| x.signed() >> n),
        ]
    };
    [width, if width == 32 { 64 } else { 32 }]
        .into_iter()
        .flat_map(at)
        .collect()
}

/// Instructions whose result has a low and a high part.
fn extended(width: u32) -> [Op; 4] {
    let ty = Uint(width);
    let op = |name, model: fn(Value, Value) -> i128, high: fn(i128) -> i128| {
        Op::new(name, [ty, ty], Type::pair(ty, ty), move |x| {
            let wide = model(x[0], x[1]);
            Some(vec![Expect::Int(wide), Expect::Int(high(wide >> width))])
        })
    };
    [
        op(
            "IAddCarry",
            |a, b| a.unsigned() + b.unsigned(),
            |carry| carry,
        ),
        op(
            "ISubBorrow",
            |a, b| a.unsigned() - b.unsigned(),
            |sign| -sign,
        ),
        op(
            "UMulExtended",
            |a, b| a.unsigned().wrapping_mul(b.unsigned()),
            |high| high,
        ),
        op("SMulExtended", |a, b| a.signed() * b.signed(), |high| high),
    ]
}

fn bit_fields() -> [Op; 3] {
    fn domain(is_data: bool, ty: Scalar) -> Vec<Value> {
        if is_data {
            types::edge_values(ty)
        } else {
            types::numbers(ty, &[0.0, 1.0, 5.0, 16.0, 31.0, 32.0])
        }
    }
    let extract = |name, read: Reading| {
        let op = Op::scalar(name, &[Uint(32); 3], Uint(32), move |x| {
            let offset = x[1].bits;
            let count = x[2].bits as u32;
            let field = if count == 0 {
                0
            } else {
                read(Uint(count).wrap(x[0].bits >> offset))
            };
            (offset + x[2].bits <= 32).then_some(Expect::Int(field))
        });
        Op {
            componentwise: 1,
            ..op.over(|position, ty| domain(position < 1, ty))
        }
    };
    let insert = Op::scalar("BitFieldInsert", &[Uint(32); 4], Uint(32), |x| {
        let mask = ((1 << x[3].bits) - 1) << x[2].bits;
        (x[2].bits + x[3].bits <= 32)
            .then(|| Expect::Int(x[0].unsigned() & !mask | x[1].unsigned() << x[2].bits & mask))
    });
    let insert = Op {
        componentwise: 2,
        ..insert.over(|position, ty| domain(position < 2, ty))
    };
    [
        extract("BitFieldUExtract", UNSIGNED),
        extract("BitFieldSExtract", SIGNED),
        insert,
    ]
}

pub fn ops() -> Vec<Op> {
    let mut ops: Vec<Op> = WORD_ARITHMETIC
        .iter()
        .map(|row| arithmetic(row, 32))
        .chain(bit_fields())
        .collect();
    for width in INT_WIDTHS {
        ops.extend(ARITHMETIC.iter().map(|row| arithmetic(row, width)));
        ops.extend(COMPARISONS.iter().map(|&(name, read, holds)| {
            Op::scalar(name, &[Uint(width); 2], Bool, move |x| {
                Some(Expect::Int(holds(&read(x[0]), &read(x[1])).into()))
            })
        }));
        ops.extend(shifts(width));
        ops.extend(extended(width));
    }
    ops
}

/// The remainders of negative operands as SPIR-V defines them.
pub fn signed_remainders() -> Vec<Op> {
    const ROWS: [(&str, usize, Reading, Model); 2] = [
        ("SRem", 2, SIGNED, |x, width| {
            quotient(x, width).map(|_| x[0] % x[1])
        }),
        ("SMod", 2, SIGNED, |x, width| {
            quotient(x, width).map(|_| (x[0] % x[1] + x[1]) % x[1])
        }),
    ];
    INT_WIDTHS
        .into_iter()
        .flat_map(|width| ROWS.map(|row| arithmetic(&row, width)))
        .collect()
}

pub fn logical_ops() -> Vec<Op> {
    let logical = |name, count, model: fn(&[Value]) -> u64| {
        Op::scalar(name, &vec![Bool; count], Bool, move |x| {
            Some(Expect::Int(model(x).into()))
        })
    };
    let mut ops = vec![
        logical("LogicalNot", 1, |x| !x[0].bits),
        logical("LogicalAnd", 2, |x| x[0].bits & x[1].bits),
        logical("LogicalOr", 2, |x| x[0].bits | x[1].bits),
        logical("LogicalEqual", 2, |x| !(x[0].bits ^ x[1].bits)),
        logical("LogicalNotEqual", 2, |x| x[0].bits ^ x[1].bits),
    ];
    for vector in [2, 3, 4].map(|count| Type::Vector(Bool, count)) {
        let truth = |holds: bool| Some(vec![Expect::Int(holds.into())]);
        ops.push(Op::new("Any", [vector.clone()], Bool, move |x| {
            truth(x.iter().any(|x| x.bits == 1))
        }));
        ops.push(Op::new("All", [vector], Bool, move |x| {
            truth(x.iter().all(|x| x.bits == 1))
        }));
    }
    ops
}

pub fn dot_products() -> Vec<Op> {
    // The width and count of the components, and the result's width. A count of 1 is four bytes
    // packed in a word.
    let shapes = [
        (32, 1, 32),
        (32, 1, 16),
        (32, 1, 64),
        (8, 4, 8),
        (8, 4, 32),
        (8, 3, 16),
        (16, 2, 32),
        (32, 3, 32),
        (32, 2, 64),
    ];
    let kinds: [(&str, Reading, Reading); 3] = [
        ("UDot", UNSIGNED, UNSIGNED),
        ("SDot", SIGNED, SIGNED),
        ("SUDot", SIGNED, UNSIGNED),
    ];
    let mut ops = Vec::new();
    for (width, count, result) in shapes {
        for (name, left, right) in kinds {
            let products = move |x: &[Value]| -> Vec<i128> {
                let bytes =
                    |word: &Value| [0, 8, 16, 24].map(|shift| Uint(8).wrap(word.bits >> shift));
                let x: Vec<Value> = if count == 1 {
                    x[..2].iter().flat_map(bytes).collect()
                } else {
                    x[..2 * count].to_vec()
                };
                x.iter()
                    .zip(&x[x.len() / 2..])
                    .map(|(&a, &b)| left(a) * right(b))
                    .collect()
            };
            let (low, high) = if name == "UDot" {
                (0, (1 << result) - 1)
            } else {
                (-1 << (result - 1), (1 << (result - 1)) - 1)
            };
            let saturated = move |x: &[Value]| {
                // Only the final addition saturates. An overflow before it, in whatever order, is
                // undefined.
                let (gains, losses): (Vec<i128>, Vec<i128>) =
                    products(x).iter().partition(|&&product| product > 0);
                let gain: i128 = gains.iter().sum();
                let loss: i128 = losses.iter().sum();
                (gain <= high && loss >= low).then(|| {
                    vec![Expect::Int(
                        (gain + loss + left(x[2 * count])).clamp(low, high),
                    )]
                })
            };
            let vector = Type::vector(Uint(width), count);
            let result = Type::from(Uint(result));
            let format = if count == 1 {
                "PackedVectorFormat4x8Bit"
            } else {
                ""
            };
            let wrapped = move |x: &[Value]| Some(vec![Expect::Int(products(x).iter().sum())]);
            ops.push(
                Op::new(name, vec![vector.clone(); 2], result.clone(), wrapped).literals(format),
            );
            let operands = [vector.clone(), vector, result.clone()];
            ops.push(
                Op::new(&format!("{name}AccSat"), operands, result, saturated).literals(format),
            );
        }
    }
    ops
}
