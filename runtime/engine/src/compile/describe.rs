//! Describes segments and loops to the code generator, once their steps have been emitted.
//!
//! A loop's blocks become straight-line code: every block runs for all lanes, and where paths join,
//! selects pick each lane's values.

use hornito_base::Result;
use hornito_codegen::{
    CodeRegion, ExitMove, Family, Instruction, LoopExit, Operand, Repeat, Sharing,
};
use hornito_ir as ir;
use hornito_ir::{Access, Kind, Loop, Op, Space, Ty, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::emit::Emitter;
use super::fuse::{self, Fusion};
use crate::kernels::segment;
use crate::program::{
    Handback, Hot, IndexTap, KeyedRegion, NativeLoop, Preset, ProgramStep, RegionName,
};
use crate::registers::{Class, Register};

/// The most bytes between the first load of a family and another.
const FAMILY_REACH: u32 = 1 << 15;

impl Emitter<'_> {
    /// Emits `body` as one step, which runs either the usual steps or their compiled form.
    pub fn segment(&mut self, body: &[Value], fusion: &Fusion) -> Result<()> {
        let first_step = self.program.steps.len();
        for (position, &value) in body.iter().enumerate() {
            self.select(value, &body[position + 1..])?;
        }
        if matches!(*body, [only] if !matches!(self.function[only].kind, Kind::Load(_))) {
            return Ok(());
        }
        let mut describer = Describer::new(self, first_step);
        describer.body(body, None, |value| fusion.is_kept(value));
        let steps = describer.emitter.program.steps.split_off(first_step);
        let segment = describer.finish(steps);
        self.push(
            segment::run,
            Register::default(),
            &[],
            self.program.segments.len() as u32,
        );
        self.program.segments.push(segment);
        Ok(())
    }

    /// Describes a loop whose steps are the last so far, from `first_step` on.
    pub fn native_loop(&mut self, cycle: Loop, first_step: usize) {
        let function = self.function;
        let steps = self.program.steps[first_step..].to_vec();
        let mut describer = Describer::new(self, first_step);
        let carried = function.blocks[cycle.header]
            .params
            .iter()
            .map(|&param| describer.name(param))
            .collect();
        let is_conditional = fuse::conditional_blocks(function, cycle);
        // For each block, the edges into it.
        let mut arrivals: Vec<Vec<Arrival<'_>>> = vec![Vec::new(); is_conditional.len()];
        let mut exits = Vec::new();
        let mut pause = None;
        for (position, block) in function.blocks[cycle.header..=cycle.latch]
            .iter()
            .enumerate()
        {
            // The lanes that reach this block, unless all do.
            let own = describer
                .join(&block.params, &arrivals[position])
                .filter(|_| is_conditional[position]);
            describer.body(&block.body, own, |_| false);
            let condition = block
                .exit
                .condition()
                .map(|condition| describer.operand(condition));
            // The lanes that leave need not be taken out of the predicate of those that stay.
            let all_stay = block
                .exit
                .edges()
                .iter()
                .all(|edge| cycle.contains(edge.target));
            for (edge, when) in block.exit.edges().iter().zip([true, false]) {
                if edge.target > cycle.header && cycle.contains(edge.target) {
                    let predicate = describer.narrow(own, condition.filter(|_| all_stay), when);
                    arrivals[edge.target - cycle.header].push(Arrival { predicate, edge });
                    continue;
                }
                let exit = describer.exit(edge);
                exits.push(Handback {
                    lanes: Register(exit.lanes),
                    block: describer.emitter.block_numbers[edge.target],
                });
                if edge.target == cycle.header {
                    pause = Some(exit);
                    continue;
                }
                let (condition, when) = match (own, condition) {
                    (None, Some(condition)) => (condition, when),
                    _ => (
                        describer
                            .narrow(own, condition, when)
                            .unwrap_or(Operand::Constant(u32::MAX)),
                        true,
                    ),
                };
                describer.region.instructions.push(Instruction::Leave {
                    condition,
                    when,
                    exit,
                });
            }
        }
        describer.region.repeat = pause.map(|pause| Repeat { carried, pause });
        let hot = describer.finish(steps);
        self.program.loops.push(NativeLoop {
            hot,
            exits,
            site: function.blocks[cycle.latch].site,
        });
    }
}

/// An edge into a block of a loop.
#[derive(Clone, Copy)]
struct Arrival<'a> {
    /// The lanes that take it, unless all do.
    predicate: Option<Operand>,
    edge: &'a ir::Edge,
}

/// What loads must share to be of one family.
#[derive(PartialEq, Eq, Hash)]
struct Kinship {
    region: usize,
    index: Operand,
    base: Operand,
    predicate: Option<Operand>,
    shift: u8,
    element_size: u8,
}

/// Describes one segment or loop.
struct Describer<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    first_step: usize,
    region: CodeRegion,
    /// The values that the region makes.
    names: FxHashMap<Value, Operand>,
    /// How many there are, with those that stand for no value of the function.
    made: u32,
    families: FxHashMap<Kinship, usize>,
    taps: Vec<IndexTap>,
    keyed: Vec<KeyedRegion>,
}

impl<'a, 'b> Describer<'a, 'b> {
    fn new(emitter: &'a mut Emitter<'b>, first_step: usize) -> Self {
        Self {
            emitter,
            first_step,
            region: CodeRegion::default(),
            names: FxHashMap::default(),
            made: 0,
            families: FxHashMap::default(),
            taps: Vec::new(),
            keyed: Vec::new(),
        }
    }

    fn finish(mut self, steps: Vec<ProgramStep>) -> Hot {
        for instruction in &mut self.region.instructions {
            if let Instruction::Load {
                family,
                displacement,
                ..
            } = instruction
            {
                *displacement =
                    displacement.wrapping_sub(self.region.families[*family].displacement);
            }
        }
        Hot::new(self.region, steps, self.taps, self.keyed)
    }

    fn fresh(&mut self) -> Operand {
        self.made += 1;
        Operand::Made(self.made)
    }

    fn name(&mut self, value: Value) -> Operand {
        let name = self.fresh();
        self.names.insert(value, name);
        name
    }

    /// The interpreter's register for `value`.
    fn home(&mut self, value: Value) -> Operand {
        let register = self.emitter.register(value).0;
        match self.emitter.class(value) {
            Class::Scalar => Operand::Scalar(register),
            Class::Mask => Operand::Mask(register),
            Class::Words | Class::Longs => Operand::Words(register),
        }
    }

    fn operand(&mut self, value: Value) -> Operand {
        let constant = self
            .emitter
            .function
            .constant(value)
            .map(|bits| Operand::Constant(bits as u32));
        self.names
            .get(&value)
            .copied()
            .or(constant)
            .unwrap_or_else(|| self.home(value))
    }

    fn op(&mut self, op: Op, args: &[Operand]) -> Operand {
        let result = self.fresh();
        self.region.instructions.push(Instruction::Op {
            op,
            args: args.into(),
            result,
        });
        result
    }

    fn body(
        &mut self,
        body: &[Value],
        predicate: Option<Operand>,
        is_kept: impl Fn(Value) -> bool,
    ) {
        let function = self.emitter.function;
        for (position, &value) in body.iter().enumerate() {
            match function[value].kind {
                Kind::Op(op) => {
                    let args: SmallVec<[_; 3]> = function[value]
                        .args
                        .iter()
                        .map(|&arg| self.operand(arg))
                        .collect();
                    let result = self.op(op, &args);
                    self.names.insert(value, result);
                }
                Kind::Load(access) => {
                    let family = self.family(value, access, predicate);
                    let mut results = [None; 4];
                    results[0] = (function[value].ty != Ty::Void).then(|| self.name(value));
                    for &part in &body[position + 1..] {
                        let Kind::Part(number) = function[part].kind else {
                            break;
                        };
                        results[number as usize] = Some(self.name(part));
                    }
                    let displacement = access.displacement;
                    let size = access.size.into();
                    self.region.instructions.push(Instruction::Load {
                        family,
                        displacement,
                        size,
                        results,
                    });
                }
                _ => {}
            }
            if is_kept(value) {
                let home = self.home(value);
                let value = self.operand(value);
                self.region
                    .instructions
                    .push(Instruction::Keep { home, value });
            }
        }
    }

    /// The position among the fixed regions of a load's memory. If its key is not constant, it gets
    /// a place there.
    fn memory_region(&mut self, space: Space, key: Value) -> usize {
        if let Some(key) = self.emitter.function.constant(key) {
            return self.emitter.region(space, key as u32);
        }
        let key = self.emitter.register(key);
        let regions = &mut self.emitter.program.regions;
        let is_same = |keyed: &&KeyedRegion| keyed.space == space && keyed.key == key;
        if let Some(keyed) = self.keyed.iter().find(is_same) {
            return keyed.position;
        }
        let position = regions.len();
        self.keyed.push(KeyedRegion {
            position,
            space,
            key,
        });
        regions.push(RegionName { space, key: 0 });
        position
    }

    /// How the lanes share the memory of a load.
    fn memory(&mut self, load: Value, space: Space) -> Sharing {
        let shape = self.emitter.program.shape;
        let is_varying = self.emitter.uniformity.is_varying(load);
        let mut register = |preset| self.emitter.preset(preset, Class::Words).0;
        match space {
            _ if !is_varying => Sharing::Uniform,
            Space::Local => Sharing::Rows {
                origins: register(Preset::LocalOrigins),
            },
            Space::Shared if shape.packing.is_some() => Sharing::Parts {
                origins: register(Preset::SharedOrigins),
                run: 1 << shape.stride.trailing_zeros(),
            },
            _ => Sharing::Common {
                is_buffer: matches!(space, Space::Storage | Space::Address),
            },
        }
    }

    /// Adds a load to its family, which it may be the first of.
    fn family(&mut self, load: Value, access: Access, predicate: Option<Operand>) -> usize {
        let [key, index, base] = [0, 1, 2].map(|at| self.emitter.function[load].args[at]);
        let region = self.memory_region(access.space, key);
        let kinship = Kinship {
            region,
            index: self.operand(index),
            base: self.operand(base),
            predicate,
            shift: access.shift,
            element_size: access.size.min(4),
        };
        if let Some(&number) = self
            .families
            .get(&kinship)
            .filter(|_| access.space != Space::Local)
        {
            let family = &mut self.region.families[number];
            let start = i64::from(access.displacement.wrapping_sub(family.displacement) as i32);
            let extent = (start + i64::from(access.size)).max(family.extent.into()) - start.min(0);
            if extent <= FAMILY_REACH.into() {
                family.displacement = family.displacement.wrapping_add(start.min(0) as u32);
                family.extent = extent as u32;
                family.sizes.push(access.size);
                return number;
            }
        }
        let number = self.region.families.len();
        let memory = self.memory(load, access.space);
        self.region.families.push(Family {
            region: region as u32,
            index: kinship.index,
            shift: access.shift.into(),
            base: kinship.base,
            displacement: access.displacement,
            extent: access.size.into(),
            sizes: SmallVec::from_slice(&[access.size]),
            memory,
            predicate,
        });
        self.families.insert(kinship, number);
        if self.emitter.uniformity.is_varying(index) {
            let step = self.emitter.first_steps[load.index()] as usize - self.first_step;
            let [index, base] = [index, base].map(|value| self.emitter.register(value));
            self.taps.push(IndexTap {
                family: number,
                step,
                index,
                base,
            });
        }
        number
    }

    /// The lanes of `predicate` in which `condition` equals `when`.
    fn narrow(
        &mut self,
        predicate: Option<Operand>,
        condition: Option<Operand>,
        when: bool,
    ) -> Option<Operand> {
        let Some(condition) = condition else {
            return predicate;
        };
        let nobody = Operand::Constant(0);
        let inside = predicate.unwrap_or(Operand::Constant(u32::MAX));
        Some(match (predicate, when) {
            (None, true) => condition,
            (_, true) => self.op(Op::BoolAnd, &[condition, inside]),
            (_, false) => self.op(Op::BoolSelect, &[condition, nobody, inside]),
        })
    }

    /// Names a block's parameters, and gives the lanes that reach it.
    fn join(&mut self, params: &[Value], arrivals: &[Arrival<'_>]) -> Option<Operand> {
        let (first, others) = arrivals.split_first()?;
        for (position, &param) in params.iter().enumerate() {
            let mut chosen = self.operand(first.edge.args[position]);
            for &Arrival {
                predicate: lanes,
                edge,
            } in others
            {
                let arg = self.operand(edge.args[position]);
                chosen = lanes
                    .filter(|_| arg != chosen)
                    .map_or(arg, |lanes| self.op(Op::Select, &[lanes, arg, chosen]));
            }
            self.names.insert(param, chosen);
        }
        others.iter().try_fold(first.predicate?, |lanes, other| {
            Some(self.op(Op::BoolOr, &[lanes, other.predicate?]))
        })
    }

    fn exit(&mut self, edge: &ir::Edge) -> LoopExit {
        let pairs = self.emitter.function.blocks[edge.target]
            .params
            .iter()
            .zip(&edge.args);
        let moves = pairs
            .map(|(&param, &arg)| ExitMove {
                home: self.home(param),
                value: self.operand(arg),
            })
            .collect();
        LoopExit {
            lanes: self.emitter.reserve(Class::Mask, 1).0,
            moves,
        }
    }
}
