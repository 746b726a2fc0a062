//! Fences.

use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;

use super::goal::{Goal, Wanted, wait_on_host};
use super::payload::Payloads;
use crate::abi::{Allocator, Count, New, Valid, object};
use crate::error::Result;
use crate::host::sharing::Content;
use crate::objects::device::Device;

/// The longest that `vkGetFenceStatus` holds up an app that spins on it.
const NAP: Duration = Duration::from_millis(1);

/// The value of a signalled fence's payload.
const SIGNALED: u64 = 1;

pub(crate) struct Fence {
    pub(super) payloads: Payloads,
    polls: Mutex<Polls>,
}

object!(Fence, vk::Fence);

impl Fence {
    /// That its current payload is signalled.
    pub(crate) fn goal(&self) -> Goal {
        Goal {
            payload: self.payloads.current(),
            value: SIGNALED,
        }
    }

    pub(super) fn reset(&self) {
        // A temporary payload is left as it is, for those who share it.
        self.payloads.restore();
        let payload = self.payloads.current();
        payload.clear();
        payload.signals.forget(SIGNALED);
        *self.polls.lock() = Polls::default();
    }
}

/// Detects an app that spins on a fence, and so takes a core from the work that it waits for. An
/// app that looks only now and then has other things to do, and must not be held up.
#[derive(Default)]
struct Polls {
    /// When the last look ended.
    last: Option<Instant>,
    /// How many looks in a row came within [`Self::CLOSE`] of the one before.
    streak: u32,
}

impl Polls {
    const CLOSE: Duration = Duration::from_micros(200);
    const PATIENCE: u32 = 8;

    /// Counts a look.
    fn is_spinning(&mut self, now: Instant) -> bool {
        let close = self
            .last
            .replace(now)
            .is_some_and(|last| now - last < Self::CLOSE);
        self.streak = if close {
            self.streak.saturating_add(1)
        } else {
            0
        };
        self.streak >= Self::PATIENCE
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::FenceCreateInfo>,
    allocator: Allocator,
    fence: New<Fence>,
) -> Result {
    let is_signaled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
    let opaque = vk::ExternalFenceHandleTypeFlags::OPAQUE_FD;
    let export = info.next::<vk::ExportFenceCreateInfo>();
    let is_exportable = export.is_some_and(|export| export.handle_types.contains(opaque));
    let payloads = Payloads::new(Content::Fence, 0, is_exportable)?;
    if is_signaled {
        let payload = payloads.current();
        payload.raise(payload.next_signal());
    }
    let polls = Mutex::default();
    fence.create(allocator, Fence { payloads, polls })
}

pub(crate) fn reset(_: &Device, _: Count, fences: &[Valid<vk::Fence>]) -> Result {
    fences
        .iter()
        .try_for_each(|fence| fence.get().map(|fence| fence.reset()))
}

pub(crate) fn get_status(device: &Device, fence: &Fence) -> Result<vk::Result> {
    let context = &device.context;
    let goal = fence.goal();
    if !goal.is_reached() && fence.polls.lock().is_spinning(Instant::now()) {
        context.monitor.nap(NAP, || goal.is_reached());
        fence.polls.lock().last = Some(Instant::now());
    }
    context.monitor.check()?;
    if goal.is_reached() {
        context.track(|tracker| tracker.learn(goal.signals(), SIGNALED));
        Ok(vk::Result::SUCCESS)
    } else {
        context.track(|tracker| tracker.expect(goal.signals(), SIGNALED, false));
        Ok(vk::Result::NOT_READY)
    }
}

pub(crate) fn wait(
    device: &Device,
    _: Count,
    fences: &[Valid<vk::Fence>],
    wait_all: vk::Bool32,
    timeout: u64,
) -> Result<vk::Result> {
    fences.iter().try_for_each(|fence| fence.get().map(drop))?;
    let goals = || {
        let fences = fences.iter().filter_map(Valid::optional);
        fences.map(|fence| fence.goal())
    };
    let wanted = if wait_all == vk::FALSE {
        Wanted::Any
    } else {
        Wanted::All
    };
    wait_on_host(&device.context, goals, wanted, timeout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_run_of_close_looks_counts_as_spinning() {
        let spins = |gap: Duration, looks: u32| {
            let mut polls = Polls::default();
            let start = Instant::now();
            (0..looks).any(|look| polls.is_spinning(start + gap * look))
        };
        assert!(spins(Duration::from_micros(20), 100));
        assert!(!spins(Duration::from_micros(20), 3));
        assert!(!spins(Duration::from_millis(1), 100));
    }
}
