//! Loads, stores and copies, one scalar at a time.

use hornito_base::{Result, invalid};
use hornito_ir::{Access, Builder, Kind, Space, Ty, Value, Values, build};
use hornito_spirv::{Id, Op};
use rspirv::spirv::MemoryAccess;

use super::address::{Guard, physical_pointer};
use super::number::{Sign, select};
use super::pointer::Pointer;
use super::ray_query::structure_address;
use super::types::{Leaf, Shape};
use super::{Handler, Lowering};

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::Load => |l, i| {
            let pointer = l
                .accessed(i.operand(0), i.operand(1))?
                .or_typed(i.result_type);
            let scalars = l.load(&pointer)?;
            l.define(i, scalars)
        },
        Op::Store => |l, i| {
            let pointer = l
                .accessed(i.operand(0), i.operand(2))?
                .or_typed(l.type_of(i.operand(1))?);
            l.store_object(&pointer, i.operand(1))
        },
        Op::CopyMemory => |l, i| {
            let target = l.accessed(i.operand(0), i.operand(2))?;
            let source = l.accessed(i.operand(1), i.operand(2))?;
            let scalars = l.load(&source.or_typed(target.target.ty))?;
            l.store(&target.or_typed(source.target.ty), &scalars)
        },
        Op::CopyMemorySized => |l, i| {
            let target = l.accessed(i.operand(0), i.operand(3))?;
            let source = l.accessed(i.operand(1), i.operand(3))?;
            let start = l.b.word(0);
            let end = l.word(i.operand(2), Sign::Unsigned)?;
            let whole_words = build!(l.b, And(end, 0xffff_fffc));
            l.copy_bytes([target, source], [start, whole_words], 4)?;
            l.copy_bytes([target, source], [whole_words, end], 1)
        },
        _ => return None,
    })
}

fn writable_space(pointer: &Pointer) -> Result<Space> {
    let space = pointer
        .space
        .filter(|space| !matches!(space, Space::Uniform | Space::PushConstant));
    space.ok_or_else(|| invalid!("the target of the store is read-only"))
}

impl Lowering<'_> {
    /// The pointer of an access with the given memory operands, for [`Self::load`] or
    /// [`Self::store`] to guard.
    pub(super) fn accessed(&mut self, id: Id, operands: u32) -> Result<Pointer> {
        let mut pointer = self.unguarded_pointer(id)?;
        // Under Vulkan's memory model every load of shared memory is made visible, which without a
        // barrier or an atomic promises nothing.
        let mut sees_others = MemoryAccess::VOLATILE;
        sees_others.set(
            MemoryAccess::MAKE_POINTER_VISIBLE,
            pointer.space != Some(Space::Shared),
        );
        pointer.provenance.is_volatile |= operands & sees_others.bits() != 0;
        Ok(pointer)
    }

    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<Values> {
        if self.may_be_decoded(pointer) {
            return self.access_decoded(pointer, Self::load);
        }
        let leaves = self.leaves(pointer.target)?;
        let Some(space) = pointer.space else {
            if !self.heaps.is_empty() {
                return self.load_from_heap(pointer);
            }
            return self.load_handles(pointer, leaves.len());
        };
        let mut scalars = Values::new();
        for leaf in leaves {
            self.expect_operations(1)?;
            let value = match leaf.held {
                Some(ty) => self.load_held(pointer, leaf.offset, ty)?,
                None => self.load_leaf(pointer, space, leaf),
            };
            if leaf.is_address {
                scalars.extend(physical_pointer(&mut self.b, value))
            } else {
                scalars.push(value)
            }
        }
        Ok(scalars)
    }

    /// An image or sampler is its descriptor's key. An acceleration structure is the address there.
    fn load_handles(&mut self, pointer: &Pointer, count: usize) -> Result<Values> {
        let ty = self
            .types
            .sequence(pointer.target.ty)
            .map_or(pointer.target.ty, |(element, _)| element);
        self.expect_operations(2 * count)?;
        if matches!(self.types.get(ty)?.shape, Shape::AccelerationStructure) {
            let address = |index| {
                let key = build!(self.b, IAdd({ pointer.key }, { self.b.word(index) }));
                structure_address(&mut self.b, key)
            };
            return Ok((0..count as u32 / 2).flat_map(address).collect());
        }
        let each = self.types.get(ty)?.scalars.max(1) as u32;
        Ok((0..count as u32)
            .map(|index| build!(self.b, IAdd({ pointer.key }, { self.b.word(index / each) })))
            .collect())
    }

    pub(super) fn store_object(&mut self, pointer: &Pointer, object: Id) -> Result<()> {
        // Zeroing a whole shared array is common, and would otherwise be thousands of instructions.
        if pointer.space == Some(Space::Shared)
            && self.module.definition(object)?.op == Op::ConstantNull
            && self.types.get(pointer.target.ty)?.scalars > 16
        {
            let size = self.types.size(pointer.target.ty, pointer.target.layout)?;
            self.b.emit(
                Kind::Clear(size as u32),
                Ty::Void,
                &[pointer.key, pointer.offset],
            );
            return Ok(());
        }
        let scalars = self.scalars(object)?;
        self.store(pointer, &scalars)
    }

    pub(super) fn store(&mut self, pointer: &Pointer, scalars: &[Value]) -> Result<()> {
        if self.may_be_decoded(pointer) {
            let store = |l: &mut Self, to: &Pointer| l.store(to, scalars).map(|()| Values::new());
            return self.access_decoded(pointer, store).map(drop);
        }
        let space = writable_space(pointer)?;
        if scalars.len() as u64 != self.types.get(pointer.target.ty)?.scalars {
            return Err(invalid!(
                "the stored object does not have the type that the pointer points to"
            ));
        }
        let mut next = 0;
        for leaf in self.leaves(pointer.target)? {
            self.expect_operations(1)?;
            // A physical pointer is three scalars, of which the last is its address.
            next += if leaf.is_address { 3 } else { 1 };
            match leaf.held {
                Some(ty) => self.store_held(pointer, leaf.offset, ty, scalars[next - 1])?,
                None => self.store_leaf(pointer, space, leaf, scalars[next - 1]),
            }
        }
        Ok(())
    }

    /// Copies the bytes from `start` to `end` in a loop, `size` at a time.
    fn copy_bytes(
        &mut self,
        [target, source]: [Pointer; 2],
        [start, end]: [Value; 2],
        size: u8,
    ) -> Result<()> {
        let target_space = writable_space(&target)?;
        let source_space = source
            .space
            .ok_or_else(|| invalid!("a descriptor has no bytes"))?;
        if target_space == Space::Local || source_space == Space::Local {
            return Err(invalid!(
                "a sized copy needs memory that is laid out explicitly"
            ));
        }
        if start == end {
            return Ok(());
        }
        let (header, counters) = self.b.enter_loop(vec![start]);
        let at = counters[0];
        let body = self.b.label();
        let done = self.b.label();
        let more = build!(self.b, ULess(at, end));
        self.b.branch(more, (body, Vec::new()), (done, Vec::new()));
        if self.b.enter(body).is_some() {
            let leaf = Leaf {
                offset: 0,
                ty: Ty::Word,
                size,
                is_address: false,
                held: None,
            };
            let [target, source] =
                [target, source].map(|pointer| pointer.displaced(&mut self.b, at));
            let value = self.load_leaf(&source, source_space, leaf);
            self.store_leaf(&target, target_space, leaf, value);
            let next = build!(self.b, IAdd(at, { self.b.word(size.into()) }));
            self.b.repeat(header, vec![next]);
        }
        self.b.enter(done);
        Ok(())
    }

    fn load_leaf(&mut self, pointer: &Pointer, space: Space, leaf: Leaf) -> Value {
        let Location {
            access,
            offset,
            guard,
        } = self.locate_leaf(pointer, space, leaf);
        let is_watched = self.is_watched();
        let b = &mut self.b;
        let load = |b: &mut Builder, offset| {
            let base = b.word(0);
            b.emit(Kind::Load(access), leaf.ty, &[pointer.key, offset, base])
        };
        match guard {
            None => load(b, offset),
            // Reading at a wrapped offset does no harm if the value is dropped. The optimiser can
            // then still split the offset into its uniform and varying parts, and merge the loads
            // of neighbouring elements.
            Some(guard) if guard.is_indexed && !is_watched => {
                let value = load(b, offset);
                let zero = b.constant(leaf.ty, 0);
                select(b, guard.is_near, value, zero)
            }
            Some(guard) => {
                let offset = guard.apply(b, offset, is_watched);
                load(b, offset)
            }
        }
    }

    fn store_leaf(&mut self, pointer: &Pointer, space: Space, leaf: Leaf, value: Value) {
        let Location {
            access,
            offset,
            guard,
        } = self.locate_leaf(pointer, space, leaf);
        let is_watched = self.is_watched();
        let b = &mut self.b;
        let offset = guard.map_or(offset, |guard| guard.apply(b, offset, is_watched));
        let base = b.word(0);
        b.emit(
            Kind::Store(access),
            Ty::Void,
            &[pointer.key, offset, base, value],
        );
    }

    fn locate_leaf(&mut self, pointer: &Pointer, space: Space, leaf: Leaf) -> Location {
        let volatile = pointer.provenance.is_volatile
            && matches!(space, Space::Storage | Space::Address | Space::Shared);
        let start = self.b.word(leaf.offset);
        let Pointer {
            key,
            offset,
            address,
            ..
        } = pointer.displaced(&mut self.b, start);
        let guard = address.map(|address| Guard::new(&mut self.b, key, address));
        Location {
            access: Access {
                volatile,
                ..Access::new(space, leaf.size)
            },
            offset,
            guard,
        }
    }
}

/// Where one scalar of an object lies.
struct Location {
    access: Access,
    offset: Value,
    /// Present for a device address, whose offset may have wrapped.
    guard: Option<Guard>,
}
