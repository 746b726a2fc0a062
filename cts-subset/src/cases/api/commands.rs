//! Command buffers, dispatches and transfers.

use ash::vk::{self, CommandBufferLevel};

use super::{APPEND, Log, STORAGE, named};
use crate::harness::{
    Case, Gpu, Outcome, PipelineOptions, barrier, compile, ensure_eq, ensure_same,
};

unsafe fn dispatch_with_base(gpu: &Gpu) -> Outcome {
    let options = PipelineOptions {
        flags: vk::PipelineCreateFlags::DISPATCH_BASE,
        ..Default::default()
    };
    let log = Log::with(gpu, &compile::glsl(APPEND)?, &options)?;
    gpu.execute(|commands| {
        log.bind(gpu, commands, 7);
        gpu.device.cmd_dispatch_base(commands, 1, 5, 6, 2, 1, 1);
    })?;
    ensure_same(&log.buffer.read::<u32>(), &[0, 7, 7, 0])
}

unsafe fn indirect_counts_are_read_at_execution(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let counts = gpu.buffer(&[4u32, 0, 1, 1])?;
    gpu.execute(|commands| {
        gpu.device.cmd_fill_buffer(commands, counts.handle, 4, 4, 3);
        barrier(&gpu.device, commands);
        log.bind(gpu, commands, 7);
        gpu.device.cmd_dispatch_indirect(commands, counts.handle, 4);
    })?;
    ensure_same(&log.buffer.read::<u32>(), &[7, 7, 7, 0])
}

unsafe fn empty_dispatch_does_nothing(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let counts = gpu.buffer(&[1u32, 0, 1])?;
    gpu.execute(|commands| {
        log.bind(gpu, commands, 7);
        gpu.device.cmd_dispatch(commands, 0, 1, 1);
        gpu.device.cmd_dispatch(commands, 1, 1, 0);
        gpu.device.cmd_dispatch_indirect(commands, counts.handle, 0);
    })?;
    ensure_same(&log.buffer.read::<u32>(), &[0; 4])
}

unsafe fn push_constants_update_in_part(gpu: &Gpu) -> Outcome {
    let count = gpu.properties.limits.max_push_constants_size / 4;
    let source = format!(
        "layout(binding = 0) buffer Out {{ uint dst[]; }}; layout(push_constant) uniform Push {{ uint words[{count}];
        }};
        void main() {{ dst[wid] = words[wid]; }}"
    );
    let mut words: Vec<u32> = (1..=count).collect();
    let dst = gpu.buffer(&vec![0u32; count as usize])?;
    let (layout, set) = gpu.buffer_set(&[(STORAGE, dst.whole())])?;
    let pipeline = gpu.pipeline(&compile::glsl(&source)?, &[layout], &Default::default())?;
    gpu.execute(|commands| {
        pipeline.push(&gpu.device, commands, 0, &words);
        pipeline.bind(&gpu.device, commands, &[set]);
        pipeline.push(&gpu.device, commands, 8, &[77u32]);
        gpu.device.cmd_dispatch(commands, count, 1, 1);
        pipeline.push(&gpu.device, commands, 0, &[99u32]);
    })?;
    words[2] = 77;
    ensure_same(&dst.read(), &words)
}

unsafe fn copy_regions_in_both_forms(gpu: &Gpu) -> Outcome {
    let src = gpu.buffer(b"abcdefghij")?;
    let dst = gpu.buffer(b"............")?;
    gpu.execute(|commands| {
        let regions = [(1, 0, 3), (9, 4, 1)].map(|(src_offset, dst_offset, size)| vk::BufferCopy {
            src_offset,
            dst_offset,
            size,
        });
        gpu.device
            .cmd_copy_buffer(commands, src.handle, dst.handle, &regions);
        barrier(&gpu.device, commands);
        let regions = [vk::BufferCopy2::default().dst_offset(6).size(5)];
        let info = vk::CopyBufferInfo2::default()
            .src_buffer(dst.handle)
            .dst_buffer(dst.handle)
            .regions(&regions);
        gpu.device.cmd_copy_buffer2(commands, &info);
    })?;
    ensure_same(&dst.read(), b"bcd.j.bcd.j.")
}

unsafe fn fill_stops_at_the_last_whole_word(gpu: &Gpu) -> Outcome {
    let buffer = gpu.buffer(b"..................")?;
    gpu.execute(|commands| {
        gpu.device
            .cmd_fill_buffer(commands, buffer.handle, 0, 4, u32::from_ne_bytes(*b"abcd"));
        gpu.device.cmd_fill_buffer(
            commands,
            buffer.handle,
            8,
            vk::WHOLE_SIZE,
            u32::from_ne_bytes(*b"wxyz"),
        );
    })?;
    ensure_same(&buffer.read(), b"abcd....wxyzwxyz..")
}

unsafe fn update_copies_its_data_when_recorded(gpu: &Gpu) -> Outcome {
    let buffer = gpu.buffer(&[0u8; 65544])?;
    let mut data = vec![5u8; 65536];
    gpu.execute(|commands| {
        gpu.device
            .cmd_update_buffer(commands, buffer.handle, 4, &data);
        data.fill(6);
    })?;
    ensure_same(
        &buffer.read::<u8>(),
        &[&[0; 4][..], &[5; 65536], &[0; 4]].concat(),
    )
}

unsafe fn barriers_order_dispatches_in_both_forms(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let stage = vk::PipelineStageFlags2::COMPUTE_SHADER;
    let buffer = vk::BufferMemoryBarrier2::default()
        .buffer(log.buffer.handle)
        .size(vk::WHOLE_SIZE);
    let buffer = buffer
        .src_stage_mask(stage)
        .src_access_mask(vk::AccessFlags2::SHADER_WRITE)
        .dst_stage_mask(stage);
    let buffers =
        [buffer.dst_access_mask(vk::AccessFlags2::SHADER_READ | vk::AccessFlags2::SHADER_WRITE)];
    gpu.execute(|commands| {
        log.append(gpu, commands, 1);
        barrier(&gpu.device, commands);
        log.append(gpu, commands, 2);
        gpu.device.cmd_pipeline_barrier2(
            commands,
            &vk::DependencyInfo::default().buffer_memory_barriers(&buffers),
        );
        log.append(gpu, commands, 3);
    })?;
    ensure_eq!(log.digits(), 123);
    Ok(())
}

unsafe fn secondary_buffers_run_in_place(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let secondary = |digit| -> Outcome<_> {
        let (_, secondary) = gpu.command_buffer(0, CommandBufferLevel::SECONDARY)?;
        gpu.record_into(secondary, |commands| log.append(gpu, commands, digit))?;
        Ok(secondary)
    };
    let two = secondary(2)?;
    let three = secondary(3)?;
    gpu.execute(|commands| {
        log.append(gpu, commands, 1);
        gpu.device
            .cmd_execute_commands(commands, &[two, three, two]);
        log.append(gpu, commands, 4);
    })?;
    ensure_eq!(log.digits(), 12324);
    Ok(())
}

unsafe fn buffer_is_resubmitted_and_rerecorded(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let (pool, commands) = gpu.command_buffer(0, CommandBufferLevel::PRIMARY)?;
    for digit in 1..=4 {
        match digit {
            2 => gpu
                .device
                .reset_command_buffer(commands, vk::CommandBufferResetFlags::RELEASE_RESOURCES)?,
            3 => gpu.device.reset_command_pool(pool, Default::default())?,
            _ => gpu.device.trim_command_pool(pool, Default::default()),
        }
        gpu.record_into(commands, |commands| log.append(gpu, commands, digit))?;
        gpu.wait(gpu.submit(&[commands, commands])?)?;
    }
    gpu.device
        .free_command_buffers(pool, &[commands, vk::CommandBuffer::null()]);
    ensure_eq!(log.digits(), 11223344);
    Ok(())
}

pub fn cases() -> Vec<Case> {
    named!("api.command":
        dispatch_with_base,
        indirect_counts_are_read_at_execution,
        empty_dispatch_does_nothing,
        push_constants_update_in_part,
        copy_regions_in_both_forms,
        fill_stops_at_the_last_whole_word,
        update_copies_its_data_when_recorded,
        barriers_order_dispatches_in_both_forms,
        secondary_buffers_run_in_place,
        buffer_is_resubmitted_and_rerecorded,
    )
}
