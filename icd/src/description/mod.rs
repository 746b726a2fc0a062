//! The device as one value.
//!
//! Each query copies from a [`Description`], and each check of the driver compares with it. The
//! strict device, the default device, another GPU and the device that an accommodated app sees are
//! all such values. [`Description::strict`] states what Hornito implements. No other description may raise
//! one of its limits, since some of them are the sizes of arrays.

mod accommodations;
mod copies;
pub(crate) mod extensions;
mod features;
mod formats;
pub(crate) mod limits;
mod matrices;
pub(crate) mod memory;
mod profile;
pub(crate) mod properties;
pub(crate) mod sparse;
pub(crate) mod vertices;

use std::ffi::{CStr, c_char};
use std::ops::RangeInclusive;

use ash::vk;
use hornito_tools::settings::Settings;

use self::extensions::Extension;
pub(crate) use self::features::Features;
use self::formats::Formats;
use self::matrices::{FlexibleProduct, MatrixProduct};
pub use self::profile::{DeviceSummary, Gaps};
use self::properties::Properties;

/// The newest version of Vulkan that Hornito implements.
pub(crate) const API_VERSION: u32 =
    vk::make_api_version(0, 1, 4, hornito_registry::vk::REGISTRY_VERSION);

/// Khronos has given Hornito no vendor id. This one is past those of PCI, and far past those that
/// Khronos has given.
const VENDOR_ID: u32 = 0x1_484F;

/// Names the format of a pipeline cache's data. The last two characters are its version.
const CACHE_UUID: [u8; vk::UUID_SIZE] = *b"Hornito cache 01";

/// All that a physical device says about itself.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    /// The version, the ids, the name and the limits of Vulkan 1.0.
    pub(crate) core: vk::PhysicalDeviceProperties,
    /// The properties of later versions and of extensions, such as the subgroup sizes.
    pub(crate) properties: Properties,
    pub(crate) features: Features,
    pub(crate) extensions: Vec<Extension>,
    pub(crate) queue_families: Vec<vk::QueueFamilyProperties>,
    pub(crate) memory: vk::PhysicalDeviceMemoryProperties,
    pub(crate) formats: Formats,
    pub(crate) matrix_products: Vec<MatrixProduct>,
    pub(crate) flexible_products: Vec<FlexibleProduct>,
}

/// What an app has asked for when it created a device.
#[derive(Clone)]
pub(crate) struct Enabled {
    /// The highest version of Vulkan that both the app and the device have.
    pub(crate) api_version: u32,
    /// Those of the device and those of its instance.
    pub(crate) extensions: Vec<&'static CStr>,
    pub(crate) features: Features,
}

impl Description {
    /// The device that an app sees, given the names in its `VkApplicationInfo`.
    ///
    /// Fails if a value in the file of the GPU to imitate is not valid.
    pub(crate) fn new(
        settings: &Settings,
        application: &str,
        engine: &str,
    ) -> Result<Self, String> {
        let mut description = Self::strict();
        if !settings.strict {
            description.claim_graphics();
            description.matrix_products.push(matrices::disputed());
        }
        let gpu = settings.device.as_deref();
        if let Some(gpu) = gpu {
            description.imitate(gpu)?;
            if !settings.strict {
                description.claim_webgpu_drawing();
            }
        }
        if let Some(size) = settings.subgroup_size {
            let invocations = description.limits().max_compute_work_group_invocations;
            description
                .properties
                .offer_only_subgroup_size(size, invocations);
        }
        description.flexible_products = matrices::flexible(&description);
        if !settings.strict {
            accommodations::apply(&mut description, gpu, application, engine);
        }
        Ok(description)
    }

    /// The device that claims only what it does.
    pub(crate) fn strict() -> Self {
        let family = vk::QueueFamilyProperties {
            queue_flags: vk::QueueFlags::COMPUTE
                | vk::QueueFlags::TRANSFER
                | vk::QueueFlags::SPARSE_BINDING,
            queue_count: 2,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D {
                width: 1,
                height: 1,
                depth: 1,
            },
        };
        let mut device = Self {
            core: vk::PhysicalDeviceProperties {
                api_version: API_VERSION,
                driver_version: driver_version(),
                vendor_id: VENDOR_ID,
                device_id: 1,
                device_type: vk::PhysicalDeviceType::CPU,
                device_name: c_array(b"Hornito"),
                pipeline_cache_uuid: CACHE_UUID,
                limits: limits::vulkan_1_0(),
                sparse_properties: sparse::PROPERTIES,
            },
            properties: Properties::implemented(),
            features: Features::IMPLEMENTED,
            extensions: extensions::of_strict_device(),
            queue_families: vec![family; 2],
            memory: memory::of_host(),
            formats: Formats::implemented(),
            matrix_products: matrices::implemented(),
            flexible_products: Vec::new(),
        };
        if !hornito_system::pages::CAN_ALIAS {
            device.give_up_sparse_resources();
        }
        device
    }

    /// Many apps refuse a device that cannot draw and present, though they only compute on it.
    fn claim_graphics(&mut self) {
        self.queue_families[0].queue_flags |= vk::QueueFlags::GRAPHICS;
        self.extensions.extend(extensions::DEVICE_PRESENTATION);
        self.formats.attach_unusual();
        // wgpu offers matrices only where fragment shaders have them too.
        self.properties.cooperative_matrix_supported_stages |= vk::ShaderStageFlags::FRAGMENT;
    }

    /// Dawn refuses a device without these, and wgpu warns of it. Profiles for compute leave them
    /// out, so they are claimed again. Only a graphics pipeline could use them.
    fn claim_webgpu_drawing(&mut self) {
        let features = &mut self.features;
        features.depth_bias_clamp = true;
        features.fragment_stores_and_atomics = true;
        features.full_draw_index_uint32 = true;
        features.independent_blend = true;
        features.sample_rate_shading = true;
        self.core.limits.max_draw_indexed_index_value = u32::MAX;
    }

    pub(crate) fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.core.limits
    }

    pub(crate) fn has_extension(&self, name: &CStr) -> bool {
        self.extensions
            .iter()
            .any(|extension| extension.name == name)
    }

    /// A pipeline may require any power of two in this range.
    pub(crate) fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        self.properties.min_subgroup_size..=self.properties.max_subgroup_size
    }
}

fn driver_version() -> u32 {
    let version = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    let [major, minor, patch] = version.map(|number| number.parse().unwrap_or_default());
    vk::make_api_version(0, major, minor, patch)
}

/// `text` in a fixed-size C string, cut to fit.
fn c_array<const N: usize>(text: &[u8]) -> [c_char; N] {
    let mut array = [0; N];
    for (target, &byte) in array[..N - 1].iter_mut().zip(text) {
        *target = byte as c_char;
    }
    array
}

#[cfg(test)]
mod tests {
    use ash::khr;

    use super::*;

    /// What an app sees, in a form that can be compared: ash's structures cannot be.
    #[derive(Debug, PartialEq)]
    struct Seen {
        driver_id: vk::DriverId,
        device_type: vk::PhysicalDeviceType,
        claims_graphics: bool,
        hidden_extensions: Vec<&'static CStr>,
        subgroup_size: u32,
        subgroup_sizes: RangeInclusive<u32>,
        everything: String,
    }

    impl Seen {
        fn new(settings: &Settings, application: &str, engine: &str) -> Self {
            let device = Description::new(settings, application, engine).unwrap();
            let implemented = extensions::of_strict_device()
                .into_iter()
                .map(|extension| extension.name);
            Self {
                driver_id: device.properties.driver_id,
                device_type: device.core.device_type,
                claims_graphics: device.queue_families[0]
                    .queue_flags
                    .contains(vk::QueueFlags::GRAPHICS),
                hidden_extensions: implemented
                    .filter(|name| !device.has_extension(name))
                    .collect(),
                subgroup_size: device.properties.subgroup_size,
                subgroup_sizes: device.subgroup_sizes(),
                everything: format!("{device:?}"),
            }
        }
    }

    fn settings(strict: bool, subgroup_size: Option<u32>) -> Settings {
        let mut settings = Settings::get().clone();
        settings.strict = strict;
        settings.subgroup_size = subgroup_size;
        settings
    }

    #[test]
    fn an_accommodation_applies_to_its_own_app_alone() {
        let profile = |application, engine| Seen::new(&settings(false, None), application, engine);
        assert_eq!(
            profile("ggml-vulkan", "").device_type,
            vk::PhysicalDeviceType::VIRTUAL_GPU
        );
        assert_eq!(profile("", "wgpu-hal").driver_id, vk::DriverId::MOLTENVK);
        assert_eq!(profile("wgpu-hal", "ggml-vulkan"), profile("", ""));
    }

    #[test]
    fn ggml_gets_cooperative_matrices_only_with_subgroups_that_fill_a_tile() {
        let hidden =
            |size| Seen::new(&settings(false, Some(size)), "ggml-vulkan", "").hidden_extensions;
        let second = hornito_registry::nv::cooperative_matrix2::NAME;
        assert_eq!(hidden(8), [khr::cooperative_matrix::NAME, second]);
        assert_eq!(hidden(16), [second]);
    }

    #[test]
    fn the_strict_device_accommodates_nobody() {
        let profile = |application, engine| Seen::new(&settings(true, None), application, engine);
        assert_eq!(profile("ggml-vulkan", "wgpu-hal"), profile("", ""));
        assert!(!profile("", "").claims_graphics);
    }

    #[test]
    fn only_the_default_device_has_64_bit_images_with_several_samples() {
        let has_samples = |strict| {
            let device = Description::new(&settings(strict, None), "", "").unwrap();
            let info = vk::PhysicalDeviceImageFormatInfo2::default()
                .format(vk::Format::R64_UINT)
                .ty(vk::ImageType::TYPE_2D)
                .usage(vk::ImageUsageFlags::STORAGE);
            let counts = device.image_properties(&info).unwrap().sample_counts;
            counts.contains(vk::SampleCountFlags::TYPE_4)
        };
        assert_eq!([has_samples(false), has_samples(true)], [true, false]);
    }

    #[test]
    fn a_chosen_subgroup_size_is_the_only_one() {
        let sizes = |choice| {
            let profile = Seen::new(&settings(false, choice), "", "");
            (profile.subgroup_size, profile.subgroup_sizes)
        };
        assert_eq!([sizes(None), sizes(Some(8))], [(32, 4..=128), (8, 8..=8)]);
    }
}
