//! Following one invocation: stepping it, going back, and switching to another.

use hornito_runtime::observe::Step;
use hornito_tools::Value;

use super::breakpoints::Location;
use super::frontend::Notice;
use super::record::Record;
use super::session::{Ending, Next, Reply, Session};
use super::travel::Journey;
use super::view::triple;

/// How far one step goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stride {
    Instruction,
    /// An instruction, where the module has no source lines.
    Line,
}

impl Session<'_> {
    /// Takes `count` steps, into calls or over them.
    pub fn step_by(&mut self, stride: Stride, enters_calls: bool, count: u32) -> Reply {
        self.shows_instructions = stride == Stride::Instruction || !self.outline.has_source_lines();
        for _ in 0..count {
            let depth = self.selected_step().map_or(0, |step| step.depth);
            let is_far_enough = |this: &Self, position, step: Option<&Step>| match step {
                Some(step) => (enters_calls || step.depth <= depth) && this.is_stop(position, step),
                None => {
                    this.shows_instructions
                        && (enters_calls
                            || this
                                .step(this.invocation)
                                .is_some_and(|it| it.depth <= depth))
                }
            };
            if !self.follow(is_far_enough)? {
                break;
            }
        }
        self.tell(Notice::Stopped);
        Ok(None)
    }

    /// Runs until the selected frame's function returns.
    pub fn finish(&mut self) -> Reply {
        let step = self.selected_step()?;
        let depth = step.depth;
        let call = step
            .caller
            .map(|call| self.outline.steps()[call as usize].result);
        if self.follow(|_, _, step| step.is_some_and(|step| step.depth < depth))?
            && let Some(id) = call
            && let Ok(value) = self.in_frame(|frame| Ok(frame.result(id)))
            && value != Value::Undefined
        {
            self.tell(Notice::Returned(value));
        }
        self.tell(Notice::Stopped);
        Ok(None)
    }

    /// Runs the followed invocation alone, until it comes to a location.
    pub fn advance(&mut self, location: &Location) -> Reply {
        let steps = location.steps(&self.outline);
        if steps.is_empty() {
            return Err(format!("This shader has no code at {location}."));
        }
        self.follow(|this, position, step| {
            let is_there = |step: &&Step| steps.contains(&step.number);
            step.filter(is_there).is_some_and(|step| {
                !location.is_line() || this.enters_line(position, this.invocation, step)
            })
        })?;
        self.tell(Notice::Stopped);
        Ok(None)
    }

    /// Moves the followed invocation on until `is_goal` holds of a step or a barrier. Gives false
    /// if something else stops it first.
    fn follow(
        &mut self,
        is_goal: impl Fn(&Self, usize, Option<&Step>) -> bool,
    ) -> Result<bool, String> {
        let invocation = self.invocation;
        let outline = self.outline.clone();
        let start = self.moment;
        let upcoming = self
            .history
            .get(start)
            .and_then(|record| Next::of(record, invocation));
        if upcoming == Some(Next::Return) || self.has_returned() {
            return Err(
                "Invocation has finished. `continue` runs the others, and `back` goes back.".into(),
            );
        } else if upcoming == Some(Next::Barrier) {
            self.tell(Notice::AtBarrier);
        }
        let mut position = start;
        let has_arrived = loop {
            position += 1;
            if position == self.history.span().end
                && (self.is_interrupted() || !self.history.extend())
            {
                break false;
            }
            let next = match self.history.get(position) {
                None | Some(Record::End) => break false,
                Some(record) => Next::of(record, invocation),
            };
            let Some(next) = next else { continue };
            self.go(position, invocation);
            let step = if let Next::Step(step) = next {
                Some(&outline.steps()[step as usize])
            } else {
                None
            };
            if next == Next::Return {
                break false;
            } else if is_goal(self, position, step) {
                break true;
            } else if let Some(hit) = step.and_then(|step| self.hit(position, invocation, step))
                && self.arrive(&hit, true)
            {
                break false;
            }
        };
        self.go(self.moment, invocation);
        let passed = self.workgroup().span.start..self.moment;
        for finding in 0..self.history.findings.len() {
            let stop = &self.history.findings[finding];
            if !stop.is_shown && passed.contains(&stop.position) {
                self.tell_of_finding(finding);
            }
        }
        Ok(has_arrived)
    }

    /// Whether the followed invocation has returned from the entry point.
    pub fn has_returned(&self) -> bool {
        self.past(self.moment, self.invocation)
            .next()
            .is_some_and(|(_, next)| next == Next::Return)
    }

    /// Whether a step of the followed invocation is one to stop at, for the stride that is being
    /// shown.
    fn is_stop(&self, position: usize, step: &Step) -> bool {
        self.shows_instructions || self.enters_line(position, self.invocation, step)
    }

    /// Whether an invocation comes to a line with the step at a position, or goes round a loop
    /// within one.
    pub fn enters_line(&self, position: usize, invocation: usize, step: &Step) -> bool {
        if step.line().is_none() {
            return false;
        }
        // What the same call has just run of this line, from the latest.
        let mut same_line = self
            .past(position, invocation)
            .filter_map(|(_, next)| self.step_of(next))
            .take_while(|earlier| earlier.depth >= step.depth)
            .filter(|earlier| earlier.caller == step.caller && earlier.line().is_some())
            .take_while(|earlier| earlier.line() == step.line())
            .peekable();
        let Some(previous) = same_line.peek() else {
            return true;
        };
        let has_gone_back = previous.number >= step.number;
        has_gone_back && same_line.any(|earlier| earlier.number == step.number)
    }

    /// Takes the followed invocation back by `count` strides, or to its last breakpoint if there is
    /// no stride.
    pub fn step_back(&mut self, stride: Option<Stride>, count: u32) -> Reply {
        self.shows_instructions =
            stride == Some(Stride::Instruction) || !self.outline.has_source_lines();
        let invocation = self.invocation;
        let outline = self.outline.clone();
        let mut left = count;
        while left > 0 {
            let earlier = self
                .past(self.moment, invocation)
                .find_map(|(at, next)| Some((at, self.step_of(next)?.number)));
            let Some((position, step)) = earlier else {
                self.tell(Notice::NothingEarlier);
                self.skip_prologue();
                break;
            };
            self.go(position, invocation);
            let step = &outline.steps()[step as usize];
            if stride.is_some() {
                left -= u32::from(self.is_stop(position, step));
            } else if let Some(hit) = self.hit(position, invocation, step)
                && self.arrive(&hit, false)
            {
                break;
            }
        }
        let moment = self.moment;
        self.workgroup()
            .resume
            .iter_mut()
            .for_each(|from| *from = moment.min(*from));
        self.tell(Notice::Stopped);
        Ok(None)
    }

    /// Follows another invocation. Within a workgroup, the moment stays the same.
    pub fn switch(&mut self, workgroup: [u32; 3], local: [u32; 3]) -> Reply {
        let size = self.outline.workgroup_size();
        let Some(number) = self.history.engine.grid().number(workgroup) else {
            return Err("Global ID is out of the bounds of the current dispatch.".into());
        };
        if (0..3).any(|axis| local[axis] >= size[axis]) {
            return Err(format!("A workgroup's size is {}.", triple(size)));
        } else if self.history.has_lost(workgroup) {
            let problem = "That workgroup has run, and is no longer on record: \
                           start again and switch to it first.";
            return Err(problem.into());
        }
        self.resume_at(self.invocation, self.moment + 1);
        let journey = match self.history.engine.can_skip() {
            true => self.visit(number, None),
            false => self.record_as_far_as(workgroup),
        };
        let index = match journey {
            Journey::Arrived(index) => index,
            Journey::Interrupted(index) => {
                self.stop_in(index);
                return Ok(None);
            }
            Journey::Over => return Ok(Some(Ending::Finished)),
        };
        self.is_chosen = true;
        self.enter(
            index,
            self.outline
                .invocation((local[2] * size[1] + local[1]) * size[0] + local[0]),
        );
        self.tell(Notice::Switched);
        self.tell(Notice::Stopped);
        Ok(None)
    }
}
