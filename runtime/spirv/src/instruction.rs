//! A view of one instruction's words.

use std::fmt;

use hornito_base::encoding::Encoding;
use rspirv::spirv::{FPEncoding, MemoryAccess, Op, TensorAddressingOperands};

use crate::grammar;

/// A SPIR-V id. No module defines 0.
pub type Id = u32;

/// One more than the largest id that SPIR-V's universal limits allow.
pub(crate) const ID_BOUND: u64 = 4_194_304;

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'m> {
    pub op: Op,
    /// The position among the module's instructions.
    pub number: u32,
    /// 0 where the instruction has none, as is `result`.
    pub result_type: Id,
    pub result: Id,
    /// The words after the result.
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    /// `words` starts with the instruction, whose length has been checked against the grammar.
    pub(crate) fn new(op: Op, number: u32, words: &'m [u32]) -> Self {
        let shape = grammar::shape(op);
        let mut operands = &words[1..(words[0] >> 16) as usize];
        let mut take = |present: bool| {
            if present {
                operands.split_off_first().map_or(0, |&id| id)
            } else {
                0
            }
        };
        let result_type = take(shape.has_type);
        let result = take(shape.has_result);
        Self {
            op,
            number,
            result_type,
            result,
            operands,
        }
    }

    /// A missing operand reads as 0, which is never a defined id.
    pub fn operand(&self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    pub fn operands_from(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The same instruction without its first `count` operands.
    pub fn skip(self, count: usize) -> Self {
        Self {
            operands: self.operands_from(count),
            ..self
        }
    }

    /// The function that it calls, be that once or for the elements of a cooperative matrix.
    pub fn callee(&self) -> Option<Id> {
        match self.op {
            Op::FunctionCall => Some(self.operand(0)),
            Op::CooperativeMatrixPerElementOpNV => Some(self.operand(1)),
            Op::CooperativeMatrixReduceNV => Some(self.operand(2)),
            Op::CooperativeMatrixLoadTensorNV => {
                self.tensor_operand(TensorAddressingOperands::DECODE_FUNC)
            }
            _ => None,
        }
    }

    /// The view of a load or a store through a tensor layout, if it has one.
    pub fn tensor_view(&self) -> Option<Id> {
        self.tensor_operand(TensorAddressingOperands::TENSOR_VIEW)
    }

    /// The tensor addressing operands follow the memory operands.
    fn tensor_operand(&self, wanted: TensorAddressingOperands) -> Option<Id> {
        let takes_word = MemoryAccess::ALIGNED
            | MemoryAccess::MAKE_POINTER_AVAILABLE
            | MemoryAccess::MAKE_POINTER_VISIBLE;
        let operands = self.skip(4 + (self.operand(3) & takes_word.bits()).count_ones() as usize);
        let mask = operands.operand(0);
        let earlier = (mask & (wanted.bits() - 1)).count_ones() as usize;
        (mask & wanted.bits() != 0).then(|| operands.operand(1 + earlier))
    }

    /// The encoding that an `OpTypeFloat` declares, if it is a known one of the right width.
    pub fn encoding(&self) -> Option<Encoding> {
        let (Op::TypeFloat, &[bits, encoding]) = (self.op, self.operands) else {
            return None;
        };
        let encoding = match FPEncoding::from_u32(encoding)? {
            FPEncoding::BFloat16KHR => Encoding::BFloat16,
            FPEncoding::Float8E4M3EXT => Encoding::E4M3,
            FPEncoding::Float8E5M2EXT => Encoding::E5M2,
        };
        (encoding.bits() == bits).then_some(encoding)
    }

    /// The literal string that starts at operand `index`.
    pub fn string(&self, index: usize) -> String {
        let bytes = self
            .operands_from(index)
            .iter()
            .flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>())
            .into_owned()
    }

    /// The operands that are ids, up to the first one whose length depends on its value.
    pub fn id_operands(self) -> impl Iterator<Item = Id> + 'm {
        let shape = grammar::shape(self.op);
        self.operands
            .iter()
            .enumerate()
            .filter(move |&(index, _)| shape.is_id(index))
            .map(|(_, &id)| id)
    }

    /// The words of its text, with ids as `name` gives them. It leaves out all but the first 16
    /// operands.
    pub fn spell(&self, name: impl Fn(Id) -> String) -> Vec<String> {
        let result = (self.result != 0).then(|| [name(self.result), "=".into()]);
        let ty = (self.result_type != 0).then(|| name(self.result_type));
        let shape = grammar::shape(self.op);
        let operand = |(index, &word): (usize, &u32)| {
            if shape.is_id(index) {
                name(word)
            } else {
                word.to_string()
            }
        };
        let head = result
            .into_iter()
            .flatten()
            .chain([format!("Op{:?}", self.op)])
            .chain(ty);
        head.chain(self.operands.iter().enumerate().take(16).map(operand))
            .collect()
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.spell(|id| format!("%{id}")).join(" "))
    }
}

/// Whether an instruction is a reduction or a scan across a subgroup. Their opcodes are
/// consecutive.
pub fn is_subgroup_arithmetic(op: Op) -> bool {
    (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(op as u32))
}

/// For an instruction that gives a residency code with its texels, the one that gives the texels
/// alone. Both have the same operands. Any other instruction is left as it is.
pub fn without_residency(op: Op) -> Op {
    match op {
        Op::ImageSparseSampleImplicitLod => Op::ImageSampleImplicitLod,
        Op::ImageSparseSampleExplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
        Op::ImageSparseSampleDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseFetch => Op::ImageFetch,
        Op::ImageSparseGather => Op::ImageGather,
        Op::ImageSparseDrefGather => Op::ImageDrefGather,
        Op::ImageSparseRead => Op::ImageRead,
        other => other,
    }
}

/// Whether `op` is `OpDPdx`, `OpDPdy` or `OpFwidth`, in any of their forms.
pub fn is_derivative(op: Op) -> bool {
    (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32))
}

/// Whether `op` is a derivative, or takes those of an image's coordinates.
pub fn takes_derivatives(op: Op) -> bool {
    is_derivative(op)
        || matches!(
            op,
            Op::ImageSampleImplicitLod
                | Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleProjImplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSparseSampleImplicitLod
                | Op::ImageSparseSampleDrefImplicitLod
                | Op::ImageQueryLod
        )
}

/// Whether an instruction is an atomic operation. Its first operand is then the pointer.
pub fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

/// The `Aligned` among an access's memory operands, which start with their mask.
pub fn declared_alignment(memory_operands: &[u32]) -> Option<u32> {
    let &[mask, alignment, ..] = memory_operands else {
        return None;
    };
    (mask & MemoryAccess::ALIGNED.bits() != 0 && alignment.is_power_of_two()).then_some(alignment)
}
