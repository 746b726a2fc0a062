//! Compares a shader's cooperative matrices with the products that a device offers.

use std::fmt;

use hornito_base::encoding::Encoding;
use hornito_spirv::{Id, Instruction, Op};
use rspirv::spirv::{
    Capability, CooperativeMatrixOperands as Operands, CooperativeMatrixUse as Use, Scope,
};

use super::uses::{Thing, Uses, strong_if};
use super::{Condition, Target, limits, unmet};

/// The type of a matrix's components, with its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    /// A float.
    Float(u32),
    /// A float that is none of IEEE 754's.
    Encoded(Encoding),
    /// A signed integer.
    Signed(u32),
    /// An unsigned integer.
    Unsigned(u32),
}

/// A product, as in `VkCooperativeMatrixPropertiesKHR` or its counterpart for flexible dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixProduct {
    /// M, N and K.
    pub shape: [u64; 3],
    /// Of A, B, C and the result.
    pub components: [Component; 4],
    /// Whether the last addition saturates.
    pub saturates: bool,
    /// The invocations of a workgroup, if that is the scope and not the subgroup.
    pub workgroup: Option<u64>,
    /// With flexible dimensions, each side may be a multiple of the shape's, up to this.
    pub largest_side: Option<u64>,
}

impl MatrixProduct {
    /// Whether a matrix may have `side` where the shape has `own`.
    fn allows(&self, own: u64, side: u64) -> bool {
        self.largest_side.map_or(side == own, |largest| {
            side.is_multiple_of(own) && side <= largest
        })
    }

    fn covers(&self, wanted: &Self) -> bool {
        let mut sides = self.shape.into_iter().zip(wanted.shape);
        *wanted
            == Self {
                shape: wanted.shape,
                largest_side: None,
                ..*self
            }
            && sides.all(|(own, side)| self.allows(own, side))
    }
}

/// What a device has for one shader.
pub(super) struct Offer {
    products: Vec<MatrixProduct>,
    /// The invocations of the shader's workgroup.
    invocations: u64,
    /// What is lacking for flexible dimensions, if anything is.
    inflexibility: Option<String>,
}

impl Offer {
    pub fn new(uses: &Uses<'_>, products: Vec<MatrixProduct>, target: &dyn Target) -> Self {
        let flexibility = Condition::Feature("cooperativeMatrixFlexibleDimensions");
        Self {
            products,
            invocations: limits::invocations(uses).unwrap_or(0),
            inflexibility: unmet(target, &[flexibility]),
        }
    }

    /// What is wrong with `what`, unless the shader may use a product that `suits` it.
    fn fault(
        &self,
        what: &str,
        workgroup: Option<u64>,
        suits: impl Fn(&MatrixProduct) -> bool,
    ) -> Option<String> {
        let scope = workgroup.map(|count| format!(", for a workgroup of {count} invocations"));
        let what = format!("{what}{}", scope.unwrap_or_default());
        let suiting = || self.products.iter().filter(|it| suits(it));
        if suiting().any(|it| it.largest_side.is_none()) {
            None
        } else if suiting().next().is_some() {
            self.inflexibility
                .as_ref()
                .map(|needs| format!("{what} {needs}"))
        } else {
            Some(format!("the device does not offer {what}"))
        }
    }
}

impl Uses<'_> {
    /// `at` makes or takes a matrix of the type `ty`.
    pub(super) fn visit_matrix_type(&mut self, ty: Instruction<'_>, at: Instruction<'_>) {
        self.note_capability(Capability::CooperativeMatrixKHR, at);
        let is_product = at.op == Op::CooperativeMatrixMulAddKHR;
        self.note(Thing::MatrixType(ty.result), at, strong_if(is_product));
        let component = self.module.definition(ty.operand(0)).ok();
        match component.and_then(|it| it.encoding()) {
            Some(Encoding::BFloat16) => {
                self.note_capability(Capability::BFloat16CooperativeMatrixKHR, at)
            }
            Some(_) => self.note_capability(Capability::Float8CooperativeMatrixEXT, at),
            None => {}
        }
        if at.op == Op::CooperativeMatrixLoadTensorNV && at.callee().is_some() {
            self.note_capability(Capability::CooperativeMatrixBlockLoadsNV, at);
        }
        if has_workgroup_scope(self, ty) {
            self.require_feature(
                "a cooperative matrix of a workgroup",
                "cooperativeMatrixWorkgroupScope",
                at,
            );
        }
    }
}

fn has_workgroup_scope(uses: &Uses<'_>, ty: Instruction<'_>) -> bool {
    uses.specialized.scalar(ty.operand(1)) == Scope::Workgroup as u64
}

/// Whether the shader uses a matrix whose scope is the workgroup.
pub(super) fn span_workgroup(uses: &Uses<'_>) -> bool {
    uses.module.globals().any(|ty| {
        ty.op == Op::TypeCooperativeMatrixKHR
            && has_workgroup_scope(uses, ty)
            && uses.witness(&Thing::MatrixType(ty.result)).is_some()
    })
}

impl Component {
    /// A type has no sign. Each product gives one to its operands.
    fn with_sign(self, is_signed: bool) -> Self {
        match self {
            Self::Float(_) | Self::Encoded(_) => self,
            Self::Signed(bits) | Self::Unsigned(bits) if is_signed => Self::Signed(bits),
            Self::Signed(bits) | Self::Unsigned(bits) => Self::Unsigned(bits),
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(bits) => write!(out, "float{bits}"),
            Self::Encoded(encoding) => out.write_str(encoding.name()),
            Self::Signed(bits) => write!(out, "sint{bits}"),
            Self::Unsigned(bits) => write!(out, "uint{bits}"),
        }
    }
}

/// An `OpTypeCooperativeMatrixKHR`.
#[derive(Clone, Copy)]
struct Matrix {
    component: Component,
    rows: u64,
    columns: u64,
    role: Use,
    /// As in [`MatrixProduct`].
    workgroup: Option<u64>,
}

impl Matrix {
    fn new(uses: &Uses<'_>, ty: Id, offer: &Offer) -> Option<Self> {
        let ty = uses.module.definition(ty).ok()?;
        let number = uses.module.definition(ty.operand(0)).ok()?;
        let bits = number.operand(0);
        let constant = |index| uses.specialized.scalar(ty.operand(index));
        Some(Self {
            component: match number.op {
                Op::TypeFloat => number
                    .encoding()
                    .map_or(Component::Float(bits), Component::Encoded),
                _ => Component::Unsigned(bits).with_sign(number.operand(1) != 0),
            },
            rows: constant(2),
            columns: constant(3),
            role: Use::from_u32(constant(4) as u32)?,
            workgroup: has_workgroup_scope(uses, ty).then_some(offer.invocations),
        })
    }

    fn is_part_of(&self, product: &MatrixProduct) -> bool {
        let [m, n, k] = product.shape;
        let ([rows, columns], components) = match self.role {
            Use::MatrixAKHR => ([m, k], &product.components[..1]),
            Use::MatrixBKHR => ([k, n], &product.components[1..2]),
            Use::MatrixAccumulatorKHR => ([m, n], &product.components[2..]),
        };
        let is_alike =
            |other: &Component| other.with_sign(false) == self.component.with_sign(false);
        product.workgroup == self.workgroup
            && product.allows(rows, self.rows)
            && product.allows(columns, self.columns)
            && components.iter().any(is_alike)
    }
}

fn product(uses: &Uses<'_>, types: [Id; 4], flags: u32, offer: &Offer) -> Option<MatrixProduct> {
    let [a, b, c, result] = types.map(|ty| Matrix::new(uses, ty, offer));
    let matrices = [a?, b?, c?, result?];
    let flags = Operands::from_bits_truncate(flags);
    let signs = [
        Operands::MATRIX_A_SIGNED_COMPONENTS_KHR,
        Operands::MATRIX_B_SIGNED_COMPONENTS_KHR,
        Operands::MATRIX_C_SIGNED_COMPONENTS_KHR,
        Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR,
    ];
    Some(MatrixProduct {
        shape: [a?.rows, b?.columns, a?.columns],
        components: std::array::from_fn(|index| {
            let is_signed = flags.contains(signs[index]);
            matrices[index].component.with_sign(is_signed)
        }),
        saturates: flags.contains(Operands::SATURATING_ACCUMULATION_KHR),
        workgroup: result?.workgroup,
        largest_side: None,
    })
}

/// What is wrong with `thing`, if it is a product that is not on offer.
pub(super) fn fault_of_product(uses: &Uses<'_>, thing: &Thing, offer: &Offer) -> Option<String> {
    let &Thing::MatrixProduct { types, flags } = thing else {
        return None;
    };
    let product = product(uses, types, flags, offer)?;
    let [m, n, k] = product.shape;
    let [a, b, c, result] = product.components;
    let saturating = if product.saturates { "saturating " } else { "" };
    let what = format!(
        "a {saturating}product of cooperative matrices with MxNxK {m}x{n}x{k}, of {a} * {b} + {c} \
         into {result}"
    );
    offer.fault(&what, product.workgroup, |it| it.covers(&product))
}

/// What is wrong with `thing`, if it is a matrix that no product on offer has.
pub(super) fn fault_of_type(uses: &Uses<'_>, thing: &Thing, offer: &Offer) -> Option<String> {
    let &Thing::MatrixType(ty) = thing else {
        return None;
    };
    let matrix = Matrix::new(uses, ty, offer)?;
    let Matrix {
        component,
        rows,
        columns,
        role,
        workgroup,
    } = matrix;
    let what =
        format!("a cooperative matrix of {rows}x{columns} {component} with the use {role:?}");
    offer.fault(&what, workgroup, |it| matrix.is_part_of(it))
}
