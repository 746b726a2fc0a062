//! What names and ids stand for in a frame.

use std::borrow::Cow;

use hornito_compiler::lower::Shape;
use hornito_runtime::observe::{Outline, Scalar, Step};
use hornito_spirv::{Assignment, Home, Id, Op, Symbol};
use rspirv::spirv::{BuiltIn, StorageClass};

use super::{Frame, Item, Part, Result, ids};
use crate::value::{Computed, Object, Reader, Store, Value, type_name};

/// The symbols that can be named at a step, each with whether it is in scope.
pub(super) type InScope<'a> = [(&'a Symbol, bool)];

pub(super) fn symbols_at<'a>(outline: &'a Outline, step: &Step) -> Vec<(&'a Symbol, bool)> {
    outline
        .symbols()
        .at(&outline.module, step.function, step.instruction)
}

pub(super) fn lookup<'a>(symbols: &InScope<'a>, name: &str) -> Option<&'a Symbol> {
    // Some compilers put the type's or the function's name before a variable's.
    let is_tail = |symbol: &&Symbol| symbol.name.rsplit(['.', ':']).next() == Some(name);
    let all = || symbols.iter().map(|&(symbol, _)| symbol);
    all()
        .find(|symbol| symbol.name == name)
        .or_else(|| all().find(is_tail))
}

impl<'a> Frame<'a> {
    pub(super) fn symbols(&self) -> Cow<'a, InScope<'a>> {
        self.known_symbols.map_or_else(
            || symbols_at(self.reader.outline, self.step).into(),
            Cow::Borrowed,
        )
    }

    /// A variable, or else a built-in id, `true`, `false`, `inf` or `nan`.
    pub(super) fn name(&self, name: &str) -> Result<Item> {
        if let Some(symbol) = lookup(&self.symbols(), name) {
            return Ok(self.symbol(symbol));
        }
        let built_in = ids::named(name).map(|id| self.built_in(id));
        let value = built_in.or_else(|| Scalar::parse(name).map(Value::Scalar));
        value.map(Item::Value).ok_or_else(|| {
            format!(
                "Invalid result ID or variable '{name}': `info locals` and `info globals` list \
                 names."
            )
        })
    }

    pub(super) fn built_in(&self, id: BuiltIn) -> Value {
        let seat = self.reader.state.seat();
        seat.map_or(Value::Undefined, |it| {
            ids::value(id, self.reader.outline, it)
        })
    }

    pub(super) fn id(&self, id: Id) -> Item {
        let Reader { outline, state } = self.reader;
        let Ok(definition) = outline.module.definition(id) else {
            return Item::Value(Value::Undefined);
        };
        let words = outline
            .lowered
            .constants
            .get(&id)
            .cloned()
            .or_else(|| Some(state.result(id)?.words.into()));
        let Some(words) = words else {
            return Item::Value(match definition.op {
                Op::Function => Value::Other(format!("function {}", outline.function_name(id))),
                Op::Variable if outline.module.is_global(definition) => {
                    Value::Other("<not used>".into())
                }
                op if format!("{op:?}").starts_with("Type") => {
                    Value::Other(type_name(outline, id, 0))
                }
                _ if definition.result_type == 0 || outline.module.is_global(definition) => {
                    Value::Other(
                        outline
                            .disassemble(definition.number)
                            .splitn(3, ' ')
                            .skip(2)
                            .collect(),
                    )
                }
                _ => Value::Undefined,
            });
        };
        let target_matrix = outline.lowered.matrices.get(&id).copied();
        Item::Place(Object {
            target_matrix,
            ..Object::of(words.into(), definition.result_type)
        })
    }

    /// What an item points to, or the item itself if it is no pointer.
    pub(super) fn follow(&self, item: Item) -> Item {
        let Item::Place(place) = &item else {
            return item;
        };
        self.reader
            .target(place)
            .map_or_else(Item::Value, Item::Place)
    }

    pub(super) fn symbol(&self, symbol: &Symbol) -> Item {
        match &symbol.home {
            &Home::Id(id) => self.variable(self.id(id)),
            &Home::Member(id, member) => match self.follow(self.id(id)) {
                Item::Place(block) => self
                    .reader
                    .part(&block, member)
                    .map_or(Item::Value(Value::Undefined), Item::Place),
                other => other,
            },
            Home::Assignments(assignments) => self.assigned(assignments),
        }
    }

    /// In the source, a logical pointer is the variable that it points to.
    fn variable(&self, item: Item) -> Item {
        let is_address = |shape: &Shape| {
            matches!(
                shape,
                Shape::Pointer {
                    class: StorageClass::PhysicalStorageBuffer,
                    ..
                }
            )
        };
        if matches!(&item, Item::Place(place) if is_address(self.reader.shape(place))) {
            item
        } else {
            self.follow(item)
        }
    }

    /// Plays a variable's `DebugValue`s in the order in which they last ran.
    fn assigned(&self, assignments: &[Assignment]) -> Item {
        let mut done: Vec<_> = assignments
            .iter()
            .filter_map(|assignment| Some((self.reader.state.result(assignment.id)?, assignment)))
            .collect();
        done.sort_by_key(|(computed, _)| computed.time);
        let mut parts: Vec<Part> = Vec::new();
        for (Computed { words, .. }, Assignment { id, ty, path }) in done {
            // An assignment replaces the parts within it, and changes the part that it lies in.
            parts.retain(|part| !part.path.starts_with(path));
            let Some(outer) = parts.iter_mut().find(|part| path.starts_with(&part.path)) else {
                if !self.assigns_nothing(*id) {
                    parts.push(Part {
                        path: path.clone(),
                        place: Object::of(words.into(), *ty),
                    });
                }
                continue;
            };
            let inner = path[outer.path.len()..]
                .iter()
                .try_fold(outer.place.clone(), |place, (index, _)| {
                    self.reader.part(&place, *index)
                });
            if let (Some(inner), Store::Words(all)) = (inner, &mut outer.place.store) {
                let slots = std::rc::Rc::make_mut(all)
                    .iter_mut()
                    .skip(inner.offset as usize / 4);
                slots.zip(words).for_each(|(slot, &word)| *slot = word);
            }
        }
        parts.sort_by(|a, b| a.path.cmp(&b.path));
        self.gathered(parts)
    }

    /// Whether a `DebugValue` names an `OpUndef`, as Slang's do for what it has optimised away.
    fn assigns_nothing(&self, id: Id) -> bool {
        let module = &self.reader.outline.module;
        let value = module
            .definition(id)
            .ok()
            .and_then(|it| module.debug_value(it));
        value.is_some_and(|value| module.definition(value).is_ok_and(|it| it.op == Op::Undef))
    }

    /// The variable that `parts` make up.
    pub(super) fn gathered(&self, mut parts: Vec<Part>) -> Item {
        match parts.pop_if(|part| part.path.is_empty()) {
            Some(whole) => self.variable(Item::Place(whole.place)),
            None if parts.is_empty() => Item::Value(Value::Undefined),
            None => Item::Parts(parts),
        }
    }
}
