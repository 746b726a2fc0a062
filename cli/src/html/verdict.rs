//! The banner at the top of the page: whether the run passed, and why.

use hornito_runtime::check::counted;

use super::Account;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tone {
    /// The command succeeds, and each run checked shaders and found nothing.
    Good,
    /// The command succeeds, but that does not vouch for the shaders.
    Doubtful,
    /// The command fails.
    Bad,
}

impl Tone {
    /// Its class in the style sheet.
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Doubtful => "doubtful",
            Self::Bad => "bad",
        }
    }
}

pub(super) struct Verdict {
    pub tone: Tone,
    pub headline: &'static str,
    pub reasons: Vec<String>,
}

impl Verdict {
    pub fn unfinished() -> Self {
        let reason = "The command is still running, was killed, or stopped with an error before \
                      it had results. Its messages are on standard error.";
        Self {
            tone: Tone::Bad,
            headline: "Not finished",
            reasons: vec![reason.into()],
        }
    }

    pub fn of(account: &Account<'_>) -> Self {
        let counts = account.counts;
        let findings = account.findings.all.len() as u64;
        let (tone, headline) = if account.code != 0 {
            (Tone::Bad, "Failed")
        } else if findings > 0 {
            (Tone::Doubtful, "Findings, but no failure")
        } else if counts.checked == 0 {
            (Tone::Doubtful, "Not checked")
        } else if account.checks.is_none() || counts.unchecked_runs > 0 {
            (Tone::Doubtful, "Partly checked")
        } else {
            (Tone::Good, "Passed")
        };
        let mut reasons: Vec<_> = account.problems.iter().map(|it| sentence(it)).collect();
        if findings > 0 || counts.checked > 0 {
            reasons.push(format!(
                "{} in {}.",
                counted(findings, "finding", "findings"),
                counted(counts.checked, "checked dispatch", "checked dispatches")
            ));
        }
        reasons.extend(gaps(account));
        Self {
            tone,
            headline,
            reasons,
        }
    }
}

/// What the number of findings does not cover.
fn gaps(account: &Account<'_>) -> Vec<String> {
    let counts = account.counts;
    let Some(kinds) = account.checks else {
        return vec!["Checks were off. `--check all` turns them on.".into()];
    };
    if counts.checked == 0 {
        return vec!["No dispatch was checked.".into()];
    }
    let unchecked = counts.dispatches.saturating_sub(counts.checked);
    let left_out = [
        (counts.unchecked_runs, "run", "runs", "checked no dispatch"),
        (unchecked, "dispatch", "dispatches", "ran without checks"),
        (
            counts.suppressed,
            "finding was",
            "findings were",
            "suppressed",
        ),
        (
            account.findings.known as u64,
            "finding is",
            "findings are",
            "in the baseline",
        ),
    ];
    let left_out = left_out
        .into_iter()
        .filter(|&(count, ..)| count > 0)
        .map(|(count, one, several, fate)| format!("{} {fate}.", counted(count, one, several)));
    let choice = (kinds != "all").then(|| format!("The checks were those of `--check {kinds}`."));
    left_out.chain(choice).collect()
}

/// A message of the command, with a capital and a full stop.
fn sentence(message: &str) -> String {
    let mut text = message.to_owned();
    let openings = [
        "the ",
        "nothing ",
        "cannot ",
        "results ",
        "dispatch ",
        "with ",
    ];
    // Any other first word may be a file's name.
    if openings.iter().any(|word| text.starts_with(word)) {
        text[..1].make_ascii_uppercase();
        if !text.ends_with('.') && !text.contains('\n') {
            text.push('.');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Findings;

    #[test]
    fn only_a_run_that_succeeds_checked_throughout_and_found_nothing_is_good() {
        for choices in 0..32 {
            let [fails, has_checks, has_checked, has_idle_run, has_finding] =
                std::array::from_fn(|bit| choices >> bit & 1 == 1);
            let mut findings = Findings::default();
            let lines = Vec::from_iter(has_finding.then(|| "{}".to_owned()));
            findings.add(&lines, &Default::default());
            let checks = has_checks.then_some("all");
            let mut account = Account::new(String::new(), fails.into(), checks, &findings);
            account.counts.checked = has_checked.into();
            account.counts.unchecked_runs = has_idle_run.into();
            let verdict = Verdict::of(&account);
            let is_clean = has_checks && has_checked && !has_idle_run && !has_finding;
            assert_eq!(verdict.tone == Tone::Bad, fails);
            assert_eq!(verdict.tone == Tone::Good, !fails && is_clean);
            assert!(!verdict.reasons.is_empty());
        }
    }
}
