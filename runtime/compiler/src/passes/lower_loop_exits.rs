//! Makes every value that is used after its loop leave that loop as an edge's argument.
//!
//! Ops write every lane of their register, so the value of an invocation that leaves a loop must be
//! copied before the others' next iteration overwrites it. The copy is also where a uniform value
//! becomes varying.

use hornito_base::Result;
use hornito_base::error::within;
use hornito_ir::{BlockId, Cfg, Function, Kind, MOST_VALUES, Value};
use rustc_hash::FxHashMap;

use super::ssa::{Connector, Definition};

/// The use of a value outside a loop that makes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Escape {
    value: Value,
    user: BlockId,
}

pub(super) fn run(function: &mut Function) -> Result<()> {
    let cfg = Cfg::new(function);
    let homes = function.homes();
    let mut escapes: Vec<Escape> = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        let uses = block
            .body
            .iter()
            .flat_map(|&value| function[value].args.iter().copied())
            .chain(block.exit.uses());
        escapes.extend(
            uses.filter(|used| cfg.loops_left(homes[used.index()], id).next().is_some())
                .map(|value| Escape { value, user: id }),
        );
    }
    if escapes.is_empty() {
        return Ok(());
    }
    escapes.sort_unstable();
    escapes.dedup();
    let mut connector = Connector::new(&cfg, true);
    let mut replacements = FxHashMap::default();
    for uses in escapes.chunk_by(|a, b| a.value == b.value) {
        let value = uses[0].value;
        let readers = uses.iter().map(|escape| escape.user);
        let undefined = function.add(Kind::Undef, function[value].ty, &[], function[value].site);
        let definition = Definition {
            block: homes[value.index()],
            value,
        };
        let copies = connector.connect(function, undefined, &[definition], readers);
        replacements.extend(uses.iter().copied().zip(copies));
        within(
            "the number of values that are carried out of loops, over all their exits",
            connector.work,
            MOST_VALUES,
        )?;
    }
    function.replace_uses(|value, user| {
        replacements
            .get(&Escape { value, user })
            .copied()
            .unwrap_or(value)
    });
    Ok(())
}
