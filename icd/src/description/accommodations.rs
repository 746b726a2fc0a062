//! Changes to the description, without which particular apps would not use the device.

use std::ffi::CStr;

use ash::{ext, khr, vk};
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

/// Dawn uses no more uniform or storage buffers with dynamic offsets in a pipeline layout.
const DAWN_DYNAMIC_BUFFERS: u32 = 16;

const ACCOMMODATIONS: &[Accommodation] = &[
    Accommodation {
        app: App::Engine("wgpu-hal"),
        is_needed: |_, _| true,
        level: Level::Info,
        summary: "wgpu hides every uncertified driver but MoltenVK, so it gets that driver's id",
        apply: |device, _| device.properties.driver_id = vk::DriverId::MOLTENVK,
    },
    Accommodation {
        app: App::Engine("Dawn"),
        is_needed: |_, _| true,
        level: Level::Info,
        summary: "Dawn warns of a device with more than 16 dynamic buffers of a kind, so it gets 16",
        apply: |device, _| {
            let limits = &mut device.core.limits;
            for limit in [
                &mut limits.max_descriptor_set_uniform_buffers_dynamic,
                &mut limits.max_descriptor_set_storage_buffers_dynamic,
            ] {
                *limit = DAWN_DYNAMIC_BUFFERS.min(*limit);
            }
        },
    },
    Accommodation {
        app: App::Engine("Dawn"),
        is_needed: |device, gpu| {
            let has = |name: &str| {
                let features = gpu.and_then(|gpu| gpu.features.as_ref());
                features.is_some_and(|features| features.get(name) == Some(&true))
            };
            !device.features.texture_compression_bc
                && has("textureCompressionETC2")
                && has("textureCompressionASTC_LDR")
        },
        level: Level::Warn,
        summary: "Dawn needs the GPU's ETC2 and ASTC formats, which Hornito lacks, or else BC; so it \
                  gets the feature textureCompressionBC, though the GPU does not have that",
        apply: |device, _| device.features.texture_compression_bc = true,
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
    Accommodation {
        app: App::Engine("IREE"),
        is_needed: |device, _| device.has_extension(ext::external_memory_host::NAME),
        level: Level::Info,
        summary: "IREE fails on an array that is not aligned to a page if it can import host memory, \
                  so it gets no VK_EXT_external_memory_host",
        apply: |device, _| hide(device, ext::external_memory_host::NAME),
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
