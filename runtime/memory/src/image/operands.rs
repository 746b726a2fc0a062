//! The operands of an image instruction, in the terms that a view takes.

use hornito_ir::{Dimension, ImageCall, ImageOperand as Role};
use hornito_simd::lanes::{Lanes, ZERO};

use super::sample::{Lod, Lookup};

/// For each component of each [`Role`], its position among an instruction's operands.
pub struct Positions([Option<u8>; Role::PLACES]);

impl Positions {
    #[inline]
    pub fn new(call: ImageCall) -> Self {
        Self(std::array::from_fn(|place| call.position(place)))
    }
}

/// An instruction's operands in one *granule*: an aligned run of 32 lanes.
#[derive(Clone, Copy)]
pub struct Granule<'a> {
    /// Each operand, with a word for every lane of the batch.
    pub args: &'a [&'a [u32]],
    pub positions: &'a Positions,
    /// The granule's number in the batch.
    pub index: usize,
}

impl<'a> Granule<'a> {
    #[inline(always)]
    pub fn lookup(self, dimension: Dimension) -> Lookup<'a> {
        Lookup {
            dimension,
            coordinates: self.vector(Role::Coordinates),
            layer: self.get(Role::Layer, 0),
            offset: self.get(Role::Offset, 0).map(|_| self.vector(Role::Offset)),
            reference: self.get(Role::Reference, 0),
        }
    }

    #[inline(always)]
    pub fn lod(self) -> Lod<'a> {
        self.get(Role::Lod, 0)
            .map(Lod::Explicit)
            .unwrap_or_else(|| Lod::Gradient {
                derivatives: [self.vector(Role::GradientX), self.vector(Role::GradientY)],
                min: self.get(Role::MinLod, 0),
                bias: self.get(Role::Bias, 0),
            })
    }

    /// One component of an operand, if the instruction has it.
    #[inline(always)]
    pub fn get(self, role: Role, component: usize) -> Option<&'a Lanes> {
        self.positions.0[role as usize + component]
            .map(|at| &self.args[usize::from(at)].as_chunks().0[self.index])
    }

    #[inline(always)]
    pub fn or_zero(self, role: Role, component: usize) -> &'a Lanes {
        self.get(role, component).unwrap_or(&ZERO)
    }

    /// The first `N` components of an operand, with zeros for those that the instruction lacks.
    #[inline(always)]
    pub fn vector<const N: usize>(self, role: Role) -> [&'a Lanes; N] {
        let mut vector = [&ZERO; N];
        (0..N).for_each(|component| vector[component] = self.or_zero(role, component));
        vector
    }
}
