//! The types of cooperative matrices, and which invocation has which element.

use hornito_base::error::within;
use hornito_base::{Result, invalid, limits, unsupported};
use hornito_ir::{Builder, Input, Kind, Product, Ty, Value, build};
use hornito_spirv::{Id, Instruction, Op};
use rspirv::spirv::{CooperativeMatrixUse, Scope};

use crate::lower::number::Number;
use crate::lower::subgroup::invocation_id;
use crate::lower::types::{Sequence, Shape};
use crate::lower::{Interface, Lowering};

/// A cooperative matrix type, apart from its components.
///
/// It is dealt out as [`Deal`](hornito_ir::Deal) describes, for any sides and any number of
/// invocations. Where the bands do not divide the rows, the last are padded with copies of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub(in crate::lower) rows: u32,
    pub(in crate::lower) columns: u32,
    /// It is the left factor of products.
    pub(super) is_left: bool,
    /// Its scope is the workgroup, and not the subgroup.
    pub(in crate::lower) spans_workgroup: bool,
    /// The invocations in its scope.
    pub(super) holders: u32,
}

/// A cooperative matrix type.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Matrix {
    pub form: Form,
    pub component: Id,
    pub number: Number,
}

/// Where one of an invocation's components lies in its matrix.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub row: Value,
    pub column: Value,
    /// False for padding, which may be read but must have no effect.
    pub is_own: Value,
}

pub(super) fn common_divisor(x: u32, y: u32) -> u32 {
    if y == 0 { x } else { common_divisor(y, x % y) }
}

impl Form {
    /// Whether a share is a vector of values, and the engines multiply it by themselves.
    pub(in crate::lower) fn is_tile(self) -> bool {
        let is_side = |side: u32| Product::SIDES.map(u32::from).contains(&side);
        !self.spans_workgroup
            && is_side(self.rows)
            && is_side(self.columns)
            && self.elements() >= self.holders
    }

    pub(super) fn elements(self) -> u32 {
        self.rows * self.columns
    }

    /// Whether it is dealt out by way of its transpose, as the engines want a left factor.
    pub(super) fn is_transposed(self) -> bool {
        self.is_left && self.is_tile()
    }

    /// The height and the width of what is dealt out.
    fn dealt_sides(self) -> [u32; 2] {
        if self.is_transposed() {
            [self.columns, self.rows]
        } else {
            [self.rows, self.columns]
        }
    }

    /// The invocations that stand side by side in a band.
    fn abreast(self) -> u32 {
        let [_, width] = self.dealt_sides();
        common_divisor(width, self.holders)
    }

    /// So many components in turn run down one column.
    pub(super) fn band_height(self) -> u32 {
        let [height, _] = self.dealt_sides();
        height.div_ceil(self.holders / self.abreast())
    }

    /// The number of components in a share.
    pub(in crate::lower) fn length(self) -> u32 {
        let [_, width] = self.dealt_sides();
        width / self.abreast() * self.band_height()
    }

    /// The invocation's number within the scope.
    pub(super) fn holder(self, b: &mut Builder) -> Value {
        if self.spans_workgroup {
            b.emit(Kind::Input(Input::LocalInvocationIndex), Ty::Word, &[])
        } else {
            invocation_id(b)
        }
    }

    /// The element that is the invocation's first component, and how far `component` is from that,
    /// each as a row and a column of what is dealt out.
    pub(super) fn origin_and_step(self, b: &mut Builder, component: Value) -> [[Value; 2]; 2] {
        let holder = self.holder(b);
        let abreast = b.word(self.abreast());
        let band_height = b.word(self.band_height());
        let top = build!(b, IMul(UDiv(holder, abreast), band_height));
        let left = build!(b, UMod(holder, abreast));
        let down = build!(b, UMod(component, band_height));
        let across = build!(b, IMul(UDiv(component, band_height), abreast));
        [[top, left], [down, across]]
    }

    /// Whether some components are padding.
    pub(super) fn is_padded(self) -> bool {
        self.length() * self.holders > self.elements()
    }

    pub(super) fn element(self, b: &mut Builder, component: Value) -> Element {
        let [[top, left], [down, across]] = self.origin_and_step(b, component);
        let mut row = build!(b, IAdd(top, down));
        let mut column = build!(b, IAdd(left, across));
        let mut is_own = b.boolean(true);
        if self.is_padded() {
            let rows = b.word(self.rows);
            is_own = build!(b, ULess(row, rows));
            row = build!(b, UMod(row, rows));
        }
        if self.is_transposed() {
            std::mem::swap(&mut row, &mut column);
        }
        Element {
            row,
            column,
            is_own,
        }
    }
}

impl<'m> Lowering<'m> {
    pub(in crate::lower) fn cooperative(&self, ty: Id) -> Result<Matrix> {
        match self.types.get(ty)?.shape {
            Shape::Sequence {
                kind: Sequence::Cooperative(form),
                element,
                ..
            } => Ok(Matrix {
                form,
                component: element,
                number: self.types.number(element)?,
            }),
            _ => Err(invalid!("%{ty} should be a cooperative matrix type")),
        }
    }

    /// The type of the cooperative matrix `id`.
    pub(in crate::lower) fn cooperative_of(&self, id: Id) -> Result<Matrix> {
        self.cooperative(self.type_of(id)?)
    }

    /// `ty`, if it is the type of a held matrix.
    pub(in crate::lower) fn held(&self, ty: Id) -> Option<Matrix> {
        let is_held = self.matrices.are_declared && self.types.has_held_matrix(ty);
        is_held.then(|| self.cooperative(ty).ok()).flatten()
    }

    /// Finds the size of the workgroup ahead of the types, if one of them may depend on it. The
    /// constants that give it can stand anywhere among them.
    pub(in crate::lower) fn find_holders(&mut self, interface: &Interface) {
        let is_subgroup = |scope: Instruction<'_>| {
            scope.op == Op::Constant && scope.operand(0) == Scope::Subgroup as u32
        };
        let may_span_workgroup = |i: Instruction<'_>| {
            i.op == Op::TypeCooperativeMatrixKHR
                && !self.module.definition(i.operand(1)).is_ok_and(is_subgroup)
        };
        if !self.module.globals().any(may_span_workgroup) {
            return;
        }
        let mut trial = Self::empty(self.module, self.options, interface);
        // What fails here is either not needed, or fails again in earnest.
        for instruction in self.module.globals() {
            _ = trial.global(instruction);
        }
        self.matrices.invocations = match &interface.wave {
            Some(wave) => Some(wave.width),
            None => (trial.execution_modes(interface.function).ok())
                .map(|()| trial.b.function.context.invocations()),
        };
    }

    /// What an `OpTypeCooperativeMatrixKHR` declares.
    pub(in crate::lower) fn matrix_form(&mut self, i: Instruction<'_>) -> Result<Form> {
        let component = &self.types.get(i.operand(0))?.shape;
        if !matches!(component, Shape::Scalar(number) if *number != Number::Bool) {
            return Err(invalid!(
                "the components of a cooperative matrix must be numbers"
            ));
        }
        let scope = Scope::from_u32(self.constant(i.operand(1))? as u32);
        let holders = match scope {
            Some(Scope::Subgroup) => self.options.subgroup_size,
            Some(Scope::Workgroup) => self.matrices.invocations.ok_or_else(|| {
                invalid!("a workgroup's cooperative matrix needs a valid workgroup size")
            })?,
            _ => {
                return Err(unsupported!(
                    "a cooperative matrix whose scope is neither the subgroup nor the workgroup"
                ));
            }
        };
        let rows = self.constant(i.operand(2))?;
        let columns = self.constant(i.operand(3))?;
        if rows == 0 || columns == 0 {
            return Err(invalid!(
                "a cooperative matrix of {rows} by {columns} is empty"
            ));
        }
        within(
            "the side of a cooperative matrix",
            rows.max(columns),
            limits::MATRIX_SIDE.into(),
        )?;
        self.matrices.are_declared = true;
        Ok(Form {
            rows: rows as u32,
            columns: columns as u32,
            is_left: self.constant(i.operand(4))? == CooperativeMatrixUse::MatrixAKHR as u64,
            spans_workgroup: scope == Some(Scope::Workgroup),
            holders,
        })
    }

    pub(in crate::lower) fn matrix_length(&mut self, i: Instruction<'_>) -> Result<()> {
        let length = self.b.word(self.cooperative(i.operand(0))?.form.length());
        self.define_numbers(i, [length])
    }
}
