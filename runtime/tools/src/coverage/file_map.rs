//! The nodes of a module's graph that stand for the lines, branches and functions of one file.

use super::graph::{Node, Progress};
use super::hits::{Function, Hits};

/// The code of a module that stands in one source file.
#[derive(Default)]
pub(super) struct FileMap {
    pub lines: Vec<LineCode>,
    pub branches: Vec<BranchCode>,
    pub functions: Vec<FunctionCode>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct LineCode {
    pub line: u32,
    pub node: Node,
}

pub(super) struct BranchCode {
    pub line: u32,
    /// Its position among the branches that its function has on that line.
    pub number: usize,
    pub ways: Vec<Node>,
}

pub(super) struct FunctionCode {
    pub function: Function,
    pub entry: Node,
}

impl FileMap {
    pub fn hits(&self, progress: &Progress) -> Hits {
        let mut hits = Hits::default();
        for code in &self.lines {
            hits.lines.entry(code.line).or_default().is_hit |= progress.has(code.node);
        }
        for code in &self.branches {
            let line = hits.lines.entry(code.line).or_default();
            for (way, &node) in code.ways.iter().enumerate() {
                line.add_way(code.number, way, progress.has(node));
            }
        }
        for code in &self.functions {
            *hits.functions.entry(code.function.clone()).or_default() |= progress.has(code.entry);
        }
        hits
    }

    pub fn last_line(&self) -> u32 {
        self.lines.iter().map(|code| code.line).max().unwrap_or(0)
    }
}
