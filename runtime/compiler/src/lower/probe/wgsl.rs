//! Checks the indices and coordinates that a WGSL compiler has clamped, as they were before the
//! clamp.
//!
//! [`Module::compilers_clamps`](hornito_spirv::Module::compilers_clamps)
//! tells those clamps from the ones that the shader's author wrote.

use hornito_base::Result;
use hornito_ir::{Kind, Rule, Ty, Value, build};
use hornito_spirv::{Id, Instruction, Op};

use crate::lower::Lowering;
use crate::lower::number::{Sign, to_word};

/// One component of a clamp.
struct Clamped {
    /// What the author wrote.
    index: Value,
    length: Value,
}

impl Lowering<'_> {
    pub(super) fn note_clamped_indices(&mut self, i: Instruction<'_>) -> Result<()> {
        for clamp in self.module.compilers_clamps(i) {
            for Clamped { index, length } in self.clamped(clamp)? {
                if matches!(i.op, Op::ImageFetch | Op::ImageRead) {
                    let fails = build!(self.b, ULessEqual(length, index));
                    self.b.check(Rule::Coordinate, fails, &[index, length]);
                } else {
                    // `check_bounds` tests it where the element is accessed, as it does any index.
                    self.b.emit(Kind::Bound, Ty::Void, &[index, length]);
                }
            }
        }
        Ok(())
    }

    /// A clamp is the `UMin` of an index and the last valid one.
    fn clamped(&mut self, clamp: Id) -> Result<Vec<Clamped>> {
        let mut components = Vec::new();
        self.zip(
            self.module.definition(clamp)?.skip(2),
            Sign::Unsigned,
            |b, [index, last]| {
                let length = build!(b, IAdd({ to_word(b, last) }, 1));
                components.push(Clamped {
                    index: to_word(b, index),
                    length,
                });
                index
            },
        )?;
        Ok(components)
    }
}
