//! Atomics, barriers and the clock.

use hornito_base::{Result, invalid};
use hornito_ir as ir;
use hornito_ir::{Atomic, Barrier, Call, Kind, Ordering, Scope, Space, Ty, Values, build};
use hornito_spirv::{Id, Instruction, Op};
use rspirv::spirv::{self, MemorySemantics};

use super::convert::regroup;
use super::number::Number;
use super::{Handler, Lowering};

pub(super) const SHARED_ACQUIRE_RELEASE: u16 = MemorySemantics::ACQUIRE_RELEASE
    .union(MemorySemantics::WORKGROUP_MEMORY)
    .bits() as u16;

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::AtomicLoad => |l, i| l.atomic(i, ir::Op::Copy),
        Op::AtomicStore | Op::AtomicExchange => |l, i| l.atomic(i, ir::Op::Exchange),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            |l, i| l.atomic(i, ir::Op::CompareExchange)
        }
        Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => {
            |l, i| l.atomic(i, ir::Op::IAdd)
        }
        Op::AtomicUMin => |l, i| l.atomic(i, ir::Op::UMin),
        Op::AtomicUMax => |l, i| l.atomic(i, ir::Op::UMax),
        Op::AtomicSMin => |l, i| l.atomic(i, ir::Op::SMin),
        Op::AtomicSMax => |l, i| l.atomic(i, ir::Op::SMax),
        Op::AtomicAnd => |l, i| l.atomic(i, ir::Op::And),
        Op::AtomicOr => |l, i| l.atomic(i, ir::Op::Or),
        Op::AtomicXor => |l, i| l.atomic(i, ir::Op::Xor),
        Op::AtomicFAddEXT => |l, i| l.atomic(i, ir::Op::FAdd),
        Op::AtomicFMinEXT => |l, i| l.atomic(i, ir::Op::FMin),
        Op::AtomicFMaxEXT => |l, i| l.atomic(i, ir::Op::FMax),
        Op::ControlBarrier => |l, i| {
            let execution = l.scope(i.operand(0))?;
            l.barrier(execution, i.skip(1))
        },
        Op::MemoryBarrier => |l, i| l.barrier(Scope::Invocation, i),
        Op::ReadClockKHR => |l, i| {
            let words = l.b.emit_parts(Kind::Call(Call::Clock), &[], 2);
            let time = regroup(&mut l.b, words, 32, l.types.number(i.result_type)?.bits());
            l.define(i, time)
        },
        _ => return None,
    })
}

impl Lowering<'_> {
    /// An operand that should be constant, but that optimisation may have to make so.
    fn known(&mut self, id: Id) -> Result<Option<u32>> {
        let value = self.scalar(id)?;
        Ok(self.b.function.constant(value).map(|bits| bits as u32))
    }

    fn scope(&mut self, id: Id) -> Result<Scope> {
        Ok(match self.known(id)?.and_then(spirv::Scope::from_u32) {
            Some(spirv::Scope::Invocation) => Scope::Invocation,
            Some(spirv::Scope::Subgroup) => Scope::Subgroup,
            Some(spirv::Scope::Workgroup) => Scope::Workgroup,
            _ => Scope::Device,
        })
    }

    /// Reads the scope and semantics that are the first operands of `i`.
    fn ordering(&mut self, i: Instruction<'_>) -> Result<Ordering> {
        let semantics = self
            .known(i.operand(1))?
            .map_or(u16::MAX, |bits| bits as u16);
        Ok(Ordering {
            scope: self.scope(i.operand(0))?,
            semantics,
        })
    }

    fn barrier(&mut self, execution: Scope, i: Instruction<'_>) -> Result<()> {
        let ordering = self.ordering(i)?;
        self.b.emit(
            Kind::Barrier(Barrier {
                execution,
                ordering,
            }),
            Ty::Void,
            &[],
        );
        Ok(())
    }

    fn atomic(&mut self, i: Instruction<'_>, op: ir::Op) -> Result<()> {
        let pointer = self.pointer(i.operand(0))?;
        let ordering = self.ordering(i.skip(1))?;
        let space = pointer
            .space
            .filter(|space| matches!(space, Space::Storage | Space::Address | Space::Shared));
        let space = space.ok_or_else(|| invalid!("an atomic needs storage or shared memory"))?;
        let ty = if i.op == Op::AtomicStore {
            self.type_of(i.operand(3))?
        } else {
            i.result_type
        };
        let number = self.types.number(pointer.or_typed(ty).target.ty)?;
        let op = match (op, number) {
            (ir::Op::FAdd, Number::Float(16)) => ir::Op::F16Add,
            (ir::Op::FMin, Number::Float(16)) => ir::Op::F16Min,
            (ir::Op::FMax, Number::Float(16)) => ir::Op::F16Max,
            _ => op,
        };
        let zero = self.b.constant(number.ty(), 0);
        let (operand, comparator) = match i.op {
            Op::AtomicLoad => (zero, zero),
            Op::AtomicIIncrement => (self.b.int(zero, 1), zero),
            Op::AtomicIDecrement => (self.b.int(zero, -1), zero),
            Op::AtomicISub => (
                build!(self.b, ISub(zero, { self.scalar(i.operand(3))? })),
                zero,
            ),
            _ if op == ir::Op::CompareExchange => {
                (self.scalar(i.operand(4))?, self.scalar(i.operand(5))?)
            }
            _ => (self.scalar(i.operand(3))?, zero),
        };
        let kind = Kind::Atomic(Atomic {
            space,
            size: number.bytes(),
            op,
            ordering,
        });
        let old = self.b.emit(
            kind,
            number.ty(),
            &[pointer.key, pointer.offset, operand, comparator],
        );
        if i.op == Op::AtomicStore {
            Ok(())
        } else {
            self.define(i, Values::from_slice(&[old]))
        }
    }
}
