//! The app's allocation callbacks. A driver need not call them at all, so these cases are Hornito's
//! own.

use std::alloc::Layout;
use std::collections::HashMap;
use std::ffi::c_void;

use ash::vk;

use super::{STORAGE, directly, named};
use crate::harness::{Case, Gpu, Outcome, binding, ensure, ensure_eq};

type Callbacks<'a> = Option<&'a vk::AllocationCallbacks<'a>>;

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
        let Some(allowance) = heap.allowance.checked_sub(1) else {
            return new;
        };
        let layout = Layout::from_size_align(size, align).expect("the alignment is a power of two");
        heap.allowance = allowance;
        new = std::alloc::alloc(layout).cast();
        heap.live.insert(new, layout);
    }
    if !old.is_null() {
        let layout = heap
            .live
            .remove(&old)
            .expect("the block came from this allocator");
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

fn callbacks(heap: *mut Heap) -> vk::AllocationCallbacks<'static> {
    let callbacks = vk::AllocationCallbacks::default().user_data(heap.cast());
    callbacks
        .pfn_allocation(Some(allocate))
        .pfn_reallocation(Some(reallocate))
        .pfn_free(Some(free))
}

/// Runs `attempt` with ever larger allowances. It must fail cleanly until it succeeds, and never
/// leak.
fn balances(attempt: impl Fn(Callbacks<'_>) -> Result<(), vk::Result>) -> Outcome {
    for allowance in 0..100 {
        let mut heap = Heap {
            live: HashMap::new(),
            allowance,
        };
        let result = attempt(Some(&callbacks(&raw mut heap)));
        ensure!(
            heap.live.is_empty(),
            "{} blocks leaked with an allowance of {allowance}",
            heap.live.len()
        );
        if result.is_ok() {
            ensure!(allowance > 0, "the callbacks were not used");
            return Ok(());
        }
        ensure_eq!(result, Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
    }
    Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY.into())
}

unsafe fn objects_balance(gpu: &Gpu) -> Outcome {
    macro_rules! each {
        ($($create:ident($info:expr) $destroy:ident),*) => {$(
            balances(|callbacks| {
                let object = gpu.device.$create(&$info, callbacks)?;
                gpu.device.$destroy(object, callbacks);
                Ok(())
            })?;
        )*};
    }
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
    each!(create_buffer(vk::BufferCreateInfo::default().size(4).usage(usage)) destroy_buffer,
        allocate_memory(vk::MemoryAllocateInfo::default().allocation_size(4)) free_memory,
        create_fence(Default::default()) destroy_fence,
        create_event(Default::default()) destroy_event,
        create_sampler(Default::default()) destroy_sampler,
        create_pipeline_layout(Default::default()) destroy_pipeline_layout);
    Ok(())
}

/// An object that comes from a pool must use the pool's allocator, and be freed with the pool. A
/// call that allocates several must allocate all of them or none.
unsafe fn pools_balance(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let layouts = [gpu.set_layout(&[binding(0, STORAGE, 1)])?; 3];
    balances(|callbacks| {
        let pool = device.create_command_pool(&Default::default(), callbacks)?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(3);
        let result = device.allocate_command_buffers(&info);
        device.destroy_command_pool(pool, callbacks);
        result.map(drop)
    })?;
    balances(|callbacks| {
        let sizes = [vk::DescriptorPoolSize {
            ty: STORAGE,
            descriptor_count: 3,
        }];
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default()
                .max_sets(3)
                .pool_sizes(&sizes),
            callbacks,
        )?;
        let result = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts),
        );
        device.destroy_descriptor_pool(pool, callbacks);
        result.map(drop)
    })
}

/// A device and its children that bring no allocator use the instance's.
unsafe fn instance_and_device_balance(gpu: &Gpu) -> Outcome {
    directly(gpu, |gpu| {
        balances(|callbacks| {
            let instance = gpu
                .entry()
                .create_instance(&Default::default(), callbacks)?;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0; 2])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let result = instance
                .create_device(instance.enumerate_physical_devices()?[0], &info, None)
                .and_then(|device| {
                    let result = device
                        .create_fence(&Default::default(), None)
                        .map(|fence| device.destroy_fence(fence, None));
                    device.destroy_device(None);
                    result
                });
            instance.destroy_instance(callbacks);
            result
        })
    })
}

/// `pUserData` may differ from one command to the next, as when the app's allocator has moved.
unsafe fn destruction_uses_its_own_user_data(gpu: &Gpu) -> Outcome {
    let mut old = Heap {
        live: HashMap::new(),
        allowance: 9,
    };
    let fence = gpu
        .device
        .create_fence(&Default::default(), Some(&callbacks(&raw mut old)))?;
    let mut new = Heap {
        live: old.live.clone(),
        allowance: 0,
    };
    gpu.device
        .destroy_fence(fence, Some(&callbacks(&raw mut new)));
    ensure_eq!((old.live.is_empty(), new.live.is_empty()), (false, true));
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let cases =
        named!("api.allocator": objects_balance, pools_balance, destruction_uses_its_own_user_data);
    // The validation layer needs the loader.
    let direct = named!("api.allocator": instance_and_device_balance)
        .into_iter()
        .map(Case::invalid_usage);
    cases
        .into_iter()
        .map(Case::hornito_only)
        .chain(direct)
        .collect()
}
