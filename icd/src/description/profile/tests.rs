use std::io::Write;

use ash::{khr, vk};
use hornito_runtime::image::Format;
use hornito_tools::device::{DeviceProfile, builtin_names};
use hornito_tools::settings::Settings;

use super::DeviceSummary;
use crate::description::Description;

const EXAMPLE: &str = include_str!("../../../../cli/tests/scripts/devices.json");

fn describe(device: &str, size: &str, application: &str, engine: &str) -> Description {
    let settings = Settings::preview(&[
        ("HORNITO_DEVICE", device.into()),
        ("HORNITO_SUBGROUP_SIZE", size.into()),
    ]);
    settings.validate().unwrap();
    Description::new(&settings, application, engine).unwrap()
}

/// What `read` makes of the example, with `old` replaced by `new`.
fn with_example<T>(old: &str, new: &str, read: impl Fn(&str) -> T) -> T {
    assert!(EXAMPLE.contains(old));
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(EXAMPLE.replace(old, new).as_bytes())
        .unwrap();
    read(file.path().to_str().unwrap())
}

fn summarize(name: &str) -> Result<DeviceSummary, String> {
    DeviceSummary::of(&DeviceProfile::load(name)?.unwrap())
}

#[test]
fn a_report_is_taken_as_far_as_hornito_reaches() {
    let device = with_example("", "", |path| describe(path, "", "", ""));
    let core = &device.core;
    assert_eq!(
        core.device_name_as_c_str(),
        Ok(c"Hornito (as Example (rev 2, 8 cores))")
    );
    assert_eq!(
        (core.vendor_id, core.device_id, core.api_version),
        (0x13B5, 7, vk::make_api_version(0, 1, 3, 250))
    );
    assert_eq!(device.properties.driver_id, vk::DriverId::ARM_PROPRIETARY);
    assert_eq!(core.limits.max_compute_shared_memory_size, 24576);
    assert_eq!(core.limits.max_compute_work_group_invocations, 1024);
    assert_eq!(core.limits.max_compute_work_group_size, [512, 256, 64]);
    assert_eq!(core.limits.min_storage_buffer_offset_alignment, 128);
    assert_eq!(device.subgroup_sizes(), 8..=8);
    assert_eq!(
        device.properties.subgroup_supported_operations,
        vk::SubgroupFeatureFlags::BASIC | vk::SubgroupFeatureFlags::VOTE
    );
    let features = &device.features;
    assert!(features.shader_int64 && features.shader_float16 && features.maintenance4);
    assert!(!features.shader_float64 && !features.shader_int8 && !features.geometry_shader);
    assert!(device.has_extension(khr::_16bit_storage::NAME));
    assert!(!device.has_extension(khr::_8bit_storage::NAME) && device.matrix_products.is_empty());
    assert_eq!(device.queue_families.len(), 1);

    let offers = |format, tiling, usage| {
        let info = vk::PhysicalDeviceImageFormatInfo2::default()
            .ty(vk::ImageType::TYPE_2D)
            .format(format)
            .tiling(tiling)
            .usage(usage);
        device.image_properties(&info).is_some()
    };
    use vk::{ImageTiling as Tiling, ImageUsageFlags as Usage};
    assert!(offers(
        vk::Format::R16_UNORM,
        Tiling::OPTIMAL,
        Usage::SAMPLED
    ));
    assert!(!offers(
        vk::Format::R16_UNORM,
        Tiling::LINEAR,
        Usage::SAMPLED
    ));
    assert!(!offers(
        vk::Format::R16_UNORM,
        Tiling::OPTIMAL,
        Usage::STORAGE
    ));
    assert!(!offers(
        vk::Format::R8G8B8_UNORM,
        Tiling::OPTIMAL,
        Usage::SAMPLED
    ));
    // Vulkan requires the first of these, and not its twin with the same texels.
    assert!(offers(
        vk::Format::R8G8B8A8_UNORM,
        Tiling::OPTIMAL,
        Usage::STORAGE
    ));
    assert!(!offers(
        vk::Format::A8B8G8R8_UNORM_PACK32,
        Tiling::OPTIMAL,
        Usage::STORAGE
    ));
}

#[test]
fn all_that_was_cut_is_listed() {
    let gaps = with_example("", "", summarize).unwrap().gaps;
    assert_eq!(
        gaps.properties,
        ["maxComputeWorkGroupInvocations is 1024, not 2048"]
    );
    assert_eq!(gaps.features, ["geometryShader"]);
    assert_eq!(gaps.extensions, ["VK_EXT_mesh_shader"]);
    assert_eq!(gaps.formats, ["ASTC_4x4_UNORM_BLOCK"]);
}

#[test]
fn a_limit_that_is_not_valid_is_refused_with_its_line() {
    for (old, new, line, cause) in [
        ("24576", "\"lots\"", 19, "must be a whole number"),
        (
            "SharedMemorySize",
            "SharedMemory",
            19,
            "is not one of Vulkan's limits",
        ),
        ("2048", "0", 20, "must be above zero"),
        ("512, 256, 64", "512, 256", 21, "must be a list of 3"),
        ("\"128\"", "24", 22, "must be a power of two"),
        (
            "\"deviceID\": 7",
            "\"deviceType\": \"GPU\"",
            17,
            "must be a type",
        ),
    ] {
        let message = with_example(old, new, summarize).unwrap_err();
        assert!(
            message.contains(&format!(":{line}:")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_long_name_is_cut_between_its_characters() {
    let summary = with_example("Example (", &"é".repeat(200), summarize).unwrap();
    let name = summary.properties.device_name_as_c_str().unwrap();
    assert!(name.to_str().unwrap().ends_with("éé)"));
}

/// The driver finds a member by its name, so a slip in the data would drop it without a word.
#[test]
fn every_figure_of_the_builtins_has_a_member() {
    let strict = Description::strict();
    let members = format!("{:?} {:?}", strict.core, strict.properties).replace('_', "");
    for name in builtin_names() {
        let gpu = DeviceProfile::load(name).unwrap().unwrap();
        for fact in gpu.properties.iter() {
            let member = format!(" {}:", fact.name().to_lowercase());
            assert!(members.contains(&member), "{name}: {}", fact.name());
        }
        let gaps = DeviceSummary::of(&gpu).unwrap().gaps;
        assert_eq!(gaps.formats, [""; 0], "{name}");
    }
}

#[test]
fn the_least_device_needs_nothing_that_hornito_lacks() {
    let gaps = summarize("vulkan-minimum").unwrap().gaps;
    assert!(
        gaps.properties.is_empty() && gaps.features.is_empty() && gaps.extensions.is_empty(),
        "{gaps:?}"
    );
}

#[test]
fn the_runtime_calls_each_format_by_its_name_in_vulkan() {
    let formats = Description::strict().formats;
    for (name, format) in Format::named() {
        // Some formats are encoded alike.
        let mut names = formats
            .encoded_as(format)
            .map(|it| format!("{:?}", it.number));
        assert!(
            names.any(|it| it.trim_end_matches("_KHR") == name),
            "{name}"
        );
    }
}

#[test]
fn hornito_itself_has_every_format_of_the_runtime() {
    assert_eq!(Description::strict().formats.count(), Format::all().count());
}

#[test]
fn no_device_has_more_queues_than_the_checker_has_clocks() {
    for name in builtin_names() {
        let families = describe(name, "", "", "").queue_families;
        let queues: u32 = families.iter().map(|family| family.queue_count).sum();
        assert!((1..=4).contains(&queues), "{name}");
        assert!(families[0].queue_flags.contains(vk::QueueFlags::GRAPHICS));
    }
}

#[test]
fn a_chosen_subgroup_size_overrides_the_devices_and_keeps_its_matrices() {
    let shapes = |size| {
        let device = describe("nvidia", size, "", "");
        let has_small = device.matrix_products.iter().any(|it| it.k_size == 8);
        (device.subgroup_sizes(), has_small)
    };
    assert_eq!(
        [shapes(""), shapes("128")],
        [(32..=32, true), (128..=128, true)]
    );
}

#[test]
fn dawn_gets_what_it_demands_as_a_gpu_with_other_compressed_formats() {
    let features = |engine| describe("mali", "", "", engine).features;
    assert!(features("").fragment_stores_and_atomics);
    assert!(!features("").texture_compression_bc);
    assert!(features("Dawn").texture_compression_bc);
}

#[test]
fn a_profile_of_vulkan_1_4_keeps_that_version() {
    let newer = with_example("1.3.250", "1.4.300", |path| describe(path, "", "", ""));
    assert_eq!(vk::api_version_minor(newer.core.api_version), 4);
    assert!(newer.features.maintenance5 && newer.features.push_descriptor);
}

#[test]
fn ggml_sees_the_type_of_a_real_gpu() {
    let kind = |device| describe(device, "", "ggml-vulkan", "").core.device_type;
    assert_eq!(kind("amd"), vk::PhysicalDeviceType::DISCRETE_GPU);
    assert_eq!(kind("vulkan-minimum"), vk::PhysicalDeviceType::VIRTUAL_GPU);
}

#[test]
fn ggml_gets_what_it_insists_on_from_a_class_of_devices_and_not_from_one_gpu() {
    let offer = |device: &str, application| {
        let device = describe(device, "", application, "");
        let has_storage = device.has_extension(khr::_16bit_storage::NAME);
        (has_storage, device.limits().max_compute_shared_memory_size)
    };
    assert_eq!(offer("vulkan-minimum", "ggml-vulkan"), (true, 32768));
    assert_eq!(offer("vulkan-minimum", "other"), (false, 16384));
    let one_gpu = with_example("KHR_16bit", "KHR_8bit", |path| offer(path, "ggml-vulkan"));
    assert_eq!(one_gpu, (false, 24576));
}
