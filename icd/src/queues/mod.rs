//! Queues: submitting command buffers, and running them.
//!
//! A queue runs its commands one after another, each to its end. It does so on a thread of its own,
//! since an app may submit a wait before the signal that ends it.

mod arguments;
mod execute;
mod generated;
mod hosted;
mod indirect_copy;
mod reach;
mod set;
mod step;
pub(crate) mod submit;
mod unordered;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};

use ash::vk;
use hornito_runtime::{Executor, FloatMode};
use hornito_tools::test_log::Activity;
use parking_lot::Mutex;

pub(crate) use self::set::QueueSet;
use self::step::QueueStep;
use self::unordered::Unordered;
use crate::abi::{Optional, Parent, object};

use crate::error::{Error, Result};
use crate::host;
use crate::host::messengers::Messengers;
use crate::host::tools::show_finding;
use crate::objects::context::Context;
use crate::objects::monitor::spin;
use crate::objects::ordering::Start;

/// Shaders are compiled on this stack. Only the pages that are touched cost anything.
const STACK_SIZE: usize = 64 << 20;

struct Submission {
    /// Present if the device has a tracker.
    start: Option<Box<Start>>,
    steps: Vec<QueueStep>,
    /// Keeps the test that submitted it from ending before it has run.
    _pending: Activity,
}

/// A queue's thread. It ends when the sender is dropped.
struct Thread {
    sender: Sender<Submission>,
    handle: JoinHandle<()>,
}

pub(crate) struct Queue {
    context: Arc<Context>,
    messengers: Messengers,
    /// Started by the first submission.
    thread: Mutex<Option<Thread>>,
    /// Its place among the device's queues.
    number: usize,
    /// Submissions that have not finished.
    pending: Arc<AtomicU64>,
}

object!(Queue, vk::Queue as Parent);

impl Parent for Queue {
    fn messengers(&self) -> &Messengers {
        &self.messengers
    }

    fn note_optional(&self, command: &Optional) {
        if let Some(audit) = &self.context.audit {
            audit.command(command);
        }
    }

    fn finish_command(&self) {
        self.context.messengers.deliver();
    }
}

impl Queue {
    fn new(context: Arc<Context>, messengers: Messengers, number: usize) -> Self {
        Self {
            context,
            messengers,
            thread: Mutex::default(),
            number,
            pending: Arc::default(),
        }
    }

    /// Tells the checker that the app is about to wait for all that the queue has.
    fn expect_idle(&self) {
        self.context
            .track(|tracker| tracker.expect_idle(self.number));
    }

    fn enqueue(&self, mut steps: Vec<QueueStep>) -> Result {
        host::memory::check()?;
        let mut thread = self.thread.lock();
        let Thread { sender, .. } = match &mut *thread {
            Some(running) => running,
            idle => idle.insert(self.start()?),
        };
        // Nothing can fail from here on, so a refused submission leaves its semaphores as they
        // were.
        steps.iter_mut().for_each(QueueStep::enqueue);
        let host_side = self.context.checked_host_side();
        let followed = host_side.map_or(&[][..], |_| &steps[..]);
        let reaches: Vec<_> = followed.iter().filter_map(QueueStep::reach).collect();
        let mut start = None;
        self.context.track(|tracker| {
            let mut planner = tracker.plan(self.number);
            steps.iter().for_each(|step| step.plan(&mut planner));
            if reaches.iter().any(|reach| reach.waits_for_event) {
                planner.gate();
            }
            start = Some(Box::new(planner.finish()));
        });
        if let Some((side, start)) = host_side.zip(start.as_ref()) {
            side.submit(self.number, &reaches, start.is_gated);
        }
        self.pending.fetch_add(1, Ordering::Release);
        sender
            .send(Submission {
                start,
                steps,
                _pending: Activity::submission(),
            })
            .map_err(|_| vk::Result::ERROR_DEVICE_LOST.into())
    }

    fn start(&self) -> Result<Thread> {
        // The C library aborts if a thread gets its stack, and then nothing for its thread-local
        // data. So the thread starts while there is known to be room.
        host::memory::probe(STACK_SIZE)?;
        let (sender, receiver) = channel();
        let started = Arc::new(Barrier::new(2));
        let starting = started.clone();
        let context = self.context.clone();
        let number = self.number;
        let pending = self.pending.clone();
        let work = move || {
            starting.wait();
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                serve(&context, number, &receiver, &pending)
            }));
            // A device is lost once. What fails after that was only stopped.
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic)))
                && context.monitor.check().is_ok()
            {
                // The message comes first: an app may exit as soon as it sees the loss.
                show_finding(&context.messengers, "a submitted command", &error);
                context.messengers.report(error.about("the device is lost"));
                context.lose();
            }
        };
        let builder = thread::Builder::new()
            .name("hornito-queue".into())
            .stack_size(STACK_SIZE);
        let failure = |error| {
            Error::new(
                vk::Result::ERROR_OUT_OF_HOST_MEMORY,
                format!("cannot start a thread: {error}"),
            )
        };
        let handle = hornito_system::signals::blocked(|| builder.spawn(work)).map_err(failure)?;
        started.wait();
        Ok(Thread { sender, handle })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(Thread { sender, handle }) = self.thread.get_mut().take() {
            drop(sender);
            // The thread catches and reports its own panics.
            let _ = handle.join();
        }
    }
}

/// Runs submissions until the queue is destroyed or one of them fails.
fn serve(
    context: &Context,
    number: usize,
    submissions: &Receiver<Submission>,
    pending: &AtomicU64,
) -> Result {
    let _mode = FloatMode::enter(true);
    let mut executor = Executor::new(context.workers.clone());
    let mut unordered = Unordered::new(context, number);
    while let Some(submission) =
        spin(|| submissions.try_recv().ok()).or_else(|| submissions.recv().ok())
    {
        let tracking = context.tracker.as_ref().zip(submission.start);
        if let Some((tracker, start)) = &tracking {
            tracker.begin_submission(number, start);
            unordered.submission = start.number;
        }
        submission
            .steps
            .into_iter()
            .try_for_each(|step| step.run(context, &mut executor, &mut unordered))?;
        if let Some((tracker, start)) = &tracking {
            tracker.end_submission(start.number);
        }
        context
            .monitor
            .update(|| _ = pending.fetch_sub(1, Ordering::Release));
    }
    Ok(())
}

pub(crate) fn wait_idle(queue: &Queue) -> Result {
    queue.expect_idle();
    queue
        .context
        .monitor
        .wait(|| queue.pending.load(Ordering::Acquire) == 0)?;
    queue
        .context
        .track(|tracker| tracker.learn_idle(queue.number));
    queue.context.learn_progress();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::description::{Description, Enabled};
    use crate::recording::{CommandBuffer, buffer};

    #[test]
    fn a_panic_on_the_queues_thread_loses_the_device() {
        let messengers = Messengers::default();
        let description = Arc::new(Description::strict());
        let level = vk::CommandBufferLevel::PRIMARY;
        let enabled = Enabled {
            api_version: description.core.api_version,
            extensions: Vec::new(),
            features: description.features.clone(),
        };
        let context = Context::new(description, &enabled, &messengers);
        let commands = CommandBuffer::new(level, &context, messengers.clone());
        commands.record(|_| panic!("on purpose")).unwrap();
        assert_eq!(buffer::end(&commands), vk::Result::SUCCESS);
        let queue = Queue::new(context, messengers, 0);
        queue
            .enqueue(vec![QueueStep::Execute(commands.executable().unwrap())])
            .unwrap();
        assert_eq!(
            wait_idle(&queue).unwrap_err().code,
            vk::Result::ERROR_DEVICE_LOST
        );
    }
}
