//! `debugPrintfEXT`: lines are kept as words while a dispatch runs, and are sorted and formatted at
//! its end.

use hornito_base::printf::{Component, format};
use hornito_engine::probe::Event;
use hornito_ir::SiteId;
use hornito_spirv::{Id, Module, Op};
use smallvec::SmallVec;

use crate::scene::Scene;

/// The most lines that one dispatch prints. They are the first in order.
const MOST_LINES: usize = 1 << 16;

/// The invocation that prints a line. Lines are sorted by this.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Author {
    /// The workgroup's number in the dispatch.
    pub workgroup: u64,
    pub index: u32,
}

struct Line {
    author: Author,
    site: SiteId,
    words: SmallVec<[u32; 6]>,
}

#[derive(Default)]
pub(crate) struct Printout {
    lines: Vec<Line>,
    dropped: usize,
}

impl Printout {
    /// Each active lane prints a line.
    pub fn add(&mut self, event: Event<'_>, author_of: impl Fn(usize) -> Author) {
        for lane in event.active.lanes() {
            self.lines.push(Line {
                author: author_of(lane),
                site: event.site,
                words: event.args.iter().map(|arg| arg.at(lane)).collect(),
            });
        }
        if self.lines.len() > 2 * MOST_LINES {
            self.trim();
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.lines.extend(other.lines);
        self.dropped += other.dropped;
        self.trim();
    }

    /// The sort is stable, and one invocation's lines come from one worker.
    fn trim(&mut self) {
        self.lines.sort_by_key(|line| line.author);
        self.dropped += self.lines.len().saturating_sub(MOST_LINES);
        self.lines.truncate(MOST_LINES);
    }

    pub fn lines(self, scene: &Scene) -> Vec<String> {
        let text = |line: &Line| {
            let call = scene.instruction(line.site)?;
            let mut words = line.words.iter().copied();
            let arguments = call
                .operands_from(3)
                .iter()
                .map(|&id| argument(&scene.module, id, &mut words));
            Some(format(
                &scene.module.definition(call.operand(2)).ok()?.string(0),
                arguments,
            ))
        };
        let rest = (self.dropped > 0).then(|| {
            format!(
                "({} more lines of this dispatch are left out)",
                self.dropped
            )
        });
        self.lines.iter().filter_map(text).chain(rest).collect()
    }
}

fn argument(module: &Module, id: Id, words: &mut impl Iterator<Item = u32>) -> Vec<Component> {
    let shape = || {
        let ty = module
            .definition(module.definition(id).ok()?.result_type)
            .ok()?;
        let (ty, count) = if ty.op == Op::TypeVector {
            (module.definition(ty.operand(0)).ok()?, ty.operand(1))
        } else {
            (ty, 1)
        };
        Some(match ty.op {
            Op::TypeInt | Op::TypeFloat => (ty.operand(0), count, ty.encoding()),
            Op::TypePointer => (64, count, None),
            _ => (32, count, None),
        })
    };
    let (bits, count, encoding) = shape().unwrap_or((32, 1, None));
    let mut word = || u64::from(words.next().unwrap_or(0));
    let component = |_| match encoding {
        // C has no such floats, and would promote them.
        Some(encoding) => (encoding.decode(word() as u32).to_bits(), 64),
        None if bits == 64 => (word() | word() << 32, bits),
        None => (word(), bits),
    };
    (0..count).map(component).collect()
}
