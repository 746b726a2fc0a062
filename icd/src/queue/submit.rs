//! The commands that submit work: they turn batches into steps. A refused submission changes nothing.

use ash::vk;
use hornito_runtime::SparseBind;

use super::Queue;
use super::step::Step;
use crate::abi::{Count, Shared, Valid, field};
use crate::error::{Result, refusal};
use crate::host_memory;
use crate::memory::Backing;
use crate::sync::Semaphore;

#[derive(Default)]
struct Steps(Vec<Step>);

/// [`Step::Wait`] or [`Step::Signal`].
type Operation = fn(Shared<Semaphore>, u64) -> Step;

impl Steps {
    fn push(&mut self, step: Step) -> Result {
        host_memory::push(&mut self.0, step)
    }

    fn execute(&mut self, commands: &Valid<vk::CommandBuffer>) -> Result {
        let commands = commands.get()?;
        self.push(Step::Execute(commands.executable().map_err(|error| error.about(commands))?))
    }

    fn semaphores(&mut self, operation: Operation, infos: &[Valid<vk::SemaphoreSubmitInfo>]) -> Result {
        infos.iter().try_for_each(|info| self.push(operation(field!(info.semaphore).get()?.clone(), info.value)))
    }

    /// A batch whose semaphores have their values in a structure apart, and whose work `body` adds.
    fn older_batch(
        &mut self,
        [waits, signals]: [&[Valid<vk::Semaphore>]; 2],
        timeline: Option<&Valid<vk::TimelineSemaphoreSubmitInfo>>,
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let add = |steps: &mut Self,
                   operation: Operation,
                   semaphores: &[Valid<vk::Semaphore>],
                   values: Option<&[Valid<u64>]>| {
            let values = values.into_iter().flatten().map(|value| **value).chain(std::iter::repeat(0));
            semaphores.iter().zip(values).try_for_each(|(it, value)| steps.push(operation(it.get()?.clone(), value)))
        };
        add(
            self,
            Step::Wait,
            waits,
            timeline.map(|it| field!(it.p_wait_semaphore_values[wait_semaphore_value_count] if any)),
        )?;
        body(self)?;
        add(
            self,
            Step::Signal,
            signals,
            timeline.map(|it| field!(it.p_signal_semaphore_values[signal_semaphore_value_count] if any)),
        )
    }

    /// A sparse resource has addresses of its own, so what was made from it earlier follows every bind.
    fn bind(&mut self, backing: &Backing, binds: &[Valid<vk::SparseMemoryBind>]) -> Result {
        binds.iter().try_for_each(|bind| {
            let target = backing.sparse_range(bind.resource_offset, bind.size)?;
            let source = field!(bind.memory).optional().map(|memory| memory.range(bind.memory_offset, bind.size));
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
    batches.iter().try_for_each(|batch| add(&mut steps, batch))?;
    if let Some(fence) = fence.optional() {
        steps.push(Step::SignalFence(fence.clone()))?;
    }
    queue.enqueue(steps.0)
}

pub(crate) fn submit2(queue: &Queue, _: Count, batches: &[Valid<vk::SubmitInfo2>], fence: Valid<vk::Fence>) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        steps.semaphores(Step::Wait, field!(batch.p_wait_semaphore_infos[wait_semaphore_info_count])?)?;
        for info in field!(batch.p_command_buffer_infos[command_buffer_info_count])? {
            steps.execute(field!(info.command_buffer))?;
        }
        steps.semaphores(Step::Signal, field!(batch.p_signal_semaphore_infos[signal_semaphore_info_count])?)
    })
}

pub(crate) fn submit(queue: &Queue, _: Count, batches: &[Valid<vk::SubmitInfo>], fence: Valid<vk::Fence>) -> Result {
    submit_each(queue, batches, fence, |steps, batch| {
        let waits = field!(batch.p_wait_semaphores[wait_semaphore_count])?;
        let signals = field!(batch.p_signal_semaphores[signal_semaphore_count])?;
        steps.older_batch([waits, signals], batch.next(), |steps| {
            field!(batch.p_command_buffers[command_buffer_count])?.iter().try_for_each(|it| steps.execute(it))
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
            return Err(refusal!("binding the regions of a partly resident image is not supported"));
        }
        let waits = field!(batch.p_wait_semaphores[wait_semaphore_count])?;
        let signals = field!(batch.p_signal_semaphores[signal_semaphore_count])?;
        steps.older_batch([waits, signals], batch.next(), |steps| {
            for info in field!(batch.p_buffer_binds[buffer_bind_count])? {
                let buffer = field!(info.buffer).get()?;
                steps.bind(&buffer.backing, field!(info.p_binds[bind_count])?).map_err(|error| error.about(buffer))?;
            }
            for info in field!(batch.p_image_opaque_binds[image_opaque_bind_count])? {
                let image = field!(info.image).get()?;
                steps.bind(&image.backing, field!(info.p_binds[bind_count])?).map_err(|error| error.about(image))?;
            }
            Ok(())
        })
    })
}
