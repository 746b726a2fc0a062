//! The summary of a process's findings, for when no `hornito run` gives one.

use hornito_runtime::check::Reporter;
use hornito_runtime::session::{self, Session};
use hornito_runtime::settings::Settings;
use parking_lot::Mutex;

use super::opened_reporter;
use crate::stderr::{self, Destination};

#[derive(PartialEq)]
struct Summary {
    text: String,
    destination: Option<Destination>,
}

/// Whether `hornito run` will hear of this process's findings and failures.
pub(super) fn has_command() -> bool {
    session::current().is_some_and(Session::is_open)
}

/// Shows the totals, unless they have been shown in the same place. Test runners lead standard error to a file of
/// their own during a test and throw that away, so a summary that went there is shown again at exit.
pub(crate) fn summarize() {
    static LAST: Mutex<Option<Summary>> = Mutex::new(None);
    // A timeout that is found with checks off has said all.
    if !Settings::get().asks_for_checks || has_command() {
        return;
    }
    let Some(text) = opened_reporter().and_then(Reporter::summary) else { return };
    let summary = Summary { text, destination: stderr::destination() };
    let mut last = LAST.lock();
    if last.as_ref() != Some(&summary) {
        stderr::show(&summary.text);
        *last = Some(summary);
    }
}
