//! Getting to another workgroup: by recording as far as that, or by skipping there.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::engine::{Cause, Errand};
use super::frontend::Notice;
use super::session::Session;

/// A workgroup takes at least about so many times as long to record as to skip.
const SLOWDOWN: u64 = 128;
/// How often the debugger records a workgroup for its ids alone, before it tries whole conditions.
const GUESSES: u32 = 2;
/// How long a workgroup is recorded after it has been interrupted at speed. Whoever interrupts
/// wants to see the loop that it hangs in, and that may lie well after its start.
const CATCHING_UP: Duration = Duration::from_millis(500);

/// Decides which workgroups are recorded although they could be skipped.
#[derive(Default)]
pub(crate) struct Itinerary {
    /// The last skip has ended ahead of these.
    alarming: Range<u64>,
    /// These follow a hit or an alarm. Another alarm among them would cost more than recording them
    /// does, since it makes all earlier workgroups run again.
    likely: Range<u64>,
    /// The alarms and the guesses since the last hit.
    alarms: u32,
    guesses: u32,
}

impl Itinerary {
    pub fn note_hit(&mut self, workgroup: u64) {
        self.likely = workgroup..workgroup + 2 + workgroup / SLOWDOWN;
        self.alarms = 0;
        self.guesses = 0;
    }

    /// Each false alarm doubles the workgroups that are recorded, so together they cost little.
    fn note_alarm(&mut self, workgroups: Range<u64>) {
        let length = (1 + workgroups.end / SLOWDOWN).saturating_mul(1 << self.alarms.min(32));
        self.likely = workgroups.start..workgroups.end.saturating_add(length - 1);
        self.alarming = workgroups;
        self.alarms += 1;
    }
}

/// How a journey has ended.
pub(crate) enum Journey {
    /// At the workgroup with this index in the history.
    Arrived(usize),
    /// The same, but the user has interrupted, and this is as far as the engine has come.
    Interrupted(usize),
    /// The dispatch has ended or failed.
    Over,
}

impl Session<'_> {
    /// Whether `continue` should skip a workgroup that the engine is in, or is about to start.
    pub fn would_skip(&self, workgroup: u64) -> bool {
        let Itinerary {
            alarming, likely, ..
        } = &self.itinerary;
        let engine = &self.history.engine;
        let tripwires = self.debugger.breakpoints.tripwires();
        let is_watched = tripwires.iter().any(|it| {
            it.target.map_or(likely.contains(&workgroup), |target| {
                engine.grid().number(target.workgroup) == Some(workgroup)
            })
        });
        let has_finding = self.history.next_finding_from(workgroup) == Some(workgroup);
        engine.can_skip() && !alarming.contains(&workgroup) && !is_watched && !has_finding
    }

    /// Whether `continue` should give up recording the current workgroup, and run it again at speed.
    pub fn would_start_again(&mut self) -> bool {
        let number = self.workgroup().number;
        number < SLOWDOWN && number == self.history.first_open() && self.would_skip(number)
    }

    /// Records the first workgroup that `continue` has not been through and may have to stop in.
    /// If it `starts_again`, what is on record of that one is not used.
    pub fn go_to_next_workgroup(&mut self, mut starts_again: bool) -> Journey {
        let total = self.history.engine.grid().total();
        loop {
            let wanted = self.history.first_open();
            let current = self.history.engine.current();
            let is_due = current == wanted && !self.history.is_under_way();
            if !starts_again && self.history.holds(wanted, None).is_some() {
                return self.visit(wanted, None);
            } else if !self.history.engine.can_skip()
                || (is_due && !self.would_skip(wanted))
                || (current < wanted && self.itinerary.alarming.contains(&current))
            {
                if !self.history.extend() {
                    return Journey::Over;
                }
                continue;
            } else if is_due && wanted == total {
                return Journey::Over;
            }
            starts_again = false;
            let errand = Errand {
                workgroups: wanted..self.history.next_finding_from(wanted).unwrap_or(total),
                tripwires: self.debugger.breakpoints.tripwires(),
                passed: self.history.passed().clone(),
                guesses: self.itinerary.guesses < GUESSES,
            };
            let Some(is_interrupted) = self.skip(errand) else {
                return Journey::Over;
            };
            if is_interrupted && self.history.engine.current() == total {
                // It came during the last workgroup, and must still stop the script.
                self.skip(Errand::to(total - 1));
                self.itinerary.alarming = total - 1..total;
            }
            let next = self.history.engine.current();
            self.history.pass_all_before(next);
            if next == total || !self.history.extend() {
                return Journey::Over;
            } else if is_interrupted {
                return self.catch_up();
            }
        }
    }

    /// Ends an interrupted skip, whose last workgroup has started to be recorded.
    fn catch_up(&mut self) -> Journey {
        let start = Instant::now();
        while !self.itinerary.alarming.is_empty()
            && self.history.is_under_way()
            && start.elapsed() < CATCHING_UP
            && self.history.extend()
        {}
        Journey::Interrupted(0)
    }

    /// Gets a workgroup on record, at an offset from its start or else where it was left.
    pub fn visit(&mut self, workgroup: u64, offset: Option<usize>) -> Journey {
        loop {
            let holding = self.history.holds(workgroup, offset);
            let current = self.history.engine.current();
            let is_ahead = current < workgroup || !self.history.is_under_way();
            let is_near = (workgroup.checked_sub(current).filter(|_| is_ahead)).is_some_and(|it| {
                it <= workgroup / SLOWDOWN || self.itinerary.alarming.contains(&current)
            });
            match holding {
                Some(index) if self.history.has_reached(index, offset) => {
                    return Journey::Arrived(index);
                }
                _ if self.is_interrupted() => {
                    return Journey::Interrupted(self.history.workgroups.len() - 1);
                }
                None if !is_near => {
                    let errand = Errand::to(workgroup);
                    match self.skip(errand).filter(|_| self.history.extend()) {
                        None => return Journey::Over,
                        Some(true) => return self.catch_up(),
                        Some(false) => {}
                    }
                }
                _ if !self.history.extend() => return Journey::Over,
                _ => {}
            }
        }
    }

    /// Gets a workgroup on record if the engine cannot skip. A seed may have changed their order.
    pub fn record_as_far_as(&mut self, workgroup: [u32; 3]) -> Journey {
        loop {
            let workgroups = &self.history.workgroups;
            if let Some(index) = workgroups.iter().rposition(|it| it.id == workgroup) {
                return Journey::Arrived(index);
            } else if self.is_interrupted() || !self.history.extend() {
                return Journey::Interrupted(self.history.workgroups.len() - 1);
            }
        }
    }

    /// Whether the command that is running must stop, for Ctrl-C or for the dispatch's time limit.
    /// Says so, and otherwise says now and then how far a long one has come.
    pub fn is_interrupted(&self) -> bool {
        self.must_stop(true)
    }

    fn must_stop(&self, minds_time: bool) -> bool {
        if self.started.elapsed() > self.patience.get() {
            self.patience.set(2 * self.patience.get());
            let engine = &self.history.engine;
            let workgroup = match engine.can_skip() {
                true => Some(
                    engine
                        .grid()
                        .id(engine.current().min(engine.grid().total() - 1)),
                ),
                false => self.history.workgroups.back().map(|it| it.id),
            };
            self.tell(Notice::StillRunning { workgroup });
        }
        let limit = self.dispatch.timeout.filter(|_| minds_time);
        let is_late = limit.is_some_and(|limit| self.started.elapsed() > limit);
        let is_interrupted = self.debugger.frontend.take_interrupt() || is_late;
        if is_interrupted {
            self.tell(Notice::Interrupted { is_late });
        }
        is_interrupted
    }

    /// Gives whether it has been interrupted, or `None` if the dispatch has failed. The history is
    /// of no use until it has been extended.
    fn skip(&mut self, errand: Errand) -> Option<bool> {
        let mut was_interrupted = false;
        // Repeating workgroups is sure to end, and under a time limit nothing else would get done.
        let is_interrupted = |is_repeating: bool| {
            let is_interrupted = self.must_stop(!is_repeating && !was_interrupted);
            was_interrupted |= is_interrupted;
            is_interrupted
        };
        let arrival = self.history.engine.skip(errand, is_interrupted);
        self.history.expire();
        let arrival = arrival?;
        self.itinerary.alarming = 0..0;
        match arrival.cause {
            Cause::Plain => {}
            Cause::Guess => {
                self.itinerary.guesses += 1;
                self.itinerary.alarming = arrival.next..arrival.next + 1;
            }
            Cause::Alarm { end } => self.itinerary.note_alarm(arrival.next..end),
        }
        Some(was_interrupted)
    }
}
