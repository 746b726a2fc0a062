//! Finds the stores that put back into a buffer what was loaded from the same place, untouched.
//!
//! A compiler does that with each member of an `inout` argument that the function leaves alone. It
//! is no defect if the member was never written.
//!
//! Such a load gets a number, its tag, which travels with the value through local variables.
//! Computing with the value takes the tag away. The pass runs while phis and arguments are still
//! variables, so there is nothing else to follow.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};
use hornito_ir::{
    Access, Builder, Function, Inst, Kind, Op, Rule, Space, Ty, Value, Variable, build,
};

const UNTAGGED: u32 = 0;

struct Tagger {
    /// For each store that may write back, the latest load from its place. Both are values of the
    /// old function.
    loads: FxHashMap<Value, Value>,
    tagged_loads: FxHashSet<Value>,
    /// The values of the old function that are more than copied.
    computed_with: FxHashSet<Value>,
    /// The tags of the new function's values.
    tags: FxHashMap<Value, Value>,
    /// For each local variable that has held a tagged value, the key of the variable with its tags.
    tag_variables: FxHashMap<usize, u32>,
}

pub(super) fn run(function: &mut Function) {
    let loads = loads_of_stores(function);
    if loads.is_empty() {
        return;
    }
    let mut tagger = Tagger {
        tagged_loads: loads.values().copied().collect(),
        loads,
        computed_with: computed_with(function),
        tags: FxHashMap::default(),
        tag_variables: FxHashMap::default(),
    };
    rewrite(function, &[], |b, old, inst| tagger.copy(b, old, inst));
}

/// A boolean lies in a buffer as a word. If `inst` converts between the two, its operand.
fn converted(function: &Function, inst: &Inst) -> Option<Value> {
    let is = |value, constant| function.constant(value) == Some(constant);
    match (inst.kind, &inst.args[..]) {
        (Kind::Op(Op::INotEqual), &[word, zero]) if is(zero, 0) => Some(word),
        (Kind::Op(Op::Select), &[condition, one, zero]) if is(one, 1) && is(zero, 0) => {
            Some(condition)
        }
        _ => None,
    }
}

fn loads_of_stores(function: &Function) -> FxHashMap<Value, Value> {
    let mut latest = FxHashMap::default();
    let mut loads = FxHashMap::default();
    for value in function.body() {
        let inst = &function[value];
        let (Kind::Load(access) | Kind::Store(access)) = inst.kind else {
            continue;
        };
        if !matches!(access.space, Space::Storage | Space::Address) {
            continue;
        }
        let place = (access.space, access.size, &inst.args[..3]);
        let Some(&stored) = inst.args.get(3) else {
            latest.insert(place, value);
            continue;
        };
        let may_be_copy = matches!(function[stored].kind, Kind::Load(_))
            || converted(function, &function[stored]).is_some();
        loads.extend(
            latest
                .get(&place)
                .filter(|_| may_be_copy)
                .map(|&load| (value, load)),
        );
    }
    loads
}

fn computed_with(function: &Function) -> FxHashSet<Value> {
    let mut values: FxHashSet<Value> = function
        .blocks
        .iter()
        .filter_map(|block| block.exit.condition())
        .collect();
    // Users come first, so that it is known whether a conversion's result is computed with.
    for &value in function
        .blocks
        .iter()
        .rev()
        .flat_map(|block| block.body.iter().rev())
    {
        let inst = &function[value];
        match (inst.kind, converted(function, inst)) {
            (_, Some(_)) if !values.contains(&value) => {}
            (Kind::Store(_), _) => values.extend(&inst.args[..3]),
            _ => values.extend(&inst.args),
        }
    }
    values
}

fn tag_of_load(b: &mut Builder, load: Value) -> Value {
    b.word(load.index() as u32 + 1)
}

impl Tagger {
    fn copy(&mut self, b: &mut Builder, old: Value, inst: &Inst) -> Value {
        if let Some(&load) = self.loads.get(&old)
            && let Some(&tag) = self.tags.get(&inst.args[3])
        {
            let is_untouched = build!(b, IEqual(tag, { tag_of_load(b, load) }));
            b.check(Rule::WrittenBack, is_untouched, &[]);
        }
        let value = copy(b, old, inst);
        let is_touched = self.computed_with.contains(&old);
        let tag = match inst.kind {
            Kind::Load(Access {
                space: Space::Local,
                ..
            }) => self.load_tag(b, value, is_touched),
            Kind::Load(_) => self
                .tagged_loads
                .contains(&old)
                .then(|| tag_of_load(b, old)),
            Kind::Store(_) => {
                self.store_tag(b, value);
                None
            }
            _ => converted(&b.function, inst).and_then(|operand| self.tags.get(&operand).copied()),
        };
        if let Some(tag) = tag.filter(|_| !is_touched) {
            self.tags.insert(value, tag);
        }
        value
    }

    /// A value that is computed with loses its tag in the variable too: it may have decided that it
    /// stays there.
    fn load_tag(&self, b: &mut Builder, load: Value, is_touched: bool) -> Option<Value> {
        let key = *self.tag_variables.get(&local_key(&b.function, load)?)?;
        let untagged = is_touched.then(|| b.word(UNTAGGED));
        Some(access_tag(b, load, key, untagged))
    }

    fn store_tag(&mut self, b: &mut Builder, store: Value) {
        let Some(variable) = local_key(&b.function, store) else {
            return;
        };
        let tag = self.tags.get(&b.function[store].args[3]).copied();
        if tag.is_some() {
            self.tag_variables.entry(variable).or_insert_with(|| {
                let locals = &mut b.function.context.locals;
                // Variables with one id share their place, and no module has ids as large as this
                // one.
                let Variable { id, size, .. } = locals[variable];
                locals.push(Variable {
                    id: !id,
                    size,
                    is_shadow: true,
                    ..Variable::default()
                });
                locals.len() as u32 - 1
            });
        }
        if let Some(&key) = self.tag_variables.get(&variable) {
            let tag = tag.unwrap_or_else(|| b.word(UNTAGGED));
            access_tag(b, store, key, Some(tag));
        }
    }
}

/// Loads or stores the word of variable `key` that lies where `access` has its own.
fn access_tag(b: &mut Builder, access: Value, key: u32, stored: Option<Value>) -> Value {
    let place = [
        b.word(key),
        b.function[access].args[1],
        b.function[access].args[2],
    ];
    let word = Access::new(Space::Local, 4);
    match stored {
        Some(tag) => b.emit(
            Kind::Store(word),
            Ty::Void,
            &[place[0], place[1], place[2], tag],
        ),
        None => b.emit(Kind::Load(word), Ty::Word, &place),
    }
}
