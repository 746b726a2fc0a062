//! Binding memory to sparse resources. Each has a range of addresses of its own, so descriptors, views and device
//! addresses that were made earlier follow every bind.

use ash::vk;
use hornito_runtime::SparseBind;

use crate::abi::{Count, Valid, field};
use crate::error::{Result, unsupported};
use crate::memory::Backing;
use crate::queue::{Queue, Step, Steps, semaphore_steps};

fn plan(steps: &mut Steps, backing: &Backing, binds: &[Valid<vk::SparseMemoryBind>]) -> Result {
    for bind in binds {
        let target = backing.sparse_range(bind.resource_offset, bind.size)?;
        let source = field!(bind.memory).optional().map(|memory| memory.range(bind.memory_offset, bind.size));
        steps.push(Step::Bind(Box::new(SparseBind::new(target, source)?)));
    }
    Ok(())
}

pub(crate) fn bind(queue: &Queue, _: Count, batches: &[Valid<vk::BindSparseInfo>], fence: Valid<vk::Fence>) -> Result {
    let mut steps = Steps::new();
    for batch in batches {
        if batch.image_bind_count != 0 {
            return Err(unsupported!("binding the regions of a partly resident image is not supported"));
        }
        let waits = field!(batch.p_wait_semaphores[wait_semaphore_count]);
        let signals = field!(batch.p_signal_semaphores[signal_semaphore_count]);
        let [waits, signals] = semaphore_steps(waits, signals, batch.next())?;
        steps.extend(waits);
        for info in field!(batch.p_buffer_binds[buffer_bind_count]) {
            let buffer = field!(info.buffer).get()?;
            plan(&mut steps, &buffer.backing, field!(info.p_binds[bind_count])).map_err(|error| error.about(buffer))?;
        }
        for info in field!(batch.p_image_opaque_binds[image_opaque_bind_count]) {
            let image = field!(info.image).get()?;
            plan(&mut steps, &image.backing, field!(info.p_binds[bind_count])).map_err(|error| error.about(image))?;
        }
        steps.extend(signals);
    }
    queue.submit(steps, fence)
}
