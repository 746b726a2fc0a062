//! Instructions that move the parts of vectors, matrices and structures, and matrix products.

use super::{Expect, FLOAT_WIDTHS, INT_WIDTHS, Op, Type, types};
use crate::harness::Scalar::{self, Bool, Float, Uint};
use crate::harness::Value;

/// An instruction whose result consists of the operand scalars at the positions that `choose`
/// gives.
fn moves(
    name: &str,
    operands: &[&Type],
    result: &Type,
    choose: impl Fn(&[Value]) -> Option<Vec<usize>> + Send + Sync + 'static,
) -> Op {
    let copy = |x: Value| {
        if x.ty.is_float() {
            Expect::Float(x.float())
        } else {
            Expect::Int(x.unsigned())
        }
    };
    let model = move |x: &[Value]| Some(choose(x)?.into_iter().map(|i| copy(x[i])).collect());
    Op::new(
        name,
        operands.iter().copied().cloned(),
        result.clone(),
        model,
    )
}

fn fixed(name: &str, operands: &[&Type], result: &Type, positions: &[usize]) -> Op {
    let positions = positions.to_vec();
    moves(name, operands, result, move |_| Some(positions.clone()))
}

fn select(ty: &Type) -> Op {
    let n = ty.scalars().len();
    let op = moves("Select", &[&Bool.into(), ty, ty], ty, move |x| {
        Some(
            (1..=n)
                .map(|i| if x[0].bits == 1 { i } else { n + i })
                .collect(),
        )
    });
    Op {
        componentwise: if n == 1 { 3 } else { 0 },
        ..op
    }
}

fn vectors(ty: Scalar) -> [Op; 7] {
    let [scalar, two, three, four] = [1, 2, 3, 4].map(|count| Type::vector(ty, count));
    let index = Type::from(Uint(32));
    let extract = moves("VectorExtractDynamic", &[&four, &index], &scalar, |x| {
        Some(vec![x[4].bits as usize])
    });
    let insert = moves(
        "VectorInsertDynamic",
        &[&four, &scalar, &index],
        &four,
        |x| {
            Some(
                (0..4)
                    .map(|i| if i == x[5].bits as usize { 4 } else { i })
                    .collect(),
            )
        },
    );
    fn domain(is_index: bool, ty: Scalar) -> Vec<Value> {
        if is_index {
            types::numbers(ty, &[0.0, 1.0, 2.0, 3.0])
        } else {
            types::edge_values(ty)
        }
    }
    [
        extract.over(|position, ty| domain(position == 1, ty)),
        insert.over(|position, ty| domain(position == 2, ty)),
        fixed("VectorShuffle", &[&three, &two], &four, &[4, 0, 2, 2]).literals("4 0 2 2"),
        fixed(
            "CompositeConstruct",
            &[&scalar, &two, &scalar],
            &four,
            &[0, 1, 2, 3],
        ),
        fixed("CompositeExtract", &[&three], &scalar, &[2]).literals("2"),
        fixed("CompositeInsert", &[&scalar, &three], &three, &[1, 0, 3]).literals("1"),
        fixed("CopyObject", &[&two], &two, &[0, 1]),
    ]
}

fn structures() -> [Op; 6] {
    let byte = Type::from(Uint(8));
    let single = Type::from(Float(32));
    let column = Type::Vector(Float(32), 2);
    let matrix = Type::Matrix(Float(32), 2, 2);
    let pair = Type::pair(byte.clone(), matrix.clone());
    [
        select(&pair),
        select(&column),
        fixed(
            "CompositeConstruct",
            &[&byte, &matrix],
            &pair,
            &[0, 1, 2, 3, 4],
        ),
        fixed("CompositeExtract", &[&pair], &column, &[3, 4]).literals("1 1"),
        fixed(
            "CompositeInsert",
            &[&single, &pair],
            &pair,
            &[1, 2, 3, 0, 5],
        )
        .literals("1 1 0"),
        fixed(
            "CompositeInsert",
            &[&column, &matrix],
            &matrix,
            &[0, 1, 4, 5],
        )
        .literals("0"),
    ]
}

/// The product of a matrix of `rows` by `inner` and one of `inner` by `columns`, of which either
/// may be a vector. The values are such that every sum is exact.
fn product(
    name: &str,
    operands: [Type; 2],
    result: Type,
    [rows, inner, columns]: [usize; 3],
) -> Op {
    let model = move |x: &[Value]| {
        let (a, b) = x.split_at(rows * inner);
        let entry = |i: usize| {
            (0..inner)
                .map(|k| a[k * rows + i % rows].float() * b[i / rows * inner + k].float())
                .sum()
        };
        Some(
            (0..rows * columns)
                .map(entry)
                .map(|x| Expect::Within(x, x))
                .collect(),
        )
    };
    Op::new(name, operands, result, model)
        .over(|_, ty| types::both_signs(ty, &[0.0, 0.5, 1.0, 2.0, 3.0, 7.0]))
}

fn matrices(ty: Scalar, columns: usize, rows: usize) -> [Op; 6] {
    let matrix = Type::Matrix(ty, columns, rows);
    let transposed = Type::Matrix(ty, rows, columns);
    let column = Type::Vector(ty, rows);
    let row = Type::Vector(ty, columns);
    let transposition: Vec<usize> = (0..rows * columns)
        .map(|i| i % columns * rows + i / columns)
        .collect();
    [
        fixed("Transpose", &[&matrix], &transposed, &transposition),
        product(
            "MatrixTimesScalar",
            [matrix.clone(), ty.into()],
            matrix.clone(),
            [rows * columns, 1, 1],
        ),
        product(
            "MatrixTimesVector",
            [matrix.clone(), row.clone()],
            column.clone(),
            [rows, columns, 1],
        ),
        product(
            "VectorTimesMatrix",
            [column.clone(), matrix.clone()],
            row.clone(),
            [1, rows, columns],
        ),
        product(
            "OuterProduct",
            [column, row],
            matrix.clone(),
            [rows, 1, columns],
        ),
        product(
            "MatrixTimesMatrix",
            [matrix, Type::Matrix(ty, 3, columns)],
            Type::Matrix(ty, 3, rows),
            [rows, columns, 3],
        ),
    ]
}

pub fn ops() -> Vec<Op> {
    let mut ops = structures().to_vec();
    for ty in [Bool]
        .into_iter()
        .chain(INT_WIDTHS.map(Uint))
        .chain(FLOAT_WIDTHS.map(Float))
    {
        ops.push(select(&ty.into()));
        ops.extend(vectors(ty));
    }
    for ty in FLOAT_WIDTHS.map(Float) {
        let vector = Type::Vector(ty, 3);
        ops.push(product(
            "VectorTimesScalar",
            [vector.clone(), ty.into()],
            vector,
            [3, 1, 1],
        ));
        let shapes: &[_] = if ty == Float(32) {
            &[(2, 2), (2, 3), (3, 3), (4, 2), (4, 4)]
        } else {
            &[(3, 4)]
        };
        ops.extend(
            shapes
                .iter()
                .flat_map(|&(columns, rows)| matrices(ty, columns, rows)),
        );
    }
    ops
}
