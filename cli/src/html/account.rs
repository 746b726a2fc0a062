//! What a subcommand tells the page.

use hornito_tools::coverage::Coverage;

use crate::findings::Findings;
use crate::profile::Pipeline;
use crate::run::SweepTable;

/// How an app or a script went.
pub(crate) struct Account<'a> {
    /// The app's command line, or the script's path.
    pub subject: String,
    /// The code that the command is about to exit with.
    pub code: u8,
    /// Why it fails, besides its findings.
    pub problems: Vec<String>,
    /// The kinds of check as the user named them, unless checks were off.
    pub checks: Option<&'a str>,
    pub counts: Counts,
    pub findings: &'a Findings,
    pub sweep: Option<SweepTable>,
    pub profile: Vec<Pipeline>,
    /// `None` if it was not gathered.
    pub coverage: Option<Coverage>,
}

impl<'a> Account<'a> {
    /// An account with no problem, count or table yet.
    pub fn new(subject: String, code: u8, checks: Option<&'a str>, findings: &'a Findings) -> Self {
        Self {
            subject,
            code,
            problems: Vec::new(),
            checks,
            counts: Counts::default(),
            findings,
            sweep: None,
            profile: Vec::new(),
            coverage: None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub dispatches: u64,
    /// Those of them that were checked.
    pub checked: u64,
    /// Findings that a file of suppressions lists.
    pub suppressed: u64,
    /// The runs of a sweep in which no dispatch was checked.
    pub unchecked_runs: u64,
}
