//! Showing a queue's commands and barriers to the check for missing barriers, as they run.
//!
//! Recording the bytes that a command touches is slow. So it is done only for a command that is
//! *exposed*: one that the barriers for all memory around it leave room for a conflict with.

use hornito_runtime::check::{
    EventScope, Finding, Footprint, Kind, Progress, Stages, {self as checker},
};

use super::barrier::Barrier;
use super::recording::{Command, Recording};
use crate::abi::Shared;
use crate::check;
use crate::context::Context;
use crate::ordering::Outlook;
use crate::sync::Event;

/// How many commands are looked at, before one is taken to be exposed to a later one.
const LOOKAHEAD: usize = 64;

/// One queue's access to the commands that nothing has ordered yet. It does nothing unless the
/// device has a tracker.
pub(crate) struct Unordered<'a> {
    context: &'a Context,
    /// The queue's number in its device.
    pub(crate) queue: usize,
    /// The number of the submission that is running.
    pub(crate) submission: u64,
    /// That of the recording that is running.
    pub(crate) outlook: Outlook,
}

impl Command {
    /// The stages in which it accesses memory.
    fn stages(&self) -> Stages {
        match self {
            Self::Dispatch { stages, .. } => *stages,
            Self::DispatchIndirect { stages, .. } => Stages::INDIRECT | *stages,
            Self::Execute(secondary) => secondary.stages(),
            Self::Transfer(transfer, _) => transfer.stage,
            Self::Barriers { barriers, .. } if barriers.iter().any(|it| it.is_transition) => {
                Stages::TRANSITION
            }
            _ => Stages::empty(),
        }
    }
}

impl Recording {
    /// The stages of all commands, if missing barriers are looked for.
    pub(crate) fn stages(&self) -> Stages {
        self.stages_from().first().copied().unwrap_or_default()
    }

    /// For each position, the stages of the commands from there on. Empty unless missing barriers
    /// are looked for.
    fn stages_from(&self) -> &[Stages] {
        self.stages_from.get_or_init(|| {
            let commands = if check::is_on(Kind::MissingBarrier) {
                &self.commands[..]
            } else {
                &[]
            };
            let mut stages: Vec<_> = commands.iter().map(Command::stages).collect();
            (1..stages.len()).rev().for_each(|position| {
                stages[position - 1] = stages[position - 1] | stages[position]
            });
            stages
        })
    }
}

impl<'a> Unordered<'a> {
    pub(crate) fn new(context: &'a Context, queue: usize) -> Self {
        Self {
            context,
            queue,
            submission: 0,
            outlook: Outlook::default(),
        }
    }

    /// The stages of the commands that may follow the one at `position` on this queue.
    pub(super) fn stages_after(&self, recording: &Recording, position: usize) -> Stages {
        recording
            .stages_from()
            .get(position + 1)
            .copied()
            .unwrap_or_default()
            | self.outlook.sequel
    }

    /// Whether the command at `position` could conflict with another.
    pub(super) fn is_exposed(&self, recording: &Recording, position: usize) -> bool {
        let Some(tracker) = &self.context.tracker else {
            return false;
        };
        let own = recording.commands[position].stages();
        if own.is_empty() {
            return false;
        }
        if self.outlook.has_rival || !tracker.hazards.lock().precedes(self.queue, own) {
            return true;
        }
        let later = self.stages_after(recording, position);
        // Waiting for a dispatch waits for its counts and for all its reads.
        let mut progress = Progress::new(if own.contains(Stages::COMPUTE) {
            Stages::COMPUTE
        } else {
            own
        });
        for command in recording.commands[position + 1..].iter().take(LOOKAHEAD) {
            if progress.precedes(later) || !progress.precedes(command.stages()) {
                break;
            }
            if let Command::Barriers { barriers, events } = command
                && events.is_empty()
            {
                progress.pass(
                    barriers
                        .iter()
                        .filter(|it| it.span.is_none())
                        .map(|it| it.dependency),
                );
            }
        }
        !progress.precedes(later)
    }

    /// Adds a command that has run, and reports its conflicts.
    pub(super) fn add(&self, name: String, stage: Stages, footprint: Footprint) {
        let Some(tracker) = &self.context.tracker else {
            return;
        };
        let command = checker::Command {
            name,
            queue: self.queue,
            submission: self.submission,
            stage,
        };
        let findings = tracker.hazards.lock().add(command, footprint);
        self.report(&findings);
    }

    /// Runs a command that is not a dispatch, and adds it if it `is_exposed`.
    pub(super) fn run<T>(
        &self,
        name: &str,
        stage: Stages,
        is_exposed: bool,
        command: impl FnOnce() -> T,
    ) -> T {
        if !is_exposed {
            return command();
        }
        let (result, footprint) = Footprint::of(command);
        self.add(name.into(), stage, footprint);
        result
    }

    /// What an event stands for if the queue sets it now, after `stages`.
    pub(super) fn event_scope(&self, stages: Stages) -> Option<EventScope> {
        self.context
            .tracker
            .as_ref()
            .map(|tracker| tracker.hazards.lock().set_event(self.queue, stages))
    }

    /// Passes the barriers of one command. Their transitions are added if it `is_exposed`.
    pub(super) fn pass(&self, barriers: &[Barrier], events: &[Shared<Event>], is_exposed: bool) {
        let Some(tracker) = &self.context.tracker else {
            return;
        };
        if !is_exposed && tracker.hazards.lock().is_empty() {
            return;
        }
        let event = events
            .iter()
            .map(|event| event.scope())
            .reduce(EventScope::joined);
        let resolve = |&Barrier {
                           dependency,
                           ref span,
                           is_transition,
                       }: &Barrier| {
            let range = span.as_ref().and_then(|span| span.resolve());
            // A barrier for a resource with no memory still waits.
            let dependency = if span.is_some() && range.is_none() {
                dependency.execution_only()
            } else {
                dependency
            };
            checker::Barrier {
                dependency,
                range,
                is_transition,
                event: event.as_ref(),
            }
        };
        let barriers: Vec<_> = barriers.iter().map(resolve).collect();
        let findings =
            tracker
                .hazards
                .lock()
                .barrier(self.queue, self.submission, &barriers, is_exposed);
        self.report(&findings);
    }

    fn report(&self, findings: &[Finding]) {
        findings
            .iter()
            .for_each(|finding| check::report(&self.context.messengers, finding));
    }
}
