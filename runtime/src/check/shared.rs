//! The shadows of a batch's shared memory: where each cell's value came from, and the records of its accesses.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use super::finding::{Checks, Kind};
use super::inspector::{Event, Inspector, Operand, Place};
use super::roster::{Active, Layout};
use crate::ir::{Context, Origin, Plan, Touch, Variable};

pub(super) struct SharedShadow {
    grain: u32,
    fresh: Origin,
    /// Empty unless values are followed.
    origins: Vec<u32>,
    /// For each variable, the cells that it has in the first workgroup.
    variables: Vec<Range<usize>>,
    /// For each variable, the workgroup and the cell before which all of it is defined.
    defined: Vec<(usize, usize)>,
    /// The cells of one workgroup.
    stride: usize,
    /// Those of earlier workgroups are told apart by their actors, so they are never cleared.
    records: Rc<[AtomicU64]>,
}

impl SharedShadow {
    pub fn new(context: &Context, plan: &Plan, layout: Layout, checks: Checks) -> Self {
        let (grain, stride) = (plan.shared_grain, layout.shared_size >> plan.shared_grain);
        let cells = |is_needed| if is_needed { stride * layout.workgroups } else { 0 };
        let range = |it: &Variable| (it.offset >> grain) as usize..(it.offset + it.size).div_ceil(1 << grain) as usize;
        Self {
            grain,
            fresh: if checks.has(Kind::Uninitialized) { Origin::UNWRITTEN } else { Origin::DEFINED },
            origins: vec![0; cells(checks.follows_values())],
            variables: context.shared.iter().map(range).collect(),
            defined: vec![(0, 0); context.shared.len()],
            stride,
            records: (0..2 * cells(checks.has(Kind::DataRace))).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    pub fn begin(&mut self) {
        self.origins.fill(self.fresh.0);
        self.defined.fill((0, 0));
    }

    /// Whether all of a variable is defined in every workgroup. Each cell is looked at about once.
    #[inline(always)]
    fn is_defined(&mut self, key: u32) -> bool {
        let (Some((slot, next)), Some(cells)) = (self.defined.get_mut(key as usize), self.variables.get(key as usize))
        else {
            return true;
        };
        while *slot * self.stride < self.origins.len() {
            match self.origins[*slot * self.stride..][cells.start + *next..cells.end].iter().position(|&it| it != 0) {
                Some(more) => {
                    *next += more;
                    return false;
                }
                None => (*slot, *next) = (*slot + 1, 0),
            }
        }
        true
    }

    #[inline(always)]
    fn cells(&mut self, at: usize, size: usize) -> &mut [u32] {
        self.origins.get_mut(at >> self.grain..((at + size - 1) >> self.grain) + 1).unwrap_or_default()
    }
}

impl Inspector<'_> {
    #[inline(always)]
    pub(super) fn access_shared(&mut self, touch: Touch, event: Event<'_>, result: &mut [u32]) {
        let stores_undefined = match event.args[3] {
            Operand::Uniform(origin) => origin != 0,
            Operand::Varying(origins) => event.active.any(origins, |origin| origin != 0),
        };
        if stores_undefined {
            self.shared.defined.fill((0, 0));
        }
        if stores_undefined || !matches!(event.args[0], Operand::Uniform(key) if self.shared.is_defined(key)) {
            self.follow_shared(touch, event, result);
        }
        if touch.racer == Touch::HARMLESS {
            return;
        }
        if let Operand::Uniform(key) = event.args[0]
            && let Some(variable) = self.context.shared.get(key as usize)
            && let Some(last) = variable.size.checked_sub(touch.size.into())
            && !event.active.any(event.args[1].words(), |offset| offset > last)
        {
            let place = Place { cells: &self.shared.records, grain: self.shared.grain, at: variable.offset as usize };
            let left = self.race_vectors(touch, event, place, self.roster.layout.shared_size);
            return self.race_shared(touch, Event { active: Active(&left[..event.active.0.len()]), ..event });
        }
        self.race_shared(touch, event);
    }

    #[inline(never)]
    fn follow_shared(&mut self, touch: Touch, event: Event<'_>, result: &mut [u32]) {
        let here = Origin::at(event.site).0;
        event.active.lanes().for_each(|lane| {
            let Some(at) = self.locate_shared(event, lane, touch.size.into()) else { return };
            let (cells, mut stored) = (self.shared.cells(at, touch.size.into()), event.args[3].at(lane));
            if touch.reads {
                let found = cells.iter().fold(0, |all, &origin| all.max(origin));
                result[lane] = if found == Origin::UNWRITTEN.0 { here } else { found };
                stored = stored.max(result[lane]);
            }
            if touch.writes {
                cells.iter_mut().for_each(|cell| *cell = stored);
            }
        });
    }

    #[inline(never)]
    fn race_shared(&mut self, touch: Touch, event: Event<'_>) {
        let (records, grain, memory) = (self.shared.records.clone(), self.shared.grain, self.roster.layout.shared);
        event.active.lanes().for_each(
            #[inline(always)]
            |lane| {
                let Some(at) = self.locate_shared(event, lane, touch.size.into()) else { return };
                // SAFETY: the access lies in the batch's shared memory, which is followed by padding.
                let peek = || unsafe { memory.add(at).cast::<u32>().read_unaligned() };
                self.race(touch, event, lane, Place { cells: &records, grain, at }, peek);
            },
        );
    }

    pub(super) fn clear_shared(&mut self, size: u32, event: Event<'_>) {
        let mut last = None;
        for lane in event.active.lanes().filter(|_| size > 0) {
            if let Some(at) = self.locate_shared(event, lane, size).filter(|&at| last.replace(at) != Some(at)) {
                self.shared.cells(at, size as usize).fill(Origin::DEFINED.0);
            }
        }
    }

    /// Where a lane's access lies in the batch's memory. One that is out of bounds has failed its index's check.
    #[inline(always)]
    fn locate_shared(&self, event: Event<'_>, lane: usize, size: u32) -> Option<usize> {
        let (variable, offset) = (self.context.shared.get(event.args[0].at(lane) as usize)?, event.args[1].at(lane));
        let start = self.roster.slot(lane) * self.roster.layout.shared_size + variable.offset as usize;
        (offset <= variable.size.checked_sub(size)?).then_some(start + offset as usize)
    }
}
