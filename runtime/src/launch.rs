//! A dispatch as the engine, the checker and observers see it: plain data, with no way to compile or to dispatch.

use std::sync::Arc;

use crate::ir::descriptor_of;
use crate::{AddressSpace, Binding, Descriptor, Module, Resources, ShaderOptions};

/// What a dispatch runs, over which workgroups, and with what memory.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub(crate) module: &'a Arc<Module>,
    pub(crate) options: &'a ShaderOptions,
    pub(crate) bindings: &'a [Binding],
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) base_workgroup: [u32; 3],
    pub(crate) workgroup_count: [u32; 3],
    pub(crate) push_constants: &'a [u8],
    pub(crate) resources: &'a dyn Resources,
    pub(crate) address_space: &'a AddressSpace,
}

impl Launch<'_> {
    /// The position in the bindings and the array element that a key names, if it names any.
    pub(crate) fn binding(&self, key: u32) -> Option<(usize, u32)> {
        descriptor_of(key).filter(|&(binding, _)| binding < self.bindings.len())
    }

    /// The descriptor that a key names.
    pub(crate) fn descriptor(&self, key: u32) -> Descriptor {
        self.binding(key).map(|(binding, element)| self.resources.descriptor(binding, element)).unwrap_or_default()
    }
}
