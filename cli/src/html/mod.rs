//! `--html`: a run's verdict, findings, coverage and profile, as one page that needs nothing else.
//!
//! Each module here turns one kind of result into what its template in `cli/templates` shows. The
//! templates escape every value, and the page has no script, so a shader's text stays text.

mod account;
mod coverage;
mod disassembly;
mod findings;
mod format;
mod listing;
mod profile;
mod sources;
mod syntax;
mod verdict;
mod view;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, ValueHint, value_parser};
use hornito_tools::settings::Settings;
use tempfile::TempDir;

pub(crate) use self::account::{Account, Counts};
use crate::files;
use crate::flags::{self, SAVE_MODULES, Values};

const FLAG: &str = "html";

/// How every page starts, in every version.
const SIGNATURE: &str = "<!DOCTYPE html>\n<!-- Hornito's report of a run";

pub(crate) fn flag() -> Arg {
    Arg::new(FLAG)
        .long(FLAG)
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath)
        .help_heading(flags::CHECKING)
        .help("Check, count and time the shaders, and write a page with their source and results")
}

/// Whether the command line asks for a page.
pub(crate) fn is_wanted(arguments: &ArgMatches) -> bool {
    matches!(arguments.try_contains_id(FLAG), Ok(true))
}

/// A page shows coverage, unless the user has asked for shaders that count nothing.
pub(crate) fn wants_coverage(arguments: &ArgMatches, values: &Values) -> bool {
    is_wanted(arguments) && Settings::preview(values).profile_counts
}

/// The page of a run that is going on.
pub(crate) struct Page {
    path: PathBuf,
    /// Where the driver saves modules.
    modules: PathBuf,
    _scratch: Option<TempDir>,
}

impl Page {
    /// If the flag asks for a page, makes `values` gather the shaders' source for it.
    ///
    /// Until [`Self::finish`], the file says that the run has not finished. So a bad path wastes no
    /// work, and a command that is killed leaves no earlier run's verdict behind.
    pub fn start(arguments: &ArgMatches, values: &mut Values) -> Result<Option<Self>> {
        let Some(path) = arguments.get_one::<PathBuf>(FLAG) else {
            return Ok(None);
        };
        let (modules, scratch) = match flags::value(values, SAVE_MODULES) {
            Some(directory) => (directory.into(), None),
            None => files::scratch_directory().map(|it| (it.path().to_owned(), Some(it)))?,
        };
        values.push((SAVE_MODULES, flags::path_value(&modules)?));
        let page = Self {
            path: path.clone(),
            modules,
            _scratch: scratch,
        };
        if !page.is_stream() {
            page.write(&view::unfinished()?)?;
        }
        Ok(Some(page))
    }

    pub fn finish(self, account: &Account<'_>) -> Result<()> {
        let modules = hornito_tools::modules::load(&self.modules);
        self.write(&view::finished(account, modules)?)?;
        if !self.is_stream() {
            crate::terminal::say(format_args!("the report is in {}", self.path.display()));
        }
        Ok(())
    }

    fn is_standard_output(&self) -> bool {
        self.path == Path::new("/dev/stdout")
    }

    /// Whether what is written cannot be taken back, as in a pipe.
    fn is_stream(&self) -> bool {
        let is_special = |found: fs::Metadata| !found.is_file() && !found.is_dir();
        self.is_standard_output() || fs::metadata(&self.path).is_ok_and(is_special)
    }

    /// Replaces only a report. A flag whose value was forgotten takes the app or the script as its
    /// value, and the app may write a page of its own under the same name.
    fn write(&self, page: &str) -> Result<()> {
        let path = self.path.display();
        let cannot_write = || format!("cannot write `{path}`");
        if self.is_standard_output() {
            // Opening it anew would empty a log that it leads to.
            return io::stdout()
                .write_all(page.as_bytes())
                .with_context(cannot_write);
        }
        ensure!(
            !self.path.is_file() || is_empty_or_report(&self.path).with_context(cannot_write)?,
            "`{path}` exists and is not a report of Hornito's, so it is left as it is"
        );
        fs::write(&self.path, page).with_context(cannot_write)
    }
}

fn is_empty_or_report(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut start)?;
    // Git or an editor may have given it other line ends, or a byte-order mark.
    let start = String::from_utf8_lossy(&start).replace(['\r', '\u{feff}'], "");
    Ok(start.is_empty() || start.starts_with(SIGNATURE))
}
