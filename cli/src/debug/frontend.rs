//! What the debugger asks of whoever shows it to the user: a terminal, or an editor.
//!
//! Moving through a dispatch prints nothing. It gives [`Notice`]s, and the front end words them.

use std::process::{Child, Command};
use std::time::Duration;

use hornito_tools::Value;

use super::session::{Ending, Session};

/// Something that happens while the debugger moves.
pub(crate) enum Notice {
    /// The move is over, and the session is where it stays.
    Stopped,
    /// The followed invocation is at a breakpoint. `problem` says why its condition could not be
    /// tested.
    Hit {
        breakpoint: u32,
        problem: Option<String>,
    },
    /// A breakpoint's condition is undefined for the invocation with this global id, and so does
    /// not stop it. This comes once for each breakpoint.
    Undefined {
        breakpoint: u32,
        invocation: [u32; 3],
    },
    /// The followed invocation has passed a breakpoint that has this message, and does not stop.
    Logged(String),
    /// The finding with this index in the history has been reached or passed.
    Finding(usize),
    /// The step of that finding has been forgotten.
    FindingForgotten,
    /// The function that was to be finished has given this.
    Returned(Value),
    /// A step starts at a barrier.
    AtBarrier,
    /// The followed invocation cannot go further back.
    NothingEarlier,
    /// Another invocation is followed, as was asked.
    Switched,
    /// A move is taking long, and the engine has come to this workgroup.
    StillRunning { workgroup: Option<[u32; 3]> },
    /// The move is cut short, by the user or else by the dispatch's time limit.
    Interrupted { is_late: bool },
}

/// What the user wants of an app while none of its dispatches is being debugged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wish {
    Run,
    Pause,
}

pub(crate) trait Frontend {
    /// Takes the user's commands until the dispatch ends. It is on `line` of the script.
    fn converse(&self, session: &mut Session<'_>, line: u32) -> Ending;

    fn hear(&self, session: &Session<'_>, notice: Notice);

    /// Whether the user has asked to interrupt since the last call. A long move must call this
    /// several times a second, since an editor's requests are only answered meanwhile.
    fn take_interrupt(&self) -> bool;

    /// An app is about to be started with this command.
    fn prepare_app(&self, _: &mut Command) {}

    /// The app has been started.
    fn adopt_app(&self, _: &mut Child) {}

    /// Passes about this much time while the app runs.
    fn wait_for_app(&self, time: Duration) -> Wish {
        std::thread::sleep(time);
        Wish::Run
    }

    /// The app has ended, and its last capture has been debugged.
    fn release_app(&self) {}
}
