//! Happens-before, as Vulkan's memory model defines it.
//!
//! A track is the order of one storage class: see [`Track`]. Each workgroup has a clock, which
//! ticks at each barrier, fence and release. For each track of the model, each invocation has a
//! [`View`] of the accesses that happen before its next one. A release fence makes a parcel of that
//! view, a control barrier (`barriers`) or an atomic (`handover`) carries it, and an acquire fence
//! adds it to another invocation's view.
//!
//! Barriers that a whole workgroup or subgroup passes only move a time in the view. All other
//! orders go through the `graph`. Whether a write has also been made available and visible is the
//! matter of `flush`.

mod barriers;
mod cast;
mod flush;
mod graph;
mod handover;
mod ledger;
mod state;

use std::ops::Range;

use hornito_engine::probe::Active;
use hornito_ir::{Barrier, Orders, Scope, Track};

use self::barriers::Effects;
pub(crate) use self::cast::{Cast, MOST_INVOCATIONS, Moment, Shift};
pub(crate) use self::flush::{Delivery, Transfer};
pub(crate) use self::graph::{Answer, NodeId};
use self::graph::{Group, Members, Question};
use self::handover::Sequences;
pub(crate) use self::handover::Visit;
use self::ledger::Desk;
use self::state::States;
pub(crate) use self::state::View;

/// A workgroup's clock, and what its invocations know.
#[derive(Default)]
pub(crate) struct Clock {
    pub shift: Shift,
    /// It starts at 0. An access that is made now has this time.
    pub now: u32,
    /// The last barrier for the whole workgroup, and its time.
    pub barrier: Option<(Barrier, u32)>,
    /// By track: each access of the workgroup before this time, unless it is private, is ordered
    /// before all that the workgroup does from now on.
    pub settled: [u32; Track::ALL.len()],
    states: [States; Track::ALL.len()],
    /// What has been released through each atomic, where that cannot leave the workgroup.
    sequences: Sequences,
}

/// Those of a workgroup's invocations that run an instruction together.
#[derive(Clone, Copy)]
pub(crate) struct Attendance<'a> {
    /// The workgroup's position in its batch.
    pub slot: usize,
    /// The lane of its first invocation.
    pub first: usize,
    pub lanes: Active<'a>,
}

impl Attendance<'_> {
    /// The local indices in `range` that attend.
    fn among(self, range: Range<u32>) -> impl Iterator<Item = u32> + Clone {
        range.filter(move |&index| self.lanes.has(self.first + index as usize))
    }

    fn count(self, range: Range<u32>) -> u32 {
        self.lanes
            .count_in(self.first + range.start as usize..self.first + range.end as usize)
            as u32
    }
}

/// An invocation at some time, with what it knew then.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewpoint {
    pub moment: Moment,
    pub knows: View,
}

impl Viewpoint {
    /// Whether it knows of more than program order and whole barriers tell.
    pub(crate) fn has_graph(self) -> bool {
        self.knows.node != NodeId::EMPTY
    }
}

/// What is the same for all workgroups of a batch.
pub(crate) struct Stage<'a> {
    pub cast: &'a Cast,
    pub orders: &'a Orders,
    pub invocations: u32,
    subgroup_size: u32,
    /// The longest that a shift can last.
    longest_shift: u32,
    pub desk: Desk<'a>,
}

/// The clocks of a batch.
pub(crate) struct Clocks<'a> {
    pub stage: Stage<'a>,
    /// By the workgroup's position in the batch.
    pub workgroups: Vec<Clock>,
    /// The last barrier, and its effects. Most shaders have only one kind.
    last_barrier: Option<Barrier>,
    effects: Effects,
}

impl<'a> Clocks<'a> {
    /// For batches of so many workgroups.
    pub fn new(stage: Stage<'a>, workgroups: usize) -> Self {
        Self {
            stage,
            workgroups: (0..workgroups).map(|_| Clock::default()).collect(),
            last_barrier: None,
            effects: Effects::new(),
        }
    }

    /// A batch starts. `number_of` gives the number in the dispatch of each of its workgroups.
    pub fn begin(&mut self, number_of: impl Fn(usize) -> u32) {
        for (slot, clock) in self.workgroups.iter_mut().enumerate() {
            if clock.now > 0 || self.stage.orders.uses_atomics() {
                self.stage.forget_flushes(clock.shift.workgroup);
                *clock = Clock::default();
            }
            clock.shift = self.stage.cast.first_shift(number_of(slot));
        }
    }
}

impl Clock {
    /// An invocation as it is now.
    #[inline(always)]
    pub(crate) fn viewpoint(&self, track: Track, index: u32) -> Viewpoint {
        let moment = Moment {
            workgroup: self.shift.workgroup,
            index,
            time: self.now,
        };
        Viewpoint {
            moment,
            knows: self.states[track as usize].get(index).knows,
        }
    }

    fn tick(&mut self, stage: &Stage<'_>) {
        self.now = self.now.saturating_add(1);
        if self.now - self.shift.start > stage.longest_shift || self.now == u32::MAX {
            match stage
                .cast
                .relieve(self.shift.workgroup, self.now)
                .filter(|_| self.now < u32::MAX)
            {
                Some(shift) => self.shift = shift,
                None => stage.cast.give_up(),
            }
        }
    }
}

impl<'a> Stage<'a> {
    /// `longest_shift` is the greatest time that a record can hold.
    pub fn new(cast: &'a Cast, orders: &'a Orders, subgroup_size: u32, longest_shift: u32) -> Self {
        Self {
            cast,
            orders,
            invocations: cast.invocations,
            subgroup_size,
            longest_shift,
            desk: Desk::new(cast),
        }
    }

    /// The narrowest scope that holds both invocations.
    #[inline(always)]
    pub fn distance(&self, one: Moment, other: Moment) -> Scope {
        match one.index ^ other.index {
            _ if one.workgroup != other.workgroup => Scope::Device,
            0 => Scope::Invocation,
            bits if bits < self.subgroup_size => Scope::Subgroup,
            _ => Scope::Workgroup,
        }
    }

    /// Whether program order or barriers put `then` before the viewpoint.
    #[inline(always)]
    pub(crate) fn plainly_precedes(
        &self,
        then: Moment,
        Viewpoint { moment, knows }: Viewpoint,
    ) -> bool {
        match self.distance(then, moment) {
            Scope::Invocation => then.time <= moment.time,
            Scope::Subgroup => then.time < knows.subgroup.max(knows.workgroup),
            Scope::Workgroup => then.time < knows.workgroup,
            Scope::Device => false,
        }
    }

    /// Whether `then` happens before the viewpoint. Gives `None` if it takes more than `patience`
    /// steps to tell.
    pub fn precedes(&self, then: Moment, viewpoint: Viewpoint, patience: usize) -> Option<Answer> {
        if self.plainly_precedes(then, viewpoint) {
            return Some(Answer::Yes);
        }
        if !viewpoint.has_graph() {
            return Some(Answer::No);
        }
        let question = Question {
            groups: self.groups(then.workgroup, then.index),
            time: then.time,
        };
        self.desk
            .open()
            .graph
            .search(viewpoint.knows.node, question, patience)
    }

    /// An invocation, its subgroup and its workgroup.
    fn groups(&self, workgroup: u32, index: u32) -> [Group; 3] {
        let members = [
            Members::Invocation(index as u16),
            Members::Subgroup((index / self.subgroup_size) as u16),
            Members::All,
        ];
        members.map(|members| Group { workgroup, members })
    }

    /// The local indices of each subgroup.
    fn subgroups(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let size = self.subgroup_size;
        let end = self.invocations;
        (0..end)
            .step_by(size as usize)
            .map(move |start| start..end.min(start + size))
    }
}
