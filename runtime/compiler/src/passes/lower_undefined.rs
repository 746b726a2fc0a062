//! Gives undefined values arbitrary bits from a seed, where they would otherwise run as zero.

use hornito_ir::{Function, Kind, Ty};

pub(super) fn run(function: &mut Function, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for value in function.values() {
        let inst = &mut function[value];
        if inst.kind == Kind::Undef {
            let bits = if inst.ty == Ty::Bool {
                u64::from(random.bool()).wrapping_neg()
            } else {
                random.u64(..)
            };
            inst.kind = Kind::Const(bits & inst.ty.ones());
        }
    }
}
