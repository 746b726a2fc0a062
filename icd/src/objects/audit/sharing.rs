//! Memory that is imported, or allocated for export.

use ash::vk::{self, ExternalMemoryHandleTypeFlags as Type};
use hornito_runtime::needs::Condition::Extension;

use super::Review;
use crate::abi::Valid;

impl Review<'_> {
    pub(super) fn shared_memory(&self, info: &Valid<vk::MemoryAllocateInfo>) {
        let export = info.next::<vk::ExportMemoryAllocateInfo>();
        let import = info.next::<vk::ImportMemoryFdInfoKHR>();
        let types = [
            export.map(|export| export.handle_types),
            import.map(|import| import.handle_type),
        ];
        let mut types = types.into_iter().flatten();
        if types.any(|types| types.contains(Type::OPAQUE_FD)) {
            let what = "memory that is shared by a file descriptor";
            self.require(what, &[Extension("VK_KHR_external_memory_fd")]);
        }

        let import = info.next::<vk::ImportMemoryHostPointerInfoEXT>();
        let Some(import) = import.filter(|import| !import.handle_type.is_empty()) else {
            return;
        };
        let what = "an imported host pointer";
        self.require(what, &[Extension("VK_EXT_external_memory_host")]);
        let name = "minImportedHostPointerAlignment";
        let properties = &self.audit.description.properties;
        let alignment = properties.min_imported_host_pointer_alignment;
        // The rest of the address differs between runs, and would make each a new finding.
        let offset = import.p_host_pointer.addr() as u64 % alignment;
        self.aligned("a host pointer's offset", offset, name, alignment);
        self.aligned("an imported size", info.allocation_size, name, alignment);
    }
}
