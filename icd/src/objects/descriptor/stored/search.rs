//! Finding one descriptor in device memory, and what it refers to.
//!
//! Every address and number on the way comes from the app or from memory, so each is tested. Where
//! the way ends, the descriptor is null. A fault that leaves a way on is noted for the checker, and
//! the search goes on as a GPU's would.

use hornito_registry::vk::{self, DescriptorMappingSourceEXT as Source};
use hornito_runtime::check::{
    DescriptorBytes, DescriptorFault as Fault, DescriptorHome, ShadowedRange,
};
use hornito_runtime::heap::{self, DESCRIPTOR_BYTES, Heap, HeapPart};
use hornito_runtime::image::ImageView;
use hornito_runtime::{Binding, BindingKind, Descriptor, MemoryRange, PushWords};
use hornito_tools::settings::Settings;

use super::catalog::Listed;
use super::encoding::{Bytes, Content, Stored};
use super::mapping::{Formula, Mapping};
use super::route::Way;
use super::{BoundAddresses, Catalog, Routes};
use crate::objects::descriptor::{BindingLayout, serves};

/// The bits of a packed index that are its image's. The others are its sampler's.
const PACKED_IMAGE_BITS: u32 = 20;

/// What a dispatch's searches start from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) routes: &'a Routes,
    pub(crate) bindings: &'a [Binding],
    pub(crate) addresses: &'a BoundAddresses,
    pub(crate) push_data: &'a [u8],
    /// The words of `push_data` that the app may rely on.
    pub(crate) pushed: PushWords,
}

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) descriptor: Descriptor,
    /// The first reason why a shader must not use it.
    pub(super) fault: Option<Fault>,
    /// What was read on the way.
    pub(crate) bytes: Vec<DescriptorBytes>,
}

impl Origin<'_> {
    /// An element of the binding at `position`, as it is now. It is null unless that binding has a
    /// route. `push_copy` has the push data, for a binding that is mapped to those bytes.
    pub(crate) fn search(
        self,
        position: usize,
        element: u32,
        push_copy: Option<&MemoryRange>,
    ) -> Found {
        let Some(route) = self.routes.get(position) else {
            return Found::default();
        };
        let binding = &self.bindings[position];
        let mut search = Search {
            origin: self,
            catalog: &self.routes.catalog,
            knows_buffers: Settings::get().checks.any(),
            found: Found::default(),
        };
        let descriptor = match &route.way {
            Way::Buffer(layout) => search.in_buffer(binding, layout, element),
            Way::Mapped(mapping) if mapping.has_descriptor() => {
                search.mapped_descriptor(binding, mapping, element)
            }
            Way::Mapped(_) if element > 0 => search.fail(Fault::OutOfRange(1)),
            Way::Mapped(mapping) => search.mapped_data(binding.kind, mapping, push_copy),
            Way::Direct(HeapPart::Data(heap)) => search.heap(*heap).map(Descriptor::Buffer),
            Way::Direct(_) if element == heap::DESCRIPTORS => search.fail(Fault::Misplaced),
            Way::Direct(HeapPart::Descriptors(heap)) => {
                search.in_heap(*heap, (element * DESCRIPTOR_BYTES).into(), binding.kind)
            }
        };
        Found {
            descriptor: descriptor.unwrap_or_default(),
            ..search.found
        }
    }

    /// The push data at `offset`, which its mapping has been checked for.
    pub(super) fn pushed_bytes<const N: usize>(self, offset: u32) -> [u8; N] {
        std::array::from_fn(|byte| self.push_data[offset as usize + byte])
    }
}

struct Search<'a> {
    origin: Origin<'a>,
    catalog: &'a Catalog,
    /// Only the checker knows where in an allocation there are buffers.
    knows_buffers: bool,
    found: Found,
}

impl Search<'_> {
    fn note_if(&mut self, condition: bool, fault: Fault) {
        if condition {
            self.found.fault.get_or_insert(fault);
        }
    }

    fn fail<T>(&mut self, fault: Fault) -> Option<T> {
        self.note_if(true, fault);
        None
    }

    /// Exactly `size` bytes at `address`, on the way to a descriptor.
    fn whole(&mut self, address: u64, size: u64) -> Option<MemoryRange> {
        let rest = self.catalog.address_space.rest_from(address);
        let Some(bytes) = rest
            .map(|rest| rest.slice(0, size))
            .filter(|it| it.size() == size)
        else {
            return self.fail(Fault::Misplaced);
        };
        self.note_if(
            self.knows_buffers && bytes.within_buffer().size() < size,
            Fault::Misplaced,
        );
        Some(bytes)
    }

    fn read<const N: usize>(&mut self, address: u64, home: DescriptorHome) -> Option<[u8; N]> {
        let range = self.whole(address, N as u64)?;
        let mut bytes = [0; N];
        range.read(0, &mut bytes);
        self.found.bytes.push(DescriptorBytes {
            addresses: range.addresses(),
            home,
        });
        Some(bytes)
    }

    /// As many of `size` bytes at `address` as there are. Under the checker they end with their
    /// buffer, so that an access past that is out of bounds.
    fn resource(&mut self, address: u64, size: u64) -> Option<MemoryRange> {
        let Some(rest) = self.catalog.address_space.rest_from(address) else {
            return self.fail(Fault::Destroyed);
        };
        let bytes = rest.slice(0, size);
        if !self.knows_buffers {
            return Some(bytes);
        }
        let in_buffer = bytes.within_buffer();
        let is_gone = in_buffer.size() == 0 && size > 0;
        self.note_if(is_gone, Fault::Destroyed);
        Some(if is_gone { bytes } else { in_buffer })
    }

    fn push_data<const N: usize>(&mut self, offset: u32) -> [u8; N] {
        let words = PushWords::of_bytes(offset.into()..u64::from(offset) + N as u64);
        self.note_if(
            self.origin.pushed.intersection(words) != words,
            Fault::Unpushed,
        );
        self.origin.pushed_bytes(offset)
    }

    /// What lies `distance` bytes beyond the place in memory that `formula` leads to.
    fn indirect<const N: usize>(&mut self, formula: Formula, distance: u64) -> Option<[u8; N]> {
        let address = u64::from_le_bytes(self.push_data(formula.push_offset));
        let address = address.saturating_add(u64::from(formula.address_offset) + distance);
        self.read(address, DescriptorHome::Indirection)
    }

    fn in_buffer(
        &mut self,
        binding: &Binding,
        layout: &BindingLayout,
        element: u32,
    ) -> Option<Descriptor> {
        let set = &self.origin.addresses.sets[binding.set as usize];
        if set.value == 0 {
            return self.fail(Fault::Unwritten);
        }
        self.note_if(set.is_invalidated, Fault::Invalidated);
        if element as usize >= layout.slots() {
            return self.fail(Fault::OutOfRange(layout.slots() as u32));
        }
        let offset = layout.start.stored_bytes + u64::from(element * DESCRIPTOR_BYTES);
        let address = set.value.saturating_add(offset);
        if layout.is_inline() {
            return self
                .resource(address, layout.count.into())
                .map(Descriptor::Buffer);
        }
        self.stored(address, DescriptorHome::Buffer, binding.kind)
    }

    /// All the bytes of a heap.
    fn heap(&mut self, heap: Heap) -> Option<MemoryRange> {
        let bound = self.origin.addresses.heap(heap);
        if bound.value.size == 0 {
            return self.fail(Fault::Misplaced);
        }
        self.note_if(bound.is_invalidated, Fault::Invalidated);
        self.resource(bound.value.address, bound.value.size)
    }

    fn in_heap(&mut self, heap: Heap, offset: u64, kind: BindingKind) -> Option<Descriptor> {
        let size = u64::from(DESCRIPTOR_BYTES);
        let bytes = self.heap(heap)?.slice(offset, size);
        if bytes.size() < size {
            return self.fail(Fault::Misplaced);
        }
        let reserved = &self.origin.addresses.heap(heap).value.reserved;
        let is_reserved = reserved.start.max(offset) < reserved.end.min(offset + size);
        self.note_if(
            is_reserved || !offset.is_multiple_of(size),
            Fault::Misplaced,
        );
        self.stored(bytes.address(), DescriptorHome::Heap(heap), kind)
    }

    fn mapped_descriptor(
        &mut self,
        binding: &Binding,
        mapping: &Mapping,
        element: u32,
    ) -> Option<Descriptor> {
        // This element stands for every index that is too large, or negative.
        if element == heap::DESCRIPTORS {
            return self.fail(Fault::Misplaced);
        }
        let position = u64::from(binding.binding - mapping.first_binding) + u64::from(element);
        let is_packed = mapping.packs_indices && binding.kind == BindingKind::CombinedImageSampler;
        let mut look = |kind, formula: Formula| {
            let index = self.index(mapping.source, formula, position)?;
            let (heap, index) = match kind {
                BindingKind::Sampler if is_packed => (Heap::Sampler, index >> PACKED_IMAGE_BITS),
                BindingKind::Sampler => (Heap::Sampler, index),
                _ if is_packed => (Heap::Resource, index % (1 << PACKED_IMAGE_BITS)),
                _ => (Heap::Resource, index),
            };
            let indexed =
                u64::from(formula.heap_offset) + u64::from(index) * u64::from(formula.index_stride);
            let offset =
                indexed.saturating_add(position.saturating_mul(formula.array_stride.into()));
            self.in_heap(heap, offset, kind)
        };
        let embedded = mapping.embedded_sampler.map(Descriptor::Sampler);
        match binding.kind {
            BindingKind::Sampler if embedded.is_some() => embedded,
            BindingKind::CombinedImageSampler => {
                let image = look(BindingKind::SampledImage, mapping.formula);
                let sampler =
                    embedded.or_else(|| look(BindingKind::Sampler, mapping.sampler_formula));
                let view = match image {
                    Some(Descriptor::Image(view)) => Some(view),
                    _ => None,
                };
                Some(Descriptor::of_texels(
                    view,
                    Some(sampler.unwrap_or_default().sampler()),
                ))
            }
            kind => look(kind, mapping.formula),
        }
    }

    /// The index in a mapping's formula, for the descriptor at `position` among those that it maps.
    fn index(&mut self, source: Source, formula: Formula, position: u64) -> Option<u32> {
        let word = match source {
            Source::HEAP_WITH_PUSH_INDEX => self.push_data(formula.push_offset),
            Source::HEAP_WITH_INDIRECT_INDEX => self.indirect(formula, 0)?,
            Source::HEAP_WITH_INDIRECT_INDEX_ARRAY => self.indirect(formula, 4 * position)?,
            _ => [0; 4],
        };
        Some(u32::from_le_bytes(word))
    }

    /// For a mapping that needs no descriptor.
    fn mapped_data(
        &mut self,
        kind: BindingKind,
        mapping: &Mapping,
        push_copy: Option<&MemoryRange>,
    ) -> Option<Descriptor> {
        let formula = mapping.formula;
        let address = match mapping.source {
            Source::PUSH_DATA => return self.pushed_block(push_copy?, formula.push_offset.into()),
            Source::RESOURCE_HEAP_DATA => {
                let pushed = u32::from_le_bytes(self.push_data(formula.push_offset));
                let offset = u64::from(formula.heap_offset) + u64::from(pushed);
                let rest = self.heap(Heap::Resource)?.slice(offset, u64::MAX);
                return Some(Descriptor::Buffer(rest));
            }
            Source::PUSH_ADDRESS => self.push_data(formula.push_offset),
            _ => self.indirect(formula, 0)?,
        };
        let address = u64::from_le_bytes(address);
        if kind == BindingKind::AccelerationStructure {
            return self.structure(address);
        }
        self.resource(address, u64::MAX).map(Descriptor::Buffer)
    }

    /// Under the checker the block ends with the last word that was pushed.
    fn pushed_block(&mut self, push_copy: &MemoryRange, offset: u64) -> Option<Descriptor> {
        let pushed_end = self
            .origin
            .pushed
            .byte_runs()
            .last()
            .map_or(0, |run| run.end);
        let pushed_size = (pushed_end as u64).saturating_sub(offset);
        self.note_if(pushed_size == 0, Fault::Unpushed);
        let size = if self.knows_buffers {
            pushed_size
        } else {
            u64::MAX
        };
        Some(Descriptor::Buffer(push_copy.slice(offset, size)))
    }

    /// A ray query checks what it finds at the address, as it does for any other.
    fn structure(&mut self, address: u64) -> Option<Descriptor> {
        if address == 0 {
            return None;
        }
        self.resource(address, 1)?;
        Some(Descriptor::AccelerationStructure(address))
    }

    /// The descriptor whose bytes are at `address`, for a variable of this `kind`.
    fn stored(
        &mut self,
        address: u64,
        home: DescriptorHome,
        kind: BindingKind,
    ) -> Option<Descriptor> {
        let bytes: Bytes = self.read(address, home)?;
        let Stored { ty, content } = match Stored::decode(&bytes, self.catalog.device) {
            Ok(stored) => stored,
            Err(fault) => return self.fail(fault),
        };
        self.note_if(!serves(ty, kind), Fault::WrongType);
        match content {
            Content::Memory { address: 0, .. } => None,
            Content::Memory { address, .. }
                if ty == vk::DescriptorType::ACCELERATION_STRUCTURE_KHR =>
            {
                self.structure(address)
            }
            Content::Memory {
                address,
                size,
                format: vk::Format::UNDEFINED,
            } => self.resource(address, size.into()).map(Descriptor::Buffer),
            Content::Memory {
                address,
                size,
                format,
            } => {
                let bytes = self.resource(address, size.into())?;
                let format = self.catalog.description.formats.find(format).ok();
                match format.and_then(|format| ImageView::of_buffer(bytes, format).ok()) {
                    Some(view) => Some(Descriptor::Image(view.into())),
                    None => self.fail(Fault::Garbage),
                }
            }
            Content::Texels { view, sampler } => {
                let wants_view = view != 0 && kind != BindingKind::Sampler;
                let view = wants_view.then(|| self.catalog.view(view));
                let sampler = (sampler.number != 0).then(|| self.catalog.sampler(sampler));
                let view = view.and_then(|view| self.take(view));
                Some(Descriptor::of_texels(
                    view,
                    sampler.and_then(|sampler| self.take(sampler)),
                ))
            }
        }
    }

    fn take<T>(&mut self, listed: Option<Listed<T>>) -> Option<T> {
        self.note_if(
            listed.as_ref().is_none_or(|it| it.is_destroyed),
            Fault::Destroyed,
        );
        listed.map(|it| it.value)
    }
}
