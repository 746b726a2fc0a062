//! Instances, and the commands that need none.

use std::borrow::Cow;
use std::sync::Arc;

use ash::vk;
use hornito_tools::session::{self, Count};
use hornito_tools::settings::Settings;

use super::physical_device::PhysicalDevice;
use crate::abi::{Allocator, Capacity, List, New, Out, Owned, Parent, Valid, object};
use crate::description::{API_VERSION, Description, extensions};
use crate::error::{Error, Result};
use crate::host::messengers::Messengers;
use crate::host::stderr::init_logging;
use crate::host::tools;

pub(crate) struct Instance {
    /// The only one. It holds the instance's state, since a device is made from it alone.
    pub(crate) physical_device: Owned<PhysicalDevice>,
}

object!(Instance, vk::Instance as Parent);

impl Parent for Instance {
    fn messengers(&self) -> &Messengers {
        self.physical_device.messengers()
    }

    fn allocator(&self) -> Allocator {
        self.physical_device.allocator()
    }
}

/// A failure is reported here, to the messengers that are chained to `info`.
pub(crate) fn create(
    info: &Valid<vk::InstanceCreateInfo>,
    allocator: Allocator,
    out: New<Instance>,
) -> vk::Result {
    init_logging();
    session::count(Count::Instances);
    let Err(error) = try_create(info, allocator, out) else {
        return vk::Result::SUCCESS;
    };
    let code = error.code;
    let messengers = Messengers::default();
    let chained = info.all_next::<vk::DebugUtilsMessengerCreateInfoEXT>();
    // SAFETY: these callbacks are valid until the command returns.
    let _chained: Vec<_> = chained
        .map(|info| unsafe { messengers.add(info) })
        .collect();
    let older = info.all_next::<vk::DebugReportCallbackCreateInfoEXT>();
    // SAFETY: so are these.
    let _older: Vec<_> = older
        .map(|info| unsafe { messengers.add_report(info) })
        .collect();
    messengers.report(error.about("vkCreateInstance"));
    code
}

fn try_create(
    info: &Valid<vk::InstanceCreateInfo>,
    allocator: Allocator,
    instance: New<Instance>,
) -> Result {
    let messengers = Messengers::default();
    tools::start(&messengers)?;
    // The loader keeps layers to itself, so these come from an app that does without it.
    if let Some(layer) = info.pp_enabled_layer_names()?.first() {
        let message = format!("the layer {:?} needs the Vulkan loader", layer.text());
        return Err(Error::new(vk::Result::ERROR_LAYER_NOT_PRESENT, message));
    }
    let settings = Settings::get();
    let app = info.p_application_info();
    let application = app
        .map(|app| app.p_application_name().text())
        .unwrap_or_default();
    let engine = app
        .map(|app| app.p_engine_name().text())
        .unwrap_or_default();
    log::debug!("new instance for application {application:?}, engine {engine:?}");
    let description = Description::new(settings, &application, &engine)
        .map_err(|problem| tools::refuse_device(&messengers, &problem))?;
    let physical_device = PhysicalDevice {
        description: Arc::new(description),
        requested_version: app
            .map_or(0, |app| app.api_version)
            .max(vk::API_VERSION_1_0),
        instance_extensions: extensions::enable(
            &extensions::of_instance(settings),
            info.pp_enabled_extension_names()?,
        )?,
        messengers,
        allocator,
    };
    instance.create(
        allocator,
        Instance {
            physical_device: Owned::new(allocator, physical_device)?,
        },
    )
}

pub(crate) fn enumerate_version(version: Out<u32>) {
    version.set(API_VERSION);
}

pub(crate) fn enumerate_layers(_: Capacity, layers: List<vk::LayerProperties>) -> vk::Result {
    layers.set([])
}

pub(crate) fn enumerate_extensions(
    layer: Cow<str>,
    _: Capacity,
    list: List<vk::ExtensionProperties>,
) -> vk::Result {
    extensions::enumerate(&extensions::of_instance(Settings::get()), &layer, list)
}

pub(crate) fn enumerate_physical_devices(
    instance: &Instance,
    _: Capacity,
    devices: List<vk::PhysicalDevice>,
) -> vk::Result {
    devices.set([instance.physical_device.handle()])
}

pub(crate) fn enumerate_physical_device_groups(
    instance: &Instance,
    _: Capacity,
    groups: List<vk::PhysicalDeviceGroupProperties>,
) -> vk::Result {
    groups.fill([instance.physical_device.handle()], |group, device| {
        group.edit(|group| {
            *group = Default::default();
            group.physical_devices[0] = device;
            group.physical_device_count = 1;
        });
    })
}
