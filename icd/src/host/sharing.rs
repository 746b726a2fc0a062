//! What the operating system provides for sharing with other devices and processes: files that live
//! in memory, sleeping until a word of one changes, and the kernel's sync files.
//!
//! Every opaque descriptor is such a file. It ends in a tag that says what it holds, and its size is
//! sealed, so that no other process can take mapped pages away.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use ash::vk;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{
    FsWord, MemfdFlags, SealFlags, fcntl_add_seals, fcntl_get_seals, fstatfs, memfd_create,
};
use rustix::thread::futex;

use crate::error::{Error, Result};

/// What a shared file holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Content {
    Memory,
    Fence,
    BinarySemaphore,
    TimelineSemaphore,
}

const TAG_SIZE: u64 = 16;

/// The type of the file system that sync files are in.
const ANONYMOUS_INODES: FsWord = linux_raw_sys::general::ANON_INODE_FS_MAGIC as FsWord;

impl Content {
    /// The last two characters are the version of the file's layout.
    fn tag(self) -> &'static [u8; TAG_SIZE as usize] {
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
unsafe fn take_over(descriptor: RawFd, import: impl FnOnce(OwnedFd) -> Result) -> Result {
    // SAFETY: the call takes no pointer, and fails for a descriptor that is not open.
    let copy = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) };
    if copy < 0 {
        let error = io::Error::last_os_error();
        return Err(invalid_handle(format!(
            "cannot use descriptor {descriptor}: {error}"
        )));
    }
    // SAFETY: the copy is new, so nothing else owns it.
    import(unsafe { OwnedFd::from_raw_fd(copy) })?;
    // SAFETY: the descriptor is open, so the app has handed it over.
    drop(unsafe { OwnedFd::from_raw_fd(descriptor) });
    Ok(())
}

/// A fence of the kernel's, which can be read once it is signalled.
pub(crate) struct SyncFile(OwnedFd);

impl SyncFile {
    /// The descriptor that stands for a signal that has been made.
    pub(crate) const SIGNALED: RawFd = -1;

    /// As [`SharedFile::import`].
    ///
    /// # Safety
    /// If `descriptor` is open, the app owns it and is handing it over.
    pub(crate) unsafe fn import(descriptor: RawFd, import: impl FnOnce(Self) -> Result) -> Result {
        let check = |copy: OwnedFd| {
            // An ordinary file can always be read, and would pass for a signal.
            if !fstatfs(&copy).is_ok_and(|system| system.f_type == ANONYMOUS_INODES) {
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
        let mut files = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut files, longest.try_into().ok().as_ref()) == Ok(1)
    }
}

/// A file in memory, which never shrinks.
pub(crate) struct SharedFile(File);

impl SharedFile {
    /// A file that starts with `size` zeros. Its pages cost nothing until they are touched.
    pub(crate) fn new(content: Content, size: u64) -> Result<Self> {
        let make = || -> io::Result<File> {
            let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
            let file = File::from(memfd_create(c"hornito", flags)?);
            file.write_all_at(content.tag(), size)?;
            fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
            Ok(file)
        };
        make().map(Self).map_err(|error| {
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
        descriptor: RawFd,
        content: Content,
        size: u64,
        import: impl FnOnce(Self) -> Result,
    ) -> Result {
        let check = |copy: OwnedFd| {
            let file = Self(copy.into());
            let name = content.name();
            match file.size_of(content) {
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

    /// The bytes before the tag, if the file is sealed and holds `content`.
    fn size_of(&self, content: Content) -> Option<u64> {
        let is_sealed = fcntl_get_seals(&self.0).ok()?.contains(SealFlags::SHRINK);
        let size = self.0.metadata().ok()?.len().checked_sub(TAG_SIZE)?;
        let mut tag = [0; TAG_SIZE as usize];
        self.0.read_exact_at(&mut tag, size).ok()?;
        (is_sealed && tag == *content.tag()).then_some(size)
    }

    /// A new descriptor, which the app will own.
    pub(crate) fn export(&self) -> Result<RawFd> {
        let copy = self.0.try_clone().map_err(|error| {
            let message = format!("cannot make a descriptor: {error}");
            Error::new(vk::Result::ERROR_TOO_MANY_OBJECTS, message)
        })?;
        Ok(copy.into_raw_fd())
    }

    pub(crate) fn file(&self) -> &File {
        &self.0
    }
}

/// Sleeps while `word` holds `seen`, for at most `longest`. It may wake early.
pub(crate) fn sleep_on(word: &AtomicU32, seen: u32, longest: Duration) {
    let timeout = longest.try_into().ok();
    _ = futex::wait(word, futex::Flags::empty(), seen, timeout.as_ref());
}

/// Wakes all that sleep on `word`, in any process.
pub(crate) fn wake_all(word: &AtomicU32) {
    _ = futex::wake(word, futex::Flags::empty(), i32::MAX as u32);
}

/// Whether the process has pages at all of the `len` bytes from `start`.
pub(crate) fn is_mapped(start: *mut c_void, len: usize) -> bool {
    let skipped = start.addr() % rustix::param::page_size();
    let first_page = start.wrapping_byte_sub(skipped);
    // SAFETY: with this flag Linux only looks the pages up, and fails if one is missing.
    unsafe { libc::msync(first_page, skipped.saturating_add(len), libc::MS_ASYNC) == 0 }
}
