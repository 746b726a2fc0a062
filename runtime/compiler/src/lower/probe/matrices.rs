//! A cooperative matrix belongs to all invocations of its scope, which must load, store and
//! multiply it as one.

use hornito_base::Result;
use hornito_ir::{Kind, Rule, Subgroup, Ty, Value, build};
use hornito_spirv::{Id, Instruction, Op};

use crate::lower::Lowering;
use crate::lower::cooperative::Form;
use crate::lower::number::Sign;

/// Odd, so that a digest changes whenever one of its words does.
const DIGEST_FACTOR: u32 = 0x9e37_79b1;

impl Lowering<'_> {
    pub(super) fn note_cooperation(&mut self, i: Instruction<'_>) -> Result<()> {
        let matrix = match i.op {
            Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreTensorNV => i.operand(1),
            Op::CooperativeMatrixLoadKHR
            | Op::CooperativeMatrixLoadTensorNV
            | Op::CooperativeMatrixMulAddKHR
            | Op::CooperativeMatrixReduceNV
            | Op::CooperativeMatrixConvertNV
            | Op::CooperativeMatrixTransposeNV
            | Op::CooperativeMatrixPerElementOpNV => i.result,
            _ => return Ok(()),
        };
        let form = self.cooperative_of(matrix)?.form;
        if form.spans_workgroup {
            // The checker reports a barrier that only a part of the workgroup reaches.
            self.meet(form);
        } else {
            self.check_all_active();
        }
        let stride = match i.op {
            Op::CooperativeMatrixLoadKHR => i.operand(2),
            Op::CooperativeMatrixStoreKHR => i.operand(3),
            Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV => {
                let tensor = [i.operand(2)].into_iter().chain(i.tensor_view());
                return self.check_same_place(form, i.operand(0), tensor);
            }
            _ => return Ok(()),
        };
        if form.spans_workgroup {
            return self.check_same_place(form, i.operand(0), [stride]);
        }
        let offset = self.pointer(i.operand(0))?.offset;
        self.b.check_same_in_subgroup(Rule::MatrixOffsets, offset);
        let stride = self.word(stride, Sign::Unsigned)?;
        self.b.check_same_in_subgroup(Rule::MatrixStrides, stride);
        Ok(())
    }

    /// Compares a digest of the pointer's offset and of `operands` across the matrix's scope.
    fn check_same_place(
        &mut self,
        form: Form,
        pointer: Id,
        operands: impl IntoIterator<Item = Id>,
    ) -> Result<()> {
        let mut digest: Value = self.pointer(pointer)?.offset;
        for operand in operands {
            let scalars = self.scalars(operand)?;
            for word in self.b.words(&scalars) {
                digest = build!(
                    self.b,
                    IAdd(IMul(digest, { self.b.word(DIGEST_FACTOR) }), word)
                );
            }
        }
        if !form.spans_workgroup {
            self.b.check_same_in_subgroup(Rule::MatrixOperands, digest);
        } else if self.b.function.constant(digest).is_none() {
            let other = self.first_holders_word(form, digest)?;
            let fails = build!(self.b, INotEqual(digest, other));
            self.b.check(Rule::MatrixOperands, fails, &[digest, other]);
        }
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
