//! Availability and visibility: that a write happens before a read is not enough for the read to
//! see it.
//!
//! The write must first be made available to a scope that holds both invocations, and then be made
//! visible from there. A coherent access does its half itself. Otherwise a fence or an atomic with
//! `MakeAvailable` or `MakeVisible` semantics must do it, which is here called a flush. Flushes may
//! form a chain through ever wider scopes.

use std::ops::Range;

use hornito_ir::{Fence, Scope, Scopes, Track};
use rustc_hash::FxHashSet;

use super::state::{States, View};
use super::{Answer, Moment, Stage, Viewpoint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Available,
    Visible,
}

/// A flush by neighbouring invocations that knew the same.
#[derive(Clone)]
struct Flush {
    indices: Range<u32>,
    /// It counts as an access at this time.
    time: u32,
    scope: Scope,
    knows: View,
}

/// A workgroup's flushes on one track, in the order of their times.
#[derive(Default)]
pub(super) struct Flushes {
    available: Vec<Flush>,
    visible: Vec<Flush>,
}

/// A write that happens before another invocation's access.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub track: Track,
    pub write: Moment,
    pub(crate) write_coherence: Scope,
    pub access: Viewpoint,
    /// Absent if the access does not read.
    pub(crate) read_coherence: Option<Scope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    Complete,
    Unavailable,
    Invisible,
}

impl Stage<'_> {
    /// Notes the half of a fence that flushes in `direction`, if it does. `now` is the time after
    /// the fence's tick.
    pub(super) fn log_flush(
        &self,
        log: (u32, Track),
        direction: Direction,
        fence: Fence,
        now: u32,
        states: &States,
        indices: impl Iterator<Item = u32>,
    ) {
        let scope = if direction == Direction::Available {
            fence.makes_available
        } else {
            fence.makes_visible
        };
        if scope == Scope::Invocation {
            return;
        }
        let mut ledger = self.desk.open();
        let flushes = ledger.flushes.entry(log).or_default();
        let (flushes, time) = match direction {
            // It comes before the release, which must cover it.
            Direction::Available => (&mut flushes.available, now - 1),
            Direction::Visible => (&mut flushes.visible, now),
        };
        for index in indices {
            let knows = states.get(index).knows;
            match flushes
                .last_mut()
                .filter(|it| it.time == time && it.scope == scope && it.knows == knows)
            {
                Some(last) if last.indices.end == index => last.indices.end += 1,
                Some(last) if last.indices.contains(&index) => {}
                _ => flushes.push(Flush {
                    indices: index..index + 1,
                    time,
                    scope,
                    knows,
                }),
            }
        }
    }

    /// Forgets what only a workgroup that has ended could ask about.
    pub(super) fn forget_flushes(&self, workgroup: u32) {
        for (track, _) in self.orders.tracks().filter(|(_, plan)| plan.logs_flushes) {
            let logs = &mut self.desk.open().flushes;
            let Some(Flushes { available, .. }) = logs.remove(&(workgroup, track)) else {
                continue;
            };
            if available.iter().any(|flush| flush.scope == Scope::Device) {
                logs.insert(
                    (workgroup, track),
                    Flushes {
                        available,
                        visible: Vec::new(),
                    },
                );
            }
        }
    }

    /// Chains take long to rule out, so they are followed only if `is_patient`.
    pub(crate) fn delivery(&self, transfer: Transfer, is_patient: bool) -> Delivery {
        let domain = self.distance(transfer.write, transfer.access.moment);
        if transfer.write_coherence >= domain
            && transfer.read_coherence.is_none_or(|scope| scope >= domain)
        {
            return Delivery::Complete;
        }
        if !self.orders.track(transfer.track).logs_flushes {
            return if transfer.write_coherence < domain {
                Delivery::Unavailable
            } else {
                Delivery::Invisible
            };
        }
        let judge = |follows_chains: bool| {
            let search = FlushSearch {
                stage: self,
                transfer,
                follows_chains,
            };
            let sources = search.sources(domain);
            let sees_a_source =
                |sink: Viewpoint| sources.iter().any(|&source| search.precedes(source, sink));
            if !sees_a_source(transfer.access) {
                Delivery::Unavailable
            } else if search.sinks(domain).into_iter().any(sees_a_source) {
                Delivery::Complete
            } else {
                Delivery::Invisible
            }
        };
        let direct = judge(false);
        if direct != Delivery::Complete && is_patient {
            judge(true)
        } else {
            direct
        }
    }
}

struct FlushSearch<'a, 'b> {
    stage: &'a Stage<'b>,
    transfer: Transfer,
    follows_chains: bool,
}

impl FlushSearch<'_, '_> {
    /// For each invocation that has made the write available to `domain`, the first moment at which
    /// it did.
    fn sources(&self, domain: Scope) -> Vec<Moment> {
        let Transfer {
            write,
            write_coherence,
            ..
        } = self.transfer;
        if write_coherence >= domain {
            return vec![write];
        }
        let mut sources = Vec::new();
        for link in self.links(domain) {
            let earlier = if link == Scope::Invocation {
                vec![write]
            } else {
                self.sources(link)
            };
            let follows =
                |flush: Viewpoint| earlier.iter().any(|&source| self.precedes(source, flush));
            sources.extend(
                self.flushes(Direction::Available, write, link, domain, follows)
                    .iter()
                    .map(|it| it.moment),
            );
        }
        sources
    }

    /// For each invocation that has made writes visible from `domain` to the access, the last time
    /// that it did.
    fn sinks(&self, domain: Scope) -> Vec<Viewpoint> {
        let Transfer {
            access,
            read_coherence,
            ..
        } = self.transfer;
        if read_coherence.is_none_or(|scope| scope >= domain) {
            return vec![access];
        }
        let mut sinks = Vec::new();
        for link in self.links(domain) {
            let later = if link == Scope::Invocation {
                vec![access]
            } else {
                self.sinks(link)
            };
            let leads =
                |flush: Viewpoint| later.iter().any(|&sink| self.precedes(flush.moment, sink));
            sinks.extend(self.flushes(Direction::Visible, access.moment, link, domain, leads));
        }
        sinks
    }

    /// The scopes from which a flush can take a write on to `domain`.
    fn links(&self, domain: Scope) -> impl Iterator<Item = Scope> {
        let chains = Scopes::ALL
            .up_to(domain)
            .filter(move |&scope| scope < domain && self.follows_chains);
        [Scope::Invocation].into_iter().chain(chains)
    }

    /// For each invocation within `link` of `end`, its flush for `domain` that `fits` and is
    /// nearest in time to `end`.
    fn flushes(
        &self,
        direction: Direction,
        end: Moment,
        link: Scope,
        domain: Scope,
        fits: impl Fn(Viewpoint) -> bool,
    ) -> Vec<Viewpoint> {
        let is_near = |index: u32| self.stage.distance(Moment { index, ..end }, end) <= link;
        let candidates = match link {
            Scope::Invocation => 1,
            _ => (0..self.stage.invocations)
                .filter(|&index| is_near(index))
                .count(),
        };
        let mut found = Vec::new();
        let mut done = FxHashSet::default();
        for flush in self
            .log(direction, end)
            .filter(|flush| flush.scope >= domain)
        {
            let indices = match link {
                Scope::Invocation => {
                    flush.indices.start.max(end.index)..flush.indices.end.min(end.index + 1)
                }
                _ => flush.indices,
            };
            for index in indices.filter(|&index| is_near(index)) {
                let flush = Viewpoint {
                    moment: Moment {
                        index,
                        time: flush.time,
                        ..end
                    },
                    knows: flush.knows,
                };
                if !done.contains(&index) && fits(flush) {
                    done.insert(index);
                    found.push(flush);
                }
            }
            if done.len() == candidates {
                break;
            }
        }
        found
    }

    /// The flushes of a workgroup: those that make available from `end` on, or those that make
    /// visible, backwards.
    fn log(&self, direction: Direction, end: Moment) -> impl Iterator<Item = Flush> {
        let key = (end.workgroup, self.transfer.track);
        let mut first = None;
        (0..).map_while(move |step: usize| {
            let ledger = self.stage.desk.open();
            let Flushes { available, visible } = ledger.flushes.get(&key)?;
            match direction {
                Direction::Available => {
                    let first = *first
                        .get_or_insert_with(|| available.partition_point(|it| it.time < end.time));
                    available.get(first + step).cloned()
                }
                Direction::Visible => visible.iter().nth_back(step).cloned(),
            }
        })
    }

    fn precedes(&self, then: Moment, viewpoint: Viewpoint) -> bool {
        self.stage.precedes(then, viewpoint, usize::MAX) != Some(Answer::No)
    }
}
