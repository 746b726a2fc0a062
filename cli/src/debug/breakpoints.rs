//! Breakpoints, which outlast a dispatch, and the places that they can be put.

use std::fmt;
use std::rc::Rc;

use hornito_runtime::observe::{Outline, Step};
use rustc_hash::FxHashSet;

use super::prompt::say;
use super::view::triple;

pub(super) enum Location {
    /// An instruction, a label or a function. An id means nothing in another module.
    Id {
        module: String,
        id: u32,
        name: String,
    },
    /// The file may be the end of a path.
    Line {
        file: String,
        line: u32,
    },
    Function(String),
}

impl Location {
    /// Reads `%id`, `file:line`, `line` or a function's name. A bare line is in the file of
    /// `current`.
    pub fn parse(text: &str, outline: &Outline, current: Option<&Step>) -> Result<Self, String> {
        if text.starts_with('%') {
            let id = outline
                .id(text)
                .filter(|&id| outline.definition(id).is_some());
            let id = id.ok_or_else(|| format!("Invalid result ID '{text}'."))?;
            let location = Self::Id {
                module: outline.fingerprint(),
                id,
                name: outline.id_name(id),
            };
            let is_run = !location.steps(outline).is_empty();
            return is_run.then_some(location).ok_or_else(|| {
                format!("{text} is not an instruction that this dispatch can run.")
            });
        }
        let (file, line) = text
            .rsplit_once(':')
            .map_or((None, text), |(file, line)| (Some(file), line));
        let Ok(line) = line.parse() else {
            return Ok(Self::Function(text.into()));
        };
        let near = current
            .into_iter()
            .chain(outline.steps())
            .find_map(Step::line)
            .map(|(file, _)| file);
        let file = file
            .or(near)
            .ok_or("This module has no source lines. Compile it with -g, or break on a %id.")?;
        // As a line without code is never reached, the next that has some stands in for it.
        let lines = outline
            .steps()
            .iter()
            .filter_map(Step::line)
            .filter(|&(path, number)| is_named(path, file) && number >= line);
        let line = lines.map(|(_, number)| number).min().unwrap_or(line);
        Ok(Self::Line {
            file: file.into(),
            line,
        })
    }

    pub fn is_line(&self) -> bool {
        matches!(self, Self::Line { .. })
    }

    /// The numbers of its steps: all of a line's, and otherwise one for each call that leads there.
    pub fn steps(&self, outline: &Outline) -> FxHashSet<u32> {
        let chosen = |is_chosen: &dyn Fn(&Step) -> bool| {
            outline
                .steps()
                .iter()
                .filter(|step| is_chosen(step))
                .map(|step| step.number)
                .collect::<FxHashSet<_>>()
        };
        let functions: FxHashSet<_> = outline.steps().iter().map(|step| step.function).collect();
        let entry = |function: u32| {
            let steps = || {
                outline
                    .steps()
                    .iter()
                    .filter(|step| step.function == function)
            };
            steps()
                .find(|step| step.line().is_some())
                .or_else(|| steps().next())
                .map(|step| step.instruction)
        };
        let instructions: Vec<u32> = match self {
            Self::Line { file, line } => {
                return chosen(&|step| {
                    step.line()
                        .is_some_and(|(path, number)| number == *line && is_named(path, file))
                });
            }
            Self::Function(name) => {
                let has_name = |&function: &u32| {
                    outline.function_name(function).split('(').next() == Some(name)
                };
                functions
                    .into_iter()
                    .filter(has_name)
                    .filter_map(entry)
                    .collect()
            }
            Self::Id { module, .. } if *module != outline.fingerprint() => Vec::new(),
            Self::Id { id, .. } if functions.contains(id) => entry(*id).into_iter().collect(),
            Self::Id { id, .. } => {
                // A label is no step, so the instruction after it stands in.
                let listings = functions.into_iter().map(|it| outline.instructions(it));
                let own = outline.definition(*id);
                let is_step = outline.steps().iter().any(|step| step.result == *id);
                let place = |listing: Vec<u32>| {
                    listing
                        .get(listing.binary_search(&own?).ok()? + usize::from(!is_step))
                        .copied()
                };
                listings.filter_map(place).collect()
            }
        };
        chosen(&|step| instructions.contains(&step.instruction))
    }
}

/// Whether `name` is `path`, or its end from a separator on.
fn is_named(path: &str, name: &str) -> bool {
    path.strip_suffix(name)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id { name, .. } | Self::Function(name) => out.write_str(name),
            Self::Line { file, line } => write!(out, "{file}:{line}"),
        }
    }
}

pub(super) struct Breakpoint {
    pub number: u32,
    pub location: Location,
    /// The global id of the only invocation that it stops.
    pub invocation: Option<[u32; 3]>,
    pub condition: Option<String>,
}

/// A breakpoint, with its steps in the current dispatch.
struct Resolved {
    breakpoint: Rc<Breakpoint>,
    steps: FxHashSet<u32>,
}

#[derive(Default)]
pub(super) struct Breakpoints {
    all: Vec<Resolved>,
    /// How many there have been. A number is never used again.
    made: u32,
}

impl Breakpoints {
    pub fn add(
        &mut self,
        outline: &Outline,
        location: Location,
        invocation: Option<[u32; 3]>,
        condition: Option<String>,
    ) {
        self.made += 1;
        let number = self.made;
        let steps = location.steps(outline);
        match location {
            _ if steps.is_empty() => {
                say!(
                    "Breakpoint {number} waits for a later dispatch: this shader has no code at \
                     {location}."
                )
            }
            Location::Id { .. } => say!("Breakpoint {number} set for result ID {location}"),
            _ => say!("Breakpoint {number} set at {location}"),
        }
        let breakpoint = Rc::new(Breakpoint {
            number,
            location,
            invocation,
            condition,
        });
        self.all.push(Resolved { breakpoint, steps });
    }

    /// Finds each breakpoint's steps in the shader of a new dispatch.
    pub fn resolve(&mut self, outline: &Outline) {
        for resolved in &mut self.all {
            resolved.steps = resolved.breakpoint.location.steps(outline);
        }
    }

    fn iter(&self) -> impl Iterator<Item = &Breakpoint> {
        self.all.iter().map(|resolved| &*resolved.breakpoint)
    }

    pub fn is_at(&self, step: u32) -> bool {
        self.all
            .iter()
            .any(|resolved| resolved.steps.contains(&step))
    }

    pub fn at(&self, step: &Step) -> Vec<Rc<Breakpoint>> {
        self.all
            .iter()
            .filter(|resolved| resolved.steps.contains(&step.number))
            .map(|resolved| resolved.breakpoint.clone())
            .collect()
    }

    /// Whether the breakpoint with this number was set on a `%id`.
    pub fn is_on_id(&self, number: u32) -> bool {
        self.iter().any(|breakpoint| {
            breakpoint.number == number && matches!(breakpoint.location, Location::Id { .. })
        })
    }

    pub fn list(&self) {
        if self.all.is_empty() {
            say!("No breakpoints.");
        }
        for Breakpoint {
            number,
            location,
            invocation,
            condition,
        } in self.iter()
        {
            let invocation = invocation
                .map(|id| format!(" for invocation {}", triple(id)))
                .unwrap_or_default();
            let condition = condition
                .as_ref()
                .map(|condition| format!(" if {condition}"))
                .unwrap_or_default();
            say!("Breakpoint {number}: {location}{invocation}{condition}");
        }
    }

    pub fn delete(&mut self, text: &str) -> Result<(), String> {
        let position = self
            .iter()
            .position(|breakpoint| text.parse() == Ok(breakpoint.number))
            .ok_or_else(|| format!("Invalid breakpoint ID '{text}'."))?;
        let deleted = self.all.remove(position).breakpoint;
        say!("Breakpoint {} deleted.", deleted.number);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.all.clear();
        say!("All breakpoints cleared.");
    }
}
