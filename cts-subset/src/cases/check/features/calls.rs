//! Commands, flags and structures whose feature or extension is not enabled.

use ash::Device;
use ash::vk::{self, DescriptorType as Type};

use super::beyond;
use crate::cases::image::objects::sampler;
use crate::harness::{Case, Gpu, Outcome, PipelineOptions, binding, compile};

pub fn cases() -> Vec<Case> {
    let flagged =
        |name, words, flags| beyond(3, name, words, move |gpu| flagged_binding(gpu, flags));
    vec![
        beyond(
            3,
            "command",
            &["vkCmdPipelineBarrier2 needs the feature synchronization2"],
            |gpu| {
                // SAFETY: the commands are being recorded.
                gpu.execute(|commands| unsafe {
                    gpu.device
                        .cmd_pipeline_barrier2(commands, &Default::default())
                })
            },
        ),
        beyond(
            3,
            "queue_command",
            &["vkQueueSubmit2 needs the feature synchronization2"],
            |gpu| {
                // SAFETY: nothing else uses the queue.
                Ok(unsafe { gpu.device.queue_submit2(gpu.queue, &[], vk::Fence::null()) }?)
            },
        ),
        beyond(
            3,
            "address_command",
            &["vkGetBufferDeviceAddress needs the feature bufferDeviceAddress"],
            |gpu| {
                let info = vk::BufferDeviceAddressInfo::default().buffer(gpu.unbound_buffer(64)?);
                // SAFETY: Hornito gives no address for a buffer that has no memory.
                unsafe { gpu.device.get_buffer_device_address(&info) };
                Ok(())
            },
        ),
        beyond(
            0,
            "later_command",
            &["vkTrimCommandPool needs Vulkan 1.1 or the extension VK_KHR_maintenance1"],
            later_command,
        ),
        beyond(
            3,
            "addressed_memory",
            &["bufferDeviceAddress", "vkAllocateMemory"],
            |gpu| {
                let requirements = vk::MemoryRequirements::default()
                    .size(64)
                    .memory_type_bits(1);
                gpu.memory(requirements, vk::MemoryPropertyFlags::empty())
                    .map(drop)
            },
        ),
        beyond(
            3,
            "sparse_buffer",
            &["SPARSE_BINDING needs the feature sparseBinding"],
            |gpu| {
                let info = vk::BufferCreateInfo::default()
                    .flags(vk::BufferCreateFlags::SPARSE_BINDING)
                    .size(1 << 16)
                    .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
                // SAFETY: the structure is complete, and the buffer is new.
                unsafe {
                    gpu.own(
                        gpu.device.create_buffer(&info, None)?,
                        Device::destroy_buffer,
                    )
                };
                Ok(())
            },
        )
        .sparse(),
        beyond(
            3,
            "timeline_semaphore",
            &["timelineSemaphore", "vkCreateSemaphore"],
            |gpu| {
                let mut kind = vk::SemaphoreTypeCreateInfo::default()
                    .semaphore_type(vk::SemaphoreType::TIMELINE);
                let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
                // SAFETY: the structure is complete, and the semaphore is new.
                unsafe {
                    gpu.own(
                        gpu.device.create_semaphore(&info, None)?,
                        Device::destroy_semaphore,
                    )
                };
                Ok(())
            },
        ),
        beyond(3, "statistics", &["pipelineStatisticsQuery"], |gpu| {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::PIPELINE_STATISTICS)
                .pipeline_statistics(vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS)
                .query_count(1);
            // SAFETY: the structure is complete, and the pool is new.
            unsafe {
                gpu.own(
                    gpu.device.create_query_pool(&info, None)?,
                    Device::destroy_query_pool,
                )
            };
            Ok(())
        }),
        beyond(3, "mirror_clamp", &["samplerMirrorClampToEdge"], |gpu| {
            let mode = vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE;
            sampler(gpu, &vk::SamplerCreateInfo::default().address_mode_v(mode)).map(drop)
        }),
        beyond(
            3,
            "null_descriptor",
            &["a null descriptor needs the feature nullDescriptor"],
            |gpu| {
                let null = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
                gpu.buffer_set(&[(Type::STORAGE_BUFFER, null)]).map(drop)
            },
        ),
        beyond(3, "inline_block", &["inlineUniformBlock"], |gpu| {
            gpu.set_layout(&[binding(0, Type::INLINE_UNIFORM_BLOCK, 16)])
                .map(drop)
        }),
        beyond(
            3,
            "pushed_layout",
            &["the extension VK_KHR_push_descriptor"],
            |gpu| {
                let flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
                gpu.set_layout_from(&vk::DescriptorSetLayoutCreateInfo::default().flags(flags))
                    .map(drop)
            },
        ),
        flagged(
            "partially_bound",
            &["descriptorBindingPartiallyBound"],
            vk::DescriptorBindingFlags::PARTIALLY_BOUND,
        ),
        flagged(
            "update_after_bind",
            &["descriptorBindingStorageBufferUpdateAfterBind"],
            vk::DescriptorBindingFlags::UPDATE_AFTER_BIND,
        ),
        beyond(
            3,
            "pipeline_flag",
            &["pipelineCreationCacheControl"],
            |gpu| {
                let options = PipelineOptions {
                    flags: vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE,
                    ..PipelineOptions::default()
                };
                gpu.pipeline(&compile::glsl("void main() {}")?, &[], &options)
                    .map(drop)
            },
        ),
    ]
}

fn flagged_binding(gpu: &Gpu, flags: vk::DescriptorBindingFlags) -> Outcome {
    let bindings = [binding(0, Type::STORAGE_BUFFER, 2)];
    let flags = [flags];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
        .bindings(&bindings);
    gpu.set_layout_from(&info.push_next(&mut flags)).map(drop)
}

/// Calls the driver itself, since the loader passes on no command that the device hides.
fn later_command(gpu: &Gpu) -> Outcome {
    let (pool, _) = gpu.command_buffer(0, vk::CommandBufferLevel::PRIMARY)?;
    // SAFETY: the library is the driver, which is loaded already. It exports the look-up, and gives
    // every command with the type that Vulkan says.
    unsafe {
        let library = libloading::Library::new(gpu.library_path()?)
            .map_err(Box::<dyn std::error::Error>::from)?;
        let look_up = library
            .get::<vk::PFN_vkGetInstanceProcAddr>(b"vk_icdGetInstanceProcAddr")
            .map_err(Box::<dyn std::error::Error>::from)?;
        let entry = ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: *look_up,
        });
        let instance = entry.create_instance(&Default::default(), None)?;
        let trim = look_up(instance.handle(), c"vkTrimCommandPool".as_ptr());
        let trim: vk::PFN_vkTrimCommandPool =
            std::mem::transmute(trim.expect("a command of Vulkan 1.1"));
        trim(gpu.device.handle(), pool, Default::default());
        instance.destroy_instance(None);
    }
    Ok(())
}
