//! Finds the runs of instructions that the native tier could compile, and describes them to it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::allocate::Class;
use super::emit::Emitter;
use super::kernels::segment::{self, Member, Segment};
use super::program::Key;
use super::registers::Register;
use crate::error::Result;
use crate::ir::{Function, Kind, Memories, Op, Space, Ty, Value};
use crate::native::{self, Action, Instruction, Load, Operand};
use crate::passes::{Packing, Uniformity};

/// The most instructions in a segment. The code for more would not fit the processor's cache of decoded ones.
const LONGEST: usize = 200;
/// The most instructions that are put off to make a segment longer. Their operands stay live meanwhile.
const MOST_DEFERRED: usize = 16;

/// Which instructions form segments.
#[derive(Default)]
pub(super) struct Fusion {
    /// For each value, the number of its segment, from 1. Empty if there is no native tier.
    segments: Vec<u32>,
    /// For each value, whether anything outside its segment uses it.
    is_kept: Vec<bool>,
}

impl Fusion {
    /// Reorders each block so that fusable instructions stand together, with the scalar ones that they need
    /// before them and the others after them.
    pub fn new(function: &mut Function, uniformity: &Uniformity, packing: Packing) -> Self {
        let mut fusion =
            Self { segments: vec![0; function.value_count()], is_kept: vec![false; function.value_count()] };
        let mut judge = Judge { uniformity, packing, recipes: FxHashMap::default() };
        let mut window = Window { number: 1, is_deferred: vec![false; function.value_count()], ..Window::default() };
        for id in 0..function.blocks.len() {
            let mut body = Vec::new();
            for value in std::mem::take(&mut function.blocks[id].body) {
                let (inst, effects) = (&function[value], function[value].kind.effects());
                let is_part = matches!(inst.kind, Kind::Part(_));
                let group = if is_part { window.last_group } else { judge.group(function, value) };
                let is_blocked = inst.args.iter().any(|arg| window.is_deferred[arg.index()])
                    || window.clobbered.overlaps(effects.reads);
                let is_full = window.groups[FUSED].len() >= LONGEST || window.groups[DEFERRED].len() >= MOST_DEFERRED;
                if !is_part && (is_full || (is_blocked && group != DEFERRED)) {
                    window.flush(&mut body, &mut fusion.segments);
                }
                window.add(group, value, effects.clobbers);
            }
            window.flush(&mut body, &mut fusion.segments);
            function.blocks[id].body = body;
        }
        for block in &function.blocks {
            block.exit.uses().for_each(|value| fusion.is_kept[value.index()] = true);
            for &user in &block.body {
                for arg in &function[user].args {
                    fusion.is_kept[arg.index()] |= fusion.segments[arg.index()] != fusion.segments[user.index()];
                }
            }
        }
        fusion
    }

    /// The length of the segment that `body` starts with, if it starts with one.
    pub fn segment_length(&self, body: &[Value]) -> Option<usize> {
        let number = self.segments.get(body.first()?.index()).filter(|&&number| number != 0)?;
        Some(body.iter().take_while(|value| self.segments[value.index()] == *number).count())
    }
}

const SCALAR: usize = 0;
const FUSED: usize = 1;
const DEFERRED: usize = 2;

/// A stretch of a block that is being sorted into the three groups.
#[derive(Default)]
struct Window {
    number: u32,
    groups: [Vec<Value>; 3],
    last_group: usize,
    is_deferred: Vec<bool>,
    /// What the deferred instructions may change.
    clobbered: Memories,
}

impl Window {
    fn add(&mut self, group: usize, value: Value, clobbers: Memories) {
        self.groups[group].push(value);
        self.is_deferred[value.index()] = group == DEFERRED;
        (self.last_group, self.clobbered) = (group, self.clobbered.with(clobbers));
    }

    fn flush(&mut self, body: &mut Vec<Value>, segments: &mut [u32]) {
        self.groups[FUSED].iter().for_each(|value| segments[value.index()] = self.number);
        self.groups[DEFERRED].iter().for_each(|value| self.is_deferred[value.index()] = false);
        self.groups.iter_mut().for_each(|group| body.append(group));
        (self.number, self.clobbered) = (self.number + 1, Memories::NONE);
    }
}

struct Judge<'a> {
    uniformity: &'a Uniformity,
    packing: Packing,
    recipes: FxHashMap<(Op, SmallVec<[Operand; 3]>), bool>,
}

impl Judge<'_> {
    fn group(&mut self, function: &Function, value: Value) -> usize {
        let (inst, is_varying) = (&function[value], |value| self.uniformity.is_varying(value));
        let is_fusable = match inst.kind {
            kind if !kind.effects().movable => false,
            _ if !is_varying(value) => return SCALAR,
            Kind::Op(op) if inst.ty != Ty::Long && !function.is_wide(&inst.args) => {
                // Only small constants, such as the size of a bit field, can decide whether there is a recipe.
                let small = |&arg: &Value| function.constant(arg).filter(|&bits| bits <= 32);
                let args = inst
                    .args
                    .iter()
                    .map(|arg| small(arg).map_or(Operand::Words(0), |bits| Operand::Constant(bits as u32)));
                *self.recipes.entry((op, args.collect())).or_insert_with_key(|(op, args)| native::supports(*op, args))
            }
            Kind::Load(access) if !is_varying(inst.args[0]) => {
                let is_uniform = function.constant(inst.args[1]) == Some(0);
                let spans_workgroups = self.packing.is_some() && !function.context.invocations().is_multiple_of(16);
                match access.space {
                    Space::Local => is_uniform,
                    Space::Shared if spans_workgroups => false,
                    _ => is_uniform || is_varying(inst.args[1]),
                }
            }
            _ => false,
        };
        if is_fusable { FUSED } else { DEFERRED }
    }
}

impl Emitter<'_> {
    /// Emits `body` as one step, which runs either the usual steps or their compiled form.
    pub fn segment(&mut self, body: &[Value], fusion: &Fusion) -> Result<()> {
        let (first_step, mut members, mut keyed) = (self.program.steps.len(), Vec::new(), Vec::new());
        for (position, &value) in body.iter().enumerate() {
            let (inst, start) = (&self.function[value], self.program.steps.len() - first_step);
            self.select(value, &body[position + 1..])?;
            let (action, args, results): (_, SmallVec<_>, SmallVec<_>) = match inst.kind {
                Kind::Op(op) => {
                    let args = inst.args.iter().map(|&arg| self.operand(arg)).collect();
                    (Action::Op(op), args, [(self.operand(value), fusion.is_kept[value.index()])].into())
                }
                Kind::Load(_) => {
                    let parts = body[position + 1..]
                        .iter()
                        .take_while(|&&part| matches!(self.function[part].kind, Kind::Part(_)));
                    let kept = parts
                        .chain([&value])
                        .filter(|&&it| fusion.is_kept[it.index()] && self.function[it].ty != Ty::Void);
                    let kept: SmallVec<[Register; 4]> =
                        kept.copied().collect::<SmallVec<[_; 4]>>().into_iter().map(|it| self.register(it)).collect();
                    let (load, data) = self.last_load(&mut keyed);
                    let index = self.uniformity.is_varying(inst.args[1]).then(|| self.operand(inst.args[1]));
                    let results = data
                        .iter()
                        .take(load.size.div_ceil(4) as usize)
                        .map(|home| (Operand::Words(home.0), kept.contains(home)));
                    (Action::Load(load), index.into_iter().collect(), results.collect())
                }
                _ => continue,
            };
            members.push(Member {
                instruction: Instruction { action, args, results },
                steps: start..self.program.steps.len() - first_step,
            });
        }
        if members.len() > 1 {
            let steps = self.program.steps.split_off(first_step);
            self.push(segment::run, Register::default(), &[], self.program.segments.len() as u32);
            self.program.segments.push(Segment::new(steps, members, keyed));
        }
        Ok(())
    }

    fn operand(&mut self, value: Value) -> Operand {
        match (self.function.constant(value), self.class(value)) {
            (Some(bits), _) => Operand::Constant(bits as u32),
            (_, Class::Scalar) => Operand::Scalar(self.register(value).0),
            (_, Class::Mask) => Operand::Mask(self.register(value).0),
            (_, Class::Words | Class::Longs) => Operand::Words(self.register(value).0),
        }
    }

    /// Describes the load that was just emitted. If its key is not constant, it gets a place among the fixed
    /// regions, which `keyed` says how to fill.
    fn last_load(&mut self, keyed: &mut Vec<(usize, Space, Register)>) -> (Load, [Register; 4]) {
        let token = self.program.accesses.len() - 1;
        let access = self.program.accesses[token];
        let region = match access.key {
            Key::Fixed(position) => position,
            Key::Uniform(key) | Key::Varying(key) => {
                let known = keyed.iter().find(|it| (it.1, it.2) == (access.space, key)).map(|it| it.0);
                known.unwrap_or_else(|| {
                    keyed.push((self.program.regions.len(), access.space, key));
                    self.program.regions.push((access.space, 0));
                    self.program.regions.len() - 1
                })
            }
        };
        let load = Load {
            region: region as u32,
            shift: access.shift,
            base: access.base.0,
            displacement: access.displacement,
            size: access.size,
            origins: access.spread.map(|spread| spread.origins.0),
            is_local: access.space == Space::Local,
            reach: 0,
            token: token as u32,
        };
        (load, access.data)
    }
}
