//! Fences, semaphores and events. Their states are atomics; waiting for them is the device's [`Monitor`]'s job.

pub(crate) mod event;
pub(crate) mod fence;
mod monitor;
pub(crate) mod semaphore;

pub(crate) use fence::Fence;
pub(crate) use monitor::{Monitor, spin};
pub(crate) use semaphore::Semaphore;
