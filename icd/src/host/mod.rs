//! Living inside the host program: its memory, its signals, its standard error, its debug
//! callbacks and its exit.

mod exit;
mod imports;
pub(crate) mod memory;
pub(crate) mod messengers;
pub(crate) mod signals;
pub(crate) mod stderr;
pub(crate) mod tools;
