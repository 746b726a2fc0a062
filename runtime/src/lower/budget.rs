//! Bounds what lowering may cost. Inlining and splitting composites can make a small module arbitrarily large.

use rspirv::spirv::StorageClass;

use super::types::{Layout, Leaf, Placed};
use super::variables::contents;
use super::{Interface, Lowering};
use crate::error::{Result, within};
use crate::ir::{MOST_VALUES, Ty};
use crate::limits;
use crate::spirv::{Id, Instruction, Op};

/// The most operands that may be read, scalars that may be copied, and parts of types that may be walked.
const EFFORT: u64 = 32 << 20;
/// The most loops around an instruction, those of its callers included. Passes walk that chain for each instruction.
pub(super) const LOOP_NESTING: u64 = 256;

const OPERATIONS: &str = "the number of scalar operations after inlining";

impl Lowering<'_> {
    /// Accounts for work that is about to be done, and for the values that have been made since the last time.
    pub(super) fn spend(&mut self, effort: u64) -> Result<()> {
        self.effort = self.effort.saturating_add(effort);
        within("the number of operands and scalars that lowering handles", self.effort, EFFORT)?;
        within(OPERATIONS, self.b.function.value_count() as u64, MOST_VALUES)
    }

    /// The scalars of an object in memory, in order.
    pub(super) fn leaves(&mut self, whole: Placed) -> Result<Vec<Leaf>> {
        self.spend(self.types.parts(whole.ty)?)?;
        self.types.leaves(whole)
    }

    /// The IR type of each scalar of an object.
    pub(super) fn scalar_types(&mut self, ty: Id) -> Result<Vec<Ty>> {
        Ok(self.leaves(Placed { ty, layout: Layout::Words, matrix: None })?.iter().map(|leaf| leaf.ty).collect())
    }

    /// Refuses, without lowering it, code whose loads alone are too many. Returns whether only lowering can tell if it is
    /// within the limits, since it has many loops or a huge variable.
    pub(super) fn forecast(&self, interface: &Interface) -> Result<bool> {
        let is_huge = |variable: Instruction<'_>| {
            let size = contents(self.module, variable).and_then(|(ty, _)| self.types.size(ty, Layout::Words));
            let is_own = matches!(
                StorageClass::from_u32(variable.operand(0)),
                Some(StorageClass::Function | StorageClass::Private)
            );
            is_own && size.is_ok_and(|size| size > limits::PRIVATE_MEMORY.into())
        };
        let mut has_huge = interface.variables.iter().any(|&(id, _)| self.module.definition(id).is_ok_and(is_huge));
        let (mut loaded, mut loops) = (0u64, 0);
        for &(function, copies) in &interface.functions {
            for i in self.module.body(self.module.function(function)?) {
                match i.op {
                    Op::LoopMerge => loops += 1,
                    Op::Variable => has_huge |= is_huge(i),
                    Op::Load => {
                        let scalars = self.types.get(i.result_type).map_or(0, |ty| ty.scalars);
                        loaded = loaded.saturating_add(scalars.saturating_mul(copies));
                    }
                    _ => {}
                }
            }
        }
        within(OPERATIONS, loaded, MOST_VALUES)?;
        Ok(has_huge || loops > LOOP_NESTING)
    }
}
