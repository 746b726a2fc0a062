//! Renders findings: as text for people, and as JSON lines for programs.

use hornito_base::json;
use hornito_base::text::{counted, printable};
use serde::Serialize;

use super::finding::{Finding, Site};

/// The version of the report's format.
const VERSION: u32 = 1;

pub fn heading(site: &Site) -> String {
    site.location.as_ref().map_or_else(
        || site.instruction.clone(),
        |(file, line)| format!("{file}:{line}"),
    )
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&to_text(self))
    }
}

pub fn to_text(finding: &Finding) -> String {
    let mut lines = vec![finding.headline()];
    for site in &finding.sites {
        lines.push(format!("  --> {}", heading(site)));
        let text = site
            .location
            .as_ref()
            .map(|_| site.text.as_ref().unwrap_or(&site.instruction));
        lines.extend(text.map(|text| format!("   |  {}", text.trim())));
        let actor = site.actor.map(|[[x, y, z], [i, j, k]]| {
            format!(" by invocation ({i},{j},{k}) of workgroup ({x},{y},{z})")
        });
        lines.push(format!(
            "   |  ^ {}{}",
            site.action,
            actor.unwrap_or_default()
        ));
        lines.extend(
            site.callers
                .iter()
                .map(|caller| format!("   |  called from {caller}")),
        );
    }
    let memory = [
        finding
            .memory
            .binding
            .map(|[set, binding]| format!("set {set}, binding {binding}")),
        finding.memory.bytes.map(|[offset, size]| {
            format!(
                "{} at offset {offset}",
                counted(size.into(), "byte", "bytes")
            )
        }),
    ];
    let context = [
        finding
            .pipeline
            .as_ref()
            .map(|name| format!("pipeline \"{name}\"")),
        finding
            .module
            .as_ref()
            .map(|module| format!("module {module}")),
        finding.dispatch.map(|number| format!("dispatch {number}")),
        Some(format!("seen {}", counted(finding.count, "time", "times"))),
    ];
    let notes = [&memory[..], &context].map(|parts| {
        parts
            .iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(", ")
    });
    lines.extend(
        notes
            .iter()
            .filter(|note| !note.is_empty())
            .map(|note| format!("   = {note}")),
    );
    lines.extend(
        finding
            .lacks_file_name()
            .then(|| format!("   = {}", Finding::HOW_TO_LABEL)),
    );
    lines
        .iter()
        .map(|line| printable(line))
        .collect::<Vec<_>>()
        .join("\n")
}

/// A line of the report. `docs/checks.md` says what each member means.
#[derive(Serialize)]
struct Record<'a> {
    version: u32,
    kind: &'a str,
    message: &'a str,
    sites: Vec<SiteRecord<'a>>,
    variable: Option<&'a str>,
    set: Option<u32>,
    binding: Option<u32>,
    offset: Option<u32>,
    size: Option<u32>,
    same_value: bool,
    count: u64,
    pipeline: Option<&'a str>,
    module: Option<&'a str>,
    dispatch: Option<u64>,
    process: u32,
}

#[derive(Serialize)]
struct SiteRecord<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    text: Option<&'a str>,
    instruction: &'a str,
    callers: &'a [String],
    action: &'a str,
    workgroup: Option<[u32; 3]>,
    invocation: Option<[u32; 3]>,
}

pub fn to_json(finding: &Finding) -> String {
    let sites = finding.sites.iter().map(|site| SiteRecord {
        file: site.location.as_ref().map(|it| &*it.0),
        line: site.location.as_ref().map(|it| it.1),
        text: site.text.as_deref(),
        instruction: &site.instruction,
        callers: &site.callers,
        action: &site.action,
        workgroup: site.actor.map(|it| it[0]),
        invocation: site.actor.map(|it| it[1]),
    });
    let memory = &finding.memory;
    json::line(&Record {
        version: VERSION,
        kind: finding.kind.name(),
        message: &finding.message,
        sites: sites.collect(),
        variable: memory.variable.as_deref(),
        set: memory.binding.map(|it| it[0]),
        binding: memory.binding.map(|it| it[1]),
        offset: memory.bytes.map(|it| it[0]),
        size: memory.bytes.map(|it| it[1]),
        same_value: finding.same_value,
        count: finding.count,
        pipeline: finding.pipeline.as_deref(),
        module: finding.module.as_deref(),
        dispatch: finding.dispatch,
        process: std::process::id(),
    })
}

#[cfg(test)]
mod tests {
    use hornito_base::options::Kind;

    use super::*;

    #[test]
    fn text_from_a_shader_stays_text() {
        let site = Site {
            location: Some(("\u{1b}[2J\"\\\n\u{202e}\u{1f600}".into(), 1)),
            ..Site::default()
        };
        let finding = Finding::new(Kind::DataRace, String::new(), vec![site]);
        assert!(to_text(&finding).contains("--> \\u{1b}[2J\"\\\\n\\u{202e}\u{1f600}:1"));
        assert!(
            to_json(&finding).contains(r#""file":"\u001b[2J\"\\\n\u202e\ud83d\ude00","line":1"#)
        );
    }
}
