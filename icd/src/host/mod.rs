//! Living inside the host program: its memory, its standard error, its debug callbacks,
//! its clocks, the files that it shares, and its exit.

pub(crate) mod clock;
mod exit;
pub(crate) mod memory;
pub(crate) mod messengers;
pub(crate) mod sharing;
pub(crate) mod stderr;
pub(crate) mod tools;
