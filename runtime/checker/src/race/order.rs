//! Compares two accesses: whether they are location-ordered, as the memory model calls it, and if
//! not, what is missing.

use hornito_ir::{Barrier, Racer, Scope};

use super::clock::{Answer, Delivery, Moment, Transfer, Viewpoint};
use super::{Conflict, Party, Witness};

/// The steps that a search may take for two instructions that are known to race already.
const LITTLE_PATIENCE: usize = 64;

/// What is missing between two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// Nothing makes one happen before the other.
    Order,
    /// Nor does this barrier, which lies between them.
    Semantics(Barrier),
    /// Both are atomic, but the scope of one leaves out the other's invocation.
    AtomicScope,
    /// Both are atomic, but they differ in size.
    AtomicSize,
    /// A write through one descriptor is read through another, and one of them assumes that it is
    /// alone.
    Reference,
    /// One happens before the other, but that orders no private access.
    NonPrivate,
    /// The write is not made available to a scope that holds both invocations.
    Availability,
    /// The write is available, but is not made visible to the read.
    Visibility,
    /// There was no room for what it takes to tell.
    Unknown,
}

impl Party<'_, '_> {
    /// `is_reset` says that `new` is a plain write that follows the cell's newest atomic access.
    #[inline(always)]
    pub(super) fn conflict(&self, old: Witness, new: Witness, is_reset: bool) -> Option<Conflict> {
        let racer = &self.racers[self.format.racer(old.record)];
        let is_aliased = racer
            .descriptor
            .is_some_and(|key| self.aliases.contains(&key));
        if is_aliased && racer.touch.writes && (racer.touch.is_restrict || self.touch.is_restrict) {
            return Some(Conflict {
                racer: *racer,
                moment: old.moment,
                gap: Gap::Reference,
            });
        }
        let distance = self.stage.distance(old.moment, new.moment);
        if distance == Scope::Invocation || self.is_settled(old) {
            return None;
        }
        if self.is_plainly_ordered_read(old, new) {
            return None;
        }
        let racer = *racer;
        let atomic_scope = racer
            .touch
            .atomic
            .zip(self.touch.atomic)
            .map(|(one, other)| one.scope.min(other.scope));
        let is_in_scope = atomic_scope.is_some_and(|scope| scope >= distance);
        if is_in_scope && old.record.has_size_of(new.record) {
            return None;
        }
        let gap = match self.gap(old, racer, new.moment.index, is_reset)? {
            Gap::Order if is_in_scope => Gap::AtomicSize,
            Gap::Order if atomic_scope.is_some() => Gap::AtomicScope,
            gap => gap,
        };
        Some(Conflict {
            racer,
            moment: old.moment,
            gap,
        })
    }

    /// A read needs no availability, so a barrier that both invocations have passed is enough.
    #[inline(always)]
    fn is_plainly_ordered_read(&self, old: Witness, new: Witness) -> bool {
        let viewpoint = || self.clock.viewpoint(self.track(false), new.moment.index);
        !(old.record.writes() || old.record.is_private() || new.record.is_private())
            && self.stage.plainly_precedes(old.moment, viewpoint())
    }

    /// Whether `new` is a plain write that program order or a barrier puts after `newest`, an
    /// atomic access.
    pub(super) fn is_reset(&self, newest: Witness, new: Witness) -> bool {
        // Any barrier will do: it only tells who has seen the counter's last value.
        let has_met = self
            .clock
            .barrier
            .is_some_and(|(_, time)| time > newest.moment.time);
        let viewpoint = self
            .clock
            .viewpoint(self.track(newest.record.writes()), new.moment.index);
        newest.record.is_atomic()
            && new.record.is_plain_write()
            && newest.moment.workgroup == new.moment.workgroup
            && (has_met || self.stage.plainly_precedes(newest.moment, viewpoint))
    }

    #[inline(never)]
    fn gap(&self, old: Witness, racer: Racer, index: u32, is_reset: bool) -> Option<Gap> {
        let track = racer.touch.track();
        let viewpoint = self.clock.viewpoint(track, index);
        let pair = [self.format.racer(old.record) as u32, self.touch.racer];
        let may_search = viewpoint.has_graph() || self.stage.orders.track(track).logs_flushes;
        let is_patient = !(may_search && self.stage.desk.open().refuted.contains(&pair));
        let patience = if is_patient {
            usize::MAX
        } else {
            LITTLE_PATIENCE
        };

        let gap = match self.stage.precedes(old.moment, viewpoint, patience)? {
            Answer::Lost => Gap::Unknown,
            Answer::No if is_reset && self.has_arrived(old.moment, viewpoint, patience) => {
                return None;
            }
            Answer::No => self.missing_order(old.moment),
            Answer::Yes if racer.touch.is_private || self.touch.is_private => Gap::NonPrivate,
            Answer::Yes if !racer.touch.writes => return None,
            Answer::Yes => {
                let transfer = Transfer {
                    track,
                    write: old.moment,
                    write_coherence: racer.touch.coherence,
                    access: viewpoint,
                    read_coherence: self.touch.reads.then_some(self.touch.coherence),
                };
                match self.stage.delivery(transfer, is_patient) {
                    Delivery::Complete => return None,
                    Delivery::Unavailable => Gap::Availability,
                    Delivery::Invisible => Gap::Visibility,
                }
            }
        };
        if may_search {
            self.stage.desk.open().refuted.insert(pair);
        }
        Some(gap)
    }

    /// Whether a release by the invocation of `then` has reached the viewpoint.
    ///
    /// The last invocation to arrive at a counter commonly resets it with a plain store. The
    /// others' fences come before their arrivals and so do not order them, but the counter's value
    /// proves that they are over.
    fn has_arrived(&self, then: Moment, viewpoint: Viewpoint, patience: usize) -> bool {
        viewpoint.has_graph()
            && self
                .stage
                .precedes(Moment { time: 0, ..then }, viewpoint, patience)
                != Some(Answer::No)
    }

    fn missing_order(&self, then: Moment) -> Gap {
        match self.clock.barrier {
            Some((barrier, time))
                if then.workgroup == self.clock.shift.workgroup && time > then.time =>
            {
                Gap::Semantics(barrier)
            }
            _ => Gap::Order,
        }
    }
}
