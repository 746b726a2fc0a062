//! Acceleration structures, and ray queries in compute shaders.

mod builds;
mod copies;
mod descriptors;
mod queries;
pub mod scene;
pub mod tracing;

use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    [
        builds::cases,
        copies::cases,
        descriptors::cases,
        queries::cases,
    ]
    .into_iter()
    .flat_map(|area| area())
    .collect()
}
