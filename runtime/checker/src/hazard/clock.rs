//! Vector clocks over queues and stages.

use super::stages::Stages;

/// The most queues of one device.
pub const MOST_QUEUES: usize = 4;

/// Numbers the commands and barriers of a device in the order in which they ran.
pub(super) type Stamp = u64;

/// A set of commands. Barriers and signals take in all the earlier commands of a queue and stage,
/// so a set is told by one stamp for each queue and stage: it has the commands with lower stamps.
#[derive(Clone, Debug, Default)]
pub struct Clock([[Stamp; Stages::COUNT]; MOST_QUEUES]);

impl Clock {
    /// Adds the commands of `other`.
    pub fn join(&mut self, other: &Self) {
        for (own, other) in self
            .0
            .as_flattened_mut()
            .iter_mut()
            .zip(other.0.as_flattened())
        {
            *own = (*own).max(*other);
        }
    }

    /// Those of its commands that are of `stages`.
    pub(super) fn only(&self, stages: Stages) -> Self {
        let mut part = Self::default();
        for (own, all) in part.0.iter_mut().zip(&self.0) {
            stages.indices().for_each(|stage| own[stage] = all[stage]);
        }
        part
    }

    /// Whether it has all the commands of `other`.
    pub(super) fn includes(&self, other: &Self) -> bool {
        self.0
            .as_flattened()
            .iter()
            .zip(other.0.as_flattened())
            .all(|(own, other)| own >= other)
    }

    /// Adds the commands of `queue` and `stages` that come before `end`.
    pub(super) fn extend(&mut self, queue: usize, stages: Stages, end: Stamp) {
        for stage in stages.indices() {
            self.0[queue][stage] = self.0[queue][stage].max(end);
        }
    }

    /// Whether it has the command with this `stamp`, in any of `stages`.
    pub(super) fn has(&self, queue: usize, stages: Stages, stamp: Stamp) -> bool {
        stages.indices().any(|stage| stamp < self.0[queue][stage])
    }
}

/// What is certain at some point of a queue's work.
#[derive(Clone, Debug, Default)]
pub(super) struct Past {
    /// The commands that have finished.
    pub finished: Clock,
    /// Those of them whose writes have all been made available.
    pub available: Clock,
}

impl Past {
    pub fn join(&mut self, other: &Self) {
        self.finished.join(&other.finished);
        self.available.join(&other.available);
    }

    /// Adds commands that have finished and whose writes are available.
    pub(crate) fn join_complete(&mut self, complete: &Clock) {
        self.finished.join(complete);
        self.available.join(complete);
    }
}
