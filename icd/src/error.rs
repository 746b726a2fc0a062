//! Why a command failed: a code for the app, and a message for its user.

use std::any::Any;

use ash::vk;

#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) code: vk::Result,
    /// Absent where the code is an answer that apps expect, or where the cause has been reported already.
    pub(crate) message: Option<String>,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(code: vk::Result, message: impl Into<String>) -> Self {
        Self { code, message: Some(message.into()) }
    }

    /// A bug in Hornito, from the payload of its panic.
    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        hornito_runtime::Error::Internal(text.unwrap_or("panic").into()).into()
    }

    /// Says what the message is about.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { message: self.message.map(|message| format!("{subject}: {message}")), ..self }
    }
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Self {
        Self { code, message: None }
    }
}

impl From<hornito_runtime::Error> for Error {
    fn from(error: hornito_runtime::Error) -> Self {
        let code = match error {
            hornito_runtime::Error::Unsupported(_) => vk::Result::ERROR_FEATURE_NOT_PRESENT,
            hornito_runtime::Error::OutOfMemory(_) => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            _ => vk::Result::ERROR_UNKNOWN,
        };
        Self::new(code, error.to_string())
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(error: std::collections::TryReserveError) -> Self {
        Self::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error.to_string())
    }
}

/// An error for a call that breaks Vulkan's rules so that it has no meaning.
macro_rules! invalid {
    ($($arg:tt)*) => { $crate::error::Error::new(ash::vk::Result::ERROR_UNKNOWN, format!($($arg)*)) };
}

/// An error for a call that asks for something that Hornito does not do.
macro_rules! unsupported {
    ($($arg:tt)*) => { $crate::error::Error::new(ash::vk::Result::ERROR_FEATURE_NOT_PRESENT, format!($($arg)*)) };
}

pub(crate) use {invalid, unsupported};
