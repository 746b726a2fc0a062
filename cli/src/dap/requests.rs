//! The requests that the adapter knows, and when each may come.

use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::{Adapter, State};
use super::console::{self, Evaluation, Typed};
use super::launch::Launch;
use super::moves::Move;
use super::wire::{Answer, Request};
use crate::debug::session::Session;

/// The id of the exception filter that stops at findings.
const FINDINGS: &str = "findings";

/// What is left to do for a request, by whoever has the means.
pub(super) enum Task {
    /// The request has not been answered.
    Launch(Box<Launch>),
    Move(Move),
    /// One of the debugger's own commands. The request has not been answered.
    Command(Typed),
}

#[derive(Deserialize)]
struct Filters {
    filters: Vec<String>,
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsInstructionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsStepBack": true,
        "supportsSteppingGranularity": true,
        "supportsDisassembleRequest": true,
        "supportsEvaluateForHovers": true,
        "supportsClipboardContext": true,
        "supportsValueFormattingOptions": true,
        "supportsCompletionsRequest": true,
        "supportsExceptionInfoRequest": true,
        "exceptionBreakpointFilters": [{
            "filter": FINDINGS,
            "label": "Findings",
            "description": "Stop ahead of the instruction that shows a defect.",
            "default": true,
        }],
    })
}

impl Adapter {
    /// Answers a request, or gives what it asks for. There is a `session` while a dispatch is
    /// stopped.
    pub fn serve(&self, request: &Request, session: Option<&mut Session<'_>>) -> Option<Task> {
        let mut task = None;
        let answer = self.answer(request, session, &mut task);
        let is_greeting = request.command == "initialize" && answer.is_ok();
        if matches!(task, None | Some(Task::Move(_))) {
            self.editor.respond(request, answer);
        }
        if is_greeting {
            self.editor.event("initialized", Value::Null);
        }
        task
    }

    fn answer(
        &self,
        request: &Request,
        mut session: Option<&mut Session<'_>>,
        task: &mut Option<Task>,
    ) -> Answer {
        let state = &mut *self.state.borrow_mut();
        let not_stopped = state.why_not_stopped();
        let is_stopped = session.is_some();
        let mut stopped = || session.take().ok_or(not_stopped);
        match request.command.as_str() {
            "initialize" if state.is_initialized => Err("`initialize` may only come once.")?,
            "initialize" => {
                state.conventions = request.arguments()?;
                state.is_initialized = true;
                return Ok(capabilities());
            }
            _ if !state.is_initialized => Err("The first request must be `initialize`.")?,
            "launch" if state.has_launched => Err("A session can only launch once.")?,
            "launch" => *task = Some(Task::Launch(Launch::new(request, state)?.into())),
            "attach" => Err("Hornito cannot attach to a process: launch it as an `app`.")?,
            "configurationDone" => state.is_configured = true,
            "setExceptionBreakpoints" => {
                let Filters { filters } = request.arguments()?;
                if let Some(unknown) = filters.iter().find(|&filter| filter != FINDINGS) {
                    Err(format!("`{unknown}` is no filter: there is `{FINDINGS}`."))?;
                }
                state.stops_at_findings = !filters.is_empty();
            }
            "setBreakpoints" => return state.set_line_breakpoints(request, &self.editor),
            "setFunctionBreakpoints" => return state.set_function_breakpoints(request),
            "setInstructionBreakpoints" => return state.set_instruction_breakpoints(request),
            "source" => return state.sources.content(request),
            "disassemble" => return state.disassemble(request),
            "threads" => return Ok(state.threads.list()),
            "pause" if !state.has_launched || state.has_ended => Err(not_stopped)?,
            "pause" => state.wants_pause = !is_stopped && !state.is_app_paused,
            "continue" if state.is_app_paused => {
                state.is_app_paused = false;
                return Ok(json!({"allThreadsContinued": true}));
            }
            "stackTrace" if state.is_app_paused => return Ok(json!({"stackFrames": []})),
            "continue" => {
                stopped()?;
                *task = Some(Task::Move(Move::Continue));
                return Ok(json!({"allThreadsContinued": true}));
            }
            "next" | "stepIn" | "stepOut" | "stepBack" | "reverseContinue" => {
                stopped()?;
                *task = Some(Task::Move(Move::of(request, &state.threads)?));
            }
            "stackTrace" => return state.stack_trace(request, stopped()?),
            "scopes" => return state.scopes(request, stopped()?),
            "variables" => return state.list_variables(request, stopped()?),
            "exceptionInfo" => return state.exception_info(request, stopped()?),
            "completions" => return console::complete(state, request, stopped().ok()),
            "evaluate" => match console::evaluate(state, request, stopped()?)? {
                Evaluation::Value(body) => return Ok(body),
                Evaluation::Command(command) => *task = Some(Task::Command(command)),
            },
            unknown => Err(format!("Hornito does not support `{unknown}`."))?,
        }
        Ok(Value::Null)
    }
}

impl State {
    fn why_not_stopped(&self) -> &'static str {
        if !self.has_launched {
            "Nothing has been launched."
        } else if self.has_ended {
            "The program has ended."
        } else if self.is_app_paused {
            "The app is paused outside the debugger. Continue it."
        } else {
            "The program is not stopped."
        }
    }
}
