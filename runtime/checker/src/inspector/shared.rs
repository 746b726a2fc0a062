//! Judges accesses to shared memory.
//!
//! The shadow divides a batch's shared memory into cells as large as the shader's smallest store.
//! For each cell it keeps where the value became undefined, if it is, and the records of accesses.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use hornito_base::options::{Checks, Kind};
use hornito_engine::probe::{Event, LaneRun, Layout, Operand};
use hornito_ir::{Context, Origin, Plan, Space, Touch, Variable};
use hornito_simd::Simd;
use hornito_simd::lanes::{Lanes, WIDTH, active};

use super::Inspector;
use super::access::{BatchAccess, Pointer, Spread};
use super::races::RecordedMemory;
use crate::race::{Location, Planes};

pub(super) struct SharedShadow {
    /// The logarithm of a cell's bytes.
    grain: u32,
    /// The origin of a cell that nothing has written.
    fresh: Origin,
    /// One for each cell. Empty unless values are followed.
    origins: Vec<u32>,
    /// For each variable, the cells that it has in the first workgroup.
    variables: Vec<Range<usize>>,
    /// For each variable, how far it is known to be defined.
    defined: Vec<Progress>,
    /// The cells of one workgroup.
    stride: usize,
    /// The records of earlier workgroups are told apart by their actors, so they are never cleared.
    records: Rc<[AtomicU64]>,
}

/// A variable is defined in the workgroups before `slot`, and in that one before its cell `cell`.
#[derive(Clone, Copy, Default)]
struct Progress {
    slot: usize,
    cell: usize,
}

impl SharedShadow {
    pub fn new(context: &Context, plan: &Plan, layout: Layout<'_>, checks: Checks) -> Self {
        let grain = plan.shared_grain;
        let stride = layout.shared_size >> grain;
        let cells = stride * layout.workgroups;
        let cells_of = |variable: &Variable| {
            let end = (variable.offset + variable.size).div_ceil(1 << grain);
            (variable.offset >> grain) as usize..end as usize
        };
        let has_racers = plan
            .racers
            .iter()
            .any(|racer| racer.touch.space == Space::Shared);
        let record_count = if has_racers { Planes::COUNT * cells } else { 0 };
        Self {
            grain,
            fresh: if checks.has(Kind::Uninitialized) {
                Origin::UNWRITTEN
            } else {
                Origin::DEFINED
            },
            origins: vec![0; if checks.follows_values() { cells } else { 0 }],
            variables: context.shared.iter().map(cells_of).collect(),
            defined: vec![Progress::default(); context.shared.len()],
            stride,
            records: (0..record_count).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    /// A new batch starts.
    pub fn begin(&mut self) {
        self.origins.fill(self.fresh.0);
        self.defined.fill(Progress::default());
    }

    /// Whether all of a variable is defined in every workgroup. Each cell is looked at about once.
    #[inline(always)]
    pub fn is_defined(&mut self, key: u32) -> bool {
        let Some(progress) = self.defined.get_mut(key as usize) else {
            return true;
        };
        let cells = &self.variables[key as usize];
        while progress.slot * self.stride < self.origins.len() {
            let workgroup = &self.origins[progress.slot * self.stride..];
            let unseen = &workgroup[cells.start + progress.cell..cells.end];
            if let Some(defined) = unseen
                .iter()
                .position(|&origin| origin != Origin::DEFINED.0)
            {
                progress.cell += defined;
                return false;
            }
            *progress = Progress {
                slot: progress.slot + 1,
                cell: 0,
            };
        }
        true
    }

    /// Follows a vector of accesses that store nothing undefined, and are in the bounds of a
    /// variable that starts at the byte `start`. `origins` is empty, or starts at the vector's
    /// first lane.
    #[inline(always)]
    fn follow_vector(
        &mut self,
        access: &BatchAccess<'_>,
        start: usize,
        offsets: &Lanes,
        mask: u32,
        origins: &mut [u32],
    ) {
        /// Looking at more cells than this takes longer than looking at each lane.
        const MOST_CELLS: usize = 16 * WIDTH;
        let touch = access.touch;
        let spread = Spread::new(offsets, mask, touch.size);
        let cells = self.cells(start + spread.least as usize, spread.length as usize);
        if spread.is_dense && !touch.reads {
            return cells.fill(Origin::DEFINED.0);
        }
        if cells.len() <= MOST_CELLS
            && cells.iter().fold(0, |all, origin| all | origin) == Origin::DEFINED.0
        {
            return;
        }
        for lane in active(mask) {
            let at = start + offsets[lane] as usize;
            self.follow(access, at, Origin::DEFINED.0, origins.get_mut(lane));
        }
    }

    /// Follows one lane's access to the byte `at`. `stored` is the origin of what it stores, and
    /// `read` gets that of what it reads.
    #[inline(always)]
    fn follow(
        &mut self,
        access: &BatchAccess<'_>,
        at: usize,
        mut stored: u32,
        read: Option<&mut u32>,
    ) {
        let cells = self.cells(at, access.touch.size.into());
        if let Some(read) = read {
            let found = match *cells {
                [only] => only,
                _ => cells.iter().fold(0, |all, &origin| all.max(origin)),
            };
            *read = if found == Origin::UNWRITTEN.0 {
                Origin::at(access.site).0
            } else {
                found
            };
            // An atomic update of an undefined value leaves an undefined one.
            stored = stored.max(*read);
        }
        match cells {
            _ if !access.touch.writes => {}
            [only] => *only = stored,
            _ => cells.fill(stored),
        }
    }

    /// The origins of `size` bytes from the byte `at` on.
    #[inline(always)]
    fn cells(&mut self, at: usize, size: usize) -> &mut [u32] {
        let first = at >> self.grain;
        let last = (at + size - 1) >> self.grain;
        self.origins.get_mut(first..last + 1).unwrap_or_default()
    }
}

impl Inspector<'_> {
    /// `origins` is empty, or gets the origin of what each lane reads.
    #[inline(always)]
    pub(super) fn access_shared<S: Simd>(
        &mut self,
        simd: S,
        access: &BatchAccess<'_>,
        origins: &mut [u32],
    ) {
        let touch = access.touch;
        let stores_undefined = match access.stored_origins {
            Operand::Uniform(origin) => origin != Origin::DEFINED.0,
            Operand::Varying(stored) => {
                access
                    .active
                    .any_outside(simd, stored, Origin::DEFINED.0, 0)
            }
        };
        if stores_undefined {
            self.shared.defined.fill(Progress::default());
        }
        let is_followed = stores_undefined
            || !matches!(access.keys, Operand::Uniform(key) if self.shared.is_defined(key));
        if !is_followed && touch.racer == Touch::HARMLESS {
            return;
        }
        let variable_start = self.common_variable(simd, access);
        let layout = self.roster.layout;
        if is_followed {
            for run in access.active.vectors(access.offsets) {
                let LaneRun {
                    index: word,
                    mask,
                    words: offsets,
                } = run;
                let (slot, slot_mask) = self.roster.first_slot(word, mask);
                match variable_start.filter(|_| !stores_undefined && slot_mask == mask) {
                    Some(start) => {
                        let start = slot * layout.shared_size + start;
                        let origins = origins.get_mut(word * WIDTH..).unwrap_or_default();
                        self.shared
                            .follow_vector(access, start, offsets, mask, origins);
                    }
                    None => self.follow_shared_lanes(access, word * WIDTH, mask, origins),
                }
            }
        }
        if touch.racer == Touch::HARMLESS {
            return;
        }
        let records = self.shared.records.clone();
        let memory = RecordedMemory {
            bytes: layout.shared,
            planes: Planes(&records),
            grain: self.shared.grain,
            aliases: &[],
            start: 0,
            stride: layout.shared_size,
        };
        match variable_start {
            Some(start) => self.race_vectors(simd, access, RecordedMemory { start, ..memory }),
            None => self.race_shared_lanes(access, memory),
        }
    }

    /// Where the variable starts, if all lanes access the same one and are in bounds.
    #[inline(always)]
    fn common_variable<S: Simd>(&self, simd: S, access: &BatchAccess<'_>) -> Option<usize> {
        let Operand::Uniform(key) = access.keys else {
            return None;
        };
        let variable = self.context.shared.get(key as usize)?;
        let last = variable.size.checked_sub(access.touch.size.into())?;
        let strays = access.active.any_outside(simd, access.offsets, 0, last);
        (!strays).then_some(variable.offset as usize)
    }

    /// The lanes are the bits of `mask`, counted from the lane `first`.
    #[inline(never)]
    fn follow_shared_lanes(
        &mut self,
        access: &BatchAccess<'_>,
        first: usize,
        mask: u32,
        origins: &mut [u32],
    ) {
        let size = access.touch.size;
        for lane in active(mask).map(|bit| first + bit) {
            let Some(at) = self.locate_shared(lane, access.pointer(lane), size.into()) else {
                continue;
            };
            let stored = access.stored_origins.at(lane);
            self.shared
                .follow(access, at, stored, origins.get_mut(lane));
        }
    }

    #[inline(never)]
    fn race_shared_lanes(&mut self, access: &BatchAccess<'_>, memory: RecordedMemory<'_>) {
        for lane in access.active.lanes() {
            let pointer = access.pointer(lane);
            if self
                .locate_shared(lane, pointer, access.touch.size.into())
                .is_some()
            {
                let start = self.context.shared[pointer.key as usize].offset as usize;
                self.race_lane(access, lane, RecordedMemory { start, ..memory });
            }
        }
    }

    /// An initialiser zeroes `size` bytes of a variable.
    pub(super) fn clear_shared(&mut self, size: u32, event: Event<'_>) {
        let mut last = None;
        for lane in event.active.lanes().filter(|_| size > 0) {
            if let Some(at) = self.locate_shared(lane, Pointer::of(event, lane), size)
                && last.replace(at) != Some(at)
            {
                self.shared.cells(at, size as usize).fill(Origin::DEFINED.0);
            }
        }
    }

    /// Gives `None` for an access that is out of bounds.
    pub(super) fn shared_location(
        &mut self,
        lane: usize,
        pointer: Pointer,
        size: u8,
    ) -> Option<Location> {
        let at = self.locate_shared(lane, pointer, size.into())?;
        let origins = self.shared.cells(at, size.into());
        Some(Location {
            address: self.roster.layout.shared.address() + at,
            is_unwritten: origins.contains(&Origin::UNWRITTEN.0),
        })
    }

    /// Where a lane's access lies in the batch's memory. Gives `None` if it is out of bounds, which
    /// the check of its index has reported.
    #[inline(always)]
    fn locate_shared(&self, lane: usize, pointer: Pointer, size: u32) -> Option<usize> {
        let variable = self.context.shared.get(pointer.key as usize)?;
        let workgroup_start = self.roster.slot(lane) * self.roster.layout.shared_size;
        let at = workgroup_start + variable.offset as usize + pointer.offset as usize;
        (pointer.offset <= variable.size.checked_sub(size)?).then_some(at)
    }
}
