//! Evaluates what a user types to name a value.
//!
//! ```text
//! condition  = expression [relation expression] {"&&" condition}
//! relation   = "==" | "!=" | "<" | "<=" | ">" | ">="
//! expression = ["*"] (number | name | "%" id) {selector}
//! selector   = "." member | "[" expression [".." expression] "]"
//! ```

use std::cmp::Ordering;

use hornito_compiler::lower::{Layout, Shape};
use hornito_runtime::observe::{MemoryName, Outline, Scalar, Step};
use hornito_spirv::{Assignment, Home, Id, Op, Path, Symbol};
use rspirv::spirv::StorageClass;
use rustc_hash::FxHashSet;

use crate::value::{Computed, Member, Object, Reader, State, Store, Value, type_name};

/// The most elements that are shown of an array, and of a range that is asked for.
const ELEMENTS: u32 = 64;
const RANGE: u32 = 1 << 16;
/// The deepest nesting of indices.
const DEPTH: u32 = 16;

/// One function of one invocation, in which names have a meaning. An error is a sentence for the
/// user.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    reader: Reader<'a>,
    step: &'a Step,
}

type Result<T> = std::result::Result<T, String>;

/// What a part of an expression stands for.
enum Item {
    Place(Object),
    Value(Value),
    /// A variable of which only parts have been assigned.
    Parts(Vec<Part>),
}

/// A part of a variable, and the members and indices that lead to it.
struct Part {
    path: Path,
    place: Object,
}

enum Selector<'t> {
    Member(&'t str),
    Index(u32),
}

impl<'a> Frame<'a> {
    /// The frame of an invocation that is at `step`.
    pub fn new(outline: &'a Outline, step: &'a Step, state: &'a dyn State) -> Self {
        Self {
            reader: Reader { outline, state },
            step,
        }
    }

    /// The value of an expression.
    pub fn evaluate(&self, text: &str) -> Result<Value> {
        Ok(self.value(self.whole(text)?))
    }

    /// The name of an expression's type.
    pub fn type_of(&self, text: &str) -> Result<String> {
        let outline = self.reader.outline;
        let definition = outline
            .id(text.trim())
            .and_then(|id| outline.module.definition(id).ok());
        match (
            definition.filter(|it| it.result_type != 0),
            self.whole(text)?,
        ) {
            (Some(definition), _) => Ok(type_name(outline, definition.result_type, 0)),
            (_, Item::Place(place)) => Ok(type_name(outline, place.placed.ty, 0)),
            _ => Err(format!("`{}` has no type here.", text.trim())),
        }
    }

    /// Where an expression lies in memory, or where it points if it is a pointer.
    pub fn address(&self, text: &str) -> Result<(MemoryName, u32)> {
        match self.follow(self.whole(text)?) {
            Item::Place(Object {
                store: Store::Memory(region),
                offset,
                ..
            }) => Ok((region, offset)),
            _ => Err(format!("`{}` is not in memory here.", text.trim())),
        }
    }

    /// Whether a condition holds. None holds of an undefined value.
    pub fn holds(&self, mut text: &str) -> Result<bool> {
        use Ordering::{Equal, Greater, Less};
        const RELATIONS: [(&str, &[Option<Ordering>]); 6] = [
            ("==", &[Some(Equal)]),
            ("!=", &[Some(Less), Some(Greater), None]),
            ("<=", &[Some(Less), Some(Equal)]),
            (">=", &[Some(Greater), Some(Equal)]),
            ("<", &[Some(Less)]),
            (">", &[Some(Greater)]),
        ];
        let mut holds = true;
        loop {
            let left = self.scalar(&mut text, DEPTH)?;
            holds &= match RELATIONS.iter().find(|(sign, _)| eat(&mut text, sign)) {
                Some((_, outcomes)) => left
                    .zip(self.scalar(&mut text, DEPTH)?)
                    .is_some_and(|(x, y)| outcomes.contains(&x.compare(y))),
                None => left.is_some_and(|it| it.bits() != 0),
            };
            if !eat(&mut text, "&&") {
                return finished(text).map(|()| holds);
            }
        }
    }

    /// The variables in scope with their values: the function's own, or else the global ones.
    pub fn variables(&self, are_local: bool) -> Vec<(String, Value)> {
        let outline = self.reader.outline;
        let mut seen = FxHashSet::default();
        let is_listed = |&(symbol, is_in_scope): &(&Symbol, bool)| match symbol.home {
            Home::Member(..) => false,
            Home::Id(id) if !are_local && !outline.lowered.constants.contains_key(&id) => false,
            // glslang makes a variable of that name for each argument of each call.
            _ => is_in_scope && symbol.function.is_some() == are_local && symbol.name != "param",
        };
        let symbols = self
            .symbols()
            .into_iter()
            .filter(is_listed)
            .filter(|(symbol, _)| seen.insert(&symbol.name));
        let mut variables: Vec<_> = symbols
            .map(|(symbol, _)| (symbol.name.clone(), self.value(self.symbol(symbol))))
            .collect();
        variables.sort_by(|(a, _), (b, _)| a.cmp(b));
        variables
    }

    /// The value of an id, in full. For a wave's function it is what that has returned.
    pub fn result(&self, id: u32) -> Value {
        match self.id(id) {
            Item::Place(place) => self.reader.value(&place, RANGE),
            item => self.value(item),
        }
    }

    fn symbols(&self) -> Vec<(&'a Symbol, bool)> {
        let outline = self.reader.outline;
        outline
            .symbols()
            .at(&outline.module, self.step.function, self.step.instruction)
    }

    /// Evaluates an expression that must take up all of `text`.
    fn whole(&self, mut text: &str) -> Result<Item> {
        let item = self.expression(&mut text, DEPTH)?;
        finished(text).map(|()| item)
    }

    fn value(&self, item: Item) -> Value {
        match item {
            Item::Place(place) => self.reader.value(&place, ELEMENTS),
            Item::Value(value) => value,
            Item::Parts(parts) => {
                let label = |(index, name): &(u32, Option<String>)| {
                    name.as_ref()
                        .map_or_else(|| format!("[{index}]"), |name| format!(".{name}"))
                };
                let name = |path: &[_]| {
                    path.iter()
                        .map(label)
                        .collect::<String>()
                        .trim_start_matches('.')
                        .to_owned()
                };
                Value::Struct(
                    parts
                        .iter()
                        .map(|part| Member {
                            name: Some(name(&part.path)),
                            value: self.reader.value(&part.place, ELEMENTS),
                        })
                        .collect(),
                )
            }
        }
    }

    /// Gives `None` for a value that is undefined or out of bounds.
    fn scalar(&self, text: &mut &str, depth: u32) -> Result<Option<Scalar>> {
        let start = *text;
        match self.value(self.expression(text, depth)?) {
            Value::Scalar(scalar) => Ok(Some(scalar)),
            Value::Undefined | Value::Outside => Ok(None),
            _ => Err(format!(
                "`{}` is not a scalar.",
                start[..start.len() - text.len()].trim()
            )),
        }
    }

    fn index(&self, text: &mut &str, depth: u32) -> Result<u32> {
        let index = self.scalar(
            text,
            depth
                .checked_sub(1)
                .ok_or("The indices are nested too deeply.")?,
        )?;
        let index = index
            .ok_or("An index is undefined.")?
            .integer()
            .and_then(|it| it.try_into().ok());
        Ok(index.ok_or("An index must be an integer from 0 to 4294967295.")?)
    }

    fn expression(&self, text: &mut &str, depth: u32) -> Result<Item> {
        let is_followed = eat(text, "*");
        let mut item = self.primary(text)?;
        loop {
            item = if !text.trim_start().starts_with("..") && eat(text, ".") {
                self.select(item, Selector::Member(word(text)))?
            } else if eat(text, "[") {
                let start = self.index(text, depth)?;
                let end = eat(text, "..")
                    .then(|| self.index(text, depth))
                    .transpose()?;
                if !eat(text, "]") {
                    return Err("A `]` is missing.".into());
                }
                match end {
                    Some(end) => self.range(&item, start, end)?,
                    None => self.select(item, Selector::Index(start))?,
                }
            } else {
                return Ok(if is_followed { self.follow(item) } else { item });
            };
        }
    }

    /// Takes a `%id`, a number or a name off the front of `text`.
    fn primary(&self, text: &mut &str) -> Result<Item> {
        if eat(text, "%") {
            let name = format!("%{}", word(text));
            let id = self.reader.outline.id(&name);
            return Ok(self.id(id.ok_or_else(|| format!("Invalid result ID '{name}'."))?));
        }
        *text = text.trim_start();
        let name = if text.starts_with(|it: char| it == '-' || it.is_ascii_digit()) {
            let end = text
                .find(|it: char| !it.is_ascii_alphanumeric() && !"+-.".contains(it))
                .unwrap_or(text.len());
            let (number, rest) = text.split_at(text[..end].find("..").unwrap_or(end));
            *text = rest;
            number
        } else {
            word(text)
        };
        // Some compilers put the type's or the function's name before a variable's.
        let symbols = self.symbols();
        let is_tail = |symbol: &Symbol| symbol.name.rsplit(['.', ':']).next() == Some(name);
        let symbol = symbols
            .iter()
            .find(|(symbol, _)| symbol.name == name)
            .or_else(|| symbols.iter().find(|(symbol, _)| is_tail(symbol)));
        match (symbol, Scalar::parse(name)) {
            _ if name.is_empty() => Err(format!(
                "Expected a name, a %id or a number before `{text}`."
            )),
            (Some((symbol, _)), _) => Ok(self.symbol(symbol)),
            (_, Some(scalar)) => Ok(Item::Value(Value::Scalar(scalar))),
            _ => Err(format!(
                "Invalid result ID or variable '{name}': `info locals` and `info globals` list \
                 names."
            )),
        }
    }

    fn id(&self, id: Id) -> Item {
        let Reader { outline, state } = self.reader;
        let Ok(definition) = outline.module.definition(id) else {
            return Item::Value(Value::Undefined);
        };
        let words = outline
            .lowered
            .constants
            .get(&id)
            .cloned()
            .or_else(|| Some(state.result(id)?.words));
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
    fn follow(&self, item: Item) -> Item {
        let Item::Place(place) = &item else {
            return item;
        };
        self.reader
            .target(place)
            .map_or_else(Item::Value, Item::Place)
    }

    fn symbol(&self, symbol: &Symbol) -> Item {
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
        for (Computed { words, .. }, Assignment { ty, path, .. }) in done {
            // An assignment replaces the parts within it, and changes the part that it lies in.
            parts.retain(|part| !part.path.starts_with(path));
            let Some(outer) = parts.iter_mut().find(|part| path.starts_with(&part.path)) else {
                parts.push(Part {
                    path: path.clone(),
                    place: Object::of(words.into(), *ty),
                });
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
                slots.zip(words).for_each(|(slot, word)| *slot = word);
            }
        }
        parts.sort_by(|a, b| a.path.cmp(&b.path));
        self.gathered(parts)
    }

    /// The variable that `parts` make up.
    fn gathered(&self, mut parts: Vec<Part>) -> Item {
        match parts.pop_if(|part| part.path.is_empty()) {
            Some(whole) => self.variable(Item::Place(whole.place)),
            None if parts.is_empty() => Item::Value(Value::Undefined),
            None => Item::Parts(parts),
        }
    }

    /// What is indexed in place of a pointer, or of a block that only holds an array.
    fn array(&self, place: &Object) -> std::result::Result<Object, Value> {
        let mut place = self.reader.target(place)?;
        while let Shape::Struct(members) = self.reader.shape(&place)
            && members.len() == 1
            && (place.placed.layout == Layout::Declared || self.reader.is_wrapper(&place))
            && let Some(inner) = self
                .reader
                .part(&place, 0)
                .filter(|inner| self.reader.length(inner) > 0)
        {
            place = inner;
        }
        Ok(place)
    }

    fn range(&self, item: &Item, start: u32, end: u32) -> Result<Item> {
        let Item::Place(place) = item else {
            return Ok(Item::Value(Value::Undefined));
        };
        let array = match self.array(place) {
            Ok(array) => array,
            Err(absence) => return Ok(Item::Value(absence)),
        };
        let length = end
            .checked_sub(start)
            .ok_or("The range ends before it starts.")?;
        let element = |index| {
            Some(
                self.reader
                    .value(&self.reader.part(&array, index)?, ELEMENTS),
            )
        };
        let elements: Option<_> = (start..start + length.min(RANGE)).map(element).collect();
        Ok(Item::Value(Value::Sequence {
            elements: elements.ok_or("There are no such elements.")?,
            more: length.saturating_sub(RANGE),
        }))
    }

    /// A member or an element of an item.
    fn select(&self, item: Item, selector: Selector<'_>) -> Result<Item> {
        let component = |name: &str| {
            ["xyzw", "rgba"]
                .iter()
                .find_map(|set| set.find(name))
                .filter(|_| name.len() == 1)
        };
        let place = match (item, &selector) {
            (Item::Value(absence @ (Value::Undefined | Value::Outside)), _) => Err(absence),
            (Item::Value(_), _) => return Err("That value has no parts.".into()),
            (Item::Parts(parts), _) => {
                let is_chosen = |(index, name): &(u32, Option<String>)| match (&selector, name) {
                    (Selector::Index(wanted), _) => wanted == index,
                    (Selector::Member(wanted), Some(name)) => wanted == name,
                    (Selector::Member(wanted), None) => component(wanted) == Some(*index as usize),
                };
                let chosen = parts.into_iter().filter(|part| is_chosen(&part.path[0]));
                return Ok(self.gathered(
                    chosen
                        .map(|Part { path, place }| Part {
                            path: path[1..].to_vec(),
                            place,
                        })
                        .collect(),
                ));
            }
            (Item::Place(place), Selector::Index(_)) => self.array(&place),
            (Item::Place(place), Selector::Member(_)) => self.reader.target(&place).map(|place| {
                self.reader
                    .part(&place, 0)
                    .filter(|_| self.reader.is_wrapper(&place))
                    .unwrap_or(place)
            }),
        };
        let place = match place {
            Ok(place) => place,
            Err(absence) => return Ok(Item::Value(absence)),
        };
        let outline = self.reader.outline;
        let ty = place.placed.ty;
        let (index, what) = match selector {
            Selector::Index(index) => (Some(index), format!("element {index}")),
            Selector::Member(name) => {
                let mut indices = 0..self.reader.length(&place).min(RANGE);
                let index = match self.reader.shape(&place) {
                    Shape::Struct(_) => indices.find(|&at| {
                        outline
                            .module
                            .member_name(ty, at)
                            .is_some_and(|it| it == name)
                    }),
                    _ => component(name)
                        .map(|index| index as u32)
                        .filter(|index| indices.contains(index)),
                };
                (index.or(name.parse().ok()), format!("member `{name}`"))
            }
        };
        let part = index.and_then(|index| self.reader.part(&place, index));
        part.map(Item::Place)
            .ok_or_else(|| format!("The type {} has no {what}.", type_name(outline, ty, 0)))
    }
}

/// Takes `token` off the front of `text`, if it is there.
fn eat(text: &mut &str, token: &str) -> bool {
    text.trim_start()
        .strip_prefix(token)
        .map(|rest| *text = rest)
        .is_some()
}

fn word<'t>(text: &mut &'t str) -> &'t str {
    let is_end = |it: char| it.is_whitespace() || ".[]*%=!<>&,()+-/".contains(it);
    let (word, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
    *text = rest;
    word
}

fn finished(rest: &str) -> Result<()> {
    if rest.trim().is_empty() {
        Ok(())
    } else {
        Err(format!("Cannot make sense of `{}`.", rest.trim()))
    }
}
