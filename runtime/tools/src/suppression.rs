//! The file of suppressions.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use hornito_base::options::Kind;
use hornito_base::text::{decode, quoted};
use hornito_checker::finding::Finding;
use hornito_system::files::with_slashes;

/// A slip may name a model's weights, or a device that never ends.
const MOST_BYTES: u64 = 16 << 20;

/// The findings that a user does not want to see.
#[derive(Debug, Default)]
pub struct Suppressions(Vec<Suppression>);

impl Suppressions {
    /// Reads the file that `HORNITO_SUPPRESS` names.
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let parsed = match File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        {
            Ok(size) if size as u64 > MOST_BYTES => {
                Err(format!("it is larger than {} MiB", MOST_BYTES >> 20))
            }
            Ok(_) => Self::parse(&bytes),
            Err(error) => Err(error.to_string()),
        };
        parsed.map_err(|problem| format!("HORNITO_SUPPRESS: cannot use {path:?}: {problem}"))
    }

    /// Reads the bytes of a file. The error names the first line that means nothing.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = decode(bytes);
        let lines = (1u64..).zip(text.lines().map(str::trim));
        let parse = |(number, line)| {
            Suppression::parse(line).ok_or_else(|| {
                format!(
                    "line {number}, {}, must start with * or a kind of finding, such as data-race",
                    quoted(line)
                )
            })
        };
        let rules = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        rules.map(parse).collect::<Result<_, _>>().map(Self)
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
    /// In lower case.
    text: String,
}

impl Suppression {
    fn parse(line: &str) -> Option<Self> {
        let starts_comment = |&(at, _): &(usize, &str)| line[..at].ends_with(char::is_whitespace);
        let line = line
            .match_indices('#')
            .find(starts_comment)
            .map_or(line, |(at, _)| &line[..at]);
        let (kind, text) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A line that is copied from a finding has a colon after its kind.
        let kind = match kind.strip_suffix(':').unwrap_or(kind) {
            "*" => None,
            name => Some(Kind::named(name)?),
        };
        Some(Self {
            kind,
            text: text.trim().to_lowercase(),
        })
    }

    fn matches(&self, finding: &Finding) -> bool {
        let is_path = |path: &str| {
            let path = with_slashes(path).to_lowercase();
            path.strip_suffix(&*with_slashes(&self.text))
                .is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        let is_here =
            |(file, line): &(String, u32)| is_path(file) || is_path(&format!("{file}:{line}"));
        let mut names = [&finding.pipeline, &finding.module].into_iter().flatten();
        self.kind.is_none_or(|kind| kind == finding.kind)
            && (finding.message.to_lowercase().contains(&self.text)
                || names.any(|name| name.to_lowercase() == self.text)
                || finding
                    .sites
                    .iter()
                    .flat_map(|site| &site.location)
                    .any(is_here))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use hornito_checker::finding::Site;

    use super::*;

    pub(crate) fn race_at(file: &str, line: u32) -> Finding {
        let site = Site {
            location: Some((file.into(), line)),
            action: "read".into(),
            ..Site::default()
        };
        Finding::new(Kind::DataRace, "on shared `tile`".into(), vec![site])
            .in_dispatch(Some("blur"), 1)
    }

    fn matches(line: &str) -> bool {
        Suppression::parse(line)
            .unwrap()
            .matches(&race_at("src/a.comp", 24))
    }

    #[test]
    fn a_suppression_names_a_line_a_file_a_pipeline_or_part_of_the_message() {
        assert!(
            [
                "data-race",
                "* a.comp",
                "* src/a.comp:24",
                "data-race blur",
                "* `tile`"
            ]
            .into_iter()
            .all(matches)
        );
        assert!(
            !["descriptor", "unchecked", "* a.comp:2", "* .comp", "* blu"]
                .into_iter()
                .any(matches)
        );
    }

    #[test]
    fn letter_case_and_a_colon_make_no_difference() {
        assert!(
            ["DATA-RACE", "Data_Race: On Shared", "* A.COMP:24", "* Blur"]
                .into_iter()
                .all(matches)
        );
    }

    #[test]
    fn a_comment_may_follow_after_a_space() {
        assert!(
            ["data-race a.comp:24 # benign", "* blur\t#12"]
                .into_iter()
                .all(matches)
        );
        assert!(!["* b.comp # a.comp", "* a.comp#2"].into_iter().any(matches));
    }

    #[test]
    fn a_line_that_means_nothing_is_named() {
        let problem = Suppressions::parse(b"\xef\xbb\xbf# races\r\n\r\nraces \x1b\xff\r\n* a.comp")
            .unwrap_err();
        assert!(
            problem.starts_with("line 3, `races \\u{1b}\u{fffd}`, must start with"),
            "{problem}"
        );
    }
}
