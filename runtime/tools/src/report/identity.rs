//! Tells one defect from another within a run.

use hornito_base::options::Kind;
use hornito_checker::finding::{Finding, Site};

/// Findings with equal identities are shown once and counted together.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    kind: Kind,
    module: Option<String>,
    variable: Option<String>,
    places: Vec<SitePlace>,
    /// See [`subject`].
    subject: Option<String>,
    writes_same_value: bool,
    is_suppressed: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SitePlace {
    /// Without digits, since a dispatch's name has its number in it.
    Command(String),
    /// The module has no debug information, so the SPIR-V instruction's number stands in.
    Instruction(u32),
    Line {
        file: String,
        line: u32,
    },
}

impl Identity {
    pub fn new(finding: &Finding, is_suppressed: bool) -> Self {
        Self {
            kind: finding.kind,
            module: finding.module.clone(),
            variable: finding.memory.variable.clone(),
            places: places(finding),
            subject: subject(finding),
            writes_same_value: finding.same_value,
            is_suppressed,
        }
    }
}

impl SitePlace {
    pub fn of(site: &Site) -> Self {
        match (&site.location, site.number) {
            (Some((file, line)), _) => Self::Line {
                file: file.clone(),
                line: *line,
            },
            (None, Some(number)) => Self::Instruction(number),
            (None, None) => Self::Command(site.instruction.replace(char::is_numeric, "")),
        }
    }
}

/// The sites that tell a finding from others.
pub(crate) fn telling_sites(finding: &Finding) -> impl Iterator<Item = &Site> {
    // Unwritten memory that reaches one use is one defect, whichever of several reads fetched it.
    let is_about_variable =
        finding.kind == Kind::Uninitialized && finding.memory.variable.is_some();
    let count = if is_about_variable { 1 } else { usize::MAX };
    finding.sites.iter().take(count)
}

/// Sorted, so that a race is the same finding whichever access came first.
pub(crate) fn places(finding: &Finding) -> Vec<SitePlace> {
    let mut places: Vec<_> = telling_sites(finding).map(SitePlace::of).collect();
    places.sort();
    places
}

/// What a finding is about, for the kinds whose sites do not tell. One limit is one finding,
/// whatever the values that pass it.
pub(crate) fn subject(finding: &Finding) -> Option<String> {
    match finding.kind {
        Kind::Unchecked | Kind::Feature => Some(finding.message.clone()),
        Kind::Limit => Some(without_numbers(&finding.message)),
        _ => None,
    }
}

/// Leaves out each word that starts with a digit.
pub(crate) fn without_numbers(message: &str) -> String {
    let is_text = |word: &&str| !word.starts_with(|first: char| first.is_ascii_digit());
    Vec::from_iter(message.split(' ').filter(is_text)).join(" ")
}
