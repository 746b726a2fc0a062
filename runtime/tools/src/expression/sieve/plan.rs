//! Settles the names and types of a condition, by asking one invocation's frame.
//!
//! Each function gives `None` for what it does not cover, and for any error. The frame then has the
//! last word.

use hornito_compiler::lower::Shape;
use hornito_spirv::scalar::ScalarType;
use hornito_spirv::{Home, Id, Op};

use super::term::{Form, Index, Place, Pointer, Source, Term};
use crate::expression::arithmetic::{Side, Unary, is_integer};
use crate::expression::names::lookup;
use crate::expression::select::{Selector, swizzle};
use crate::expression::syntax::{Junction, Node};
use crate::expression::{Frame, Item, ids};
use crate::value::{Object, Store, Value};

/// The most components of a vector.
const COMPONENTS: u32 = 4;
/// The most terms in a plan. A scalar is copied for each component that it meets.
const TERMS: usize = 4096;

/// An object, less what its indices add.
#[derive(Clone)]
struct Spot {
    object: Object,
    /// The ids that hold it, if it is not in memory.
    results: Vec<Id>,
    indices: Vec<Index>,
    pointer: Option<Pointer>,
}

impl Term {
    fn converted(self, ty: ScalarType) -> Self {
        let conversion = Unary::Convert(ty);
        let form = match self.form {
            _ if self.ty == ty => return self,
            Form::Constant(bits) => Form::Constant(conversion.apply(self.ty, bits)),
            _ => Form::Unary(conversion, self.into()),
        };
        Self { ty, form }
    }

    fn side(&self, node: &Node) -> Side {
        let literal = match self.form {
            Form::Constant(bits) if node.is_abstract() => Some(bits),
            _ => None,
        };
        Side {
            ty: self.ty,
            literal,
        }
    }

    fn count(&self) -> usize {
        1 + match &self.form {
            Form::Constant(_) | Form::BuiltIn(..) => 0,
            Form::Read(place, _) => place.indices.iter().map(|it| it.term.count()).sum(),
            Form::Unary(_, operand) => operand.count(),
            Form::Binary(_, _, sides) | Form::Logic(_, sides) => {
                sides.iter().map(Self::count).sum()
            }
            Form::Reduce(_, sides) => sides.iter().map(Self::count).sum(),
        }
    }
}

fn truth(form: Form) -> Term {
    Term {
        ty: ScalarType::Bool,
        form,
    }
}

fn reduce(junction: Junction, terms: Vec<Term>) -> Term {
    let sides = terms.into_iter().map(|it| it.converted(ScalarType::Bool));
    truth(Form::Reduce(junction, sides.collect()))
}

fn only(terms: Vec<Term>) -> Option<Term> {
    <[Term; 1]>::try_from(terms).ok().map(|[only]| only)
}

/// A vector must have several components, since one term stands for a scalar.
fn constants(value: &Value) -> Option<Vec<Term>> {
    match value {
        Value::Scalar(scalar) => Some(vec![Term {
            ty: scalar.ty(),
            form: Form::Constant(scalar.bits()),
        }]),
        Value::Sequence { elements, more: 0 } if elements.len() > 1 => {
            elements.iter().map(|it| only(constants(it)?)).collect()
        }
        _ => None,
    }
}

impl Frame<'_> {
    /// The term that says whether a condition holds.
    pub(super) fn plan(&self, node: &Node) -> Option<Term> {
        let terms = self.terms(node)?;
        match node.junction() {
            Some(junction) if terms.len() > 1 => Some(reduce(junction, terms)),
            _ => Some(only(terms)?.converted(ScalarType::Bool)),
        }
    }

    /// A term for each component.
    fn terms(&self, node: &Node) -> Option<Vec<Term>> {
        let built_in = |id| {
            let each = |axis| Term {
                ty: ids::TYPE,
                form: Form::BuiltIn(id, axis),
            };
            (0..ids::components(id)).map(each).collect()
        };
        let terms = match node {
            _ if self.is_constant(node) => constants(&self.value_of(node).ok()?)?,
            _ if node.is_abstract() => return None,
            &Node::BuiltIn(id) => built_in(id),
            Node::Name(name) if lookup(&self.symbols(), name).is_none() => {
                built_in(ids::named(name)?)
            }
            Node::Unary(operator, operand) => {
                let each = |term: Term| {
                    let ty = operator.result(term.ty).ok()?;
                    let form = Form::Unary(*operator, term.into());
                    Some(Term { ty, form })
                };
                let operands = match operator {
                    Unary::Not if operand.junction().is_some() => vec![self.plan(operand)?],
                    _ => self.terms(operand)?,
                };
                operands.into_iter().map(each).collect::<Option<_>>()?
            }
            Node::Binary(operator, sides) => {
                let [lefts, rights] = [self.terms(&sides[0])?, self.terms(&sides[1])?];
                let length = lefts.len().max(rights.len());
                let fits = |terms: &[Term]| [1, length].contains(&terms.len());
                (fits(&lefts) && fits(&rights)).then_some(())?;
                let each = |(a, b): (&Term, &Term)| {
                    let types = operator.signature(a.side(&sides[0]), b.side(&sides[1]));
                    let types = types.ok()?;
                    let a = a.clone().converted(types.left);
                    let b = b.clone().converted(types.right);
                    Some(Term {
                        ty: types.result,
                        form: Form::Binary(*operator, types, [a, b].into()),
                    })
                };
                let pairs = lefts.iter().cycle().zip(rights.iter().cycle());
                pairs.take(length).map(each).collect::<Option<_>>()?
            }
            Node::Logic(junction, sides) => {
                let sides = [self.plan(&sides[0])?, self.plan(&sides[1])?];
                vec![truth(Form::Logic(*junction, sides.into()))]
            }
            Node::Reduce(junction, operand) => vec![reduce(*junction, self.terms(operand)?)],
            _ => match self.spot(node) {
                Some(spot) => self.reads(&spot)?,
                None => self.picked(node)?,
            },
        };
        (terms.iter().map(Term::count).sum::<usize>() <= TERMS).then_some(terms)
    }

    /// Some components of a built-in id, or of a variable's vector.
    fn picked(&self, node: &Node) -> Option<Vec<Term>> {
        let Node::Member(whole, name) = node else {
            return None;
        };
        let positions = swizzle(name)?;
        // A component of anything else would hide an error in its neighbours.
        let is_plain = |it: &Term| matches!(it.form, Form::Read(..) | Form::BuiltIn(..));
        let all = self.terms(whole).filter(|all| all.len() > 1)?;
        all.iter().all(is_plain).then_some(())?;
        let each = |at: u32| all.get(at as usize).cloned();
        positions.into_iter().map(each).collect()
    }

    /// Whether a node has one value for all invocations at all times.
    fn is_constant(&self, node: &Node) -> bool {
        let outline = self.reader.outline;
        let is_constant = |id: Id| {
            let definition = outline.module.definition(id);
            outline.lowered.constants.contains_key(&id)
                && definition.is_ok_and(|it| outline.lowered.types.pointer(it.result_type).is_err())
        };
        match node {
            Node::BuiltIn(_) => false,
            Node::Id(name) => outline.id(name).is_some_and(is_constant),
            Node::Name(name) => match lookup(&self.symbols(), name).map(|it| &it.home) {
                Some(&Home::Id(id)) => is_constant(id),
                Some(_) => false,
                None => ids::named(name).is_none(),
            },
            _ => node.children().iter().all(|it| self.is_constant(it)),
        }
    }

    /// The reads of a scalar, or of each component of a vector.
    fn reads(&self, spot: &Spot) -> Option<Vec<Term>> {
        let read = |object: &Object| {
            let Shape::Scalar(number) = self.reader.shape(object) else {
                return None;
            };
            let source = match object.store {
                Store::Memory(region) => Source::Memory(region),
                Store::Words(_) if spot.results.is_empty() => return None,
                Store::Words(_) => Source::Results(spot.results.clone()),
            };
            let place = Place {
                source,
                offset: object.offset,
                indices: spot.indices.clone(),
                pointer: spot.pointer.clone(),
            };
            Some(Term {
                ty: ScalarType::of(&self.reader.outline.module, object.placed.ty)?,
                form: Form::Read(place.into(), number.bytes()),
            })
        };
        let mut object = spot.object.clone();
        if self.reader.is_wrapper(&object) {
            object = self.reader.part(&object, 0)?;
        }
        match *self.reader.shape(&object) {
            Shape::Sequence { length, .. } if (2..=COMPONENTS).contains(&length) => (0..length)
                .map(|at| read(&self.reader.part(&object, at)?))
                .collect(),
            _ => Some(vec![read(&object)?]),
        }
    }

    fn spot(&self, node: &Node) -> Option<Spot> {
        let select = |spot: Spot, selector| match self.select(Item::Place(spot.object), selector) {
            Ok(Item::Place(object)) => Some(Spot { object, ..spot }),
            _ => None,
        };
        let spot = match node {
            Node::Id(name) => self.root(self.reader.outline.id(name)?, self.item(node).ok()?)?,
            Node::Name(name) => match &lookup(&self.symbols(), name)?.home {
                &(Home::Id(id) | Home::Member(id, _)) => self.root(id, self.item(node).ok()?)?,
                Home::Assignments(all) => {
                    let ty = all.first()?.ty;
                    let are_whole = all.iter().all(|it| it.path.is_empty() && it.ty == ty);
                    are_whole.then(|| Spot {
                        object: Object::of([].into(), ty),
                        results: all.iter().map(|it| it.id).collect(),
                        indices: Vec::new(),
                        pointer: None,
                    })?
                }
            },
            Node::Member(whole, name) => select(self.spot(whole)?, Selector::Member(name))?,
            Node::Index(parts) if self.is_constant(&parts[1]) => {
                let index = self.index(&parts[1]).ok()??;
                select(self.spot(&parts[0])?, Selector::Index(index))?
            }
            Node::Index(parts) => {
                let term = only(self.terms(&parts[1])?).filter(|it| is_integer(it.ty))?;
                self.indexed(self.spot(&parts[0])?, term)?
            }
            _ => return None,
        };
        // Each invocation's pointer may lead somewhere else.
        let is_pointer = matches!(self.reader.shape(&spot.object), Shape::Pointer { .. });
        (!is_pointer).then_some(spot)
    }

    /// `item` is what this frame has found through `id`.
    fn root(&self, id: Id, item: Item) -> Option<Spot> {
        let Item::Place(object) = item else {
            return None;
        };
        let outline = self.reader.outline;
        let is_constant = outline.lowered.constants.contains_key(&id);
        let is_fixed = is_constant || outline.module.definition(id).ok()?.op == Op::Variable;
        let pointer = match object.store {
            Store::Memory(_) if !is_fixed => Some(Pointer {
                id,
                words: self.reader.state.result(id)?.words.into(),
            }),
            _ => None,
        };
        Some(Spot {
            object,
            results: if is_constant { Vec::new() } else { vec![id] },
            indices: Vec::new(),
            pointer,
        })
    }

    fn indexed(&self, mut spot: Spot, term: Term) -> Option<Spot> {
        let array = self.array(&spot.object).ok()?;
        let [first, second] = [self.reader.part(&array, 0)?, self.reader.part(&array, 1)?];
        let is_array = matches!(self.reader.shape(&array), Shape::Sequence { .. });
        let is_one_region = match (&first.store, &second.store) {
            (Store::Memory(first), Store::Memory(second)) => first == second,
            _ => false,
        };
        (is_array && is_one_region).then_some(())?;
        let stride = second.offset - first.offset;
        spot.indices.push(Index { term, stride });
        spot.object = first;
        Some(spot)
    }
}
