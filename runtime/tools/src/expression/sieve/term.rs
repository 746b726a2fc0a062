//! A scalar expression whose names and types are settled, and its value for many invocations.

use hornito_runtime::observe::{MemoryName, Outline};
use hornito_spirv::Id;
use hornito_spirv::scalar::ScalarType;
use rspirv::spirv::BuiltIn;

use crate::expression::arithmetic::{Binary, Signature, Unary, convert};
use crate::expression::ids;
use crate::expression::syntax::Junction;
use crate::value::State;

/// The bits of each invocation's value, or `None` where that is undefined.
type Column = Vec<Option<u64>>;

#[derive(Clone)]
pub(in crate::expression) struct Term {
    pub ty: ScalarType,
    pub form: Form,
}

#[derive(Clone)]
pub(in crate::expression) enum Form {
    Constant(u64),
    /// A component of a built-in id.
    BuiltIn(BuiltIn, usize),
    /// So many bytes of a place.
    Read(Box<Place>, u8),
    Unary(Unary, Box<Term>),
    /// The operands have the types of the signature.
    Binary(Binary, Signature, Box<[Term; 2]>),
    /// The right side is not evaluated where the left settles the whole.
    Logic(Junction, Box<[Term; 2]>),
    /// All sides are evaluated.
    Reduce(Junction, Vec<Term>),
}

#[derive(Clone)]
pub(in crate::expression) struct Place {
    pub source: Source,
    pub offset: u32,
    /// Each adds its value times its stride to the offset.
    pub indices: Vec<Index>,
    /// The pointer that the place was found through, unless it is always the same.
    pub pointer: Option<Pointer>,
}

#[derive(Clone)]
pub(in crate::expression) enum Source {
    Memory(MemoryName),
    /// The words of whichever of these ids has got its value last.
    Results(Vec<Id>),
}

#[derive(Clone)]
pub(in crate::expression) struct Index {
    pub term: Term,
    pub stride: u32,
}

#[derive(Clone)]
pub(in crate::expression) struct Pointer {
    pub id: Id,
    pub words: Vec<u32>,
}

impl Term {
    /// Gives `None` if any invocation has an error, or has a pointer that was not foreseen.
    pub fn column<S: State>(
        &self,
        outline: &Outline,
        invocations: &[usize],
        seen_by: &impl Fn(usize) -> S,
    ) -> Option<Column> {
        let of = |term: &Self| term.column(outline, invocations, seen_by);
        let truth = |bits: Option<u64>| bits.map(|it| it != 0);
        match &self.form {
            &Form::Constant(bits) => Some(vec![Some(bits); invocations.len()]),
            &Form::BuiltIn(id, axis) => {
                let each = |&invocation: &usize| {
                    let seat = seen_by(invocation).seat()?;
                    Some(ids::component(id, axis, outline, seat).into())
                };
                Some(invocations.iter().map(each).collect())
            }
            Form::Read(place, size) => {
                let mut column = place.read(*size, outline, invocations, seen_by)?;
                for bits in column.iter_mut().flatten() {
                    *bits = convert(*bits, ScalarType::Unsigned(8), self.bit_pattern());
                }
                Some(column)
            }
            Form::Unary(operator, operand) => {
                let mut column = of(operand)?;
                for bits in column.iter_mut().flatten() {
                    *bits = operator.apply(operand.ty, *bits);
                }
                Some(column)
            }
            Form::Binary(operator, types, sides) => {
                let mut column = of(&sides[0])?;
                for (left, right) in column.iter_mut().zip(of(&sides[1])?) {
                    *left = match left.zip(right) {
                        Some((a, b)) => Some(operator.apply(*types, a, b).ok()?),
                        None => None,
                    };
                }
                Some(column)
            }
            Form::Logic(junction, sides) => {
                let mut column = of(&sides[0])?;
                let is_open = |bits: Option<u64>| truth(bits) != Some(junction.decisive());
                let open: Vec<_> = std::iter::zip(invocations, &column)
                    .filter_map(|(&invocation, &bits)| is_open(bits).then_some(invocation))
                    .collect();
                if !open.is_empty() {
                    let rights = sides[1].column(outline, &open, seen_by)?;
                    for (left, right) in column.iter_mut().filter(|it| is_open(**it)).zip(rights) {
                        *left = junction.join(truth(*left), truth(right)).map(u64::from);
                    }
                }
                Some(column)
            }
            Form::Reduce(junction, sides) => {
                let mut column = vec![Some((!junction.decisive()).into()); invocations.len()];
                for side in sides {
                    for (left, right) in column.iter_mut().zip(of(side)?) {
                        *left = junction.join(truth(*left), truth(right)).map(u64::from);
                    }
                }
                Some(column)
            }
        }
    }

    /// The type to which words are cut to become its bits.
    fn bit_pattern(&self) -> ScalarType {
        match self.ty {
            ScalarType::Bool => ScalarType::Bool,
            ty => ScalarType::Unsigned(ty.size()),
        }
    }
}

impl Place {
    fn read<S: State>(
        &self,
        size: u8,
        outline: &Outline,
        invocations: &[usize],
        seen_by: &impl Fn(usize) -> S,
    ) -> Option<Column> {
        if let Some(Pointer { id, words }) = &self.pointer {
            let is_foreseen = |&it: &usize| {
                seen_by(it)
                    .result(*id)
                    .is_some_and(|it| it.words == &words[..])
            };
            invocations.iter().all(is_foreseen).then_some(())?;
        }
        let mut column = vec![Some(u64::from(self.offset)); invocations.len()];
        for Index { term, stride } in &self.indices {
            let indices = term.column(outline, invocations, seen_by)?;
            for (offset, index) in column.iter_mut().zip(indices) {
                let index = index.and_then(|bits| term.ty.integer(bits));
                let index = index.map(u32::try_from).transpose().ok()?;
                let distance = index.map(|it| u64::from(it) * u64::from(*stride));
                *offset = offset.zip(distance).map(|(a, b)| a.saturating_add(b));
            }
        }
        let cells = column.iter_mut().zip(invocations);
        match &self.source {
            &Source::Memory(region) => {
                let length = seen_by(*invocations.first()?).size(region);
                for (cell, &invocation) in cells {
                    *cell = cell
                        .filter(|offset| offset.saturating_add(size.into()) <= length)
                        .and_then(|at| seen_by(invocation).read(region, at as u32, size));
                }
            }
            Source::Results(ids) => {
                let first = self.offset as usize / 4;
                let words = first..first + usize::from(size.div_ceil(4));
                for (cell, &invocation) in cells {
                    let state = seen_by(invocation);
                    let results = ids.iter().filter_map(|&id| state.result(id));
                    *cell = results
                        .max_by_key(|it| it.time)
                        .and_then(|it| it.words.get(words.clone()))
                        .map(crate::value::number_of);
                }
            }
        }
        Some(column)
    }
}
