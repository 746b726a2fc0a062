//! Defects around commands that take their arguments from device memory.

use hornito_registry::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};

use super::{BarrierScope, pair, scope};
use crate::cases::launch::generated::{Generator, Sequence, Style};
use crate::cases::launch::rig::{Rig, command, indirect_copy, range_of};
use crate::harness::{Buffer, Case, Gpu, Outcome};

const UPDATED: BarrierScope = scope(Stage::TRANSFER, Access::TRANSFER_WRITE);
const INDIRECT: BarrierScope = scope(Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ);
const SHADER: BarrierScope = scope(Stage::COMPUTE_SHADER, Access::SHADER_READ);

pub fn cases() -> Vec<Case> {
    vec![
        pair("missing_barrier.predicate", predicate),
        pair("missing_barrier.stream", |gpu, is_bad| {
            stream(gpu, is_bad, false)
        }),
        pair("missing_barrier.sequence_count", |gpu, is_bad| {
            stream(gpu, is_bad, true)
        }),
        pair("missing_barrier.preprocessed", preprocessed),
        pair("missing_barrier.between_sequences", |gpu, is_bad| {
            let rig = storing_rig(gpu)?;
            let style = Style {
                shares_counter: is_bad,
                ..Style::default()
            };

            Generator::new(&rig, style, &[Sequence::PLAIN; 2])?
                .run()
                .map(drop)
        }),
        pair("missing_barrier.indirect_copy", copied_regions),
        pair("missing_barrier.address_range", address_range),
        pair("uninitialized.sequence_count", |gpu, is_bad| {
            unwritten(gpu, is_bad, true)
        }),
        pair("uninitialized.generated_push_constant", |gpu, is_bad| {
            unwritten(gpu, is_bad, false)
        }),
        pair("limit.generated", |gpu, is_bad| {
            let rig = Rig::new(gpu)?;
            let workgroups = if is_bad { u32::MAX } else { 2 };
            let sequence = Sequence {
                workgroups,
                ..Sequence::PLAIN
            };
            Generator::new(&rig, Style::default(), &[sequence])?
                .run()
                .map(drop)
        }),
        pair("out_of_bounds.address_range", |gpu, is_bad| {
            let update = command!(gpu, PFN_vkCmdUpdateMemoryKHR);
            let words = gpu.buffer(&[0u32; 2])?;
            let range = vk::DeviceAddressRangeKHR {
                address: words.address,
                size: if is_bad { 4 } else { 8 },
            };
            // SAFETY: the command buffer is being recorded, and the data fits the buffer.
            gpu.execute(|commands| unsafe {
                update(
                    commands,
                    &range,
                    Default::default(),
                    8,
                    [1u32; 2].as_ptr().cast(),
                )
            })
        }),
        pair("out_of_bounds.indirect_copy", |gpu, is_bad| {
            let source = gpu.buffer(&[0u32; 2])?;
            let target = gpu.buffer(&[0u32; 3])?;
            let regions =
                gpu.buffer(&[source.address, target.address, if is_bad { 12 } else { 8 }])?;
            gpu.execute(indirect_copy(gpu, &regions, 1)?)
        }),
    ]
}

/// Its shader has source lines, and its dispatches conflict if they have the same slot.
fn storing_rig(gpu: &Gpu) -> Outcome<Rig<'_>> {
    let kernel = super::kernel(
        "layout(push_constant) uniform Pushed { uint slot; uint amount; };
        void main() { if (lid == 0) dst[slot] = amount; }",
    )?;
    Rig::with_code(gpu, kernel.words)
}

/// # Safety
/// `commands` is being recorded.
unsafe fn pass(gpu: &Gpu, commands: vk::CommandBuffer, from: BarrierScope, to: BarrierScope) {
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(from.stage)
        .src_access_mask(from.access)
        .dst_stage_mask(to.stage)
        .dst_access_mask(to.access)];
    let info = vk::DependencyInfo::default().memory_barriers(&barriers);
    // SAFETY: the barrier names no resource.
    unsafe { gpu.device.cmd_pipeline_barrier2(commands, &info) };
}

/// Has the device write `buffer` anew, and shows that to `reader` alone before `body`.
fn after_update(
    gpu: &Gpu,
    buffer: &Buffer,
    reader: BarrierScope,
    body: impl FnOnce(vk::CommandBuffer),
) -> Outcome {
    // SAFETY: the command buffer is being recorded, and the data is as long as its buffer.
    gpu.execute(|commands| unsafe {
        gpu.device
            .cmd_update_buffer(commands, buffer.handle, 0, &buffer.read());
        pass(gpu, commands, UPDATED, reader);
        body(commands);
    })
}

fn predicate(gpu: &Gpu, is_bad: bool) -> Outcome {
    let begin = command!(gpu, PFN_vkCmdBeginConditionalRenderingEXT);
    let end = command!(gpu, PFN_vkCmdEndConditionalRenderingEXT);
    let predicate = gpu.buffer(&[1u32])?;
    let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(predicate.handle);
    let right = scope(
        Stage::CONDITIONAL_RENDERING_EXT,
        Access::CONDITIONAL_RENDERING_READ_EXT,
    );
    // SAFETY: the command buffer is being recorded.
    after_update(
        gpu,
        &predicate,
        if is_bad { INDIRECT } else { right },
        |commands| unsafe {
            begin(commands, &info);
            end(commands);
        },
    )
}

/// The device writes the count if `is_count`, and otherwise the sequences.
fn stream(gpu: &Gpu, is_bad: bool, is_count: bool) -> Outcome {
    let rig = Rig::new(gpu)?;
    let mut generator = Generator::new(&rig, Style::default(), &[Sequence::PLAIN; 2])?;
    let count = gpu.buffer(&[2u32])?;
    generator.info.sequence_count_address = count.address;
    let written = if is_count { &count } else { &generator.stream };
    // SAFETY: the command buffer is being recorded.
    after_update(
        gpu,
        written,
        if is_bad { SHADER } else { INDIRECT },
        |commands| unsafe { generator.execute(commands) },
    )
}

fn preprocessed(gpu: &Gpu, is_bad: bool) -> Outcome {
    let rig = Rig::new(gpu)?;
    let style = Style {
        is_explicit: true,
        ..Style::default()
    };
    let generator = Generator::new(&rig, style, &[Sequence::PLAIN])?;
    let preprocessing = |access| scope(Stage::COMMAND_PREPROCESS_NV, access);
    let reader = preprocessing(Access::COMMAND_PREPROCESS_READ_NV);
    // SAFETY: the command buffer is being recorded.
    after_update(gpu, &generator.stream, reader, |commands| unsafe {
        generator.preprocess(commands);
        if !is_bad {
            pass(
                gpu,
                commands,
                preprocessing(Access::COMMAND_PREPROCESS_WRITE_NV),
                INDIRECT,
            );
        }
        generator.execute(commands);
    })
}

fn copied_regions(gpu: &Gpu, is_bad: bool) -> Outcome {
    let words = gpu.buffer(&[0u32; 2])?;
    let regions = gpu.buffer(&[words.address, words.address + 4, 4])?;
    let reader = if is_bad {
        scope(Stage::TRANSFER, Access::TRANSFER_READ)
    } else {
        scope(
            vk::PIPELINE_STAGE_2_COPY_INDIRECT_BIT_KHR,
            Access::INDIRECT_COMMAND_READ,
        )
    };
    after_update(gpu, &regions, reader, indirect_copy(gpu, &regions, 1)?)
}

fn address_range(gpu: &Gpu, is_bad: bool) -> Outcome {
    let fill = command!(gpu, PFN_vkCmdFillMemoryKHR);
    let words = gpu.buffer(&[0u32; 4])?;
    let barrier = vk::MemoryRangeBarrierKHR {
        src_stage_mask: UPDATED.stage,
        src_access_mask: UPDATED.access,
        dst_stage_mask: UPDATED.stage,
        dst_access_mask: UPDATED.access,
        address_range: range_of(&words, if is_bad { 8 } else { 4 }),
        ..Default::default()
    };
    let ranges = vk::MemoryRangeBarriersInfoKHR {
        memory_range_barrier_count: 1,
        p_memory_range_barriers: &barrier,
        ..Default::default()
    };
    let info = vk::DependencyInfo {
        p_next: (&raw const ranges).cast(),
        ..Default::default()
    };
    // SAFETY: the command buffer is being recorded, and each range is within the buffer.
    gpu.execute(|commands| unsafe {
        fill(commands, &range_of(&words, 0), Default::default(), 1);
        gpu.device.cmd_pipeline_barrier2(commands, &info);
        fill(commands, &range_of(&words, 4), Default::default(), 2);
    })
}

/// The device writes one sequence and then its count. It leaves out the count if `is_count`, and
/// otherwise the amount.
fn unwritten(gpu: &Gpu, is_bad: bool, is_count: bool) -> Outcome {
    let rig = storing_rig(gpu)?;
    let mut generator = Generator::new(&rig, Style::default(), &[Sequence::PLAIN])?;
    let (buffer, _) = super::commands::unmapped(gpu)?;
    let words = [&Sequence::PLAIN.words()[..], &[1]].concat();
    let left_out = is_bad.then_some(if is_count { words.len() - 1 } else { 1 });
    let query = vk::BufferDeviceAddressInfo::default().buffer(buffer);
    // SAFETY: the buffer is bound to memory, and has room for the words.
    unsafe {
        generator.info.indirect_address = gpu.device.get_buffer_device_address(&query);
        generator.info.sequence_count_address =
            generator.info.indirect_address + generator.stream.size;
        gpu.execute(|commands| {
            for position in (0..words.len()).filter(|&it| Some(it) != left_out) {
                gpu.device.cmd_fill_buffer(
                    commands,
                    buffer,
                    position as u64 * 4,
                    4,
                    words[position],
                );
            }
        })?;
    }
    generator.run().map(drop)
}
