//! A quick test of whether a breakpoint may stop an invocation. It can say yes in vain, but never
//! says no where the breakpoint stops one.

use hornito_runtime::observe::{Outline, Step};
use hornito_tools::{Expression, Needs, Sieve};
use rustc_hash::FxHashSet;

use super::breakpoints::Breakpoint;
use super::snapshot::Scene;

#[derive(Clone)]
pub(crate) struct Tripwire {
    /// The steps at which the breakpoint can be hit.
    pub steps: FxHashSet<u32>,
    /// The only invocation that it stops.
    pub target: Option<Target>,
    /// Absent too if the condition has a mistake, for which the debugger stops.
    sieve: Option<Sieve>,
    /// Whether the debugger has yet to say that the condition is undefined somewhere.
    pub minds_undefined: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub workgroup: [u32; 3],
    invocation: usize,
}

/// Tells from ids alone in which workgroups a condition may hold.
pub(crate) struct Forecast {
    /// A step, and what is known ahead of the condition there.
    sieves: Vec<(u32, Sieve)>,
}

impl Tripwire {
    /// `steps` are all those of the breakpoint's location.
    pub fn new(breakpoint: &Breakpoint, steps: &FxHashSet<u32>, outline: &Outline) -> Self {
        let can_hit = |&step: &u32| !breakpoint.location.is_line() || may_enter_line(outline, step);
        let size = outline.workgroup_size();
        let target = |global: [u32; 3]| {
            let [x, y, z] = [0, 1, 2].map(|axis| global[axis] % size[axis]);
            Target {
                workgroup: [0, 1, 2].map(|axis| global[axis] / size[axis]),
                invocation: outline.invocation((z * size[1] + y) * size[0] + x),
            }
        };
        let condition = breakpoint.condition.as_deref().map(Expression::parse);
        Self {
            steps: steps.iter().copied().filter(can_hit).collect(),
            target: breakpoint.invocation.map(target),
            sieve: condition.and_then(Result::ok).map(Sieve::new),
            minds_undefined: true,
        }
    }

    /// Takes out those of a workgroup's `invocations` that the breakpoint is not meant for.
    pub fn aim(&self, workgroup: [u32; 3], invocations: &mut Vec<usize>) {
        if let Some(target) = self.target {
            invocations.retain(|&it| it == target.invocation && workgroup == target.workgroup);
        }
    }

    pub fn has_condition(&self) -> bool {
        self.sieve.is_some()
    }

    /// Takes out those of the `invocations` at one of its steps that fail the condition.
    pub fn sift(
        &mut self,
        outline: &Outline,
        step: &Step,
        scene: &Scene<'_>,
        invocations: &mut Vec<usize>,
    ) {
        if let Some(sieve) = &mut self.sieve {
            let seen_by = |invocation| scene.seen_by(invocation);
            sieve.sift(outline, step, invocations, self.minds_undefined, seen_by);
        }
    }

    /// Adds what must be watched for it to work.
    pub fn add_needs(&self, outline: &Outline, needs: &mut Needs) {
        needs.events.steps.extend(&self.steps);
        if let Some(sieve) = &self.sieve {
            for &step in &self.steps {
                needs.add(sieve.condition(), outline, &outline.steps()[step as usize]);
            }
        }
    }

    /// Gives `None` unless the condition starts with a test of ids.
    pub fn forecast(&self, outline: &Outline) -> Option<Forecast> {
        let condition = self.sieve.as_ref()?.condition();
        let at = |&step: &u32| {
            let known = condition.known_ahead(outline, &outline.steps()[step as usize])?;
            Some((step, Sieve::new(known)))
        };
        let sieves = self.steps.iter().map(at).collect::<Option<_>>()?;
        Some(Forecast { sieves })
    }
}

impl Forecast {
    /// The scene is that of a workgroup which has not started.
    pub fn may_hold(&mut self, outline: &Outline, scene: &Scene<'_>) -> bool {
        self.sieves.iter_mut().any(|(step, sieve)| {
            let mut invocations = (0..outline.invocations()).collect();
            let step = &outline.steps()[*step as usize];
            sieve.sift(outline, step, &mut invocations, true, |it| {
                scene.seen_by(it)
            });
            !invocations.is_empty()
        })
    }
}

/// Whether an invocation can come to a step's line with that step. It cannot if the block has just
/// run another of that line.
fn may_enter_line(outline: &Outline, step: u32) -> bool {
    let (earlier, rest) = outline.steps().split_at(step as usize);
    let step = &rest[0];
    let in_block = earlier.iter().rev().take_while(|it| it.block == step.block);
    in_block.filter_map(Step::line).next() != step.line()
}
