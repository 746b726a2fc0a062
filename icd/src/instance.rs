//! Instances, and the commands that need none.

use std::ffi::c_char;

use ash::vk;
use hornito_runtime::session::{self, Count};
use hornito_runtime::settings::Settings;

use crate::abi::{Allocator, Capacity, List, New, Out, Owned, Parent, Valid, field, object};
use crate::debug_utils::{Messengers, init_logging};
use crate::error::Result;
use crate::physical_device::{PhysicalDevice, extensions};
use crate::profile::{API_VERSION, Profile};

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

pub(crate) fn create(info: &Valid<vk::InstanceCreateInfo>, allocator: Allocator, instance: New<Instance>) -> Result {
    init_logging();
    session::count(Count::Instances);
    let app = field!(info.p_application_info).pointee();
    let (application, engine) =
        app.map(|app| (field!(app.p_application_name).text(), field!(app.p_engine_name).text())).unwrap_or_default();
    log::debug!("new instance for application {application:?}, engine {engine:?}");
    let physical_device = PhysicalDevice {
        profile: Profile::new(Settings::get(), &application, &engine),
        requested_version: app.map_or(0, |app| app.api_version).max(vk::API_VERSION_1_0),
        instance_extensions: extensions::enable(
            extensions::of_instance(),
            field!(info.pp_enabled_extension_names[enabled_extension_count]),
        )?,
        messengers: Messengers::default(),
        allocator,
    };
    instance.create(allocator, Instance { physical_device: Owned::new(allocator, physical_device)? })
}

pub(crate) fn destroy(_: Option<Owned<Instance>>, _: Allocator) {}

pub(crate) fn enumerate_version(version: Out<u32>) {
    version.set(API_VERSION);
}

pub(crate) fn enumerate_layers(_: Capacity, layers: List<vk::LayerProperties>) -> vk::Result {
    layers.set([])
}

pub(crate) fn enumerate_extensions(
    layer: Valid<*const c_char>,
    _: Capacity,
    list: List<vk::ExtensionProperties>,
) -> vk::Result {
    extensions::enumerate(extensions::of_instance(), &layer, list)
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
        group.physical_devices = Default::default();
        group.physical_devices[0] = device;
        group.physical_device_count = 1;
        group.subset_allocation = vk::FALSE;
    })
}
