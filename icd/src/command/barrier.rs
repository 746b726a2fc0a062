//! Pipeline barriers. Commands run one after another, so only the check for missing barriers has a use for them.

use ash::vk;
use ash::vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use hornito_runtime::check::{Dependency, Kind, Stages};

use super::CommandBuffer;
use super::recording::Command;
use crate::abi::{Count, Unused, Valid, field};
use crate::check;
use crate::error::Result;
use crate::memory::Span;

impl CommandBuffer {
    /// Records a barrier for `span`, or for all memory.
    pub(crate) fn record_barrier(&self, dependency: Dependency, span: Option<Span>) -> Result {
        if check::is_on(Kind::MissingBarrier) { self.push(Command::Barrier(dependency, span)) } else { Ok(()) }
    }
}

/// The stages that a mask names.
fn named(mask: Stage) -> Stages {
    let transfers = Stage::ALL_TRANSFER | Stage::COPY | Stage::BLIT | Stage::RESOLVE | Stage::CLEAR;
    let table = [
        (Stage::ALL_COMMANDS, Stages::all()),
        (transfers, Stages::TRANSFER),
        (Stage::DRAW_INDIRECT | Stage::ALL_GRAPHICS, Stages::INDIRECT),
        (Stage::COMPUTE_SHADER, Stages::COMPUTE),
    ];
    table.into_iter().filter(|row| mask.intersects(row.0)).map(|row| row.1).collect()
}

/// The stages of `mask` whose kind of access is in `access`. `kinds` has those of transfers, counts and shaders.
fn accessing(mask: Stage, access: Access, any: Access, kinds: [Access; 3]) -> Stages {
    let rows = [Stages::TRANSFER, Stages::INDIRECT, Stages::COMPUTE].into_iter().zip(kinds);
    named(mask) & rows.filter(|row| access.intersects(any | row.1)).map(|row| row.0).collect()
}

fn dependency(source: (Stage, Access), target: (Stage, Access)) -> Dependency {
    let (mut waits_for, mut blocks) = (named(source.0), named(target.0));
    // A wait takes in the stages that come logically earlier or later.
    waits_for.set(Stages::INDIRECT, waits_for.intersects(Stages::INDIRECT | Stages::COMPUTE));
    blocks.set(Stages::COMPUTE, blocks.intersects(Stages::INDIRECT | Stages::COMPUTE));
    let writes = [Access::TRANSFER_WRITE, Access::NONE, Access::SHADER_WRITE | Access::SHADER_STORAGE_WRITE];
    let by_shaders = Access::SHADER_READ | Access::SHADER_STORAGE_READ | Access::SHADER_SAMPLED_READ;
    let reads = [Access::TRANSFER_READ, Access::INDIRECT_COMMAND_READ, by_shaders | Access::UNIFORM_READ];
    Dependency {
        waits_for: if source.0.contains(Stage::BOTTOM_OF_PIPE) { Stages::all() } else { waits_for },
        flushes: accessing(source.0, source.1, Access::MEMORY_WRITE, writes),
        blocks: if target.0.contains(Stage::TOP_OF_PIPE) { Stages::all() } else { blocks },
        shows: accessing(target.0, target.1, Access::MEMORY_READ, reads),
    }
}

fn buffer_span(buffer: &Valid<vk::Buffer>, offset: u64, size: u64) -> Option<Span> {
    Some(buffer.optional().map(|buffer| buffer.span(offset, size)).unwrap_or_default())
}

fn image_span(image: &Valid<vk::Image>) -> Option<Span> {
    Some(image.optional().map(|image| image.span()).unwrap_or_default())
}

pub(crate) fn pipeline_barrier(
    commands: &CommandBuffer,
    source: vk::PipelineStageFlags,
    target: vk::PipelineStageFlags,
    _: Unused<vk::DependencyFlags>,
    _: Count,
    global: &[Valid<vk::MemoryBarrier>],
    _: Count,
    buffers: &[Valid<vk::BufferMemoryBarrier>],
    _: Count,
    images: &[Valid<vk::ImageMemoryBarrier>],
) -> Result {
    if !check::is_on(Kind::MissingBarrier) {
        return Ok(());
    }
    let widen = |stages: vk::PipelineStageFlags, access: vk::AccessFlags| {
        (Stage::from_raw(stages.as_raw().into()), Access::from_raw(access.as_raw().into()))
    };
    let record = |from, to, span| commands.record_barrier(dependency(widen(source, from), widen(target, to)), span);
    global.iter().try_for_each(|it| record(it.src_access_mask, it.dst_access_mask, None))?;
    for it in buffers {
        record(it.src_access_mask, it.dst_access_mask, buffer_span(field!(it.buffer), it.offset, it.size))?;
    }
    images.iter().try_for_each(|it| record(it.src_access_mask, it.dst_access_mask, image_span(field!(it.image))))?;
    if global.len() + buffers.len() + images.len() == 0 {
        record(vk::AccessFlags::NONE, vk::AccessFlags::NONE, None)?;
    }
    Ok(())
}

pub(crate) fn pipeline_barrier2(commands: &CommandBuffer, info: &Valid<vk::DependencyInfo>) -> Result {
    if !check::is_on(Kind::MissingBarrier) {
        return Ok(());
    }
    macro_rules! scopes {
        ($it:ident) => {
            dependency(($it.src_stage_mask, $it.src_access_mask), ($it.dst_stage_mask, $it.dst_access_mask))
        };
    }
    for it in field!(info.p_memory_barriers[memory_barrier_count])? {
        commands.record_barrier(scopes!(it), None)?;
    }
    for it in field!(info.p_buffer_memory_barriers[buffer_memory_barrier_count])? {
        commands.record_barrier(scopes!(it), buffer_span(field!(it.buffer), it.offset, it.size))?;
    }
    for it in field!(info.p_image_memory_barriers[image_memory_barrier_count])? {
        commands.record_barrier(scopes!(it), image_span(field!(it.image)))?;
    }
    Ok(())
}
