//! Command buffers, and the commands that record into them.
//!
//! Recording checks a command's arguments and copies all that it needs. Dispatches and their state
//! are [`Command`]s that allocate nothing. Most other commands are closures, which the entry point
//! gives to [`CommandBuffer::record`] or [`CommandBuffer::record_transfer`].

pub(crate) mod barrier;
pub(crate) mod buffer;
mod command;
pub(crate) mod compute;
pub(crate) mod host_copy;
pub(crate) mod image_transfer;
pub(crate) mod pool;
pub(crate) mod query;
mod region;
pub(crate) mod stages;
pub(crate) mod transfer;

pub(crate) use buffer::CommandBuffer;
pub(crate) use command::{Command, Recording, Transfer};
