//! What the command says when the app has ended.

use std::fmt::Write;
use std::path::Path;

use hornito_runtime::check::{Finding, counted, printable};
use hornito_system::{child, files};
use hornito_tools::policy::shortfall_note;
use hornito_tools::session::Count;

use super::{Outcome, Plan, Variant, demand};
use crate::findings::{Findings, MOST_LISTED, ReportLine, text};
use crate::flags::{CAPTURE, CAPTURE_DISPATCH};
use crate::terminal::{self, BAD, GOOD};

/// Says what the app would not: that it was killed, or that it fell back to another device or to
/// its own CPU code.
pub(super) fn tell_of(outcome: &Outcome) {
    if let Some(cause) = child::violent_end(outcome.status) {
        terminal::error(format_args!("the app was ended by {cause}"));
    }
    outcome.failures.iter().for_each(terminal::error);
    if outcome.failures.is_empty() && outcome.session.count(Count::Dispatches) == 0 {
        terminal::warn(demand::never_dispatched(&outcome.session));
    }
}

/// The totals, a line for each finding, and the captures that were saved.
pub(super) fn show_findings(plan: &Plan, outcomes: &[Outcome], findings: &Findings) {
    if plan.settings.checks.any() || !findings.all.is_empty() {
        let note = shortfall_note(&plan.settings);
        terminal::say(totals(outcomes, findings) + &list(outcomes, findings) + &note);
    }
    let keeps_captures = plan
        .debugger
        .as_ref()
        .is_none_or(|debugger| debugger.keeps_captures());
    if plan.value(CAPTURE).is_some() && keeps_captures {
        let captures: Vec<_> = outcomes.iter().flat_map(Outcome::captures).collect();
        show_captures(plan, &captures, findings);
    }
}

/// Such as `1 finding in 212 checked dispatches; 2 suppressed`.
fn totals(outcomes: &[Outcome], findings: &Findings) -> String {
    let total = |event| -> u64 {
        outcomes
            .iter()
            .map(|outcome| outcome.session.count(event))
            .sum()
    };
    let has_failures = outcomes.iter().any(|outcome| !outcome.failures.is_empty());
    let style = if findings.all.is_empty() && !has_failures {
        GOOD
    } else {
        BAD
    };
    let checked = total(Count::Checked);
    let mut text = format!(
        "{style}{}{style:#} in {}",
        counted(findings.all.len() as u64, "finding", "findings"),
        counted(checked, "checked dispatch", "checked dispatches")
    );
    let unchecked = total(Count::Dispatches).saturating_sub(checked);
    for (count, remark) in [
        (unchecked, "not checked"),
        (total(Count::Suppressed), "suppressed"),
        (findings.known as u64, "in the baseline"),
    ] {
        if count > 0 {
            _ = write!(text, "; {count} {remark}");
        }
    }
    text
}

/// An indented line for each finding, each after a line break.
fn list(outcomes: &[Outcome], findings: &Findings) -> String {
    let listed = findings.all.iter().take(MOST_LISTED);
    let lines: Vec<_> = listed.map(ReportLine::line).collect();
    let mut text = String::new();
    for (finding, line) in findings.all.iter().zip(&lines) {
        _ = write!(text, "\n  {line}");
        let has_twin = lines.iter().filter(|other| *other == line).count() > 1;
        if has_twin {
            _ = write!(text, " ({})", finding.distinction());
        }
        if outcomes
            .iter()
            .any(|it| !finding.runs.contains(&it.variant))
        {
            _ = write!(text, " ({})", runs_of(finding, outcomes));
        }
    }
    if findings.all.len() > MOST_LISTED {
        _ = write!(text, "\n  and {} more", findings.all.len() - MOST_LISTED);
    }
    if findings.all.iter().any(ReportLine::lacks_file_name) {
        _ = write!(text, "\n  = {}", Finding::HOW_TO_LABEL);
    }
    text
}

/// Which runs of a sweep had a finding, such as `on mali, apple` or `at subgroup size 8, 16`.
fn runs_of(finding: &ReportLine, outcomes: &[Outcome]) -> String {
    let sizes = |sizes: Vec<u32>| {
        let sizes: Vec<_> = sizes.iter().map(u32::to_string).collect();
        format!("at subgroup size {}", sizes.join(", "))
    };
    let on = |name: &str| {
        let is_on_device = |run: &&Variant| run.device.as_ref().is_some_and(|it| it.name == name);
        let mut all = outcomes.iter().map(|it| &it.variant).filter(is_on_device);
        if all.all(|run| finding.runs.contains(run)) {
            return name.to_owned();
        }
        let own = finding.runs.iter().filter(is_on_device);
        format!(
            "{name} {}",
            sizes(own.filter_map(|run| run.subgroup_size).collect())
        )
    };
    let devices: Vec<_> = finding.devices().into_iter().map(on).collect();
    if devices.is_empty() {
        sizes(Vec::from_iter(finding.subgroup_sizes()))
    } else {
        format!("on {}", devices.join(", "))
    }
}

fn show_captures(plan: &Plan, captures: &[String], findings: &Findings) {
    if !captures.is_empty() {
        let commands: String = captures
            .iter()
            .map(|path| format!("\n  hornito script {}", shell_word(path)))
            .collect();
        terminal::say(format_args!(
            "{} to replay:{commands}",
            counted(captures.len() as u64, "capture", "captures")
        ));
    } else if let Some(choice) = plan.value(CAPTURE_DISPATCH) {
        terminal::warn(format_args!(
            "nothing was captured: no dispatch that could be saved answers to `{choice}`"
        ));
    } else if findings.all.is_empty() {
        terminal::say(
            "nothing was captured, since no dispatch had a finding; --capture-dispatch chooses one",
        );
    } else if findings
        .all
        .iter()
        .all(|finding| text(&finding.json["kind"]) == "missing-barrier")
    {
        terminal::say(
            "nothing was captured: a missing barrier lies between commands, and a capture is one \
             dispatch",
        );
    }
}

/// A path as one would type it here.
fn shell_word(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = Path::new(path)
        .strip_prefix(here)
        .ok()
        .and_then(Path::to_str);
    files::shell_word(&printable(relative.unwrap_or(path)))
}
