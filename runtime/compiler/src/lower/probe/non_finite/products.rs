//! Judges the products of cooperative matrices.
//!
//! The largest magnitude in a row or a column stands for all its floats, as for a subgroup's sum.

use hornito_base::Result;
use hornito_base::options::Kind as Check;
use hornito_ir::{Blame, Builder, Numeral, Product, Ty, Value, Values, build};
use hornito_spirv::Instruction;

use super::subgroups::magnitude;
use super::{blame_of, mark, narrow_numeral};
use crate::blame::{Computed, Operand};
use crate::factors::{largest_of_columns, largest_of_rows};
use crate::lower::Lowering;
use crate::lower::number::{Number, Sign};

/// What a row or a column of a factor gives to one component of a product.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Extremes {
    numeral: Numeral,
    magnitude: Value,
    /// The raised blame of the earliest cause.
    blame: Value,
}

/// [`largest_of_rows`] or [`largest_of_columns`].
type Largest = fn(&mut Builder, Product, &[Option<Value>]) -> Option<Values>;

impl Extremes {
    /// Takes what [`Lowering::follow_factor`] gives.
    pub fn of_singles([magnitude, blame]: [Value; 2]) -> Self {
        Self {
            numeral: Numeral::Float,
            magnitude,
            blame,
        }
    }

    /// One for each component of a product of tiles.
    fn of_tile(b: &mut Builder, product: Product, factor: &Operand, largest: Largest) -> Vec<Self> {
        let numeral = factor.numeral;
        let mut magnitudes = Vec::new();
        let mut blames = Vec::new();
        for &float in &factor.scalars {
            magnitudes.push(Some(magnitude(b, numeral, float)));
            blames.push(Some(blame_of(b, numeral, float, None)));
        }
        let magnitudes = largest(b, product, &magnitudes).unwrap_or_default();
        let blames = largest(b, product, &blames).unwrap_or_default();
        let extremes = |(magnitude, blame)| Self {
            numeral,
            magnitude,
            blame,
        };
        magnitudes.into_iter().zip(blames).map(extremes).collect()
    }
}

impl Lowering<'_> {
    /// A product of held matrices has been judged in its own loop.
    pub(super) fn judge_cooperative_product(&mut self, i: Instruction<'_>) -> Result<()> {
        let Some(product) = self.tile_product(i)? else {
            return Ok(());
        };
        let first = self.judged_operand(i.operand(0), Sign::Signed)?;
        let second = self.judged_operand(i.operand(1), Sign::Signed)?;
        let numbers = [self.number_of(i.result)?, self.number_of(i.operand(2))?];
        let addends = self.scalars(i.operand(2))?;
        let mut results = self.scalars(i.result)?;
        let rows = Extremes::of_tile(&mut self.b, product, &first, largest_of_rows);
        let columns = Extremes::of_tile(&mut self.b, product, &second, largest_of_columns);
        for (at, result) in results.iter_mut().enumerate() {
            *result = self.judge_sum(numbers, [*result, addends[at]], [rows[at], columns[at]]);
        }
        self.define(i, results)
    }

    /// Gives what stands for `widened`, the 32-bit form of a factor that is `stored` as a `number`.
    pub(in crate::lower) fn note_widened(
        &mut self,
        number: Number,
        stored: Value,
        widened: Value,
    ) -> Value {
        if !number.is_float() || !self.options.checks.has(Check::NonFinite) {
            return widened;
        }
        let blame = blame_of(&mut self.b, narrow_numeral(number), stored, None);
        self.b.emit(Blame::Set.into(), Ty::Word, &[widened, blame])
    }

    /// Takes a 32-bit float into the largest magnitude and the earliest blame so far.
    pub(in crate::lower) fn follow_factor(
        &mut self,
        [largest, earliest]: [Value; 2],
        factor: Value,
    ) -> [Value; 2] {
        let b = &mut self.b;
        let size = magnitude(b, Numeral::Float, factor);
        let blame = blame_of(b, Numeral::Float, factor, None);
        [
            build!(b, UMax(largest, size)),
            build!(b, UMax(earliest, blame)),
        ]
    }

    /// Gives what stands for one component of a product. `numbers` are the types of the result and
    /// of the addend.
    pub(in crate::lower) fn judge_sum(
        &mut self,
        numbers: [Number; 2],
        [result, addend]: [Value; 2],
        [row, column]: [Extremes; 2],
    ) -> Value {
        let b = &mut self.b;
        let [numeral, addend_numeral] = numbers.map(narrow_numeral);
        let of_addend = blame_of(b, addend_numeral, addend, None);
        let computed = Computed {
            numeral,
            result,
            operands: &[
                Operand::scalar(row.numeral, row.magnitude),
                Operand::scalar(column.numeral, column.magnitude),
                Operand::scalar(addend_numeral, addend),
            ],
            inherited: build!(b, UMax(UMax({ row.blame }, { column.blame }), of_addend)),
            may_cause: true,
        };
        mark(b, &computed)
    }
}
