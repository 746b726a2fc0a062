//! Moves through a dispatch at the editor's request, and tells it where and why each has stopped.

use std::time::{Duration, Instant};

use hornito_tools::Value;
use serde::Deserialize;
use serde_json::json;

use super::adapter::Adapter;
use super::threads::Threads;
use super::wire::Request;
use crate::debug::frontend::Notice;
use crate::debug::motion::Stride;
use crate::debug::session::{Ending, Next, Reply, Session};
use crate::debug::{console, prompt};

/// How often a move looks for requests. A shorter move never does, so the requests that an editor
/// sends right behind a step find it over.
const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub(super) enum Move {
    /// Stop where the dispatch starts.
    Stay(Reason),
    /// Run from where the dispatch starts.
    Start,
    Continue,
    Step {
        invocation: usize,
        direction: Direction,
        stride: Stride,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    In,
    Over,
    Out,
    Back,
    BackToBreakpoint,
}

/// Why a move stops if nothing comes in its way.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    Entry,
    Pause,
    Step,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StepArguments {
    thread_id: u32,
    granularity: Option<String>,
}

impl Move {
    /// The step that a request asks for.
    pub fn of(request: &Request, threads: &Threads) -> Result<Self, String> {
        let arguments: StepArguments = request.arguments()?;
        Ok(Self::Step {
            invocation: threads.invocation(arguments.thread_id)?,
            direction: match request.command.as_str() {
                "stepIn" => Direction::In,
                "next" => Direction::Over,
                "stepOut" => Direction::Out,
                "stepBack" => Direction::Back,
                _ => Direction::BackToBreakpoint,
            },
            stride: match arguments.granularity.as_deref() {
                Some("instruction") => Stride::Instruction,
                _ => Stride::Line,
            },
        })
    }
}

/// What has happened during the current move.
#[derive(Default)]
pub(super) struct Journey {
    /// Whether the move is a command of the console's, whose notices are put into words.
    pub is_typed: bool,
    /// Whether the editor knows that the program runs. It does not if the move was typed.
    pub is_announced: bool,
    /// Whether the move can be taken up again after an interruption.
    is_resumable: bool,
    pub has_stopped: bool,
    is_interrupted: bool,
    is_late: bool,
    /// The debugger's number for the breakpoint that has stopped it.
    breakpoint: Option<u32>,
    /// The indices of the findings that it has reached or passed.
    findings: Vec<usize>,
    returned: Option<Value>,
    polled: Option<Instant>,
}

/// Undoes a line with the calls that it has made. An editor has only this one step back, and pairs
/// it with the step over.
fn step_back_over_calls(session: &mut Session<'_>) -> Reply {
    let depth = session.selected_step()?.depth;
    loop {
        let before = session.moment;
        session.step_back(Some(Stride::Line), 1)?;
        if session.moment >= before || session.selected_step()?.depth <= depth {
            return Ok(None);
        }
    }
}

impl Adapter {
    /// Makes a move, and tells the editor of the stop unless the dispatch ends first.
    pub fn travel(&self, session: &mut Session<'_>, motion: Move) -> Option<Ending> {
        self.set_out(session);
        self.journey.borrow_mut().is_announced = true;
        let reply = match motion {
            Move::Stay(reason) => {
                self.log_here(session);
                return self.arrive(session, reason);
            }
            Move::Start => self.run_on(session, Session::run_on),
            Move::Continue => self.run_on(session, Session::resume),
            Move::Step {
                invocation,
                direction,
                stride,
            } => self.step(session, invocation, direction, stride),
        };
        match reply {
            Ok(Some(ending)) => return Some(ending),
            Ok(None) => {}
            Err(problem) => self.editor.say(&problem),
        }
        self.arrive(session, Reason::Step)
    }

    /// Forgets the last move, and takes up the breakpoints that have been set since.
    pub fn set_out(&self, session: &mut Session<'_>) {
        self.state.borrow_mut().install_breakpoints(session);
        self.journey.replace(Journey {
            polled: Some(Instant::now()),
            ..Journey::default()
        });
        session.frame = 0;
        session.start_command();
    }

    /// Runs to a stop that the editor wants. It goes on after a finding that is filtered out, and
    /// after an interruption that only served to take up new breakpoints.
    fn run_on<'a>(&self, session: &mut Session<'a>, first: fn(&mut Session<'a>) -> Reply) -> Reply {
        self.journey.borrow_mut().is_resumable = true;
        let mut reply = first(session);
        while let Ok(None) = reply {
            let mut state = self.state.borrow_mut();
            let mut journey = self.journey.borrow_mut();
            let has_finding = !journey.findings.is_empty();
            let is_wanted = journey.breakpoint.is_some()
                || (has_finding && state.stops_at_findings && !state.never_stops)
                || journey.is_late
                || state.wants_pause
                || self.is_alone.get();
            if is_wanted || !(has_finding || journey.is_interrupted) {
                break;
            }
            journey.is_interrupted = false;
            journey.findings.clear();
            state.install_breakpoints(session);
            drop((state, journey));
            // The editor has not been told of this place, so a breakpoint here is still to come.
            reply = session.run_on();
        }
        reply
    }

    fn step(
        &self,
        session: &mut Session<'_>,
        invocation: usize,
        direction: Direction,
        stride: Stride,
    ) -> Reply {
        if invocation != session.invocation {
            let workgroup = session.workgroup().id;
            session.switch(workgroup, session.local_id(invocation))?;
        }
        match direction {
            Direction::Back if stride == Stride::Line => return step_back_over_calls(session),
            Direction::Back => return session.step_back(Some(stride), 1),
            Direction::BackToBreakpoint => return session.step_back(None, 1),
            _ => {}
        }
        let next = session.future(invocation).next();
        match next {
            // An editor has no other way to step off the end.
            _ if session.has_finished(invocation) => return self.run_on(session, Session::resume),
            // An invocation that waits is shown at its next step, so that is where it starts.
            Some((position, Next::Step(_))) => session.go(position, invocation),
            _ => {}
        }
        let reply = match direction {
            Direction::Out => session.finish(),
            _ => session.step_by(stride, direction == Direction::In, 1),
        };
        self.log_here(session);
        reply
    }

    /// A step that ends at a breakpoint still counts as a hit of it, and logs its message.
    fn log_here(&self, session: &mut Session<'_>) {
        let is_at_step = matches!(
            session.future(session.invocation).next(),
            Some((position, Next::Step(_))) if position == session.moment
        );
        if is_at_step && self.journey.borrow().breakpoint.is_none() {
            session.take_effects(true);
            self.journey.borrow_mut().breakpoint = None;
        }
    }

    /// Goes back to the first finding that the move has passed, if findings are to stop it. The
    /// others stop later moves.
    fn return_to_finding(&self, session: &mut Session<'_>) -> Option<usize> {
        let passed = std::mem::take(&mut self.journey.borrow_mut().findings);
        let (&first, others) = passed.split_first()?;
        if self.journey.borrow().is_typed {
            let stop = &session.history.findings[first];
            return (stop.position == session.moment).then_some(first);
        } else if !self.state.borrow().stops_at_findings {
            return None;
        }
        for &other in others {
            session.history.findings[other].is_shown = false;
        }
        if session.history.findings[first].position != session.moment {
            session.visit_finding(first);
        }
        Some(first)
    }

    /// Tells the editor of the stop, unless it has left.
    pub fn arrive(&self, session: &mut Session<'_>, reason: Reason) -> Option<Ending> {
        if self.is_alone.get() {
            return Some(Ending::Quit);
        }
        let finding = self.return_to_finding(session);
        let journey = self.journey.take();
        let state = &mut *self.state.borrow_mut();
        state.wants_pause = false;
        state.finding = finding;
        state.threads.enter(session);
        state.variables.forget(journey.returned);
        let mut body = json!({
            "threadId": state.threads.id(session.invocation),
            "allThreadsStopped": true,
        });
        let mut explain = |reason: &str, description: Option<&str>| {
            body["reason"] = reason.into();
            body["description"] = description.into();
        };
        if let Some(index) = finding {
            let finding = &session.history.findings[index].finding;
            explain(
                "exception",
                Some(&format!("Paused on {}", finding.kind.name())),
            );
            body["text"] = finding.headline().into();
            state.show_sites(finding, &self.editor);
        } else if let Some(number) = journey.breakpoint {
            let known = state.breakpoints.identify(number);
            explain(known.as_ref().map_or("breakpoint", |it| it.reason), None);
            body["hitBreakpointIds"] = known.map(|it| vec![it.id]).into();
        } else if journey.is_late {
            explain("pause", Some("Paused at the time limit"));
        } else {
            match reason {
                _ if journey.is_interrupted => explain("pause", None),
                Reason::Pause => explain("pause", None),
                Reason::Entry => explain("entry", None),
                Reason::Step if session.has_finished(session.invocation) => {
                    explain("step", Some("Paused at the invocation's end"));
                }
                Reason::Step => explain("step", None),
            }
        }
        self.editor.event("stopped", body);
        None
    }

    /// Takes in what happens during a move.
    pub fn note(&self, session: &Session<'_>, notice: Notice) {
        let mut journey = self.journey.borrow_mut();
        let is_for_console = matches!(
            notice,
            Notice::Logged(_)
                | Notice::Undefined { .. }
                | Notice::FindingForgotten
                | Notice::NothingEarlier
                | Notice::Hit {
                    problem: Some(_),
                    ..
                }
        );
        if is_for_console {
            let ((), lines) = prompt::collect(|| console::show(session, &notice));
            self.editor.say(&lines.join("\n"));
        } else if journey.is_typed && !matches!(notice, Notice::StillRunning { .. }) {
            console::show(session, &notice);
        }
        match notice {
            Notice::Stopped => journey.has_stopped = true,
            Notice::Hit { breakpoint, .. } => journey.breakpoint = Some(breakpoint),
            Notice::Finding(index) => journey.findings.push(index),
            Notice::Returned(value) => journey.returned = Some(value),
            Notice::Interrupted { is_late } => {
                journey.is_interrupted = true;
                journey.is_late = is_late;
            }
            _ => {}
        }
    }

    /// Tells the editor that the program runs, if it does not know.
    pub fn announce(&self) {
        if !std::mem::replace(&mut self.journey.borrow_mut().is_announced, true) {
            let thread = self.state.borrow().threads.followed();
            let body = json!({"threadId": thread, "allThreadsContinued": true});
            self.editor.event("continued", body);
        }
    }

    /// Answers the requests that have come while the program runs.
    pub fn poll(&self) {
        while let Some(request) = self.receive(Duration::ZERO) {
            self.serve(&request, None);
        }
    }

    /// Whether the move must stop, for good or to take up new breakpoints.
    pub fn must_interrupt(&self) -> bool {
        let polled = self.journey.borrow().polled;
        if polled.is_none_or(|time| time.elapsed() >= INTERVAL) {
            self.announce();
            self.poll();
            self.journey.borrow_mut().polled = Some(Instant::now());
        }
        let state = self.state.borrow();
        let journey = self.journey.borrow();
        let is_wanted =
            state.wants_pause || (state.breakpoints.have_changed && journey.is_resumable);
        // An interrupted move may still have work to do, to get to where it can stop.
        self.is_alone.get() || (is_wanted && !journey.is_interrupted)
    }
}
