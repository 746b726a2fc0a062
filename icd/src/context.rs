//! The part of a device that its queues' threads share.

use std::sync::Arc;
use std::time::Instant;

use hornito_runtime::settings::Settings;
use hornito_runtime::{AddressSpace, WorkerPool};

use crate::messengers::Messengers;
use crate::monitor::Monitor;

pub(crate) struct Context {
    pub(crate) address_space: Arc<AddressSpace>,
    pub(crate) workers: Arc<WorkerPool>,
    pub(crate) monitor: Monitor,
    /// What the queues' threads have to say waits here for the app's next command on the device.
    pub(crate) messengers: Messengers,
    /// The zero of timestamps.
    pub(crate) epoch: Instant,
}

impl Context {
    pub(crate) fn new(messengers: &Messengers) -> Arc<Self> {
        Arc::new(Self {
            address_space: Arc::default(),
            workers: WorkerPool::new(Settings::get().threads),
            monitor: Monitor::default(),
            messengers: messengers.deferred(),
            epoch: Instant::now(),
        })
    }

    /// Wakes every waiter, and stops the dispatches of every queue: one may be spinning on what now never comes.
    pub(crate) fn lose(&self) {
        self.monitor.lose();
        self.workers.halt();
    }
}
