//! `--baseline` and `--update-baseline`: reads the user's file, holds runs to it, and rewrites it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, ValueHint, value_parser};
use hornito_runtime::check::{counted, printable};
use hornito_tools::baseline::{self, Sightings, Terms};
use hornito_tools::files::{try_writing, write_whole};
use hornito_tools::settings::BASELINE_VARIABLE;
use tempfile::TempDir;

use crate::findings::{Findings, MOST_LISTED, ReportLine};
use crate::flags::{self, CHECKING, Values};
use crate::{files, terminal};

const FILE: &str = "baseline";
const UPDATE: &str = "update-baseline";

/// A slip may name a model's weights, or a device that never ends.
const MOST_BYTES: u64 = 16 << 20;

pub(crate) fn flags() -> [Arg; 2] {
    [
        Arg::new(FILE)
            .long(FILE)
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .value_hint(ValueHint::FilePath)
            .help_heading(CHECKING)
            .help("Fail only on findings that this file lacks"),
        Arg::new(UPDATE)
            .long(UPDATE)
            .action(ArgAction::SetTrue)
            .requires(FILE)
            .help_heading(CHECKING)
            .help("Accept this run's findings, and write them to the baseline"),
    ]
}

pub(crate) struct Baseline {
    /// As the user gave it.
    path: PathBuf,
    terms: Terms,
    /// Those of all runs so far.
    sightings: Sightings,
    /// Holds the copy of the terms that the driver reads.
    _directory: TempDir,
}

impl Baseline {
    /// Reads the baseline, if the flags name one, and adds the variable that leads the driver to it.
    pub fn open(arguments: &ArgMatches, values: &mut Values) -> Result<Option<Self>> {
        let Some(path) = arguments.get_one::<PathBuf>(FILE) else {
            return Ok(None);
        };
        let terms = read(path, arguments.get_flag(UPDATE))
            .with_context(|| format!("cannot use `{}` as the baseline", path.display()))?;
        let directory = files::scratch_directory()?;
        let copy = directory.path().join("baseline.json");
        fs::write(&copy, terms.to_json().map_err(Error::msg)?)?;
        values.push((BASELINE_VARIABLE, flags::path_value(&copy)?));
        Ok(Some(Self {
            path: path.clone(),
            terms,
            sightings: Sightings::default(),
            _directory: directory,
        }))
    }

    /// Adds what a run has seen. Gives the report's line for each finding of it that counts after
    /// all, since there are more like it than the baseline has.
    pub fn judge(&mut self, sightings: Sightings) -> Vec<String> {
        self.sightings.merge(&sightings);
        self.terms.excess(&sightings, &self.sightings)
    }

    /// How many findings it has accepted.
    pub fn known(&self) -> usize {
        self.terms.accepted(&self.sightings)
    }

    /// Updates the file, or says how it is out of date. Unless the run `is_whole`, a finding that
    /// did not show may just not have been reached.
    pub fn finish(self, is_whole: bool) -> Result<()> {
        if self.terms.accepts_all {
            return self.update(is_whole);
        }
        if !self
            .terms
            .excess(&self.sightings, &self.sightings)
            .is_empty()
        {
            terminal::say(
                "some of these findings have the same code, and the baseline has fewer of them; \
                 all are listed, since nothing tells which are new",
            );
        }
        let unseen = self.terms.baseline.unseen(&self.sightings);
        if is_whole && unseen > 0 {
            let unseen = findings(unseen);
            terminal::say(format_args!(
                "{unseen} of the baseline did not show; --{UPDATE} drops what has been mended"
            ));
        }
        Ok(())
    }

    fn update(self, is_whole: bool) -> Result<()> {
        let old = &self.terms.baseline;
        let mut new = old.clone();
        new.add(&self.sightings);
        let most = new.total();
        if is_whole {
            new.drop_unseen(&self.sightings);
        }
        // A failed run that found nothing has nothing to say, and an unchanged file keeps its layout.
        if new != *old || (is_whole && !self.path.exists()) {
            target(&self.path)
                .and_then(|file| write_whole(&file, &new.to_json()))
                .with_context(|| format!("cannot write `{}`", self.path.display()))?;
        }

        let mut text = format!(
            "the baseline `{}` has {}: {} added, {} dropped",
            printable(&self.path.to_string_lossy()),
            findings(new.total()),
            most - old.total(),
            most - new.total()
        );
        if !is_whole && old.unseen(&self.sightings) > 0 {
            text += "; those that did not show stay, since the run failed";
        }
        let mut added = Findings::default();
        added.add(&old.lacks(&self.sightings), &Default::default());
        for line in added.all.iter().take(MOST_LISTED).map(ReportLine::line) {
            text += &format!("\n  {line}");
        }
        terminal::say(text);
        Ok(())
    }
}

fn findings(count: usize) -> String {
    counted(count as u64, "finding", "findings")
}

fn read(path: &Path, is_update: bool) -> Result<Terms> {
    let mut bytes = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(is_update, "it does not exist; --{UPDATE} makes it");
        }
        file => _ = file?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?,
    }
    ensure!(
        bytes.len() as u64 <= MOST_BYTES,
        "it is larger than {} MiB",
        MOST_BYTES >> 20
    );
    let baseline = baseline::Baseline::parse(&bytes).map_err(Error::msg)?;
    if is_update {
        ensure!(!path.exists() || path.is_file(), "it is not a plain file");
        try_writing(&target(path)?)?;
    }
    let directory = path::absolute(path)?.with_file_name("");
    Ok(Terms {
        baseline,
        root: fs::canonicalize(directory)?,
        accepts_all: is_update,
    })
}

/// The file to replace, so that a link to a baseline stays a link.
fn target(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| path::absolute(path))
}
