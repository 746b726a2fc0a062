//! Showing a queue's commands and barriers to the check for missing barriers, as they run.
//!
//! Recording the bytes that a command touches is slow, so it is done only for an *exposed* command.
//! A command is exposed unless barriers for all memory separate it from every command before and
//! after it.

use hornito_runtime::check::{
    self as checker, EventScope, Finding, Footprint, Kind, Progress, Stages,
};
use hornito_tools::policy;

use super::hosted::Hosted;
use crate::abi::Shared;
use crate::objects::context::Context;
use crate::objects::ordering::{Outlook, Tracker};
use crate::objects::sync::Event;
use crate::recording::barrier::Barrier;
use crate::recording::{Command, Recording};

/// How far to look for a barrier after a command. With none that near, the command is exposed.
const LOOKAHEAD: usize = 64;

/// One queue's access to the commands that nothing has ordered yet. It does nothing unless
/// missing barriers are looked for.
pub(crate) struct Unordered<'a> {
    context: &'a Context,
    tracker: Option<&'a Tracker>,
    /// The host's side of memory may want a command's bytes too.
    pub(super) hosted: Option<Hosted<'a>>,
    /// The queue's number in its device.
    pub(crate) queue: usize,
    /// The number of the submission that is running.
    pub(crate) submission: u64,
    /// What may follow the recording that is running.
    pub(crate) outlook: Outlook,
}

impl<'a> Unordered<'a> {
    pub(crate) fn new(context: &'a Context, queue: usize) -> Self {
        Self {
            context,
            tracker: context
                .tracker
                .as_ref()
                .filter(|_| policy::is_on(Kind::MissingBarrier)),
            hosted: None,
            queue,
            submission: 0,
            outlook: Outlook::default(),
        }
    }

    pub(super) fn finds_hazards(&self) -> bool {
        self.tracker.is_some()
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
        let Some(tracker) = self.tracker else {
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
                let global = barriers.iter().filter(|barrier| barrier.span.is_none());
                progress.pass(global.map(|barrier| barrier.dependency));
            }
        }
        !progress.precedes(later)
    }

    /// Takes the record of a command that has run, and reports its conflicts if it `is_exposed`.
    pub(super) fn add(
        &mut self,
        name: String,
        stage: Stages,
        is_exposed: bool,
        footprint: Footprint,
    ) {
        if let Some(hosted) = &mut self.hosted {
            hosted.add(&name, &footprint);
        }
        let Some(tracker) = self.tracker.filter(|_| is_exposed) else {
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

    /// Runs a command that is not a dispatch, and adds it if anyone wants its record.
    pub(super) fn run<T>(
        &mut self,
        name: &str,
        stage: Stages,
        is_exposed: bool,
        command: impl FnOnce() -> T,
    ) -> T {
        if !is_exposed && !self.hosted.as_ref().is_some_and(Hosted::wants_transfers) {
            return command();
        }
        let (result, footprint) = Footprint::of(command);
        self.add(name.into(), stage, is_exposed, footprint);
        result
    }

    /// What an event stands for if the queue sets it now, after `stages`.
    pub(super) fn event_scope(&self, stages: Stages) -> Option<EventScope> {
        self.tracker
            .map(|tracker| tracker.hazards.lock().set_event(self.queue, stages))
    }

    /// Passes the barriers of one command. Their transitions are added if it `is_exposed`.
    pub(super) fn pass(&self, barriers: &[Barrier], events: &[Shared<Event>], is_exposed: bool) {
        let Some(tracker) = self.tracker else {
            return;
        };
        if !is_exposed && tracker.hazards.lock().is_empty() {
            return;
        }
        let event = events
            .iter()
            .map(|event| event.scope())
            .reduce(EventScope::joined);
        let resolve = |barrier: &Barrier| {
            let &Barrier {
                dependency,
                ref span,
                is_transition,
            } = barrier;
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
            .for_each(|finding| policy::report(&self.context.messengers, finding));
    }
}
