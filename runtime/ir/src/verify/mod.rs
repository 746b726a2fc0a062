//! Checks that a function is well formed.
//!
//! [`verify`] holds at every stage. Lowering trusts the module's types, so this is also where an
//! ill-typed shader is caught. [`Verified`] adds what must hold of a function that is about to run.

mod operands;
#[cfg(test)]
mod tests;
mod verified;

pub use self::verified::{Specialized, Verified};
use crate::analysis::Cfg;
use crate::function::{Block, BlockId, Exit, Function, Value};
use crate::instruction::{Kind, SiteId};
use crate::ty::Ty;

/// The first thing that is wrong with a function.
#[derive(Debug)]
pub struct Fault {
    pub site: SiteId,
    pub problem: &'static str,
}

type Verdict = Result<(), Fault>;

const ILL_TYPED: &str = "the operands have the wrong types";
const NOT_DOMINATED: &str = "an operand is not defined on every path to its use";
const UNSTRUCTURED: &str = "a loop is entered other than through its header";
const NO_PROLOGUE: &str = "the prologue does not jump to block 1";
const NO_TARGET: &str = "an edge leads to no block, or to the prologue";
const DEFINED_TWICE: &str = "a value is defined twice";
const STRAY_PART: &str = "a part is not one of the results of the instruction before it";

/// In place of the block of a value that has not been defined so far.
const NOWHERE: BlockId = BlockId::MAX;

/// Checks types, dominance, the order of blocks, and which memory each access names. It takes time
/// about linear in the function's size.
///
/// # Panics
/// May panic if the function names a [`Value`] of another function.
pub fn verify(function: &Function) -> Result<(), Fault> {
    check_targets(function)?;
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let mut homes = vec![NOWHERE; function.value_count()];
    for (id, block) in function.blocks.iter().enumerate() {
        let is_available = |homes: &[BlockId], value: Value| {
            function[value].kind.is_floating() || dominators.is_ancestor(homes[value.index()], id)
        };
        let define = |homes: &mut [BlockId], value: Value| {
            let earlier_home = std::mem::replace(&mut homes[value.index()], id);
            require(earlier_home == NOWHERE, function[value].site, DEFINED_TWICE)
        };
        for &param in &block.params {
            let inst = &function[param];
            require(
                inst.kind == Kind::Param && inst.ty != Ty::Void,
                inst.site,
                ILL_TYPED,
            )?;
            define(&mut homes, param)?;
        }
        for &value in &block.body {
            let inst = &function[value];
            let has_operands = inst.args.iter().all(|&arg| is_available(&homes, arg));
            require(has_operands, inst.site, NOT_DOMINATED)?;
            operands::check(function, inst)?;
            define(&mut homes, value)?;
        }
        check_parts(function, block)?;
        let has_operands = block.exit.uses().all(|value| is_available(&homes, value));
        require(has_operands, block.site, NOT_DOMINATED)?;
        check_exit(function, &cfg, id)?;
    }
    Ok(())
}

fn require(holds: bool, site: SiteId, problem: &'static str) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(Fault { site, problem })
    }
}

/// Checks what [`Cfg`] takes for granted.
fn check_targets(function: &Function) -> Verdict {
    let first_exit = function.blocks.first().map(|prologue| &prologue.exit);
    let has_prologue = matches!(first_exit, Some(Exit::Jump(edge)) if edge.target == 1);
    require(has_prologue, SiteId::default(), NO_PROLOGUE)?;
    let targets = 1..function.blocks.len();
    for block in &function.blocks {
        for edge in block.exit.edges() {
            require(targets.contains(&edge.target), block.site, NO_TARGET)?;
        }
    }
    Ok(())
}

/// The parts of an instruction follow it directly, and each picks a result of its own.
fn check_parts(function: &Function, block: &Block) -> Verdict {
    let mut parent = None;
    let mut picked: Vec<u32> = Vec::new();
    for &value in &block.body {
        let inst = &function[value];
        let Kind::Part(number) = inst.kind else {
            parent = Some(value);
            picked.clear();
            continue;
        };
        // Parts nearly always come in order, which saves the search.
        let position = match picked.last() {
            Some(&last) if last >= number => picked.binary_search(&number).err(),
            _ => Some(picked.len()),
        };
        let is_result =
            parent == Some(inst.args[0]) && number < operands::part_count(&function[inst.args[0]]);
        require(is_result && position.is_some(), inst.site, STRAY_PART)?;
        picked.insert(position.unwrap_or_default(), number);
    }
    Ok(())
}

fn check_exit(function: &Function, cfg: &Cfg, id: BlockId) -> Verdict {
    let block = &function.blocks[id];
    let ty = |&value: &Value| function[value].ty;
    let condition = block.exit.condition();
    require(
        condition.iter().all(|value| ty(value) == Ty::Bool),
        block.site,
        ILL_TYPED,
    )?;
    let jumps = matches!(block.exit, Exit::Jump(_));
    for edge in block.exit.edges() {
        let params = &function.blocks[edge.target].params;
        require(
            edge.args.iter().map(ty).eq(params.iter().map(ty)),
            block.site,
            ILL_TYPED,
        )?;
        let enters_by_header = cfg
            .loops_left(edge.target, id)
            .all(|entered| entered.header == edge.target);
        let may_reach_header = cfg
            .loop_at(edge.target)
            .is_none_or(|target| jumps && (id + 1 == target.header || id == target.latch));
        require(
            enters_by_header && may_reach_header,
            block.site,
            UNSTRUCTURED,
        )?;
    }
    Ok(())
}
