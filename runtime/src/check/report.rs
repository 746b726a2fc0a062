//! Decides which findings to show, appends them to the report, and keeps the totals.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::finding::{Finding, Site};
use super::render::{heading, to_json, to_text};
use super::suppression::Suppressions;
use crate::options::Kind;
use crate::session::{self, Count};
use crate::settings::Settings;
use crate::text::{counted, printable};

const MOST_COMPLAINTS: usize = 20;

/// Shows each finding once in a process, and counts the repeats.
#[derive(Debug)]
pub struct Reporter {
    suppressions: Suppressions,
    most: usize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    file: Option<File>,
    seen: BTreeMap<Identity, Tally>,
    shown: usize,
    /// The report's line for each finding that was not suppressed.
    lines: Vec<String>,
    dispatches: u64,
    has_news: bool,
}

/// Findings are the same if they have one kind, module, variable and set of source lines, or of instructions without
/// lines, and agree in whether they write one value and are suppressed.
type Identity = (Kind, [Option<String>; 2], Vec<(String, Option<u32>)>, [bool; 2]);

#[derive(Debug)]
struct Tally {
    count: u64,
    place: String,
    fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Shown,
    Suppressed,
    OverCap,
}

impl Reporter {
    /// Opens the report and reads the suppressions. What fails gets a warning and is done without.
    pub fn new(settings: &Settings) -> Self {
        let file = settings.report.as_ref().and_then(|path| {
            let opened = File::options().create(true).append(true).open(path);
            opened.inspect_err(|error| log::warn!("HORNITO_REPORT: cannot open {path:?}: {error}")).ok()
        });
        let bytes = settings.suppress.as_ref().and_then(|path| {
            std::fs::read(path).inspect_err(|error| log::warn!("HORNITO_SUPPRESS: cannot read {path:?}: {error}")).ok()
        });
        let (suppressions, complaints) = Suppressions::parse(&bytes.unwrap_or_default());
        // A file that was named by mistake is wrong on every line.
        complaints.iter().take(MOST_COMPLAINTS).for_each(|complaint| log::warn!("HORNITO_SUPPRESS: {complaint}"));
        let state = Mutex::new(State { file, ..State::default() });
        Self { suppressions, most: settings.max_findings, state }
    }

    /// Counts a dispatch that was checked.
    pub fn count_dispatch(&self) {
        session::count(Count::Checked);
        let mut state = self.lock();
        (state.dispatches, state.has_news) = (state.dispatches + 1, true);
    }

    /// Whether the file of suppressions lists a finding.
    pub fn suppresses(&self, finding: &Finding) -> bool {
        self.suppressions.matches(finding)
    }

    /// Counts a finding. If it is to be shown, adds it to the report and gives its text.
    pub fn submit(&self, finding: &Finding) -> Option<String> {
        let place = |site: &Site| match &site.location {
            Some((file, line)) => (file.clone(), Some(*line)),
            None => (String::new(), site.number),
        };
        let mut places: Vec<_> = finding.sites.iter().map(place).collect();
        places.sort();
        let is_suppressed = self.suppresses(finding);
        let names = [finding.module.clone(), finding.memory.variable.clone()];
        let identity = (finding.kind, names, places, [finding.same_value, is_suppressed]);
        let state = &mut *self.lock();
        let is_fatal = finding.kind == Kind::Timeout;
        state.has_news |= !is_fatal;
        if let Some(tally) = state.seen.get_mut(&identity).filter(|_| !is_fatal) {
            tally.count += finding.count;
            return None;
        }
        let fate = match is_suppressed {
            _ if is_fatal => Fate::Shown,
            true => Fate::Suppressed,
            false if state.shown >= self.most => Fate::OverCap,
            false => Fate::Shown,
        };
        let place = finding.sites.first().map(heading).unwrap_or_default();
        state.seen.insert(identity, Tally { count: finding.count, place, fate });
        if fate == Fate::Suppressed {
            session::count(Count::Suppressed);
            return None;
        }
        let line = to_json(finding);
        session::note(Count::Findings, &line);
        state.lines.push(line.clone());
        (fate == Fate::Shown).then_some(())?;
        state.shown += 1;
        // One write to a file in append mode keeps the lines of several processes apart.
        if let Some(Err(error)) = state.file.as_mut().map(|file| file.write_all(line.as_bytes())) {
            log::warn!("HORNITO_REPORT: cannot write: {error}");
        }
        Some(to_text(finding))
    }

    /// Each finding that was not suppressed, as the report has it.
    pub fn findings(&self) -> Vec<String> {
        self.lock().lines.clone()
    }

    /// The totals so far, unless nothing has happened since they were last asked for.
    pub fn summary(&self) -> Option<String> {
        let mut state = self.lock();
        std::mem::take(&mut state.has_news).then_some(())?;
        let mut text = format!(
            "{} in {}",
            counted(state.shown as u64, "finding", "findings"),
            counted(state.dispatches, "checked dispatch", "checked dispatches")
        );
        for (fate, why) in [(Fate::Suppressed, "suppressed"), (Fate::OverCap, "over HORNITO_MAX_FINDINGS")] {
            let count = state.seen.values().filter(|tally| tally.fate == fate).count();
            text.extend((count > 0).then(|| format!("; {count} more {why}")));
        }
        for ((kind, ..), Tally { count, place, .. }) in state.seen.iter().filter(|it| it.1.fate == Fate::Shown) {
            _ = write!(text, "\n  {} at {}: {}", kind.name(), printable(place), counted(*count, "time", "times"));
        }
        Some(text)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reporter(most: usize, suppressions: &str) -> Reporter {
        Reporter { suppressions: Suppressions::parse(suppressions.as_bytes()).0, most, state: Mutex::default() }
    }

    #[test]
    fn a_finding_is_shown_once_and_the_summary_counts_the_rest() {
        let reporter = reporter(2, "* a.comp:9");
        let shown = [1, 1, 9, 2, 3].map(|line| reporter.submit(&Finding::race_at("a.comp", line)).is_some());
        assert_eq!(shown, [true, false, false, true, false]);
        let expected = "2 findings in 0 checked dispatches; 1 more suppressed; 1 more over HORNITO_MAX_FINDINGS\n  \
                        data-race at a.comp:1: 2 times\n  data-race at a.comp:2: 1 time";
        assert_eq!([reporter.summary(), reporter.summary()], [Some(expected.into()), None]);
    }

    #[test]
    fn a_line_is_shown_again_for_another_variable_or_for_a_pipeline_that_is_not_suppressed() {
        let (reporter, mut other) =
            (reporter(9, "* blur"), Finding::race_at("a.comp", 1).in_dispatch(Some("sharpen"), 2));
        assert!(reporter.submit(&Finding::race_at("a.comp", 1)).is_none() && reporter.submit(&other).is_some());
        other.memory.variable = Some("sums".into());
        assert!(reporter.submit(&other).is_some() && reporter.submit(&other).is_none());
    }
}
