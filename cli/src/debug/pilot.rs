//! The engine's thread. It runs a dispatch one stretch of workgroups after another, each either
//! recorded or skipped.
//!
//! Skipped workgroups do run, with all their checks, but in a program that has only the hooks which
//! the breakpoints need. By the time that it gives an alarm, the workgroup has changed memory and
//! the checker's records. So the dispatch starts again from its [backup](super::backup), in a new
//! *pass*, and is skipped as far as that workgroup. Going back works in the same way.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, PoisonError};

use hornito_runtime::check::{Inspection, Kind};
use hornito_runtime::observe::{Excerpt, Observer, Outline, Pace, Stretch};
use hornito_runtime::{Dispatch, Error, Executor, WorkerPool};
use hornito_tools::Needs;

use super::backup::BackedUp;
use super::engine::{Arrival, Cause, Errand, Line, Request, Response, Shared};
use super::recorder::Source;
use super::scout::{Outcome, Scout};
use super::snapshot::{Scene, Snapshot};
use super::tripwire::{Forecast, Tripwire};

/// The ids of so many workgroups are tested before they run, and then of twice as many, up to the
/// most. An alarm in an early one thus wastes little.
const FORECASTS: Range<u64> = 16..1024;

type Result<T> = std::result::Result<T, Error>;

/// One run of the dispatch from its start.
struct Pass {
    pool: Arc<WorkerPool>,
    executor: Executor,
    inspection: Inspection,
    /// It has left a workgroup in the middle, and cannot go on.
    is_spoiled: bool,
}

impl Pass {
    fn new() -> Self {
        let pool = WorkerPool::new(1);
        Self {
            executor: Executor::new(pool.clone()),
            pool,
            inspection: Inspection::new(false),
            is_spoiled: false,
        }
    }

    fn run(
        &mut self,
        dispatch: &Dispatch<'_>,
        observer: &dyn Observer,
        stretch: &Stretch,
        excerpt: Option<&Excerpt>,
    ) -> Result<()> {
        let dispatch = Dispatch {
            // Time stands still at the prompt, but a deadline would not.
            timeout: None,
            observer: Some(observer),
            inspection: Some(&self.inspection),
            ..*dispatch
        };
        self.executor.dispatch_stretch(&dispatch, stretch, excerpt)
    }
}

/// What has been done for a dispatch, for the log.
#[derive(Default)]
struct Tally {
    recorded: u64,
    skipped: u64,
    passes: u64,
}

struct Pilot<'a> {
    dispatch: Dispatch<'a>,
    outline: Arc<Outline>,
    shared: &'a Shared<'a>,
    pass: Pass,
    /// The most workgroups that a pass has finished. The dispatch reports what that one has seen.
    furthest: u64,
    tally: Tally,
}

/// Answers requests until the debugger leaves the dispatch, or the dispatch fails.
pub(crate) fn serve(dispatch: &Dispatch<'_>, shared: &Shared<'_>, line: &Line) -> Result<()> {
    if shared.grid.total() == 0 {
        return Ok(());
    }
    let reach = dispatch.reach()?;
    let backed_up = shared.backup.as_ref().map(|backup| BackedUp {
        resources: dispatch.resources,
        is_written: &reach.bindings,
        backup,
    });
    let _watch = (shared.backup.clone().filter(|_| reach.has_addresses))
        .map(|backup| dispatch.address_space.watch(move |it| backup.keep(it)));
    let mut pilot = Pilot {
        dispatch: Dispatch {
            resources: backed_up.as_ref().map_or(dispatch.resources, |it| it),
            ..*dispatch
        },
        outline: dispatch.outline()?,
        shared,
        pass: Pass::new(),
        furthest: 0,
        tally: Tally::default(),
    };
    let result = pilot.answer(line);
    pilot.end_pass();
    let Tally {
        recorded,
        skipped,
        passes,
    } = pilot.tally;
    log::debug!("workgroups recorded: {recorded}, skipped: {skipped}, passes: {passes}");
    result
}

impl Pilot<'_> {
    fn answer(&mut self, line: &Line) -> Result<()> {
        let mut pending = line.wait();
        while let Some(request) = pending {
            match request {
                Request::Skip(errand) => line.send(Response::Arrived(self.skip(errand)?)),
                Request::Record if self.shared.current() == self.shared.grid.total() => {
                    line.send(Response::Over);
                }
                Request::Record => {
                    if let Some(errand) = self.record(line)? {
                        pending = Some(Request::Skip(errand));
                        continue;
                    }
                }
            }
            pending = line.wait();
        }
        Ok(())
    }

    /// Records for as long as that is wanted. Gives the errand that has ended it, if one has.
    fn record(&mut self, line: &Line) -> Result<Option<Errand>> {
        let start = self.shared.current();
        let stretch = Stretch::new(start..self.shared.grid.total());
        let source = Source::new(self.shared, line, &stretch);
        let result = self.pass.run(&self.dispatch, &source, &stretch, None);
        let errand = source.into_errand();
        self.pass.is_spoiled = result.is_err();
        self.tally.recorded += self.shared.current() - start + u64::from(result.is_err());
        // A workgroup is left for an errand by making it fail.
        errand.map_or(result.map(|()| None), |errand| Ok(Some(errand)))
    }

    fn end_pass(&mut self) {
        let pass = std::mem::replace(&mut self.pass, Pass::new());
        if let Some(inspection) = self.dispatch.inspection
            && self.shared.current() >= self.furthest
        {
            self.furthest = self.shared.current();
            inspection.take_over(pass.inspection);
        }
        self.shared.rewind();
        self.tally.passes += 1;
    }

    fn skip(&mut self, errand: Errand) -> Result<Arrival> {
        self.shared.backup.iter().for_each(|it| it.commit());
        let mut cause = Cause::Plain;
        let mut alarm = self.go_to(errand.workgroups.start)?;
        if alarm.is_none() {
            alarm = self.search(errand, &mut cause)?;
        }
        while let Some(workgroups) = alarm {
            // Nothing can be looked at until the engine is back there.
            self.shared.set_pause(false);
            alarm = self.go_to(workgroups.start)?;
            cause = match self.shared.current() == workgroups.start {
                true => Cause::Alarm {
                    end: workgroups.end,
                },
                false => Cause::Plain,
            };
        }
        let next = self.shared.current();
        Ok(Arrival { next, cause })
    }

    /// Comes to the start of a workgroup, unless it is paused or there is an alarm.
    fn go_to(&mut self, workgroup: u64) -> Result<Option<Range<u64>>> {
        if self.pass.is_spoiled || self.shared.current() > workgroup {
            self.end_pass();
            self.shared.backup.iter().try_for_each(|it| it.restore())?;
        }
        self.scout(workgroup, &mut [], &BTreeSet::new())
    }

    /// Goes through an errand's workgroups. A breakpoint whose workgroups can be told from their
    /// ids costs nothing in the others, and needs no new pass.
    fn search(&mut self, errand: Errand, cause: &mut Cause) -> Result<Option<Range<u64>>> {
        let is_open = |it: &u64| errand.workgroups.contains(it) && !errand.passed.contains(it);
        let mut end = errand.workgroups.end;
        let mut forecasts = Vec::new();
        let mut tripwires = Vec::new();
        for tripwire in errand.tripwires {
            if let Some(target) = tripwire.target {
                let number = self.shared.grid.number(target.workgroup).filter(is_open);
                end = number.map_or(end, |it| it.min(end));
            } else if let Some(it) = tripwire.forecast(&self.outline).filter(|_| errand.guesses) {
                forecasts.push(it);
            } else {
                tripwires.push(tripwire);
            }
        }
        let mut length = FORECASTS.start;
        while self.shared.current() < end && !self.shared.must_pause() {
            let mut goal = end;
            if !forecasts.is_empty() {
                let next = self.shared.current();
                goal = end.min(next.saturating_add(length));
                length = FORECASTS.end.min(2 * length);
                let mut open = (next..goal).filter(is_open);
                if let Some(guess) = open.find(|&it| self.is_likely(it, &mut forecasts)) {
                    *cause = Cause::Guess;
                    [goal, end] = [guess; 2];
                }
            }
            if let Some(alarm) = self.scout(goal, &mut tripwires, &errand.passed)? {
                return Ok(Some(alarm));
            }
        }
        Ok(None)
    }

    fn is_likely(&self, workgroup: u64, forecasts: &mut [Forecast]) -> bool {
        let mut snapshot = Snapshot::empty(0, self.outline.invocations());
        snapshot.begin(self.shared.grid.id(workgroup));
        let scene = Scene::live(self.dispatch.launch(), &snapshot);
        (forecasts.iter_mut()).any(|it| it.may_hold(&self.outline, &scene))
    }

    /// Runs the workgroups before `end`, unless it is paused. Gives those that must be recorded if
    /// there is an alarm, or if one has been halted.
    fn scout(
        &mut self,
        end: u64,
        tripwires: &mut [Tripwire],
        passed: &BTreeSet<u64>,
    ) -> Result<Option<Range<u64>>> {
        let shared = self.shared;
        let mut needs = Needs::default();
        for tripwire in &*tripwires {
            tripwire.add_needs(&self.outline, &mut needs);
        }
        while shared.current() < end && !shared.must_pause() {
            let start = shared.current();
            let (pace, end) = match start < shared.trusted() {
                true => (self.best_pace(&needs), end.min(shared.trusted())),
                false => (Pace::AsWritten, end),
            };
            // Optimising can make a program outgrow the engine.
            let excerpt = (self.dispatch.excerpt(&needs.events, pace))
                .or_else(|_| self.dispatch.excerpt(&needs.events, Pace::AsWritten))?;
            let stretch = Stretch::new(start..end);
            let outcome = Outcome {
                tripwires,
                alarm: None,
            };
            let scout = Scout {
                shared,
                stretch: &stretch,
                passed,
                outcome: outcome.into(),
            };
            let pool = self.pass.pool.clone();
            let run = || (self.pass).run(&self.dispatch, &scout, &stretch, Some(&excerpt));
            let result = shared.unless_halted(&pool, run);
            let outcome = scout.outcome.into_inner();
            let alarm = outcome.unwrap_or_else(PoisonError::into_inner).alarm;
            self.tally.skipped += shared.current() - start;
            match (alarm, result) {
                (None, Some(result)) => result?,
                (alarm, _) => {
                    self.pass.is_spoiled = true;
                    let halted = shared.current().min(end - 1);
                    return Ok(alarm.or(Some(halted..halted + 1)));
                }
            }
        }
        Ok(None)
    }

    /// The fastest way of running that gives what the recorded shader would, while it has no defect.
    fn best_pace(&self, needs: &Needs) -> Pace {
        let finds_races = self.dispatch.shader.options().checks.has(Kind::DataRace);
        if needs.reads_buffers {
            // A condition would notice a store that has been moved.
            Pace::AsWritten
        } else if needs.events.has_shared_writes || !finds_races {
            Pace::Optimized
        } else {
            Pace::Compiled
        }
    }
}
