//! Runs a [walk](crate::analysis::Setting::is_walk) to its end for one lane after another.
//!
//! What varies goes in and out through arrays in the frame, which last while the chunk takes a turn.

mod body;

use hornito_ir::{BlockId, Call, Edge, Kind, Loop, Op, Probe, Ty, Value};
use rustc_hash::FxHashMap;

use self::body::Held;
use super::Lowering;
use super::access::Region;
use crate::machine::{Class, Condition, Exit, MachineOp, Mark, Reg, Regs, Relation, Size};
use crate::recipes;

/// The shift that turns a lane's number into its place in an array.
const WORD_SHIFT: u8 = 2;

/// An edge that leaves the loop.
struct Departure<'f> {
    source: BlockId,
    edge: &'f Edge,
    /// What the loop has made of the edge's arguments.
    values: Vec<InArray>,
    /// A variable with the lanes that have taken the edge.
    lanes: Reg,
}

/// A value that has a word for each lane at this offset in the frame.
#[derive(Clone, Copy)]
struct InArray {
    value: Value,
    array: i32,
}

/// The lane whose loop is being made.
#[derive(Clone, Copy)]
struct Walker {
    /// Its number.
    lane: Reg,
    /// A variable with it and the lanes after it.
    left: Reg,
    /// The label that goes on to the next lane.
    next: usize,
}

struct Walk<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    cycle: Loop,
    values: FxHashMap<Value, Held>,
    /// For each access, its memory.
    regions: FxHashMap<Value, Region>,
    departures: Vec<Departure<'a>>,
}

impl Lowering<'_> {
    /// Makes the whole loop, whose header has been entered.
    pub fn walk(&mut self, cycle: Loop) {
        log::debug!(
            "the loop at block {} runs for one lane at a time",
            cycle.header
        );
        let mut walk = Walk {
            lowering: self,
            cycle,
            values: FxHashMap::default(),
            regions: FxHashMap::default(),
            departures: Vec::new(),
        };
        walk.find_departures();
        let arrays = walk.prepare();
        walk.for_each_lane(&arrays);
        walk.depart();
    }
}

impl<'a> Walk<'_, 'a> {
    fn is_inside(&self, value: Value) -> bool {
        let home = self.lowering.setting.homes[value.index()];
        (self.cycle.header..=self.cycle.latch).contains(&home)
    }

    /// A new array in the frame, with a word for each lane.
    fn array(&mut self) -> i32 {
        let this = &mut *self.lowering;
        this.frame_size += this.setting.width * size_of::<u32>();
        (this.frame_size - this.setting.width * size_of::<u32>()) as i32
    }

    fn find_departures(&mut self) {
        let function = self.lowering.setting.function;
        for source in self.cycle.header..=self.cycle.latch {
            let edges = self.lowering.shapes.edges(function, source);
            if let Some(edge) = edges.iter().find(|it| it.target > self.cycle.latch) {
                let none = self.lowering.b.number(0u32);
                self.departures.push(Departure {
                    source,
                    edge,
                    values: Vec::new(),
                    lanes: self.lowering.variable_from(none),
                });
            }
        }
    }

    /// Gets what the loop needs from before it. Gives the array of each such value that varies.
    fn prepare(&mut self) -> Vec<InArray> {
        let function = self.lowering.setting.function;
        let blocks = &function.blocks[self.cycle.header..=self.cycle.latch];
        let mut needed = Vec::new();
        for block in blocks {
            needed.extend(block.exit.uses());
            for &value in &block.body {
                let inst = &function[value];
                if let Kind::Load(access) | Kind::Store(access) = inst.kind {
                    let region =
                        self.lowering
                            .region(access.space, inst.args[0], access.size.min(4).into());
                    self.regions.insert(value, region);
                    needed.extend(&inst.args[1..]);
                } else if matches!(inst.kind, Kind::Op(_)) || inst.kind.is_cover() {
                    needed.extend(&inst.args[..]);
                }
            }
        }
        needed.retain(|&it| !self.is_inside(it) && function[it].ty != Ty::Long);
        needed.extend(&blocks[0].params);
        needed.sort_unstable();
        needed.dedup();
        let mut arrays = Vec::new();
        for value in needed {
            let this = &mut *self.lowering;
            let vectors = this.vectors(value);
            if this.shapes.is_uniform(value) {
                let scalar = Some(this.scalar(value));
                self.values.insert(
                    value,
                    Held {
                        scalar,
                        vector: Some(vectors[0]),
                    },
                );
                continue;
            }
            let array = self.array();
            let this = &mut *self.lowering;
            for (number, mut vector) in vectors.into_iter().enumerate() {
                if function[value].ty == Ty::Bool {
                    vector = this.b.emit(MachineOp::MaskToVector, &[vector]);
                }
                let displacement = array + (4 * number * this.vector_lanes()) as i32;
                for store in this.setting.target.stores_for_rereading(displacement) {
                    this.b.effect(store, &[vector, Reg::FRAME]);
                }
            }
            arrays.push(InArray { value, array });
        }
        arrays
    }

    fn for_each_lane(&mut self, arrays: &[InArray]) {
        let this = &mut *self.lowering;
        let left = this.variable_from(this.active);
        let [start, next, after] = [(); 3].map(|()| this.b.label());
        this.b.exit(Exit::Jump(start));
        let before = this.b.mark();
        this.b.enter(start, before);
        let lane = this.b.emit_own(MachineOp::FirstBit, &[left]);
        for &InArray { value, array } in arrays {
            let load = MachineOp::ScalarLoad(Size::Word, array, WORD_SHIFT);
            let scalar = Some(self.lowering.b.emit_own(load, &[Reg::FRAME, lane]));
            self.values.insert(
                value,
                Held {
                    scalar,
                    vector: None,
                },
            );
        }
        self.iterate(Walker { lane, left, next });

        let this = &mut *self.lowering;
        this.b.enter(next, before);
        this.update(left, MachineOp::DropFirstBit, &[left]);
        let has_more = Condition::longs(left, Relation::NotEqual, this.b.number(0u32));
        this.b.exit(Exit::Branch(has_more, [start, after]));
        this.b.enter(after, Mark::default());
    }

    fn iterate(&mut self, walker: Walker) {
        let function = self.lowering.setting.function;
        let Loop { header, latch } = self.cycle;
        let params = &function.blocks[header].params;
        let back_edge = &function.blocks[latch].exit.edges()[0];
        let mut variables = Regs::new();
        for (&param, &arg) in params.iter().zip(&back_edge.args) {
            let is_vector = matches!(function[arg].kind, Kind::Op(op) if !recipes::has_scalar(op, false))
                && function[arg].ty == Ty::Word;
            let first = if is_vector {
                self.vector(param)
            } else {
                self.scalar(param)
            };
            let b = &mut self.lowering.b;
            let variable = b.carried(b.class(first));
            b.assign(variable, first);
            variables.push(variable);
            self.hold(param, variable);
        }
        let this = &mut *self.lowering;
        let top = this.b.label();
        this.b.exit(Exit::Jump(top));
        this.b.enter(top, this.b.mark());

        for id in header..=latch {
            let body = &function.blocks[id].body;
            for (position, &value) in body.iter().enumerate() {
                match function[value].kind {
                    Kind::Op(op) => self.op(op, value),
                    Kind::Load(access) => self.load(access, value, &body[position + 1..]),
                    Kind::Store(access) => self.store(access, value),
                    Kind::Call(Call::Probe(Probe::Cover(cover))) => self.cover(cover, value),
                    _ => {}
                }
            }
            self.leave_block(id, walker);
        }

        // All are read before any is written.
        let mut values = Regs::new();
        for (&variable, &arg) in variables.iter().zip(&back_edge.args) {
            let value = match self.lowering.b.class(variable) {
                Class::Scalar => self.scalar(arg),
                _ => self.vector(arg),
            };
            values.push(match self.lowering.b.is_carried(value) {
                true => self.lowering.b.emit_own(MachineOp::Copy, &[value]),
                false => value,
            });
        }
        for (variable, value) in variables.into_iter().zip(values) {
            self.lowering.b.assign(variable, value);
        }
        self.lowering.spend_fuel(1, top, latch, walker.left);
    }

    /// Goes on to the next block, unless the lane leaves the loop here.
    fn leave_block(&mut self, id: BlockId, walker: Walker) {
        let function = self.lowering.setting.function;
        let edges = self.lowering.shapes.edges(function, id);
        if let Some(number) = self.departures.iter().position(|it| it.source == id) {
            let condition = function.blocks[id].exit.condition();
            let condition = self.condition(condition.expect("one edge stays"));
            let b = &mut self.lowering.b;
            let [leave, stay] = [(); 2].map(|()| b.label());
            let labels = match edges[0].target > self.cycle.latch {
                true => [leave, stay],
                false => [stay, leave],
            };
            b.exit(Exit::Branch(condition, labels));
            let mark = b.mark();
            b.enter(leave, mark);
            b.cool();
            self.leave_loop(number, walker);
            self.lowering.b.enter(stay, mark);
        }
        if let Some(edge) = edges
            .iter()
            .find(|it| it.target == id + 1 && id < self.cycle.latch)
        {
            for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                self.values.insert(param, self.values[arg]);
            }
        }
    }

    /// Notes that the lane takes the departure with this `number`, and with which values.
    fn leave_loop(&mut self, number: usize, walker: Walker) {
        let Departure { edge, lanes, .. } = self.departures[number];
        for &value in &edge.args {
            if self.is_inside(value) {
                let array = self.array();
                let word = self.scalar(value);
                let store = MachineOp::ScalarStore(Size::Word, array, WORD_SHIFT);
                self.lowering
                    .b
                    .effect(store, &[word, Reg::FRAME, walker.lane]);
                self.departures[number]
                    .values
                    .push(InArray { value, array });
            }
        }
        let this = &mut *self.lowering;
        let one = this.b.number(1u32);
        let own = this.long_op(Op::Shl, one, walker.lane);
        this.update(lanes, MachineOp::Scalar(Op::Or, Size::Long), &[lanes, own]);
        this.b.exit(Exit::Jump(walker.next));
    }

    /// Sends the lanes along the edges by which they have left.
    fn depart(&mut self) {
        let this = &mut *self.lowering;
        let mut waiting = this.flow.waiting[self.cycle.header].clone();
        for departure in &self.departures {
            for &InArray { value, array } in &departure.values {
                let copies = 0..this.copies;
                let load = |vector: usize| {
                    let displacement = array + (4 * vector * this.vector_lanes()) as i32;
                    this.b
                        .emit(MachineOp::Load(Size::Word, displacement), &[Reg::FRAME])
                };
                let vectors: Regs = copies.map(load).collect();
                this.set_vectors(value, &vectors);
            }
            let lanes = match self.departures.len() {
                1 => this.active,
                _ => departure.lanes,
            };
            this.block = departure.source;
            this.send(departure.edge, lanes, &mut waiting);
        }
        this.go_on(&waiting);
    }
}
