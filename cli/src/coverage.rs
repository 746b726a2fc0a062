//! `--coverage`: gathers what the processes of a run reach, and writes it as LCOV.
//!
//! The processes append to a scratch file, so the user's file changes only when the run has ended.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ArgMatches;
use hornito_runtime::check::counted;
use hornito_tools::coverage::{Coverage, Share, Store};
use hornito_tools::settings::{COVERAGE_VARIABLE as COVERAGE, Settings};
use tempfile::TempDir;

use crate::flags::{self, Values};
use crate::{files, terminal};

/// Coverage that is being gathered.
pub(crate) struct Gathering {
    gathered: Store,
    _scratch: TempDir,
    target: Option<Target>,
    /// That of a `hornito run` around this command.
    outer: Option<Store>,
    /// Whether the run fails if it covers nothing.
    must_cover: bool,
    has_covered: Cell<bool>,
}

/// The user's file.
struct Target {
    store: Store,
    /// What the user has called it.
    name: PathBuf,
    /// The flag replaces the file. The variable adds to it, since a test runner may start a command
    /// for each test.
    is_replaced: bool,
}

impl Gathering {
    /// Makes `values` turn coverage on, if the user asks for a file or the caller `wants_value`.
    pub fn start(
        arguments: &ArgMatches,
        values: &mut Values,
        wants_value: bool,
    ) -> Result<Option<Self>> {
        let outer = Settings::coverage_of_run();
        let flag = arguments.get_one::<String>(COVERAGE);
        let target = flags::value(values, COVERAGE)
            .filter(|&path| Some(Path::new(path)) != outer.as_deref())
            .map(|path| Target::open(flag.map_or(path, |it| it), flag.is_some()))
            .transpose()?;
        if target.is_none() && !wants_value {
            if let Some(outer) = outer {
                values.push((COVERAGE, flags::path_value(&outer)?));
            }
            return Ok(None);
        }
        let scratch = files::scratch_directory()?;
        let gathered = Store::new(&scratch.path().join("coverage"))?;
        values.push((COVERAGE, flags::path_value(gathered.path())?));
        let may_idle = matches!(arguments.try_get_one("allow-no-dispatch"), Ok(Some(true)));
        Ok(Some(Self {
            gathered,
            _scratch: scratch,
            must_cover: target.as_ref().is_some_and(|it| it.is_replaced) && !may_idle,
            has_covered: false.into(),
            target,
            outer: outer.map(|path| Store::new(&path)).transpose()?,
        }))
    }

    /// Gives all that has been gathered. If the user has asked for a file, writes that and says so.
    pub fn finish(&self) -> Result<Coverage> {
        let coverage = self.gathered.read().context("the coverage was lost")?;
        if let Some(outer) = &self.outer {
            self.gathered
                .pass_on(outer)
                .context("cannot pass the coverage on to the outer run")?;
        }
        self.has_covered.set(coverage.totals().lines.hit > 0);
        if let Some(target) = &self.target {
            target.write(&coverage)?;
            match (self.has_covered.get(), self.must_cover) {
                (true, _) => {}
                (false, true) => terminal::error(NOTHING),
                (false, false) => terminal::warn(NOTHING),
            }
        }
        Ok(coverage)
    }

    /// Why the run fails, once [`Self::finish`] has said so.
    pub fn failure(self) -> Option<String> {
        (self.must_cover && !self.has_covered.get()).then(|| NOTHING.into())
    }
}

const NOTHING: &str = "nothing was covered, since no shader ran";

impl Target {
    /// A file that cannot be used is an error now, before any work is done.
    fn open(name: &str, is_replaced: bool) -> Result<Self> {
        let store = Store::open(Path::new(name));
        Ok(Self {
            store: store.with_context(|| format!("cannot write the coverage to `{name}`"))?,
            name: name.into(),
            is_replaced,
        })
    }

    fn write(&self, coverage: &Coverage) -> Result<()> {
        let name = self.name.display();
        // An app that fails before its first pipeline must not empty the last good file.
        if coverage.files.is_empty() {
            if self.store.path().exists() {
                terminal::say(format_args!("coverage: {name} is left as it was"));
            }
            return Ok(());
        }
        let (result, verb) = match self.is_replaced {
            true => (self.store.replace(&coverage.files), "written to"),
            false => (self.store.merge(&coverage.files), "added to"),
        };
        result.with_context(|| format!("cannot write the coverage to `{name}`"))?;
        let totals = coverage.totals();
        terminal::say(format_args!(
            "coverage: {}, {} and {} in {}, {verb} {name}",
            share(totals.lines, "line", "lines"),
            share(totals.branches, "branch", "branches"),
            share(totals.functions, "function", "functions"),
            counted(coverage.files.len() as u64, "file", "files"),
        ));
        Ok(())
    }
}

/// "17 of 21 lines (80%)". Rounding down keeps 100% for what is complete.
fn share(Share { hit, all }: Share, one: &str, several: &str) -> String {
    let percent = (100 * hit).checked_div(all).map(|it| format!(" ({it}%)"));
    let of_all = format!("of {}", counted(all, one, several));
    counted(hit, &of_all, &of_all) + &percent.unwrap_or_default()
}
