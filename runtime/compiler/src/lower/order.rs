//! Puts a function's blocks in structured order.
//!
//! It is a reverse postorder in which a construct's merge block comes after the whole construct,
//! and a loop's continue target after the loop's body. Without merge instructions it is still a
//! valid order.

use hornito_base::{Result, invalid};
use hornito_spirv::{Function, Id, Instruction, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Lowering;

/// A function's blocks, as their positions in [`Function::blocks`].
pub(super) struct Order {
    pub blocks: Vec<usize>,
    /// The position in `blocks` of each label.
    pub positions: FxHashMap<Id, usize>,
    /// For each position that is a loop's header, the last position from which an edge leads back
    /// to it.
    pub loop_ends: Vec<Option<usize>>,
    pub phis: Phis,
}

/// For the labels at the two ends of an edge, what it gives to phis.
type Phis = FxHashMap<[Id; 2], Vec<Incoming>>;

pub(super) struct Incoming {
    /// The number of the `OpPhi`.
    pub phi: u32,
    pub value: Id,
}

/// A case of an `OpSwitch`.
pub(super) struct Case {
    pub literal: u64,
    pub target: Id,
    /// The position of the target among the instruction's operands.
    pub operand: usize,
    pub is_last: bool,
}

type Targets = SmallVec<[usize; 2]>;

impl Lowering<'_> {
    pub(super) fn cases(&self, switch: Instruction<'_>) -> Result<Vec<Case>> {
        let number = self.number_of(switch.operand(0))?;
        let length = if number.bits() == 64 { 3 } else { 2 };
        let cases = switch.operands_from(2).chunks_exact(length);
        let all = cases.len();
        let literal =
            |words: &[u32]| (u64::from(words[1]) << 32 | u64::from(words[0])) & number.ones();
        Ok(cases
            .zip(1..)
            .map(|(words, count)| Case {
                literal: literal(words),
                target: words[words.len() - 1],
                operand: 1 + count * length,
                is_last: count == all,
            })
            .collect())
    }

    pub(super) fn successors(&self, terminator: Instruction<'_>) -> Result<SmallVec<[Id; 2]>> {
        Ok(match terminator.op {
            Op::Branch => SmallVec::from_slice(&terminator.operands[..1]),
            Op::BranchConditional => SmallVec::from_slice(&terminator.operands[1..3]),
            Op::Switch => self
                .cases(terminator)?
                .iter()
                .map(|case| case.target)
                .chain([terminator.operand(1)])
                .collect(),
            _ => SmallVec::new(),
        })
    }

    pub(super) fn order(&mut self, function: &Function) -> Result<Order> {
        let module = self.module;
        let label = |block: usize| module.instruction(function.blocks[block].start).result;
        let numbers: FxHashMap<Id, usize> = (0..function.blocks.len())
            .map(|block| (label(block), block))
            .collect();
        let resolve = |labels: &[Id]| -> Result<Targets> {
            let number = |id: &Id| {
                numbers
                    .get(id)
                    .copied()
                    .ok_or_else(|| invalid!("%{id} is not a block of its function"))
            };
            labels.iter().map(number).collect()
        };
        let mut successors = Vec::new();
        let mut merges = Vec::new();
        for block in &function.blocks {
            let terminator = module.instruction(block.end - 1);
            successors.push(resolve(&self.successors(terminator)?)?);
            let mut body = block
                .clone()
                .rev()
                .skip(1)
                .map(|number| self.module.instruction(number));
            merges.push(
                match body.find(|it| !matches!(it.op, Op::Line | Op::NoLine | Op::ExtInst)) {
                    Some(merge) if merge.op == Op::SelectionMerge => resolve(&merge.operands[..1])?,
                    Some(merge) if merge.op == Op::LoopMerge => resolve(&merge.operands[..2])?,
                    _ => Targets::new(),
                },
            );
        }
        let mut blocks = reverse_postorder(&successors, &merges);
        let loops = blocks
            .iter()
            .zip(loop_ends(&blocks, &successors))
            .filter_map(|(&header, end)| Some((header, end?)));
        for (header, end) in loops
            .filter(|&(header, _)| merges[header].len() < 2)
            .collect::<Vec<_>>()
        {
            self.gather_loop(&mut blocks[..=end], &successors, header)?;
        }
        let positions = blocks
            .iter()
            .enumerate()
            .map(|(position, &block)| (label(block), position))
            .collect();
        Ok(Order {
            loop_ends: loop_ends(&blocks, &successors),
            blocks,
            positions,
            phis: self.phis(function)?,
        })
    }

    fn phis(&self, function: &Function) -> Result<Phis> {
        let mut phis = Phis::default();
        let mut target = 0;
        let mut is_leading = false;
        for i in self.module.body(function) {
            match i.op {
                Op::Label => {
                    target = i.result;
                    is_leading = true;
                }
                Op::Phi if !is_leading => {
                    return Err(self.locate(invalid!("the phi does not start its block"), i));
                }
                Op::Phi => {
                    for &[value, source] in i.operands.as_chunks().0 {
                        phis.entry([source, target]).or_default().push(Incoming {
                            phi: i.number,
                            value,
                        });
                    }
                }
                Op::Line | Op::NoLine | Op::ExtInst => {}
                _ => is_leading = false,
            }
        }
        Ok(phis)
    }

    /// For a loop with no merge instruction, whose last block ends `blocks`: moves those that
    /// cannot lead back to `header` behind the loop.
    fn gather_loop(
        &mut self,
        blocks: &mut [usize],
        successors: &[Targets],
        header: usize,
    ) -> Result<()> {
        let start = blocks
            .iter()
            .rposition(|&block| block == header)
            .unwrap_or(0);
        let blocks = &mut blocks[start..];
        let mut is_inside = FxHashSet::from_iter([header]);
        let mut size = 0;
        while size < is_inside.len() {
            size = is_inside.len();
            for &block in blocks.iter().rev() {
                self.spend(1 + successors[block].len() as u64)?;
                if successors[block]
                    .iter()
                    .any(|target| is_inside.contains(target))
                {
                    is_inside.insert(block);
                }
            }
        }
        if blocks[0] == header {
            blocks.sort_by_key(|block| !is_inside.contains(block));
        }
        Ok(())
    }
}

/// What the search visits first comes last: the merge block, the continue target, then the
/// successors backwards.
fn reverse_postorder(successors: &[Targets], merges: &[Targets]) -> Vec<usize> {
    let targets = |block: usize| merges[block].iter().chain(successors[block].iter().rev());
    let mut seen = vec![false; successors.len()];
    let mut stack = vec![(0, targets(0))];
    let mut order = Vec::new();
    seen[0] = true;
    while let Some((block, remaining)) = stack.last_mut() {
        match remaining.next() {
            Some(&next) if std::mem::replace(&mut seen[next], true) => {}
            Some(&next) => stack.push((next, targets(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// See [`Order::loop_ends`].
fn loop_ends(blocks: &[usize], successors: &[Targets]) -> Vec<Option<usize>> {
    let mut positions = vec![None; successors.len()];
    let mut ends = vec![None; blocks.len()];
    for (position, &block) in blocks.iter().enumerate() {
        positions[block] = Some(position);
        for &target in &successors[block] {
            // A target that already has a position is the header of a loop.
            if let Some(header) = positions[target] {
                ends[header] = Some(position);
            }
        }
    }
    ends
}
