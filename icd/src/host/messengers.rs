//! The app's debug-utils and debug-report callbacks, which hear what goes to standard error.

use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;
use parking_lot::{Mutex, RwLock};

use super::memory;
use crate::error::Error;

pub(crate) type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
pub(crate) type MessageType = vk::DebugUtilsMessageTypeFlagsEXT;

enum Listener {
    Utils {
        severities: Severity,
        types: MessageType,
        function: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    },
    Report {
        flags: vk::DebugReportFlagsEXT,
        function: vk::PFN_vkDebugReportCallbackEXT,
    },
}

/// A message in the terms of `VK_EXT_debug_report`.
#[derive(Default)]
pub(crate) struct Report<'a> {
    pub flags: vk::DebugReportFlagsEXT,
    pub object_type: vk::DebugReportObjectTypeEXT,
    pub object: u64,
    pub location: usize,
    pub code: i32,
    pub prefix: &'a CStr,
    pub text: &'a CStr,
}

fn report_flag(severity: Severity) -> vk::DebugReportFlagsEXT {
    match severity {
        Severity::ERROR => vk::DebugReportFlagsEXT::ERROR,
        Severity::WARNING => vk::DebugReportFlagsEXT::WARNING,
        _ => vk::DebugReportFlagsEXT::INFORMATION,
    }
}

struct Callback {
    listener: Listener,
    user_data: *mut c_void,
}

// SAFETY: a messenger is called from within the app's own commands, which may come from several
// threads at once.
unsafe impl Send for Callback {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callback {}

impl Callback {
    fn wants(&self, severity: Severity, types: MessageType) -> bool {
        match self.listener {
            Listener::Utils {
                severities,
                types: wanted,
                ..
            } => severities.intersects(severity) && wanted.intersects(types),
            Listener::Report { flags, .. } => flags.intersects(report_flag(severity)),
        }
    }
}

struct Message {
    severity: Severity,
    types: MessageType,
    text: CString,
}

/// Messages from the driver's threads, which wait for a thread of the app.
#[derive(Default)]
struct Mailbox {
    messages: Mutex<Vec<Message>>,
    /// Spares each command the lock.
    has_messages: AtomicBool,
}

/// The messengers of an instance.
#[derive(Clone, Default)]
pub(crate) struct Messengers {
    /// The lock is held during a callback, so none runs after its messenger is destroyed.
    callbacks: Arc<RwLock<Vec<Arc<Callback>>>>,
    mailbox: Option<Arc<Mailbox>>,
}

impl Messengers {
    /// The same messengers, for the driver's own threads. Vulkan promises callbacks on the app's
    /// threads, and one may need a lock that the app holds while it waits for the device. So
    /// messages are kept for [`Self::deliver`].
    pub(crate) fn deferred(&self) -> Self {
        Self {
            callbacks: self.callbacks.clone(),
            mailbox: Some(Arc::default()),
        }
    }

    /// Sends the messages that were kept.
    pub(crate) fn deliver(&self) {
        if let Some(mailbox) = self
            .mailbox
            .as_ref()
            .filter(|mailbox| mailbox.has_messages.load(Ordering::Acquire))
        {
            let mut kept = mailbox.messages.lock();
            mailbox.has_messages.store(false, Ordering::Release);
            let messages = std::mem::take(&mut *kept);
            drop(kept);
            messages.iter().for_each(|message| self.send_own(message));
        }
    }

    /// Registers a callback until the result is dropped.
    ///
    /// # Safety
    /// The callback and its data stay valid for as long as the result lives.
    pub(crate) unsafe fn add(&self, info: &vk::DebugUtilsMessengerCreateInfoEXT) -> Messenger {
        let listener = Listener::Utils {
            severities: info.message_severity,
            types: info.message_type,
            function: info.pfn_user_callback,
        };
        self.register(listener, info.p_user_data)
    }

    /// As [`Self::add`], for a callback of `VK_EXT_debug_report`.
    ///
    /// # Safety
    /// The callback and its data stay valid for as long as the result lives.
    pub(crate) unsafe fn add_report(
        &self,
        info: &vk::DebugReportCallbackCreateInfoEXT,
    ) -> Messenger {
        let listener = Listener::Report {
            flags: info.flags,
            function: info.pfn_callback,
        };
        self.register(listener, info.p_user_data)
    }

    fn register(&self, listener: Listener, user_data: *mut c_void) -> Messenger {
        let callback = Arc::new(Callback {
            listener,
            user_data,
        });
        self.callbacks.write().push(callback.clone());
        Messenger {
            all: self.clone(),
            callback,
        }
    }

    /// Logs an error that has a message, and sends it to the messengers.
    pub(crate) fn report(&self, error: Error) {
        if let Some(message) = error.message {
            log::error!("{message}");
            self.send_text(Severity::ERROR, MessageType::GENERAL, &message);
        }
    }

    /// Sends a message of the driver's, or keeps it if these messengers are deferred.
    pub(super) fn send_text(&self, severity: Severity, types: MessageType, message: &str) {
        let wants = |callback: &Arc<Callback>| callback.wants(severity, types);
        if !self.callbacks.read_recursive().iter().any(wants) {
            return;
        }
        let text =
            CString::new(format!("Hornito: {message}").replace('\0', "")).unwrap_or_default();
        let message = Message {
            severity,
            types,
            text,
        };
        let Some(mailbox) = &self.mailbox else {
            return self.send_own(&message);
        };
        let mut kept = mailbox.messages.lock();
        // A message that there is no room for has still reached standard error.
        if kept.try_reserve(1).is_ok() && memory::check_last_resort().is_ok() {
            kept.push(message);
            mailbox.has_messages.store(true, Ordering::Release);
        }
    }

    fn send_own(&self, message: &Message) {
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default()
            .message_id_name(c"Hornito")
            .message(&message.text);
        // SAFETY: `data` points only to the two strings, which outlive the call.
        unsafe { self.send(message.severity, message.types, &data) };
        self.send_report(&Report {
            flags: report_flag(message.severity),
            prefix: c"Hornito",
            text: &message.text,
            ..Report::default()
        });
    }

    /// Calls the debug-report callbacks that want this message, on this thread.
    pub(crate) fn send_report(&self, report: &Report<'_>) {
        for callback in self.callbacks.read_recursive().iter() {
            if let Listener::Report {
                flags,
                function: Some(function),
            } = callback.listener
                && flags.intersects(report.flags)
            {
                // SAFETY: `add_report` requires a valid callback, and the strings outlive the call.
                unsafe {
                    function(
                        report.flags,
                        report.object_type,
                        report.object,
                        report.location,
                        report.code,
                        report.prefix.as_ptr(),
                        report.text.as_ptr(),
                        callback.user_data,
                    )
                };
            }
        }
    }

    /// Calls the messengers that want this message, on this thread.
    ///
    /// # Safety
    /// The pointers in `data` are as Vulkan requires, since the app's callbacks follow them.
    pub(crate) unsafe fn send(
        &self,
        severity: Severity,
        types: MessageType,
        data: &vk::DebugUtilsMessengerCallbackDataEXT,
    ) {
        for callback in self.callbacks.read_recursive().iter() {
            if callback.wants(severity, types)
                && let Listener::Utils {
                    function: Some(function),
                    ..
                } = callback.listener
            {
                // SAFETY: `add` requires a valid callback, and this function a valid `data`.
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

impl Drop for Messenger {
    fn drop(&mut self) {
        self.all
            .callbacks
            .write()
            .retain(|callback| !Arc::ptr_eq(callback, &self.callback));
    }
}
