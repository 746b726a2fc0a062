//! The host's side of a device's memory: the copies that non-coherent memory needs, and the check
//! `host-access`.
//!
//! The host reads and writes through plain pointers, so the driver can only *look* now and then at
//! what has happened since. A [window](Windows) tells which pages were touched, and snapshots tell which
//! bytes were changed. Each command buffer has a [`watch`] from its submission until the host
//! learns that it has run. What the looks see in that time is compared with what its commands touch.
//!
//! A look covers only memory that some command buffer names, and copies only small ranges and pages
//! that the host has touched. One lock guards everything, so a look never sees for a watch what
//! happened before that watch began.
//!
//! | Module | Job |
//! |---|---|
//! | `page`, `ranges` | Snapshots, and sets of addresses. |
//! | `copy` | Flushing and invalidating. |
//! | `allocation` | Looking at one allocation. |
//! | `state` | Takes each look to the watches that it concerns. |
//! | `watch` | A command buffer's way, from its submission to the wait for it. |
//! | `ending` | What is left to report when the device or the process ends. |

mod allocation;
mod copy;
mod ending;
mod page;
mod ranges;
mod state;
mod watch;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use hornito_runtime::Memory;
use hornito_runtime::check::{Finding, Kind};
use hornito_system::touch::{self, Windows};
use hornito_tools::policy::{self, Host};
use hornito_tools::settings::Settings;
use parking_lot::Mutex;

use self::allocation::Allocation;
use self::copy::HostCopy;
pub(crate) use self::ranges::{Ranges, Reach};
use self::state::State;
use crate::description::Description;
use crate::error::Result;
use crate::host::messengers::Messengers;

/// A device has one if it [is needed](Self::is_needed).
pub(crate) struct HostSide {
    state: Mutex<State>,
    is_checked: bool,
    atom: u64,
    /// Made with the first allocation. It holds `None` if the system does not show touched pages.
    windows: OnceLock<Option<Windows>>,
    /// How many command buffers have begun to run. It changes only under the lock.
    begun: AtomicU64,
    /// The watches of so many of those have ended.
    seen_to_run: AtomicU64,
    /// They keep their messages until the app's command ends, so no callback runs under the lock.
    messengers: Messengers,
}

impl HostSide {
    pub(crate) fn is_needed(description: &Description) -> bool {
        policy::is_on(Kind::HostAccess) || description.has_non_coherent_memory()
    }

    pub(crate) fn new(description: &Description, messengers: &Messengers) -> Option<Arc<Self>> {
        let is_checked = policy::is_on(Kind::HostAccess);
        let side = Self::is_needed(description).then(|| {
            Arc::new(Self {
                state: Mutex::new(State::new(is_checked)),
                is_checked,
                atom: description.limits().non_coherent_atom_size,
                windows: OnceLock::new(),
                begun: AtomicU64::new(0),
                seen_to_run: AtomicU64::new(0),
                messengers: messengers.clone(),
            })
        })?;
        if is_checked {
            ending::look_at_exit(&side);
            if let Some(finding) = policy::shortfall_finding(Settings::get()) {
                side.report(&finding);
            }
        }
        Some(side)
    }

    pub(crate) fn is_checked(&self) -> bool {
        self.is_checked
    }

    /// Takes on a new allocation, and prepares it as [`policy::adopt`] does. Coherent memory must
    /// be shareable.
    pub(super) fn adopt(
        self: &Arc<Self>,
        memory: &Arc<Memory>,
        is_coherent: bool,
    ) -> Result<HostView> {
        let whole = memory.range(0, u64::MAX);
        let copy = (!is_coherent)
            .then(|| HostCopy::new(whole.clone(), self.atom))
            .transpose()?;
        let mut allocation = Allocation::new(whole, copy, self.windows());
        policy::adopt(memory);
        let mut state = self.state.lock();
        // A seed has filled the device's memory.
        if Settings::get().seed.is_some() {
            allocation.invalidate(&(0..memory.size()), &mut state.new_look());
        }
        state.allocations.insert(memory.address(), allocation);
        Ok(HostView {
            side: self.clone(),
            address: memory.address(),
        })
    }

    fn windows(&self) -> Option<&Windows> {
        let make = || {
            let windows = Windows::new();
            // Where no machine could, the summary says so.
            if windows.is_none() && self.is_checked && touch::CAN_SEE {
                self.messengers.show(
                    "note: this system does not show which pages a process has touched, so \
                     `host-access` sees only the host's writes to small buffers",
                );
            }
            windows
        };
        self.windows.get_or_init(make).as_ref()
    }

    fn report(&self, finding: &Finding) {
        if self.is_checked {
            policy::report(&self.messengers, finding);
        }
    }

    /// Reports a defect in the use of `command`.
    pub(super) fn report_command(&self, command: &str, action: &str, message: String) {
        self.report(&Finding::of_command(
            Kind::HostAccess,
            command,
            action,
            message,
        ));
    }

    fn report_stale_read(&self, offset: Option<u64>) {
        if let Some(offset) = offset {
            let message = "the host read bytes that the device had written, without invalidating \
                           them, in memory that is not coherent";
            let action = format!("is missing for offset {offset} of the allocation");
            self.report_command("vkInvalidateMappedMemoryRanges", &action, message.into());
        }
    }
}

/// The host's side of one allocation. Its ranges are offsets, and lie within the allocation.
pub(super) struct HostView {
    pub side: Arc<HostSide>,
    address: u64,
}

impl HostView {
    /// Gives the host's pointer to the start of the allocation.
    pub fn map(&self, bytes: Range<u64>) -> *mut u8 {
        let mut state = self.side.state.lock();
        // Earlier touches are judged by what was mapped then.
        let watched = state.watched_in(self.address);
        state.look(&watched);
        let pointer = state.visit(self.address, |allocation, _| allocation.map(bytes));
        state.start_watching(&watched);
        pointer.expect("a view's allocation lives as long as the view")
    }

    /// No flush can follow, so a touch of stale bytes was a read.
    pub fn unmap(&self) {
        let mut state = self.side.state.lock();
        let offset = state.visit(self.address, Allocation::take_stale_read);
        self.side.report_stale_read(offset.flatten());
    }

    /// A resource has been bound to `bytes`, and has asked for the memory up to `padded_end`.
    pub fn bind(&self, bytes: Range<u64>, padded_end: u64) {
        let mut state = self.side.state.lock();
        state.visit(self.address, |it, look| it.bind(bytes, padded_end, look));
    }

    pub fn flush(&self, bytes: &Range<u64>) {
        let mut state = self.side.state.lock();
        state.visit(self.address, |it, look| it.flush(bytes, look));
    }

    pub fn invalidate(&self, bytes: &Range<u64>) {
        let mut state = self.side.state.lock();
        let outcome = state.visit(self.address, |it, look| it.invalidate(bytes, look));
        let outcome = outcome.unwrap_or_default();
        self.side.report_stale_read(outcome.read_stale);
        if let Some(offset) = outcome.discarded {
            self.side.report_command(
                "vkInvalidateMappedMemoryRanges",
                &format!("lost the write at offset {offset} of the allocation"),
                "an invalidation discards bytes that the host had written and not flushed".into(),
            );
        }
    }
}

impl Drop for HostView {
    fn drop(&mut self) {
        self.unmap();
        let mut state = self.side.state.lock();
        let watched = state.watched_in(self.address);
        state.look(&watched);
        state.allocations.remove(&self.address);
    }
}
