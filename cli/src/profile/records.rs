//! Reads the raw profile, and sums its records by pipeline and by line.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use hornito_tools::PROFILE_VERSION;
use serde_json::Value;

use crate::findings::text;

/// The sums of one pipeline's records.
#[derive(Default)]
pub(crate) struct Pipeline {
    /// Tells it from every other.
    pub label: String,
    /// The fingerprint of its module.
    pub module: String,
    pub dispatches: u64,
    pub invocations: u64,
    pub nanoseconds: u64,
    pub compile_nanoseconds: u64,
    pub spans: Vec<Span>,
    pub lines: BTreeMap<LineName, Line>,
}

/// One dispatch, on the time line.
pub(crate) struct Span {
    pub process: u64,
    pub queue: u64,
    pub start: u64,
    pub nanoseconds: u64,
    pub workgroups: [u64; 3],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineName {
    /// `file:line`, or else a block's label.
    pub place: String,
    pub function: String,
}

impl LineName {
    /// `file:line` without the file's directory, or else the function and the block.
    pub fn short(&self) -> String {
        let Self { place, function } = self;
        if place.starts_with('%') {
            return format!("{function}, block {place}");
        }
        place.rsplit(['/', '\\']).next().unwrap_or(place).into()
    }
}

#[derive(Default)]
pub(crate) struct Line {
    pub text: String,
    pub work: Work,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub instructions: u64,
    /// What `instructions` would be if every lane of each subgroup had been active.
    pub lanes: u64,
    /// To and from buffers and images.
    pub device: Traffic,
    pub shared: Traffic,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub read: u64,
    pub written: u64,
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
    pub fn plus(self, other: Self) -> Self {
        Self {
            instructions: self.instructions + other.instructions,
            lanes: self.lanes + other.lanes,
            device: self.device.plus(other.device),
            shared: self.shared.plus(other.shared),
        }
    }

    /// The percentage of lanes that were active.
    pub fn utilisation(self) -> f64 {
        percent(self.instructions, self.lanes)
    }
}

pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Pipeline {
    pub fn mean_nanoseconds(&self) -> u64 {
        self.nanoseconds / self.dispatches.max(1)
    }

    pub fn work(&self) -> Work {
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
pub(super) fn read(records: &str) -> Result<Vec<Pipeline>> {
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
        pipeline.module = text(&record["module"]).into();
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
