//! Turns local variables that are only accessed at constant offsets into SSA values.

use std::collections::BTreeMap;

use super::ssa::Connector;
use crate::ir::{BlockId, Cfg, Function, Kind, SiteId, Space, Ty, Value};

/// A load, or a store with its value.
struct Use {
    block: BlockId,
    /// Orders this against the variable's declaration.
    position: usize,
    inst: Value,
    stored: Option<Value>,
}

#[derive(Default)]
struct Variable {
    /// The scalar at each offset.
    slots: BTreeMap<u32, (Ty, Vec<Use>)>,
    declarations: Vec<(BlockId, usize)>,
    is_indexed: bool,
    is_read: bool,
}

/// The local variable that an instruction loads, stores or declares.
pub(super) fn local_key(function: &Function, value: Value) -> Option<usize> {
    match function[value].kind {
        Kind::Load(access) | Kind::Store(access) if access.space == Space::Local => {
            function.constant(function[value].args[0]).map(|key| key as usize)
        }
        Kind::Declare(key) => Some(key as usize),
        _ => None,
    }
}

/// Returns whether any variable went.
pub(super) fn run(function: &mut Function) -> bool {
    let variables = survey(function);
    let cfg = Cfg::new(function);
    let mut connector = Connector::new(&cfg, false);
    let mut replacements: Vec<Value> = function.values().collect();
    let goes = |variable: &Variable| !variable.is_indexed || !variable.is_read;
    let undefined =
        [Ty::Bool, Ty::Word, Ty::Long].map(|ty| (ty, function.add(Kind::Undef, ty, &[], SiteId::default())));
    for variable in variables.iter().filter(|variable| goes(variable) && variable.is_read) {
        for (ty, uses) in variable.slots.values() {
            let Some(&(_, undefined)) = undefined.iter().find(|it| it.0 == *ty) else { continue };
            let (mut writes, mut reads) = (Vec::<(BlockId, Value)>::new(), Vec::new());
            let mut declarations = variable.declarations.iter().peekable();
            let write = |writes: &mut Vec<(BlockId, Value)>, block, value| {
                writes.pop_if(|last| last.0 == block);
                writes.push((block, value));
            };
            for it in uses {
                while let Some(&(block, _)) = declarations.next_if(|declaration| declaration.1 < it.position) {
                    write(&mut writes, block, undefined);
                }
                match (it.stored, writes.last()) {
                    (Some(value), _) => write(&mut writes, it.block, value),
                    (None, Some(&(block, value))) if block == it.block => replacements[it.inst.index()] = value,
                    (None, _) => reads.push(it),
                }
            }
            if !reads.is_empty() {
                connector.connect(function, undefined, &writes, &reads.iter().map(|it| it.block).collect::<Vec<_>>());
                reads
                    .iter()
                    .for_each(|it| replacements[it.inst.index()] = connector.on_entry(it.block).unwrap_or(undefined));
            }
        }
    }
    // A stored value may itself be a load that goes. Such a load comes earlier, so one pass in order settles it.
    let mut removed = vec![false; function.value_count()];
    for value in function.body() {
        removed[value.index()] = local_key(function, value).is_some_and(|key| goes(&variables[key]));
        let next = replacements[value.index()];
        replacements[value.index()] = replacements.get(next.index()).copied().unwrap_or(next);
    }
    function.retain(|value, _| !removed[value.index()]);
    function.replace_uses(|value, _| replacements.get(value.index()).copied().unwrap_or(value));
    removed.contains(&true)
}

fn survey(function: &Function) -> Vec<Variable> {
    let mut variables: Vec<Variable> = function.context.locals.iter().map(|_| Variable::default()).collect();
    let insts =
        function.blocks.iter().enumerate().flat_map(|(id, block)| block.body.iter().map(move |&value| (id, value)));
    for (position, (block, value)) in insts.enumerate() {
        let Some(key) = local_key(function, value) else { continue };
        let (inst, variable) = (&function[value], &mut variables[key]);
        if let Kind::Declare(_) = inst.kind {
            variable.declarations.push((block, position));
            continue;
        }
        let stored = inst.args.get(3).copied();
        variable.is_read |= stored.is_none();
        let Some(offset) = function.constant(inst.args[1]) else {
            variable.is_indexed = true;
            continue;
        };
        let ty = function[stored.unwrap_or(value)].ty;
        let slot = variable.slots.entry(offset as u32).or_insert((ty, Vec::new()));
        // An index past the end of an inner array can land on a scalar of another type.
        variable.is_indexed |= slot.0 != ty;
        slot.1.push(Use { block, position, inst: value, stored });
    }
    variables
}
