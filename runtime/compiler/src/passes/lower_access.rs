//! Leaves only loads and stores of words and narrower: a long is two words, and a boolean is 0 or
//! 1.

use hornito_ir::{Access, Builder, Function, Inst, Kind, Ty, Value, build};

use super::rewrite::{copy, rewrite};

pub(super) fn run(function: &mut Function) {
    if function.body().any(|value| {
        matches!(
            accessed_type(function, &function[value]),
            Some(Ty::Bool | Ty::Long)
        )
    }) {
        rewrite(function, &[], lower);
    }
}

fn accessed_type(function: &Function, inst: &Inst) -> Option<Ty> {
    match inst.kind {
        Kind::Load(_) => Some(inst.ty),
        Kind::Store(_) => Some(function[inst.args[3]].ty),
        _ => None,
    }
}

fn lower(b: &mut Builder, old: Value, inst: &Inst) -> Value {
    let ty = accessed_type(&b.function, inst);
    let (Kind::Load(access) | Kind::Store(access), Some(Ty::Bool | Ty::Long)) = (inst.kind, ty)
    else {
        return copy(b, old, inst);
    };
    let access = Access { size: 4, ..access };
    let [key, offset, base] = [0, 1, 2].map(|at| inst.args[at]);
    let load = |b: &mut Builder, offset| b.emit(Kind::Load(access), Ty::Word, &[key, offset, base]);
    let store = |b: &mut Builder, offset, word| {
        b.emit(Kind::Store(access), Ty::Void, &[key, offset, base, word])
    };
    match (inst.args.get(3), ty) {
        (None, Some(Ty::Bool)) => build!(b, INotEqual({ load(b, offset) }, 0)),
        (None, _) => {
            let next = build!(b, IAdd(offset, 4));
            build!(b, Pack({ load(b, offset) }, { load(b, next) }))
        }
        (Some(&value), Some(Ty::Bool)) => {
            let word = build!(b, Select(value, 1, 0));
            store(b, offset, word)
        }
        (Some(&value), _) => {
            let next = build!(b, IAdd(offset, 4));
            let low = build!(b, Low(value));
            let high = build!(b, High(value));
            store(b, offset, low);
            store(b, next, high)
        }
    }
}
