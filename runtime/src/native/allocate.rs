//! Gives values the processor's vector registers, in one pass. When none is free, the value that is needed
//! latest gives way.

use smallvec::SmallVec;

use super::Width;
use super::machine::{Body, Kind, Value};

/// Registers 0 and 1 are left for use within one instruction.
const RESERVED: u8 = 2;

pub(super) fn register_count(width: Width) -> usize {
    2 * width.lanes() as usize - usize::from(RESERVED)
}

#[derive(Debug)]
pub(super) enum Placed {
    /// Fills a register from a value's source.
    Fetch(u8, Value),
    /// Writes a register to a slot on the stack.
    Spill(u8, u32),
    Reload(u8, u32),
    /// Only a load's results are sure to differ from the arguments. Where an instruction overwrites an argument,
    /// the result has that argument's register if possible.
    Inst {
        kind: Kind,
        args: SmallVec<[u8; 8]>,
        results: SmallVec<[u8; 16]>,
    },
}

/// Also gives the number of slots.
pub(super) fn allocate(body: &Body) -> (Vec<Placed>, u32) {
    let mut uses = vec![Vec::new(); body.sources.len()];
    for (position, inst) in body.insts.iter().enumerate().rev() {
        inst.args.iter().for_each(|&arg| uses[arg].push(position));
    }
    let holders = vec![None; register_count(body.width)];
    let slots = vec![None; body.sources.len()];
    let mut state = State { body, uses, holders, slots, free_slots: Vec::new(), slot_count: 0, placed: Vec::new() };
    for inst in &body.insts {
        let mut pinned = 0;
        let args: SmallVec<[u8; 8]> = inst.args.iter().map(|&arg| state.bring(arg, &mut pinned)).collect();
        inst.args.iter().for_each(|&arg| _ = state.uses[arg].pop());
        let is_last_use = |&index: &usize| state.uses[inst.args[index]].is_empty();
        let reused = match inst.kind {
            Kind::Load(_) | Kind::Keep(..) => None,
            Kind::Fused { .. } => [2, 0, 1].into_iter().find(is_last_use),
            _ => (0..args.len()).find(is_last_use),
        };
        let place = |&result: &Value| {
            let register = reused.map_or_else(|| state.vacate(&mut pinned), |index| args[index]);
            state.holders[usize::from(register - RESERVED)] = Some(result);
            register
        };
        let results = inst.results.iter().map(place).collect();
        inst.args.iter().chain(&inst.results).for_each(|&value| state.release_if_dead(value));
        state.placed.push(Placed::Inst { kind: inst.kind, args, results });
    }
    (state.placed, state.slot_count)
}

struct State<'a> {
    body: &'a Body,
    /// For each value, the positions of its remaining uses, with the next one last.
    uses: Vec<Vec<usize>>,
    holders: Vec<Option<Value>>,
    slots: Vec<Option<u32>>,
    free_slots: Vec<u32>,
    slot_count: u32,
    placed: Vec<Placed>,
}

impl State<'_> {
    /// `pinned` has a bit for each holder that the current instruction needs.
    fn bring(&mut self, value: Value, pinned: &mut u32) -> u8 {
        if let Some(index) = self.holders.iter().position(|&holder| holder == Some(value)) {
            *pinned |= 1 << index;
            return index as u8 + RESERVED;
        }
        let register = self.vacate(pinned);
        self.holders[usize::from(register - RESERVED)] = Some(value);
        self.placed
            .push(self.slots[value].map_or(Placed::Fetch(register, value), |slot| Placed::Reload(register, slot)));
        register
    }

    fn vacate(&mut self, pinned: &mut u32) -> u8 {
        // Fetching a value again costs less than spilling one, so its next use counts as further away.
        let distance = |index: usize| match self.holders[index] {
            Some(value) => self.uses[value]
                .last()
                .map_or(usize::MAX, |next| next + 16 * usize::from(self.body.sources[value].is_some())),
            None => usize::MAX,
        };
        let candidates = (0..self.holders.len()).filter(|index| *pinned & 1 << index == 0);
        let index = candidates.max_by_key(|&index| distance(index)).expect("no instruction needs every register");
        *pinned |= 1 << index;
        let register = index as u8 + RESERVED;
        if let Some(value) = self.holders[index]
            .take()
            .filter(|&value| self.body.sources[value].is_none() && self.slots[value].is_none())
        {
            let slot = self.free_slots.pop().unwrap_or(self.slot_count);
            self.slot_count = self.slot_count.max(slot + 1);
            self.slots[value] = Some(slot);
            self.placed.push(Placed::Spill(register, slot));
        }
        register
    }

    fn release_if_dead(&mut self, value: Value) {
        if self.uses[value].is_empty() {
            self.holders.iter_mut().filter(|holder| **holder == Some(value)).for_each(|holder| *holder = None);
            self.free_slots.extend(self.slots[value].take());
        }
    }
}
