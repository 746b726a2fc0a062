//! The types of operands and results, and the values worth trying for them.

use std::fmt;

use crate::harness::{Scalar, Value};

#[derive(Clone, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, usize),
    /// Columns, then rows.
    Matrix(Scalar, usize, usize),
    Pair(Box<[Type; 2]>),
}

impl Type {
    pub fn vector(scalar: Scalar, count: usize) -> Self {
        if count == 1 {
            Self::Scalar(scalar)
        } else {
            Self::Vector(scalar, count)
        }
    }

    pub fn pair(first: impl Into<Self>, second: impl Into<Self>) -> Self {
        Self::Pair(Box::new([first.into(), second.into()]))
    }

    /// The direct parts; none for a scalar.
    pub fn members(&self) -> Vec<Self> {
        match *self {
            Self::Scalar(_) => Vec::new(),
            Self::Vector(scalar, count) => vec![scalar.into(); count],
            Self::Matrix(scalar, columns, rows) => vec![Self::Vector(scalar, rows); columns],
            Self::Pair(ref members) => members.to_vec(),
        }
    }

    pub fn scalars(&self) -> Vec<Scalar> {
        match self {
            Self::Scalar(scalar) => vec![*scalar],
            _ => self.members().iter().flat_map(Self::scalars).collect(),
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

/// The name serves in case names and as the type's id in SPIR-V text.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Vector(scalar, count) => write!(f, "{scalar}v{count}"),
            Self::Matrix(scalar, columns, rows) => write!(f, "{scalar}m{columns}x{rows}"),
            Self::Pair(members) => write!(f, "{}and{}", members[0], members[1]),
        }
    }
}

pub fn numbers(ty: Scalar, values: &[f64]) -> Vec<Value> {
    values.iter().map(|&x| ty.number(x)).collect()
}

/// The values together with their negatives.
pub fn both_signs(ty: Scalar, values: &[f64]) -> Vec<Value> {
    values
        .iter()
        .flat_map(|&x| [ty.number(x), ty.number(-x)])
        .collect()
}

pub fn edge_values(ty: Scalar) -> Vec<Value> {
    let width = u64::from(ty.width());
    match ty {
        Scalar::Bool => vec![ty.wrap(0), ty.wrap(1)],
        Scalar::Float(_) => {
            let tiny = ty.smallest_normal();
            let epsilon = ty.ulp(1.0);
            let signed = [
                0.0,
                0.5,
                1.0,
                2.5,
                1.0 / 3.0,
                ty.largest_finite(),
                f64::INFINITY,
                tiny * epsilon,
            ];
            let near_ties = [
                1.0 + epsilon,
                epsilon / 2.0,
                0.5 - epsilon / 4.0,
                1.0 / epsilon + 1.0,
                0.5 / epsilon + 0.5,
            ];
            let others = [f64::NAN, tiny, tiny * 0.75, 2.0, 1.5, -7.0, 100.7];
            [
                both_signs(ty, &signed),
                numbers(ty, &near_ties),
                numbers(ty, &others),
            ]
            .concat()
        }
        _ => {
            let sign = 1u64 << (width - 1);
            let half = 1u64 << (width / 2);
            let small = [0, 1, 2, 3, 7, 10, 64, width - 1, half - 1, half, half + 1];
            let large = [
                sign - 1,
                sign,
                sign + 1,
                !0,
                !1,
                !3,
                !6,
                0x5555_5555_5555_5555,
                0x9e37_79b9_7f4a_7c15,
            ];
            small
                .into_iter()
                .chain(large)
                .map(|bits| ty.wrap(bits))
                .collect()
        }
    }
}
