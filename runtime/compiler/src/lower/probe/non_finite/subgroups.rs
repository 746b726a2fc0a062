//! Judges the instructions whose operands are spread over a subgroup.
//!
//! The largest magnitude stands for all the floats that an operand gives to a result. Compared as
//! integers, an infinity and a NaN are larger than any finite float.

use hornito_base::Result;
use hornito_ir::{self as ir, Builder, Kind, Numeral, Subgroup, Value, build};
use hornito_spirv::{Id, Instruction};
use rspirv::spirv::GroupOperation;

use super::{Role, blame_of, mark};
use crate::blame::{Computed, Operand};
use crate::lower::Lowering;
use crate::lower::number::Sign;
use crate::lower::subgroup::QUAD;

pub(super) fn magnitude(b: &mut Builder, numeral: Numeral, float: Value) -> Value {
    let without_sign = b.constant(b.ty(float), (1 << (numeral.bits() - 1)) - 1);
    build!(b, And(float, without_sign))
}

impl Lowering<'_> {
    /// A reduction or a scan.
    pub(super) fn judge_scan(&mut self, i: Instruction<'_>, role: Role) -> Result<()> {
        let size = u64::from(self.options.subgroup_size);
        let scan = match GroupOperation::from_u32(i.operand(1)) {
            Some(GroupOperation::InclusiveScan) => Subgroup::InclusiveScan(ir::Op::UMax),
            Some(GroupOperation::ExclusiveScan) => Subgroup::ExclusiveScan(ir::Op::UMax),
            Some(GroupOperation::ClusteredReduce) if i.operands.len() > 3 => {
                Subgroup::Reduce(ir::Op::UMax, self.constant(i.operand(3))?.min(size) as u8)
            }
            _ => Subgroup::Reduce(ir::Op::UMax, size as u8),
        };
        self.judge_across(i, i.operand(2), scan, role)
    }

    pub(super) fn judge_derivative(&mut self, i: Instruction<'_>) -> Result<()> {
        let of_quad = Subgroup::Reduce(ir::Op::UMax, QUAD as u8);
        self.judge_across(i, i.operand(0), of_quad, Role::Computes)
    }

    /// `scan` finds the largest word among the invocations whose `operand` counts in a result.
    fn judge_across(
        &mut self,
        i: Instruction<'_>,
        operand: Id,
        scan: Subgroup,
        role: Role,
    ) -> Result<()> {
        let largest = |b: &mut Builder, value: Value| {
            let args = [value, b.int(value, 0)];
            b.emit(Kind::Subgroup(scan), b.ty(value), &args)
        };
        // Only after a reduction does an invocation know whether its own operand was chosen.
        let knows_choice = role == Role::Chooses && matches!(scan, Subgroup::Reduce(..));
        let Operand { numeral, scalars } = self.judged_operand(operand, Sign::Signed)?;
        let mut results = self.scalars(i.result)?;
        let b = &mut self.b;
        for (result, own) in results.iter_mut().zip(scalars) {
            let blame = blame_of(b, numeral, own, knows_choice.then_some(*result));
            let magnitude = magnitude(b, numeral, own);
            let computed = Computed {
                numeral,
                result: *result,
                operands: &[Operand::scalar(numeral, largest(b, magnitude))],
                inherited: largest(b, blame),
                // An exclusive minimum or maximum starts with an infinity, by its definition.
                may_cause: role == Role::Computes,
            };
            *result = mark(b, &computed);
        }
        self.define(i, results)
    }
}
