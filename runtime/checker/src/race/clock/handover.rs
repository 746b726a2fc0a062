//! Atomics as carriers: a write takes what was released before it to whoever reads that write or a
//! later update.
//!
//! The specification calls those writes a release sequence. An atomic store starts a new one.

use hornito_ir::{Fence, Handover, Model, Ordering, Scope, Storage, Track, TrackPlan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::flush::Direction;
use super::graph::{Fact, NodeId};
use super::state::{Carrier, Parcel, State, View};
use super::{Clock, Clocks, Stage};

/// One invocation's atomic access.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    /// Its workgroup's position in the batch.
    pub slot: usize,
    /// The local invocation index.
    pub index: u32,
    /// Tells the atomic apart from all others that the workgroup can reach.
    pub location: usize,
    pub has_written: bool,
}

/// Who can get what has been released through an atomic.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Audience {
    track: Track,
    scope: Scope,
    /// The subgroup's number, if that is the scope.
    subgroup: u32,
}

/// What the current release sequence of each location carries.
#[derive(Default)]
pub(super) struct Sequences(FxHashMap<usize, SmallVec<[(Audience, NodeId); 2]>>);

impl Sequences {
    fn get(&self, location: usize, audience: Audience) -> NodeId {
        let heads = self.0.get(&location).into_iter().flatten();
        heads
            .copied()
            .find(|head| head.0 == audience)
            .map_or(NodeId::EMPTY, |head| head.1)
    }

    fn set(&mut self, location: usize, audience: Audience, node: NodeId) {
        let heads = self.0.entry(location).or_default();
        heads.retain(|head| head.0 != audience);
        heads.push((audience, node));
    }
}

impl Clocks<'_> {
    /// Invocations of one workgroup have made an atomic access, in this order.
    pub fn hand_over(&mut self, atomic: Handover, visits: &[Visit]) {
        let Some(first) = visits.first() else { return };
        let stage = &self.stage;
        let clock = &mut self.workgroups[first.slot];
        if atomic.writes && atomic.ordering.releases() {
            clock.tick(stage);
        }
        for &visit in visits {
            if visit.has_written && !atomic.reads {
                clock.sequences.0.remove(&visit.location);
                if atomic.storage != Storage::Shared {
                    stage.desk.open().sequences.0.remove(&visit.location);
                }
            }
            let semantics = if visit.has_written {
                atomic.ordering.semantics
            } else {
                atomic.unwritten_semantics
            };
            for (track, plan) in stage.orders.tracks().filter(|(_, plan)| plan.uses_atomics) {
                let fence = Ordering {
                    semantics,
                    ..atomic.ordering
                }
                .on(track);
                let link = Link {
                    stage,
                    atomic,
                    track,
                    plan,
                    fence,
                    visit,
                };
                // Availability comes before the atomic, so it leaves out what that acquires.
                if visit.has_written {
                    link.log_flush(clock, Direction::Available);
                }
                if atomic.reads {
                    link.read(clock);
                }
                if visit.has_written {
                    link.write(clock);
                }
            }
        }
    }
}

/// One invocation's atomic access, on one track.
struct Link<'a, 'b> {
    stage: &'a Stage<'b>,
    atomic: Handover,
    track: Track,
    plan: TrackPlan,
    fence: Fence,
    visit: Visit,
}

impl Link<'_, '_> {
    fn read(&self, clock: &mut Clock) {
        let stage = self.stage;
        let carrier = self.carrier();
        let acquires = self.fence.acquire > Scope::Invocation
            || (stage.orders.acquires_implicitly && self.track != Track::Shared);
        let parcel = |scope| Parcel {
            scope,
            carrier,
            view: View::of_node(self.head(clock, scope)),
        };
        let parcels: SmallVec<[Parcel; 3]> = self
            .scopes()
            .map(parcel)
            .filter(|it| it.view.node != NodeId::EMPTY)
            .collect();
        if !parcels.is_empty() {
            let receive = |state: &mut State| {
                for &parcel in &parcels {
                    if acquires {
                        stage.learn(self.plan, state, parcel)
                    } else {
                        state.incoming.add(parcel, &stage.desk)
                    }
                }
            };
            clock.states[self.track as usize].change(
                stage.invocations,
                [self.visit.index].into_iter(),
                receive,
            );
        }
        self.log_flush(clock, Direction::Visible);
    }

    fn write(&self, clock: &mut Clock) {
        for scope in self.scopes() {
            let state = clock.states[self.track as usize].get(self.visit.index);
            let view = if self.fence.release >= scope {
                View {
                    own: clock.now,
                    ..state.knows
                }
            } else {
                state.outgoing.get(scope, self.carrier())
            };
            if view != View::default() {
                let head = self.extend(self.head(clock, scope), view, clock.shift.workgroup);
                let location = self.visit.location;
                let audience = self.audience(scope);
                if self.leaves_workgroup(scope) {
                    self.stage
                        .desk
                        .open()
                        .sequences
                        .set(location, audience, head);
                } else {
                    clock.sequences.set(location, audience, head);
                }
            }
        }
    }

    /// A node with the facts of `head` and of the invocation's `view`.
    fn extend(&self, head: NodeId, view: View, workgroup: u32) -> NodeId {
        let graph = &mut self.stage.desk.open().graph;
        let groups = self.stage.groups(workgroup, self.visit.index);
        let mut parents = [head, view.node];
        let mut covered = 0;
        for (group, before) in groups
            .into_iter()
            .zip([view.own, view.subgroup, view.workgroup])
            .rev()
        {
            if before > covered {
                parents = [graph.add(Fact { group, before }, parents), NodeId::EMPTY];
                covered = before;
            }
        }
        graph.join(parents[0], parents[1])
    }

    fn head(&self, clock: &Clock, scope: Scope) -> NodeId {
        if self.leaves_workgroup(scope) {
            self.stage
                .desk
                .open()
                .sequences
                .get(self.visit.location, self.audience(scope))
        } else {
            clock
                .sequences
                .get(self.visit.location, self.audience(scope))
        }
    }

    fn log_flush(&self, clock: &Clock, direction: Direction) {
        if self.plan.logs_flushes {
            let log = (clock.shift.workgroup, self.track);
            let states = &clock.states[self.track as usize];
            self.stage.log_flush(
                log,
                direction,
                self.fence,
                clock.now,
                states,
                [self.visit.index].into_iter(),
            );
        }
    }

    fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        self.plan.scopes.up_to(self.atomic.ordering.scope)
    }

    fn carrier(&self) -> Carrier {
        if self.stage.orders.model == Model::Glsl {
            Carrier::ANY_ATOMIC
        } else {
            Carrier::Atomic(self.atomic.storage)
        }
    }

    fn audience(&self, scope: Scope) -> Audience {
        let subgroup = if scope == Scope::Subgroup {
            self.visit.index / self.stage.subgroup_size
        } else {
            0
        };
        Audience {
            track: self.track,
            scope,
            subgroup,
        }
    }

    fn leaves_workgroup(&self, scope: Scope) -> bool {
        scope == Scope::Device && self.atomic.storage != Storage::Shared
    }
}
