//! Evaluates what a user types to name or to compute a value.
//!
//! | Module | Job |
//! |---|---|
//! | `syntax`, `literal` | From text to a tree. |
//! | `names`, `ids`, `select` | Variables, ids and their parts. |
//! | `arithmetic`, `operators` | Operators, on scalars and on values. |
//! | `needs`, `sieve` | Conditions, for a shader that runs with nothing recorded. |

mod arithmetic;
mod ids;
mod literal;
mod names;
mod needs;
mod operators;
mod select;
mod sieve;
mod syntax;

use hornito_runtime::observe::{MemoryName, Outline, Step};
use hornito_spirv::{Home, Path, Symbol};
use rustc_hash::FxHashSet;

use self::arithmetic::Unary;
use self::names::InScope;
pub use self::needs::Needs;
use self::operators::Operand;
use self::select::Selector;
pub use self::sieve::Sieve;
pub use self::syntax::Expression;
use self::syntax::Node;
use crate::value::{Member, Object, Reader, State, Store, Value, type_name};

/// The most elements that are shown of an array, and of a range that is asked for.
const ELEMENTS: u32 = 64;
const RANGE: u32 = 1 << 16;

/// One function of one invocation, in which names have a meaning. An error is a sentence for the
/// user.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    reader: Reader<'a>,
    step: &'a Step,
    /// The step's symbols, if they have been looked up already.
    known_symbols: Option<&'a InScope<'a>>,
}

type Result<T> = std::result::Result<T, String>;

/// What a part of an expression stands for.
#[derive(Clone)]
enum Item {
    Place(Object),
    Value(Value),
    /// A variable of which only parts have been assigned.
    Parts(Vec<Part>),
}

/// A part of a variable, and the members and indices that lead to it.
#[derive(Clone)]
struct Part {
    path: Path,
    place: Object,
}

impl<'a> Frame<'a> {
    /// The frame of an invocation that is at `step`.
    pub fn new(outline: &'a Outline, step: &'a Step, state: &'a dyn State) -> Self {
        Self {
            reader: Reader { outline, state },
            step,
            known_symbols: None,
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
            (_, item) => computed_type(&self.value(item))
                .ok_or_else(|| format!("`{}` has no type here.", text.trim())),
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

    /// Whether a condition holds, or `None` if it is undefined.
    pub fn test(&self, condition: &Expression) -> Result<Option<bool>> {
        self.truth(&condition.0)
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
            .into_owned()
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

    fn whole(&self, text: &str) -> Result<Item> {
        self.item(&Expression::parse(text)?.0)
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

    fn item(&self, node: &Node) -> Result<Item> {
        let undefined = Item::Value(Value::Undefined);
        let value = match node {
            Node::Literal(literal) => Value::Scalar(literal.scalar),
            Node::Name(name) => return self.name(name),
            Node::Id(name) => {
                let id = self.reader.outline.id(name);
                return Ok(self.id(id.ok_or_else(|| format!("Invalid result ID '{name}'."))?));
            }
            &Node::BuiltIn(id) => self.built_in(id),
            Node::Member(whole, name) => return self.member(self.item(whole)?, name),
            Node::Index(parts) => {
                let whole = self.item(&parts[0])?;
                let select = |index| self.select(whole, Selector::Index(index));
                return self.index(&parts[1])?.map_or(Ok(undefined), select);
            }
            Node::Range(parts) => {
                let whole = self.item(&parts[0])?;
                let bounds = self.index(&parts[1])?.zip(self.index(&parts[2])?);
                return bounds.map_or(Ok(undefined), |(start, end)| self.range(&whole, start, end));
            }
            Node::Follow(pointer) => return Ok(self.follow(self.item(pointer)?)),
            Node::Choice(parts) => {
                let choose = |holds| self.item(&parts[if holds { 1 } else { 2 }]);
                return self.truth(&parts[0])?.map_or(Ok(undefined), choose);
            }
            _ => self.computed(node)?,
        };
        Ok(Item::Value(value))
    }

    /// The result of an operator or a function.
    fn computed(&self, node: &Node) -> Result<Value> {
        let operand = |node: &Node| -> Result<Operand> {
            Ok(Operand {
                value: self.value_of(node)?,
                is_abstract: node.is_abstract(),
            })
        };
        match node {
            Node::Unary(Unary::Not, comparison) if comparison.junction().is_some() => {
                Ok(operators::of_truth(self.truth(comparison)?.map(|it| !it)))
            }
            Node::Unary(operator, operand) => operators::unary(*operator, &self.value_of(operand)?),
            Node::Binary(operator, sides) => {
                operators::binary(*operator, &operand(&sides[0])?, &operand(&sides[1])?)
            }
            Node::Logic(junction, sides) => {
                let mut truth = self.truth(&sides[0])?;
                if truth != Some(junction.decisive()) {
                    truth = junction.join(truth, self.truth(&sides[1])?);
                }
                Ok(operators::of_truth(truth))
            }
            Node::Reduce(junction, operand) => {
                operators::truth(&self.value_of(operand)?, Some(*junction)).map(operators::of_truth)
            }
            Node::Vector(ty, length, arguments) => {
                let values = arguments.iter().map(|it| self.value_of(it));
                operators::vector(*ty, *length, &values.collect::<Result<Vec<_>>>()?)
            }
            _ => self.value_of(node),
        }
    }

    fn value_of(&self, node: &Node) -> Result<Value> {
        Ok(self.value(self.item(node)?))
    }

    fn truth(&self, node: &Node) -> Result<Option<bool>> {
        operators::truth(&self.value_of(node)?, node.junction())
    }

    /// Gives `None` for one that is undefined.
    fn index(&self, node: &Node) -> Result<Option<u32>> {
        let index = match self.value_of(node)? {
            Value::Undefined | Value::Outside => return Ok(None),
            Value::Scalar(scalar) => scalar.integer().and_then(|it| it.try_into().ok()),
            _ => None,
        };
        let problem = "An index must be an integer from 0 to 4294967295.";
        index.map(Some).ok_or_else(|| problem.into())
    }
}

/// The name of the type of a scalar or a vector that an operator has given.
fn computed_type(value: &Value) -> Option<String> {
    let scalar = |value: &Value| match value {
        Value::Scalar(scalar) => Some(arithmetic::name(scalar.ty())),
        _ => None,
    };
    match value {
        Value::Sequence { elements, more } => {
            let element = elements.iter().find_map(scalar)?;
            Some(match elements.len() + *more as usize {
                length @ 2..=4 => format!("{element}v{length}"),
                length => format!("{element}[{length}]"),
            })
        }
        _ => scalar(value),
    }
}
