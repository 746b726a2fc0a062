//! Queues. Each runs its submissions in order on a thread of its own, since a wait may come before its signal.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use ash::vk;
use hornito_runtime::check::{Kind, Stages};
use hornito_runtime::{Executor, SparseBind};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::abi::{Count, Parent, Shared, Valid, field, object};
use crate::check;
use crate::command::Recording;
use crate::command::barrier::Unordered;
use crate::debug_utils::Messengers;
use crate::device::Context;
use crate::error::{Error, Result};
use crate::sync::{Fence, Semaphore, spin};

/// Shaders are compiled on this stack. Only the pages that are touched cost anything.
const STACK_SIZE: usize = 64 << 20;

pub(crate) struct Queue {
    context: Arc<Context>,
    /// Started by the first submission.
    thread: Mutex<Option<(Sender<Steps>, JoinHandle<()>)>>,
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
        &self.context.messengers
    }
}

pub(crate) enum Step {
    /// The app has waited for all that came before.
    Idle,
    Wait(Shared<Semaphore>, u64),
    Execute(Arc<Recording>),
    Bind(Box<SparseBind>),
    Signal(Shared<Semaphore>, u64),
    SignalFence(Shared<Fence>),
}

/// One submission, with all its batches.
pub(crate) type Steps = SmallVec<[Step; 4]>;

impl Step {
    fn wait(semaphore: &Valid<vk::Semaphore>, value: u64) -> Result<Self> {
        Ok(Self::Wait(semaphore.get()?.clone(), value))
    }

    fn execute(commands: &Valid<vk::CommandBuffer>) -> Result<Self> {
        let commands = commands.get()?;
        commands.executable().map(Self::Execute).map_err(|error| error.about(commands))
    }

    fn signal(semaphore: &Valid<vk::Semaphore>, value: u64) -> Result<Self> {
        Ok(Self::Signal(semaphore.get()?.clone(), value))
    }

    fn run(self, context: &Context, executor: &mut Executor, unordered: &mut Unordered) -> Result {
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

impl Queue {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, thread: Mutex::default(), backlog: Arc::default() }
    }

    pub(crate) fn submit(&self, mut steps: Steps, fence: Valid<vk::Fence>) -> Result {
        self.context.monitor.check()?;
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
        steps.extend(fence.optional().cloned().map(Step::SignalFence));
        if self.backlog.is_awaited.swap(false, Ordering::AcqRel) && check::is_on(Kind::MissingBarrier) {
            steps.insert(0, Step::Idle);
        }
        self.backlog.pending.fetch_add(1, Ordering::Release);
        sender.send(steps).map_err(|_| vk::Result::ERROR_DEVICE_LOST.into())
    }

    fn start(&self) -> Result<(Sender<Steps>, JoinHandle<()>)> {
        let (sender, receiver) = channel();
        let (context, backlog) = (self.context.clone(), self.backlog.clone());
        let builder = thread::Builder::new().name("hornito-queue".into()).stack_size(STACK_SIZE);
        let thread = builder.spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| serve(&context, &receiver, &backlog)));
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
                // The message comes first: an app may exit as soon as it sees the loss.
                context.messengers.report(error.about("the device is lost"));
                context.monitor.lose();
            }
        });
        let failure =
            |error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot start a thread: {error}"));
        Ok((sender, thread.map_err(failure)?))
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
fn serve(context: &Context, submissions: &Receiver<Steps>, backlog: &Backlog) -> Result {
    reset_floating_point_modes();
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

/// A thread inherits its creator's rounding and flushing modes, and the host program may have changed them.
fn reset_floating_point_modes() {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            fn fesetenv(environment: *const std::ffi::c_void) -> std::ffi::c_int;
        }
        // SAFETY: -1 is `FE_DFL_ENV` in glibc and musl, and the default modes are those that Rust assumes.
        unsafe { fesetenv(usize::MAX as *const _) };
    }
}

pub(crate) fn submit2(queue: &Queue, _: Count, batches: &[Valid<vk::SubmitInfo2>], fence: Valid<vk::Fence>) -> Result {
    let mut steps = Steps::new();
    for batch in batches {
        for wait in field!(batch.p_wait_semaphore_infos[wait_semaphore_info_count]) {
            steps.push(Step::wait(field!(wait.semaphore), wait.value)?);
        }
        for commands in field!(batch.p_command_buffer_infos[command_buffer_info_count]) {
            steps.push(Step::execute(field!(commands.command_buffer))?);
        }
        for signal in field!(batch.p_signal_semaphore_infos[signal_semaphore_info_count]) {
            steps.push(Step::signal(field!(signal.semaphore), signal.value)?);
        }
    }
    queue.submit(steps, fence)
}

/// The first and the last steps of a batch whose semaphores have their values in a structure apart.
pub(crate) fn semaphore_steps(
    waits: &[Valid<vk::Semaphore>],
    signals: &[Valid<vk::Semaphore>],
    timeline: Option<&Valid<vk::TimelineSemaphoreSubmitInfo>>,
) -> Result<[Steps; 2]> {
    let steps =
        |semaphores: &[_], values: Option<&[Valid<u64>]>, step: fn(&Valid<vk::Semaphore>, u64) -> Result<Step>| {
            let values = values.into_iter().flatten().map(|value| **value).chain(std::iter::repeat(0));
            semaphores.iter().zip(values).map(|(semaphore, value)| step(semaphore, value)).collect::<Result<Steps>>()
        };
    let wait_values = timeline.map(|values| field!(values.p_wait_semaphore_values[wait_semaphore_value_count]));
    let signal_values = timeline.map(|values| field!(values.p_signal_semaphore_values[signal_semaphore_value_count]));
    Ok([steps(waits, wait_values, Step::wait)?, steps(signals, signal_values, Step::signal)?])
}

pub(crate) fn submit(queue: &Queue, _: Count, batches: &[Valid<vk::SubmitInfo>], fence: Valid<vk::Fence>) -> Result {
    let mut steps = Steps::new();
    for batch in batches {
        let waits = field!(batch.p_wait_semaphores[wait_semaphore_count]);
        let signals = field!(batch.p_signal_semaphores[signal_semaphore_count]);
        let [waits, signals] = semaphore_steps(waits, signals, batch.next())?;
        steps.extend(waits);
        for commands in field!(batch.p_command_buffers[command_buffer_count]) {
            steps.push(Step::execute(commands)?);
        }
        steps.extend(signals);
    }
    queue.submit(steps, fence)
}

pub(crate) fn wait_idle(queue: &Queue) -> Result {
    queue.context.monitor.check()?;
    queue.backlog.is_awaited.store(true, Ordering::Release);
    queue.context.monitor.wait(|| queue.backlog.pending.load(Ordering::Acquire) == 0)
}
