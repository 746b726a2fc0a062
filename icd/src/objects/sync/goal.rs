//! Signalling a payload's value, and waiting for one.
//!
//! The checker cannot follow an exported or imported payload to those who share it. Whoever sees its signal may
//! tell the host, or may signal something that this device waits for. So the host counts as having
//! seen each such signal at once, and a wait for a shared payload follows all that the host knows.

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use hornito_runtime::check::Stages;

use super::payload::Payload;
use crate::error::Result;
use crate::objects::context::Context;
use crate::objects::monitor::spin;
use crate::objects::ordering::Signals;

/// A thread can sleep on only one shared payload. It wakes this often to look at the others that
/// could end its wait.
const LOOK_AT_OTHERS: Duration = Duration::from_millis(1);
/// If there are none, it wakes only to see whether the device is lost.
const LOOK_FOR_LOSS: Duration = Duration::from_millis(20);

/// A value of a payload.
#[derive(Clone)]
pub(crate) struct Goal {
    pub(super) payload: Arc<Payload>,
    pub(crate) value: u64,
}

impl Goal {
    pub(crate) fn signals(&self) -> &Signals {
        &self.payload.signals
    }

    pub(super) fn is_reached(&self) -> bool {
        self.payload.value() >= self.value
    }

    /// The signal of a fence has been submitted.
    pub(crate) fn enqueue_fence_signal(&self) {
        self.payload.next_signal();
    }

    /// Waits on the host for as long as it takes.
    pub(super) fn wait(&self, context: &Context) -> Result {
        let goals = || std::iter::once(self.clone());
        wait_on_host(context, goals, Wanted::All, u64::MAX).map(drop)
    }

    /// Holds up `stages` of the later commands of `queue`, on that queue's thread.
    pub(crate) fn wait_on_queue(&self, context: &Context, queue: usize, stages: Stages) -> Result {
        let goals = || std::iter::once(self);
        sleep_until(context, goals, Wanted::All, u64::MAX).map(drop)?;
        let Some(tracker) = &context.tracker else {
            return Ok(());
        };
        tracker.wait(queue, self.signals(), self.value, stages);
        if self.signals().is_shared() {
            tracker.wait_for_host(queue, stages);
            // The signal may have come from the host, by way of another device.
            context.release_host_accesses();
        }
        // A wait uses up the signal of a binary semaphore.
        if self.payload.is_binary() {
            self.signals().forget(self.value);
        }
        Ok(())
    }

    /// Signals after `stages` of the earlier commands of `queue`, on that queue's thread.
    pub(crate) fn signal_from_queue(&self, context: &Context, queue: usize, stages: Stages) {
        if let Some(tracker) = &context.tracker {
            tracker.signal(queue, self.signals(), self.value, stages, context.begun());
            if self.signals().is_shared() {
                context.track(|tracker| tracker.learn(self.signals(), self.value));
            }
        }
        context.monitor.update(|| self.payload.raise(self.value));
    }
}

/// Which of several goals end a wait.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    All,
    Any,
}

/// The host's wait. `goals` gives the same ones at each call, which spares an allocation.
pub(super) fn wait_on_host<I: Iterator<Item = Goal>>(
    context: &Context,
    goals: impl Fn() -> I,
    wanted: Wanted,
    timeout: u64,
) -> Result<vk::Result> {
    context.track(|tracker| {
        let unreached = goals().filter(|goal| !goal.is_reached());
        unreached.for_each(|goal| tracker.expect(goal.signals(), goal.value, timeout > 0));
    });
    let status = sleep_until(context, &goals, wanted, timeout)?;
    if status == vk::Result::SUCCESS {
        context.track(|tracker| {
            let reached = goals().filter(Goal::is_reached);
            reached.for_each(|goal| tracker.learn(goal.signals(), goal.value));
        });
    }
    Ok(status)
}

/// Gives `SUCCESS` once the `wanted` goals are reached, or `TIMEOUT` after so many `nanoseconds`.
fn sleep_until<G: Borrow<Goal>, I: Iterator<Item = G>>(
    context: &Context,
    goals: impl Fn() -> I,
    wanted: Wanted,
    nanoseconds: u64,
) -> Result<vk::Result> {
    let monitor = &context.monitor;
    let is_reached = |goal: G| goal.borrow().is_reached();
    let is_shared = |goal: &G| goal.borrow().payload.is_shareable();
    let ready = || match wanted {
        Wanted::All => goals().all(is_reached),
        Wanted::Any => goals().any(is_reached),
    };
    if !goals().any(|goal| is_shared(&goal)) {
        return monitor.wait_for(nanoseconds, ready);
    }
    // The monitor does not hear of signals from outside.
    let start = Instant::now();
    if nanoseconds > 0 {
        spin(|| ready().then_some(()));
    }
    let longest = if wanted == Wanted::Any && goals().nth(1).is_some() {
        LOOK_AT_OTHERS
    } else {
        LOOK_FOR_LOSS
    };
    loop {
        monitor.check()?;
        if ready() {
            return Ok(vk::Result::SUCCESS);
        }
        let left = Duration::from_nanos(nanoseconds).saturating_sub(start.elapsed());
        if left.is_zero() {
            return Ok(vk::Result::TIMEOUT);
        }
        let pending = goals().find(|goal| is_shared(goal) && !goal.borrow().is_reached());
        match pending.as_ref().map(G::borrow) {
            Some(goal) => goal.payload.sleep(goal.value, left.min(longest)),
            None => monitor.nap(left.min(longest), ready),
        }
    }
}
