//! What stays of a finding when its shader is edited elsewhere, or built on another machine.
//!
//! Users store signatures, so a change to how one is made needs a new version of the file.

use std::path::{Component, Path};

use hornito_checker::finding::{Finding, Site};
use serde::{Deserialize, Serialize};

use crate::report::identity::{SitePlace, places, subject, telling_sites, without_numbers};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Signature {
    /// Sorted, as the two accesses of a race may come in either order. They are first, so that a
    /// baseline has the findings of one file together.
    sites: Vec<SiteSignature>,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    variable: Option<String>,
    /// The message without its numbers, for the kinds whose sites do not say what is wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    same_value: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct SiteSignature {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// A source line, an instruction or a command.
    code: String,
}

impl Signature {
    /// `root` is the baseline's directory, with its links resolved.
    pub fn of(finding: &Finding, root: &Path) -> Self {
        let site = |site: &Site| SiteSignature {
            // A fingerprint stands in for a missing name, and changes with every edit.
            file: (site.location.as_ref())
                .filter(|(file, _)| Some(file) != finding.module.as_ref())
                .map(|(file, _)| portable(file, root)),
            code: code(site),
        };
        let mut sites: Vec<_> = telling_sites(finding).map(site).collect();
        sites.sort();
        Self {
            sites,
            kind: finding.kind.name().into(),
            variable: finding.memory.variable.as_deref().map(without_ids),
            subject: subject(finding).map(|text| without_ids(&without_numbers(&text))),
            same_value: finding.same_value,
        }
    }
}

/// What tells a finding from others of its signature, within one run. A line is one place in however
/// many modules it is compiled into.
pub(super) fn place(finding: &Finding) -> String {
    let places = places(finding);
    let is_instruction = |place: &SitePlace| matches!(place, SitePlace::Instruction(_));
    let module = (finding.module.as_ref()).filter(|_| places.iter().any(is_instruction));
    format!("{module:?} {places:?}")
}

fn code(site: &Site) -> String {
    match (&site.text, &site.expression, SitePlace::of(site)) {
        (Some(text), ..) => without_layout(text),
        (None, Some(expression), _) => expression.clone(),
        (None, None, SitePlace::Command(name)) => name,
        (None, None, _) => without_ids(&site.instruction),
    }
}

/// A line without its closing comment, and with spaces only between words.
fn without_layout(line: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let before_comment = line.split("//").next().unwrap_or_default();
    let mut code = String::new();
    for part in before_comment.split_whitespace() {
        if code.ends_with(is_word) && part.starts_with(is_word) {
            code.push(' ');
        }
        code.push_str(part);
    }
    code
}

/// Turns each id such as `%12` into `%`.
fn without_ids(text: &str) -> String {
    let parts = text
        .split('%')
        .enumerate()
        .map(|(index, part)| match index {
            0 => part,
            _ => part.trim_start_matches(|it: char| it.is_ascii_digit()),
        });
    Vec::from_iter(parts).join("%")
}

/// A path that is the same in every checkout. Of an absolute one outside `root`, such as one in a
/// temporary directory, that is the last name alone.
fn portable(file: &str, root: &Path) -> String {
    let file = file.replace('\\', "/");
    let path = Path::new(&file);
    let resolved;
    let kept = if path.has_root() {
        resolved = path.canonicalize().unwrap_or_else(|_| path.into());
        let last_name = || path.file_name().map_or(path, Path::new);
        resolved.strip_prefix(root).unwrap_or_else(|_| last_name())
    } else {
        path
    };
    let names = kept.components().filter(|it| *it != Component::CurDir);
    Vec::from_iter(names.map(|it| it.as_os_str().to_string_lossy())).join("/")
}
