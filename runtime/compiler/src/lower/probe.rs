//! What only lowering can tell the checker, because it takes the SPIR-V instruction to know. Also
//! `DebugPrintf`.
//!
//! `integers`, `floats` and `subgroups` say when an instruction's result is undefined.
//! The checker has the words for each such case. `non_finite` says when it is a new NaN or infinity.

mod alignment;
mod floats;
mod integers;
mod matrices;
mod non_finite;
mod rays;
mod subgroups;
mod wgsl;

use hornito_base::Result;
use hornito_base::options::Kind as Check;
use hornito_ir::{Call, Kind, Probe, Rule, Ty, Value, Values};
use hornito_spirv::{Instruction, Op};

pub(super) use self::non_finite::Extremes;
use super::Lowering;
use super::convert::regroup;
use super::number::{Number, Sign};

impl Lowering<'_> {
    pub(super) fn print(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut words = Values::new();
        for &argument in i.operands_from(3) {
            // The last scalar of a physical pointer is its address.
            let is_pointer = self.types.pointer(self.type_of(argument)?).is_ok();
            let scalars = self.scalars(argument)?;
            words.extend(
                self.b
                    .words(&scalars[if is_pointer { scalars.len() - 1 } else { 0 }..]),
            );
        }
        self.b
            .emit(Kind::Call(Call::Probe(Probe::Print)), Ty::Void, &words);
        Ok(())
    }

    pub(super) fn note_unreachable(&mut self) {
        if self.options.checks.has(Check::UndefinedOperation) {
            let fails = self.b.boolean(true);
            self.b.check(Rule::Unreachable, fails, &[]);
        }
    }

    /// Adds what the checks need to know of `i`, which has just been lowered.
    pub(super) fn note_undefined(&mut self, i: Instruction<'_>) -> Result<()> {
        let checks = self.options.checks;
        if checks.has(Check::OutOfBounds) {
            self.note_clamped_indices(i)?;
        }
        if checks.has(Check::Misaligned) {
            self.note_alignment(i)?;
        }
        if checks.follows_values() {
            self.note_widening(i)?;
        }
        if checks.has(Check::NonFinite) {
            self.note_non_finite(i)?;
        }
        if checks.has(Check::UndefinedOperation) {
            self.note_assumption(i)?;
            self.note_cooperation(i)?;
            self.note_undefined_result(i)?;
        }
        Ok(())
    }

    /// Marks each of `scalars` as undefined where its condition holds. A single condition stands
    /// for all of them.
    fn mark_undefined(&mut self, scalars: &mut [Value], conditions: &[Value]) {
        for (scalar, &condition) in scalars.iter_mut().zip(conditions.iter().cycle()) {
            if self.b.function.constant(condition) != Some(0) {
                let ty = self.b.ty(*scalar);
                *scalar = self.b.emit(
                    Kind::Call(Call::Probe(Probe::Result)),
                    ty,
                    &[*scalar, condition],
                );
            }
        }
    }

    fn note_undefined_result(&mut self, i: Instruction<'_>) -> Result<()> {
        for family in [
            Self::integer_undefined_if,
            Self::float_undefined_if,
            Self::subgroup_undefined_if,
        ] {
            if let Some(conditions) = family(self, i)? {
                let mut scalars = self.scalars(i.result)?;
                self.mark_undefined(&mut scalars, &conditions);
                return self.define(i, scalars);
            }
        }
        Ok(())
    }

    fn note_assumption(&mut self, i: Instruction<'_>) -> Result<()> {
        if i.op == Op::AssumeTrueKHR {
            let holds = self.scalar(i.operand(0))?;
            let fails = self.b.not(holds);
            self.b.check(Rule::Assumption, fails, &[]);
        }
        Ok(())
    }

    /// An 8-bit or 16-bit value is held in a word whose upper bits are zero, so widening it takes
    /// no op. If the value is undefined, those zeros would count as undefined too. Masking them
    /// changes no result, and tells the checker.
    fn note_widening(&mut self, i: Instruction<'_>) -> Result<()> {
        if !matches!(i.op, Op::UConvert | Op::Bitcast) {
            return Ok(());
        }
        // Either may be a pointer.
        let Ok(from) = self.number_of(i.operand(0)) else {
            return Ok(());
        };
        let Ok(to) = self.types.number(i.result_type) else {
            return Ok(());
        };
        if from.bits() >= to.bits().min(32) {
            return Ok(());
        }
        let narrow = Number::Int(from.bits() as u8);
        let fields: Values = self
            .scalars(i.operand(0))?
            .into_iter()
            .map(|field| narrow.narrow(&mut self.b, field))
            .collect();
        if i.op == Op::UConvert {
            return self.define_integers(i, Sign::Unsigned, &fields);
        }
        let joined = regroup(&mut self.b, fields, from.bits(), to.bits());
        self.define(i, joined)
    }
}
