//! What control barriers and memory barriers do to the views of the invocations that run them.

use std::ops::Range;

use hornito_ir::{Barrier, Fence, Model, Orders, Scope, Storage, Track, TrackPlan};
use smallvec::SmallVec;

use super::flush::Direction;
use super::graph::{Fact, NodeId};
use super::state::{Carrier, Parcel, State, States, View};
use super::{Attendance, Clocks, Stage};

impl Clocks<'_> {
    /// Some invocations pass a barrier. If it is for the whole workgroup, all of them count as
    /// passing it.
    pub fn barrier(&mut self, barrier: Barrier, attendance: Attendance<'_>) {
        if self.last_barrier.replace(barrier) != Some(barrier) {
            self.effects = effects(barrier, self.stage.orders);
        }
        let stage = &self.stage;
        let clock = &mut self.workgroups[attendance.slot];
        let meeting = barrier.meeting();
        let is_everyone = meeting == Scope::Workgroup
            || attendance.count(0..stage.invocations) == stage.invocations;
        clock.tick(stage);
        if meeting == Scope::Workgroup {
            clock.barrier = Some((barrier, clock.now));
        }
        for &Effect { track, plan, fence } in &self.effects {
            let passage = Passage {
                stage,
                track,
                plan,
                barrier,
                fence,
                workgroup: clock.shift.workgroup,
                now: clock.now,
                attendance: (!is_everyone).then_some(attendance),
            };
            let states = &mut clock.states[track as usize];
            if !passage.takes_shortcut(states) {
                passage.run(states);
            }
            if is_everyone && !plan.needs_flushes {
                clock.settled[track as usize] = states.known_to_all();
            } else if fence.flushes().min(meeting) == Scope::Workgroup {
                clock.settled[track as usize] = clock.now;
            }
        }
    }
}

/// What a barrier does on one track.
#[derive(Clone, Copy)]
pub(super) struct Effect {
    track: Track,
    plan: TrackPlan,
    fence: Fence,
}

/// One for each track that a barrier can change.
pub(super) type Effects = SmallVec<[Effect; Track::ALL.len()]>;

fn effects(barrier: Barrier, orders: &Orders) -> Effects {
    let effect = |(track, plan): (Track, TrackPlan)| {
        let mut fence = barrier.on(track, orders.model);
        let is_idle =
            barrier.meeting() == Scope::Invocation && (fence == Fence::NONE || !plan.uses_fences);
        if !plan.uses_atomics {
            fence.release = fence.release.min(Scope::Workgroup);
        }
        (!is_idle).then_some(Effect { track, plan, fence })
    };
    orders.tracks().filter_map(effect).collect()
}

/// One barrier, on one track.
struct Passage<'a, 'b> {
    stage: &'a Stage<'b>,
    track: Track,
    plan: TrackPlan,
    barrier: Barrier,
    fence: Fence,
    workgroup: u32,
    now: u32,
    /// Absent if all invocations take part.
    attendance: Option<Attendance<'a>>,
}

impl Passage<'_, '_> {
    #[inline(never)]
    fn run(&self, states: &mut States) {
        self.log_flush(states, Direction::Available);
        // A barrier is one operation, so it releases all that it acquires: what atomics have
        // brought before it, and what the others bring to the meeting. They may have released that
        // to a narrower scope than the barrier's.
        let passes_on = self.fence.orders() > Scope::Invocation;
        let widens = passes_on && self.plan.scopes.up_to(self.fence.release).count() > 1;
        let meetings = if self.barrier.meeting() == Scope::Invocation {
            0
        } else {
            1 + u32::from(widens)
        };
        self.change(states, |state| self.acquire_and_release(state));
        for _ in 0..meetings {
            self.meet(states);
            self.change(states, |state| self.acquire_and_release(state));
        }
        let delivered = self.delivered();
        self.change(states, |state| {
            let has_met = |parcel: &Parcel| {
                self.barrier.meeting() == Scope::Workgroup
                    && parcel.carrier == Carrier::ControlBarrier
            };
            state
                .outgoing
                .0
                .retain(|parcel| parcel.scope > delivered && !has_met(parcel));
        });
        self.log_flush(states, Direction::Visible);
        if self.attendance.is_none() {
            states.gather();
        }
    }

    /// The usual barrier orders all who meet at it, or nothing, and leaves no parcel behind.
    #[inline(always)]
    fn takes_shortcut(&self, states: &mut States) -> bool {
        let (States::Alike(state), None) = (states, self.attendance) else {
            return false;
        };
        let meeting = self.barrier.meeting();
        if self.plan.logs_flushes || !state.outgoing.0.is_empty() || !state.incoming.0.is_empty() {
            return false;
        }
        match self.fence.release {
            Scope::Invocation => {}
            scope if scope != meeting || self.fence.acquire < meeting => return false,
            Scope::Subgroup => state.knows.subgroup = self.now,
            _ => state.knows.workgroup = self.now,
        }
        true
    }

    fn change(&self, states: &mut States, change: impl FnMut(&mut State)) {
        let invocations = self.stage.invocations;
        match self.attendance {
            None => states.change_all(invocations, change),
            Some(attendance) => {
                states.change(invocations, attendance.among(0..invocations), change)
            }
        }
    }

    fn indices(&self, range: Range<u32>) -> impl Iterator<Item = u32> + Clone {
        range.filter(|&index| {
            self.attendance
                .is_none_or(|it| it.lanes.has(it.first + index as usize))
        })
    }

    fn log_flush(&self, states: &States, direction: Direction) {
        if self.plan.logs_flushes {
            let indices = self.indices(0..self.stage.invocations);
            self.stage.log_flush(
                (self.workgroup, self.track),
                direction,
                self.fence,
                self.now,
                states,
                indices,
            );
        }
    }

    /// Whether the fence can pair with another through this carrier.
    fn accepts(&self, carrier: Carrier) -> bool {
        match carrier {
            Carrier::ControlBarrier => true,
            Carrier::Atomic(_) if !self.plan.uses_atomics => false,
            Carrier::Atomic(storage) if self.stage.orders.model == Model::Vulkan => {
                self.barrier.ordering.names(storage)
            }
            Carrier::Atomic(_) => carrier == Carrier::ANY_ATOMIC,
        }
    }

    fn acquire_and_release(&self, state: &mut State) {
        if self.fence.acquire > Scope::Invocation {
            self.acquire(state);
        }
        self.release(state);
    }

    fn release(&self, state: &mut State) {
        let view = View {
            own: self.now,
            ..state.knows
        };
        let carriers = Storage::ALL
            .map(Carrier::Atomic)
            .into_iter()
            .chain([Carrier::ControlBarrier]);
        for carrier in carriers.filter(|&carrier| self.accepts(carrier)) {
            for scope in self.plan.scopes.up_to(self.fence.release) {
                state.outgoing.add(
                    Parcel {
                        scope,
                        carrier,
                        view,
                    },
                    &self.stage.desk,
                );
            }
        }
    }

    fn acquire(&self, state: &mut State) {
        let declared = self.barrier.ordering.on(self.track).acquire;
        let reach = |carrier| match carrier {
            Carrier::ControlBarrier if self.stage.orders.model == Model::Glsl => Scope::Device,
            _ if self.accepts(carrier) => declared,
            _ => Scope::Invocation,
        };
        for parcel in std::mem::take(&mut state.incoming).0 {
            if parcel.scope <= reach(parcel.carrier) {
                self.stage.learn(self.plan, state, parcel);
            } else {
                state.incoming.0.push(parcel);
            }
        }
    }

    /// The scope whose parcels are of no more use: whoever could get them was at the barrier, and
    /// has acquired them.
    fn delivered(&self) -> Scope {
        let meeting = self.barrier.meeting();
        let is_whole =
            self.attendance.is_none() || meeting == Scope::Subgroup && self.has_whole_subgroups();
        if is_whole {
            self.fence.orders().min(meeting)
        } else {
            Scope::Invocation
        }
    }

    fn has_whole_subgroups(&self) -> bool {
        let is_split = |attendance: Attendance<'_>| {
            self.stage
                .subgroups()
                .any(|range| (1..range.len() as u32).contains(&attendance.count(range)))
        };
        !self.attendance.is_some_and(is_split)
    }

    /// Carries what each invocation has released to the others who wait at the barrier with it.
    fn meet(&self, states: &mut States) {
        let stage = self.stage;
        let carrier = Carrier::ControlBarrier;
        for scope in self.plan.scopes.up_to(Scope::Device) {
            let circle = scope.min(self.barrier.meeting());
            if let (States::Alike(state), None) = (&mut *states, self.attendance) {
                let View {
                    own,
                    subgroup,
                    workgroup,
                    node,
                } = state.outgoing.get(scope, carrier);
                let view = match circle {
                    Scope::Subgroup => View {
                        own: 0,
                        subgroup: own.max(subgroup),
                        workgroup,
                        node,
                    },
                    _ => View {
                        own: 0,
                        subgroup: 0,
                        workgroup: own.max(subgroup).max(workgroup),
                        node,
                    },
                };
                state.incoming.add(
                    Parcel {
                        scope,
                        carrier,
                        view,
                    },
                    &stage.desk,
                );
                continue;
            }
            let ranges: SmallVec<[Range<u32>; 8]> = match circle {
                Scope::Subgroup => stage.subgroups().collect(),
                _ => std::iter::once(0..stage.invocations).collect(),
            };
            for range in ranges {
                let view = self.pool(circle, range.clone(), |index| {
                    states.get(index).outgoing.get(scope, carrier)
                });
                if view != View::default() {
                    let receive = |state: &mut State| {
                        state.incoming.add(
                            Parcel {
                                scope,
                                carrier,
                                view,
                            },
                            &stage.desk,
                        )
                    };
                    states.change(stage.invocations, self.indices(range), receive);
                }
            }
        }
    }

    /// Unites the views of those who attend from one subgroup or workgroup into one that suits them
    /// all.
    fn pool(&self, circle: Scope, range: Range<u32>, view_of: impl Fn(u32) -> View) -> View {
        let stage = self.stage;
        let is_subgroup = circle == Scope::Subgroup;
        let mut pooled = View::default();
        let mut released_by_all = u32::MAX;
        let mut attending = 0;
        for view in self.indices(range.clone()).map(&view_of) {
            pooled.workgroup = pooled.workgroup.max(view.workgroup);
            pooled.subgroup = if is_subgroup {
                pooled.subgroup.max(view.subgroup)
            } else {
                0
            };
            released_by_all = released_by_all.min(view.own.max(view.subgroup));
            attending += 1;
        }
        if attending == range.len() {
            let time = if is_subgroup {
                &mut pooled.subgroup
            } else {
                &mut pooled.workgroup
            };
            *time = released_by_all.max(*time);
        }
        let covered = pooled.workgroup.max(pooled.subgroup);
        let mut last_node = NodeId::EMPTY;
        let mut last_subgroup = None;
        for index in self.indices(range) {
            let view = view_of(index);
            let [invocation, subgroup, _] = stage.groups(self.workgroup, index);
            if std::mem::replace(&mut last_node, view.node) != view.node {
                pooled.node = stage.desk.join(pooled.node, view.node);
            }
            let is_repeat =
                last_subgroup.replace((subgroup, view.subgroup)) == Some((subgroup, view.subgroup));
            let facts = [
                (view.subgroup > covered && !is_repeat).then_some(Fact {
                    group: subgroup,
                    before: view.subgroup,
                }),
                (view.own > covered.max(view.subgroup)).then_some(Fact {
                    group: invocation,
                    before: view.own,
                }),
            ];
            for fact in facts.into_iter().flatten() {
                pooled.node = stage
                    .desk
                    .open()
                    .graph
                    .add(fact, [pooled.node, NodeId::EMPTY]);
            }
        }
        pooled
    }
}

impl Stage<'_> {
    /// An invocation acquires a parcel. Under GLSL's model it passes that on with no fence of its
    /// own.
    pub(super) fn learn(
        &self,
        plan: TrackPlan,
        state: &mut State,
        Parcel { scope, view, .. }: Parcel,
    ) {
        state.knows.add(view, &self.desk);
        if self.orders.model == Model::Glsl {
            for carrier in plan
                .uses_atomics
                .then_some(Carrier::ANY_ATOMIC)
                .into_iter()
                .chain([Carrier::ControlBarrier])
            {
                for scope in plan.scopes.up_to(scope) {
                    state.outgoing.add(
                        Parcel {
                            scope,
                            carrier,
                            view,
                        },
                        &self.desk,
                    );
                }
            }
        }
    }
}
