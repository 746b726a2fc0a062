//! What a command buffer holds.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hornito_runtime::check::{Dependency, Stages};

use crate::abi::Shared;
use crate::context::Context;
use crate::descriptor::{DescriptorSet, Slot};
use crate::error::Result;
use crate::host_memory;
use crate::memory::Span;
use crate::pipeline::Pipeline;

type Action = dyn Fn(&Context) -> Result + Send + Sync;
type CountAction = dyn Fn(&Context, u64) + Send + Sync;

/// Ranges are into the arrays of the [`Recording`]. Set numbers and push constants are within the device's limits.
pub(super) enum Command {
    BindPipeline(Shared<Pipeline>),
    BindSet {
        number: usize,
        set: Shared<DescriptorSet>,
        dynamic_offsets: Range<usize>,
    },
    PushSet {
        number: usize,
        slots: Range<usize>,
    },
    PushConstants {
        offset: usize,
        bytes: Range<usize>,
    },
    Dispatch {
        base: [u32; 3],
        count: [u32; 3],
    },
    DispatchIndirect(Span),
    /// A secondary command buffer, which has none of its own.
    Execute(Arc<Recording>),
    Run(Box<Action>),
    /// For these bytes, or for all memory.
    Barrier(Dependency, Option<Span>),
    BeginCount,
    EndCount(Box<CountAction>),
}

/// Commands, with copies of all the data that they were given.
#[derive(Default)]
pub(crate) struct Recording {
    pub(super) commands: Vec<Command>,
    pub(super) dynamic_offsets: Vec<u32>,
    pub(super) pushed_slots: Vec<Slot>,
    pub(super) push_constants: Vec<u8>,
    /// Worked out when the check for missing barriers first asks.
    pub(super) stages_from: OnceLock<Vec<Stages>>,
}

impl Recording {
    pub(super) fn push(&mut self, command: Command) -> Result {
        host_memory::push(&mut self.commands, command)
    }

    /// Keeps the capacity, for the next recording.
    pub(super) fn clear(&mut self) {
        self.commands.clear();
        self.dynamic_offsets.clear();
        self.pushed_slots.clear();
        self.push_constants.clear();
        self.stages_from.take();
    }
}

/// Adds `items` to the end of `array`, and tells where they are.
pub(super) fn append<T>(array: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<Range<usize>> {
    host_memory::grow(array, items.len())?;
    let start = array.len();
    array.extend(items);
    Ok(start..array.len())
}
