//! Recording pipeline barriers, and the commands of events.
//!
//! A queue runs commands one after another, so only the checker has a use for barriers. To the
//! checker they order commands, and a transition from the undefined layout discards an image's
//! contents.

use hornito_registry::vk;
use hornito_runtime::check::{Dependency, Kind, ShadowedRange};
use hornito_tools::policy;

use super::CommandBuffer;
use super::command::{Command, append};
use super::stages::{Scope, dependency, finished_by, widen};
use crate::abi::{Count, Shared, Unused, Valid};
use crate::error::Result;
use crate::host;
use crate::objects::memory::Span;
use crate::objects::sync::Event;

/// One memory barrier, or its part for one run of an image's bytes.
pub(crate) struct Barrier {
    pub dependency: Dependency,
    /// The bytes that it is for, unless it is for all memory.
    pub span: Option<Span>,
    /// Whether it changes the layout of those bytes.
    pub is_transition: bool,
}

/// The barriers of one command. It stays empty unless a check needs them.
#[derive(Default)]
pub(super) struct Barriers {
    all: Vec<Barrier>,
    discarded: Vec<Span>,
}

/// Adds a buffer's or an image's barrier, whose older and newer structures have the same fields for
/// this.
macro_rules! add {
    ($barriers:ident, $dependency:expr, buffer $barrier:ident) => {{
        let span = $barrier
            .buffer()
            .optional()
            .map(|buffer| buffer.span($barrier.offset, $barrier.size));
        $barriers.add($dependency, Some(span.unwrap_or_default()), false)
    }};
    ($barriers:ident, $dependency:expr, image $barrier:ident) => {{
        let spans = $barrier
            .image()
            .optional()
            .map(|image| image.spans(&$barrier.subresource_range));
        // A transfer between queue families names its one transition twice, and is taken for
        // neither.
        let is_transition = $barrier.old_layout != $barrier.new_layout
            && $barrier.src_queue_family_index == $barrier.dst_queue_family_index;
        $barriers.add_image(
            $dependency,
            spans.unwrap_or_default(),
            is_transition.then_some($barrier.old_layout),
        )
    }};
}

pub(super) fn are_needed() -> bool {
    policy::is_on(Kind::MissingBarrier) || policy::is_on(Kind::Uninitialized)
}

impl Barriers {
    fn of_older(
        [source, target]: [vk::PipelineStageFlags; 2],
        global: &[Valid<vk::MemoryBarrier>],
        buffers: &[Valid<vk::BufferMemoryBarrier>],
        images: &[Valid<vk::ImageMemoryBarrier>],
    ) -> Result<Self> {
        let mut barriers = Self::default();
        if !are_needed() {
            return Ok(barriers);
        }
        let scopes =
            |from, to| dependency(Scope::of_older(source, from), Scope::of_older(target, to));
        if global.len() + buffers.len() + images.len() == 0 {
            barriers.add(
                scopes(vk::AccessFlags::NONE, vk::AccessFlags::NONE),
                None,
                false,
            )?;
        }
        for barrier in global {
            barriers.add(
                scopes(barrier.src_access_mask, barrier.dst_access_mask),
                None,
                false,
            )?;
        }
        for barrier in buffers {
            let dependency = scopes(barrier.src_access_mask, barrier.dst_access_mask);
            add!(barriers, dependency, buffer barrier)?;
        }
        for barrier in images {
            let dependency = scopes(barrier.src_access_mask, barrier.dst_access_mask);
            add!(barriers, dependency, image barrier)?;
        }
        Ok(barriers)
    }

    fn new(commands: &CommandBuffer, info: &Valid<vk::DependencyInfo>) -> Result<Self> {
        let mut barriers = Self::default();
        if !are_needed() {
            return Ok(barriers);
        }
        macro_rules! scopes {
            ($barrier:ident) => {
                dependency(
                    Scope {
                        stages: $barrier.src_stage_mask,
                        access: $barrier.src_access_mask,
                    },
                    Scope {
                        stages: $barrier.dst_stage_mask,
                        access: $barrier.dst_access_mask,
                    },
                )
            };
        }
        for barrier in info.p_memory_barriers()? {
            barriers.add(scopes!(barrier), None, false)?;
        }
        for barrier in info.p_buffer_memory_barriers()? {
            add!(barriers, scopes!(barrier), buffer barrier)?;
        }
        if let Some(ranges) = info.next::<vk::MemoryRangeBarriersInfoKHR>() {
            for barrier in ranges.p_memory_range_barriers()? {
                let span = commands.bytes_within(barrier.address_range);
                barriers.add(scopes!(barrier), Some(span), false)?;
            }
        }
        for barrier in info.p_image_memory_barriers()? {
            add!(barriers, scopes!(barrier), image barrier)?;
        }
        Ok(barriers)
    }

    pub(super) fn add(
        &mut self,
        dependency: Dependency,
        span: Option<Span>,
        is_transition: bool,
    ) -> Result {
        host::memory::push(
            &mut self.all,
            Barrier {
                dependency,
                span,
                is_transition,
            },
        )
    }

    /// `old_layout` is given for a transition.
    pub(super) fn add_image(
        &mut self,
        dependency: Dependency,
        spans: Vec<Span>,
        old_layout: Option<vk::ImageLayout>,
    ) -> Result {
        if spans.is_empty() {
            return self.add(dependency, Some(Span::default()), false);
        }
        if old_layout == Some(vk::ImageLayout::UNDEFINED) {
            append(&mut self.discarded, spans.iter().cloned())?;
        }
        spans
            .into_iter()
            .try_for_each(|span| self.add(dependency, Some(span), old_layout.is_some()))
    }

    /// Records them. They wait for `events`, or for the earlier commands if there are none.
    pub(super) fn record(self, commands: &CommandBuffer, events: Vec<Shared<Event>>) -> Result {
        let Self { all, discarded } = self;
        if !all.is_empty() || !events.is_empty() {
            commands.push(Command::Barriers {
                barriers: all.into(),
                events: events.into(),
            })?;
        }
        if discarded.is_empty() {
            return Ok(());
        }
        commands.record(move |_| {
            discarded
                .iter()
                .filter_map(Span::resolve)
                .for_each(|bytes| bytes.note_discarded())
        })
    }
}

pub(crate) fn pipeline_barrier(
    commands: &CommandBuffer,
    source: vk::PipelineStageFlags,
    target: vk::PipelineStageFlags,
    _: Unused<vk::DependencyFlags>,
    _: Count,
    global: &[Valid<vk::MemoryBarrier>],
    _: Count,
    buffers: &[Valid<vk::BufferMemoryBarrier>],
    _: Count,
    images: &[Valid<vk::ImageMemoryBarrier>],
) -> Result {
    Barriers::of_older([source, target], global, buffers, images)?.record(commands, Vec::new())
}

pub(crate) fn pipeline_barrier2(
    commands: &CommandBuffer,
    info: &Valid<vk::DependencyInfo>,
) -> Result {
    Barriers::new(commands, info)?.record(commands, Vec::new())
}

pub(crate) fn set_event(
    commands: &CommandBuffer,
    event: &Shared<Event>,
    stages: vk::PipelineStageFlags,
) -> Result {
    commands.push(Command::SetEvent(event.clone(), finished_by(widen(stages))))
}

pub(crate) fn set_event2(
    commands: &CommandBuffer,
    event: &Shared<Event>,
    info: &Valid<vk::DependencyInfo>,
) -> Result {
    let stages = Barriers::new(commands, info)?
        .all
        .iter()
        .map(|barrier| barrier.dependency.waits_for)
        .collect();
    commands.push(Command::SetEvent(event.clone(), stages))
}

pub(crate) fn wait_events(
    commands: &CommandBuffer,
    _: Count,
    events: &[Valid<vk::Event>],
    source: vk::PipelineStageFlags,
    target: vk::PipelineStageFlags,
    _: Count,
    global: &[Valid<vk::MemoryBarrier>],
    _: Count,
    buffers: &[Valid<vk::BufferMemoryBarrier>],
    _: Count,
    images: &[Valid<vk::ImageMemoryBarrier>],
) -> Result {
    let events = host::memory::collect(events.iter().map(|event| event.get().cloned()))?;
    Barriers::of_older([source, target], global, buffers, images)?.record(commands, events)
}

pub(crate) fn wait_events2(
    commands: &CommandBuffer,
    _: Count,
    events: &[Valid<vk::Event>],
    infos: &[Valid<vk::DependencyInfo>],
) -> Result {
    for (event, info) in events.iter().zip(infos) {
        Barriers::new(commands, info)?.record(commands, vec![event.get()?.clone()])?;
    }
    Ok(())
}

/// Either form of the command.
pub(crate) fn reset_event<Stages>(
    commands: &CommandBuffer,
    event: &Shared<Event>,
    _: Unused<Stages>,
) -> Result {
    let event = event.clone();
    commands.record(move |_| event.reset())
}
