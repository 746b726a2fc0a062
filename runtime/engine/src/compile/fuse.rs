//! Finds the loops and the segments that could become machine code.
//!
//! An instruction is *fusable* if the code generator takes it. A segment is a run of those.

use hornito_codegen as native;
use hornito_codegen::Operand;
use hornito_ir::{
    BlockId, Cfg, Exit, Function, Kind, Loop, Memories, Op, Space, Ty, Uniformity, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most instructions in a loop.
const LONGEST_LOOP: usize = 600;
/// The most instructions in a loop that not every iteration needs. Machine code runs them anyway.
const MOST_IN_VAIN: usize = 64;
/// The most instructions in a segment. The code for more would not fit the processor's cache of
/// decoded ones.
const LONGEST: usize = 200;
/// The most instructions that are put off to make a segment longer. Their operands stay live
/// meanwhile.
const MOST_DEFERRED: usize = 16;

/// Which loops are compiled whole, and which instructions outside them form segments.
#[derive(Default)]
pub(super) struct Fusion {
    /// For each block, the loop around it, if that is compiled whole.
    loops: Vec<Option<Loop>>,
    /// For each value, the number of its segment, from 1. Empty if no machine code is made.
    segments: Vec<u32>,
    /// For each value, whether anything outside its segment uses it.
    is_kept: Vec<bool>,
}

impl Fusion {
    /// Reorders each block so that fusable instructions stand together, with the scalar ones that
    /// they need before them and the others after them.
    pub fn new(function: &mut Function, uniformity: &Uniformity) -> Self {
        let count = function.value_count();
        let mut fusion = Self {
            loops: vec![None; function.blocks.len()],
            segments: vec![0; count],
            is_kept: vec![false; count],
        };
        let mut judge = FusionJudge {
            uniformity,
            recipes: FxHashMap::default(),
        };
        let homes = function.homes();
        let cfg = Cfg::new(function);
        let loops: Vec<Loop> = cfg.loops().collect();
        for (number, &candidate) in loops.iter().enumerate() {
            let is_innermost = loops
                .get(number + 1)
                .is_none_or(|next| !candidate.contains(next.header));
            if is_innermost && judge.accepts_loop(function, &homes, candidate) {
                fusion.loops[candidate.header..=candidate.latch].fill(Some(candidate));
            }
        }
        let mut window = Window {
            number: 1,
            is_deferred: vec![false; count],
            ..Window::default()
        };
        for id in (0..function.blocks.len()).filter(|&id| fusion.loops[id].is_none()) {
            let mut body = Vec::new();
            for value in std::mem::take(&mut function.blocks[id].body) {
                let inst = &function[value];
                let effects = function[value].kind.effects();
                let is_part = matches!(inst.kind, Kind::Part(_));
                let group = if is_part {
                    window.last_group
                } else {
                    judge.group(function, value)
                };
                let is_blocked = inst.args.iter().any(|arg| window.is_deferred[arg.index()])
                    || window.clobbered.overlaps(effects.reads);
                let is_full =
                    window.fused.len() >= LONGEST || window.deferred.len() >= MOST_DEFERRED;
                if !is_part && (is_full || (is_blocked && group != Placement::Deferred)) {
                    window.flush(&mut body, &mut fusion.segments);
                }
                window.add(group, value, effects.clobbers);
            }
            window.flush(&mut body, &mut fusion.segments);
            function.blocks[id].body = body;
        }
        for block in &function.blocks {
            block
                .exit
                .uses()
                .for_each(|value| fusion.is_kept[value.index()] = true);
            for &user in &block.body {
                for arg in &function[user].args {
                    fusion.is_kept[arg.index()] |=
                        fusion.segments[arg.index()] != fusion.segments[user.index()];
                }
            }
        }
        fusion
    }

    /// The loop around `block`, if it is compiled whole.
    pub fn native_loop(&self, block: BlockId) -> Option<Loop> {
        self.loops.get(block).copied().flatten()
    }

    /// Whether `block` is the header of a loop that is compiled whole.
    pub fn starts_loop(&self, block: BlockId) -> bool {
        self.native_loop(block).is_some_and(|it| it.header == block)
    }

    /// Whether anything outside its segment uses `value`.
    pub fn is_kept(&self, value: Value) -> bool {
        self.is_kept[value.index()]
    }

    /// The length of the segment that `body` starts with, if it starts with one.
    pub fn segment_length(&self, body: &[Value]) -> Option<usize> {
        let number = self
            .segments
            .get(body.first()?.index())
            .filter(|&&number| number != 0)?;
        Some(
            body.iter()
                .take_while(|value| self.segments[value.index()] == *number)
                .count(),
        )
    }
}

/// Where an instruction goes when its block is reordered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Placement {
    /// Before the segment.
    #[default]
    Scalar,
    /// Into it.
    Fused,
    /// After it.
    Deferred,
}

/// A stretch of a block that is being sorted into the three groups.
#[derive(Default)]
struct Window {
    /// The number that its segment will get.
    number: u32,
    scalar: Vec<Value>,
    fused: Vec<Value>,
    deferred: Vec<Value>,
    last_group: Placement,
    is_deferred: Vec<bool>,
    /// What the deferred instructions may change.
    clobbered: Memories,
}

impl Window {
    fn add(&mut self, group: Placement, value: Value, clobbers: Memories) {
        match group {
            Placement::Scalar => self.scalar.push(value),
            Placement::Fused => self.fused.push(value),
            Placement::Deferred => self.deferred.push(value),
        }
        self.is_deferred[value.index()] = group == Placement::Deferred;
        self.last_group = group;
        self.clobbered = self.clobbered.with(clobbers);
    }

    /// Appends the three groups to `body`, and starts a new stretch.
    fn flush(&mut self, body: &mut Vec<Value>, segments: &mut [u32]) {
        for value in &self.fused {
            segments[value.index()] = self.number;
        }
        for value in &self.deferred {
            self.is_deferred[value.index()] = false;
        }
        body.append(&mut self.scalar);
        body.append(&mut self.fused);
        body.append(&mut self.deferred);
        self.number += 1;
        self.clobbered = Memories::NONE;
    }
}

/// For each block of a loop, whether some path from its header to its latch passes the block by.
pub(super) fn conditional_blocks(function: &Function, cycle: Loop) -> Vec<bool> {
    let mut farthest = cycle.header;
    let is_passed = |id: BlockId| {
        let targets = function.blocks[id]
            .exit
            .edges()
            .iter()
            .map(|edge| edge.target);
        let onward = targets
            .filter(|&target| cycle.contains(target))
            .fold(farthest, usize::max);
        std::mem::replace(&mut farthest, onward) > id
    };
    (cycle.header..=cycle.latch).map(is_passed).collect()
}

/// Says what the code generator can take.
struct FusionJudge<'a> {
    uniformity: &'a Uniformity,
    /// Whether it takes an op with these operands, for those that have been asked about.
    recipes: FxHashMap<(Op, SmallVec<[Operand; 3]>), bool>,
}

impl FusionJudge<'_> {
    fn group(&mut self, function: &Function, value: Value) -> Placement {
        match function[value].kind.effects().movable {
            true if !self.uniformity.is_varying(value) => Placement::Scalar,
            true if self.accepts(function, value) => Placement::Fused,
            _ => Placement::Deferred,
        }
    }

    fn accepts(&mut self, function: &Function, value: Value) -> bool {
        let inst = &function[value];
        match inst.kind {
            Kind::Op(op) if inst.ty != Ty::Long && !function.is_wide(&inst.args) => {
                // Only small constants, such as the size of a bit field, can decide whether there
                // is a recipe.
                let small = |&arg: &Value| function.constant(arg).filter(|&bits| bits <= 32);
                let args = inst.args.iter().map(|arg| {
                    small(arg).map_or(Operand::Words(0), |bits| Operand::Constant(bits as u32))
                });
                *self
                    .recipes
                    .entry((op, args.collect()))
                    .or_insert_with_key(|(op, args)| native::supports(*op, args))
            }
            Kind::Load(access) if !access.volatile && !self.uniformity.is_varying(inst.args[0]) => {
                access.space != Space::Local || function.constant(inst.args[1]) == Some(0)
            }
            _ => false,
        }
    }

    /// Whether an innermost loop has no side effects, and little that would run in vain.
    fn accepts_loop(&mut self, function: &Function, homes: &[BlockId], cycle: Loop) -> bool {
        let blocks = &function.blocks[cycle.header..=cycle.latch];
        let sizes = || {
            blocks
                .iter()
                .map(|block| block.body.len() + block.params.len())
        };
        let in_vain = sizes()
            .zip(conditional_blocks(function, cycle))
            .filter_map(|(size, is_conditional)| is_conditional.then_some(size));
        // Four values that an exit passes on count as one instruction.
        let passed_on = blocks
            .iter()
            .map(|block| block.exit.uses().count())
            .sum::<usize>()
            / 4;
        if sizes().sum::<usize>().max(passed_on) > LONGEST_LOOP
            || in_vain.sum::<usize>() > MOST_IN_VAIN
        {
            return false;
        }
        let uniformity = self.uniformity;
        let accepts = |&value: &Value| match function[value].kind {
            Kind::Part(_) | Kind::Declare(_) | Kind::Bound => true,
            Kind::Load(_) if cycle.contains(homes[function[value].args[0].index()]) => false,
            _ => self.accepts(function, value),
        };
        let has_fit_exit = |block: &hornito_ir::Block| {
            !matches!(block.exit, Exit::Return)
                && block
                    .exit
                    .uses()
                    .all(|value| function[value].ty != Ty::Long)
        };
        // A select on varying lanes cannot make a uniform value.
        let splits = blocks.iter().any(|block| {
            block
                .exit
                .condition()
                .is_some_and(|condition| uniformity.is_varying(condition))
                && block
                    .exit
                    .edges()
                    .iter()
                    .all(|edge| cycle.contains(edge.target))
        });
        let joins_scalars = blocks[1..]
            .iter()
            .flat_map(|block| &block.params)
            .any(|&param| !uniformity.is_varying(param));
        blocks.iter().flat_map(|block| &block.body).all(accepts)
            && blocks.iter().all(has_fit_exit)
            && !(splits && joins_scalars)
    }
}
