//! The files behind the descriptors that share memory and signals with other devices and processes.
//!
//! Every opaque descriptor is a file that lives in memory. It ends in a tag that says what it holds,
//! and its size is sealed, so that no other process can take mapped pages away.

use std::ffi::c_int;
use std::fs::File;
use std::time::Duration;

use ash::vk;
use hornito_system::sharing;

use crate::error::{Error, Result};

/// What a shared file holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Content {
    Memory,
    Fence,
    BinarySemaphore,
    TimelineSemaphore,
}

impl Content {
    /// The last two characters are the version of the file's layout.
    fn tag(self) -> &'static [u8; 16] {
        match self {
            Self::Memory => b"Hornito mem   01",
            Self::Fence => b"Hornito fence 01",
            Self::BinarySemaphore => b"Hornito sem   01",
            Self::TimelineSemaphore => b"Hornito time  01",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Fence => "a fence",
            Self::BinarySemaphore => "a binary semaphore",
            Self::TimelineSemaphore => "a timeline semaphore",
        }
    }
}

/// The error for a descriptor or a pointer that cannot be imported.
pub(crate) fn invalid_handle(message: impl Into<String>) -> Error {
    Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, message)
}

/// Gives `import` a copy of the app's descriptor, and closes the app's own if that succeeds.
///
/// # Safety
/// If `descriptor` is open, the app owns it and is handing it over.
unsafe fn take_over(descriptor: c_int, import: impl FnOnce(File) -> Result) -> Result {
    let copy = sharing::copy_descriptor(descriptor)
        .map_err(|error| invalid_handle(format!("cannot use descriptor {descriptor}: {error}")))?;
    import(copy)?;
    // SAFETY: the descriptor is open, so the app has handed it over.
    unsafe { sharing::close(descriptor) };
    Ok(())
}

/// A fence of the kernel's, which can be read once it is signalled.
pub(crate) struct SyncFile(File);

impl SyncFile {
    /// The descriptor that stands for a signal that has been made.
    pub(crate) const SIGNALED: c_int = -1;

    /// As [`SharedFile::import`].
    ///
    /// # Safety
    /// If `descriptor` is open, the app owns it and is handing it over.
    pub(crate) unsafe fn import(descriptor: c_int, import: impl FnOnce(Self) -> Result) -> Result {
        let check = |copy: File| {
            // An ordinary file can always be read, and would pass for a signal.
            if !sharing::is_sync_file(&copy) {
                let message = format!("descriptor {descriptor} is not a sync file");
                return Err(invalid_handle(message));
            }
            import(Self(copy))
        };
        // SAFETY: the duties are the same.
        unsafe { take_over(descriptor, check) }
    }

    /// Whether it is signalled, now or within `longest`. The wait may end early.
    pub(crate) fn wait(&self, longest: Duration) -> bool {
        sharing::wait_for_sync_file(&self.0, longest)
    }
}

/// A file in memory, which never shrinks.
pub(crate) struct SharedFile(File);

impl SharedFile {
    /// A file that starts with `size` zeros. Its pages cost nothing until they are touched.
    pub(crate) fn new(content: Content, size: u64) -> Result<Self> {
        sharing::sealed_file(size, content.tag())
            .map(Self)
            .map_err(|error| {
                let message = format!("cannot make a file to share {}: {error}", content.name());
                Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, message)
            })
    }

    /// Gives `import` the file behind the app's descriptor, which must hold at least `size` bytes
    /// of `content`. As Vulkan has it, the app loses the descriptor only if `import` succeeds.
    ///
    /// # Safety
    /// If `descriptor` is open, the app owns it and is handing it over.
    pub(crate) unsafe fn import(
        descriptor: c_int,
        content: Content,
        size: u64,
        import: impl FnOnce(Self) -> Result,
    ) -> Result {
        let check = |copy: File| {
            let file = Self(copy);
            let name = content.name();
            match sharing::sealed_size(&file.0, content.tag()) {
                None => Err(invalid_handle(format!(
                    "descriptor {descriptor} is not {name} that Hornito has exported"
                ))),
                Some(held) if held < size => Err(invalid_handle(format!(
                    "descriptor {descriptor} holds {} bytes too few for {name} of that size",
                    size - held
                ))),
                Some(_) => import(file),
            }
        };
        // SAFETY: the duties are the same.
        unsafe { take_over(descriptor, check) }
    }

    /// A new descriptor, which the app will own.
    pub(crate) fn export(&self) -> Result<c_int> {
        self.0
            .try_clone()
            .and_then(sharing::into_descriptor)
            .map_err(|error| {
                let message = format!("cannot make a descriptor: {error}");
                Error::new(vk::Result::ERROR_TOO_MANY_OBJECTS, message)
            })
    }

    pub(crate) fn file(&self) -> &File {
        &self.0
    }
}
