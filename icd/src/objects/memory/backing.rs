//! What buffers and images have in common: their needs for memory, and being bound to it.

use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use hornito_runtime::limits::SPARSE_BLOCK;
use hornito_runtime::{Memory, MemoryRange};
use hornito_tools::policy::{self, Life};

use super::{DeviceMemory, Span};
use crate::abi::{Output, Valid};
use crate::description::Description;
use crate::description::memory::Resource;
use crate::error::{Result, refusal};
use crate::objects::device::Device;

/// Resources start on a cache line and take whole ones. Some apps' allocators rely on the rounding.
const ALIGNMENT: u64 = 64;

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
        if !hornito_system::pages::CAN_ALIAS {
            return Err(refusal!(
                "sparse resources are not supported on this system"
            ));
        }
        let memory = Memory::sparse(&device.context.address_space, size)?;
        policy::adopt_shared(&memory);
        Ok(Self {
            span: Span::whole(&memory).slice(0, size).into(),
            sparse: Some(memory),
            ..Self::default()
        })
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    pub(crate) fn is_bound(&self) -> bool {
        self.span.get().is_some()
    }

    /// The addresses that a sparse bind names. They may run past the resource, to the end of its
    /// last block.
    pub(crate) fn sparse_range(&self, offset: u64, size: u64) -> Result<MemoryRange> {
        let memory = self
            .sparse
            .as_ref()
            .ok_or_else(|| refusal!("it is not sparse"))?;
        let range = Some(memory.range(offset, size)).filter(|range| range.size() == size);
        range.ok_or_else(|| {
            refusal!(
                "{size} bytes at offset {offset} are not within its {}",
                memory.size()
            )
        })
    }

    pub(crate) fn bind(
        &self,
        device: &Device,
        memory: &DeviceMemory,
        offset: u64,
        size: u64,
    ) -> Result {
        if self.is_sparse() {
            return Err(refusal!(
                "it is sparse, so it gets its memory from vkQueueBindSparse"
            ));
        }
        let span = Span::whole(&memory.pages).slice(offset, size);
        if span.size() < size {
            return Err(refusal!(
                "{size} bytes at offset {offset} do not fit in memory of {} bytes",
                memory.pages.size()
            ));
        }
        if let Some(token) = memory.life.token() {
            _ = self.memory_token.set(token);
        }
        self.span
            .set(span)
            .map_err(|_| refusal!("it is bound to memory already"))?;
        if let Some(view) = &memory.host_view {
            let padded_size = size.next_multiple_of(alignment(device.description()));
            view.bind(offset..offset + size, offset + padded_size);
        }
        Ok(())
    }

    /// Part of the resource, as in [`Span::slice`]. It is empty while no memory is bound.
    pub(crate) fn span(&self, offset: u64, size: u64) -> Span {
        self.span
            .get()
            .map(|span| span.slice(offset, size))
            .unwrap_or_default()
    }

    /// The checker's tokens: one dies with the resource, and one with its memory.
    pub(crate) fn tokens(&self) -> Box<[Weak<()>]> {
        self.life
            .token()
            .into_iter()
            .chain(self.memory_token.get().cloned())
            .collect()
    }
}

/// The start of a buffer must do as the start of any descriptor.
fn alignment(description: &Description) -> u64 {
    let limits = description.limits();
    ALIGNMENT
        .max(limits.min_storage_buffer_offset_alignment)
        .max(limits.min_uniform_buffer_offset_alignment)
        .max(limits.min_texel_buffer_offset_alignment)
}

/// The memory for a resource of `size` bytes.
pub(crate) fn requirements(
    device: &Device,
    size: u64,
    resource: Resource,
) -> vk::MemoryRequirements {
    let description = device.description();
    let alignment = match resource {
        Resource::Sparse => SPARSE_BLOCK,
        Resource::Linear | Resource::Tiled => alignment(description),
    };
    let size = size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
    vk::MemoryRequirements {
        size,
        alignment,
        memory_type_bits: description.memory_type_bits(resource),
    }
}

/// Gives `requirements`, with the structures chained to them.
pub(crate) fn describe_requirements(
    requirements: vk::MemoryRequirements,
    out: &mut Output<vk::MemoryRequirements2>,
) {
    out.edit(|out| out.memory_requirements = requirements);
    out.edit_next::<vk::MemoryDedicatedRequirements>(|dedicated| {
        dedicated.prefers_dedicated_allocation = vk::FALSE;
        dedicated.requires_dedicated_allocation = vk::FALSE;
    });
}

/// Tries every one of several binds, tells each that asks how it went, and gives the first failure.
pub(crate) fn bind_each<T: vk::TaggedStructure>(
    infos: &[Valid<T>],
    bind: impl Fn(&Valid<T>) -> Result,
) -> Result {
    let mut outcome = Ok(());
    for info in infos {
        let result = bind(info);
        if let Some(status) = info.next::<vk::BindMemoryStatusKHR>() {
            status.set_result(match &result {
                Ok(()) => vk::Result::SUCCESS,
                Err(error) => error.code,
            });
        }
        outcome = outcome.and(result);
    }
    outcome
}
