//! Finding commands by name, and other questions that the Vulkan loader would answer in the
//! driver's place. These cases therefore open the driver without the loader.

use std::ffi::CStr;
use std::sync::Mutex;

use ash::{Entry, Instance, ext, khr, vk};

use super::{directly, named};
use crate::harness::{Case, Gpu, Outcome, ensure, ensure_eq};

/// Runs `body` on a new instance.
unsafe fn with_instance<T>(
    gpu: &Gpu,
    version: u32,
    extensions: &[&CStr],
    body: impl FnOnce(&Entry, &Instance) -> Outcome<T>,
) -> Outcome<T> {
    directly(gpu, |gpu| {
        let app = vk::ApplicationInfo::default().api_version(version);
        let names = pointers(extensions);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&app)
            .enabled_extension_names(&names);
        let instance = gpu.entry().create_instance(&info, None)?;
        let outcome = body(gpu.entry(), &instance);
        instance.destroy_instance(None);
        outcome
    })
}

fn pointers(names: &[&CStr]) -> Vec<*const std::ffi::c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

unsafe fn without_an_instance_only_global_commands_are_found(gpu: &Gpu) -> Outcome {
    directly(gpu, |gpu| {
        let found = |name: &CStr| {
            gpu.entry()
                .get_instance_proc_addr(vk::Instance::null(), name.as_ptr())
                .is_some()
        };
        let global = [
            c"vkCreateInstance",
            c"vkEnumerateInstanceVersion",
            c"vkGetInstanceProcAddr",
        ];
        ensure_eq!(global.map(found), [true; 3]);
        ensure_eq!(
            [
                c"vk_icdNegotiateLoaderICDInterfaceVersion",
                c"vk_icdGetPhysicalDeviceProcAddr"
            ]
            .map(found),
            [true; 2]
        );
        ensure_eq!(
            [
                c"vkDestroyInstance",
                c"vkCreateDevice",
                c"vkGetDeviceProcAddr",
                c""
            ]
            .map(found),
            [false; 4]
        );
        Ok(())
    })
}

/// An instance finds the commands of an instance extension only if that is enabled. It finds those
/// of a device extension if that is merely offered.
unsafe fn instance_extensions_must_be_enabled(gpu: &Gpu) -> Outcome {
    let names = [
        c"vkCreateDebugUtilsMessengerEXT",
        c"vkGetPhysicalDeviceFeatures2KHR",
        c"vkWaitSemaphoresKHR",
    ];
    let found = |extensions: &[&CStr]| {
        with_instance(gpu, vk::API_VERSION_1_3, extensions, |entry, instance| {
            Ok(names.map(|name| {
                entry
                    .get_instance_proc_addr(instance.handle(), name.as_ptr())
                    .is_some()
            }))
        })
    };
    ensure_eq!(found(&[])?, [false, false, true]);
    ensure_eq!(found(&[ext::debug_utils::NAME])?, [true, false, true]);
    ensure_eq!(
        found(&[khr::get_physical_device_properties2::NAME])?,
        [false, true, true]
    );
    Ok(())
}

unsafe fn device_commands_follow_version_and_extensions(gpu: &Gpu) -> Outcome {
    // A command, the minor version, the device's extensions, and whether the command is found.
    let rows: [(&CStr, u32, &[&CStr], bool); 17] = [
        (c"vkMapMemory2", 3, &[khr::map_memory2::NAME], false),
        (c"vkMapMemory2", 4, &[], true),
        (c"vkMapMemory2KHR", 4, &[], false),
        (
            c"vkCmdSetLineStippleEXT",
            3,
            &[ext::line_rasterization::NAME],
            true,
        ),
        (
            c"vkCmdSetLineStippleKHR",
            3,
            &[ext::line_rasterization::NAME],
            false,
        ),
        (c"vkGetPhysicalDeviceProperties", 3, &[], false),
        (
            c"vkWaitSemaphores",
            1,
            &[khr::timeline_semaphore::NAME],
            false,
        ),
        (c"vkWaitSemaphores", 2, &[], true),
        (c"vkWaitSemaphoresKHR", 3, &[], false),
        (
            c"vkCmdPushDescriptorSet2KHR",
            3,
            &[khr::maintenance6::NAME],
            false,
        ),
        (
            c"vkCmdPushDescriptorSet2KHR",
            3,
            &[khr::maintenance6::NAME, khr::push_descriptor::NAME],
            true,
        ),
        (
            c"vkCmdPushDescriptorSetWithTemplateKHR",
            0,
            &[khr::push_descriptor::NAME],
            false,
        ),
        (
            c"vkCmdPushDescriptorSetWithTemplateKHR",
            1,
            &[khr::push_descriptor::NAME],
            true,
        ),
        (c"vkAcquireNextImage2KHR", 0, &[khr::swapchain::NAME], false),
        (c"vkAcquireNextImage2KHR", 1, &[khr::swapchain::NAME], true),
        (c"vkGetDeviceGroupPresentCapabilitiesKHR", 1, &[], false),
        (
            c"vkGetDeviceGroupPresentCapabilitiesKHR",
            0,
            &[khr::device_group::NAME],
            true,
        ),
    ];
    rows.into_iter()
        .try_for_each(|(name, minor, extensions, expected)| {
            with_instance(
                gpu,
                vk::make_api_version(0, 1, minor, 0),
                &[khr::surface::NAME],
                |_, instance| {
                    let names = pointers(extensions);
                    let info = vk::DeviceCreateInfo::default().enabled_extension_names(&names);
                    let device = instance.create_device(
                        instance.enumerate_physical_devices()?[0],
                        &info,
                        None,
                    )?;
                    let found = instance
                        .get_device_proc_addr(device.handle(), name.as_ptr())
                        .is_some();
                    device.destroy_device(None);
                    ensure_eq!(
                        (name, minor, extensions, found),
                        (name, minor, extensions, expected)
                    );
                    Ok(())
                },
            )
        })
}

unsafe fn a_layer_is_refused_and_chained_messengers_hear_why(gpu: &Gpu) -> Outcome {
    directly(gpu, |gpu| {
        let messages = Mutex::<Vec<String>>::default();
        let layers = pointers(&[c"VK_LAYER_absent"]);
        let [mut first, mut second] = [super::objects::error_messenger(&messages); 2];
        let info = vk::InstanceCreateInfo::default()
            .enabled_layer_names(&layers)
            .push_next(&mut first)
            .push_next(&mut second);
        ensure_eq!(
            gpu.entry().create_instance(&info, None).err(),
            Some(vk::Result::ERROR_LAYER_NOT_PRESENT)
        );
        let messages = messages.into_inner().unwrap();
        ensure!(
            messages.len() == 2 && messages[0].contains("VK_LAYER_absent"),
            "the messages are {messages:?}"
        );
        Ok(())
    })
}

/// With `maintenance5`, a query of the physical device takes any value of an enumeration.
unsafe fn unknown_values_in_a_query_are_unsupported(gpu: &Gpu) -> Outcome {
    let format = vk::Format::R32_UINT;
    let ty = vk::ImageType::TYPE_2D;
    let tiling = vk::ImageTiling::OPTIMAL;
    let query = |(format, ty, tiling)| {
        let usage = vk::ImageUsageFlags::STORAGE;
        let flags = Default::default();
        gpu.instance
            .get_physical_device_image_format_properties(
                gpu.physical,
                format,
                ty,
                tiling,
                usage,
                flags,
            )
            .err()
    };
    ensure_eq!(query((format, ty, tiling)), None);
    let unknown = [
        (vk::Format::from_raw(999), ty, tiling),
        (format, vk::ImageType::from_raw(9), tiling),
        (format, ty, vk::ImageTiling::from_raw(9)),
    ];
    ensure_eq!(
        unknown.map(query),
        [Some(vk::Result::ERROR_FORMAT_NOT_SUPPORTED); 3]
    );
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.interface":
        without_an_instance_only_global_commands_are_found,
        instance_extensions_must_be_enabled,
        a_layer_is_refused_and_chained_messengers_hear_why,
        unknown_values_in_a_query_are_unsupported,
    );
    let with_surfaces = named!("api.interface": device_commands_follow_version_and_extensions);
    cases.extend(
        with_surfaces
            .into_iter()
            .map(|case| case.with_setting("HORNITO_STRICT", "0")),
    );
    cases.into_iter().map(Case::invalid_usage).collect()
}
