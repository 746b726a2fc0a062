//! What a command buffer holds.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hornito_runtime::check::Stages;

use super::barrier::Barrier;
use super::generated::Generated;
use super::indirect_copy::IndirectCopy;
use super::render_pass::Deferred;
use crate::abi::Shared;
use crate::error::Result;
use crate::host;
use crate::objects::context::Context;
use crate::objects::descriptor::stored::{Rebinding, StateKinds};
use crate::objects::descriptor::{DescriptorSet, Slot};
use crate::objects::memory::Span;
use crate::objects::ordering::Tracker;
use crate::objects::pipeline::Pipeline;
use crate::objects::sync::Event;

type Action = dyn Fn(&Context) -> Result + Send + Sync;
type PlainAction = dyn Fn(&Context) + Send + Sync;
type CountAction = dyn Fn(&Context, u64) + Send + Sync;

/// A kind of transfer command, as the checker sees it.
pub(crate) struct Transfer {
    pub(crate) name: &'static str,
    pub(crate) stage: Stages,
}

impl Transfer {
    /// Whether conditional rendering can discard it.
    pub(crate) fn is_conditional(&self) -> bool {
        self.name == Self::CLEAR_ATTACHMENTS.name
    }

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
    pub(crate) const COPY_MEMORY: Self = Self {
        name: "vkCmdCopyMemoryKHR",
        stage: Stages::COPY,
    };
    pub(crate) const MEMORY_TO_IMAGE: Self = Self {
        name: "vkCmdCopyMemoryToImageKHR",
        stage: Stages::COPY,
    };
    pub(crate) const IMAGE_TO_MEMORY: Self = Self {
        name: "vkCmdCopyImageToMemoryKHR",
        stage: Stages::COPY,
    };
    pub(crate) const RESULTS_TO_MEMORY: Self = Self {
        name: "vkCmdCopyQueryPoolResultsToMemoryKHR",
        stage: Stages::COPY,
    };
    pub(crate) const FILL_MEMORY: Self = Self {
        name: "vkCmdFillMemoryKHR",
        stage: Stages::CLEAR,
    };
    pub(crate) const UPDATE_MEMORY: Self = Self {
        name: "vkCmdUpdateMemoryKHR",
        stage: Stages::CLEAR,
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
    /// It has no stage, since its render pass shows the checker all its accesses at once.
    pub(crate) const CLEAR_ATTACHMENTS: Self = Self {
        name: "vkCmdClearAttachments",
        stage: Stages::empty(),
    };
    pub(crate) const CLEAR_DEPTH: Self = Self {
        name: "vkCmdClearDepthStencilImage",
        stage: Stages::CLEAR,
    };
}

/// Memory that holds all that a transfer reads, and all that it writes.
pub(crate) struct Ends {
    pub(crate) source: Span,
    pub(crate) target: Span,
}

/// A recorded command.
///
/// Ranges are into the arrays of the [`Recording`]. Set numbers and push constants are within the
/// device's limits.
pub(crate) enum Command {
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
    /// Binds a set in a descriptor buffer, or a heap.
    Rebind(Rebinding),
    /// From here on a valid app does not rely on these kinds of state, unless it sets them again.
    Invalidate(StateKinds),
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
    /// `stages` are those of its dispatches.
    Generated {
        generated: Box<Generated>,
        stages: Stages,
    },
    Preprocess(Box<Generated>),
    /// Dispatches are discarded from here on if the word is zero, or unless it is if inverted.
    BeginCondition {
        predicate: Span,
        is_inverted: bool,
    },
    EndCondition,
    IndirectCopy(Box<IndirectCopy>),
    /// A secondary command buffer.
    Execute(Arc<Recording>),
    Transfer(&'static Transfer, Box<Action>),
    /// A command that accesses no buffer or image.
    Run(Box<PlainAction>),
    /// They wait for the events, or for the earlier commands if there are none.
    Barriers {
        barriers: Box<[Barrier]>,
        events: Box<[Shared<Event>]>,
    },
    /// Sets the event after these stages.
    SetEvent(Shared<Event>, Stages),
    /// Starts to count invocations, for a query.
    BeginCount,
    EndCount(Box<CountAction>),
}

impl Command {
    /// The stages in which it accesses memory.
    pub(crate) fn stages(&self) -> Stages {
        match self {
            Self::Dispatch { stages, .. } => *stages,
            Self::DispatchIndirect { stages, .. } | Self::Generated { stages, .. } => {
                Stages::INDIRECT | *stages
            }
            Self::Preprocess(_) => Stages::PREPROCESS,
            Self::BeginCondition { .. } => Stages::PREDICATE,
            Self::IndirectCopy(_) => Stages::COPY_INDIRECT | Stages::COPY,
            Self::Execute(secondary) => secondary.stages(),
            Self::Transfer(transfer, _) if transfer.stage == Stages::BUILD => Stages::BUILDS,
            Self::Transfer(transfer, _) => transfer.stage,
            Self::Barriers { barriers, .. }
                if barriers.iter().any(|barrier| barrier.is_transition) =>
            {
                Stages::TRANSITION
            }
            _ => Stages::empty(),
        }
    }
}

/// Commands, with copies of all the data that they were given.
#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) commands: Vec<Command>,
    pub(crate) dynamic_offsets: Vec<u32>,
    pub(crate) pushed_slots: Vec<Slot>,
    pub(crate) push_constants: Vec<u8>,
    /// One for each transfer, if the device's memory has a side of the host's.
    pub(crate) transfer_ends: Vec<Ends>,
    /// The most secondary command buffers that it executes one within another.
    pub(super) depth: u32,
    /// For the primary command buffer that executes this one to record after it.
    pub(super) deferred: Vec<Deferred>,
    /// Worked out when the device's tracker first asks.
    stages_from: OnceLock<Vec<Stages>>,
}

impl Recording {
    /// The stages of all commands, if the device has a tracker.
    pub(crate) fn stages(&self) -> Stages {
        self.stages_from().first().copied().unwrap_or_default()
    }

    /// For each position, the stages of the commands from there on. Empty unless the device has a
    /// tracker.
    pub(crate) fn stages_from(&self) -> &[Stages] {
        self.stages_from.get_or_init(|| {
            let commands = if Tracker::is_needed() {
                &self.commands[..]
            } else {
                &[]
            };
            let mut stages: Vec<_> = commands.iter().map(Command::stages).collect();
            for position in (1..stages.len()).rev() {
                let later = stages[position];
                stages[position - 1] |= later;
            }
            stages
        })
    }

    pub(super) fn push(&mut self, command: Command) -> Result {
        host::memory::push(&mut self.commands, command)
    }

    /// Keeps the capacity, for the next recording.
    pub(super) fn clear(&mut self) {
        self.commands.clear();
        self.dynamic_offsets.clear();
        self.pushed_slots.clear();
        self.push_constants.clear();
        self.transfer_ends.clear();
        self.depth = 0;
        self.deferred.clear();
        self.stages_from.take();
    }
}

/// Adds `items` to the end of `array`, and tells where they are.
pub(super) fn append<T>(
    array: &mut Vec<T>,
    items: impl ExactSizeIterator<Item = T>,
) -> Result<Range<usize>> {
    host::memory::grow(array, items.len())?;
    let start = array.len();
    array.extend(items);
    Ok(start..array.len())
}
