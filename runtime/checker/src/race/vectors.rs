//! The accesses that plainly do not race, judged a vector at a time.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hornito_ir::Scope;
use hornito_simd::Simd;
use hornito_simd::lanes::{Lanes, WIDTH, active, each};

use super::record::Crowd;
use super::{Party, Planes, Record};

/// What holds of one slot in each lane, as masks.
#[derive(Clone, Copy, Default)]
struct Verdicts {
    /// Its accesses are the lane's own, or a barrier has ordered them, or it has none.
    ordered: u32,
    /// Nothing can race with its accesses.
    dead: u32,
    /// Its accesses are of the same kind as the lane's.
    alike: u32,
    /// It stands for the lane's access already.
    covers: u32,
}

/// What a party compares records with. It is worked out once for all the vectors of a workgroup.
#[derive(Clone, Copy, Default)]
pub(super) struct Cutoffs {
    /// The first and the number of the actors whose records in this memory may be of interest.
    pub first_current: u32,
    pub current_count: u32,
    /// A record's low word is less than this if a barrier has ordered its read.
    settled_reads: u32,
    settled_writes: u32,
    /// A record's low word is less than this if it is from before the clock's last tick.
    now: u32,
    /// Each of these is a mask of all lanes or of none.
    if_shared: u32,
    /// A crowd of this kind stands for any further access of the party.
    if_workgroup_covers: u32,
    if_dispatch_covers: u32,
}

impl Party<'_, '_> {
    /// The part that is the same for all workgroups.
    #[inline(always)]
    pub(super) fn cutoffs_of_instruction(&self) -> Cutoffs {
        let all_if = |holds: bool| if holds { u32::MAX } else { 0 };
        let covers = |distance| {
            all_if(
                !self.template.may_conflict(self.template)
                    && self.is_pair_enough(self.touch.writes, distance),
            )
        };
        Cutoffs {
            if_shared: all_if(self.is_shared()),
            if_workgroup_covers: covers(Scope::Workgroup),
            if_dispatch_covers: covers(Scope::Device),
            ..Cutoffs::default()
        }
    }

    #[inline(always)]
    pub(super) fn cutoffs_of_workgroup(&self) -> Cutoffs {
        let shift = self.clock.shift;
        let least_at = |time: u32| self.format.least_at(time.saturating_sub(shift.start));
        // Other workgroups have had the same shared memory before.
        let is_own_alone = self.is_shared() && shift.start == 0;
        let base = self.stage.cast.base;
        Cutoffs {
            first_current: if is_own_alone {
                shift.first_actor
            } else {
                base
            },
            current_count: if is_own_alone {
                self.stage.invocations
            } else {
                base.wrapping_neg()
            },
            settled_reads: least_at(self.settled(false)),
            settled_writes: least_at(self.settled(true)),
            now: least_at(self.clock.now),
            ..self.cutoffs
        }
    }

    /// The common cases of [`Self::access`], for lanes whose local indices start at `first`. Each
    /// lane of `mask` accesses the one cell that `cells` names. Gives the lanes that are left.
    #[inline(always)]
    pub fn access_vector<S: Simd>(
        &self,
        simd: S,
        planes: Planes<'_>,
        cells: &Lanes,
        mask: u32,
        first: u32,
    ) -> u32 {
        if !self.aliases.is_empty() {
            return mask;
        }
        let [firsts, seconds] = [planes.plane(0), planes.plane(1)];
        let lowest = mask.trailing_zeros();
        let start = cells[lowest as usize % WIDTH].wrapping_sub(lowest);
        let mut strays = 0;
        for lane in (0..WIDTH).step_by(S::LANES) {
            let own = simd.load_words(&cells[lane..]);
            let expected = simd.add(simd.iota(), simd.splat(start.wrapping_add(lane as u32)));
            strays |= simd.test(simd.sub(own, expected), u32::MAX) << lane;
        }
        let run = start as usize..start as usize + WIDTH;
        let is_run = strays & mask == 0 && run.end <= firsts.len();
        let copies;
        let olds = if is_run {
            [&firsts[run.clone()], &seconds[run.clone()]]
        } else {
            copies = [gather(firsts, cells, mask), gather(seconds, cells, mask)];
            [&copies[0][..], &copies[1]]
        };
        let one = self.verdicts(simd, olds[0], first);
        let other = self.verdicts(simd, olds[1], first);

        let free = mask & one.ordered & other.ordered;
        let is_write = self.template.is_plain_write();
        let to_first = if is_write {
            free
        } else {
            free & (one.dead | one.alike)
        };
        let to_second = free & !to_first & (other.dead | other.alike);
        let mut left = mask
            & !(to_first | to_second | one.covers & other.ordered | other.covers & one.ordered);
        let new = |lane: usize| self.template.by(first.wrapping_add(lane as u32)).0;
        for (records, old, lanes) in [(firsts, olds[0], to_first), (seconds, olds[1], to_second)] {
            if is_run && lanes == u32::MAX {
                let records = &records[run.clone()];
                let values: [u64; WIDTH] = each(new);
                for lane in (0..WIDTH).step_by(S::LANES / 2) {
                    simd.store_atomics(&records[lane..], simd.load_double_words(&values[lane..]));
                }
                continue;
            }
            for lane in active(lanes) {
                // An earlier lane may have had the same cell.
                match &records[cells[lane] as usize] {
                    cell if cell.load(Relaxed) == old[lane].load(Relaxed) => {
                        cell.store(new(lane), Relaxed)
                    }
                    _ => left |= 1 << lane,
                }
            }
        }
        if is_write {
            active(free & !other.dead)
                .for_each(|lane| seconds[cells[lane] as usize].store(Record::NONE.0, Relaxed));
        }
        left
    }

    #[inline(always)]
    fn verdicts<S: Simd>(&self, simd: S, records: &[AtomicU64], first: u32) -> Verdicts {
        let cutoffs = self.cutoffs;
        let first_actor = self.clock.shift.first_actor;
        let evens = simd.add(simd.iota(), simd.iota());
        let odds = simd.add(evens, simd.splat(1));
        let upper = S::ALL >> (S::LANES / 2) << (S::LANES / 2);
        let mut all = Verdicts::default();
        for lane in (0..WIDTH).step_by(S::LANES) {
            let records = &records[lane..lane + S::LANES];
            let low = simd.load_atomics(records);
            let high = simd.load_atomics(&records[S::LANES / 2..]);
            let actors = simd.blend(upper, simd.permute(high, odds), simd.permute(low, odds));
            let from_first = simd.sub(actors, simd.splat(cutoffs.first_current));
            let current = simd.above(simd.splat(cutoffs.current_count), from_first);
            let stale = S::ALL & !current;
            if current == 0 {
                all.ordered |= stale << lane;
                all.dead |= stale << lane;
                continue;
            }
            let rest = simd.blend(upper, simd.permute(high, evens), simd.permute(low, evens));
            let within = simd.sub(actors, simd.splat(first_actor));
            let near = simd.above(simd.splat(self.stage.invocations), within);
            let indices = simd.add(simd.iota(), simd.splat(first.wrapping_add(lane as u32)));
            let own = near
                & !simd.test(simd.sub(within, indices), u32::MAX)
                & !simd.test(rest, Record::CROWD);

            // The two bits of a crowd are those of `Workgroup` and `Pair`, and `Dispatch` has both.
            let spans_subgroups = simd.test(rest, (Crowd::Workgroup as u32) << Record::CROWD_SHIFT);
            let spans_workgroups =
                spans_subgroups & simd.test(rest, (Crowd::Pair as u32) << Record::CROWD_SHIFT);
            let writes = simd.test(rest, Record::WRITES);
            let settled = simd.blend(
                writes,
                simd.splat(cutoffs.settled_writes),
                simd.splat(cutoffs.settled_reads),
            );
            let past = near & !spans_workgroups & simd.above(settled, rest);
            let kind = simd.and(rest, simd.splat(Record::KIND));
            let alike =
                current & !simd.test(simd.sub(kind, simd.splat(self.template.kind())), u32::MAX);

            all.ordered |= (stale | past | own) << lane;
            all.dead |= (stale | past & cutoffs.if_shared) << lane;
            all.alike |= alike << lane;
            if alike & spans_subgroups != 0 {
                let present = near & !simd.above(simd.splat(cutoffs.now), rest);
                let by_workgroup = spans_subgroups & present & cutoffs.if_workgroup_covers;
                let by_dispatch = spans_workgroups & cutoffs.if_dispatch_covers;
                all.covers |= (alike & (by_workgroup | by_dispatch)) << lane;
            }
        }
        all
    }
}

#[inline(always)]
fn gather(records: &[AtomicU64], cells: &Lanes, mask: u32) -> [AtomicU64; WIDTH] {
    let mut copies = [const { AtomicU64::new(0) }; WIDTH];
    for lane in active(mask) {
        *copies[lane].get_mut() = records[cells[lane] as usize].load(Relaxed);
    }
    copies
}
