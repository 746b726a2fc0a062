//! Finds the steps of the last dispatch that a breakpoint stands for.

use hornito_runtime::observe::Step;
use rustc_hash::FxHashSet;

use super::{Given, Group, Status};
use crate::dap::disassembly::Address;
use crate::dap::sources::{Document, File, Module, Sources};
use crate::debug::breakpoints::Location;

const EDITED: &str = "The module was compiled from another text than this file has here.";
const UNREACHED: &str = "No dispatch so far can reach this code.";

/// Where a breakpoint is in one dispatch.
pub(super) struct Binding {
    pub location: Location,
    /// The line of its source that it has moved to.
    pub line: Option<u32>,
}

/// The error says why the dispatch has no steps for it. `line` is the given one, counted from 1.
pub(super) fn bind(
    group: &Group,
    given: &Given,
    line: u32,
    sources: &Sources,
) -> Result<Binding, Status> {
    let elsewhere = Status::Pending(None);
    let document =
        match *group {
            Group::Document(reference) => Some(sources.document(reference).ok_or_else(|| {
                Status::Failed("This source belongs to an earlier session.".into())
            })?),
            _ => None,
        };
    let index = sources.current().ok_or(elsewhere.clone())?;
    let module = &sources.modules[index];
    let mut files = module.files.iter();
    match (group, document) {
        (Group::File(path), _) => {
            if let Some(file) = files.clone().find(|file| file.is_at(path)) {
                return on_line(module, file, line);
            }
            let file = files.find(|file| file.differs_at(path)).ok_or(elsewhere)?;
            if !file.agrees_with(path, line) {
                return Err(Status::Pending(Some(EDITED)));
            }
            on_line(module, file, line)
        }
        (_, Some(&Document::Disassembly(own))) if own == index => {
            on_row(module, line.saturating_sub(1))
        }
        (_, Some(document)) => {
            let file = files.find(|file| file.document() == *document);
            on_line(module, file.ok_or(elsewhere)?, line)
        }
        (Group::Instructions, _) => {
            let address = Address::parse(&given.instruction_reference).map_err(Status::Failed)?;
            let address = address.offset(given.offset);
            if address.module() != Some(index) {
                return Err(elsewhere);
            }
            on_row(module, address.row()).map(|binding| Binding {
                line: None,
                ..binding
            })
        }
        _ => {
            let location = Location::Function(given.name.trim().into());
            if location.steps(&module.outline).is_empty() {
                return Err(elsewhere);
            }
            Ok(Binding {
                location,
                line: None,
            })
        }
    }
}

/// A line without code moves to the next that has some. That may be code which this dispatch cannot
/// reach, such as another entry point's: moving on from there would stop in an unrelated function.
fn on_line(module: &Module, file: &File, line: u32) -> Result<Binding, Status> {
    let line = *file
        .code
        .iter()
        .find(|&&code| code >= line)
        .ok_or(Status::Pending(None))?;
    let location = Location::Steps {
        steps: steps(module, |step| step.line() == Some((&file.name, line)))?,
        is_line: true,
        name: format!("{}:{line}", file.name),
    };
    Ok(Binding {
        location,
        line: Some(line),
    })
}

/// The same for a row of the disassembly.
fn on_row(module: &Module, row: u32) -> Result<Binding, Status> {
    let mut code = module.listing.code_from(&module.outline, row);
    let instruction = code.next().ok_or(Status::Pending(None))?;
    let location = Location::Steps {
        steps: steps(module, |step| step.instruction == instruction)?,
        is_line: false,
        name: format!("`{}`", module.outline.disassemble(instruction)),
    };
    Ok(Binding {
        location,
        line: Some(module.listing.row_of(instruction) + 1),
    })
}

fn steps(module: &Module, is_chosen: impl Fn(&Step) -> bool) -> Result<FxHashSet<u32>, Status> {
    let chosen = module.outline.steps().iter().filter(|step| is_chosen(step));
    let steps: FxHashSet<_> = chosen.map(|step| step.number).collect();
    if steps.is_empty() {
        return Err(Status::Pending(Some(UNREACHED)));
    }
    Ok(steps)
}
