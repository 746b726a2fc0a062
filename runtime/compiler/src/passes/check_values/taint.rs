//! Finds, before the shader runs, the values that may be undefined, and which bits of them.
//!
//! Most values are either wholly defined or wholly undefined, or have the same undefined bits each
//! time. Knowing that saves computing a mask for them.

use hornito_base::options::Kind as Check;
use hornito_ir::{BlockId, Call, Kind, Op, Probe, Space, Subgroup, Ty, Value, sweep};

use super::Instrumenter;
use super::flow::{Flow, KeptBits, Route};
use super::memory::whole_bytes;

/// Which bits of a value are undefined, whenever any is.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct UndefinedBits {
    /// Each of these is.
    pub(crate) certain: u64,
    /// None but these is.
    pub(crate) possible: u64,
}

impl UndefinedBits {
    fn exactly(mask: u64) -> Self {
        Self {
            certain: mask,
            possible: mask,
        }
    }

    fn any_of(mask: u64) -> Self {
        Self {
            certain: 0,
            possible: mask,
        }
    }

    /// Whether it takes a mask at run time to know them.
    pub(crate) fn vary(self) -> bool {
        self.certain != self.possible
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self {
            certain: change(self.certain),
            possible: change(self.possible),
        }
    }
}

/// Where a value's undefined bits may have been last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// In no memory.
    Operation,
    /// In shared memory, or in a local variable that has not become values.
    Variable,
    Buffer,
}

/// What is known of a value that may be undefined.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Taint {
    pub bits: UndefinedBits,
    pub source: Source,
    /// Its origin may be [`Origin::UNWRITTEN`](hornito_ir::Origin::UNWRITTEN).
    pub may_be_unwritten: bool,
    /// It holds several fields, of which some may be defined while others are not.
    pub(crate) is_pack: bool,
}

impl Taint {
    fn whole(ty: Ty) -> Self {
        Self {
            bits: UndefinedBits::exactly(ty.ones()),
            source: Source::Operation,
            may_be_unwritten: false,
            is_pack: false,
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            bits: UndefinedBits {
                certain: self.bits.certain & other.bits.certain,
                possible: self.bits.possible | other.bits.possible,
            },
            source: self.source.max(other.source),
            may_be_unwritten: self.may_be_unwritten || other.may_be_unwritten,
            is_pack: self.is_pack || other.is_pack,
        }
    }

    /// The same value, after an op that makes all of `mask` undefined if any bit was.
    fn spread(self, mask: u64) -> Self {
        Self {
            bits: UndefinedBits::exactly(mask),
            may_be_unwritten: self.may_be_unwritten,
            ..Self::whole(Ty::Word)
        }
    }
}

fn joined(taints: impl IntoIterator<Item = Option<Taint>>) -> Option<Taint> {
    taints.into_iter().flatten().reduce(Taint::join)
}

/// What one flow gives a result.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(crate) taint: Taint,
    /// The operand may be undefined and yet leave the result defined.
    pub(crate) may_vanish: bool,
}

impl Instrumenter<'_> {
    pub(super) fn find_taints(&mut self) {
        for value in self.function.values() {
            if self.function[value].kind == Kind::Undef && self.checks.has(Check::Uninitialized) {
                let taint = Taint {
                    may_be_unwritten: true,
                    ..Taint::whole(self.function[value].ty)
                };
                self.taints[value.index()].set(Some(taint));
            }
        }
        // A pack that is stored changes what the loads of its variable may give.
        loop {
            sweep(self.function, |id, must_settle| {
                self.taint_block(id, must_settle)
            });
            if !self.find_homes_of_packs() {
                return;
            }
        }
    }

    /// Gives the header of a loop, if the block's back edge has changed the taints there.
    fn taint_block(&self, id: BlockId, must_settle: bool) -> Option<BlockId> {
        for &value in &self.function.blocks[id].body {
            self.taints[value.index()].set(joined([self.taint(value), self.taint_of(value)]));
        }
        let mut again = None;
        for edge in self.function.blocks[id].exit.edges() {
            let choice = joined(
                self.choices
                    .of_edge(id, edge.target)
                    .map(|condition| self.taint(condition)),
            );
            let is_back_edge = edge.target <= id;
            for (&param, &arg) in self.function.blocks[edge.target]
                .params
                .iter()
                .zip(&edge.args)
            {
                let ty = self.function[param].ty;
                let old = self.taint(param);
                let mut new = joined([old, self.taint(arg), choice.map(|it| it.spread(ty.ones()))]);
                if is_back_edge && must_settle {
                    new = joined([new, Some(self.most_cautious(ty))]);
                }
                if is_back_edge && new != old {
                    again = Some(edge.target);
                    // A loop that shifts the value would otherwise be gone through once for each
                    // bit.
                    if let (Some(old), Some(new)) = (old, &mut new)
                        && old.bits.vary()
                        && old.bits != new.bits
                    {
                        new.bits = UndefinedBits::any_of(ty.ones());
                    }
                }
                self.taints[param.index()].set(new);
            }
        }
        again
    }

    fn most_cautious(&self, ty: Ty) -> Taint {
        let bits = if ty == Ty::Bool {
            UndefinedBits::exactly(ty.ones())
        } else {
            UndefinedBits::any_of(ty.ones())
        };
        let may_be_unwritten = self.checks.has(Check::Uninitialized);
        Taint {
            bits,
            source: Source::Buffer,
            may_be_unwritten,
            is_pack: ty == Ty::Word,
        }
    }

    fn taint_of(&self, value: Value) -> Option<Taint> {
        let inst = &self.function[value];
        let whole = Taint::whole(inst.ty);
        let spread = |operands: &[Value]| {
            joined(operands.iter().map(|&operand| self.taint(operand)))
                .map(|it| it.spread(inst.ty.ones()))
        };
        match inst.kind {
            Kind::Op(op) => {
                let taint = joined(
                    self.flows(value, op)
                        .into_iter()
                        .map(|flow| Some(self.share(value, flow)?.taint)),
                )?;
                let may_spare_a_byte = whole_bytes(!taint.bits.certain & self.possible(value)) != 0;
                let is_pack = taint.is_pack || self.joins_fields(value, op);
                Some(Taint {
                    is_pack: is_pack && may_spare_a_byte && inst.ty == Ty::Word,
                    ..taint
                })
            }
            Kind::Call(Call::Probe(Probe::Read)) => Some(Taint {
                may_be_unwritten: false,
                ..self.taint(inst.args[0])?
            }),
            Kind::Call(Call::Probe(Probe::Result)) => joined([
                self.taint(inst.args[0]),
                spread(&inst.args[1..]),
                Some(whole),
            ]),
            Kind::Subgroup(Subgroup::Shuffle) => {
                let of_inactive = self.checks.has(Check::UndefinedOperation).then_some(whole);
                joined([
                    self.taint(inst.args[0]),
                    spread(&inst.args[1..]),
                    of_inactive,
                ])
            }
            Kind::Load(access) => self.loaded(value, access.space),
            Kind::Atomic(atomic) => self.loaded(value, atomic.space),
            Kind::Call(Call::Image(_)) => self.checks.follows_buffers().then_some(whole),
            Kind::Subgroup(_) | Kind::Call(Call::Product(_)) | Kind::Part(_) => spread(&inst.args),
            _ => None,
        }
    }

    fn loaded(&self, load: Value, space: Space) -> Option<Taint> {
        let is_local = space == Space::Local;
        let may_be_undefined = if is_local {
            self.variables.key_for(self.function, load).is_some()
        } else {
            self.may_be_undefined(space)
        };
        let is_pack = self.may_load_pack(load);
        let mask = self.possible(load);
        may_be_undefined.then_some(Taint {
            bits: if is_pack {
                UndefinedBits::any_of(mask)
            } else {
                UndefinedBits::exactly(mask)
            },
            source: if matches!(space, Space::Storage | Space::Address) {
                Source::Buffer
            } else {
                Source::Variable
            },
            may_be_unwritten: is_local,
            is_pack,
        })
    }

    /// What `flow` gives `value`, unless that is always nothing.
    pub(super) fn share(&self, value: Value, flow: Flow) -> Option<Share> {
        let taint = self.taint(flow.operand)?;
        let spread = |may_vanish| Share {
            taint: taint.spread(self.possible(value)),
            may_vanish,
        };
        let kept = |bits| Share {
            taint: Taint { bits, ..taint },
            may_vanish: false,
        };
        let filtered = |bits: UndefinedBits| Share {
            may_vanish: bits.certain == 0,
            ..kept(bits)
        };
        let share = match flow.path {
            Route::Spread => spread(false),
            Route::SpreadLowHalf if taint.bits.possible & 0xffff == 0 => return None,
            Route::SpreadLowHalf => spread(taint.bits.certain & 0xffff == 0),
            Route::SpreadUnlessDecided(_) => spread(true),
            Route::InPlace | Route::LowHalf => kept(taint.bits),
            Route::HighHalf => kept(taint.bits.map(|mask| mask << 32)),
            Route::Carried => {
                let ones = self.function[value].ty.ones();
                let carried = |mask: u64| (mask | mask.wrapping_neg()) & ones;
                // Whichever bit is undefined, it carries into those above the highest that can be.
                let highest = 1 << taint.bits.possible.ilog2();
                let bits = UndefinedBits {
                    certain: taint.bits.certain | highest,
                    ..taint.bits
                }
                .map(carried);
                Share {
                    taint: Taint {
                        bits,
                        is_pack: false,
                        ..taint
                    },
                    may_vanish: false,
                }
            }
            Route::Moved(op) => match self.moved(value, op, taint.bits) {
                Some(bits) => filtered(bits),
                // No shift to the left drops the lowest bit.
                None => Share {
                    may_vanish: op != Op::Shl || taint.bits.certain & 1 == 0,
                    ..kept(UndefinedBits::any_of(self.function[value].ty.ones()))
                },
            },
            Route::Masked(mask) => match self.known_mask(mask) {
                Some(staying) => filtered(taint.bits.map(|bits| bits & staying)),
                None => filtered(UndefinedBits::any_of(taint.bits.possible)),
            },
        };
        (share.taint.bits.possible != 0).then_some(share)
    }

    /// Where `op` moves `bits`, unless that depends on the run.
    fn moved(&self, value: Value, op: Op, bits: UndefinedBits) -> Option<UndefinedBits> {
        let args = &self.function[value].args;
        let count = |position: usize| {
            args.get(position)
                .map_or(Some(0), |&count| self.known(count))
        };
        let counts = [count(1)?, count(2)?];
        Some(
            bits.map(|mask| op.evaluate(self.function.is_wide(args), [mask, counts[0], counts[1]])),
        )
    }

    /// The bits that a mask lets stay, unless that depends on the run.
    fn known_mask(&self, mask: KeptBits) -> Option<u64> {
        let bits = self.known(mask.value)?;
        let staying = if mask.is_inverted { !bits } else { bits };
        Some(if mask.is_by_bytes {
            whole_bytes(staying)
        } else {
            staying
        })
    }
}
