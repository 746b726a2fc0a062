//! Finds the loops and the runs of instructions that the native tier could compile.

use hornito_codegen as native;
use hornito_codegen::Operand;
use hornito_ir::{
    BlockId, Cfg, Exit, Function, Kind, Loop, Memories, Op, Space, Ty, Uniformity, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most instructions in a loop, and the most that not every iteration needs but all would run.
const LONGEST_LOOP: (usize, usize) = (600, 64);
/// The most instructions in a segment. The code for more would not fit the processor's cache of
/// decoded ones.
const LONGEST: usize = 200;
/// The most instructions that are put off to make a segment longer. Their operands stay live
/// meanwhile.
const MOST_DEFERRED: usize = 16;

/// Which loops are compiled whole, and which instructions outside them form segments.
#[derive(Default)]
pub(super) struct Fusion {
    /// For each block, that loop around it.
    loops: Vec<Option<Loop>>,
    /// For each value, the number of its segment, from 1. Empty if there is no native tier.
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
        let (mut judge, homes) = (
            Judge {
                uniformity,
                recipes: FxHashMap::default(),
            },
            function.homes(),
        );
        let cfg = Cfg::new(function);
        let loops: Vec<Loop> = cfg.loops().collect();
        for (number, &it) in loops.iter().enumerate() {
            let is_innermost = loops
                .get(number + 1)
                .is_none_or(|next| !it.contains(next.header));
            if is_innermost && judge.accepts_loop(function, &homes, it) {
                fusion.loops[it.header..=it.latch].fill(Some(it));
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
                let (inst, effects) = (&function[value], function[value].kind.effects());
                let is_part = matches!(inst.kind, Kind::Part(_));
                let group = if is_part {
                    window.last_group
                } else {
                    judge.group(function, value)
                };
                let is_blocked = inst.args.iter().any(|arg| window.is_deferred[arg.index()])
                    || window.clobbered.overlaps(effects.reads);
                let is_full = window.groups[FUSED].len() >= LONGEST
                    || window.groups[DEFERRED].len() >= MOST_DEFERRED;
                if !is_part && (is_full || (is_blocked && group != DEFERRED)) {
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
    pub(crate) fn native_loop(&self, block: BlockId) -> Option<Loop> {
        self.loops.get(block).copied().flatten()
    }

    pub fn is_kept(&self, value: Value) -> bool {
        self.is_kept[value.index()]
    }

    /// The length of the segment that `body` starts with, if it starts with one.
    pub(crate) fn segment_length(&self, body: &[Value]) -> Option<usize> {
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
        self.groups[FUSED]
            .iter()
            .for_each(|value| segments[value.index()] = self.number);
        self.groups[DEFERRED]
            .iter()
            .for_each(|value| self.is_deferred[value.index()] = false);
        self.groups.iter_mut().for_each(|group| body.append(group));
        (self.number, self.clobbered) = (self.number + 1, Memories::NONE);
    }
}

/// For each block of a loop, whether some path from its header to its latch passes the block by.
pub(super) fn conditional_blocks(function: &Function, it: Loop) -> Vec<bool> {
    let mut farthest = it.header;
    let is_passed = |id: BlockId| {
        let targets = function.blocks[id]
            .exit
            .edges()
            .iter()
            .map(|edge| edge.target);
        let onward = targets
            .filter(|&target| it.contains(target))
            .fold(farthest, usize::max);
        std::mem::replace(&mut farthest, onward) > id
    };
    (it.header..=it.latch).map(is_passed).collect()
}

struct Judge<'a> {
    uniformity: &'a Uniformity,
    recipes: FxHashMap<(Op, SmallVec<[Operand; 3]>), bool>,
}

impl Judge<'_> {
    fn group(&mut self, function: &Function, value: Value) -> usize {
        match function[value].kind.effects().movable {
            true if !self.uniformity.is_varying(value) => SCALAR,
            true if self.accepts(function, value) => FUSED,
            _ => DEFERRED,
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
                    small(arg).map_or(Operand::Words(0), |it| Operand::Constant(it as u32))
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
    fn accepts_loop(&mut self, function: &Function, homes: &[BlockId], it: Loop) -> bool {
        let blocks = &function.blocks[it.header..=it.latch];
        let sizes = || {
            blocks
                .iter()
                .map(|block| block.body.len() + block.params.len())
        };
        let in_vain = sizes()
            .zip(conditional_blocks(function, it))
            .filter(|it| it.1)
            .map(|it| it.0);
        let passed_on = blocks
            .iter()
            .map(|block| block.exit.uses().count())
            .sum::<usize>()
            / 4;
        if sizes().sum::<usize>().max(passed_on) > LONGEST_LOOP.0
            || in_vain.sum::<usize>() > LONGEST_LOOP.1
        {
            return false;
        }
        let uniformity = self.uniformity;
        let accepts = |&value: &Value| match function[value].kind {
            Kind::Part(_) | Kind::Declare(_) | Kind::Bound => true,
            Kind::Load(_) if it.contains(homes[function[value].args[0].index()]) => false,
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
                    .all(|edge| it.contains(edge.target))
        });
        let joins_scalars = blocks[1..]
            .iter()
            .flat_map(|block| &block.params)
            .any(|&it| !uniformity.is_varying(it));
        blocks.iter().flat_map(|block| &block.body).all(accepts)
            && blocks.iter().all(has_fit_exit)
            && !(splits && joins_scalars)
    }
}
