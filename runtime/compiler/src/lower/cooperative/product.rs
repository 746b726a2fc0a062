//! Products of cooperative matrices. Each sum takes its terms in order, in 32 bits.
//!
//! The engines multiply tiles by themselves. For other matrices, both factors are staged. Each
//! invocation then computes its components a *block* at a time: a few that lie in one column, and
//! so share their right factors.

use hornito_base::options::Kind as Check;
use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{Call, Kind, Product, Ty, Value, build};
use hornito_spirv::Instruction;
use rspirv::spirv::CooperativeMatrixOperands as Operands;

use super::form::{Element, Form, Matrix, common_divisor};
use super::shares::{Array, Share};
use crate::lower::Lowering;
use crate::lower::arithmetic::saturating_add;
use crate::lower::number::{Number, Sign};
use crate::lower::probe::Extremes;

/// The most components in a block. Their sums stay in registers.
const BLOCK_HEIGHT: u32 = 8;
/// The most terms that one iteration adds to each sum.
const TERMS: u32 = 2;

/// One of the matrices of a product, and how its integers are read.
#[derive(Clone, Copy)]
struct Term {
    matrix: Matrix,
    sign: Sign,
}

/// What an `OpCooperativeMatrixMulAddKHR` computes.
#[derive(Clone, Copy)]
struct Multiplication {
    left: Term,
    right: Term,
    addend: Term,
    result: Term,
    saturates: bool,
    /// The addend is added to the finished product, and the sum does not start with it.
    adds_last: bool,
}

/// Where the factors of a block's components are staged.
struct BlockFactors {
    left: Array,
    right: Array,
    /// For each component, the place in `left` where its row starts.
    rows: Vec<Value>,
    column: Value,
    /// That of the right factor.
    form: Form,
}

impl Multiplication {
    fn is_of_tiles(&self) -> bool {
        [self.left, self.right, self.result]
            .iter()
            .all(|term| term.matrix.form.is_tile())
    }

    fn is_float(&self) -> bool {
        self.result.matrix.number.is_float()
    }
}

impl Lowering<'_> {
    fn multiplication(&mut self, i: Instruction<'_>) -> Result<Multiplication> {
        let flags = Operands::from_bits_truncate(i.operand(3));
        let term = |ty, signed| -> Result<Term> {
            let sign = if flags.contains(signed) {
                Sign::Signed
            } else {
                Sign::Unsigned
            };
            Ok(Term {
                matrix: self.cooperative(ty)?,
                sign,
            })
        };
        let left = term(
            self.type_of(i.operand(0))?,
            Operands::MATRIX_A_SIGNED_COMPONENTS_KHR,
        )?;
        let right = term(
            self.type_of(i.operand(1))?,
            Operands::MATRIX_B_SIGNED_COMPONENTS_KHR,
        )?;
        let addend = term(
            self.type_of(i.operand(2))?,
            Operands::MATRIX_C_SIGNED_COMPONENTS_KHR,
        )?;
        let result = term(i.result_type, Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR)?;
        let matrices = [left, right, addend, result].map(|term| term.matrix);

        let depth = left.matrix.form.columns;
        let sums = Form {
            is_left: false,
            ..result.matrix.form
        };
        let expected = [
            Form {
                columns: depth,
                is_left: true,
                ..sums
            },
            Form {
                rows: depth,
                ..sums
            },
            sums,
            sums,
        ];
        if matrices.map(|matrix| matrix.form) != expected {
            return Err(invalid!(
                "the operands' dimensions, scopes or uses do not match"
            ));
        }
        let number = result.matrix.number;
        for Matrix {
            number: component, ..
        } in matrices
        {
            if component.bits() > 32 || component.is_float() != number.is_float() {
                return Err(unsupported!(
                    "a cooperative matrix product of {component:?} into {number:?}"
                ));
            }
        }
        // Only the last addition saturates, so it is then made apart from the product.
        let saturates = flags.contains(Operands::SATURATING_ACCUMULATION_KHR) && !number.is_float();
        // The order is open, and the worst precision rounds the product before it adds.
        let adds_last = saturates || self.worst_floats(number).is_some();
        Ok(Multiplication {
            left,
            right,
            addend,
            result,
            saturates,
            adds_last,
        })
    }

    /// The product of tiles that `i` is, unless it is one of held matrices.
    pub(in crate::lower) fn tile_product(&mut self, i: Instruction<'_>) -> Result<Option<Product>> {
        let multiplication = self.multiplication(i)?;
        let Form {
            rows,
            columns,
            holders,
            ..
        } = multiplication.result.matrix.form;
        Ok(multiplication.is_of_tiles().then(|| Product {
            rows: rows as u8,
            columns: columns as u8,
            depth: multiplication.left.matrix.form.columns as u8,
            is_float: multiplication.is_float(),
            subgroup_size: holders as u8,
        }))
    }

    pub(super) fn multiply_add(&mut self, i: Instruction<'_>) -> Result<()> {
        let multiplication = self.multiplication(i)?;
        let Some(product) = self.tile_product(i)? else {
            return self.multiply_staged(i, &multiplication);
        };
        let mut args = self.numbers(i.operand(0), multiplication.left.sign)?;
        args.extend(self.numbers(i.operand(1), multiplication.right.sign)?);
        let addends = self.numbers(i.operand(2), multiplication.addend.sign)?;
        args.extend(self.first_sums(&multiplication, &addends));
        let kind = Kind::Call(Call::Product(product));
        let sums = self.b.emit_parts(kind, &args, addends.len() as u32);
        let finish = |(sum, addend)| self.finish_sum(&multiplication, sum, addend);
        let results = sums.into_iter().zip(addends).map(finish).collect();
        self.define(i, results)
    }

    fn first_sums(&mut self, multiplication: &Multiplication, addends: &[Value]) -> Vec<Value> {
        match multiplication.adds_last {
            true => vec![self.b.word(0); addends.len()],
            false => addends.to_vec(),
        }
    }

    /// A component of the result, as it is stored.
    fn finish_sum(
        &mut self,
        multiplication: &Multiplication,
        mut sum: Value,
        addend: Value,
    ) -> Value {
        let Term { matrix, sign } = multiplication.result;
        if multiplication.saturates {
            sum = saturating_add(&mut self.b, matrix.number, sign, sum, addend);
        } else if let Some(mut floats) = self.worst_floats(matrix.number) {
            let product = floats.round_result(sum);
            sum = floats.add(product, addend);
        }
        matrix.number.narrow(&mut self.b, sum)
    }

    fn widened(&mut self, Term { matrix, sign }: Term, stored: Value) -> Value {
        let widened = matrix.number.widen(&mut self.b, stored, sign);
        let widened = self.read_operand(matrix.number, widened);
        self.note_widened(matrix.number, stored, widened)
    }

    fn multiply_staged(
        &mut self,
        i: Instruction<'_>,
        multiplication: &Multiplication,
    ) -> Result<()> {
        let &Multiplication {
            left,
            right,
            result,
            ..
        } = multiplication;
        let form = result.matrix.form;
        let left_size = left.matrix.form.elements();
        let left_stage =
            self.take_stage(form, Ty::Word, left_size + right.matrix.form.elements())?;
        let right_stage = self.skipping(left_stage, left_size);
        for (operand, term, stage) in [(0, left, left_stage), (1, right, right_stage)] {
            let share = self.share(i.operand(operand))?;
            self.stage_matrix(term.matrix, share, stage, |l, stored| {
                l.widened(term, stored)
            })?;
        }
        self.meet(form);

        let addends = self.share(i.operand(2))?;
        let sums = self.new_share(result.matrix)?;
        let height = common_divisor(form.band_height(), BLOCK_HEIGHT);
        self.count_to(form.length() / height, |l, block| {
            let b = &mut l.b;
            let first = build!(b, IMul(block, { b.word(height) }));
            let indices: Vec<Value> = (0..height)
                .map(|at| build!(b, IAdd(first, { b.word(at) })))
                .collect();
            let Element {
                row: top, column, ..
            } = form.element(b, first);
            let row_start = |at| {
                let mut row = build!(b, IAdd(top, { b.word(at) }));
                if form.is_padded() {
                    row = build!(b, UMod(row, { b.word(form.rows) }));
                }
                build!(b, IMul(row, { b.word(left.matrix.form.columns) }))
            };
            let factors = BlockFactors {
                left: left_stage,
                right: right_stage,
                rows: (0..height).map(row_start).collect(),
                column,
                form: right.matrix.form,
            };
            let stored: Vec<Value> = indices
                .iter()
                .map(|&index| l.component(addends, index))
                .collect();
            let results = l.multiply_block(multiplication, &factors, &stored)?;
            for (index, value) in indices.into_iter().zip(results) {
                l.put(sums, index, value);
            }
            Ok(())
        })?;
        self.define_share(i, Share::Stored(sums))
    }

    /// Takes and gives components as they are stored.
    fn multiply_block(
        &mut self,
        multiplication: &Multiplication,
        factors: &BlockFactors,
        stored: &[Value],
    ) -> Result<Vec<Value>> {
        let addends: Vec<Value> = stored
            .iter()
            .map(|&it| self.widened(multiplication.addend, it))
            .collect();
        let first_sums = self.first_sums(multiplication, &addends);
        let sums = self.along_depth(factors, first_sums, |l, sums, lefts, right| {
            for (sum, &left) in sums.iter_mut().zip(lefts) {
                *sum = match multiplication.is_float() {
                    true => build!(l.b, FMulAdd(left, right, { *sum })),
                    false => build!(l.b, IAdd({ *sum }, IMul(left, right))),
                };
            }
        })?;
        let finish = |(sum, addend)| self.finish_sum(multiplication, sum, addend);
        let mut results: Vec<Value> = sums.into_iter().zip(addends).map(finish).collect();
        if multiplication.is_float() && self.options.checks.has(Check::NonFinite) {
            self.judge_block(multiplication, factors, stored, &mut results)?;
        }
        Ok(results)
    }

    /// Marks `results` for the check `non-finite`.
    fn judge_block(
        &mut self,
        multiplication: &Multiplication,
        factors: &BlockFactors,
        addends: &[Value],
        results: &mut [Value],
    ) -> Result<()> {
        // A pair of words for the column, and then one for each row.
        let zeros = vec![self.b.word(0); 2 * (1 + results.len())];
        let words = self.along_depth(factors, zeros, |l, words, lefts, right| {
            for (pair, &factor) in words
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip([right].iter().chain(lefts))
            {
                *pair = l.follow_factor(*pair, factor);
            }
        })?;
        let mut lines = words
            .as_chunks()
            .0
            .iter()
            .map(|&pair| Extremes::of_singles(pair));
        let column = lines.next().expect("the column comes first");
        let numbers: [Number; 2] =
            [multiplication.result, multiplication.addend].map(|it| it.matrix.number);
        for ((result, &addend), row) in results.iter_mut().zip(addends).zip(lines) {
            *result = self.judge_sum(numbers, [*result, addend], [row, column]);
        }
        Ok(())
    }

    /// Builds the loop over a block's terms. `step` updates the carried values with the left factor
    /// of each component, and with the right one.
    fn along_depth(
        &mut self,
        factors: &BlockFactors,
        carried: Vec<Value>,
        step: impl Fn(&mut Self, &mut [Value], &[Value], Value),
    ) -> Result<Vec<Value>> {
        let depth = factors.form.rows;
        let terms = common_divisor(depth, TERMS);
        self.fold_loop(depth / terms, carried, |l, count, carried| {
            let mut carried = carried.to_vec();
            for term in 0..terms {
                let [terms, term] = [terms, term].map(|it| l.b.word(it));
                let position = build!(l.b, IAdd(IMul(count, terms), term));
                let left = |&start: &Value| {
                    let place = build!(l.b, IAdd(start, position));
                    l.get(factors.left, place)
                };
                let lefts: Vec<Value> = factors.rows.iter().map(left).collect();
                let place = l.row_major(factors.form, position, factors.column);
                let right = l.get(factors.right, place);
                step(l, &mut carried, &lefts, right);
            }
            Ok(carried)
        })
    }
}
