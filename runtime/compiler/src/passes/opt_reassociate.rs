//! Rewrites each offset as `((varying << shift) + uniform) + constant`.
//!
//! The uniform part is then computed once for the batch, the varying part is often the same in
//! every iteration of a loop, and accesses that differ only in the constant can be seen to be
//! neighbours. Offsets wrap at 32 bits, so the rewriting is exact.

use hornito_ir::{Builder, Function, Inst, Kind, Op, Uniformity, Value, build};
use rustc_hash::FxHashMap;

use super::rewrite::{copy, rewrite};

/// How far into an offset's expression to look.
const DEPTH: u32 = 24;
/// How many of its values to look at. Any number of accesses may share a large expression.
const BREADTH: usize = 96;

pub(super) fn run(function: &mut Function, uniformity: &Uniformity) {
    let old = function.clone();
    let mut splitter = Splitter {
        varying: FxHashMap::default(),
        sums: FxHashMap::default(),
    };
    rewrite(function, &[], |b, value, inst| {
        for (&new, &arg) in inst.args.iter().zip(&old[value].args) {
            splitter
                .varying
                .entry(new)
                .or_insert(uniformity.is_varying(arg));
        }
        if !matches!(inst.kind, Kind::Load(_) | Kind::Store(_)) {
            return copy(b, value, inst);
        }
        // What was built for another access need not be available here.
        splitter.sums.clear();
        let mut args = inst.args.clone();
        args[1] = splitter.split(b, args[1], DEPTH).total(b);
        copy(b, value, &Inst { args, ..*inst })
    });
}

/// `varying * scale + uniform + constant`.
#[derive(Clone, Copy)]
struct OffsetSum {
    varying: Value,
    /// The factor of `varying`, kept aside so that terms with the same factor are multiplied once.
    scale: u32,
    uniform: Value,
    constant: u32,
}

impl OffsetSum {
    fn scaled(self, b: &mut Builder) -> Value {
        build!(b, IMul({ self.varying }, { b.word(self.scale) }))
    }

    fn total(self, b: &mut Builder) -> Value {
        build!(
            b,
            IAdd(IAdd({ self.scaled(b) }, { self.uniform }), {
                b.word(self.constant)
            })
        )
    }

    fn times(self, b: &mut Builder, factor: u32) -> Self {
        let uniform = build!(b, IMul({ self.uniform }, { b.word(factor) }));
        Self {
            scale: self.scale.wrapping_mul(factor),
            uniform,
            constant: self.constant.wrapping_mul(factor),
            ..self
        }
    }

    /// `op` is an addition or a subtraction.
    fn combine(self, b: &mut Builder, op: Op, other: Self) -> Self {
        let is_absent = |sum: Self| b.function.constant(sum.varying) == Some(0);
        let (varying, scale) = if is_absent(other) {
            (self.varying, self.scale)
        } else if is_absent(self) && op == Op::IAdd {
            (other.varying, other.scale)
        } else {
            let shift = (self.scale | other.scale).trailing_zeros().min(31);
            let terms = [self, other].map(|sum| {
                Self {
                    scale: sum.scale >> shift,
                    ..sum
                }
                .scaled(b)
            });
            (b.op(op, &terms), 1 << shift)
        };
        let constant = op.evaluate(false, [self.constant.into(), other.constant.into(), 0]) as u32;
        Self {
            varying,
            scale,
            uniform: b.op(op, &[self.uniform, other.uniform]),
            constant,
        }
    }
}

struct Splitter {
    /// What is known of the new function's values. It only guides the split: any answer gives the
    /// right offset.
    varying: FxHashMap<Value, bool>,
    sums: FxHashMap<Value, OffsetSum>,
}

impl Splitter {
    fn is_varying(&self, b: &Builder, value: Value, depth: u32) -> bool {
        let inst = &b.function[value];
        match (self.varying.get(&value), inst.kind) {
            (_, Kind::Const(_)) => false,
            (Some(&known), _) => known,
            (None, Kind::Op(_)) if depth > 0 => inst
                .args
                .iter()
                .any(|&arg| self.is_varying(b, arg, depth - 1)),
            _ => true,
        }
    }

    fn split(&mut self, b: &mut Builder, value: Value, depth: u32) -> OffsetSum {
        if let Some(&sum) = self.sums.get(&value) {
            return sum;
        }
        let zero = b.word(0);
        let depth = if self.sums.len() < BREADTH { depth } else { 0 };
        let nothing = OffsetSum {
            varying: zero,
            scale: 1,
            uniform: zero,
            constant: 0,
        };
        let inst = b.function[value].clone();
        let is_varying = self.is_varying(b, value, 3);
        let constant = inst
            .args
            .get(1)
            .and_then(|&arg| b.function.constant(arg))
            .map(|bits| bits as u32);
        let sum = match (inst.kind, &inst.args[..], constant) {
            (Kind::Const(bits), ..) => OffsetSum {
                constant: bits as u32,
                ..nothing
            },
            (Kind::Op(op @ (Op::IAdd | Op::ISub)), &[x, y], _) if depth > 0 => {
                let x = self.split(b, x, depth - 1);
                let y = self.split(b, y, depth - 1);
                x.combine(b, op, y)
            }
            (Kind::Op(Op::IMul), &[x, _], Some(factor)) if depth > 0 => {
                self.split(b, x, depth - 1).times(b, factor)
            }
            (Kind::Op(Op::Shl), &[x, _], Some(count)) if depth > 0 => self
                .split(b, x, depth - 1)
                .times(b, 1u32.wrapping_shl(count)),
            (Kind::Op(Op::IMul), &[x, y], _)
                if depth > 0 && self.is_varying(b, x, 3) != self.is_varying(b, y, 3) =>
            {
                let (x, factor) = if self.is_varying(b, x, 3) {
                    (x, y)
                } else {
                    (y, x)
                };
                let x = self.split(b, x, depth - 1);
                let uniform = build!(b, IMul(IAdd({ x.uniform }, { b.word(x.constant) }), factor));
                OffsetSum {
                    varying: build!(b, IMul({ x.varying }, factor)),
                    scale: x.scale,
                    uniform,
                    constant: 0,
                }
            }
            _ if is_varying => OffsetSum {
                varying: value,
                ..nothing
            },
            _ => OffsetSum {
                uniform: value,
                ..nothing
            },
        };
        self.sums.insert(value, sum);
        sum
    }
}
