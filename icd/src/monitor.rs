//! The one place where a device's waiters sleep, so that a wait for several objects is simple and a lost device
//! wakes everyone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::error::Result;

/// How long to look for an answer before sleeping: about what a sleep and a wake-up cost together.
const SPIN: Duration = Duration::from_micros(50);

/// Calls `poll` until it gives something, or for [`SPIN`].
pub(crate) fn spin<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let answer = poll();
        if answer.is_some() || start.elapsed() > SPIN {
            return answer;
        }
        // The thread that has the answer may be waiting for this very core.
        std::thread::yield_now();
    }
}

#[derive(Default)]
pub(crate) struct Monitor {
    sleepers: Mutex<()>,
    changed: Condvar,
    lost: AtomicBool,
}

impl Monitor {
    /// Makes a change that someone may be waiting for.
    pub(crate) fn update(&self, change: impl FnOnce()) {
        change();
        // A waiter holds the lock from its last look until it sleeps, so it either sees the change or is woken.
        drop(self.sleepers.lock());
        self.changed.notify_all();
    }

    /// Makes every wait fail, now and from now on.
    pub(crate) fn lose(&self) {
        self.update(|| self.lost.store(true, Ordering::Release));
    }

    /// Fails if the device is lost.
    pub(crate) fn check(&self) -> Result {
        if self.lost.load(Ordering::Acquire) { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }

    pub(crate) fn wait(&self, ready: impl Fn() -> bool) -> Result {
        self.wait_for(u64::MAX, ready).map(drop)
    }

    /// Gives `SUCCESS` once `ready`, or `TIMEOUT`.
    pub(crate) fn wait_for(&self, nanoseconds: u64, ready: impl Fn() -> bool) -> Result<vk::Result> {
        // Once one command has told of the loss, `maintenance5` wants all of them to, even if they are satisfied.
        let poll = || self.check().map(|()| ready().then_some(vk::Result::SUCCESS)).transpose();
        let timeout = Duration::from_nanos(nanoseconds);
        let deadline = Instant::now().checked_add(timeout).filter(|_| nanoseconds < i64::MAX as u64);
        if let Some(outcome) = if timeout > SPIN { spin(poll) } else { None } {
            return outcome;
        }
        let mut guard = self.sleepers.lock();
        loop {
            match (poll(), deadline) {
                (Some(outcome), _) => return outcome,
                (None, Some(deadline)) if Instant::now() >= deadline => return Ok(vk::Result::TIMEOUT),
                (None, Some(deadline)) => _ = self.changed.wait_until(&mut guard, deadline),
                (None, None) => self.changed.wait(&mut guard),
            }
        }
    }

    /// Unless `ready`, sleeps until anything at all changes on the device, or for `longest`.
    pub(crate) fn nap(&self, longest: Duration, ready: impl Fn() -> bool) {
        let mut guard = self.sleepers.lock();
        if !ready() {
            self.changed.wait_for(&mut guard, longest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The outcome of a wait for a flag, where `act` comes long after the waiter has gone to sleep.
    fn wait_while(act: impl FnOnce(&Monitor, &AtomicBool)) -> std::result::Result<(), vk::Result> {
        let (monitor, flag) = (Monitor::default(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| monitor.wait(|| flag.load(Ordering::Acquire)));
            std::thread::sleep(SPIN * 100);
            act(&monitor, &flag);
            waiter.join().unwrap().map_err(|error| error.code)
        })
    }

    #[test]
    fn an_update_wakes_a_sleeper() {
        assert_eq!(wait_while(|monitor, flag| monitor.update(|| flag.store(true, Ordering::Release))), Ok(()));
    }

    #[test]
    fn losing_the_device_wakes_a_sleeper() {
        assert_eq!(wait_while(|monitor, _| monitor.lose()), Err(vk::Result::ERROR_DEVICE_LOST));
    }

    #[test]
    fn a_wait_times_out_only_if_it_is_not_satisfied() {
        for nanoseconds in [0, 1_000_000] {
            assert_eq!(Monitor::default().wait_for(nanoseconds, || false).unwrap(), vk::Result::TIMEOUT);
            assert_eq!(Monitor::default().wait_for(nanoseconds, || true).unwrap(), vk::Result::SUCCESS);
        }
    }
}
