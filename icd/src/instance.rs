//! Instances, and the commands that need none.

use std::ffi::c_char;

use ash::vk;
use hornito_tools::Tools;
use hornito_tools::script::Recording;
use hornito_tools::session::{
    Count, {self},
};
use hornito_tools::settings::Settings;

use crate::abi::{Allocator, Capacity, List, New, Out, Owned, Parent, Valid, field, object};
use crate::error::{Error, Result};
use crate::messengers::Messengers;
use crate::physical_device::{PhysicalDevice, extensions};
use crate::profile::{API_VERSION, Profile};
use crate::stderr::init_logging;
use crate::{check, tools};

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
    let (code, messengers) = (error.code, Messengers::default());
    let chained = info.all_next::<vk::DebugUtilsMessengerCreateInfoEXT>();
    // SAFETY: these callbacks are valid until the command returns.
    let _chained: Vec<_> = chained
        .map(|info| unsafe { messengers.add(info) })
        .collect();
    messengers.report(error.about("vkCreateInstance"));
    code
}

/// Opens all that the settings name. No instance is made without it, since the user would take
/// silence for a result.
fn honour_settings() -> std::result::Result<(), String> {
    let settings = Settings::get();
    settings.validate()?;
    session::join()?;
    check::open_reporter()?;
    Recording::prepare(settings)?;
    Tools::get()?;
    Ok(())
}

fn try_create(
    info: &Valid<vk::InstanceCreateInfo>,
    allocator: Allocator,
    instance: New<Instance>,
) -> Result {
    if let Err(problem) = honour_settings() {
        // The app may well carry on with another driver, or with none.
        session::fail(&problem);
        check::watch_immediate_exits();
        return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, problem));
    }
    tools::load()?;
    // The loader keeps layers to itself, so these come from an app that does without it.
    if let Some(layer) = field!(info.pp_enabled_layer_names[enabled_layer_count])?.first() {
        let message = format!("the layer {:?} needs the Vulkan loader", layer.text());
        return Err(Error::new(vk::Result::ERROR_LAYER_NOT_PRESENT, message));
    }
    let app = field!(info.p_application_info).pointee();
    let (application, engine) = app
        .map(|app| {
            (
                field!(app.p_application_name).text(),
                field!(app.p_engine_name).text(),
            )
        })
        .unwrap_or_default();
    log::debug!("new instance for application {application:?}, engine {engine:?}");
    let physical_device = PhysicalDevice {
        profile: Profile::new(Settings::get(), &application, &engine),
        requested_version: app
            .map_or(0, |app| app.api_version)
            .max(vk::API_VERSION_1_0),
        instance_extensions: extensions::enable(
            extensions::of_instance(),
            field!(info.pp_enabled_extension_names[enabled_extension_count])?,
        )?,
        messengers: Messengers::default(),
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
