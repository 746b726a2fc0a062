//! How shaders reach memory: layouts, patterns of addresses and storage classes.

mod address;
mod layout;
mod patterns;
mod storage;

use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    [
        address::cases,
        layout::cases,
        patterns::cases,
        storage::cases,
    ]
    .into_iter()
    .flat_map(|area| area())
    .collect()
}
