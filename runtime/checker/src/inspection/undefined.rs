//! Says where an undefined value came from, and what it was used for.

use hornito_base::options::Kind;
use hornito_ir as ir;
use hornito_ir::{Origin, Sink, SiteId};
use hornito_spirv::{
    Decoration, Instruction, Module, Op, is_subgroup_arithmetic, takes_derivatives,
};
use rspirv::spirv::GlslStd450Op as Glsl;

use super::describe::Wording;
use crate::scene::Scene;

const WRAP: &str = "an operation that wraps around although it is decorated not to";

/// wgpu-native turns off naga's zeroing of workgroup memory, and a WGSL programmer has reason to
/// rely on it.
const BROKEN_PROMISE: &str = "; WGSL promises that workgroup memory starts as zeros, but this \
    module was compiled \
    without the code that keeps the promise, as wgpu-native does, so zero the variable yourself";

/// What an instruction does wrong when its result is undefined. Any other origin reads memory.
fn operation(module: &Module, instruction: Instruction<'_>) -> Option<&'static str> {
    Some(match instruction.op {
        Op::UDiv | Op::UMod => "a division by zero",
        Op::SDiv => "a division by zero or of the least integer by -1",
        Op::SRem | Op::SMod => "a signed remainder with a negative operand or by zero",
        Op::ShiftLeftLogical if promises_no_wrap(module, instruction) => {
            "a shift by the type's width or more, or that wraps around although it is decorated not to"
        }
        Op::IAdd | Op::ISub | Op::IMul | Op::SNegate => WRAP,
        Op::UDotAccSat | Op::SDotAccSat | Op::SUDotAccSat => {
            "a dot product that overflows before it saturates"
        }
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            "a shift by the type's width or more"
        }
        Op::BitFieldUExtract | Op::BitFieldSExtract | Op::BitFieldInsert => {
            "a bit field that leaves its integer"
        }
        Op::ConvertFToU | Op::ConvertFToS => "a conversion of a float that the integer cannot hold",
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => {
            "a look at the corners of no triangle, or of one built without `ALLOW_DATA_ACCESS`,"
        }
        op if is_intersection_getter(op) => {
            "a look at an intersection that is absent or of another kind"
        }
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformQuadBroadcast
        | Op::SubgroupReadInvocationKHR => {
            "a broadcast from an inactive invocation, or from one that the invocations disagree on"
        }
        Op::GroupNonUniformRotateKHR => {
            "a rotation from an inactive invocation, by a distance that varies, or in too large a cluster"
        }
        Op::GroupNonUniformShuffle
        | Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformShuffleUp
        | Op::GroupNonUniformShuffleDown
        | Op::GroupNonUniformQuadSwap => "a read from an inactive invocation",
        Op::GroupNonUniformBallotBitExtract => "a look at a ballot's bit beyond the subgroup",
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
            "a search of an empty ballot"
        }
        Op::GroupNonUniformInverseBallot => {
            "an inverse of a ballot that the invocations disagree on"
        }
        op if takes_derivatives(op) => "a derivative that only part of a quad reaches",
        op if is_subgroup_arithmetic(op) => "a reduction of a cluster larger than the subgroup",
        _ => match module.glsl_op(instruction)? {
            Glsl::UClamp | Glsl::SClamp | Glsl::FClamp | Glsl::NClamp => {
                "a clamp with its bounds reversed"
            }
            Glsl::SmoothStep => "a `smoothstep` whose first edge is not below its second",
            Glsl::SAbs => WRAP,
            _ => return None,
        },
    })
}

fn is_intersection_getter(op: Op) -> bool {
    format!("{op:?}").starts_with("RayQueryGetIntersection")
}

fn promises_no_wrap(module: &Module, instruction: Instruction<'_>) -> bool {
    [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap]
        .into_iter()
        .any(|it| module.has(instruction.result, it))
}

/// The kind of finding for a use of an undefined value, unless the use is taken to be harmless.
pub(crate) fn use_kind(
    module: &Module,
    sites: &[ir::Site],
    origin: Origin,
    sink: Sink,
) -> Option<Kind> {
    let site = origin.site().and_then(|site| sites.get(site.0 as usize));
    match site.map(|site| module.instruction(site.instruction)) {
        Some(cause) if operation(module, cause).is_some() => Some(Kind::UndefinedOperation),
        // Matrices come in a few sizes, so shaders pad them with unwritten rows. Those go through
        // the same code as the real ones, branches included, and are dropped at the end.
        Some(Instruction {
            op: Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadTensorNV,
            ..
        }) if sink == Sink::Branch => None,
        _ => Some(Kind::Uninitialized),
    }
}

/// The words for a use of an undefined value. `subject` names the memory that was read at `origin`.
pub(super) fn undefined_use(
    scene: &Scene,
    sink: Sink,
    origin: Option<SiteId>,
    subject: &str,
) -> Wording {
    let cause = origin.and_then(|site| operation(&scene.module, scene.instruction(site)?));
    let value = match (cause, origin) {
        (Some(cause), _) => format!("the result of {cause}"),
        (None, Some(_)) => format!("a value from unwritten {subject}"),
        (None, None) => "an `OpUndef`".into(),
    };
    let effect = match sink {
        Sink::Branch => "decides a branch",
        Sink::Address => "is used as an index or address",
        Sink::Buffer => "is stored to a buffer",
        Sink::Image => "is stored to an image",
        Sink::RayQuery => "steers a ray query",
    };
    let mut message = format!("{value} {effect}");
    if scene.module.is_from_wgsl() && cause.is_none() && subject.starts_with("shared ") {
        message += BROKEN_PROMISE;
    }
    let action = match cause {
        Some(_) => "the value became undefined here",
        None if subject.starts_with("push constant ") => {
            "read here, but never pushed or outside the layout's range"
        }
        None => "read here before it was written",
    };
    let origin = origin.map(|site| scene.site(site, None, action.into()));
    Wording::new(message, "used").with_second_site(origin)
}
