//! Device memory: allocating and mapping it.

mod backing;
pub(crate) mod heap;
mod span;

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use hornito_runtime::check::ShadowedMemory;
use hornito_runtime::{Memory, MemoryRange};

pub(crate) use self::backing::{Backing, bind_each, describe_requirements, requirements};
use self::heap::{ORDINARY_TYPE, SPARSE_TYPE, Share};
pub(crate) use self::span::Span;
use crate::abi::{Allocator, New, Out, Unused, Valid, field, object};
use crate::check::{
    Life, {self},
};
use crate::device::Device;
use crate::error::{Error, Result, refusal};

pub(crate) struct DeviceMemory {
    /// Apart from views, and from a command while it runs, nothing else owns them.
    pages: Arc<Memory>,
    life: Life,
    _share: Share,
}

object!(DeviceMemory, vk::DeviceMemory);

impl DeviceMemory {
    /// The part of `offset..offset + size` that lies inside the memory.
    pub(crate) fn range(&self, offset: u64, size: u64) -> MemoryRange {
        self.pages.range(offset, size)
    }

    /// Memory is always mapped, so this only points into it.
    fn map(&self, offset: u64) -> Result<*mut c_void> {
        if offset > self.pages.size() {
            let message = format!(
                "offset {offset} is outside memory of {} bytes",
                self.pages.size()
            );
            return Err(Error::new(vk::Result::ERROR_MEMORY_MAP_FAILED, message));
        }
        self.pages.note_mapped();
        Ok(self.pages.as_ptr().wrapping_add(offset as usize).cast())
    }
}

pub(crate) fn allocate(
    device: &Device,
    info: &Valid<vk::MemoryAllocateInfo>,
    allocator: Allocator,
    out: New<DeviceMemory>,
) -> Result {
    let allocate = match info.memory_type_index {
        ORDINARY_TYPE => Memory::new,
        SPARSE_TYPE => Memory::shareable,
        other => return Err(refusal!("there is no memory type {other}")),
    };
    let pages = allocate(&device.context.address_space, info.allocation_size)?;
    let share = Share::take(pages.size())?;
    check::adopt(&pages);
    out.create(
        allocator,
        DeviceMemory {
            pages,
            life: Life::default(),
            _share: share,
        },
    )
}

pub(crate) fn map2(
    _: &Device,
    info: &Valid<vk::MemoryMapInfoKHR>,
    data: Out<*mut c_void>,
) -> Result {
    field!(info.memory)
        .get()?
        .map(info.offset)
        .map(|pointer| data.set(pointer))
}

pub(crate) fn map(
    _: &Device,
    memory: &DeviceMemory,
    offset: u64,
    _size: u64,
    _: Unused<vk::MemoryMapFlags>,
    data: Out<*mut c_void>,
) -> Result {
    memory.map(offset).map(|pointer| data.set(pointer))
}

pub(crate) fn get_commitment(_: &Device, memory: &DeviceMemory, bytes: Out<u64>) {
    bytes.set(memory.pages.size());
}
