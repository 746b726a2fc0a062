//! Fences, semaphores and events. Their states are atomics, and the device's monitor waits for
//! them.

pub(crate) mod event;
pub(crate) mod fence;
pub(crate) mod semaphore;

pub(crate) use event::Event;
pub(crate) use fence::Fence;
pub(crate) use semaphore::Semaphore;
