//! The shape of each instruction, condensed from Khronos's grammar for constant-time look-up.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};

use rspirv::spirv::Op;

#[derive(Clone, Copy, Default)]
pub(crate) struct InstructionShape {
    pub(crate) has_type: bool,
    pub(crate) has_result: bool,
    /// The fewest words that the instruction can have, the opcode's included.
    pub(crate) least_words: u8,
    /// Bit `n` says that operand word `n` is an id. The top bit stands for all later words too.
    ids: u16,
}

impl InstructionShape {
    fn new(operands: &[LogicalOperand]) -> Self {
        let has = |kind| operands.iter().any(|operand| operand.kind == kind);
        let has_type = has(OperandKind::IdResultType);
        let has_result = has(OperandKind::IdResult);
        let required = operands
            .iter()
            .filter(|operand| operand.quantifier == OperandQuantifier::One)
            .count();
        let mut ids = 0;
        for (index, operand) in operands[usize::from(has_type) + usize::from(has_result)..]
            .iter()
            .enumerate()
            .take(15)
        {
            let span = if operand.quantifier == OperandQuantifier::ZeroOrMore {
                u16::MAX
            } else {
                1
            };
            match operand.kind {
                OperandKind::IdRef
                | OperandKind::IdScope
                | OperandKind::IdMemorySemantics
                | OperandKind::PairIdRefIdRef => ids |= span << index,
                OperandKind::LiteralInteger
                | OperandKind::LiteralExtInstInteger
                | OperandKind::ExecutionModel
                | OperandKind::FunctionControl
                | OperandKind::GroupOperation
                | OperandKind::StorageClass => {}
                _ => break,
            }
        }
        Self {
            has_type,
            has_result,
            least_words: required as u8 + 1,
            ids,
        }
    }

    pub(crate) fn is_id(self, operand: usize) -> bool {
        self.ids >> operand.min(15) & 1 != 0
    }
}

pub(crate) fn shape(op: Op) -> InstructionShape {
    static SHAPES: LazyLock<Vec<InstructionShape>> = LazyLock::new(|| {
        let last = INSTRUCTION_TABLE
            .iter()
            .map(|row| row.opcode as usize)
            .max()
            .unwrap_or(0);
        let mut shapes = vec![InstructionShape::default(); last + 1];
        for row in INSTRUCTION_TABLE.iter() {
            shapes[row.opcode as usize] = InstructionShape::new(row.operands);
        }
        shapes
    });
    SHAPES.get(op as usize).copied().unwrap_or_default()
}
