//! Turns local variables that are only accessed at constant offsets into SSA values.

use std::collections::BTreeMap;

use hornito_ir::{BlockId, Cfg, Function, Kind, SiteId, Space, Ty, Value};

use super::ssa::{Connector, Definition};

/// How many edges may be followed for a function, and how many more for each of its values. Scalars
/// that are left then stay in memory.
const WORK_PER_FUNCTION: u64 = 1 << 18;
const WORK_PER_VALUE: u64 = 4;

/// A load, or a store with its value.
struct SlotAccess {
    block: BlockId,
    /// Orders this against the variable's declaration.
    position: usize,
    inst: Value,
    stored: Option<Value>,
}

/// One scalar of a variable.
struct Slot {
    ty: Ty,
    accesses: Vec<SlotAccess>,
}

struct Declaration {
    block: BlockId,
    position: usize,
    inst: Value,
}

/// What a function does with a local variable.
#[derive(Default)]
struct Candidate {
    /// By their offsets.
    slots: BTreeMap<u32, Slot>,
    declarations: Vec<Declaration>,
    /// An access has an offset that is not constant.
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
    let budget = WORK_PER_FUNCTION + WORK_PER_VALUE * function.value_count() as u64;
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
        for Slot { ty, accesses } in variable.slots.values() {
            let Some(&(_, undefined)) = undefined.iter().find(|(own, _)| own == ty) else {
                continue;
            };
            if connector.work > budget {
                for access in accesses {
                    removed[access.inst.index()] = false;
                }
                stays = true;
                continue;
            }
            let (writes, reads) = variable.within_blocks(accesses, undefined, &mut replacements);
            let readers = reads.iter().map(|read| read.block);
            let values = connector.connect(function, undefined, &writes, readers);
            for (read, value) in reads.iter().zip(values) {
                replacements[read.inst.index()] = value;
            }
        }
        for declaration in &variable.declarations {
            removed[declaration.inst.index()] = !stays;
        }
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

impl Candidate {
    fn may_go(&self) -> bool {
        !self.is_indexed || !self.is_read
    }

    /// Replaces each load of a slot that follows a store in its own block. Gives the value that
    /// each block leaves in the slot, and the other loads.
    fn within_blocks<'a>(
        &self,
        accesses: &'a [SlotAccess],
        undefined: Value,
        replacements: &mut [Value],
    ) -> (Vec<Definition>, Vec<&'a SlotAccess>) {
        let mut writes = Vec::new();
        let mut reads = Vec::new();
        // How many declarations have been passed. Each makes the slot undefined again.
        let mut declared = 0;
        let write = |writes: &mut Vec<Definition>, block, value| {
            writes.pop_if(|last| last.block == block);
            writes.push(Definition { block, value });
        };
        for access in accesses {
            let earlier = self
                .declarations
                .partition_point(|declaration| declaration.position < access.position);
            if declared < earlier {
                write(&mut writes, self.declarations[earlier - 1].block, undefined);
            }
            declared = earlier;
            match (access.stored, writes.last()) {
                (Some(value), _) => write(&mut writes, access.block, value),
                (None, Some(last)) if last.block == access.block => {
                    replacements[access.inst.index()] = last.value
                }
                (None, _) => reads.push(access),
            }
        }
        (writes, reads)
    }
}

fn survey(function: &Function) -> Vec<Candidate> {
    let mut variables: Vec<Candidate> = function
        .context
        .locals
        .iter()
        .map(|_| Candidate::default())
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
        let inst = &function[value];
        let variable = &mut variables[key];
        if let Kind::Declare(_) = inst.kind {
            variable.declarations.push(Declaration {
                block,
                position,
                inst: value,
            });
            continue;
        }
        let stored = inst.args.get(3).copied();
        variable.is_read |= stored.is_none();
        let Some(offset) = function.constant(inst.args[1]) else {
            variable.is_indexed = true;
            continue;
        };
        let ty = function[stored.unwrap_or(value)].ty;
        let slot = variable.slots.entry(offset as u32).or_insert(Slot {
            ty,
            accesses: Vec::new(),
        });
        // An index past the end of an inner array can land on a scalar of another type.
        variable.is_indexed |= slot.ty != ty;
        slot.accesses.push(SlotAccess {
            block,
            position,
            inst: value,
            stored,
        });
    }
    variables
}
