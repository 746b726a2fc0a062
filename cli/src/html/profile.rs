//! The profile as the page shows it: time by pipeline, and the lines that did the most work.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::findings::cut;
use super::sources::{Link, Sources, split_place};
use super::syntax::{Lexer, Token};
use crate::profile::{LineName, Pipeline, Work};

/// The rows of the table of lines. The listings have every line's share.
const HOTTEST: usize = 10;

pub(super) struct ProfileView<'a> {
    /// The slowest comes first.
    pub pipelines: &'a [Pipeline],
    pub nanoseconds: u64,
    pub instructions: u64,
    pub hottest: Vec<HotLine<'a>>,
}

/// A line, or a block that has no line, summed over the pipelines that ran it.
pub(super) struct HotLine<'a> {
    pub pipelines: BTreeSet<&'a str>,
    pub place: String,
    pub link: Option<Link>,
    pub text: &'a str,
    pub work: Work,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place<'a> {
    Line { file: usize, number: u32 },
    Block { module: &'a str, name: &'a LineName },
}

impl HotLine<'_> {
    pub fn tokens(&self) -> Vec<Token> {
        cut(&Lexer::default().tokens(self.text))
    }

    /// The name of its pipeline, or their number.
    pub fn owner(&self) -> String {
        match Vec::from_iter(&self.pipelines)[..] {
            [only] => only.to_string(),
            ref several => format!("{} pipelines", several.len()),
        }
    }
}

impl<'a> ProfileView<'a> {
    /// Also adds each line's work to `sources`.
    pub fn new(pipelines: &'a [Pipeline], sources: &mut Sources) -> Self {
        let mut lines = BTreeMap::new();
        for pipeline in pipelines {
            let module = pipeline.module.as_str();
            for (name, line) in &pipeline.lines {
                let place = match split_place(&name.place) {
                    Some((file, number)) => {
                        let file = sources.file(module, file);
                        let sum = file.line(number).work.get_or_insert_default();
                        *sum = sum.plus(line.work);
                        Place::Line {
                            file: file.id,
                            number,
                        }
                    }
                    None => Place::Block { module, name },
                };
                let sum = lines.entry(place).or_insert_with(|| HotLine {
                    pipelines: BTreeSet::new(),
                    place: name.short(),
                    link: None,
                    text: &line.text,
                    work: Work::default(),
                });
                sum.pipelines.insert(pipeline.label.as_str());
                sum.work = sum.work.plus(line.work);
            }
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(_, line)| Reverse(line.work.instructions));
        let hottest = lines.into_iter().take(HOTTEST).map(|(place, mut line)| {
            if let Place::Line { file, number } = place {
                line.link = Some(sources.files[file].link(number));
            }
            line
        });
        Self {
            pipelines,
            nanoseconds: pipelines.iter().map(|it| it.nanoseconds).sum(),
            instructions: pipelines.iter().map(|it| it.work().instructions).sum(),
            hottest: hottest.collect(),
        }
    }
}
