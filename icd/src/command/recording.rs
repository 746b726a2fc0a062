//! What a command buffer holds.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hornito_runtime::check::Stages;

use super::barrier::Barrier;
use crate::abi::Shared;
use crate::context::Context;
use crate::descriptor::{DescriptorSet, Slot};
use crate::error::Result;
use crate::host_memory;
use crate::memory::Span;
use crate::pipeline::Pipeline;
use crate::sync::Event;

type Action = dyn Fn(&Context) -> Result + Send + Sync;
type PlainAction = dyn Fn(&Context) + Send + Sync;
type CountAction = dyn Fn(&Context, u64) + Send + Sync;

/// A kind of transfer command, as the checker sees it.
pub(crate) struct Transfer {
    pub(super) name: &'static str,
    pub(super) stage: Stages,
}

impl Transfer {
    pub(crate) const COPY_BUFFER: Self = Self {
        name: "vkCmdCopyBuffer",
        stage: Stages::COPY,
    };
    pub(crate) const COPY_IMAGE: Self = Self {
        name: "vkCmdCopyImage",
        stage: Stages::COPY,
    };
    pub(crate) const COPY_TO_IMAGE: Self = Self {
        name: "vkCmdCopyBufferToImage",
        stage: Stages::COPY,
    };
    pub(crate) const COPY_TO_BUFFER: Self = Self {
        name: "vkCmdCopyImageToBuffer",
        stage: Stages::COPY,
    };
    pub(crate) const COPY_RESULTS: Self = Self {
        name: "vkCmdCopyQueryPoolResults",
        stage: Stages::COPY,
    };
    pub(crate) const BLIT: Self = Self {
        name: "vkCmdBlitImage",
        stage: Stages::BLIT,
    };
    pub(crate) const RESOLVE: Self = Self {
        name: "vkCmdResolveImage",
        stage: Stages::RESOLVE,
    };
    pub(crate) const FILL: Self = Self {
        name: "vkCmdFillBuffer",
        stage: Stages::CLEAR,
    };
    pub(crate) const UPDATE: Self = Self {
        name: "vkCmdUpdateBuffer",
        stage: Stages::CLEAR,
    };
    pub(crate) const CLEAR_COLOR: Self = Self {
        name: "vkCmdClearColorImage",
        stage: Stages::CLEAR,
    };
    pub(crate) const CLEAR_DEPTH: Self = Self {
        name: "vkCmdClearDepthStencilImage",
        stage: Stages::CLEAR,
    };
}

/// Ranges are into the arrays of the [`Recording`]. Set numbers and push constants are within the
/// device's limits.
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
        stages: Stages,
    },
    DispatchIndirect {
        counts: Span,
        stages: Stages,
    },
    /// A secondary command buffer, which has none of its own.
    Execute(Arc<Recording>),
    Transfer(&'static Transfer, Box<Action>),
    /// A command that accesses no buffer or image.
    Run(Box<PlainAction>),
    /// They wait for the events, or for the earlier commands if there are none.
    Barriers {
        barriers: Box<[Barrier]>,
        events: Box<[Shared<Event>]>,
    },
    /// After these stages.
    SetEvent(Shared<Event>, Stages),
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
pub(super) fn append<T>(
    array: &mut Vec<T>,
    items: impl ExactSizeIterator<Item = T>,
) -> Result<Range<usize>> {
    host_memory::grow(array, items.len())?;
    let start = array.len();
    array.extend(items);
    Ok(start..array.len())
}
