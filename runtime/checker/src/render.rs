//! Renders findings: as text for people, and as JSON lines for programs.

use std::fmt;

use hornito_base::json;
use hornito_base::text::{counted, printable};
use serde::Serialize;

use super::finding::{Finding, Site};

/// The version of the report's format.
const VERSION: u32 = 1;

/// The file and line of a site, or else its instruction.
pub fn heading(site: &Site) -> String {
    match &site.location {
        Some((file, line)) => format!("{file}:{line}"),
        None => site.instruction.clone(),
    }
}

/// A finding as people read it, in parts that a terminal can colour.
///
/// Every part is printable: a shader's names and text cannot move the cursor.
#[derive(Debug)]
pub struct TextLayout {
    /// The name of the finding's kind, which opens the first line.
    pub kind: &'static str,
    /// The rest of the first line.
    pub message: String,
    /// The lines that follow.
    pub details: Vec<TextLine>,
}

/// One line of a [`TextLayout`]: its margin, a space, and its text.
#[derive(Debug)]
pub struct TextLine {
    pub margin: &'static str,
    pub text: String,
}

/// The margins of a site's heading, of what is said about the site, and of a note on the finding.
const HEADING: &str = "  -->";
const DETAIL: &str = "   |";
const NOTE: &str = "   =";

impl TextLayout {
    fn push(&mut self, margin: &'static str, text: &str) {
        let text = printable(text);
        self.details.push(TextLine { margin, text });
    }

    fn push_site(&mut self, site: &Site) {
        self.push(HEADING, &heading(site));
        if site.location.is_some() {
            let source = site.text.as_ref().unwrap_or(&site.instruction);
            self.push(DETAIL, &format!(" {}", source.trim()));
        }
        let actor = site.actor.map(|[[x, y, z], [i, j, k]]| {
            format!(" by invocation ({i},{j},{k}) of workgroup ({x},{y},{z})")
        });
        let actor = actor.unwrap_or_default();
        self.push(DETAIL, &format!(" ^ {}{actor}", site.action));
        for caller in &site.callers {
            self.push(DETAIL, &format!(" called from {caller}"));
        }
    }

    /// Adds a note with those of `parts` that are known, if any is.
    fn push_note(&mut self, parts: impl IntoIterator<Item = Option<String>>) {
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if !parts.is_empty() {
            self.push(NOTE, &parts.join(", "));
        }
    }
}

impl Finding {
    /// Its text, in parts.
    pub fn layout(&self) -> TextLayout {
        let mut layout = TextLayout {
            kind: self.kind.name(),
            message: printable(&self.message),
            details: Vec::new(),
        };
        for site in &self.sites {
            layout.push_site(site);
        }

        let binding = |[set, binding]: [u32; 2]| format!("set {set}, binding {binding}");
        let bytes = |[offset, size]: [u32; 2]| {
            let size = counted(size.into(), "byte", "bytes");
            format!("{size} at offset {offset}")
        };
        layout.push_note([
            self.memory.binding.map(binding),
            self.memory.bytes.map(bytes),
        ]);
        layout.push_note([
            self.pipeline
                .as_ref()
                .map(|name| format!("pipeline \"{name}\"")),
            self.module.as_ref().map(|name| format!("module {name}")),
            self.dispatch.map(|number| format!("dispatch {number}")),
            Some(format!("seen {}", counted(self.count, "time", "times"))),
        ]);
        if self.lacks_file_name() {
            layout.push(NOTE, Self::HOW_TO_LABEL);
        }
        layout
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = self.layout();
        write!(out, "{}: {}", layout.kind, layout.message)?;
        for TextLine { margin, text } in layout.details {
            write!(out, "\n{margin} {text}")?;
        }
        Ok(())
    }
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
        assert!(
            finding
                .to_string()
                .contains("--> \\u{1b}[2J\"\\\\n\\u{202e}\u{1f600}:1")
        );
        assert!(
            to_json(&finding).contains(r#""file":"\u001b[2J\"\\\n\u202e\ud83d\ude00","line":1"#)
        );
    }
}
