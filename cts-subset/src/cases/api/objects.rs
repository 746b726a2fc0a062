//! Query pools, private data, debug utils and allocation callbacks.

use std::alloc::Layout;
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Mutex;

use ash::vk::{self, QueryResultFlags};
use ash::{Device, ext};

use super::{Log, named};
use crate::harness::{Case, Gpu, Outcome, ensure, ensure_eq};

unsafe fn query_pool(gpu: &Gpu, info: vk::QueryPoolCreateInfo<'_>) -> Outcome<vk::QueryPool> {
    let pool = gpu.own(gpu.device.create_query_pool(&info, None)?, Device::destroy_query_pool);
    gpu.device.reset_query_pool(pool, 0, info.query_count);
    Ok(pool)
}

unsafe fn timestamps_rise_and_are_copied(gpu: &Gpu) -> Outcome {
    let pool = query_pool(gpu, vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2))?;
    let (log, copy, flags) =
        (Log::new(gpu)?, gpu.buffer(&[7u64; 6])?, QueryResultFlags::TYPE_64 | QueryResultFlags::WAIT);
    gpu.execute(|commands| {
        gpu.device.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
        log.append(gpu, commands, 1);
        gpu.device.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1);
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
    gpu.device.get_query_pool_results(pool, 0, &mut times, flags)?;
    ensure!(times[0] < times[1], "the timestamps are {times:?}");
    ensure_eq!(copy.read::<u64>(), [times[0], 1, 7, times[1], 1, 7]);
    Ok(())
}

unsafe fn reset_query_is_not_ready(gpu: &Gpu) -> Outcome {
    let pool = query_pool(gpu, vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1))?;
    gpu.execute(|commands| gpu.device.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0))?;
    gpu.execute(|commands| gpu.device.cmd_reset_query_pool(commands, pool, 0, 1))?;
    let mut results = [[7u32; 2]];
    let result = gpu.device.get_query_pool_results(pool, 0, &mut results, QueryResultFlags::WITH_AVAILABILITY);
    ensure_eq!((result, results), (Err(vk::Result::NOT_READY), [[7, 0]]));
    Ok(())
}

unsafe fn statistics_count_invocations(gpu: &Gpu) -> Outcome {
    gpu.require("pipeline_statistics_query")?;
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::PIPELINE_STATISTICS).query_count(1);
    let pool = query_pool(gpu, info.pipeline_statistics(vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS))?;
    let log = Log::new(gpu)?;
    gpu.execute(|commands| {
        log.append(gpu, commands, 1);
        gpu.device.cmd_begin_query(commands, pool, 0, Default::default());
        gpu.device.cmd_dispatch(commands, 3, 1, 1);
        gpu.device.cmd_end_query(commands, pool, 0);
    })?;
    let mut count = [0u32];
    gpu.device.get_query_pool_results(pool, 0, &mut count, QueryResultFlags::WAIT)?;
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
    let (slots, buffers) = ([slot()?, slot()?], [gpu.unbound_buffer(4)?, gpu.unbound_buffer(4)?]);
    device.set_private_data(buffers[0], slots[0], 1)?;
    device.set_private_data(buffers[1], slots[1], 2)?;
    device.set_private_data(buffers[1], slots[1], u64::MAX)?;
    device.set_private_data(device.handle(), slots[0], 4)?;
    ensure_eq!(buffers.map(|buffer| slots.map(|slot| device.get_private_data(buffer, slot))), [[1, 0], [0, u64::MAX]]);
    ensure_eq!(device.get_private_data(device.handle(), slots[0]), 4);
    Ok(())
}

unsafe fn names_and_labels_change_no_result(gpu: &Gpu) -> Outcome {
    let (log, debug) = (Log::new(gpu)?, ext::debug_utils::Device::new(&gpu.instance, &gpu.device));
    debug.set_debug_utils_object_name(
        &vk::DebugUtilsObjectNameInfoEXT::default().object_handle(log.pipeline.handle).object_name(c"append"),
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

/// The general errors that a messenger gets while `body` runs.
pub unsafe fn errors_during(gpu: &Gpu, body: impl FnOnce(&ext::debug_utils::Instance)) -> Outcome<Vec<String>> {
    let (messages, debug) = (Mutex::new(Vec::new()), ext::debug_utils::Instance::new(gpu.entry(), &gpu.instance));
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(Gpu::collect_message))
        .user_data((&raw const messages).cast_mut().cast());
    let messenger = debug.create_debug_utils_messenger(&info, None)?;
    body(&debug);
    debug.destroy_debug_utils_messenger(messenger, None);
    Ok(messages.into_inner().unwrap())
}

unsafe fn messenger_filters_by_severity(gpu: &Gpu) -> Outcome {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let messages = errors_during(gpu, |debug| {
        for (severity, text) in [(Severity::INFO, c"quiet"), (Severity::ERROR, c"loud")] {
            let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message(text);
            debug.submit_debug_utils_message(severity, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL, &data);
        }
    })?;
    ensure_eq!(messages, ["loud"]);
    Ok(())
}

unsafe fn null_handles_may_be_destroyed(gpu: &Gpu) -> Outcome {
    macro_rules! destroy {
        ($($command:ident)*) => { $(gpu.device.$command(Default::default(), None);)* };
    }
    destroy!(free_memory destroy_buffer destroy_buffer_view destroy_image destroy_image_view destroy_sampler
        destroy_fence
        destroy_semaphore destroy_event destroy_query_pool destroy_shader_module destroy_pipeline destroy_pipeline_cache
        destroy_pipeline_layout destroy_descriptor_set_layout destroy_descriptor_pool destroy_descriptor_update_template
        destroy_command_pool destroy_private_data_slot);
    Log::new(gpu)?.check_runs(gpu)
}

/// An allocator that keeps its live blocks, and refuses once it has given out `allowance` of them.
struct Heap {
    live: HashMap<*mut c_void, Layout>,
    allowance: usize,
}

unsafe extern "system" fn reallocate(
    heap: *mut c_void,
    old: *mut c_void,
    size: usize,
    align: usize,
    _: vk::SystemAllocationScope,
) -> *mut c_void {
    let heap = &mut *heap.cast::<Heap>();
    let mut new = std::ptr::null_mut();
    if size > 0 {
        let Some(allowance) = heap.allowance.checked_sub(1) else { return new };
        let layout = Layout::from_size_align(size, align).expect("the alignment is a power of two");
        (heap.allowance, new) = (allowance, std::alloc::alloc(layout).cast());
        heap.live.insert(new, layout);
    }
    if !old.is_null() {
        let layout = heap.live.remove(&old).expect("the block came from this allocator");
        if size > 0 {
            new.copy_from(old, size.min(layout.size()));
        }
        std::alloc::dealloc(old.cast(), layout);
    }
    new
}

unsafe extern "system" fn allocate(
    heap: *mut c_void,
    size: usize,
    align: usize,
    scope: vk::SystemAllocationScope,
) -> *mut c_void {
    reallocate(heap, std::ptr::null_mut(), size, align, scope)
}

unsafe extern "system" fn free(heap: *mut c_void, block: *mut c_void) {
    reallocate(heap, block, 0, 1, Default::default());
}

/// Makes and destroys objects with ever larger allowances. Each attempt fails cleanly or succeeds, and leaks nothing.
unsafe fn allocation_callbacks_balance(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let buffer = vk::BufferCreateInfo::default().size(4).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    macro_rules! cycle {
        ($callbacks:expr, $($create:ident($info:expr) $destroy:ident),*) => {
            Ok(())$(.and_then(|()| device.$create($info, $callbacks))
                .map(|handle| device.$destroy(handle, $callbacks)))*
        };
    }
    for allowance in 0..100 {
        let mut heap = Heap { live: HashMap::new(), allowance };
        let callbacks = vk::AllocationCallbacks::default().user_data((&raw mut heap).cast());
        let callbacks =
            callbacks.pfn_allocation(Some(allocate)).pfn_reallocation(Some(reallocate)).pfn_free(Some(free));
        let result = cycle!(Some(&callbacks),
            create_buffer(&buffer) destroy_buffer,
            create_fence(&Default::default()) destroy_fence,
            create_event(&Default::default()) destroy_event,
            create_command_pool(&Default::default()) destroy_command_pool);
        ensure!(heap.live.is_empty(), "{} blocks leaked with an allowance of {allowance}", heap.live.len());
        if result.is_ok() {
            ensure!(allowance > 0, "the callbacks were not used");
            return Ok(());
        }
        ensure_eq!(result, Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
    }
    Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY.into())
}

pub fn cases() -> Vec<Case> {
    let mut cases =
        named!("api.query": timestamps_rise_and_are_copied, reset_query_is_not_ready, statistics_count_invocations);
    cases.extend(named!("api.debug": names_and_labels_change_no_result, messenger_filters_by_severity));
    cases.extend(named!("api.object": private_data_is_per_object_and_slot, null_handles_may_be_destroyed));
    // A driver need not call the callbacks at all.
    cases.extend(named!("api.object": allocation_callbacks_balance).into_iter().map(Case::hornito_only));
    cases
}
