//! What has been reached of one source file. Hits are flags, so merging twice does no harm.

use std::collections::BTreeMap;
use std::iter::Sum;

/// The coverage of one source file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hits {
    /// The lines that have code, by their numbers from 1.
    pub lines: BTreeMap<u32, Line>,
    /// Whether each function has been entered.
    pub functions: BTreeMap<Function, bool>,
}

/// A line that has code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Whether any invocation has run any of that code.
    pub is_hit: bool,
    /// In the order of their instructions.
    pub branches: Vec<Branch>,
}

/// A place where invocations may go several ways.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branch {
    /// Whether each way has been taken: true and then false, or a switch's cases and then its
    /// default.
    pub taken: Vec<bool>,
}

/// Tells a function from the others of its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    /// Where it starts.
    pub line: u32,
    /// Overloads share one.
    pub name: String,
}

/// How much has been reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Of the lines that have code.
    pub lines: Share,
    /// Of the ways that branches have. LCOV calls each a branch.
    pub branches: Share,
    /// Of the functions.
    pub functions: Share,
}

/// A part of a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// How many have been reached.
    pub hit: u64,
    /// How many there are.
    pub all: u64,
}

impl Share {
    pub(super) fn of(flags: impl Iterator<Item = bool>) -> Self {
        let each = |is_hit: bool| Self {
            hit: is_hit.into(),
            all: 1,
        };
        flags.map(each).fold(Self::default(), Self::plus)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            hit: self.hit + other.hit,
            all: self.all + other.all,
        }
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), |sum, term| Self {
            lines: sum.lines.plus(term.lines),
            branches: sum.branches.plus(term.branches),
            functions: sum.functions.plus(term.functions),
        })
    }
}

impl Branch {
    /// Whether any invocation has come to it.
    pub fn is_evaluated(&self) -> bool {
        self.taken.contains(&true)
    }
}

impl Line {
    /// Adds a way of the branch with this `number` on the line.
    pub(super) fn add_way(&mut self, number: usize, way: usize, is_taken: bool) {
        *grown_to(&mut grown_to(&mut self.branches, number).taken, way) |= is_taken;
    }
}

fn grown_to<T: Clone + Default>(items: &mut Vec<T>, position: usize) -> &mut T {
    if items.len() <= position {
        items.resize(position + 1, T::default());
    }
    &mut items[position]
}

impl Hits {
    /// How much of the file has been reached.
    pub fn totals(&self) -> Totals {
        let branches = self.lines.values().flat_map(|line| &line.branches);
        Totals {
            lines: Share::of(self.lines.values().map(|line| line.is_hit)),
            branches: Share::of(branches.flat_map(|branch| branch.taken.iter().copied())),
            functions: Share::of(self.functions.values().copied()),
        }
    }

    /// The number of the last line that has code or starts a function.
    pub(super) fn last_line(&self) -> u32 {
        let starts = self.functions.keys().map(|function| function.line);
        let last = self.lines.keys().next_back().copied();
        starts.chain(last).max().unwrap_or(0)
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (&number, other) in &other.lines {
            let line = self.lines.entry(number).or_default();
            line.is_hit |= other.is_hit;
            for (number, branch) in other.branches.iter().enumerate() {
                for (way, &is_taken) in branch.taken.iter().enumerate() {
                    line.add_way(number, way, is_taken);
                }
            }
        }
        for (function, is_hit) in &other.functions {
            *self.functions.entry(function.clone()).or_default() |= is_hit;
        }
    }

    /// What to merge into `earlier` to get this, unless the two are the same.
    pub(super) fn since(mut self, earlier: &Self) -> Option<Self> {
        self.lines
            .retain(|number, line| earlier.lines.get(number) != Some(line));
        (!self.lines.is_empty() || self.functions != earlier.functions).then_some(self)
    }
}
