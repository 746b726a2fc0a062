//! Fences.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;

use crate::abi::{Allocator, Count, New, Valid, object};
use crate::error::Result;
use crate::objects::device::Device;
use crate::objects::ordering::Signals;

/// The longest that `vkGetFenceStatus` holds up an app that spins on it.
const NAP: Duration = Duration::from_millis(1);

pub(crate) struct Fence {
    signaled: AtomicBool,
    polls: Mutex<Polls>,
    pub(crate) signals: Signals,
}

object!(Fence, vk::Fence);

impl Fence {
    /// To the checker, a fence is a timeline with one value.
    pub(crate) const SIGNALED: u64 = 1;

    pub(crate) fn signal(&self) {
        self.signaled.store(true, Ordering::Release);
    }

    fn is_signaled(&self) -> bool {
        self.signaled.load(Ordering::Acquire)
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
    let signaled = info.flags.contains(vk::FenceCreateFlags::SIGNALED).into();
    fence.create(
        allocator,
        Fence {
            signaled,
            polls: Mutex::default(),
            signals: Signals::default(),
        },
    )
}

pub(crate) fn reset(_: &Device, _: Count, fences: &[Valid<vk::Fence>]) -> Result {
    fences.iter().try_for_each(|fence| {
        let fence = fence.get()?;
        fence.signaled.store(false, Ordering::Release);
        *fence.polls.lock() = Polls::default();
        fence.signals.forget(Fence::SIGNALED);
        Ok(())
    })
}

pub(crate) fn get_status(device: &Device, fence: &Fence) -> Result<vk::Result> {
    let monitor = &device.context.monitor;
    if !fence.is_signaled() && fence.polls.lock().is_spinning(Instant::now()) {
        monitor.nap(NAP, || fence.is_signaled());
        fence.polls.lock().last = Some(Instant::now());
    }
    monitor.check()?;
    if fence.is_signaled() {
        device
            .context
            .track(|tracker| tracker.learn(&fence.signals, Fence::SIGNALED));
        Ok(vk::Result::SUCCESS)
    } else {
        device
            .context
            .track(|tracker| tracker.expect(&fence.signals, Fence::SIGNALED, false));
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
    let fences = || fences.iter().filter_map(Valid::optional);
    device.context.track(|tracker| {
        let unsignaled = fences().filter(|fence| !fence.is_signaled());
        unsignaled.for_each(|fence| tracker.expect(&fence.signals, Fence::SIGNALED, timeout > 0));
    });
    let status = device.context.monitor.wait_for(timeout, || {
        if wait_all == vk::FALSE {
            fences().any(|fence| fence.is_signaled())
        } else {
            fences().all(|fence| fence.is_signaled())
        }
    })?;
    if status == vk::Result::SUCCESS {
        device.context.track(|tracker| {
            let signaled = fences().filter(|fence| fence.is_signaled());
            signaled.for_each(|fence| tracker.learn(&fence.signals, Fence::SIGNALED));
        });
    }
    Ok(status)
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
