//! Where findings go: to the report, to standard error and to the app's callbacks.

use std::sync::OnceLock;

use hornito_runtime::check::Finding;

use super::{Host, summary};
use crate::settings::Settings;
use crate::{Reporter, test_log};

/// One for the process, so that an app that makes many devices gets each finding once.
static REPORTER: OnceLock<Result<Reporter, String>> = OnceLock::new();

/// Opens the report and reads the suppressions, on the first call.
pub(super) fn open_reporter() -> Result<&'static Reporter, &'static str> {
    REPORTER
        .get_or_init(|| Reporter::open(Settings::get()))
        .as_ref()
        .map_err(String::as_str)
}

pub(super) fn reporter() -> &'static Reporter {
    open_reporter().expect("a driver does no work unless `start` has opened the reporter")
}

/// The reporter, if it has been opened.
pub(super) fn opened_reporter() -> Option<&'static Reporter> {
    REPORTER.get()?.as_ref().ok()
}

/// Counts a finding, and shows it unless it is a repeat, is suppressed, is in the baseline or
/// is past the limit.
pub fn report(host: &dyn Host, finding: &Finding) {
    report_if_new(host, finding);
}

/// As [`report`]. Gives whether the finding was shown.
pub fn report_if_new(host: &dyn Host, finding: &Finding) -> bool {
    let text = reporter().submit(finding);
    host.note_fault();
    let Some(text) = text else { return false };
    // A test runner shows the findings of each test in that test's report.
    if test_log::running_test().is_none() {
        summary::show_finding(host, &text);
    }
    host.send_finding(&text);
    true
}
