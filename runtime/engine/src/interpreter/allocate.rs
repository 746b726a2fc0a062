//! Assigns registers by linear scan, sharing one between a parameter and its arguments where that
//! saves a move.
//!
//! Blocks run in order and an op writes all lanes of its register, idle ones too. So a value owns
//! its register from its definition to its last use in block order, whichever paths lie between.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hornito_ir::{BlockId, Cfg, Function, Kind, Ty, Uniformity, Value};

use super::mask::Mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Mask,
    Scalar,
    Words,
    Longs,
}

pub(super) const CLASSES: [Class; 4] = [Class::Mask, Class::Scalar, Class::Words, Class::Longs];

impl Class {
    /// The bytes from one register to the next, in a batch of so many lanes.
    pub fn width(self, lanes: usize) -> u64 {
        match self {
            Self::Mask => size_of::<Mask>() as u64,
            Self::Scalar => 8,
            // The extra cache line keeps the same lanes of different registers out of the same
            // cache set.
            Self::Words => 4 * lanes as u64 + 64,
            Self::Longs => 8 * lanes as u64 + 64,
        }
    }

    pub fn varying(ty: Ty) -> Self {
        match ty {
            Ty::Bool => Self::Mask,
            Ty::Long => Self::Longs,
            Ty::Word | Ty::Void => Self::Words,
        }
    }

    pub fn of(function: &Function, uniformity: &Uniformity, value: Value) -> Self {
        if uniformity.is_varying(value) {
            Self::varying(function[value].ty)
        } else {
            Self::Scalar
        }
    }
}

pub(super) struct Allocation {
    /// For each value that a block defines, its register's number within its class.
    pub numbers: Vec<u32>,
    /// The number of registers of each class.
    pub counts: [u32; 4],
}

/// Each instruction and each edge reads at an even position and writes at the next.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    end: u32,
}

/// Whether the moves on an edge must leave other lanes alone, because those may have arrived
/// already.
pub(super) fn is_masked(
    cfg: &Cfg,
    uniformity: &Uniformity,
    edge: (BlockId, usize),
    target: BlockId,
) -> bool {
    let leaves_early = cfg
        .loops_left(edge.0, target)
        .any(|it| uniformity.is_divergent(it.header));
    cfg.loop_at(target).is_none() && (cfg.predecessors[target][0] != edge || leaves_early)
}

pub(super) fn allocate(function: &Function, cfg: &Cfg, uniformity: &Uniformity) -> Allocation {
    let mut groups = Groups::new(function, cfg);
    groups.coalesce(function, cfg, uniformity);
    let mut leaders: Vec<Value> = function
        .blocks
        .iter()
        .flat_map(|block| block.params.iter().chain(&block.body))
        .copied()
        .collect();
    let members = leaders.clone();
    leaders
        .retain(|&value| function[value].ty != Ty::Void && groups.leaders[value.index()] == value);
    leaders.sort_by_key(|value| groups.intervals[value.index()].start);

    let mut allocation = Allocation {
        numbers: vec![0; function.value_count()],
        counts: [0; 4],
    };
    let mut free: [Vec<u32>; 4] = Default::default();
    let mut taken: BinaryHeap<Reverse<(u32, usize, u32)>> = BinaryHeap::new();
    for value in leaders {
        let (interval, class) = (
            groups.intervals[value.index()],
            Class::of(function, uniformity, value) as usize,
        );
        while let Some(&Reverse((_, class, number))) =
            taken.peek().filter(|next| next.0.0 < interval.start)
        {
            free[class].push(number);
            taken.pop();
        }
        let number = free[class].pop().unwrap_or_else(|| {
            allocation.counts[class] += 1;
            allocation.counts[class] - 1
        });
        allocation.numbers[value.index()] = number;
        taken.push(Reverse((interval.end, class, number)));
    }
    for value in members {
        allocation.numbers[value.index()] = allocation.numbers[groups.leader(value).index()];
    }
    allocation
}

/// Sets of values that share a register. A set's interval is kept with its leader.
struct Groups {
    leaders: Vec<Value>,
    intervals: Vec<Interval>,
    /// For each block, the position of its start and of its first edge.
    positions: Vec<(u32, u32)>,
}

impl Groups {
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut next = 0;
        let positions = function.blocks.iter().map(|block| {
            let (start, exit) = (next, next + 2 * block.body.len() as u32);
            next = exit + 4;
            (start, exit)
        });
        let intervals = vec![Interval { start: 0, end: 0 }; function.value_count()];
        let mut groups = Self {
            leaders: function.values().collect(),
            intervals,
            positions: positions.collect(),
        };
        let homes = function.homes();
        for (id, block) in function.blocks.iter().enumerate() {
            let (start, exit) = groups.positions[id];
            for &param in &block.params {
                // Invocations that leave a loop early wait in the register while the others go
                // round again.
                let first = cfg.predecessors[id][0];
                let outermost = cfg.loops_left(first.0, id).last();
                let written =
                    outermost.map_or(groups.edge(first) + 1, |it| groups.positions[it.header].0);
                groups.intervals[param.index()] = Interval {
                    start: written,
                    end: start,
                };
            }
            let read = |groups: &mut Self, value: Value, position: u32| {
                let home = homes[value.index()];
                let end = match cfg.loops_left(id, home).last() {
                    _ if home == 0 && id > 0 => u32::MAX,
                    Some(it) => groups.edge((it.latch, 0)) + 1,
                    None => position,
                };
                groups.intervals[value.index()].end = groups.intervals[value.index()].end.max(end);
            };
            for (&value, position) in block.body.iter().zip((start..).step_by(2)) {
                let inst = &function[value];
                let is_part = matches!(inst.kind, Kind::Part(_));
                let written = if is_part {
                    groups.intervals[inst.args[0].index()].start
                } else {
                    position + 1
                };
                groups.intervals[value.index()] = Interval {
                    start: written,
                    end: written,
                };
                // Only an op is sure to read each lane before it writes that lane.
                let last_read = position + u32::from(!matches!(inst.kind, Kind::Op(_)));
                inst.args
                    .iter()
                    .for_each(|&arg| read(&mut groups, arg, last_read));
            }
            block
                .exit
                .condition()
                .into_iter()
                .for_each(|condition| read(&mut groups, condition, exit));
            for (edge, position) in block.exit.edges().iter().zip([exit, exit + 2]) {
                edge.args
                    .iter()
                    .for_each(|&arg| read(&mut groups, arg, position));
            }
        }
        groups
    }

    fn edge(&self, (source, number): (BlockId, usize)) -> u32 {
        self.positions[source].1 + 2 * number as u32
    }

    fn leader(&mut self, mut value: Value) -> Value {
        while self.leaders[value.index()] != value {
            self.leaders[value.index()] = self.leaders[self.leaders[value.index()].index()];
            value = self.leaders[value.index()];
        }
        value
    }

    fn coalesce(&mut self, function: &Function, cfg: &Cfg, uniformity: &Uniformity) {
        for (id, block) in function.blocks.iter().enumerate() {
            for (number, edge) in block.exit.edges().iter().enumerate() {
                let (position, incoming) =
                    (self.edge((id, number)), &cfg.predecessors[edge.target]);
                let is_first =
                    incoming[0] == (id, number) && cfg.loops_left(id, edge.target).next().is_none();
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let is_alike = !function[arg].kind.is_floating()
                        && Class::of(function, uniformity, arg)
                            == Class::of(function, uniformity, param);
                    let (param, arg) = (self.leader(param), self.leader(arg));
                    let (own, other) = (self.intervals[param.index()], self.intervals[arg.index()]);
                    let shares = match incoming.get(1) {
                        // The next iteration's value is made after the last use of this one's.
                        _ if edge.target <= id => own.end < other.start,
                        _ if cfg.loop_at(edge.target).is_some() => other.end <= position,
                        // Until the second edge writes the parameter, it is only a copy of the
                        // first's argument.
                        Some(&second) => is_first && other.end <= self.edge(second),
                        None => false,
                    };
                    let mut merged = own;
                    if is_alike && shares {
                        self.leaders[arg.index()] = param;
                        merged = Interval {
                            start: own.start.min(other.start),
                            end: own.end.max(other.end),
                        };
                    }
                    self.intervals[param.index()] = Interval {
                        end: merged.end.max(position + 1),
                        ..merged
                    };
                }
            }
        }
    }
}
