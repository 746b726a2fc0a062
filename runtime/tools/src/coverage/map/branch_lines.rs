//! Finds a line for each branch that its compiler has left without one.
//!
//! glslang does that where the condition is a bare name, such as a specialisation constant's.

use hornito_spirv::{Id, Instruction, Module, Op};
use rustc_hash::FxHashMap;

use super::{Mapper, Place, SEARCHED_LINES, Step};
use crate::coverage::texts;

impl Mapper<'_> {
    /// A branch that the text does not show goes on a line that has run whenever it does.
    pub(super) fn place_branches(&self, steps: &mut [Step<'_>]) {
        // For each block, a line that has run whenever the block does.
        let mut inherited = FxHashMap::<Id, Place>::default();
        let mut surely_run = None;
        let mut previous: Option<Place> = None;
        let mut next = 0;
        for at in 0..steps.len() {
            let Step {
                instruction, block, ..
            } = steps[at];
            if at == 0 || steps[at - 1].block != block {
                surely_run = inherited.get(&block).copied();
            }
            if steps[at].place.is_none() && self.ways(instruction).is_some() {
                next = (next.max(at)..steps.len())
                    .find(|&later| steps[later].place.is_some())
                    .unwrap_or(steps.len());
                let following = steps.get(next).and_then(|step| step.place);
                let written = self.find_keyword(instruction, previous, following);
                steps[at].place = written
                    .or(surely_run)
                    .or(following.filter(|_| previous.is_none()));
            }
            previous = steps[at].place.or(previous);
            surely_run = steps[at].place.or(surely_run);
            if let Some(place) = surely_run {
                for &label in labels_led_to(self.module, instruction) {
                    inherited.entry(label).or_insert(place);
                }
            }
        }
    }

    /// The first line after `previous`, and up to `following`, that has the keyword of a branch.
    fn find_keyword(
        &self,
        branch: Instruction<'_>,
        previous: Option<Place>,
        following: Option<Place>,
    ) -> Option<Place> {
        let Place { file, line: last } = following?;
        let keywords: &[_] = match branch.op {
            Op::Switch => &["switch"],
            // The last operand of `&&` or `||` has been evaluated, so the keyword has gone by.
            _ if self.module.definition(branch.operand(0)).ok()?.op == Op::Phi => return None,
            _ => &["if", "while"],
        };
        let has_keyword =
            |(_, text): &(_, &String)| keywords.iter().any(|it| texts::opens(text, it));
        let lines = self.texts.get(&self.names[file])?;
        let (&line, _) = match previous {
            Some(previous) if previous.file == file && previous.line < last => {
                let between = lines.range(previous.line + 1..=last);
                between.take(SEARCHED_LINES).find(has_keyword)?
            }
            Some(_) => return None,
            None => (lines.range(..=last).rev().take(SEARCHED_LINES)).find(has_keyword)?,
        };
        Some(Place { file, line })
    }
}

/// The labels that a branch and the merge instruction before it name, apart from a switch's cases.
fn labels_led_to<'m>(module: &'m Module, branch: Instruction<'m>) -> Vec<&'m Id> {
    let own = match branch.op {
        Op::Branch => branch.operands,
        Op::BranchConditional => &branch.operands[1..3],
        Op::Switch => &branch.operands[1..2],
        _ => return Vec::new(),
    };
    let earlier = (0..branch.number).rev().map(|it| module.instruction(it));
    let mut earlier = earlier.skip_while(|it| matches!(it.op, Op::Line | Op::NoLine));
    let merged = match earlier.next() {
        Some(merge) if merge.op == Op::SelectionMerge => &merge.operands[..1],
        Some(merge) if merge.op == Op::LoopMerge => &merge.operands[..2],
        _ => &[],
    };
    merged.iter().chain(own).collect()
}
