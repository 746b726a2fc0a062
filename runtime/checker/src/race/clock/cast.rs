//! Numbers the invocations of a dispatch, so that a record of an access has room for who made it
//! and when.
//!
//! An actor is an invocation's number in its dispatch, plus a base that sets it apart from earlier
//! dispatches. A record has only so many bits for the time. A workgroup that runs out of them takes
//! a new range of actors, a relief, and counts from zero again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError, RwLock};

use super::ledger::Ledger;

/// The most invocations in a dispatch that can be numbered.
pub(crate) const MOST_INVOCATIONS: u32 = 1 << 31;
/// The actors of a generation from here on are kept for reliefs.
const RESERVED: u64 = 3 << 30;

/// A generation, and below it the next free actor. Actor 0 is in no dispatch, since records start
/// as zero.
static NEXT: AtomicU64 = AtomicU64::new(1);

/// An invocation at a time of its workgroup's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moment {
    /// The workgroup's number in its dispatch.
    pub workgroup: u32,
    /// The local invocation index.
    pub index: u32,
    pub time: u32,
}

/// The actors that a workgroup has from some time on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shift {
    pub workgroup: u32,
    pub(crate) first_actor: u32,
    pub start: u32,
}

/// The actors of a dispatch, and what its workers share.
pub(crate) struct Cast {
    /// Records of another generation must be forgotten, since its actors are used again.
    pub generation: u32,
    /// The first actor.
    pub base: u32,
    /// The invocations of the dispatch.
    count: u32,
    /// The invocations of a workgroup.
    pub(super) invocations: u32,
    /// In the order of their actors.
    reliefs: RwLock<Vec<Shift>>,
    pub(super) ledger: Mutex<Ledger>,
    /// How many workers wait for the ledger.
    pub(super) waiting: AtomicU32,
    is_exhausted: AtomicBool,
}

impl Cast {
    /// Gives `None` for a dispatch of more than [`MOST_INVOCATIONS`].
    pub fn new(workgroups: [u32; 3], invocations: u32) -> Option<Self> {
        let count = workgroups
            .into_iter()
            .try_fold(invocations, u32::checked_mul)
            .filter(|&it| it <= MOST_INVOCATIONS)?;
        let start = |next: u64| {
            let fits = u64::from(next as u32) + u64::from(count) <= RESERVED;
            if fits {
                next
            } else {
                ((next >> 32) + 1) << 32 | 1
            }
        };
        let first = start(
            NEXT.fetch_update(Relaxed, Relaxed, |next| {
                Some(start(next) + u64::from(count))
            })
            .ok()?,
        );
        Some(Self {
            generation: (first >> 32) as u32,
            base: first as u32,
            count,
            invocations,
            reliefs: RwLock::default(),
            ledger: Mutex::default(),
            waiting: 0.into(),
            is_exhausted: false.into(),
        })
    }

    pub(super) fn first_shift(&self, workgroup: u32) -> Shift {
        Shift {
            workgroup,
            first_actor: workgroup
                .wrapping_mul(self.invocations)
                .wrapping_add(self.base),
            start: 0,
        }
    }

    /// New actors for a workgroup, unless the generation has none left.
    pub(super) fn relieve(&self, workgroup: u32, start: u32) -> Option<Shift> {
        let mut reliefs = self.reliefs.write().unwrap_or_else(PoisonError::into_inner);
        let advance = |next: u64| {
            Some(next + u64::from(self.invocations))
                .filter(|it| it >> 32 == u64::from(self.generation))
        };
        let first = NEXT.fetch_update(Relaxed, Relaxed, advance).ok()?;
        let shift = Shift {
            workgroup,
            first_actor: first as u32,
            start,
        };
        reliefs.push(shift);
        Some(shift)
    }

    /// Who an actor is, and when `time` of its shift was. Gives `None` for an actor of another
    /// dispatch.
    pub fn moment(&self, actor: u32, time: u32) -> Option<Moment> {
        let number = actor.checked_sub(self.base)?;
        if number < self.count {
            return Some(Moment {
                workgroup: number / self.invocations,
                index: number % self.invocations,
                time,
            });
        }
        let reliefs = self.reliefs.read().unwrap_or_else(PoisonError::into_inner);
        let shift = reliefs[..reliefs.partition_point(|it| it.first_actor <= actor)].last()?;
        let index = Some(actor - shift.first_actor).filter(|&index| index < self.invocations)?;
        Some(Moment {
            workgroup: shift.workgroup,
            index,
            time: shift.start + time,
        })
    }

    /// There is no room to record an access, so no more can be judged.
    pub(crate) fn give_up(&self) {
        self.is_exhausted.store(true, Relaxed);
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.is_exhausted.load(Relaxed)
    }
}
