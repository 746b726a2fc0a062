//! The one place where a device's waiters sleep, so that a wait for several objects is simple and a
//! lost device wakes everyone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ash::vk;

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

/// Its locks are the standard library's, which need no memory. `parking_lot` gives a thread data of
/// its own when it first sleeps, and the C library aborts if there is no room for that.
#[derive(Default)]
pub(crate) struct Monitor {
    /// How many threads are asleep.
    sleepers: Mutex<usize>,
    changed: Condvar,
    lost: AtomicBool,
}

impl Monitor {
    /// Makes a change that someone may be waiting for.
    pub(crate) fn update(&self, change: impl FnOnce()) {
        change();
        // A waiter holds the lock from its last look until it sleeps, so it either sees the change
        // or is woken.
        let has_sleepers = *self.lock() > 0;
        if has_sleepers {
            self.changed.notify_all();
        }
    }

    /// Makes every wait fail, now and from now on.
    pub(crate) fn lose(&self) {
        self.update(|| self.lost.store(true, Ordering::Release));
    }

    /// Fails if the device is lost.
    pub(crate) fn check(&self) -> Result {
        if self.lost.load(Ordering::Acquire) {
            Err(vk::Result::ERROR_DEVICE_LOST.into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn wait(&self, ready: impl Fn() -> bool) -> Result {
        self.wait_for(u64::MAX, ready).map(drop)
    }

    /// Gives `SUCCESS` once `ready`, or `TIMEOUT`.
    pub(crate) fn wait_for(
        &self,
        nanoseconds: u64,
        ready: impl Fn() -> bool,
    ) -> Result<vk::Result> {
        // Once one command has told of the loss, `maintenance5` wants all of them to, even if they
        // are satisfied.
        let poll = || {
            self.check()
                .map(|()| ready().then_some(vk::Result::SUCCESS))
                .transpose()
        };
        let timeout = Duration::from_nanos(nanoseconds);
        let start = Instant::now();
        if timeout > SPIN
            && let Some(outcome) = spin(poll)
        {
            return outcome;
        }
        let mut sleepers = self.lock();
        loop {
            match (poll(), timeout.saturating_sub(start.elapsed())) {
                (Some(outcome), _) => return outcome,
                (None, Duration::ZERO) => return Ok(vk::Result::TIMEOUT),
                (None, left) => sleepers = self.sleep(sleepers, left),
            }
        }
    }

    /// Unless `ready`, sleeps until anything at all changes on the device, or for `longest`.
    pub(crate) fn nap(&self, longest: Duration, ready: impl Fn() -> bool) {
        let sleepers = self.lock();
        if !ready() {
            drop(self.sleep(sleepers, longest));
        }
    }

    fn lock(&self) -> MutexGuard<'_, usize> {
        self.sleepers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sleep<'a>(
        &self,
        mut sleepers: MutexGuard<'a, usize>,
        longest: Duration,
    ) -> MutexGuard<'a, usize> {
        *sleepers += 1;
        (sleepers, _) = self
            .changed
            .wait_timeout(sleepers, longest)
            .unwrap_or_else(PoisonError::into_inner);
        *sleepers -= 1;
        sleepers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The outcome of a wait for a flag, where `act` comes long after the waiter has gone to sleep.
    fn wait_while(act: impl FnOnce(&Monitor, &AtomicBool)) -> std::result::Result<(), vk::Result> {
        let monitor = Monitor::default();
        let flag = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| monitor.wait(|| flag.load(Ordering::Acquire)));
            std::thread::sleep(SPIN * 100);
            act(&monitor, &flag);
            waiter.join().unwrap().map_err(|error| error.code)
        })
    }

    #[test]
    fn an_update_wakes_a_sleeper() {
        assert_eq!(
            wait_while(|monitor, flag| monitor.update(|| flag.store(true, Ordering::Release))),
            Ok(())
        );
    }

    #[test]
    fn losing_the_device_wakes_a_sleeper() {
        assert_eq!(
            wait_while(|monitor, _| monitor.lose()),
            Err(vk::Result::ERROR_DEVICE_LOST)
        );
    }

    #[test]
    fn a_wait_times_out_only_if_it_is_not_satisfied() {
        for nanoseconds in [0, 1_000_000] {
            assert_eq!(
                Monitor::default().wait_for(nanoseconds, || false).unwrap(),
                vk::Result::TIMEOUT
            );
            assert_eq!(
                Monitor::default().wait_for(nanoseconds, || true).unwrap(),
                vk::Result::SUCCESS
            );
        }
    }
}
