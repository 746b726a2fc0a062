//! Recording the commands that take device addresses in place of buffers. Each finds its bytes, and
//! is then recorded as its older form is. An empty range has no memory, so nothing is recorded for it.

use hornito_registry::vk;

use super::addresses::unstrided;
use super::region_copy::{Direction, RegionCopy};
use super::{CommandBuffer, Transfer, compute, condition, query, transfer};
use crate::abi::{Count, Shared, Unused, Valid};
use crate::error::Result;
use crate::objects::query_pool::QueryPool;

type Flags = Unused<vk::AddressCommandFlagsKHR>;

pub(crate) fn copy(commands: &CommandBuffer, info: &Valid<vk::CopyDeviceMemoryInfoKHR>) -> Result {
    let mut addresses = commands.addresses(Transfer::COPY_MEMORY.name);
    let regions = info.p_regions()?.iter();
    regions
        .filter(|region| region.src_range.size > 0)
        .try_for_each(|region| {
            let size = region.src_range.size;
            let source = addresses.start_of(region.src_range, size)?;
            let target = addresses.start_of(region.dst_range, size)?;
            transfer::record_copy(commands, &Transfer::COPY_MEMORY, source, target)
        })
}

fn copy_with_image(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyDeviceMemoryImageInfoKHR>,
    transfer: &'static Transfer,
    direction: Direction,
) -> Result {
    let image = info.image().get()?;
    let mut addresses = commands.addresses(transfer.name);
    for given in info.p_regions()? {
        let region = vk::BufferImageCopy2 {
            buffer_row_length: given.address_row_length,
            buffer_image_height: given.address_image_height,
            image_subresource: given.image_subresource,
            image_offset: given.image_offset,
            image_extent: given.image_extent,
            ..Default::default()
        };
        let bytes = |size| addresses.start_of(given.address_range, size);
        for copy in RegionCopy::each(image, &region, direction, bytes)? {
            copy.record(commands, transfer)?;
        }
    }
    Ok(())
}

pub(crate) fn copy_to_image(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyDeviceMemoryImageInfoKHR>,
) -> Result {
    copy_with_image(
        commands,
        info,
        &Transfer::MEMORY_TO_IMAGE,
        Direction::ToImage,
    )
}

pub(crate) fn copy_from_image(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyDeviceMemoryImageInfoKHR>,
) -> Result {
    copy_with_image(
        commands,
        info,
        &Transfer::IMAGE_TO_MEMORY,
        Direction::FromImage,
    )
}

pub(crate) fn update(
    commands: &CommandBuffer,
    range: &Valid<vk::DeviceAddressRangeKHR>,
    _: Flags,
    _: Count<u64>,
    data: &[u8],
) -> Result {
    if data.is_empty() {
        return Ok(());
    }
    let update = &Transfer::UPDATE_MEMORY;
    let target = commands
        .addresses(update.name)
        .start_of(**range, data.len() as u64)?;
    transfer::record_update(commands, update, target, data)
}

pub(crate) fn fill(
    commands: &CommandBuffer,
    range: &Valid<vk::DeviceAddressRangeKHR>,
    _: Flags,
    word: u32,
) -> Result {
    if range.size == 0 {
        return Ok(());
    }
    let fill = &Transfer::FILL_MEMORY;
    let target = commands
        .addresses(fill.name)
        .span(range.address, range.size)?;
    transfer::record_fill(commands, fill, target, "memory", word)
}

pub(crate) fn copy_results(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    first: u32,
    count: u32,
    range: &Valid<vk::StridedDeviceAddressRangeKHR>,
    _: Flags,
    flags: vk::QueryResultFlags,
) -> Result {
    let copy = &Transfer::RESULTS_TO_MEMORY;
    let queries = pool.range(first, count)?;
    if queries.is_empty() {
        return Ok(());
    }
    let size = pool.reach(count, range.stride, flags);
    let target = commands
        .addresses(copy.name)
        .start_of(unstrided(**range), size)?;
    query::record_copy(commands, copy, pool, queries, target, range.stride, flags)
}

pub(crate) fn dispatch_indirect(
    commands: &CommandBuffer,
    info: &Valid<vk::DispatchIndirect2InfoKHR>,
) -> Result {
    let size = size_of::<vk::DispatchIndirectCommand>() as u64;
    let mut addresses = commands.addresses("vkCmdDispatchIndirect2KHR");
    compute::record_indirect(commands, addresses.start_of(info.address_range, size)?)
}

pub(crate) fn begin_condition(
    commands: &CommandBuffer,
    info: &Valid<vk::ConditionalRenderingBeginInfo2EXT>,
) -> Result {
    let mut addresses = commands.addresses("vkCmdBeginConditionalRendering2EXT");
    let predicate = addresses.start_of(info.address_range, condition::PREDICATE_BYTES)?;
    condition::record_begin(commands, predicate, info.flags)
}
