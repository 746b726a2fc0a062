//! What Vulkan and SPIR-V ask of a ray, and of the order of a query's instructions.

use hornito_base::options::Kind as Check;
use hornito_ir::{Call, Kind, Probe, RayQuery, Rule, Ty, Value, build, ray_flags, ray_state};

use crate::lower::Lowering;
use crate::lower::number::magnitude;
use crate::lower::ray_query::has_state;

impl Lowering<'_> {
    fn checks_queries(&self) -> bool {
        self.options.checks.has(Check::UndefinedOperation)
    }

    /// For a query that is being initialised.
    pub(in crate::lower) fn check_ray(&mut self, query: &RayQuery<Value>) {
        if self.options.checks.any() {
            let [low, high] = query.structure;
            let everyone = self.b.boolean(true);
            let probe = Kind::Call(Call::Probe(Probe::Structure));
            self.b.emit(probe, Ty::Void, &[everyone, low, high]);
        }
        if !self.checks_queries() {
            return;
        }
        let b = &mut self.b;
        for (rule, vector) in [
            (Rule::RayOrigin, query.origin),
            (Rule::RayDirection, query.direction),
        ] {
            let mut is_finite = b.boolean(true);
            for component in vector {
                let infinity = b.word(f32::INFINITY.to_bits());
                let is_below = build!(b, ULess({ magnitude(b, component) }, infinity));
                is_finite = build!(b, BoolAnd(is_finite, is_below));
            }
            let fails = b.not(is_finite);
            b.check(rule, fails, &vector);
        }

        let (t_min, t_max) = (query.t_min, query.committed.t);
        let is_ordered = build!(b, BoolAnd(FLessEqual(0, t_min), FLessEqual(t_min, t_max)));
        let fails = b.not(is_ordered);
        b.check(Rule::RayRange, fails, &[t_min, t_max]);

        let mut fails = b.boolean(false);
        for exclusive in ray_flags::EXCLUSIVE {
            let count = build!(b, BitCount(And({ query.flags }, { b.word(exclusive) })));
            fails = build!(b, BoolOr(fails, ULess(1, count)));
        }
        b.check(Rule::RayFlags, fails, &[query.flags]);
    }

    pub(in crate::lower) fn check_unfinished(&mut self, query: &RayQuery<Value>) {
        if self.checks_queries() {
            let fails = has_state(&mut self.b, &query.candidate, ray_state::FINISHED);
            self.b.check(Rule::FinishedQuery, fails, &[]);
        }
    }

    /// For the confirmation of a triangle, or a hit that is `generated` at some `t`.
    pub(in crate::lower) fn check_commit(
        &mut self,
        query: &RayQuery<Value>,
        generated: Option<Value>,
        has_kind: Value,
        is_in_range: Value,
    ) {
        if !self.checks_queries() {
            return;
        }
        let b = &mut self.b;
        let lacks_kind = b.not(has_kind);
        let Some(t) = generated else {
            return b.check(Rule::ConfirmedHit, lacks_kind, &[]);
        };
        b.check(Rule::GeneratedHit, lacks_kind, &[]);
        let fails = build!(b, BoolAnd(has_kind, { b.not(is_in_range) }));
        b.check(
            Rule::GeneratedRange,
            fails,
            &[t, query.t_min, query.committed.t],
        );
    }

    /// Shaders read all that they might need of an intersection, and then pick by its kind. So a
    /// wrong question is a defect only if its answer comes to matter.
    pub(in crate::lower) fn mark_undefined_answer(
        &mut self,
        answer: &mut [Value],
        is_undefined: Value,
    ) {
        if self.checks_queries() {
            self.mark_undefined(answer, &[is_undefined]);
        }
    }
}
