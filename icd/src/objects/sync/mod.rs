//! Fences, semaphores and events. Their states are atomics, and the device's monitor waits for
//! them. [`external`] shares those of fences and semaphores with other devices and processes.

pub(crate) mod event;
pub(crate) mod external;
pub(crate) mod fence;
mod goal;
mod payload;
pub(crate) mod semaphore;

pub(crate) use event::Event;
pub(crate) use fence::Fence;
pub(crate) use goal::Goal;
pub(crate) use semaphore::Semaphore;
