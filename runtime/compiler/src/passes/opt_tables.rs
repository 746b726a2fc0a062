//! Turns local arrays that only ever receive the same constants into tables that all invocations
//! share.
//!
//! To index a constant array, compilers copy the whole of it into a variable first, every time.

use hornito_ir::{Function, Kind, Space};

use super::opt_promote::local_key;

/// A table has at most so many bytes for each store, so that making it costs no more than the code
/// that it replaces.
const BYTES_PER_STORE: u32 = 32;

/// The bytes that have been stored in a variable.
type Contents = Vec<Option<u8>>;

/// For each local variable, whether it can become a table.
pub fn table_variables(function: &Function) -> Vec<bool> {
    find_tables(function).iter().map(Option::is_some).collect()
}

/// For each local variable that can become a table, its contents.
fn find_tables(function: &Function) -> Vec<Option<Contents>> {
    let stores = function
        .body()
        .filter_map(|value| match function[value].kind {
            Kind::Store(access) => Some((value, access, local_key(function, value)?)),
            _ => None,
        });
    let stores: Vec<_> = stores.collect();
    let mut counts = vec![0; function.context.locals.len()];
    for &(.., key) in &stores {
        counts[key] += 1;
    }
    // The bytes stored so far in each variable, until a store disqualifies it.
    let is_dense = function
        .context
        .locals
        .iter()
        .zip(counts)
        .map(|(variable, count)| variable.size / BYTES_PER_STORE < count);
    let mut candidates: Vec<Option<Contents>> =
        is_dense.map(|is_dense| is_dense.then(Vec::new)).collect();
    for (value, access, key) in stores {
        let args = &function[value].args;
        candidates[key] = candidates[key].take().and_then(|mut bytes| {
            bytes.resize(function.context.locals[key].size as usize, None);
            let offset = function.constant(args[1])? as usize;
            let bits = function.constant(args[3])?;
            let targets = bytes.get_mut(offset..offset + usize::from(access.size))?;
            let agrees = targets
                .iter_mut()
                .zip(bits.to_le_bytes())
                .all(|(old, new)| *old.get_or_insert(new) == new);
            agrees.then_some(bytes)
        });
    }
    candidates
        .into_iter()
        .map(|bytes| bytes.filter(|bytes| !bytes.is_empty()))
        .collect()
}

/// Returns whether it made any table.
pub(super) fn run(function: &mut Function) -> bool {
    let mut is_table = vec![false; function.context.locals.len()];
    for (key, bytes) in find_tables(function).into_iter().enumerate() {
        if let Some(bytes) = bytes {
            function.context.locals[key].contents =
                Some(bytes.into_iter().map(Option::unwrap_or_default).collect());
            is_table[key] = true;
        }
    }
    let mut accesses = vec![false; function.value_count()];
    for value in function.body().collect::<Vec<_>>() {
        accesses[value.index()] = local_key(function, value).is_some_and(|key| is_table[key]);
        if let (true, Kind::Load(access)) = (accesses[value.index()], &mut function[value].kind) {
            access.space = Space::Table;
        }
    }
    function.retain(|value, inst| !accesses[value.index()] || matches!(inst.kind, Kind::Load(_)));
    is_table.contains(&true)
}
