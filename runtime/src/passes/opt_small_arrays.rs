//! Replaces indexing into a very small local array or vector by selects, so that it can become values.

use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};
use crate::ir::{Function, Kind, Ty, Value, build};

/// The largest variable, in bytes, for which a select for each word is cheaper than memory.
const SIZE: u32 = 16;

/// Returns whether it changed anything.
pub(super) fn run(function: &mut Function) -> bool {
    let mut sizes = vec![None; function.value_count()];
    for value in function.body() {
        let inst = &function[value];
        let is_indexed = inst.args.get(1).is_some_and(|&offset| function.constant(offset).is_none());
        let is_word = function[inst.args.get(3).copied().unwrap_or(value)].ty == Ty::Word;
        let size = local_key(function, value).map(|key| function.context.locals[key].size);
        sizes[value.index()] = size.filter(|&size| size <= SIZE && is_indexed && is_word);
    }
    if sizes.iter().all(Option::is_none) {
        return false;
    }
    rewrite(function, &[], |b, old: Value, inst| {
        let (Some(size), Kind::Load(access) | Kind::Store(access)) = (sizes[old.index()], inst.kind) else {
            return copy(b, old, inst);
        };
        let (key, offset, zero) = (inst.args[0], inst.args[1], b.word(0));
        (0..size).step_by(4).fold(zero, |found, at| {
            let at = b.word(at);
            let (is_here, word) =
                (build!(b, IEqual(offset, at)), b.emit(Kind::Load(access), Ty::Word, &[key, at, zero]));
            let Some(&stored) = inst.args.get(3) else { return build!(b, Select(is_here, word, found)) };
            let word = build!(b, Select(is_here, stored, word));
            b.emit(inst.kind, Ty::Void, &[key, at, zero, word])
        })
    });
    true
}
