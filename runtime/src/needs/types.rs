//! What a device cares about in each type: its scalars, its size, and the rules that its layout
//! keeps.
//!
//! Alignments are named as in the specification's section "Offset and Stride Assignment".

use bitflags::bitflags;
use hornito_compiler::lower::Specialized;
use hornito_spirv::{Decoration, Id, Instruction, Module, Op};
use rustc_hash::FxHashMap;

/// The bytes of a row of a uniform block, which a vector may not straddle either.
const ROW: u64 = 16;

bitflags! {
    /// What holds for a type, or for any type inside it.
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Traits: u16 {
        const INT8 = 1;
        const INT16 = 1 << 1;
        const INT64 = 1 << 2;
        const FLOAT16 = 1 << 3;
        const FLOAT64 = 1 << 4;
        /// A vector lies off its base alignment.
        const RELAXED_LAYOUT = 1 << 5;
        /// Something lies off its extended alignment, as in std430.
        const STANDARD_LAYOUT = 1 << 6;
        /// Something breaks the rules of base alignment.
        const SCALAR_LAYOUT = 1 << 7;
        const BFLOAT16 = 1 << 8;
        const FLOAT8 = 1 << 9;
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub traits: Traits,
    /// It is a struct with the decoration `Block`, or an array of those.
    pub is_block: bool,
    /// The base alignment.
    pub alignment: u64,
    /// Its bytes under std430, whatever its decorations say.
    pub standard_size: u64,
    /// The end of its last byte, as its decorations place that.
    pub explicit_size: u64,
    /// Present for a matrix, and for an array of them.
    matrix: Option<Matrix>,
}

#[derive(Clone, Copy, Debug)]
struct Matrix {
    columns: u64,
    rows: u64,
    scalar_size: u64,
}

impl Facts {
    fn scalar(size: u64, traits: Traits) -> Self {
        Self {
            traits,
            is_block: false,
            alignment: size,
            standard_size: size,
            explicit_size: size,
            matrix: None,
        }
    }
}

/// The facts of each type of a module.
pub(super) struct Types<'m> {
    module: &'m Module,
    facts: FxHashMap<Id, Facts>,
}

pub(super) fn round_up(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

fn vector_alignment(scalar_size: u64, length: u64) -> u64 {
    scalar_size * length.clamp(1, 4).next_power_of_two()
}

/// The bytes from the start of the first of `count` elements to the end of the last.
fn span(count: u64, stride: u64, element_size: u64) -> u64 {
    let last = count.saturating_sub(1).saturating_mul(stride);
    last.saturating_add(element_size)
}

/// The layouts that an offset or a stride calls for, if it belongs to an array, a matrix or a
/// struct with this base `alignment`.
fn aggregate_layout(bytes: u64, alignment: u64) -> Traits {
    if !bytes.is_multiple_of(alignment) {
        Traits::SCALAR_LAYOUT
    } else if !bytes.is_multiple_of(ROW) {
        Traits::STANDARD_LAYOUT
    } else {
        Traits::empty()
    }
}

/// The layouts that a vector at `offset` calls for.
fn vector_layout(offset: u64, vector: &Facts) -> Traits {
    let size = vector.explicit_size;
    let straddles = !offset.is_multiple_of(ROW) && offset % ROW + size > ROW;
    if straddles {
        Traits::SCALAR_LAYOUT
    } else if !offset.is_multiple_of(vector.alignment) {
        Traits::RELAXED_LAYOUT
    } else {
        Traits::empty()
    }
}

/// A member of a struct, where its decorations place it.
struct Member {
    offset: u64,
    end: u64,
    /// The base alignment of an array, a matrix or a struct. Nothing may lie in their padding.
    padded_to: Option<u64>,
}

/// The layouts that members call for by lying in the padding of others.
fn padding_layout(mut members: Vec<Member>) -> Traits {
    members.sort_by_key(|member| member.offset);
    let mut traits = Traits::empty();
    for (member, next) in members.iter().zip(members.iter().skip(1)) {
        let Some(alignment) = member.padded_to else {
            continue;
        };
        if next.offset < round_up(member.end, alignment) {
            traits |= Traits::SCALAR_LAYOUT;
        } else if next.offset < round_up(member.end, ROW) {
            traits |= Traits::STANDARD_LAYOUT;
        }
    }
    traits
}

impl<'m> Types<'m> {
    pub fn new(module: &'m Module, specialized: &Specialized) -> Self {
        let mut types = Self {
            module,
            facts: FxHashMap::default(),
        };
        for ty in module.globals() {
            let facts = match ty.op {
                Op::TypeBool => Facts::scalar(4, Traits::empty()),
                Op::TypeInt | Op::TypeFloat => number(ty),
                Op::TypeVector => types.vector(ty),
                Op::TypeMatrix => types.matrix(ty),
                Op::TypeArray => types.array(ty, specialized.scalar(ty.operand(1))),
                Op::TypeRuntimeArray => types.array(ty, 0),
                Op::TypeStruct => types.structure(ty),
                Op::TypeCooperativeMatrixKHR => types.get(ty.operand(0)),
                _ => continue,
            };
            types.facts.insert(ty.result, facts);
        }
        types
    }

    /// Any other type counts as a device address, which is the only other that memory can hold.
    pub fn get(&self, ty: Id) -> Facts {
        let known = self.facts.get(&ty).copied();
        known.unwrap_or(Facts::scalar(8, Traits::empty()))
    }

    fn vector(&self, ty: Instruction<'_>) -> Facts {
        let scalar = self.get(ty.operand(0));
        let scalar_size = scalar.alignment.min(8);
        let length = ty.operand(1).into();
        Facts {
            alignment: vector_alignment(scalar_size, length),
            ..Facts::scalar(scalar_size * length, scalar.traits)
        }
    }

    fn matrix(&self, ty: Instruction<'_>) -> Facts {
        let column = self.get(ty.operand(0));
        let vector = self.module.definition(ty.operand(0)).unwrap_or(ty);
        let matrix = Matrix {
            columns: ty.operand(1).into(),
            rows: vector.operand(1).into(),
            scalar_size: self.get(vector.operand(0)).alignment,
        };
        Facts {
            alignment: column.alignment,
            matrix: Some(matrix),
            ..Facts::scalar(column.alignment * matrix.columns, column.traits)
        }
    }

    fn array(&self, ty: Instruction<'_>, length: u64) -> Facts {
        let element = self.get(ty.operand(0));
        let standard_stride = round_up(element.standard_size, element.alignment);
        let stride = self.module.decoration(ty.result, Decoration::ArrayStride);
        let stride = stride.map(u64::from);
        // Only the member that holds a matrix says how it is aligned.
        let alignment = element
            .matrix
            .map_or(element.alignment, |it| it.scalar_size);
        let layout = stride.map_or(Traits::empty(), |it| aggregate_layout(it, alignment));
        Facts {
            traits: element.traits | layout,
            standard_size: standard_stride.saturating_mul(length),
            explicit_size: span(
                length,
                stride.unwrap_or(standard_stride),
                element.explicit_size,
            ),
            ..element
        }
    }

    /// The facts of a member, with what its decorations say about matrices.
    fn member(&self, ty: Instruction<'_>, index: u32) -> Facts {
        let decoration = |decoration| self.module.member_decoration(ty.result, index, decoration);
        let mut facts = self.get(ty.operand(index as usize));
        let Some((matrix, stride)) = facts.matrix.zip(decoration(Decoration::MatrixStride)) else {
            return facts;
        };
        let [lines, length] = match decoration(Decoration::RowMajor) {
            Some(_) => [matrix.rows, matrix.columns],
            None => [matrix.columns, matrix.rows],
        };
        let before_last = (facts.explicit_size).saturating_sub(facts.alignment * matrix.columns);
        let last = span(lines, stride.into(), length * matrix.scalar_size);
        facts.explicit_size = before_last.saturating_add(last);
        facts.alignment = vector_alignment(matrix.scalar_size, length);
        facts.traits |= aggregate_layout(stride.into(), facts.alignment);
        facts
    }

    fn structure(&self, ty: Instruction<'_>) -> Facts {
        let module = self.module;
        let mut whole = Facts {
            is_block: module.has(ty.result, Decoration::Block),
            alignment: 1,
            ..Facts::scalar(0, Traits::empty())
        };
        let mut placed = Vec::new();
        for (index, &member_type) in (0..).zip(ty.operands) {
            let facts = self.member(ty, index);
            whole.traits |= facts.traits;
            whole.alignment = whole.alignment.max(facts.alignment);
            whole.standard_size =
                round_up(whole.standard_size, facts.alignment).saturating_add(facts.standard_size);
            let Some(offset) = module.member_decoration(ty.result, index, Decoration::Offset)
            else {
                continue;
            };
            let offset = u64::from(offset);
            let op = module.type_op(member_type);
            let is_aggregate = matches!(
                op,
                Some(Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix | Op::TypeStruct)
            );
            if is_aggregate {
                whole.traits |= aggregate_layout(offset, facts.alignment);
            } else if op == Some(Op::TypeVector) {
                whole.traits |= vector_layout(offset, &facts);
            }
            let end = offset.saturating_add(facts.explicit_size);
            whole.explicit_size = whole.explicit_size.max(end);
            placed.push(Member {
                offset,
                end,
                padded_to: is_aggregate.then_some(facts.alignment),
            });
        }
        whole.traits |= padding_layout(placed);
        whole.standard_size = round_up(whole.standard_size, whole.alignment);
        whole
    }
}

fn number(ty: Instruction<'_>) -> Facts {
    let bits = ty.operand(0);
    let traits = match (ty.op, bits) {
        (Op::TypeInt, 8) => Traits::INT8,
        (Op::TypeInt, 16) => Traits::INT16,
        (Op::TypeInt, 64) => Traits::INT64,
        (_, 8) => Traits::FLOAT8,
        (_, 16) if ty.encoding().is_some() => Traits::BFLOAT16,
        (_, 16) => Traits::FLOAT16,
        (_, 64) => Traits::FLOAT64,
        _ => Traits::empty(),
    };
    Facts::scalar((bits / 8).clamp(1, 8).into(), traits)
}
