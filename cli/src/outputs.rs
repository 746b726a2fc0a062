//! The files that `hornito run` and `hornito script` leave: SARIF, the baseline, the profile's
//! trace, coverage and the page.
//!
//! All are opened before the work starts, so that a bad path wastes none. An error in one of them
//! at the end does not keep the others from being written.

use anyhow::Result;
use clap::{Arg, ArgMatches};
use hornito_tools::coverage::Coverage;

use crate::baseline::{self, Baseline};
use crate::coverage::Gathering;
use crate::flags::Values;
use crate::html::{self, Account, Page};
use crate::profile::{self, Pipeline, Profile};
use crate::sarif;

/// Their flags, apart from `--coverage`, which is one of the driver's settings.
pub(crate) fn flags() -> impl Iterator<Item = Arg> {
    let files = [sarif::flag(), html::flag()].into_iter();
    files.chain(baseline::flags()).chain(profile::flags())
}

pub(crate) struct Outputs {
    pub baseline: Option<Baseline>,
    page: Option<Page>,
    log: Option<sarif::Log>,
    profile: Option<Profile>,
    gathering: Option<Gathering>,
    measures: Measures,
}

/// What the profiler and the coverage have given.
struct Measures {
    profile: Result<Vec<Pipeline>>,
    coverage: Result<Option<Coverage>>,
    /// Why the run fails for lack of coverage.
    uncovered: Option<String>,
}

impl Outputs {
    /// Opens those that the flags ask for, and adds the variables that they need to `values`.
    pub fn start(arguments: &ArgMatches, values: &mut Values) -> Result<Self> {
        let wants_coverage = html::wants_coverage(arguments, values);
        Ok(Self {
            baseline: Baseline::open(arguments, values)?,
            page: Page::start(arguments, values)?,
            log: sarif::Log::create(arguments)?,
            profile: Profile::start(arguments, values)?,
            gathering: Gathering::start(arguments, values, wants_coverage)?,
            measures: Measures {
                profile: Ok(Vec::new()),
                coverage: Ok(None),
                uncovered: None,
            },
        })
    }

    pub fn has_profile(&self) -> bool {
        self.profile.is_some()
    }

    /// Ends the profile and the coverage, and shows their results. The work had these `values`.
    pub fn measure(&mut self, values: &Values) {
        if let Some(profile) = self.profile.take() {
            self.measures.profile = profile.finish(values);
        }
        if let Some(gathering) = self.gathering.take() {
            self.measures.coverage = gathering.finish().map(Some);
            self.measures.uncovered = gathering.failure();
        }
    }

    /// Writes the rest, and gives the exit code or the first error. `result` is the work's own.
    pub fn finish(self, mut account: Account<'_>, result: Result<()>) -> Result<u8> {
        let measures = self.measures;
        if let Some(problem) = measures.uncovered {
            account.code = account.code.max(1);
            account.problems.push(problem);
        }
        let mut problems = account.problems.clone();
        problems.extend(result.as_ref().err().map(|error| format!("{error:#}")));
        let logged = (self.log).map_or(Ok(()), |log| log.write(account.findings, &problems));
        let updated = (self.baseline).map_or(Ok(()), |it| it.finish(problems.is_empty()));
        let result = result
            .and(logged)
            .and(updated)
            .and(measures.profile.map(|it| account.profile = it))
            .and(measures.coverage.map(|it| account.coverage = it));
        // Such an error decides the exit code, so the page comes last and shows it too.
        if let Err(error) = &result {
            account.code = crate::code_of_error(error);
            account.problems.push(format!("{error:#}"));
        }
        result.and(self.page.map_or(Ok(()), |page| page.finish(&account)))?;
        Ok(account.code)
    }
}
