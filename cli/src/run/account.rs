//! Sums up the runs of an app, for the files that tell of them.

use hornito_system::child;
use hornito_system::files::shell_word;
use hornito_tools::session::Count;

use super::{Outcome, Plan};
use crate::findings::Findings;
use crate::flags::CHECK;
use crate::html::{Account, Counts};

/// The account of the runs that have ended, for a command that is to exit with `code`.
pub(super) fn of<'a>(
    plan: &'a Plan,
    outcomes: &[Outcome],
    findings: &'a Findings,
    code: u8,
) -> Account<'a> {
    let words = plan.app.iter().map(|it| shell_word(&it.to_string_lossy()));
    let counts = |event| outcomes.iter().map(move |it| it.session.count(event));
    let checks = plan.value(CHECK).filter(|_| plan.settings.checks.any());
    let mut account = Account::new(Vec::from_iter(words).join(" "), code, checks, findings);
    account.counts = Counts {
        dispatches: counts(Count::Dispatches).sum(),
        checked: counts(Count::Checked).sum(),
        suppressed: counts(Count::Suppressed).sum(),
        unchecked_runs: counts(Count::Checked).filter(|&it| it == 0).count() as u64,
    };
    let problems: Vec<_> = outcomes.iter().map(problems_of).collect();
    if problems.windows(2).all(|pair| pair[0] == pair[1]) {
        account.problems = problems.into_iter().next().unwrap_or_default();
    } else {
        for (outcome, own) in outcomes.iter().zip(problems) {
            let in_run = |problem| format!("with {}: {problem}", outcome.variant);
            account.problems.extend(own.into_iter().map(in_run));
        }
    }
    let runs = plan.sweep.variants.len();
    if child::interruption().is_some() && outcomes.len() < runs {
        let problem = format!(
            "the command was stopped after {} of {runs} runs",
            outcomes.len()
        );
        account.problems.push(problem);
    }
    account
}

/// Why a run fails, besides its findings.
fn problems_of(outcome: &Outcome) -> Vec<String> {
    let status = outcome.status.to_string().replace(':', "");
    let ending = (!outcome.status.success()).then(|| format!("the app failed with {status}"));
    ending.into_iter().chain(outcome.failures.clone()).collect()
}
