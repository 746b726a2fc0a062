//! When the system refuses memory, the command fails with the right error, and the driver works
//! once there is more.
//!
//! Nothing of a case may allocate while memory is short, so some commands are called without ash's
//! wrappers.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use ash::{Device, vk};

use super::host::{busy_kernel, on_thread};
use super::objects::errors_during;
use super::{APPEND, Log, STORAGE, directly, named};
use crate::harness::{
    Case, Gpu, Kernel, Outcome, Stop, binding, compile, ensure, ensure_eq, ensure_same,
};

const NO_HOST_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
const MANY: usize = 1 << 20;

/// Takes every free block that `malloc` has. The blocks form a linked list, whose head is returned.
unsafe fn hoard() -> *mut c_void {
    let mut list = null_mut();
    for size in (11..27)
        .rev()
        .map(|power| 1 << power)
        .chain((8..1100).rev().step_by(8))
    {
        while let Some(block) = std::hint::black_box(libc::malloc(size))
            .cast::<*mut c_void>()
            .as_mut()
        {
            *block = list;
            list = std::ptr::from_mut(block).cast();
        }
    }
    list
}

/// Runs `body` while the process can get only `spare` more bytes.
///
/// It runs on a new thread, which the driver has not seen before and whose stack need not grow.
unsafe fn with_spare<T: Send>(spare: u64, body: impl FnOnce() -> T + Send) -> Outcome<T> {
    on_thread(4 << 20, || {
        let mut usual = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        ensure_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut usual), 0);
        let limit =
            |rlim_cur| libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur, ..usual });
        let size = crate::harness::system::status("VmSize")? << 10;
        ensure_eq!(limit(size), 0);
        // QEMU accepts the limit and ignores it. Hoarding would then take the machine's memory.
        let mut actual = usual;
        ensure_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut actual), 0);
        if actual.rlim_cur != size {
            return Err(Stop::Skipped("this system cannot limit memory".into()));
        }
        let mut list = hoard();
        limit(size + spare);
        let result = body();
        limit(usual.rlim_cur);
        while !list.is_null() {
            let next = list.cast::<*mut c_void>().read();
            libc::free(std::mem::replace(&mut list, next));
        }
        Ok(result)
    })
}

unsafe fn allocate_command_buffers(
    gpu: &Gpu,
    pool: vk::CommandPool,
    out: &mut [vk::CommandBuffer],
) -> vk::Result {
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(pool)
        .command_buffer_count(out.len() as u32);
    (gpu.device.fp_v1_0().allocate_command_buffers)(gpu.device.handle(), &info, out.as_mut_ptr())
}

unsafe fn allocate_set(
    gpu: &Gpu,
    pool: vk::DescriptorPool,
    layout: vk::DescriptorSetLayout,
) -> vk::Result {
    let layouts = [layout];
    let info = vk::DescriptorSetAllocateInfo::default()
        .descriptor_pool(pool)
        .set_layouts(&layouts);
    (gpu.device.fp_v1_0().allocate_descriptor_sets)(
        gpu.device.handle(),
        &info,
        &mut Default::default(),
    )
}

/// With not a byte left, each command that keeps memory fails, time after time, and the others
/// work.
unsafe fn none_at_all(gpu: &Gpu) -> Outcome {
    directly(gpu, |gpu| {
        let device = &gpu.device;
        let log = Log::new(gpu)?;
        let words = compile::glsl(APPEND)?;
        let recorded = log.appending(gpu, 1)?;
        let (pool, commands) = gpu.command_buffer(0, Default::default())?;
        let sets = gpu.descriptor_pool(Default::default())?;
        let signaled = gpu.fence(vk::FenceCreateFlags::SIGNALED)?;
        let unsignaled = gpu.fence(Default::default())?;
        let code = vk::ShaderModuleCreateInfo::default().code(&words);
        let module = gpu.own(
            device.create_shader_module(&code, None)?,
            Device::destroy_shader_module,
        );
        let pipeline = log.pipeline;
        let set_layout = log.set_layout;
        let buffer = log.buffer.handle;
        let each_command = || {
            let code = vk::ShaderModuleCreateInfo::default().code(&words);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(pipeline.layout);
            let create_pipelines = device.fp_v1_0().create_compute_pipelines;
            let image = vk::ImageCreateInfo::default()
                .format(vk::Format::R32_UINT)
                .samples(vk::SampleCountFlags::TYPE_1);
            let image = image
                .extent(vk::Extent3D {
                    width: 4,
                    height: 4,
                    depth: 1,
                })
                .mip_levels(1)
                .array_layers(1);
            [
                gpu.entry()
                    .create_instance(&Default::default(), None)
                    .map(drop),
                gpu.instance
                    .create_device(gpu.physical, &Default::default(), None)
                    .map(drop),
                device
                    .create_buffer(&vk::BufferCreateInfo::default().size(4), None)
                    .map(drop),
                device.create_image(&image, None).map(drop),
                device.create_sampler(&Default::default(), None).map(drop),
                device.create_fence(&Default::default(), None).map(drop),
                device
                    .create_query_pool(&vk::QueryPoolCreateInfo::default().query_count(1), None)
                    .map(drop),
                device.create_shader_module(&code, None).map(drop),
                create_pipelines(
                    device.handle(),
                    Default::default(),
                    1,
                    &info,
                    null(),
                    &mut Default::default(),
                )
                .result(),
                device
                    .create_descriptor_pool(&Default::default(), None)
                    .map(drop),
                allocate_set(gpu, sets, set_layout).result(),
                device
                    .create_command_pool(&Default::default(), None)
                    .map(drop),
                allocate_command_buffers(gpu, pool, &mut [Default::default()]).result(),
                device
                    .begin_command_buffer(commands, &Default::default())
                    .and_then(|()| {
                        device.cmd_fill_buffer(commands, buffer, 0, 4, 0);
                        device.end_command_buffer(commands)
                    }),
                device.queue_submit(
                    gpu.queue,
                    &[vk::SubmitInfo::default().command_buffers(&[recorded])],
                    Default::default(),
                ),
            ]
        };
        let (unexpected, others) = with_spare(0, || {
            let unexpected = (0..50)
                .map(|_| each_command())
                .find(|results| results.iter().any(|&result| result != Err(NO_HOST_MEMORY)));
            let wait = |fence| device.wait_for_fences(&[fence], true, 2_000_000);
            (
                unexpected,
                [
                    wait(signaled),
                    wait(unsignaled),
                    device.reset_command_pool(pool, Default::default()),
                ],
            )
        })?;
        ensure_eq!(
            (unexpected, others),
            (None, [Ok(()), Err(vk::Result::TIMEOUT), Ok(())])
        );
        log.check_runs(gpu)
    })
}

/// With 8 MiB to spare, `call` must give `code`.
unsafe fn refused(
    gpu: &Gpu,
    code: vk::Result,
    call: impl FnOnce() -> Result<(), vk::Result> + Send,
) -> Outcome {
    ensure_eq!(with_spare(8 << 20, call)?, Err(code));
    Log::new(gpu)?.check_runs(gpu)
}

unsafe fn device_memory(gpu: &Gpu) -> Outcome {
    let allocate = || {
        gpu.device.allocate_memory(
            &vk::MemoryAllocateInfo::default().allocation_size(1 << 30),
            None,
        )
    };
    refused(gpu, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, || {
        allocate().map(drop)
    })
}

unsafe fn queue_thread(gpu: &Gpu) -> Outcome {
    refused(gpu, NO_HOST_MEMORY, || {
        gpu.device.queue_submit(gpu.queue, &[], vk::Fence::null())
    })
}

/// Each event is small, but nothing limits their number.
unsafe fn many_objects(gpu: &Gpu) -> Outcome {
    refused(gpu, NO_HOST_MEMORY, || {
        (0..MANY).try_for_each(|_| gpu.device.create_event(&Default::default(), None).map(drop))
    })
}

unsafe fn many_command_buffers(gpu: &Gpu) -> Outcome {
    let (pool, first) = gpu.command_buffer(0, Default::default())?;
    let mut all = Vec::new();
    all.resize(MANY / 16, first);
    refused(gpu, NO_HOST_MEMORY, || {
        allocate_command_buffers(gpu, pool, &mut all).result()
    })?;
    ensure!(
        all.iter()
            .all(|&handle| handle == vk::CommandBuffer::null()),
        "a handle is not null"
    );
    Ok(())
}

unsafe fn query_pool(gpu: &Gpu) -> Outcome {
    let create = || {
        gpu.device.create_query_pool(
            &vk::QueryPoolCreateInfo::default().query_count(1 << 24),
            None,
        )
    };
    refused(gpu, NO_HOST_MEMORY, || create().map(drop))
}

unsafe fn descriptor_set(gpu: &Gpu) -> Outcome {
    let layout = gpu.set_layout(&[binding(0, STORAGE, MANY as u32)])?;
    let sizes = [vk::DescriptorPoolSize {
        ty: STORAGE,
        descriptor_count: 2 * MANY as u32,
    }];
    let info = vk::DescriptorPoolCreateInfo::default()
        .max_sets(2)
        .pool_sizes(&sizes);
    let pool = gpu.device.create_descriptor_pool(&info, None)?;
    let pool = gpu.own(pool, ash::Device::destroy_descriptor_pool);
    refused(gpu, NO_HOST_MEMORY, || {
        allocate_set(gpu, pool, layout).result()
    })
}

unsafe fn descriptor_set_layout(gpu: &Gpu) -> Outcome {
    let bindings: Vec<_> = (0..MANY as u32)
        .map(|number| binding(number, STORAGE, 1))
        .collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    refused(gpu, NO_HOST_MEMORY, || {
        gpu.device
            .create_descriptor_set_layout(&info, None)
            .map(drop)
    })
}

unsafe fn update_template(gpu: &Gpu) -> Outcome {
    let entries = vec![Default::default(); 2 * MANY];
    let info =
        vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
    refused(gpu, NO_HOST_MEMORY, || {
        gpu.device
            .create_descriptor_update_template(&info, None)
            .map(drop)
    })
}

unsafe fn shader_module(gpu: &Gpu) -> Outcome {
    let mut words = compile::glsl(APPEND)?;
    let nop = 1 << 16;
    words.splice(5..5, std::iter::repeat_n(nop, 4 * MANY));
    let info = vk::ShaderModuleCreateInfo::default().code(&words);
    refused(gpu, NO_HOST_MEMORY, || {
        gpu.device.create_shader_module(&info, None).map(drop)
    })
}

unsafe fn submission(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    log.check_runs(gpu)?;
    let commands = vec![log.appending(gpu, 1)?; 4 * MANY];
    let batch = vk::SubmitInfo::default().command_buffers(&commands);
    refused(gpu, NO_HOST_MEMORY, || {
        gpu.device
            .queue_submit(gpu.queue, &[batch], vk::Fence::null())
    })?;
    ensure_eq!(log.digits(), 42);
    Ok(())
}

/// Records `command` so many times. The buffer can be used again afterwards.
unsafe fn recording(
    gpu: &Gpu,
    count: usize,
    command: impl Fn(vk::CommandBuffer, vk::Buffer) + Sync,
) -> Outcome {
    let log = Log::new(gpu)?;
    let (_, commands) = gpu.command_buffer(0, Default::default())?;
    let buffer = gpu.buffer(&[0u8; 1 << 16])?.handle;
    gpu.device
        .begin_command_buffer(commands, &Default::default())?;
    log.bind(gpu, commands, 1);
    refused(gpu, NO_HOST_MEMORY, || {
        (0..count).for_each(|_| command(commands, buffer));
        gpu.device.end_command_buffer(commands)
    })?;
    gpu.record_into(commands, |commands| log.append(gpu, commands, 5))?;
    gpu.wait(gpu.submit(&[commands])?)?;
    ensure_eq!(log.digits(), 5);
    Ok(())
}

unsafe fn recorded_dispatches(gpu: &Gpu) -> Outcome {
    recording(gpu, MANY, |commands, _| {
        gpu.device.cmd_dispatch(commands, 1, 1, 1)
    })
}

unsafe fn recorded_updates(gpu: &Gpu) -> Outcome {
    recording(gpu, 1000, |commands, buffer| {
        gpu.device
            .cmd_update_buffer(commands, buffer, 0, &[1; 1 << 16])
    })
}

unsafe fn private_memory(gpu: &Gpu) -> Outcome {
    let source = "void main() { uint big[200000]; big[src[0]] = gid; dst[gid] = big[src[1]]; }";
    let kernel = Kernel::glsl(1024, source)?;
    let buffer = gpu.buffer(&[0u32; 1024])?;
    busy_kernel(gpu, 1)?;
    let whole = buffer.whole();
    let outcome = with_spare(128 << 20, || kernel.dispatch(gpu, &[(STORAGE, whole); 2]))?;
    ensure!(
        matches!(&outcome, Err(Stop::Failed(why)) if why.contains("DEVICE_LOST")),
        "the dispatch gave {outcome:?}"
    );
    ensure_same(&buffer.read::<u32>(), &[0; 1024])
}

/// The allocation fits, but not the 64 MiB of bits that tell which of its bytes are written.
unsafe fn shadow_of_written_bytes(gpu: &Gpu) -> Outcome {
    const SIZE: u64 = 512 << 20;
    let log = Log::new(gpu)?;
    let buffer = gpu.unbound_buffer(16)?;
    let info = vk::MemoryAllocateInfo::default().allocation_size(SIZE);
    let memory = with_spare(SIZE + (32 << 20), || {
        gpu.device.allocate_memory(&info, None)
    })??;
    gpu.device
        .bind_buffer_memory(buffer, gpu.own(memory, Device::free_memory), 0)?;
    gpu.write_set(
        log.set,
        0,
        STORAGE,
        &[vk::DescriptorBufferInfo::default().buffer(buffer).range(16)],
    );
    let mut outcome = Ok(());
    let messages = errors_during(gpu, |_| {
        outcome = gpu.execute(|commands| log.append(gpu, commands, 1))
    })?;
    let is_told =
        messages.len() == 1 && messages[0].starts_with("Hornito: unchecked: unwritten bytes");
    ensure!(is_told, "the messages are {messages:?}");
    outcome
}

pub fn cases() -> Vec<Case> {
    let host = named!("host.out_of_memory":
        queue_thread,
        many_objects,
        many_command_buffers,
        query_pool,
        descriptor_set,
        descriptor_set_layout,
        update_template,
        shader_module,
        submission,
        recorded_dispatches,
        recorded_updates,
    );
    let device = named!("host.out_of_memory": device_memory, private_memory);
    let host = host
        .into_iter()
        .map(|case| case.with_message(&["out of host memory"]));
    let device = device
        .into_iter()
        .map(|case| case.with_message(&["out of memory"]));
    let shadow = Case::raw(
        "host.out_of_memory.shadow_of_written_bytes",
        shadow_of_written_bytes,
    );
    host.chain(device)
        .chain([shadow.with_setting("HORNITO_CHECK", "uninitialized")])
        .chain(named!("host.out_of_memory": none_at_all))
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
