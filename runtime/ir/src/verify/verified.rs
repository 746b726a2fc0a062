//! What must hold of a function that is about to run, and the type that proves it.

use std::ops::Deref;

use hornito_base::limits::{SHARED_MEMORY, STAGING_MEMORY, WORKGROUP_INVOCATIONS};

use super::{Fault, Verdict, require, verify};
use crate::analysis::{Packing, Uniformity};
use crate::function::{Function, Inst, Value};
use crate::instruction::{Call, Input, Kind, Probe, SiteId, Subgroup};
use crate::ty::Ty;

pub(super) const PAST_LIMIT: &str = "the workgroup is empty, or is past a limit";
pub(super) const NO_INPUT: &str = "the dispatch supplies no such input";
pub(super) const NOT_LOWERED: &str = "an instruction should have been lowered";
pub(super) const WRONG_UNIFORMITY: &str = "the uniformity is not that of the function";
pub(super) const NOT_UNIFORM: &str = "an operand that must be uniform varies";

/// The axes of a grid of workgroups.
const AXES: u8 = 3;

/// A function that has been fitted to one packing.
#[derive(Debug)]
pub struct Specialized {
    pub function: Function,
    pub packing: Packing,
    pub uniformity: Uniformity,
}

/// A [`Specialized`] function that the engine can run without leaving its memory. Only
/// [`Verified::new`] makes one, and nothing can change it.
///
/// The engine sizes each register by its value's type and uniformity, and does not check accesses
/// to registers. Beyond all that [`verify`] checks, it may rely on this:
///
/// - A value varies exactly if its kind or one of its operands does.
/// - A parameter varies if any argument for it does.
/// - The base of an access, the identity of a scan and the key of a limit are uniform.
/// - Loads and stores move words or less, or runs of words.
/// - Inputs are words, and a workgroup's offset is only asked for along the packed axis.
/// - The workgroup and its shared memory are within the device's limits.
///
/// It is not checked that a parameter varies where divergent paths join. An error in that gives
/// wrong values, but every register is still used at its own size.
#[derive(Debug)]
pub struct Verified(Specialized);

impl Verified {
    pub fn new(specialized: Specialized) -> Result<Self, Fault> {
        verify(&specialized.function)?;
        specialized.check_workgroup()?;
        let covers = specialized.uniformity.covers(&specialized.function);
        require(covers, SiteId::default(), WRONG_UNIFORMITY)?;
        specialized.check_floating_values()?;
        specialized.check_instructions()?;
        specialized.check_edges()?;
        Ok(Self(specialized))
    }

    /// Gives up the proof, for a user that has changes of its own to make.
    pub fn into_inner(self) -> Specialized {
        self.0
    }
}

impl Deref for Verified {
    type Target = Specialized;

    fn deref(&self) -> &Specialized {
        &self.0
    }
}

impl Specialized {
    fn check_workgroup(&self) -> Verdict {
        let context = &self.function.context;
        let invocations = context
            .workgroup_size
            .into_iter()
            .fold(1, u32::saturating_mul);
        // The checker may give each shared variable a twin.
        let has_twins = context.shared.iter().any(|variable| variable.is_shadow);
        let copies = if has_twins { 2 } else { 1 };
        let most_shared = match context.shared.iter().any(|variable| variable.is_staging) {
            // One that stages matrices may also have a shadow, and each may be aligned.
            true => (u64::from(STAGING_MEMORY) + u64::from(SHARED_MEMORY)) * copies * copies,
            false => u64::from(SHARED_MEMORY) * copies,
        };
        let fits = (1..=WORKGROUP_INVOCATIONS).contains(&invocations)
            && context.shared_size() <= most_shared
            && self.packing.is_none_or(|axis| axis < AXES);
        require(fits, SiteId::default(), PAST_LIMIT)
    }

    fn check_floating_values(&self) -> Verdict {
        for value in self.function.values() {
            let inst = &self.function[value];
            if let Kind::Input(input) = inst.kind {
                let exists = match input {
                    Input::LocalInvocationIndex => true,
                    Input::FirstWorkgroup(axis) | Input::WorkgroupCount(axis) => axis < AXES,
                    Input::WorkgroupOffset(axis) => self.packing == Some(axis),
                };
                require(exists && inst.ty == Ty::Word, inst.site, NO_INPUT)?;
            }
            if inst.kind.is_floating() {
                require(inst.args.is_empty(), inst.site, super::ILL_TYPED)?;
                self.check_uniformity(value)?;
            }
        }
        Ok(())
    }

    fn check_instructions(&self) -> Verdict {
        for value in self.function.body() {
            let inst = &self.function[value];
            require(self.is_lowered(inst), inst.site, NOT_LOWERED)?;
            // A store yields nothing, so it has no register to size.
            if !matches!(inst.kind, Kind::Store(_)) {
                self.check_uniformity(value)?;
            }
            let is_uniform =
                scalar_operand(inst).is_none_or(|arg| !self.uniformity.is_varying(arg));
            require(is_uniform, inst.site, NOT_UNIFORM)?;
        }
        Ok(())
    }

    fn check_uniformity(&self, value: Value) -> Verdict {
        let varies = self
            .uniformity
            .follows_from_operands(&self.function, self.packing, value);
        let site = self.function[value].site;
        require(
            self.uniformity.is_varying(value) == varies,
            site,
            WRONG_UNIFORMITY,
        )
    }

    /// Whether the engine has a kernel for instructions of this kind and type.
    fn is_lowered(&self, inst: &Inst) -> bool {
        match inst.kind {
            Kind::Load(_) => matches!(inst.ty, Ty::Word | Ty::Void),
            Kind::Store(_) => self.function[inst.args[3]].ty == Ty::Word,
            Kind::Call(Call::Probe(Probe::Read | Probe::Result)) => false,
            Kind::Call(Call::Probe(Probe::Blame(blame))) => !blame.is_mark(),
            _ => true,
        }
    }

    fn check_edges(&self) -> Verdict {
        for block in &self.function.blocks {
            for edge in block.exit.edges() {
                let params = &self.function.blocks[edge.target].params;
                for (&param, &arg) in params.iter().zip(&edge.args) {
                    let fits =
                        self.uniformity.is_varying(param) || !self.uniformity.is_varying(arg);
                    require(fits, block.site, WRONG_UNIFORMITY)?;
                }
            }
        }
        Ok(())
    }
}

/// The operand that the engine reads once for the whole batch, if the instruction has one.
fn scalar_operand(inst: &Inst) -> Option<Value> {
    match inst.kind {
        Kind::Load(_) | Kind::Store(_) => Some(inst.args[2]),
        Kind::Subgroup(
            Subgroup::Reduce(..) | Subgroup::InclusiveScan(_) | Subgroup::ExclusiveScan(_),
        ) => Some(inst.args[1]),
        Kind::Call(Call::Probe(Probe::Limit { .. })) => Some(inst.args[0]),
        _ => None,
    }
}
