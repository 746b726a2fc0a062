//! The profile as the page shows it: time by pipeline, and the lines that did the most work.

use std::cmp::Reverse;

use super::findings::cut;
use super::sources::{Link, Sources, split_place};
use super::syntax::{Lexer, Token};
use crate::profile::{Pipeline, Work};

/// The rows of the table of lines. The listings have every line's share.
const HOTTEST: usize = 15;

pub(super) struct ProfileView<'a> {
    /// The slowest comes first.
    pub pipelines: &'a [Pipeline],
    pub nanoseconds: u64,
    pub instructions: u64,
    pub hottest: Vec<HotLine<'a>>,
}

/// A line, or a block of a module without lines, in one pipeline.
pub(super) struct HotLine<'a> {
    pub pipeline: &'a str,
    pub place: String,
    pub link: Option<Link>,
    pub tokens: Vec<Token>,
    pub work: Work,
}

impl<'a> ProfileView<'a> {
    /// Also adds each line's work to `sources`.
    pub fn new(pipelines: &'a [Pipeline], sources: &mut Sources) -> Self {
        let mut lines = Vec::new();
        for pipeline in pipelines {
            for (name, line) in &pipeline.lines {
                if let Some((file, number)) = split_place(&name.place) {
                    let file = sources.file(&pipeline.module, file);
                    let sum = file.line(number).work.get_or_insert_default();
                    *sum = sum.plus(line.work);
                }
                lines.push((pipeline, name, line));
            }
        }
        lines.sort_by_key(|(_, _, line)| Reverse(line.work.instructions));
        lines.truncate(HOTTEST);
        let hottest = lines.into_iter().map(|(pipeline, name, line)| HotLine {
            pipeline: &pipeline.label,
            place: name.short(),
            link: split_place(&name.place)
                .map(|(file, number)| sources.file(&pipeline.module, file).link(number)),
            tokens: cut(&Lexer::default().tokens(&line.text)),
            work: line.work,
        });
        Self {
            pipelines,
            nanoseconds: pipelines.iter().map(|it| it.nanoseconds).sum(),
            instructions: pipelines.iter().map(|it| it.work().instructions).sum(),
            hottest: hottest.collect(),
        }
    }
}
