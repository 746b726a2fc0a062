//! Derivatives: differences between the invocations of a quad, which are four neighbouring lanes.
//!
//! ```text
//! lane % 4:   0  1    x grows to the right,
//!             2  3    and y downwards.
//! ```

use hornito_base::options::Kind as Check;
use hornito_base::{Result, invalid};
use hornito_ir::{self as ir, Builder, Kind, Quads, Subgroup, Ty, Value, Values, build};
use hornito_spirv::{Instruction, Op};

use super::number::magnitude;
use super::subgroup::{QUAD, invocation_id, shuffle};
use super::{Handler, Lowering};

/// A direction, as the bit of a lane's number that a step along it sets.
#[derive(Clone, Copy)]
enum Axis {
    X = 1,
    Y = 2,
}

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => |l, i| l.derivative(i, Some(Axis::X)),
        Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => |l, i| l.derivative(i, Some(Axis::Y)),
        Op::Fwidth | Op::FwidthFine | Op::FwidthCoarse => |l, i| l.derivative(i, None),
        _ => return None,
    })
}

/// A fine difference is within the invocation's own row or column. A coarse one is within the
/// quad's first.
fn difference(b: &mut Builder, float: Value, axis: Axis, is_coarse: bool) -> Value {
    let cleared = if is_coarse { QUAD - 1 } else { axis as u32 };
    let near = build!(b, And({ invocation_id(b) }, { b.word(!cleared) }));
    let far = build!(b, Or(near, { b.word(axis as u32) }));
    build!(
        b,
        FSub({ shuffle(b, float, far) }, { shuffle(b, float, near) })
    )
}

pub(super) fn is_quad_partial(b: &mut Builder) -> Value {
    let args = [b.word(1), b.word(0)];
    let count = Subgroup::Reduce(ir::Op::IAdd, QUAD as u8);
    let active = b.emit(Kind::Subgroup(count), Ty::Word, &args);
    build!(b, INotEqual(active, { b.word(QUAD) }))
}

impl Lowering<'_> {
    /// Applies the execution mode that gives quads their shape, once the workgroup's size is known.
    pub(super) fn form_quads(&mut self) -> Result<()> {
        let context = &mut self.b.function.context;
        let [x, y, z] = context.workgroup_size;
        let problem = match self.derivative_quads {
            Some(Quads::Linear) if !context.invocations().is_multiple_of(QUAD) => {
                "DerivativeGroupLinearKHR needs a multiple of 4 invocations"
            }
            Some(Quads::Square) if !(x.is_multiple_of(2) && y.is_multiple_of(2)) => {
                "DerivativeGroupQuadsKHR needs an even width and height"
            }
            quads => {
                context.quads = quads.unwrap_or_default();
                return Ok(());
            }
        };
        Err(invalid!("{problem}, but the workgroup is {x}x{y}x{z}"))
    }

    fn expect_quads(&self) -> Result<()> {
        // A wave runs a function without its entry point's modes.
        if self.derivative_quads.is_some() || self.b.function.context.is_wave {
            return Ok(());
        }
        Err(invalid!(
            "a derivative needs the execution mode DerivativeGroupQuadsKHR or \
             DerivativeGroupLinearKHR"
        ))
    }

    /// With no axis, gives the sum of the magnitudes along both.
    fn derivative(&mut self, i: Instruction<'_>, axis: Option<Axis>) -> Result<()> {
        self.expect_quads()?;
        let is_coarse = matches!(i.op, Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse);
        let floats = self.floats(i.operand(0))?;
        let b = &mut self.b;
        let of_component = |float| match axis {
            Some(axis) => difference(b, float, axis, is_coarse),
            None => {
                let [x, y] = [Axis::X, Axis::Y].map(|axis| difference(b, float, axis, is_coarse));
                build!(b, FAdd({ magnitude(b, x) }, { magnitude(b, y) }))
            }
        };
        let values: Values = floats.into_iter().map(of_component).collect();
        self.define_numbers(i, values)
    }

    /// The derivatives of an image's `coordinates`, along x and along y.
    pub(super) fn gradients(&mut self, coordinates: &[Value]) -> Result<[Values; 2]> {
        self.expect_quads()?;
        let b = &mut self.b;
        // Part of a quad may sample, as long as nothing uses the result. The checker marks that
        // result, and must not see an undefined operand.
        let is_partial = if self.options.checks.has(Check::UndefinedOperation) {
            is_quad_partial(b)
        } else {
            b.boolean(false)
        };
        Ok([Axis::X, Axis::Y].map(|axis| {
            let along = |&float: &Value| {
                build!(
                    b,
                    Select(is_partial, 0, { difference(b, float, axis, false) })
                )
            };
            coordinates.iter().map(along).collect()
        }))
    }
}
