//! Random histories of one word, judged by the records and by comparing every pair of accesses.

use std::sync::atomic::AtomicU64;

use hornito_engine::probe::Active;
use hornito_ir::{Barrier, FirstWrite, Model, Ordering, Orders, Scope, Scopes, SiteId, TrackPlan};
use hornito_simd::lanes::WIDTH;
use hornito_simd::{Isa, Simd, Task};

use super::*;

const INVOCATIONS: u32 = 8;
const SUBGROUP: u32 = 4;
/// Acquire and release, of buffers and shared memory.
const SEMANTICS: u16 = 0x148;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// By this lane of two workgroups.
    Access(u32, Touch),
    /// Of the workgroup or the subgroup that has this lane.
    Barrier(u32, Scope),
}

fn touch(space: Space, writes: bool, is_atomic: bool) -> Touch {
    Touch {
        space,
        size: 4,
        reads: !writes,
        writes,
        atomic: is_atomic.then_some(Ordering::relaxed(Scope::Device)),
        model: Model::Glsl,
        is_private: false,
        coherence: Scope::Device,
        is_restrict: false,
        is_texel: false,
        first_write: FirstWrite::Unconcerned,
        racer: 2 * u32::from(is_atomic) + u32::from(writes),
    }
}

impl Step {
    fn random(random: &mut fastrand::Rng, space: Space, lanes: &[u32]) -> Self {
        let lane = lanes[random.usize(..lanes.len())];
        match random.u32(..5) {
            0 => Self::Barrier(lane, Scope::Workgroup),
            1 => Self::Barrier(lane, Scope::Subgroup),
            _ => Self::Access(
                lane,
                touch(space, random.u32(..4) == 0, random.u32(..3) == 0),
            ),
        }
    }
}

fn width(scope: Scope) -> u32 {
    if scope == Scope::Subgroup {
        SUBGROUP
    } else {
        INVOCATIONS
    }
}

/// The lanes of the steps that the last one races with.
fn racing_lanes(steps: &[Step]) -> Vec<u32> {
    let [earlier @ .., Step::Access(lane, touch)] = steps else {
        return Vec::new();
    };
    let mut nearest = 1;
    let racing = earlier.iter().rev().filter_map(|step| match *step {
        Step::Barrier(other, scope) => {
            nearest = nearest.max(if other / width(scope) == lane / width(scope) {
                width(scope)
            } else {
                1
            });
            None
        }
        Step::Access(other, old) => {
            let conflicts = (old.writes || touch.writes) && old.atomic.and(touch.atomic).is_none();
            (conflicts && other / nearest != lane / nearest).then_some(other)
        }
    });
    racing.collect()
}

/// Whether an invocation's access is left over.
struct InVector<'a, 'b>(&'a Party<'a, 'b>, Planes<'a>, u32);

impl Task for InVector<'_, '_> {
    type Output = bool;

    fn run<S: Simd>(self, simd: S) -> bool {
        self.0
            .access_vector(simd, self.1, &[0; WIDTH], 1 << self.2, 0)
            != 0
    }
}

/// The position of the first step that is reported, and the lane that it is said to race with.
fn first_report(
    steps: &[Step],
    space: Space,
    format: Format,
    uneven_within: Scope,
    takes_vectors: bool,
) -> Option<(usize, u32)> {
    let stride = INVOCATIONS as usize;
    let racers = (0..4).map(|number| Racer {
        site: SiteId(number),
        touch: touch(space, number & 1 != 0, number > 1),
        descriptor: None,
    });
    let track = TrackPlan {
        scopes: Scopes::ALL,
        uneven_within,
        ..TrackPlan::default()
    };
    let orders = Orders {
        tracks: [Some(track); Track::ALL.len()],
        ..Orders::default()
    };
    let plan = Plan {
        racers: racers.collect(),
        orders,
        ..Plan::default()
    };
    let cast = Cast::new([2, 1, 1], INVOCATIONS).unwrap();
    let stage = Stage::new(&cast, &plan.orders, SUBGROUP, format.longest_shift());
    let mut clocks = Clocks::new(stage, 2);
    let words = [0; Planes::COUNT].map(AtomicU64::new);
    clocks.begin(|slot| slot as u32);
    for (position, &step) in steps.iter().enumerate() {
        match step {
            Step::Barrier(lane, execution) => {
                let slot = (lane / INVOCATIONS) as usize;
                let lanes = [
                    ((1 << width(execution)) - 1) << (lane / width(execution) * width(execution))
                ];
                let barrier = Barrier {
                    execution,
                    ordering: Ordering {
                        scope: execution,
                        semantics: SEMANTICS,
                    },
                };
                clocks.barrier(
                    barrier,
                    Attendance {
                        slot,
                        first: slot * stride,
                        lanes: Active(&lanes),
                    },
                );
            }
            Step::Access(lane, touch) => {
                let party =
                    Party::new(&clocks, &plan, format, (lane / INVOCATIONS) as usize, touch);
                let index = lane % INVOCATIONS;
                let is_left =
                    !takes_vectors || Isa::best().run(InVector(&party, Planes(&words), index));
                if is_left
                    && let Some(Conflict { moment, .. }) = party.access(Planes(&words), 0, index)
                {
                    return Some((position, moment.workgroup * INVOCATIONS + moment.index));
                }
            }
        }
    }
    assert!(!cast.is_exhausted());
    None
}

#[test]
fn the_first_race_is_reported_with_an_invocation_that_it_is_with() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut racy = 0;
    let mut clean = 0;
    for _ in 0..20_000 {
        let space = if random.bool() {
            Space::Shared
        } else {
            Space::Storage
        };
        let count = if space == Space::Shared || random.bool() {
            INVOCATIONS
        } else {
            2 * INVOCATIONS
        };
        let lanes = [0; 4].map(|_| random.u32(..count));
        let steps = [0; 10].map(|_| Step::random(&mut random, space, &lanes));
        // With the most racers, a record's time runs out at every second barrier.
        let format = Format::for_racers(if random.bool() { 4 } else { 1 << 22 });
        // These histories are even, but the verdict must be the same whichever cells get a history.
        let uneven_within = [
            Scope::Invocation,
            Scope::Subgroup,
            Scope::Workgroup,
            Scope::Device,
        ][random.usize(..4)];
        let report = first_report(&steps, space, format, uneven_within, random.bool());
        let first = (0..steps.len()).find(|&last| !racing_lanes(&steps[..=last]).is_empty());
        assert_eq!(report.map(|it| it.0), first, "{steps:#?}");
        match report {
            Some((last, lane)) => {
                assert!(
                    racing_lanes(&steps[..=last]).contains(&lane),
                    "lane {lane} of {steps:#?}"
                );
                racy += 1;
            }
            None => clean += 1,
        }
    }
    assert!(racy > 4000 && clean > 4000, "{racy} racy and {clean} clean");
}
