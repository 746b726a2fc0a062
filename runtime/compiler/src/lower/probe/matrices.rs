//! A cooperative matrix belongs to a whole subgroup, which must load, store and multiply it as one.

use hornito_base::Result;
use hornito_ir::{Kind, Rule, Subgroup, Ty, build};
use hornito_spirv::{Instruction, Op};

use crate::lower::Lowering;
use crate::lower::number::Sign;

impl Lowering<'_> {
    pub(super) fn note_cooperation(&mut self, i: Instruction<'_>) -> Result<()> {
        let stride = match i.op {
            Op::CooperativeMatrixLoadKHR => i.operand(2),
            Op::CooperativeMatrixStoreKHR => i.operand(3),
            Op::CooperativeMatrixMulAddKHR => {
                self.check_all_active();
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.check_all_active();
        let offset = self.pointer(i.operand(0))?.offset;
        self.b.check_same_in_subgroup(Rule::MatrixOffsets, offset);
        let stride = self.word(stride, Sign::Unsigned)?;
        self.b.check_same_in_subgroup(Rule::MatrixStrides, stride);
        Ok(())
    }

    fn check_all_active(&mut self) {
        let b = &mut self.b;
        let size = b.function.context.subgroup_size;
        let everyone = b.boolean(true);
        let mut active = b.word(0);
        for word in 0..size.div_ceil(32) {
            let ballot = b.emit(
                Kind::Subgroup(Subgroup::Ballot(word as u8)),
                Ty::Word,
                &[everyone],
            );
            active = build!(b, IAdd(active, BitCount(ballot)));
        }
        let size = b.word(size);
        let fails = build!(b, INotEqual(active, size));
        b.check(Rule::PartialSubgroup, fails, &[active, size]);
    }
}
