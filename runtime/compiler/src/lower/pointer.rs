//! Pointers and access chains.
//!
//! A pointer is a key and a byte offset, both ordinary values, so variable pointers need nothing
//! special. A physical pointer also carries its exact address, against which `address` tests each
//! access.

use hornito_base::{Result, invalid, unsupported};
use hornito_ir as ir;
use hornito_ir::{Builder, ELEMENT_BITS, Kind, Space, Ty, Value, build};
use hornito_spirv::{Decoration, Id, Instruction, Op};
use rspirv::spirv::StorageClass;

use super::address::{FAR_OFFSET, Guard, allocation};
use super::number::{Sign, resize};
use super::types::{Layout, MatrixLayout, Placed, Shape, UNTYPED};
use super::{Handler, Lowering, Object};

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain => |l, i| l.access_chain(i, None),
        Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR
        | Op::UntypedPtrAccessChainKHR
        | Op::UntypedInBoundsPtrAccessChainKHR => {
            |l, i| l.access_chain(i.skip(1), Some(i.operand(0)))
        }
        Op::ArrayLength => |l, i| l.array_length(i, None),
        Op::UntypedArrayLengthKHR => |l, i| l.array_length(i.skip(1), Some(i.operand(0))),
        Op::PtrEqual | Op::PtrNotEqual => |l, i| {
            let p = l.unguarded_pointer(i.operand(0))?;
            let q = l.unguarded_pointer(i.operand(1))?;
            let b = &mut l.b;
            let equal = match p.address.zip(q.address) {
                Some((first, second)) => build!(b, IEqual(first, second)),
                None => build!(
                    b,
                    BoolAnd(
                        IEqual({ p.key }, { q.key }),
                        IEqual({ p.offset }, { q.offset })
                    )
                ),
            };
            let result = if i.op == Op::PtrEqual {
                equal
            } else {
                b.not(equal)
            };
            l.define_numbers(i, [result])
        },
        Op::PtrDiff => |l, i| {
            let p = l.unguarded_pointer(i.operand(0))?;
            let q = l.unguarded_pointer(i.operand(1))?;
            let stride = if p.is_untyped() {
                1
            } else {
                l.pointer_stride(i.operand(0), &p)?
            };
            let (end, start) = p.address.zip(q.address).unwrap_or((p.offset, q.offset));
            let distance = build!(l.b, SDiv(ISub(end, start), { l.b.int(end, stride as i64) }));
            l.define_integers(i, Sign::Signed, &[distance])
        },
        _ => return None,
    })
}

/// What is known of a pointer's target from the variable and the members that it was reached
/// through.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Provenance {
    pub matrix: Option<MatrixLayout>,
    /// The target is an array of descriptors, so an index changes the key.
    pub is_descriptor_array: bool,
    /// The target is in a uniform buffer, and not in a storage buffer of the same storage class.
    pub is_uniform: bool,
    /// The target is declared volatile or coherent.
    pub is_volatile: bool,
    /// The target is part of a variable or a member that is decorated with `RelaxedPrecision`.
    pub is_relaxed: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    /// `None` for a pointer to the descriptor of an image or sampler, or into a heap.
    pub space: Option<Space>,
    pub key: Value,
    pub offset: Value,
    pub address: Option<Value>,
    pub target: Placed,
    pub provenance: Provenance,
}

/// A signed index as a word. One that needs more bits becomes the nearest that does not, and so is
/// still out of bounds.
pub(super) fn saturated_index(b: &mut Builder, index: Value) -> Value {
    if !may_need_64_bits(b, index) {
        return resize(b, index, Ty::Word, Sign::Signed);
    }
    let least = b.int(index, i32::MIN.into());
    let greatest = b.int(index, i32::MAX.into());
    build!(b, Low(SMin(SMax(index, least), greatest)))
}

fn may_need_64_bits(b: &Builder, index: Value) -> bool {
    let is_extended = b.function.operands::<1>(index, ir::Op::SExtend).is_some()
        || b.possible_bits(index) >> 32 == 0;
    b.ty(index) == Ty::Long && !is_extended
}

/// `is_uniform` tells a uniform buffer from a storage buffer of the same class.
pub fn space_of(class: StorageClass, is_uniform: bool) -> Option<Space> {
    Some(match class {
        StorageClass::Uniform if is_uniform => Space::Uniform,
        StorageClass::Uniform | StorageClass::StorageBuffer => Space::Storage,
        StorageClass::PhysicalStorageBuffer | StorageClass::Image => Space::Address,
        StorageClass::PushConstant => Space::PushConstant,
        StorageClass::Workgroup => Space::Shared,
        StorageClass::Function | StorageClass::Private | StorageClass::Input => Space::Local,
        _ => return None,
    })
}

impl Pointer {
    pub(crate) fn is_untyped(&self) -> bool {
        self.target.ty == UNTYPED
    }

    /// Makes an untyped pointer point to `ty`, and leaves a typed one as it is.
    pub(crate) fn or_typed(self, ty: Id) -> Self {
        if self.is_untyped() {
            Self {
                target: Placed { ty, ..self.target },
                ..self
            }
        } else {
            self
        }
    }

    /// Moves by `index` times `stride` bytes. `index` is signed and widened.
    pub fn advance(&mut self, b: &mut Builder, index: Value, stride: u64) {
        let word = resize(b, index, Ty::Word, Sign::Signed);
        self.offset = build!(
            b,
            IAdd({ self.offset }, IMul(word, { b.word(stride as u32) }))
        );
        if let Some(address) = &mut self.address {
            let distance = build!(
                b,
                IMul({ resize(b, index, Ty::Long, Sign::Signed) }, {
                    b.constant(Ty::Long, stride)
                })
            );
            *address = build!(b, IAdd({ *address }, distance));
            // Only a 64-bit index can lead to another allocation.
            if b.ty(index) == Ty::Long {
                self.key = allocation(b, *address);
            }
        } else if may_need_64_bits(b, index) {
            // The offset has only the low half of the product, which must not pass for the whole.
            let reach = (1 << 31) / stride.clamp(1, 1 << 31) as i64;
            let fits = build!(
                b,
                ULess(IAdd(index, { b.int(index, reach) }), {
                    b.int(index, 3 * reach)
                })
            );
            self.offset = build!(b, Select(fits, { self.offset }, { b.word(FAR_OFFSET) }));
        }
    }

    /// Moves forward by `bytes`, which is an unsigned word.
    pub(crate) fn displaced(self, b: &mut Builder, bytes: Value) -> Self {
        let offset = build!(b, IAdd({ self.offset }, bytes));
        let address = self
            .address
            .map(|address| build!(b, IAdd(address, Pack(bytes, 0))));
        Self {
            offset,
            address,
            ..self
        }
    }
}

impl Lowering<'_> {
    /// The pointer `id`, with a key and an offset that an access to a scalar or a vector may use as
    /// they are.
    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        let pointer = self.unguarded_pointer(id)?;
        let Some(address) = pointer.address else {
            return Ok(pointer);
        };
        let is_watched = self.is_watched();
        let offset = Guard::new(&mut self.b, pointer.key, address).apply(
            &mut self.b,
            pointer.offset,
            is_watched,
        );
        Ok(Pointer {
            offset,
            address: None,
            ..pointer
        })
    }

    /// Whether a check or an observer will look at the operands of each access.
    pub(super) fn is_watched(&self) -> bool {
        self.options.checks.any() || self.notes.is_some()
    }

    /// The pointer `id`. If it has an address, its offset may have wrapped, so an access needs a
    /// [`Guard`].
    pub(super) fn unguarded_pointer(&mut self, id: Id) -> Result<Pointer> {
        let (class, ty) = self.types.pointer(self.type_of(id)?)?;
        let Object {
            scalars,
            provenance,
        } = self.object(id)?;
        let key = scalars[0];
        let offset = scalars[1];
        let address = scalars.get(2).copied();
        let provenance = *provenance;
        let space = space_of(class, provenance.is_uniform);
        if space.is_none() && class != StorageClass::UniformConstant {
            return Err(unsupported!("the storage class {class:?}"));
        }
        let layout = if space == Some(Space::Local) {
            Layout::Words
        } else {
            Layout::Declared
        };
        Ok(Pointer {
            space,
            key,
            offset,
            address,
            target: Placed {
                ty,
                layout,
                matrix: provenance.matrix,
            },
            provenance,
        })
    }

    /// Records an index's own bound, for checks. That of a runtime array is 0.
    pub(super) fn note_bound(&mut self, index: Value, length: u32) {
        if (length != 0 || self.options.checks.any())
            && self
                .b
                .function
                .constant(index)
                .is_none_or(|index| index >= length.into())
        {
            let args = [saturated_index(&mut self.b, index), self.b.word(length)];
            self.b.emit(Kind::Bound, Ty::Void, &args);
        }
    }

    /// The distance between the objects that `pointer`, whose id is `id`, can step over.
    pub(super) fn pointer_stride(&self, id: Id, pointer: &Pointer) -> Result<u64> {
        match self
            .module
            .decoration(self.type_of(id)?, Decoration::ArrayStride)
        {
            Some(stride) if pointer.target.layout == Layout::Declared => Ok(stride.into()),
            _ => self.types.size(pointer.target.ty, pointer.target.layout),
        }
    }

    /// The pointer `id`, as one to `ty` if the instruction names a type of its own.
    fn base(&mut self, id: Id, ty: Option<Id>) -> Result<Pointer> {
        let pointer = self.unguarded_pointer(id)?;
        Ok(Pointer {
            target: Placed {
                ty: ty.unwrap_or(pointer.target.ty),
                ..pointer.target
            },
            ..pointer
        })
    }

    fn access_chain(&mut self, i: Instruction<'_>, ty: Option<Id>) -> Result<()> {
        let mut pointer = self.base(i.operand(0), ty)?;
        pointer.provenance.is_relaxed |=
            self.module.has(i.operand(0), Decoration::RelaxedPrecision);
        let mut indices = i.operands_from(1);
        if matches!(
            i.op,
            Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::UntypedPtrAccessChainKHR
                | Op::UntypedInBoundsPtrAccessChainKHR
        ) {
            let element = self.index(i.operand(1))?;
            let is_block = self.module.has(pointer.target.ty, Decoration::Block);
            if is_block && pointer.space == Some(Space::Storage) {
                self.select_descriptor(&mut pointer, element);
            } else {
                let stride = self.pointer_stride(i.operand(0), &pointer)?;
                pointer.advance(&mut self.b, element, stride);
            }
            indices = i.operands_from(2);
        }
        for &index in indices {
            self.descend(&mut pointer, index)?;
        }
        let scalars = [pointer.key, pointer.offset]
            .into_iter()
            .chain(pointer.address)
            .collect();
        self.define_object(
            i,
            Object {
                scalars,
                provenance: Provenance {
                    matrix: pointer.target.matrix,
                    ..pointer.provenance
                },
            },
        )
    }

    /// An index, widened. Folding could hide a wrong type from the verifier, until a check came to
    /// use the index.
    fn index(&mut self, id: Id) -> Result<Value> {
        let index = self.numbers(id, Sign::Signed)?[0];
        if self.b.ty(index) == Ty::Bool {
            Err(invalid!("an index is a boolean"))
        } else {
            Ok(index)
        }
    }

    /// Moves `pointer` to the member or the element that `index` picks.
    fn descend(&mut self, pointer: &mut Pointer, index: Id) -> Result<()> {
        let whole = pointer.target;
        let Shape::Sequence { length, .. } = self.types.get(whole.ty)?.shape else {
            let member = self.constant(index)?;
            let (target, offset) = self.types.member(whole, member)?;
            pointer.target = target;
            let has = |decoration| {
                self.module
                    .member_decoration(whole.ty, member as u32, decoration)
                    .is_some()
            };
            pointer.provenance.is_volatile |=
                has(Decoration::Volatile) || has(Decoration::Coherent);
            pointer.provenance.is_relaxed |= has(Decoration::RelaxedPrecision);
            let one = self.b.word(1);
            pointer.advance(&mut self.b, one, offset);
            return Ok(());
        };
        let index = self.index(index)?;
        let (element, stride) = self.types.element(whole)?;
        pointer.target = element;
        if std::mem::take(&mut pointer.provenance.is_descriptor_array) {
            // No layout says how long an array is that is mapped to a heap.
            if self.options.has_heap_mappings && length != 0 {
                self.note_bound(index, length);
            }
            self.select_descriptor(pointer, index);
        } else if pointer.space.is_none() {
            let index = self.heap_index(index, stride);
            pointer.advance(&mut self.b, index, stride);
        } else {
            self.note_bound(index, length);
            pointer.advance(&mut self.b, index, stride);
        }
        Ok(())
    }

    /// Moves `pointer` by `index` descriptors. The last element stands for all beyond it, so the
    /// key never reaches another binding.
    fn select_descriptor(&mut self, pointer: &mut Pointer, index: Value) {
        let b = &mut self.b;
        let last = (1 << ELEMENT_BITS) - 1;
        let key = pointer.key;
        let index = saturated_index(b, index);
        let last = b.word(last);
        let element = build!(b, And(key, last));
        pointer.key = build!(
            b,
            IAdd(ISub(key, element), UMin(IAdd(element, index), last))
        );
    }

    fn array_length(&mut self, i: Instruction<'_>, ty: Option<Id>) -> Result<()> {
        let pointer = self.base(i.operand(0), ty)?;
        if !matches!(pointer.space, Some(Space::Storage | Space::Uniform)) {
            return Err(invalid!(
                "only an array in a buffer's descriptor has a length"
            ));
        }
        let (array, start) = self.types.member(pointer.target, i.operand(1).into())?;
        let (_, stride) = self.types.element(array)?;
        let b = &mut self.b;
        let size = b.emit(Kind::BufferSize, Ty::Word, &[pointer.key]);
        let start = build!(b, IAdd({ pointer.offset }, { b.word(start as u32) }));
        let length = build!(
            b,
            UDiv(ISub(UMax(size, start), start), { b.word(stride as u32) })
        );
        self.define_integers(i, Sign::Unsigned, &[length])
    }
}
