//! Changes to the description, without which particular apps would not use the device.

use std::ffi::CStr;

use ash::{khr, vk};
use hornito_tools::device::DeviceProfile;
use log::Level;

use super::Description;
use super::extensions::Extension;

/// An app, as its `VkApplicationInfo` names it.
enum App {
    Application(&'static str),
    Engine(&'static str),
}

struct Accommodation {
    app: App,
    /// Whether the description needs the change. The profile is that of the GPU that it imitates.
    is_needed: fn(&Description, Option<&DeviceProfile>) -> bool,
    /// A warning is for a change that a user of the device would not get.
    level: Level,
    summary: &'static str,
    apply: fn(&mut Description, Option<&DeviceProfile>),
}

/// The smallest size that GPUs commonly have, and that holds the tiles of ggml's matrix products.
const GGML_SHARED_MEMORY: u32 = 32 << 10;

const ACCOMMODATIONS: &[Accommodation] = &[
    Accommodation {
        app: App::Engine("wgpu-hal"),
        is_needed: |_, _| true,
        level: Level::Info,
        summary: "wgpu hides uncertified drivers, so it gets Vulkan 1.1 without \
                  VK_KHR_driver_properties",
        apply: |device, gpu| {
            device.lower_version(vk::make_api_version(0, 1, 1, vk::HEADER_VERSION), gpu);
            hide(device, khr::driver_properties::NAME);
        },
    },
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |device, _| {
            use vk::PhysicalDeviceType as Type;
            matches!(device.core.device_type, Type::CPU | Type::OTHER)
        },
        level: Level::Info,
        summary: "ggml ignores CPU devices, so it gets a virtual GPU",
        apply: |device, _| device.core.device_type = vk::PhysicalDeviceType::VIRTUAL_GPU,
    },
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |device, _| {
            device.properties.subgroup_size < 16
                && device.has_extension(khr::cooperative_matrix::NAME)
        },
        level: Level::Info,
        summary: "ggml's tiles need subgroups of 16 or more, so it gets no cooperative matrices",
        apply: |device, _| {
            hide(device, khr::cooperative_matrix::NAME);
            hide(device, hornito_registry::nv::cooperative_matrix2::NAME);
        },
    },
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |_, gpu| gpu.is_none(),
        level: Level::Info,
        summary: "ggml would prefer a path that is slower for short prompts, so it gets no \
                  VK_NV_cooperative_matrix2",
        apply: |device, _| hide(device, hornito_registry::nv::cooperative_matrix2::NAME),
    },
    // These two leave the report of one GPU alone, since its owner wants to see the app refuse it.
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |device, gpu| {
            gpu.is_some_and(|gpu| !gpu.is_one_gpu())
                && !device.has_extension(khr::_16bit_storage::NAME)
        },
        level: Level::Warn,
        summary: "ggml refuses a device without VK_KHR_16bit_storage, so it gets that, though the \
                  profile does not promise it",
        apply: |device, _| {
            device.features.storage_buffer16_bit_access = true;
            device.extensions.push(Extension {
                name: khr::_16bit_storage::NAME,
                revision: khr::_16bit_storage::SPEC_VERSION,
            });
        },
    },
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |device, gpu| {
            gpu.is_some_and(|gpu| !gpu.is_one_gpu())
                && device.limits().max_compute_shared_memory_size < GGML_SHARED_MEMORY
        },
        level: Level::Warn,
        summary: "ggml refuses a device with 16 KiB of shared memory, so it gets 32 KiB, though the \
                  profile does not promise that",
        apply: |device, _| device.core.limits.max_compute_shared_memory_size = GGML_SHARED_MEMORY,
    },
];

fn hide(device: &mut Description, name: &CStr) {
    device.extensions.retain(|extension| extension.name != name);
}

/// Makes the changes for the app with these names.
pub(super) fn apply(
    device: &mut Description,
    gpu: Option<&DeviceProfile>,
    application: &str,
    engine: &str,
) {
    for accommodation in ACCOMMODATIONS {
        let is_for_app = match accommodation.app {
            App::Application(name) => name == application,
            App::Engine(name) => name == engine,
        };
        if is_for_app && (accommodation.is_needed)(device, gpu) {
            log::log!(accommodation.level, "{}", accommodation.summary);
            (accommodation.apply)(device, gpu);
        }
    }
}
