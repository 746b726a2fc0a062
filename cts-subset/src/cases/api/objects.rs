//! Query pools, private data, debug utils, and the order in which objects may be destroyed.

use std::sync::Mutex;

use ash::vk::{self, QueryResultFlags};
use ash::{Device, ext};

use super::{APPEND, Log, STORAGE, named};
use crate::harness::{Case, Gpu, Outcome, PipelineOptions, binding, compile, ensure, ensure_eq};

pub unsafe fn query_pool(gpu: &Gpu, info: vk::QueryPoolCreateInfo<'_>) -> Outcome<vk::QueryPool> {
    let pool = gpu.own(
        gpu.device.create_query_pool(&info, None)?,
        Device::destroy_query_pool,
    );
    gpu.device.reset_query_pool(pool, 0, info.query_count);
    Ok(pool)
}

unsafe fn timestamps_rise_and_are_copied(gpu: &Gpu) -> Outcome {
    let pool = query_pool(
        gpu,
        vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2),
    )?;
    let log = Log::new(gpu)?;
    let copy = gpu.buffer(&[7u64; 6])?;
    let flags = QueryResultFlags::TYPE_64 | QueryResultFlags::WAIT;
    gpu.execute(|commands| {
        gpu.device
            .cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
        log.append(gpu, commands, 1);
        gpu.device
            .cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1);
        gpu.device.cmd_copy_query_pool_results(
            commands,
            pool,
            0,
            2,
            copy.handle,
            0,
            24,
            flags | QueryResultFlags::WITH_AVAILABILITY,
        );
    })?;
    let mut times = [0u64; 2];
    gpu.device
        .get_query_pool_results(pool, 0, &mut times, flags)?;
    ensure!(times[0] < times[1], "the timestamps are {times:?}");
    ensure_eq!(copy.read::<u64>(), [times[0], 1, 7, times[1], 1, 7]);
    Ok(())
}

unsafe fn reset_query_is_not_ready(gpu: &Gpu) -> Outcome {
    let pool = query_pool(
        gpu,
        vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(1),
    )?;
    gpu.execute(|commands| {
        gpu.device
            .cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0)
    })?;
    gpu.execute(|commands| gpu.device.cmd_reset_query_pool(commands, pool, 0, 1))?;
    let mut results = [[7u32; 2]];
    let result = gpu.device.get_query_pool_results(
        pool,
        0,
        &mut results,
        QueryResultFlags::WITH_AVAILABILITY,
    );
    ensure_eq!((result, results), (Err(vk::Result::NOT_READY), [[7, 0]]));
    Ok(())
}

unsafe fn statistics_count_invocations(gpu: &Gpu) -> Outcome {
    gpu.require("pipeline_statistics_query")?;
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::PIPELINE_STATISTICS)
        .query_count(1);
    let pool = query_pool(
        gpu,
        info.pipeline_statistics(vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS),
    )?;
    let log = Log::new(gpu)?;
    gpu.execute(|commands| {
        log.append(gpu, commands, 1);
        gpu.device
            .cmd_begin_query(commands, pool, 0, Default::default());
        gpu.device.cmd_dispatch(commands, 3, 1, 1);
        gpu.device.cmd_end_query(commands, pool, 0);
    })?;
    let mut count = [0u32];
    gpu.device
        .get_query_pool_results(pool, 0, &mut count, QueryResultFlags::WAIT)?;
    ensure_eq!(count, [3]);
    Ok(())
}

unsafe fn private_data_is_per_object_and_slot(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let slot = || {
        device
            .create_private_data_slot(&Default::default(), None)
            .map(|slot| gpu.own(slot, Device::destroy_private_data_slot))
    };
    let slots = [slot()?, slot()?];
    let buffers = [gpu.unbound_buffer(4)?, gpu.unbound_buffer(4)?];
    device.set_private_data(buffers[0], slots[0], 1)?;
    device.set_private_data(buffers[1], slots[1], 2)?;
    device.set_private_data(buffers[1], slots[1], u64::MAX)?;
    device.set_private_data(device.handle(), slots[0], 4)?;
    ensure_eq!(
        buffers.map(|buffer| slots.map(|slot| device.get_private_data(buffer, slot))),
        [[1, 0], [0, u64::MAX]]
    );
    ensure_eq!(device.get_private_data(device.handle(), slots[0]), 4);
    Ok(())
}

unsafe fn names_and_labels_change_no_result(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let debug = ext::debug_utils::Device::new(&gpu.instance, &gpu.device);
    debug.set_debug_utils_object_name(
        &vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(log.pipeline.handle)
            .object_name(c"append"),
    )?;
    let label = vk::DebugUtilsLabelEXT::default().label_name(c"work");
    debug.queue_begin_debug_utils_label(gpu.queue, &label);
    gpu.execute(|commands| {
        debug.cmd_begin_debug_utils_label(commands, &label);
        log.append(gpu, commands, 5);
        debug.cmd_insert_debug_utils_label(commands, &label);
        debug.cmd_end_debug_utils_label(commands);
    })?;
    debug.queue_end_debug_utils_label(gpu.queue);
    ensure_eq!(log.digits(), 5);
    Ok(())
}

/// A messenger that adds general errors to `messages`.
pub fn error_messenger(messages: &Mutex<Vec<String>>) -> vk::DebugUtilsMessengerCreateInfoEXT<'_> {
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(Gpu::collect_message))
        .user_data(std::ptr::from_ref(messages).cast_mut().cast())
}

/// The general errors that a messenger gets while `body` runs.
pub unsafe fn errors_during(
    gpu: &Gpu,
    body: impl FnOnce(&ext::debug_utils::Instance),
) -> Outcome<Vec<String>> {
    let messages = Mutex::new(Vec::new());
    let debug = ext::debug_utils::Instance::new(gpu.entry(), &gpu.instance);
    let messenger = debug.create_debug_utils_messenger(&error_messenger(&messages), None)?;
    body(&debug);
    debug.destroy_debug_utils_messenger(messenger, None);
    Ok(messages.into_inner().unwrap())
}

unsafe fn messenger_filters_by_severity(gpu: &Gpu) -> Outcome {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let messages = errors_during(gpu, |debug| {
        for (severity, text) in [(Severity::INFO, c"quiet"), (Severity::ERROR, c"loud")] {
            let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message(text);
            debug.submit_debug_utils_message(
                severity,
                vk::DebugUtilsMessageTypeFlagsEXT::GENERAL,
                &data,
            );
        }
    })?;
    ensure_eq!(messages, ["loud"]);
    Ok(())
}

unsafe fn null_handles_may_be_destroyed(gpu: &Gpu) -> Outcome {
    macro_rules! destroy {
        ($($command:ident)*) => { $(gpu.device.$command(Default::default(), None);)* };
    }
    destroy!(
        free_memory destroy_buffer destroy_buffer_view destroy_image destroy_image_view
        destroy_sampler destroy_fence destroy_semaphore destroy_event destroy_query_pool
        destroy_shader_module destroy_pipeline destroy_pipeline_cache destroy_pipeline_layout
        destroy_descriptor_set_layout destroy_descriptor_pool destroy_descriptor_update_template
        destroy_command_pool destroy_private_data_slot
    );
    Log::new(gpu)?.check_runs(gpu)
}

/// Every case destroys a pipeline's module at once. This one also destroys its layouts and its
/// cache. It leaves an unused set behind, which is freed with its pool after its layout has gone.
unsafe fn what_a_pipeline_was_made_from_may_be_destroyed(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let mut log = Log::new(gpu)?;
    let bindings = [binding(0, STORAGE, 1)];
    let sets = [device.create_descriptor_set_layout(
        &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
        None,
    )?];
    let size = gpu.properties.limits.max_push_constants_size;
    let push = [vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::COMPUTE,
        offset: 0,
        size,
    }];
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&sets)
        .push_constant_ranges(&push);
    let layout = device.create_pipeline_layout(&info, None)?;
    let cache = device.create_pipeline_cache(&Default::default(), None)?;
    let words = compile::glsl(APPEND)?;
    let options = PipelineOptions {
        cache,
        ..Default::default()
    };
    log.pipeline.handle = gpu.try_pipeline(
        &vk::ShaderModuleCreateInfo::default().code(&words),
        layout,
        &options,
    )?;
    gpu.set(sets[0])?;
    device.destroy_descriptor_set_layout(sets[0], None);
    device.destroy_pipeline_layout(layout, None);
    device.destroy_pipeline_cache(cache, None);
    log.check_runs(gpu)
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.query":
        timestamps_rise_and_are_copied,
        reset_query_is_not_ready,
        statistics_count_invocations,
    );
    cases.extend(
        named!("api.debug": names_and_labels_change_no_result, messenger_filters_by_severity),
    );
    cases.extend(named!("api.object":
        private_data_is_per_object_and_slot,
        null_handles_may_be_destroyed,
        what_a_pipeline_was_made_from_may_be_destroyed,
    ));
    cases
}
