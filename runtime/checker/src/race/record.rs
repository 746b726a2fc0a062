//! The record of one access, in one word, and the cell that holds the records of a few bytes.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hornito_ir::{Plan, Scope, Touch};

/// What a cell's record says of its partner: another access of the same kind, in no order with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Crowd {
    /// It has no partner.
    Alone,
    /// The partner is of the same workgroup.
    Pair,
    /// The partner is of another subgroup of the same workgroup, and has the same time.
    Workgroup,
    /// The partner is of another workgroup.
    Dispatch,
    /// In place of a partner, a mask of the lanes of its subgroup that have made the very same
    /// access.
    Lanes,
}

/// An access. Its actor is its invocation, as [`Cast`](super::Cast) numbers them, and its racer is
/// its instruction's position in [`Plan::racers`]. The shader decides how the bits are split
/// between time and racer: see [`Format`].
///
/// ```text
/// high word: | actor: 32 |
/// low word:  | private: 1 | time, racer: 23 | crowd: 3 | scope: 2 | atomic size: 2 | writes: 1 |
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Record(pub u64);

impl Record {
    pub const NONE: Self = Self(0);

    pub const WRITES: u32 = 1;
    /// The logarithm of an atomic's bytes, of which it has at least two. Zero for a plain access.
    const ATOMIC: u32 = 3 << Self::ATOMIC_SHIFT;
    const ATOMIC_SHIFT: u32 = 1;
    /// The atomic's scope holds all who can reach the memory.
    const ATOMIC_FOR_ALL: u32 = 1 << 3;
    /// The atomic's scope holds at least its workgroup.
    const ATOMIC_FOR_WORKGROUP: u32 = 1 << 4;
    pub(crate) const CROWD_SHIFT: u32 = 5;
    pub(crate) const CROWD: u32 = 7 << Self::CROWD_SHIFT;
    const RACER_SHIFT: u32 = 8;
    /// It lies above the time, so that a private access seems later than any barrier.
    const PRIVATE: u32 = 1 << 31;
    pub(crate) const KIND: u32 = Self::WRITES
        | Self::ATOMIC
        | Self::ATOMIC_FOR_ALL
        | Self::ATOMIC_FOR_WORKGROUP
        | Self::PRIVATE;

    #[inline(always)]
    pub(crate) fn actor(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The same access, by the actor that is `index` later.
    #[inline(always)]
    pub fn by(self, index: u32) -> Self {
        Self(self.0.wrapping_add(u64::from(index) << 32))
    }

    #[inline(always)]
    pub(crate) fn crowd(self) -> Crowd {
        match self.bits(Self::CROWD) >> Self::CROWD_SHIFT {
            0 => Crowd::Alone,
            1 => Crowd::Pair,
            2 => Crowd::Workgroup,
            3 => Crowd::Dispatch,
            _ => Crowd::Lanes,
        }
    }

    #[inline(always)]
    pub(crate) fn with_crowd(self, crowd: Crowd) -> Self {
        Self(self.0 & !u64::from(Self::CROWD) | (crowd as u64) << Self::CROWD_SHIFT)
    }

    /// Whether both are of one instruction at one time, whoever ran it.
    #[inline(always)]
    pub fn is_same_step(self, other: Self) -> bool {
        self.bits(!Self::CROWD) == other.bits(!Self::CROWD)
    }

    /// Accesses of one kind conflict with the same others.
    #[inline(always)]
    pub fn kind(self) -> u32 {
        self.bits(Self::KIND)
    }

    #[inline(always)]
    pub fn writes(self) -> bool {
        self.bits(Self::WRITES) != 0
    }

    #[inline(always)]
    pub fn is_atomic(self) -> bool {
        self.bits(Self::ATOMIC) != 0
    }

    #[inline(always)]
    pub fn is_private(self) -> bool {
        self.bits(Self::PRIVATE) != 0
    }

    #[inline(always)]
    pub(crate) fn is_plain_write(self) -> bool {
        self.writes() && !self.is_atomic()
    }

    /// Whether accesses of the two kinds can race.
    #[inline(always)]
    pub(crate) fn may_conflict(self, other: Self) -> bool {
        let are_for_all = self.bits(Self::ATOMIC_FOR_ALL) & other.bits(Self::ATOMIC_FOR_ALL) != 0;
        (self.writes() || other.writes()) && !(are_for_all && self.has_size_of(other))
    }

    /// Whether two atomics have the same size.
    #[inline(always)]
    pub(crate) fn has_size_of(self, other: Self) -> bool {
        self.bits(Self::ATOMIC) == other.bits(Self::ATOMIC)
    }

    /// Says that the cell's accesses are in a history. It is a plain write with a crowd, which no
    /// access can be.
    pub(crate) fn history_marker(self) -> Self {
        Self(u64::from(self.actor()) << 32 | u64::from(Self::WRITES | Self::CROWD))
    }

    #[inline(always)]
    pub(crate) fn is_history_marker(self) -> bool {
        self.0 as u32 == Self::WRITES | Self::CROWD
    }

    #[inline(always)]
    fn bits(self, mask: u32) -> u32 {
        self.0 as u32 & mask
    }
}

/// A shader's records have as many bits for the racer as it needs, and the rest for the time.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    time_shift: u32,
}

impl Format {
    pub fn new(plan: &Plan) -> Self {
        Self::for_racers(plan.racers.len())
    }

    /// The limit on a shader's instructions leaves several bits for the time.
    pub(super) fn for_racers(count: usize) -> Self {
        let time_shift = Record::RACER_SHIFT + count.next_power_of_two().ilog2();
        assert!(
            1 << time_shift < Record::PRIVATE,
            "a shader has more accesses than instructions"
        );
        Self { time_shift }
    }

    /// The greatest time that a record can hold.
    pub(crate) fn longest_shift(self) -> u32 {
        (Record::PRIVATE - 1) >> self.time_shift
    }

    /// A record that lacks its actor and its time.
    #[inline(always)]
    pub(super) fn record(self, touch: Touch) -> Record {
        let bit = |bit, is_set| if is_set { bit } else { 0 };
        let mut kind = bit(Record::WRITES, touch.writes) | bit(Record::PRIVATE, touch.is_private);
        if let Some(atomic) = touch.atomic {
            kind |= u32::from(touch.size).clamp(2, 8).ilog2() << Record::ATOMIC_SHIFT;
            kind |= bit(
                Record::ATOMIC_FOR_WORKGROUP,
                atomic.scope >= Scope::Workgroup,
            );
            kind |= bit(
                Record::ATOMIC_FOR_ALL,
                atomic.scope >= touch.track().reach(),
            );
        }
        Record(u64::from(touch.racer << Record::RACER_SHIFT | kind))
    }

    /// The same instruction's record for another actor and time.
    #[inline(always)]
    pub(super) fn stamp(self, record: Record, actor: u32, time: u32) -> Record {
        let timeless = record.bits(Record::PRIVATE | ((1 << self.time_shift) - 1));
        Record(u64::from(actor) << 32 | u64::from(self.least_at(time) | timeless))
    }

    /// A record's low word is less than this exactly if the access is earlier than `time`, and not
    /// private.
    #[inline(always)]
    pub(super) fn least_at(self, time: u32) -> u32 {
        time << self.time_shift
    }

    #[inline(always)]
    pub(super) fn time(self, record: Record) -> u32 {
        record.bits(!Record::PRIVATE) >> self.time_shift
    }

    #[inline(always)]
    pub(super) fn racer(self, record: Record) -> usize {
        (record.bits((1 << self.time_shift) - 1) >> Record::RACER_SHIFT) as usize
    }
}

/// The records of some memory, in planes: each cell's first record, then each one's second, then
/// their partners.
///
/// Most cells need only the first plane, so the pages of the others are seldom touched.
#[derive(Clone, Copy)]
pub(crate) struct Planes<'a>(pub &'a [AtomicU64]);

impl<'a> Planes<'a> {
    pub const COUNT: usize = 2 * Cell::SLOTS;

    #[inline(always)]
    pub(super) fn plane(self, plane: usize) -> &'a [AtomicU64] {
        let cells = self.0.len() / Self::COUNT;
        &self.0[plane * cells..][..cells]
    }

    #[inline(always)]
    pub(super) fn cell(self, number: usize) -> Cell<'a> {
        Cell {
            planes: self,
            number,
        }
    }
}

/// Threads use a cell without a lock. They may lose each other's records, but each record is of a
/// real access.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    planes: Planes<'a>,
    number: usize,
}

impl Cell<'_> {
    pub const SLOTS: usize = 2;

    #[inline(always)]
    pub fn record(self, slot: usize) -> Record {
        Record(self.planes.plane(slot)[self.number].load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn partner(self, slot: usize) -> Record {
        self.record(Self::SLOTS + slot)
    }

    #[inline(always)]
    pub(crate) fn set_record(self, slot: usize, record: Record) {
        self.planes.plane(slot)[self.number].store(record.0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn set_partner(self, slot: usize, record: Record) {
        self.set_record(Self::SLOTS + slot, record);
    }

    /// Tells it apart from the cells of all other memory.
    pub fn address(self) -> usize {
        std::ptr::from_ref(&self.planes.plane(0)[self.number]).addr()
    }
}
