//! Pipeline barriers. Commands run one after another, so only the check for missing barriers has a use for them.

use ash::vk;
use ash::vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use hornito_runtime::check::{Dependency, Footprint, Hazards, Kind, Progress, Stages};

use super::CommandBuffer;
use super::recording::{Command, Recording};
use crate::abi::{Count, Unused, Valid, field};
use crate::check;
use crate::debug_utils::Messengers;
use crate::memory::Span;

/// How many commands are looked at, before one is taken to be exposed to a later one.
const LOOKAHEAD: usize = 64;

/// The commands of a queue that nothing has ordered yet.
#[derive(Default)]
pub(crate) struct Unordered {
    pub(crate) hazards: Hazards,
    /// The stages of the commands that may follow those of the recording that is running.
    pub(crate) sequel: Stages,
}

impl Command {
    fn stages(&self) -> Stages {
        match self {
            Self::Dispatch { .. } => Stages::COMPUTE,
            Self::DispatchIndirect(_) => Stages::INDIRECT | Stages::COMPUTE,
            Self::Execute(secondary) => secondary.stages(),
            Self::Run(_) => Stages::TRANSFER,
            _ => Stages::empty(),
        }
    }
}

impl Recording {
    /// The stages of all commands, if missing barriers are looked for.
    pub(crate) fn stages(&self) -> Stages {
        self.stages_from().first().copied().unwrap_or_default()
    }

    /// For each position, the stages of the commands from there on. Empty unless missing barriers are looked for.
    fn stages_from(&self) -> &[Stages] {
        self.stages_from.get_or_init(|| {
            let commands = if check::is_on(Kind::MissingBarrier) { &self.commands[..] } else { &[] };
            let mut stages: Vec<_> = commands.iter().map(Command::stages).collect();
            (1..stages.len()).rev().for_each(|position| stages[position - 1] = stages[position - 1] | stages[position]);
            stages
        })
    }
}

impl Unordered {
    /// The stages of the commands that may follow the one at `position`.
    pub(super) fn stages_after(&self, recording: &Recording, position: usize) -> Stages {
        recording.stages_from().get(position + 1).copied().unwrap_or_default() | self.sequel
    }

    /// Whether the command at `position` could conflict with another. Between two barriers for all memory and for
    /// the stages in use, it cannot.
    pub(super) fn is_exposed(&self, recording: &Recording, position: usize) -> bool {
        if !check::is_on(Kind::MissingBarrier) {
            return false;
        }
        let (own, later) = (recording.commands[position].stages(), self.stages_after(recording, position));
        let mut progress = Progress::new(own);
        for command in recording.commands[position + 1..].iter().take(LOOKAHEAD) {
            match command {
                Command::Barrier(dependency, None) => progress.pass(*dependency),
                _ if progress.precedes(later) || !progress.precedes(command.stages()) => break,
                _ => {}
            }
        }
        !self.hazards.precedes(own) || !progress.precedes(later)
    }

    pub(super) fn add(&mut self, messengers: &Messengers, name: String, stage: Stages, footprint: Footprint) {
        self.hazards.add(name, stage, footprint).iter().for_each(|finding| check::report(messengers, finding));
    }

    /// Runs a command that is not a dispatch, and adds it if it `is_exposed`.
    pub(super) fn run<T>(
        &mut self,
        messengers: &Messengers,
        (name, stage): (&str, Stages),
        is_exposed: bool,
        command: impl FnOnce() -> T,
    ) -> T {
        if !is_exposed {
            return command();
        }
        let (result, footprint) = Footprint::of(command);
        self.add(messengers, name.into(), stage, footprint);
        result
    }

    /// A barrier for `span` or for all memory, which commands of the stages in `later` may follow.
    pub(super) fn barrier(&mut self, dependency: Dependency, span: Option<&Span>, later: Stages) {
        match span.map(Span::resolve) {
            Some(None) => self.hazards.barrier(waiting(dependency), None),
            range => self.hazards.barrier(dependency, range.flatten().as_ref()),
        }
        if self.hazards.precedes(later) {
            self.hazards.clear();
        }
    }
}

impl CommandBuffer {
    /// Records a barrier for `span`, or for all memory.
    pub(crate) fn record_barrier(&self, dependency: Dependency, span: Option<Span>) {
        if check::is_on(Kind::MissingBarrier) {
            self.push(Command::Barrier(dependency, span));
        }
    }
}

/// The part of a dependency that is not about memory.
fn waiting(dependency: Dependency) -> Dependency {
    Dependency { flushes: Stages::empty(), shows: Stages::empty(), ..dependency }
}

/// The stages that a mask names.
fn named(mask: Stage) -> Stages {
    let transfers = Stage::ALL_TRANSFER | Stage::COPY | Stage::BLIT | Stage::RESOLVE | Stage::CLEAR;
    let table = [
        (Stage::ALL_COMMANDS, Stages::all()),
        (transfers, Stages::TRANSFER),
        (Stage::DRAW_INDIRECT | Stage::ALL_GRAPHICS, Stages::INDIRECT),
        (Stage::COMPUTE_SHADER, Stages::COMPUTE),
    ];
    table.into_iter().filter(|row| mask.intersects(row.0)).map(|row| row.1).collect()
}

/// The stages of `mask` whose kind of access is in `access`. `kinds` has those of transfers, counts and shaders.
fn accessing(mask: Stage, access: Access, any: Access, kinds: [Access; 3]) -> Stages {
    let rows = [Stages::TRANSFER, Stages::INDIRECT, Stages::COMPUTE].into_iter().zip(kinds);
    named(mask) & rows.filter(|row| access.intersects(any | row.1)).map(|row| row.0).collect()
}

fn dependency(source: (Stage, Access), target: (Stage, Access)) -> Dependency {
    let (mut waits_for, mut blocks) = (named(source.0), named(target.0));
    // A wait takes in the stages that come logically earlier or later.
    waits_for.set(Stages::INDIRECT, waits_for.intersects(Stages::INDIRECT | Stages::COMPUTE));
    blocks.set(Stages::COMPUTE, blocks.intersects(Stages::INDIRECT | Stages::COMPUTE));
    let writes = [Access::TRANSFER_WRITE, Access::NONE, Access::SHADER_WRITE | Access::SHADER_STORAGE_WRITE];
    let by_shaders = Access::SHADER_READ | Access::SHADER_STORAGE_READ | Access::SHADER_SAMPLED_READ;
    let reads = [Access::TRANSFER_READ, Access::INDIRECT_COMMAND_READ, by_shaders | Access::UNIFORM_READ];
    Dependency {
        waits_for: if source.0.contains(Stage::BOTTOM_OF_PIPE) { Stages::all() } else { waits_for },
        flushes: accessing(source.0, source.1, Access::MEMORY_WRITE, writes),
        blocks: if target.0.contains(Stage::TOP_OF_PIPE) { Stages::all() } else { blocks },
        shows: accessing(target.0, target.1, Access::MEMORY_READ, reads),
    }
}

fn buffer_span(buffer: &Valid<vk::Buffer>, offset: u64, size: u64) -> Option<Span> {
    Some(buffer.optional().map(|buffer| buffer.span(offset, size)).unwrap_or_default())
}

fn image_span(image: &Valid<vk::Image>) -> Option<Span> {
    Some(image.optional().map(|image| image.span()).unwrap_or_default())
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
) {
    if !check::is_on(Kind::MissingBarrier) {
        return;
    }
    let widen = |stages: vk::PipelineStageFlags, access: vk::AccessFlags| {
        (Stage::from_raw(stages.as_raw().into()), Access::from_raw(access.as_raw().into()))
    };
    let record = |from, to, span| commands.record_barrier(dependency(widen(source, from), widen(target, to)), span);
    global.iter().for_each(|it| record(it.src_access_mask, it.dst_access_mask, None));
    for it in buffers {
        record(it.src_access_mask, it.dst_access_mask, buffer_span(field!(it.buffer), it.offset, it.size));
    }
    images.iter().for_each(|it| record(it.src_access_mask, it.dst_access_mask, image_span(field!(it.image))));
    if global.len() + buffers.len() + images.len() == 0 {
        record(vk::AccessFlags::NONE, vk::AccessFlags::NONE, None);
    }
}

pub(crate) fn pipeline_barrier2(commands: &CommandBuffer, info: &Valid<vk::DependencyInfo>) {
    if !check::is_on(Kind::MissingBarrier) {
        return;
    }
    macro_rules! scopes {
        ($it:ident) => {
            dependency(($it.src_stage_mask, $it.src_access_mask), ($it.dst_stage_mask, $it.dst_access_mask))
        };
    }
    for it in field!(info.p_memory_barriers[memory_barrier_count]) {
        commands.record_barrier(scopes!(it), None);
    }
    for it in field!(info.p_buffer_memory_barriers[buffer_memory_barrier_count]) {
        commands.record_barrier(scopes!(it), buffer_span(field!(it.buffer), it.offset, it.size));
    }
    for it in field!(info.p_image_memory_barriers[image_memory_barrier_count]) {
        commands.record_barrier(scopes!(it), image_span(field!(it.image)));
    }
}
