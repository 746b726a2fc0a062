//! Checks types, dominance and the order of blocks.
//!
//! Lowering trusts the module's types, so this is where an ill-typed shader is caught. The
//! interpreter sizes registers by type, and relies on this check for its memory safety.

use super::{Call, Cfg, Exit, Function, Inst, Kind, SiteId, Space, Subgroup, Ty, Value};

#[derive(Debug)]
pub struct Fault {
    pub site: SiteId,
    pub problem: &'static str,
}

const ILL_TYPED: &str = "the operands have the wrong types";
const NOT_DOMINATED: &str = "an operand is not defined on every path to its use";
const UNSTRUCTURED: &str = "a loop is entered other than through its header";

pub fn verify(function: &Function) -> Result<(), Fault> {
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let mut homes = vec![usize::MAX; function.value_count()];
    for (id, block) in function.blocks.iter().enumerate() {
        let is_available = |homes: &[usize], value: Value| {
            function[value].kind.is_floating() || dominators.is_ancestor(homes[value.index()], id)
        };
        block
            .params
            .iter()
            .for_each(|param| homes[param.index()] = id);
        for &value in &block.body {
            let inst = &function[value];
            require(
                inst.args.iter().all(|&arg| is_available(&homes, arg)),
                inst.site,
                NOT_DOMINATED,
            )?;
            require(is_well_typed(function, inst), inst.site, ILL_TYPED)?;
            homes[value.index()] = id;
        }
        require(
            block.exit.uses().all(|value| is_available(&homes, value)),
            block.site,
            NOT_DOMINATED,
        )?;
        require(
            block
                .exit
                .condition()
                .is_none_or(|it| function[it].ty == Ty::Bool),
            block.site,
            ILL_TYPED,
        )?;
        for edge in block.exit.edges() {
            let types = |values: &[Value]| {
                values
                    .iter()
                    .map(|&value| function[value].ty)
                    .collect::<Vec<_>>()
            };
            require(
                types(&edge.args) == types(&function.blocks[edge.target].params),
                block.site,
                ILL_TYPED,
            )?;
            let jumps = matches!(block.exit, Exit::Jump(_));
            let is_orderly = cfg
                .loops_left(edge.target, id)
                .all(|it| it.header == edge.target)
                && cfg
                    .loop_at(edge.target)
                    .is_none_or(|it| jumps && (id + 1 == it.header || id == it.latch));
            require(is_orderly, block.site, UNSTRUCTURED)?;
        }
    }
    Ok(())
}

fn require(holds: bool, site: SiteId, problem: &'static str) -> Result<(), Fault> {
    if holds {
        Ok(())
    } else {
        Err(Fault { site, problem })
    }
}

fn is_well_typed(function: &Function, inst: &Inst) -> bool {
    use Ty::{Bool, Long, Void, Word};
    let types: smallvec::SmallVec<[Ty; 8]> =
        inst.args.iter().map(|&arg| function[arg].ty).collect();
    let fits = |ty: Ty, size: u8| matches!((ty, size), (Word, 1 | 2 | 4) | (Bool, 4) | (Long, 8));
    let all_words = |types: &[Ty]| types.iter().all(|&ty| ty == Word);
    let has_key = |space: Space| {
        let key = function.constant(inst.args[0]);
        !matches!(space, Space::Local | Space::Table)
            || key.is_some_and(|key| key < function.context.locals.len() as u64)
    };
    match (inst.kind, &types[..]) {
        (Kind::Op(op), _) => {
            let signature = op.signature(function.is_wide(&inst.args));
            types[..] == signature.operands[..signature.arity()] && inst.ty == signature.result
        }
        (Kind::Load(access), [Word, Word, Word]) => {
            has_key(access.space) && (fits(inst.ty, access.size) || inst.ty == Void)
        }
        (Kind::Store(access), [Word, Word, Word, value]) => {
            has_key(access.space) && fits(*value, access.size)
        }
        (Kind::Store(access), [Word, Word, Word, run @ ..]) => {
            all_words(run) && run.len() * 4 == usize::from(access.size)
        }
        (Kind::Atomic(atomic), &[Word, Word, operand, comparator]) => {
            let result = atomic.op.signature(inst.ty == Long).result;
            [operand, comparator, result] == [inst.ty; 3]
                && fits(inst.ty, atomic.size)
                && atomic.size > 1
        }
        (Kind::Subgroup(Subgroup::Ballot(_)), [Bool])
        | (Kind::Subgroup(Subgroup::First), [])
        | (Kind::Subgroup(Subgroup::Shuffle), [Word, Word])
        | (Kind::BufferSize, [Word])
        | (Kind::Part(_), [Void]) => inst.ty == Word,
        (
            Kind::Subgroup(
                Subgroup::Reduce(op, _) | Subgroup::InclusiveScan(op) | Subgroup::ExclusiveScan(op),
            ),
            &[value, identity],
        ) => [value, identity, op.signature(value == Long).result] == [inst.ty; 3],
        (Kind::Clear(_) | Kind::Bound, [Word, Word])
        | (Kind::Declare(_) | Kind::Barrier(_), []) => true,
        (Kind::Call(Call::Probe(probe)), _) => probe.fits(&types, inst.ty),
        (Kind::Call(_), _) => all_words(&types),
        _ => false,
    }
}
