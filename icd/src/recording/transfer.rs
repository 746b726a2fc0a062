//! Recording copies, fills and updates of buffers.

use std::fmt::Display;

use ash::vk;
use hornito_runtime::check::{Finding, Kind};
use hornito_tools::policy;

use super::CommandBuffer;
use super::command::{Transfer, append};
use crate::abi::{Count, Parent, Shared, Valid};
use crate::error::Result;
use crate::objects::buffer::{Buffer, bytes_of};
use crate::objects::memory::Span;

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
    record_copy(commands, &Transfer::COPY_BUFFER, source, target)
}

pub(super) fn record_copy(
    commands: &CommandBuffer,
    transfer: &'static Transfer,
    source: Span,
    target: Span,
) -> Result {
    commands.name_ends(Some(&source), &target)?;
    commands.record_transfer(transfer, move |_| {
        target.require()?.copy_from(&source.require()?);
        Ok(())
    })
}

pub(crate) fn copy_buffer2(commands: &CommandBuffer, info: &Valid<vk::CopyBufferInfo2>) -> Result {
    let source = info.src_buffer().get()?;
    let target = info.dst_buffer().get()?;
    let regions = info.p_regions()?;
    regions.iter().try_for_each(|region| {
        copy(
            commands,
            source,
            region.src_offset,
            target,
            region.dst_offset,
            region.size,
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
    regions.iter().try_for_each(|region| {
        copy(
            commands,
            source,
            region.src_offset,
            target,
            region.dst_offset,
            region.size,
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
    record_fill(commands, &Transfer::FILL, target, buffer, word)
}

/// A finding says that `target` is part of `whole`.
pub(super) fn record_fill(
    commands: &CommandBuffer,
    transfer: &'static Transfer,
    target: Span,
    whole: impl Display,
    word: u32,
) -> Result {
    let size = target.size();
    // Vulkan forbids this, but apps fill arrays of bytes so, and all that they ask for can be done.
    if !size.is_multiple_of(4) && policy::is_on(Kind::Misaligned) {
        let message = format!(
            "a fill of {size} bytes of {whole} ends in part of a word, which a GPU may leave out"
        );
        let finding = Finding::of_command(Kind::Misaligned, transfer.name, "recorded", message);
        policy::report(commands.messengers(), &finding);
    }
    commands.name_ends(None, &target)?;
    commands.record_transfer(transfer, move |_| {
        let target = target.require()?;
        target.fill(word);
        // The bytes after the last whole word, if there are any.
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
    record_update(commands, &Transfer::UPDATE, target, data)
}

pub(super) fn record_update(
    commands: &CommandBuffer,
    transfer: &'static Transfer,
    target: Span,
    data: &[u8],
) -> Result {
    if let Some(audit) = commands.audit() {
        audit.buffer_update(transfer.name, data.len());
    }
    let mut copy = Vec::new();
    append(&mut copy, data.iter().copied())?;
    commands.name_ends(None, &target)?;
    commands.record_transfer(transfer, move |_| {
        target.require().map(|target| target.write(0, &copy))
    })
}
