//! Memory that is shared with the host program, another device or another process.
//!
//! Someone else may write memory that has been imported or exported, so the checker takes all its
//! bytes to be written. It does not watch the host's accesses to any memory that can be shared.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk::{
    self, ExternalMemoryFeatureFlags as Features, ExternalMemoryHandleTypeFlags as Type,
};
use ash::{ext, khr};
use hornito_runtime::Memory;
use hornito_runtime::check::ShadowedMemory;
use hornito_runtime::image::ImageLayout;
use hornito_tools::policy;

use crate::abi::{Out, Output, Unused, Valid};
use crate::description::Description;
use crate::description::memory::Resource;
use crate::error::{Result, refusal};
use crate::host::sharing::{Content, SharedFile, invalid_handle};
use crate::objects::device::Device;

/// Mapped memory of another device is just more of the host's to a CPU.
const HOST_POINTERS: [Type; 2] = [
    Type::HOST_ALLOCATION_EXT,
    Type::HOST_MAPPED_FOREIGN_MEMORY_EXT,
];

/// An allocation's bytes, with the file that they can be exported as, if they have one.
pub(super) struct SharedPages {
    pub pages: Arc<Memory>,
    pub file: Option<SharedFile>,
}

impl SharedPages {
    fn of_file(device: &Device, file: SharedFile, size: u64) -> Result<Self> {
        // SAFETY: both callers ask for a file of `Memory::file_size`, and no such file shrinks.
        let pages = unsafe { Memory::of_file(&device.context.address_space, file.file(), size) }?;
        let file = Some(file);
        Ok(Self { pages, file })
    }

    /// New memory, if `info` asks for memory that can be exported.
    pub fn exportable(
        device: &Device,
        info: &Valid<vk::MemoryAllocateInfo>,
    ) -> Result<Option<Self>> {
        let export = info.next::<vk::ExportMemoryAllocateInfo>();
        if !export.is_some_and(|export| export.handle_types.contains(Type::OPAQUE_FD)) {
            return Ok(None);
        }
        let size = info.allocation_size;
        let file = SharedFile::new(Content::Memory, Memory::file_size(size))?;
        let shared = Self::of_file(device, file, size)?;
        policy::adopt(&shared.pages);
        Ok(Some(shared))
    }

    /// Gives `finish` the memory behind the descriptor. The app keeps that unless all succeeds.
    pub fn import_file(
        device: &Device,
        import: &Valid<vk::ImportMemoryFdInfoKHR>,
        size: u64,
        finish: impl FnOnce(Self) -> Result,
    ) -> Result {
        if import.handle_type != Type::OPAQUE_FD {
            return Err(unsupported(import.handle_type));
        }
        let map = |file| {
            let shared = Self::of_file(device, file, size)?;
            policy::adopt_shared(&shared.pages);
            finish(shared)
        };
        // SAFETY: a valid import hands its descriptor over.
        unsafe { SharedFile::import(import.fd, Content::Memory, Memory::file_size(size), map) }
    }

    pub fn import_pointer(
        device: &Device,
        import: &Valid<vk::ImportMemoryHostPointerInfoEXT>,
        info: &vk::MemoryAllocateInfo,
    ) -> Result<Self> {
        let size = info.allocation_size;
        let start = checked_pointer(import.handle_type, import.p_host_pointer, size)?;
        let type_index = info.memory_type_index;
        if host_pointer_types(device.description()) >> type_index & 1 == 0 {
            return Err(invalid_handle(format!(
                "a host pointer cannot be imported as memory of type {type_index}"
            )));
        }
        // SAFETY: the app keeps imported bytes for as long as the device may use them, and reaches
        // them as it does mapped memory.
        let pages = unsafe { Memory::borrowed(&device.context.address_space, start, size) }?;
        policy::adopt_shared(&pages);
        Ok(Self { pages, file: None })
    }
}

fn unsupported(handle_type: Type) -> crate::error::Error {
    invalid_handle(format!("handles of type {handle_type:?} are not supported"))
}

/// Fails unless `size` bytes at `pointer` can be imported. The alignment that the device reports is
/// only checked under `--check`, since shaders need much less.
fn checked_pointer(handle_type: Type, pointer: *mut c_void, size: u64) -> Result<NonNull<u8>> {
    if !HOST_POINTERS.contains(&handle_type) {
        return Err(unsupported(handle_type));
    }
    if !(pointer.addr() as u64).is_multiple_of(ImageLayout::ALIGNMENT) {
        return Err(invalid_handle(format!(
            "the host pointer {pointer:p} is not aligned"
        )));
    }
    NonNull::new(pointer.cast())
        .filter(|_| hornito_system::pages::is_mapped(pointer, size as usize))
        .ok_or_else(|| invalid_handle(format!("the process has no {size} bytes at {pointer:p}")))
}

/// A bit for each memory type that a host pointer can be imported as.
fn host_pointer_types(description: &Description) -> u32 {
    let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let types = (0..).zip(description.memory.memory_types_as_slice());
    let coherent = types.filter(|(_, it)| it.property_flags.contains(wanted));
    let bits: u32 = coherent.map(|(index, _)| 1_u32 << index).sum();
    bits & description.memory_type_bits(Resource::Linear)
}

/// How the memory of a `resource` can be shared through handles of one type.
pub(crate) fn properties(
    description: &Description,
    handle_type: Type,
    resource: Resource,
) -> vk::ExternalMemoryProperties {
    // Vulkan counts a type of handle as compatible with itself even where it can be neither
    // imported nor exported.
    let properties = vk::ExternalMemoryProperties::default().compatible_handle_types(handle_type);
    if handle_type == Type::OPAQUE_FD && description.has_extension(khr::external_memory_fd::NAME) {
        properties
            .external_memory_features(Features::EXPORTABLE | Features::IMPORTABLE)
            .export_from_imported_handle_types(handle_type)
    } else if HOST_POINTERS.contains(&handle_type)
        && description.has_extension(ext::external_memory_host::NAME)
        && host_pointer_types(description) & description.memory_type_bits(resource) != 0
    {
        properties.external_memory_features(Features::IMPORTABLE)
    } else {
        properties
    }
}

pub(crate) fn export(_: &Device, info: &Valid<vk::MemoryGetFdInfoKHR>, out: Out<c_int>) -> Result {
    let memory = info.memory().get()?;
    let handle_type = info.handle_type;
    let file = memory.file.as_ref();
    let file = file
        .filter(|_| handle_type == Type::OPAQUE_FD)
        .ok_or_else(|| refusal!("{memory} was not allocated for export as {handle_type:?}"))?;
    memory.pages.note_mapped();
    file.export().map(|descriptor| out.set(descriptor))
}

/// Vulkan does not let an app ask this of an opaque descriptor, and no other kind can be imported.
pub(crate) fn get_descriptor_properties(
    _: &Device,
    handle_type: Type,
    _: Unused<c_int>,
    _: &mut Output<vk::MemoryFdPropertiesKHR>,
) -> Result {
    Err(invalid_handle(format!(
        "descriptors of type {handle_type:?} have no properties to ask for"
    )))
}

pub(crate) fn get_pointer_properties(
    device: &Device,
    handle_type: Type,
    pointer: *const c_void,
    out: &mut Output<vk::MemoryHostPointerPropertiesEXT>,
) -> Result {
    checked_pointer(handle_type, pointer.cast_mut(), 1)?;
    out.edit(|out| out.memory_type_bits = host_pointer_types(device.description()));
    Ok(())
}
