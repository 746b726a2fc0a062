//! Findings as SARIF 2.1.0, which code-scanning services and editors read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgMatches, value_parser};
use hornito_runtime::check::Kind;
use serde_json::{Value, json};

use crate::files::JsonFile;
use crate::findings::{Findings, ReportLine, text};

pub(crate) fn flag() -> Arg {
    Arg::new("sarif")
        .long("sarif")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .help_heading(crate::flags::CHECKING)
        .help("Write the findings here, as SARIF")
}

/// A log that is being gathered. It has no file once it has been written.
pub(crate) struct Log(Option<JsonFile>);

impl Log {
    /// Starts the log, if the flag asks for one.
    pub fn create(arguments: &ArgMatches) -> Result<Option<Self>> {
        arguments
            .get_one::<PathBuf>("sarif")
            .map(|path| JsonFile::create(path).map(|file| Self(Some(file))))
            .transpose()
    }

    /// `problems` are the reasons why the findings may be incomplete, such as a failure of the app.
    pub fn write(mut self, findings: &Findings, problems: &[String]) -> Result<()> {
        self.write_once(findings, problems)
    }

    fn write_once(&mut self, findings: &Findings, problems: &[String]) -> Result<()> {
        self.0.take().map_or(Ok(()), |file| {
            file.write(|out| writeln!(out, "{:#}", log(findings, problems)))
        })
    }
}

/// An error that ends the command early still leaves a log that a service can read.
impl Drop for Log {
    fn drop(&mut self) {
        let problem = "the command stopped with an error before it had results";
        _ = self.write_once(&Findings::default(), &[problem.into()]);
    }
}

fn log(findings: &Findings, problems: &[String]) -> Value {
    let kinds: BTreeSet<_> = findings
        .all
        .iter()
        .filter_map(|finding| Kind::named(text(&finding.json["kind"])))
        .collect();
    let rule =
        |kind: &Kind| json!({"id": kind.name(), "shortDescription": message(kind.description())});
    let notification = |problem: &String| json!({"level": "error", "message": message(problem)});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "Hornito",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": problems.is_empty(),
                "toolExecutionNotifications": problems.iter().map(notification).collect::<Value>(),
            }],
            "results": findings.all.iter().map(result).collect::<Value>(),
        }],
    })
}

/// A single brace would start a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn result(finding: &ReportLine) -> Value {
    let locations: Vec<_> = finding.sites().iter().enumerate().map(location).collect();
    let (first, related) = locations.split_at(locations.len().min(1));
    let names = [
        "variable", "set", "binding", "offset", "size", "count", "pipeline", "module", "dispatch",
    ];
    let known = names
        .into_iter()
        .map(|name| (name, finding.json[name].clone()))
        .filter(|(_, value)| !value.is_null());
    let runs = [
        ("subgroupSizes", json!(finding.subgroup_sizes())),
        ("devices", json!(finding.devices())),
    ];
    let runs = runs.into_iter().filter(|(_, list)| *list != json!([]));
    json!({
        "ruleId": finding.json["kind"],
        "level": "error",
        "message": message(text(&finding.json["message"])),
        "locations": first,
        "relatedLocations": related,
        "properties": known.chain(runs).collect::<Value>(),
    })
}

fn location((id, site): (usize, &Value)) -> Value {
    let mut action = text(&site["action"]).to_owned();
    if !site["invocation"].is_null() {
        action += &format!(
            " by invocation {} of workgroup {}",
            site["invocation"], site["workgroup"]
        );
    }
    let mut location = json!({
        "id": id,
        "message": message(&action),
        "logicalLocations": [{"name": site["instruction"]}],
    });
    if let Some(file) = site["file"].as_str() {
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri(file)}});
        if site["line"].as_u64().is_some_and(|line| line > 0) {
            let region = &mut location["physicalLocation"]["region"];
            region["startLine"] = site["line"].clone();
            if let Some(text) = site["text"].as_str() {
                region["snippet"] = json!({"text": text});
            }
        }
    }
    location
}

/// Relative where it can be, since that is how a service finds the file in its repository.
///
/// The module may have been compiled on another system, so a path of Windows is known by its form.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let [file, here] = [file, &here.to_string_lossy()].map(SourcePath::parse);
    let below = (file.parts.strip_prefix(&here.parts[..]))
        .filter(|rest| !rest.is_empty() && file.root.eq_ignore_ascii_case(&here.root));
    below.map_or_else(
        || file.root.clone() + &file.parts.join("/"),
        |rest| rest.join("/"),
    )
}

/// A path in the terms of a URI.
struct SourcePath {
    /// How the URI starts, or nothing for a relative path.
    root: String,
    /// Escaped. Only a relative path has `..`, and only at its start.
    parts: Vec<String>,
}

impl SourcePath {
    fn parse(path: &str) -> Self {
        // That prefix only lifts the limit on a path's length.
        let path = path.strip_prefix(r"\\?\").unwrap_or(path);
        let root = match path.as_bytes() {
            [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => {
                format!("file:///{}/", &path[..2])
            }
            [b'\\', b'\\', ..] => "file://".into(),
            [b'/' | b'\\', ..] => "file:///".into(),
            _ => String::new(),
        };
        let has_drive = root.ends_with(":/");
        let mut parts = Vec::<String>::new();
        for part in path.split(['/', '\\']).skip(has_drive.into()) {
            match part {
                "" | "." => {}
                ".." if !root.is_empty() || parts.last().is_some_and(|it| it != "..") => {
                    parts.pop();
                }
                _ => parts.push(part.bytes().map(escape).collect()),
            }
        }
        Self { root, parts }
    }
}

fn escape(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        char::from(byte).into()
    } else {
        format!("%{byte:02X}")
    }
}
