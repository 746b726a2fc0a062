//! Random histories of one word, judged by the records and by comparing every pair of accesses.

use super::*;
use crate::check::clock::Cast;
use crate::check::roster::{Active, Layout, Roster};
use crate::image::lanes::WIDTH;
use crate::ir::{Barrier, Ordering};
use crate::simd::{Isa, Simd, Task};

const INVOCATIONS: u32 = 8;
const SUBGROUP: u32 = 4;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// By this lane of two workgroups.
    Access(u32, Touch),
    /// Of the workgroup or the subgroup that has this lane.
    Barrier(u32, Scope),
}

impl Step {
    fn random(random: &mut fastrand::Rng, space: Space, lanes: &[u32]) -> Self {
        let (lane, writes) = (lanes[random.usize(..lanes.len())], random.u32(..3) == 0);
        let atomic = (random.u32(..4) == 0).then_some(Ordering { scope: Scope::Device, semantics: 0 });
        let touch =
            Touch { space, size: 4, reads: !writes, writes, atomic, is_coherent: false, is_texel: false, racer: 0 };
        match random.u32(..5) {
            0 => Self::Barrier(lane, Scope::Workgroup),
            1 => Self::Barrier(lane, Scope::Subgroup),
            _ => Self::Access(lane, touch),
        }
    }
}

fn width(scope: Scope) -> u32 {
    if scope == Scope::Subgroup { SUBGROUP } else { INVOCATIONS }
}

/// Whether the last step races with any before it.
fn races(steps: &[Step]) -> bool {
    let [earlier @ .., Step::Access(lane, touch)] = steps else { return false };
    let mut nearest = 1;
    earlier.iter().rev().any(|step| match *step {
        Step::Barrier(other, scope) => {
            nearest = nearest.max(if other / width(scope) == lane / width(scope) { width(scope) } else { 1 });
            false
        }
        Step::Access(other, old) => {
            other / nearest != lane / nearest && (old.writes || touch.writes) && old.atomic.and(touch.atomic).is_none()
        }
    })
}

/// Whether an invocation's access is left over.
struct InVector<'a>(&'a Party<'a>, &'a [AtomicU64], u32);

impl Task for InVector<'_> {
    type Output = bool;

    fn run<S: Simd>(self, simd: S) -> bool {
        self.0.access_vector(simd, self.1, &[0; WIDTH], 1 << self.2, 0) != 0
    }
}

/// The position of the first step that is reported.
fn first_report(steps: &[Step], takes_vectors: bool) -> Option<usize> {
    let (shared, stride) = (std::ptr::null(), INVOCATIONS as usize);
    let layout = Layout { axis: 0, workgroups: 2, stride, lanes: WIDTH, shared, shared_size: 0, may_split: false };
    let roster = Roster::new(layout, INVOCATIONS, [0; 3], [2, 1, 1]);
    let cast = Cast::new([2, 1, 1], INVOCATIONS, false).unwrap();
    let (mut clocks, cell) = (Clocks::new(&cast, &roster, SUBGROUP), [0, 0].map(AtomicU64::new));
    clocks.begin(&roster);
    steps.iter().position(|step| match *step {
        Step::Barrier(lane, execution) => {
            let (slot, width) = ((lane / INVOCATIONS) as usize, width(execution));
            let barrier = Barrier { execution, ordering: Ordering { scope: execution, semantics: 0x148 } };
            clocks.barrier(barrier, slot, slot * stride, Active(&[((1 << width) - 1) << (lane / width * width)]));
            false
        }
        Step::Access(lane, touch) => {
            let (party, index) = (Party::new(&clocks, (lane / INVOCATIONS) as usize, touch), lane % INVOCATIONS);
            let is_left = !takes_vectors || Isa::best().run(InVector(&party, &cell, index));
            is_left && party.access([&cell[0], &cell[1]], index).is_some()
        }
    })
}

#[test]
fn the_records_never_invent_a_race_and_seldom_hide_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut racy, mut missed, mut clean) = (0, 0, 0);
    for _ in 0..50_000 {
        let (space, count) =
            if random.bool() { (Space::Shared, INVOCATIONS) } else { (Space::Storage, 2 * INVOCATIONS) };
        let lanes = [0; 3].map(|_| random.u32(..count));
        let steps = [0; 7].map(|_| Step::random(&mut random, space, &lanes));
        let report = first_report(&steps, random.bool());
        assert!(report.is_none_or(|at| races(&steps[..=at])), "step {report:?} of {steps:#?}");
        if (1..=steps.len()).any(|end| races(&steps[..end])) {
            (racy, missed) = (racy + 1, missed + u32::from(report.is_none()));
        } else {
            clean += 1;
        }
    }
    assert!(racy > 10_000 && clean > 10_000 && missed * 100 < racy, "{missed} of {racy} missed, and {clean} clean");
}
