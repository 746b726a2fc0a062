//! Takes an access to the cells that it covers, and makes hits of the races that they show.

use hornito_base::options::Kind;
use hornito_engine::probe::LaneRun;
use hornito_ir::{SiteId, Touch};
use hornito_memory::ByteView;
use hornito_simd::Simd;
use hornito_simd::lanes::{WIDTH, active, each};

use super::Inspector;
use super::access::BatchAccess;
use crate::inspection::{Defect, HitKey, Race};
use crate::race::{Conflict, Gap, Party, Planes};

/// A variable or a descriptor's range, in memory that has records of its accesses.
#[derive(Clone, Copy)]
pub(super) struct RecordedMemory<'a> {
    /// The whole allocation, or the batch's shared memory.
    pub bytes: ByteView<'a>,
    pub planes: Planes<'a>,
    /// The logarithm of the bytes that share a cell.
    pub grain: u32,
    /// The keys of other descriptors that write the same memory, where that may be a fault.
    pub aliases: &'a [u32],
    /// The byte at which it starts for the batch's first workgroup.
    pub start: usize,
    /// How much later it starts for each next workgroup.
    pub stride: usize,
}

impl RecordedMemory<'_> {
    #[inline(always)]
    fn at(&self, slot: usize, offset: u32) -> usize {
        self.start + slot * self.stride + offset as usize
    }
}

impl Inspector<'_> {
    /// Looks for a race of one lane's access, which is in bounds.
    pub(super) fn race_lane(
        &mut self,
        access: &BatchAccess<'_>,
        lane: usize,
        memory: RecordedMemory<'_>,
    ) {
        if let Some(conflict) = self.record_lane(access.touch, lane, memory, access.offsets[lane]) {
            self.report_access(access, lane, memory, conflict);
        }
    }

    /// Looks for a race of one lane's access to the texel at `offset`.
    pub(super) fn race_texel(
        &mut self,
        touch: Touch,
        site: SiteId,
        lane: usize,
        memory: RecordedMemory<'_>,
        offset: u32,
    ) {
        if let Some(conflict) = self.record_lane(touch, lane, memory, offset) {
            self.report_race(site, lane, conflict, self.race_of(touch, offset, conflict));
        }
    }

    /// As [`Self::race_lane`], for all lanes.
    #[inline(always)]
    pub(super) fn race_vectors<S: Simd>(
        &mut self,
        simd: S,
        access: &BatchAccess<'_>,
        memory: RecordedMemory<'_>,
    ) {
        let Some(clocks) = &self.clocks else { return };
        let RecordedMemory { planes, grain, .. } = memory;
        let cells_per_lane = u32::from(access.touch.size).div_ceil(1 << grain);
        let Some(first) = access.active.lanes().next() else {
            return;
        };
        let mut party_slot = self.roster.slot(first);
        let mut party = Party::new(clocks, self.plan, self.format, party_slot, access.touch)
            .with_aliases(memory.aliases);
        let mut races = Vec::new();
        for run in access.active.vectors(access.offsets) {
            let LaneRun {
                index: word,
                mask: mut rest,
                words: offsets,
            } = run;
            // A vector may hold several small workgroups.
            while rest != 0 {
                let (slot, mask) = self.roster.first_slot(word, rest);
                if slot != party_slot {
                    party_slot = slot;
                    party.turn_to(&clocks.workgroups[slot]);
                }
                let first_index = (word * WIDTH).wrapping_sub(self.roster.lanes(slot).start) as u32;
                let mut reported = 0u32;
                for part in 0..cells_per_lane {
                    let start = memory.at(slot, part << grain) as u32;
                    let cells = each(|lane| offsets[lane].wrapping_add(start) >> grain);
                    for bit in active(party.access_vector(simd, planes, &cells, mask, first_index))
                    {
                        let index = first_index.wrapping_add(bit as u32);
                        if let Some(conflict) = party.access(planes, cells[bit] as usize, index)
                            && reported >> bit & 1 == 0
                        {
                            reported |= 1 << bit;
                            races.push((word * WIDTH + bit, conflict));
                        }
                    }
                }
                rest &= !mask;
            }
        }
        for (lane, conflict) in races {
            self.report_access(access, lane, memory, conflict);
        }
    }

    /// Records an access in each cell that it covers, and gives the first race that they show.
    fn record_lane(
        &self,
        touch: Touch,
        lane: usize,
        memory: RecordedMemory<'_>,
        offset: u32,
    ) -> Option<Conflict> {
        let slot = self.roster.slot(lane);
        let party = Party::new(self.clocks.as_ref()?, self.plan, self.format, slot, touch)
            .with_aliases(memory.aliases);
        let at = memory.at(slot, offset);
        let cells = at >> memory.grain..=(at + usize::from(touch.size) - 1) >> memory.grain;
        let index = self.roster.index(lane);
        cells
            .map(|cell| party.access(memory.planes, cell, index))
            .fold(None, Option::or)
    }

    #[cold]
    fn report_access(
        &mut self,
        access: &BatchAccess<'_>,
        lane: usize,
        memory: RecordedMemory<'_>,
        conflict: Conflict,
    ) {
        let mut race = self.race_of(access.touch, access.offsets[lane], conflict);
        let is_store = |touch: Touch| touch.writes && touch.atomic.is_none() && !touch.is_texel;
        race.same_value = is_store(race.touch)
            && is_store(race.earlier)
            && self.stores_same_value(access, lane, memory, conflict);
        self.report_race(access.site, lane, conflict, race);
    }

    fn race_of(&self, touch: Touch, offset: u32, conflict: Conflict) -> Race {
        Race {
            touch,
            offset,
            earlier: conflict.racer.touch,
            other: self.roster.at(conflict.moment),
            gap: conflict.gap,
            same_value: false,
        }
    }

    fn report_race(&mut self, site: SiteId, lane: usize, conflict: Conflict, race: Race) {
        let key = HitKey {
            kind: if race.gap == Gap::Unknown {
                Kind::Unchecked
            } else {
                Kind::DataRace
            },
            site,
            other_site: Some(conflict.racer.site),
            same_value: race.same_value,
        };
        self.hit(key, lane, 1, Defect::Race(race));
    }

    /// Whether a lane is about to store what the conflicting access has stored.
    fn stores_same_value(
        &self,
        access: &BatchAccess<'_>,
        lane: usize,
        memory: RecordedMemory<'_>,
        conflict: Conflict,
    ) -> bool {
        let offset = access.offsets[lane];
        // An earlier lane of this very step has not stored its word yet.
        let is_alongside = |&other: &usize| {
            conflict.racer.site == access.site && other < lane && access.offsets[other] == offset
        };
        let other = self.roster.lane(self.roster.at(conflict.moment));
        let stored = match other.filter(is_alongside) {
            Some(other) => access.stored_words.at(other),
            None => {
                let at = memory.at(self.roster.slot(lane), offset);
                memory.bytes.word(at)
            }
        };
        let unused_bits = 32 - 8 * access.touch.size.min(4);
        (stored ^ access.stored_words.at(lane)) << unused_bits == 0
    }
}
