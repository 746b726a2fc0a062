//! Pipeline barriers. Commands run one after another, so only the check for missing barriers has a use for them.

use ash::vk;
use hornito_runtime::check::{Footprint, Hazards, Kind};

use super::CommandBuffer;
use super::recording::Command;
use crate::abi::{Count, Unused, Valid, field};
use crate::check;
use crate::debug_utils::Messengers;
use crate::memory::Span;

/// The commands of a submission that no barrier has ordered yet.
#[derive(Default)]
pub(crate) struct Unordered {
    hazards: Hazards,
    /// Whether more commands follow those of the recording that is running.
    pub(crate) has_sequel: bool,
}

impl Unordered {
    /// Whether the command before `rest` could conflict with another. Between two full barriers, it cannot.
    pub(super) fn is_exposed(&self, rest: &[Command]) -> bool {
        let is_unfenced = |command: &Command| match command {
            Command::Barrier(None) => Some(false),
            Command::Dispatch { .. } | Command::DispatchIndirect(_) | Command::Execute(_) | Command::Run(_) => {
                Some(true)
            }
            _ => None,
        };
        check::is_on(Kind::MissingBarrier)
            && (!self.hazards.is_empty() || rest.iter().find_map(is_unfenced).unwrap_or(self.has_sequel))
    }

    pub(super) fn add(&mut self, messengers: &Messengers, name: String, footprint: Footprint) {
        self.hazards.add(name, footprint).iter().for_each(|finding| check::report(messengers, finding));
    }

    /// Runs a command that is not a dispatch, and adds it if it `is_exposed`.
    pub(super) fn run<T>(
        &mut self,
        messengers: &Messengers,
        name: &str,
        is_exposed: bool,
        command: impl FnOnce() -> T,
    ) -> T {
        if !is_exposed {
            return command();
        }
        let (result, footprint) = Footprint::of(command);
        self.add(messengers, name.into(), footprint);
        result
    }

    /// A barrier for `spans`, or for all memory.
    pub(crate) fn barrier(&mut self, spans: Option<&[Span]>) {
        match spans {
            Some(spans) => self.hazards.barrier(&spans.iter().filter_map(Span::resolve).collect::<Vec<_>>()),
            None => self.hazards.clear(),
        }
    }
}

impl CommandBuffer {
    /// Records a barrier for all memory if `is_global`, and else for `spans`.
    pub(crate) fn record_barrier(&self, is_global: bool, spans: impl IntoIterator<Item = Span>) {
        if check::is_on(Kind::MissingBarrier) {
            self.push(Command::Barrier((!is_global).then(|| spans.into_iter().collect())));
        }
    }
}

fn buffer_span(buffer: &Valid<vk::Buffer>, offset: u64, size: u64) -> Option<Span> {
    buffer.optional().map(|buffer| buffer.span(offset, size))
}

fn image_span(image: &Valid<vk::Image>) -> Option<Span> {
    image.optional().map(|image| image.span())
}

pub(crate) fn pipeline_barrier(
    commands: &CommandBuffer,
    _: Unused<vk::PipelineStageFlags>,
    _: Unused<vk::PipelineStageFlags>,
    _: Unused<vk::DependencyFlags>,
    _: Count,
    global: &[Valid<vk::MemoryBarrier>],
    _: Count,
    buffers: &[Valid<vk::BufferMemoryBarrier>],
    _: Count,
    images: &[Valid<vk::ImageMemoryBarrier>],
) {
    let buffers = buffers.iter().filter_map(|it| buffer_span(field!(it.buffer), it.offset, it.size));
    commands
        .record_barrier(!global.is_empty(), buffers.chain(images.iter().filter_map(|it| image_span(field!(it.image)))));
}

pub(crate) fn pipeline_barrier2(commands: &CommandBuffer, info: &Valid<vk::DependencyInfo>) {
    let buffers = field!(info.p_buffer_memory_barriers[buffer_memory_barrier_count]).iter();
    let buffers = buffers.filter_map(|it| buffer_span(field!(it.buffer), it.offset, it.size));
    let images = field!(info.p_image_memory_barriers[image_memory_barrier_count]).iter();
    commands.record_barrier(
        info.memory_barrier_count > 0,
        buffers.chain(images.filter_map(|it| image_span(field!(it.image)))),
    );
}
