//! Gives an observer's probes to what the IR shows by itself: a batch's start and end, accesses and
//! barriers.

use hornito_ir::{
    AccessKind, Builder, Exit, Function, Hook, Input, Kind, SiteId, Space, Ty, Value,
};
use hornito_spirv::{Module, Op};

use super::accesses_staging;
use super::rewrite::{copy, rewrite};

pub(super) fn run(function: &mut Function, module: &Module) {
    // Lowering has variables of its own, for phis and the results of calls.
    let is_declared = |b: &Builder, space: Space, key: Value| {
        let local = b
            .function
            .constant(key)
            .and_then(|key| b.function.context.locals.get(key as usize));
        space != Space::Local
            || local.is_some_and(|local| {
                module
                    .definition(local.id)
                    .is_ok_and(|it| it.op == Op::Variable)
            })
    };
    rewrite(function, &[], |b, old, inst| {
        if accesses_staging(&b.function, inst) {
            return copy(b, old, inst);
        }
        let args = &inst.args[..];
        match inst.kind {
            Kind::Store(access) if is_declared(b, access.space, args[0]) => {
                b.observe(
                    Hook::Access(AccessKind::Store, access.space, access.size),
                    &[args[0], args[1], args[3]],
                );
            }
            Kind::Clear(size) => b.observe(Hook::Clear(size), args),
            Kind::Declare(key) => b.observe(Hook::Declare(key), &[]),
            Kind::Barrier(barrier) => b.observe(Hook::Barrier(barrier.execution), &[]),
            _ => {}
        }
        let value = copy(b, old, inst);
        match inst.kind {
            Kind::Load(access) if is_declared(b, access.space, args[0]) => {
                b.observe(
                    Hook::Access(AccessKind::Load, access.space, access.size),
                    &[args[0], args[1], value],
                );
            }
            Kind::Atomic(access) => {
                let arity = access.op.signature(inst.ty == Ty::Long).arity();
                let new = b.op(access.op, &[value, args[2], args[3]][..arity]);
                b.observe(
                    Hook::Access(AccessKind::Atomic, access.space, access.size),
                    &[args[0], args[1], new, value],
                );
            }
            _ => {}
        }
        value
    });
    let site = SiteId::default();
    let first = [0, 1, 2].map(|axis| {
        function.add(
            Kind::Input(Input::FirstWorkgroup(axis)),
            Ty::Word,
            &[],
            site,
        )
    });
    let begin = function.add(Hook::Begin.into(), Ty::Void, &first, site);
    function.blocks[1].body.insert(0, begin);
    for id in 1..function.blocks.len() {
        if let Exit::Return = function.blocks[id].exit {
            let end = function.add(Hook::End.into(), Ty::Void, &[], function.blocks[id].site);
            function.blocks[id].body.push(end);
        }
    }
}
