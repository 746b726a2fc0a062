//! The file of suppressions.

use super::finding::Finding;
use crate::options::Kind;
use crate::text::{decode, quoted};

/// The findings that a user does not want to see.
#[derive(Debug, Default)]
pub struct Suppressions(Vec<Suppression>);

impl Suppressions {
    /// Reads the bytes of a file. Also gives a complaint about each line that means nothing, which is left out.
    pub fn parse(bytes: &[u8]) -> (Self, Vec<String>) {
        let (text, mut suppressions, mut complaints) = (decode(bytes), Vec::new(), Vec::new());
        let lines = (1u64..).zip(text.lines().map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            match Suppression::parse(line) {
                Some(suppression) => suppressions.push(suppression),
                None => complaints.push(format!(
                    "line {number}, {}, is ignored: it must start with a kind of finding or *",
                    quoted(line)
                )),
            }
        }
        (Self(suppressions), complaints)
    }

    /// Whether any line matches the finding.
    pub fn matches(&self, finding: &Finding) -> bool {
        self.0.iter().any(|it| it.matches(finding))
    }
}

/// A line of a suppression file: a kind or `*`, then text that the finding must have.
#[derive(Debug)]
struct Suppression {
    kind: Option<Kind>,
    text: String,
}

impl Suppression {
    fn parse(line: &str) -> Option<Self> {
        let (kind, text) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        Some(Self { kind: if kind == "*" { None } else { Some(Kind::named(kind)?) }, text: text.trim().into() })
    }

    fn matches(&self, finding: &Finding) -> bool {
        let is_here = |(file, line): &(String, u32)| {
            [file.clone(), format!("{file}:{line}")]
                .iter()
                .any(|it| *it == self.text || it.ends_with(&format!("/{}", self.text)))
        };
        self.kind.is_none_or(|kind| kind == finding.kind)
            && (finding.message.contains(&self.text)
                || [&finding.pipeline, &finding.module].into_iter().flatten().any(|name| *name == self.text)
                || finding.sites.iter().flat_map(|site| &site.location).any(is_here))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suppression_names_a_line_a_file_a_pipeline_or_part_of_the_message() {
        let matches = |line| Suppression::parse(line).unwrap().matches(&Finding::race_at("src/a.comp", 24));
        assert!(["data-race", "* a.comp", "* src/a.comp:24", "data-race blur", "* `tile`"].into_iter().all(matches));
        assert!(!["descriptor", "* a.comp:2", "* .comp", "* blu"].into_iter().any(matches));
    }

    #[test]
    fn a_line_that_means_nothing_is_named_and_the_others_hold() {
        let (suppressions, complaints) = Suppressions::parse(b"\xef\xbb\xbf# races\r\n\r\nraces \x1b\xff\r\n* a.comp");
        let expected = "line 3, `races \\u{1b}\u{fffd}`, is ignored: it must start with a kind of finding or *";
        assert_eq!(complaints, [expected]);
        assert_eq!(["a.comp", "b.comp"].map(|file| suppressions.matches(&Finding::race_at(file, 1))), [true, false]);
    }
}
