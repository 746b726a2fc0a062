//! Turns a shader into the machine IR of one chunk.
//!
//! | Module | Job |
//! |---|---|
//! | `forms` | The registers that hold a value, and the conversions between them. |
//! | `ops` | Rows of the op table, and the tests of guesses. |
//! | `control` | Branches, joins and loops. |
//! | `fuel` | The turns that chunks take in long loops. |
//! | `tail` | Copies of blocks for when few lanes are left. |
//! | `walk` | Loops that run for one lane at a time. |
//! | `access` | Loads, stores and atomics. |
//! | `subgroup`, `product` | Operations across lanes. |
//! | `counters` | The profile's counts. |
//! | `coverage` | The flags of coverage. |
//! | `stops` | Instructions that are left to the interpreter, and meetings. |

mod access;
mod control;
mod counters;
mod coverage;
mod forms;
mod fuel;
mod ops;
mod product;
mod stops;
mod subgroup;
mod tail;
mod walk;

use hornito_ir::{BlockId, Call, Hook, Kind, Loop, Op, Probe, Tree, Value};
use rustc_hash::FxHashMap;

use self::forms::Forms;
pub(crate) use self::fuel::ITERATIONS_PER_TURN;
use crate::allocate::Sizes;
use crate::analysis::{Flow, Handling, MOST_LANES, Setting, Shapes};
use crate::backend::{FrameHeader, StateHeader};
use crate::interface::{Counter, CoverageFlag, EscapeKind, Input, StopKind};
use crate::machine::{Body, Builder, Inst, MachineOp, Reg, Regs, Size};
use crate::request::Request;

/// The most machine registers for one shader. Past that, the code would not fit any cache.
const MOST_REGISTERS: usize = 1 << 20;

/// The arrays in the state through which vectors pass to code that takes one lane at a time.
const SCRATCH_ARRAYS: usize = 6;
const SCRATCH_BYTES: usize = MOST_LANES * size_of::<u32>();

pub(crate) struct Lowered {
    pub body: Body,
    /// Each input's register, which does not have its offset yet.
    pub inputs: FxHashMap<Input, Reg>,
    pub stops: Vec<StopKind>,
    pub escapes: Vec<EscapeKind>,
    pub idle_flags: Vec<usize>,
    pub counters: Vec<Counter>,
    pub coverage_flags: Vec<CoverageFlag>,
    pub has_walk: bool,
    /// What the code addresses directly: headers, scratch arrays, caches and local memory.
    pub reserved: Sizes,
}

/// Gives `None` if the shader is too large or too tangled.
pub(crate) fn lower(
    setting: Setting<'_>,
    shapes: &Shapes,
    request: &Request<'_>,
) -> Option<Lowered> {
    let function = setting.function;
    let dominators = setting.cfg.dominators();
    let flow = Flow::new(setting, shapes, &dominators)?;
    let mut b = Builder::new(setting.target);
    let mut lowering = Lowering {
        setting,
        shapes,
        request,
        flow: &flow,
        dominators,
        copies: setting.width / setting.target.lanes(),
        forms: vec![Forms::default(); function.value_count()],
        is_used: forms::used(function),
        is_used_in_loop: forms::used_in_deeper_loops(setting),
        outlives_block: tail::outliving(function, setting.homes),
        blocks_with_buffers: fuel::blocks_with_buffers(function),
        labels: function.blocks.iter().map(|_| b.label()).collect(),
        block_lanes: vec![None; function.blocks.len()],
        active: b.number(setting.all_lanes()),
        fuel: None,
        block: 0,
        families: FxHashMap::default(),
        widest: access::widest(function),
        inputs: FxHashMap::default(),
        stops: Vec::new(),
        escapes: Vec::new(),
        counters: Vec::new(),
        coverage_flags: FxHashMap::default(),
        idle_flags: FxHashMap::default(),
        state_size: size_of::<StateHeader>() + SCRATCH_ARRAYS * SCRATCH_BYTES,
        frame_size: size_of::<FrameHeader>() + setting.seating.local_size * setting.width,
        factors: FxHashMap::default(),
        widened_halves: forms::widened_halves(function),
        b,
    };
    lowering.start();
    let mut has_walk = false;
    let mut blocks = (1..function.blocks.len()).filter(|&id| flow.lanes[id].is_some());
    while let Some(id) = blocks.next() {
        lowering.enter_block(id);
        if let Some(cycle) = lowering.walk_at(id) {
            lowering.walk(cycle);
            has_walk = true;
            blocks.by_ref().take(cycle.latch - id).for_each(drop);
            continue;
        }
        if lowering.has_tail() {
            lowering.instructions_with_tail();
        } else {
            lowering.instructions();
        }
        if lowering.is_too_large() {
            return None;
        }
        lowering.leave_block(id);
    }
    Some(Lowered {
        reserved: Sizes {
            state: lowering.state_size,
            frame: lowering.frame_size,
        },
        body: lowering.b.finish(),
        inputs: lowering.inputs,
        stops: lowering.stops,
        escapes: lowering.escapes,
        counters: lowering.counters,
        coverage_flags: (lowering.coverage_flags.into_iter())
            .map(|(point, offset)| CoverageFlag { point, offset })
            .collect(),
        has_walk,
        idle_flags: lowering.idle_flags.into_values().collect(),
    })
}

struct Lowering<'a> {
    setting: Setting<'a>,
    shapes: &'a Shapes,
    request: &'a Request<'a>,
    flow: &'a Flow,
    dominators: Tree,
    b: Builder,
    /// The vectors in a chunk.
    copies: usize,
    forms: Vec<Forms>,
    is_used: Vec<bool>,
    /// For each value, whether a loop that does not make it uses it.
    is_used_in_loop: Vec<bool>,
    /// What [`tail::outliving`] gives.
    outlives_block: Vec<bool>,
    blocks_with_buffers: Vec<BlockId>,
    labels: Vec<usize>,
    /// For each block that has lanes of its own, the scalar with a bit for each.
    block_lanes: Vec<Option<Reg>>,
    /// The lanes that run the current block. There is at least one.
    active: Reg,
    /// What the outermost loop around the current block may still spend before it takes a turn.
    fuel: Option<Reg>,
    block: BlockId,
    /// For each load of the current block, those that share its test.
    families: FxHashMap<Value, access::SharedFamily>,
    /// What [`access::widest`] gives.
    widest: i64,
    inputs: FxHashMap<Input, Reg>,
    stops: Vec<StopKind>,
    escapes: Vec<EscapeKind>,
    /// For each shared variable, the offset of the flag of the probes that only read it.
    idle_flags: FxHashMap<u64, usize>,
    counters: Vec<Counter>,
    /// For each point that has yet to be reached, the offset of its flag.
    coverage_flags: FxHashMap<u32, usize>,
    state_size: usize,
    frame_size: usize,
    /// The factors of matrix products that have been written to the state.
    factors: FxHashMap<product::FactorName, product::Factor>,
    /// For each value, which of its halves are converted to floats.
    widened_halves: Vec<[bool; 2]>,
}

impl Lowering<'_> {
    fn is_too_large(&self) -> bool {
        self.b.size() > MOST_REGISTERS
    }

    /// Lowers those of the current block, unless the code grows too large.
    fn instructions(&mut self) {
        self.find_families(self.block);
        let body = &self.setting.function.blocks[self.block].body;
        for (position, &value) in body.iter().enumerate() {
            self.instruction(value, &body[position + 1..]);
            if self.is_too_large() {
                return;
            }
        }
    }

    /// `rest` holds the instructions that follow in the block.
    fn instruction(&mut self, value: Value, rest: &[Value]) {
        let inst = &self.setting.function[value];
        match (self.handling(value), inst.kind) {
            (Handling::Nothing, _) | (_, Kind::Part(_)) => {}
            (Handling::Meeting, _) => self.meeting(),
            (Handling::Step { is_meeting }, _) => self.step(value, rest, is_meeting),
            (_, Kind::Op(op)) => self.op(op, value),
            (_, Kind::Load(access)) => self.load(access, value),
            (_, Kind::Store(access)) => self.store(access, value),
            (_, Kind::Atomic(atomic)) => self.shared_atomic(atomic.op, value),
            (_, Kind::Subgroup(op)) => self.subgroup(op, value),
            (_, Kind::Call(Call::Product(product))) => self.product(product, value, rest),
            (_, Kind::Call(Call::Probe(Probe::Observe(Hook::Block(block))))) => self.count(block),
            (_, Kind::Call(Call::Probe(Probe::Cover(cover)))) => self.cover(cover, inst.args[0]),
            (_, kind) => unreachable!("there is no code for {kind}"),
        }
        self.prepare_for_loops(value);
    }

    fn handling(&self, value: Value) -> Handling {
        let inst = &self.setting.function[value];
        match inst.kind {
            Kind::Load(_) | Kind::Store(_) if !self.shapes.is_uniform(inst.args[0]) => {
                Handling::Step { is_meeting: false }
            }
            _ => self.setting.handling(value),
        }
    }

    /// The loop that starts at block `id`, if it runs for one lane at a time.
    fn walk_at(&self, id: BlockId) -> Option<Loop> {
        let cycle = self.setting.cfg.loop_at(id)?;
        self.setting.is_walk(self.shapes, cycle).then_some(cycle)
    }

    /// The parts that lead `rest`, each with its number.
    fn parts(&self, rest: &[Value]) -> Vec<(usize, Value)> {
        let part = |&value: &Value| match self.setting.function[value].kind {
            Kind::Part(number) => Some((number as usize, value)),
            _ => None,
        };
        rest.iter().map_while(part).collect()
    }

    /// The words in a vector.
    fn vector_lanes(&self) -> usize {
        self.setting.target.lanes()
    }

    fn is_full(&self, bits: Reg) -> bool {
        self.b.as_number(bits) == Some(self.setting.all_lanes())
    }

    fn word_op(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        self.b.scalar(op, Size::Word, &[a, b])
    }

    fn word_op_with(&mut self, op: Op, a: Reg, word: u32) -> Reg {
        let word = self.b.number(word);
        self.word_op(op, a, word)
    }

    fn long_op(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        self.b.scalar(op, Size::Long, &[a, b])
    }

    fn long_op_with(&mut self, op: Op, a: Reg, long: u64) -> Reg {
        let long = self.b.number(long);
        self.long_op(op, a, long)
    }

    /// The lanes that are in both sets.
    fn both(&mut self, a: Reg, b: Reg) -> Reg {
        match (self.is_full(a), self.is_full(b)) {
            (true, _) => b,
            (_, true) => a,
            _ => self.long_op(Op::And, a, b),
        }
    }

    /// A new variable that starts with `value`.
    fn variable_from(&mut self, value: Reg) -> Reg {
        let variable = self.b.variable(self.b.class(value));
        self.b.assign(variable, value);
        variable
    }

    /// Writes a variable with the result of an instruction, which may read it.
    fn update(&mut self, variable: Reg, op: MachineOp, args: &[Reg]) {
        self.b.push(Inst::Op {
            op,
            out: Some(variable),
            args: Regs::from_slice(args),
        });
    }

    /// Where a scratch array lies in the state.
    fn scratch(array: usize) -> i32 {
        debug_assert!(array < SCRATCH_ARRAYS);
        (size_of::<StateHeader>() + array * SCRATCH_BYTES) as i32
    }
}
