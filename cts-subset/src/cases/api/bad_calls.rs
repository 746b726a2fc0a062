//! Calls that an app gets wrong by accident. Each must give an error and one message, or else do no
//! harm. The device must still work afterwards.

// The rows of the tables share the safety argument of the whole folder.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ptr::{null, null_mut};

use ash::vk::{self, Handle};

use super::{COMPUTE, Log, Mistake, REFUSED, STORAGE, named};
use crate::harness::{Case, Gpu, Outcome, binding, ensure, ensure_eq, ensure_same};

type Call = unsafe fn(&Gpu, &Log) -> Result<(), vk::Result>;

/// Calls that must fail.
const CALLS: &[Mistake<Call>] = &[
    Mistake {
        name: "null_create_info",
        words: &["BufferCreateInfo"],
        body: |gpu, _| unsafe {
            let mut buffer = vk::Buffer::from_raw(1);
            let result = (gpu.device.fp_v1_0().create_buffer)(
                gpu.device.handle(),
                null(),
                null(),
                &mut buffer,
            );
            if buffer.is_null() {
                result.result()
            } else {
                Ok(())
            }
        },
    },
    Mistake {
        name: "null_output",
        words: &["Fence"],
        body: |gpu, _| unsafe {
            (gpu.device.fp_v1_0().create_fence)(
                gpu.device.handle(),
                &Default::default(),
                null(),
                null_mut(),
            )
            .result()
        },
    },
    Mistake {
        name: "null_handle",
        words: &["device memory"],
        body: |gpu, log| unsafe {
            gpu.device
                .bind_buffer_memory(log.buffer.handle, vk::DeviceMemory::null(), 0)
        },
    },
    Mistake {
        name: "null_fences",
        words: &["Fence"],
        body: |gpu, _| unsafe {
            (gpu.device.fp_v1_0().wait_for_fences)(gpu.device.handle(), 1, null(), vk::TRUE, 0)
                .result()
        },
    },
    Mistake {
        name: "null_pipeline_infos",
        words: &["ComputePipelineCreateInfo"],
        body: |gpu, _| unsafe {
            let create = gpu.device.fp_v1_0().create_compute_pipelines;
            let mut pipeline = vk::Pipeline::from_raw(1);
            let result = create(
                gpu.device.handle(),
                Default::default(),
                1,
                null(),
                null(),
                &mut pipeline,
            );
            if pipeline.is_null() {
                result.result()
            } else {
                Ok(())
            }
        },
    },
    Mistake {
        name: "null_command_buffers",
        words: &["pCommandBuffers"],
        body: |gpu, _| unsafe {
            let batch = vk::SubmitInfo {
                command_buffer_count: 1,
                ..Default::default()
            };
            gpu.device
                .queue_submit(gpu.queue, &[batch], vk::Fence::null())
        },
    },
    Mistake {
        name: "null_set_layouts",
        words: &["pSetLayouts"],
        body: |gpu, _| unsafe {
            let info = vk::PipelineLayoutCreateInfo {
                set_layout_count: 1,
                ..Default::default()
            };
            gpu.device.create_pipeline_layout(&info, None).map(drop)
        },
    },
    Mistake {
        name: "null_code",
        words: &["pCode"],
        body: |gpu, _| unsafe {
            gpu.device
                .create_shader_module(
                    &vk::ShaderModuleCreateInfo {
                        code_size: 400,
                        ..Default::default()
                    },
                    None,
                )
                .map(drop)
        },
    },
    Mistake {
        name: "unknown_format",
        words: &["format"],
        body: |gpu, log| unsafe {
            let info = vk::BufferViewCreateInfo::default()
                .buffer(log.buffer.handle)
                .format(vk::Format::from_raw(999));
            gpu.device
                .create_buffer_view(&info.range(vk::WHOLE_SIZE), None)
                .map(drop)
        },
    },
    Mistake {
        name: "unknown_memory_type",
        words: &["memory type 31"],
        body: |gpu, _| unsafe {
            gpu.device
                .allocate_memory(
                    &vk::MemoryAllocateInfo::default()
                        .allocation_size(4)
                        .memory_type_index(31),
                    None,
                )
                .map(drop)
        },
    },
    Mistake {
        name: "oversized_inline_block",
        words: &["inline", "4096"],
        body: |gpu, _| unsafe {
            let bindings = [binding(
                0,
                vk::DescriptorType::INLINE_UNIFORM_BLOCK,
                1 << 30,
            )];
            gpu.device
                .create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
                .map(drop)
        },
    },
];

type Command = unsafe fn(&Gpu, &Log, vk::CommandBuffer);

/// Commands that must fail their recording.
const COMMANDS: &[Mistake<Command>] = &[
    Mistake {
        name: "no_pipeline",
        words: &["no compute pipeline"],
        body: |gpu, _, commands| unsafe { gpu.device.cmd_dispatch(commands, 1, 1, 1) },
    },
    Mistake {
        name: "null_pipeline",
        words: &["pipeline is null"],
        body: |gpu, _, commands| unsafe {
            gpu.device
                .cmd_bind_pipeline(commands, COMPUTE, vk::Pipeline::null());
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
        },
    },
    Mistake {
        name: "set_number",
        words: &["limit of 32"],
        body: |gpu, log, commands| unsafe {
            gpu.device.cmd_bind_descriptor_sets(
                commands,
                COMPUTE,
                log.pipeline.layout,
                u32::MAX,
                &[log.set],
                &[],
            );
        },
    },
    Mistake {
        name: "push_constant_range",
        words: &["limit of 256"],
        body: |gpu, log, commands| unsafe {
            log.pipeline.push(&gpu.device, commands, 252, &[0u32; 2]);
        },
    },
    Mistake {
        name: "null_update_data",
        words: &["data is null"],
        body: |gpu, log, commands| unsafe {
            (gpu.device.fp_v1_0().cmd_update_buffer)(commands, log.buffer.handle, 0, 4, null());
        },
    },
    Mistake {
        name: "draw",
        words: &["compute-only"],
        body: |gpu, _, commands| unsafe { gpu.device.cmd_draw(commands, 3, 1, 0, 0) },
    },
];

unsafe fn refused(gpu: &Gpu, call: Call) -> Outcome {
    let log = Log::new(gpu)?;
    ensure_eq!(call(gpu, &log), Err(REFUSED));
    log.check_runs(gpu)
}

unsafe fn fails_its_recording(gpu: &Gpu, command: Command) -> Outcome {
    let log = Log::new(gpu)?;
    let (_, commands) = gpu.command_buffer(0, Default::default())?;
    gpu.device
        .begin_command_buffer(commands, &Default::default())?;
    command(gpu, &log, commands);
    ensure_eq!(gpu.device.end_command_buffer(commands), Err(REFUSED));
    log.check_runs(gpu)
}

unsafe fn unfinished_command_buffer(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let (_, commands) = gpu.command_buffer(0, Default::default())?;
    gpu.device
        .begin_command_buffer(commands, &Default::default())?;
    log.append(gpu, commands, 1);
    ensure!(gpu.submit(&[commands]).is_err(), "it was submitted");
    log.check_runs(gpu)
}

unsafe fn dispatch_without_its_set(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    gpu.dispatch(log.pipeline, &[], &[1], [4, 1, 1])?;
    ensure_same(&log.buffer.read(), &[0u32; 4])?;
    log.check_runs(gpu)
}

/// To a shader, a buffer with no memory has no bytes.
unsafe fn buffer_without_memory(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let unbound = gpu.unbound_buffer(16)?;
    let (_, set) = gpu.buffer_set(&[(
        STORAGE,
        vk::DescriptorBufferInfo::default()
            .buffer(unbound)
            .range(16),
    )])?;
    gpu.dispatch(log.pipeline, &[set], &[1], [4, 1, 1])?;
    log.check_runs(gpu)
}

/// A command buffer keeps the objects that it names alive, but not their memory. To a shader, a
/// buffer whose memory was freed has no bytes.
unsafe fn memory_freed_before_its_use(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let log = Log::new(gpu)?;
    let buffer = gpu.unbound_buffer(16)?;
    let memory =
        device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(64), None)?;
    device.bind_buffer_memory(buffer, memory, 0)?;
    gpu.write_set(
        log.set,
        0,
        STORAGE,
        &[vk::DescriptorBufferInfo::default().buffer(buffer).range(16)],
    );
    let commands = log.appending(gpu, 1)?;
    device.free_memory(memory, None);
    gpu.wait(gpu.submit(&[commands])?)?;
    ensure_same(&log.buffer.read(), &[0u32; 4])
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("bad_input":
        dispatch_without_its_set,
        buffer_without_memory,
        memory_freed_before_its_use,
    );
    cases.push(
        Case::raw(
            "bad_input.unfinished_command_buffer",
            unfinished_command_buffer,
        )
        .with_message(&["has not ended"]),
    );
    cases.extend(CALLS.iter().map(|&Mistake { name, words, body }| {
        // SAFETY: the runner gives the case a live, idle device.
        Case::new(format!("bad_input.{name}"), move |gpu| unsafe {
            refused(gpu, body)
        })
        .with_message(words)
    }));
    cases.extend(COMMANDS.iter().map(|&Mistake { name, words, body }| {
        // SAFETY: the runner gives the case a live, idle device.
        Case::new(format!("bad_input.{name}"), move |gpu| unsafe {
            fails_its_recording(gpu, body)
        })
        .with_message(words)
    }));
    cases
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
