//! Gives values the processor's vector registers, in one pass. When none is free, the value that is
//! needed latest gives way. At the end of a loop, everything is moved to where it was at the start.

use smallvec::SmallVec;

use super::Width;
use super::machine::{Body, Inst, Kind, Value};

/// Registers 0 and 1 are left for use within one instruction.
const RESERVED: u8 = 2;

pub(crate) fn register_count(width: Width) -> usize {
    2 * width.lanes() as usize - usize::from(RESERVED)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Register(u8),
    /// On the stack.
    Slot(u32),
    /// The value can be fetched from its source.
    Source(Value),
}

#[derive(Debug)]
pub(crate) enum Placed {
    /// To the first from the second. It may use register 1.
    Move(Place, Place),
    Inst(Operation),
    /// Back to the start of the loop.
    Again,
}

/// Only a load's results are sure to differ from the arguments. Where an instruction overwrites an
/// argument, the result has that argument's register if possible.
#[derive(Debug)]
pub(crate) struct Operation {
    pub kind: Kind,
    pub args: SmallVec<[u8; 4]>,
    pub seen: SmallVec<[Place; 3]>,
    pub results: SmallVec<[u8; 4]>,
}

/// Also gives the number of slots.
pub(crate) fn allocate(body: &Body<'_>) -> (Vec<Placed>, u32) {
    let count = body.sources.len();
    let (mut uses, mut ends) = (vec![SmallVec::new(); count], vec![0; count]);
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
    let (holders, slots) = (vec![None; register_count(body.width)], vec![None; count]);
    let mut state = State {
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
            start = state.begin(position);
            body.carried
                .iter()
                .for_each(|&value| state.release_if_dead(value, position));
        }
        let moves =
            matches!(inst.kind, Kind::Repeat(_)).then(|| state.moves_back(&start, &inst.seen));
        state.instruction(inst, position);
        moves.into_iter().for_each(|moves| state.repeat(moves));
    }
    (state.placed, state.slot_count)
}

struct State<'a> {
    body: &'a Body<'a>,
    /// For each value, the positions at which it is yet to be needed in a register, with the next
    /// one last.
    uses: Vec<SmallVec<[usize; 2]>>,
    /// For each value, the last position at which it is needed anywhere.
    ends: Vec<usize>,
    holders: Vec<Option<Value>>,
    slots: Vec<Option<u32>>,
    free_slots: Vec<u32>,
    slot_count: u32,
    placed: Vec<Placed>,
}

impl State<'_> {
    fn instruction(&mut self, inst: &Inst, position: usize) {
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
        self.placed.push(Placed::Inst(Operation {
            kind: inst.kind,
            args,
            seen,
            results,
        }));
    }

    /// Fetches as many of the loop's sources as can stay in registers. Gives the place of every
    /// value in the loop.
    fn begin(&mut self, position: usize) -> Vec<(Value, Place)> {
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
        let spilled = (0..self.slots.len())
            .filter_map(|value| Some((value, Place::Slot(self.slots[value]?))));
        let held = (RESERVED..)
            .zip(&self.holders)
            .filter_map(|(at, holder)| Some(((*holder)?, Place::Register(at))));
        let start: Vec<_> = held.chain(spilled).collect();
        for &(value, _) in start.iter().filter(|it| !body.carried.contains(&it.0)) {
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
    fn moves_back(&self, start: &[(Value, Place)], next: &[Value]) -> Vec<(Place, Place)> {
        let restore = |&(value, to): &(Value, Place)| {
            let value = self
                .body
                .carried
                .iter()
                .position(|&it| it == value)
                .map_or(value, |at| next[at]);
            let from = self.place(value);
            (from != to && self.slots[value].map(Place::Slot) != Some(to)).then_some((to, from))
        };
        start.iter().filter_map(restore).collect()
    }

    /// Makes `moves` as if all at once, and goes round again.
    fn repeat(&mut self, mut moves: Vec<(Place, Place)>) {
        while let Some(&(blocked, _)) = moves.first() {
            match moves
                .iter()
                .position(|(to, _)| moves.iter().all(|(_, from)| from != to))
            {
                Some(ready) => {
                    let (to, from) = moves.swap_remove(ready);
                    self.placed.push(Placed::Move(to, from));
                }
                None => {
                    self.placed.push(Placed::Move(Place::Register(0), blocked));
                    moves
                        .iter_mut()
                        .filter(|it| it.1 == blocked)
                        .for_each(|it| it.1 = Place::Register(0));
                }
            }
        }
        self.placed.push(Placed::Again);
    }

    fn place(&self, value: Value) -> Place {
        match self
            .holders
            .iter()
            .position(|&holder| holder == Some(value))
        {
            Some(index) => Place::Register(index as u8 + RESERVED),
            None => self.slots[value].map_or(Place::Source(value), Place::Slot),
        }
    }

    /// `pinned` has a bit for each holder that the current instruction needs.
    fn bring(&mut self, value: Value, pinned: &mut u32) -> u8 {
        let from = self.place(value);
        if let Place::Register(register) = from {
            *pinned |= 1 << (register - RESERVED);
            return register;
        }
        let register = self.vacate(pinned);
        self.holders[usize::from(register - RESERVED)] = Some(value);
        self.placed
            .push(Placed::Move(Place::Register(register), from));
        register
    }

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
            self.placed
                .push(Placed::Move(Place::Slot(slot), Place::Register(register)));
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
