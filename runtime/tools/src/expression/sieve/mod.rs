//! Tests a condition for many invocations at once.
//!
//! A breakpoint in an inner loop may be tested millions of times. So its names and types are
//! settled once for each step ([`plan`]), and what is left runs over a column of invocations
//! ([`term`]). A condition that has no plan goes through a [`Frame`] for each invocation. Both ways
//! have the same arithmetic.

mod plan;
mod term;

use hornito_runtime::observe::{Outline, Step};
use rustc_hash::FxHashMap;

use self::term::Term;
use super::names::symbols_at;
use super::{Expression, Frame};
use crate::value::State;

/// A condition, and what has been settled about it in one dispatch.
#[derive(Clone)]
pub struct Sieve {
    condition: Expression,
    /// By the number of the step.
    plans: FxHashMap<u32, Term>,
}

impl Sieve {
    pub fn new(condition: Expression) -> Self {
        Self {
            condition,
            plans: FxHashMap::default(),
        }
    }

    pub fn condition(&self) -> &Expression {
        &self.condition
    }

    /// Takes out the `invocations` for which the condition is false at `step`. Those for which it
    /// cannot be tested stay, and so do those for which it is undefined if `keeps_undefined`.
    pub fn sift<S: State>(
        &mut self,
        outline: &Outline,
        step: &Step,
        invocations: &mut Vec<usize>,
        keeps_undefined: bool,
        seen_by: impl Fn(usize) -> S,
    ) {
        let Some(&first) = invocations.first() else {
            return;
        };
        if !self.plans.contains_key(&step.number)
            && let Some(term) = Frame::new(outline, step, &seen_by(first)).plan(&self.condition.0)
        {
            self.plans.insert(step.number, term);
        }
        let plan = self.plans.get(&step.number);
        if let Some(column) = plan.and_then(|term| term.column(outline, invocations, &seen_by)) {
            let mut truths = column.into_iter();
            invocations.retain(|_| {
                truths
                    .next()
                    .flatten()
                    .map_or(keeps_undefined, |it| it != 0)
            });
            return;
        }
        let symbols = symbols_at(outline, step);
        invocations.retain(|&invocation| {
            let state = seen_by(invocation);
            let frame = Frame {
                known_symbols: Some(&symbols),
                ..Frame::new(outline, step, &state)
            };
            let truth = frame.test(&self.condition);
            truth.map_or(true, |truth| truth.unwrap_or(keeps_undefined))
        });
    }
}
