//! Command buffers, and the commands that record into them.
//!
//! Recording checks a command's arguments and copies all that it needs. Dispatches and their state
//! are [`Command`]s that allocate nothing. Most other commands are closures, which the entry point
//! gives to [`CommandBuffer::record`] or [`CommandBuffer::record_transfer`].

pub(crate) mod acceleration;
pub(crate) mod addresses;
pub(crate) mod barrier;
pub(crate) mod buffer;
pub(crate) mod by_address;
mod command;
pub(crate) mod compute;
pub(crate) mod condition;
pub(crate) mod generated;
pub(crate) mod host_copy;
pub(crate) mod image_transfer;
pub(crate) mod indirect_copy;
pub(crate) mod pool;
pub(crate) mod query;
mod region;
mod region_copy;
pub(crate) mod render_pass;
pub(crate) mod stages;
pub(crate) mod stored_descriptors;
pub(crate) mod transfer;

pub(crate) use buffer::CommandBuffer;
pub(crate) use command::{Command, Recording, Transfer};
