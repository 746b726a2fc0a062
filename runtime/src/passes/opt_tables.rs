//! Turns local arrays that only ever receive the same constants into tables that all invocations share.
//!
//! To index a constant array, compilers copy the whole of it into a variable first, every time.

use super::opt_promote::local_key;
use crate::ir::{Function, Kind, Space};

/// Returns whether it made any table.
pub(super) fn run(function: &mut Function) -> bool {
    // The bytes stored so far in each variable, until a store disqualifies it.
    let mut candidates: Vec<Option<Vec<Option<u8>>>> = vec![Some(Vec::new()); function.context.locals.len()];
    for value in function.body() {
        let (Kind::Store(access), Some(key)) = (function[value].kind, local_key(function, value)) else { continue };
        let args = &function[value].args;
        candidates[key] = candidates[key].take().and_then(|mut bytes| {
            bytes.resize(function.context.locals[key].size as usize, None);
            let (offset, bits) = (function.constant(args[1])? as usize, function.constant(args[3])?);
            let targets = bytes.get_mut(offset..offset + usize::from(access.size))?;
            let agrees = targets.iter_mut().zip(bits.to_le_bytes()).all(|(old, new)| *old.get_or_insert(new) == new);
            agrees.then_some(bytes)
        });
    }
    let mut is_table = vec![false; candidates.len()];
    for (key, bytes) in candidates.into_iter().enumerate() {
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            function.context.locals[key].contents = Some(bytes.into_iter().map(Option::unwrap_or_default).collect());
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
