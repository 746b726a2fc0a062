//! A cell whose accesses fit its two slots.

use hornito_ir::Scope;

use super::clock::Moment;
use super::record::{Cell, Crowd};
use super::{Conflict, Gap, Party, Record, Witness};

/// The accesses of one kind that a slot keeps.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub newest: Witness,
    pub partner: Option<Witness>,
    /// The other invocations that have run the same step as `newest`, if there is no partner. Each
    /// has the bit [`lane_bit`] of its index.
    lanes: u64,
}

/// A mask of lanes covers an aligned run of so many invocations.
const LANES: u32 = u64::BITS;

fn lane_bit(witness: Witness) -> u64 {
    1 << (witness.moment.index % LANES)
}

impl Slot {
    #[inline(always)]
    pub fn new(newest: Witness, partner: Option<Witness>) -> Self {
        Self {
            newest,
            partner,
            lanes: 0,
        }
    }

    /// From the newest.
    #[inline(always)]
    pub fn members(self) -> impl Iterator<Item = Witness> {
        let Witness { record, moment } = self.newest;
        let mut rest = self.lanes;
        let lanes = std::iter::from_fn(move || {
            let lane = (rest != 0).then(|| rest.trailing_zeros())?;
            rest &= rest - 1;
            let index = moment.index / LANES * LANES + lane;
            Some(Witness {
                record: record.by(index.wrapping_sub(moment.index)),
                moment: Moment { index, ..moment },
            })
        });
        [self.newest].into_iter().chain(self.partner).chain(lanes)
    }
}

type Slots = [Option<Slot>; Cell::SLOTS];

impl Party<'_, '_> {
    #[inline(always)]
    pub(super) fn access_slots(&self, cell: Cell<'_>, new: Witness) -> Option<Conflict> {
        let slots = [self.slot(cell, 0), self.slot(cell, 1)];
        let conflicts = [
            self.conflict_in(slots[0], new),
            self.conflict_in(slots[1], new),
        ];
        // A race with a read or an atomic tells more than one with a write, which is often the same
        // line's.
        let telling = (0..Cell::SLOTS).find(|&at| {
            conflicts[at].is_some()
                && slots[at].is_some_and(|it| !it.newest.record.is_plain_write())
        });
        if new.record.is_plain_write() {
            // Reads outlast a write that races with them, so that the next one does not pass for a
            // harmless repeat.
            match telling.and_then(|at| slots[at]) {
                Some(raced) => self.store(cell, 1, raced),
                None if slots[1].is_some() => cell.set_record(1, Record::NONE),
                None => {}
            }
            cell.set_record(0, new.record);
        } else {
            self.remember(cell, slots, new);
        }
        telling.map_or(conflicts[0].or(conflicts[1]), |at| conflicts[at])
    }

    /// Gives `None` if nothing can race with the slot's accesses.
    #[inline(always)]
    fn slot(&self, cell: Cell<'_>, at: usize) -> Option<Slot> {
        let record = cell.record(at);
        // Another thread may have put a marker there just now.
        let newest = self
            .witness(record)
            .filter(|&it| !self.is_dead(it) && !record.is_history_marker())?;
        let mut slot = Slot::new(newest, None);
        match record.crowd() {
            Crowd::Alone => {}
            Crowd::Lanes => slot.lanes = cell.partner(at).0,
            _ => {
                let partner = self.witness(cell.partner(at));
                slot.partner = partner.filter(|partner| partner.record.kind() == record.kind());
            }
        }
        Some(slot)
    }

    #[inline(always)]
    fn conflict_in(&self, slot: Option<Slot>, new: Witness) -> Option<Conflict> {
        let slot = slot.filter(|it| it.newest.record.may_conflict(new.record))?;
        let is_reset = slot.members().nth(1).is_some() && self.is_reset(slot.newest, new);
        let conflict = slot
            .members()
            .find_map(|old| self.conflict(old, new, is_reset));
        conflict.or_else(|| self.doubt_about(slot))
    }

    /// A slot that should have become a history, but for want of room, may have dropped an access
    /// that races.
    fn doubt_about(&self, slot: Slot) -> Option<Conflict> {
        let partner = slot
            .partner
            .filter(|_| !slot.members().all(|it| self.is_settled(it)))?;
        let distance = self.stage.distance(partner.moment, slot.newest.moment);
        let is_in_doubt = !self.is_pair_enough(partner.record.writes(), distance)
            && self.stage.desk.open().histories.is_full();
        is_in_doubt.then(|| self.unknown(partner))
    }

    pub(super) fn unknown(&self, old: Witness) -> Conflict {
        Conflict {
            racer: self.racers[self.format.racer(old.record)],
            moment: old.moment,
            gap: Gap::Unknown,
        }
    }

    /// Finds a place for a read or an atomic.
    #[inline(always)]
    fn remember(&self, cell: Cell<'_>, slots: Slots, new: Witness) {
        let alike = |slot: &Option<Slot>| {
            slot.is_some_and(|it| it.newest.record.kind() == new.record.kind())
        };
        if let Some(at) = slots.iter().position(alike)
            && let Some(slot) = slots[at]
        {
            return self.join(cell, slots, at, slot, new);
        }
        match slots
            .iter()
            .position(Option::is_none)
            .or_else(|| self.redundant(slots))
        {
            Some(at) => cell.set_record(at, new.record),
            None if self.start_history(cell, slots, new) => {}
            None => self.stage.cast.give_up(),
        }
    }

    /// Adds `new` to the slot of its kind, which is `slots[at]`.
    #[inline(always)]
    fn join(&self, cell: Cell<'_>, slots: Slots, at: usize, slot: Slot, new: Witness) {
        // Whoever conflicts with these races with one of the two workgroups. Threads need not fight
        // over the cell.
        if slot.newest.record.crowd() == Crowd::Dispatch
            && self.is_pair_enough(self.touch.writes, Scope::Device)
        {
            return;
        }
        if self.joins_lanes(slot, new) {
            let lanes = slot
                .members()
                .take(2)
                .fold(slot.lanes, |lanes, member| lanes | lane_bit(member));
            let lanes = lanes & !lane_bit(new);
            return self.store(
                cell,
                at,
                Slot {
                    lanes,
                    ..Slot::new(new, None)
                },
            );
        }
        let mut others = slot.members().filter(|&old| !self.outranks(new, old));
        let partner = match [others.next(), others.next()] {
            [Some(newer), Some(older)] => {
                let distance = |old: Witness| self.stage.distance(old.moment, new.moment);
                let kept = if distance(older) > distance(newer) {
                    older
                } else {
                    newer
                };
                if !self.is_pair_enough(self.touch.writes, distance(kept))
                    && self.start_history(cell, slots, new)
                {
                    return;
                }
                Some(kept)
            }
            [only, _] => only,
        };
        self.store(cell, at, Slot::new(new, partner));
    }

    /// Whether the slot can become a mask of lanes with `new` in it, and needs to.
    ///
    /// A subgroup often reads one word of shared memory together, and a mask is far cheaper than a
    /// history. It is kept to shared memory, since another thread could take it for a partner.
    #[inline(always)]
    fn joins_lanes(&self, slot: Slot, new: Witness) -> bool {
        let is_alongside = |old: Witness| {
            old.record.is_same_step(new.record)
                && old.moment.time == new.moment.time
                && old.moment.index / LANES == new.moment.index / LANES
                && self.stage.distance(old.moment, new.moment) == Scope::Subgroup
        };
        self.is_shared()
            && !self.is_pair_enough(self.touch.writes, Scope::Subgroup)
            && is_alongside(slot.newest)
            && slot.partner.is_none_or(is_alongside)
    }

    /// A slot that adds nothing to a plain write in the other.
    fn redundant(&self, slots: Slots) -> Option<usize> {
        let [Some(Slot { newest: write, .. }), Some(other)] = slots else {
            return None;
        };
        let is_covered = |old: Witness| {
            // Only other workgroups can race with a settled access, and they race with the write
            // too.
            let is_behind_write = self.is_settled(old)
                && write.moment.workgroup == old.moment.workgroup
                && self.is_pair_enough(true, Scope::Device);
            old.moment == write.moment && !old.record.is_private() || is_behind_write
        };
        (write.record.is_plain_write() && other.members().all(is_covered)).then_some(1)
    }

    #[inline(always)]
    pub(super) fn store(&self, cell: Cell<'_>, at: usize, slot: Slot) {
        let Slot {
            newest,
            partner,
            lanes,
        } = slot;
        if lanes != 0 {
            cell.set_partner(at, Record(lanes));
            return cell.set_record(at, newest.record.with_crowd(Crowd::Lanes));
        }
        let crowd = partner.map_or(Crowd::Alone, |partner| {
            cell.set_partner(at, partner.record);
            match self.stage.distance(partner.moment, newest.moment) {
                Scope::Device => Crowd::Dispatch,
                Scope::Workgroup if partner.moment.time == newest.moment.time => Crowd::Workgroup,
                _ => Crowd::Pair,
            }
        });
        cell.set_record(at, newest.record.with_crowd(crowd));
    }
}
