//! The parts of an item: members, elements, ranges and swizzles.

use hornito_compiler::lower::{Layout, Shape};

use super::{ELEMENTS, Frame, Item, Part, RANGE, Result};
use crate::value::{Object, Value, type_name};

#[derive(Clone, Copy)]
pub(super) enum Selector<'t> {
    Member(&'t str),
    Index(u32),
}

/// The components that `x`, `zy` or `rgb` name.
pub(super) fn swizzle(name: &str) -> Option<Vec<u32>> {
    let positions = |set: &str| name.chars().map(|it| Some(set.find(it)? as u32)).collect();
    let sets = ["xyzw", "rgba", "stpq"];
    let found = sets.into_iter().find_map(positions);
    found.filter(|_| (1..=4).contains(&name.len()))
}

fn component(name: &str) -> Option<u32> {
    swizzle(name).filter(|all| all.len() == 1)?.pop()
}

/// A part of what has been computed, and so has no place.
fn part_of_value(value: Value, selector: Selector<'_>) -> Result<Value> {
    let (part, what) = match (value, selector) {
        (absence @ (Value::Undefined | Value::Outside), _) => return Ok(absence),
        (Value::Sequence { elements, .. }, Selector::Index(index)) => (
            elements.into_iter().nth(index as usize),
            format!("element {index}"),
        ),
        (Value::Sequence { elements, .. }, Selector::Member(name)) => (
            component(name).and_then(|at| elements.into_iter().nth(at as usize)),
            format!("member `{name}`"),
        ),
        (Value::Struct(members), Selector::Member(name)) => (
            (members.into_iter())
                .find(|member| member.name.as_deref() == Some(name))
                .map(|member| member.value),
            format!("member `{name}`"),
        ),
        _ => (None, "parts".into()),
    };
    part.ok_or_else(|| format!("That value has no {what}."))
}

impl Frame<'_> {
    /// A member, or else a swizzle.
    pub(super) fn member(&self, item: Item, name: &str) -> Result<Item> {
        let member = self.select(item.clone(), Selector::Member(name));
        let is_vector = match &item {
            Item::Value(value) => matches!(value, Value::Sequence { .. }),
            Item::Parts(parts) => parts.iter().all(|part| part.path[0].1.is_none()),
            Item::Place(_) => member.is_err(),
        };
        if !is_vector || swizzle(name).is_none_or(|all| all.len() == 1) {
            return member;
        }
        let element = |at| self.select(item.clone(), Selector::Member(&name[at..=at]));
        match (0..name.len()).map(element).collect::<Result<Vec<_>>>() {
            Ok(elements) => Ok(Item::Value(Value::Sequence {
                elements: elements.into_iter().map(|it| self.value(it)).collect(),
                more: 0,
            })),
            Err(_) => member,
        }
    }

    /// What is indexed in place of a pointer, or of a block that only holds an array.
    pub(super) fn array(&self, place: &Object) -> std::result::Result<Object, Value> {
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

    pub(super) fn range(&self, item: &Item, start: u32, end: u32) -> Result<Item> {
        let length = end
            .checked_sub(start)
            .ok_or("The range ends before it starts.")?;
        let place = match item {
            Item::Place(place) => place,
            Item::Value(Value::Sequence { elements, .. }) => {
                let elements = elements.get(start as usize..end as usize);
                return Ok(Item::Value(Value::Sequence {
                    elements: elements.ok_or("There are no such elements.")?.into(),
                    more: 0,
                }));
            }
            _ => return Ok(Item::Value(Value::Undefined)),
        };
        let array = match self.array(place) {
            Ok(array) => array,
            Err(absence) => return Ok(Item::Value(absence)),
        };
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
    pub(super) fn select(&self, item: Item, selector: Selector<'_>) -> Result<Item> {
        let place = match (item, &selector) {
            (Item::Value(value), _) => return part_of_value(value, selector).map(Item::Value),
            (Item::Parts(parts), _) => {
                let is_chosen = |(index, name): &(u32, Option<String>)| match (&selector, name) {
                    (Selector::Index(wanted), _) => wanted == index,
                    (Selector::Member(wanted), Some(name)) => wanted == name,
                    (Selector::Member(wanted), None) => component(wanted) == Some(*index),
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
                    _ => component(name).filter(|index| indices.contains(index)),
                };
                (index.or(name.parse().ok()), format!("member `{name}`"))
            }
        };
        let part = index.and_then(|index| self.reader.part(&place, index));
        part.map(Item::Place)
            .ok_or_else(|| format!("The type {} has no {what}.", type_name(outline, ty, 0)))
    }
}
