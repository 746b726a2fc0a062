//! `--profile`: collects what the driver's profiler writes, and turns it into tables and a trace.

mod table;
mod trace;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches, ValueHint, value_parser};
use hornito_tools::PROFILE_VERSION;
use serde_json::Value;
use tempfile::TempDir;

use crate::files::{self, JsonFile};
use crate::findings::text;
use crate::flags::{self, PLUGINS, PROFILE_DATA, Values};
use crate::terminal;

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
    trace: JsonFile,
    rows: usize,
}

impl Profile {
    /// If the flag asks for a profile, makes `values` turn the profiler on.
    pub fn start(arguments: &ArgMatches, values: &mut Values) -> Result<Option<Self>> {
        let Some(trace) = arguments.get_one::<PathBuf>("profile") else {
            return Ok(None);
        };
        let trace = JsonFile::create(trace)?;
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

    /// Shows the tables on standard error, and writes the trace. The work was done with these
    /// `values`.
    pub fn finish(self, values: &Values) -> Result<()> {
        let records = fs::read(&self.data).unwrap_or_default();
        let pipelines = read(&String::from_utf8_lossy(
            records.get(self.start..).unwrap_or_default(),
        ))?;
        let is_slowed = flags::checks(values) || flags::value(values, PLUGINS).is_some();
        terminal::say(table::render(&pipelines, self.rows, is_slowed));
        self.trace.write(|out| trace::write(&pipelines, out))?;
        terminal::say(format_args!(
            "the trace is in {}; https://ui.perfetto.dev opens it",
            self.trace.path.display()
        ));
        Ok(())
    }
}

/// The sums of one pipeline's records.
#[derive(Default)]
struct Pipeline {
    /// Tells it from every other.
    label: String,
    dispatches: u64,
    invocations: u64,
    nanoseconds: u64,
    compile_nanoseconds: u64,
    spans: Vec<Span>,
    lines: BTreeMap<LineName, Line>,
}

/// One dispatch, on the time line.
struct Span {
    process: u64,
    queue: u64,
    start: u64,
    nanoseconds: u64,
    workgroups: [u64; 3],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LineName {
    /// `file:line`, or else a block's label.
    place: String,
    function: String,
}

#[derive(Default)]
struct Line {
    text: String,
    work: Work,
}

#[derive(Clone, Copy, Default)]
struct Work {
    instructions: u64,
    /// What `instructions` would be if every lane of each subgroup had been active.
    lanes: u64,
    /// To and from buffers and images.
    device: Traffic,
    shared: Traffic,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
struct Traffic {
    read: u64,
    written: u64,
}

impl Traffic {
    fn plus(self, other: Self) -> Self {
        Self {
            read: self.read + other.read,
            written: self.written + other.written,
        }
    }
}

impl Work {
    fn plus(self, other: Self) -> Self {
        Self {
            instructions: self.instructions + other.instructions,
            lanes: self.lanes + other.lanes,
            device: self.device.plus(other.device),
            shared: self.shared.plus(other.shared),
        }
    }

    /// The percentage of lanes that were active.
    fn utilisation(self) -> f64 {
        percent(self.instructions, self.lanes)
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Pipeline {
    fn work(&self) -> Work {
        self.lines
            .values()
            .map(|line| line.work)
            .fold(Work::default(), Work::plus)
    }

    fn add(&mut self, record: &Value) {
        let number = |value: &Value| value.as_u64().unwrap_or(0);
        self.dispatches += number(&record["dispatches"]);
        self.invocations += number(&record["invocations"]);
        self.nanoseconds += number(&record["nanoseconds"]);
        self.compile_nanoseconds += number(&record["compile_nanoseconds"]);
        for span in record["spans"].as_array().into_iter().flatten() {
            let [start, nanoseconds, queue, workgroups @ ..]: [u64; 6] =
                std::array::from_fn(|at| number(&span[at]));
            self.spans.push(Span {
                process: number(&record["process"]),
                queue,
                start,
                nanoseconds,
                workgroups,
            });
        }
        for line in record["lines"].as_array().into_iter().flatten() {
            let traffic = |pair: &Value| Traffic {
                read: number(&pair[0]),
                written: number(&pair[1]),
            };
            let work = Work {
                instructions: number(&line["instructions"]),
                lanes: number(&line["lanes"]),
                device: traffic(&line["device_bytes"]),
                shared: traffic(&line["shared_bytes"]),
            };
            let name = LineName {
                place: text(&line["place"]).into(),
                function: text(&line["function"]).into(),
            };
            let sum = self.lines.entry(name).or_default();
            sum.text = text(&line["text"]).into();
            sum.work = sum.work.plus(work);
        }
    }
}

/// Sums the records by pipeline. The slowest comes first.
fn read(records: &str) -> Result<Vec<Pipeline>> {
    let mut pipelines: BTreeMap<String, Pipeline> = BTreeMap::new();
    // A process that is killed may leave half a line.
    for record in records
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        let version = &record["version"];
        ensure!(
            *version == PROFILE_VERSION,
            "the profile has format version {version}, and not {PROFILE_VERSION}"
        );
        let pipeline = pipelines.entry(text(&record["key"]).into()).or_default();
        let unnamed = || {
            format!(
                "{} of module {}",
                text(&record["entry_point"]),
                text(&record["module"])
            )
        };
        pipeline.label = record["name"].as_str().map_or_else(unnamed, Into::into);
        pipeline.add(&record);
    }
    let mut pipelines: Vec<_> = pipelines.into_values().collect();
    pipelines.sort_by_key(|pipeline| std::cmp::Reverse(pipeline.nanoseconds));
    let mut uses: BTreeMap<String, u32> = BTreeMap::new();
    for Pipeline { label, .. } in &mut pipelines {
        let count = uses.entry(label.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *label += &format!(" #{count}");
        }
    }
    Ok(pipelines)
}

#[cfg(test)]
mod tests {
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
