//! Semaphores. A binary one is a timeline too: it counts its signals, and its nth wait waits for n.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::abi::{Allocator, New, Out, Valid, field, object};
use crate::device::Device;
use crate::error::Result;

pub(crate) struct Semaphore {
    value: AtomicU64,
    /// The waits submitted so far, if the semaphore is binary.
    binary_waits: Option<AtomicU64>,
}

object!(Semaphore, vk::Semaphore);

impl Semaphore {
    fn new(timeline_value: Option<u64>) -> Self {
        Self {
            value: timeline_value.unwrap_or(0).into(),
            binary_waits: timeline_value.is_none().then(AtomicU64::default),
        }
    }

    /// The value that a newly submitted wait must see. A binary semaphore ignores the one `requested`.
    pub(crate) fn enqueue_wait(&self, requested: u64) -> u64 {
        self.binary_waits.as_ref().map_or(requested, |waits| waits.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// A binary semaphore ignores `value`.
    pub(crate) fn signal(&self, value: u64) {
        match self.binary_waits {
            Some(_) => self.value.fetch_add(1, Ordering::AcqRel),
            None => self.value.fetch_max(value, Ordering::AcqRel),
        };
    }

    pub(crate) fn has_reached(&self, value: u64) -> bool {
        self.value.load(Ordering::Acquire) >= value
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::SemaphoreCreateInfo>,
    allocator: Allocator,
    semaphore: New<Semaphore>,
) -> Result {
    let kind = info.next::<vk::SemaphoreTypeCreateInfo>();
    let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
    semaphore.create(allocator, Semaphore::new(timeline.map(|timeline| timeline.initial_value)))
}

pub(crate) fn get_counter_value(device: &Device, semaphore: &Semaphore, value: Out<u64>) -> Result {
    value.set(semaphore.value.load(Ordering::Acquire));
    device.context.monitor.check()
}

pub(crate) fn signal(device: &Device, info: &Valid<vk::SemaphoreSignalInfo>) -> Result {
    let semaphore = field!(info.semaphore).get()?;
    device.context.monitor.update(|| semaphore.signal(info.value));
    Ok(())
}

pub(crate) fn wait(device: &Device, info: &Valid<vk::SemaphoreWaitInfo>, timeout: u64) -> Result<vk::Result> {
    let (semaphores, values) = (field!(info.p_semaphores[semaphore_count])?, field!(info.p_values[semaphore_count])?);
    semaphores.iter().try_for_each(|semaphore| semaphore.get().map(drop))?;
    device.context.monitor.wait_for(timeout, || {
        let mut reached = semaphores.iter().filter_map(Valid::optional).zip(values).map(|(s, v)| s.has_reached(**v));
        if info.flags.contains(vk::SemaphoreWaitFlags::ANY) { reached.any(|yes| yes) } else { reached.all(|yes| yes) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wait_on_a_binary_semaphore_needs_a_signal_of_its_own() {
        let semaphore = Semaphore::new(None);
        let waits = [semaphore.enqueue_wait(0), semaphore.enqueue_wait(0)];
        for expected in [[false, false], [true, false], [true, true]] {
            assert_eq!(waits.map(|wait| semaphore.has_reached(wait)), expected);
            semaphore.signal(99);
        }
    }
}
