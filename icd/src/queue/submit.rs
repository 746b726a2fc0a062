//! The commands that submit work: they turn batches into steps. A refused submission changes
//! nothing.

use ash::vk;
use hornito_runtime::SparseBind;

use super::Queue;
use super::step::{Operation, Step};
use crate::abi::{Count, Valid, field};
use crate::command::stages::{blocked_by, finished_by, widen};
use crate::error::{Result, refusal};
use crate::host_memory;
use crate::memory::Backing;

#[derive(Default)]
struct Steps(Vec<Step>);

type Mask = vk::PipelineStageFlags2;

impl Steps {
    fn push(&mut self, step: Step) -> Result {
        host_memory::push(&mut self.0, step)
    }

    fn execute(&mut self, commands: &Valid<vk::CommandBuffer>) -> Result {
        let commands = commands.get()?;
        self.push(Step::Execute(
            commands
                .executable()
                .map_err(|error| error.about(commands))?,
        ))
    }

    fn wait(&mut self, semaphore: &Valid<vk::Semaphore>, value: u64, mask: Mask) -> Result {
        self.push(Step::Wait(Operation {
            semaphore: semaphore.get()?.clone(),
            value,
            stages: blocked_by(mask),
        }))
    }

    fn signal(&mut self, semaphore: &Valid<vk::Semaphore>, value: u64, mask: Mask) -> Result {
        self.push(Step::Signal(Operation {
            semaphore: semaphore.get()?.clone(),
            value,
            stages: finished_by(mask),
        }))
    }

    /// A batch whose semaphores have their values and stages apart, and whose work `body` adds.
    fn older_batch(
        &mut self,
        [waits, signals]: [&[Valid<vk::Semaphore>]; 2],
        wait_masks: &[Valid<vk::PipelineStageFlags>],
        timeline: Option<&Valid<vk::TimelineSemaphoreSubmitInfo>>,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let wait_values = timeline
            .map(|it| field!(it.p_wait_semaphore_values[wait_semaphore_value_count] if any));
        let signal_values = timeline
            .map(|it| field!(it.p_signal_semaphore_values[signal_semaphore_value_count] if any));
        let value = |values: Option<&[Valid<u64>]>, index: usize| {
            values.and_then(|it| it.get(index)).map_or(0, |it| **it)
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
    fn bind(&mut self, backing: &Backing, binds: &[Valid<vk::SparseMemoryBind>]) -> Result {
        binds.iter().try_for_each(|bind| {
            let target = backing.sparse_range(bind.resource_offset, bind.size)?;
            let source = field!(bind.memory)
                .optional()
                .map(|memory| memory.range(bind.memory_offset, bind.size));
            self.push(Step::Bind(Box::new(SparseBind::new(target, source)?)))
        })
    }
}

/// Submits what `add` makes of each batch.
fn submit_each<T>(
    queue: &Queue,
    batches: &[Valid<T>],
    fence: Valid<vk::Fence>,
    add: impl Fn(&mut Steps, &Valid<T>) -> Result,
) -> Result {
    queue.context.monitor.check()?;
    let mut steps = Steps::default();
    batches
        .iter()
        .try_for_each(|batch| add(&mut steps, batch))?;
    if let Some(fence) = fence.optional() {
        steps.push(Step::SignalFence(fence.clone()))?;
    }
    queue.enqueue(steps.0)
}

pub(crate) fn submit2(
    queue: &Queue,
    _: Count,
    batches: &[Valid<vk::SubmitInfo2>],
    fence: Valid<vk::Fence>,
) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        for info in field!(batch.p_wait_semaphore_infos[wait_semaphore_info_count])? {
            steps.wait(field!(info.semaphore), info.value, info.stage_mask)?;
        }
        for info in field!(batch.p_command_buffer_infos[command_buffer_info_count])? {
            steps.execute(field!(info.command_buffer))?;
        }
        for info in field!(batch.p_signal_semaphore_infos[signal_semaphore_info_count])? {
            steps.signal(field!(info.semaphore), info.value, info.stage_mask)?;
        }
        Ok(())
    })
}

pub(crate) fn submit(
    queue: &Queue,
    _: Count,
    batches: &[Valid<vk::SubmitInfo>],
    fence: Valid<vk::Fence>,
) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        let waits = field!(batch.p_wait_semaphores[wait_semaphore_count])?;
        let signals = field!(batch.p_signal_semaphores[signal_semaphore_count])?;
        let masks = field!(batch.p_wait_dst_stage_mask[wait_semaphore_count] if any);
        steps.older_batch([waits, signals], masks, batch.next(), |steps| {
            field!(batch.p_command_buffers[command_buffer_count])?
                .iter()
                .try_for_each(|it| steps.execute(it))
        })
    })
}

pub(crate) fn bind_sparse(
    queue: &Queue,
    _: Count,
    batches: &[Valid<vk::BindSparseInfo>],
    fence: Valid<vk::Fence>,
) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        if batch.image_bind_count != 0 {
            return Err(refusal!(
                "binding the regions of a partly resident image is not supported"
            ));
        }
        let waits = field!(batch.p_wait_semaphores[wait_semaphore_count])?;
        let signals = field!(batch.p_signal_semaphores[signal_semaphore_count])?;
        steps.older_batch([waits, signals], &[], batch.next(), |steps| {
            for info in field!(batch.p_buffer_binds[buffer_bind_count])? {
                let buffer = field!(info.buffer).get()?;
                steps
                    .bind(&buffer.backing, field!(info.p_binds[bind_count])?)
                    .map_err(|error| error.about(buffer))?;
            }
            for info in field!(batch.p_image_opaque_binds[image_opaque_bind_count])? {
                let image = field!(info.image).get()?;
                steps
                    .bind(&image.backing, field!(info.p_binds[bind_count])?)
                    .map_err(|error| error.about(image))?;
            }
            Ok(())
        })
    })
}
