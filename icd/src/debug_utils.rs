//! Where messages go (standard error and the app's messengers), and the names that apps give to objects.

use std::ffi::{CString, c_void};
use std::io::Write;
use std::sync::{Arc, Once};

use ash::vk;
use hornito_runtime::settings::Settings;
use parking_lot::RwLock;

use crate::abi::{Allocator, New, Owned, Tags, Valid, field, object};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::stderr::Stderr;

type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
type MessageType = vk::DebugUtilsMessageTypeFlagsEXT;

/// Starts the logger and reports ignored settings, on the first call.
pub(crate) fn init_logging() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        Stderr::is_open();
        let settings = Settings::get();
        // This fails only where the library is linked into a program with a logger, which then gets the messages.
        let _ = env_logger::Builder::new()
            .filter_level(log::LevelFilter::Warn)
            .target(env_logger::Target::Pipe(Box::new(Stderr)))
            .parse_filters(&settings.log)
            .format(|out, record| {
                let level = if record.level() == log::Level::Warn { "warning" } else { record.level().as_str() };
                writeln!(out, "hornito: {}: {}", level.to_lowercase(), record.args())
            })
            .try_init();
        settings.complaints.iter().for_each(|complaint| log::warn!("{complaint}"));
    });
}

struct Callback {
    severities: Severity,
    types: MessageType,
    function: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    user_data: *mut c_void,
}

// SAFETY: Vulkan lets a messenger be called from any thread, and from several at once.
unsafe impl Send for Callback {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callback {}

/// The messengers of an instance. The lock is held during a callback, so none runs after its messenger is destroyed.
#[derive(Clone, Default)]
pub(crate) struct Messengers(Arc<RwLock<Vec<Arc<Callback>>>>);

impl Messengers {
    pub(crate) fn report(&self, error: Error) {
        if let Some(message) = error.message {
            log::error!("{message}");
            self.send_text(Severity::ERROR, MessageType::GENERAL, &message);
        }
    }

    pub(crate) fn warn(&self, message: &str) {
        log::warn!("{message}");
        self.send_text(Severity::WARNING, MessageType::GENERAL, message);
    }

    pub(crate) fn send_finding(&self, text: &str) {
        self.send_text(Severity::ERROR, MessageType::GENERAL | MessageType::VALIDATION, text);
    }

    /// Sends a line of `debugPrintfEXT` as the validation layer does.
    pub(crate) fn send_printed(&self, line: &str) {
        self.send_text(Severity::INFO, MessageType::GENERAL | MessageType::VALIDATION, line);
    }

    fn send_text(&self, severity: Severity, types: MessageType, message: &str) {
        let text = CString::new(format!("Hornito: {message}").replace('\0', "")).unwrap_or_default();
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"Hornito").message(&text);
        self.send(severity, types, &data);
    }

    fn send(&self, severity: Severity, types: MessageType, data: &vk::DebugUtilsMessengerCallbackDataEXT) {
        for callback in self.0.read_recursive().iter() {
            if let Some(function) = callback.function
                && callback.severities.intersects(severity)
                && callback.types.intersects(types)
            {
                // SAFETY: the app keeps its callback valid until it destroys the messenger.
                unsafe { function(severity, types, data, callback.user_data) };
            }
        }
    }
}

/// Keeps a callback among an instance's messengers.
pub(crate) struct Messenger {
    all: Messengers,
    callback: Arc<Callback>,
}

object!(Messenger, vk::DebugUtilsMessengerEXT);

impl Messenger {
    fn new(all: &Messengers, info: &Valid<vk::DebugUtilsMessengerCreateInfoEXT>) -> Self {
        let callback = Arc::new(Callback {
            severities: info.message_severity,
            types: info.message_type,
            function: info.pfn_user_callback,
            user_data: info.p_user_data,
        });
        all.0.write().push(callback.clone());
        Self { all: all.clone(), callback }
    }
}

impl Drop for Messenger {
    fn drop(&mut self) {
        self.all.0.write().retain(|callback| !Arc::ptr_eq(callback, &self.callback));
    }
}

pub(crate) fn create_messenger(
    instance: &Instance,
    info: &Valid<vk::DebugUtilsMessengerCreateInfoEXT>,
    allocator: Allocator,
    messenger: New<Messenger>,
) -> Result {
    messenger.create(allocator, Messenger::new(&instance.physical_device.messengers, info))
}

pub(crate) fn destroy_messenger(_: &Instance, _: Option<Owned<Messenger>>, _: Allocator) {}

pub(crate) fn submit_message(
    instance: &Instance,
    severity: Valid<Severity>,
    types: Valid<MessageType>,
    data: &Valid<vk::DebugUtilsMessengerCallbackDataEXT>,
) {
    instance.physical_device.messengers.send(*severity, *types, data);
}

pub(crate) fn set_object_name(_: &Device, info: &Valid<vk::DebugUtilsObjectNameInfoEXT>) -> Result {
    use vk::ObjectType as Type;
    // The loader has handles of its own for these, and not every version of it unwraps them.
    if let Type::UNKNOWN
    | Type::INSTANCE
    | Type::PHYSICAL_DEVICE
    | Type::SURFACE_KHR
    | Type::DEBUG_UTILS_MESSENGER_EXT
    | Type::DEBUG_REPORT_CALLBACK_EXT = info.object_type
    {
        return Ok(());
    }
    // SAFETY: handles of every other type come from this driver.
    let tags = unsafe { Tags::of(info.object_handle) }?;
    let name = field!(info.p_object_name).text();
    *tags.name.lock() = (!name.is_empty()).then(|| name.into());
    Ok(())
}
