//! Command buffers: recording commands, and running them.
//!
//! A queue runs commands one after another, each to its end, so only the checker needs barriers.
//! Dispatches and their state are [`recording::Command`]s that allocate nothing. Any other command
//! is a closure, given to [`CommandBuffer::record`] by the entry point that reads its arguments.

pub(crate) mod barrier;
pub(crate) mod buffer;
pub(crate) mod compute;
mod execute;
mod inspect;
pub(crate) mod pool;
mod recording;
pub(crate) mod stages;
pub(crate) mod transfer;
mod unordered;

pub(crate) use buffer::CommandBuffer;
pub(crate) use recording::{Recording, Transfer};
pub(crate) use unordered::Unordered;
