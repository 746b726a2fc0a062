//! Puts the parts of the page together, and renders it.

use std::collections::BTreeSet;
use std::env;
use std::time::SystemTime;

use anyhow::Result;
use askama::Template;
use hornito_runtime::Module;
use hornito_runtime::check::printable;
use hornito_system::files::shell_word;
use hornito_tools::settings::VARIABLES;

use super::coverage::CoverageView;
use super::findings::{self, Group};
use super::listing::{self, Listing};
use super::profile::ProfileView;
use super::sources::Sources;
use super::verdict::Verdict;
use super::{Account, format};

// A browser spends next to nothing on what is folded, so these keep a large page quick.
/// The findings that start unfolded.
const OPEN_FINDINGS: usize = 8;
/// The rows of a table that start unfolded.
const OPEN_ROWS: usize = 12;
/// The findings that are named below one line.
const NOTES: usize = 4;

#[derive(Template)]
#[template(path = "page.html")]
struct Frame {
    verdict: Verdict,
    origin: Origin,
}

#[derive(Template)]
#[template(path = "results.html")]
struct Results<'a> {
    verdict: Verdict,
    origin: Origin,
    account: &'a Account<'a>,
    groups: Vec<Group>,
    profile: ProfileView<'a>,
    listings: Vec<Listing>,
    coverage: Option<CoverageView>,
}

/// Which run a page is about.
struct Origin {
    command: String,
    /// The settings that came from the environment.
    variables: Vec<String>,
    time: String,
    version: &'static str,
}

impl Origin {
    fn now() -> Self {
        let arguments = env::args_os().skip(1);
        let words = arguments.map(|it| format!(" {}", shell_word(&it.to_string_lossy())));
        let variables = VARIABLES.iter().filter_map(|variable| {
            let value = env::var(variable.name).ok()?;
            Some(format!("{}={}", variable.name, shell_word(&value)))
        });
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self {
            command: format!("hornito{}", String::from_iter(words)),
            variables: variables.collect(),
            time: time.replace('T', " ").replace('Z', " UTC"),
            version: env!("CARGO_PKG_VERSION"),
        }
    }
}

pub(super) fn unfinished() -> Result<String> {
    render(&Frame {
        verdict: Verdict::unfinished(),
        origin: Origin::now(),
    })
}

pub(super) fn finished(account: &Account<'_>, modules: Vec<Module>) -> Result<String> {
    let mut sources = Sources::new(modules);
    let rows = account.sweep.iter().flat_map(|sweep| &sweep.rows);
    let runs: BTreeSet<_> = rows.map(|row| (&row.device, row.subgroup_size)).collect();
    let groups = findings::groups(account.findings, runs.len(), &mut sources);
    let profile = ProfileView::new(&account.profile, &mut sources);
    let coverage = (account.coverage.as_ref()).map(|it| CoverageView::new(it, &mut sources));
    render(&Results {
        verdict: Verdict::of(account),
        origin: Origin::now(),
        account,
        groups,
        profile,
        coverage,
        listings: listing::all(sources),
    })
}

/// Characters that are invisible, or that would turn the text around them, are spelt out.
fn render(template: &impl Template) -> Result<String> {
    // Git may have checked the templates out with other line ends.
    let markup = template.render()?.replace("\r\n", "\n");
    let mut page = String::with_capacity(markup.len());
    for letter in markup.chars() {
        if matches!(letter, ' '..='~' | '\n' | '\t') {
            page.push(letter);
        } else {
            page += &printable(letter.encode_utf8(&mut [0; 4]));
        }
    }
    Ok(page)
}
