//! Moving through a dispatch: stepping one invocation, continuing, going back, and switching to
//! another.

use hornito_runtime::observe::Step;
use hornito_tools::{Frame, Value};

use super::breakpoints::{Breakpoint, Location};
use super::frontend::Notice;
use super::recorder::Record;
use super::session::{Ending, Next, Reply, Session};
use super::view::triple;

/// How far one step goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stride {
    Instruction,
    /// An instruction, where the module has no source lines.
    Line,
}

/// Where an invocation reaches a breakpoint.
struct Hit {
    position: usize,
    invocation: usize,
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
    fn enters_line(&self, position: usize, invocation: usize, step: &Step) -> bool {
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

    /// Whether an invocation reaches a breakpoint with the step at a position.
    fn hit(&mut self, position: usize, invocation: usize, step: &Step) -> Option<Hit> {
        let breakpoints = self.debugger.breakpoints.at(step);
        breakpoints
            .iter()
            .any(|breakpoint| self.applies(breakpoint, position, invocation, step) != Ok(false))
            .then_some(Hit {
                position,
                invocation,
            })
    }

    /// Whether one of a step's breakpoints is meant for an invocation at a position. The error says
    /// why its condition cannot be tested.
    pub fn applies(
        &mut self,
        breakpoint: &Breakpoint,
        position: usize,
        invocation: usize,
        step: &Step,
    ) -> Result<bool, String> {
        if breakpoint
            .invocation
            .is_some_and(|id| id != self.global_id(position, invocation))
            || (breakpoint.location.is_line() && !self.enters_line(position, invocation, step))
        {
            return Ok(false);
        }
        breakpoint.condition.as_ref().map_or(Ok(true), |condition| {
            self.look(position, |this, scene| {
                Frame::new(&this.outline, step, &scene.seen_by(invocation)).holds(condition)
            })
        })
    }

    /// Goes to a hit. Gives whether to stop there, since a breakpoint may only count or log.
    fn arrive(&mut self, hit: &Hit, is_forward: bool) -> bool {
        self.go(hit.position, hit.invocation);
        self.take_effects(is_forward)
    }

    fn tell_of_finding(&mut self, finding: usize) {
        self.history.findings[finding].is_shown = true;
        self.tell(Notice::Finding(finding));
    }

    /// Lets breakpoints stop an invocation of the current workgroup from a position on.
    fn resume_at(&mut self, invocation: usize, position: usize) {
        let invocations = self.outline.invocations();
        let resume = &mut self.workgroup().resume;
        resume.resize(invocations, 0);
        resume[invocation] = position;
    }

    /// Runs to the next breakpoint or finding. Within a workgroup, the followed invocation goes
    /// first and the others follow in order, each as far as the next barrier. Past that, it only
    /// stays first if the user has chosen it. Then come the workgroups that have not been run
    /// through.
    pub fn resume(&mut self) -> Reply {
        self.resume_at(self.invocation, self.moment + 1);
        self.run_on()
    }

    /// The same, with a breakpoint at this very step too.
    pub fn run_on(&mut self) -> Reply {
        while !self.search_workgroup() {
            let Some(next) = self.history.pass(self.history.workgroup_at(self.moment)) else {
                return Ok((!self.stop_at_finding(0..usize::MAX)).then_some(Ending::Finished));
            };
            self.go(self.history.workgroups[next].moment, 0);
            if self.is_interrupted() {
                self.enter(next, 0);
                self.tell(Notice::Stopped);
                break;
            }
        }
        Ok(None)
    }

    /// Whether the command that is running must stop, for Ctrl-C or for the dispatch's time limit.
    /// Says so, and otherwise says now and then how far a long one has come.
    fn is_interrupted(&self) -> bool {
        if self.started.elapsed() > self.patience.get() {
            self.patience.set(2 * self.patience.get());
            let workgroup = self.history.workgroups.back().map(|it| it.id);
            self.tell(Notice::StillRunning { workgroup });
        }
        let is_late = self
            .dispatch
            .timeout
            .is_some_and(|limit| self.started.elapsed() > limit);
        let is_interrupted = self.debugger.frontend.take_interrupt() || is_late;
        if is_interrupted {
            self.tell(Notice::Interrupted { is_late });
        }
        is_interrupted
    }

    /// Goes to the next stop in the current workgroup, if it has one.
    fn search_workgroup(&mut self) -> bool {
        loop {
            if let Some(has_stopped) = self.search_once() {
                return has_stopped;
            }
            self.resume_at(self.invocation, self.moment + 1);
            if self.is_interrupted() {
                self.tell(Notice::Stopped);
                return true;
            }
        }
    }

    /// The same, but gives `None` at a breakpoint that only counts or logs.
    fn search_once(&mut self) -> Option<bool> {
        let outline = self.outline.clone();
        let first = self.workgroup().span.start;
        let is_barrier = |(_, record): &(usize, &Record)| matches!(record, Record::Barrier(_));
        let mut position = self
            .history
            .recorded(first..self.moment)
            .rfind(is_barrier)
            .map_or(first, |(barrier, _)| barrier + 1);
        let resume = self.workgroup().resume.clone();
        let mut followed = self.invocation;
        let mut best: Option<Hit> = None;
        loop {
            if position == self.history.span().end {
                if best.is_some() {
                    break;
                } else if self.is_interrupted() {
                    self.stop_where_running();
                    return Some(true);
                } else if !self.history.extend() {
                    return Some(false);
                }
                continue;
            }
            let has_finding = self
                .history
                .findings
                .iter()
                .any(|stop| !stop.is_shown && (first..=position).contains(&stop.position));
            match self.history.get(position) {
                _ if has_finding && best.is_none() => {
                    return Some(self.stop_at_finding(first..position + 1));
                }
                None | Some(Record::End) => break,
                Some(record)
                    if best.is_some() && (has_finding || matches!(record, Record::Barrier(_))) =>
                {
                    break;
                }
                Some(Record::Barrier(_)) if !self.is_chosen => followed = 0,
                Some(Record::Step(set, step)) if self.debugger.breakpoints.is_at(*step) => {
                    let step = &outline.steps()[*step as usize];
                    // The followed invocation comes first, and then the others in order.
                    let rank = |invocation: usize| (invocation != followed, invocation);
                    let is_due = |&invocation: &usize| {
                        resume.get(invocation).is_none_or(|&from| from <= position)
                    };
                    let is_better = |&invocation: &usize| {
                        best.as_ref()
                            .is_none_or(|best| rank(invocation) < rank(best.invocation))
                    };
                    let mut invocations: Vec<_> = set
                        .members()
                        .iter()
                        .filter(is_due)
                        .filter(is_better)
                        .collect();
                    invocations.sort_by_key(|&invocation| rank(invocation));
                    best = invocations
                        .into_iter()
                        .find_map(|invocation| self.hit(position, invocation, step))
                        .or(best);
                    if best
                        .as_ref()
                        .is_some_and(|best| best.invocation == followed)
                    {
                        break;
                    }
                }
                _ => {}
            }
            position += 1;
        }
        let Some(hit) = best else { return Some(false) };
        let stops = self.arrive(&hit, true);
        if hit.invocation != followed {
            self.is_chosen = false;
            (0..hit.invocation)
                .chain([followed])
                .for_each(|invocation| self.resume_at(invocation, position));
        }
        stops.then(|| {
            self.tell(Notice::Stopped);
            true
        })
    }

    /// Goes to the last step that the engine has run, or to one just before it that has a source
    /// line.
    fn stop_where_running(&mut self) {
        const NEARBY: usize = 64;
        let steps = self
            .history
            .recorded(0..usize::MAX)
            .rev()
            .filter_map(|(position, record)| {
                let Record::Step(set, step) = record else {
                    return None;
                };
                Some((
                    self.outline.steps()[*step as usize].line().is_none(),
                    position,
                    set.members().iter().next()?,
                ))
            });
        let last = steps
            .take(NEARBY)
            .min_by_key(|&(lacks_line, ..)| lacks_line);
        let (position, invocation) = match last {
            Some((_, position, invocation)) => (position, invocation),
            None => (self.moment, self.invocation),
        };
        self.go(position, invocation);
        self.tell(Notice::Stopped);
    }

    /// Goes to the first finding at some positions that has not been shown, if there is one.
    fn stop_at_finding(&mut self, positions: std::ops::Range<usize>) -> bool {
        let findings = self.history.findings.iter().enumerate();
        let first = findings
            .filter(|(_, stop)| !stop.is_shown && positions.contains(&stop.position))
            .min_by_key(|(_, stop)| stop.position);
        let Some((finding, _)) = first else {
            return false;
        };
        self.visit_finding(finding);
        true
    }

    pub fn visit_finding(&mut self, finding: usize) {
        self.tell_of_finding(finding);
        let position = self.history.findings[finding].position;
        let invocation = self.history.findings[finding].invocation;
        if self.history.span().contains(&position) {
            self.go(position, invocation);
            self.is_chosen = true;
            self.shows_instructions = !self.outline.has_source_lines();
            self.tell(Notice::Stopped);
        } else {
            self.tell(Notice::FindingForgotten);
        }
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
        let base = self.dispatch.base_workgroup;
        let is_outside = |axis: usize| {
            workgroup[axis].wrapping_sub(base[axis]) >= self.dispatch.workgroup_count[axis]
        };
        if (0..3).any(is_outside) {
            return Err("Global ID is out of the bounds of the current dispatch.".into());
        } else if (0..3).any(|axis| local[axis] >= size[axis]) {
            return Err(format!("A workgroup's size is {}.", triple(size)));
        } else if self.history.has_forgotten(workgroup) {
            let problem = "That workgroup has run, and is no longer on record: \
                           start again and switch to it first.";
            return Err(problem.into());
        }
        self.resume_at(self.invocation, self.moment + 1);
        let index = loop {
            match self
                .history
                .workgroups
                .iter()
                .rposition(|it| it.id == workgroup)
            {
                Some(index) => break index,
                None if !self.is_interrupted() && self.history.extend() => {}
                None => {
                    self.stop_where_running();
                    return Ok(None);
                }
            }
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
