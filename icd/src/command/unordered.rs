//! Following, while a queue runs, which of its commands no barrier has ordered yet.

use hornito_runtime::check::{Dependency, Footprint, Hazards, Kind, Progress, Stages};

use super::recording::{Command, Recording};
use crate::check;
use crate::memory::Span;
use crate::messengers::Messengers;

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

/// The part of a dependency that is not about memory.
fn waiting(dependency: Dependency) -> Dependency {
    Dependency { flushes: Stages::empty(), shows: Stages::empty(), ..dependency }
}
