//! Replaces indexing into a small local array or vector by selects, so that it can become values.

use hornito_ir::{Builder, Function, Kind, Ty, Uniformity, Value, build};

use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};

/// The largest variable, in bytes, for which a select for each word is always cheaper than memory.
const TINY: u32 = 16;
/// The same if its indices mostly vary, which would take an access for each lane.
const SMALL: u32 = 64;
/// The most accesses to such a variable that may become selects.
const MOST_ACCESSES: u32 = 32;

/// How a variable is accessed at offsets that are not constant.
#[derive(Clone, Copy, Default)]
struct Indexing {
    varying: u32,
    uniform: u32,
    has_other_types: bool,
}

/// Returns whether it changed anything.
pub(super) fn run(function: &mut Function) -> bool {
    let size = |key: usize| function.context.locals[key].size;
    let is_indexed = |value: Value| {
        function[value]
            .args
            .get(1)
            .is_some_and(|&at| function.constant(at).is_none())
    };
    let accesses = function
        .body()
        .filter_map(|value| Some((value, local_key(function, value)?)));
    let accesses: Vec<_> = accesses
        .filter(|&(value, key)| size(key) <= SMALL && is_indexed(value))
        .collect();
    // Uniformity only guides the choice, so it need not be exact at the exits of loops.
    let uniformity = accesses
        .iter()
        .any(|&(_, key)| size(key) > TINY)
        .then(|| Uniformity::new(function, None));
    let mut variables = vec![Indexing::default(); function.context.locals.len()];
    for &(value, key) in &accesses {
        let args = &function[value].args;
        let variable = &mut variables[key];
        if uniformity
            .as_ref()
            .is_some_and(|known| known.is_varying(args[1]))
        {
            variable.varying += 1;
        } else {
            variable.uniform += 1;
        }
        variable.has_other_types |= function[args.get(3).copied().unwrap_or(value)].ty != Ty::Word;
    }
    let mut sizes = vec![None; function.value_count()];
    for (value, key) in accesses {
        let Indexing {
            varying,
            uniform,
            has_other_types,
        } = variables[key];
        let pays = size(key) <= TINY || varying >= uniform && varying + uniform <= MOST_ACCESSES;
        sizes[value.index()] = (pays && !has_other_types).then(|| size(key));
    }
    if sizes.iter().all(Option::is_none) {
        return false;
    }
    rewrite(function, &[], |b, old: Value, inst| {
        let (Some(size), Kind::Load(access) | Kind::Store(access)) =
            (sizes[old.index()], inst.kind)
        else {
            return copy(b, old, inst);
        };
        let key = inst.args[0];
        let offset = inst.args[1];
        let zero = b.word(0);
        let places: Vec<Value> = (0..size).step_by(4).map(|at| b.word(at)).collect();
        let words = places
            .iter()
            .map(|&at| b.emit(Kind::Load(access), Ty::Word, &[key, at, zero]))
            .collect();
        let Some(&stored) = inst.args.get(3) else {
            return pick(b, offset, size, words);
        };
        places.into_iter().zip(words).fold(zero, |_, (at, word)| {
            let word = build!(b, Select(IEqual(offset, at), stored, word));
            b.emit(inst.kind, Ty::Void, &[key, at, zero, word])
        })
    });
    true
}

/// The word at `offset`, or zero beyond `size`. Each bit of the offset halves the candidates.
fn pick(b: &mut Builder, offset: Value, size: u32, mut words: Vec<Value>) -> Value {
    let mut bit = 4;
    while words.len() > 1 {
        let is_first = build!(b, IEqual(And(offset, { b.word(bit) }), 0));
        words = words
            .chunks(2)
            .map(|pair| build!(b, Select(is_first, { pair[0] }, { pair[pair.len() - 1] })))
            .collect();
        bit *= 2;
    }
    let word = words.pop().unwrap_or_else(|| b.word(0));
    build!(b, Select(ULess(offset, { b.word(size) }), word, 0))
}
