//! Moves work out of loops, and what is the same for every batch into the prologue.
//!
//! Ops cannot trap and loads are bounded, so either may run where the shader would not have run it.

use hornito_ir::{BlockId, Cfg, Function, Input, Kind, Memories};

pub(super) fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    // For each header, what its loop may change.
    let mut clobbered = vec![Memories::NONE; function.blocks.len()];
    for (id, block) in function.blocks.iter().enumerate() {
        let own = block.body.iter().fold(Memories::NONE, |all, &value| {
            all.with(function[value].kind.effects().clobbers)
        });
        for enclosing in cfg.loops_around(id) {
            clobbered[enclosing.header] = clobbered[enclosing.header].with(own);
        }
    }
    let mut homes = function.homes();
    // The first workgroup differs from batch to batch, so the prologue cannot use it.
    for value in function.values() {
        if let Kind::Input(Input::FirstWorkgroup(_)) = function[value].kind {
            homes[value.index()] = 1;
        }
    }
    for id in 1..function.blocks.len() {
        for value in std::mem::take(&mut function.blocks[id].body) {
            let inst = &function[value];
            let effects = function[value].kind.effects();
            // The first block in which all operands are there.
            let ready: BlockId = inst
                .args
                .iter()
                .map(|arg| homes[arg.index()])
                .max()
                .unwrap_or(0);
            let home = if !effects.movable {
                id
            } else if ready == 0 && effects.reads == Memories::NONE {
                0
            } else {
                let leavable = cfg.loops_around(id).take_while(|enclosing| {
                    ready < enclosing.header && !clobbered[enclosing.header].overlaps(effects.reads)
                });
                leavable.last().map_or(id, |enclosing| enclosing.header - 1)
            };
            homes[value.index()] = home;
            function.blocks[home].body.push(value);
        }
    }
}
