//! Reads values by their types, from an id's words or from memory.

mod type_name;

use std::rc::Rc;

use hornito_base::Binding;
use hornito_base::heap::HeapPart;
use hornito_compiler::lower::{Layout, MatrixLayout, Placed, Shape, space_of};
use hornito_ir::{RayQuery, Space, descriptor_of};
use hornito_runtime::observe::{MemoryName, Notation, Outline, Scalar};
use hornito_spirv::Id;
use hornito_spirv::scalar::ScalarType;
use rspirv::spirv::StorageClass;

pub(crate) use self::type_name::type_name;

/// The deepest nesting of types that is followed.
const DEPTH: u32 = 32;

/// What one invocation holds at one moment.
pub trait State {
    /// The latest [result](hornito_runtime::observe::Event::Result) for an id.
    fn result(&self, id: u32) -> Option<Computed<'_>>;

    /// The little-endian number in `size` bytes that lie inside a region, unless they have never
    /// been written.
    fn read(&self, region: MemoryName, offset: u32, size: u8) -> Option<u64>;

    /// The size of a region in bytes.
    fn size(&self, region: MemoryName) -> u64;

    /// Which invocation it is, if it is one of a dispatch.
    fn seat(&self) -> Option<Seat> {
        None
    }
}

/// An invocation's place in its dispatch.
#[derive(Clone, Copy)]
pub struct Seat {
    pub workgroup_count: [u32; 3],
    pub workgroup: [u32; 3],
    /// As events number it.
    pub invocation: usize,
}

/// A value that an invocation has given to an id.
pub struct Computed<'a> {
    /// Any number that grows with time.
    pub time: usize,
    pub words: &'a [u32],
}

/// The number that one or two words make, from the lowest.
#[inline]
pub(crate) fn number_of(words: &[u32]) -> u64 {
    (words.iter().rev()).fold(0, |bits, &word| bits << 32 | u64::from(word))
}

/// A member of a structure.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Option<String>,
    pub value: Value,
}

/// What an id, a variable or a part of one holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Nothing has been computed or stored yet.
    Undefined,
    /// It lies outside its memory.
    Outside,
    /// A number or a boolean.
    Scalar(Scalar),
    /// The elements of a vector, matrix or array, and how many more there are.
    Sequence { elements: Vec<Value>, more: u32 },
    /// The members of a structure.
    Struct(Vec<Member>),
    /// A pointer, a descriptor or a type, in words.
    Other(String),
}

impl Value {
    /// The value on one line.
    pub fn show(&self, notation: Notation) -> String {
        let parts: Vec<String> = match self {
            Self::Undefined => return "<undefined>".into(),
            Self::Outside => return "<out of bounds>".into(),
            Self::Scalar(scalar) => return scalar.show(notation),
            Self::Other(text) => return text.clone(),
            Self::Sequence { elements, more } => {
                let more = (*more > 0).then(|| format!("... {more} more"));
                elements
                    .iter()
                    .map(|element| element.show(notation))
                    .chain(more)
                    .collect()
            }
            Self::Struct(members) => {
                let label = |name: &Option<String>| {
                    name.as_ref()
                        .map(|name| format!("{name} = "))
                        .unwrap_or_default()
                };
                members
                    .iter()
                    .map(|Member { name, value }| label(name) + &value.show(notation))
                    .collect()
            }
        };
        format!("{{{}}}", parts.join(", "))
    }

    /// Its numbers and booleans, in order.
    pub fn scalars(&self) -> Vec<Scalar> {
        match self {
            Self::Scalar(scalar) => vec![*scalar],
            Self::Sequence { elements, .. } => elements.iter().flat_map(Self::scalars).collect(),
            Self::Struct(members) => members
                .iter()
                .flat_map(|member| member.value.scalars())
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// What holds an object's bytes.
#[derive(Clone)]
pub(crate) enum Store {
    /// An id's words, which lie as a private variable's do.
    Words(Rc<[u32]>),
    Memory(MemoryName),
}

/// An object, and where it lies.
#[derive(Clone)]
pub(crate) struct Object {
    pub store: Store,
    pub offset: u32,
    pub placed: Placed,
    /// If the object is a pointer into a matrix, how that lies.
    pub(crate) target_matrix: Option<MatrixLayout>,
}

impl Object {
    pub fn of(words: Rc<[u32]>, ty: Id) -> Self {
        let placed = Placed {
            ty,
            layout: Layout::Words,
            matrix: None,
        };
        Self {
            store: Store::Words(words),
            offset: 0,
            placed,
            target_matrix: None,
        }
    }

    fn part(&self, placed: Placed, offset: u64) -> Self {
        let offset = u64::from(self.offset)
            .saturating_add(offset)
            .min(u32::MAX.into()) as u32;
        Self {
            store: self.store.clone(),
            offset,
            placed,
            target_matrix: None,
        }
    }
}

/// Reads one invocation's values at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub outline: &'a Outline,
    pub state: &'a dyn State,
}

impl Reader<'_> {
    pub fn shape(&self, place: &Object) -> &Shape {
        self.outline
            .lowered
            .types
            .get(place.placed.ty)
            .map_or(&Shape::Void, |ty| &ty.shape)
    }

    /// The bits at an offset from a place, or the value that stands for their absence.
    pub fn bits(&self, place: &Object, offset: u32, size: u8) -> Result<u64, Value> {
        let offset = place.offset.checked_add(offset).ok_or(Value::Outside)?;
        match &place.store {
            Store::Words(words) => {
                let words = words
                    .get(offset as usize / 4..)
                    .and_then(|rest| rest.get(..size.div_ceil(4).into()));
                words.map(number_of).ok_or(Value::Outside)
            }
            &Store::Memory(region)
                if u64::from(offset) + u64::from(size) > self.state.size(region) =>
            {
                Err(Value::Outside)
            }
            &Store::Memory(region) => self
                .state
                .read(region, offset, size)
                .ok_or(Value::Undefined),
        }
    }

    /// Whether a place is an array of buffers, whose elements each have a region of their own.
    fn is_descriptor_array(&self, place: &Object) -> bool {
        match (&place.store, self.shape(place)) {
            (Store::Memory(MemoryName::Descriptor { .. }), &Shape::Sequence { element, .. }) => {
                self.outline.module.is_block(element)
            }
            _ => false,
        }
    }

    /// The number of elements or members. A runtime array has as many as fit its buffer.
    pub fn length(&self, place: &Object) -> u32 {
        match (self.shape(place), &place.store) {
            (Shape::Struct(members), _) => members.len() as u32,
            (Shape::Sequence { length: 0, .. }, _) if self.is_descriptor_array(place) => 1,
            (Shape::Sequence { length: 0, .. }, &Store::Memory(region)) => {
                let stride = self
                    .outline
                    .lowered
                    .types
                    .element(place.placed)
                    .map_or(0, |element| element.1);
                self.state
                    .size(region)
                    .saturating_sub(place.offset.into())
                    .checked_div(stride)
                    .unwrap_or(0) as u32
            }
            (&Shape::Sequence { length, .. }, _) => length,
            _ => 0,
        }
    }

    /// An element or a member. An index beyond an array's own length is followed as the shader
    /// would follow it.
    pub fn part(&self, place: &Object, index: u32) -> Option<Object> {
        let types = &self.outline.lowered.types;
        if let Ok((member, offset)) = types.member(place.placed, index.into()) {
            return Some(place.part(member, offset));
        }
        let (element, stride) = types.element(place.placed).ok()?;
        Some(match place.store {
            Store::Memory(MemoryName::Descriptor { binding, .. })
                if self.is_descriptor_array(place) =>
            {
                Object {
                    store: Store::Memory(MemoryName::Descriptor {
                        binding,
                        element: index,
                    }),
                    ..place.part(element, 0)
                }
            }
            _ => place.part(element, stride.saturating_mul(index.into())),
        })
    }

    /// What a pointer points to. That of an image or a sampler stands for the descriptor itself.
    pub fn target(&self, pointer: &Object) -> Result<Object, Value> {
        let &Shape::Pointer { class, pointee } = self.shape(pointer) else {
            return Ok(pointer.clone());
        };
        let [key, offset] = if pointer.placed.layout == Layout::Declared {
            let address = self.bits(pointer, 0, 8)?;
            [
                (address >> hornito_base::address::SLOT_SHIFT) as u32,
                address as u32,
            ]
        } else {
            [
                self.bits(pointer, 0, 4)? as u32,
                self.bits(pointer, 4, 4)? as u32,
            ]
        };
        let space = match class {
            StorageClass::UniformConstant => return Err(self.descriptor(key)),
            class => space_of(class, false).ok_or(Value::Undefined)?,
        };
        let layout = if space == Space::Local {
            Layout::Words
        } else {
            Layout::Declared
        };
        let placed = Placed {
            ty: pointee,
            layout,
            matrix: pointer.target_matrix,
        };
        Ok(Object {
            store: Store::Memory(self.outline.region(space, key)),
            offset,
            placed,
            target_matrix: None,
        })
    }

    fn descriptor(&self, key: u32) -> Value {
        let found = descriptor_of(key)
            .and_then(|(at, element)| Some((self.outline.bindings.get(at)?, element)));
        found.map_or(Value::Undefined, |(binding, element)| {
            let Binding { kind, set, .. } = binding;
            Value::Other(match binding.heap_part() {
                Some(HeapPart::Data(heap)) => format!("a place in {heap}"),
                Some(HeapPart::Descriptors(heap)) => format!("{kind:?} {element} of {heap}"),
                None => format!(
                    "{kind:?} at set {set}, binding {}, element {element}",
                    binding.binding
                ),
            })
        })
    }

    /// Reads an object, with at most `most` elements of each array.
    pub fn value(&self, place: &Object, most: u32) -> Value {
        self.nested(place, most, DEPTH, &mut most.saturating_mul(16))
    }

    /// `room` counts down the parts that the whole value may have.
    fn nested(&self, place: &Object, most: u32, depth: u32, room: &mut u32) -> Value {
        *room = room.saturating_sub(1);
        let part = |index, room: &mut u32| match self.part(place, index) {
            Some(part) if depth > 0 && *room > 0 => self.nested(&part, most, depth - 1, room),
            _ => Value::Other("...".into()),
        };
        let module = &self.outline.module;
        let ty = place.placed.ty;
        let length = self.length(place);
        let value = match self.shape(place) {
            Shape::Void => Ok(Value::Other("void".into())),
            &Shape::Scalar(number) => self.bits(place, 0, number.bytes()).map(|bits| {
                ScalarType::of(module, ty)
                    .map_or(Value::Undefined, |ty| Value::Scalar(Scalar::new(ty, bits)))
            }),
            Shape::Sequence { .. } => {
                let shown =
                    (0..length.min(most)).map_while(|index| (*room > 0).then(|| part(index, room)));
                let shown: Vec<_> = shown.collect();
                let more = length - shown.len() as u32;
                Ok(Value::Sequence {
                    elements: shown,
                    more,
                })
            }
            Shape::Struct(_) if self.is_wrapper(place) => Ok(part(0, room)),
            Shape::Struct(_) => Ok(Value::Struct(
                (0..length)
                    .map(|at| Member {
                        name: module.member_name(ty, at),
                        value: part(at, room),
                    })
                    .collect(),
            )),
            &Shape::Pointer { class, .. } => self.target(place).and_then(|target| {
                let Store::Memory(region) = target.store else {
                    return Err(Value::Undefined);
                };
                let place_text =
                    format!("{:#x} in {}", target.offset, self.outline.describe(region));
                Ok(Value::Other(match (class, place.placed.layout) {
                    (StorageClass::PhysicalStorageBuffer, layout) => {
                        format!(
                            "{:#x} ({place_text})",
                            self.bits(place, if layout == Layout::Words { 8 } else { 0 }, 8)?
                        )
                    }
                    _ => place_text,
                }))
            }),
            Shape::AccelerationStructure => self.bits(place, 0, 4).and_then(|low| {
                let address = self.bits(place, 4, 4)? << 32 | low;
                Ok(Value::Other(format!(
                    "acceleration structure at {address:#x}"
                )))
            }),
            Shape::RayQuery => (0..RayQuery::<u32>::WORDS as u32)
                .map(|word| self.bits(place, 4 * word, 4))
                .collect::<Result<Vec<_>, _>>()
                .map(|words| RayQuery::from_words(|at| words[at] as u32))
                .map(|query| Value::Other(hornito_rays::describe(&query))),
            Shape::Handle => self
                .bits(place, 0, 4)
                .map(|key| self.descriptor(key as u32)),
        };
        value.unwrap_or_else(|absence| absence)
    }

    /// Whether a place is a block that a compiler has put around what the source declares.
    pub(crate) fn is_wrapper(&self, place: &Object) -> bool {
        let module = &self.outline.module;
        let ty = place.placed.ty;
        let is_nameless = || {
            module
                .member_name(ty, 0)
                .is_none_or(|name| name.starts_with("__"))
        };
        matches!(self.shape(place), Shape::Struct(members) if members.len() == 1)
            && module.is_block(ty)
            && is_nameless()
    }
}
