//! Data races, judged by what orders two accesses and never by the order in which they happened to
//! run.
//!
//! Memory is divided into cells, each as large as the shader's smallest store. `clock` says what
//! happens before what. Each access is compared with the earlier ones to the same cell (`order`),
//! and then takes its place among them. An earlier access is forgotten only if whatever races with
//! it also races with one that is kept:
//!
//! - A cell has two slots, each for one kind of access (`slots`). Of the accesses of that kind that
//!   nothing orders, a slot keeps the newest and the one farthest from it. A barrier that orders
//!   those two orders the rest as well.
//! - That is not enough for a third kind, or where fences and atomics order single invocations.
//!   Such a cell gets a `history` of any length.
//!
//! Most accesses find nothing to compare with, and are taken a vector at a time (`vectors`).

mod clock;
mod first_write;
mod history;
mod order;
mod record;
mod slots;
#[cfg(test)]
mod tests;
mod vectors;

use hornito_ir::{Plan, Racer, Scope, Space, Touch, Track};

use self::clock::Clock;
pub(crate) use self::clock::{Attendance, Cast, Clocks, MOST_INVOCATIONS, Moment, Stage, Visit};
pub(crate) use self::first_write::{FirstWrites, Location};
pub(crate) use self::order::Gap;
use self::record::Record;
pub(crate) use self::record::{Format, Planes};
use self::vectors::Cutoffs;

/// An earlier access of this dispatch.
#[derive(Clone, Copy)]
struct Witness {
    record: Record,
    moment: Moment,
}

/// An earlier access that the present one races with.
#[derive(Clone, Copy)]
pub(crate) struct Conflict {
    pub racer: Racer,
    pub moment: Moment,
    pub gap: Gap,
}

/// The invocations of one workgroup, as they run one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Party<'a, 'b> {
    stage: &'a Stage<'b>,
    clock: &'a Clock,
    racers: &'a [Racer],
    format: Format,
    touch: Touch,
    /// The record of the first invocation's access.
    template: Record,
    /// For a read, the keys of the other descriptors through which its memory may have been
    /// written.
    aliases: &'a [u32],
    cutoffs: Cutoffs,
}

impl<'a, 'b> Party<'a, 'b> {
    #[inline(always)]
    pub fn new(
        clocks: &'a Clocks<'b>,
        plan: &'a Plan,
        format: Format,
        slot: usize,
        touch: Touch,
    ) -> Self {
        let clock = &clocks.workgroups[slot];
        let mut party = Self {
            stage: &clocks.stage,
            clock,
            racers: &plan.racers,
            format,
            touch,
            template: format.record(touch),
            aliases: &[],
            cutoffs: Cutoffs::default(),
        };
        party.cutoffs = party.cutoffs_of_instruction();
        party.turn_to(clock);
        party
    }

    /// Goes on to the workgroup that has this clock, at the same instruction.
    #[inline(always)]
    pub fn turn_to(&mut self, clock: &'a Clock) {
        self.clock = clock;
        let time = clock.now - clock.shift.start;
        self.template = self
            .format
            .stamp(self.template, clock.shift.first_actor, time);
        self.cutoffs = self.cutoffs_of_workgroup();
    }

    #[inline(always)]
    pub fn with_aliases(self, aliases: &'a [u32]) -> Self {
        if self.touch.reads {
            Self { aliases, ..self }
        } else {
            self
        }
    }

    /// Records the access of the invocation with the local index `index`, and gives an access that
    /// it races with.
    #[inline(never)]
    pub fn access(&self, planes: Planes<'_>, cell: usize, index: u32) -> Option<Conflict> {
        let cell = planes.cell(cell);
        let new = Witness {
            record: self.template.by(index),
            moment: Moment {
                workgroup: self.clock.shift.workgroup,
                index,
                time: self.clock.now,
            },
        };
        let first = cell.record(0);
        if first.is_history_marker() && self.witness(first).is_some() {
            self.access_history(cell, new)
        } else {
            self.access_slots(cell, new)
        }
    }

    #[inline(always)]
    fn is_shared(&self) -> bool {
        self.touch.space == Space::Shared
    }

    /// Gives `None` for a record of another dispatch, or of the workgroup that had the shared
    /// memory before.
    #[inline(always)]
    fn witness(&self, record: Record) -> Option<Witness> {
        let shift = self.clock.shift;
        let index = record.actor().wrapping_sub(shift.first_actor);
        let time = self.format.time(record);
        let moment = if index < self.stage.invocations {
            Moment {
                workgroup: shift.workgroup,
                index,
                time: shift.start + time,
            }
        } else {
            if record.actor().wrapping_sub(self.cutoffs.first_current) >= self.cutoffs.current_count
            {
                return None;
            }
            let moment = self.stage.cast.moment(record.actor(), time);
            moment.filter(|it| !self.is_shared() || it.workgroup == shift.workgroup)?
        };
        Some(Witness { record, moment })
    }

    /// The track that orders the earlier reads, or writes, of this memory.
    #[inline(always)]
    fn track(&self, writes: bool) -> Track {
        Touch {
            writes,
            ..self.touch
        }
        .track()
    }

    /// The time before which barriers have ordered the workgroup's reads, or writes, before this
    /// access.
    #[inline(always)]
    fn settled(&self, writes: bool) -> u32 {
        if self.touch.is_private {
            0
        } else {
            self.clock.settled[self.track(writes) as usize]
        }
    }

    /// Whether no access of this workgroup can race with `old` any more.
    #[inline(always)]
    fn is_settled(&self, old: Witness) -> bool {
        old.moment.workgroup == self.clock.shift.workgroup
            && !old.record.is_private()
            && old.moment.time < self.settled(old.record.writes())
    }

    /// Whether no access at all can race with `old` any more.
    #[inline(always)]
    fn is_dead(&self, old: Witness) -> bool {
        self.is_shared() && self.is_settled(old)
    }

    /// Whether all that races with `old` also races with `new`, which is of the same kind.
    #[inline(always)]
    fn outranks(&self, new: Witness, old: Witness) -> bool {
        let viewpoint = self.clock.viewpoint(self.touch.track(), new.moment.index);
        self.stage.plainly_precedes(old.moment, viewpoint)
            && (!old.record.is_private() || old.moment.index == new.moment.index)
    }

    /// Whether two reads, or writes, that are so far apart stand for all others that are no farther
    /// apart.
    #[inline(always)]
    fn is_pair_enough(&self, writes: bool, distance: Scope) -> bool {
        distance > self.stage.orders.track(self.track(writes)).uneven_within
    }
}
