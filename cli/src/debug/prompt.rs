//! The debugger's input and output: line editing on a terminal, plain lines from anything else, and
//! Ctrl-C.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anstyle::Style;
use hornito_runtime::check::printable;
use hornito_system::signals;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::MemHistory;
use rustyline::validate::Validator;
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::commands::{self, COMMANDS};

const PROMPT: &str = "(hornito) ";

/// Set by Ctrl-C.
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Set once standard output has failed, as when the reader of a pipe has left.
static IS_UNHEARD: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The lines that have been said during a call of [`collect`].
    static COLLECTED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Writes a line to standard output.
macro_rules! say {
    ($($argument:tt)*) => {
        $crate::debug::prompt::say_styled(anstyle::Style::new(), &format!($($argument)*))
    };
}

pub(crate) use say;

/// Writes a line in a style. It is escaped, so a shader's names and text cannot move the cursor.
pub(crate) fn say_styled(style: Style, line: &str) {
    let line = printable(line);
    COLLECTED.with_borrow_mut(|collected| match collected {
        Some(lines) => lines.push(line),
        None if writeln!(anstream::stdout(), "{style}{line}{style:#}").is_ok() => {}
        None => IS_UNHEARD.store(true, Relaxed),
    });
}

/// Does `work`, and gives the lines that it says in place of writing them.
pub(crate) fn collect<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    let outer = COLLECTED.replace(Some(Vec::new()));
    let result = work();
    (result, COLLECTED.replace(outer).unwrap_or_default())
}

/// Whether Ctrl-C has been pressed since the last call.
pub(crate) fn take_interrupt() -> bool {
    IS_INTERRUPTED.swap(false, Relaxed)
}

pub(crate) struct Prompt {
    /// Present on a terminal.
    editor: Option<Editor<Names, MemHistory>>,
    /// The command that an empty line repeats.
    last: Option<String>,
}

impl Prompt {
    pub fn new() -> Self {
        let config = Config::builder()
            .auto_add_history(true)
            .completion_type(CompletionType::List)
            .build();
        let editor = io::stdin()
            .is_terminal()
            .then(|| Editor::with_history(config, MemHistory::new()).ok())
            .flatten();
        Self { editor, last: None }
    }

    /// On a terminal, makes Ctrl-C interrupt a command, until the result is dropped.
    pub fn catch_interrupts() -> Option<signals::Change> {
        io::stdin().is_terminal().then_some(())?;
        signals::catch_interrupts(&IS_INTERRUPTED)
    }

    /// The next command, or `None` when there is no more input or nobody reads the output.
    pub fn read(&mut self, names: Vec<String>) -> Option<String> {
        if let Some(editor) = &mut self.editor {
            editor.set_helper(Some(Names(names)));
        }
        while !IS_UNHEARD.load(Relaxed) {
            let line = match self.editor.as_mut().map(|editor| editor.readline(PROMPT)) {
                Some(Err(ReadlineError::Interrupted)) => continue,
                Some(line) => Some(line.ok()?)
                    .filter(|line| !line.trim().is_empty())
                    .or(self.last.take())
                    .unwrap_or_default(),
                None => {
                    let mut bytes = Vec::new();
                    io::stdin()
                        .lock()
                        .read_until(b'\n', &mut bytes)
                        .ok()
                        .filter(|&length| length > 0)?;
                    String::from_utf8_lossy(&bytes).into_owned()
                }
            };
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() && !line.starts_with('#') {
                if self.editor.is_none() {
                    say!("{PROMPT}{line}");
                }
                self.last = commands::find(line)
                    .is_ok_and(|command| command.repeats)
                    .then(|| line.into());
                return Some(line.into());
            }
        }
        None
    }
}

/// Completes commands, and after them the names of variables and functions.
struct Names(Vec<String>);

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before =
            line[..position].trim_end_matches(|it: char| it.is_alphanumeric() || it == '_');
        let commands = COMMANDS.iter().map(|command| command.names[0]);
        let words: Vec<&str> = if before.trim().is_empty() {
            commands.collect()
        } else {
            self.0.iter().map(String::as_str).collect()
        };
        let typed = &line[before.len()..position];
        Ok((
            before.len(),
            words
                .into_iter()
                .filter(|word| word.starts_with(typed))
                .map(Into::into)
                .collect(),
        ))
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Validator for Names {}

impl Helper for Names {}
