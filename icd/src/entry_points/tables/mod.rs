//! Every Vulkan command, beside the function that implements it.
//!
//! A row is all that a command needs: its C function, panic guard and aliases follow from it, and
//! it compiles only if the function's parameters match the command's (see [`crate::abi`] for the
//! types that they may have).

use hornito_registry::vk;

use super::graphics::{self, Surface, cannot_draw, cannot_present};
use super::row::{self, Row, rows};
use super::{debug_report, debug_utils, lookup};
use crate::abi::{self, Capacity, List, Unused, destroy_child};
use crate::host::messengers::Messenger;
use crate::objects::acceleration::{self, AccelerationStructure};
use crate::objects::descriptor::stored::{self, write::no_capture_replay};
use crate::objects::device::{self, Device};
use crate::objects::generated;
use crate::objects::image::{self, conversion, sampler, sparse, view};
use crate::objects::instance::{self, Instance};
use crate::objects::physical_device::{self, PhysicalDevice};
use crate::objects::render_pass::{self, RenderPass, framebuffer};
use crate::objects::sync::{self, event, fence, semaphore};
use crate::objects::timestamps;
use crate::objects::{buffer, descriptor, memory, pipeline, private_data, query_pool};
use crate::queues::{self, Queue, QueueSet, submit};
use crate::recording::stored_descriptors;
use crate::recording::{self, CommandBuffer, barrier, compute, image_transfer, query, transfer};
use crate::recording::{by_address, condition, indirect_copy};

/// A command whose outcome does not depend on its arguments. Each `_` is one of them, after the
/// first handle.
macro_rules! always {
    ($parent:ident $(, $argument:tt)* => $outcome:expr) => {
        |_: &$parent, $(_: Unused<$argument>),*| $outcome
    };
}

/// A command that has no effect on this device.
macro_rules! nothing {
    ($($arguments:tt)*) => { always!($($arguments)* => ()) };
}

/// A command that would draw.
macro_rules! drawing {
    ($($argument:tt),*) => { always!(CommandBuffer $(, $argument)* => cannot_draw()) };
}

// These come after the macros, which they use.
mod extensions;
mod later_versions;
mod vulkan_1_0;

pub(super) fn all_rows() -> impl Iterator<Item = &'static Row> {
    [vulkan_1_0::ROWS, later_versions::ROWS, extensions::ROWS]
        .into_iter()
        .flatten()
}
