//! Decides which instructions become machine code, and at which the chunks of a batch must meet.

use hornito_ir::{
    Atomic, Barrier, Call, Hook, Kind, Loop, Probe, Scope, Space, Subgroup, Tree, Ty, Value,
};

use super::Setting;
use crate::recipes;

/// How an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handling {
    /// It does nothing that a chunk could notice.
    Nothing,
    Code,
    /// The chunk stops, until the others that will come to the same place have done so.
    Meeting,
    /// The chunk stops, and the interpreter runs the instruction for all that have stopped there.
    Step {
        is_meeting: bool,
    },
}

impl Handling {
    pub fn is_meeting(self) -> bool {
        matches!(self, Self::Meeting | Self::Step { is_meeting: true })
    }
}

impl Setting<'_> {
    /// Does not depend on shapes. An access whose key turns out to vary is a step as well.
    pub fn handling(&self, value: Value) -> Handling {
        let inst = &self.function[value];
        let step = |is_meeting| Handling::Step { is_meeting };
        let code_or = |is_code: bool, otherwise| if is_code { Handling::Code } else { otherwise };
        let holds_subgroups = self.width.is_multiple_of(self.subgroup_size().max(1));
        let names_variable = || {
            let variables = self.function.context.shared.len() as u64;
            self.function
                .constant(inst.args[0])
                .is_some_and(|key| key < variables)
        };
        match inst.kind {
            _ if self.is_given(value) => Handling::Nothing,
            Kind::Declare(_) | Kind::Bound => Handling::Nothing,
            Kind::Op(op) => {
                let is_wide = self.function.is_wide(&inst.args);
                code_or(recipes::has_lanes(self.target, op, is_wide), step(false))
            }
            Kind::Atomic(Atomic {
                space, size, op, ..
            }) => {
                let is_plain = space == Space::Shared && size == 4 && names_variable();
                // The checker takes an atomic and the probes around it as one event.
                let is_checked = self.function.context.plan.is_some();
                code_or(is_plain && recipes::has_scalar(op, false), step(is_checked))
            }
            Kind::Barrier(Barrier {
                execution,
                ordering,
            }) => {
                let is_meeting = match execution {
                    Scope::Invocation => false,
                    Scope::Subgroup => !holds_subgroups,
                    Scope::Workgroup | Scope::Device => !self.workgroup_has_one_chunk(),
                };
                match ordering.scope == Scope::Device && ordering.semantics != 0 {
                    true => step(is_meeting),
                    false if is_meeting => Handling::Meeting,
                    false => Handling::Nothing,
                }
            }
            Kind::Subgroup(op) => {
                let fits = match op {
                    Subgroup::Reduce(_, cluster) => usize::from(cluster) <= self.width,
                    Subgroup::InclusiveScan(_) | Subgroup::ExclusiveScan(_) => {
                        holds_subgroups && self.subgroup_size() <= 32
                    }
                    Subgroup::Ballot(_) | Subgroup::First | Subgroup::Shuffle => holds_subgroups,
                };
                code_or(fits && inst.ty == Ty::Word, step(true))
            }
            Kind::Call(Call::Ray(_)) => step(false),
            Kind::Call(Call::Product(_)) => code_or(holds_subgroups, step(true)),
            Kind::Call(Call::Probe(Probe::Access(touch))) => step(touch.atomic.is_some()),
            Kind::Call(Call::Probe(Probe::Texel(_, touch))) => step(touch.atomic.is_some()),
            Kind::Call(Call::Probe(Probe::Observe(Hook::Block(_)))) => {
                code_or(self.counted_subgroup().is_some(), step(true))
            }
            Kind::Call(Call::Probe(Probe::Cover(_))) => Handling::Code,
            Kind::Call(Call::Probe(probe)) => step(!probe.is_conditional()),
            Kind::Call(Call::Image(_) | Call::Clock) | Kind::Clear(_) | Kind::BufferSize => {
                step(false)
            }
            // Only a variable pointer picks among shared variables as the shader runs.
            Kind::Load(access) | Kind::Store(access) if access.space == Space::Shared => {
                code_or(names_variable(), step(false))
            }
            Kind::Part(_) => match self.handling(inst.args[0]) {
                Handling::Step { .. } => step(false),
                other => other,
            },
            Kind::Load(_) | Kind::Store(_) => Handling::Code,
            Kind::Const(_) | Kind::Undef | Kind::Input(_) | Kind::Param => Handling::Nothing,
        }
    }

    /// The lanes from one subgroup to the next, if a chunk holds whole ones at that distance.
    pub fn counted_subgroup(&self) -> Option<usize> {
        let stride = self.seating.stride;
        let size = match self.subgroup_size() {
            size if stride < size => stride.next_power_of_two(),
            size => size,
        };
        let is_regular = self.seating.workgroups == 1 || stride.is_multiple_of(size);
        (is_regular && self.width.is_multiple_of(size)).then_some(size)
    }

    /// Whether chunks must also meet at the end of each iteration.
    ///
    /// The runner opens the earliest meeting first. That is the right one as long as no chunk gets
    /// an iteration ahead, which it could by skipping a meeting that others attend.
    pub fn meets_at_latch(&self, cycle: Loop, dominators: &Tree) -> bool {
        (cycle.header..=cycle.latch).any(|id| {
            let is_in_each_iteration = dominators.is_ancestor(id, cycle.latch)
                && self.cfg.loops_around(id).next() == Some(cycle);
            let body = &self.function.blocks[id].body;
            !is_in_each_iteration && body.iter().any(|&it| self.handling(it).is_meeting())
        })
    }
}
