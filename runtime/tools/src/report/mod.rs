//! Decides which findings to show, appends them to the report, and keeps the totals.

pub(crate) mod identity;
mod summary;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write as _;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hornito_base::options::Kind;
use hornito_checker::finding::Finding;
use hornito_checker::render::to_json;

use self::identity::Identity;
use crate::baseline::{Sightings, Terms};
use crate::session::{self, Count};
use crate::settings::Settings;
use crate::suppression::Suppressions;
use crate::test_log;

/// Shows each finding once in a process, and counts the repeats.
#[derive(Debug, Default)]
pub struct Reporter {
    suppressions: Suppressions,
    baseline: Option<Terms>,
    most_shown: usize,
    report: Option<File>,
    /// The process that `state` is about. A forked child inherits the state, and starts afresh.
    process: AtomicU32,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    seen: BTreeMap<Identity, Tally>,
    /// The report's line for each finding that counts.
    lines: Vec<String>,
    /// What has been seen of the baseline's findings.
    sightings: Sightings,
    totals: Totals,
}

/// What a process has seen so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// Findings that count: those that are neither suppressed nor in the baseline.
    pub findings: usize,
    /// Those of them that were shown, and written to the report if there is one.
    pub shown: usize,
    /// Findings that were suppressed.
    pub suppressed: usize,
    /// Dispatches that ran with checks.
    pub checked: u64,
    /// Dispatches that `HORNITO_CHECK_PIPELINES` left out.
    pub passed_over: u64,
}

#[derive(Debug)]
struct Tally {
    count: u64,
    /// The first of its identity.
    finding: Finding,
    fate: Fate,
    /// The number of the last test that was told of it.
    test: Option<u64>,
}

impl Tally {
    /// A finding is shown once in a process, but it fails every test that has it. `finding` is its
    /// latest appearance.
    fn tell_test(&mut self, finding: &Finding) {
        let test = test_log::running_test();
        if matches!(self.fate, Fate::Shown | Fate::OverCap) && test.is_some() && test != self.test {
            self.test = test;
            test_log::append(finding);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Shown,
    Suppressed,
    /// The baseline has it.
    Known,
    /// It came after the most that `HORNITO_MAX_FINDINGS` lets be shown.
    OverCap,
}

impl Reporter {
    /// Reads the suppressions and the baseline, and opens the report. The error names the setting
    /// that cannot be honoured.
    pub fn open(settings: &Settings) -> Result<Self, String> {
        let suppressions = settings
            .suppress
            .as_deref()
            .map(Suppressions::read)
            .transpose()?
            .unwrap_or_default();
        let report = settings.report.as_ref().map(|path| {
            let opened = File::options().create(true).append(true).open(path);
            opened.map_err(|error| format!("HORNITO_REPORT: cannot open {path:?}: {error}"))
        });
        Ok(Self {
            suppressions,
            baseline: settings.baseline.as_deref().map(Terms::read).transpose()?,
            most_shown: settings.max_findings,
            report: report.transpose()?,
            ..Self::default()
        })
    }

    /// Counts a dispatch that was checked.
    pub fn count_dispatch(&self) {
        session::count(Count::Checked);
        self.lock().totals.checked += 1;
    }

    /// Counts a dispatch of a pipeline that was not chosen for checking.
    pub fn count_passed_over(&self) {
        self.lock().totals.passed_over += 1;
    }

    /// Whether the file of suppressions lists a finding.
    pub fn suppresses(&self, finding: &Finding) -> bool {
        self.suppressions.matches(finding)
    }

    /// Counts a finding. If it is to be shown, adds it to the report and gives its text.
    pub fn submit(&self, finding: &Finding) -> Option<String> {
        self.admit(finding).then(|| finding.to_string())
    }

    /// Counts a finding, and gives whether to show it. If so, it is added to the report.
    pub(crate) fn admit(&self, finding: &Finding) -> bool {
        let is_suppressed = self.suppresses(finding);
        let identity = Identity::new(finding, is_suppressed);
        let state = &mut *self.lock();
        // A timeout loses the device, so it is always shown.
        let is_fatal = finding.kind == Kind::Timeout;
        if let Some(tally) = state.seen.get_mut(&identity).filter(|_| !is_fatal) {
            tally.count += finding.count;
            tally.tell_test(finding);
            return false;
        }
        let mut is_known = |terms: &Terms| terms.accept(finding, &mut state.sightings);
        let fate = match is_suppressed {
            _ if is_fatal => Fate::Shown,
            true => Fate::Suppressed,
            false if self.baseline.as_ref().is_some_and(&mut is_known) => Fate::Known,
            false if state.totals.shown >= self.most_shown => Fate::OverCap,
            false => Fate::Shown,
        };
        let mut tally = Tally {
            count: finding.count,
            finding: finding.clone(),
            fate,
            test: None,
        };
        tally.tell_test(finding);
        state.seen.insert(identity, tally);
        if fate == Fate::Suppressed {
            session::count(Count::Suppressed);
            state.totals.suppressed += 1;
        }
        if matches!(fate, Fate::Suppressed | Fate::Known) {
            return false;
        }
        let line = to_json(finding);
        session::note(Count::Findings, &line);
        state.totals.findings += 1;
        state.lines.push(line.clone());
        if fate == Fate::OverCap {
            return false;
        }
        state.totals.shown += 1;
        self.append_to_report(&line);
        true
    }

    fn append_to_report(&self, line: &str) {
        let Some(mut report) = self.report.as_ref() else {
            return;
        };
        // One write to a file in append mode keeps the lines of several processes apart.
        if let Err(error) = report.write_all(line.as_bytes()) {
            let message = format!("HORNITO_REPORT: cannot write: {error}");
            log::error!("{message}");
            session::fail(&message);
        }
    }

    /// What this process has seen of the baseline's findings.
    pub fn sightings(&self) -> Sightings {
        self.lock().sightings.clone()
    }

    /// Each finding that counts, as the report has it.
    pub fn findings(&self) -> Vec<String> {
        self.lock().lines.clone()
    }

    /// The counts so far.
    pub fn totals(&self) -> Totals {
        self.lock_if_used()
            .map(|state| state.totals)
            .unwrap_or_default()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if self.process.swap(process, Relaxed) != process {
            *state = State::default();
        }
        state
    }

    /// A forked child that only exits must not wait for the lock, which a thread of its parent may
    /// have held.
    fn lock_if_used(&self) -> Option<MutexGuard<'_, State>> {
        (self.process.load(Relaxed) == std::process::id()).then(|| self.lock())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suppression::tests::race_at;

    fn reporter(most_shown: usize, suppressions: &str) -> Reporter {
        let suppressions = Suppressions::parse(suppressions.as_bytes()).unwrap();
        Reporter {
            suppressions,
            most_shown,
            ..Reporter::default()
        }
    }

    /// A finding about `tile` that shows on line 9, and whose second site is `other_line`.
    fn pair(kind: Kind, other_line: u32) -> Finding {
        let mut finding = Finding {
            kind,
            ..race_at("a.comp", 9)
        };
        finding.sites.extend(race_at("a.comp", other_line).sites);
        finding.memory.variable = Some("tile".into());
        finding
    }

    #[test]
    fn a_finding_is_shown_once_and_the_summary_counts_the_rest() {
        let reporter = reporter(2, "* a.comp:9");
        assert_eq!(reporter.summary(), None);
        let shown = [1, 1, 9, 2, 3].map(|line| reporter.submit(&race_at("a.comp", line)).is_some());
        assert_eq!(shown, [true, false, false, true, false]);
        let expected = "3 findings in 0 checked dispatches; 1 more suppressed; 1 over \
                        HORNITO_MAX_FINDINGS\n  data-race at a.comp:1: 2 times\n  data-race at \
                        a.comp:2: 1 time";
        assert_eq!(reporter.summary().unwrap(), expected);
    }

    #[test]
    fn a_line_is_shown_again_for_another_variable_or_for_a_pipeline_that_is_not_suppressed() {
        let reporter = reporter(9, "* blur");
        let mut other = race_at("a.comp", 1).in_dispatch(Some("sharpen"), 2);
        assert!(
            reporter.submit(&race_at("a.comp", 1)).is_none() && reporter.submit(&other).is_some()
        );
        other.memory.variable = Some("sums".into());
        assert!(reporter.submit(&other).is_some() && reporter.submit(&other).is_none());
    }

    #[test]
    fn one_use_of_unwritten_memory_is_one_finding_and_two_races_of_one_line_are_told_apart() {
        let reporter = reporter(9, "");
        for kind in [Kind::Uninitialized, Kind::DataRace] {
            [3, 4]
                .into_iter()
                .for_each(|line| _ = reporter.submit(&pair(kind, line)));
        }
        let expected = "3 findings in 0 checked dispatches
  data-race at a.comp:9: 1 time (on shared `tile`; with a.comp:3)
  data-race at a.comp:9: 1 time (on shared `tile`; with a.comp:4)
  uninitialized at a.comp:9: 2 times";
        assert_eq!(reporter.summary().unwrap(), expected);
    }

    #[test]
    fn each_command_and_each_thing_unchecked_is_a_finding_of_its_own() {
        let reporter = reporter(9, "UNCHECKED shadows");
        let is_shown = |kind, command, message: &str| {
            reporter
                .submit(&Finding::of_command(kind, command, "run", message.into()))
                .is_some()
        };
        assert!(
            is_shown(Kind::OutOfBounds, "vkCmdFillBuffer", "")
                && is_shown(Kind::OutOfBounds, "vkCmdCopyBuffer", "")
        );
        let shown = ["races", "hazards", "races", "shadows"]
            .map(|what| is_shown(Kind::Unchecked, "vkCmdDispatch", what));
        assert_eq!(
            (shown, reporter.totals().findings),
            ([true, true, false, false], 4)
        );
    }
}
