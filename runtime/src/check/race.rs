//! Data races, judged by what orders two accesses and never by the order in which they happened to run.
//!
//! A cell holds two records: the last write, and a read. A second reader takes the place of a write that is ordered
//! before it, so a later writer always meets a reader other than itself.
//!
//! Each workgroup has a clock, which ticks at barriers and releases. An earlier access is ordered before a later one
//! if it is the same invocation's, if a barrier of both lies between them, or if its workgroup has released since and
//! the later one's has acquired. Which invocation released, and through which atomic, is not kept: that can hide a
//! race, and cannot invent one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::roster::{Active, Roster};
use super::shadow::Cells;
use crate::image::lanes::{Lanes, WIDTH, active};
use crate::ir::{Barrier, Ordering, Scope, Space, Touch};

/// A clock stops here, and what happens from then on counts as ordered.
const END_OF_TIME: u32 = 0xffff;

/// An access.
///
/// ```text
/// | actor: 32 | time: 16 | writes: 1 | atomic: 1 | atomic for the whole device: 1 | racer: 13 |
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Record(u64);

impl Record {
    const WRITES: u64 = 1 << 15;
    const ATOMIC: u64 = 1 << 14;
    const DEVICE: u64 = 1 << 13;

    /// The part that is the same for all who make the access.
    pub fn of(touch: Touch) -> Self {
        let bit = |bit, is_set| if is_set { bit } else { 0 };
        let atomic = touch.atomic.map_or(0, |it| Self::ATOMIC | bit(Self::DEVICE, it.scope == Scope::Device));
        Self(bit(Self::WRITES, touch.writes) | atomic | u64::from(touch.racer))
    }

    pub fn actor(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn time(self) -> u32 {
        self.0 as u32 >> 16
    }

    pub fn writes(self) -> bool {
        self.0 & Self::WRITES != 0
    }

    pub fn is_atomic(self) -> bool {
        self.0 & Self::ATOMIC != 0
    }

    pub fn racer(self) -> usize {
        (self.0 % Self::DEVICE) as usize
    }
}

/// The actors of a dispatch.
#[derive(Debug)]
pub(super) struct Cast {
    pub generation: u32,
    pub base: u32,
    count: u32,
    /// For each workgroup, the time before which it has released its accesses to the device.
    released: Option<Cells>,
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
        let released = if releases { Some(Cells::new((count / invocations).into())?) } else { None };
        Some(Self { generation: (first >> 32) as u32, base: first as u32, count, released })
    }
}

/// The times of a workgroup's last events, or 0. Of a pair, the first is within the workgroup and the second is
/// for the device.
#[derive(Clone, Copy, Default)]
struct Clock {
    first_actor: u32,
    now: u32,
    barrier: u32,
    /// A release fence, which takes effect at the next atomic write.
    fenced: [u32; 2],
    released: u32,
    /// An atomic read, which takes effect at the next acquire fence.
    observed: u32,
    acquired: [u32; 2],
}

impl Clock {
    fn tick(&mut self) -> u32 {
        self.now = END_OF_TIME.min(self.now + 1);
        self.now
    }

    fn fence(&mut self, ordering: Ordering, covers_device_memory: bool) {
        let reach = match ordering.scope {
            Scope::Invocation => 0,
            Scope::Device if covers_device_memory => 2,
            _ => 1,
        };
        if ordering.acquires() {
            self.acquired[..reach].fill(self.observed);
        }
        if ordering.releases() {
            let now = self.tick();
            self.fenced[..reach].fill(now);
        }
    }
}

/// The clocks of a batch.
pub(super) struct Clocks<'a> {
    pub cast: &'a Cast,
    invocations: u32,
    subgroup_shift: u32,
    clocks: Vec<Clock>,
    /// The time of each subgroup's last barrier.
    subgroups: Vec<u32>,
}

impl<'a> Clocks<'a> {
    pub fn new(cast: &'a Cast, roster: &Roster, subgroup_size: u32) -> Self {
        let (invocations, workgroups) = (roster.invocations, roster.layout.workgroups);
        let subgroups = vec![0; workgroups * invocations.div_ceil(subgroup_size) as usize];
        let clocks = vec![Clock::default(); workgroups];
        Self { cast, invocations, subgroup_shift: subgroup_size.ilog2(), clocks, subgroups }
    }

    pub fn begin(&mut self, roster: &Roster) {
        self.subgroups.fill(0);
        for (slot, clock) in self.clocks.iter_mut().enumerate() {
            let first_actor = (roster.number(slot) as u32).wrapping_mul(self.invocations).wrapping_add(self.cast.base);
            *clock = Clock { first_actor, now: 1, ..Clock::default() };
        }
    }

    /// The workgroup at `slot` passes a barrier. `lanes` are those of its lanes that do.
    pub fn barrier(&mut self, barrier: Barrier, slot: usize, roster: &Roster, lanes: Active<'_>) {
        let clock = &mut self.clocks[slot];
        clock.fence(barrier.ordering, barrier.ordering.covers_device_memory());
        let now = if barrier.ordering.releases() || barrier.execution == Scope::Invocation {
            clock.now
        } else {
            clock.tick()
        };
        match barrier.execution {
            Scope::Invocation => {}
            Scope::Subgroup => {
                for index in
                    (0..self.invocations).filter(|&index| lanes.has(slot * roster.layout.stride + index as usize))
                {
                    let subgroup = self.subgroup(slot, index);
                    self.subgroups[subgroup] = now;
                }
            }
            Scope::Workgroup | Scope::Device => clock.barrier = now,
        }
    }

    /// The workgroup at `slot` is about to make an atomic access.
    pub fn synchronize(&mut self, touch: Touch, ordering: Ordering, slot: usize) {
        let clock = &mut self.clocks[slot];
        if touch.reads {
            clock.observed = clock.now;
        }
        clock.fence(ordering, true);
        if touch.writes {
            clock.released = clock.fenced[0];
            if let Some(released) = self.cast.released.as_ref().filter(|_| clock.fenced[1] != 0) {
                let workgroup = (clock.first_actor - self.cast.base) / self.invocations;
                released[workgroup as usize].store(clock.fenced[1].into(), Release);
            }
        }
    }

    /// Records an access in a cell, and gives the earlier access that it races with. `template` is from
    /// [`Record::of`], and `seat` from the roster.
    #[inline(always)]
    pub fn access(&self, cell: [&AtomicU64; 2], template: Record, seat: (u16, u16), memory: Reach) -> Option<Record> {
        let (slot, index) = (usize::from(seat.0), u32::from(seat.1));
        let clock = &self.clocks[slot];
        let new = Record(u64::from(clock.first_actor + index) << 32 | u64::from(clock.now) << 16 | template.0);
        let [write, read] = [Record(cell[0].load(Relaxed)), Record(cell[1].load(Relaxed))];
        let (start, count) = self.actors(clock, memory);
        let [write_is_ordered, read_is_ordered] = [write, read].map(
            #[inline(always)]
            |old| {
                let within = old.actor().wrapping_sub(clock.first_actor);
                old.actor().wrapping_sub(start) >= count
                    || within == index
                    || (within < self.invocations && clock.barrier > old.time())
                    || self.is_synchronized(old, slot, index, memory)
            },
        );
        let conflicts = |old: Record| {
            let both = old.0 & new.0;
            let is_near = old.actor().wrapping_sub(clock.first_actor) < self.invocations;
            (old.writes() || new.writes()) && both & Record::DEVICE == 0 && !(both & Record::ATOMIC != 0 && is_near)
        };
        // Others' atomics race with a plain write that an invocation follows with an atomic of its own.
        let is_own = write.actor() == new.actor() && write.time() >= clock.barrier;
        if new.writes() && new.is_atomic() && is_own && write.writes() && !write.is_atomic() {
            cell[1].store(write.0, Relaxed);
        }
        if new.writes() || (write_is_ordered && !read_is_ordered) {
            cell[0].store(new.0, Relaxed);
        } else if read_is_ordered {
            cell[1].store(new.0, Relaxed);
        }
        // The read comes first, so that a lost update does not pass for two writes of one value.
        match (write_is_ordered, read_is_ordered) {
            (_, false) if conflicts(read) => Some(read),
            (false, _) if conflicts(write) => Some(write),
            _ => None,
        }
    }

    /// The common cases of [`Self::access`], for a run of lanes of one workgroup that starts at `seat`. Each lane
    /// of `mask` accesses the one cell that `cells` names. Stops at the first lane that needs more thought, and
    /// gives the lanes that are left.
    #[inline(never)]
    pub fn access_run(
        &self,
        records: &[AtomicU64],
        cells: &Lanes,
        mask: u32,
        template: Record,
        seat: (u16, u16),
        memory: Reach,
    ) -> u32 {
        let (clock, (writes, reads)) = (self.clocks[usize::from(seat.0)], records.split_at(records.len() / 2));
        let ((start, count), invocations) = (self.actors(&clock, memory), self.invocations);
        let first = u64::from(clock.first_actor + u32::from(seat.1)) << 32 | u64::from(clock.now) << 16 | template.0;
        let (new, own) =
            (|lane: usize| first.wrapping_add((lane as u64) << 32), if template.writes() { writes } else { reads });
        let is_past = |old: Record| {
            (old.actor().wrapping_sub(start) >= count)
                | ((old.actor().wrapping_sub(clock.first_actor) < invocations) & (clock.barrier > old.time()))
        };
        if template.is_atomic() {
            let kind =
                template.0 & (Record::ATOMIC | if matches!(memory, Reach::Workgroup) { 0 } else { Record::DEVICE });
            let is_wide_enough = matches!(memory, Reach::Workgroup) || kind & Record::DEVICE != 0;
            let is_harmless = |old: Record| is_past(old) | (is_wide_enough & (old.0 & kind == kind));
            return Self::record_each([writes, reads, own], cells, mask, new, |old, _| is_harmless(old));
        }
        let is_ordered = |old: Record, lane: usize| is_past(old) | (old.actor() == Record(new(lane)).actor());
        let gaps = (0..).zip(cells).fold(0, |gaps, (lane, cell)| gaps | cell.wrapping_sub(lane) ^ cells[0]);
        if mask == u32::MAX && gaps == 0 {
            let run = |records: &[AtomicU64]| {
                records[cells[0] as usize..][..WIDTH].as_ptr().cast::<[u64; WIDTH]>().cast_mut()
            };
            // SAFETY: the run lies inside the records. Another thread reaches them only if the shader races, and
            // vector loads and stores do not tear an aligned 64-bit word.
            let [last_writes, last_reads] = [writes, reads].map(|records| unsafe { run(records).read() });
            let is_free =
                |lane| is_ordered(Record(last_writes[lane]), lane) & is_ordered(Record(last_reads[lane]), lane);
            if (0..WIDTH).fold(true, |all, lane| all & is_free(lane)) {
                // SAFETY: as above, and atomics may be written through a shared reference.
                unsafe { run(own).write(std::array::from_fn(new)) };
                return 0;
            }
        }
        Self::record_each([writes, reads, own], cells, mask, new, is_ordered)
    }

    #[inline(always)]
    fn record_each(
        [writes, reads, own]: [&[AtomicU64]; 3],
        cells: &Lanes,
        mask: u32,
        new: impl Fn(usize) -> u64,
        is_harmless: impl Fn(Record, usize) -> bool,
    ) -> u32 {
        for lane in active(mask) {
            let cell = cells[lane] as usize;
            if !(is_harmless(Record(writes[cell].load(Relaxed)), lane)
                & is_harmless(Record(reads[cell].load(Relaxed)), lane))
            {
                return mask >> lane << lane;
            }
            own[cell].store(new(lane), Relaxed);
        }
        0
    }

    /// The first and the number of the actors whose records in this memory are not stale.
    #[inline(always)]
    fn actors(&self, clock: &Clock, memory: Reach) -> (u32, u32) {
        match memory {
            Reach::Workgroup => (clock.first_actor, self.invocations),
            Reach::Device { .. } => (self.cast.base, self.cast.count),
        }
    }

    /// Whether anything but a recent workgroup barrier orders another invocation's access before the present.
    #[inline(always)]
    fn is_synchronized(&self, old: Record, slot: usize, index: u32, memory: Reach) -> bool {
        let (clock, follows) = (&self.clocks[slot], |event: u32| event > old.time() || event == END_OF_TIME);
        let is_coherent = matches!(memory, Reach::Device { is_coherent: true });
        let acquired = if is_coherent { [clock.observed; 2] } else { clock.acquired };
        let within = old.actor().wrapping_sub(clock.first_actor);
        if within < self.invocations {
            let is_neighbour = (within ^ index) >> self.subgroup_shift == 0;
            return old.time() == END_OF_TIME
                || (is_neighbour && follows(self.subgroups[self.subgroup(slot, index)]))
                || (follows(clock.released) && follows(acquired[0]));
        }
        acquired[1] != 0
            && self.cast.released.as_ref().is_some_and(|released| {
                follows(released[((old.actor() - self.cast.base) / self.invocations) as usize].load(Acquire) as u32)
            })
    }

    #[inline(always)]
    fn subgroup(&self, slot: usize, index: u32) -> usize {
        (index >> self.subgroup_shift) as usize * self.clocks.len() + slot
    }
}

/// Who else can reach the memory of an access.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    Workgroup,
    Device { is_coherent: bool },
}

impl Reach {
    pub fn of(touch: Touch) -> Self {
        if touch.space == Space::Shared { Self::Workgroup } else { Self::Device { is_coherent: touch.is_coherent } }
    }
}
