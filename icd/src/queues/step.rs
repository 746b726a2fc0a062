//! What a queue's thread does. A submission, with all its batches, is a list of steps.

use std::sync::Arc;

use hornito_runtime::Executor;
use hornito_runtime::check::Stages;
use hornito_tools::test_log::Activity;

use super::execute::execute;
use super::hosted::Hosted;
use super::reach;
use super::unordered::Unordered;
use crate::abi::Shared;
use crate::error::Result;
use crate::objects::context::Context;
use crate::objects::image::sparse::Bind;
use crate::objects::memory::host_side::Reach;
use crate::objects::ordering::Planner;
use crate::objects::sync::{Goal, Semaphore};
use crate::recording::Recording;

/// A wait for a semaphore, or a signal of it.
pub(super) struct Operation {
    pub semaphore: Shared<Semaphore>,
    pub goal: Goal,
    /// The stages that the wait holds up, or that the signal comes after.
    pub stages: Stages,
}

pub(super) enum QueueStep {
    Wait(Operation),
    Execute(Arc<Recording>),
    Bind(Box<Bind>),
    Signal(Operation),
    SignalFence(Goal),
}

impl QueueStep {
    /// Settles the payload and the value that an operation on a semaphore will wait for or signal.
    pub(super) fn enqueue(&mut self) {
        match self {
            Self::Wait(wait) => wait.goal = wait.semaphore.enqueue_wait(wait.goal.value),
            Self::Signal(signal) => {
                signal.goal = signal.semaphore.enqueue_signal(signal.goal.value)
            }
            Self::SignalFence(fence) => fence.enqueue_fence_signal(),
            _ => {}
        }
    }

    /// The memory that it names, if it runs a command buffer.
    pub(super) fn reach(&self) -> Option<Reach> {
        match self {
            Self::Execute(recording) => Some(reach::of_recording(recording)),
            _ => None,
        }
    }

    /// Tells the checker's forecast of the step, when it is submitted.
    pub(super) fn plan(&self, planner: &mut Planner<'_>) {
        match self {
            Self::Wait(wait) => planner.wait(wait.goal.signals(), wait.goal.value, wait.stages),
            Self::Execute(recording) => planner.execute(recording.stages()),
            Self::Bind(_) => {}
            Self::Signal(signal) => {
                planner.signal(signal.goal.signals(), signal.goal.value, signal.stages)
            }
            Self::SignalFence(fence) => planner.signal(fence.signals(), fence.value, Stages::all()),
        }
    }

    pub(super) fn run<'a>(
        self,
        context: &'a Context,
        executor: &mut Executor,
        unordered: &mut Unordered<'a>,
    ) -> Result {
        let Context {
            monitor, tracker, ..
        } = context;
        let queue = unordered.queue;
        monitor.check()?;
        match self {
            Self::Wait(wait) => wait.goal.wait_on_queue(context, queue, wait.stages)?,
            Self::Execute(recording) => {
                let _running = Activity::command_buffer();
                if let Some(tracker) = tracker {
                    unordered.outlook =
                        tracker.begin_commands(queue, recording.stages(), monitor)?;
                }
                let is_awaited = tracker.as_ref().is_some_and(|it| it.is_awaited(queue));
                unordered.hosted = Hosted::begin(context, queue, &recording, is_awaited);
                execute(&recording, context, executor, unordered, false)?;
                if let Some(hosted) = unordered.hosted.take() {
                    hosted.end();
                }
                if let Some(tracker) = tracker {
                    tracker.end_commands(queue);
                }
            }
            Self::Bind(bind) => bind.apply()?,
            Self::Signal(signal) => signal.goal.signal_from_queue(context, queue, signal.stages),
            Self::SignalFence(fence) => fence.signal_from_queue(context, queue, Stages::all()),
        }
        Ok(())
    }
}
