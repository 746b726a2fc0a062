//! What orders the accesses of two invocations: barriers, releases and acquires.
//!
//! Each workgroup has a clock, which ticks at barriers and releases. An access is ordered before a later one of
//! another invocation if a barrier of both lies between them, or if it has been released since and the other has
//! acquired. A barrier spreads both to those who pass it. Which atomic was used is not kept: that can hide a race,
//! and cannot invent one.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64};

use super::roster::{Active, Roster};
use crate::ir::{Barrier, Ordering, Scope, Touch};
use crate::memory::cells::Cells;

/// A clock stops here, and what happens from then on counts as ordered.
pub(super) const END_OF_TIME: u32 = 0x7fff;

/// Whether something that happened at `event` came after an access at `time`. What never happened has time 0.
#[inline(always)]
pub(super) fn follows(event: u32, time: u32) -> bool {
    (event > time) | (event == END_OF_TIME)
}

/// The actors of a dispatch.
#[derive(Debug)]
pub(super) struct Cast {
    pub generation: u32,
    pub base: u32,
    pub count: u32,
    /// The time before which accesses have been released to the device: for each workgroup, and for each
    /// invocation that has released more than its workgroup. Absent if the shader cannot release.
    released: Option<[Cells<AtomicU16>; 2]>,
    /// Whether any of those times has been set.
    has_released: AtomicBool,
}

impl Cast {
    /// Gives `None` for a dispatch with too many invocations to number.
    pub fn new(workgroups: [u32; 3], invocations: u32, releases: bool) -> Option<Self> {
        /// A generation and its next free actor. Actor 0 is in no dispatch, since cells start as zero.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let count = workgroups.into_iter().try_fold(invocations, u32::checked_mul).filter(|&it| it <= 1 << 31)?;
        let start =
            |next: u64| if (next as u32).checked_add(count).is_some() { next } else { ((next >> 32) + 1) << 32 | 1 };
        let first = start(NEXT.fetch_update(Relaxed, Relaxed, |next| Some(start(next) + u64::from(count))).ok()?);
        let released =
            if releases { Some([Cells::new((count / invocations).into())?, Cells::new(count.into())?]) } else { None };
        Some(Self { generation: (first >> 32) as u32, base: first as u32, count, released, has_released: false.into() })
    }
}

/// What an invocation has learnt from atomics, as the times of its last events.
#[derive(Clone, Copy, Default)]
pub(super) struct Knowledge {
    /// An atomic read, which takes effect at the next acquire fence.
    pub observed: u32,
    /// Within the workgroup, and for the device.
    pub acquired: [u32; 2],
}

impl Knowledge {
    #[inline(always)]
    fn with(self, other: Self) -> Self {
        let acquired = [self.acquired[0].max(other.acquired[0]), self.acquired[1].max(other.acquired[1])];
        Self { observed: self.observed.max(other.observed), acquired }
    }

    /// What a neighbour has acquired from the device, it may have handed on.
    fn acquire(&mut self, reach: usize, neighbours: Self) {
        if self.observed != 0 && reach > 0 {
            self.acquired[1] = self.acquired[1].max(neighbours.acquired[1]);
            self.acquired[..reach].fill(self.observed);
        }
    }
}

/// The times of a workgroup's last events.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub first_actor: u32,
    pub now: u32,
    pub barrier: u32,
    /// A fence for buffers and images.
    pub flushed: u32,
    /// A release fence within the workgroup and one for the device, which take effect at the next atomic write.
    fenced: [u32; 2],
    /// The time before which the accesses of all invocations, and of any, are released within the workgroup.
    released_by_all: u32,
    released_by_any: u32,
    known_to_all: Knowledge,
    known_to_any: Knowledge,
}

#[derive(Clone, Copy, Default)]
struct Invocation {
    knows: Knowledge,
    /// Within the workgroup.
    released: u32,
}

/// How many of the workgroup and the device a fence reaches.
fn reach(scope: Scope, covers_device_memory: bool) -> usize {
    match scope {
        Scope::Invocation => 0,
        Scope::Device if covers_device_memory => 2,
        _ => 1,
    }
}

/// The clocks of a batch. An invocation is named by its workgroup's slot in the batch and its local index.
pub(super) struct Clocks<'a> {
    pub cast: &'a Cast,
    pub invocations: u32,
    pub subgroup_shift: u32,
    pub workgroups: Vec<Clock>,
    /// The time of each subgroup's last barrier.
    subgroups: Vec<u32>,
    /// Empty if the shader cannot release.
    members: Vec<Invocation>,
}

impl<'a> Clocks<'a> {
    pub fn new(cast: &'a Cast, roster: &Roster, subgroup_size: u32) -> Self {
        let (invocations, count) = (roster.invocations, roster.layout.workgroups);
        let members = if cast.released.is_some() { count * invocations as usize } else { 0 };
        Self {
            cast,
            invocations,
            subgroup_shift: subgroup_size.ilog2(),
            workgroups: vec![Clock::default(); count],
            subgroups: vec![0; count * invocations.div_ceil(subgroup_size) as usize],
            members: vec![Invocation::default(); members],
        }
    }

    pub fn begin(&mut self, roster: &Roster) {
        self.subgroups.fill(0);
        self.members.fill(Invocation::default());
        for (slot, clock) in self.workgroups.iter_mut().enumerate() {
            let first_actor = (roster.number(slot) as u32).wrapping_mul(self.invocations).wrapping_add(self.cast.base);
            *clock = Clock { first_actor, now: 1, ..Clock::default() };
        }
    }

    /// The workgroup at `slot` passes a barrier or a fence. Its lanes start at `first`, and `lanes` has those that do.
    pub fn barrier(&mut self, Barrier { execution, ordering }: Barrier, slot: usize, first: usize, lanes: Active<'_>) {
        let (clock, covers_device_memory) = (&mut self.workgroups[slot], ordering.covers_device_memory());
        let reach = reach(ordering.scope, covers_device_memory);
        clock.now = END_OF_TIME.min(clock.now + 1);
        if ordering.releases() {
            clock.fenced[..reach].fill(clock.now);
            clock.flushed = if covers_device_memory { clock.now } else { clock.flushed };
        }
        let (now, reach) = (clock.now, if ordering.acquires() { reach } else { 0 });
        if execution >= Scope::Workgroup {
            clock.known_to_any.acquire(reach, Knowledge::default());
            (clock.barrier, clock.known_to_all) = (now, clock.known_to_any);
            return;
        }
        let has_news = clock.known_to_any.observed != 0;
        for indices in self.subgroups_in(first, lanes) {
            if execution == Scope::Subgroup {
                let subgroup = self.subgroup(slot, indices.start);
                self.subgroups[subgroup] = now;
            }
            if !has_news {
                continue;
            }
            let shared = indices.clone().filter(|_| execution == Scope::Subgroup);
            let shared = shared.fold(Knowledge::default(), |all, index| all.with(self.knowledge(slot, index)));
            indices
                .filter(|&index| lanes.has(first + index as usize))
                .for_each(|it| self.learn(slot, it, shared, reach));
        }
    }

    /// Some invocations of the workgroup at `slot`, as for [`Self::barrier`], are about to make an atomic access.
    pub fn synchronize(&mut self, touch: Touch, ordering: Ordering, slot: usize, first: usize, lanes: Active<'_>) {
        let (clock, reach) = (&mut self.workgroups[slot], reach(ordering.scope, true));
        if ordering.releases() {
            clock.now = END_OF_TIME.min(clock.now + 1);
            clock.fenced[..reach].fill(clock.now);
            clock.flushed = clock.now;
        }
        let seen = Knowledge { observed: if touch.reads { clock.now } else { 0 }, ..Knowledge::default() };
        let handed_on = clock.released_by_any;
        for indices in self.subgroups_in(first, lanes) {
            let present = indices.clone().filter(|&index| lanes.has(first + index as usize));
            if touch.writes {
                // Whoever releases passes on what is ordered before it.
                let has_acquired = present.clone().any(|index| self.knowledge(slot, index).observed != 0);
                let by_all = self.workgroups[slot].barrier.max(if has_acquired { handed_on } else { 0 });
                let by_subgroup = self.subgroup_barrier(slot, indices.start);
                self.release(slot, None, by_all);
                indices.filter(|_| by_subgroup > by_all).for_each(|it| self.release(slot, Some(it), by_subgroup));
                present.clone().for_each(|index| self.release(slot, Some(index), END_OF_TIME));
            }
            present.for_each(|index| self.learn(slot, index, seen, if ordering.acquires() { reach } else { 0 }));
        }
    }

    /// Whether atomics can order anything in this shader.
    pub fn can_release(&self) -> bool {
        !self.members.is_empty()
    }

    #[inline(always)]
    pub fn knowledge(&self, slot: usize, index: u32) -> Knowledge {
        self.member(slot, index).knows.with(self.workgroups[slot].known_to_all)
    }

    #[inline(always)]
    pub fn subgroup_barrier(&self, slot: usize, index: u32) -> u32 {
        self.subgroups[self.subgroup(slot, index)]
    }

    /// The time before which an invocation's accesses are released within its workgroup.
    #[inline(always)]
    pub fn released(&self, slot: usize, index: u32) -> u32 {
        self.member(slot, index).released.max(self.workgroups[slot].released_by_all)
    }

    /// The time before which an actor's accesses are released to the device.
    pub fn published(&self, actor: u32) -> u32 {
        let number = actor - self.cast.base;
        let time = |cells: &Cells<AtomicU16>, at: u32| u32::from(cells[at as usize].load(Acquire));
        self.cast.released.as_ref().map_or(0, |[all, own]| time(all, number / self.invocations).max(time(own, number)))
    }

    /// Whether anyone has released anything to the device.
    pub fn has_published(&self) -> bool {
        self.cast.has_released.load(Acquire)
    }

    /// Releases what one invocation, or the whole workgroup, has done before `time` and before the last fence.
    fn release(&mut self, slot: usize, index: Option<u32>, time: u32) {
        let clock = &mut self.workgroups[slot];
        let [near, far] = clock.fenced.map(|fence| fence.min(time));
        clock.released_by_any = clock.released_by_any.max(near);
        let number = clock.first_actor - self.cast.base;
        let (released, at) = match index {
            Some(index) => {
                (&mut self.members[slot * self.invocations as usize + index as usize].released, number + index)
            }
            None => (&mut clock.released_by_all, number / self.invocations),
        };
        *released = near.max(*released);
        // Only an invocation that is ahead of its workgroup takes up memory.
        let is_news = |[all, _]: &&[Cells<AtomicU16>; 2]| {
            far > u32::from(all[(number / self.invocations) as usize].load(Relaxed)).max(1)
        };
        if let Some(cells) = self.cast.released.as_ref().filter(is_news) {
            let cell = &cells[usize::from(index.is_some())][at as usize];
            cell.store(cell.load(Relaxed).max(far as u16), Release);
            if !self.has_published() {
                self.cast.has_released.store(true, Release);
            }
        }
    }

    /// An invocation comes to know `news`, and then acquires as far as `reach`.
    fn learn(&mut self, slot: usize, index: u32, news: Knowledge, reach: usize) {
        let (mut knows, clock) = (self.knowledge(slot, index).with(news), &mut self.workgroups[slot]);
        knows.acquire(reach, clock.known_to_any);
        clock.known_to_any = clock.known_to_any.with(knows);
        self.members[slot * self.invocations as usize + index as usize].knows = knows;
    }

    /// The local indices of each subgroup that has any of `lanes`, in the workgroup whose lanes start at `first`.
    fn subgroups_in<'b>(&self, first: usize, lanes: Active<'b>) -> impl Iterator<Item = Range<u32>> + use<'b> {
        let (size, end) = (1 << self.subgroup_shift, self.invocations);
        let subgroups = (0..end).step_by(size as usize).map(move |start| start..end.min(start + size));
        subgroups.filter(move |it| lanes.count_in(first + it.start as usize..first + it.end as usize) > 0)
    }

    #[inline(always)]
    fn member(&self, slot: usize, index: u32) -> Invocation {
        self.members.get(slot * self.invocations as usize + index as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn subgroup(&self, slot: usize, index: u32) -> usize {
        (index >> self.subgroup_shift) as usize * self.workgroups.len() + slot
    }
}
