//! Shows a process's findings, and their summary if no `hornito run` gives one.
//!
//! Test runners lead standard error to a file of their own during a test, and throw that away if
//! the test passes. So whatever went to another place than where standard error leads at the
//! summary is shown again then.

use std::process;

use hornito_tools::Reporter;
use hornito_tools::session::{
    Session, {self},
};
use hornito_tools::settings::Settings;
use parking_lot::Mutex;

use super::opened_reporter;
use crate::stderr::{
    Destination, {self},
};

#[derive(PartialEq)]
struct Summary {
    text: String,
    destination: Option<Destination>,
}

struct ShownFinding {
    text: String,
    destination: Option<Destination>,
    /// A forked child inherits its parent's findings.
    process: u32,
}

static SHOWN: Mutex<Vec<ShownFinding>> = Mutex::new(Vec::new());

pub(super) fn show_finding(text: &str) {
    stderr::show(text);
    SHOWN.lock().push(ShownFinding {
        text: text.into(),
        destination: stderr::destination(),
        process: process::id(),
    });
}

/// Shows each finding again that did not go where standard error leads now.
fn repeat_hidden_findings() {
    // A thread that held the lock when the process was forked will never release it here.
    let Some(mut shown) = SHOWN.try_lock() else {
        return;
    };
    let destination = stderr::destination();
    for finding in shown
        .iter_mut()
        .filter(|it| it.process == process::id() && it.destination != destination)
    {
        stderr::show(&finding.text);
        finding.destination = destination;
    }
}

/// Whether `hornito run` will hear of this process's findings and failures.
pub(super) fn has_command() -> bool {
    session::current().is_some_and(Session::is_open)
}

/// Shows the totals, unless they have been shown in the same place.
pub(crate) fn summarize() {
    static LAST: Mutex<Option<Summary>> = Mutex::new(None);
    repeat_hidden_findings();
    // A timeout that is found with checks off has said all.
    if !Settings::get().asks_for_checks || has_command() {
        return;
    }
    let Some(text) = opened_reporter().and_then(Reporter::summary) else {
        return;
    };
    let summary = Summary {
        text,
        destination: stderr::destination(),
    };
    let mut last = LAST.lock();
    if last.as_ref() != Some(&summary) {
        stderr::show(&summary.text);
        *last = Some(summary);
    }
}
