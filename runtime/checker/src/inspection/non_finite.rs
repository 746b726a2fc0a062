//! Says how a NaN or an infinity was made, and where it went.

use hornito_ir::{Cause, Numeral, SiteId};
use hornito_spirv::scalar::{Notation, Scalar, ScalarType};
use hornito_spirv::{Decoration, Instruction, Module, Op};
use rspirv::spirv::GlslStd450Op as Glsl;
use smallvec::SmallVec;

use super::describe::Wording;
use super::hit::HitKey;
use crate::scene::{Scene, Who};

pub(crate) type Words = SmallVec<[u32; 4]>;

/// A stored value that an instruction has made from finite operands.
#[derive(Clone)]
pub(crate) struct NonFinite {
    pub cause: Cause,
    /// Those of the result and of the operands, unless there was no room for them.
    pub words: Option<Words>,
    pub storer: Who,
}

impl NonFinite {
    /// `target` names the memory that the value was stored to.
    pub(super) fn wording(&self, scene: &Scene, key: HitKey, target: &str) -> Wording {
        let instruction = scene.instruction(key.site);
        let is_relaxed = self.cause.result == Numeral::Float
            && instruction.is_some_and(|it| is_relaxed(&scene.module, it));
        let width = match self.cause.result {
            _ if is_relaxed => "at relaxed precision".into(),
            Numeral::Encoded(encoding) => format!("in {}", encoding.name()),
            numeral => format!("in {} bits", numeral.bits()),
        };
        let making = match (&self.words, instruction) {
            (Some(words), Some(instruction)) => {
                let mut words = words.iter().copied();
                let result = match &*show(self.cause.result, &mut words) {
                    "inf" => "infinity",
                    "-inf" => "-infinity",
                    _ => "NaN",
                };
                let operands = self.operands(&mut words);
                let expression = expression(&scene.module, instruction, &operands);
                format!("{expression} gives {result}")
            }
            _ => "finite operands, of which there were too many to keep, give a NaN or an infinity"
                .into(),
        };
        let store = |site: SiteId| scene.site(site, Some(self.storer), "stored".into());
        Wording::new(format!("{making} {width}, which reaches {target}"), "made")
            .with_second_site(key.other_site.map(store))
    }

    fn operands(&self, words: &mut impl Iterator<Item = u32>) -> Vec<String> {
        let mut operands = Vec::new();
        for operand in self.cause.operands {
            let components = (0..operand.count).map(|_| show(operand.numeral, words));
            match &components.collect::<Vec<_>>()[..] {
                [] => {}
                [scalar] => operands.push(scalar.clone()),
                vector => operands.push(format!("({})", vector.join(", "))),
            }
        }
        operands
    }
}

/// Whether the instruction may round to 16 bits. One that only moves a float can overflow in no
/// other way.
fn is_relaxed(module: &Module, instruction: Instruction<'_>) -> bool {
    matches!(instruction.op, Op::Load | Op::Store | Op::FunctionCall)
        || module.has(instruction.result, Decoration::RelaxedPrecision)
}

/// Takes a number's words, and gives its text.
fn show(numeral: Numeral, words: &mut impl Iterator<Item = u32>) -> String {
    let own = words.take(numeral.words()).zip([0, 32]);
    let bits = own.map(|(word, shift)| u64::from(word) << shift).sum();
    let zero = match numeral {
        Numeral::Half | Numeral::Float | Numeral::Double => Scalar::float_zero(numeral.bits()),
        Numeral::Encoded(encoding) => Scalar::new(ScalarType::Encoded(encoding), 0),
        Numeral::Signed | Numeral::SignedLong => Scalar::integer_zero(numeral.bits(), true),
        Numeral::Unsigned | Numeral::UnsignedLong => Scalar::integer_zero(numeral.bits(), false),
    };
    zero.with_bits(bits).show(Notation::Exact)
}

/// What the instruction did with these operands, much as a shading language would put it.
fn expression(module: &Module, instruction: Instruction<'_>, operands: &[String]) -> String {
    let call = |name: &str| format!("`{name}({})`", operands.join(", "));
    let infix = |sign: &str| format!("`{}`", operands.join(&format!(" {sign} ")));
    match (instruction.op, operands) {
        (Op::FAdd, [_, _]) => infix("+"),
        (Op::FSub, [_, _]) => infix("-"),
        (Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::OuterProduct, _) => {
            infix("*")
        }
        (Op::FDiv, _) => infix("/"),
        (Op::FRem, _) => infix("%"),
        (Op::FMod, _) => call("mod"),
        (Op::Dot, _) => call("dot"),
        (Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix, _) => {
            format!("{} in a matrix product", call("dot"))
        }
        (Op::AtomicFAddEXT, _) => format!("{} in an atomic", infix("+")),
        (op, [largest]) if hornito_spirv::is_derivative(op) => {
            format!("a derivative of magnitudes up to {largest}")
        }
        (Op::GroupNonUniformFAdd, [largest]) => {
            format!("a subgroup's sum of magnitudes up to {largest}")
        }
        (Op::GroupNonUniformFMul, [largest]) => {
            format!("a subgroup's product of magnitudes up to {largest}")
        }
        (Op::CooperativeMatrixMulAddKHR, [row, column, addend]) => format!(
            "adding to {addend} the product of a row and a column with magnitudes up to {row} and \
             {column}"
        ),
        _ => match module.glsl_op(instruction) {
            Some(Glsl::PackHalf2x16) => format!("packing {}", operands.join(" and ")),
            Some(op) => call(&function_name(op)),
            None => format!("converting {}", operands.join(" and ")),
        },
    }
}

/// As GLSL spells it.
fn function_name(op: Glsl) -> String {
    let name = format!("{op:?}").to_lowercase();
    match op {
        Glsl::MatrixInverse => "inverse".into(),
        Glsl::Atan2 => "atan".into(),
        Glsl::FAbs | Glsl::FSign | Glsl::FMix => name[1..].into(),
        Glsl::FMin | Glsl::FMax | Glsl::FClamp | Glsl::NMin | Glsl::NMax | Glsl::NClamp => {
            name[1..].into()
        }
        _ => name,
    }
}
