//! Works out how little of the memory model it takes to follow a shader. Most need no more than
//! their barriers' times.

use hornito_ir::{
    Barrier, Call, Fence, Function, Handover, Kind, Model, Orders, Probe, Scope, Touch, Track,
    TrackPlan,
};

use super::{flow, touch_of};

pub(super) fn plan(function: &Function) -> Orders {
    let mut survey = OrderSurvey {
        function,
        model: Model::default(),
        touches: Vec::new(),
        barriers: Vec::new(),
        atomics: Vec::new(),
    };
    for value in function.body() {
        match function[value].kind {
            Kind::Barrier(barrier) => survey.barriers.push(barrier),
            Kind::Call(Call::Probe(Probe::Handover(atomic))) => survey.atomics.push(atomic),
            kind => survey
                .touches
                .extend(touch_of(kind).filter(|touch| touch.is_judged())),
        }
    }
    survey.model = survey
        .touches
        .first()
        .map_or(Model::default(), |touch| touch.model);
    let spells_out_semantics = survey
        .atomics
        .iter()
        .any(|it| it.ordering.acquires() || it.ordering.releases());
    Orders {
        model: survey.model,
        acquires_implicitly: survey.model == Model::Glsl && !spells_out_semantics,
        tracks: Track::ALL.map(|track| survey.track(track)),
    }
}

struct OrderSurvey<'a> {
    function: &'a Function,
    model: Model,
    touches: Vec<Touch>,
    barriers: Vec<Barrier>,
    atomics: Vec<Handover>,
}

impl OrderSurvey<'_> {
    fn track(&self, track: Track) -> Option<TrackPlan> {
        let touches = self
            .touches
            .iter()
            .filter(|it| it.track() == track || Track::of(it.storage()) == track);
        touches.clone().next()?;
        let least_coherence = touches
            .filter(|it| !it.is_private)
            .map(|it| it.coherence)
            .min()
            .unwrap_or(Scope::Device);
        let at_barriers = self.barriers.iter().map(|it| it.on(track, self.model));
        let at_atomics = self.atomics.iter().map(|it| it.ordering.on(track));

        let uses_atomics = at_atomics.clone().any(|it| it != Fence::NONE)
            || (self.fence_reaches_atomic(track) && self.heeds_atomics());
        let flushes =
            |fence: Fence| fence.makes_available.max(fence.makes_visible) > least_coherence;
        let logs_flushes = at_barriers.clone().chain(at_atomics).any(flushes);
        let is_incomplete = |it: &Barrier| it.on(track, self.model).orders() < it.meeting();
        let mut plan = TrackPlan {
            uses_atomics,
            uses_fences: uses_atomics || logs_flushes || self.barriers.iter().any(is_incomplete),
            needs_flushes: least_coherence < Scope::Workgroup,
            logs_flushes,
            ..TrackPlan::default()
        };
        let of_barriers = at_barriers.flat_map(|it| [it.release, it.acquire]);
        let of_atomics = self
            .atomics
            .iter()
            .filter(|_| uses_atomics)
            .map(|it| it.ordering.scope);
        // Without atomics, nothing leaves a workgroup.
        let widest = if uses_atomics {
            track.reach()
        } else {
            Scope::Workgroup
        };
        for scope in of_barriers.chain(of_atomics) {
            plan.scopes.insert(scope.min(widest));
        }
        plan.uneven_within = if uses_atomics {
            track.reach()
        } else {
            self.uneven_within(track, plan.uses_fences)
        };
        Some(plan)
    }

    /// A release may be run by only some invocations, or cover only some of the accesses between
    /// two workgroup barriers, unless it is part of such a barrier or directly precedes one.
    fn uneven_within(&self, track: Track, uses_fences: bool) -> Scope {
        let mut widest = Scope::Invocation;
        for block in &self.function.blocks {
            let mut precedes_meeting = false;
            for &value in block.body.iter().rev() {
                match self.function[value].kind {
                    Kind::Barrier(barrier) if barrier.meeting() == Scope::Workgroup => {
                        precedes_meeting = true
                    }
                    Kind::Barrier(barrier) if !precedes_meeting => {
                        let reach = if uses_fences {
                            Scope::Workgroup
                        } else {
                            barrier.meeting()
                        };
                        widest = widest.max(barrier.on(track, self.model).release.min(reach));
                    }
                    kind if touch_of(kind).is_some() => precedes_meeting = false,
                    _ => {}
                }
            }
        }
        widest
    }

    /// Whether the shader may use a value that it has read atomically. If not, no invocation can
    /// tell whose atomic came first, so what a fence and an atomic order is one schedule's luck.
    fn heeds_atomics(&self) -> bool {
        let function = self.function;
        let has_atomic_load = self.atomics.iter().any(|it| !it.writes);
        let operands = function.body().flat_map(|value| &function[value].args);
        let at_exits = function.blocks.iter().flat_map(|block| block.exit.uses());
        let is_atomic = |value| matches!(function[value].kind, Kind::Atomic(_));
        has_atomic_load || operands.copied().chain(at_exits).any(is_atomic)
    }

    /// Whether an atomic write can follow a release that some invocation has not yet acquired.
    fn fence_reaches_atomic(&self, track: Track) -> bool {
        const WITHIN_WORKGROUP: u128 = 1;
        const TO_DEVICE: u128 = 2;
        if !self.atomics.iter().any(|it| it.writes) {
            return false;
        }
        let probes = flow(self.function, 0, |value, mut pending| {
            let Kind::Barrier(barrier) = self.function[value].kind else {
                return pending;
            };
            let fence = barrier.on(track, self.model);
            // After a barrier that orders the track, all who took part know what it released.
            let shared_with = fence.orders().min(barrier.meeting());
            if shared_with == Scope::Workgroup {
                pending &= !WITHIN_WORKGROUP;
            }
            match fence.release {
                Scope::Device => pending | TO_DEVICE,
                scope if scope > shared_with => pending | WITHIN_WORKGROUP,
                _ => pending,
            }
        });
        probes.into_iter().any(|(value, pending)| {
            let Kind::Call(Call::Probe(Probe::Handover(atomic))) = self.function[value].kind else {
                return false;
            };
            pending != 0 && atomic.writes
        })
    }
}
