//! Reductions, changes of use, and functions of each element.

use hornito_base::{Result, invalid};
use hornito_ir::{Value, build};
use hornito_spirv::{Id, Instruction, Op};
use rspirv::spirv::CooperativeMatrixReduce as Reduce;

use super::form::{Element, Form, Matrix};
use super::shares::{Array, Share};
use crate::lower::{Lowering, Object};

/// Runs of staged elements, each of which is combined into one value.
struct Runs<F> {
    source: Array,
    count: u32,
    length: u32,
    /// Takes the number of a run and that of an element in it, and gives its place in `source`.
    place: F,
}

/// An operand of a function of each element.
enum Argument {
    /// The function gets the component that is in the element's place.
    Matrix(Share),
    Other(Object),
}

/// What a reduction combines with.
#[derive(Clone, Copy)]
struct Combiner {
    function: Id,
    matrix: Matrix,
}

impl Lowering<'_> {
    /// Inlines a function that gives one component.
    pub(super) fn call_back(&mut self, function: Id, arguments: Vec<Object>) -> Result<Value> {
        // That also bounds the depth to which lowering recurses.
        if std::mem::replace(&mut self.matrices.is_in_callback, true) {
            return Err(invalid!(
                "a function of a matrix's elements calls another such function"
            ));
        }
        let result = self.inline(function, arguments)?;
        self.matrices.is_in_callback = false;
        match result[..] {
            [component] => Ok(component),
            _ => Err(invalid!(
                "{} should give one component",
                self.module.name(function)
            )),
        }
    }

    pub(super) fn map_elements(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = self.cooperative(i.result_type)?;
        let mut operands = Vec::new();
        for &id in [i.operand(0)].iter().chain(i.operands_from(2)) {
            operands.push(match self.cooperative_of(id) {
                Ok(other) if other.form == matrix.form => Argument::Matrix(self.share(id)?),
                Ok(_) => return Err(invalid!("the operands' dimensions or uses do not match")),
                Err(_) => Argument::Other(self.object(id)?.clone()),
            });
        }
        let Argument::Matrix(source) = operands[0] else {
            return Err(invalid!("the first operand should be a cooperative matrix"));
        };
        let result = self.new_share(matrix)?;
        self.each_element(matrix, |l, index, element| {
            let arm = |l: &mut Self, is_own| {
                let mut value = l.component(source, index);
                if is_own {
                    let mut arguments =
                        vec![Object::of(&[element.row]), Object::of(&[element.column])];
                    arguments.extend(operands.iter().map(|operand| match operand {
                        Argument::Matrix(share) => Object::of(&[l.component(*share, index)]),
                        Argument::Other(object) => object.clone(),
                    }));
                    value = l.call_back(i.operand(1), arguments)?;
                }
                l.put(result, index, value);
                Ok(Vec::new())
            };
            l.either(element.is_own, arm).map(drop)
        })?;
        self.note_return(i);
        self.define_share(i, Share::Stored(result))
    }

    /// Stages a matrix row by row, with room for `spare` more values after it.
    fn stage_whole(&mut self, matrix: Matrix, share: Share, spare: u32) -> Result<Array> {
        let stage = self.take_stage(
            matrix.form,
            matrix.number.ty(),
            matrix.form.elements() + spare,
        )?;
        self.stage_matrix(matrix, share, stage, |_, component| component)?;
        self.meet(matrix.form);
        Ok(stage)
    }

    /// Makes the result of `i` from the `value` of each of its elements.
    fn define_elements(
        &mut self,
        i: Instruction<'_>,
        value: impl FnOnce(&mut Self, Element) -> Result<Value>,
    ) -> Result<()> {
        let matrix = self.cooperative(i.result_type)?;
        let result = self.new_share(matrix)?;
        self.each_element(matrix, |l, index, element| {
            value(l, element).map(|value| l.put(result, index, value))
        })?;
        self.define_share(i, Share::Stored(result))
    }

    /// Makes the result of `i` from the matrix `id`, which is dealt out as `source` says.
    fn deal_again(&mut self, i: Instruction<'_>, id: Id, source: Matrix) -> Result<()> {
        let result = self.cooperative(i.result_type)?;
        let form = source.form;
        let transposes = i.op == Op::CooperativeMatrixTransposeNV;
        let [rows, columns] = if transposes {
            [form.columns, form.rows]
        } else {
            [form.rows, form.columns]
        };
        if result.form
            != (Form {
                rows,
                columns,
                is_left: result.form.is_left,
                ..form
            })
        {
            return Err(invalid!(
                "the operand's dimensions or scope do not match the result's"
            ));
        }
        let converts = source.number != result.number;
        if !transposes && !converts && form.is_transposed() == result.form.is_transposed() {
            let scalars = self.scalars(id)?;
            return self.define(i, scalars);
        }
        let share = self.share(id)?;
        let stage = self.stage_whole(source, share, 0)?;
        self.define_elements(i, |l, Element { row, column, .. }| {
            let place = match transposes {
                true => l.row_major(form, column, row),
                false => l.row_major(form, row, column),
            };
            let component = l.get(stage, place);
            if converts {
                l.convert_component(i, [source, result], component)
            } else {
                Ok(component)
            }
        })
    }

    /// A transposition may change the type of the components too. The types then say how.
    fn convert_component(
        &mut self,
        i: Instruction<'_>,
        [source, result]: [Matrix; 2],
        component: Value,
    ) -> Result<Value> {
        let is_signed = |matrix: Matrix| {
            self.module
                .definition(matrix.component)
                .is_ok_and(|ty| ty.operand(1) != 0)
        };
        let op = match (source.number.is_float(), result.number.is_float()) {
            (true, true) => Op::FConvert,
            (true, false) if is_signed(result) => Op::ConvertFToS,
            (true, false) => Op::ConvertFToU,
            (false, true) if is_signed(source) => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
            (false, false) if is_signed(source) => Op::SConvert,
            (false, false) => Op::UConvert,
        };
        let conversion = Instruction {
            op,
            result_type: result.component,
            operands: &i.operands[..1],
            ..i
        };
        self.on_components(i, &[(i.operand(0), component)], |l| l.operation(conversion))
    }

    pub(super) fn change_use(&mut self, i: Instruction<'_>) -> Result<()> {
        self.deal_again(i, i.operand(0), self.cooperative_of(i.operand(0))?)
    }

    /// A conversion of a tile's components may change its use too. Each has been converted in the
    /// invocation that had it, which is not the one that holds it in a left factor.
    pub(super) fn deal_converted(&mut self, i: Instruction<'_>) -> Result<()> {
        let Ok(result) = self.cooperative(i.result_type) else {
            return Ok(());
        };
        match self.cooperative_of(i.operand(0)) {
            Ok(source) if source.form.is_transposed() != result.form.is_transposed() => self
                .deal_again(
                    i,
                    i.result,
                    Matrix {
                        form: source.form,
                        ..result
                    },
                ),
            _ => Ok(()),
        }
    }

    pub(super) fn reduce_matrix(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = self.cooperative_of(i.operand(0))?;
        let form = matrix.form;
        let result = self.cooperative(i.result_type)?.form;
        let mode = Reduce::from_bits_retain(i.operand(1));
        let is_whole = mode == Reduce::ROW | Reduce::COLUMN;
        let (fits, count) = match mode {
            Reduce::ROW => (result.rows == form.rows, form.rows),
            Reduce::COLUMN => (result.columns == form.columns, form.columns),
            Reduce::_2X2 => (
                [2 * result.rows, 2 * result.columns] == [form.rows, form.columns],
                result.elements(),
            ),
            _ => (is_whole, form.columns),
        };
        if !fits || result.spans_workgroup != form.spans_workgroup {
            return Err(invalid!(
                "the result's dimensions or scope do not suit the reduction"
            ));
        }
        let combiner = Combiner {
            function: i.operand(2),
            matrix,
        };
        let share = self.share(i.operand(0))?;
        let source = self.stage_whole(matrix, share, if is_whole { 2 * count } else { count })?;
        let mut combined = self.skipping(source, form.elements());
        let place = |l: &mut Self, run: Value, step: Value| match mode {
            Reduce::ROW => l.row_major(form, run, step),
            Reduce::_2X2 => {
                let width = l.b.word(result.columns);
                let row = build!(l.b, IAdd(Shl(UDiv(run, width), 1), And(step, 1)));
                let column = build!(l.b, IAdd(Shl(UMod(run, width), 1), UShr(step, 1)));
                l.row_major(form, row, column)
            }
            _ => l.row_major(form, step, run),
        };
        let length = form.elements() / count;
        self.combine_runs(
            combiner,
            Runs {
                source,
                count,
                length,
                place,
            },
            combined,
        )?;
        if is_whole {
            combined = self.combine_as_tree(combiner, combined, count)?;
        }
        self.note_return(i);
        self.define_elements(i, |l, Element { row, column, .. }| {
            let place = match mode {
                Reduce::ROW => row,
                Reduce::COLUMN => column,
                Reduce::_2X2 => l.row_major(result, row, column),
                _ => l.b.word(0),
            };
            Ok(l.get(combined, place))
        })
    }

    /// Combines `count` values into one, and gives its place. That takes room for fewer than `count`
    /// more after them. A running sum of narrow floats would round at each step once it is large,
    /// and drift further than on a GPU.
    fn combine_as_tree(
        &mut self,
        combiner: Combiner,
        mut source: Array,
        mut count: u32,
    ) -> Result<Array> {
        while let Some(length) = (2..=count).find(|&factor| count.is_multiple_of(factor)) {
            let target = self.skipping(source, count);
            count /= length;
            let place = |l: &mut Self, run: Value, step: Value| {
                build!(l.b, IAdd(IMul(run, { l.b.word(length) }), step))
            };
            self.combine_runs(
                combiner,
                Runs {
                    source,
                    count,
                    length,
                    place,
                },
                target,
            )?;
            source = target;
        }
        Ok(source)
    }

    /// Has one invocation combine each run in order, and waits until all are in `target`.
    fn combine_runs(
        &mut self,
        Combiner { function, matrix }: Combiner,
        runs: Runs<impl Fn(&mut Self, Value, Value) -> Value>,
        target: Array,
    ) -> Result<()> {
        let form = matrix.form;
        // The check `non-finite` follows a float through a variable, but not round a loop.
        let so_far = self.new_array(matrix.number, 1, false)?;
        let zero = self.b.word(0);
        let element = |l: &mut Self, run, step| {
            let place = (runs.place)(l, run, step);
            l.get(runs.source, place)
        };
        self.count_to(runs.count.div_ceil(form.holders), |l, turn| {
            let b = &mut l.b;
            let run = build!(
                b,
                IAdd(IMul(turn, { b.word(form.holders) }), { form.holder(b) })
            );
            let exists = build!(b, ULess(run, { b.word(runs.count) }));
            l.only_if(exists, |l| {
                let first = element(l, run, zero);
                l.put(so_far, zero, first);
                l.count_to(runs.length - 1, |l, count| {
                    let step = build!(l.b, IAdd(count, 1));
                    let pair = [l.get(so_far, zero), element(l, run, step)];
                    let value = l.call_back(function, pair.map(|it| Object::of(&[it])).into())?;
                    l.put(so_far, zero, value);
                    Ok(())
                })?;
                let value = l.get(so_far, zero);
                l.put(target, run, value);
                Ok(())
            })
        })?;
        self.meet(form);
        Ok(())
    }
}
