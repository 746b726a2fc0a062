//! Emits the shadows of ops, and of the marks that earlier passes have left.

use hornito_ir::{Kind, Op, Origin, Value, Values, build};

use super::flow::{Flow, KeptBits, Route};
use super::taint::Share;
use super::{Instrumenter, Shadow};

impl Instrumenter<'_> {
    pub(super) fn operation(&mut self, value: Value, op: Op) -> Option<Shadow> {
        if let (Op::Select | Op::BoolSelect, &[condition, yes, no]) =
            (op, &self.function[value].args[..])
        {
            return Some(self.select(value, condition, yes, no));
        }
        let mut origins = Values::new();
        let mut masks = Values::new();
        for flow in self.flows(value, op) {
            let Some(share) = self.share(value, flow) else {
                continue;
            };
            let origin = self.surviving_origin(value, flow, share);
            origins.push(origin);
            if self.has_varying_bits(value) {
                masks.push(match share.taint.bits {
                    bits if bits.vary() => self.passed_bits(value, flow),
                    bits => self.mask_if_undefined(origin, self.function[value].ty, bits.possible),
                });
            }
        }
        Some(Shadow {
            origin: self.combined(Op::UMax, origins)?,
            bits: self.combined(Op::Or, masks),
        })
    }

    fn select(&mut self, value: Value, condition: Value, yes: Value, no: Value) -> Shadow {
        let chosen = Shadow {
            origin: build!(
                self,
                Select(condition, { self.origin(yes) }, { self.origin(no) })
            ),
            bits: self.has_varying_bits(value).then(|| {
                build!(
                    self,
                    Select(condition, { self.undefined_bits(yes) }, {
                        self.undefined_bits(no)
                    })
                )
            }),
        };
        let of_condition = self.origin(condition);
        self.spoiled(chosen, of_condition)
    }

    /// The origin of a flow's operand, in the invocations where any of its undefined bits reaches
    /// `value`.
    fn surviving_origin(&mut self, value: Value, flow: Flow, share: Share) -> Value {
        let origin = self.origin(flow.operand);
        if !share.may_vanish {
            return origin;
        }
        let vanishes = match flow.path {
            Route::SpreadUnlessDecided(other) => {
                build!(
                    self,
                    BoolAnd(
                        { self.decides(value, other) },
                        IEqual({ self.origin(other) }, 0)
                    )
                )
            }
            Route::SpreadLowHalf => build!(
                self,
                IEqual(And({ self.undefined_bits(flow.operand) }, 0xffff), 0)
            ),
            _ => {
                let bits = self.passed_bits(value, flow);
                self.is_zero(bits)
            }
        };
        build!(self, Select(vanishes, 0, origin))
    }

    /// Whether `operand` has the value that makes the other operand of `value` irrelevant.
    fn decides(&mut self, value: Value, operand: Value) -> Value {
        match self.function[value].kind {
            Kind::Op(Op::BoolOr) => operand,
            Kind::Op(Op::BoolAnd) => build!(self, BoolXor(operand, { self.ones_like(operand) })),
            _ => self.is_zero(operand),
        }
    }

    /// The undefined bits that a flow gives `value`.
    fn passed_bits(&mut self, value: Value, flow: Flow) -> Value {
        let bits = self.undefined_bits(flow.operand);
        match flow.path {
            Route::Spread | Route::SpreadLowHalf | Route::SpreadUnlessDecided(_) => {
                unreachable!("the bits that an op spreads to do not vary")
            }
            Route::InPlace => bits,
            Route::Carried => build!(
                self,
                Or(
                    bits,
                    ISub({ self.constant(self.function[bits].ty, 0) }, bits)
                )
            ),
            Route::Moved(op) => {
                let mut args = self.function[value].args.clone();
                args[0] = bits;
                self.op(op, &args)
            }
            Route::LowHalf => build!(self, Pack(bits, 0)),
            Route::HighHalf => build!(self, Pack(0, bits)),
            Route::Masked(mask) => build!(self, And(bits, { self.staying_bits(mask) })),
        }
    }

    /// A bit stays unless the mask is defined there, and says otherwise.
    fn staying_bits(&mut self, mask: KeptBits) -> Value {
        let mut staying = mask.value;
        if mask.is_inverted {
            staying = build!(self, Xor(staying, { self.ones_like(staying) }));
        }
        if mask.is_by_bytes {
            staying = self.whole_bytes(staying);
        }
        build!(self, Or(staying, { self.undefined_bits(mask.value) }))
    }

    /// The read of a local variable becomes the origin of what was never written.
    pub(super) fn read(&mut self, value: Value) -> Option<Shadow> {
        let read = self.function[value].args[0];
        let mut origin = self.shadow_of(read)?.origin;
        if self.taint(read)?.may_be_unwritten {
            let is_unwritten = build!(self, IEqual(origin, { self.word(Origin::UNWRITTEN.0) }));
            origin = build!(self, Select(is_unwritten, { self.here() }, origin));
        }
        Some(Shadow {
            origin,
            bits: self
                .has_varying_bits(value)
                .then(|| self.undefined_bits(read)),
        })
    }

    /// The result of an instruction that is undefined under a condition.
    pub(super) fn result(&mut self, value: Value) -> Shadow {
        let [result, is_undefined] = [0, 1].map(|position| self.function[value].args[position]);
        let own = build!(self, Select(is_undefined, { self.here() }, 0));
        // An operation on undefined operands is not to blame for what they happen to be.
        let origin = match self.merged(&[result, is_undefined]) {
            Some(older) => build!(self, Select(IEqual(older, 0), own, older)),
            None => own,
        };
        let bits = self.has_varying_bits(value).then(|| {
            let cause = build!(self, UMax(own, { self.origin(is_undefined) }));
            let all = self.mask_if_undefined(cause, self.function[value].ty, u64::MAX);
            build!(self, Or(all, { self.undefined_bits(result) }))
        });
        Shadow { origin, bits }
    }

    fn is_zero(&mut self, value: Value) -> Value {
        build!(
            self,
            IEqual(value, { self.constant(self.function[value].ty, 0) })
        )
    }

    fn ones_like(&mut self, value: Value) -> Value {
        self.constant(self.function[value].ty, u64::MAX)
    }
}
