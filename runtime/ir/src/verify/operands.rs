//! What each kind of instruction asks of its own operands.

use hornito_base::limits::SUBGROUP_SIZES;
use smallvec::SmallVec;

use super::{ILL_TYPED, Verdict, require};
use crate::function::{Function, Inst};
use crate::instruction::{Access, Call, Kind, Product, Space, Subgroup};
use crate::ty::Ty;

pub(super) const READ_ONLY: &str = "the memory cannot be written in that way";
pub(super) const NO_VARIABLE: &str = "the key names no variable of the access's space";
pub(super) const LONG_SHIFT: &str = "an index is shifted by 32 bits or more";
pub(super) const PAST_SUBGROUP: &str = "an instruction does not fit the size of the subgroup";

pub(super) fn check(function: &Function, inst: &Inst) -> Verdict {
    let require = |holds, problem| require(holds, inst.site, problem);
    if inst.kind.sees_subgroup() {
        require(
            fits_subgroup(inst.kind, function.context.subgroup_size),
            PAST_SUBGROUP,
        )?;
    }
    require(is_well_typed(function, inst), ILL_TYPED)?;
    let is_common = |space| matches!(space, Space::Storage | Space::Address | Space::Shared);
    match inst.kind {
        Kind::Load(access) | Kind::Store(access) => {
            let is_load = matches!(inst.kind, Kind::Load(_));
            require(
                is_load || access.space == Space::Local || is_common(access.space),
                READ_ONLY,
            )?;
            require(u32::from(access.shift) < u32::BITS, LONG_SHIFT)?;
            require(has_variable(function, inst, access.space), NO_VARIABLE)
        }
        Kind::Atomic(atomic) => require(is_common(atomic.space), READ_ONLY),
        _ => Ok(()),
    }
}

/// How many results a [`Kind::Part`] may pick from `inst`, which has been checked.
pub(super) fn part_count(inst: &Inst) -> u32 {
    match inst.kind {
        Kind::Load(access) => u32::from(access.size) / 4,
        Kind::Call(Call::Clock) => 2,
        Kind::Call(Call::Ray(op)) => op.results(),
        Kind::Call(Call::Image(call)) => call.op.results(),
        Kind::Call(Call::Product(product)) => {
            let [_, _, result] = product.deals();
            result.length()
        }
        _ => 0,
    }
}

/// The engine checks any other key as the shader runs. Local variables and tables share their keys
/// but lie in different memory, so an access must not take one for the other.
fn has_variable(function: &Function, access: &Inst, space: Space) -> bool {
    let variable = || {
        let key = usize::try_from(function.constant(access.args[0])?).ok()?;
        function.context.locals.get(key)
    };
    match space {
        Space::Local => variable().is_some_and(|local| local.contents.is_none()),
        Space::Table => variable().is_some_and(|table| {
            let length = table.contents.as_ref().map(|bytes| bytes.len());
            length == Some(table.size as usize)
        }),
        _ => true,
    }
}

/// Whether the instruction keeps to the lanes of a subgroup of `size`.
fn fits_subgroup(kind: Kind, size: u32) -> bool {
    let fits = match kind {
        Kind::Subgroup(Subgroup::Ballot(word)) => u32::from(word) * u32::BITS < size,
        Kind::Subgroup(Subgroup::Reduce(_, cluster)) => {
            cluster.is_power_of_two() && u32::from(cluster) <= size
        }
        Kind::Call(Call::Product(product)) => {
            let Product {
                rows,
                columns,
                depth,
                ..
            } = product;
            let is_matrix = |height: u8, width: u8| {
                Product::SIDES.contains(&height)
                    && Product::SIDES.contains(&width)
                    && u32::from(height) * u32::from(width) >= size
            };
            u32::from(product.subgroup_size) == size
                && is_matrix(rows, depth)
                && is_matrix(depth, columns)
                && is_matrix(rows, columns)
        }
        _ => true,
    };
    fits && SUBGROUP_SIZES.contains(&size)
}

/// Whether a value of type `ty` is what `size` bytes of memory hold.
fn has_size(ty: Ty, size: u8) -> bool {
    matches!(
        (ty, size),
        (Ty::Word, 1 | 2 | 4) | (Ty::Bool, 4) | (Ty::Long, 8)
    )
}

/// Whether the access moves one value of type `ty`. Local memory holds only whole words.
fn moves_value(access: Access, ty: Ty) -> bool {
    has_size(ty, access.size) && (access.space != Space::Local || access.size >= 4)
}

/// Whether the access moves two to four words. Those of local memory are not neighbours.
fn moves_run(access: Access) -> bool {
    matches!(access.size, 8 | 12 | 16) && access.space != Space::Local
}

fn is_well_typed(function: &Function, inst: &Inst) -> bool {
    use Ty::{Bool, Long, Void, Word};
    let types: SmallVec<[Ty; 8]> = inst.args.iter().map(|&arg| function[arg].ty).collect();
    let all_words = |types: &[Ty]| types.iter().all(|&ty| ty == Word);
    let yields_parts = |has_arity: bool| has_arity && all_words(&types) && inst.ty == Void;
    match (inst.kind, &types[..]) {
        (Kind::Op(op), _) => {
            let signature = op.signature(function.is_wide(&inst.args));
            types[..] == signature.operands[..signature.arity()] && inst.ty == signature.result
        }
        (Kind::Load(access), [Word, Word, Word]) if inst.ty == Void => moves_run(access),
        (Kind::Load(access), [Word, Word, Word]) => moves_value(access, inst.ty),
        (Kind::Store(access), &[Word, Word, Word, value]) => {
            moves_value(access, value) && inst.ty == Void
        }
        (Kind::Store(access), [Word, Word, Word, run @ ..]) => {
            let fills_run = all_words(run) && run.len() * 4 == usize::from(access.size);
            moves_run(access) && fills_run && inst.ty == Void
        }
        (Kind::Atomic(atomic), &[Word, Word, operand, comparator]) => {
            let result = atomic.op.signature(inst.ty == Long).result;
            [operand, comparator, result] == [inst.ty; 3]
                && has_size(inst.ty, atomic.size)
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
        | (Kind::Declare(_) | Kind::Barrier(_), []) => inst.ty == Void,
        (Kind::Call(Call::Probe(probe)), _) => probe.fits(&types, inst.ty),
        (Kind::Call(Call::Clock), _) => yields_parts(types.is_empty()),
        (Kind::Call(Call::Ray(op)), _) => yields_parts(types.len() == op.operands()),
        (Kind::Call(Call::Image(call)), _) => yields_parts(call.takes(types.len())),
        (Kind::Call(Call::Product(product)), _) => {
            let components: u32 = product.deals().iter().map(|deal| deal.length()).sum();
            yields_parts(types.len() == components as usize)
        }
        _ => false,
    }
}
