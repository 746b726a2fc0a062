//! Commands that are not part of Vulkan 1.0, and the numbers in recorded commands.
//!
//! `vkGetDeviceProcAddr` hides a command whose version or extension is not enabled, but
//! `vkGetInstanceProcAddr` cannot know. And no look-up depends on a feature.

use std::ffi::CStr;

use hornito_registry::{ext, khr, vk};
use hornito_runtime::needs::{Condition, Status, Target};

use super::Audit;
use crate::abi::{Need, Optional};

/// The extensions whose commands need a feature too, also where the core has absorbed them.
const FEATURES: &[(&CStr, &str)] = &[
    (ext::shader_object::NAME, "shaderObject"),
    (ext::conditional_rendering::NAME, "conditionalRendering"),
    (
        ext::device_generated_commands::NAME,
        "deviceGeneratedCommands",
    ),
    (khr::device_address_commands::NAME, "deviceAddressCommands"),
    (khr::dynamic_rendering::NAME, "dynamicRendering"),
    (khr::acceleration_structure::NAME, "accelerationStructure"),
    (ext::host_image_copy::NAME, "hostImageCopy"),
    (khr::buffer_device_address::NAME, "bufferDeviceAddress"),
    (ext::descriptor_buffer::NAME, "descriptorBuffer"),
    (ext::descriptor_heap::NAME, "descriptorHeap"),
    (khr::synchronization2::NAME, "synchronization2"),
    (khr::timeline_semaphore::NAME, "timelineSemaphore"),
    (ext::host_query_reset::NAME, "hostQueryReset"),
    (ext::private_data::NAME, "privateData"),
];

/// The most bytes that Vulkan lets one `vkCmdUpdateBuffer` write.
const UPDATE_BYTES: usize = 65536;

fn condition(need: Need) -> Condition {
    match need {
        Need::Version(version) => Condition::Version(vk::api_version_minor(version)),
        Need::Extension(name) => Condition::Extension(name.to_str().unwrap_or_default()),
    }
}

impl Audit {
    pub(crate) fn command(&self, command: &Optional) {
        let review = self.review(command.name);
        let first_unmet = |needs: &&[Need]| {
            let mut conditions = needs.iter().copied().map(condition);
            conditions.find(|&it| self.status(it) != Status::Met)
        };
        let alternatives = || command.core.iter().chain(command.extensions);
        if alternatives().all(|needs| first_unmet(needs).is_some()) {
            let any_of: Vec<_> = alternatives().filter_map(first_unmet).collect();
            return review.require(command.name, &any_of);
        }
        for &(extension, feature) in FEATURES {
            let is_of_extension = command.extensions == [[Need::Extension(extension)]];
            review.feature(is_of_extension, command.name, feature);
        }
    }

    pub(crate) fn buffer_update(&self, command: &str, size: usize) {
        self.review(command).at_most(
            format_args!("an update of {size} bytes"),
            size,
            "Vulkan's limit for updates",
            UPDATE_BYTES,
        );
    }
}
