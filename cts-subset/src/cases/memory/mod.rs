//! How shaders reach memory: layouts, patterns of addresses, storage classes and built-in ids.

mod layout;
mod patterns;
mod storage;

use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    [layout::cases, patterns::cases, storage::cases].into_iter().flat_map(|area| area()).collect()
}
