//! Recording copies, fills and updates of buffers.

use ash::vk;

use super::CommandBuffer;
use super::recording::append;
use crate::abi::{Count, Parent, Shared, Valid, field};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::memory::Span;

impl CommandBuffer {
    /// The bytes of `buffer` that a command names. Those that are not there are left out, with a warning.
    pub(crate) fn span(&self, buffer: &Shared<Buffer>, offset: u64, size: u64) -> Span {
        let span = buffer.span(offset, size);
        if span.size() < size && size != vk::WHOLE_SIZE {
            let bound = buffer.span(0, vk::WHOLE_SIZE).size();
            self.messengers().warn(&format!(
                "{buffer}: a command names {size} bytes at offset {offset}, but only {bound} are bound to memory; \
                 it is cut short"
            ));
        }
        span
    }
}

fn copy(
    commands: &CommandBuffer,
    source: &Shared<Buffer>,
    from: u64,
    target: &Shared<Buffer>,
    to: u64,
    size: u64,
) -> Result {
    let (source, target) = (commands.span(source, from, size), commands.span(target, to, size));
    commands.record(move |_| {
        if let Some((source, target)) = source.resolve().zip(target.resolve()) {
            target.copy_from(&source);
        }
    })
}

pub(crate) fn copy_buffer2(commands: &CommandBuffer, info: &Valid<vk::CopyBufferInfo2>) -> Result {
    let (source, target) = (field!(info.src_buffer).get()?, field!(info.dst_buffer).get()?);
    let regions = field!(info.p_regions[region_count])?;
    regions.iter().try_for_each(|it| copy(commands, source, it.src_offset, target, it.dst_offset, it.size))
}

pub(crate) fn copy_buffer(
    commands: &CommandBuffer,
    source: &Shared<Buffer>,
    target: &Shared<Buffer>,
    _: Count,
    regions: &[Valid<vk::BufferCopy>],
) -> Result {
    regions.iter().try_for_each(|it| copy(commands, source, it.src_offset, target, it.dst_offset, it.size))
}

pub(crate) fn fill_buffer(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    offset: u64,
    size: u64,
    word: u32,
) -> Result {
    let target = commands.span(buffer, offset, size);
    commands.record(move |_| _ = target.resolve().map(|target| target.fill(word)))
}

pub(crate) fn update_buffer(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    offset: u64,
    _: Count<u64>,
    data: &[u8],
) -> Result {
    let (target, mut copy) = (commands.span(buffer, offset, data.len() as u64), Vec::new());
    append(&mut copy, data.iter().copied().take(target.size() as usize))?;
    commands.record(move |_| _ = target.resolve().map(|target| target.write(0, &copy)))
}
