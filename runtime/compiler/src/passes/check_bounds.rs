//! The checks that must see a shader as it was lowered: each index against its own bound, each
//! device address against the size of its scalars, and each index into an array of descriptors.
//!
//! It also leaves two marks for `check_values`: on the reads of local variables, which are about to
//! become values, and on the loads that nothing uses, which are about to be dropped.

mod descriptors;
mod extents;

use hornito_base::options::{Checks, Kind as Check};
use hornito_ir::{
    Builder, Call, Function, ImageOp, Inst, Kind, Probe, Rule, Site, SiteId, Space, Ty, Value,
    build,
};
use hornito_spirv::{Instruction, Module, Op, Usage, declared_alignment};
use rustc_hash::FxHashMap;

use self::extents::Extents;
use super::accesses_staging;
use super::rewrite::{copy, rewrite};
use crate::lower::trail::{Trail, is_chain};

/// The bits that may be set in each value, as the builder knew them. Folding has already relied on
/// the others being zero.
pub(super) struct PossibleBits(Vec<u64>);

impl PossibleBits {
    pub fn of(&self, function: &Function, value: Value) -> u64 {
        let known = function
            .constant(value)
            .or(self.0.get(value.index()).copied());
        known.unwrap_or(u64::MAX) & function[value].ty.ones()
    }

    fn note(&mut self, b: &Builder, value: Value) {
        self.0.resize(b.function.value_count(), u64::MAX);
        self.0[value.index()] = b.possible_bits(value);
    }
}

/// An index, and the length of what it indexes. That of a runtime array is 0.
#[derive(Clone, Copy)]
struct Bound {
    index: Value,
    length: Value,
}

/// One inlined copy of an access chain.
#[derive(PartialEq, Eq, Hash)]
struct Chain {
    instruction: u32,
    caller: Option<SiteId>,
}

struct BoundsChecker<'a> {
    module: &'a Module,
    checks: Checks,
    sites: &'a [Site],
    /// Absent unless bounds are checked.
    usage: Option<Usage>,
    /// An access chain may leave its array as long as nothing is accessed through it, so its bounds
    /// wait here.
    pending: FxHashMap<Chain, Vec<Bound>>,
    extents: Extents,
    /// Whether an index into an array of descriptors that is not uniform must be marked so.
    needs_marks: bool,
    /// The site of the latest access. An instruction has an access for each scalar, and its
    /// pointers are checked once.
    latest: Option<SiteId>,
}

pub(super) fn run(function: &mut Function, module: &Module, checks: Checks) -> PossibleBits {
    let sites = function.context.sites.clone();
    let mut checker = BoundsChecker {
        module,
        checks,
        sites: &sites,
        usage: checks.has(Check::OutOfBounds).then(|| Usage::new(module)),
        pending: FxHashMap::default(),
        extents: Extents::default(),
        needs_marks: checks.has(Check::Descriptor) && descriptors::needs_marks(module),
        latest: None,
    };
    let mut possible_bits = PossibleBits(Vec::new());
    rewrite(function, &[], |b, old, inst| {
        let site = sites.get(inst.site.0 as usize).copied();
        if let Some(site) = site {
            checker.check(b, inst, site);
        }
        let value = copy(b, old, inst);
        possible_bits.note(b, value);
        site.map_or(value, |site| {
            checker.mark(b, inst, value, module.instruction(site.instruction))
        })
    });
    possible_bits
}

impl BoundsChecker<'_> {
    fn check(&mut self, b: &mut Builder, inst: &Inst, site: Site) {
        match inst.kind {
            _ if accesses_staging(&b.function, inst) => {}
            Kind::Bound if self.checks.has(Check::OutOfBounds) => {
                let bound = Bound {
                    index: inst.args[0],
                    length: inst.args[1],
                };
                if is_chain(self.module.instruction(site.instruction).op) {
                    let chain = Chain {
                        instruction: site.instruction,
                        caller: site.caller,
                    };
                    self.pending.entry(chain).or_default().push(bound);
                } else if b.function.constant(bound.length) != Some(0) {
                    check_bound(b, bound);
                }
            }
            Kind::Load(access) | Kind::Store(access) => {
                self.check_access(b, inst, site, access.space, access.size)
            }
            Kind::Atomic(atomic) => self.check_access(b, inst, site, atomic.space, atomic.size),
            Kind::Call(Call::Image(call))
                if !call.residency
                    && !matches!(call.op, ImageOp::Extent | ImageOp::Counts | ImageOp::Lod(_)) =>
            {
                self.check_descriptor(b, inst.args[0], site);
            }
            _ => {}
        }
    }

    fn check_access(&mut self, b: &mut Builder, access: &Inst, site: Site, space: Space, size: u8) {
        let module = self.module;
        let sites = self.sites;
        let instruction = module.instruction(site.instruction);
        let pointers = pointer_operands(instruction.op);
        let trails = || (0..pointers).map(|operand| Trail::new(module, sites, site, operand));
        let is_cooperative = matches!(
            instruction.op,
            Op::CooperativeMatrixLoadKHR
                | Op::CooperativeMatrixStoreKHR
                | Op::CooperativeMatrixLoadTensorNV
                | Op::CooperativeMatrixStoreTensorNV
        );
        if space == Space::Shared
            && self.checks.has(Check::OutOfBounds)
            && (is_cooperative || !trails().all(|trail| trail.is_bounded()))
        {
            self.extents.check(b, access, size);
        }
        if pointers == 0 || self.latest.replace(access.site) == Some(access.site) {
            return;
        }
        let has_descriptor = matches!(space, Space::Storage | Space::Uniform) && pointers == 1;
        let mut is_outside = b.boolean(false);
        for trail in trails() {
            for bound in self.bounds_along(&trail) {
                if b.function.constant(bound.length) != Some(0) {
                    is_outside = build!(b, BoolOr(is_outside, { check_bound(b, bound) }));
                } else if has_descriptor && trail.is_bounded() {
                    check_wrap(b, bound.index, access.args[1]);
                }
            }
        }
        let is_clamped = |trail: Trail<'_>| {
            trail
                .steps
                .iter()
                .any(|&(step, _)| !module.compilers_clamps(step).is_empty())
        };
        if space != Space::Local && trails().any(is_clamped) {
            b.check(Rule::Diverted, is_outside, &[]);
        }
        if has_descriptor {
            self.check_descriptor(b, access.args[0], site);
        }
        // Lowering checks the alignment that an access declares, and one finding is enough.
        if self.checks.has(Check::Misaligned) {
            if space == Space::Address && alignment_of(instruction) < size.into() {
                b.check_multiple(Rule::Alignment, access.args[1], size.into());
            } else if space != Space::Address && has_untyped_pointer(module, instruction) {
                b.check_multiple(Rule::Untyped, access.args[1], size.into());
            }
        }
    }

    fn bounds_along(&self, trail: &Trail<'_>) -> impl Iterator<Item = Bound> {
        let chains = trail.steps.iter().map(|&(step, caller)| Chain {
            instruction: step.number,
            caller,
        });
        chains
            .filter_map(|chain| self.pending.get(&chain))
            .flatten()
            .copied()
    }

    fn check_descriptor(&self, b: &mut Builder, key: Value, site: Site) {
        if self.needs_marks && b.function.constant(key).is_none() {
            descriptors::check_uniform(
                b,
                key,
                self.module,
                &Trail::new(self.module, self.sites, site, 0),
            );
        }
    }

    /// Gives what stands for `value`, the copy of `inst`, from now on.
    fn mark(
        &self,
        b: &mut Builder,
        inst: &Inst,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Value {
        let reads_device = match inst.kind {
            _ if accesses_staging(&b.function, inst) => false,
            Kind::Load(access) if access.space == Space::Local => {
                let is_read =
                    pointer_operands(instruction.op) > 0 && self.checks.has(Check::Uninitialized);
                return if is_read {
                    b.emit(Kind::Call(Call::Probe(Probe::Read)), inst.ty, &[value])
                } else {
                    value
                };
            }
            Kind::Load(access) => {
                instruction.op == Op::Load
                    && matches!(
                        access.space,
                        Space::Storage | Space::Uniform | Space::Address
                    )
            }
            // Nothing may come between the parts of a texel, so the mark follows the last.
            Kind::Part(3) => matches!(
                hornito_spirv::without_residency(instruction.op),
                Op::ImageRead | Op::ImageFetch
            ),
            _ => false,
        };
        // A load that only specialisation has made useless is left to be dropped. Shaders read
        // optional inputs that way, and apps bind a stand-in of any size for them.
        if reads_device
            && self
                .usage
                .as_ref()
                .is_some_and(|usage| !usage.is_used(instruction))
        {
            keep_alive(b, value);
        }
        value
    }
}

/// How many of the first operands are pointers that the instruction accesses. Lowering also makes
/// accesses of its own, for phis, calls and initialisers.
fn pointer_operands(op: Op) -> usize {
    match op {
        Op::CopyMemory => 2,
        Op::Phi | Op::Variable | Op::FunctionCall | Op::ReturnValue | Op::ExtInst => 0,
        Op::Branch | Op::BranchConditional | Op::Switch => 0,
        _ => 1,
    }
}

fn has_untyped_pointer(module: &Module, access: Instruction<'_>) -> bool {
    let ty = module
        .definition(access.operand(0))
        .ok()
        .and_then(|pointer| module.type_op(pointer.result_type));
    ty == Some(Op::TypeUntypedPointerKHR)
}

/// The alignment that a load or a store declares, or 0.
fn alignment_of(instruction: Instruction<'_>) -> u32 {
    let memory_operands = match instruction.op {
        Op::Load => instruction.operands_from(1),
        Op::Store => instruction.operands_from(2),
        _ => &[],
    };
    declared_alignment(memory_operands).unwrap_or(0)
}

/// Gives the condition under which the check fails.
fn check_bound(b: &mut Builder, Bound { index, length }: Bound) -> Value {
    let fits = build!(b, ULess(index, length));
    let fails = b.not(fits);
    b.check(Rule::Index, fails, &[index, length]);
    fails
}

/// An index into a runtime array that is negative or huge can give an offset that lies in the
/// buffer. Unless it wraps around, no offset is less than its index.
fn check_wrap(b: &mut Builder, index: Value, offset: Value) {
    if b.possible_bits(index) >> 16 != 0 {
        let fails = build!(b, ULess(offset, UMin(index, 0x8000_0000)));
        b.check(Rule::Wrap, fails, &[index]);
    }
}

fn keep_alive(b: &mut Builder, value: Value) {
    let word = match b.ty(value) {
        Ty::Long => build!(b, Low(value)),
        Ty::Bool => build!(b, Select(value, 1, 0)),
        _ => value,
    };
    let always = b.boolean(true);
    b.check(Rule::Unused, always, &[word]);
}
