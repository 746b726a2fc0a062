//! Descriptor heaps that a shader indexes itself.
//!
//! A pointer into a heap is the key of that heap's data, and a byte offset. Taking a descriptor
//! through it makes an ordinary key: that of the heap's binding for the descriptor's kind, with the
//! offset as the element. So no later stage knows of heaps.

use hornito_base::heap::{self, DESCRIPTOR_BYTES, DESCRIPTORS, Heap, HeapPart};
use hornito_base::{Binding, BindingKind, Result, invalid};
use hornito_ir::{self as ir, ELEMENT_BITS, Space, Value, Values, build};
use hornito_spirv::{Decoration, Id, Instruction, Module, Op};
use rspirv::spirv::{BuiltIn, StorageClass};

use super::interface::{Interface, handle_kind};
use super::pointer::{Pointer, Provenance, saturated_index};
use super::ray_query::structure_address;
use super::survey::Inlined;
use super::types::Shape;
use super::{Handler, Lowering, Object};

const _: () = assert!(DESCRIPTORS == (1 << ELEMENT_BITS) - 1);

/// An offset that lies beyond any heap.
const BEYOND: u64 = (DESCRIPTORS as u64 + 1) * DESCRIPTOR_BYTES as u64;

pub(super) fn handler(op: Op) -> Option<Handler> {
    (op == Op::BufferPointerEXT).then_some(|l, i| l.buffer_pointer(i))
}

/// The binding of a variable that is a heap. It stands for the heap's data.
pub(super) fn data_binding(module: &Module, variable: Id) -> Option<Binding> {
    let heap = match BuiltIn::from_u32(module.decoration(variable, Decoration::BuiltIn)?)? {
        BuiltIn::ResourceHeapEXT => Heap::Resource,
        BuiltIn::SamplerHeapEXT => Heap::Sampler,
        _ => return None,
    };
    Some(binding(HeapPart::Data(heap), BindingKind::UniformBuffer))
}

fn binding(part: HeapPart, kind: BindingKind) -> Binding {
    let name = match part {
        HeapPart::Descriptors(Heap::Resource) | HeapPart::Data(Heap::Resource) => "resource_heap",
        HeapPart::Descriptors(Heap::Sampler) | HeapPart::Data(Heap::Sampler) => "sampler_heap",
    };
    Binding {
        set: heap::SET,
        binding: part.number(),
        kind,
        is_read_only: false,
        name: name.into(),
    }
}

fn heap_for(kind: BindingKind) -> Heap {
    if kind == BindingKind::Sampler {
        Heap::Sampler
    } else {
        Heap::Resource
    }
}

/// A binding for each kind of descriptor that a shader with heaps may take from them.
pub(super) fn descriptor_bindings(module: &Module, functions: &[Inlined]) -> Vec<Binding> {
    let mut kinds = Vec::new();
    let mut note = |kind| {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    };
    let handles = module.globals().flat_map(|ty| handle_kind(module, ty));
    handles.for_each(&mut note);
    let functions = functions.iter().flat_map(|it| module.function(it.function));
    let instructions = functions.flat_map(|function| module.body(function));
    let buffers = instructions.filter(|i| i.op == Op::BufferPointerEXT);
    buffers.flat_map(|i| buffer_kind(module, i)).for_each(note);
    let of_kind = |kind| binding(HeapPart::Descriptors(heap_for(kind)), kind);
    kinds.into_iter().map(of_kind).collect()
}

/// What an `OpBufferPointerEXT` takes its descriptor for.
fn buffer_kind(module: &Module, i: Instruction<'_>) -> Result<BindingKind> {
    let pointer = module.definition(i.result_type)?;
    match StorageClass::from_u32(pointer.operand(0)) {
        Some(StorageClass::Uniform) if !module.has(pointer.operand(1), Decoration::BufferBlock) => {
            Ok(BindingKind::UniformBuffer)
        }
        Some(StorageClass::Uniform | StorageClass::StorageBuffer) => Ok(BindingKind::StorageBuffer),
        _ => Err(invalid!(
            "a buffer's pointer must be to uniform or storage memory"
        )),
    }
}

/// The keys of the bindings that stand for parts of heaps.
#[derive(Default)]
pub(super) struct HeapKeys(Vec<HeapKey>);

#[derive(Clone, Copy)]
struct HeapKey {
    part: HeapPart,
    kind: BindingKind,
    /// That of element 0.
    key: u32,
}

impl HeapKeys {
    pub fn new(interface: &Interface) -> Self {
        let of_binding = |(position, binding): (usize, &Binding)| {
            Some(HeapKey {
                part: binding.heap_part()?,
                kind: binding.kind,
                key: ir::descriptor_key(position),
            })
        };
        let bindings = interface.bindings.iter().enumerate();
        Self(bindings.filter_map(of_binding).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, part: HeapPart, kind: BindingKind) -> Option<u32> {
        let found = self.0.iter().find(|it| it.part == part && it.kind == kind);
        found.map(|it| it.key)
    }
}

impl Lowering<'_> {
    /// The key of the descriptor of this `kind` that `pointer` leads to.
    ///
    /// A pointer may come from a heap in one call of a function, and from a bound variable in the
    /// next. Folding settles which.
    pub(super) fn descriptor_at(&mut self, pointer: &Pointer, kind: BindingKind) -> Value {
        let home = heap_for(kind);
        let Some(first) = self.heaps.find(HeapPart::Descriptors(home), kind) else {
            return pointer.key;
        };
        let b = &mut self.b;
        let nowhere = b.word(DESCRIPTORS);
        let misalignment = build!(b, And({ pointer.offset }, { b.word(DESCRIPTOR_BYTES - 1) }));
        let number = build!(
            b,
            UShr({ pointer.offset }, { b.word(DESCRIPTOR_BYTES.ilog2()) })
        );
        let element = build!(
            b,
            Select(IEqual(misalignment, 0), UMin(number, nowhere), nowhere)
        );
        let mut key = pointer.key;
        for heap in [Heap::Resource, Heap::Sampler] {
            if let Some(data) = self
                .heaps
                .find(HeapPart::Data(heap), BindingKind::UniformBuffer)
            {
                let element = if heap == home { element } else { nowhere };
                let is_in_heap = build!(b, IEqual({ pointer.key }, { b.word(data) }));
                key = build!(b, Select(is_in_heap, IAdd(element, { b.word(first) }), key));
            }
        }
        key
    }

    /// The same for an image, a sampler or an acceleration structure, which `pointer` has as its target.
    pub(super) fn handle_at(&mut self, pointer: &Pointer) -> Result<Value> {
        if self.heaps.is_empty() {
            return Ok(pointer.key);
        }
        let kind = handle_kind(self.module, self.module.definition(pointer.target.ty)?)?;
        Ok(self.descriptor_at(pointer, kind))
    }

    /// Loads through a pointer that may be into a heap: descriptors, plain data, or a mixture.
    pub(super) fn load_from_heap(&mut self, pointer: &Pointer) -> Result<Values> {
        self.spend(1)?;
        let whole = pointer.target;
        let ty = self.types.get(whole.ty)?;
        let count = match &ty.shape {
            Shape::Handle => {
                let scalars = ty.scalars as usize;
                return Ok(Values::from_elem(self.handle_at(pointer)?, scalars));
            }
            Shape::AccelerationStructure => {
                let key = self.handle_at(pointer)?;
                return Ok(structure_address(&mut self.b, key));
            }
            Shape::Struct(members) => members.len() as u32,
            Shape::Sequence { length, .. } if ty.number.is_none() => *length,
            _ => {
                let space = Some(Space::Uniform);
                return self.load(&Pointer { space, ..*pointer });
            }
        };
        let is_struct = matches!(ty.shape, Shape::Struct(_));
        let mut scalars = Values::new();
        for index in 0..count {
            let (target, offset) = if is_struct {
                self.types.member(whole, index.into())?
            } else {
                let (element, stride) = self.types.element(whole)?;
                (element, stride.saturating_mul(index.into()))
            };
            let mut part = Pointer { target, ..*pointer };
            if std::mem::take(&mut part.provenance.is_descriptor_array) {
                part.key = build!(self.b, IAdd({ part.key }, { self.b.word(index) }));
            } else {
                let offset = self.b.word(offset.min(BEYOND) as u32);
                part = part.displaced(&mut self.b, offset);
            }
            scalars.extend(self.load_from_heap(&part)?);
        }
        Ok(scalars)
    }

    /// An index into an array in a heap. One that leads beyond any heap stays there, and does not
    /// wrap around to another descriptor.
    pub(super) fn heap_index(&mut self, index: Value, stride: u64) -> Value {
        let index = saturated_index(&mut self.b, index);
        let most = self.b.word(BEYOND.div_ceil(stride.max(1)) as u32);
        build!(self.b, UMin(index, most))
    }

    fn buffer_pointer(&mut self, i: Instruction<'_>) -> Result<()> {
        let descriptor = self.unguarded_pointer(i.operand(0))?;
        if descriptor.space.is_some() || self.heaps.is_empty() {
            return Err(invalid!(
                "a buffer's descriptor must come from the resource heap"
            ));
        }
        let kind = buffer_kind(self.module, i)?;
        let key = self.descriptor_at(&descriptor, kind);
        let has = |decoration| self.module.has(i.result, decoration);
        let provenance = Provenance {
            is_uniform: kind == BindingKind::UniformBuffer,
            is_volatile: has(Decoration::Volatile) || has(Decoration::Coherent),
            ..Provenance::default()
        };
        let scalars = Values::from_slice(&[key, self.b.word(0)]);
        self.define_object(
            i,
            Object {
                scalars,
                provenance,
            },
        )
    }

    /// The value of the constant that a decoration names, if there is such a decoration.
    pub(super) fn layout_constant(&self, id: Option<Id>) -> Result<Option<u32>> {
        let value = |id| {
            let object = self.objects.get(self.module.position(id)?);
            let bits = object.and_then(|it| self.b.function.constant(*it.scalars.first()?));
            let bits = bits.ok_or_else(|| invalid!("%{id} should be an earlier constant"))?;
            Ok(bits.min(BEYOND) as u32)
        };
        id.map(value).transpose()
    }
}
