//! Says where an undefined value came from, and what it was used for.

use super::describe::Scene;
use super::finding::Site;
use crate::Module;
use crate::ir::{self, Origin, Sink, SiteId};
use crate::options::Kind;
use crate::spirv::Op;

/// What an instruction does wrong when its result is undefined. Any other origin reads memory.
fn operation(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::UDiv | Op::UMod => "a division by zero",
        Op::SDiv | Op::SRem | Op::SMod => "a division by zero or of the least integer by -1",
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            "a shift by the type's width or more"
        }
        Op::BitFieldUExtract | Op::BitFieldSExtract | Op::BitFieldInsert => "a bit field that leaves its integer",
        Op::ConvertFToU | Op::ConvertFToS => "a conversion of a float that the integer cannot hold",
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformShuffleUp
        | Op::GroupNonUniformShuffleDown
        | Op::GroupNonUniformQuadBroadcast
        | Op::GroupNonUniformQuadSwap
        | Op::GroupNonUniformRotateKHR => "a read from an inactive invocation",
        _ => return None,
    })
}

pub(super) fn origin_kind(module: &Module, sites: &[ir::Site], origin: Origin) -> Kind {
    let site = origin.site().and_then(|site| sites.get(site.0 as usize));
    site.and_then(|site| operation(module.instruction(site.instruction).op))
        .map_or(Kind::Uninitialized, |_| Kind::UndefinedOperation)
}

impl Scene {
    /// The message for a use of an undefined value, and the site of its origin. `subject` names the memory read there.
    pub(super) fn undefined_use(&self, sink: Sink, origin: Option<SiteId>, subject: &str) -> (String, Option<Site>) {
        let cause = origin.and_then(|site| operation(self.instruction(site)?.op));
        let action =
            if cause.is_some() { "the value became undefined here" } else { "read here before it was written" };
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
        };
        (format!("{value} {effect}"), origin.map(|site| self.site(site, None, action.into())))
    }
}
