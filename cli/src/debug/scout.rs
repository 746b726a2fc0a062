//! Watches workgroups that run with nothing recorded, and gives the alarm in the first one that the
//! debugger may have to stop in.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hornito_runtime::observe::{
    Detail, Event, Invocations, Observer, Outline, Step, Stretch, Watcher,
};
use hornito_runtime::{FloatMode, Launch};

use super::engine::Shared;
use super::snapshot::{Scene, Snapshot};
use super::tripwire::Tripwire;

/// Watches one stretch of workgroups.
pub(crate) struct Scout<'a> {
    pub shared: &'a Shared<'a>,
    pub stretch: &'a Stretch,
    /// The workgroups in which the tripwires are not armed.
    pub passed: &'a BTreeSet<u64>,
    pub outcome: Mutex<Outcome<'a>>,
}

pub(crate) struct Outcome<'a> {
    pub tripwires: &'a mut [Tripwire],
    /// The workgroups that must be recorded, if there has been an alarm.
    pub alarm: Option<Range<u64>>,
}

impl Observer for Scout<'_> {
    fn detail(&self) -> Detail {
        Detail::Events
    }

    fn watch<'a>(
        &'a self,
        launch: &'a Launch<'a>,
        outline: &'a Arc<Outline>,
    ) -> Box<dyn Watcher + 'a> {
        Box::new(Lookout {
            scout: self,
            outcome: self.outcome.lock().unwrap_or_else(PoisonError::into_inner),
            launch,
            outline,
            snapshot: Snapshot::empty(0, outline.invocations()),
            is_armed: false,
        })
    }
}

struct Lookout<'a, 'b> {
    scout: &'a Scout<'b>,
    outcome: MutexGuard<'a, Outcome<'b>>,
    launch: &'a Launch<'a>,
    outline: &'a Outline,
    /// Holds only what the conditions read.
    snapshot: Snapshot,
    is_armed: bool,
}

impl Lookout<'_, '_> {
    /// Gives the dispatch up, since its workgroups from `first` to this one must be recorded.
    fn give_alarm(&mut self, first: u64) {
        let current = self.scout.shared.current();
        self.outcome.alarm = Some(first.min(current)..current + 1);
        self.scout.stretch.cut_short();
        self.scout.shared.halt();
    }

    fn trips(&mut self, step: &Step, invocations: Invocations<'_>) -> bool {
        // The shader may be flushing denormals, and a condition does not.
        let _mode = FloatMode::enter(true);
        let scene = Scene::live(*self.launch, &self.snapshot);
        let tripwires = self.outcome.tripwires.iter_mut();
        tripwires
            .filter(|tripwire| tripwire.steps.contains(&step.number))
            .any(|tripwire| {
                let mut suspects = Vec::with_capacity(self.outline.invocations());
                invocations.iter().for_each(|it| suspects.push(it));
                tripwire.sift(self.outline, step, &scene, &mut suspects);
                !suspects.is_empty()
            })
    }
}

impl Watcher for Lookout<'_, '_> {
    fn event(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>, event: Event<'_>) {
        let shared = self.scout.shared;
        match event {
            _ if self.outcome.alarm.is_some() => {}
            Event::WorkgroupBegin => {
                self.is_armed = !self.scout.passed.contains(&shared.current());
                self.snapshot.begin(workgroup);
            }
            Event::Step(step) => {
                if self.is_armed && self.trips(step, invocations) {
                    self.give_alarm(shared.current());
                }
            }
            Event::Finding(finding, _) => {
                let number = shared.grid.number(workgroup).unwrap_or(0);
                let is_news = !shared.is_explored() && !shared.filter.suppresses(finding);
                if shared.distrust(finding, number) || is_news {
                    self.give_alarm(number);
                }
            }
            Event::WorkgroupEnd => {
                shared.finish_workgroup();
                if shared.must_pause() {
                    self.scout.stretch.cut_short();
                }
            }
            _ => self.snapshot.follow(invocations, event),
        }
    }
}
