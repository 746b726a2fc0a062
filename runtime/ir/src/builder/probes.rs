//! Emits the probes through which the checker and observers watch a shader.

use super::Builder;
use crate::build;
use crate::function::{Value, Values};
use crate::instruction::{Call, Cover, Hook, Kind, Probe, Rule, Subgroup};
use crate::ty::Ty;

impl Builder {
    /// A word for each value, and two for a long one. A boolean is 0 or 1.
    pub fn words(&mut self, values: &[Value]) -> Values {
        let mut words = Values::new();
        for &value in values {
            match self.ty(value) {
                Ty::Long => words.extend([build!(self, Low(value)), build!(self, High(value))]),
                Ty::Bool => words.push(build!(self, Select(value, 1, 0))),
                _ => words.push(value),
            }
        }
        words
    }

    pub fn observe(&mut self, hook: Hook, operands: &[Value]) {
        let words = self.words(operands);
        self.emit(hook.into(), Ty::Void, &words);
    }

    /// Notes for coverage which ways `condition` sends the invocations.
    pub fn cover(&mut self, cover: Cover, condition: Value) {
        let probe = Kind::Call(Call::Probe(Probe::Cover(cover)));
        self.emit(probe, Ty::Void, &[condition]);
    }

    /// Reports the invocations for which `fails` holds. The operands are words, as the rule's row
    /// lists them.
    pub fn check(&mut self, rule: Rule, fails: Value, operands: &[Value]) {
        let args: Values = [fails].iter().chain(operands).copied().collect();
        self.emit(Kind::Call(Call::Probe(Probe::Rule(rule))), Ty::Void, &args);
    }

    /// Reports the invocations whose `word` is not that of their subgroup's first. The two are the
    /// rule's operands.
    pub fn check_same_in_subgroup(&mut self, rule: Rule, word: Value) {
        if self.function.constant(word).is_some() {
            return;
        }
        let first = self.emit(Kind::Subgroup(Subgroup::First), Ty::Word, &[]);
        let other = self.emit(Kind::Subgroup(Subgroup::Shuffle), Ty::Word, &[word, first]);
        let fails = build!(self, INotEqual(word, other));
        self.check(rule, fails, &[word, other]);
    }

    /// Reports the invocations whose `bytes` are no multiple of `alignment`, a power of two. Both
    /// are the rule's operands.
    pub fn check_multiple(&mut self, rule: Rule, bytes: Value, alignment: u32) {
        let fails = build!(self, INotEqual(And(bytes, { self.word(alignment - 1) }), 0));
        let alignment = self.word(alignment);
        self.check(rule, fails, &[bytes, alignment]);
    }
}
