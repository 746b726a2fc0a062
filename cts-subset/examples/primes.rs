//! An ordinary Vulkan compute program: it counts primes with `primes.comp`, and checks the count
//! with a sieve.
//!
//! With no argument it uses the first device of the system's Vulkan loader. Given the path of a
//! driver's library, it opens that itself, so it also runs where no loader is installed.

use std::error::Error;
use std::io::Cursor;
use std::time::Instant;

use ash::vk;

const LOADER: &str = if cfg!(windows) {
    "vulkan-1.dll"
} else {
    "libvulkan.so.1"
};
const LIMIT: u32 = 1 << 20;
const WORKGROUP_SIZE: u32 = 256;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let (path, symbol) = match std::env::args_os().nth(1) {
        Some(driver) => (driver, "vk_icdGetInstanceProcAddr"),
        None => (LOADER.into(), "vkGetInstanceProcAddr"),
    };
    let application = vk::ApplicationInfo::default()
        .application_name(c"primes")
        .api_version(vk::API_VERSION_1_1);
    // SAFETY: the library implements Vulkan, and outlives the instance, which outlives all that is
    // made from it.
    let count = unsafe {
        let library = libloading::Library::new(path)?;
        let entry = ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: *library.get(symbol.as_bytes())?,
        });
        let instance = entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )?;
        let count = count_on_first_device(&instance)?;
        instance.destroy_instance(None);
        count
    };
    let expected = count_with_sieve();
    if count != expected {
        return Err(format!("the device counted {count} primes, but there are {expected}").into());
    }
    println!("{count} primes below {LIMIT}, which is correct");
    Ok(())
}

fn count_on_first_device(instance: &ash::Instance) -> Result<u32> {
    // SAFETY: every handle is made here, and is destroyed after the device has finished with it.
    unsafe {
        let physical = *instance
            .enumerate_physical_devices()?
            .first()
            .ok_or("there is no Vulkan device")?;
        let properties = instance.get_physical_device_properties(physical);
        println!(
            "device: {}",
            properties.device_name_as_c_str()?.to_string_lossy()
        );

        let families = instance.get_physical_device_queue_family_properties(physical);
        let family = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family = family.ok_or("the device cannot compute")? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let device = instance.create_device(
            physical,
            &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
            None,
        )?;

        // One word that the shader counts in and the host can read.
        let info = vk::BufferCreateInfo::default()
            .size(4)
            .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let types = instance
            .get_physical_device_memory_properties(physical)
            .memory_types;
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let index = (0..32).find(|&i| {
            needs.memory_type_bits >> i & 1 == 1
                && types[i as usize].property_flags.contains(visible)
        });
        let info = vk::MemoryAllocateInfo::default()
            .memory_type_index(index.ok_or("no memory is visible to the host")?);
        let memory = device.allocate_memory(&info.allocation_size(needs.size), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let counter = device
            .map_memory(memory, 0, 4, vk::MemoryMapFlags::empty())?
            .cast::<u32>();

        counter.write(0);
        let start = Instant::now();
        run_shader(&device, family, buffer)?;
        println!("compiled and ran the shader in {:.0?}", start.elapsed());
        let count = counter.read();

        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        device.destroy_device(None);
        Ok(count)
    }
}

/// Runs one invocation for each number below the limit, with `buffer` at binding 0, and waits for
/// them.
fn run_shader(device: &ash::Device, family: u32, buffer: vk::Buffer) -> Result<()> {
    let code = ash::util::read_spv(&mut Cursor::new(include_bytes!("primes.spv")))?;
    let storage = vk::DescriptorType::STORAGE_BUFFER;
    let stage = vk::ShaderStageFlags::COMPUTE;
    // SAFETY: `buffer` is bound to memory. The other handles are made here, and destroyed after the
    // queue is idle.
    unsafe {
        // The pipeline.
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(storage)
            .descriptor_count(1)
            .stage_flags(stage)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts),
            None,
        )?;
        let module = device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
        let shader = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main");
        let infos = [vk::ComputePipelineCreateInfo::default()
            .stage(shader)
            .layout(layout)];
        let pipeline = device
            .create_compute_pipelines(vk::PipelineCache::null(), &infos, None)
            .map_err(|(_, error)| error)?[0];

        // The descriptor set.
        let sizes = [vk::DescriptorPoolSize {
            ty: storage,
            descriptor_count: 1,
        }];
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let set_pool = device.create_descriptor_pool(&info, None)?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(set_pool)
            .set_layouts(&set_layouts);
        let sets = device.allocate_descriptor_sets(&info)?;
        let whole = [vk::DescriptorBufferInfo {
            buffer,
            offset: 0,
            range: vk::WHOLE_SIZE,
        }];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(sets[0])
            .descriptor_type(storage)
            .buffer_info(&whole);
        device.update_descriptor_sets(&[write], &[]);

        // The commands.
        let pool = device.create_command_pool(
            &vk::CommandPoolCreateInfo::default().queue_family_index(family),
            None,
        )?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?[0];
        device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        device.cmd_bind_descriptor_sets(
            commands,
            vk::PipelineBindPoint::COMPUTE,
            layout,
            0,
            &sets,
            &[],
        );
        device.cmd_dispatch(commands, LIMIT / WORKGROUP_SIZE, 1, 1);
        let written = vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::SHADER_WRITE);
        let to_host = [written.dst_access_mask(vk::AccessFlags::HOST_READ)];
        let from = vk::PipelineStageFlags::COMPUTE_SHADER;
        let to = vk::PipelineStageFlags::HOST;
        device.cmd_pipeline_barrier(
            commands,
            from,
            to,
            vk::DependencyFlags::empty(),
            &to_host,
            &[],
            &[],
        );
        device.end_command_buffer(commands)?;

        let queue = device.get_device_queue(family, 0);
        device.queue_submit(
            queue,
            &[vk::SubmitInfo::default().command_buffers(&[commands])],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(queue)?;

        device.destroy_command_pool(pool, None);
        device.destroy_descriptor_pool(set_pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(module, None);
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(set_layouts[0], None);
    }
    Ok(())
}

fn count_with_sieve() -> u32 {
    let mut composite = vec![false; LIMIT as usize];
    let mut count = 0;
    for n in 2..composite.len() {
        if !composite[n] {
            count += 1;
            composite
                .iter_mut()
                .step_by(n)
                .for_each(|multiple| *multiple = true);
        }
    }
    count
}
