//! SPIR-V's types, as lists of scalars and as layouts in memory.

mod declare;

use hornito_base::error::within;
use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{RayQuery, Ty};
use hornito_spirv::{Decoration, Id, Instruction, Op};
use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;

use super::Lowering;
use super::cooperative::Form;
use super::number::Number;

/// The most scalars that one value may be split into.
const SCALARS: u64 = 1 << 20;
/// The most composites within each other: twice SPIR-V's own limit for structs, so that each may be
/// in an array.
const NESTING: u64 = 512;

/// In place of the type that an untyped pointer points to. No type has this id.
pub(super) const UNTYPED: Id = 0;

#[derive(Clone, Debug)]
pub struct Type {
    pub shape: Shape,
    /// How many IR values an object of this type is.
    pub scalars: u64,
    /// The scalar type of a scalar, vector or matrix.
    pub number: Option<Number>,
    sizes: Bytes,
    alignment: u64,
    /// How many composites lie around its innermost scalar.
    depth: u64,
    /// Its members and elements at every level, and itself.
    parts: u64,
    /// It is or has a cooperative matrix that is held in memory.
    has_held_matrix: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Void,
    Scalar(Number),
    /// Elements of one type. A runtime array has length 0.
    Sequence {
        kind: Sequence,
        element: Id,
        length: u32,
        stride: u64,
    },
    Struct(Vec<Member>),
    /// A key and an offset, and then the address if it is a physical pointer.
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    /// The keys of descriptors: one for an image or a sampler, two for a sampled image.
    Handle,
    /// The low and high words of its device address.
    AccelerationStructure,
    /// The words of a [`RayQuery`].
    RayQuery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    Vector,
    Matrix,
    Array,
    /// An invocation's share of a cooperative matrix.
    Cooperative(Form),
}

impl Sequence {
    /// Whether a value of this kind is one scalar, which names its elements in memory.
    pub(super) fn is_held(self) -> bool {
        matches!(self, Self::Cooperative(form) if !form.is_tile())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: Id,
    pub(crate) first_scalar: u64,
    offsets: Bytes,
    matrix: Option<MatrixLayout>,
}

/// How the matrices within a struct's member lie in memory.
#[derive(Clone, Copy, Debug)]
pub struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// As the decorations say, and otherwise with each scalar at its natural alignment.
    Declared,
    /// For an invocation's own memory: every scalar takes one or two whole words.
    Words,
}

/// A size or an offset, in each [`Layout`].
#[derive(Clone, Copy, Debug)]
struct Bytes {
    declared: u64,
    words: u64,
}

impl Bytes {
    fn both(bytes: u64) -> Self {
        Self {
            declared: bytes,
            words: bytes,
        }
    }

    fn under(self, layout: Layout) -> u64 {
        match layout {
            Layout::Declared => self.declared,
            Layout::Words => self.words,
        }
    }
}

/// A type as it lies at some place in memory.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub ty: Id,
    pub layout: Layout,
    pub matrix: Option<MatrixLayout>,
}

/// One scalar of an object in memory.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub offset: u32,
    pub ty: Ty,
    pub size: u8,
    /// The eight bytes are a device address, which is three scalars when loaded.
    pub is_address: bool,
    /// The type of the held matrix that starts here, and that the scalar stands for.
    pub held: Option<Id>,
}

/// The types of a module that a compute shader can use, by their ids.
#[derive(Default)]
pub struct Types(FxHashMap<Id, Type>);

impl Types {
    pub fn get(&self, id: Id) -> Result<&Type> {
        self.0
            .get(&id)
            .ok_or_else(|| invalid!("%{id} is not a type that a compute shader can use"))
    }

    pub fn number(&self, id: Id) -> Result<Number> {
        self.get(id)?
            .number
            .ok_or_else(|| invalid!("%{id} should be a scalar, vector or matrix type"))
    }

    pub(super) fn has_held_matrix(&self, id: Id) -> bool {
        self.0.get(&id).is_some_and(|ty| ty.has_held_matrix)
    }

    pub fn pointer(&self, id: Id) -> Result<(StorageClass, Id)> {
        match self.get(id)?.shape {
            Shape::Pointer { class, pointee } => Ok((class, pointee)),
            _ => Err(invalid!("%{id} should be a pointer type")),
        }
    }

    /// The storage class of a pointer type.
    pub(super) fn class(&self, id: Id) -> Result<StorageClass> {
        self.pointer(id).map(|(class, _)| class)
    }

    /// The type that a pointer type points to.
    pub(super) fn pointee(&self, id: Id) -> Result<Id> {
        self.pointer(id).map(|(_, pointee)| pointee)
    }

    /// The element type and length of a vector, matrix or array.
    pub fn sequence(&self, id: Id) -> Result<(Id, u32)> {
        match self.get(id)?.shape {
            Shape::Sequence {
                element, length, ..
            } => Ok((element, length)),
            _ => Err(invalid!("%{id} should be a vector, matrix or array type")),
        }
    }

    pub fn size(&self, id: Id, layout: Layout) -> Result<u64> {
        Ok(self.get(id)?.sizes.under(layout))
    }

    pub fn alignment(&self, id: Id) -> Result<u64> {
        Ok(self.get(id)?.alignment)
    }

    /// The type of a composite's part number `index`, and the position of its first scalar.
    pub fn part(&self, id: Id, index: u32) -> Result<(Id, u64)> {
        match &self.get(id)?.shape {
            &Shape::Sequence {
                kind,
                element,
                length,
                ..
            } if index < length && !kind.is_held() => Ok((
                element,
                self.get(element)?.scalars.saturating_mul(index.into()),
            )),
            Shape::Struct(members) if (index as usize) < members.len() => Ok((
                members[index as usize].ty,
                members[index as usize].first_scalar,
            )),
            _ => Err(invalid!("type %{id} has no part number {index}")),
        }
    }

    /// A struct's member number `index`, and its offset.
    pub fn member(&self, whole: Placed, index: u64) -> Result<(Placed, u64)> {
        let member = match &self.get(whole.ty)?.shape {
            Shape::Struct(members) => members.get(index as usize),
            _ => None,
        };
        let member =
            member.ok_or_else(|| invalid!("type %{} has no member number {index}", whole.ty))?;
        Ok((
            Placed {
                ty: member.ty,
                matrix: member.matrix,
                ..whole
            },
            member.offsets.under(whole.layout),
        ))
    }

    /// A sequence's elements, and the distance between them.
    pub fn element(&self, whole: Placed) -> Result<(Placed, u64)> {
        let Shape::Sequence {
            kind,
            element,
            stride,
            ..
        } = self.get(whole.ty)?.shape
        else {
            return Err(invalid!("type %{} cannot be indexed", whole.ty));
        };
        let stride = match (whole.layout, kind, whole.matrix) {
            (Layout::Words, ..) => self.size(element, Layout::Words)?,
            // The columns of a row-major matrix are interleaved.
            (_, Sequence::Matrix, Some(matrix)) if matrix.row_major => {
                self.number(element)?.bytes().into()
            }
            (_, Sequence::Vector, Some(matrix)) if matrix.row_major => matrix.stride.into(),
            (_, Sequence::Matrix, Some(matrix)) => matrix.stride.into(),
            _ => stride,
        };
        Ok((
            Placed {
                ty: element,
                ..whole
            },
            stride,
        ))
    }

    /// How many members and elements an object has at all its levels. Fails if it is too large to
    /// be a value.
    pub fn parts(&self, id: Id) -> Result<u64> {
        let ty = self.get(id)?;
        within("the number of scalars in one value", ty.scalars, SCALARS)?;
        within(
            "the number of members and elements in one value",
            ty.parts,
            4 * SCALARS,
        )?;
        Ok(ty.parts)
    }

    /// The scalars of an object in memory, in order.
    pub(super) fn leaves(&self, whole: Placed) -> Result<Vec<Leaf>> {
        self.parts(whole.ty)?;
        let mut leaves = Vec::new();
        let mut stack = smallvec::SmallVec::<[_; 8]>::from_elem((whole, 0u64), 1);
        while let Some((placed, offset)) = stack.pop() {
            let leaf = |delta: u32, ty: Ty| Leaf {
                offset: (offset as u32).wrapping_add(delta),
                ty,
                size: (ty.bits() / 8) as u8,
                is_address: false,
                held: None,
            };
            let ty = self.get(placed.ty)?;
            match (&ty.shape, placed.layout) {
                _ if ty.scalars == 0 => {}
                (Shape::Scalar(number), Layout::Words) => leaves.push(leaf(0, number.ty())),
                (Shape::Scalar(number), _) => leaves.push(Leaf {
                    size: number.bytes(),
                    ..leaf(0, number.ty())
                }),
                (
                    Shape::Pointer {
                        class: StorageClass::PhysicalStorageBuffer,
                        ..
                    },
                    Layout::Declared,
                ) => {
                    leaves.push(Leaf {
                        is_address: true,
                        ..leaf(0, Ty::Long)
                    });
                }
                (Shape::Void | Shape::Pointer { .. } | Shape::Handle, _) => {
                    let parts = [leaf(0, Ty::Word), leaf(4, Ty::Word), leaf(8, Ty::Long)];
                    leaves.extend(parts.into_iter().take(ty.scalars as usize));
                }
                (Shape::AccelerationStructure | Shape::RayQuery, _) => {
                    leaves.extend((0..ty.scalars as u32).map(|word| leaf(4 * word, Ty::Word)));
                }
                (Shape::Sequence { kind, .. }, _) if kind.is_held() => leaves.push(Leaf {
                    held: Some(placed.ty),
                    ..leaf(0, Ty::Word)
                }),
                (&Shape::Sequence { length, .. }, _) => {
                    let (element, stride) = self.element(placed)?;
                    let at = |index: u32| {
                        (
                            element,
                            offset.wrapping_add(stride.wrapping_mul(index.into())),
                        )
                    };
                    stack.extend((0..length).rev().map(at));
                }
                (Shape::Struct(members), _) => {
                    for index in (0..members.len() as u64).rev() {
                        let (member, start) = self.member(placed, index)?;
                        stack.push((member, offset.wrapping_add(start)));
                    }
                }
            }
        }
        Ok(leaves)
    }
}
