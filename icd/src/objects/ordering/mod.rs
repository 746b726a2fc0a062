//! What orders the submissions of a device, for the checks `missing-barrier` and `host-access`.
//!
//! A signal *covers* the commands that must finish before it. Whoever waits for the signal learns
//! that those commands are over. A queue that waits orders its later commands after them, and the
//! host does the same for all that it submits afterwards. The runtime's [`Hazards`] is told of
//! these events as the queues run, and decides the findings.
//!
//! The same events also go to the [`forecast`], as soon as they are submitted. It can rule out
//! later conflicts with a command buffer only once the host waits for that command buffer. So a
//! queue holds its work back until then, for at most [`PATIENCE`].

mod forecast;
mod signals;

use std::collections::BTreeSet;
use std::time::Duration;

use hornito_runtime::check::{Clock, EventScope, Hazards, Kind, Stages};
use hornito_tools::policy;
use parking_lot::{Mutex, MutexGuard};

use self::forecast::Forecast;
pub(crate) use self::forecast::Outlook;
use self::signals::Complete;
pub(crate) use self::signals::Signals;
use crate::error::Result;
use crate::objects::monitor::Monitor;

/// How long after its submission a command buffer starts, if the app does not wait for it.
const PATIENCE: Duration = Duration::from_millis(100);

/// After this many looks at unfinished work with no submission between them, the app counts as
/// waiting for it.
const POLLS: u32 = 3;

/// A device has one while it [is needed](Self::is_needed). `host` is locked before any [`Signals`].
#[derive(Default)]
pub(crate) struct Tracker {
    pub(crate) hazards: Mutex<Hazards>,
    host: Mutex<Host>,
}

/// What the app's calls have shown.
#[derive(Default)]
struct Host {
    forecast: Forecast,
    /// What it has seen finish.
    known: Complete,
    submissions: u64,
    /// The numbers of the submissions that have not finished.
    unfinished: BTreeSet<u64>,
    /// Those of them with a wait that a later call of the host may be the one to end.
    gates: BTreeSet<u64>,
    /// Looks at unfinished work since the last submission.
    polls: u32,
}

/// What a queue needs to know at the start of a submission.
pub(crate) struct Start {
    /// Counts the submissions of the device.
    pub(crate) number: u64,
    /// It may not be able to finish before a later call of the host.
    pub(crate) is_gated: bool,
    /// The commands that the host had seen finish.
    known: Clock,
}

/// Tells the forecast of the steps of one submission.
pub(crate) struct Planner<'a> {
    host: MutexGuard<'a, Host>,
    queue: usize,
}

impl Planner<'_> {
    pub(crate) fn wait(&mut self, signals: &Signals, value: u64, stages: Stages) {
        let forecast = &mut self.host.forecast;
        let mut history = signals.lock();
        if let Some(counts) = history
            .exactly(value)
            .or_else(|| Some(history.completed_by(value)?.counts))
        {
            return forecast.wait(self.queue, stages, counts);
        }
        if let Some(counts) = history.at_least(value) {
            forecast.hurried.join(counts);
        } else {
            history.awaited_by_queue = history.awaited_by_queue.max(Some(value));
        }
        self.gate();
    }

    /// The submission has a wait that a later call of the host may be the one to end.
    pub(crate) fn gate(&mut self) {
        let number = self.host.submissions + 1;
        self.host.gates.insert(number);
    }

    pub(crate) fn execute(&mut self, stages: Stages) {
        self.host.forecast.add(self.queue, stages);
    }

    pub(crate) fn signal(&mut self, signals: &Signals, value: u64, stages: Stages) {
        let forecast = &mut self.host.forecast;
        let counts = forecast.signal(self.queue, stages);
        let mut history = signals.lock();
        history.submit(value, counts);
        if history.awaited_by_host.is_some() {
            forecast.awaited.join(counts);
            history.awaited_by_host.take_if(|awaited| *awaited <= value);
        }
        if history.awaited_by_queue.is_some() || history.is_shared {
            forecast.hurried.join(counts);
            history
                .awaited_by_queue
                .take_if(|awaited| *awaited <= value);
        }
    }

    pub(crate) fn finish(mut self) -> Start {
        let host = &mut *self.host;
        host.polls = 0;
        host.submissions += 1;
        host.unfinished.insert(host.submissions);
        Start {
            number: host.submissions,
            is_gated: !host.gates.is_empty(),
            known: host.known.clock.clone(),
        }
    }
}

/// The app's side. Whoever calls a method that lets work start must wake the device's monitor
/// afterwards.
impl Tracker {
    pub(crate) fn is_needed() -> bool {
        policy::is_on(Kind::MissingBarrier) || policy::is_on(Kind::HostAccess)
    }

    /// How many command buffers had begun before the signals that the host has seen.
    pub(crate) fn known_to_have_begun(&self) -> u64 {
        self.host.lock().known.begun
    }

    pub(crate) fn set_queue_count(&self, count: usize) {
        self.host.lock().forecast.queue_count = count;
    }

    pub(crate) fn plan(&self, queue: usize) -> Planner<'_> {
        let mut host = self.host.lock();
        let known = host.known.counts;
        host.forecast.wait(queue, Stages::all(), known);
        Planner { host, queue }
    }

    /// The host asks whether `value` has been signalled. It will wait for that if `may_block`, or
    /// else only looks.
    pub(crate) fn expect(&self, signals: &Signals, value: u64, may_block: bool) {
        let mut host = self.host.lock();
        host.polls = host.polls.saturating_add(1);
        if may_block || host.polls >= POLLS {
            let mut history = signals.lock();
            match history.at_least(value) {
                Some(counts) => host.forecast.awaited.join(counts),
                None if may_block && !history.is_shared => {
                    history.awaited_by_host = history.awaited_by_host.max(Some(value))
                }
                None => {}
            }
        }
    }

    /// The host has seen that `value` was signalled.
    pub(crate) fn learn(&self, signals: &Signals, value: u64) {
        let mut host = self.host.lock();
        if let Some(complete) = signals.lock().completed_by(value) {
            host.known.counts.join(complete.counts);
            host.known.clock.join(&complete.clock);
            host.known.begun = host.known.begun.max(complete.begun);
        }
    }

    /// The host exports a payload. Others may see its signals from now on, and wait for them.
    pub(crate) fn share(&self, signals: &Signals) {
        let last = signals.lock().share();
        last.inspect(|&value| self.learn(signals, value));
        self.hurry();
    }

    pub(crate) fn signal_from_host(&self, signals: &Signals, value: u64) {
        let host = self.host.lock();
        let mut history = signals.lock();
        history.submit(value, host.known.counts);
        history.make(value, host.known.clock.clone(), host.known.begun);
    }

    /// The host begins to wait until `queue` is idle.
    pub(crate) fn expect_idle(&self, queue: usize) {
        let forecast = &mut self.host.lock().forecast;
        let counts = forecast.signal(queue, Stages::all());
        forecast.awaited.join(counts);
    }

    pub(crate) fn learn_idle(&self, queue: usize) {
        let clock = self.hazards.lock().signal(queue, Stages::all());
        let mut host = self.host.lock();
        let counts = host.forecast.signal(queue, Stages::all());
        host.known.counts.join(counts);
        host.known.clock.join(&clock);
    }

    /// The host is after an event or a query, which any command buffer so far may bring.
    pub(crate) fn hurry(&self) {
        self.host.lock().forecast.hurry_all();
    }

    /// The host has seen an event set.
    pub(crate) fn learn_event(&self, scope: &EventScope) {
        self.host.lock().known.clock.join(scope.finished());
    }

    /// What an event stands for if the host sets it now.
    pub(crate) fn host_event(&self) -> EventScope {
        EventScope::of_host(&self.host.lock().known.clock)
    }
}

/// The side of the queues' threads.
impl Tracker {
    pub(crate) fn begin_submission(&self, queue: usize, start: &Start) {
        // What the host knows only grows, so every unfinished submission follows what the oldest
        // one does.
        let is_oldest = self.host.lock().unfinished.first() == Some(&start.number);
        let mut hazards = self.hazards.lock();
        if is_oldest {
            hazards.retire(&start.known);
        }
        hazards.wait(queue, Stages::all(), &start.known);
    }

    pub(crate) fn end_submission(&self, number: u64) {
        let mut host = self.host.lock();
        host.unfinished.remove(&number);
        host.gates.remove(&number);
    }

    /// Waits until the next command buffer of `queue`, whose commands have these `stages`, is to
    /// start.
    pub(crate) fn begin_commands(
        &self,
        queue: usize,
        stages: Stages,
        monitor: &Monitor,
    ) -> Result<Outlook> {
        if !stages.is_empty() {
            let left =
                PATIENCE.saturating_sub(self.host.lock().forecast.submitted_at(queue).elapsed());
            _ = monitor.wait_for(left.as_nanos() as u64, || {
                self.host.lock().forecast.is_due(queue)
            })?;
        }
        Ok(self.host.lock().forecast.outlook(queue))
    }

    /// Whether the host has begun to wait for that command buffer.
    pub(crate) fn is_awaited(&self, queue: usize) -> bool {
        self.host.lock().forecast.is_awaited(queue)
    }

    pub(crate) fn end_commands(&self, queue: usize) {
        self.host.lock().forecast.finish(queue);
    }

    /// A wait of `queue` for `value` has ended.
    pub(crate) fn wait(&self, queue: usize, signals: &Signals, value: u64, stages: Stages) {
        let clock = signals
            .lock()
            .completed_by(value)
            .map(|complete| complete.clock.clone());
        if let Some(clock) = clock {
            self.hazards.lock().wait(queue, stages, &clock);
        }
    }

    /// Makes `stages` of the later commands of `queue` follow all that the host has seen finish.
    pub(crate) fn wait_for_host(&self, queue: usize, stages: Stages) {
        let clock = self.host.lock().known.clock.clone();
        self.hazards.lock().wait(queue, stages, &clock);
    }

    /// Comes before the signal itself, so that whoever sees the signal finds what it covers.
    /// `begun` command buffers of the device have begun.
    pub(crate) fn signal(
        &self,
        queue: usize,
        signals: &Signals,
        value: u64,
        stages: Stages,
        begun: u64,
    ) {
        let clock = self.hazards.lock().signal(queue, stages);
        signals.lock().make(value, clock, begun);
    }
}
