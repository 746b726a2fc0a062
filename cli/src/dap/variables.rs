//! Scopes and variables, and the numbers by which the editor refers to them during one stop.

use std::ops::Range;

use hornito_runtime::check::printable;
use hornito_runtime::observe::{Notation, Scalar};
use hornito_tools::{Frame, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::adapter::State;
use super::threads::Call;
use super::values::Node;
use super::wire::{Answer, Request};
use crate::debug::session::Session;

/// The most elements that are listed for an editor that does not ask for a page, and for one that
/// does. More are split into ranges, which expand in turn.
const UNPAGED: u32 = 1000;
const PAGED: u32 = 1 << 16;

/// A frame's id or a variable's reference is an index in one of these lists, plus 1.
#[derive(Default)]
pub(super) struct Variables {
    frames: Vec<Call>,
    containers: Vec<Container>,
    /// What the function that was stepped out of has given.
    returned: Option<Value>,
}

/// Something with variables in it.
#[derive(Clone)]
struct Container {
    call: Call,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Locals,
    Globals,
    /// The built-in ids.
    Invocation,
    /// The values of the function's instructions.
    Results,
    Members(Node),
    Elements(Node, Range<u32>),
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Format {
    hex: bool,
}

impl Format {
    pub fn notation(self) -> Notation {
        if self.hex {
            Notation::Hexadecimal
        } else {
            Notation::Short
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScopesArguments {
    frame_id: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VariablesArguments {
    variables_reference: usize,
    filter: Option<String>,
    #[serde(default)]
    start: u32,
    #[serde(default)]
    count: u32,
    #[serde(default)]
    format: Format,
}

impl Variables {
    /// Starts a new stop.
    pub fn forget(&mut self, returned: Option<Value>) {
        *self = Self {
            returned,
            ..Self::default()
        };
    }

    pub fn frame_id(&mut self, call: Call) -> usize {
        let index = self.frames.iter().position(|known| *known == call);
        1 + index.unwrap_or_else(|| {
            self.frames.push(call);
            self.frames.len() - 1
        })
    }

    /// The frame with an id, or else the innermost of the followed invocation.
    pub fn call(&self, id: Option<usize>, session: &Session<'_>) -> Result<Call, String> {
        let Some(id) = id else {
            let invocation = session.invocation;
            return Ok(Call {
                invocation,
                depth: 0,
            });
        };
        let call = self.frames.get(id.wrapping_sub(1)).copied();
        call.ok_or_else(|| format!("This stop has no frame {id}."))
    }

    fn refer_to(&mut self, call: Call, content: Content) -> usize {
        self.containers.push(Container { call, content });
        self.containers.len()
    }
}

/// Looks at one of the frames of a stop.
pub(super) fn in_frame<T>(
    session: &mut Session<'_>,
    call: Call,
    look: impl FnOnce(Frame<'_>) -> T,
) -> Result<T, String> {
    session.look(session.moment, |session, scene| {
        let state = scene.seen_by(call.invocation);
        Ok(look(Frame::new(
            &session.outline,
            call.step(session)?,
            &state,
        )))
    })
}

impl State {
    pub fn scopes(&mut self, request: &Request, session: &Session<'_>) -> Answer {
        let ScopesArguments { frame_id } = request.arguments()?;
        let call = self.variables.call(Some(frame_id), session)?;
        let has_lines = session.outline.has_source_lines();
        let mut scope = |name: &str, hint: Option<&str>, content| {
            json!({
                "name": name,
                "presentationHint": hint,
                // An editor leaves such a scope closed.
                "expensive": has_lines && matches!(content, Content::Results),
                "variablesReference": self.variables.refer_to(call, content),
            })
        };
        let mut scopes = [
            scope("Locals", Some("locals"), Content::Locals),
            scope("Globals", None, Content::Globals),
            scope("Invocation", None, Content::Invocation),
            scope("Results", Some("registers"), Content::Results),
        ];
        if !has_lines {
            scopes.rotate_right(1);
        }
        Ok(json!({"scopes": scopes}))
    }

    pub fn list_variables(&mut self, request: &Request, session: &mut Session<'_>) -> Answer {
        let arguments: VariablesArguments = request.arguments()?;
        let reference = arguments.variables_reference;
        let container = self.variables.containers.get(reference.wrapping_sub(1));
        let Container { call, content } = container
            .cloned()
            .ok_or_else(|| format!("This stop has no variable {reference}."))?;
        let is_indexed = matches!(content, Content::Elements(..));
        let unwanted = if is_indexed { "named" } else { "indexed" };
        if arguments.filter.as_deref() == Some(unwanted) {
            return Ok(json!({"variables": []}));
        }
        let page = |all: Range<u32>| {
            let start = all.start.saturating_add(arguments.start).min(all.end);
            match arguments.count {
                0 => start..all.end,
                count => start..start.saturating_add(count).min(all.end),
            }
        };
        let nodes = if let Content::Elements(node, indices) = content {
            let indices = page(indices);
            let most = if arguments.count == 0 { UNPAGED } else { PAGED };
            if indices.len() > most as usize {
                return Ok(json!({"variables": self.split(call, &node, indices)}));
            }
            in_frame(session, call, |frame| node.elements(frame, indices))?
        } else {
            let mut all = self.named(session, call, content)?;
            let shown = page(0..all.len() as u32);
            all.drain(shown.start as usize..shown.end as usize)
                .collect()
        };
        let variable = |node: Node| {
            let mut variable = self.describe(call, &node);
            variable["name"] = printable(&node.name).into();
            variable["value"] = printable(&node.summary(arguments.format.notation())).into();
            variable["evaluateName"] = node.expression.into();
            variable
        };
        Ok(json!({"variables": Vec::from_iter(nodes.into_iter().map(variable))}))
    }

    /// What a variable and the result of an evaluation both say of a value.
    pub fn describe(&mut self, call: Call, node: &Node) -> Json {
        let content = match node.length() {
            Some(length) => Some(Content::Elements(node.clone(), 0..length)),
            None => node.is_expandable().then(|| Content::Members(node.clone())),
        };
        json!({
            "type": node.type_name.as_ref().filter(|_| self.conventions.supports_variable_type),
            "variablesReference": content.map_or(0, |it| self.variables.refer_to(call, it)),
            "indexedVariables": node.length().map(|length| length.min(i32::MAX as u32)),
            "presentationHint": {"attributes": ["readOnly"]},
        })
    }

    /// Splits many elements into few ranges.
    fn split(&mut self, call: Call, node: &Node, indices: Range<u32>) -> Vec<Json> {
        let mut size = UNPAGED;
        while indices.len().div_ceil(size as usize) > UNPAGED as usize {
            size *= UNPAGED;
        }
        let range = |start: u32| {
            let end = start.saturating_add(size).min(indices.end);
            let content = Content::Elements(node.clone(), start..end);
            json!({
                "name": format!("[{start}..{end}]"),
                "value": "",
                "indexedVariables": end - start,
                "variablesReference": self.variables.refer_to(call, content),
            })
        };
        indices.clone().step_by(size as usize).map(range).collect()
    }

    /// The variables of a container that is no array.
    fn named(
        &self,
        session: &mut Session<'_>,
        call: Call,
        content: Content,
    ) -> Result<Vec<Node>, String> {
        let variables = |frame: Frame<'_>, are_local| {
            let all = frame.variables(are_local).into_iter();
            Vec::from_iter(all.map(|(name, value)| Node::variable(frame, name, value)))
        };
        match content {
            Content::Locals => {
                let mut nodes = in_frame(session, call, |frame| variables(frame, true))?;
                if let Some(value) = &self.variables.returned
                    && call == self.variables.call(None, session)?
                {
                    nodes.insert(0, Node::fixed("(returned)", value.clone()));
                }
                Ok(nodes)
            }
            Content::Globals => in_frame(session, call, |frame| variables(frame, false)),
            Content::Invocation => Ok(ids(session, call.invocation)),
            Content::Results => results(session, call),
            Content::Members(node) | Content::Elements(node, _) => {
                in_frame(session, call, |frame| node.members(frame))
            }
        }
    }
}

/// The ids that have a value in a frame's function, in the module's order.
fn results(session: &mut Session<'_>, call: Call) -> Result<Vec<Node>, String> {
    let outline = session.outline.clone();
    let function = call.step(session)?.function;
    let function = outline
        .module
        .function(function)
        .map_err(|it| it.to_string())?;
    let own = outline
        .module
        .body(function)
        .filter(|it| it.result_type != 0);
    let ids = function
        .parameters
        .iter()
        .copied()
        .chain(own.map(|it| it.result));
    in_frame(session, call, |frame| {
        let node = |id| {
            let name = outline.id_name(id);
            Node::evaluate(frame, &name, &name).ok()
        };
        let has_value = |node: &Node| {
            node.value != Value::Undefined && node.type_name.as_deref() != Some("void")
        };
        ids.filter_map(node).filter(has_value).collect()
    })
}

/// An invocation's built-in ids, whether or not the shader declares them, and its state.
fn ids(session: &mut Session<'_>, invocation: usize) -> Vec<Node> {
    let number =
        |number: u32| Value::Scalar(Scalar::integer_zero(32, false).with_bits(number.into()));
    let vector = |numbers: [u32; 3]| Value::Sequence {
        elements: numbers.map(number).into(),
        more: 0,
    };
    let workgroup = session.workgroup().id;
    let outline = &session.outline;
    let subgroup_size = outline.subgroup_size();
    let state = if session.has_finished(invocation) {
        "finished"
    } else if session.is_active(invocation) {
        "active"
    } else {
        "waiting while others run"
    };
    vec![
        Node::fixed(
            "GlobalInvocationId",
            vector(session.global_id(session.moment, invocation)),
        ),
        Node::fixed("LocalInvocationId", vector(session.local_id(invocation))),
        Node::fixed(
            "LocalInvocationIndex",
            number(outline.local_index(invocation)),
        ),
        Node::fixed("WorkgroupId", vector(workgroup)),
        Node::fixed("WorkgroupSize", vector(outline.workgroup_size())),
        Node::fixed("NumWorkgroups", vector(session.dispatch.workgroup_count)),
        Node::fixed("SubgroupId", number(invocation as u32 / subgroup_size)),
        Node::fixed(
            "SubgroupLocalInvocationId",
            number(invocation as u32 % subgroup_size),
        ),
        Node::fixed("SubgroupSize", number(subgroup_size)),
        Node::fixed("state", Value::Other(state.into())),
    ]
}
