//! Images, texel buffers and samplers.

mod differential;
pub(super) mod host_copy;
pub(super) mod objects;
mod samplers;
mod sampling;
pub(super) mod sparse;
mod storage;
mod transfer;
mod views;
pub(super) mod ycbcr;

use crate::harness::{Case, Outcome, ensure, ensure_eq};

pub fn cases() -> Vec<Case> {
    [
        storage::cases,
        sampling::cases,
        samplers::cases,
        views::cases,
        ycbcr::cases,
        sparse::cases,
        transfer::cases,
        host_copy::cases,
        differential::cases,
    ]
    .into_iter()
    .flat_map(|area| area())
    .collect()
}

/// Fails unless each of `words` is a float within `tolerance` of the expected one.
fn ensure_close(words: &[u32], expected: &[f32], tolerance: f32) -> Outcome {
    ensure_eq!(words.len(), expected.len());
    for (index, (actual, expected)) in words
        .iter()
        .map(|&word| f32::from_bits(word))
        .zip(expected)
        .enumerate()
    {
        ensure!(
            (actual - expected).abs() <= tolerance,
            "value {index} is {actual}, not {expected}"
        );
    }
    Ok(())
}
