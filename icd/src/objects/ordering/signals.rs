//! The commands that the signals of one semaphore or fence cover.

use std::collections::BTreeMap;

use hornito_runtime::check::Clock;
use parking_lot::{Mutex, MutexGuard};

use super::forecast::Counts;

/// How many signals are kept. A wait for an older one counts as a wait for the oldest that is left,
/// which can hide a hazard and cannot invent one.
const KEPT: usize = 1024;

/// Commands that are over, in the terms of both the forecast and the verdict.
#[derive(Clone, Default)]
pub(super) struct Complete {
    pub counts: Counts,
    pub clock: Clock,
    /// How many command buffers of the device had begun. No later one can be among them.
    pub begun: u64,
}

/// Stays empty unless the device has a tracker.
#[derive(Default)]
pub(crate) struct Signals(Mutex<History>);

/// The maps are by the value that is signalled.
#[derive(Default)]
pub(super) struct History {
    /// A wait for this value or less needs no signal.
    initial_value: u64,
    /// Another device or process may signal, or wait, and the tracker hears of neither.
    pub is_shared: bool,
    submitted: BTreeMap<u64, Counts>,
    made: BTreeMap<u64, Complete>,
    /// The host has begun to wait for this value, whose signal has not been submitted.
    pub awaited_by_host: Option<u64>,
    /// The same for a queue.
    pub awaited_by_queue: Option<u64>,
}

impl Signals {
    pub(crate) fn starting_at(initial_value: u64) -> Self {
        Self(Mutex::new(History {
            initial_value,
            ..History::default()
        }))
    }

    /// Those of a payload that comes from outside.
    pub(crate) fn imported() -> Self {
        Self(Mutex::new(History {
            is_shared: true,
            ..History::default()
        }))
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.lock().is_shared
    }

    /// Forgets the signals up to `value`, which nothing can wait for again.
    pub(crate) fn forget(&self, value: u64) {
        let mut history = self.lock();
        let next = value.saturating_add(1);
        history.submitted = history.submitted.split_off(&next);
        history.made = history.made.split_off(&next);
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, History> {
        self.0.lock()
    }
}

impl History {
    pub fn submit(&mut self, value: u64, counts: Counts) {
        insert(&mut self.submitted, value, counts);
    }

    pub fn make(&mut self, value: u64, clock: Clock, begun: u64) {
        let counts = self.submitted.get(&value).copied().unwrap_or_default();
        insert(
            &mut self.made,
            value,
            Complete {
                counts,
                clock,
                begun,
            },
        );
    }

    /// The payload is exported. Gives the value of the last signal that has been made.
    pub fn share(&mut self) -> Option<u64> {
        self.is_shared = true;
        self.awaited_by_host = None;
        self.made.last_key_value().map(|(&value, _)| value)
    }

    /// What the signal of exactly this value will cover. A signal of a higher value may not be the
    /// first to end a wait.
    pub fn exactly(&self, value: u64) -> Option<Counts> {
        if value <= self.initial_value {
            Some(Counts::default())
        } else {
            self.submitted.get(&value).copied()
        }
    }

    /// What is over, at the latest, when a wait for `value` ends.
    pub fn at_least(&self, value: u64) -> Option<Counts> {
        self.exactly(value).or_else(|| {
            self.submitted
                .range(value..)
                .next()
                .map(|(_, counts)| *counts)
        })
    }

    /// What the signal that ended a wait for `value` covered.
    pub fn completed_by(&self, value: u64) -> Option<&Complete> {
        self.made
            .range(value..)
            .next()
            .map(|(_, complete)| complete)
            .filter(|_| value > self.initial_value)
    }
}

fn insert<T>(signals: &mut BTreeMap<u64, T>, value: u64, signal: T) {
    signals.insert(value, signal);
    if signals.len() > KEPT {
        signals.pop_first();
    }
}
