//! The checks that must see a shader as it was lowered: each index against its own bound, and each device address
//! against its declared alignment. It also marks the reads of local variables, which are about to become values.

use rspirv::spirv::MemoryAccess;
use rustc_hash::FxHashMap;

use super::rewrite::{copy, rewrite};
use crate::Module;
use crate::ir::{Builder, Call, Function, Inst, Kind, Probe, Rule, SiteId, Space, Ty, Value, build};
use crate::lower::trail::{Trail, is_chain};
use crate::options::{Checks, Kind as Check};
use crate::spirv::{Decoration, Instruction, Op};

pub(super) fn run(function: &mut Function, module: &Module, checks: Checks) {
    let sites = function.context.sites.clone();
    // An access chain may leave its array as long as nothing is accessed through it, so its bounds wait here.
    let mut pending: FxHashMap<(u32, Option<SiteId>), Vec<[Value; 2]>> = FxHashMap::default();
    let mut last = None;
    rewrite(function, &[], |b, old, inst| {
        let Some(&site) = sites.get(inst.site.0 as usize) else { return copy(b, old, inst) };
        let instruction = module.instruction(site.instruction);
        let (space, size) = match inst.kind {
            Kind::Bound if checks.has(Check::OutOfBounds) => {
                let bound = [inst.args[0], inst.args[1]];
                if is_chain(instruction.op) {
                    pending.entry((site.instruction, site.caller)).or_default().push(bound);
                } else {
                    check_bound(b, bound);
                }
                return copy(b, old, inst);
            }
            Kind::Load(access) | Kind::Store(access) => (access.space, access.size),
            Kind::Atomic(atomic) => (atomic.space, atomic.size),
            _ => return copy(b, old, inst),
        };
        let operands = pointer_operands(instruction.op);
        let trails = || (0..operands).map(|operand| Trail::new(module, &sites, site, operand));
        let is_cooperative = matches!(instruction.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR);
        if space == Space::Shared
            && checks.has(Check::OutOfBounds)
            && (is_cooperative || !trails().all(|trail| trail.is_bounded()))
        {
            check_extent(b, inst, size);
        }
        if operands > 0 && last.replace(inst.site) != Some(inst.site) {
            for trail in trails() {
                for &bound in
                    trail.steps.iter().filter_map(|(step, caller)| pending.get(&(step.number, *caller))).flatten()
                {
                    if b.function.constant(bound[1]) != Some(0) {
                        check_bound(b, bound);
                    } else if matches!(space, Space::Storage | Space::Uniform) && operands == 1 && trail.is_bounded() {
                        check_wrap(b, bound[0], inst.args[1]);
                    }
                }
            }
            if space == Space::Address && checks.has(Check::Misaligned) {
                check_alignment(b, inst, declared_alignment(module, instruction).max(size.into()));
            }
        }
        let value = copy(b, old, inst);
        if space == Space::Local && operands > 0 && inst.ty != Ty::Void && checks.has(Check::Uninitialized) {
            return b.emit(Kind::Call(Call::Probe(Probe::Read)), inst.ty, &[value]);
        }
        value
    });
}

/// How many of the first operands are pointers that the instruction accesses. Lowering also makes accesses of its
/// own, for phis, calls and initialisers.
fn pointer_operands(op: Op) -> usize {
    match op {
        Op::CopyMemory => 2,
        Op::Phi | Op::Variable | Op::FunctionCall | Op::ReturnValue | Op::ExtInst => 0,
        Op::Branch | Op::BranchConditional | Op::Switch => 0,
        _ => 1,
    }
}

fn check_bound(b: &mut Builder, [index, bound]: [Value; 2]) {
    let fits = build!(b, ULess(index, bound));
    let fails = b.not(fits);
    b.check(Rule::Index, fails, &[index, bound]);
}

/// An index into a runtime array that is negative or huge can give an offset that lies in the buffer. Unless it
/// wraps around, no offset is less than its index.
fn check_wrap(b: &mut Builder, index: Value, offset: Value) {
    if b.possible_bits(index) >> 16 != 0 {
        let fails = build!(b, ULess(offset, UMin(index, 0x8000_0000)));
        b.check(Rule::Wrap, fails, &[index]);
    }
}

/// For an access to shared memory that its indices do not keep inside its variable.
fn check_extent(b: &mut Builder, access: &Inst, size: u8) {
    let variable = b.function.constant(access.args[0]).and_then(|key| b.function.context.shared.get(key as usize));
    let Some(whole) = variable.map(|it| it.size) else { return };
    let (offset, last) = (access.args[1], b.word(whole.saturating_sub(size.into())));
    let (fails, whole) = (build!(b, ULess(last, offset)), b.word(whole));
    b.check(Rule::Extent, fails, &[offset, whole]);
}

/// Allocations are aligned to more than any access asks for, so the offset decides.
fn check_alignment(b: &mut Builder, access: &Inst, alignment: u32) {
    let (offset, low_bits) = (access.args[1], b.word(alignment - 1));
    let (fails, alignment) = (build!(b, INotEqual(And(offset, low_bits), 0)), b.word(alignment));
    b.check(Rule::Alignment, fails, &[offset, alignment]);
}

/// The alignment of the first scalar that the instruction accesses, or 0.
fn declared_alignment(module: &Module, instruction: Instruction<'_>) -> u32 {
    let (ty, operands) = match instruction.op {
        Op::Load => (instruction.result_type, instruction.skip(1)),
        Op::Store => (module.definition(instruction.operand(1)).map_or(0, |it| it.result_type), instruction.skip(2)),
        _ => return 0,
    };
    let is_declared = operands.operand(0) & MemoryAccess::ALIGNED.bits() != 0 && operands.operand(1).is_power_of_two();
    // The first scalar of a struct need not lie at its start.
    let first_part = |&ty: &u32| {
        let aggregate = module.definition(ty).ok().filter(|it| matches!(it.op, Op::TypeStruct | Op::TypeArray))?;
        Some(aggregate.operand(0)).filter(|&part| module.definition(part).is_ok_and(|it| it.number < aggregate.number))
    };
    let starts_late = |ty| module.member_decoration(ty, 0, Decoration::Offset).is_some_and(|offset| offset != 0);
    if is_declared && !std::iter::successors(Some(ty), first_part).any(starts_late) { operands.operand(1) } else { 0 }
}
