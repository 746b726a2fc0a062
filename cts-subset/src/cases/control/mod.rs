//! Control flow, calls and barriers.

mod barriers;
mod evaluate;
mod large;
mod program;
mod random;
mod ssa;
mod written;

use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    [
        written::cases,
        large::cases,
        ssa::cases,
        barriers::cases,
        random::cases,
    ]
    .into_iter()
    .flat_map(|area| area())
    .collect()
}
