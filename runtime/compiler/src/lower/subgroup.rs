//! Subgroup instructions, built from ballots, shuffles and scans.
//!
//! A subgroup is a run of consecutive lanes.

use hornito_base::{Result, invalid, unsupported};
use hornito_ir as ir;
use hornito_ir::{Builder, Kind, Subgroup, Ty, Value, Values, build};
use hornito_spirv::{Id, Instruction, Op};
use rspirv::spirv::GroupOperation;

use super::builtin::{everyone, lane};
use super::number::{Number, Sign, reduce};
use super::{Handler, Lowering};

/// The invocations in a quad.
pub(super) const QUAD: u32 = 4;

/// The bits of an invocation's id that its quad shares, in the largest subgroup.
const QUAD_START: u32 = 0x7c;

pub(super) fn handler(op: Op) -> Option<Handler> {
    use Sign::{Signed, Unsigned};
    Some(match op {
        Op::GroupNonUniformElect => |l, i| {
            let is_first = build!(
                l.b,
                IEqual({ first(&mut l.b) }, { invocation_id(&mut l.b) })
            );
            l.define_numbers(i, [is_first])
        },
        Op::GroupNonUniformAny | Op::SubgroupAnyKHR => |l, i| {
            let predicate = l.scalar(unscoped(i).operand(0))?;
            let result = any(&mut l.b, predicate);
            l.define_numbers(i, [result])
        },
        Op::GroupNonUniformAll | Op::SubgroupAllKHR => |l, i| {
            let predicate = l.scalar(unscoped(i).operand(0))?;
            l.define_all(i, predicate)
        },
        Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => |l, i| l.all_equal(unscoped(i)),
        Op::GroupNonUniformQuadAllKHR => |l, i| l.quad_vote(i, ir::Op::And),
        Op::GroupNonUniformQuadAnyKHR => |l, i| l.quad_vote(i, ir::Op::Or),

        Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => |l, i| {
            let source = first(&mut l.b);
            l.define_shuffle(i, source)
        },
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::SubgroupReadInvocationKHR => |l, i| l.shuffle(i, |_, _, source| source),
        Op::GroupNonUniformShuffleXor => {
            |l, i| l.shuffle(i, |b, id, mask| build!(b, Xor(id, mask)))
        }
        Op::GroupNonUniformShuffleUp => {
            |l, i| l.shuffle(i, |b, id, delta| build!(b, ISub(id, delta)))
        }
        Op::GroupNonUniformShuffleDown => {
            |l, i| l.shuffle(i, |b, id, delta| build!(b, IAdd(id, delta)))
        }
        Op::GroupNonUniformQuadBroadcast => |l, i| {
            l.shuffle(i, |b, id, index| {
                build!(b, Or(And(id, { b.word(QUAD_START) }), And(index, 3)))
            })
        },
        Op::GroupNonUniformQuadSwap => {
            |l, i| l.shuffle(i, |b, id, direction| build!(b, Xor(id, IAdd(direction, 1))))
        }
        Op::GroupNonUniformRotateKHR => |l, i| {
            let delta = l.word(i.operand(2), Unsigned)?;
            let size = l.cluster_size(i.operands.get(3))?;
            let id = invocation_id(&mut l.b);
            let within = l.b.word(size - 1);
            let source = build!(l.b, Xor(id, And(Xor(IAdd(id, delta), id), within)));
            l.define_shuffle(i, source)
        },

        Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => |l, i| {
            let predicate = l.scalar(unscoped(i).operand(0))?;
            let words = ballot(&mut l.b, predicate);
            l.define_numbers(i, words)
        },
        Op::GroupNonUniformInverseBallot => |l, i| {
            let index = invocation_id(&mut l.b);
            l.ballot_bit(i, index)
        },
        Op::GroupNonUniformBallotBitExtract => |l, i| {
            let index = l.word(i.operand(2), Unsigned)?;
            l.ballot_bit(i, index)
        },
        Op::GroupNonUniformBallotBitCount => |l, i| l.ballot_count(i),
        Op::GroupNonUniformBallotFindLSB => {
            |l, i| l.ballot_find(i, ir::Op::LowestBit, ir::Op::UMin)
        }
        Op::GroupNonUniformBallotFindMSB => {
            |l, i| l.ballot_find(i, ir::Op::HighestBit, ir::Op::SMax)
        }

        Op::GroupNonUniformIAdd => |l, i| l.scan(i, ir::Op::IAdd, Unsigned),
        Op::GroupNonUniformIMul => |l, i| l.scan(i, ir::Op::IMul, Unsigned),
        Op::GroupNonUniformUMin => |l, i| l.scan(i, ir::Op::UMin, Unsigned),
        Op::GroupNonUniformUMax => |l, i| l.scan(i, ir::Op::UMax, Unsigned),
        Op::GroupNonUniformSMin => |l, i| l.scan(i, ir::Op::SMin, Signed),
        Op::GroupNonUniformSMax => |l, i| l.scan(i, ir::Op::SMax, Signed),
        Op::GroupNonUniformFAdd => |l, i| l.scan(i, ir::Op::FAdd, Unsigned),
        Op::GroupNonUniformFMul => |l, i| l.scan(i, ir::Op::FMul, Unsigned),
        Op::GroupNonUniformFMin => |l, i| l.scan(i, ir::Op::FMin, Unsigned),
        Op::GroupNonUniformFMax => |l, i| l.scan(i, ir::Op::FMax, Unsigned),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => {
            |l, i| l.scan(i, ir::Op::And, Unsigned)
        }
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => {
            |l, i| l.scan(i, ir::Op::Or, Unsigned)
        }
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => {
            |l, i| l.scan(i, ir::Op::Xor, Unsigned)
        }
        _ => return None,
    })
}

/// `i` without its first operand, if that is a scope. The older extensions' instructions have none.
pub(super) fn unscoped(i: Instruction<'_>) -> Instruction<'_> {
    match i.op {
        Op::SubgroupAllKHR
        | Op::SubgroupAnyKHR
        | Op::SubgroupAllEqualKHR
        | Op::SubgroupBallotKHR
        | Op::SubgroupFirstInvocationKHR
        | Op::SubgroupReadInvocationKHR => i,
        _ => i.skip(1),
    }
}

pub(super) fn invocation_id(b: &mut Builder) -> Value {
    build!(
        b,
        And({ lane(b) }, {
            b.word(b.function.context.subgroup_size - 1)
        })
    )
}

/// A word of the mask of the invocations whose id is below `count`.
pub(super) fn mask_below(b: &mut Builder, word: u8, count: Value) -> Value {
    let first = 32 * u32::from(word);
    if first >= b.function.context.subgroup_size {
        return b.word(0);
    }
    build!(
        b,
        UBits(
            0xffff_ffff,
            0,
            SMin(SMax(ISub(count, { b.word(first) }), 0), 32)
        )
    )
}

fn emit(b: &mut Builder, op: Subgroup, args: &[Value]) -> Value {
    b.emit(Kind::Subgroup(op), Ty::Word, args)
}

fn first(b: &mut Builder) -> Value {
    emit(b, Subgroup::First, &[])
}

fn ballot(b: &mut Builder, predicate: Value) -> [Value; 4] {
    let size = b.function.context.subgroup_size;
    [0, 1, 2, 3].map(|word| {
        if 32 * u32::from(word) < size {
            emit(b, Subgroup::Ballot(word), &[predicate])
        } else {
            b.word(0)
        }
    })
}

fn any(b: &mut Builder, predicate: Value) -> Value {
    let [w, x, y, z] = ballot(b, predicate);
    build!(b, INotEqual(Or(Or(w, x), Or(y, z)), 0))
}

/// Applies `f`, which takes words or longs, to a value of any type.
fn as_integer(
    b: &mut Builder,
    value: Value,
    f: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    if b.ty(value) != Ty::Bool {
        return f(b, value);
    }
    let word = build!(b, Select(value, 1, 0));
    build!(b, INotEqual({ f(b, word) }, 0))
}

pub(super) fn shuffle(b: &mut Builder, value: Value, source: Value) -> Value {
    let moved = |b: &mut Builder, word| emit(b, Subgroup::Shuffle, &[word, source]);
    as_integer(b, value, |b, value| {
        if b.ty(value) != Ty::Long {
            return moved(b, value);
        }
        let low = build!(b, Low(value));
        let high = build!(b, High(value));
        build!(b, Pack({ moved(b, low) }, { moved(b, high) }))
    })
}

/// The widened value that `op` combines with any other to no effect.
fn identity(b: &mut Builder, op: ir::Op, number: Number, like: Value) -> Value {
    let largest_signed = (number.ones() >> 1) as i64;
    match op {
        ir::Op::IMul => b.int(like, 1),
        ir::Op::UMin | ir::Op::And => b.int(like, -1),
        ir::Op::SMin => b.int(like, largest_signed),
        ir::Op::SMax => b.int(like, !largest_signed),
        ir::Op::FMul => b.float(like, 1.0),
        ir::Op::FMin => b.float(like, f64::INFINITY),
        ir::Op::FMax => b.float(like, f64::NEG_INFINITY),
        _ => b.int(like, 0),
    }
}

impl Lowering<'_> {
    fn define_all(&mut self, i: Instruction<'_>, predicate: Value) -> Result<()> {
        let fails = self.b.not(predicate);
        let any_fails = any(&mut self.b, fails);
        let result = self.b.not(any_fails);
        self.define_numbers(i, [result])
    }

    fn quad_vote(&mut self, i: Instruction<'_>, op: ir::Op) -> Result<()> {
        let predicate = self.scalar(i.operand(0))?;
        let vote = as_integer(&mut self.b, predicate, |b, word| {
            let identity = b.word((op == ir::Op::And).into());
            emit(b, Subgroup::Reduce(op, QUAD as u8), &[word, identity])
        });
        self.define_numbers(i, [vote])
    }

    /// `i` is without its scope.
    fn all_equal(&mut self, i: Instruction<'_>) -> Result<()> {
        let compare = if self.number_of(i.operand(0))?.is_float() {
            ir::Op::FEqual
        } else {
            ir::Op::IEqual
        };
        let source = first(&mut self.b);
        let matches = self.zip(i, Sign::Unsigned, |b, [x]| {
            let x = if b.ty(x) == Ty::Bool {
                build!(b, Select(x, 1, 0))
            } else {
                x
            };
            let args = [x, shuffle(b, x, source)];
            b.op(compare, &args)
        })?;
        let predicate = reduce(&mut self.b, ir::Op::BoolAnd, &matches)?;
        self.define_all(i, predicate)
    }

    /// `source` finds the invocation to read from, given this one's id and the instruction's last
    /// operand.
    fn shuffle(
        &mut self,
        i: Instruction<'_>,
        source: fn(&mut Builder, Value, Value) -> Value,
    ) -> Result<()> {
        let operand = self.word(unscoped(i).operand(1), Sign::Unsigned)?;
        let id = invocation_id(&mut self.b);
        let source = source(&mut self.b, id, operand);
        self.define_shuffle(i, source)
    }

    fn define_shuffle(&mut self, i: Instruction<'_>, source: Value) -> Result<()> {
        let scalars = self
            .scalars(unscoped(i).operand(0))?
            .into_iter()
            .map(|value| shuffle(&mut self.b, value, source))
            .collect();
        self.define(i, scalars)
    }

    fn ballot_bit(&mut self, i: Instruction<'_>, index: Value) -> Result<()> {
        let [w, x, y, z] = self.array(i.operand(1))?;
        let b = &mut self.b;
        let word = build!(
            b,
            Select(
                ULess(index, 64),
                Select(ULess(index, 32), w, x),
                Select(ULess(index, 96), y, z)
            )
        );
        let is_set = build!(b, INotEqual(And(UShr(word, index), 1), 0));
        self.define_numbers(i, [is_set])
    }

    fn ballot_count(&mut self, i: Instruction<'_>) -> Result<()> {
        let words = self.array::<4>(i.operand(2))?;
        let b = &mut self.b;
        let counted = match GroupOperation::from_u32(i.operand(1)) {
            Some(GroupOperation::Reduce) => b.word(b.function.context.subgroup_width()),
            Some(GroupOperation::InclusiveScan) => build!(b, IAdd({ invocation_id(b) }, 1)),
            Some(GroupOperation::ExclusiveScan) => invocation_id(b),
            _ => {
                return Err(invalid!(
                    "a ballot's bits cannot be counted with that group operation"
                ));
            }
        };
        let count = |(word, at)| build!(b, BitCount(And(word, { mask_below(b, at, counted) })));
        let counts: Values = words.into_iter().zip(0..).map(count).collect();
        let total = reduce(b, ir::Op::IAdd, &counts)?;
        self.define_integers(i, Sign::Unsigned, &[total])
    }

    /// `find` gives -1 for an empty word, which `choose` never prefers.
    fn ballot_find(&mut self, i: Instruction<'_>, find: ir::Op, choose: ir::Op) -> Result<()> {
        let words = self.array::<4>(i.operand(1))?;
        let b = &mut self.b;
        let position = |(word, at): (Value, u8)| {
            let valid = build!(b, And(word, { everyone(b, at) }));
            build!(
                b,
                Or({ b.op(find, &[valid]) }, { b.word(32 * u32::from(at)) })
            )
        };
        let positions: Values = words.into_iter().zip(0..).map(position).collect();
        let found = reduce(b, choose, &positions)?;
        self.define_integers(i, Sign::Signed, &[found])
    }

    /// Clusters larger than the subgroup are undefined; they are taken as the whole subgroup.
    fn cluster_size(&mut self, operand: Option<&Id>) -> Result<u32> {
        let subgroup = self.b.function.context.subgroup_size;
        let size = operand.map_or(Ok(subgroup.into()), |&id| self.constant(id))?;
        if !size.is_power_of_two() {
            return Err(invalid!("the cluster size {size} is not a power of two"));
        }
        Ok(size.min(subgroup.into()) as u32)
    }

    fn scan(&mut self, i: Instruction<'_>, op: ir::Op, sign: Sign) -> Result<()> {
        let scan = match GroupOperation::from_u32(i.operand(1)) {
            Some(GroupOperation::Reduce) => Subgroup::Reduce(op, self.cluster_size(None)? as u8),
            Some(GroupOperation::ClusteredReduce) => {
                Subgroup::Reduce(op, self.cluster_size(i.operands.get(3))? as u8)
            }
            Some(GroupOperation::InclusiveScan) => Subgroup::InclusiveScan(op),
            Some(GroupOperation::ExclusiveScan) => Subgroup::ExclusiveScan(op),
            _ => return Err(unsupported!("the partitioned group operation in `{i}`")),
        };
        let number = self.types.number(i.result_type)?;
        let combine = |b: &mut Builder, x| {
            let args = [x, identity(b, op, number, x)];
            b.emit(Kind::Subgroup(scan), b.ty(x), &args)
        };
        let rounds = matches!(op, ir::Op::FAdd | ir::Op::FMul);
        let operands = self.numbers(i.operand(2), sign)?;
        let component = |x| match self.worst_floats(number) {
            Some(mut floats) if rounds => floats.scan(op, x, combine),
            _ => as_integer(&mut self.b, x, combine),
        };
        let values: Values = operands.into_iter().map(component).collect();
        self.define_numbers(i, values)
    }
}
