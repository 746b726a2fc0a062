//! A dispatch as the engine, the checker and observers see it: plain data, with no way to compile
//! or to dispatch.

use std::sync::Arc;

use hornito_base::Binding;
use hornito_base::options::ShaderOptions;
use hornito_ir::descriptor_of;
use hornito_memory::{AddressSpace, Descriptor, Resources};
use hornito_spirv::Module;

/// What a dispatch runs, over which workgroups, and with what memory.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub module: &'a Arc<Module>,
    pub options: &'a ShaderOptions,
    pub bindings: &'a [Binding],
    pub workgroup_size: [u32; 3],
    pub base_workgroup: [u32; 3],
    pub workgroup_count: [u32; 3],
    pub push_constants: &'a [u8],
    pub resources: &'a dyn Resources,
    pub address_space: &'a AddressSpace,
}

impl Launch<'_> {
    /// The position in the bindings and the array element that a key names, if it names any.
    #[inline]
    pub fn binding(&self, key: u32) -> Option<(usize, u32)> {
        descriptor_of(key).filter(|&(binding, _)| binding < self.bindings.len())
    }

    /// The descriptor that a key names.
    pub fn descriptor(&self, key: u32) -> Descriptor {
        self.binding(key)
            .map(|(binding, element)| self.resources.descriptor(binding, element))
            .unwrap_or_default()
    }
}
