//! Breakpoints, which outlast a dispatch, and the places that they can be put.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use hornito_runtime::observe::{Outline, Step};
use hornito_system::files::with_slashes;
use rustc_hash::FxHashSet;

use super::effects::Effect;
use super::tripwire::Tripwire;

#[derive(Clone)]
pub(crate) enum Location {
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
    /// Steps of the current dispatch that an editor has chosen: those of a line, or else those of
    /// an instruction.
    Steps {
        steps: FxHashSet<u32>,
        is_line: bool,
        name: String,
    },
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
        matches!(self, Self::Line { .. } | Self::Steps { is_line: true, .. })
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
            Self::Steps { steps, .. } => return steps.clone(),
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
    with_slashes(path)
        .strip_suffix(&*with_slashes(name))
        .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id { name, .. } | Self::Steps { name, .. } | Self::Function(name) => {
                out.write_str(name)
            }
            Self::Line { file, line } => write!(out, "{file}:{line}"),
        }
    }
}

pub(crate) struct Breakpoint {
    pub number: u32,
    pub location: Location,
    /// The global id of the only invocation that it stops.
    pub invocation: Option<[u32; 3]>,
    pub condition: Option<String>,
    pub effect: Rc<Effect>,
}

/// A breakpoint, with its steps in the current dispatch.
struct Resolved {
    breakpoint: Rc<Breakpoint>,
    steps: FxHashSet<u32>,
    tripwire: Rc<RefCell<Tripwire>>,
}

#[derive(Default)]
pub(crate) struct Breakpoints {
    all: Vec<Resolved>,
    /// How many there have been. A number is never used again.
    made: u32,
    /// The numbers of those whose condition has been seen to be undefined.
    undefined: FxHashSet<u32>,
}

impl Breakpoints {
    /// A number for a new breakpoint.
    pub fn next_number(&mut self) -> u32 {
        self.made += 1;
        self.made
    }

    /// Gives whether the shader has code there.
    pub fn add(&mut self, outline: &Outline, breakpoint: Breakpoint) -> bool {
        let resolved = self.resolved(breakpoint.into(), outline);
        let has_code = !resolved.steps.is_empty();
        self.all.push(resolved);
        has_code
    }

    /// Finds each breakpoint's steps in the shader of a new dispatch.
    pub fn resolve(&mut self, outline: &Outline) {
        let again = |old: &Resolved| self.resolved(old.breakpoint.clone(), outline);
        self.all = self.all.iter().map(again).collect();
    }

    fn resolved(&self, breakpoint: Rc<Breakpoint>, outline: &Outline) -> Resolved {
        let steps = breakpoint.location.steps(outline);
        let mut tripwire = Tripwire::new(&breakpoint, &steps, outline);
        tripwire.minds_undefined = !self.undefined.contains(&breakpoint.number);
        Resolved {
            breakpoint,
            steps,
            tripwire: Rc::new(tripwire.into()),
        }
    }

    /// Copies for those that the current shader has code for.
    pub fn tripwires(&self) -> Vec<Tripwire> {
        let all = self.all.iter().map(|resolved| resolved.tripwire.borrow());
        all.filter(|it| !it.steps.is_empty())
            .map(|it| it.clone())
            .collect()
    }

    pub fn tripwires_at(&self, step: u32) -> Vec<Rc<RefCell<Tripwire>>> {
        let all = self.all.iter().map(|resolved| &resolved.tripwire);
        all.filter(|it| it.borrow().steps.contains(&step))
            .cloned()
            .collect()
    }

    /// Takes note that a breakpoint's condition is undefined somewhere. Gives whether that is news.
    pub fn note_undefined(&mut self, number: u32) -> bool {
        for resolved in self.all.iter().filter(|it| it.breakpoint.number == number) {
            resolved.tripwire.borrow_mut().minds_undefined = false;
        }
        self.undefined.insert(number)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Breakpoint> {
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

    /// Deletes the breakpoints that `is_kept` does not hold of.
    pub fn retain(&mut self, is_kept: impl Fn(&Breakpoint) -> bool) {
        self.all.retain(|resolved| is_kept(&resolved.breakpoint));
    }
}
