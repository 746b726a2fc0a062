//! The probes of coverage: one before each branch, and one where a function starts without a call.
//!
//! Which blocks have run follows from which edges were taken, so no block has a probe of its own.
//! [`Reached`] says how points are numbered.

use hornito_base::Result;
use hornito_base::options::Reached;
use hornito_ir::{Cover, Value};
use hornito_spirv::{Id, Instruction};

use super::Lowering;
use super::order::Case;

/// The operand of an `OpSwitch` that names its default.
const DEFAULT: usize = 1;

impl Lowering<'_> {
    /// Comes before the entry point, or a function that a cooperative matrix calls back.
    pub(super) fn cover_function(&mut self, function: Id) -> Result<()> {
        self.cover_always(self.module.start(self.module.definition(function)?));
        Ok(())
    }

    pub(super) fn cover_branch(&mut self, branch: Instruction<'_>, condition: Value) {
        let [yes, no] = [1, 2].map(|operand| self.module.operand_position(branch, operand));
        self.cover(Cover { yes, no }, condition);
    }

    /// Comes before the branch on whether the selector `matches` a case.
    pub(super) fn cover_case(&mut self, switch: Instruction<'_>, case: &Case, matches: Value) {
        let yes = self.module.operand_position(switch, case.operand);
        let no = match case.is_last {
            true => self.module.operand_position(switch, DEFAULT),
            false => Reached::NO_POINT,
        };
        self.cover(Cover { yes, no }, matches);
    }

    /// For a switch that has no case.
    pub(super) fn cover_default(&mut self, switch: Instruction<'_>) {
        self.cover_always(self.module.operand_position(switch, DEFAULT));
    }

    fn cover_always(&mut self, point: u32) {
        if self.options.coverage.is_some() {
            let always = self.b.boolean(true);
            let no = Reached::NO_POINT;
            self.b.cover(Cover { yes: point, no }, always);
        }
    }

    fn cover(&mut self, cover: Cover, condition: Value) {
        if self.options.coverage.is_some() {
            self.b.cover(cover, condition);
        }
    }
}
