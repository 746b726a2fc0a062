//! Device memory: one heap, the host's, with two types that are everything at once. The second is for sparse
//! resources, so that no other allocation pays for pages that can be mapped twice.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use hornito_runtime::limits::SPARSE_BLOCK;
use hornito_runtime::{Memory, MemoryRange};

use crate::abi::{Allocator, New, Out, Output, Unused, Valid, field, object};
use crate::check::Life;
use crate::device::Device;
use crate::error::{Error, Result, invalid};
use crate::physical_device::PhysicalDevice;

/// Resources start on a cache line and take whole ones. Some apps' allocators rely on the rounding.
const ALIGNMENT: u64 = 64;

const ORDINARY_TYPE: u32 = 0;
const SPARSE_TYPE: u32 = 1;

/// The bytes allocated on all devices of the process.
static HEAP_USAGE: AtomicU64 = AtomicU64::new(0);

/// The only owner of an allocation, apart from a command while it runs.
pub(crate) struct DeviceMemory(Arc<Memory>, Life);

object!(DeviceMemory, vk::DeviceMemory);

impl DeviceMemory {
    /// The part of `offset..offset + size` that lies inside the memory.
    pub(crate) fn range(&self, offset: u64, size: u64) -> MemoryRange {
        self.0.range(offset, size)
    }

    /// Memory is always mapped, so this only points into it.
    fn map(&self, offset: u64) -> Result<*mut c_void> {
        if offset > self.0.size() {
            let message = format!("offset {offset} is outside memory of {} bytes", self.0.size());
            return Err(Error::new(vk::Result::ERROR_MEMORY_MAP_FAILED, message));
        }
        self.0.note_mapped();
        Ok(self.0.as_ptr().wrapping_add(offset as usize).cast())
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        HEAP_USAGE.fetch_sub(self.0.size(), Ordering::Relaxed);
    }
}

/// Bytes of an allocation, which they do not keep alive. The default has none.
#[derive(Clone, Default)]
pub(crate) struct Span {
    memory: Weak<Memory>,
    offset: u64,
    size: u64,
}

impl Span {
    pub(crate) fn whole(memory: &Arc<Memory>) -> Self {
        Self { memory: Arc::downgrade(memory), offset: 0, size: memory.size() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// The part of `offset..offset + size` that lies inside this span. `WHOLE_SIZE` needs no special case.
    pub(crate) fn slice(&self, offset: u64, size: u64) -> Self {
        let (offset, size) = self.clamp(offset, size);
        Self { memory: self.memory.clone(), offset, size }
    }

    /// The bytes, unless their memory has been freed.
    pub(crate) fn resolve(&self) -> Option<MemoryRange> {
        self.resolve_slice(0, self.size)
    }

    /// [`Self::slice`], then [`Self::resolve`].
    pub(crate) fn resolve_slice(&self, offset: u64, size: u64) -> Option<MemoryRange> {
        let (offset, size) = self.clamp(offset, size);
        Some(self.memory.upgrade()?.range(offset, size))
    }

    /// The device address of the first byte, or 0 if the memory has been freed.
    pub(crate) fn address(&self) -> vk::DeviceAddress {
        self.memory.upgrade().map_or(0, |memory| memory.address() + self.offset)
    }

    fn clamp(&self, offset: u64, size: u64) -> (u64, u64) {
        let offset = offset.min(self.size);
        (self.offset + offset, size.min(self.size - offset))
    }
}

/// The memory of a buffer or an image. The default is that of an ordinary one, which is bound once.
#[derive(Default)]
pub(crate) struct Backing {
    span: OnceLock<Span>,
    /// The addresses of a sparse resource, where its span lies from the start.
    sparse: Option<Arc<Memory>>,
    pub(crate) life: Life,
    /// The token of the allocation that it is bound to.
    memory_token: OnceLock<Weak<()>>,
}

impl Backing {
    pub(crate) fn new(device: &Device, size: u64, is_sparse: bool) -> Result<Self> {
        if !is_sparse {
            return Ok(Self::default());
        }
        let memory = Memory::sparse(&device.context.address_space, size)?;
        crate::check::adopt_sparse(&memory);
        Ok(Self { span: Span::whole(&memory).slice(0, size).into(), sparse: Some(memory), ..Self::default() })
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    /// The addresses that a sparse bind names. They may run past the resource, to the end of its last block.
    pub(crate) fn sparse_range(&self, offset: u64, size: u64) -> Result<MemoryRange> {
        let memory = self.sparse.as_ref().ok_or_else(|| invalid!("it is not sparse"))?;
        let range = Some(memory.range(offset, size)).filter(|range| range.size() == size);
        range.ok_or_else(|| invalid!("{size} bytes at offset {offset} are not within its {}", memory.size()))
    }

    pub(crate) fn bind(&self, memory: &DeviceMemory, offset: u64, size: u64) -> Result {
        if self.is_sparse() {
            return Err(invalid!("it is sparse, so it gets its memory from vkQueueBindSparse"));
        }
        let span = Span::whole(&memory.0).slice(offset, size);
        if span.size < size {
            return Err(invalid!("{size} bytes at offset {offset} do not fit in memory of {} bytes", memory.0.size()));
        }
        _ = memory.1.token().map(|token| self.memory_token.set(token));
        self.span.set(span).map_err(|_| invalid!("it is bound to memory already"))
    }

    /// Part of the resource, as in [`Span::slice`]. It is empty while no memory is bound.
    pub(crate) fn span(&self, offset: u64, size: u64) -> Span {
        self.span.get().map(|span| span.slice(offset, size)).unwrap_or_default()
    }

    /// What dies with the resource, and with its memory.
    pub(crate) fn tokens(&self) -> Box<[Weak<()>]> {
        self.life.token().into_iter().chain(self.memory_token.get().cloned()).collect()
    }
}

/// The memory for a resource of `size` bytes.
pub(crate) fn requirements(size: u64, is_sparse: bool) -> vk::MemoryRequirements {
    let (alignment, memory_type) = if is_sparse { (SPARSE_BLOCK, SPARSE_TYPE) } else { (ALIGNMENT, ORDINARY_TYPE) };
    let size = size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
    vk::MemoryRequirements { size, alignment, memory_type_bits: 1 << memory_type }
}

/// Gives `requirements`, with the structures chained to them.
pub(crate) fn describe_requirements(requirements: vk::MemoryRequirements, out: &mut Output<vk::MemoryRequirements2>) {
    out.memory_requirements = requirements;
    if let Some(dedicated) = out.next::<vk::MemoryDedicatedRequirements>() {
        dedicated.prefers_dedicated_allocation = vk::FALSE;
        dedicated.requires_dedicated_allocation = vk::FALSE;
    }
}

fn heap_size() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, page_size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u64 * page_size.max(0) as u64
}

/// What the system could still hand out, counting the caches that it would drop.
fn available_memory() -> Option<u64> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = report.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}

pub(crate) fn get_properties2(_: &PhysicalDevice, out: &mut Output<vk::PhysicalDeviceMemoryProperties2>) {
    use vk::MemoryPropertyFlags as Flags;
    let size = heap_size();
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    out.memory_properties = vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[vk::MemoryHeap { size, flags: vk::MemoryHeapFlags::DEVICE_LOCAL }])
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }; 2]);
    if let Some(budget) = out.next::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>() {
        let usage = HEAP_USAGE.load(Ordering::Relaxed);
        (budget.heap_usage, budget.heap_budget) = Default::default();
        budget.heap_usage[0] = usage;
        budget.heap_budget[0] = available_memory().map_or(size, |available| size.min(usage + available));
    }
}

pub(crate) fn get_properties(device: &PhysicalDevice, out: Out<vk::PhysicalDeviceMemoryProperties>) {
    let mut all = Output::default();
    get_properties2(device, &mut all);
    out.set(all.memory_properties);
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
        other => return Err(invalid!("there is no memory type {other}")),
    };
    let memory = DeviceMemory(allocate(&device.context.address_space, info.allocation_size)?, Life::default());
    // Pages are lent on first touch, so the system would agree to far more than it has, and kill the app later.
    let (size, heap) = (memory.0.size(), heap_size());
    let used = HEAP_USAGE.fetch_add(size, Ordering::Relaxed);
    if used + size > heap {
        let message = format!("cannot allocate {size} bytes: {used} of the heap's {heap} are in use");
        return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message));
    }
    crate::check::adopt(&memory.0);
    out.create(allocator, memory)
}

pub(crate) fn map2(_: &Device, info: &Valid<vk::MemoryMapInfoKHR>, data: Out<*mut c_void>) -> Result {
    field!(info.memory).get()?.map(info.offset).map(|pointer| data.set(pointer))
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
    bytes.set(memory.0.size());
}

/// Tries every one of several binds, tells each that asks how it went, and gives the first failure.
pub(crate) fn bind_each<T: vk::TaggedStructure>(infos: &[Valid<T>], bind: impl Fn(&Valid<T>) -> Result) -> Result {
    let mut outcome = Ok(());
    for info in infos {
        let result = bind(info);
        if let Some(status) = info.next::<vk::BindMemoryStatusKHR>().filter(|status| !status.p_result.is_null()) {
            // SAFETY: a valid status points to a writable result.
            unsafe { status.p_result.write(result.as_ref().map_or_else(|error| error.code, |()| vk::Result::SUCCESS)) };
        }
        outcome = outcome.and(result);
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_never_leaves_its_span() {
        let memory = Memory::new(&Arc::default(), 256).unwrap();
        let span = Span::whole(&memory).slice(64, 100);
        for (offset, size, start, length) in [(10, 20, 74, 20), (90, vk::WHOLE_SIZE, 154, 10), (u64::MAX, 1, 164, 0)] {
            let slice = span.slice(offset, size);
            assert_eq!((slice.address() - memory.address(), slice.resolve().unwrap().size()), (start, length));
        }
    }

    #[test]
    fn a_span_does_not_keep_its_memory_alive() {
        let span = Span::whole(&Memory::new(&Arc::default(), 256).unwrap());
        assert!(span.resolve().is_none());
    }
}
