//! The device that a case is given. It owns what the case makes, and destroys that afterwards.

use std::collections::HashSet;
use std::error::Error;
use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ash::{ext, vk};

use super::driver::Driver;
use super::{Outcome, Stop, ensure, features};

#[derive(Default)]
pub struct GpuOptions {
    /// Enables robust access and null descriptors.
    pub robust: bool,
    /// Enables the feature of that name, where the device has it.
    pub maintenance8: bool,
    /// Asks for this version of Vulkan, and enables no feature and no extension of the device.
    pub bare_version: Option<u32>,
}

impl GpuOptions {
    pub const ROBUST: Self = Self {
        robust: true,
        maintenance8: false,
        bare_version: None,
    };
}

type Destructor = Box<dyn FnOnce(&ash::Device) + Send>;

/// An instance and a device, with the objects that the current case has made.
///
/// Dropping a `Gpu` leaks all of that, since a failed case may have left work running.
/// [`Gpu::destroy`] frees it.
pub struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    /// The first queue of family 0.
    pub queue: vk::Queue,
    pub properties: vk::PhysicalDeviceProperties,
    driver: Arc<Driver>,
    enabled: HashSet<&'static str>,
    destructors: Mutex<Vec<Destructor>>,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    /// Whether the validation layer is on.
    pub is_validated: bool,
    validation_errors: &'static Mutex<Vec<String>>,
}

impl Gpu {
    pub(super) fn new(driver: Arc<Driver>, options: &GpuOptions) -> Outcome<Self> {
        let validate = driver.options.validate;
        let validation_errors: &'static Mutex<Vec<String>> = Box::leak(Box::default());
        let application = vk::ApplicationInfo::default()
            .application_name(c"cts-subset")
            .api_version(options.bare_version.unwrap_or(vk::API_VERSION_1_3));
        let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
        let extensions = [ext::debug_utils::NAME.as_ptr()];
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers[..validate.into()])
            .enabled_extension_names(&extensions);
        let messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(Self::collect_message))
            .user_data(std::ptr::from_ref(validation_errors).cast_mut().cast());
        // SAFETY: each call gets complete structures and handles made just before it.
        unsafe {
            let instance = driver.entry.create_instance(&info, None)?;
            let debug = ext::debug_utils::Instance::new(&driver.entry, &instance);
            let messenger = validate
                .then(|| debug.create_debug_utils_messenger(&messenger, None))
                .transpose()?;
            let devices = instance.enumerate_physical_devices()?;
            let physical = *devices
                .first()
                .ok_or(Stop::Failed("the driver has no device".into()))?;
            let properties = instance.get_physical_device_properties(physical);
            let name = properties
                .device_name_as_c_str()
                .unwrap_or_default()
                .to_string_lossy();
            let prefix = &driver.options.device;
            ensure!(
                name.starts_with(prefix),
                "the device is {name:?}, which does not start with {prefix:?}"
            );
            ensure!(
                properties.api_version >= vk::API_VERSION_1_3,
                "{name} does not offer Vulkan 1.3"
            );
            let families = instance
                .get_physical_device_queue_family_properties(physical)
                .len() as u32;
            let (device, enabled) =
                features::create_device(&instance, physical, families, options, validate)?;
            let queue = device.get_device_queue(0, 0);
            let destructors = Mutex::default();
            Ok(Self {
                instance,
                physical,
                device,
                queue,
                properties,
                driver,
                enabled,
                destructors,
                messenger,
                is_validated: validate,
                validation_errors,
            })
        }
    }

    /// A debug-utils callback.
    ///
    /// # Safety
    /// `messages` points to a live `Mutex<Vec<String>>`, and `data` to a message.
    pub unsafe extern "system" fn collect_message(
        _: vk::DebugUtilsMessageSeverityFlagsEXT,
        _: vk::DebugUtilsMessageTypeFlagsEXT,
        data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
        messages: *mut c_void,
    ) -> vk::Bool32 {
        // SAFETY: `messages` points to a live mutex of this type.
        let messages = unsafe { &*messages.cast::<Mutex<Vec<String>>>() };
        // SAFETY: `data` points to a message, whose text ends in a nul.
        let text = unsafe { CStr::from_ptr((*data).p_message) };
        messages
            .lock()
            .unwrap()
            .push(text.to_string_lossy().into_owned());
        vk::FALSE
    }

    pub fn entry(&self) -> &ash::Entry {
        &self.driver.entry
    }

    /// Runs `body` on a new device that is made with other options.
    pub fn with_options<T>(
        &self,
        options: &GpuOptions,
        body: impl FnOnce(&Self) -> Outcome<T>,
    ) -> Outcome<T> {
        Self::new(self.driver.clone(), options)?.use_once(body)
    }

    /// A command that runs the case with this `name` on the same driver, in another process.
    #[cfg(unix)]
    pub fn command_for_case(&self, name: &str) -> Outcome<std::process::Command> {
        super::process::command_for_case(name, self.driver.options.arguments())
    }

    pub fn library_path(&self) -> Outcome<PathBuf> {
        Ok(self.driver.library_path()?)
    }

    /// Loads the driver at `path`, runs `body` on a device of it, and unloads it.
    pub fn with_library<T>(
        &self,
        path: &Path,
        body: impl FnOnce(&Self) -> Outcome<T>,
    ) -> Outcome<T> {
        // SAFETY: the case has named a driver, which is unloaded only after its device has been
        // destroyed or leaked.
        unsafe {
            let library = libloading::Library::new(path).map_err(Box::<dyn Error>::from)?;
            Self::new(
                Arc::new(self.driver.in_library(&library)?),
                &GpuOptions::default(),
            )?
            .use_once(body)
        }
    }

    fn use_once<T>(self, body: impl FnOnce(&Self) -> Outcome<T>) -> Outcome<T> {
        let result = body(&self)?;
        super::turns::alone(|| self.destroy()).map(|()| result)
    }

    /// Skips the case unless the extension or feature is enabled. `features.rs` lists the names.
    pub fn require(&self, name: &str) -> Outcome {
        if self.enabled.contains(name) {
            Ok(())
        } else {
            Err(Stop::Lacks(name.into()))
        }
    }

    /// One structure of the device's properties.
    pub fn query<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: the chain is one initialised structure.
        unsafe {
            self.instance
                .get_physical_device_properties2(self.physical, &mut chain)
        };
        properties
    }

    /// Hands over an object, to be destroyed after the case and before the objects made earlier.
    ///
    /// # Safety
    /// `handle` belongs to this device, `destroy` is the command for it, and nothing else destroys
    /// it.
    pub unsafe fn own<T: Copy + Send + 'static>(
        &self,
        handle: T,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        // SAFETY: `destroy` is the command for `handle`, and nothing else destroys it. `clean_up`
        // calls the closure once, when the device is idle.
        let destructor: Destructor =
            Box::new(move |device| unsafe { destroy(device, handle, None) });
        self.destructors.lock().unwrap().push(destructor);
        handle
    }

    /// As [`Self::own`], for an object whose command `ash::Device` lacks.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn own_by_command<T: Copy + Send + 'static>(
        &self,
        handle: T,
        destroy: unsafe extern "system" fn(vk::Device, T, *const vk::AllocationCallbacks<'_>),
    ) -> T {
        // SAFETY: as in `own`.
        let destructor: Destructor =
            Box::new(move |device| unsafe { destroy(device.handle(), handle, std::ptr::null()) });
        self.destructors.lock().unwrap().push(destructor);
        handle
    }

    /// Destroys the objects of the last case, and fails if it drew a validation error.
    pub fn clean_up(&self) -> Outcome {
        // SAFETY: the case has ended, so no other thread uses a queue.
        match unsafe { self.device.device_wait_idle() } {
            // The objects of a lost device can still be destroyed.
            Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST) => {}
            Err(error) => return Err(error.into()),
        }
        self.destructors
            .lock()
            .unwrap()
            .drain(..)
            .rev()
            .for_each(|destroy| destroy(&self.device));
        self.check_validation()
    }

    pub(super) fn check_validation(&self) -> Outcome {
        let errors = self.validation_errors.lock().unwrap();
        ensure!(
            errors.is_empty(),
            "{} validation errors, the first being: {}",
            errors.len(),
            errors[0]
        );
        Ok(())
    }

    pub(super) fn destroy(self) -> Outcome {
        self.clean_up()?;
        // SAFETY: the device is idle and its objects are gone.
        unsafe {
            self.device.destroy_device(None);
            if let Some(messenger) = self.messenger {
                let debug = ext::debug_utils::Instance::new(self.entry(), &self.instance);
                debug.destroy_debug_utils_messenger(messenger, None);
            }
            self.instance.destroy_instance(None);
        }
        self.check_validation()
    }
}
