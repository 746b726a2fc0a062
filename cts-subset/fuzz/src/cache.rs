//! Pipeline caches, through the driver's C interface.

use std::ffi::c_char;
use std::sync::LazyLock;

use ash::vk;
use hornito as _;

unsafe extern "system" {
    fn vk_icdGetInstanceProcAddr(
        instance: vk::Instance,
        name: *const c_char,
    ) -> vk::PFN_vkVoidFunction;
}

static DEVICE: LazyLock<ash::Device> = LazyLock::new(|| {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: the symbol is the driver's `vkGetInstanceProcAddr`, and the arguments are valid.
    unsafe {
        let entry = ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: vk_icdGetInstanceProcAddr,
        });
        let instance = entry
            .create_instance(&vk::InstanceCreateInfo::default(), None)
            .unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        instance
            .create_device(
                physical,
                &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                None,
            )
            .unwrap()
    }
});

/// Makes a cache from a blob and merges it into an empty one, which must stay as it was. Returns
/// whether the blob is one that this driver could have written.
pub fn cache(input: &[u8]) -> bool {
    // SAFETY: the arguments are valid, and Vulkan asks a driver to ignore initial data that is not
    // its own.
    unsafe {
        let create = |data| {
            DEVICE.create_pipeline_cache(
                &vk::PipelineCacheCreateInfo::default().initial_data(data),
                None,
            )
        };
        let (empty, loaded) = (create(&[]).unwrap(), create(input).unwrap());
        let before = DEVICE.get_pipeline_cache_data(empty).unwrap();
        DEVICE.merge_pipeline_caches(empty, &[loaded]).unwrap();
        for cache in [empty, loaded] {
            assert_eq!(DEVICE.get_pipeline_cache_data(cache).unwrap(), before);
            DEVICE.destroy_pipeline_cache(cache, None);
        }
        input == before
    }
}
