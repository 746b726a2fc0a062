//! What a condition depends on, so that a shader can run with nothing else being watched.

use hornito_compiler::lower::Shape;
use hornito_runtime::observe::{Outline, Selection, Step};
use hornito_spirv::{Decoration, Home, Id, Op};
use rspirv::spirv::{BuiltIn, StorageClass};
use rustc_hash::FxHashSet;

use super::ids;
use super::names::{InScope, lookup, symbols_at};
use super::syntax::{Expression, Junction, Node};
use crate::value::type_name;

/// What must be seen of a workgroup in order to test some conditions.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub events: Selection,
    /// They read device memory that the shader may be writing.
    pub reads_buffers: bool,
}

impl Needs {
    /// Adds what `condition` reads at `step`.
    pub fn add(&mut self, condition: &Expression, outline: &Outline, step: &Step) {
        self.add_node(&condition.0, outline, &symbols_at(outline, step));
    }

    fn add_node(&mut self, node: &Node, outline: &Outline, symbols: &InScope<'_>) {
        let ids = match node {
            Node::Id(name) => outline.id(name).into_iter().collect(),
            Node::Name(name) => match lookup(symbols, name).map(|symbol| &symbol.home) {
                Some(&(Home::Id(id) | Home::Member(id, _))) => vec![id],
                Some(Home::Assignments(all)) => {
                    all.iter().for_each(|it| self.add_pointers(it.ty, outline));
                    all.iter().map(|it| it.id).collect()
                }
                None => Vec::new(),
            },
            _ => Vec::new(),
        };
        ids.into_iter().for_each(|id| self.add_id(id, outline));
        for child in node.children() {
            self.add_node(child, outline, symbols);
        }
    }

    fn add_id(&mut self, id: Id, outline: &Outline) {
        self.events.results.insert(id);
        let Ok(definition) = outline.module.definition(id) else {
            return;
        };
        match outline.lowered.types.pointer(definition.result_type) {
            Ok((class, pointee)) if is_private(class) && definition.op == Op::Variable => {
                self.events.variables.insert(id);
                self.add_pointers(pointee, outline);
            }
            _ => self.add_pointers(definition.result_type, outline),
        }
    }

    /// Adds all the memory that a value of a type may lead to.
    fn add_pointers(&mut self, ty: Id, outline: &Outline) {
        let types = &outline.lowered.types;
        let mut seen = FxHashSet::default();
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            match types.get(ty).map(|it| &it.shape) {
                _ if !seen.insert(ty) => {}
                Ok(&Shape::Pointer { class, pointee }) => {
                    match class {
                        StorageClass::PushConstant | StorageClass::UniformConstant => {}
                        StorageClass::Uniform if is_uniform_block(outline, pointee) => {}
                        StorageClass::Workgroup => self.events.has_shared_writes = true,
                        _ if is_private(class) => self.events.has_all_variables = true,
                        _ => self.reads_buffers = true,
                    }
                    pending.push(pointee);
                }
                Ok(&Shape::Sequence { element, .. }) => pending.push(element),
                Ok(Shape::Struct(members)) => {
                    let parts = (0..members.len() as u32).filter_map(|at| types.part(ty, at).ok());
                    pending.extend(parts.map(|(member, _)| member));
                }
                _ => {}
            }
        }
    }
}

fn is_private(class: StorageClass) -> bool {
    use StorageClass::{Function, Input, Private};
    matches!(class, Function | Private | Input)
}

fn is_uniform_block(outline: &Outline, ty: Id) -> bool {
    outline.module.decoration(ty, Decoration::Block).is_some()
}

impl Expression {
    /// The start of this condition that is known before a workgroup runs, if it has one: comparisons
    /// of ids, constants and push constants, joined to the rest by `&&`. Where that is false, so
    /// is the whole.
    pub fn known_ahead(&self, outline: &Outline, step: &Step) -> Option<Self> {
        let symbols = symbols_at(outline, step);
        let mut start = &self.0;
        loop {
            let mut known = start.clone();
            if settle(&mut known, outline, &symbols) {
                return Some(Self(known));
            }
            let Node::Logic(Junction::And, sides) = start else {
                return None;
            };
            start = &sides[0];
        }
    }
}

/// Replaces the variables that hold ids by those ids. Gives whether all else is constant.
fn settle(node: &mut Node, outline: &Outline, symbols: &InScope<'_>) -> bool {
    let id = match &*node {
        Node::Id(name) => outline.id(name),
        Node::Name(name) => match lookup(symbols, name).map(|symbol| &symbol.home) {
            Some(&(Home::Id(id) | Home::Member(id, _))) => Some(id),
            Some(Home::Assignments(_)) => None,
            None => return true,
        },
        _ => {
            let mut children = node.children_mut().iter_mut();
            return children.all(|child| settle(child, outline, symbols));
        }
    };
    let Some(definition) = id.and_then(|id| outline.module.definition(id).ok()) else {
        return false;
    };
    let built_in = outline
        .module
        .decoration(definition.result, Decoration::BuiltIn)
        .and_then(BuiltIn::from_u32)
        .filter(|&it| ids::components(it) > 0 && matches!(node, Node::Name(_)));
    match (
        outline.lowered.types.pointer(definition.result_type),
        built_in,
    ) {
        // A module may also give an id a type with a sign.
        (Ok((_, ty)), Some(built_in)) if type_name(outline, ty, 0).starts_with("int32") => {
            *node = Node::BuiltIn(built_in);
            true
        }
        (Ok((class, pointee)), _) => {
            let mut beyond = Needs::default();
            beyond.add_pointers(pointee, outline);
            class == StorageClass::PushConstant
                && !beyond.reads_buffers
                && outline.lowered.constants.contains_key(&definition.result)
        }
        (Err(_), _) => outline.lowered.constants.contains_key(&definition.result),
    }
}
