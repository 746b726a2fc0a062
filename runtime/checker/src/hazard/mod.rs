//! Missing barriers: commands that touch the same bytes with no dependency between them.
//!
//! A read must have finished before a write starts. A write must be made available before any
//! access, and visible before a read. Each queue keeps, for each stage, a [`Clock`] of the commands
//! that are certain to come before it. Barriers, events and semaphores pass clocks from stage to
//! stage and from queue to queue, so dependencies chain as they do in Vulkan's chapter on
//! synchronization. Which thread ran first plays no part in a verdict.

mod accesses;
mod clock;
mod declared;
mod footprint;
pub(crate) mod host;
mod ranged;
mod stages;
#[cfg(test)]
mod tests;
mod wording;
mod writers;

use std::ops::Range;
use std::sync::Arc;

use hornito_memory::MemoryRange;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::accesses::Command;
use self::accesses::{Accesses, Actor, PageAccess};
pub use self::clock::{Clock, MOST_QUEUES};
use self::clock::{Past, Stamp};
pub use self::declared::DeclaredUse;
pub use self::footprint::Footprint;
pub(crate) use self::footprint::Mode;
use self::ranged::{Follower, RangedBarrier, RangedBarriers};
pub use self::stages::{Dependency, Progress, Stages};
pub(crate) use self::writers::Writers;
use crate::finding::Finding;

/// One memory barrier of a command.
pub struct Barrier<'a> {
    /// Its scopes.
    pub dependency: Dependency,
    /// The bytes that it is for, unless it is for all memory.
    pub range: Option<MemoryRange>,
    /// Whether it changes the layout of those bytes, which writes them.
    pub is_transition: bool,
    /// The event that it waits for. Without one, it waits for the commands before it.
    pub event: Option<&'a EventScope>,
}

/// What had to finish before an event was set.
#[derive(Clone, Debug, Default)]
pub struct EventScope {
    past: Past,
    /// The commands that the event's own stage mask names, as opposed to those that it follows
    /// through a chain.
    named: Clock,
}

impl EventScope {
    /// The scope of an event that the host sets, when it knows that the commands of `complete` are
    /// over.
    pub fn of_host(complete: &Clock) -> Self {
        let mut scope = Self::default();
        scope.past.join_complete(complete);
        scope
    }

    /// The scope of a wait for both events.
    pub fn joined(mut self, other: Self) -> Self {
        self.past.join(&other.past);
        self.named.join(&other.named);
        self
    }

    /// The commands that are over once the event is set.
    pub fn finished(&self) -> &Clock {
        &self.past.finished
    }
}

#[derive(Default)]
struct Queue {
    /// For each stage, what is certain when it starts.
    before: [Past; Stages::COUNT],
    /// For each stage, what was certain at the barriers for all memory that show writes to its
    /// reads.
    shown: [Past; Stages::COUNT],
    /// The commands that its signals have covered so far. A signal follows the earlier ones,
    /// whatever its stages.
    signaled: Clock,
    /// For each stage, the last recorded transition whose own barrier does not show it to that
    /// stage.
    hidden_transition: [Option<Stamp>; Stages::COUNT],
    last_barrier: Stamp,
    /// The read of counts that the next command, their dispatch, is certain to follow.
    counts: Option<Stamp>,
}

/// The clocks of all queues. They are too large for the small stacks that some apps' threads have.
struct Queues(Vec<Queue>);

impl Default for Queues {
    fn default() -> Self {
        Self((0..MOST_QUEUES).map(|_| Queue::default()).collect())
    }
}

/// The commands of a device that a later one may still conflict with, and what orders them.
#[derive(Default)]
pub struct Hazards {
    queues: Queues,
    stamp: Stamp,
    accesses: Accesses,
    ranged: RangedBarriers,
    /// These hold the commands in `accesses` that read, that write, and that are transitions.
    readers: Clock,
    writers: Clock,
    transitions: [Option<Stamp>; MOST_QUEUES],
    /// How many more accesses and barriers may be added before those that no longer matter are
    /// swept out.
    until_sweep: usize,
}

impl Hazards {
    /// Whether no command is remembered. Barriers then have nothing to order, and may be left out.
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    /// Whether the next commands of `queue` and `stages` cannot conflict with any so far.
    pub fn precedes(&self, queue: usize, stages: Stages) -> bool {
        let own = &self.queues.0[queue];
        let follows_all = |stage: usize| {
            // A transition needs nothing shown to it, and starts after the top of the pipe.
            let is_transition = stage == Stages::TRANSITION.index();
            let before = &own.before[if is_transition {
                Stages::TOP.index()
            } else {
                stage
            }];
            let shown = if is_transition {
                before
            } else {
                &own.shown[stage]
            };
            let follows_transitions = |other: usize| {
                let last = if other == queue {
                    own.hidden_transition[stage]
                } else {
                    self.transitions[other]
                };
                last.is_none_or(|stamp| shown.available.has(other, Stages::TRANSITION, stamp))
            };
            before.finished.includes(&self.readers)
                && shown.available.includes(&self.writers)
                && (0..MOST_QUEUES).all(follows_transitions)
        };
        self.is_empty() || stages.indices().all(follows_all)
    }

    /// Forgets every command.
    fn clear(&mut self) {
        if !self.is_empty() {
            *self = Self {
                stamp: self.stamp,
                ..Self::default()
            };
        }
    }

    /// Lets go of the commands in `complete`, which every command to come is certain to follow.
    pub fn retire(&mut self, complete: &Clock) {
        let has_transitions = |queue: usize| {
            self.transitions[queue]
                .is_none_or(|stamp| complete.has(queue, Stages::TRANSITION, stamp))
        };
        if complete.includes(&self.readers)
            && complete.includes(&self.writers)
            && (0..MOST_QUEUES).all(has_transitions)
        {
            self.clear();
        } else if self.until_sweep == 0 {
            self.accesses.retain(|actor| {
                !complete.has(actor.command.queue, actor.command.stage, actor.stamp)
            });
            let oldest = self.accesses.iter().map(|access| access.actor.stamp).min();
            self.ranged.forget_before(oldest.unwrap_or(self.stamp));
            // Waiting for as many again keeps the cost of sweeps in proportion to that of adding.
            self.until_sweep = self.accesses.iter().count() + self.ranged.count();
        }
    }

    /// Adds the next command of its queue, and gives its conflicts with the earlier ones of all
    /// queues.
    pub fn add(&mut self, command: Command, footprint: Footprint) -> Vec<Finding> {
        let before = self.queues.0[command.queue].before[command.stage.index()].clone();
        self.add_after(command, footprint, &before)
    }

    /// What an event that `queue` sets now, after `stages`, stands for.
    pub fn set_event(&mut self, queue: usize, stages: Stages) -> EventScope {
        let stamp = self.next_stamp();
        let mut named = Clock::default();
        named.extend(queue, stages, stamp);
        EventScope {
            past: self.past_of(queue, stages, stamp),
            named,
        }
    }

    /// The commands that a fence or a semaphore covers, if `queue` signals it now, after `stages`.
    pub fn signal(&mut self, queue: usize, stages: Stages) -> Clock {
        let stamp = self.next_stamp();
        let past = self.past_of(queue, stages, stamp);
        self.queues.0[queue].signaled.join(&past.finished);
        self.queues.0[queue].signaled.clone()
    }

    /// Makes `stages` of the later commands of `queue` follow those of `complete`, and see their
    /// writes.
    pub fn wait(&mut self, queue: usize, stages: Stages, complete: &Clock) {
        if self.is_empty() {
            return;
        }
        let queue = &mut self.queues.0[queue];
        queue.signaled.join(complete);
        for stage in stages.indices() {
            queue.before[stage].join_complete(complete);
            queue.shown[stage].join_complete(complete);
        }
    }

    /// Passes the barriers of one command, and gives the conflicts of its transitions. `submission`
    /// is as in [`Command`]. The transitions are only looked at if `records_transitions`.
    pub fn barrier(
        &mut self,
        queue: usize,
        submission: u64,
        barriers: &[Barrier<'_>],
        records_transitions: bool,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        if records_transitions {
            findings = self.add_transitions(queue, submission, barriers);
        }
        if self.is_empty() {
            return findings;
        }
        let stamp = self.next_stamp();
        let has_transition = barriers.iter().any(|barrier| barrier.is_transition);
        // The barriers of one command do not chain, so all look back before any takes effect.
        let pasts: Vec<Past> = barriers
            .iter()
            .map(|barrier| self.first_scope(queue, barrier, stamp))
            .collect();
        let own = &mut self.queues.0[queue];
        own.last_barrier = stamp;
        for (barrier, mut past) in barriers.iter().zip(pasts) {
            let dependency = barrier.dependency;
            if has_transition {
                past.finished.extend(queue, Stages::TRANSITION, stamp);
                past.available.extend(queue, Stages::TRANSITION, stamp);
            }
            for stage in dependency.blocks.indices() {
                own.before[stage].join(&past);
            }
            match &barrier.range {
                None => dependency
                    .shows
                    .indices()
                    .for_each(|stage| own.shown[stage].join(&past)),
                Some(range) => {
                    self.ranged.push(RangedBarrier {
                        queue,
                        stamp,
                        addresses: range.addresses(),
                        dependency,
                        past,
                    });
                    self.until_sweep = self.until_sweep.saturating_sub(1);
                }
            }
        }
        findings
    }

    fn next_stamp(&mut self) -> Stamp {
        self.stamp += 1;
        self.stamp
    }

    /// What is certain once `stages` of the commands of `queue` before `stamp` have finished.
    fn past_of(&self, queue: usize, stages: Stages, stamp: Stamp) -> Past {
        let mut past = Past::default();
        if !self.is_empty() {
            stages
                .indices()
                .for_each(|stage| past.join(&self.queues.0[queue].before[stage]));
        }
        past.finished.extend(queue, stages, stamp);
        past
    }

    /// What a barrier waits for, and what it makes available in all memory.
    fn first_scope(&self, queue: usize, barrier: &Barrier<'_>, stamp: Stamp) -> Past {
        let flushes = if barrier.range.is_none() {
            barrier.dependency.flushes
        } else {
            Stages::empty()
        };
        match barrier.event {
            Some(event) => {
                let mut past = event.past.clone();
                past.available.join(&event.named.only(flushes));
                past
            }
            None => {
                let mut past = self.past_of(queue, barrier.dependency.waits_for, stamp);
                past.available.extend(queue, flushes, stamp);
                past
            }
        }
    }

    fn add_transitions(
        &mut self,
        queue: usize,
        submission: u64,
        barriers: &[Barrier<'_>],
    ) -> Vec<Finding> {
        let stamp = self.next_stamp();
        // A transition follows its own barrier's first half, and those of the command's barriers
        // for all memory.
        let mut common = Past::default();
        let mut shown_by_all = Stages::TRANSITION;
        for barrier in barriers.iter().filter(|barrier| barrier.range.is_none()) {
            common.join(&self.first_scope(queue, barrier, stamp));
            shown_by_all |= barrier.dependency.shows;
        }
        let mut findings = Vec::new();
        for barrier in barriers.iter().filter(|barrier| barrier.is_transition) {
            let Some(range) = &barrier.range else {
                continue;
            };
            // Only its own bytes are looked at, so for it the barrier might as well be for all
            // memory.
            let mut past = self.first_scope(
                queue,
                &Barrier {
                    range: None,
                    ..*barrier
                },
                stamp,
            );
            past.join(&common);
            // The transitions of a queue run in order.
            past.available.extend(queue, Stages::TRANSITION, Stamp::MAX);
            let mut footprint = Footprint::default();
            footprint.add(range.addresses(), Mode::Write, None);
            let command = Command {
                name: "a layout transition".into(),
                queue,
                submission,
                stage: Stages::TRANSITION,
            };
            self.queues.0[queue].last_barrier = stamp;
            findings.extend(self.add_after(command, footprint, &past));
            self.transitions[queue] = Some(self.stamp);
            for stage in (shown_by_all | barrier.dependency.shows)
                .complement()
                .indices()
            {
                self.queues.0[queue].hidden_transition[stage] = Some(self.stamp);
            }
        }
        findings
    }

    /// `before` is what the command is certain to follow.
    fn add_after(
        &mut self,
        command: Command,
        mut footprint: Footprint,
        before: &Past,
    ) -> Vec<Finding> {
        let stamp = self.next_stamp();
        let queue = command.queue;
        let stage = command.stage;
        let is_counts = stage == Stages::INDIRECT;
        let own_counts =
            std::mem::replace(&mut self.queues.0[queue].counts, is_counts.then_some(stamp));
        let own_counts = own_counts.filter(|_| stage == Stages::COMPUTE);
        let mut findings = Vec::from_iter(
            footprint
                .is_incomplete()
                .then(|| wording::unrecorded(&command.name)),
        );
        let actor = Arc::new(Actor {
            command,
            stamp,
            scene: footprint.scene.take(),
        });
        let touched = footprint.into_pages();

        let mut reported = FxHashSet::default();
        let mut ordered: FxHashMap<(Stamp, Mode), Range<u64>> = FxHashMap::default();
        let mut accesses = Vec::with_capacity(touched.len());
        for part in touched {
            let access = PageAccess {
                actor: actor.clone(),
                mode: part.mode,
                site: part.site,
                bits: part.bits,
            };
            for earlier in self.accesses.on_page(part.page) {
                let pair = (access.site, earlier.actor.stamp, earlier.site);
                if !earlier.mode.conflicts(access.mode) || Some(earlier.actor.stamp) == own_counts {
                    continue;
                }
                let known = ordered
                    .entry((earlier.actor.stamp, access.mode))
                    .or_default();
                if !reported.contains(&pair)
                    && !self.is_ordered(earlier, &access, part.page, before, known)
                {
                    reported.insert(pair);
                    let has_barrier = self.queues.0[queue].last_barrier > earlier.actor.stamp;
                    findings.push(wording::conflict(&access, earlier, has_barrier));
                }
            }
            accesses.push((part.page, access));
        }

        self.until_sweep = self.until_sweep.saturating_sub(accesses.len());
        for (page, access) in accesses {
            if stage != Stages::TRANSITION {
                let clock = if access.mode.writes() {
                    &mut self.writers
                } else {
                    &mut self.readers
                };
                clock.extend(queue, stage, stamp + 1);
            }
            self.accesses.insert(page, access);
        }
        findings
    }

    /// Whether the bytes of a page that two conflicting accesses share, if any, are ordered.
    fn is_ordered(
        &self,
        earlier: &PageAccess,
        later: &PageAccess,
        page: u64,
        before: &Past,
        known: &mut Range<u64>,
    ) -> bool {
        let writes = later.mode.writes();
        let queue = later.actor.command.queue;
        let stage = later.mode.reader(later.actor.command.stage);
        // A read also needs the earlier write shown to it.
        let past = if writes {
            before
        } else {
            &self.queues.0[queue].shown[stage.index()]
        };
        let needed = if earlier.mode.writes() {
            &past.available
        } else {
            &past.finished
        };
        if needed.has(
            earlier.actor.command.queue,
            earlier.actor.command.stage,
            earlier.actor.stamp,
        ) {
            return true;
        }
        let shared = earlier.bits.and(&later.bits);
        let follower = Follower {
            queue,
            stage,
            writes,
            past,
        };
        shared.is_empty()
            || (earlier.mode.writes()
                && self
                    .ranged
                    .order(&earlier.actor, &follower, page, shared, known))
    }
}
