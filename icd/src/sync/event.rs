//! Events. Commands run one after another, so the stages and barriers that come with an event change nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;
use hornito_runtime::check::Dependency;

use crate::abi::{Allocator, Count, New, Shared, Unused, Valid, object};
use crate::command::CommandBuffer;
use crate::context::Context;
use crate::device::Device;
use crate::error::Result;

pub(crate) struct Event(AtomicBool);

object!(Event, vk::Event);

impl Event {
    fn store(&self, context: &Context, set: bool) {
        context.monitor.update(|| self.0.store(set, Ordering::Release));
    }

    fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

pub(crate) fn create(_: &Device, _: &Valid<vk::EventCreateInfo>, allocator: Allocator, event: New<Event>) -> Result {
    event.create(allocator, Event(false.into()))
}

pub(crate) fn get_status(device: &Device, event: &Event) -> Result<vk::Result> {
    device.context.monitor.check()?;
    Ok(if event.is_set() { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
}

/// Sets or resets an event from the host.
pub(crate) fn store<const SET: bool>(device: &Device, event: &Event) {
    event.store(&device.context, SET);
}

/// Sets or resets an event from a queue, in either form of either command.
pub(crate) fn cmd_store<const SET: bool, T>(commands: &CommandBuffer, event: &Shared<Event>, _: Unused<T>) -> Result {
    let event = event.clone();
    commands.record(move |context| event.store(context, SET))
}

pub(crate) fn cmd_wait2<T>(commands: &CommandBuffer, _: Count, events: &[Valid<vk::Event>], _: Unused<T>) -> Result {
    for event in events {
        let event = event.get()?.clone();
        commands.record_fallible(move |context| context.monitor.wait(|| event.is_set()))?;
    }
    commands.record_barrier(Dependency::FULL, None)
}

pub(crate) fn cmd_wait(
    commands: &CommandBuffer,
    count: Count,
    events: &[Valid<vk::Event>],
    stages: Unused<vk::PipelineStageFlags>,
    _: Unused<vk::PipelineStageFlags>,
    _: Count,
    _: &[Unused<vk::MemoryBarrier>],
    _: Count,
    _: &[Unused<vk::BufferMemoryBarrier>],
    _: Count,
    _: &[Unused<vk::ImageMemoryBarrier>],
) -> Result {
    cmd_wait2(commands, count, events, stages)
}
