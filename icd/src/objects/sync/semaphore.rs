//! Semaphores, binary and timeline.

use ash::vk;

use super::goal::{Goal, Wanted, wait_on_host};
use super::payload::Payloads;
use crate::abi::{Allocator, New, Out, Valid, object};
use crate::error::Result;
use crate::host::sharing::Content;
use crate::objects::device::Device;

pub(crate) struct Semaphore {
    pub(super) payloads: Payloads,
}

object!(Semaphore, vk::Semaphore);

impl Semaphore {
    /// A value of its current payload.
    pub(crate) fn at(&self, value: u64) -> Goal {
        let payload = self.payloads.current();
        Goal { payload, value }
    }

    /// What a newly submitted wait must see. A binary semaphore ignores the value `requested`.
    pub(crate) fn enqueue_wait(&self, requested: u64) -> Goal {
        let payload = self.payloads.restore();
        let value = if payload.is_binary() {
            payload.next_wait()
        } else {
            requested
        };
        Goal { payload, value }
    }

    /// What a newly submitted signal will set. A binary semaphore ignores the value `requested`.
    pub(crate) fn enqueue_signal(&self, requested: u64) -> Goal {
        let mut goal = self.at(requested);
        if goal.payload.is_binary() {
            goal.value = goal.payload.next_signal();
        }
        goal
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::SemaphoreCreateInfo>,
    allocator: Allocator,
    semaphore: New<Semaphore>,
) -> Result {
    let kind = info.next::<vk::SemaphoreTypeCreateInfo>();
    let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
    if let Some(audit) = device.audit().filter(|_| timeline.is_some()) {
        audit.timeline_semaphore();
    }
    let opaque = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    let export = info.next::<vk::ExportSemaphoreCreateInfo>();
    let is_exportable = export.is_some_and(|export| export.handle_types.contains(opaque));
    let payloads = match timeline {
        Some(kind) => Payloads::new(
            Content::TimelineSemaphore,
            kind.initial_value,
            is_exportable,
        ),
        None => Payloads::new(Content::BinarySemaphore, 0, is_exportable),
    }?;
    semaphore.create(allocator, Semaphore { payloads })
}

pub(crate) fn get_counter_value(device: &Device, semaphore: &Semaphore, value: Out<u64>) -> Result {
    let payload = semaphore.payloads.current();
    let current = payload.value();
    value.set(current);
    device.context.track(|tracker| {
        tracker.learn(&payload.signals, current);
        tracker.expect(&payload.signals, current.saturating_add(1), false);
    });
    device.context.monitor.check()
}

pub(crate) fn signal(device: &Device, info: &Valid<vk::SemaphoreSignalInfo>) -> Result {
    let context = &device.context;
    let Goal { payload, value } = info.semaphore().get()?.enqueue_signal(info.value);
    context.release_host_accesses();
    context.track(|tracker| tracker.signal_from_host(&payload.signals, value));
    context.monitor.update(|| payload.raise(value));
    Ok(())
}

pub(crate) fn wait(
    device: &Device,
    info: &Valid<vk::SemaphoreWaitInfo>,
    timeout: u64,
) -> Result<vk::Result> {
    let semaphores = info.p_semaphores()?;
    let values = info.p_values()?;
    semaphores
        .iter()
        .try_for_each(|semaphore| semaphore.get().map(drop))?;
    let goals = || {
        let semaphores = semaphores.iter().filter_map(Valid::optional);
        semaphores
            .zip(values)
            .map(|(semaphore, value)| semaphore.at(**value))
    };
    let wanted = if info.flags.contains(vk::SemaphoreWaitFlags::ANY) {
        Wanted::Any
    } else {
        Wanted::All
    };
    wait_on_host(&device.context, goals, wanted, timeout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wait_on_a_binary_semaphore_needs_a_signal_of_its_own() {
        for is_exportable in [false, true] {
            let payloads = Payloads::new(Content::BinarySemaphore, 0, is_exportable).unwrap();
            let semaphore = Semaphore { payloads };
            let waits = [semaphore.enqueue_wait(0), semaphore.enqueue_wait(0)];
            for expected in [[false, false], [true, false], [true, true]] {
                assert_eq!(waits.each_ref().map(Goal::is_reached), expected);
                let signal = semaphore.enqueue_signal(99);
                signal.payload.raise(signal.value);
            }
        }
    }
}
