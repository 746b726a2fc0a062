//! `continue`: the search for the next breakpoint or finding, through one workgroup after another.

use std::ops::Range;

use hornito_runtime::observe::Step;
use hornito_tools::{Expression, Frame};

use super::breakpoints::Breakpoint;
use super::frontend::Notice;
use super::history::FindingStop;
use super::record::Record;
use super::session::{Ending, Reply, Session};
use super::travel::Journey;

/// Where an invocation reaches a breakpoint.
pub(crate) struct Hit {
    position: usize,
    invocation: usize,
}

/// How the search of a workgroup ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    Stopped,
    /// Nothing stops in the rest of the workgroup.
    Exhausted,
    /// Nothing stops in what is on record of it, and no more has been asked for.
    Unfinished,
}

impl Session<'_> {
    /// Whether an invocation reaches a breakpoint with the step at a position.
    pub fn hit(&mut self, position: usize, invocation: usize, step: &Step) -> Option<Hit> {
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
        let Some(condition) = &breakpoint.condition else {
            return Ok(true);
        };
        let condition = Expression::parse(condition)?;
        let truth = self.look(position, |this, scene| {
            Frame::new(&this.outline, step, &scene.seen_by(invocation)).test(&condition)
        })?;
        if truth.is_none() && self.debugger.breakpoints.note_undefined(breakpoint.number) {
            self.tell(Notice::Undefined {
                breakpoint: breakpoint.number,
                invocation: self.global_id(position, invocation),
            });
        }
        Ok(truth == Some(true))
    }

    /// Those of some invocations at a step that a breakpoint may apply to. This is far quicker than
    /// asking for each.
    fn suspects(&mut self, position: usize, step: &Step, invocations: Vec<usize>) -> Vec<usize> {
        if self.debugger.records_all {
            return invocations;
        }
        let workgroup = self.history.workgroups[self.history.workgroup_at(position)].id;
        let mut all = Vec::new();
        for tripwire in self.debugger.breakpoints.tripwires_at(step.number) {
            let mut tripwire = tripwire.borrow_mut();
            let mut own = invocations.clone();
            tripwire.aim(workgroup, &mut own);
            if tripwire.has_condition() && !own.is_empty() {
                self.look(position, |this, scene| {
                    tripwire.sift(&this.outline, step, scene, &mut own);
                });
            }
            all.extend(own);
        }
        all
    }

    /// Goes to a hit. Gives whether to stop there, since a breakpoint may only count or log.
    pub fn arrive(&mut self, hit: &Hit, is_forward: bool) -> bool {
        self.go(hit.position, hit.invocation);
        let workgroup = self.workgroup().number;
        self.itinerary.note_hit(workgroup);
        self.take_effects(is_forward)
    }

    pub fn tell_of_finding(&mut self, finding: usize) {
        self.history.findings[finding].is_shown = true;
        self.tell(Notice::Finding(finding));
    }

    /// Lets breakpoints stop an invocation of the current workgroup from a position on.
    pub fn resume_at(&mut self, invocation: usize, position: usize) {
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
        loop {
            let search = self.search_workgroup(true);
            let number = self.workgroup().number;
            match search {
                Search::Stopped => return Ok(None),
                Search::Exhausted => self.history.pass(number),
                Search::Unfinished => {}
            }
            match self.go_to_next_workgroup(search == Search::Unfinished) {
                Journey::Arrived(index) if self.is_interrupted() => self.stop_in(index),
                Journey::Interrupted(index) => self.stop_in(index),
                Journey::Arrived(index) => {
                    self.take_up(index, number);
                    continue;
                }
                Journey::Over if self.stop_at_finding(0..usize::MAX) => {}
                Journey::Over => return Ok(Some(Ending::Finished)),
            }
            return Ok(None);
        }
    }

    /// Goes to where the workgroup with an index was left. The search has come from the workgroup
    /// with the number `previous`, which is the same one if that has been recorded again.
    fn take_up(&mut self, index: usize, previous: u64) {
        let workgroup = &self.history.workgroups[index];
        let is_same = workgroup.number == previous;
        self.go(workgroup.moment, if is_same { self.invocation } else { 0 });
    }

    /// Ends an interrupted move in the workgroup with an index: as far as that has come if it is
    /// under way, and otherwise where it was left.
    pub fn stop_in(&mut self, index: usize) {
        if self.history.is_under_way() && index + 1 == self.history.workgroups.len() {
            self.go(self.history.workgroups[index].moment, 0);
            // The next search starts from where this stops, and must not have missed anything.
            if self.search_workgroup(false) != Search::Stopped {
                self.stop_where_running();
            }
        } else {
            self.enter(index, 0);
            self.tell(Notice::Stopped);
        }
    }

    /// Goes to the next stop in the current workgroup, if it has one. It `may_extend` the history.
    fn search_workgroup(&mut self, may_extend: bool) -> Search {
        loop {
            if let Some(search) = self.search_once(may_extend) {
                return search;
            }
            self.resume_at(self.invocation, self.moment + 1);
            if may_extend && self.is_interrupted() {
                self.tell(Notice::Stopped);
                return Search::Stopped;
            }
        }
    }

    /// The same, but gives `None` at a breakpoint that only counts or logs.
    fn search_once(&mut self, may_extend: bool) -> Option<Search> {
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
                } else if !may_extend {
                    return Some(Search::Unfinished);
                } else if self.is_interrupted() {
                    self.stop_where_running();
                    return Some(Search::Stopped);
                } else if self.would_start_again() {
                    return Some(Search::Unfinished);
                } else if !self.history.extend() {
                    break;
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
                    self.stop_at_finding(first..position + 1);
                    return Some(Search::Stopped);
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
                    let invocations = set
                        .members()
                        .iter()
                        .filter(is_due)
                        .filter(is_better)
                        .collect();
                    let mut invocations = self.suspects(position, step, invocations);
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
        let Some(hit) = best else {
            return Some(Search::Exhausted);
        };
        let stops = self.arrive(&hit, true);
        if hit.invocation != followed {
            self.is_chosen = false;
            (0..hit.invocation)
                .chain([followed])
                .for_each(|invocation| self.resume_at(invocation, position));
        }
        stops.then(|| {
            self.tell(Notice::Stopped);
            Search::Stopped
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
    fn stop_at_finding(&mut self, positions: Range<usize>) -> bool {
        let findings = self.history.findings.iter().enumerate();
        let first = findings
            .filter(|(_, stop)| !stop.is_shown && positions.contains(&stop.position))
            .min_by_key(|(_, stop)| (stop.workgroup, stop.offset));
        let Some((finding, _)) = first else {
            return false;
        };
        self.visit_finding(finding);
        true
    }

    pub fn visit_finding(&mut self, finding: usize) {
        self.tell_of_finding(finding);
        let FindingStop {
            workgroup,
            offset,
            invocation,
            ..
        } = self.history.findings[finding];
        let is_lost = !self.history.engine.can_skip()
            && self.history.holds(workgroup, Some(offset)).is_none();
        match (!is_lost).then(|| self.visit(workgroup, Some(offset))) {
            Some(Journey::Arrived(_)) => {
                self.go(self.history.findings[finding].position, invocation);
                self.is_chosen = true;
                self.shows_instructions = !self.outline.has_source_lines();
                self.tell(Notice::Stopped);
            }
            Some(Journey::Interrupted(index)) => self.stop_in(index),
            Some(Journey::Over) | None => self.tell(Notice::FindingForgotten),
        }
    }
}
