//! The adapter's state, and the course of a debugging session.

use std::cell::{Cell, RefCell};
use std::process::{Child, Command};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

use super::app::App;
use super::breakpoints::Breakpoints;
use super::conventions::Conventions;
use super::launch::Launch;
use super::moves::{Journey, Move, Reason};
use super::requests::Task;
use super::sources::Sources;
use super::threads::Threads;
use super::variables::Variables;
use super::wire::{Editor, Request};
use crate::debug::frontend::{Frontend, Notice, Wish};
use crate::debug::session::{Ending, Session};

pub(super) struct Adapter {
    pub editor: Arc<Editor>,
    requests: Receiver<Request>,
    app: Arc<App>,
    /// Never borrowed during a move, since requests are answered then too.
    pub state: RefCell<State>,
    pub journey: RefCell<Journey>,
    /// The request to launch, until it is known whether that has worked.
    launching: RefCell<Option<Request>>,
    /// Whether the editor has disconnected, or closed the input.
    pub is_alone: Cell<bool>,
}

/// What the editor has said, and what it has been told.
#[derive(Default)]
pub(super) struct State {
    pub conventions: Conventions,
    pub is_initialized: bool,
    pub has_launched: bool,
    pub is_configured: bool,
    pub has_ended: bool,
    /// Whether to stop when the next dispatch starts.
    pub stops_on_entry: bool,
    pub stops_at_findings: bool,
    /// Whether the launch was to run without stopping anywhere.
    pub never_stops: bool,
    pub wants_pause: bool,
    /// Whether the app stands still between dispatches.
    pub is_app_paused: bool,
    /// The index of the finding that the last stop was for.
    pub finding: Option<usize>,
    pub breakpoints: Breakpoints,
    pub sources: Sources,
    pub threads: Threads,
    pub variables: Variables,
}

impl Adapter {
    pub fn new(editor: Arc<Editor>, requests: Receiver<Request>, app: Arc<App>) -> Self {
        let state = State {
            stops_at_findings: true,
            ..State::default()
        };
        Self {
            editor,
            requests,
            app,
            state: state.into(),
            journey: RefCell::default(),
            launching: RefCell::default(),
            is_alone: Cell::default(),
        }
    }

    /// Answers requests until the editor leaves.
    pub fn run(self: Rc<Self>) {
        while let Some(request) = self.receive(Duration::MAX) {
            if let Some(Task::Launch(launch)) = self.serve(&request, None) {
                self.launching.replace(Some(request));
                self.launch(*launch);
            }
        }
    }

    fn launch(self: &Rc<Self>, launch: Launch) {
        let outcome = launch.run(self).map_err(|error| format!("{error:#}"));
        self.state.borrow_mut().has_ended = true;
        let code = match (outcome, self.launching.take()) {
            (Err(problem), Some(request)) => return self.editor.respond(&request, Err(problem)),
            (outcome, request) => {
                self.launching.replace(request);
                self.await_configuration(None);
                outcome.unwrap_or_else(|problem| {
                    crate::terminal::error(problem);
                    1
                })
            }
        };
        if !self.is_alone.get() {
            self.editor.event("exited", json!({"exitCode": code}));
        }
        self.editor.event("terminated", Value::Null);
    }

    /// The next request, unless none comes in time or the editor has left.
    pub fn receive(&self, patience: Duration) -> Option<Request> {
        let request = self.requests.recv_timeout(patience);
        if matches!(request, Err(RecvTimeoutError::Disconnected)) {
            self.is_alone.set(true);
        }
        request.ok()
    }

    /// Says that the launch has worked, and waits until the editor has set its breakpoints.
    pub fn await_configuration(&self, mut session: Option<&mut Session<'_>>) {
        if let Some(request) = self.launching.take() {
            self.editor.respond(&request, Ok(Value::Null));
        }
        while !self.state.borrow().is_configured
            && let Some(request) = self.receive(Duration::MAX)
        {
            self.serve(&request, None);
            if let Some(session) = &mut session {
                self.state.borrow_mut().install_breakpoints(session);
            }
        }
    }

    /// Takes requests at a stop, until one of them ends the dispatch.
    fn attend(&self, session: &mut Session<'_>) -> Ending {
        while let Some(request) = self.receive(Duration::MAX) {
            let ending = match self.serve(&request, Some(session)) {
                Some(Task::Move(motion)) => self.travel(session, motion),
                Some(Task::Command(command)) => self.obey(session, &request, &command),
                _ => None,
            };
            if let Some(ending) = ending {
                return ending;
            }
        }
        Ending::Quit
    }
}

impl Frontend for Adapter {
    fn converse(&self, session: &mut Session<'_>, _: u32) -> Ending {
        self.state.borrow_mut().enter(session, &self.editor);
        self.await_configuration(Some(session));
        self.poll();
        let mut state = self.state.borrow_mut();
        state.install_breakpoints(session);
        let stops_on_entry = std::mem::take(&mut state.stops_on_entry);
        let wants_pause = state.wants_pause;
        drop(state);
        let ending = if self.is_alone.get() {
            Some(Ending::Quit)
        } else if stops_on_entry {
            self.travel(session, Move::Stay(Reason::Entry))
        } else if wants_pause {
            self.travel(session, Move::Stay(Reason::Pause))
        } else {
            self.travel(session, Move::Start)
        };
        let ending = ending.unwrap_or_else(|| self.attend(session));
        let mut state = self.state.borrow_mut();
        state.threads.leave();
        state.breakpoints.uninstall(session);
        ending
    }

    fn hear(&self, session: &Session<'_>, notice: Notice) {
        self.note(session, notice);
    }

    fn take_interrupt(&self) -> bool {
        self.must_interrupt()
    }

    fn prepare_app(&self, app: &mut Command) {
        App::prepare(app);
    }

    fn adopt_app(&self, app: &mut Child) {
        self.app.adopt(app, &self.editor);
    }

    fn wait_for_app(&self, time: Duration) -> Wish {
        // The app has been paused by now.
        let mut state = self.state.borrow_mut();
        if state.is_app_paused && std::mem::take(&mut state.wants_pause) {
            let body = json!({
                "reason": "pause",
                "description": "Paused outside the debugger, which has no dispatch to show",
                "threadId": Threads::PROGRAM,
                "allThreadsStopped": true,
            });
            self.editor.event("stopped", body);
        }
        drop(state);
        if let Some(request) = self.receive(time) {
            self.serve(&request, None);
        }
        if self.is_alone.get() {
            self.editor.fall_silent();
            self.app.kill();
            std::thread::sleep(time);
            return Wish::Run;
        }
        let mut state = self.state.borrow_mut();
        state.is_app_paused |= state.wants_pause;
        if state.is_app_paused {
            Wish::Pause
        } else {
            Wish::Run
        }
    }

    fn release_app(&self) {
        self.app.release();
    }
}

impl State {
    /// Takes up a new dispatch.
    fn enter(&mut self, session: &mut Session<'_>, editor: &Editor) {
        self.threads.enter(session);
        self.sources.enter(&session.outline);
        self.rebind_breakpoints(editor);
    }
}
