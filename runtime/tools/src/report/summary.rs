//! The totals of one process, for people.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use hornito_base::text::{counted, printable};
use hornito_checker::finding::Finding;
use hornito_checker::render::heading;

use super::{Fate, Reporter, Tally};

impl Reporter {
    /// The totals and a line for each finding that was shown, unless this process has checked and
    /// found nothing.
    pub fn summary(&self) -> Option<String> {
        let state = self.lock_if_used()?;
        let with_fate = |fate| state.seen.values().filter(move |tally| tally.fate == fate);
        let mut text = format!(
            "{} in {}",
            counted(state.totals.findings as u64, "finding", "findings"),
            counted(
                state.totals.checked,
                "checked dispatch",
                "checked dispatches"
            )
        );
        for (count, remark) in [
            (state.totals.passed_over, "not checked"),
            (state.totals.suppressed as u64, "more suppressed"),
            (with_fate(Fate::Known).count() as u64, "in the baseline"),
            (
                with_fate(Fate::OverCap).count() as u64,
                "over HORNITO_MAX_FINDINGS",
            ),
        ] {
            if count > 0 {
                _ = write!(text, "; {count} {remark}");
            }
        }
        let mut alike: BTreeMap<String, usize> = BTreeMap::new();
        with_fate(Fate::Shown)
            .for_each(|tally| *alike.entry(title(&tally.finding)).or_default() += 1);
        for Tally { count, finding, .. } in with_fate(Fate::Shown) {
            let title = title(finding);
            _ = write!(text, "\n  {title}: {}", counted(*count, "time", "times"));
            if alike[&title] > 1 {
                _ = write!(text, " ({})", distinction(finding));
            }
        }
        Some(text)
    }
}

/// The kind of a finding, and where it showed.
fn title(finding: &Finding) -> String {
    printable(&format!(
        "{} at {}",
        finding.kind.name(),
        finding.sites.first().map(heading).unwrap_or_default()
    ))
}

/// What tells a finding from others with its title.
fn distinction(finding: &Finding) -> String {
    let other_site = finding
        .sites
        .get(1)
        .map(|site| format!("with {}", heading(site)));
    let module = finding
        .module
        .as_ref()
        .map(|module| format!("module {module}"));
    let parts: Vec<_> = [Some(finding.message.clone()), other_site, module]
        .into_iter()
        .flatten()
        .collect();
    printable(&parts.join("; "))
}
