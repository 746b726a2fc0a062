//! The table that ends a sweep, and the verdict of `--same-output`.

use std::fmt::Write;
use std::io::{BufReader, Seek};

use hornito_system::child;
use hornito_tools::session::Count;

use super::compare::{Comparison, Output};
use super::{Outcome, Sweep};
use crate::terminal::{self, BAD, GOOD};

/// Gives `None` unless there are several runs, and all of their output was kept.
fn compare(outcomes: &[Outcome]) -> Option<Comparison> {
    let runs = outcomes.iter().map(|outcome| {
        let mut file = outcome.output.as_ref()?;
        file.rewind().ok()?;
        Some(Output {
            variant: outcome.variant.clone(),
            text: BufReader::new(file),
        })
    });
    Comparison::of(runs.collect::<Option<_>>().filter(|_| outcomes.len() > 1)?).ok()
}

/// The runs of a sweep, side by side.
pub(crate) struct SweepTable {
    /// Whether the runs differ in this way.
    pub has_devices: bool,
    pub has_sizes: bool,
    pub rows: Vec<Row>,
    /// How their standard output differs, as indented lines that each follow a line break.
    pub comparison: String,
    /// Why `--same-output` fails the sweep, if it does.
    pub failure: Option<String>,
}

pub(crate) struct Row {
    pub device: String,
    pub subgroup_size: u32,
    pub has_failed: bool,
    /// How the app ended.
    pub status: String,
    pub dispatches: u64,
    pub findings: usize,
    /// Runs whose output is alike have the same letter.
    pub output: char,
    pub seconds: f64,
}

/// If there are several runs, shows a row for each and how their standard output differs.
pub(super) fn show(sweep: &Sweep, outcomes: &[Outcome]) -> Option<SweepTable> {
    if !sweep.has_several_runs() {
        return None;
    }
    let comparison = compare(outcomes);
    let row = |(run, outcome): (usize, &Outcome)| Row {
        device: (outcome.variant.device.as_ref()).map_or_else(String::new, |it| it.name.clone()),
        subgroup_size: outcome.variant.subgroup_size.unwrap_or_default(),
        has_failed: outcome.code() != 0,
        status: outcome.status.to_string().replace(':', ""),
        dispatches: outcome.session.count(Count::Dispatches),
        findings: outcome.findings,
        output: comparison.as_ref().map_or('-', |it| it.letter(run)),
        seconds: outcome.time.as_secs_f64(),
    };
    let distinction = sweep.distinction(&sweep.variants[0]);
    let mut table = SweepTable {
        has_devices: distinction.device.is_some(),
        has_sizes: distinction.subgroup_size.is_some(),
        rows: outcomes.iter().enumerate().map(row).collect(),
        comparison: comparison.as_ref().map_or(
            "\n  The standard output could not be compared.".into(),
            Comparison::to_string,
        ),
        failure: None,
    };
    terminal::say(table.text());
    if sweep.wants_same_output && child::interruption().is_none() {
        table.failure = judge(comparison).map(Into::into);
        table.failure.iter().for_each(terminal::error);
    }
    Some(table)
}

/// Gives a message unless the runs are known to have printed the same.
fn judge(comparison: Option<Comparison>) -> Option<&'static str> {
    let Some(comparison) = comparison else {
        return Some("--same-output could not compare the runs' standard output");
    };
    if comparison.is_empty() {
        terminal::warn("--same-output had nothing to compare: no run wrote to standard output");
    }
    comparison
        .differs()
        .then_some("the runs printed different results, which --same-output forbids")
}

impl SweepTable {
    fn text(&self) -> String {
        let title = match (self.has_devices, self.has_sizes) {
            (false, _) => "at each subgroup size",
            (true, false) => "as each device",
            (true, true) => "as each device, at each subgroup size",
        };
        let names = self.rows.iter().map(|row| row.device.chars().count());
        let width = names.fold("device".len(), usize::max);
        let first_cells = |name: &str, size: &str| {
            let name = self.has_devices.then(|| format!("  {name:<width$}"));
            let size = self.has_sizes.then(|| format!("  {size:>4}"));
            String::from_iter(name.into_iter().chain(size))
        };
        let mut table = format!(
            "the run {title}\n{}  outcome  app                  dispatches  findings  output     time",
            first_cells("device", "size")
        );
        for row in &self.rows {
            let (style, verdict) = if row.has_failed {
                (BAD, "failed")
            } else {
                (GOOD, "ok")
            };
            _ = write!(
                table,
                "\n{}  {style}{verdict:<7}{style:#}  {:<19}  {:>10}  {:>8}  {:<6}  {:>5.1} s",
                first_cells(&row.device, &row.subgroup_size.to_string()),
                row.status,
                row.dispatches,
                row.findings,
                row.output,
                row.seconds,
            );
        }
        table + &self.comparison
    }
}
