//! Reading the instructions that declare types.

use super::*;

impl Lowering<'_> {
    /// Records a type. Those that compute shaders cannot use are left out, so that only their use
    /// is an error.
    pub(in crate::lower) fn declare_type(&mut self, i: Instruction<'_>) -> Result<()> {
        let plain = |shape, scalars: u64, sizes: Bytes| Type {
            shape,
            scalars,
            number: None,
            sizes,
            alignment: sizes.declared.clamp(1, 8),
            depth: 0,
            parts: 1,
            has_held_matrix: false,
        };
        let scalar = |number: Number| {
            let sizes = Bytes {
                declared: number.bytes().into(),
                words: number.bytes().max(4).into(),
            };
            Type {
                number: Some(number),
                ..plain(Shape::Scalar(number), 1, sizes)
            }
        };
        let pointer = |class: u32, pointee| -> Result<Type> {
            let class = StorageClass::from_u32(class)
                .ok_or_else(|| unsupported!("storage class {class}"))?;
            let (scalars, words) = if class == StorageClass::PhysicalStorageBuffer {
                (3, 16)
            } else {
                (2, 8)
            };
            Ok(plain(
                Shape::Pointer { class, pointee },
                scalars,
                Bytes { declared: 8, words },
            ))
        };
        let ty = match (i.op, i.operands) {
            (Op::TypeVoid, _) => plain(Shape::Void, 0, Bytes::both(0)),
            (Op::TypeBool, _) => scalar(Number::Bool),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), ..]) => scalar(Number::Int(bits as u8)),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => scalar(Number::Float(bits as u8)),
            (Op::TypeInt | Op::TypeFloat, _) => match i.encoding() {
                Some(encoding) => scalar(Number::Encoded(encoding)),
                None => return Err(unsupported!("the type `{i}`")),
            },
            (Op::TypeVector, &[element, length @ 1..=16]) => {
                self.sequence_type(i, Sequence::Vector, element, length)?
            }
            (Op::TypeMatrix, &[column, length @ 1..=4]) => {
                self.sequence_type(i, Sequence::Matrix, column, length)?
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[element, ..])
                if !self.types.0.contains_key(&element) =>
            {
                return Ok(());
            }
            (Op::TypeArray, &[element, length]) => {
                let length = self.constant(length)?;
                within("the length of an array", length, u32::MAX.into())?;
                self.sequence_type(i, Sequence::Array, element, length as u32)?
            }
            (Op::TypeRuntimeArray, &[element]) => {
                self.sequence_type(i, Sequence::Array, element, 0)?
            }
            (Op::TypeCooperativeMatrixKHR, &[component, ..]) => {
                let form = self.matrix_form(i)?;
                self.sequence_type(i, Sequence::Cooperative(form), component, form.length())?
            }
            (Op::TypeTensorLayoutNV | Op::TypeTensorViewNV, _) => {
                let (word, length) = self.tensor_words(i)?;
                self.sequence_type(i, Sequence::Array, word, length)?
            }
            (Op::TypeStruct, _) => self.struct_type(i)?,
            (Op::TypePointer, &[class, pointee]) | (Op::TypeForwardPointer, &[pointee, class]) => {
                pointer(class, pointee)?
            }
            (Op::TypeBufferEXT, _) => plain(Shape::Handle, 1, Bytes::both(4)),
            (Op::TypeUntypedPointerKHR, &[class]) => pointer(class, UNTYPED)?,
            (Op::TypeImage | Op::TypeSampler, _) => plain(Shape::Handle, 1, Bytes::both(4)),
            (Op::TypeSampledImage, _) => plain(Shape::Handle, 2, Bytes::both(8)),
            (Op::TypeAccelerationStructureKHR, _) => {
                plain(Shape::AccelerationStructure, 2, Bytes::both(8))
            }
            (Op::TypeRayQueryKHR, _) => {
                let words = RayQuery::<()>::WORDS as u64;
                plain(Shape::RayQuery, words, Bytes::both(4 * words))
            }
            _ => return Ok(()),
        };
        within("the nesting of a type", ty.depth, NESTING)?;
        let id = if i.op == Op::TypeForwardPointer {
            i.operand(0)
        } else {
            i.result
        };
        self.types.0.insert(id, ty);
        Ok(())
    }

    fn sequence_type(
        &self,
        i: Instruction<'_>,
        kind: Sequence,
        element: Id,
        length: u32,
    ) -> Result<Type> {
        let inner = self.types.get(element)?;
        match (kind, &inner.shape) {
            (Sequence::Vector, Shape::Scalar(_))
            | (Sequence::Array | Sequence::Cooperative(_), _) => {}
            (
                Sequence::Matrix,
                Shape::Sequence {
                    kind: Sequence::Vector,
                    ..
                },
            ) => {}
            _ => {
                return Err(invalid!(
                    "a vector must be made of scalars, and a matrix of vectors"
                ));
            }
        }
        let decoration = |decoration| self.module.decoration(i.result, decoration);
        let stride = decoration(Decoration::ArrayStride)
            .or(self.layout_constant(decoration(Decoration::ArrayStrideIdEXT))?)
            .map_or(inner.sizes.declared, u64::from);
        let times = |count: u64| count.saturating_mul(length.into());
        Ok(Type {
            shape: Shape::Sequence {
                kind,
                element,
                length,
                stride,
            },
            scalars: if kind.is_held() {
                1
            } else {
                times(inner.scalars)
            },
            number: inner.number.filter(|_| kind != Sequence::Array),
            sizes: Bytes {
                declared: times(stride),
                words: times(inner.sizes.words),
            },
            alignment: inner.alignment,
            depth: inner.depth + 1,
            parts: times(inner.parts).saturating_add(1),
            has_held_matrix: kind.is_held() || inner.has_held_matrix,
        })
    }

    fn struct_type(&self, i: Instruction<'_>) -> Result<Type> {
        let mut whole = Type {
            shape: Shape::Void,
            scalars: 0,
            number: None,
            sizes: Bytes::both(0),
            alignment: 1,
            depth: 1,
            parts: 1,
            has_held_matrix: false,
        };
        let mut members = Vec::with_capacity(i.operands.len());
        for (index, &ty) in i.operands.iter().enumerate() {
            let decoration = |decoration| {
                self.module
                    .member_decoration(i.result, index as u32, decoration)
            };
            let inner = self.types.get(ty)?;
            let natural = whole
                .sizes
                .declared
                .checked_next_multiple_of(inner.alignment)
                .unwrap_or(u64::MAX);
            let offset = decoration(Decoration::Offset)
                .or(self.layout_constant(decoration(Decoration::OffsetIdEXT))?);
            let offsets = Bytes {
                declared: offset.map_or(natural, u64::from),
                words: whole.sizes.words,
            };
            let row_major = decoration(Decoration::RowMajor).is_some();
            let matrix = decoration(Decoration::MatrixStride)
                .map(|stride| MatrixLayout { stride, row_major });
            let size = match (matrix, &inner.shape) {
                (
                    Some(matrix),
                    &Shape::Sequence {
                        kind: Sequence::Matrix,
                        element,
                        length,
                        ..
                    },
                ) => {
                    u64::from(matrix.stride)
                        * u64::from(if row_major {
                            self.types.sequence(element)?.1
                        } else {
                            length
                        })
                }
                _ => inner.sizes.declared,
            };
            members.push(Member {
                ty,
                first_scalar: whole.scalars,
                offsets,
                matrix,
            });
            whole.scalars = whole.scalars.saturating_add(inner.scalars);
            whole.parts = whole.parts.saturating_add(inner.parts);
            whole.sizes = Bytes {
                declared: whole
                    .sizes
                    .declared
                    .max(offsets.declared.saturating_add(size)),
                words: offsets.words.saturating_add(inner.sizes.words),
            };
            whole.alignment = whole.alignment.max(inner.alignment);
            whole.has_held_matrix |= inner.has_held_matrix;
            whole.depth = whole.depth.max(inner.depth + 1);
        }
        whole.sizes.declared = whole
            .sizes
            .declared
            .checked_next_multiple_of(whole.alignment)
            .unwrap_or(u64::MAX);
        Ok(Type {
            shape: Shape::Struct(members),
            ..whole
        })
    }
}
