//! A cell whose accesses do not fit its slots. They are kept in the ledger, until a plain write
//! follows them all.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::clock::NodeId;
use super::record::Cell;
use super::slots::Slot;
use super::{Conflict, Party, Record, Witness};

/// The most records in all histories of a dispatch, which take 512 MiB.
const MOST_RECORDS: usize = if cfg!(test) { 1 << 12 } else { 1 << 26 };
/// What a history takes besides its records, counted in records.
const OVERHEAD: usize = 32;
/// A list that is shorter than this is not worth pruning.
const SHORT: usize = 8;

/// By the address of the cell.
#[derive(Default)]
pub(crate) struct Histories {
    cells: FxHashMap<usize, History>,
    size: usize,
    is_full: bool,
}

impl Histories {
    /// Whether an access has been dropped for want of room.
    pub(super) fn is_full(&self) -> bool {
        self.is_full
    }

    /// Whether a list that is not counted in `size`, and has `taken` records, can grow. An empty
    /// one always can.
    fn has_room(&mut self, taken: usize) -> bool {
        let has_room = taken == 0 || self.size + taken < MOST_RECORDS;
        self.is_full |= !has_room;
        has_room
    }

    fn take(&mut self, cell: Cell<'_>) -> Option<History> {
        self.cells
            .remove(&cell.address())
            .inspect(|history| self.size -= history.size())
    }

    fn put(&mut self, cell: Cell<'_>, history: History) {
        self.size += history.size();
        // One that another workgroup's shared memory had may still be there.
        self.size -= self
            .cells
            .insert(cell.address(), history)
            .map_or(0, |stale| stale.size());
    }
}

#[derive(Default)]
struct History(SmallVec<[Accesses; 1]>);

impl History {
    fn size(&self) -> usize {
        self.0
            .iter()
            .map(|accesses| OVERHEAD + accesses.records.len())
            .sum()
    }

    fn of_kind(&mut self, record: Record) -> &mut Accesses {
        let at = self
            .0
            .iter()
            .position(|it| it.kind == record.kind())
            .unwrap_or_else(|| {
                self.0.push(Accesses {
                    kind: record.kind(),
                    ..Accesses::default()
                });
                self.0.len() - 1
            });
        &mut self.0[at]
    }
}

/// The accesses of one kind.
#[derive(Default)]
struct Accesses {
    kind: u32,
    /// From the oldest.
    records: Vec<Record>,
    length_when_pruned: usize,
    /// Some were dropped for want of room.
    is_partial: bool,
    cleared: Option<Box<Clearance>>,
}

/// The invocations of a workgroup mostly know the same of other workgroups, so one of them looks
/// for all.
struct Clearance {
    /// The workgroup's number, what it knew, and its instruction.
    holder: (u32, NodeId, u32),
    /// Of so many records, none from another workgroup races.
    count: usize,
    /// The rest of those.
    nearby: Vec<Record>,
}

impl Party<'_, '_> {
    /// Moves the slots and `new` to a history, unless there is no room.
    #[cold]
    pub(super) fn start_history(
        &self,
        cell: Cell<'_>,
        slots: [Option<Slot>; Cell::SLOTS],
        new: Witness,
    ) -> bool {
        let mut ledger = self.stage.desk.open();
        // Another thread may have been quicker.
        let is_started =
            cell.record(0).is_history_marker() && self.witness(cell.record(0)).is_some();
        if !is_started && !ledger.histories.has_room(OVERHEAD) {
            return false;
        }
        let mut history = ledger
            .histories
            .take(cell)
            .filter(|_| is_started)
            .unwrap_or_default();
        let mut members: Vec<Witness> = slots
            .into_iter()
            .flatten()
            .flat_map(Slot::members)
            .collect();
        members.reverse();
        for member in members.into_iter().chain([new]) {
            history.of_kind(member.record).records.push(member.record);
        }
        ledger.histories.put(cell, history);
        cell.set_record(0, new.record.history_marker());
        cell.set_record(1, Record::NONE);
        true
    }

    #[inline(never)]
    pub(super) fn access_history(&self, cell: Cell<'_>, new: Witness) -> Option<Conflict> {
        let Some(mut history) = self.stage.desk.open().histories.take(cell) else {
            return self.access_slots(cell, new);
        };
        let conflicts = history
            .0
            .iter_mut()
            .filter_map(|accesses| self.conflict_among(accesses, new));
        let conflict =
            conflicts.min_by_key(|it| it.racer.touch.writes && it.racer.touch.atomic.is_none());
        if new.record.is_plain_write() && conflict.is_none() {
            cell.set_record(0, new.record);
        } else if let Some(slot) = self.as_slot(&history, new) {
            self.store(cell, 0, slot);
        } else {
            self.append(history.of_kind(new.record), new);
            self.stage.desk.open().histories.put(cell, history);
        }
        conflict
    }

    /// The slot that can take the history's place, if it has one kind and `new` is far enough from
    /// the others.
    fn as_slot(&self, history: &History, new: Witness) -> Option<Slot> {
        let [accesses] = &history.0[..] else {
            return None;
        };
        let partner = self
            .witness(*accesses.records.last()?)
            .filter(|&old| !self.outranks(new, old))?;
        let is_enough = accesses.kind == new.record.kind()
            && !new.record.is_plain_write()
            && self.is_pair_enough(
                self.touch.writes,
                self.stage.distance(partner.moment, new.moment),
            );
        is_enough.then_some(Slot::new(new, Some(partner)))
    }

    fn conflict_among(&self, accesses: &mut Accesses, new: Witness) -> Option<Conflict> {
        let newest = self
            .witness(*accesses.records.last()?)
            .filter(|it| it.record.may_conflict(new.record))?;
        let is_reset = self.is_reset(newest, new);
        let track = self.track(newest.record.writes());
        let workgroup = new.moment.workgroup;
        let holder = (
            workgroup,
            self.clock.viewpoint(track, new.moment.index).knows.node,
            self.touch.racer,
        );

        let fresh = || {
            Box::new(Clearance {
                holder,
                count: 0,
                nearby: Vec::new(),
            })
        };
        let mut clearance = accesses
            .cleared
            .take()
            .filter(|it| it.holder == holder)
            .unwrap_or_else(fresh);
        let unseen = &accesses.records[clearance.count..];
        let mut earlier = unseen
            .iter()
            .rev()
            .chain(&clearance.nearby)
            .filter_map(|&record| self.witness(record));
        if let Some(conflict) = earlier.find_map(|old| self.conflict(old, new, is_reset)) {
            return Some(conflict);
        }
        // What a flush makes visible differs from one invocation to the next.
        if !self.stage.orders.track(track).logs_flushes && !is_reset {
            let is_near = |&record: &Record| {
                self.witness(record)
                    .is_some_and(|it| it.moment.workgroup == workgroup)
            };
            clearance
                .nearby
                .extend(unseen.iter().copied().filter(is_near));
            clearance.count = accesses.records.len();
            accesses.cleared = Some(clearance);
        }
        accesses.is_partial.then(|| self.unknown(newest))
    }

    fn append(&self, accesses: &mut Accesses, new: Witness) {
        // Plain writes that pile up have raced already, so the newest is enough to go on with.
        if new.record.is_plain_write() {
            *accesses = Accesses {
                kind: accesses.kind,
                ..Accesses::default()
            };
        } else if accesses.records.len() >= SHORT.max(2 * accesses.length_when_pruned) {
            self.prune(accesses, new);
        }
        if self
            .stage
            .desk
            .open()
            .histories
            .has_room(accesses.records.len())
        {
            accesses.records.push(new.record);
        } else {
            accesses.is_partial = true;
        }
    }

    /// Keeps each actor's newest access, unless `new` outranks it.
    fn prune(&self, accesses: &mut Accesses, new: Witness) {
        let mut actors = FxHashSet::default();
        accesses.records.reverse();
        accesses.records.retain(|&record| {
            actors.insert(record.actor())
                && self
                    .witness(record)
                    .is_some_and(|old| !self.outranks(new, old))
        });
        accesses.records.reverse();
        accesses.length_when_pruned = accesses.records.len();
        accesses.cleared = None;
    }
}
