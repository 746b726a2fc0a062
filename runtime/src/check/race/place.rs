//! Takes an access to the cells that it covers, and makes hits of the races that they show.

use std::sync::atomic::AtomicU64;

use super::{Gap, Party, Record};
use crate::check::event::Event;
use crate::check::inspection::Defect;
use crate::check::inspector::Inspector;
use crate::image::lanes::{WIDTH, active, each};
use crate::ir::Touch;
use crate::options::Kind;
use crate::simd::Simd;

/// A variable or a descriptor's range, in memory that has records.
#[derive(Clone, Copy)]
pub(in crate::check) struct Place<'a> {
    pub memory: *const u8,
    /// The first record of every cell of the memory, and then the second.
    pub cells: &'a [AtomicU64],
    pub grain: u32,
    /// Where it starts for the batch's first workgroup, and how much later for each next one.
    pub start: usize,
    pub stride: usize,
}

impl Place<'_> {
    #[inline(always)]
    fn at(&self, slot: usize, offset: u32) -> usize {
        self.start + slot * self.stride + offset as usize
    }
}

impl Inspector<'_> {
    /// Looks for a race on each cell that one lane's access covers.
    pub(in crate::check) fn race(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        offset: u32,
    ) {
        let Some(clocks) = &self.clocks else { return };
        let ((firsts, seconds), (slot, index)) = (place.cells.split_at(place.cells.len() / 2), self.roster.seats[lane]);
        let (party, at) = (Party::new(clocks, slot.into(), touch), place.at(slot.into(), offset));
        let cells = at >> place.grain..=(at + usize::from(touch.size) - 1) >> place.grain;
        let races = cells.filter_map(|cell| party.access([&firsts[cell], &seconds[cell]], index.into()));
        if let Some(earlier) = races.last() {
            self.report_race(touch, event, lane, place, earlier);
        }
    }

    /// As [`Self::race`], for all lanes, whose offsets are in bounds.
    #[inline(always)]
    pub(in crate::check) fn race_vectors<S: Simd>(
        &mut self,
        simd: S,
        touch: Touch,
        event: Event<'_>,
        place: Place<'_>,
    ) {
        let Some(clocks) = &self.clocks else { return };
        let ((firsts, seconds), mut races) = (place.cells.split_at(place.cells.len() / 2), Vec::new());
        for (word, mut rest, offsets) in event.active.vectors(event.args[1].words()) {
            while rest != 0 {
                let (slot, mask) = self.roster.first_slot(word, rest);
                let (party, mut reported) = (Party::new(clocks, slot, touch), 0);
                let first = (word * WIDTH).wrapping_sub(self.roster.lanes(slot).start) as u32;
                for part in 0..u32::from(touch.size).div_ceil(1 << place.grain) {
                    let start = place.at(slot, part << place.grain) as u32;
                    let cells = each(|lane| offsets[lane].wrapping_add(start) >> place.grain);
                    for bit in active(party.access_vector(simd, place.cells, &cells, mask, first)) {
                        let cell = [&firsts[cells[bit] as usize], &seconds[cells[bit] as usize]];
                        let race =
                            party.access(cell, first.wrapping_add(bit as u32)).filter(|_| reported >> bit & 1 == 0);
                        reported |= u32::from(race.is_some()) << bit;
                        races.extend(race.map(|earlier| (word * WIDTH + bit, earlier)));
                    }
                }
                rest &= !mask;
            }
        }
        races.into_iter().for_each(|(lane, earlier)| self.report_race(touch, event, lane, place, earlier));
    }

    #[cold]
    fn report_race(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        (earlier, gap): (Record, Gap),
    ) {
        let Some(clocks) = &self.clocks else { return };
        let (other, other_site) =
            (self.roster.numbered(earlier.actor() - clocks.cast.base), self.plan.racers[earlier.racer()]);
        let offset = event.args[1].at(lane);
        let same_value =
            touch.writes && earlier.writes() && touch.atomic.is_none() && !earlier.is_atomic() && !touch.is_texel && {
                let at = place.at(self.roster.slot(lane), offset);
                // SAFETY: the access lies in the memory, which is followed by padding.
                let peek = || unsafe { place.memory.add(at).cast::<u32>().read_unaligned() };
                // A lane of the same step has not stored its word yet.
                let is_alongside =
                    |&other: &usize| other_site == event.site && other < lane && event.args[1].at(other) == offset;
                let stored =
                    self.roster.lane(other).filter(is_alongside).map_or_else(peek, |other| event.args[2].at(other));
                (stored ^ event.args[2].at(lane)) << (32 - 8 * touch.size.min(4)) == 0
            };
        let defect = Defect::Race { touch, offset, earlier, gap, other, same_value };
        self.hit(Kind::DataRace, (event.site, Some(other_site)), lane, 1, defect);
    }
}
