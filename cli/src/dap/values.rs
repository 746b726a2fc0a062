//! Values as a tree that is read a level and a page at a time.
//!
//! A part is read through the expression that names it, such as `target.dst[64..128]`. So the tree
//! always agrees with what the user gets by typing that, and a large buffer costs what is shown.

use std::ops::Range;

use hornito_runtime::observe::Notation;
use hornito_tools::{Frame, Member, Value};

/// The most characters of the line that sums up a composite.
const SUMMARY: usize = 120;

/// A value, with the means to read its parts.
#[derive(Clone)]
pub(super) struct Node {
    pub name: String,
    /// It may lack the later elements of a long array.
    pub value: Value,
    pub type_name: Option<String>,
    /// What names the value, if anything does.
    pub expression: Option<String>,
}

impl Node {
    /// A value that no expression names.
    pub fn fixed(name: impl Into<String>, value: Value) -> Self {
        Self {
            name: name.into(),
            value,
            type_name: None,
            expression: None,
        }
    }

    pub fn evaluate(frame: Frame<'_>, name: &str, expression: &str) -> Result<Self, String> {
        Ok(Self {
            name: name.into(),
            value: frame.evaluate(expression)?,
            type_name: frame.type_of(expression).ok(),
            expression: Some(expression.into()),
        })
    }

    /// A variable that the frame has listed. Its name may mean another here, or may start with its
    /// function's.
    pub fn variable(frame: Frame<'_>, name: String, value: Value) -> Self {
        let tail = name.rsplit(['.', ':']).next().unwrap_or_default();
        let text = value.show(Notation::Hexadecimal);
        let named = Self::evaluate(frame, &name, tail).ok();
        named
            .filter(|node| node.value.show(Notation::Hexadecimal) == text)
            .unwrap_or_else(|| Self::fixed(name, value))
    }

    /// The value on one line of moderate length.
    pub fn summary(&self, notation: Notation) -> String {
        let text = self.value.show(notation);
        match text.char_indices().nth(SUMMARY) {
            Some((end, _)) if self.has_parts() => {
                let end = text[..end].rfind(", ").unwrap_or(end);
                format!("{}, ...}}", &text[..end])
            }
            _ => text,
        }
    }

    /// The number of its elements, if it has any that can be read.
    pub fn length(&self) -> Option<u32> {
        let Value::Sequence { elements, more } = &self.value else {
            return None;
        };
        let readable = self.expression.as_ref().map_or(0, |_| *more);
        Some(elements.len() as u32 + readable)
    }

    fn is_pointer(&self) -> bool {
        let has_pointer_type = self.type_name.as_ref().is_some_and(|it| it.ends_with('*'));
        has_pointer_type && matches!(self.value, Value::Other(_))
    }

    pub fn has_parts(&self) -> bool {
        matches!(self.value, Value::Sequence { .. } | Value::Struct(_))
    }

    pub fn is_expandable(&self) -> bool {
        self.has_parts() || self.is_pointer()
    }

    /// The expression for a part, which `selector` picks.
    fn select(&self, selector: &str) -> Option<String> {
        let whole = self.expression.as_ref()?;
        let is_plain = |it: char| it.is_alphanumeric() || "_.[]".contains(it);
        Some(if whole.trim_start_matches('%').chars().all(is_plain) {
            format!("{whole}{selector}")
        } else {
            format!("({whole}){selector}")
        })
    }

    /// Its members, or what it points to.
    pub fn members(&self, frame: Frame<'_>) -> Vec<Self> {
        let member = |(index, Member { name, value }): (usize, &Member)| {
            let name = name.clone().unwrap_or_else(|| index.to_string());
            // Where only parts of a variable have been assigned, an index stands as a name.
            let dot = if name.starts_with('[') { "" } else { "." };
            self.select(&format!("{dot}{name}"))
                .and_then(|expression| Self::evaluate(frame, &name, &expression).ok())
                .unwrap_or_else(|| Self::fixed(name, value.clone()))
        };
        match (&self.value, self.select("")) {
            (Value::Struct(members), _) => members.iter().enumerate().map(member).collect(),
            (_, Some(pointer)) if self.is_pointer() => {
                Vec::from_iter(Self::evaluate(frame, "*", &format!("*{pointer}")))
            }
            _ => Vec::new(),
        }
    }

    /// Some of its elements.
    pub fn elements(&self, frame: Frame<'_>, indices: Range<u32>) -> Vec<Self> {
        let Range { start, end } = indices;
        let Value::Sequence { elements: held, .. } = &self.value else {
            return Vec::new();
        };
        let page = self.select(&format!("[{start}..{end}]"));
        // A range, such as `a[4..8]`, may have elements that no expression names.
        let first = self.select(&format!("[{start}]"));
        let first = first.and_then(|first| Self::evaluate(frame, "", &first).ok());
        let values = match page.map(|page| frame.evaluate(&page)) {
            Some(Ok(Value::Sequence { elements, .. })) if first.is_some() => elements,
            _ => held.iter().skip(start as usize).cloned().collect(),
        };
        let element = |(index, value)| Self {
            name: format!("[{index}]"),
            value,
            type_name: first.as_ref().and_then(|first| first.type_name.clone()),
            expression: first
                .as_ref()
                .and_then(|_| self.select(&format!("[{index}]"))),
        };
        indices.zip(values).map(element).collect()
    }
}
