//! The findings of all the processes and runs that the command has started.

use std::collections::{BTreeSet, HashMap};

use hornito_runtime::check::printable;
use serde_json::Value;

/// A line of the report.
pub(crate) struct Finding {
    pub json: Value,
    /// The runs of a sweep that had it.
    pub subgroup_sizes: BTreeSet<u32>,
}

/// Each finding once, in the order of their coming.
#[derive(Default)]
pub(crate) struct Findings {
    pub all: Vec<Finding>,
    positions: HashMap<String, usize>,
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The file and line of a finding's site, or else its instruction.
fn place(site: &Value) -> String {
    site["file"].as_str().map_or_else(|| text(&site["instruction"]).into(), |file| format!("{file}:{}", site["line"]))
}

impl Finding {
    /// Where it showed, and then the other party or the origin.
    pub fn sites(&self) -> &[Value] {
        self.json["sites"].as_array().map_or(&[], Vec::as_slice)
    }

    /// What it has in common with the same defect in another process.
    fn identity(&self) -> String {
        let places: BTreeSet<_> = self.sites().iter().map(place).collect();
        format!("{} {} {} {places:?}", self.json["kind"], self.json["module"], self.json["same_value"])
    }

    /// One line for a summary.
    pub fn line(&self) -> String {
        let place = self.sites().first().map(place).unwrap_or_default();
        printable(&format!("{} at {place}: {}", text(&self.json["kind"]), text(&self.json["message"])))
    }
}

impl Findings {
    /// Adds lines of the report. Gives the number of different findings among them.
    pub fn add(&mut self, lines: &[String], subgroup_size: Option<u32>) -> usize {
        let mut different = BTreeSet::new();
        for json in lines.iter().filter_map(|line| serde_json::from_str(line).ok()) {
            let finding = Finding { json, subgroup_sizes: BTreeSet::new() };
            let position = *self.positions.entry(finding.identity()).or_insert(self.all.len());
            self.all.extend((position == self.all.len()).then_some(finding));
            self.all[position].subgroup_sizes.extend(subgroup_size);
            different.insert(position);
        }
        different.len()
    }
}
