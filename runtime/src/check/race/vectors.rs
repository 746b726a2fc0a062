//! The accesses that plainly do not race, judged a vector at a time.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Crowd, Party, Reach, Record};
use crate::image::lanes::{Lanes, WIDTH, active, each};
use crate::simd::Simd;

/// What holds of one record in each lane, as masks.
#[derive(Clone, Copy, Default)]
struct Verdicts {
    /// As [`Party::is_plainly_ordered`].
    ordered: u32,
    /// As [`Party::makes_way`].
    makes_way: u32,
    /// The record stands for this access already, as one of a crowd.
    covers: u32,
}

impl Party<'_> {
    /// The common cases of [`Self::access`], for lanes whose local indices start at `first`. Each lane of `mask`
    /// accesses the one cell that `cells` names. Gives the lanes that are left. `records` holds the first record of
    /// every cell, and then the second.
    #[inline(always)]
    pub fn access_vector<S: Simd>(&self, simd: S, records: &[AtomicU64], cells: &Lanes, mask: u32, first: u32) -> u32 {
        let ((firsts, seconds), lowest) = (records.split_at(records.len() / 2), mask.trailing_zeros());
        let start = cells[lowest as usize % WIDTH].wrapping_sub(lowest);
        let mut strays = 0;
        for lane in (0..WIDTH).step_by(S::LANES) {
            // SAFETY: a vector's lanes follow.
            let own = unsafe { simd.load(cells[lane..][..S::LANES].as_ptr().cast()) };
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
        let (one, other) = (self.verdicts(simd, olds[0], first), self.verdicts(simd, olds[1], first));
        let free = mask & one.ordered & other.ordered;
        let to_first = if self.template.is_plain_write() { free } else { free & one.makes_way };
        let mut left = mask & !(free | one.covers & other.ordered | other.covers & one.ordered);
        let new = |lane: usize| self.record(first).0.wrapping_add((lane as u64) << 32);
        for (records, old, lanes) in [(firsts, olds[0], to_first), (seconds, olds[1], free & !to_first)] {
            if is_run && lanes == u32::MAX {
                let run = records[run.clone()].as_ptr().cast::<[u64; WIDTH]>().cast_mut();
                // SAFETY: atomics may be written through a shared reference, and vector stores do not tear them.
                unsafe { run.write(each(new)) };
                continue;
            }
            for lane in active(lanes) {
                // An earlier lane may have had the same cell.
                match &records[cells[lane] as usize] {
                    cell if cell.load(Relaxed) == old[lane].load(Relaxed) => cell.store(new(lane), Relaxed),
                    _ => left |= 1 << lane,
                }
            }
        }
        left
    }

    #[inline(always)]
    fn verdicts<S: Simd>(&self, simd: S, records: &[AtomicU64], first: u32) -> Verdicts {
        let (mut all, kind) = (Verdicts::default(), self.template.kind() as u32);
        let (evens, upper) = (simd.add(simd.iota(), simd.iota()), S::ALL >> (S::LANES / 2) << (S::LANES / 2));
        let odds = simd.add(evens, simd.splat(1));
        for lane in (0..WIDTH).step_by(S::LANES) {
            let pairs = records[lane..lane + S::LANES].as_ptr();
            // SAFETY: the records fill two vectors, and vector loads do not tear them.
            let (low, high) = unsafe { (simd.load(pairs.cast()), simd.load(pairs.add(S::LANES / 2).cast())) };
            let actors = simd.blend(upper, simd.permute(high, odds), simd.permute(low, odds));
            let current = simd.above(simd.splat(self.actors.1), simd.sub(actors, simd.splat(self.actors.0)));
            let stale = S::ALL & !current;
            if current == 0 {
                (all.ordered, all.makes_way) = (all.ordered | stale << lane, all.makes_way | stale << lane);
                continue;
            }
            let rest = simd.blend(upper, simd.permute(high, evens), simd.permute(low, evens));
            let within = simd.sub(actors, simd.splat(self.clock.first_actor));
            let near = simd.above(simd.splat(self.clocks.invocations), within);
            let indices = simd.add(simd.iota(), simd.splat(first.wrapping_add(lane as u32)));
            let own = !simd.test(simd.sub(within, indices), u32::MAX) & !simd.test(rest, Record::CROWD as u32);
            let large = simd.test(rest, (Crowd::Workgroup as u32) << Record::CROWD_SHIFT);
            let widest = large & simd.test(rest, (Crowd::Subgroup as u32) << Record::CROWD_SHIFT);
            let past = near & !widest & simd.above(simd.splat(self.shown << Record::TIME_SHIFT), rest);
            let alike =
                !simd.test(simd.sub(simd.and(rest, simd.splat(Record::KIND as u32)), simd.splat(kind)), u32::MAX);
            let present = near & !simd.above(simd.splat(self.clock.now << Record::TIME_SHIFT), rest);
            let dead = if self.memory == Reach::Workgroup { stale | past } else { stale };
            all.ordered |= (S::ALL & (stale | past | own)) << lane;
            all.makes_way |= (S::ALL & (dead | alike)) << lane;
            all.covers |= (current & alike & (widest | large & present)) << lane;
        }
        let conflicts_with_itself = self.template.writes() && self.template.0 & Record::DEVICE == 0;
        Verdicts { covers: if conflicts_with_itself { 0 } else { all.covers }, ..all }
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
