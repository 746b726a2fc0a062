//! Recording copies, fills and updates of buffers.

use ash::vk;
use hornito_runtime::check::{Finding, Kind};

use super::CommandBuffer;
use super::recording::{Transfer, append};
use crate::abi::{Count, Parent, Shared, Valid, field};
use crate::buffer::{Buffer, bytes_of};
use crate::check;
use crate::error::Result;

fn copy(
    commands: &CommandBuffer,
    source: &Shared<Buffer>,
    from: u64,
    target: &Shared<Buffer>,
    to: u64,
    size: u64,
) -> Result {
    let source = bytes_of(source, from, size)?;
    let target = bytes_of(target, to, size)?;
    commands.record_transfer(&Transfer::COPY_BUFFER, move |_| {
        target.require()?.copy_from(&source.require()?);
        Ok(())
    })
}

pub(crate) fn copy_buffer2(commands: &CommandBuffer, info: &Valid<vk::CopyBufferInfo2>) -> Result {
    let (source, target) = (
        field!(info.src_buffer).get()?,
        field!(info.dst_buffer).get()?,
    );
    let regions = field!(info.p_regions[region_count])?;
    regions.iter().try_for_each(|it| {
        copy(
            commands,
            source,
            it.src_offset,
            target,
            it.dst_offset,
            it.size,
        )
    })
}

pub(crate) fn copy_buffer(
    commands: &CommandBuffer,
    source: &Shared<Buffer>,
    target: &Shared<Buffer>,
    _: Count,
    regions: &[Valid<vk::BufferCopy>],
) -> Result {
    regions.iter().try_for_each(|it| {
        copy(
            commands,
            source,
            it.src_offset,
            target,
            it.dst_offset,
            it.size,
        )
    })
}

pub(crate) fn fill_buffer(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    offset: u64,
    size: u64,
    word: u32,
) -> Result {
    let size = if size == vk::WHOLE_SIZE {
        // The fill must start inside the buffer, and ends with its last whole word.
        bytes_of(buffer, offset, 1)?;
        buffer.span(offset, size).size() / 4 * 4
    } else {
        size
    };
    let target = bytes_of(buffer, offset, size)?;
    // Vulkan forbids this, but apps fill arrays of bytes so, and all that they ask for can be done.
    if !size.is_multiple_of(4) && check::is_on(Kind::Misaligned) {
        let message = format!(
            "a fill of {size} bytes of {buffer} ends in part of a word, which a GPU may leave out"
        );
        let finding = Finding::of_command(Kind::Misaligned, "vkCmdFillBuffer", "recorded", message);
        check::report(commands.messengers(), &finding);
    }
    commands.record_transfer(&Transfer::FILL, move |_| {
        let target = target.require()?;
        target.fill(word);
        target.write(size / 4 * 4, &word.to_ne_bytes());
        Ok(())
    })
}

pub(crate) fn update_buffer(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    offset: u64,
    _: Count<u64>,
    data: &[u8],
) -> Result {
    let target = bytes_of(buffer, offset, data.len() as u64)?;
    let mut copy = Vec::new();
    append(&mut copy, data.iter().copied())?;
    commands.record_transfer(&Transfer::UPDATE, move |_| {
        target.require().map(|target| target.write(0, &copy))
    })
}
