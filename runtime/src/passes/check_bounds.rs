//! The checks that must see a shader as it was lowered: each index against its own bound, and each device address
//! against its declared alignment. It also marks the reads of local variables, which are about to become values.

use rspirv::spirv::MemoryAccess;
use rustc_hash::FxHashMap;

use super::rewrite::{copy, rewrite};
use crate::Module;
use crate::check::trail::{Trail, is_chain};
use crate::check::{Checks, Kind as Check};
use crate::ir::{Builder, Call, Function, Inst, Kind, Probe, SiteId, Space, Ty, Value, build};
use crate::spirv::{Instruction, Op};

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
        if operands > 0 && last.replace(inst.site) != Some(inst.site) {
            for (step, caller) in (0..operands).flat_map(|operand| Trail::new(module, &sites, site, operand).steps) {
                pending.get(&(step.number, caller)).into_iter().flatten().for_each(|&bound| check_bound(b, bound));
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
    b.emit(Kind::Call(Call::Probe(Probe::Bound)), Ty::Void, &[fails, index, bound]);
}

/// Allocations are aligned to more than any access asks for, so the offset decides.
fn check_alignment(b: &mut Builder, access: &Inst, alignment: u32) {
    let (offset, low_bits) = (access.args[1], b.word(alignment - 1));
    let args = [build!(b, INotEqual(And(offset, low_bits), 0)), offset, b.word(alignment)];
    b.emit(Kind::Call(Call::Probe(Probe::Alignment)), Ty::Void, &args);
}

/// The alignment of the first scalar that the instruction accesses, or 0.
fn declared_alignment(module: &Module, instruction: Instruction<'_>) -> u32 {
    let (ty, operands) = match instruction.op {
        Op::Load => (instruction.result_type, instruction.skip(1)),
        Op::Store => (module.definition(instruction.operand(1)).map_or(0, |it| it.result_type), instruction.skip(2)),
        _ => return 0,
    };
    // The first scalar of an aggregate need not lie at its start.
    let is_aggregate = matches!(module.type_op(ty), Some(Op::TypeStruct | Op::TypeArray));
    let is_declared = operands.operand(0) & MemoryAccess::ALIGNED.bits() != 0 && operands.operand(1).is_power_of_two();
    if is_declared && !is_aggregate { operands.operand(1) } else { 0 }
}
