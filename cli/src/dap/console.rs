//! What the user types: expressions to watch or hover over, and the debugger's own commands.

use hornito_runtime::check::printable;
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::{Adapter, State};
use super::moves::Reason;
use super::threads::Call;
use super::values::Node;
use super::variables::{Format, in_frame};
use super::wire::{Answer, Request};
use crate::debug::commands::{self, COMMANDS};
use crate::debug::prompt;
use crate::debug::session::{Ending, Session};

pub(super) enum Evaluation {
    /// The body of the response.
    Value(Value),
    Command(Typed),
}

/// A command, and the frame that the editor had selected.
pub(super) struct Typed {
    line: String,
    call: Call,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EvaluateArguments {
    expression: String,
    frame_id: Option<usize>,
    #[serde(default)]
    context: String,
    #[serde(default)]
    format: Format,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CompletionsArguments {
    text: String,
    column: u32,
    frame_id: Option<usize>,
}

/// In the console, what is no expression may be a command. So `n` shows a variable of that name if
/// there is one, and `next` still steps.
pub(super) fn evaluate(
    state: &mut State,
    request: &Request,
    session: &mut Session<'_>,
) -> Result<Evaluation, String> {
    let arguments: EvaluateArguments = request.arguments()?;
    let call = state.variables.call(arguments.frame_id, session)?;
    let text = arguments.expression.trim();
    let node =
        match in_frame(session, call, |frame| Node::evaluate(frame, "", text)).and_then(|it| it) {
            Ok(node) => node,
            Err(_) if arguments.context == "repl" && is_command(session, call, text) => {
                let line = text.into();
                return Ok(Evaluation::Command(Typed { line, call }));
            }
            Err(problem) => return Err(problem),
        };
    let notation = arguments.format.notation();
    let result = match arguments.context.as_str() {
        "clipboard" => node.value.show(notation),
        _ => node.summary(notation),
    };
    let mut body = state.describe(call, &node);
    body["result"] = printable(&result).into();
    Ok(Evaluation::Value(body))
}

/// Whether text that is no valid expression was meant as a command, unlike `n + typo`.
fn is_command(session: &mut Session<'_>, call: Call, text: &str) -> bool {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let has_operator = rest
        .trim_start()
        .starts_with(|it| "+-*/<>=!&|^?".contains(it));
    let is_variable = in_frame(session, call, |frame| frame.evaluate(word).is_ok());
    commands::find(text).is_ok() && !(has_operator && is_variable == Ok(true))
}

/// Offers variables and functions, and commands for the first word.
pub(super) fn complete(
    state: &State,
    request: &Request,
    session: Option<&mut Session<'_>>,
) -> Answer {
    let arguments: CompletionsArguments = request.arguments()?;
    let Some(session) = session else {
        return Ok(json!({"targets": []}));
    };
    let column = arguments
        .column
        .saturating_sub(state.conventions.first_column());
    let units = Vec::from_iter(arguments.text.encode_utf16().take(column as usize));
    let text = String::from_utf16_lossy(&units);
    let before = text.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_');
    let step = state
        .variables
        .call(arguments.frame_id, session)?
        .step(session);
    let names = step.map(|it| session.outline.names(it)).unwrap_or_default();
    let commands = COMMANDS.iter().filter(|_| before.trim().is_empty());
    let targets: Vec<_> = (names.iter().map(|name| (name.as_str(), "variable")))
        .chain(commands.map(|command| (command.names[0], "keyword")))
        .filter(|(word, _)| word.starts_with(&text[before.len()..]) && !before.ends_with('.'))
        .map(|(word, kind)| json!({"label": word, "type": kind}))
        .collect();
    Ok(json!({"targets": targets}))
}

impl Adapter {
    /// Carries out a command in the selected frame, and answers with what it says. If it moves, the
    /// editor hears of that as of any other stop.
    pub fn obey(
        &self,
        session: &mut Session<'_>,
        request: &Request,
        typed: &Typed,
    ) -> Option<Ending> {
        self.set_out(session);
        self.journey.borrow_mut().is_typed = true;
        let followed = session.invocation;
        if typed.call.invocation != followed {
            session.resume_at(followed, session.moment + 1);
        }
        session.invocation = typed.call.invocation;
        session.frame = typed.call.depth;
        let (reply, lines) = prompt::collect(|| commands::carry_out(session, &typed.line));
        let mut state = self.state.borrow_mut();
        state.breakpoints.drop_deleted(session, &self.editor);
        drop(state);

        let (ending, answer) = match reply {
            Ok(ending) => (
                ending,
                Ok(json!({"result": lines.join("\n"), "variablesReference": 0})),
            ),
            Err(problem) => (None, Err(problem)),
        };
        self.editor.respond(request, answer);
        let journey = self.journey.borrow();
        let has_moved = ending.is_some() || journey.has_stopped || journey.is_announced;
        drop(journey);
        if !has_moved {
            session.invocation = followed;
            return None;
        }
        self.announce();
        ending.or_else(|| self.arrive(session, Reason::Step))
    }
}
