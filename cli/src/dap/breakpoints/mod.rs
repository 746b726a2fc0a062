//! The editor's breakpoints. They are kept as it gave them, and are bound to each dispatch's steps.

mod binding;

use std::path::PathBuf;
use std::rc::Rc;

use hornito_tools::Expression;
use serde::Deserialize;
use serde_json::{Value, json};

use self::binding::Binding;
use super::adapter::State;
use super::conventions::{Conventions, read_path};
use super::sources::{Named, Sources};
use super::wire::{Answer, Editor, Request};
use crate::debug::breakpoints::{self as debugger, Location};
use crate::debug::effects::Effect;
use crate::debug::session::Session;

const NOT_YET: &str = "No dispatch so far has code here.";
const NOT_CAPTURED: &str = "No captured dispatch so far has code here. An app's dispatch is \
                            captured if it has a finding, is the first of a file that had a \
                            breakpoint at the launch, or is named by `capture-dispatch`.";

#[derive(Default)]
pub(super) struct Breakpoints {
    all: Vec<Breakpoint>,
    /// How many there have been.
    made: u32,
    /// The debugger's numbers for those that it has been given.
    installed: Vec<u32>,
    /// Whether the debugger has yet to be given them again.
    pub have_changed: bool,
    pub are_for_app: bool,
}

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq)]
enum Group {
    File(PathBuf),
    /// A source with this reference.
    Document(usize),
    Functions,
    Instructions,
}

/// A breakpoint as a request gives it. Its group says which of the first four fields count.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Given {
    line: Option<u32>,
    name: String,
    instruction_reference: String,
    offset: i64,
    condition: String,
    hit_condition: String,
    log_message: String,
}

struct Breakpoint {
    id: u32,
    /// The debugger's number for it, once it has one.
    number: Option<u32>,
    group: Group,
    given: Given,
    effect: Rc<Effect>,
    status: Status,
    /// Its steps in the last dispatch.
    location: Option<Location>,
}

#[derive(Clone, PartialEq)]
enum Status {
    Failed(String),
    /// A later dispatch may have code there.
    Pending(Option<&'static str>),
    /// A dispatch has had code there, perhaps on a later line than was asked for.
    Verified {
        line: Option<u32>,
    },
}

/// What a stop at a breakpoint says of it.
pub(super) struct Identity {
    pub id: u32,
    pub reason: &'static str,
}

#[derive(Deserialize)]
struct Arguments {
    source: Option<Named>,
    breakpoints: Option<Vec<Given>>,
    /// The older way to give them.
    #[serde(default)]
    lines: Vec<u32>,
}

impl Breakpoints {
    /// The names of the files that have breakpoints, without their directories.
    pub fn file_names(&self) -> Vec<String> {
        let name = |breakpoint: &Breakpoint| match &breakpoint.group {
            Group::File(path) => Some(path.file_name()?.to_str()?.to_owned()),
            _ => None,
        };
        let mut names: Vec<_> = self.all.iter().filter_map(name).collect();
        names.dedup();
        names
    }

    /// Gives `None` for a breakpoint that was set in the console.
    pub fn identify(&self, number: u32) -> Option<Identity> {
        let breakpoint = self.all.iter().find(|it| it.number == Some(number))?;
        Some(Identity {
            id: breakpoint.id,
            reason: match breakpoint.group {
                Group::Functions => "function breakpoint",
                Group::Instructions => "instruction breakpoint",
                _ => "breakpoint",
            },
        })
    }

    /// Takes them back from the debugger, since their steps mean nothing in another dispatch.
    pub fn uninstall(&mut self, session: &mut Session<'_>) {
        let installed = std::mem::take(&mut self.installed);
        (session.debugger.breakpoints).retain(|it| !installed.contains(&it.number));
    }

    /// Drops those that a command of the console has deleted.
    pub fn drop_deleted(&mut self, session: &Session<'_>, editor: &Editor) {
        let kept = Vec::from_iter(session.debugger.breakpoints.iter().map(|it| it.number));
        let is_deleted = |number| self.installed.contains(&number) && !kept.contains(&number);
        for deleted in self
            .all
            .extract_if(.., |it| it.number.is_some_and(is_deleted))
        {
            let breakpoint = json!({"id": deleted.id, "verified": false});
            editor.event(
                "breakpoint",
                json!({"reason": "removed", "breakpoint": breakpoint}),
            );
        }
    }
}

impl State {
    pub fn set_line_breakpoints(&mut self, request: &Request, editor: &Editor) -> Answer {
        let arguments: Arguments = request.arguments()?;
        let on_line = |line| Given {
            line: Some(line),
            ..Given::default()
        };
        let given = (arguments.breakpoints)
            .unwrap_or_else(|| arguments.lines.into_iter().map(on_line).collect());
        if given.iter().any(|breakpoint| breakpoint.line.is_none()) {
            return Err("Each breakpoint in a source needs a `line`.".into());
        }
        let source = arguments.source.unwrap_or_default();
        let group = match (source.source_reference, source.path) {
            (0, None) => Err("Breakpoints need a `source` with a `path` or a `sourceReference`.")?,
            (0, Some(path)) => {
                let path = read_path(&path);
                self.sources.open(&path);
                Group::File(path)
            }
            (reference, _) => Group::Document(reference),
        };
        // Which file is a module's source may have changed.
        self.rebind(editor, Some(&group));
        Ok(self.replace(&group, given))
    }

    pub fn set_function_breakpoints(&mut self, request: &Request) -> Answer {
        let Arguments { breakpoints, .. } = request.arguments()?;
        Ok(self.replace(&Group::Functions, breakpoints.unwrap_or_default()))
    }

    pub fn set_instruction_breakpoints(&mut self, request: &Request) -> Answer {
        let Arguments { breakpoints, .. } = request.arguments()?;
        Ok(self.replace(&Group::Instructions, breakpoints.unwrap_or_default()))
    }

    /// Replaces a group. A breakpoint that is given again keeps its id and its count of hits.
    fn replace(&mut self, group: &Group, given: Vec<Given>) -> Value {
        let breakpoints = &mut self.breakpoints;
        let mut old = Vec::from_iter(breakpoints.all.extract_if(.., |it| it.group == *group));
        let mut answers = Vec::new();
        for given in given {
            let mut breakpoint = match old.iter().position(|it| it.given == given) {
                Some(index) => old.remove(index),
                None => {
                    breakpoints.made += 1;
                    Breakpoint::new(breakpoints.made, group.clone(), given)
                }
            };
            breakpoint.bind(&self.sources, self.conventions);
            answers.push(breakpoint.describe(self.conventions, breakpoints.are_for_app));
            breakpoints.all.push(breakpoint);
        }
        breakpoints.have_changed = true;
        json!({"breakpoints": answers})
    }

    /// Binds the breakpoints to the last dispatch, and tells the editor of those that this verifies
    /// or moves. It leaves out a group that is about to be replaced.
    fn rebind(&mut self, editor: &Editor, replaced: Option<&Group>) {
        let breakpoints = &mut self.breakpoints;
        for breakpoint in (breakpoints.all.iter_mut()).filter(|it| Some(&it.group) != replaced) {
            let before = breakpoint.status.clone();
            breakpoint.bind(&self.sources, self.conventions);
            if breakpoint.status != before {
                let breakpoint = breakpoint.describe(self.conventions, breakpoints.are_for_app);
                editor.event(
                    "breakpoint",
                    json!({"reason": "changed", "breakpoint": breakpoint}),
                );
            }
        }
        breakpoints.have_changed = true;
    }

    /// Binds all the breakpoints to a new dispatch.
    pub fn rebind_breakpoints(&mut self, editor: &Editor) {
        self.rebind(editor, None);
    }

    /// Gives the debugger the breakpoints, in place of those that it was last given.
    pub fn install_breakpoints(&mut self, session: &mut Session<'_>) {
        if !std::mem::take(&mut self.breakpoints.have_changed) || self.never_stops {
            return;
        }
        self.breakpoints.uninstall(session);
        let breakpoints = &mut session.debugger.breakpoints;
        for breakpoint in &mut self.breakpoints.all {
            let Some(location) = breakpoint.location.clone() else {
                continue;
            };
            let number = *breakpoint
                .number
                .get_or_insert_with(|| breakpoints.next_number());
            self.breakpoints.installed.push(number);
            let breakpoint = debugger::Breakpoint {
                number,
                location,
                invocation: None,
                condition: unless_blank(&breakpoint.given.condition),
                effect: breakpoint.effect.clone(),
            };
            breakpoints.add(&session.outline, breakpoint);
        }
    }
}

fn unless_blank(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.into())
}

impl Breakpoint {
    fn new(id: u32, group: Group, given: Given) -> Self {
        let hit_condition = unless_blank(&given.hit_condition).map(|text| text.parse());
        let hit_condition = hit_condition.transpose();
        let condition = unless_blank(&given.condition).map(|text| Expression::parse(&text));
        let problem = condition
            .and_then(Result::err)
            .or(hit_condition.clone().err());
        let effect = Effect {
            hit_condition: hit_condition.unwrap_or_default(),
            message: unless_blank(&given.log_message),
            ..Effect::default()
        };
        Self {
            id,
            number: None,
            group,
            given,
            effect: effect.into(),
            status: problem.map_or(Status::Pending(None), Status::Failed),
            location: None,
        }
    }

    /// Finds its steps in the last dispatch. Once verified, it stays so in other shaders.
    fn bind(&mut self, sources: &Sources, conventions: Conventions) {
        if matches!(self.status, Status::Failed(_)) {
            return;
        }
        let line = conventions.read_line(self.given.line.unwrap_or(0));
        self.location = None;
        match binding::bind(&self.group, &self.given, line, sources) {
            Ok(Binding { location, line }) => {
                self.location = Some(location);
                self.status = Status::Verified { line };
            }
            Err(Status::Pending(_)) if matches!(self.status, Status::Verified { .. }) => {}
            Err(status) => self.status = status,
        }
    }

    fn describe(&self, conventions: Conventions, is_for_app: bool) -> Value {
        let unverified = |reason: &str, message: &str| json!({"id": self.id, "verified": false, "line": self.given.line, "reason": reason, "message": message});
        match &self.status {
            Status::Failed(problem) => unverified("failed", problem),
            Status::Pending(Some(problem)) => unverified("pending", problem),
            Status::Pending(None) if is_for_app => unverified("pending", NOT_CAPTURED),
            Status::Pending(None) => unverified("pending", NOT_YET),
            Status::Verified { line } => {
                let line = line.map(|line| conventions.write_line(line));
                json!({"id": self.id, "verified": true, "line": line})
            }
        }
    }
}
