//! What a queue's thread does. A submission, with all its batches, is a list of steps.

use std::sync::Arc;

use hornito_runtime::{Executor, SparseBind};

use crate::abi::Shared;
use crate::command::{Recording, Unordered};
use crate::context::Context;
use crate::error::Result;
use crate::sync::{Fence, Semaphore};

pub(super) enum Step {
    /// The app has waited for all that came before.
    Idle,
    Wait(Shared<Semaphore>, u64),
    Execute(Arc<Recording>),
    Bind(Box<SparseBind>),
    Signal(Shared<Semaphore>, u64),
    SignalFence(Shared<Fence>),
}

impl Step {
    pub(super) fn run(self, context: &Context, executor: &mut Executor, unordered: &mut Unordered) -> Result {
        let monitor = &context.monitor;
        monitor.check()?;
        if !matches!(self, Self::Execute(_)) {
            unordered.hazards.clear();
        }
        match self {
            Self::Idle => {}
            Self::Wait(semaphore, value) => monitor.wait(|| semaphore.has_reached(value))?,
            Self::Execute(recording) => _ = recording.execute(context, executor, unordered)?,
            Self::Bind(bind) => bind.apply()?,
            Self::Signal(semaphore, value) => monitor.update(|| semaphore.signal(value)),
            Self::SignalFence(fence) => monitor.update(|| fence.signal()),
        }
        Ok(())
    }
}
