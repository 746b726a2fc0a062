//! The findings of all the processes and runs that the command has started.

use std::collections::{BTreeSet, HashMap};

use hornito_runtime::check::printable;
use serde_json::Value;

use crate::run::Variant;

/// A summary leaves more findings than this to the report.
pub(crate) const MOST_LISTED: usize = 100;

/// A finding, as a line of the report gives it.
pub(crate) struct ReportLine {
    pub json: Value,
    /// What sets apart each run of a sweep that had it.
    pub runs: Vec<Variant>,
}

/// Each finding once, in the order of their coming.
#[derive(Default)]
pub(crate) struct Findings {
    pub all: Vec<ReportLine>,
    /// How many more there were, which the baseline accepts.
    pub known: usize,
    positions: HashMap<String, usize>,
}

/// A JSON string, or nothing for any other value.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The file and line of a finding's site, or else its instruction.
fn place(site: &Value) -> String {
    site["file"].as_str().map_or_else(
        || text(&site["instruction"]).into(),
        |file| format!("{file}:{}", site["line"]),
    )
}

impl ReportLine {
    /// Where it showed, and then the other party or the origin.
    pub fn sites(&self) -> &[Value] {
        self.json["sites"].as_array().map_or(&[], Vec::as_slice)
    }

    /// What it has in common with the same defect in another process. The driver tells findings
    /// apart in the same way.
    fn identity(&self) -> String {
        let [kind, module, variable, same_value] =
            ["kind", "module", "variable", "same_value"].map(|key| &self.json[key]);
        // Unwritten memory that reaches one use is one defect, whichever of several reads fetched
        // it.
        let is_about_variable = kind == "uninitialized" && !variable.is_null();
        let telling_sites = if is_about_variable { 1 } else { usize::MAX };
        let places: BTreeSet<_> = self.sites().iter().take(telling_sites).map(place).collect();
        let message = text(&self.json["message"]);
        let is_text = |word: &&str| !word.starts_with(|first: char| first.is_ascii_digit());
        let subject: String = match text(kind) {
            "unchecked" | "feature" => message.into(),
            // One limit is one finding, whatever the values that pass it.
            "limit" => message.split(' ').filter(is_text).collect(),
            _ => String::new(),
        };
        format!("{kind} {module} {variable} {same_value} {places:?} {subject}")
    }

    /// The subgroup sizes of the sweep's runs that had it.
    pub fn subgroup_sizes(&self) -> BTreeSet<u32> {
        self.runs
            .iter()
            .filter_map(|run| run.subgroup_size)
            .collect()
    }

    /// The devices of the sweep's runs that had it.
    pub fn devices(&self) -> Vec<&str> {
        let devices = self.runs.iter().filter_map(|run| run.device.as_ref());
        let mut names: Vec<_> = devices.map(|device| device.name.as_str()).collect();
        // The runs of one device follow one another.
        names.dedup();
        names
    }

    /// One line for a summary.
    pub fn line(&self) -> String {
        let place = self.sites().first().map(place).unwrap_or_default();
        printable(&format!(
            "{} at {place}: {}",
            text(&self.json["kind"]),
            text(&self.json["message"])
        ))
    }

    /// What tells it from others with the same line.
    pub fn distinction(&self) -> String {
        let mut parts = Vec::new();
        if let Some(other_site) = self.sites().get(1) {
            parts.push(format!("with {}", place(other_site)));
        }
        if let Some(module) = self.json["module"].as_str() {
            parts.push(format!("module {module}"));
        }
        printable(&parts.join("; "))
    }

    /// Whether the module's fingerprint stands in for the name of its file.
    pub fn lacks_file_name(&self) -> bool {
        self.sites()
            .iter()
            .any(|site| site["file"].is_string() && site["file"] == self.json["module"])
    }
}

impl Findings {
    /// Adds lines of the report. Gives the number of different findings among them.
    pub fn add(&mut self, lines: &[String], run: &Variant) -> usize {
        let mut different = BTreeSet::new();
        for json in lines
            .iter()
            .filter_map(|line| serde_json::from_str(line).ok())
        {
            let finding = ReportLine {
                json,
                runs: Vec::new(),
            };
            let position = *self
                .positions
                .entry(finding.identity())
                .or_insert(self.all.len());
            if position == self.all.len() {
                self.all.push(finding);
            }
            let runs = &mut self.all[position].runs;
            if !runs.contains(run) {
                runs.push(run.clone());
            }
            different.insert(position);
        }
        different.len()
    }
}
