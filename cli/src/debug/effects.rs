//! What a breakpoint does once an invocation is at it: count the hit, log a message, or stop.

use std::cell::Cell;
use std::str::FromStr;

use hornito_runtime::observe::Notation;

use super::frontend::Notice;
use super::session::Session;

/// By default, a breakpoint stops at every hit.
#[derive(Default)]
pub(crate) struct Effect {
    /// The hits that count, if not all do.
    pub hit_condition: Option<HitCondition>,
    /// What to log in place of stopping. It has expressions in braces.
    pub message: Option<String>,
    /// The hits so far, by all invocations of all dispatches.
    pub hits: Cell<u64>,
}

/// A test of a hit's number, which counts from 1.
#[derive(Clone, Copy)]
pub(crate) struct HitCondition {
    test: fn(u64, u64) -> bool,
    operand: u64,
}

impl FromStr for HitCondition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let digits = text.trim_start_matches(|it: char| !it.is_ascii_digit());
        let problem = || {
            format!("`{text}` is no hit condition. Write 5 for the fifth hit, or >= 5, < 5 or % 5.")
        };
        let operand = digits.parse().map_err(|_| problem())?;
        let test: fn(u64, u64) -> bool = match text[..text.len() - digits.len()].trim() {
            "" | "=" | "==" => |hit, operand| hit == operand,
            ">" => |hit, operand| hit > operand,
            ">=" => |hit, operand| hit >= operand,
            "<" => |hit, operand| hit < operand,
            "<=" => |hit, operand| hit <= operand,
            "%" if operand > 0 => |hit, operand| hit % operand == 0,
            _ => return Err(problem()),
        };
        Ok(Self { test, operand })
    }
}

impl Session<'_> {
    /// Carries out the effect of each breakpoint that the followed invocation is at. Gives whether
    /// one of them stops it. A hit that is reached by going back neither counts nor logs.
    pub fn take_effects(&mut self, is_forward: bool) -> bool {
        let outline = self.outline.clone();
        let Some(step) = self.step(self.invocation) else {
            return false;
        };
        let step = &outline.steps()[step.number as usize];
        let mut stop = None;
        for breakpoint in self.debugger.breakpoints.at(step) {
            let problem = match self.applies(&breakpoint, self.moment, self.invocation, step) {
                Ok(false) => continue,
                Ok(true) => None,
                Err(problem) => Some(problem),
            };
            let effect = &breakpoint.effect;
            effect.hits.set(effect.hits.get() + u64::from(is_forward));
            let is_passed_over = is_forward
                && effect
                    .hit_condition
                    .is_some_and(|it| !(it.test)(effect.hits.get(), it.operand));
            match &effect.message {
                _ if problem.is_some() => _ = stop.get_or_insert((breakpoint.number, problem)),
                _ if is_passed_over => {}
                Some(message) if is_forward => {
                    let text = self.fill_in(message);
                    self.tell(Notice::Logged(text));
                }
                Some(_) => {}
                None => _ = stop.get_or_insert((breakpoint.number, None)),
            }
        }
        let Some((breakpoint, problem)) = stop else {
            return false;
        };
        self.shows_instructions =
            !outline.has_source_lines() || self.debugger.breakpoints.is_on_id(breakpoint);
        self.tell(Notice::Hit {
            breakpoint,
            problem,
        });
        true
    }

    /// Replaces each `{expression}` of a message by its value.
    fn fill_in(&mut self, message: &str) -> String {
        let mut text = String::new();
        let mut rest = message;
        while let Some((before, after)) = rest.split_once('{')
            && let Some((expression, after)) = after.split_once('}')
        {
            text += before;
            text += &match self.in_frame(|frame| frame.evaluate(expression.trim())) {
                Ok(value) => value.show(Notation::Short),
                Err(problem) => format!("<{problem}>"),
            };
            rest = after;
        }
        text + rest
    }
}
