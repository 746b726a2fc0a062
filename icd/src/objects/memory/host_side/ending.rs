//! The last look, for an app that ends without waiting for its work or unmapping its memory.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::HostSide;
use super::allocation::Allocation;

/// How long the exit is held up for work whose memory the host has accessed.
const GRACE: Duration = Duration::from_secs(2);

/// The devices of [`PROCESS`]. A forked child inherits both, and has none of the queues' threads.
static DEVICES: Mutex<Vec<Weak<HostSide>>> = Mutex::new(Vec::new());
static PROCESS: AtomicU32 = AtomicU32::new(0);

pub(super) fn look_at_exit(side: &Arc<HostSide>) {
    extern "C" fn at_exit() {
        if PROCESS.load(Ordering::Relaxed) == process::id() {
            _ = std::panic::catch_unwind(|| {
                let devices: Vec<_> = DEVICES.lock().iter().filter_map(Weak::upgrade).collect();
                devices.iter().for_each(|side| side.exit());
            });
        }
    }
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| hornito_system::exit::at_exit(at_exit));
    let mut devices = DEVICES.lock();
    let is_same_process = PROCESS.swap(process::id(), Ordering::Relaxed) == process::id();
    devices.retain(|side| is_same_process && side.strong_count() > 0);
    devices.push(Arc::downgrade(side));
}

impl HostSide {
    /// A process may exit while work is pending, so only that work can tell whether the host's
    /// accesses conflict with it.
    fn exit(&self) {
        self.last_look();
        let start = Instant::now();
        while self.has_unjudged_access() && start.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// The app destroys the device. Work that is pending then is a defect in itself, and its
    /// resources are gone, so it cannot be run to see what it would have touched.
    pub(crate) fn finish(&self) {
        self.last_look();
        if self.has_unjudged_access() {
            let message = "the host accessed memory that is bound to submitted work, and never \
                           waited for that work";
            self.report_command("vkDestroyDevice", "abandons the work", message.into());
        }
    }

    /// The device is lost, so the host has nothing left to wait for.
    pub(crate) fn lose(&self) {
        self.state.lock().watches.clear();
    }

    fn last_look(&self) {
        let mut state = self.state.lock();
        state.look_for(|_| true);
        for watch in state.watches.values_mut() {
            watch.judge().iter().for_each(|it| self.report(it));
        }
        let addresses: Vec<u64> = state.allocations.keys().copied().collect();
        for address in addresses {
            let offset = state.visit(address, Allocation::take_stale_read);
            self.report_stale_read(offset.flatten());
        }
    }

    /// A gated command buffer may never have been meant to run.
    fn has_unjudged_access(&self) -> bool {
        let state = self.state.lock();
        let mut watches = state.watches.values();
        watches.any(|it| it.device.is_none() && !it.is_gated && !it.host.is_empty())
    }
}
