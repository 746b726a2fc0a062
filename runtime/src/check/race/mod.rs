//! Data races, judged by what orders two accesses and never by the order in which they happened to run.
//!
//! A cell has room for two records, each of another kind of access: a plain write, plain reads, or atomics. A record
//! of reads or atomics names the latest, and says how far from it lie the others that it stands for. So a writer
//! always learns of a reader other than itself.

mod place;
#[cfg(test)]
mod tests;
mod vectors;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(super) use self::place::Place;
use super::clock::{Clock, Clocks, END_OF_TIME, follows};
use crate::ir::{Plan, Scope, Space, Touch};

/// Where the farthest invocation is that has made the same kind of access, in no order with the record's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Crowd {
    Alone,
    Subgroup,
    Workgroup,
    Dispatch,
}

/// An access.
///
/// ```text
/// | actor: 32 | time: 15 | crowd: 2 | writes: 1 | atomic: 1 | atomic for the whole device: 1 | racer: 12 |
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Record(u64);

impl Record {
    const DEVICE: u64 = Plan::MOST_RACERS as u64;
    const ATOMIC: u64 = Self::DEVICE << 1;
    const WRITES: u64 = Self::DEVICE << 2;
    const KIND: u64 = Self::DEVICE | Self::ATOMIC | Self::WRITES;
    const CROWD_SHIFT: u32 = 15;
    const CROWD: u64 = 3 << Self::CROWD_SHIFT;
    const TIME_SHIFT: u32 = 17;

    /// The part that is the same for all who make the access.
    pub fn of(touch: Touch) -> Self {
        let bit = |bit, is_set| if is_set { bit } else { 0 };
        let is_for_all = |scope| scope == Scope::Device || touch.space == Space::Shared;
        let atomic = touch.atomic.map_or(0, |it| Self::ATOMIC | bit(Self::DEVICE, is_for_all(it.scope)));
        Self(bit(Self::WRITES, touch.writes) | atomic | u64::from(touch.racer))
    }

    /// A record from [`Self::of`], for one invocation.
    #[inline(always)]
    fn by(self, actor: u32, time: u32, crowd: Crowd) -> Self {
        Self(
            self.0 | u64::from(actor) << 32 | u64::from(time << Self::TIME_SHIFT | (crowd as u32) << Self::CROWD_SHIFT),
        )
    }

    #[inline(always)]
    pub fn actor(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    fn time(self) -> u32 {
        self.0 as u32 >> Self::TIME_SHIFT
    }

    #[inline(always)]
    fn crowd(self) -> Crowd {
        [Crowd::Alone, Crowd::Subgroup, Crowd::Workgroup, Crowd::Dispatch][(self.0 >> Self::CROWD_SHIFT & 3) as usize]
    }

    #[inline(always)]
    fn kind(self) -> u64 {
        self.0 & Self::KIND
    }

    #[inline(always)]
    pub fn writes(self) -> bool {
        self.0 & Self::WRITES != 0
    }

    pub fn is_atomic(self) -> bool {
        self.0 & Self::ATOMIC != 0
    }

    #[inline(always)]
    fn is_plain_write(self) -> bool {
        self.kind() == Self::WRITES
    }

    pub fn racer(self) -> usize {
        (self.0 % Self::DEVICE) as usize
    }
}

/// Who else can reach the memory of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Workgroup,
    Device { is_coherent: bool },
}

impl Reach {
    pub fn of(touch: Touch) -> Self {
        if touch.space == Space::Shared { Self::Workgroup } else { Self::Device { is_coherent: touch.is_coherent } }
    }
}

/// Why a record is not ordered before the present access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// Nothing orders its own invocation's access.
    Actor,
    /// A barrier lies between, but one that says nothing of buffers and images.
    Fence,
    /// Nothing orders one of the others that it stands for, who is so far away.
    Crowd(Crowd),
}

/// The invocations of one workgroup, as they make one kind of access.
#[derive(Clone, Copy)]
pub(super) struct Party<'a> {
    clocks: &'a Clocks<'a>,
    clock: &'a Clock,
    slot: usize,
    template: Record,
    memory: Reach,
    /// The first and the number of the actors whose records in this memory are not stale.
    actors: (u32, u32),
    /// The time before which barriers order the workgroup's plain writes before this access.
    shown: u32,
}

impl<'a> Party<'a> {
    #[inline(always)]
    pub fn new(clocks: &'a Clocks<'a>, slot: usize, touch: Touch) -> Self {
        let (clock, memory) = (&clocks.workgroups[slot], Reach::of(touch));
        let actors = match memory {
            Reach::Workgroup => (clock.first_actor, clocks.invocations),
            Reach::Device { .. } => (clocks.cast.base, clocks.cast.count),
        };
        let needs_fence = memory == Reach::Device { is_coherent: false };
        let shown = if needs_fence { clock.barrier.min(clock.flushed) } else { clock.barrier };
        Self { clocks, clock, slot, template: Record::of(touch), memory, actors, shown }
    }

    /// Records the access of the invocation with the local index `index`, and gives the record that it races with.
    #[inline(never)]
    pub fn access(&self, cell: [&AtomicU64; 2], index: u32) -> Option<(Record, Gap)> {
        let (new, old) = (self.record(index), [Record(cell[0].load(Relaxed)), Record(cell[1].load(Relaxed))]);
        let gaps = [self.gap(old[0], index), self.gap(old[1], index)];
        if new.is_plain_write() {
            // Reads outlast a write that races with them, so that the next one does not pass for a harmless repeat.
            if gaps[0].is_some() && !old[0].is_plain_write() {
                cell[1].store(old[0].0, Relaxed);
            }
            cell[0].store(new.0, Relaxed);
        } else {
            let home = usize::from(!self.makes_way(old[0]));
            let kept = self.merged(old[home], gaps[home], index);
            if kept != old[home] {
                cell[home].store(kept.0, Relaxed);
            }
        }
        let race = |at: usize| gaps[at].filter(|_| self.conflicts(old[at])).map(|gap| (old[at], gap));
        race(1).or_else(|| race(0))
    }

    #[inline(always)]
    fn record(&self, index: u32) -> Record {
        self.template.by(self.clock.first_actor.wrapping_add(index), self.clock.now, Crowd::Alone)
    }

    #[inline(always)]
    fn is_stale(&self, old: Record) -> bool {
        old.actor().wrapping_sub(self.actors.0) >= self.actors.1
    }

    /// Whether the record can race with nothing any more.
    #[inline(always)]
    fn is_dead(&self, old: Record) -> bool {
        self.is_stale(old) | ((self.memory == Reach::Workgroup) & (self.clock.barrier > old.time()))
    }

    #[inline(always)]
    fn makes_way(&self, old: Record) -> bool {
        self.is_dead(old) | (old.kind() == self.template.kind())
    }

    /// The cases of [`Self::gap`] that need no table.
    #[inline(always)]
    fn is_plainly_ordered(&self, old: Record, index: u32) -> bool {
        let (within, crowd) = (old.actor().wrapping_sub(self.clock.first_actor), old.0 & Record::CROWD);
        let is_past = (within < self.clocks.invocations) & (self.shown > old.time()) & (crowd != Record::CROWD);
        self.is_stale(old) | is_past | ((within == index) & (crowd == 0))
    }

    #[inline(always)]
    fn gap(&self, old: Record, index: u32) -> Option<Gap> {
        if self.is_plainly_ordered(old, index) {
            return None;
        }
        let (clocks, time, knows) = (self.clocks, old.time(), self.clocks.knowledge(self.slot, index));
        let is_coherent = self.memory == Reach::Device { is_coherent: true };
        // Whoever has seen the last arrival at a counter resets it, with no more ado.
        let resets = old.is_atomic() && self.template.is_plain_write() && knows.observed != 0;
        let [near, far] = if is_coherent || resets { [knows.observed; 2] } else { knows.acquired };
        let within = old.actor().wrapping_sub(self.clock.first_actor);
        if within >= clocks.invocations {
            let published = clocks.published(old.actor());
            return (far == 0 || !(follows(published, time) || resets && published != 0)).then_some(Gap::Actor);
        }
        let by_barrier = follows(self.clock.barrier, time) || time == END_OF_TIME;
        let by_subgroup =
            (within ^ index) >> clocks.subgroup_shift == 0 && follows(clocks.subgroup_barrier(self.slot, index), time);
        let has_acquired = follows(near, time);
        if within != index && !by_subgroup && !(has_acquired && follows(clocks.released(self.slot, within), time)) {
            if !by_barrier {
                return Some(Gap::Actor);
            } else if old.is_plain_write() && !follows(self.shown, time) && time != END_OF_TIME {
                return Some(Gap::Fence);
            }
        }
        let is_ordered = match old.crowd() {
            Crowd::Alone => true,
            Crowd::Subgroup => by_barrier || by_subgroup || has_acquired,
            Crowd::Workgroup => by_barrier || has_acquired,
            Crowd::Dispatch => far != 0 && clocks.has_published(),
        };
        (!is_ordered).then_some(Gap::Crowd(old.crowd()))
    }

    #[inline(always)]
    fn conflicts(&self, old: Record) -> bool {
        let both = old.0 & self.template.0;
        let is_near = old.actor().wrapping_sub(self.clock.first_actor) < self.clocks.invocations;
        let are_atomic = both & Record::DEVICE != 0 || (both & Record::ATOMIC != 0 && is_near);
        (old.writes() || self.template.writes()) && !are_atomic
    }

    /// What takes the place of `old` after a read or an atomic.
    #[inline(always)]
    fn merged(&self, old: Record, gap: Option<Gap>, index: u32) -> Record {
        let (new, within) = (self.record(index), old.actor().wrapping_sub(self.clock.first_actor));
        let Some(gap) = gap else { return new };
        if old.kind() != new.kind() {
            // An atomic read conflicts with less than any other access.
            return if new.is_atomic() && !new.writes() { old } else { new };
        }
        let crowd = match gap {
            Gap::Crowd(crowd) => crowd,
            _ if within >= self.clocks.invocations => Crowd::Dispatch,
            _ if (within ^ index) >> self.clocks.subgroup_shift == 0 => old.crowd().max(Crowd::Subgroup),
            _ => old.crowd().max(Crowd::Workgroup),
        };
        match crowd {
            // Threads that keep a record need not fight over its cache line.
            Crowd::Dispatch if old.crowd() == crowd => old,
            Crowd::Dispatch => self.template.by(new.actor(), new.time(), crowd),
            // The earlier time holds for all of them.
            _ => self.template.by(new.actor(), old.time(), crowd),
        }
    }
}
