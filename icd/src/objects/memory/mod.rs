//! Device memory: allocating and mapping it.

mod backing;
pub(crate) mod external;
pub(crate) mod heap;
pub(crate) mod host_side;
pub(crate) mod mapping;
mod span;

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use hornito_runtime::{Memory, MemoryRange};
use hornito_tools::policy::{self, Life};
use parking_lot::Mutex;

pub(crate) use self::backing::{Backing, bind_each, describe_requirements, requirements};
use self::external::SharedPages;
use self::heap::Share;
use self::host_side::HostView;
pub(crate) use self::span::Span;
use crate::abi::{Allocator, New, Out, Valid, object};
use crate::description::memory::{is_non_coherent, is_sparse};
use crate::error::{Result, refusal};
use crate::host::sharing::SharedFile;
use crate::objects::audit::Counted;
use crate::objects::device::Device;

pub(crate) struct DeviceMemory {
    /// What the device sees. Apart from views, and from a command while it runs, nothing else owns
    /// them.
    pages: Arc<Memory>,
    type_index: u32,
    flags: vk::MemoryPropertyFlags,
    /// The bytes that the app has mapped.
    mapped: Mutex<Option<Range<u64>>>,
    /// Absent if the host simply shares `pages`, or cannot map them.
    host_view: Option<HostView>,
    /// Present if the memory can be exported.
    file: Option<SharedFile>,
    life: Life,
    /// Absent for imported memory, which counts where it was allocated.
    _share: Option<Share>,
    _counted: Option<Counted>,
}

object!(DeviceMemory, vk::DeviceMemory);

impl DeviceMemory {
    /// The part of `offset..offset + size` that lies inside the memory, for a sparse bind.
    pub(crate) fn sparse_range(&self, offset: u64, size: u64) -> Result<MemoryRange> {
        // Such pages could be bound, but only while checks are on.
        if self.host_view.is_some() {
            return Err(refusal!("the memory was not made for sparse binding"));
        }
        Ok(self.pages.range(offset, size))
    }
}

pub(crate) fn allocate(
    device: &Device,
    info: &Valid<vk::MemoryAllocateInfo>,
    allocator: Allocator,
    out: New<DeviceMemory>,
) -> Result {
    let counted = Counted::allocation(device, info)?;
    let description = device.description();
    let type_index = info.memory_type_index;
    let types = description.memory.memory_types_as_slice();
    let Some(memory_type) = types.get(type_index as usize) else {
        return Err(refusal!("there is no memory type {type_index}"));
    };
    let flags = memory_type.property_flags;
    let finish = |pages, host_view, file, share| {
        let memory = DeviceMemory {
            pages,
            type_index,
            flags,
            mapped: Mutex::default(),
            host_view,
            file,
            life: Life::default(),
            _share: share,
            _counted: counted,
        };
        out.create(allocator, memory)
    };
    let size = info.allocation_size;
    let file_import = info.next::<vk::ImportMemoryFdInfoKHR>();
    if let Some(import) = file_import.filter(|import| !import.handle_type.is_empty()) {
        let finish = |SharedPages { pages, file }| finish(pages, None, file, None);
        return SharedPages::import_file(device, import, size, finish);
    }
    let pointer_import = info.next::<vk::ImportMemoryHostPointerInfoEXT>();
    if let Some(import) = pointer_import.filter(|import| !import.handle_type.is_empty()) {
        let SharedPages { pages, file } = SharedPages::import_pointer(device, import, info)?;
        return finish(pages, None, file, None);
    }
    let share = Some(Share::take(description, memory_type.heap_index, size)?);
    if let Some(SharedPages { pages, file }) = SharedPages::exportable(device, info)? {
        return finish(pages, None, file, share);
    }
    let (pages, host_view) = own_pages(device, size, type_index as usize)?;
    finish(pages, host_view, None, share)
}

/// New memory of a type that the device has, which nobody else shares.
fn own_pages(
    device: &Device,
    size: u64,
    type_index: usize,
) -> Result<(Arc<Memory>, Option<HostView>)> {
    let memory = &device.description().memory;
    let flags = memory.memory_types[type_index].property_flags;
    let is_sparse = is_sparse(memory, type_index);
    let is_coherent = !is_non_coherent(flags);
    // Commands reach sparse memory by other addresses than its own, so it cannot be watched.
    let is_watchable = flags.contains(vk::MemoryPropertyFlags::HOST_VISIBLE) && !is_sparse;
    let host_side = device.context.host_side.as_ref();
    let host_side = host_side.filter(|side| !is_coherent || is_watchable && side.is_checked());
    let allocate = if is_sparse || is_coherent && host_side.is_some() {
        Memory::shareable
    } else {
        Memory::new
    };
    let pages = allocate(&device.context.address_space, size)?;
    let host_view = host_side
        .map(|side| side.adopt(&pages, is_coherent))
        .transpose()?;
    if host_view.is_none() {
        policy::adopt(&pages);
    }
    Ok((pages, host_view))
}

pub(crate) fn get_commitment(_: &Device, memory: &DeviceMemory, bytes: Out<u64>) {
    bytes.set(memory.pages.size());
}
