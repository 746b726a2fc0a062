//! Judges the instructions whose operands are spread over a subgroup.
//!
//! The largest magnitude stands for all the floats that an operand gives to a result. Compared as
//! integers, an infinity and a NaN are larger than any finite float.

use hornito_base::Result;
use hornito_ir::{self as ir, Builder, Kind, Numeral, Product, Subgroup, Value, Values, build};
use hornito_spirv::{Id, Instruction};
use rspirv::spirv::GroupOperation;

use super::{Role, blame_of, mark};
use crate::blame::{Computed, Operand};
use crate::factors::{largest_of_columns, largest_of_rows};
use crate::lower::Lowering;
use crate::lower::number::Sign;
use crate::lower::subgroup::QUAD;

/// For each component of a product, what one factor gives to it.
struct Lines {
    numeral: Numeral,
    magnitudes: Values,
    blames: Values,
}

/// [`largest_of_rows`] or [`largest_of_columns`].
type Largest = fn(&mut Builder, Product, &[Option<Value>]) -> Option<Values>;

fn magnitude(b: &mut Builder, numeral: Numeral, float: Value) -> Value {
    let without_sign = b.constant(b.ty(float), (1 << (numeral.bits() - 1)) - 1);
    build!(b, And(float, without_sign))
}

impl Lines {
    fn new(b: &mut Builder, product: Product, factor: &Operand, largest: Largest) -> Self {
        let numeral = factor.numeral;
        let mut magnitudes = Vec::new();
        let mut blames = Vec::new();
        for &float in &factor.scalars {
            magnitudes.push(Some(magnitude(b, numeral, float)));
            blames.push(Some(blame_of(b, numeral, float, None)));
        }
        Self {
            numeral,
            magnitudes: largest(b, product, &magnitudes).unwrap_or_default(),
            blames: largest(b, product, &blames).unwrap_or_default(),
        }
    }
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

    pub(super) fn judge_cooperative_product(&mut self, i: Instruction<'_>) -> Result<()> {
        let first = self.judged_operand(i.operand(0), Sign::Signed)?;
        let second = self.judged_operand(i.operand(1), Sign::Signed)?;
        let addends = self.judged_operand(i.operand(2), Sign::Signed)?;
        let results = self.judged_operand(i.result, Sign::Signed)?;
        let left = self.cooperative(self.type_of(i.operand(0))?)?;
        let product = Product {
            rows: left.rows,
            columns: self.cooperative(i.result_type)?.columns,
            depth: left.columns,
            is_float: true,
            subgroup_size: self.options.subgroup_size as u8,
        };
        let b = &mut self.b;
        let rows = Lines::new(b, product, &first, largest_of_rows);
        let columns = Lines::new(b, product, &second, largest_of_columns);
        let mut marked = Values::new();
        for (at, &result) in results.scalars.iter().enumerate() {
            let addend = addends.scalars[at];
            let of_factors = build!(b, UMax({ rows.blames[at] }, { columns.blames[at] }));
            let of_addend = blame_of(b, addends.numeral, addend, None);
            let computed = Computed {
                numeral: results.numeral,
                result,
                operands: &[
                    Operand::scalar(rows.numeral, rows.magnitudes[at]),
                    Operand::scalar(columns.numeral, columns.magnitudes[at]),
                    Operand::scalar(addends.numeral, addend),
                ],
                inherited: build!(b, UMax(of_factors, of_addend)),
                may_cause: true,
            };
            marked.push(mark(b, &computed));
        }
        self.define(i, marked)
    }
}
