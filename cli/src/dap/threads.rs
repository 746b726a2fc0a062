//! Invocations as threads, and their calls as stack frames.
//!
//! The threads are those of the workgroup that is being looked at. The debugger has one moment for
//! a workgroup, so all of them are stopped together, and a large grid costs nothing.

use std::sync::Arc;

use hornito_runtime::observe::{Outline, Step};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::State;
use super::wire::{Answer, Request};
use crate::debug::session::Session;
use crate::debug::view::triple;

#[derive(Default)]
pub(super) struct Threads {
    /// Present during a dispatch.
    current: Option<Workgroup>,
    /// The id of the first thread of each workgroup that has been looked at. So an invocation has
    /// one id in all dispatches with the same size of workgroup.
    first_ids: FxHashMap<Key, u32>,
    /// How many ids have been given out.
    ids: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    id: [u32; 3],
    size: [u32; 3],
}

struct Workgroup {
    key: Key,
    first_id: u32,
    followed: usize,
    outline: Arc<Outline>,
}

/// One of the calls that an invocation is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Call {
    pub invocation: usize,
    /// How many calls lie within it.
    pub depth: usize,
}

impl Call {
    pub fn step<'s>(self, session: &'s Session<'_>) -> Result<&'s Step, String> {
        let innermost = session.step(self.invocation);
        innermost
            .and_then(|step| session.outline.call_stack(step).nth(self.depth))
            .ok_or_else(|| "This invocation has no step on record here.".into())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StackArguments {
    thread_id: u32,
    #[serde(default)]
    start_frame: usize,
    #[serde(default)]
    levels: usize,
}

impl Threads {
    /// The id of the thread that stands for the script or the app between dispatches.
    pub const PROGRAM: u32 = 1;

    /// Lists the session's workgroup from now on.
    pub fn enter(&mut self, session: &mut Session<'_>) {
        let outline = session.outline.clone();
        let key = Key {
            id: session.workgroup().id,
            size: outline.workgroup_size(),
        };
        let first_id = *self.first_ids.entry(key).or_insert_with(|| {
            let first = self.ids + 1;
            self.ids += outline.invocations() as u32;
            first
        });
        self.current = Some(Workgroup {
            key,
            first_id,
            followed: session.invocation,
            outline,
        });
    }

    pub fn leave(&mut self) {
        self.current = None;
    }

    /// The id of an invocation of the listed workgroup.
    pub fn id(&self, invocation: usize) -> u32 {
        self.current.as_ref().map_or(Self::PROGRAM, |workgroup| {
            workgroup.first_id + workgroup.outline.local_index(invocation)
        })
    }

    /// The id of the thread that the last stop was for.
    pub fn followed(&self) -> u32 {
        self.id(self.current.as_ref().map_or(0, |it| it.followed))
    }

    /// The inverse of [`Self::id`].
    pub fn invocation(&self, id: u32) -> Result<usize, String> {
        let find = |workgroup: &Workgroup| {
            let index = id.checked_sub(workgroup.first_id)?;
            let outline = &workgroup.outline;
            ((index as usize) < outline.invocations()).then(|| outline.invocation(index))
        };
        self.current.as_ref().and_then(find).ok_or_else(|| {
            format!(
                "Thread {id} is not in this workgroup. `switch` in the console goes to another."
            )
        })
    }

    pub fn list(&self) -> Value {
        let Some(workgroup) = &self.current else {
            return json!({"threads": [{"id": Self::PROGRAM, "name": "program"}]});
        };
        let Key { id, size } = workgroup.key;
        let [width, height, _] = size;
        let thread = |index: u32| {
            let local = [
                index % width,
                index / width % height,
                index / width / height,
            ];
            let global = [0, 1, 2].map(|at| id[at].wrapping_mul(size[at]).wrapping_add(local[at]));
            json!({"id": workgroup.first_id + index, "name": format!("invocation {}", triple(global))})
        };
        let indices = 0..workgroup.outline.invocations() as u32;
        json!({"threads": Vec::from_iter(indices.map(thread))})
    }
}

impl State {
    pub fn stack_trace(&mut self, request: &Request, session: &Session<'_>) -> Answer {
        let arguments: StackArguments = request.arguments()?;
        let invocation = self.threads.invocation(arguments.thread_id)?;
        let outline = &session.outline;
        let innermost = session.step(invocation);
        let stack = Vec::from_iter(innermost.into_iter().flat_map(|it| outline.call_stack(it)));
        let levels = match arguments.levels {
            0 => usize::MAX,
            levels => levels,
        };
        let shown = stack.iter().enumerate().skip(arguments.start_frame);
        let frames: Vec<_> = shown
            .take(levels)
            .map(|(depth, step)| {
                let mut frame = self.place_of(outline, step);
                frame["id"] = self.variables.frame_id(Call { invocation, depth }).into();
                frame["name"] = outline.function_name(step.function).into();
                frame["instructionPointerReference"] = self.sources.address_of(step).into();
                frame
            })
            .collect();
        Ok(json!({"stackFrames": frames, "totalFrames": stack.len()}))
    }

    /// The source, line and column of a step. One without a line is shown at the nearest that has
    /// one in the same call, as when variables are being initialised.
    fn place_of(&mut self, outline: &Outline, step: &Step) -> Value {
        let (before, after) = outline.steps().split_at(step.number as usize);
        let is_in_block = |other: &&Step| other.block == step.block;
        let line = (after.iter().take_while(is_in_block))
            .chain(before.iter().rev())
            .chain(after)
            .filter(|other| other.caller == step.caller)
            .find_map(Step::line);
        self.sources.place(line, step.instruction, self.conventions)
    }
}
