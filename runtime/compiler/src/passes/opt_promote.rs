//! Turns local variables that are only accessed at constant offsets into SSA values.

use std::collections::BTreeMap;

use hornito_ir::{BlockId, Cfg, Function, Kind, SiteId, Space, Ty, Value};

use super::ssa::Connector;

/// The edges that may be followed for a function, and for each of its values. Scalars that are left
/// stay in memory.
const WORK: (u64, u64) = (1 << 18, 4);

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
    /// The block and the position of each, and the instruction.
    declarations: Vec<(BlockId, usize, Value)>,
    is_indexed: bool,
    is_read: bool,
}

/// The local variable that an instruction loads, stores or declares.
pub(super) fn local_key(function: &Function, value: Value) -> Option<usize> {
    match function[value].kind {
        Kind::Load(access) | Kind::Store(access) if access.space == Space::Local => function
            .constant(function[value].args[0])
            .map(|key| key as usize),
        Kind::Declare(key) => Some(key as usize),
        _ => None,
    }
}

/// Returns whether any variable went.
pub(super) fn run(function: &mut Function) -> bool {
    let variables = survey(function);
    let cfg = Cfg::new(function);
    let mut connector = Connector::new(&cfg, false);
    let budget = WORK.0 + WORK.1 * function.value_count() as u64;
    let mut replacements: Vec<Value> = function.values().collect();
    let mut removed = vec![false; function.value_count()];
    for value in function.body() {
        removed[value.index()] =
            local_key(function, value).is_some_and(|key| variables[key].may_go());
    }
    let undefined = [Ty::Bool, Ty::Word, Ty::Long]
        .map(|ty| (ty, function.add(Kind::Undef, ty, &[], SiteId::default())));
    for variable in variables
        .iter()
        .filter(|variable| variable.may_go() && variable.is_read)
    {
        let mut stays = false;
        for (ty, uses) in variable.slots.values() {
            let Some(&(_, undefined)) = undefined.iter().find(|it| it.0 == *ty) else {
                continue;
            };
            if connector.work > budget {
                uses.iter().for_each(|it| removed[it.inst.index()] = false);
                stays = true;
                continue;
            }
            let (writes, reads) = variable.within_blocks(uses, undefined, &mut replacements);
            let values = connector.connect(
                function,
                undefined,
                &writes,
                reads.iter().map(|it| it.block),
            );
            reads
                .iter()
                .zip(values)
                .for_each(|(it, value)| replacements[it.inst.index()] = value);
        }
        variable
            .declarations
            .iter()
            .for_each(|it| removed[it.2.index()] = !stays);
    }
    // A stored value may itself be a load that goes. Such a load comes earlier, so one pass in
    // order settles it.
    for value in function.body() {
        let next = replacements[value.index()];
        replacements[value.index()] = replacements.get(next.index()).copied().unwrap_or(next);
    }
    function.retain(|value, _| !removed[value.index()]);
    function.replace_uses(|value, _| replacements.get(value.index()).copied().unwrap_or(value));
    removed.contains(&true)
}

impl Variable {
    fn may_go(&self) -> bool {
        !self.is_indexed || !self.is_read
    }

    /// Replaces each load of a slot that follows a store in its own block. Gives the value that
    /// each block leaves in the slot, and the other loads.
    fn within_blocks<'a>(
        &self,
        uses: &'a [Use],
        undefined: Value,
        replacements: &mut [Value],
    ) -> (Vec<(BlockId, Value)>, Vec<&'a Use>) {
        let (mut writes, mut reads, mut declared) = (Vec::<(BlockId, Value)>::new(), Vec::new(), 0);
        let write = |writes: &mut Vec<(BlockId, Value)>, block, value| {
            writes.pop_if(|last| last.0 == block);
            writes.push((block, value));
        };
        for it in uses {
            let earlier = self
                .declarations
                .partition_point(|declaration| declaration.1 < it.position);
            if std::mem::replace(&mut declared, earlier) < earlier {
                write(&mut writes, self.declarations[earlier - 1].0, undefined);
            }
            match (it.stored, writes.last()) {
                (Some(value), _) => write(&mut writes, it.block, value),
                (None, Some(&(block, value))) if block == it.block => {
                    replacements[it.inst.index()] = value
                }
                (None, _) => reads.push(it),
            }
        }
        (writes, reads)
    }
}

fn survey(function: &Function) -> Vec<Variable> {
    let mut variables: Vec<Variable> = function
        .context
        .locals
        .iter()
        .map(|_| Variable::default())
        .collect();
    let insts = function
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(id, block)| block.body.iter().map(move |&value| (id, value)));
    for (position, (block, value)) in insts.enumerate() {
        let Some(key) = local_key(function, value) else {
            continue;
        };
        let (inst, variable) = (&function[value], &mut variables[key]);
        if let Kind::Declare(_) = inst.kind {
            variable.declarations.push((block, position, value));
            continue;
        }
        let stored = inst.args.get(3).copied();
        variable.is_read |= stored.is_none();
        let Some(offset) = function.constant(inst.args[1]) else {
            variable.is_indexed = true;
            continue;
        };
        let ty = function[stored.unwrap_or(value)].ty;
        let slot = variable
            .slots
            .entry(offset as u32)
            .or_insert((ty, Vec::new()));
        // An index past the end of an inner array can land on a scalar of another type.
        variable.is_indexed |= slot.0 != ty;
        slot.1.push(Use {
            block,
            position,
            inst: value,
            stored,
        });
    }
    variables
}
