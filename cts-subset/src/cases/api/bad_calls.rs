//! Calls that an app gets wrong by accident. Each gets an error and one message, or does no harm,
//! and the device lives.

// The rows of the tables share the safety argument of the whole folder.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ptr::{null, null_mut};

use ash::vk::{self, Handle};

use super::{COMPUTE, Log, REFUSED, STORAGE, named};
use crate::harness::{Case, Gpu, Outcome, binding, ensure, ensure_eq, ensure_same};

type Call = unsafe fn(&Gpu, &Log) -> Result<(), vk::Result>;

/// Calls that must fail, each with a word of its message.
const CALLS: &[(&str, &[&str], Call)] = &[
    ("null_create_info", &["BufferCreateInfo"], |gpu, _| unsafe {
        let mut buffer = vk::Buffer::from_raw(1);
        let result =
            (gpu.device.fp_v1_0().create_buffer)(gpu.device.handle(), null(), null(), &mut buffer);
        if buffer.is_null() {
            result.result()
        } else {
            Ok(())
        }
    }),
    ("null_output", &["Fence"], |gpu, _| unsafe {
        (gpu.device.fp_v1_0().create_fence)(
            gpu.device.handle(),
            &Default::default(),
            null(),
            null_mut(),
        )
        .result()
    }),
    ("null_handle", &["device memory"], |gpu, log| unsafe {
        gpu.device
            .bind_buffer_memory(log.buffer.handle, vk::DeviceMemory::null(), 0)
    }),
    ("null_fences", &["Fence"], |gpu, _| unsafe {
        (gpu.device.fp_v1_0().wait_for_fences)(gpu.device.handle(), 1, null(), vk::TRUE, 0).result()
    }),
    (
        "null_pipeline_infos",
        &["ComputePipelineCreateInfo"],
        |gpu, _| unsafe {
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
    ),
    (
        "null_command_buffers",
        &["pCommandBuffers"],
        |gpu, _| unsafe {
            let batch = vk::SubmitInfo {
                command_buffer_count: 1,
                ..Default::default()
            };
            gpu.device
                .queue_submit(gpu.queue, &[batch], vk::Fence::null())
        },
    ),
    ("null_set_layouts", &["pSetLayouts"], |gpu, _| unsafe {
        let info = vk::PipelineLayoutCreateInfo {
            set_layout_count: 1,
            ..Default::default()
        };
        gpu.device.create_pipeline_layout(&info, None).map(drop)
    }),
    ("null_code", &["pCode"], |gpu, _| unsafe {
        gpu.device
            .create_shader_module(
                &vk::ShaderModuleCreateInfo {
                    code_size: 400,
                    ..Default::default()
                },
                None,
            )
            .map(drop)
    }),
    ("unknown_format", &["format"], |gpu, log| unsafe {
        let info = vk::BufferViewCreateInfo::default()
            .buffer(log.buffer.handle)
            .format(vk::Format::from_raw(999));
        gpu.device
            .create_buffer_view(&info.range(vk::WHOLE_SIZE), None)
            .map(drop)
    }),
    (
        "unknown_memory_type",
        &["memory type 31"],
        |gpu, _| unsafe {
            gpu.device
                .allocate_memory(
                    &vk::MemoryAllocateInfo::default()
                        .allocation_size(4)
                        .memory_type_index(31),
                    None,
                )
                .map(drop)
        },
    ),
    (
        "oversized_inline_block",
        &["inline", "4096"],
        |gpu, _| unsafe {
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
    ),
];

type Command = unsafe fn(&Gpu, &Log, vk::CommandBuffer);

/// Commands that must fail their recording.
const COMMANDS: &[(&str, &[&str], Command)] = &[
    (
        "no_pipeline",
        &["no compute pipeline"],
        |gpu, _, commands| unsafe { gpu.device.cmd_dispatch(commands, 1, 1, 1) },
    ),
    (
        "null_pipeline",
        &["pipeline is null"],
        |gpu, _, commands| unsafe {
            gpu.device
                .cmd_bind_pipeline(commands, COMPUTE, vk::Pipeline::null());
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
        },
    ),
    (
        "set_number",
        &["limit of 32"],
        |gpu, log, commands| unsafe {
            gpu.device.cmd_bind_descriptor_sets(
                commands,
                COMPUTE,
                log.pipeline.layout,
                u32::MAX,
                &[log.set],
                &[],
            );
        },
    ),
    (
        "push_constant_range",
        &["limit of 256"],
        |gpu, log, commands| unsafe {
            log.pipeline.push(&gpu.device, commands, 252, &[0u32; 2]);
        },
    ),
    (
        "null_update_data",
        &["data is null"],
        |gpu, log, commands| unsafe {
            (gpu.device.fp_v1_0().cmd_update_buffer)(commands, log.buffer.handle, 0, 4, null());
        },
    ),
    ("draw", &["compute-only"], |gpu, _, commands| unsafe {
        gpu.device.cmd_draw(commands, 3, 1, 0, 0)
    }),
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

/// Shaders find no bytes in it.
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

/// A recording keeps what it names, except for memory, which a shader then finds empty.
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
    let mut cases = named!("bad_input": dispatch_without_its_set, buffer_without_memory, memory_freed_before_its_use);
    cases.push(
        Case::raw(
            "bad_input.unfinished_command_buffer",
            unfinished_command_buffer,
        )
        .with_message(&["has not ended"]),
    );
    cases.extend(CALLS.iter().map(|&(name, words, call)| {
        // SAFETY: the runner gives the case a live, idle device.
        Case::new(format!("bad_input.{name}"), move |gpu| unsafe {
            refused(gpu, call)
        })
        .with_message(words)
    }));
    cases.extend(COMMANDS.iter().map(|&(name, words, command)| {
        // SAFETY: as above.
        Case::new(format!("bad_input.{name}"), move |gpu| unsafe {
            fails_its_recording(gpu, command)
        })
        .with_message(words)
    }));
    cases
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
