//! Takes an access to the cells that it covers, and makes hits of the races that they show.

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::{Racer, Touch};
use hornito_simd::Simd;
use hornito_simd::lanes::{WIDTH, active, each};

use super::{Conflict, Gap, Party, Planes};
use crate::inspection::{Defect, Race};
use crate::inspector::Inspector;
use crate::roster::Who;

/// A variable or a descriptor's range, in memory that has records.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub memory: *const u8,
    pub(crate) planes: Planes<'a>,
    pub grain: u32,
    /// The keys of other descriptors that write the same memory, where that may be a fault.
    pub(crate) aliases: &'a [u32],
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
    pub(crate) fn race(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        offset: u32,
    ) {
        let Some(clocks) = &self.clocks else { return };
        let (slot, index) = self.roster.seats[lane];
        let party = Party::new(clocks, self.plan, self.format, slot.into(), touch)
            .with_aliases(place.aliases);
        let at = place.at(slot.into(), offset);
        let cells = at >> place.grain..=(at + usize::from(touch.size) - 1) >> place.grain;
        let conflicts = cells.map(|cell| party.access(place.planes.cell(cell), index.into()));
        if let Some(conflict) = conflicts.fold(None, Option::or) {
            self.report_race(touch, event, lane, place, conflict);
        }
    }

    /// As [`Self::race`], for all lanes, whose offsets are in bounds.
    #[inline(always)]
    pub(crate) fn race_vectors<S: Simd>(
        &mut self,
        simd: S,
        touch: Touch,
        event: Event<'_>,
        place: Place<'_>,
    ) {
        let Some(clocks) = &self.clocks else { return };
        let mut races = Vec::new();
        for (word, mut rest, offsets) in event.active.vectors(event.args[1].words()) {
            while rest != 0 {
                let (slot, mask) = self.roster.first_slot(word, rest);
                let party = Party::new(clocks, self.plan, self.format, slot, touch)
                    .with_aliases(place.aliases);
                let first = (word * WIDTH).wrapping_sub(self.roster.lanes(slot).start) as u32;
                let mut reported = 0;
                for part in 0..u32::from(touch.size).div_ceil(1 << place.grain) {
                    let start = place.at(slot, part << place.grain) as u32;
                    let cells = each(|lane| offsets[lane].wrapping_add(start) >> place.grain);
                    for bit in active(party.access_vector(simd, place.planes, &cells, mask, first))
                    {
                        let conflict = party.access(
                            place.planes.cell(cells[bit] as usize),
                            first.wrapping_add(bit as u32),
                        );
                        if let Some(conflict) = conflict.filter(|_| reported >> bit & 1 == 0) {
                            reported |= 1u32 << bit;
                            races.push((word * WIDTH + bit, conflict));
                        }
                    }
                }
                rest &= !mask;
            }
        }
        races
            .into_iter()
            .for_each(|(lane, conflict)| self.report_race(touch, event, lane, place, conflict));
    }

    #[cold]
    fn report_race(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        conflict: Conflict,
    ) {
        let Conflict { racer, moment, gap } = conflict;
        let other = self.roster.at(moment);
        let is_store = |touch: Touch| touch.writes && touch.atomic.is_none() && !touch.is_texel;
        let same_value = is_store(touch)
            && is_store(racer.touch)
            && self.stores_same_value(touch, event, lane, place, (racer, other));
        let offset = event.args[1].at(lane);
        let race = Race {
            touch,
            offset,
            earlier: racer.touch,
            other,
            gap,
            same_value,
        };
        let kind = if gap == Gap::Unknown {
            Kind::Unchecked
        } else {
            Kind::DataRace
        };
        self.hit(
            kind,
            (event.site, Some(racer.site)),
            lane,
            1,
            Defect::Race(race),
        );
    }

    /// Whether a lane is about to store what `other` has stored.
    fn stores_same_value(
        &self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        place: Place<'_>,
        (racer, other): (Racer, Who),
    ) -> bool {
        let offset = event.args[1].at(lane);
        let at = place.at(self.roster.slot(lane), offset);
        // SAFETY: the access lies in the memory, which is followed by padding.
        let peek = || unsafe { place.memory.add(at).cast::<u32>().read_unaligned() };
        // A lane of the same step has not stored its word yet.
        let is_alongside = |&other: &usize| {
            racer.site == event.site && other < lane && event.args[1].at(other) == offset
        };
        let stored = self
            .roster
            .lane(other)
            .filter(is_alongside)
            .map_or_else(peek, |other| event.args[2].at(other));
        (stored ^ event.args[2].at(lane)) << (32 - 8 * touch.size.min(4)) == 0
    }
}
