//! The front end for a terminal: a prompt, and notices as sentences.

use std::cell::{LazyCell, RefCell};
use std::io::{self, IsTerminal};

use hornito_runtime::observe::Notation;

use super::frontend::{Frontend, Notice};
use super::prompt::{self, Prompt, say};
use super::session::{Ending, Session};
use super::view::triple;
use super::{commands, inspect};
use crate::terminal;

pub(crate) struct Terminal {
    /// Made on first use, so that an app without findings has the terminal to itself.
    prompt: LazyCell<RefCell<Prompt>>,
}

impl Terminal {
    pub fn new() -> Self {
        Self {
            prompt: LazyCell::new(|| Prompt::new().into()),
        }
    }
}

impl Frontend for Terminal {
    fn converse(&self, session: &mut Session<'_>, line: u32) -> Ending {
        let mut reply = Ok(None);
        if session.debugger.is_running {
            reply = session.run_on();
        } else {
            say!(
                "Dispatch {}, on line {line}: {}",
                session.debugger.dispatches,
                session.describe_dispatch()
            );
            session.show_stop();
        }
        loop {
            match reply {
                Ok(Some(ending)) => return ending,
                Ok(None) => {}
                Err(problem) => say!("{problem}"),
            }
            session.debugger.is_running = false;
            let Some(line) = self.prompt.borrow_mut().read(session.names()) else {
                return Ending::Quit;
            };
            prompt::take_interrupt();
            session.start_command();
            reply = commands::carry_out(session, &line);
        }
    }

    fn hear(&self, session: &Session<'_>, notice: Notice) {
        show(session, &notice);
    }

    fn take_interrupt(&self) -> bool {
        prompt::take_interrupt()
    }
}

/// Puts a notice into words.
pub(crate) fn show(session: &Session<'_>, notice: &Notice) {
    let followed = || triple(session.global_id(session.moment, session.invocation));
    match notice {
        Notice::Stopped => session.show_stop(),
        Notice::Hit {
            breakpoint,
            problem,
        } => {
            say!("Breakpoint {breakpoint} hit by invocation {}", followed());
            if let Some(problem) = problem {
                say!("Its condition cannot be tested. {problem}");
            }
        }
        Notice::Undefined {
            breakpoint,
            invocation,
        } => say!(
            "Breakpoint {breakpoint} does not stop where its condition is <undefined>, as it is \
             for invocation {}.",
            triple(*invocation)
        ),
        Notice::Logged(text) => say!("{text}"),
        Notice::Finding(index) => session.show_finding(*index),
        Notice::FindingForgotten => say!("That step is no longer on record."),
        Notice::Returned(value) => say!("Returned {}", inspect::show(value, Notation::Short)),
        Notice::AtBarrier => {
            say!("Invocation is at a barrier. The rest of its workgroup comes up to it.")
        }
        Notice::NothingEarlier => say!("Nothing earlier is on record for this invocation."),
        Notice::Switched => say!("Switched to invocation with global ID {}", followed()),
        Notice::StillRunning { workgroup } if io::stderr().is_terminal() => {
            let at = workgroup.map(triple).unwrap_or_default();
            terminal::say(format_args!("running workgroup {at}; Ctrl-C interrupts"));
        }
        Notice::StillRunning { .. } => {}
        Notice::Interrupted { is_late: true } => say!("Interrupted at the time limit."),
        Notice::Interrupted { is_late: false } => say!("Interrupted."),
    }
}
