//! Shows a process's findings, and their summary if no `hornito run` gives one.
//!
//! During a test, a test runner leads standard error to a file of its own, and throws that away if
//! the test passes. So the summary repeats each finding that went somewhere else than the summary
//! does.

use std::process;

use parking_lot::Mutex;

use super::findings::opened_reporter;
use super::{Destination, Host};
use crate::Reporter;
use crate::session::{self, Session};
use crate::settings::Settings;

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

pub(super) fn show_finding(host: &dyn Host, text: &str) {
    host.show(text);
    SHOWN.lock().push(ShownFinding {
        text: text.into(),
        destination: host.destination(),
        process: process::id(),
    });
}

/// Shows each finding again that did not go where standard error leads now.
fn repeat_hidden_findings(host: &dyn Host) {
    // A thread that held the lock when the process was forked will never release it here.
    let Some(mut shown) = SHOWN.try_lock() else {
        return;
    };
    let destination = host.destination();
    for finding in shown.iter_mut() {
        if finding.process == process::id() && finding.destination != destination {
            host.show(&finding.text);
            finding.destination = destination;
        }
    }
}

/// Whether `hornito run` will hear of this process's findings and failures.
pub(super) fn has_command() -> bool {
    session::current().is_some_and(Session::is_open)
}

/// Shows the totals, unless they have been shown in the same place.
pub fn summarize(host: &dyn Host) {
    static LAST: Mutex<Option<Summary>> = Mutex::new(None);
    repeat_hidden_findings(host);
    // With checks off, the only finding is a timeout, which needs no summary.
    if !Settings::get().asks_for_checks || has_command() {
        return;
    }
    let Some(text) = opened_reporter().and_then(Reporter::summary) else {
        return;
    };
    let summary = Summary {
        text: text + &super::shortfall_note(Settings::get()),
        destination: host.destination(),
    };
    let mut last = LAST.lock();
    if last.as_ref() != Some(&summary) {
        host.show(&summary.text);
        *last = Some(summary);
    }
}
