//! The alignments that an instruction declares for its pointers, and those that Vulkan asks of a
//! cooperative matrix.
//!
//! Allocations are aligned to more than any access asks for, so a device address is as aligned as
//! its offset.

use hornito_base::Result;
use hornito_ir::{Rule, Space, Value, build};
use hornito_spirv::{Id, Instruction, Op, declared_alignment};
use rspirv::spirv::{CooperativeMatrixLayout, MemoryAccess};

use crate::lower::Lowering;
use crate::lower::number::Sign;
use crate::lower::pointer::Pointer;

/// The most that the rows of a cooperative matrix must be aligned to.
const ROW_ALIGNMENT: u32 = 16;

impl Lowering<'_> {
    pub(super) fn note_alignment(&mut self, i: Instruction<'_>) -> Result<()> {
        match i.op {
            Op::Load => self.check_declared(i.operand(0), i.operands_from(1)),
            Op::Store => self.check_declared(i.operand(0), i.operands_from(2)),
            Op::CopyMemory => self.check_copy(i, i.operands_from(2)),
            Op::CopyMemorySized => self.check_copy(i, i.operands_from(3)),
            Op::CooperativeMatrixLoadKHR => {
                self.check_matrix(i.result_type, i.operand(0), i.skip(1))
            }
            Op::CooperativeMatrixStoreKHR => {
                self.check_matrix(self.type_of(i.operand(1))?, i.operand(0), i.skip(2))
            }
            // A function that decodes declares the alignment of its blocks itself.
            Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV
                if i.callee().is_none() =>
            {
                let offset = self.pointer(i.operand(0))?.offset;
                self.b
                    .check_multiple(Rule::MatrixStart, offset, ROW_ALIGNMENT);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn check_declared(&mut self, pointer: Id, memory_operands: &[u32]) -> Result<()> {
        let Some(alignment) = declared_alignment(memory_operands) else {
            return Ok(());
        };
        let pointer = self.pointer(pointer)?;
        if pointer.space == Some(Space::Address) {
            self.b
                .check_multiple(Rule::Alignment, pointer.offset, alignment);
        }
        Ok(())
    }

    /// A copy has one set of memory operands for both pointers, or the target's and then the
    /// source's.
    fn check_copy(&mut self, i: Instruction<'_>, memory_operands: &[u32]) -> Result<()> {
        let Some(&mask) = memory_operands.first() else {
            return Ok(());
        };
        let with_operand = MemoryAccess::ALIGNED
            | MemoryAccess::MAKE_POINTER_AVAILABLE
            | MemoryAccess::MAKE_POINTER_VISIBLE;
        let first_length = 1 + (mask & with_operand.bits()).count_ones() as usize;
        let second = memory_operands
            .get(first_length..)
            .filter(|rest| !rest.is_empty());
        self.check_declared(i.operand(0), memory_operands)?;
        self.check_declared(i.operand(1), second.unwrap_or(memory_operands))
    }

    /// The operands of `i` are the layout, the stride and the memory operands.
    fn check_matrix(&mut self, ty: Id, pointer: Id, i: Instruction<'_>) -> Result<()> {
        self.check_declared(pointer, i.operands_from(2))?;
        let matrix = self.module.definition(ty)?;
        let is_row_major =
            self.constant(i.operand(0))? == CooperativeMatrixLayout::RowMajorKHR as u64;
        let row_length = self.constant(matrix.operand(if is_row_major { 3 } else { 2 }))? as u32;
        let row_size = row_length * u32::from(self.types.number(matrix.operand(0))?.bytes());
        let alignment = 1 << row_size.min(ROW_ALIGNMENT).ilog2();

        let pointer = self.pointer(pointer)?;
        let stride = self.stride_in_bytes(&pointer, i.operand(1))?;
        self.b
            .check_multiple(Rule::MatrixStart, pointer.offset, alignment);
        self.b.check_multiple(Rule::MatrixStride, stride, alignment);
        Ok(())
    }

    /// A stride counts what the pointer points to, or else bytes.
    fn stride_in_bytes(&mut self, pointer: &Pointer, stride: Id) -> Result<Value> {
        let unit = if pointer.is_untyped() {
            1
        } else {
            self.types.size(pointer.target.ty, pointer.target.layout)?
        };
        let stride = self.word(stride, Sign::Unsigned)?;
        Ok(build!(self.b, IMul(stride, { self.b.word(unit as u32) })))
    }
}
