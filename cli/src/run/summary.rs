//! What the command says when the app has ended.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::{BufReader, Seek};
use std::os::unix::process::ExitStatusExt;

use hornito_runtime::check::{Finding, counted, printable};
use hornito_tools::session::Count;
use nix::sys::signal::Signal;

use super::compare::Comparison;
use super::{Outcome, Plan, child, demand};
use crate::findings::{Findings, text};
use crate::flags::{CAPTURE, CAPTURE_DISPATCH};
use crate::terminal::{self, BAD, GOOD};

/// More findings than this are left to the report.
const MOST_LISTED: usize = 100;

/// Says what the app would not: that it was killed, or that it fell back to another device or to
/// its own CPU code.
pub(super) fn tell_of(outcome: &Outcome) {
    let signal = outcome.status.signal();
    if signal.is_some_and(|signal| signal != Signal::SIGPIPE as i32)
        && !child::was_interrupted(outcome.status)
    {
        terminal::error(format_args!(
            "the app was ended by {}",
            outcome.status.to_string().replace(':', "")
        ));
    }
    outcome.failures.iter().for_each(terminal::error);
    if outcome.failures.is_empty() && outcome.session.count(Count::Dispatches) == 0 {
        terminal::warn(demand::never_dispatched(&outcome.session));
    }
}

/// Gives `None` unless there are several runs, and all of their output was kept.
fn compare(outcomes: &[Outcome]) -> Option<Comparison> {
    let runs = outcomes.iter().map(|outcome| {
        let mut output = outcome.output.as_ref()?;
        output.rewind().ok()?;
        Some((outcome.subgroup_size?, BufReader::new(output)))
    });
    Comparison::of(runs.collect::<Option<_>>().filter(|_| outcomes.len() > 1)?).ok()
}

/// A row for each run, and how their standard output differs.
pub(super) fn show_table(outcomes: &[Outcome]) {
    let mut table =
        "the run at each subgroup size\n  size  outcome  app                  dispatches  findings  output     time"
            .to_owned();
    let comparison = compare(outcomes);
    for (run, outcome) in outcomes.iter().enumerate() {
        let letter = comparison.as_ref().map_or('-', |it| it.letter(run));
        let (style, verdict) = if outcome.code() == 0 {
            (GOOD, "ok")
        } else {
            (BAD, "failed")
        };
        _ = write!(
            table,
            "\n  {:>4}  {style}{verdict:<7}{style:#}  {:<19}  {:>10}  {:>8}  {letter:<6}  {:>5.1} s",
            outcome.subgroup_size.unwrap_or_default(),
            outcome.status.to_string().replace(':', ""),
            outcome.session.count(Count::Dispatches),
            outcome.findings,
            outcome.time.as_secs_f64(),
        );
    }
    table += &comparison.map_or(
        "\n  The standard output could not be compared.".into(),
        |it| it.to_string(),
    );
    terminal::say(table);
}

pub(super) fn show_findings(plan: &Plan, outcomes: &[Outcome], findings: &Findings) {
    let total = |event| {
        outcomes
            .iter()
            .map(|outcome| outcome.session.count(event))
            .sum::<u64>()
    };
    let (count, checked, suppressed) = (
        findings.all.len(),
        total(Count::Checked),
        total(Count::Suppressed),
    );
    if plan.settings.checks.any() || count > 0 {
        let style = if count == 0 && outcomes.iter().all(|outcome| outcome.failures.is_empty()) {
            GOOD
        } else {
            BAD
        };
        let mut text = format!(
            "{style}{}{style:#}",
            counted(count as u64, "finding", "findings")
        );
        _ = write!(
            text,
            " in {}",
            counted(checked, "checked dispatch", "checked dispatches")
        );
        let others = [
            (
                total(Count::Dispatches).saturating_sub(checked),
                "not checked",
            ),
            (suppressed, "suppressed"),
        ];
        others
            .iter()
            .filter(|it| it.0 > 0)
            .for_each(|(count, why)| _ = write!(text, "; {count} {why}"));
        let swept: BTreeSet<_> = outcomes
            .iter()
            .map(|outcome| outcome.subgroup_size)
            .collect();
        let lines: Vec<_> = findings
            .all
            .iter()
            .take(MOST_LISTED)
            .map(|finding| finding.line())
            .collect();
        for (finding, line) in findings.all.iter().zip(&lines) {
            let sizes: Vec<_> = finding.subgroup_sizes.iter().map(u32::to_string).collect();
            let is_partial = (1..swept.len()).contains(&sizes.len());
            let has_twin = lines.iter().filter(|other| *other == line).count() > 1;
            _ = write!(text, "\n  {line}");
            text.extend(has_twin.then(|| format!(" ({})", finding.distinction())));
            text.extend(is_partial.then(|| format!(" (at subgroup size {})", sizes.join(", "))));
        }
        text.extend((count > MOST_LISTED).then(|| format!("\n  and {} more", count - MOST_LISTED)));
        let lacks_file_name = findings.all.iter().any(|finding| finding.lacks_file_name());
        text.extend(lacks_file_name.then(|| format!("\n  = {}", Finding::HOW_TO_LABEL)));
        terminal::say(text);
    }
    if plan.value(CAPTURE).is_some() && plan.debugger.as_ref().is_none_or(|it| it.keeps_captures())
    {
        show_captures(
            plan,
            &outcomes
                .iter()
                .flat_map(Outcome::captures)
                .collect::<Vec<_>>(),
            findings,
        );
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
            "nothing was captured: a missing barrier lies between commands, and a capture is one dispatch",
        );
    }
}

/// A path as one would type it here.
fn shell_word(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = printable(
        std::path::Path::new(path)
            .strip_prefix(here)
            .ok()
            .and_then(|it| it.to_str())
            .unwrap_or(path),
    );
    if path
        .chars()
        .all(|it| it.is_alphanumeric() || "/-._".contains(it))
    {
        return path;
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}
