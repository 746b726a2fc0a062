//! When the result of a subgroup instruction is undefined.
//!
//! A read from an inactive invocation is not here. `passes/check_values` finds it, as it moves the
//! value's shadow.

use hornito_base::Result;
use hornito_ir as ir;
use hornito_ir::{Builder, Kind, Subgroup, Ty, Value, Values, build};
use hornito_spirv::{Id, Instruction, Op, is_subgroup_arithmetic, takes_derivatives};
use rspirv::spirv::GroupOperation;

use crate::lower::Lowering;
use crate::lower::builtin::everyone;
use crate::lower::derivative::is_quad_partial;
use crate::lower::number::{Sign, reduce};
use crate::lower::subgroup::{QUAD, unscoped};

impl Lowering<'_> {
    /// One condition for all components of the result.
    pub(super) fn subgroup_undefined_if(&mut self, i: Instruction<'_>) -> Result<Option<Values>> {
        let size = self.b.function.context.subgroup_size;
        let condition = match i.op {
            op if takes_derivatives(op) => is_quad_partial(&mut self.b),
            Op::GroupNonUniformBroadcast | Op::SubgroupReadInvocationKHR => {
                let id = self.word(unscoped(i).operand(1), Sign::Unsigned)?;
                varies(&mut self.b, id, size)
            }
            Op::GroupNonUniformQuadBroadcast => {
                let index = self.word(i.operand(2), Sign::Unsigned)?;
                let b = &mut self.b;
                build!(
                    b,
                    BoolOr({ reaches(b, index, QUAD) }, { varies(b, index, QUAD) })
                )
            }
            // A huge distance would wrap around to an active invocation on the other side.
            Op::GroupNonUniformShuffleUp
            | Op::GroupNonUniformShuffleDown
            | Op::GroupNonUniformBallotBitExtract => {
                let operand = self.word(i.operand(2), Sign::Unsigned)?;
                reaches(&mut self.b, operand, size)
            }
            Op::GroupNonUniformRotateKHR => {
                let delta = self.word(i.operand(2), Sign::Unsigned)?;
                let is_too_large = self.cluster_exceeds(i.operands.get(3), size)?;
                build!(
                    self.b,
                    BoolOr(is_too_large, { varies(&mut self.b, delta, size) })
                )
            }
            Op::GroupNonUniformInverseBallot => {
                let words = self.ballot_words(i.operand(1))?;
                let differences: Values = words
                    .into_iter()
                    .map(|word| varies(&mut self.b, word, size))
                    .collect();
                reduce(&mut self.b, ir::Op::BoolOr, &differences)?
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                let words = self.ballot_words(i.operand(1))?;
                build!(
                    self.b,
                    IEqual({ reduce(&mut self.b, ir::Op::Or, &words)? }, 0)
                )
            }
            _ if is_subgroup_arithmetic(i.op)
                && i.operand(1) == GroupOperation::ClusteredReduce as u32 =>
            {
                self.cluster_exceeds(i.operands.get(3), size)?
            }
            _ => return Ok(None),
        };
        Ok(Some(Values::from_slice(&[condition])))
    }

    /// The words of a ballot, with only the bits that stand for invocations of the subgroup.
    fn ballot_words(&mut self, ballot: Id) -> Result<Values> {
        let words = self.array::<4>(ballot)?;
        let b = &mut self.b;
        Ok(words
            .into_iter()
            .zip(0..)
            .map(|(word, position)| build!(b, And(word, { everyone(b, position) })))
            .collect())
    }

    fn cluster_exceeds(&mut self, cluster: Option<&Id>, subgroup_size: u32) -> Result<Value> {
        let cluster_size = cluster.map_or(Ok(1), |&id| self.constant(id))?;
        Ok(self.b.boolean(cluster_size > subgroup_size.into()))
    }
}

fn reaches(b: &mut Builder, word: Value, end: u32) -> Value {
    let fits = build!(b, ULess(word, { b.word(end) }));
    b.not(fits)
}

/// Whether the active invocations of a cluster disagree on `word`.
fn varies(b: &mut Builder, word: Value, cluster_size: u32) -> Value {
    if b.function.constant(word).is_some() {
        return b.boolean(false);
    }
    let mut extreme = |op, identity| {
        let args = [word, b.word(identity)];
        b.emit(
            Kind::Subgroup(Subgroup::Reduce(op, cluster_size as u8)),
            Ty::Word,
            &args,
        )
    };
    let least = extreme(ir::Op::UMin, u32::MAX);
    let greatest = extreme(ir::Op::UMax, 0);
    build!(b, INotEqual(least, greatest))
}
