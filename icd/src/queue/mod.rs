//! Queues. Each runs its submissions in order on a thread of its own, since a wait may come before its signal.

mod step;
pub(crate) mod submit;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};

use ash::vk;
use hornito_runtime::check::{Kind, Stages};
use hornito_runtime::{Executor, FloatMode};
use parking_lot::Mutex;

use self::step::Step;
use crate::abi::{Parent, object};
use crate::command::Unordered;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::messengers::Messengers;
use crate::monitor::spin;
use crate::{check, host_memory, signals};

/// Shaders are compiled on this stack. Only the pages that are touched cost anything.
const STACK_SIZE: usize = 64 << 20;

type Thread = (Sender<Vec<Step>>, JoinHandle<()>);

pub(crate) struct Queue {
    context: Arc<Context>,
    messengers: Messengers,
    /// Started by the first submission.
    thread: Mutex<Option<Thread>>,
    backlog: Arc<Backlog>,
}

#[derive(Default)]
struct Backlog {
    /// Submissions that have not finished.
    pending: AtomicU64,
    /// The app has begun to wait for the queue since its last submission.
    is_awaited: AtomicBool,
}

impl Backlog {
    /// The stages of the commands that may follow a recording with nothing to order them. `rest` is what is left
    /// of its submission. The app is taken to wait for whatever it has asked to be signalled.
    fn sequel(&self, rest: &[Step]) -> Stages {
        if !check::is_on(Kind::MissingBarrier) {
            return Stages::empty();
        }
        let mut stages = Stages::empty();
        for step in rest {
            let Step::Execute(recording) = step else { return stages };
            stages |= recording.stages();
        }
        // Waiting a moment for the app's next call only saves work: that call decides what is reported.
        let is_last = || self.is_awaited.load(Ordering::Acquire) && self.pending.load(Ordering::Acquire) == 1;
        spin(|| is_last().then_some(stages)).unwrap_or(stages | Stages::TRANSFER | Stages::COMPUTE)
    }
}

object!(Queue, vk::Queue as Parent);

impl Parent for Queue {
    fn messengers(&self) -> &Messengers {
        &self.messengers
    }

    fn finish_command(&self) {
        self.context.messengers.deliver();
    }
}

impl Queue {
    pub(crate) fn new(context: Arc<Context>, messengers: Messengers) -> Self {
        Self { context, messengers, thread: Mutex::default(), backlog: Arc::default() }
    }

    fn enqueue(&self, mut steps: Vec<Step>) -> Result {
        let marks_idleness = check::is_on(Kind::MissingBarrier);
        host_memory::grow(&mut steps, marks_idleness.into())?;
        let mut thread = self.thread.lock();
        let (sender, _) = match &mut *thread {
            Some(running) => running,
            idle => idle.insert(self.start()?),
        };
        // Nothing can fail from here on, so a refused submission leaves its semaphores as they were.
        for step in &mut steps {
            if let Step::Wait(semaphore, value) = step {
                *value = semaphore.enqueue_wait(*value);
            }
        }
        if self.backlog.is_awaited.swap(false, Ordering::AcqRel) && marks_idleness {
            steps.insert(0, Step::Idle);
        }
        self.backlog.pending.fetch_add(1, Ordering::Release);
        sender.send(steps).map_err(|_| vk::Result::ERROR_DEVICE_LOST.into())
    }

    fn start(&self) -> Result<Thread> {
        // The C library aborts if a thread gets its stack, and then nothing for its thread-local data. So the
        // thread starts while there is known to be room.
        host_memory::probe(STACK_SIZE)?;
        let ((sender, receiver), started) = (channel(), Arc::new(Barrier::new(2)));
        let starting = started.clone();
        let (context, backlog) = (self.context.clone(), self.backlog.clone());
        let work = move || {
            starting.wait();
            let outcome = catch_unwind(AssertUnwindSafe(|| serve(&context, &receiver, &backlog)));
            // A device is lost once. What fails after that was only stopped.
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic)))
                && context.monitor.check().is_ok()
            {
                // The message comes first: an app may exit as soon as it sees the loss.
                error.show_finding("a submitted command", &context.messengers);
                context.messengers.report(error.about("the device is lost"));
                context.lose();
            }
        };
        let builder = thread::Builder::new().name("hornito-queue".into()).stack_size(STACK_SIZE);
        let failure =
            |error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot start a thread: {error}"));
        let thread = signals::blocked(|| builder.spawn(work)).map_err(failure)?;
        started.wait();
        Ok((sender, thread))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.get_mut().take() {
            drop(sender);
            // The thread catches and reports its own panics.
            let _ = thread.join();
        }
    }
}

/// Runs submissions until the queue is destroyed or one of them fails.
fn serve(context: &Context, submissions: &Receiver<Vec<Step>>, backlog: &Backlog) -> Result {
    let _mode = FloatMode::enter(true);
    let (mut executor, mut unordered) = (Executor::new(context.workers.clone()), Unordered::default());
    while let Some(steps) = spin(|| submissions.try_recv().ok()).or_else(|| submissions.recv().ok()) {
        let mut steps = steps.into_iter();
        while let Some(step) = steps.next() {
            if matches!(step, Step::Execute(_)) {
                unordered.sequel = backlog.sequel(steps.as_slice());
            }
            step.run(context, &mut executor, &mut unordered)?;
        }
        context.monitor.update(|| _ = backlog.pending.fetch_sub(1, Ordering::Release));
    }
    Ok(())
}

pub(crate) fn wait_idle(queue: &Queue) -> Result {
    queue.backlog.is_awaited.store(true, Ordering::Release);
    queue.context.monitor.wait(|| queue.backlog.pending.load(Ordering::Acquire) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::{CommandBuffer, buffer};

    #[test]
    fn a_panic_on_the_queues_thread_loses_the_device() {
        let messengers = Messengers::default();
        let commands = CommandBuffer::new(vk::CommandBufferLevel::PRIMARY, messengers.clone());
        commands.record(|_| panic!("on purpose")).unwrap();
        assert_eq!(buffer::end(&commands), vk::Result::SUCCESS);
        let queue = Queue::new(Context::new(&messengers), messengers);
        queue.enqueue(vec![Step::Execute(commands.executable().unwrap())]).unwrap();
        assert_eq!(wait_idle(&queue).unwrap_err().code, vk::Result::ERROR_DEVICE_LOST);
    }
}
