//! Command pools.

use ash::vk;

use super::CommandBuffer;
use crate::abi::{Allocator, Children, Count, New, OutArray, Parent, Valid, field, object};
use crate::device::Device;
use crate::error::Result;

pub(crate) struct CommandPool(Children<CommandBuffer>);

object!(CommandPool, vk::CommandPool);

pub(crate) fn create(
    _: &Device,
    _: &Valid<vk::CommandPoolCreateInfo>,
    allocator: Allocator,
    pool: New<CommandPool>,
) -> Result {
    pool.create(allocator, CommandPool(Children::new(allocator)))
}

pub(crate) fn reset(_: &Device, pool: &CommandPool, flags: Valid<vk::CommandPoolResetFlags>) {
    pool.0.for_each(|commands| {
        commands.reset(flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES))
    });
}

pub(crate) fn allocate_buffers(
    device: &Device,
    info: &Valid<vk::CommandBufferAllocateInfo>,
    handles: OutArray<vk::CommandBuffer>,
) -> Result {
    // SAFETY: this is the array's length.
    let handles = unsafe { handles.nulled(info.command_buffer_count as usize) };
    let pool = field!(info.command_pool).get()?;
    pool.0.allocate(handles, |_| {
        Ok(CommandBuffer::new(info.level, device.messengers().clone()))
    })
}

pub(crate) fn free_buffers(
    _: &Device,
    pool: &CommandPool,
    _: Count,
    buffers: &[Valid<vk::CommandBuffer>],
) {
    pool.0.free(buffers);
}
