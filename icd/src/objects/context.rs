//! The part of a device that its queues' threads share.

use std::sync::Arc;
use std::time::Instant;

use hornito_runtime::{AddressSpace, WorkerPool};
use hornito_tools::settings::Settings;

use crate::description::{Description, Enabled};
use crate::host::messengers::Messengers;
use crate::objects::audit::Audit;
use crate::objects::descriptor::stored::Catalog;
use crate::objects::descriptor::stored::border_colors::BorderIndices;
use crate::objects::memory::host_side::HostSide;
use crate::objects::monitor::Monitor;
use crate::objects::ordering::Tracker;

pub(crate) struct Context {
    /// Present if limits or features are checked.
    pub(crate) audit: Option<Arc<Audit>>,
    pub(crate) description: Arc<Description>,
    pub(crate) address_space: Arc<AddressSpace>,
    /// What descriptors in device memory refer to.
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) border_indices: BorderIndices,
    pub(crate) workers: Arc<WorkerPool>,
    pub(crate) monitor: Monitor,
    /// What the queues' threads have to say waits here for the app's next command on the device.
    pub(crate) messengers: Messengers,
    /// Present if missing barriers or the host's accesses are looked for.
    pub(crate) tracker: Option<Tracker>,
    /// Present if the host's accesses are looked for, or some memory is not coherent.
    pub(crate) host_side: Option<Arc<HostSide>>,
    /// The zero of timestamps.
    epoch: Instant,
}

impl Context {
    pub(crate) fn new(
        description: Arc<Description>,
        enabled: &Enabled,
        messengers: &Messengers,
    ) -> Arc<Self> {
        let audit = Audit::new(&description, enabled, messengers);
        let messengers = messengers.deferred();
        let address_space = Arc::default();
        Arc::new(Self {
            border_indices: BorderIndices::default(),
            catalog: Catalog::new(&description, &address_space).into(),
            audit,
            host_side: HostSide::new(&description, &messengers),
            description,
            address_space,
            workers: WorkerPool::new(Settings::get().threads),
            monitor: Monitor::default(),
            messengers,
            tracker: Tracker::is_needed().then(Tracker::default),
            epoch: Instant::now(),
        })
    }

    /// What the device's clock shows now, in nanoseconds.
    pub(crate) fn timestamp(&self) -> u64 {
        self.epoch.elapsed().as_nanos() as u64
    }

    /// Tells the tracker, if there is one, of a call of the app. A queue may have been waiting for
    /// that call.
    pub(crate) fn track(&self, tell: impl FnOnce(&Tracker)) {
        if let Some(tracker) = &self.tracker {
            self.monitor.update(|| tell(tracker));
            if let Some(side) = self.checked_host_side() {
                side.learn(tracker.known_to_have_begun());
            }
        }
    }

    /// The host's side of memory, if its accesses are looked for.
    pub(crate) fn checked_host_side(&self) -> Option<&HostSide> {
        self.host_side.as_deref().filter(|side| side.is_checked())
    }

    /// How many command buffers have begun to run, if the host's accesses are looked for.
    pub(crate) fn begun(&self) -> u64 {
        self.checked_host_side().map_or(0, HostSide::begun)
    }

    /// The host has seen something that any command buffer so far may have brought about.
    pub(crate) fn learn_progress(&self) {
        self.checked_host_side()
            .inspect(|side| side.learn(side.begun()));
    }

    /// The host is about to signal a semaphore or set an event.
    pub(crate) fn release_host_accesses(&self) {
        self.checked_host_side().inspect(|side| side.release());
    }

    /// Wakes every waiter, and stops the dispatches of every queue: one may be spinning on what now
    /// never comes.
    pub(crate) fn lose(&self) {
        self.checked_host_side().inspect(|side| side.lose());
        self.monitor.lose();
        self.workers.halt();
    }
}
