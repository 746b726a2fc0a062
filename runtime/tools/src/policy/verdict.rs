//! Whether a process must fail: it had findings that nobody collects, or a setting was not
//! honoured.

use hornito_runtime::check::counted;

use super::findings::opened_reporter;
use super::summary::has_command;
use crate::settings::Settings;
use crate::{Reporter, session};

/// Whether the driver was used, so that there is something to judge when the process ends.
pub fn has_verdict() -> bool {
    opened_reporter().is_some() || session::failure().is_some()
}

/// Why the process must fail if it ends now.
pub fn reason_to_fail() -> Option<String> {
    lasting_fault().or_else(idleness)
}

/// Why the process must fail, whatever it does from now on.
pub fn lasting_fault() -> Option<String> {
    let settings = Settings::get();
    if has_command() {
        return None;
    }
    if let Some(message) = session::failure() {
        return Some(message);
    }
    let totals = opened_reporter()
        .filter(|_| settings.asks_for_checks)
        .map(Reporter::totals)?;
    // With `HORNITO_MAX_FINDINGS=0`, the report stays empty.
    let is_reported = settings.report.is_some() && totals.shown > 0;
    (totals.findings > 0 && !is_reported).then(|| {
        format!(
            "the process had {}",
            counted(totals.findings as u64, "finding", "findings")
        )
    })
}

/// Says so if the process ran dispatches and none was chosen for checking. The command and a report
/// gather several processes, and then another may have run the chosen pipeline.
fn idleness() -> Option<String> {
    let totals = opened_reporter().map(Reporter::totals)?;
    let is_idle = totals.checked == 0
        && totals.passed_over > 0
        && Settings::get().report.is_none()
        && !has_command();
    is_idle
        .then(|| "nothing was checked, since no pipeline answers to HORNITO_CHECK_PIPELINES".into())
}
