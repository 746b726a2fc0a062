//! What several threads may do at once without a lock in the app. These cases find the most under
//! `cts-subset/sanitize thread`.

use std::ffi::c_void;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use ash::{ext, vk};

use super::host::busy_kernel;
use super::sync::{signal, timeline, wait};
use super::{APPEND, Log, STORAGE, named};
use crate::harness::{Case, Gpu, GpuOptions, Kernel, Outcome, PATIENCE, compile, ensure_eq};

unsafe fn many_threads_on_many_devices(gpu: &Gpu) -> Outcome {
    let own_device = |seed| {
        gpu.with_options(&GpuOptions::default(), |gpu| {
            // The first two families have a queue each, and all threads make their objects on the
            // one device.
            let words = compile::glsl(APPEND)?;
            let on_family = |family: u32| -> Outcome {
                let log = Log::with(gpu, &words, &Default::default())?;
                let queue = gpu.device.get_device_queue(family, 0);
                let (_, commands) = gpu.command_buffer(family, vk::CommandBufferLevel::PRIMARY)?;
                gpu.record_into(commands, |commands| log.append(gpu, commands, family + 1))?;
                for _ in 0..4 {
                    let fence = gpu.fence(vk::FenceCreateFlags::empty())?;
                    gpu.device.queue_submit(
                        queue,
                        &[vk::SubmitInfo::default().command_buffers(&[commands])],
                        fence,
                    )?;
                    gpu.wait(fence)?;
                }
                ensure_eq!(log.digits(), 1111 * (family + 1));
                Ok(())
            };
            together(2, on_family)?;
            busy_kernel(gpu, seed)
        })
    };
    together(8, |thread| {
        (0..5).try_for_each(|round| own_device(8 * round + thread))
    })
}

/// Runs `body` on so many threads at once, and gives each its number.
pub fn together(threads: u32, body: impl Fn(u32) -> Outcome + Sync) -> Outcome {
    thread::scope(|scope| {
        let body = &body;
        let threads: Vec<_> = (0..threads)
            .map(|number| scope.spawn(move || body(number)))
            .collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("it panicked"))
    })
}

/// Both queues race to compile one pipeline, while other threads make and destroy objects, name the
/// pipeline, keep private data on it, and watch a timeline that all of them advance in turn.
unsafe fn many_threads_share_objects(gpu: &Gpu) -> Outcome {
    const THREADS: u32 = 6;
    const ROUNDS: u32 = 20;
    let source = "layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint n; }; void main() { atomicAdd(n, 1); }";
    let words = compile::glsl(source)?;
    let device = &gpu.device;
    let log = Log::with(gpu, &words, &Default::default())?;
    let turn = timeline(gpu, 0)?;
    let pipeline = log.pipeline;
    let set = log.set;
    let set_layout = log.set_layout;
    let debug = ext::debug_utils::Device::new(&gpu.instance, device);
    let naming = Mutex::new(
        vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(pipeline.handle)
            .object_name(c"shared"),
    );
    together(THREADS, |number| {
        let slot = gpu.own(
            device.create_private_data_slot(&Default::default(), None)?,
            ash::Device::destroy_private_data_slot,
        );
        for round in 0..ROUNDS {
            let mut fence = None;
            if number < 2 {
                let (_, commands) = gpu.command_buffer(number, vk::CommandBufferLevel::PRIMARY)?;
                gpu.record_into(commands, |commands| {
                    pipeline.bind(device, commands, &[set]);
                    device.cmd_dispatch(commands, 50, 1, 1);
                })?;
                let queue = device.get_device_queue(number, 0);
                let done = *fence.insert(gpu.fence(Default::default())?);
                device.queue_submit(
                    queue,
                    &[vk::SubmitInfo::default().command_buffers(&[commands])],
                    done,
                )?;
            }
            let memory = device.allocate_memory(
                &vk::MemoryAllocateInfo::default().allocation_size(4096),
                None,
            )?;
            gpu.pipeline(&words, &[set_layout], &Default::default())?;
            gpu.write_set(
                gpu.set(set_layout)?,
                0,
                STORAGE,
                &[gpu.buffer(&[0u32])?.whole()],
            );
            device.free_memory(memory, None);
            debug.set_debug_utils_object_name(&naming.lock().unwrap())?;
            device.set_private_data(pipeline.handle, slot, (number + round).into())?;
            ensure_eq!(
                device.get_private_data(pipeline.handle, slot),
                u64::from(number + round)
            );
            let mine = u64::from(round * THREADS + number);
            wait(gpu, turn, mine, PATIENCE)?;
            signal(gpu, turn, mine + 1)?;
            while fence
                .map(|fence| device.get_fence_status(fence))
                .transpose()?
                == Some(false)
            {}
        }
        Ok(())
    })?;
    ensure_eq!(log.digits(), 2 * ROUNDS * 50 * 64);
    Ok(())
}

/// A finding arises on a queue's thread, but must reach the messenger on the app's. A callback on
/// the queue's thread could need a lock that the app holds while it waits for that queue.
unsafe fn messengers_are_called_on_the_apps_thread(gpu: &Gpu) -> Outcome {
    unsafe extern "system" fn note(
        _: vk::DebugUtilsMessageSeverityFlagsEXT,
        _: vk::DebugUtilsMessageTypeFlagsEXT,
        _: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
        callers: *mut c_void,
    ) -> vk::Bool32 {
        (*callers.cast::<Mutex<Vec<ThreadId>>>())
            .lock()
            .unwrap()
            .push(thread::current().id());
        vk::FALSE
    }
    let callers = Mutex::<Vec<ThreadId>>::default();
    let debug = ext::debug_utils::Instance::new(gpu.entry(), &gpu.instance);
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(note))
        .user_data((&raw const callers).cast_mut().cast());
    let messenger = debug.create_debug_utils_messenger(&info, None)?;
    let outcome =
        Kernel::glsl(1, "void main() { dst[0] = src[src[0]] + 7; }")?.check(gpu, &[100], [7]);
    debug.destroy_debug_utils_messenger(messenger, None);
    ensure_eq!(callers.into_inner().unwrap(), [thread::current().id()]);
    outcome
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("host": many_threads_on_many_devices, many_threads_share_objects);
    let checked = |case: Case| case.with_setting("HORNITO_CHECK", "all");
    cases.push(checked(Case::raw(
        "host.many_threads_share_objects_when_checked",
        many_threads_share_objects,
    )));
    cases.extend(
        named!("host": messengers_are_called_on_the_apps_thread)
            .into_iter()
            .map(checked),
    );
    cases
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
