//! Runs generated code on registers and memory that a test has set.
//!
//! A *case* is a few instructions that end in an escape. Reentering at its start loads every
//! register from the state's header, and the escape saves them all again.

use std::mem::offset_of;

use fastrand::Rng;
use memmap2::{Mmap, MmapMut};

use super::model::DATA_BYTES;
use super::value::Value;
use crate::backend::{Assembler, Encoded, FrameHeader, Label, Place, StateHeader, Target};
use crate::machine::{Class, Size};

/// A slot holds an operand that is in memory. Its size leaves most slots unaligned.
const SLOT_BYTES: usize = 68;

/// The targets that this processor can run.
pub(super) fn targets() -> impl Iterator<Item = Target> {
    let all = [Target::Avx2, Target::Avx512, Target::Neon];
    all.into_iter().filter(|&target| {
        let can_run = target.can_run();
        if !can_run {
            println!("SKIPPED {target:?}: this processor lacks it");
        }
        can_run
    })
}

/// All that the code may touch.
#[repr(C)]
pub(super) struct Memory {
    pub state: StateHeader,
    pub frames: [FrameHeader; 3],
    pub data: [u8; DATA_BYTES],
    slots: [[u8; SLOT_BYTES]; 4],
}

impl Memory {
    pub fn new() -> Box<Self> {
        // SAFETY: it holds only integers and raw pointers, for which zero is valid.
        Box::new(unsafe { std::mem::zeroed() })
    }

    pub fn address(&self, offset: usize) -> u64 {
        (std::ptr::from_ref(self).addr() + offset) as u64
    }

    fn copy_from(&mut self, other: &Self) {
        self.state.vectors = other.state.vectors;
        self.state.scalars = other.state.scalars;
        self.state.masks = other.state.masks;
        self.data = other.data;
        self.slots = other.slots;
    }

    fn write(&mut self, target: Target, home: Home, value: &Value) {
        match (home, value.class) {
            (Home::Slot(slot), _) => {
                self.slots[slot][..value.bytes.len()].copy_from_slice(&value.bytes);
            }
            (Home::Register(number), Class::Scalar) => self.state.scalars[number] = value.bits(),
            (Home::Register(number), Class::Mask) if target.registers().masks != 0 => {
                self.state.masks[number] = value.mask_bits();
            }
            (Home::Register(number), _) => {
                self.state.vectors[number][..target.lanes()].copy_from_slice(&value.words());
            }
        }
    }
}

/// Code that is ready to run.
pub(super) struct Program {
    map: Mmap,
    pub encoded: Encoded,
}

impl Program {
    pub fn new(assembler: Box<dyn Assembler>) -> Self {
        let encoded = assembler.finish().expect("the code can be encoded");
        let mut map = MmapMut::map_anon(encoded.bytes.len()).expect("there is memory");
        map.copy_from_slice(&encoded.bytes);
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            let range = map.as_ptr_range();
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(range.start, range.end) };
        }
        let map = map.make_exec().expect("memory can be made executable");
        Self { map, encoded }
    }

    pub fn address(&self, label: Label) -> *const u8 {
        &self.map[self.encoded.labels[label.0]]
    }

    /// Calls the entry at `offset`.
    ///
    /// # Safety
    ///
    /// The processor has the code's target. With the addresses and registers that `memory` holds,
    /// the code touches nothing else, and comes to a stop or an escape.
    pub unsafe fn call(&self, offset: usize, memory: &mut Memory) -> u32 {
        #[cfg(target_arch = "x86_64")]
        type Entry = unsafe extern "sysv64" fn(*mut Memory) -> u32;
        #[cfg(not(target_arch = "x86_64"))]
        type Entry = unsafe extern "C" fn(*mut Memory) -> u32;
        // SAFETY: an entry is such a function, and the memory starts with the state's header.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(&self.map[offset]) };
        // SAFETY: the caller vouches for what the code does.
        unsafe { entry(memory) }
    }
}

#[derive(Clone, Copy, Debug)]
enum Home {
    Register(usize),
    Slot(usize),
}

/// What a case starts with, and what it must end with.
#[derive(Debug, Default)]
pub(super) struct Case {
    /// The places that the case has handed out, for the message if it fails.
    places: Vec<Place>,
    before: Vec<(Home, Value)>,
    after: Vec<(Home, Value)>,
    /// Slots that hold a mask, in a format of the back end's own.
    opaque_slots: Vec<usize>,
    /// If the result is a vector of floats, their size. Any NaN then equals any other.
    pub floats: Option<Size>,
    pub data_after: Option<Box<[u8; DATA_BYTES]>>,
    pub escape: u32,
}

/// Collects cases into one function, and then runs them.
pub(super) struct Rig {
    pub target: Target,
    pub rng: Rng,
    pub assembler: Box<dyn Assembler>,
    /// The case that is being written.
    pub case: Case,
    /// The memory that the code runs on.
    pub memory: Box<Memory>,
    /// What it holds before each case, apart from the operands.
    pub background: Box<Memory>,
    cases: Vec<(Label, Case)>,
}

impl Rig {
    pub fn new(target: Target, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let memory = Memory::new();
        let mut background = Memory::new();
        let state = &mut background.state;
        state.vectors.as_flattened_mut().fill_with(|| rng.u32(..));
        state.scalars.fill_with(|| rng.u64(..));
        state.masks.fill_with(|| rng.u16(..).into());
        let registers = target.registers();
        state.scalars[usize::from(registers.state)] = memory.address(0);
        state.scalars[usize::from(registers.frame)] = memory.address(offset_of!(Memory, frames));
        rng.fill(&mut background.data);
        rng.fill(background.slots.as_flattened_mut());
        Self {
            target,
            rng,
            assembler: target.assembler(),
            case: Case::default(),
            memory,
            background,
            cases: Vec::new(),
        }
    }

    /// Adds the case that `write` emits. Unless it says otherwise, it must reach its own end.
    pub fn add(&mut self, write: impl FnOnce(&mut Self)) {
        let label = self.assembler.label();
        let number = self.cases.len() as u32;
        self.assembler.bind(label);
        self.case.escape = number;
        write(self);
        self.assembler.escape(number);
        self.cases.push((label, std::mem::take(&mut self.case)));
    }

    /// The registers that can hold a class.
    pub fn file(&self, class: Class) -> u32 {
        let registers = self.target.registers();
        match class {
            Class::Scalar => registers.scalars,
            Class::Mask if registers.masks != 0 => registers.masks,
            _ => registers.vectors,
        }
    }

    /// A random member of a set.
    pub fn pick(&mut self, set: u32) -> u8 {
        loop {
            let number = self.rng.u8(..32);
            if set >> number & 1 != 0 {
                return number;
            }
        }
    }

    /// Puts `value` in a random register that holds no other operand.
    pub fn register_for(&mut self, value: &Value) -> u8 {
        let mut free = self.file(value.class);
        for (home, other) in &self.case.before {
            if let Home::Register(number) = home
                && self.file(other.class) == self.file(value.class)
            {
                free &= !(1 << number);
            }
        }
        let number = self.pick(free);
        let home = Home::Register(number.into());
        self.case.before.push((home, value.clone()));
        number
    }

    pub fn in_register(&mut self, value: &Value) -> Place {
        Place::Register(self.register_for(value))
    }

    /// The place of a slot, from the state, the frame or another general register.
    pub fn slot(&mut self, slot: usize) -> Place {
        let registers = self.target.registers();
        let address = self
            .memory
            .address(offset_of!(Memory, slots) + slot * SLOT_BYTES);
        if self.rng.bool() {
            let base = if self.rng.bool() {
                registers.state
            } else {
                registers.frame
            };
            let displacement = (address - self.background.state.scalars[usize::from(base)]) as i32;
            return Place::Memory { base, displacement };
        }
        let displacements = [0, 1, 64, -8, 4096, 40_000, -70_001, 0x7000_0000];
        let displacement = displacements[self.rng.usize(..displacements.len())];
        let base = Value::scalar(address.wrapping_sub(displacement as u64));
        let base = self.register_for(&base);
        Place::Memory { base, displacement }
    }

    pub fn in_memory(&mut self, slot: usize, value: &Value) -> Place {
        let place = self.slot(slot);
        if value.class == Class::Mask {
            let constant = self.constant(value);
            self.assembler.copy(Class::Mask, place, constant);
            self.case.opaque_slots.push(slot);
        } else {
            self.case.before.push((Home::Slot(slot), value.clone()));
        }
        place
    }

    /// A number, or a constant vector or mask.
    pub fn constant(&mut self, value: &Value) -> Place {
        match value.class {
            Class::Scalar => Place::Number(value.bits()),
            class => self.assembler.constant(class, &value.words()),
        }
    }

    /// Records places for the message of a failure.
    pub fn note(&mut self, places: &[Place]) {
        self.case.places.extend(places);
    }

    pub fn expect_in_register(&mut self, number: u8, value: Value) {
        self.case.after.push((Home::Register(number.into()), value));
    }

    pub fn expect_in_slot(&mut self, slot: usize, value: Value) {
        match value.class {
            Class::Mask => self.case.opaque_slots.push(slot),
            _ => self.case.after.push((Home::Slot(slot), value)),
        }
    }

    /// Runs each case, and panics unless it has changed just what it should.
    pub fn run(mut self, subject: impl std::fmt::Debug) {
        let target = self.target;
        let program = Program::new(self.assembler);
        let mut expected = Memory::new();
        for (label, case) in &self.cases {
            let actual = &mut *self.memory;
            actual.copy_from(&self.background);
            for (home, value) in &case.before {
                actual.write(target, *home, value);
            }
            expected.copy_from(actual);
            for (home, value) in &case.after {
                expected.write(target, *home, value);
            }
            if let Some(data) = &case.data_after {
                expected.data = **data;
            }
            actual.state.after_escape = program.address(*label);
            // SAFETY: the target is one of `targets`. A case's addresses lead into `actual`, and
            // it ends in an escape.
            let escape = unsafe { program.call(program.encoded.reenter, actual) };
            case.excuse(target, actual, &mut expected);
            let difference = match escape == case.escape {
                true => difference(actual, &expected),
                false => Some(format!("it took escape {escape}")),
            };
            if let Some(difference) = difference {
                panic!("{target:?}, {subject:?}: {difference}\n{case:x?}");
            }
        }
    }
}

impl Case {
    /// Makes `actual` and `expected` agree where the contract allows them to differ.
    fn excuse(&self, target: Target, actual: &mut Memory, expected: &mut Memory) {
        for &slot in &self.opaque_slots {
            let mask = ..4 * target.lanes();
            expected.slots[slot][mask].copy_from_slice(&actual.slots[slot][mask]);
        }
        if let (Some(size), [(Home::Register(out), _)]) = (self.floats, &self.after[..]) {
            for memory in [actual, expected] {
                unify_nans(&mut memory.state.vectors[*out][..target.lanes()], size);
            }
        }
    }
}

fn unify_nans(words: &mut [u32], size: Size) {
    let infinity = match size {
        Size::Half => 0x7c00,
        Size::Word => f32::INFINITY.to_bits().into(),
        _ => f64::INFINITY.to_bits(),
    };
    let sign = 1 << (8 * size as u32 - 1);
    for float in words.chunks_mut((size as usize).div_ceil(4)) {
        let bits = float
            .iter()
            .rfold(0, |bits, &word| bits << 32 | u64::from(word));
        if (infinity + 1..sign).contains(&(bits & !sign)) {
            float.fill(u32::MAX);
        }
    }
}

fn difference(actual: &Memory, expected: &Memory) -> Option<String> {
    fn among<T: PartialEq + std::fmt::Debug>(name: &str, a: &[T], b: &[T]) -> Option<String> {
        if a == b {
            return None;
        }
        let i = (0..a.len()).find(|&i| a[i] != b[i])?;
        Some(format!("{name} {i} is {:x?}, not {:x?}", a[i], b[i]))
    }
    among("vector", &actual.state.vectors, &expected.state.vectors)
        .or_else(|| among("scalar", &actual.state.scalars, &expected.state.scalars))
        .or_else(|| among("mask", &actual.state.masks, &expected.state.masks))
        .or_else(|| among("byte", &actual.data, &expected.data))
        .or_else(|| among("slot", &actual.slots, &expected.slots))
}
