//! `--profile`: collects what the driver's profiler writes, and turns it into tables and a trace.

mod records;
mod table;
mod trace;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgMatches, ValueHint, value_parser};
use tempfile::TempDir;

use self::records::{Line, read};
pub(crate) use self::records::{LineName, Pipeline, Work, percent};
pub(crate) use self::table::{amount, duration};
use crate::files::{self, JsonFile};
use crate::flags::{self, PLUGINS, PROFILE_DATA, Values};
use crate::{html, terminal};

pub(crate) fn flags() -> [Arg; 2] {
    // The flag's value is optional, so a slip could make it the app, which the trace would then
    // overwrite.
    let parse = |text: &str| {
        text.ends_with(".json")
            .then(|| PathBuf::from(text))
            .ok_or("the trace's name must end in .json")
    };
    let profile = Arg::new("profile")
        .long("profile")
        .value_name("TRACE")
        .num_args(0..=1)
        .value_parser(parse);
    let profile = profile
        .default_missing_value("hornito-trace.json")
        .value_hint(ValueHint::FilePath)
        .help(
            "Show time by pipeline and work by source line, and write a trace for Perfetto \
             [default: hornito-trace.json]",
        );
    let rows = Arg::new("profile-rows")
        .long("profile-rows")
        .value_name("N")
        .value_parser(value_parser!(usize))
        .default_value("20")
        .help("The most rows in each of the profile's tables");
    [profile, rows].map(|flag| flag.help_heading(flags::PROFILING))
}

/// A profile that is being taken.
pub(crate) struct Profile {
    data: PathBuf,
    /// How much the file held already.
    start: usize,
    _scratch: Option<TempDir>,
    /// `None` if the profile is only for the page.
    trace: Option<JsonFile>,
    rows: usize,
}

impl Profile {
    /// If a flag asks for a profile or for a page, makes `values` turn the profiler on.
    pub fn start(arguments: &ArgMatches, values: &mut Values) -> Result<Option<Self>> {
        let trace = arguments.get_one::<PathBuf>("profile");
        if trace.is_none() && !html::is_wanted(arguments) {
            return Ok(None);
        }
        let trace = trace.map(|path| JsonFile::create(path)).transpose()?;
        let (data, scratch) = match flags::value(values, PROFILE_DATA) {
            Some(path) => (path.into(), None),
            None => files::scratch_directory()
                .map(|scratch| (scratch.path().join("profile"), Some(scratch)))?,
        };
        values.push((PROFILE_DATA, flags::path_value(&data)?));
        let start = fs::metadata(&data).map_or(0, |it| it.len() as usize);
        let rows = *arguments.get_one("profile-rows").expect("it has a default");
        Ok(Some(Self {
            data,
            start,
            _scratch: scratch,
            trace,
            rows,
        }))
    }

    /// With `--profile`, shows the tables on standard error and writes the trace. The work was done
    /// with these `values`.
    pub fn finish(self, values: &Values) -> Result<Vec<Pipeline>> {
        let records = fs::read(&self.data).unwrap_or_default();
        let pipelines = read(&String::from_utf8_lossy(
            records.get(self.start..).unwrap_or_default(),
        ))?;
        let Some(trace) = self.trace else {
            return Ok(pipelines);
        };
        let is_slowed = flags::checks(values) || flags::value(values, PLUGINS).is_some();
        terminal::say(table::render(&pipelines, self.rows, is_slowed));
        trace.write(|out| trace::write(&pipelines, out))?;
        terminal::say(format_args!(
            "the trace is in {}; https://ui.perfetto.dev opens it",
            trace.path.display()
        ));
        Ok(pipelines)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_released_raw_profile_gives_the_released_trace() {
        let records = include_str!("../../tests/scripts/version-1/profile.jsonl");
        let released = include_str!("../../tests/scripts/version-1/trace.json");
        let mut written = Vec::new();
        trace::write(&read(records).unwrap(), &mut written).unwrap();
        let events = |trace: &[u8]| {
            let trace: Value = serde_json::from_slice(trace).unwrap();
            trace["traceEvents"].as_array().unwrap().clone()
        };
        assert_eq!(events(&written), events(released.as_bytes()));
    }
}
