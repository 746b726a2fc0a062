//! Renders findings: as text for people, and as JSON lines for programs.

use super::finding::{Finding, Site};
use crate::text::{counted, printable};

/// The version of the report's format.
const VERSION: u32 = 1;

pub(super) fn heading(site: &Site) -> String {
    site.location.as_ref().map_or_else(|| site.instruction.clone(), |(file, line)| format!("{file}:{line}"))
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&to_text(self))
    }
}

pub(super) fn to_text(finding: &Finding) -> String {
    let mut lines = vec![finding.headline()];
    for site in &finding.sites {
        lines.push(format!("  --> {}", heading(site)));
        let text = site.location.as_ref().map(|_| site.text.as_ref().unwrap_or(&site.instruction));
        lines.extend(text.map(|text| format!("   |  {}", text.trim())));
        let actor =
            site.actor.map(|[[x, y, z], [i, j, k]]| format!(" by invocation ({i},{j},{k}) of workgroup ({x},{y},{z})"));
        lines.push(format!("   |  ^ {}{}", site.action, actor.unwrap_or_default()));
        lines.extend(site.callers.iter().map(|caller| format!("   |  called from {caller}")));
    }
    let memory = [
        finding.memory.binding.map(|[set, binding]| format!("set {set}, binding {binding}")),
        finding
            .memory
            .bytes
            .map(|[offset, size]| format!("{} at offset {offset}", counted(size.into(), "byte", "bytes"))),
    ];
    let context = [
        finding.pipeline.as_ref().map(|name| format!("pipeline \"{name}\"")),
        finding.module.as_ref().map(|module| format!("module {module}")),
        finding.dispatch.map(|number| format!("dispatch {number}")),
        Some(format!("seen {}", counted(finding.count, "time", "times"))),
    ];
    let notes = [&memory[..], &context].map(|parts| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", "));
    lines.extend(notes.iter().filter(|note| !note.is_empty()).map(|note| format!("   = {note}")));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

/// A JSON string of ASCII characters.
pub(crate) fn string(text: impl AsRef<str>) -> String {
    let escape = |unit: u16| match u8::try_from(unit).map(char::from) {
        Ok(it @ ('"' | '\\')) => format!("\\{it}"),
        Ok(it @ ' '..='~') => it.into(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.as_ref().encode_utf16().map(escape).collect::<String>())
}

pub(crate) fn array(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

pub(crate) fn object<const N: usize>(members: [(&str, Option<String>); N]) -> String {
    let members = members.map(|(name, value)| format!("\"{name}\":{}", value.as_deref().unwrap_or("null")));
    format!("{{{}}}", members.join(","))
}

pub(super) fn to_json(finding: &Finding) -> String {
    let site = |site: &Site| {
        object([
            ("file", site.location.as_ref().map(|it| string(&it.0))),
            ("line", site.location.as_ref().map(|it| it.1.to_string())),
            ("text", site.text.as_ref().map(string)),
            ("instruction", Some(string(&site.instruction))),
            ("callers", Some(array(site.callers.iter().map(string)))),
            ("action", Some(string(&site.action))),
            ("workgroup", site.actor.map(|it| array(it[0]))),
            ("invocation", site.actor.map(|it| array(it[1]))),
        ])
    };
    let memory = &finding.memory;
    object([
        ("version", Some(VERSION.to_string())),
        ("kind", Some(string(finding.kind.name()))),
        ("message", Some(string(&finding.message))),
        ("sites", Some(array(finding.sites.iter().map(site)))),
        ("variable", memory.variable.as_ref().map(string)),
        ("set", memory.binding.map(|it| it[0].to_string())),
        ("binding", memory.binding.map(|it| it[1].to_string())),
        ("offset", memory.bytes.map(|it| it[0].to_string())),
        ("size", memory.bytes.map(|it| it[1].to_string())),
        ("same_value", Some(finding.same_value.to_string())),
        ("count", Some(finding.count.to_string())),
        ("pipeline", finding.pipeline.as_ref().map(string)),
        ("module", finding.module.as_ref().map(string)),
        ("dispatch", finding.dispatch.map(|it| it.to_string())),
        ("process", Some(std::process::id().to_string())),
    ]) + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Kind;

    #[test]
    fn text_from_a_shader_stays_text() {
        let site = Site { location: Some(("\u{1b}[2J\"\\\n\u{202e}\u{1f600}".into(), 1)), ..Site::default() };
        let finding = Finding::new(Kind::DataRace, String::new(), vec![site]);
        assert!(to_text(&finding).contains("--> \\u{1b}[2J\"\\\\n\\u{202e}\u{1f600}:1"));
        assert!(to_json(&finding).contains(r#""file":"\u001b[2J\"\\\u000a\u202e\ud83d\ude00","line":1"#));
    }
}
