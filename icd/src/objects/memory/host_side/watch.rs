//! A command buffer's way, from its submission until the host learns that it has run.
//!
//! In that time the host must leave alone what the commands touch. Each end errs towards silence:
//!
//! - A watch is *gated* if its command buffer may be waiting for a later call of the host, which
//!   would order the host's earlier accesses. Each such call starts the watch afresh.
//! - A watch ends once the host sees any signal that was made after its command buffer began.
//!
//! Recording the bytes that a dispatch touches is slow. But with checks on, a command buffer starts
//! only when the host waits for it, so what the host has done until then is known, and is mostly
//! nothing. Bytes are recorded only where the host has been, or if it is not waiting.

use std::ops::Range;
use std::sync::atomic::Ordering;

use hornito_runtime::MemoryRange;
use hornito_runtime::check::{DeviceAccesses, Finding, HostAccess, HostAccesses, HostAction};

use super::HostSide;
use super::allocation::Allocation;
use super::ranges::{Ranges, Reach};
use super::state::State;

/// How many watches stay open for command buffers that have run, in an app that does not wait.
const MOST_UNAWAITED: usize = 256;

/// How many watches there can be. Each hears of every access, which must stay cheap.
const MOST_WATCHES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WatchId {
    /// How many command buffers its queue had before.
    index: u64,
    queue: usize,
}

pub(super) struct Watch {
    pub reach: Reach,
    /// The host cannot know yet that the command buffer has run.
    pub is_open: bool,
    pub is_gated: bool,
    /// Present once it has begun. It counts the command buffers of all queues, from 1.
    pub number: Option<u64>,
    pub host: HostAccesses,
    /// Present once it has run.
    pub device: Option<DeviceAccesses>,
}

impl Watch {
    /// Keeps those accesses that the commands could conflict with.
    pub fn hear(&mut self, accesses: &[HostAccess]) {
        for access in accesses.iter().filter(|_| self.is_open) {
            let addresses = access.addresses();
            let matters = match access.action() {
                HostAction::Touched => self.reach.writable.contains(&addresses),
                _ if access.is_exact() => self.reach.all.overlaps(&addresses),
                _ => self.reach.all.contains(&addresses),
            };
            if matters {
                self.host.add(access);
            }
        }
    }

    /// The findings so far, each of which is given once.
    pub fn judge(&mut self) -> Vec<Finding> {
        let conflicts = |device: &DeviceAccesses| device.conflicts(&std::mem::take(&mut self.host));
        self.device.as_ref().map(conflicts).unwrap_or_default()
    }
}

impl State {
    /// Looks at the memory of the open watches that `picks` takes, and gives those watches.
    pub fn look_for(&mut self, picks: impl Fn(&Watch) -> bool) -> Vec<WatchId> {
        let watches = self.watches.iter();
        let picked = watches.filter(|(_, watch)| watch.is_open && picks(watch));
        let ids: Vec<WatchId> = picked.map(|(&id, _)| id).collect();
        let ranges = ids.iter().flat_map(|id| self.watches[id].reach.all.iter());
        let ranges: Ranges = ranges.collect();
        self.look(&ranges);
        ids
    }

    fn restart_gated(&mut self) {
        let is_waiting = |watch: &Watch| watch.is_gated && watch.device.is_none();
        let open = self.look_for(is_waiting);
        for watch in self.watches.values_mut().filter(|it| is_waiting(it)) {
            watch.host = HostAccesses::default();
        }
        open.into_iter().for_each(|id| self.hear_unflushed(id));
    }

    fn hear_unflushed(&mut self, id: WatchId) {
        let unflushed = self.unflushed(&self.watches[&id].reach.all.clone());
        self.watches
            .entry(id)
            .and_modify(|watch| watch.hear(&unflushed));
    }

    fn running(&self, queue: usize) -> WatchId {
        WatchId {
            index: self.queues[queue].begun - 1,
            queue,
        }
    }
}

/// The app's side.
impl HostSide {
    /// The host submits command buffers that name this memory. Comes before they can start.
    pub(crate) fn submit(&self, queue: usize, reaches: &[Reach], is_gated: bool) {
        let mut state = self.state.lock();
        state.restart_gated();
        for reach in reaches {
            let index = state.queues[queue].submitted;
            state.queues[queue].submitted += 1;
            let reach = state.watched_part(reach);
            if reach.all.is_empty() || state.watches.len() >= MOST_WATCHES {
                continue;
            }
            state.start_watching(&reach.all);
            let id = WatchId { index, queue };
            let watch = Watch {
                reach,
                is_open: true,
                is_gated,
                number: None,
                host: HostAccesses::default(),
                device: None,
            };
            state.watches.insert(id, watch);
            state.hear_unflushed(id);
        }
    }

    /// The host is about to signal a semaphore or set an event.
    pub(crate) fn release(&self) {
        self.state.lock().restart_gated();
    }

    /// A copy on the host has done `action` to some of these device addresses. It needs no flush.
    pub(crate) fn note_copy(&self, addresses: Range<u64>, action: HostAction) {
        let access = HostAccess::somewhere(action, addresses.clone());
        let ranges = Ranges::from_iter([addresses]);
        let mut state = self.state.lock();
        state.visit_each(&ranges, |allocation, bytes, look| {
            look.seen.push(access.clone());
            if action == HostAction::Changed {
                allocation.publish(bytes, look);
            }
        });
    }

    /// How many command buffers have begun to run.
    pub(crate) fn begun(&self) -> u64 {
        self.begun.load(Ordering::Acquire)
    }

    /// The host may know that the first `count` command buffers have run. Comes before its call
    /// returns.
    pub(crate) fn learn(&self, count: u64) {
        if count <= self.seen_to_run.load(Ordering::Acquire) {
            return;
        }
        let mut state = self.state.lock();
        for id in state.look_for(|watch| watch.number.is_some_and(|number| number <= count)) {
            self.close(&mut state, id);
        }
        self.seen_to_run.fetch_max(count, Ordering::Release);
    }

    /// The watch stays for as long as its command buffer runs.
    fn close(&self, state: &mut State, id: WatchId) {
        if let Some(watch) = state.watches.get_mut(&id) {
            watch.is_open = false;
            watch.judge().iter().for_each(|it| self.report(it));
            if watch.device.is_some() {
                state.watches.remove(&id);
            }
        }
    }
}

/// The side of the queues' threads.
impl HostSide {
    /// Whether any allocation has a side of the host's.
    pub(crate) fn has_memory(&self) -> bool {
        !self.state.lock().allocations.is_empty()
    }

    /// The next command buffer of `queue` begins, and may write `writable`. Gives the addresses
    /// whose accesses are to be recorded.
    pub(crate) fn begin(&self, queue: usize, writable: &Ranges, is_awaited: bool) -> Ranges {
        let mut state = self.state.lock();
        state.queues[queue].begun += 1;
        let number = self.begun.fetch_add(1, Ordering::AcqRel) + 1;
        let id = state.running(queue);
        let watched = state.watches.get(&id).map(|it| it.reach.all.clone());
        state.look(&watched.unwrap_or_default());
        let writable = state.mappable(writable);
        state.put_in_flux(queue, &writable);
        let Some(watch) = state.watches.get_mut(&id) else {
            return Ranges::default();
        };
        watch.number = Some(number);
        if is_awaited {
            watch.host.iter().map(HostAccess::addresses).collect()
        } else {
            watch.reach.all.clone()
        }
    }

    /// A shader, perhaps of `queue`, is about to reach this allocation through a device address.
    pub(crate) fn follow_address(&self, queue: usize, whole: &MemoryRange) {
        let mut state = self.state.lock();
        if !state.in_flux[queue].contains(&whole.addresses()) {
            let ranges = state.mappable(&Ranges::from_iter([whole.addresses()]));
            state.put_in_flux(queue, &ranges);
        }
    }

    /// The host is about to be able to learn of what the running commands of `queue` have written.
    pub(crate) fn publish(&self, queue: usize) {
        let mut state = self.state.lock();
        let written = state.in_flux[queue].clone();
        state.visit_each(&written, Allocation::publish);
    }

    /// The command buffer of `queue` has run. `accesses` are those that were recorded.
    pub(crate) fn end(&self, queue: usize, accesses: DeviceAccesses) {
        let mut state = self.state.lock();
        let written = std::mem::take(&mut state.in_flux[queue]);
        state.visit_each(&written, Allocation::publish);
        let id = state.running(queue);
        let Some(watch) = state.watches.get_mut(&id) else {
            return;
        };
        let stays = watch.is_open && !accesses.is_empty();
        watch.device = Some(accesses);
        if !stays {
            return self.close(&mut state, id);
        }
        // What was in flux has no snapshots.
        let watched = watch.reach.all.clone();
        state.start_watching(&watched);
        if let Some(watch) = state.watches.get_mut(&id) {
            watch.judge().iter().for_each(|it| self.report(it));
        }
        let have_run = state.watches.iter().filter(|(_, it)| it.device.is_some());
        let mut have_run = have_run.map(|(&id, _)| id);
        if let Some(oldest) = have_run.next()
            && have_run.count() >= MOST_UNAWAITED
        {
            self.close(&mut state, oldest);
        }
    }
}
