//! Single instructions on edge values, against a model on the host.
//!
//! The tables in this folder describe each instruction as an [`Op`]. One shader then runs it with
//! its operands in every form that a driver may treat differently: varying, uniform, constant,
//! specialised, and mixtures.

mod composite;
mod convert;
mod float;
mod formula;
mod integer;
mod interval;
mod overflow;
mod run;
mod shader;
mod types;

use std::sync::Arc;

use types::Type;

use crate::harness::{Case, Scalar, Value};

const INT_WIDTHS: [u32; 4] = [8, 16, 32, 64];
const FLOAT_WIDTHS: [u32; 3] = [16, 32, 64];

/// What one scalar of a result must be.
#[derive(Clone, Copy, Debug)]
enum Expect {
    /// This integer, wrapped to the result's width. For a float, these bits.
    Int(i128),
    /// This number rounded to nearest even, with the sign of a zero; any NaN for a NaN.
    Float(f64),
    /// A float in this closed range.
    Within(f64, f64),
}

/// Takes the scalars of all operands, and gives those of the result, or `None` where the result is
/// undefined.
type Model = Arc<dyn Fn(&[Value]) -> Option<Vec<Expect>> + Send + Sync>;

/// One instruction at one set of types, with its model.
#[derive(Clone)]
struct Op {
    /// The opcode without `Op`, or `glsl.` and a name from GLSL.std.450.
    instruction: String,
    /// Literal operands, after the others.
    literals: String,
    operands: Vec<Type>,
    result: Type,
    model: Model,
    /// The values to try for a scalar, given its operand's position.
    domain: fn(usize, Scalar) -> Vec<Value>,
    /// How many of the first operands become vectors in the instruction's vector form, if it has
    /// one.
    componentwise: usize,
}

impl Op {
    fn new<T: Into<Type>>(
        instruction: &str,
        operands: impl IntoIterator<Item = T>,
        result: impl Into<Type>,
        model: impl Fn(&[Value]) -> Option<Vec<Expect>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            instruction: instruction.into(),
            literals: String::new(),
            operands: operands.into_iter().map(Into::into).collect(),
            result: result.into(),
            model: Arc::new(model),
            domain: |_, ty| types::edge_values(ty),
            componentwise: 0,
        }
    }

    /// An instruction from scalars to a scalar, which applies to vectors component by component.
    fn scalar(
        instruction: &str,
        operands: &[Scalar],
        result: Scalar,
        model: impl Fn(&[Value]) -> Option<Expect> + Send + Sync + 'static,
    ) -> Self {
        let op = Self::new(instruction, operands.to_vec(), result, move |x| {
            Some(vec![model(x)?])
        });
        Self {
            componentwise: operands.len(),
            ..op
        }
    }

    /// Tries other values than the edge values of each type.
    fn over(self, domain: fn(usize, Scalar) -> Vec<Value>) -> Self {
        Self { domain, ..self }
    }

    fn literals(self, literals: &str) -> Self {
        Self {
            literals: literals.into(),
            ..self
        }
    }

    /// The same instruction on vectors of three.
    fn vector_form(&self) -> Self {
        let count = self.componentwise;
        let model = self.model.clone();
        let widen = |(i, ty): (usize, &Type)| {
            if i < count {
                Type::vector(ty.scalars()[0], 3)
            } else {
                ty.clone()
            }
        };
        let model = move |x: &[Value]| {
            let (vectors, scalars) = x.split_at(3 * count);
            let component = |c| {
                vectors
                    .iter()
                    .skip(c)
                    .step_by(3)
                    .chain(scalars)
                    .copied()
                    .collect::<Vec<_>>()
            };
            (0..3).map(|c| Some(model(&component(c))?[0])).collect()
        };
        Self {
            operands: self.operands.iter().enumerate().map(widen).collect(),
            result: Type::vector(self.result.scalars()[0], 3),
            model: Arc::new(model),
            ..self.clone()
        }
    }

    /// Makes the case. Its name has the instruction, the operands' types, the result's type if that
    /// is another, and any literals.
    fn case(self, area: &str) -> Case {
        let mut types: Vec<String> = self.operands.iter().map(Type::to_string).collect();
        types.dedup();
        let result = self.result.to_string();
        let plain = types.contains(&result) || self.result.scalars()[0] == Scalar::Bool;
        let result = if plain {
            String::new()
        } else {
            format!("_to_{result}")
        };
        let instruction = self.instruction.trim_start_matches("glsl.").to_lowercase();
        let literals: String = self
            .literals
            .split_whitespace()
            .map(|word| format!(".{}", word.to_lowercase()))
            .collect();
        let name = format!(
            "ops.{area}.{instruction}.{}{result}{literals}",
            types.join("_")
        );
        Case::new(name, move |gpu| run::check(gpu, &self))
    }
}

pub fn cases() -> Vec<Case> {
    let areas = [
        ("int", integer::ops()),
        ("bool", integer::logical_ops()),
        ("dot", integer::dot_products()),
        ("float", float::ops()),
        ("float", formula::ops()),
        ("convert", convert::ops()),
        ("composite", composite::ops()),
    ];
    let mut cases = Vec::new();
    for (area, ops) in areas {
        for op in ops {
            let area = if op.instruction.starts_with("glsl.") {
                "glsl"
            } else {
                area
            };
            // Vector forms differ from scalar ones in the same way at every width, so one width is
            // enough.
            let usual = |ty: &Type| matches!(ty.scalars()[0].width(), 1 | 32);
            let vector =
                (op.componentwise > 0 && op.operands.iter().all(usual)).then(|| op.vector_form());
            cases.extend(
                [Some(op), vector]
                    .into_iter()
                    .flatten()
                    .map(|op| op.case(area)),
            );
        }
    }
    cases.extend(overflow::cases());
    cases.extend(
        integer::signed_remainders()
            .into_iter()
            .map(|op| op.case("negative").hornito_only()),
    );
    cases
}
