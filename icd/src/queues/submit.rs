//! The commands that submit work: they turn batches into steps. A refused submission changes
//! nothing.

use ash::vk;

use super::Queue;
use super::step::{Operation, QueueStep};
use crate::abi::{Count, Shared, Valid};
use crate::error::Result;
use crate::host;
use crate::objects::image::sparse::Bind;
use crate::objects::sync::Fence;
use crate::recording::stages::{blocked_by, finished_by, widen};

#[derive(Default)]
struct Steps(Vec<QueueStep>);

type Mask = vk::PipelineStageFlags2;

impl Steps {
    fn push(&mut self, step: QueueStep) -> Result {
        host::memory::push(&mut self.0, step)
    }

    fn execute(&mut self, commands: &Valid<vk::CommandBuffer>) -> Result {
        let commands = commands.get()?;
        self.push(QueueStep::Execute(
            commands
                .executable()
                .map_err(|error| error.about(commands))?,
        ))
    }

    fn wait(&mut self, semaphore: &Valid<vk::Semaphore>, value: u64, mask: Mask) -> Result {
        self.push(QueueStep::Wait(Operation {
            semaphore: semaphore.get()?.clone(),
            goal: semaphore.get()?.at(value),
            stages: blocked_by(mask),
        }))
    }

    fn signal(&mut self, semaphore: &Valid<vk::Semaphore>, value: u64, mask: Mask) -> Result {
        self.push(QueueStep::Signal(Operation {
            semaphore: semaphore.get()?.clone(),
            goal: semaphore.get()?.at(value),
            stages: finished_by(mask),
        }))
    }

    /// Adds a batch of an older command, where the semaphores' values and stages are in arrays of
    /// their own. `body` adds the work between the waits and the signals.
    fn older_batch(
        &mut self,
        [waits, signals]: [&[Valid<vk::Semaphore>]; 2],
        wait_masks: &[Valid<vk::PipelineStageFlags>],
        timeline: Option<&Valid<vk::TimelineSemaphoreSubmitInfo>>,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let wait_values = timeline.map(|timeline| timeline.p_wait_semaphore_values());
        let signal_values = timeline.map(|timeline| timeline.p_signal_semaphore_values());
        let value = |values: Option<&[Valid<u64>]>, index: usize| {
            values
                .unwrap_or_default()
                .get(index)
                .map_or(0, |value| **value)
        };
        for (index, semaphore) in waits.iter().enumerate() {
            let mask = wait_masks
                .get(index)
                .map_or(Mask::ALL_COMMANDS, |mask| widen(**mask));
            self.wait(semaphore, value(wait_values, index), mask)?;
        }
        body(self)?;
        for (index, semaphore) in signals.iter().enumerate() {
            self.signal(semaphore, value(signal_values, index), Mask::ALL_COMMANDS)?;
        }
        Ok(())
    }

    /// A sparse resource has addresses of its own, so what was made from it earlier follows every
    /// bind.
    fn bind(&mut self, bind: Bind) -> Result {
        self.push(QueueStep::Bind(Box::new(bind)))
    }
}

/// Submits what `add` makes of each batch.
fn submit_each<T>(
    queue: &Queue,
    batches: &[Valid<T>],
    fence: Option<&Shared<Fence>>,
    add: impl Fn(&mut Steps, &Valid<T>) -> Result,
) -> Result {
    queue.context.monitor.check()?;
    let mut steps = Steps::default();
    batches
        .iter()
        .try_for_each(|batch| add(&mut steps, batch))?;
    if let Some(fence) = fence {
        steps.push(QueueStep::SignalFence(fence.goal()))?;
    }
    queue.enqueue(steps.0)
}

pub(crate) fn submit2(
    queue: &Queue,
    _: Count,
    batches: &[Valid<vk::SubmitInfo2>],
    fence: Option<&Shared<Fence>>,
) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        for info in batch.p_wait_semaphore_infos()? {
            steps.wait(info.semaphore(), info.value, info.stage_mask)?;
        }
        for info in batch.p_command_buffer_infos()? {
            steps.execute(info.command_buffer())?;
        }
        for info in batch.p_signal_semaphore_infos()? {
            steps.signal(info.semaphore(), info.value, info.stage_mask)?;
        }
        Ok(())
    })
}

pub(crate) fn submit(
    queue: &Queue,
    _: Count,
    batches: &[Valid<vk::SubmitInfo>],
    fence: Option<&Shared<Fence>>,
) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        let waits = batch.p_wait_semaphores()?;
        let signals = batch.p_signal_semaphores()?;
        let masks = batch.p_wait_dst_stage_mask();
        steps.older_batch([waits, signals], masks, batch.next(), |steps| {
            batch
                .p_command_buffers()?
                .iter()
                .try_for_each(|commands| steps.execute(commands))
        })
    })
}

pub(crate) fn bind_sparse(
    queue: &Queue,
    _: Count,
    batches: &[Valid<vk::BindSparseInfo>],
    fence: Option<&Shared<Fence>>,
) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        let waits = batch.p_wait_semaphores()?;
        let signals = batch.p_signal_semaphores()?;
        steps.older_batch([waits, signals], &[], batch.next(), |steps| {
            for info in batch.p_buffer_binds()? {
                let buffer = info.buffer().get()?;
                for bind in info.p_binds()? {
                    let bind = Bind::of_bytes(&buffer.backing, bind);
                    steps.bind(bind.map_err(|error| error.about(buffer))?)?;
                }
            }
            for info in batch.p_image_opaque_binds()? {
                let image = info.image().get()?;
                for bind in info.p_binds()? {
                    steps.bind(
                        image
                            .opaque_bind(bind)
                            .map_err(|error| error.about(image))?,
                    )?;
                }
            }
            for info in batch.p_image_binds()? {
                let image = info.image().get()?;
                for bind in info.p_binds()? {
                    let binds = image
                        .region_binds(bind)
                        .map_err(|error| error.about(image))?;
                    binds.into_iter().try_for_each(|bind| steps.bind(bind))?;
                }
            }
            Ok(())
        })
    })
}
