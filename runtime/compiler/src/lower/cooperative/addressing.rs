//! Where a tensor layout and a view put an element of a matrix.
//!
//! The element is numbered row by row. That number is split into the coordinates of the view, if
//! there is one, and then into those of the layout's slice. They are moved by the slice's offsets,
//! clamped, and divided into blocks.

use hornito_base::options::Kind as Check;
use hornito_ir::{Builder, Rule, Value, Values, build};
use rspirv::spirv::TensorClampMode;

use super::form::{Element, Form};
use super::tensor::{PerDimension, Tensor, TensorView};
use crate::lower::Lowering;
use crate::lower::pointer::Pointer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

/// An element's place in a tensor.
pub(super) struct Spot {
    /// The view has not clipped it.
    pub is_in_view: Value,
    /// Nor has the clamp mode left it out, so its memory is accessed.
    pub is_reached: Value,
    /// The coordinates of its block.
    pub block: PerDimension,
    /// Its coordinates within that.
    pub within_block: PerDimension,
    /// The number of its block in memory.
    index: Value,
}

/// The number `row * width + column`, where `column` is less than `width` and `row` than `height`.
#[derive(Clone, Copy)]
struct Ordinal {
    row: Value,
    column: Value,
    width: Value,
    height: Value,
}

impl Ordinal {
    /// The coordinates of this number in an array whose axes go from the outermost to the innermost
    /// in this `order`.
    ///
    /// The slice nearly always has the shape of the matrix. The selects then fold away, and leave
    /// coordinates in which machine code can see that lanes are neighbours.
    fn split(self, b: &mut Builder, dimensions: &[Value], order: &[usize]) -> PerDimension {
        let Self {
            row,
            column,
            width,
            height,
        } = self;
        let mut coordinates = Values::from_slice(dimensions);
        let whole = build!(b, IAdd(IMul(row, width), column));
        let (&innermost, outer) = order.split_last().expect("a tensor has a dimension");
        let dimension = dimensions[innermost];
        let is_row = build!(b, IEqual(dimension, width));
        coordinates[innermost] = build!(b, Select(is_row, column, UMod(whole, dimension)));
        let mut rest = build!(b, Select(is_row, row, UDiv(whole, dimension)));
        for &axis in outer.iter().rev() {
            let dimension = dimensions[axis];
            let fits = build!(b, BoolAnd(is_row, ULessEqual(height, dimension)));
            coordinates[axis] = build!(b, Select(fits, rest, UMod(rest, dimension)));
            rest = build!(b, Select(fits, 0, UDiv(rest, dimension)));
        }
        coordinates
    }
}

/// Whether `position` is among the `count` from `first` on, and how far it is from that.
fn clip(b: &mut Builder, position: Value, first: Value, count: Value) -> (Value, Value) {
    let moved = build!(b, ISub(position, first));
    let has_begun = b.op(hornito_ir::Op::ULess, &[position, first]);
    let has_begun = b.not(has_begun);
    (build!(b, BoolAnd(has_begun, ULess(moved, count))), moved)
}

fn sum_of_products(b: &mut Builder, coordinates: &[Value], strides: &[Value]) -> Value {
    let zero = b.word(0);
    let pairs = coordinates.iter().zip(strides);
    pairs.fold(zero, |sum, (&coordinate, &stride)| {
        build!(b, IAdd(sum, IMul(coordinate, stride)))
    })
}

/// Whether the view shows the element, and its coordinates within the slice.
fn through_view(
    b: &mut Builder,
    view: &TensorView,
    spans: &[Value],
    element: Ordinal,
) -> (Value, PerDimension) {
    let [first_row, rows, first_column, columns] = view.clip;
    let (shows_row, row) = clip(b, element.row, first_row, rows);
    let (shows_column, column) = clip(b, element.column, first_column, columns);
    let is_shown = build!(b, BoolAnd(shows_row, shows_column));
    let width = build!(b, UMin({ element.width }, columns));
    let clipped = Ordinal {
        row,
        column,
        width,
        ..element
    };
    if !view.has_dimensions {
        // The view's strides are then those of the slice, so its coordinates are too.
        return (is_shown, clipped.split(b, spans, &view.permutation));
    }
    let coordinates = clipped.split(b, &view.dimensions, &view.permutation);
    let ordinal = Ordinal {
        row: sum_of_products(b, &coordinates, &view.strides),
        column: b.word(0),
        width: b.word(1),
        height: b.word(u32::MAX),
    };
    (
        is_shown,
        ordinal.split(b, spans, &Vec::from_iter(0..spans.len())),
    )
}

/// What a load makes of the signed `coordinate`, which may lie outside `dimension`.
fn clamp(b: &mut Builder, mode: TensorClampMode, coordinate: Value, dimension: Value) -> Value {
    match mode {
        TensorClampMode::Undefined | TensorClampMode::Constant => coordinate,
        TensorClampMode::ClampToEdge => build!(b, UMin(SMax(coordinate, 0), ISub(dimension, 1))),
        TensorClampMode::Repeat => build!(b, SMod(coordinate, dimension)),
        TensorClampMode::RepeatMirrored => {
            let period = build!(b, UMax(Shl(ISub(dimension, 1), 1), 1));
            let phase = build!(b, SMod(coordinate, period));
            build!(
                b,
                Select(ULess(phase, dimension), phase, ISub(period, phase))
            )
        }
    }
}

impl Lowering<'_> {
    pub(super) fn locate_element(
        &mut self,
        Tensor { layout, view }: &Tensor,
        form: Form,
        element: Element,
        direction: Direction,
    ) -> Spot {
        let b = &mut self.b;
        let ordinal = Ordinal {
            row: element.row,
            column: element.column,
            width: b.word(form.columns),
            height: b.word(form.rows),
        };
        let axes = Vec::from_iter(0..layout.spans.len());
        let (is_in_view, in_slice) = match view {
            Some(view) => through_view(b, view, &layout.spans, ordinal),
            None => (b.boolean(true), ordinal.split(b, &layout.spans, &axes)),
        };
        let mode = match (layout.clamp_mode, direction) {
            (TensorClampMode::Undefined, _) | (_, Direction::Load) => layout.clamp_mode,
            (_, Direction::Store) => TensorClampMode::Constant,
        };
        let mut is_reached = is_in_view;
        let mut block = Values::new();
        let mut within_block = Values::new();
        for axis in axes {
            let dimension = layout.dimensions[axis];
            let coordinate = build!(b, IAdd({ in_slice[axis] }, { layout.offsets[axis] }));
            // No negative coordinate is inside, however large the dimension.
            let is_inside = build!(b, ULess(coordinate, UMin(dimension, 0x8000_0000)));
            if mode == TensorClampMode::Constant {
                is_reached = build!(b, BoolAnd(is_reached, is_inside));
            } else if mode == TensorClampMode::Undefined
                && self.options.checks.has(Check::OutOfBounds)
            {
                let fails = build!(b, BoolAnd(is_in_view, { b.not(is_inside) }));
                let operands = [coordinate, b.word(axis as u32), dimension];
                b.check(Rule::TensorCoordinate, fails, &operands);
            }
            let clamped = clamp(b, mode, coordinate, dimension);
            let coordinate = build!(b, Select(is_inside, coordinate, clamped));
            let size = layout.block_sizes[axis];
            block.push(build!(b, UDiv(coordinate, size)));
            within_block.push(build!(b, UMod(coordinate, size)));
        }
        let index = sum_of_products(b, &block, &layout.strides);
        Spot {
            is_in_view,
            is_reached,
            block,
            within_block,
            index,
        }
    }

    /// Points to the block at `spot`, in a tensor at `start` whose blocks take `size` bytes.
    pub(super) fn point_into(&mut self, start: Pointer, spot: &Spot, size: u32) -> Pointer {
        let b = &mut self.b;
        let index = spot.index;
        if size > 0 && self.options.checks.has(Check::OutOfBounds) {
            let size = b.word(size);
            let room = build!(b, UDiv(Xor({ start.offset }, 0xffff_ffff), size));
            let wraps = build!(b, ULess(room, index));
            b.check(Rule::Wrap, wraps, &[index]);
        }
        let bytes = build!(b, IMul(index, { b.word(size) }));
        start.displaced(b, bytes)
    }
}
