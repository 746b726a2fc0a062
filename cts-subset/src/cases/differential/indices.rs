//! The patterns in which the invocations of a random program reach into its memory.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, StorageClass, Word as Id};

use super::access::{Array, CELLS, PUSH_WORDS};
use super::flow::Scope;
use super::program::{Bounded, Generator, Spread};

/// Arithmetic on indices. Bounds saturate, and an index that may be negative has the largest.
impl Generator {
    pub fn constant(&self, value: u32) -> Bounded {
        Bounded {
            id: self.code.number(value),
            most: value,
        }
    }

    pub fn sum(&self, a: Bounded, b: Bounded) -> Bounded {
        Bounded {
            id: self.code.words(Op::IAdd, a.id, b.id),
            most: a.most.saturating_add(b.most),
        }
    }

    fn product(&self, a: Bounded, b: Bounded) -> Bounded {
        Bounded {
            id: self.code.words(Op::IMul, a.id, b.id),
            most: a.most.saturating_mul(b.most),
        }
    }

    pub fn scaled(&self, a: Bounded, factor: u32) -> Bounded {
        self.product(a, self.constant(factor))
    }

    fn quotient(&self, a: Bounded, divisor: u32) -> Bounded {
        Bounded {
            id: self.code.with(Op::UDiv, a.id, divisor),
            most: a.most / divisor,
        }
    }

    pub fn below(&self, word: Id, limit: u32) -> Bounded {
        Bounded {
            id: self.code.with(Op::UMod, word, limit),
            most: limit - 1,
        }
    }

    fn reversed(&self, a: Bounded) -> Bounded {
        Bounded {
            id: self.code.words(Op::ISub, self.code.number(a.most), a.id),
            ..a
        }
    }

    fn either(&self, condition: Id, a: Bounded, b: Bounded) -> Bounded {
        Bounded {
            id: self
                .code
                .op(Op::Select, self.code.word, &[condition, a.id, b.id]),
            most: a.most.max(b.most),
        }
    }

    /// The counter of an enclosing loop, or a constant if there is none with this spread.
    pub fn counter(&self, scope: Scope, spread: Spread) -> Bounded {
        let counters: Vec<_> = scope
            .counters
            .iter()
            .flatten()
            .filter(|counter| counter.spread <= spread)
            .collect();
        if counters.is_empty() {
            self.constant(self.dice.below(9))
        } else {
            self.dice.pick(&counters).value
        }
    }

    /// One of the numbers that count up from an invocation to the next.
    pub fn lane(&self) -> Bounded {
        match self.dice.below(5) {
            0 => self.global_id(0),
            1 => self.local_id(0),
            2 => self.local_index(),
            _ => self.global_index(),
        }
    }

    pub fn push_constant(&self) -> Id {
        self.code.load(
            self.memories.push.variable,
            Some(self.code.number(1 + self.dice.below(PUSH_WORDS - 1))),
        )
    }

    /// The part of an index that differs between the invocations of a workgroup.
    fn pattern(&self, scope: Scope, depth: u32, length: u32) -> Bounded {
        let Self { code, dice, .. } = self;
        let random = |limit| self.below(self.word(scope, Spread::Invocation, depth), limit);
        let lane = self.lane();
        match dice.below(20) {
            0..4 => lane,
            4 | 5 => self.scaled(lane, dice.pick(&[2, 3, 4, 8, 17, 64])),
            // Strides that change between dispatches, and between iterations.
            6 => self.product(
                lane,
                Bounded {
                    id: code.load(self.memories.push.variable, Some(code.number(0))),
                    most: 3,
                },
            ),
            7 => self.product(
                lane,
                self.below(
                    self.quotient(self.counter(scope, Spread::Dispatch), 2).id,
                    3,
                ),
            ),
            // The rows of a tile, and its columns.
            8 => self.sum(
                self.scaled(self.global_id(1), dice.pick(&[16, 33, 128])),
                self.global_id(0),
            ),
            9 => self.sum(
                self.scaled(self.local_id(0), dice.pick(&[0, 8, 17])),
                self.local_id(1),
            ),
            10 => {
                let width = dice.pick(&[2, 4, 5, 8, 16]);
                let rows = self.scaled(self.quotient(lane, width), dice.pick(&[0, 19, 32, 64]));
                self.sum(rows, self.below(lane.id, width))
            }
            11 => self.scaled(
                self.quotient(lane, dice.pick(&[2, 3, 4, 16, 32])),
                dice.pick(&[1, 1, 9, 32]),
            ),
            12 => self.reversed(lane),
            13 => Bounded {
                id: code.with(Op::BitwiseXor, lane.id, dice.pick(&[1, 5, 16])),
                most: lane.most | 31,
            },
            14 => {
                let shifted = code.with(
                    Op::ISub,
                    self.sum(lane, self.counter(scope, Spread::Invocation)).id,
                    3,
                );
                let clamped = code.extended(
                    Glsl::SClamp,
                    code.word,
                    &[shifted, code.number(0), code.number(lane.most)],
                );
                Bounded {
                    id: clamped,
                    ..lane
                }
            }
            15 => Bounded {
                id: code.with(Op::ISub, lane.id, 1 + dice.below(20)),
                most: u32::MAX,
            },
            16 => random(dice.pick(&[4, 16, 32, 256])),
            17 => random(length + length / 8),
            // One invocation is out of line.
            18 => self.either(
                code.test(
                    Op::IEqual,
                    lane.id,
                    self.counter(scope, Spread::Dispatch).id,
                ),
                random(length),
                lane,
            ),
            _ => {
                let condition =
                    self.boolean(scope, dice.pick(&[Spread::Dispatch, Spread::Invocation]), 1);
                self.either(condition, self.pattern(scope, 0, length), lane)
            }
        }
    }

    /// An index into `array`. It stays inside unless robust access defines what happens outside.
    pub fn index(
        &self,
        scope: Scope,
        spread: Spread,
        depth: u32,
        Array {
            variable, length, ..
        }: Array,
    ) -> Id {
        let Self { code, dice, .. } = self;
        let robust = variable.class == StorageClass::StorageBuffer;
        let mut index = match dice.below(6) {
            0 => self.below(self.word(scope, Spread::Dispatch, depth), length),
            1 if robust => self.constant(length - dice.below(self.invocations().min(length))),
            _ => self.constant(dice.pick(&[0, 0, 1, 7])),
        };
        if !dice.one_in(4) {
            index = self.sum(
                index,
                self.scaled(
                    self.counter(scope, spread),
                    dice.pick(&[1, 1, 1, 2, 16, 33]),
                ),
            );
        }
        index = match spread {
            Spread::Invocation if !dice.one_in(8) => {
                self.sum(index, self.pattern(scope, depth, length))
            }
            Spread::Dispatch => index,
            _ => self.sum(
                index,
                self.scaled(self.workgroup_index(), dice.pick(&[1, 5, 32])),
            ),
        };
        match dice.below(if robust { 8 } else { 2 }) {
            0 if index.most >= length => self.below(index.id, length).id,
            1 if index.most >= length => {
                code.extended(Glsl::UMin, code.word, &[index.id, code.number(length - 1)])
            }
            _ => index.id,
        }
    }

    /// The index of one of the invocation's own cells.
    pub fn cell(&self, scope: Scope) -> Id {
        let spread = self
            .dice
            .pick(&[Spread::Dispatch, Spread::Dispatch, Spread::Invocation]);
        let slot = self.below(self.word(scope, spread, 0), CELLS);
        let own = self.global_index();
        let in_rows = |own| self.sum(self.scaled(slot, self.invocations()), own).id;
        match self.memories.cell_layout {
            0 => self.sum(self.scaled(own, CELLS), slot).id,
            1 => in_rows(own),
            2 => in_rows(self.reversed(own)),
            // A prime that is larger than any dispatch permutes it.
            _ => in_rows(self.below(self.scaled(own, 7919).id, self.invocations())),
        }
    }
}
