//! The descriptors of a dispatch that has some of them in device memory.
//!
//! Each is read when the dispatch first asks for it, so those that it does not use cost nothing. It
//! is then kept: the engine, its workers and the checker must all see one descriptor, whatever
//! happens to its bytes meanwhile.

use std::sync::Arc;

use hornito_registry::vk::DescriptorMappingSourceEXT as Source;
use hornito_runtime::check::{
    DescriptorBytes, DescriptorFault, DescriptorHome, DescriptorsInMemory, ShadowedRange,
};
use hornito_runtime::heap::{Heap, HeapPart};
use hornito_runtime::{Descriptor, Memory, MemoryRange, PushWords, Resources};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::route::Way;
use super::search::{Found, Origin};
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Element {
    binding: usize,
    element: u32,
}

pub(crate) struct Fetcher<'a> {
    origin: Origin<'a>,
    /// Has the bindings that are not in device memory.
    recorded: &'a dyn Resources,
    /// Present if a binding is mapped to the push data.
    push_copy: Option<Arc<Memory>>,
    found: RwLock<FxHashMap<Element, Found>>,
}

impl<'a> Fetcher<'a> {
    pub(crate) fn new(origin: Origin<'a>, recorded: &'a dyn Resources) -> Result<Self> {
        let catalog = &origin.routes.catalog;
        let is_push_data =
            |way: &Way| matches!(way, Way::Mapped(it) if it.source == Source::PUSH_DATA);
        let mut routes = origin.routes.routes.iter().flatten();
        let mut push_copy = None;
        if routes.any(|route| is_push_data(&route.way)) {
            let size = origin.push_data.len() as u64;
            let spare = catalog.spare_push_data.lock().pop();
            let copy = spare.map_or_else(|| Memory::new(&catalog.address_space, size), Ok)?;
            copy.range(0, size).write(0, origin.push_data);
            push_copy = Some(copy);
        }
        Ok(Self {
            origin,
            recorded,
            push_copy,
            found: RwLock::default(),
        })
    }

    /// Gives `None` for a binding that is not in device memory.
    fn look<T>(&self, binding: usize, element: u32, part: impl Fn(&Found) -> T) -> Option<T> {
        let route = self.origin.routes.get(binding)?;
        let key = Element { binding, element };
        if let Some(found) = self.found.read().get(&key) {
            return Some(part(found));
        }
        let push_copy = self.push_copy.as_ref().map(|copy| copy.range(0, u64::MAX));
        let found = self.origin.search(binding, element, push_copy.as_ref());
        if route.may_write {
            // Nothing could say beforehand that the dispatch writes this memory.
            let space = &self.origin.routes.catalog.address_space;
            found
                .descriptor
                .memories()
                .for_each(|bytes| space.announce(bytes.address()));
        }
        // Another worker may have been quicker, and then its result stands.
        Some(part(self.found.write().entry(key).or_insert(found)))
    }
}

impl Drop for Fetcher<'_> {
    fn drop(&mut self) {
        if let Some(copy) = self.push_copy.take() {
            self.origin.routes.catalog.spare_push_data.lock().push(copy);
        }
    }
}

impl Resources for Fetcher<'_> {
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor {
        let stored = self.look(binding, element, |found| found.descriptor.clone());
        stored.unwrap_or_else(|| self.recorded.descriptor(binding, element))
    }

    fn fault(&self, binding: usize, element: u32) -> Option<DescriptorFault> {
        let stored = self.look(binding, element, |found| found.fault.clone());
        stored.unwrap_or_else(|| self.recorded.fault(binding, element))
    }

    fn unpushed(&self) -> PushWords {
        self.recorded.unpushed()
    }

    fn in_memory(&self) -> Option<&dyn DescriptorsInMemory> {
        Some(self)
    }
}

impl DescriptorsInMemory for Fetcher<'_> {
    fn homes(&self) -> Vec<MemoryRange> {
        let Origin {
            routes,
            bindings,
            addresses,
            ..
        } = self.origin;
        let mut homes = Vec::new();
        let mut add = |address, size| {
            let rest = routes.catalog.address_space.rest_from(address);
            homes.extend(rest.map(|rest| rest.slice(0, size).within_buffer()));
        };
        for heap in [Heap::Resource, Heap::Sampler] {
            let bound = &addresses.heap(heap).value;
            add(bound.address, bound.size);
        }
        for (route, binding) in routes.routes.iter().zip(bindings) {
            match route.as_ref().map(|route| &route.way) {
                Some(Way::Buffer(layout)) => {
                    let set = addresses.sets[binding.set as usize].value;
                    add(
                        set.saturating_add(layout.start.stored_bytes),
                        layout.stored_bytes(),
                    );
                }
                Some(Way::Mapped(mapping)) if mapping.is_indirect() => {
                    for formula in mapping.formulas(binding.kind) {
                        let address =
                            u64::from_le_bytes(self.origin.pushed_bytes(formula.push_offset));
                        add(
                            address.saturating_add(formula.address_offset.into()),
                            u64::MAX,
                        );
                    }
                }
                _ => {}
            }
        }
        homes
    }

    fn bytes(&self, binding: usize, element: u32) -> Vec<DescriptorBytes> {
        let bytes = self.look(binding, element, |found| found.bytes.clone());
        bytes.unwrap_or_default()
    }

    fn home_of_data(&self, binding: usize) -> Option<DescriptorHome> {
        match self.origin.routes.get(binding)?.way {
            Way::Buffer(layout) if layout.is_inline() => Some(DescriptorHome::Buffer),
            Way::Direct(HeapPart::Data(heap)) => Some(DescriptorHome::Heap(heap)),
            _ => None,
        }
    }
}
