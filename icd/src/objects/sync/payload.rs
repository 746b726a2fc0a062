//! The state of a fence or a semaphore, which Vulkan calls its *payload*.
//!
//! Every payload is a timeline. A fence has the values 0 and 1. The nth signal of a binary semaphore
//! sets it to n, and its nth wait waits for n.
//!
//! A payload that can be exported lies in a shared file, and each import maps that file. So all who
//! share it see one value, and take their turns from the same counters. An imported sync file is
//! a payload of its own, which goes from 0 to 1 when the kernel signals the file.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use hornito_system::sharing;
use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;

use crate::error::{Error, Result, refusal};
use crate::host;
use crate::host::sharing::{Content, SharedFile, SyncFile};
use crate::objects::context::Context;
use crate::objects::ordering::Signals;

/// Any bytes are valid here, whatever another process writes.
#[derive(Default)]
#[repr(C)]
struct Cells {
    value: AtomicU64,
    /// How many operations on a binary semaphore have been submitted. For a fence, `signals` is 1
    /// from its submission until its reset.
    waits: AtomicU64,
    signals: AtomicU64,
    /// Changes with each signal of a shared payload. Its waiters sleep on this.
    bell: AtomicU32,
}

const CELLS_SIZE: u64 = size_of::<Cells>() as u64;

enum Storage {
    Own(Cells),
    Shared {
        file: SharedFile,
        pages: MmapRaw,
    },
    /// The file is absent if it had been signalled already.
    Copied {
        file: Option<SyncFile>,
        cells: Cells,
    },
}

pub(crate) struct Payload {
    storage: Storage,
    content: Content,
    /// What this device has signalled.
    pub(crate) signals: Signals,
}

impl Payload {
    fn in_file(file: SharedFile, content: Content, signals: Signals) -> Result<Self> {
        let pages = MmapOptions::new()
            .len(CELLS_SIZE as usize)
            .map_raw(file.file());
        let pages = pages.map_err(|_| Error::out_of_host_memory())?;
        Ok(Self {
            storage: Storage::Shared { file, pages },
            content,
            signals,
        })
    }

    /// A signal that someone else has submitted, or has made if there is no `file`.
    fn copied(file: Option<SyncFile>, content: Content) -> Self {
        let cells = Cells {
            value: u64::from(file.is_none()).into(),
            signals: 1.into(),
            ..Cells::default()
        };
        Self {
            storage: Storage::Copied { file, cells },
            content,
            signals: Signals::imported(),
        }
    }

    #[inline]
    fn cells(&self) -> &Cells {
        match &self.storage {
            Storage::Own(cells) | Storage::Copied { cells, .. } => cells,
            // SAFETY: the pages are aligned, and their file holds the cells and never shrinks. The
            // cells are atomics, for which any bytes are valid.
            Storage::Shared { pages, .. } => unsafe { &*pages.as_ptr().cast() },
        }
    }

    /// Whether another device or process could come to signal it, or wait for it.
    pub(super) fn is_shareable(&self) -> bool {
        !matches!(self.storage, Storage::Own(_))
    }

    pub(super) fn is_binary(&self) -> bool {
        self.content == Content::BinarySemaphore
    }

    pub(super) fn value(&self) -> u64 {
        let value = self.cells().value.load(Ordering::Acquire);
        match &self.storage {
            Storage::Copied {
                file: Some(file), ..
            } => value.max(file.wait(Duration::ZERO).into()),
            _ => value,
        }
    }

    /// Whether a fence or a binary semaphore is signalled, or its signal has been submitted.
    pub(super) fn has_signal(&self) -> bool {
        let Cells { waits, signals, .. } = self.cells();
        signals.load(Ordering::Relaxed) > waits.load(Ordering::Relaxed)
    }

    /// The value that a newly submitted wait for a binary semaphore must see.
    pub(super) fn next_wait(&self) -> u64 {
        let earlier = self.cells().waits.fetch_add(1, Ordering::Relaxed);
        earlier.wrapping_add(1)
    }

    /// The value that a newly submitted signal of a binary semaphore or a fence will set.
    pub(super) fn next_signal(&self) -> u64 {
        let earlier = self.cells().signals.fetch_add(1, Ordering::Relaxed);
        earlier.wrapping_add(1)
    }

    /// The caller wakes its own device's monitor.
    pub(super) fn raise(&self, value: u64) {
        let cells = self.cells();
        cells.value.fetch_max(value, Ordering::AcqRel);
        if self.is_shareable() {
            cells.bell.fetch_add(1, Ordering::Release);
            sharing::wake_all(&cells.bell);
        }
    }

    /// Resets a fence.
    pub(super) fn clear(&self) {
        self.cells().signals.store(0, Ordering::Relaxed);
        self.cells().value.store(0, Ordering::Release);
    }

    /// Unless it has reached `value`, sleeps until a shared payload is signalled, or for `longest`.
    pub(super) fn sleep(&self, value: u64, longest: Duration) {
        if let Storage::Copied {
            file: Some(file), ..
        } = &self.storage
        {
            file.wait(longest);
            return;
        }
        let bell = &self.cells().bell;
        // A signal that comes after this reading changes the bell, and so ends the sleep.
        let seen = bell.load(Ordering::Acquire);
        if self.value() < value {
            sharing::sleep_on(bell, seen, longest);
        }
    }
}

/// The payloads of one fence or semaphore. An import replaces one, and work that was submitted
/// earlier keeps the old.
pub(super) struct Payloads(Mutex<Choice>);

struct Choice {
    permanent: Arc<Payload>,
    temporary: Option<Arc<Payload>>,
}

impl Payloads {
    pub fn new(content: Content, value: u64, is_exportable: bool) -> Result<Self> {
        let signals = Signals::starting_at(value);
        let payload = if is_exportable {
            Payload::in_file(SharedFile::new(content, CELLS_SIZE)?, content, signals)?
        } else {
            Payload {
                storage: Storage::Own(Cells::default()),
                content,
                signals,
            }
        };
        payload.cells().value.store(value, Ordering::Release);
        Ok(Self(Mutex::new(Choice {
            permanent: Arc::new(payload),
            temporary: None,
        })))
    }

    pub fn current(&self) -> Arc<Payload> {
        let choice = self.0.lock();
        let current = choice.temporary.as_ref().unwrap_or(&choice.permanent);
        current.clone()
    }

    /// Gives the current payload, and goes back to the permanent one.
    pub fn restore(&self) -> Arc<Payload> {
        let mut choice = self.0.lock();
        let temporary = choice.temporary.take();
        temporary.unwrap_or_else(|| choice.permanent.clone())
    }

    /// A new descriptor of the current payload, which the app will own.
    pub fn export(&self, context: &Context) -> Result<c_int> {
        let payload = self.current();
        match &payload.storage {
            Storage::Shared { file, .. } => {
                context.track(|tracker| tracker.share(&payload.signals));
                file.export()
            }
            Storage::Own(_) | Storage::Copied { .. } => Err(refusal!(
                "it was not created for export as an opaque descriptor"
            )),
        }
    }

    /// # Safety
    /// As for [`SharedFile::import`].
    pub unsafe fn import(&self, descriptor: c_int, is_temporary: bool) -> Result {
        let content = self.current().content;
        let replace = |file| {
            self.replace(
                Payload::in_file(file, content, Signals::imported())?,
                is_temporary,
            )
        };
        // SAFETY: the duties are the same.
        unsafe { SharedFile::import(descriptor, content, CELLS_SIZE, replace) }
    }

    /// Such an import is always temporary.
    ///
    /// # Safety
    /// As for [`SyncFile::import`].
    pub unsafe fn import_sync_file(&self, descriptor: c_int) -> Result {
        let content = self.current().content;
        let replace = |file| self.replace(Payload::copied(file, content), true);
        if descriptor == SyncFile::SIGNALED {
            return replace(None);
        }
        // SAFETY: the duties are the same.
        unsafe { SyncFile::import(descriptor, |file| replace(Some(file))) }
    }

    fn replace(&self, payload: Payload, is_temporary: bool) -> Result {
        let payload = Arc::new(payload);
        host::memory::check()?;
        let mut choice = self.0.lock();
        if is_temporary {
            choice.temporary = Some(payload);
        } else {
            choice.permanent = payload;
            choice.temporary = None;
        }
        Ok(())
    }
}
