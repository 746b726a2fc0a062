//! How the device describes itself, which depends on the settings and, for a few apps, on who asks.

use std::ffi::CStr;
use std::ops::RangeInclusive;

use ash::{khr, vk};
use hornito_runtime::{ShaderOptions, limits};
use hornito_tools::settings::Settings;

pub(crate) const API_VERSION: u32 = vk::make_api_version(0, 1, 3, vk::HEADER_VERSION);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Profile {
    pub(crate) api_version: u32,
    pub(crate) device_type: vk::PhysicalDeviceType,
    /// Whether to claim graphics and presentation, without which many apps refuse a device that
    /// they only compute on.
    pub(crate) claims_graphics: bool,
    pub(crate) hidden_extensions: &'static [&'static CStr],
    /// The size of a subgroup, unless a pipeline requires another.
    pub(crate) subgroup_size: u32,
    pub(crate) subgroup_sizes: RangeInclusive<u32>,
}

/// An app, as its `VkApplicationInfo` names it.
#[derive(Debug, PartialEq)]
enum App {
    Application(&'static str),
    Engine(&'static str),
}

/// A change to the description, without which an app would not use the device.
struct Accommodation {
    app: App,
    /// Whether the description needs the change.
    is_needed: fn(&Profile) -> bool,
    summary: &'static str,
    apply: fn(&mut Profile),
}

const ACCOMMODATIONS: &[Accommodation] = &[
    Accommodation {
        app: App::Engine("wgpu-hal"),
        is_needed: |_| true,
        summary: "wgpu hides uncertified drivers, so it gets Vulkan 1.1 without VK_KHR_driver_properties",
        apply: |profile| {
            profile.api_version = vk::make_api_version(0, 1, 1, vk::HEADER_VERSION);
            profile.hidden_extensions = &[khr::driver_properties::NAME];
        },
    },
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |_| true,
        summary: "ggml ignores CPU devices, so it gets a virtual GPU",
        apply: |profile| profile.device_type = vk::PhysicalDeviceType::VIRTUAL_GPU,
    },
    Accommodation {
        app: App::Application("ggml-vulkan"),
        is_needed: |profile| profile.subgroup_size < 16,
        summary: "ggml's tiles need subgroups of 16 or more, so it gets no cooperative matrices",
        apply: |profile| profile.hidden_extensions = &[khr::cooperative_matrix::NAME],
    },
];

impl Profile {
    pub(crate) fn new(settings: &Settings, application: &str, engine: &str) -> Self {
        let [smallest, .., largest] = limits::SUBGROUP_SIZES;
        let mut profile = Self {
            api_version: API_VERSION,
            device_type: vk::PhysicalDeviceType::CPU,
            claims_graphics: !settings.strict,
            hidden_extensions: &[],
            subgroup_size: settings
                .subgroup_size
                .unwrap_or(ShaderOptions::default().subgroup_size),
            subgroup_sizes: settings
                .subgroup_size
                .map_or(smallest..=largest, |size| size..=size),
        };
        let applies = |accommodation: &&Accommodation| match accommodation.app {
            App::Application(name) => name == application,
            App::Engine(name) => name == engine,
        };
        for accommodation in ACCOMMODATIONS
            .iter()
            .filter(|_| !settings.strict)
            .filter(applies)
        {
            if (accommodation.is_needed)(&profile) {
                log::info!("{}", accommodation.summary);
                (accommodation.apply)(&mut profile);
            }
        }
        profile
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(strict: bool, subgroup_size: Option<u32>) -> Settings {
        let mut settings = Settings::get().clone();
        (settings.strict, settings.subgroup_size) = (strict, subgroup_size);
        settings
    }

    #[test]
    fn an_accommodation_applies_to_its_own_app_alone() {
        let profile =
            |application, engine| Profile::new(&settings(false, None), application, engine);
        assert_eq!(
            profile("ggml-vulkan", "").device_type,
            vk::PhysicalDeviceType::VIRTUAL_GPU
        );
        assert_eq!(
            vk::api_version_minor(profile("", "wgpu-hal").api_version),
            1
        );
        assert_eq!(profile("wgpu-hal", "ggml-vulkan"), profile("", ""));
    }

    #[test]
    fn ggml_gets_cooperative_matrices_only_with_subgroups_that_fill_a_tile() {
        let hidden =
            |size| Profile::new(&settings(false, Some(size)), "ggml-vulkan", "").hidden_extensions;
        assert_eq!(hidden(8), [khr::cooperative_matrix::NAME]);
        assert!(hidden(16).is_empty());
    }

    #[test]
    fn the_strict_device_accommodates_nobody() {
        let profile =
            |application, engine| Profile::new(&settings(true, None), application, engine);
        assert_eq!(profile("ggml-vulkan", "wgpu-hal"), profile("", ""));
        assert!(!profile("", "").claims_graphics);
    }

    #[test]
    fn a_chosen_subgroup_size_is_the_only_one() {
        let sizes = |choice| {
            let profile = Profile::new(&settings(false, choice), "", "");
            (profile.subgroup_size, profile.subgroup_sizes)
        };
        assert_eq!([sizes(None), sizes(Some(8))], [(32, 4..=128), (8, 8..=8)]);
    }
}
