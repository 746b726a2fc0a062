//! Loads and stores of cooperative matrices. Each invocation moves its own components.

use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{Builder, Value, Values, build};
use hornito_spirv::{Id, Instruction};
use rspirv::spirv::CooperativeMatrixLayout;

use super::addressing::Direction;
use super::form::{Form, Matrix};
use super::shares::Share;
use crate::lower::Lowering;
use crate::lower::number::{Sign, resize, select};
use crate::lower::pointer::Pointer;
use crate::lower::types::Placed;

/// How a matrix lies in memory: as lines of neighbouring components.
struct Lines {
    form: Form,
    /// Points to the first element.
    start: Pointer,
    /// Whether the lines are the rows of what is dealt out, or its columns.
    are_rows: bool,
    /// The distance from one line to the next, in units of `unit` bytes.
    stride: Value,
    unit: u64,
    component_size: u8,
}

impl Lines {
    /// Points to one of this invocation's components.
    fn pointer(&self, b: &mut Builder, component: Value) -> Pointer {
        let moves = if self.form.is_padded() {
            let element = self.form.element(b, component);
            [[element.row, element.column], [b.word(0); 2]]
        } else {
            self.form.origin_and_step(b, component)
        };
        let mut place = |start| {
            moves
                .iter()
                .fold(start, |from, &by| self.advance(b, from, by))
        };
        Pointer {
            offset: place(self.start.offset),
            address: self.start.address.map(place),
            ..self.start
        }
    }

    /// `from` is an offset or an address, and so is the result.
    fn advance(&self, b: &mut Builder, from: Value, [rows, columns]: [Value; 2]) -> Value {
        let ty = b.ty(from);
        let counts = if self.are_rows {
            [rows, columns]
        } else {
            [columns, rows]
        };
        let [lines, within] = counts.map(|count| resize(b, count, ty, Sign::Unsigned));
        let along = b.constant(ty, self.component_size.into());
        let stride = resize(b, self.stride, ty, Sign::Unsigned);
        let across = build!(b, IMul(stride, { b.constant(ty, self.unit) }));
        build!(
            b,
            IAdd(IAdd(from, IMul(lines, across)), IMul(within, along))
        )
    }
}

/// `start`, as a pointer to a component of `matrix`.
fn to_component(start: Pointer, matrix: Matrix) -> Pointer {
    let target = Placed {
        ty: matrix.component,
        matrix: None,
        ..start.target
    };
    Pointer { target, ..start }
}

impl Lowering<'_> {
    /// The operands of `i` are the layout, the stride and the memory access.
    fn lines(&mut self, matrix: Matrix, pointer: Id, i: Instruction<'_>) -> Result<Lines> {
        let start = self.accessed(pointer, i.operand(2))?;
        let layout = self.constant(i.operand(0))?;
        let is_row_major = match CooperativeMatrixLayout::from_u32(layout as u32) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => true,
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
            _ => return Err(unsupported!("the cooperative matrix layout {layout}")),
        };
        Ok(Lines {
            form: matrix.form,
            start: to_component(start, matrix),
            are_rows: is_row_major != matrix.form.is_transposed(),
            stride: self.numbers(i.operand(1), Sign::Unsigned)?[0],
            // The stride counts what the pointer points to, which need not be the component type,
            // or else bytes.
            unit: if start.is_untyped() {
                1
            } else {
                self.types.size(start.target.ty, start.target.layout)?
            },
            component_size: matrix.number.bytes(),
        })
    }

    fn tile_pointers(&mut self, lines: &Lines) -> Vec<Pointer> {
        let pointer = |component| {
            let component = self.b.word(component);
            lines.pointer(&mut self.b, component)
        };
        (0..lines.form.length()).map(pointer).collect()
    }

    pub(super) fn load_matrix(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = self.cooperative(i.result_type)?;
        let lines = self.lines(matrix, i.operand(0), i.skip(1))?;
        if matrix.form.is_tile() {
            let mut scalars = Values::new();
            for pointer in self.tile_pointers(&lines) {
                scalars.extend(self.load(&pointer)?);
            }
            return self.define(i, scalars);
        }
        let result = self.new_share(matrix)?;
        self.count_to(matrix.form.length(), |l, index| {
            let pointer = lines.pointer(&mut l.b, index);
            l.load(&pointer).map(|value| l.put(result, index, value[0]))
        })?;
        self.define_share(i, Share::Stored(result))
    }

    pub(super) fn store_matrix(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = self.cooperative_of(i.operand(1))?;
        let lines = self.lines(matrix, i.operand(0), i.skip(2))?;
        if matrix.form.is_tile() {
            for (pointer, value) in self
                .tile_pointers(&lines)
                .iter()
                .zip(self.scalars(i.operand(1))?)
            {
                self.store(pointer, &[value])?;
            }
            return Ok(());
        }
        let share = self.share(i.operand(1))?;
        self.each_element(matrix, |l, index, element| {
            l.only_if(element.is_own, |l| {
                let pointer = lines.pointer(&mut l.b, index);
                let value = l.component(share, index);
                l.store(&pointer, &[value])
            })
        })
    }

    pub(super) fn load_tensor(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = self.cooperative(i.result_type)?;
        if self.cooperative_of(i.operand(1))?.form != matrix.form {
            return Err(invalid!("the object does not have the result's type"));
        }
        let start = to_component(self.accessed(i.operand(0), i.operand(3))?, matrix);
        let tensor = self.tensor(i)?;
        let old = self.share(i.operand(1))?;
        let result = self.new_share(matrix)?;
        let border = resize(
            &mut self.b,
            tensor.layout.clamp_value,
            matrix.number.ty(),
            Sign::Unsigned,
        );
        let border = build!(
            self.b,
            And(border, { self.b.int(border, matrix.number.ones() as i64) })
        );
        self.each_element(matrix, |l, index, element| {
            let spot = l.locate_element(&tensor, matrix.form, element, Direction::Load);
            let arm = |l: &mut Self, is_reached| {
                let value = match (is_reached, i.callee()) {
                    (true, Some(function)) => l.decode(function, start, &spot)?,
                    (true, None) => {
                        let pointer = l.point_into(start, &spot, matrix.number.bytes().into());
                        l.load(&pointer)?[0]
                    }
                    (false, _) => {
                        let old = l.component(old, index);
                        select(&mut l.b, spot.is_in_view, border, old)
                    }
                };
                l.put(result, index, value);
                Ok(Vec::new())
            };
            l.either(spot.is_reached, arm).map(drop)
        })?;
        self.note_return(i);
        self.define_share(i, Share::Stored(result))
    }

    pub(super) fn store_tensor(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = self.cooperative_of(i.operand(1))?;
        let start = to_component(self.accessed(i.operand(0), i.operand(3))?, matrix);
        let tensor = self.tensor(i)?;
        let share = self.share(i.operand(1))?;
        self.each_element(matrix, |l, index, element| {
            let spot = l.locate_element(&tensor, matrix.form, element, Direction::Store);
            let is_written = build!(l.b, BoolAnd({ spot.is_reached }, { element.is_own }));
            l.only_if(is_written, |l| {
                let pointer = l.point_into(start, &spot, matrix.number.bytes().into());
                let value = l.component(share, index);
                l.store(&pointer, &[value])
            })
        })
    }
}
