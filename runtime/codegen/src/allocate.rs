//! Gives values the processor's vector registers, in one pass. When none is free, the value that is
//! needed latest gives way. At the end of a loop, everything is moved to where it was at the start.

use smallvec::SmallVec;

use crate::machine::{Body, Kind, MachineInst, Value};
use crate::width::Width;

/// Registers 0 and 1 are left for use within one instruction.
const RESERVED: u8 = 2;

pub(crate) fn register_count(width: Width) -> usize {
    2 * width.lanes() as usize - usize::from(RESERVED)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValuePlace {
    Register(u8),
    /// On the stack.
    Slot(u32),
    /// The value can be fetched from its source.
    Source(Value),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub to: ValuePlace,
    pub from: ValuePlace,
}

/// An entry of the code, once its values have places.
#[derive(Debug)]
pub(crate) enum Placed {
    /// It may use register 1.
    Move(Transfer),
    Inst(AllocatedInst),
    /// Back to the start of the loop.
    Again,
}

/// Only a load's results are sure to differ from the arguments. Where an instruction overwrites an
/// argument, the result has that argument's register if possible.
#[derive(Debug)]
pub(crate) struct AllocatedInst {
    pub kind: Kind,
    pub args: SmallVec<[u8; 4]>,
    pub seen: SmallVec<[ValuePlace; 3]>,
    pub results: SmallVec<[u8; 4]>,
}

pub(crate) struct AllocatedBody {
    pub placed: Vec<Placed>,
    /// How many slots the stack needs.
    pub slots: u32,
}

/// Where a value is at the start of the loop.
#[derive(Clone, Copy)]
struct Resident {
    value: Value,
    place: ValuePlace,
}

pub(crate) fn allocate(body: &Body<'_>) -> AllocatedBody {
    let count = body.sources.len();
    let mut uses = vec![SmallVec::new(); count];
    let mut ends = vec![0; count];
    for (position, inst) in body.insts.iter().enumerate().rev() {
        inst.args.iter().for_each(|&arg| uses[arg].push(position));
        inst.args
            .iter()
            .chain(&inst.seen)
            .for_each(|&arg| ends[arg] = ends[arg].max(position));
    }
    // A carried value needs a place at the start of the loop, even if nothing reads it.
    let begin = body
        .insts
        .iter()
        .position(|inst| matches!(inst.kind, Kind::Begin));
    body.carried
        .iter()
        .for_each(|&value| ends[value] = ends[value].max(begin.unwrap_or(0)));
    let holders = vec![None; register_count(body.width)];
    let slots = vec![None; count];
    let mut allocator = Allocator {
        body,
        uses,
        ends,
        holders,
        slots,
        free_slots: Vec::new(),
        slot_count: 0,
        placed: Vec::new(),
    };
    let mut start = Vec::new();
    for (position, inst) in body.insts.iter().enumerate() {
        if let Kind::Begin = inst.kind {
            start = allocator.begin(position);
            body.carried
                .iter()
                .for_each(|&value| allocator.release_if_dead(value, position));
        }
        let moves =
            matches!(inst.kind, Kind::Repeat(_)).then(|| allocator.moves_back(&start, &inst.seen));
        allocator.instruction(inst, position);
        if let Some(moves) = moves {
            allocator.repeat(moves);
        }
    }
    AllocatedBody {
        placed: allocator.placed,
        slots: allocator.slot_count,
    }
}

struct Allocator<'a> {
    body: &'a Body<'a>,
    /// For each value, the positions at which it is yet to be needed in a register, with the next
    /// one last.
    uses: Vec<SmallVec<[usize; 2]>>,
    /// For each value, the last position at which it is needed anywhere.
    ends: Vec<usize>,
    /// For each register above the reserved ones, its value.
    holders: Vec<Option<Value>>,
    /// For each value, its slot if it has been spilled.
    slots: Vec<Option<u32>>,
    free_slots: Vec<u32>,
    slot_count: u32,
    placed: Vec<Placed>,
}

impl Allocator<'_> {
    fn instruction(&mut self, inst: &MachineInst, position: usize) {
        let mut pinned = 0;
        let args: SmallVec<[u8; 4]> = inst
            .args
            .iter()
            .map(|&arg| self.bring(arg, &mut pinned))
            .collect();
        inst.args.iter().for_each(|&arg| _ = self.uses[arg].pop());
        let is_last_use = |&index: &usize| self.ends[inst.args[index]] == position;
        let reused = match inst.kind {
            Kind::Load { .. } => None,
            Kind::Fused { .. } => [2, 0, 1].into_iter().find(is_last_use),
            _ => (0..args.len()).find(is_last_use),
        };
        let place = |&result: &Value| {
            let register = reused.map_or_else(|| self.vacate(&mut pinned), |index| args[index]);
            self.holders[usize::from(register - RESERVED)] = Some(result);
            register
        };
        let results = inst.results.iter().map(place).collect();
        let seen = inst.seen.iter().map(|&value| self.place(value)).collect();
        inst.args
            .iter()
            .chain(&inst.seen)
            .chain(&inst.results)
            .for_each(|&value| self.release_if_dead(value, position));
        self.placed.push(Placed::Inst(AllocatedInst {
            kind: inst.kind,
            args,
            seen,
            results,
        }));
    }

    /// Fetches as many of the loop's sources as can stay in registers. Gives the place of every
    /// value in the loop.
    fn begin(&mut self, position: usize) -> Vec<Resident> {
        let body = self.body;
        let spare = self
            .holders
            .len()
            .saturating_sub(body.pressure(|_| true) + 2);
        let mut sources: Vec<Value> = (0..body.sources.len())
            .filter(|&value| body.sources[value].is_some())
            .collect();
        sources.retain(|&value| !self.uses[value].is_empty());
        sources.sort_by_key(|&value| std::cmp::Reverse(self.uses[value].len()));
        sources.truncate(spare);
        for holder in &mut self.holders {
            holder.take_if(|value| body.sources[*value].is_some() && !sources.contains(value));
        }
        sources
            .into_iter()
            .for_each(|value| _ = self.bring(value, &mut 0));
        let spilled = (0..self.slots.len()).filter_map(|value| {
            let place = ValuePlace::Slot(self.slots[value]?);
            Some(Resident { value, place })
        });
        let held = (RESERVED..)
            .zip(&self.holders)
            .filter_map(|(register, &holder)| {
                Some(Resident {
                    value: holder?,
                    place: ValuePlace::Register(register),
                })
            });
        let start: Vec<_> = held.chain(spilled).collect();
        for &Resident { value, .. } in &start {
            if body.carried.contains(&value) {
                continue;
            }
            // The next iteration needs it again.
            self.ends[value] = usize::MAX;
            let again = self.uses[value]
                .last()
                .map(|first| first - position + body.insts.len());
            self.uses[value].insert_many(0, again);
        }
        start
    }

    /// The moves that restore the places at the start of the loop, where the carried values become
    /// `next`.
    fn moves_back(&self, start: &[Resident], next: &[Value]) -> Vec<Transfer> {
        let restore = |&Resident { value, place: to }: &Resident| {
            let position = self
                .body
                .carried
                .iter()
                .position(|&carried| carried == value);
            let value = position.map_or(value, |at| next[at]);
            let from = self.place(value);
            let is_there = from == to || self.slots[value].map(ValuePlace::Slot) == Some(to);
            (!is_there).then_some(Transfer { to, from })
        };
        start.iter().filter_map(restore).collect()
    }

    /// Makes `moves` as if all at once, and goes round again.
    fn repeat(&mut self, mut moves: Vec<Transfer>) {
        const SPARE: ValuePlace = ValuePlace::Register(0);
        while let Some(&Transfer { to: blocked, .. }) = moves.first() {
            let is_ready =
                |transfer: &Transfer| moves.iter().all(|other| other.from != transfer.to);
            if let Some(ready) = moves.iter().position(is_ready) {
                self.placed.push(Placed::Move(moves.swap_remove(ready)));
                continue;
            }
            // Only cycles are left. Setting one value aside opens its cycle.
            self.transfer(SPARE, blocked);
            for transfer in moves.iter_mut().filter(|transfer| transfer.from == blocked) {
                transfer.from = SPARE;
            }
        }
        self.placed.push(Placed::Again);
    }

    fn transfer(&mut self, to: ValuePlace, from: ValuePlace) {
        self.placed.push(Placed::Move(Transfer { to, from }));
    }

    fn place(&self, value: Value) -> ValuePlace {
        match self
            .holders
            .iter()
            .position(|&holder| holder == Some(value))
        {
            Some(index) => ValuePlace::Register(index as u8 + RESERVED),
            None => self.slots[value].map_or(ValuePlace::Source(value), ValuePlace::Slot),
        }
    }

    /// Puts `value` in a register. `pinned` has a bit for each holder that the current instruction
    /// needs.
    fn bring(&mut self, value: Value, pinned: &mut u32) -> u8 {
        let from = self.place(value);
        if let ValuePlace::Register(register) = from {
            *pinned |= 1 << (register - RESERVED);
            return register;
        }
        let register = self.vacate(pinned);
        self.holders[usize::from(register - RESERVED)] = Some(value);
        self.transfer(ValuePlace::Register(register), from);
        register
    }

    /// Frees a register that is not pinned, and pins it.
    fn vacate(&mut self, pinned: &mut u32) -> u8 {
        // Fetching a value again costs less than spilling one, so its next use counts as further
        // away.
        let distance = |index: usize| match self.holders[index] {
            Some(value) => {
                let next = self.uses[value].last().map_or(usize::MAX / 2, |&next| next);
                next + 16 * usize::from(self.body.sources[value].is_some())
            }
            None => usize::MAX,
        };
        let candidates = (0..self.holders.len()).filter(|index| *pinned & 1 << index == 0);
        let index = candidates
            .max_by_key(|&index| distance(index))
            .expect("no instruction needs every register");
        *pinned |= 1 << index;
        let register = index as u8 + RESERVED;
        let is_lost =
            |&value: &Value| self.body.sources[value].is_none() && self.slots[value].is_none();
        if let Some(value) = self.holders[index].take().filter(is_lost) {
            let slot = self.free_slots.pop().unwrap_or(self.slot_count);
            self.slot_count = self.slot_count.max(slot + 1);
            self.slots[value] = Some(slot);
            self.transfer(ValuePlace::Slot(slot), ValuePlace::Register(register));
        }
        register
    }

    fn release_if_dead(&mut self, value: Value, position: usize) {
        if self.ends[value] <= position {
            self.holders
                .iter_mut()
                .filter(|holder| **holder == Some(value))
                .for_each(|holder| *holder = None);
            self.free_slots.extend(self.slots[value].take());
        }
    }
}
