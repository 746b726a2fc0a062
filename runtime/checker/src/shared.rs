//! The shadows of a batch's shared memory: where each cell's value came from, and the records of
//! its accesses.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use hornito_base::options::{Checks, Kind};
use hornito_engine::probe::{Event, Layout, Operand};
use hornito_ir::{Context, Origin, Plan, Space, Touch, Variable};
use hornito_simd::Simd;
use hornito_simd::lanes::{WIDTH, active};

use super::atomics::Location;
use super::inspector::Inspector;
use super::race::{Place, Planes};
use super::roster::Spread;

pub(crate) struct SharedShadow {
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
        let cells = |is_needed| {
            if is_needed {
                stride * layout.workgroups
            } else {
                0
            }
        };
        let range = |it: &Variable| {
            (it.offset >> grain) as usize..(it.offset + it.size).div_ceil(1 << grain) as usize
        };
        let has_racers = plan
            .racers
            .iter()
            .any(|racer| racer.touch.space == Space::Shared);
        Self {
            grain,
            fresh: if checks.has(Kind::Uninitialized) {
                Origin::UNWRITTEN
            } else {
                Origin::DEFINED
            },
            origins: vec![0; cells(checks.follows_values())],
            variables: context.shared.iter().map(range).collect(),
            defined: vec![(0, 0); context.shared.len()],
            stride,
            records: (0..Planes::COUNT * cells(has_racers))
                .map(|_| AtomicU64::new(0))
                .collect(),
        }
    }

    pub fn begin(&mut self) {
        self.origins.fill(self.fresh.0);
        self.defined.fill((0, 0));
    }

    /// Whether all of a variable is defined in every workgroup. Each cell is looked at about once.
    #[inline(always)]
    pub(crate) fn is_defined(&mut self, key: u32) -> bool {
        let (Some((slot, next)), Some(cells)) = (
            self.defined.get_mut(key as usize),
            self.variables.get(key as usize),
        ) else {
            return true;
        };
        while *slot * self.stride < self.origins.len() {
            match self.origins[*slot * self.stride..][cells.start + *next..cells.end]
                .iter()
                .position(|&it| it != 0)
            {
                Some(more) => {
                    *next += more;
                    return false;
                }
                None => (*slot, *next) = (*slot + 1, 0),
            }
        }
        true
    }

    /// Follows a vector of accesses that store nothing undefined, unless it must be done lane by
    /// lane.
    #[inline(always)]
    fn follow_run(&mut self, touch: Touch, at: usize, spread: Spread) -> bool {
        /// Looking at more cells than this takes longer than looking at each lane.
        const MOST: usize = 16 * WIDTH;
        let cells = self.cells(at, spread.length as usize);
        if spread.is_dense && !touch.reads {
            cells.fill(Origin::DEFINED.0);
            return true;
        }
        cells.len() <= MOST && cells.iter().fold(0, |all, origin| all | origin) == Origin::DEFINED.0
    }

    #[inline(always)]
    fn cells(&mut self, at: usize, size: usize) -> &mut [u32] {
        self.origins
            .get_mut(at >> self.grain..((at + size - 1) >> self.grain) + 1)
            .unwrap_or_default()
    }
}

impl Inspector<'_> {
    #[inline(always)]
    pub(crate) fn access_shared<S: Simd>(
        &mut self,
        simd: S,
        touch: Touch,
        event: Event<'_>,
        result: &mut [u32],
    ) {
        let stores_undefined = match event.args[3] {
            Operand::Uniform(origin) => origin != 0,
            Operand::Varying(origins) => event.active.any_outside(simd, origins, (0, 0)),
        };
        if stores_undefined {
            self.shared.defined.fill((0, 0));
        }
        let is_followed = stores_undefined
            || !matches!(event.args[0], Operand::Uniform(key) if self.shared.is_defined(key));
        if !is_followed && touch.racer == Touch::HARMLESS {
            return;
        }
        let start = if let Operand::Uniform(key) = event.args[0]
            && let Some(variable) = self.context.shared.get(key as usize)
            && let Some(last) = variable.size.checked_sub(touch.size.into())
            && !event
                .active
                .any_outside(simd, event.args[1].words(), (0, last))
        {
            Some(variable.offset as usize)
        } else {
            None
        };
        if is_followed {
            for (word, mask, offsets) in event.active.vectors(event.args[1].words()) {
                let ((slot, own), spread) = (
                    self.roster.first_slot(word, mask),
                    Spread::new(offsets, mask, touch.size),
                );
                let is_plain = !stores_undefined && own == mask;
                let at = start.map(|start| {
                    slot * self.roster.layout.shared_size + start + spread.least as usize
                });
                if !at.is_some_and(|at| is_plain && self.shared.follow_run(touch, at, spread)) {
                    self.follow_shared(touch, event, (word * WIDTH, mask), result);
                }
            }
        }
        if touch.racer == Touch::HARMLESS {
            return;
        }
        let (records, layout) = (self.shared.records.clone(), self.roster.layout);
        let place = Place {
            memory: layout.shared,
            planes: Planes(&records),
            grain: self.shared.grain,
            aliases: &[],
            start: 0,
            stride: layout.shared_size,
        };
        match start {
            Some(start) => self.race_vectors(simd, touch, event, Place { start, ..place }),
            None => self.race_shared(touch, event, place),
        }
    }

    /// The lanes are the bits of a mask, from a first one.
    #[inline(never)]
    fn follow_shared(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        (first, mask): (usize, u32),
        result: &mut [u32],
    ) {
        for lane in active(mask).map(|bit| first + bit) {
            let Some(at) = self.locate_shared(event, lane, touch.size.into()) else {
                continue;
            };
            let (cells, mut stored) = (
                self.shared.cells(at, touch.size.into()),
                event.args[3].at(lane),
            );
            if let Some(result) = result.get_mut(lane) {
                let found = cells.iter().fold(0, |all, &origin| all.max(origin));
                *result = if found == Origin::UNWRITTEN.0 {
                    Origin::at(event.site).0
                } else {
                    found
                };
                stored = stored.max(*result);
            }
            if touch.writes {
                cells.iter_mut().for_each(|cell| *cell = stored);
            }
        }
    }

    #[inline(never)]
    fn race_shared(&mut self, touch: Touch, event: Event<'_>, place: Place<'_>) {
        for lane in event.active.lanes() {
            if self.locate_shared(event, lane, touch.size.into()).is_some() {
                let start = self.context.shared[event.args[0].at(lane) as usize].offset as usize;
                self.race(
                    touch,
                    event,
                    lane,
                    Place { start, ..place },
                    event.args[1].at(lane),
                );
            }
        }
    }

    pub(crate) fn clear_shared(&mut self, size: u32, event: Event<'_>) {
        let mut last = None;
        for lane in event.active.lanes().filter(|_| size > 0) {
            if let Some(at) = self
                .locate_shared(event, lane, size)
                .filter(|&at| last.replace(at) != Some(at))
            {
                self.shared.cells(at, size as usize).fill(Origin::DEFINED.0);
            }
        }
    }

    pub(crate) fn shared_location(
        &mut self,
        event: Event<'_>,
        lane: usize,
        size: u8,
    ) -> Option<Location> {
        let at = self.locate_shared(event, lane, size.into())?;
        let is_unwritten = self
            .shared
            .cells(at, size.into())
            .contains(&Origin::UNWRITTEN.0);
        Some(Location {
            address: self.roster.layout.shared.addr() + at,
            is_unwritten,
        })
    }

    /// Where a lane's access lies in the batch's memory. One that is out of bounds has failed its
    /// index's check.
    #[inline(always)]
    fn locate_shared(&self, event: Event<'_>, lane: usize, size: u32) -> Option<usize> {
        let (variable, offset) = (
            self.context.shared.get(event.args[0].at(lane) as usize)?,
            event.args[1].at(lane),
        );
        let start =
            self.roster.slot(lane) * self.roster.layout.shared_size + variable.offset as usize;
        (offset <= variable.size.checked_sub(size)?).then_some(start + offset as usize)
    }
}
